"""Dwell time in areas of interest: `scanpath run examples/dwell.yaml RECORDING`."""

from collections.abc import Iterator
from typing import Any


class Dwell:
    """Each gaze sample counts until the next, unless that is more than `gap` seconds away."""

    def __init__(self, areas: dict[str, list[float]], gap: float = 0.25) -> None:
        self.areas, self.gap = areas, gap
        self.seconds = dict.fromkeys(areas, 0.0)
        self.visits = dict.fromkeys(areas, 0)
        self.inside: set[str] = set()
        self.time = 0.0

    def __call__(self, gaze: Any) -> None:
        if gaze.time - self.time > self.gap:
            self.inside = set()
        for name in self.inside:
            self.seconds[name] += gaze.time - self.time
        inside = {
            name
            for name, (left, top, right, bottom) in self.areas.items()
            if gaze.x is not None and left <= gaze.x < right and top <= gaze.y < bottom
        }
        for name in inside - self.inside:
            self.visits[name] += 1
        self.inside, self.time = inside, gaze.time

    def finish(self) -> Iterator[dict[str, object]]:
        for name in self.areas:
            yield {"area": name, "seconds": round(self.seconds[name], 6), "visits": self.visits[name]}
