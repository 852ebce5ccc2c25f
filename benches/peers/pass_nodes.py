"""The nodes of both graphs. dora runs this file as a program."""

import sys
import time
from pathlib import Path
from typing import Any

COUNT, WARM_UP, IN_FLIGHT, SHAPE = 1000, 100, 4, (1080, 1920, 3)


def pixels(frame: Any) -> Any:
    return frame.pixels


class Stopwatch:
    def __init__(self) -> None:
        self.times: list[float] = []

    def see(self, picture: Any) -> None:
        assert picture.shape == SHAPE and picture[0, 0, 0] > 0
        self.times.append(time.perf_counter())

    def __call__(self, frame: Any) -> None:
        self.see(frame.pixels)

    def finish(self) -> None:
        assert len(self.times) == COUNT
        Path("milliseconds").write_text(
            str(1000 * (self.times[-1] - self.times[WARM_UP - 1]) / (COUNT - WARM_UP))
        )


def in_dora(role: str) -> None:
    import numpy as np
    import pyarrow as pa
    from dora import Node

    node: Any = Node()
    frame, stopwatch = pa.array(np.full(SHAPE, 255, np.uint8).ravel()), Stopwatch()
    for _ in range(IN_FLIGHT if role == "source" else 0):
        node.send_output("frame", frame)
    for index in range(COUNT):
        while (event := node.next())["type"] != "INPUT":
            pass
        if role == "middle":
            node.send_output("frame", pa.array(event["value"].to_numpy().reshape(SHAPE).ravel()))
        elif role == "sink":
            stopwatch.see(event["value"].to_numpy().reshape(SHAPE))
            node.send_output("done", b"1")
        elif index < COUNT - IN_FLIGHT:
            node.send_output("frame", frame)
    if role == "sink":
        stopwatch.finish()


if __name__ == "__main__":
    in_dora(sys.argv[1])
