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
        Path("milliseconds").write_text(
            str(1000 * (self.times[COUNT - 1] - self.times[WARM_UP - 1]) / (COUNT - WARM_UP))
        )


def in_dora(role: str) -> None:
    import numpy as np
    import pyarrow as pa
    from dora import Node

    node: Any = Node()
    frame, stopwatch = pa.array(np.full(SHAPE, 255, np.uint8).ravel()), Stopwatch()
    # dora can lose a message, so the source sends more than the sink counts, and never waits for long.
    for index in range(COUNT + WARM_UP if role == "source" else 0):
        if index >= IN_FLIGHT:
            node.next(timeout=0.2)
        node.send_output("frame", frame)
    for event in node if role != "source" else []:
        if event["type"] != "INPUT":
            break
        picture = event["value"].to_numpy().reshape(SHAPE)
        if role == "middle":
            node.send_output("frame", pa.array(picture.ravel()))
        else:
            stopwatch.see(picture)
            node.send_output("done", b"1")
    if role == "sink":
        stopwatch.finish()


if __name__ == "__main__":
    in_dora(sys.argv[1])
