"""Stands in for the Neon Companion app: HTTP status and calibration, Time Echo, and RTSP."""

import asyncio
import base64
import json
import random
import struct
import time
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from . import neon_packets as packets
from . import neon_recording as recording
from . import rtsp
from .device import HOST, Device, Sent, sleep_until

AAC = (
    "streamtype=5;profile-level-id=15;mode=AAC-hbr;config=1588;SizeLength=13;IndexLength=3;IndexDeltaLength=3"
)
SOUND = rtsp.Track("sound", "audio", 97, "mpeg4-generic", recording.SOUND_RATE, AAC)
GAZE = rtsp.Track("gaze", "application", 99, "com.pupillabs.gaze1", 90000)
# The payload type is the device's. The name and the rate are guesses: no client of the maker's reads them.
IMU = rtsp.Track("imu", "application", 100, "com.pupillabs.imu1", 90000)


def video_track():
    sps, pps = recording.parameter_sets()
    sets = b",".join(map(base64.b64encode, (sps, pps))).decode()
    parameters = f"packetization-mode=1;profile-level-id={sps[1:4].hex()};sprop-parameter-sets={sets}"
    return rtsp.Track("frames", "video", 96, "H264", 90000, parameters)


class Neon(Device):
    """Its clock is Unix time plus `clock_offset`.

    `sent` has the streams frames, gaze, imu and sound, with each sample that went to at least one client.
    `connections` counts the PLAYs of each, and the connections to http and time_echo.

    gaze_size: the bytes in a gaze packet: 9, 17, 25, 65, 89 or 105.
    only_with_gaze: loops frames 60 to 143 (2.8 s), not all 144, whose first second has no gaze.
    key_frame_first: frames and gaze skip to the loop's start for a viewer when there is no other.
        Otherwise a viewer waits up to 2 s for a key frame.
    first_report_after, report_every: seconds to RTCP sender reports, from PLAY and from each other.
    wrap_after: seconds from SETUP until RTP timestamps wrap. By default they start at random.
    plugged_in: whether the status lists the glasses and their streams. It may be changed at any time.
    """

    scheme = "neon"

    def __init__(
        self,
        clock_offset=0.0,
        *,
        gaze_size=9,
        only_with_gaze=True,
        sound=True,
        imu=True,
        key_frame_first=True,
        first_report_after=0.0,
        report_every=1.0,
        wrap_after=None,
        plugged_in=True,
        seed=0,
    ):
        super().__init__(clock_offset)
        self.epoch = time.time() - time.monotonic()
        self.gaze_size, self.key_frame_first, self.plugged_in = gaze_size, key_frame_first, plugged_in
        self.first_report_after, self.report_every = first_report_after, report_every
        self._sender = partial(rtsp.Sender, random=random.Random(seed), wrap_after=wrap_after)
        first = recording.FIRST_WITH_GAZE if only_with_gaze else 0
        self.loops = {"frames": recording.frames(first), "gaze": recording.gaze(first)}
        self._cameras = {"world": [video_track()], "gaze": [GAZE]}
        if sound:
            self.loops["sound"] = recording.sound()
            self._cameras["world"].append(SOUND)
        if imu:
            self.loops["imu"] = recording.imu()
            self._cameras["imu"] = [IMU]
        self.rtsp_port, self.time_echo_port = self.reserve_port(), self.reserve_port()
        self._tunnel_port = self.reserve_port()
        self._servers, self._clients, self._senders, self._replays = [], set(), set(), {}

    def url(self, camera):
        """The RTSP URL of world, gaze or imu."""
        return f"rtsp://{HOST}:{self.rtsp_port}/?camera={camera}&audioenable=on"

    def status(self):
        # The app lists a WebSocket tunnel before each direct stream. Here nothing listens for those.
        ways = [("WEBSOCKET", self._tunnel_port, "off"), ("DIRECT", self.rtsp_port, "on")]
        sensors = [
            {
                "sensor": camera,
                "conn_type": way,
                "connected": True,
                "ip": HOST,
                "port": port,
                "protocol": "rtsp",
                "params": f"camera={camera}&audioenable={audio}",
                "stream_error": False,
            }
            for camera in self._cameras
            for way, port, audio in ways
        ]
        phone = {
            "battery_level": 80,
            "battery_state": "OK",
            "device_id": "0123456789abcdef",
            "device_name": "Neon Companion",
            "ip": HOST,
            "memory": 99_000_000_000,
            "memory_state": "OK",
            "time_echo_port": self.time_echo_port,
        }
        hardware = {
            "version": "2.0",
            "module_serial": packets.SERIAL,
            "frame_name": "Stand-in",
            "glasses_serial": "-1",
            "world_camera_serial": "-1",
        }
        parts = [("Phone", phone)]
        if self.plugged_in:
            parts = [*(("Sensor", sensor) for sensor in sensors), *parts, ("Hardware", hardware)]
        return {"message": "Success", "result": [{"model": model, "data": data} for model, data in parts]}

    async def open(self):
        services = {self.port: self._http, self.rtsp_port: self._rtsp, self.time_echo_port: self._time_echo}
        for port, service in services.items():
            self._servers.append(await asyncio.start_server(partial(self._accept, service), HOST, port))
        self._replay_from_start(self.loops)

    async def close(self):
        while self._servers:
            self._servers.pop().close()
        await self.disconnect()

    async def disconnect(self):
        while self._clients:
            self._clients.pop().transport.abort()
        await asyncio.sleep(0)

    def _accept(self, service, reader, writer):
        async def serve():
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                await service(reader, writer)
            self._clients.discard(writer)
            writer.close()

        self._clients.add(writer)
        self.spawn(serve())

    async def _http(self, reader, writer):
        self.connections["http"] += 1
        _, path, _ = await rtsp.read_request(reader, writer)
        await self.after_stall()
        status, kind, body = "404 Not Found", "text/plain", b"Not found"
        if path == "/api/status":
            status, kind, body = "200 OK", "application/json", json.dumps(self.status()).encode()
        elif path == "/calibration.bin" and self.plugged_in:
            status, kind, body = "200 OK", "application/octet-stream", packets.calibration()
        writer.write(rtsp.response(f"HTTP/1.1 {status}", {"Content-Type": kind, "Connection": "close"}, body))

    async def _time_echo(self, reader, writer):
        self.connections["time_echo"] += 1
        while True:
            request = await reader.readexactly(8)
            await self.after_stall()
            writer.write(request + struct.pack("!Q", int(self.now() * 1000)))

    def _tracks_at(self, url):
        query = dict(parse_qsl(urlsplit(url).query))
        tracks = self._cameras.get(query.get("camera"), []) if self.plugged_in else []
        return [track for track in tracks if track != SOUND or query.get("audioenable") == "on"]

    async def _rtsp(self, reader, writer):
        session = rtsp.Session(
            self.rtsp_port, self._tracks_at, lambda track, *route: self._sender(track, writer, *route)
        )
        try:
            while True:
                request = await rtsp.read_request(reader, writer)
                await self.after_stall()
                writer.write(session.answer(*request))
                if session.playing:
                    for sender in session.senders:
                        self._play(sender)
                else:
                    self._senders -= set(session.senders)
        finally:
            self._senders -= set(session.senders)
            session.close()

    def _senders_of(self, stream):
        return [sender for sender in self._senders if sender.track.stream == stream]

    def _play(self, sender):
        if sender in self._senders:
            return
        stream = sender.track.stream
        if stream == "frames" and self.key_frame_first and not self._senders_of(stream):
            self._replay_from_start(["frames", "gaze"])
        self.connections[stream] += 1
        self._senders.add(sender)
        if not self.first_report_after:
            sender.report(self.device_time)
        self.spawn(self._report(sender))

    async def _report(self, sender):
        await asyncio.sleep(self.first_report_after)
        # GStreamer ignores a report that comes before a source's first packets, so one follows those too.
        while sender.packets < 2 and sender in self._senders:
            await asyncio.sleep(0.005)
        while sender in self._senders:
            if not self.stalled(time.monotonic()):
                sender.report(self.device_time)
            await asyncio.sleep(self.report_every)

    def _replay_from_start(self, streams):
        start = time.monotonic() + 0.005
        for stream in streams:
            if stream in self._replays:
                self._replays[stream].cancel()
            self._replays[stream] = self.spawn(self._replay(stream, start))

    async def _replay(self, stream, start):
        # A frame of sound bears the time of its start, and cannot be sent before its end.
        delay = recording.SOUND_FRAME / recording.SOUND_RATE if stream == "sound" else 0
        for moment, sample in self.loops[stream].from_time(start):
            await sleep_until(moment + delay)
            if (senders := self._senders_of(stream)) and not self.stalled(moment + delay):
                stamp = self.device_time(moment)
                values, payloads = self._encode(stream, stamp, sample.values)
                if sum(sender.send(moment, payloads) for sender in senders):
                    self.sent[stream].append(Sent(stamp, sample.index, values))

    def _encode(self, stream, stamp, values):
        """The values for the record, and the RTP payloads."""
        match stream:
            case "frames":
                payloads = [payload for unit in values["units"] for payload in rtsp.h264_payloads(unit)]
                return {"key": values["key"]}, payloads
            case "gaze":
                values = packets.gaze_values(self.gaze_size, **values)
                return values, [packets.gaze(values)]
            case "imu":
                return values, [packets.imu(stamp, values)]
            case "sound":
                return values, [rtsp.aac_payload(values["aac"])]
