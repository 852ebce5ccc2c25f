"""Stands in for Pupil Capture 3: Pupil Remote, and the IPC backbone with gaze and the world camera."""

import itertools
import time

import msgpack
import zmq
import zmq.asyncio

from . import pupil_recording as recording
from .device import HOST, Device, Sent, sleep_until

VERSION = "3.5.1"
FRAME_RATE = 30
TOPICS = {"gaze": b"gaze.3d.01.", "frames": b"frame.world", "annotations": b"annotation"}


class Pupil(Device):
    """Its clock is `time.monotonic()` plus `clock_offset`. As in Capture, gaze comes in a burst each frame.

    `sent` has the streams gaze (whole datums), frames (headers) and annotations, while somebody subscribes.
    `connections` counts the subscriptions to each, and the connections to remote.
    `requests` has each command to Pupil Remote, or the topic of a message that it forwarded.

    gaze: "binocular" (1.7 s of gaze.3d.01., with whole pupil datums), "mixed" (6.9 s with one-eyed topics and
        low confidence, in time order), "unordered" (the same, in about the order of a live run), or None.
    format: "jpeg", "bgr", "yuv", "gray", or None for no frames. A client's notification changes it.
    size: the frames' width and height.
    """

    scheme = "pupil"
    epoch = 0.0

    def __init__(self, clock_offset=0.0, *, gaze="binocular", format="jpeg", size=(640, 480)):
        super().__init__(clock_offset)
        self.format, self.size, self.requests = format, tuple(size), []
        self.gaze = gaze and recording.gaze(gaze)
        self.pictures = format and recording.pictures(self.size, format)
        self._context = None

    def annotate(self, label, **fields):
        """Publishes an annotation, as a key pressed in Capture does."""

        async def publish():
            values = {"topic": "annotation", "label": label, "timestamp": self.now(), "duration": 0.0}
            await self._publish("annotations", len(self.sent["annotations"]), values | fields)

        self._call(publish())

    async def open(self):
        self.sub_port, self.pub_port = self.reserve_port(), self.reserve_port()
        self._bind()
        self.spawn(self._replay())

    async def close(self):
        if self._context:
            for task in self._listeners:
                task.cancel()
            # Only the end of its context is sure to free a socket's port.
            self._context.destroy(linger=0)
            self._context = None

    async def disconnect(self):
        if self._context:
            await self.close()
            self._bind()

    def _bind(self):
        self._context, self._subscribed = zmq.asyncio.Context(), set()
        remote, self._backbone, inlet = map(self._context.socket, [zmq.REP, zmq.XPUB, zmq.SUB])
        accepted = remote.get_monitor_socket(zmq.EVENT_ACCEPTED)
        self._backbone.setsockopt(zmq.XPUB_VERBOSE, 1)
        inlet.subscribe(b"")
        for socket, port in [(remote, self.port), (self._backbone, self.sub_port), (inlet, self.pub_port)]:
            socket.bind(f"tcp://{HOST}:{port}")
        # The context knows its sockets only while they are referred to.
        self._sockets = [remote, accepted, inlet]
        jobs = [self._answer(remote), self._count(accepted), self._relay(inlet), self._note_subscriptions()]
        self._listeners = [self.spawn(job) for job in jobs]

    async def _count(self, accepted):
        while await accepted.recv_multipart():
            self.connections["remote"] += 1

    async def _note_subscriptions(self):
        while message := await self._backbone.recv():
            subscribes, prefix = message[0], message[1:]
            if subscribes:
                self._subscribed.add(prefix)
                self.connections.update(name for name, topic in TOPICS.items() if topic.startswith(prefix))
            else:
                self._subscribed.discard(prefix)

    async def _relay(self, inlet):
        while parts := await inlet.recv_multipart():
            await self.after_stall()
            await self._forward(parts)

    async def _answer(self, remote):
        while parts := await remote.recv_multipart():
            command = parts[0].decode()
            self.requests.append(command)
            await self.after_stall()
            if len(parts) > 1:
                await self._forward(parts)
                await remote.send_string("Message forwarded.")
            else:
                replies = {
                    "SUB_PORT": self.sub_port,
                    "PUB_PORT": self.pub_port,
                    "t": self.now(),
                    "v": VERSION,
                }
                await remote.send_string(str(replies.get(command, "Unknown command.")))

    async def _forward(self, parts):
        await self._backbone.send_multipart(parts)
        if parts[0] == b"notify.frame_publishing.set_format":
            format = msgpack.unpackb(parts[1])["format"]
            self.format, self.pictures = format, recording.pictures(self.size, format)
            topic = "notify.frame_publishing.started"
            started = {"topic": topic, "subject": topic.removeprefix("notify."), "format": format}
            await self._backbone.send_multipart([topic.encode(), msgpack.packb(started)])

    async def _publish(self, stream, index, values, *raw):
        topic = values["topic"].encode()
        if self._context and topic.startswith(tuple(self._subscribed)):
            self.sent[stream].append(Sent(values["timestamp"], index, values))
            await self._backbone.send_multipart([topic, msgpack.packb(values), *raw])

    async def _replay(self):
        start = time.monotonic()
        gaze = self.gaze.from_time(start) if self.gaze else iter([(float("inf"), None)])
        due, sample = next(gaze)
        for count in itertools.count():
            moment = start + count / FRAME_RATE
            await sleep_until(moment)
            while due <= moment:
                if not self.stalled(moment) and not self.stalled(due):
                    datum = recording.restamped(sample.values, self.device_time(due))
                    await self._publish("gaze", sample.index, datum)
                due, sample = next(gaze)
            if self.format and not self.stalled(moment):
                await self._publish_frame(count, moment)

    async def _publish_frame(self, count, moment):
        header = {
            "topic": "frame.world",
            "width": self.size[0],
            "height": self.size[1],
            "index": count,
            "timestamp": self.device_time(moment),
            "format": self.format,
        }
        index = count % len(self.pictures)
        await self._publish("frames", index, header, self.pictures[index])
