"""The messages of streams. Times are seconds on the recording clock; positions are fractions of the frame."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .v1 import scanpath_pb2 as pb


@dataclass(frozen=True)
class ScoredWord:
    text: str
    probability: float


@dataclass(frozen=True)
class Look:
    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Caption:
    seq: int
    start: float
    end: float
    text: str
    words: tuple[ScoredWord, ...]
    # What the window shows, from a model that has classes.
    class_: str | None
    gaze_coverage: float
    model: str
    run: str
    # "model", or "person" if somebody has corrected it.
    by: str = "model"
    # What was looked at in the window, in order, from a model that follows the gaze.
    looks: tuple[Look, ...] = ()


@dataclass(frozen=True)
class Gaze:
    time: float
    # None where the tracker lost the eye.
    x: float | None
    y: float | None
    pupil: float | None = None
    kind: str | None = None
    # 0 for a sample that is part of a frame.
    seq: int = 0
    label: str | None = None
    # Whose it is, in a frame that has the gaze of several viewers.
    viewer: str | None = None


@dataclass(frozen=True)
class Signal:
    time: float
    # Each channel's value, or None where it has none.
    values: dict[str, float | None]
    # 0 for a sample that is part of a frame.
    seq: int = 0


@dataclass(frozen=True, eq=False)
class Frame:
    seq: int
    time: float
    number: int
    width: int
    height: int
    gaze: tuple[Gaze, ...]
    # [rows, columns], from 0 to 1.
    map: NDArray[np.float32] | None
    # After `align`, by stream: its samples, its events, and the number of the frame that another camera
    # showed.
    signals: dict[str, tuple[Signal, ...]] = field(default_factory=dict)
    events: dict[str, tuple["Event", ...]] = field(default_factory=dict)
    views: dict[str, int | None] = field(default_factory=dict)
    # Its pixels as a JPEG file, if they were asked for.
    jpeg: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Audio:
    seq: int
    time: float
    rate: int
    samples: NDArray[np.float32]


@dataclass(frozen=True)
class Event:
    seq: int
    start: float
    end: float
    kind: str
    x: float | None
    y: float | None
    label: str | None = None
    probability: float | None = None
    # Who gave the label: "person", "area" or "model".
    by: str | None = None
    # A fixation's mean pupil size, in the tracker's own unit.
    pupil: float | None = None
    # A saccade's degrees, its degrees a second at its fastest, and its direction: 0 is right, and 90 is up.
    amplitude: float | None = None
    peak_speed: float | None = None
    direction: float | None = None


@dataclass(frozen=True)
class Word:
    seq: int
    start: float
    end: float
    text: str
    speaker: str | None


@dataclass(frozen=True)
class Window:
    seq: int
    start: float
    end: float
    frames: tuple[int, ...]


@dataclass(frozen=True)
class Record:
    """What a user's own operator has to say."""

    seq: int
    start: float
    end: float
    fields: dict[str, Any]


@dataclass(frozen=True)
class Notice:
    """A run's note, warning or drop."""

    seq: int
    time: float
    # `note` or `warning`.
    level: str
    # It stays the same from release to release, which the text does not.
    code: str
    node: str | None
    text: str
    # For a drop: how many were left out.
    count: int | None


@dataclass(frozen=True)
class Gap:
    """Messages that the server no longer has."""

    first_seq: int
    last_seq: int


Message = Caption | Frame | Gaze | Audio | Event | Word | Window | Record | Signal | Notice | Gap


def _place(sent: pb.Gaze | pb.Event) -> tuple[float | None, float | None]:
    return (sent.x, sent.y) if sent.HasField("x") else (None, None)


def _gaze(sent: pb.Gaze, seq: int = 0) -> Gaze:
    pupil = sent.pupil if sent.HasField("pupil") else None
    return Gaze(
        sent.time, *_place(sent), pupil, sent.kind or None, seq, sent.label or None, sent.viewer or None
    )


def _signal(sent: pb.Signal, seq: int = 0) -> Signal:
    values = (None if math.isnan(value) else value for value in sent.values)
    return Signal(sent.time, dict(zip(sent.channels, values, strict=False)), seq)


def _event(sent: pb.Event, seq: int = 0) -> Event:
    names = ["probability", "pupil", "amplitude", "peak_speed", "direction"]
    given = {field.name: value for field, value in sent.ListFields() if field.name in names}
    x, y = _place(sent)
    return Event(seq, sent.start, sent.end, sent.kind, x, y, sent.label or None, by=sent.by or None, **given)


def notice_of(sent: pb.Notice) -> Notice:
    count = sent.count if sent.HasField("count") else None
    return Notice(sent.seq, sent.time, sent.level, sent.code, sent.node or None, sent.text, count)


def _frame(sent: pb.Frame, seq: int) -> Frame:
    values = np.frombuffer(sent.map.values, "<f4").reshape(sent.map.height, sent.map.width)
    heat = values.astype(np.float32) if sent.HasField("map") else None
    gaze = tuple(map(_gaze, sent.gaze))
    signals = {name: tuple(map(_signal, one.samples)) for name, one in sent.signals.items()}
    events = {name: tuple(map(_event, one.events)) for name, one in sent.events.items()}
    views = {name: one.number if one.HasField("number") else None for name, one in sent.views.items()}
    return Frame(
        seq,
        sent.time,
        sent.number,
        sent.width,
        sent.height,
        gaze,
        heat,
        signals,
        events,
        views,
        sent.jpeg or None,
    )


def caption_of(sent: pb.Caption, run: str) -> Caption:
    words = tuple(ScoredWord(word.text, word.probability) for word in sent.words)
    label = getattr(sent, "class") or None
    return Caption(
        sent.seq,
        sent.start,
        sent.end,
        sent.text,
        words,
        label,
        sent.gaze_coverage,
        sent.model,
        run,
        sent.by or "model",
        tuple(Look(look.start, look.end, look.label) for look in sent.looks),
    )


def message_of(sent: pb.SubscribeResponse) -> Message | None:
    """None for what is no message, or is of a kind that only a later client knows."""
    seq, word, window = sent.seq, sent.word, sent.window
    match sent.WhichOneof("item"):
        case "caption":
            return caption_of(sent.caption, sent.run)
        case "frame":
            return _frame(sent.frame, seq)
        case "gaze":
            return _gaze(sent.gaze, seq)
        case "audio":
            return Audio(seq, sent.audio.time, sent.audio.rate, np.array(sent.audio.samples, np.float32))
        case "event":
            return _event(sent.event, seq)
        case "word":
            return Word(seq, word.start, word.end, word.text, word.speaker or None)
        case "window":
            return Window(seq, window.start, window.end, tuple(window.frames))
        case "record":
            return Record(seq, sent.record.start, sent.record.end, json.loads(sent.record.json))
        case "signal":
            return _signal(sent.signal, seq)
        case "notice":
            return notice_of(sent.notice)
        case "gap":
            return Gap(sent.gap.first_seq, sent.gap.last_seq)
    return None
