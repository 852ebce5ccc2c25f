"""What all benchmarks share: the scan, and timing two things turn about."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
SCANPATH = Path(os.environ.get("SCANPATH_BINARY", ROOT / "target/release/scanpath"))
EXAMPLES = ROOT / "target/release/examples"
PEERS = ROOT / "benches/peers"
SCAN = ROOT / "target/bench-scan"
SECONDS = 56
ROUNDS = int(os.environ.get("ROUNDS", 5))
# Windows of twelve frames in a row, so that decoding costs next to nothing.
CLIPS = """
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze }
  aligned:   { op: align, in: { frames: video, gaze: gaze } }
  attention: { op: attention, in: aligned, sigma: 12px }
  clips:     { op: window, in: attention, length: 400ms }
"""


class Cost(NamedTuple):
    seconds: float
    # Peak resident memory.
    megabytes: float


def cost(*command: str | Path) -> Cost:
    # A child's peak starts at its parent's, so a small parent has to stand in between.
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f%M", "-o", peak.name, *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr.decode()}")
        return Cost(seconds, int(peak.read()) * 1024 / 1e6)


def timed(*command: str | Path) -> float:
    return cost(*command).seconds


def between_results(*command: str | Path) -> float:
    """The mean milliseconds from one line that `command` prints to the next."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        arrivals = [time.perf_counter() for _ in process.stdout or []]
    return 1000 * (arrivals[-1] - arrivals[0]) / (len(arrivals) - 1)


@contextmanager
def serving(recording: Path) -> Iterator[str]:
    """Serves the folder that `recording` is in, and gives the address."""
    command: list[str | Path] = [SCANPATH, "serve", "--listen=0", "--recordings", recording.parent]
    command += ["--store", recording.parent.with_name("store")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            yield server.stderr.readline().split()[-1]
        finally:
            server.kill()


def numbers(*command: str | Path) -> list[float]:
    return [float(word) for word in subprocess.check_output(command).split()]


def row(work: str, peer: str, pairs: list[tuple[float, float]], unit: str, target: object) -> str:
    """Each one's median, and the median and range of the peer's cost over ours."""
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratios = [theirs / mine for mine, theirs in pairs]
    ratio = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    return f"| {work} | {ours:.3g} {unit} | {peer}: {theirs:.3g} {unit} | {ratio} | {target} |"


def side_by_side(
    work: str, ours: Callable[[], float], name: str, peer: Callable[[], float], unit: str, target: object
) -> str:
    return row(work, name, [(ours(), peer()) for _ in range(ROUNDS)], unit, target)


def on_one_core(*command: str | Path) -> list[str | Path]:
    return ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]


def make_scan() -> None:
    """A simulated scan, encoded again with x264's default settings."""
    if (SCAN / "done").exists() and (SCAN / "transcript.csv").exists():
        return
    timed(SCANPATH, "synth", SCAN, "--size", "1920x1080", "--length", f"{SECONDS}s")
    timed("ffmpeg", "-y", "-i", SCAN / "video.mp4", "-c:v", "libx264", SCAN / "x264.mp4")
    (SCAN / "x264.mp4").replace(SCAN / "video.mp4")
    (SCAN / "done").touch()


def repeated(scan: Path, seconds: int, times: int, folder: Path) -> Path:
    """The video and gaze of `scan`, which lasts `seconds`, played `times` over."""
    folder.mkdir()
    timed(
        "ffmpeg",
        "-stream_loop",
        str(times - 1),
        "-i",
        scan / "video.mp4",
        "-an",
        "-c",
        "copy",
        folder / "video.mp4",
    )
    header, *rows = (scan / "gaze.csv").read_text().splitlines()
    samples = [(float(time), rest) for time, rest in (row.split(",", 1) for row in rows)]
    with (folder / "gaze.csv").open("w") as table:
        print(header, file=table)
        for turn in range(times):
            table.writelines(
                f"{time + turn * seconds:.6f},{rest}\n" for time, rest in samples if 0 <= time < seconds
            )
    (folder / "recording.yaml").write_bytes((scan / "recording.yaml").read_bytes())
    return folder
