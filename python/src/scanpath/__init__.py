"""Runs scanpath's graphs, here or on a server.

looks = scanpath.run("looks", "recordings/p01", set={"choices": ["phone", "tree"]})["looks"]

for caption in scanpath.connect("127.0.0.1:50051").captions():
    print(caption.start, caption.text)
"""

from .client import Client, connect
from .errors import RunFailed, ScanpathError, ScanpathWarning
from .local import batch, inspect, run, stream
from .messages import (
    Audio,
    Caption,
    Event,
    Frame,
    Gap,
    Gaze,
    Look,
    Message,
    Notice,
    Record,
    ScoredWord,
    Signal,
    Window,
    Word,
)
from .pushing import Dropped, Pusher
from .results import Result
from .runs import Recording, Run
from .studies import find, label, report

__all__ = [
    "Audio",
    "Caption",
    "Client",
    "Dropped",
    "Event",
    "Frame",
    "Gap",
    "Gaze",
    "Look",
    "Message",
    "Notice",
    "Pusher",
    "Record",
    "Recording",
    "Result",
    "Run",
    "RunFailed",
    "ScanpathError",
    "ScanpathWarning",
    "ScoredWord",
    "Signal",
    "Window",
    "Word",
    "batch",
    "connect",
    "find",
    "inspect",
    "label",
    "report",
    "run",
    "stream",
]
