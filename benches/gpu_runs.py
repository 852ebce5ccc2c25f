"""Whole runs on a GPU, beside the same runs on the CPU and beside the bare decoder, with all cores and with two."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import CLIPS, SCAN, SCANPATH, between_results, make_scan, side_by_side, timed
from pipelines import BARE, decode
from wearer import ABSENT, TOBII, looped

SMALL = ["--size=224x224", "--length=56s", "--seed=5"]
CAPTIONS = "  captions:  { op: caption, in: clips, model: ultrasound }"
ON_THE_CPU = "`--device cpu`"


def clips(out: Path) -> Iterator[str]:
    timed(SCANPATH, "synth", out / "small", *SMALL)
    (graph := out / "clips.yaml").write_text(CLIPS + CAPTIONS)
    run = partial(between_results, SCANPATH, "run", graph, out / "small", "--tap=captions")
    on_gpu, on_cpu = (partial(run, f"--device={device}") for device in ["cuda", "cpu"])
    yield side_by_side("a caption of a 12-frame clip", on_gpu, ON_THE_CPU, on_cpu, "ms", "8 ms")


def graphs(out: Path, minute: Path | None) -> Iterator[str]:
    cores = f"with {len(os.sched_getaffinity(0))} cores"
    run = partial(timed, SCANPATH, "run", "--out", out)
    for graph, length in [("ultrasound", "56s"), ("overlay", "7s")]:
        on_gpu, on_cpu = (partial(run, graph, SCAN, "--to", length, "--device", it) for it in ["cuda", "cpu"])
        yield side_by_side(f"`{graph}` on {length} of the scan, {cores}", on_gpu, ON_THE_CPU, on_cpu, "s", "")
    if minute is None:
        yield ABSENT
        return
    on_gpu = partial(run, "looks", minute, "--device=cuda")
    bare = partial(decode, minute / "scenevideo.mp4")
    yield side_by_side(f"`looks` on a minute of a wearer's 1080p, {cores}", on_gpu, BARE, bare, "s", 0.5)


def main() -> None:
    make_scan()
    print("| work | scanpath | peer | peer over scanpath | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        minute = looped("r72", 12, out / "minute") if TOBII.exists() else None
        print(*clips(out), *graphs(out, minute), sep="\n", flush=True)
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        print(*graphs(out, minute), sep="\n")


if __name__ == "__main__":
    main()
