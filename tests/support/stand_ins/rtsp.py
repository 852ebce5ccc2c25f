"""The server's end of one RTSP connection, with RTP and RTCP over UDP or interleaved (RFC 2326 and 3550).

It has two faults of a Neon's phone over TCP, from pull requests 89 and 90 of Pupil Labs' pl-realtime-api: its
reply to SETUP names no channels, and it answers a client's RTCP with an error in the middle of the stream.
"""

import re
import socket
import struct
import time
from typing import NamedTuple

from .device import HOST

NTP_TO_UNIX = 2_208_988_800
LARGEST_PAYLOAD = 1400
# A client that is this many bytes behind loses samples.
LARGEST_BACKLOG = 16 << 20


class Track(NamedTuple):
    stream: str
    media: str
    payload_type: int
    encoding: str
    rate: int
    parameters: str = ""

    def sdp(self, number):
        yield f"m={self.media} 0 RTP/AVP {self.payload_type}"
        yield f"a=rtpmap:{self.payload_type} {self.encoding}/{self.rate}"
        if self.parameters:
            yield f"a=fmtp:{self.payload_type} {self.parameters}"
        yield f"a=control:trackID={number}"


def h264_payloads(unit):
    """One NAL unit, whole or as FU-A fragments (RFC 6184)."""
    if len(unit) <= LARGEST_PAYLOAD:
        return [unit]
    starts = range(1, len(unit), LARGEST_PAYLOAD)
    return [
        bytes([unit[0] & 0xE0 | 28, (at == starts[0]) << 7 | (at == starts[-1]) << 6 | unit[0] & 0x1F])
        + unit[at : at + LARGEST_PAYLOAD]
        for at in starts
    ]


def aac_payload(frame):
    """One frame behind one AU header (RFC 3640, AAC-hbr)."""
    return struct.pack("!HH", 16, len(frame) << 3) + frame


async def read_request(reader, writer):
    """The method, target and headers of an RTSP or HTTP request."""
    while (first := await reader.readexactly(1)) == b"$":
        _, size = struct.unpack("!BH", await reader.readexactly(3))
        await reader.readexactly(size)
        writer.write(response("RTSP/1.0 400 Bad Request", {}))
    request, *fields = (first + await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = {name.lower(): value.strip() for name, _, value in (f.partition(":") for f in fields)}
    await reader.readexactly(int(headers.get("content-length", 0)))
    return *request.split()[:2], headers


def response(status, headers, body=b""):
    fields = [f"{name}: {value}" for name, value in (headers | {"Content-Length": len(body)}).items()]
    return "\r\n".join([status, *fields, "", ""]).encode() + body


class Sender:
    """One track for one client. Its moments are those of `time.monotonic`.

    `channels` are those of RTP and RTCP. With the sockets `udp`, they are the client's ports.
    """

    def __init__(self, track, writer, channels, udp, random, wrap_after):
        self.track, self.writer, self.channels, self.udp = track, writer, channels, udp
        self.source, self.sequence = random.getrandbits(32), random.getrandbits(16)
        self.first_tick = random.getrandbits(32) if wrap_after is None else -round(wrap_after * track.rate)
        self.start = time.monotonic()
        self.packets = self.octets = 0

    def send(self, moment, payloads):
        """Returns whether the sample went out."""
        if self.writer.is_closing() or self.writer.transport.get_write_buffer_size() > LARGEST_BACKLOG:
            return False
        stamp = (self.first_tick + self._ticks(moment)) % 2**32
        for count, payload in enumerate(payloads, 1):
            kind = (count == len(payloads)) << 7 | self.track.payload_type
            header = struct.pack("!BBHII", 0x80, kind, self.sequence, stamp, self.source)
            self._write(0, header + payload)
            self.sequence = (self.sequence + 1) % 2**16
            self.packets += 1
            self.octets += len(payload)
        return True

    def report(self, unix_time_at):
        """Sends a sender report for the nearest whole tick, and the CNAME that has to go with one."""
        ticks = self._ticks(time.monotonic())
        seconds, fraction = divmod(unix_time_at(self.start + ticks / self.track.rate), 1)
        words = [self.source, int(seconds) + NTP_TO_UNIX, int(fraction * 2**32), self.first_tick + ticks]
        words += [self.packets, self.octets]
        report = struct.pack("!BBH6I", 0x80, 200, 6, *(word % 2**32 for word in words))
        name = struct.pack("!BBHIBB8sxx", 0x81, 202, 4, self.source, 1, 8, b"stand-in")
        if not self.writer.is_closing():
            self._write(1, report + name)

    def _ticks(self, moment):
        return round((moment - self.start) * self.track.rate)

    def _write(self, channel, packet):
        if self.udp:
            self.udp[channel].sendto(packet, (HOST, self.channels[channel]))
        else:
            self.writer.write(struct.pack("!cBH", b"$", self.channels[channel], len(packet)) + packet)


class Session:
    """Answers one client's requests. `tracks_at` gives a URL's tracks, and `sender` makes a `Sender`."""

    def __init__(self, port, tracks_at, sender):
        self.base = f"rtsp://{HOST}:{port}/"
        self.tracks_at, self.sender = tracks_at, sender
        self.tracks, self.senders, self.playing = [], [], False

    def close(self):
        for sender in self.senders:
            for own in sender.udp:
                own.close()

    def answer(self, method, url, headers):
        status, fields, body = "200 OK", {}, b""
        match method:
            case "OPTIONS":
                fields = {"Public": "OPTIONS, DESCRIBE, SETUP, PLAY, GET_PARAMETER, TEARDOWN"}
            case "DESCRIBE" if tracks := self.tracks_at(url):
                self.tracks = tracks
                fields, body = {"Content-Base": self.base, "Content-Type": "application/sdp"}, self._sdp()
            case "DESCRIBE":
                status = "404 Not Found"
            case "SETUP" if self.tracks:
                status, fields = self._set_up(url, headers.get("transport", ""))
            case "PLAY" if self.senders:
                self.playing = True
            case "SETUP" | "PLAY":
                status = "455 Method Not Valid in This State"
            case "TEARDOWN":
                self.playing = False
            case "GET_PARAMETER":
                pass
            case _:
                status = "501 Not Implemented"
        if self.senders:
            fields["Session"] = f"{self.senders[0].source};timeout=60"
        return response(f"RTSP/1.0 {status}", {"CSeq": headers.get("cseq", 0)} | fields, body)

    def _sdp(self):
        lines = ["v=0", f"o=- 0 0 IN IP4 {HOST}", "s=Stand-in", f"c=IN IP4 {HOST}", "t=0 0"]
        lines += [line for number, track in enumerate(self.tracks) for line in track.sdp(number)]
        return "\r\n".join([*lines, ""]).encode()

    def _set_up(self, url, transport):
        if not (asked := re.search(r"(client_port|interleaved)=(\d+)-(\d+)", transport)):
            return "461 Unsupported Transport", {}
        udp = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2 if asked[1] == "client_port" else 0)]
        for own in udp:
            own.bind((HOST, 0))
        # For gaze and IMU, the maker's client sets up the base URL and names no track.
        number = int(url.partition("trackID=")[2] or 0)
        self.senders.append(self.sender(self.tracks[number], [int(asked[2]), int(asked[3])], udp))
        ports = "-".join(str(own.getsockname()[1]) for own in udp)
        reply = f"RTP/AVP/UDP;unicast;{asked[0]};server_port={ports}" if udp else "RTP/AVP/TCP;unicast"
        return "200 OK", {"Transport": reply}
