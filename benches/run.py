"""Runs the benchmarks that are named, or all but the long ones, and prints a Markdown table."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import interfaces
import lasting
import latency
import parts
import passing
import pipelines
import seeking
import wearer
from measure import SCANPATH, make_scan, timed

import models

USUAL: dict[str, Callable[[Path], Iterator[str]]] = {
    "pipeline": pipelines.pipeline,
    "sparse": pipelines.sparse,
    "ultrasound": partial(pipelines.built_in, "ultrasound", 1.5),
    "start": pipelines.start,
    "caption": partial(pipelines.built_in, "caption", 0.8),
    "looks": wearer.looks,
    "looks-screen": pipelines.looks_on_a_screen,
    "batch": pipelines.batch,
    "map": parts.attention_map,
    "tensor": parts.tensor,
    "hop": parts.hop,
    "python": passing.python,
    "narrow": partial(parts.gaze_table, 2_000_000, 0),
    "wide": partial(parts.gaze_table, 100_000, 67),
    "signal": lasting.signal,
    "smolvlm": models.smolvlm,
    "transcribe": models.transcribe,
    "clip": models.clip,
    "onnx": models.own,
    "load": lasting.load,
    "latency": latency.gaze,
    "onsets": latency.onsets,
    "seek": seeking.viewer,
    "interfaces": interfaces.table,
}
LONG: dict[str, Callable[[Path], Iterator[str]]] = {
    "growth": lasting.growth,
    "growth-model": lasting.growth_with_the_model,
    "growth-python": lasting.silent_python,
    "live": lasting.live,
}


def main() -> None:
    timed(SCANPATH, "setup")
    make_scan()
    print("| work | scanpath | peer | peer over scanpath | target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or USUAL:
        with tempfile.TemporaryDirectory() as folder:
            for line in (USUAL | LONG)[name](Path(folder)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
