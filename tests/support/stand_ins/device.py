"""What the stand-ins share: a thread, a clock, a record of what was sent, and faults."""

import asyncio
import itertools
import socket
import threading
import time
from collections import Counter, defaultdict
from typing import NamedTuple

HOST = "127.0.0.1"


class Sent(NamedTuple):
    time: float  # Seconds on the device's clock.
    index: int  # The place in the recording.
    values: dict


class Sample(NamedTuple):
    time: float  # Seconds from the start of the loop.
    index: int
    values: dict


class Loop(NamedTuple):
    samples: list[Sample]
    seconds: float

    def from_time(self, start):
        """Each sample with its time, round after round."""
        for round_ in itertools.count():
            for sample in self.samples:
                yield start + round_ * self.seconds + sample.time, sample


async def sleep_until(moment):
    await asyncio.sleep(moment - time.monotonic())


class Device:
    """A subclass has a `scheme`, an `epoch` (its clock at `time.monotonic() == 0`), `open` and `close`.

    The fault controls return at once, while the fault goes on.
    """

    def __init__(self, clock_offset):
        self.clock_offset = clock_offset
        self.sent = defaultdict(list)
        self.connections = Counter()
        self._stall = (0, 0)
        self._tasks = set()
        self._reserved = []
        self._failures = []

    @property
    def address(self):
        return f"{self.scheme}://{HOST}:{self.port}"

    def now(self):
        """The device's clock, in seconds."""
        return self.device_time(time.monotonic())

    def cut(self):
        """Closes every open connection, and goes on listening."""
        self._call(self.disconnect())

    def stall(self, seconds):
        """Keeps connections open and silent. Requests are answered afterwards; samples are lost."""
        self._stall = (time.monotonic(), time.monotonic() + seconds)

    def restart(self, seconds, clock_offset=None):
        """Refuses connections for a while, then starts afresh at the same address."""

        async def come_back():
            await asyncio.sleep(seconds)
            if clock_offset is not None:
                self.clock_offset = clock_offset
            await self.open()

        self._call(self._stop())
        self._loop.call_soon_threadsafe(self.spawn, come_back())

    def __enter__(self):
        self.port = self.reserve_port()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self.open())
        return self

    def __exit__(self, *_):
        self._call(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for holder in self._reserved:
            holder.close()
        if self._failures:
            raise self._failures[0]

    def device_time(self, moment):
        return self.epoch + self.clock_offset + moment

    def stalled(self, moment):
        return self._stall[0] <= moment < self._stall[1]

    async def after_stall(self):
        while self.stalled(time.monotonic()):
            await sleep_until(self._stall[1])

    def reserve_port(self):
        """A bound socket that never listens keeps other tests off the port while the device is down."""
        holder = socket.socket()
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        self._reserved.append(holder)
        return holder.getsockname()[1]

    def spawn(self, coroutine):
        """Runs a task until the device stops. If it fails, so does the `with` block."""

        def done(task):
            self._tasks.discard(task)
            if not task.cancelled() and task.exception():
                self._failures.append(task.exception())

        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(done)
        return task

    async def _stop(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.close()

    def _call(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(timeout=30)
