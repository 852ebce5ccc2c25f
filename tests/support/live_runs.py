"""A live run in the background, and what it has said so far."""

import json
import signal
import socket
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from helpers import scanpath, start
from scanpath import connect
from serving import eventually

BALL = "videotestsrc is-live=true pattern=ball ! video/x-raw,format=I420,width=320,height=240,framerate=10/1"
# With a stream's name and a number, it sends its own clock and that number until it is killed.
LSL_SENDER = [
    sys.executable,
    "-c",
    "import pylsl, sys, time\n"
    "out = pylsl.StreamOutlet(pylsl.StreamInfo(sys.argv[1], 'EEG', 2, 100, 'double64', 'same'))\n"
    "while True: out.push_sample([now := pylsl.local_clock(), float(sys.argv[2])], now); time.sleep(0.01)",
]


@contextmanager
def ending(process):
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def paced(count, rate):
    """Yields each number at its time."""
    began = time.monotonic()
    for number in range(count):
        time.sleep(max(0, began + number / rate - time.monotonic()))
        yield number


class LiveRun:
    """`run[stream]` has the messages of a tapped stream. Leaving the block interrupts it."""

    def __init__(self, *arguments, taps=()):
        self.process = start("run", *arguments, *(f"--tap={name}" for name in [*taps, "notices"]))
        self.streams, self.stderr = defaultdict(list), []
        self.readers = [
            threading.Thread(target=self.read, daemon=True),
            threading.Thread(target=self.stderr.extend, args=[self.process.stderr], daemon=True),
        ]
        for reader in self.readers:
            reader.start()

    def read(self):
        for message in map(json.loads, self.process.stdout):
            self.streams[message["stream"]].append(message)

    def __getitem__(self, stream):
        return self.streams[stream]

    def until(self, condition):
        eventually(lambda: condition() or self.process.poll() is not None)
        assert condition(), "".join(self.stderr)

    def more(self, stream, count):
        """Waits for so many further messages."""
        goal = len(self[stream]) + count
        self.until(lambda: len(self[stream]) >= goal)

    def said(self, code):
        return [notice for notice in self["notices"] if notice["code"] == code]

    def dropped(self, node):
        return sum(
            notice["count"] or 0 for notice in self["notices"] if notice["node"] == node and "count" in notice
        )

    def client(self, **options):
        self.until(lambda: self.stderr)
        return connect(self.stderr[0].split()[2], **options)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        try:
            self.process.send_signal(signal.SIGKILL if kind else signal.SIGINT)
            status = self.process.wait(60)
        finally:
            self.process.kill()
        for reader in self.readers:
            reader.join()
        assert "panicked" not in "".join(self.stderr)
        assert kind or status == 0, "".join(self.stderr)


def assert_its_log_gives_the_same(*files):
    scanpath("run", "graph.yaml", "run.mcap", "--out", "again")
    for name in files:
        assert Path(name).stat().st_size > 0, name
        assert Path("again", name).read_bytes() == Path(name).read_bytes(), name
