"""A client for the scanpath engine's server.

for caption in scanpath.connect("127.0.0.1:50051").captions():
    print(caption.start, caption.text)
"""

from .client import Client, connect
from .errors import RunFailed, ScanpathError, ScanpathWarning
from .messages import (
    Audio,
    Caption,
    Event,
    Frame,
    Gap,
    Gaze,
    Message,
    Notice,
    Record,
    ScoredWord,
    Signal,
    Window,
    Word,
)
from .pushing import Dropped, Pusher
from .runs import Recording, Run

__all__ = [
    "Audio",
    "Caption",
    "Client",
    "Dropped",
    "Event",
    "Frame",
    "Gap",
    "Gaze",
    "Message",
    "Notice",
    "Pusher",
    "Record",
    "Recording",
    "Run",
    "RunFailed",
    "ScanpathError",
    "ScanpathWarning",
    "ScoredWord",
    "Signal",
    "Window",
    "Word",
    "connect",
]
