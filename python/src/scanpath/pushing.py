"""Sends a program's frames, sound, gaze, signals, events and records to a run."""

import json
import time as clocks
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .errors import TRANSIENT, ScanpathError, ScanpathWarning
from .messages import Notice
from .v1 import scanpath_pb2 as pb

Clock = Literal["recording", "own", "unix", "arrival"]
CLOCKS = {
    "recording": pb.CLOCK_UNSPECIFIED,
    "own": pb.CLOCK_OWN,
    "unix": pb.CLOCK_UNIX,
    "arrival": pb.CLOCK_ARRIVAL,
}
# Sound with no time follows on from the piece before, unless that is further than this from now, in seconds.
SOUND_SLACK = 0.25


@dataclass(frozen=True)
class Dropped:
    """What a source left out for one reason."""

    source: str
    # As in a notice. `unreachable` is for what was sent while the server did not answer.
    code: str
    what: str
    count: int


class Pusher:
    """Made by `Client.push`. Each method sends at once, and returns what was dropped: usually nothing.

    A `time` is in seconds on the pusher's clock, and is by default now. `source` names the node, if the run has
    several of that kind with `push: true`.
    """

    def __init__(
        self,
        call: Callable[[pb.PushRequest], pb.PushResponse],
        run: str,
        clock: Clock,
        patience: float | None,
    ) -> None:
        self._call, self._clock, self._patience = call, clock, patience
        self._header = pb.PushRequest(run=run, clock=CLOCKS[clock], sender=uuid.uuid4().hex)
        self._gathered: list[pb.PushItem] | None = None
        self._answered = clocks.monotonic()
        self._has_ended = False
        self._sound_ends: dict[str, float] = {}
        # How many have been dropped so far, by what they were.
        self.dropped: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.end()

    def end(self) -> None:
        """Ends all of the run's sources that have `push: true`. Leaving a `with` block does this."""
        if not self._has_ended:
            self._request([], end=True)
        self._has_ended = True

    def _time(self, given: float | None) -> float:
        if given is None and self._clock == "recording":
            raise ValueError('with clock="recording", give each message its `time`')
        return (clocks.time() if self._clock == "unix" else clocks.monotonic()) if given is None else given

    def frame(
        self, picture: ArrayLike | bytes, time: float | None = None, *, source: str = ""
    ) -> list[Dropped]:
        """`picture` is a JPEG file's bytes, or an array of uint8: [rows, columns, 3] in RGB, or grey."""
        sent = pb.Picture(time=self._time(time))
        if isinstance(picture, bytes | bytearray | memoryview):
            sent.jpeg = bytes(picture)
        else:
            pixels = np.asarray(picture)
            if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in [(), (3,)]:
                raise ValueError(
                    f"a frame is a JPEG file's bytes, or uint8 in [rows, columns] or [rows, columns, 3], "
                    f"not {pixels.dtype} in {list(pixels.shape)}"
                )
            sent.height, sent.width = pixels.shape[:2]
            sent.rgb = (pixels.repeat(3) if pixels.ndim == 2 else pixels).tobytes()
        return self._send(pb.PushItem(source=source, picture=sent))

    def gaze(
        self,
        x: float | None,
        y: float | None,
        time: float | None = None,
        *,
        pupil: float | None = None,
        source: str = "",
    ) -> list[Dropped]:
        """In fractions of the frame from its top left, or None where the tracker lost the eye."""
        return self._send(
            pb.PushItem(source=source, gaze=pb.Gaze(time=self._time(time), x=x, y=y, pupil=pupil))
        )

    def sound(
        self, samples: ArrayLike, rate: int, time: float | None = None, *, source: str = ""
    ) -> list[Dropped]:
        """Floats from -1 to 1 or int16, in [samples] or [samples, channels]. Without a `time`, it ends now."""
        values = np.asarray(samples)
        if (
            values.ndim not in (1, 2)
            or not (values.dtype == np.int16 or values.dtype.kind == "f")
            or rate <= 0
        ):
            raise ValueError(
                "sound is floats or int16, in [samples] or [samples, channels], at a rate above 0"
            )
        if values.ndim == 2 and values.shape[1] > len(values):
            raise ValueError(f"sound of {list(values.shape)} has more channels than samples; transpose it")
        mono = (values.mean(1) if values.ndim == 2 else values) / (32768 if values.dtype == np.int16 else 1)
        if time is None:
            time, expected = self._time(None) - len(mono) / rate, self._sound_ends.get(source)
            time = expected if expected is not None and abs(expected - time) < SOUND_SLACK else time
        self._sound_ends[source] = time + len(mono) / rate
        return self._send(
            pb.PushItem(source=source, audio=pb.Audio(time=time, rate=rate, samples=mono.tolist()))
        )

    def signal(
        self, values: Mapping[str, float | None], time: float | None = None, *, source: str = ""
    ) -> list[Dropped]:
        """One sample. All of a source's have the same channels, in the same order."""
        numbers = [np.nan if value is None else value for value in values.values()]
        sample = pb.Signal(time=self._time(time), channels=list(values), values=numbers)
        return self._send(pb.PushItem(source=source, signal=sample))

    def event(
        self, kind: str, time: float | None = None, *, duration: float = 0, source: str = ""
    ) -> list[Dropped]:
        """Send it when it starts."""
        start = self._time(time)
        return self._send(
            pb.PushItem(source=source, event=pb.Event(start=start, end=start + duration, kind=kind))
        )

    def records(
        self,
        rows: Iterable[Mapping[str, object]],
        time: float | None = None,
        *,
        duration: float = 0,
        source: str = "",
    ) -> list[Dropped]:
        """Records that all start at one time, such as the boxes that are on the screen from now on."""
        start = self._time(time)
        sent = [pb.Record(start=start, end=start + duration, json=json.dumps(row)) for row in rows]
        return self._send(*(pb.PushItem(source=source, record=record) for record in sent))

    @contextmanager
    def together(self) -> Iterator[list[Dropped]]:
        """Sends all of the block's messages in one call at its end, and then fills the list with the drops."""
        gathered: list[pb.PushItem] = []
        dropped: list[Dropped] = []
        self._gathered = gathered
        try:
            yield dropped
        finally:
            self._gathered = None
        dropped += self._request(gathered)

    def _send(self, *items: pb.PushItem) -> list[Dropped]:
        if self._gathered is None:
            return self._request(list(items))
        self._gathered.extend(items)
        return []

    def _request(self, items: list[pb.PushItem], end: bool = False) -> list[Dropped]:
        request = pb.PushRequest(items=items, end=end)
        request.MergeFrom(self._header)
        try:
            dropped = [Dropped(it.source, it.code, it.what, it.count) for it in self._call(request).dropped]
            self._answered = clocks.monotonic()
        except ScanpathError as error:
            # Nothing is sent again: it would be stale, and might have arrived after all.
            is_in_vain = self._patience is not None and clocks.monotonic() - self._answered > self._patience
            if end or is_in_vain or error.code not in TRANSIENT | {"DEADLINE_EXCEEDED"}:
                raise
            dropped = [Dropped("", "unreachable", "messages that the server did not answer for", len(items))]
        for one in dropped:
            if not self.dropped[one.what]:
                text = f"dropping {one.what}; the pusher's `dropped` counts them"
                notice = Notice(0, 0.0, "warning", one.code, one.source or None, text, one.count)
                warnings.warn(ScanpathWarning(notice), stacklevel=4)
            self.dropped[one.what] += one.count
        return dropped
