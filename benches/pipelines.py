"""Whole runs, beside the bare decoder, a Python script and real time."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measure import (
    PEERS,
    ROOT,
    ROUNDS,
    SCAN,
    SCANPATH,
    SECONDS,
    Cost,
    cost,
    on_one_core,
    repeated,
    row,
    side_by_side,
    timed,
)

BARE = "bare GStreamer decoding"


def decode(video: Path) -> float:
    return timed(
        "gst-launch-1.0",
        "filesrc",
        f"location={video}",
        "!",
        "decodebin",
        "!",
        "fakevideosink",
        "sync=false",
    )


def without_the_model(scan: Path, out: Path, *settings: str) -> Cost:
    # The outputs are discarded, so that the disk is not what is measured.
    for path in [out / "maps.npy", out / "windows.npy"]:
        path.unlink(missing_ok=True)
        path.symlink_to("/dev/null")
    flags = [f"--set={setting}" for setting in settings]
    return cost(
        SCANPATH, "run", ROOT / "benches/pipeline.yaml", scan, "--out", out, "--device", "cpu", *flags
    )


def pipeline(out: Path) -> Iterator[str]:
    every, skipping, bare, script = zip(
        *[
            (
                without_the_model(SCAN, out, "video.skip=false"),
                without_the_model(SCAN, out),
                decode(SCAN / "video.mp4"),
                cost(sys.executable, PEERS / "script.py", SCAN),
            )
            for _ in range(ROUNDS)
        ],
        strict=True,
    )
    work, name = "everything but the model", "a script with OpenCV and NumPy"
    yield row(
        f"{work}, every frame decoded",
        BARE,
        [(a.seconds, b) for a, b in zip(every, bare, strict=True)],
        "s",
        0.95,
    )
    yield row(work, BARE, [(a.seconds, b) for a, b in zip(skipping, bare, strict=True)], "s", 1.1)
    pairs = list(zip(skipping, script, strict=True))
    yield row(work, name, [(a.seconds, b.seconds) for a, b in pairs], "s", 1)
    yield row("its peak memory", name, [(a.megabytes, b.megabytes) for a, b in pairs], "MB", 2)


def sparse(out: Path) -> Iterator[str]:
    scan = repeated(SCAN, SECONDS, 4, out / "long")
    work = f"the same with one window a minute, over {4 * SECONDS} s"
    yield side_by_side(
        work,
        lambda: without_the_model(scan, out, "clips.step=60s").seconds,
        BARE,
        lambda: decode(scan / "video.mp4"),
        "s",
        4,
    )


def built_in(name: str, target: float, out: Path) -> Iterator[str]:
    command: list[str | Path] = [SCANPATH, "run", name, SCAN, "--out", out, "--device", "cpu"]
    rounds = [(cost(*command), decode(SCAN / "video.mp4")) for _ in range(ROUNDS)]
    yield row(
        f"`{name}`, start-up included", BARE, [(one.seconds, bare) for one, bare in rounds], "s", target
    )
    if name == "ultrasound":
        yield row("its peak memory", "the limit", [(one.megabytes, 400) for one, _ in rounds], "MB", 1)


def looks_on_a_screen(out: Path) -> Iterator[str]:
    halves = (f"{{ name: at {x}, rectangle: {{ at: [{x}, 0], size: [960, 1080] }} }}" for x in [0, 960])
    (out / "areas.yaml").write_text(f"version: 1\nsize: [1920, 1080]\nareas: [{', '.join(halves)}]\n")
    areas = f"--set=areas={out / 'areas.yaml'}"
    command: list[str | Path] = [SCANPATH, "run", "looks", SCAN, areas, "--out", out, "--device", "cpu"]
    yield side_by_side(
        "`looks` by areas", lambda: timed(*command), BARE, lambda: decode(SCAN / "video.mp4"), "s", ""
    )


def start(out: Path) -> Iterator[str]:
    def first_frame() -> float:
        command: list[str | Path] = [SCANPATH, "run", "ultrasound", SCAN, "--out", out, "--tap", "video"]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            assert run.stdout is not None and run.stdout.readline()
            run.kill()
            return time.perf_counter() - began

    first_frame()
    yield side_by_side(
        "`run ultrasound`, from its start to the first frame", first_frame, "the limit", lambda: 0.5, "s", 1
    )


def batch(out: Path) -> Iterator[str]:
    (out / "in").mkdir()
    for index in range(4):
        (out / f"in/{index}").symlink_to(SCAN)
    command: list[str | Path] = [
        SCANPATH,
        "batch",
        "ultrasound",
        out / "in",
        "--out",
        out / "out",
        "--force",
        "--device",
        "cpu",
    ]
    pairs = [(timed(*command), timed(*on_one_core(*command))) for _ in range(3)]
    yield row("`batch ultrasound` on four scans", "on one core", pairs, "s", "")
