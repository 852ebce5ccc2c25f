"""Times scanpath beside its peers, turn about, and prints the medians as a Markdown table."""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
SCANPATH = ROOT / "target/release/scanpath"
SCAN = ROOT / "target/bench-scan"
SECONDS = 56
ROUNDS = 5


def timed(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def side_by_side(ours: Callable[[], float], peer: Callable[[], float]) -> tuple[float, float, str]:
    """Each one's median, and the median and range of the peer's time over ours."""
    pairs = [(ours(), peer()) for _ in range(ROUNDS)]
    ratios = [theirs / mine for mine, theirs in pairs]
    ratio = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    return statistics.median(p[0] for p in pairs), statistics.median(p[1] for p in pairs), ratio


def make_scan() -> None:
    """A simulated scan, encoded again with x264's default settings."""
    if (SCAN / "done").exists() and (SCAN / "transcript.csv").exists():
        return
    timed(SCANPATH, "synth", SCAN, "--size", "1920x1080", "--length", f"{SECONDS}s")
    timed("ffmpeg", "-y", "-i", SCAN / "video.mp4", "-c:v", "libx264", SCAN / "x264.mp4")
    (SCAN / "x264.mp4").replace(SCAN / "video.mp4")
    (SCAN / "done").touch()


def pipeline(out: Path) -> str:
    # The outputs are discarded, so that the disk is not what is measured.
    for name in ["maps.npy", "windows.npy"]:
        (out / name).symlink_to("/dev/null")
    source = ["filesrc", f"location={SCAN / 'video.mp4'}"]
    ours, peer, ratio = side_by_side(
        lambda: timed(SCANPATH, "run", ROOT / "benches/pipeline.yaml", SCAN, "--out", out, "--device", "cpu"),
        lambda: timed("gst-launch-1.0", *source, "!", "decodebin", "!", "fakevideosink", "sync=false"),
    )
    rates = (
        f"{30 * SECONDS / ours:.0f} frames/s | bare GStreamer decoding: {30 * SECONDS / peer:.0f} frames/s"
    )
    return f"| everything but the model | {rates} | {ratio} | 0.85 |"


def numpy_map(points: NDArray[np.float32], xs: NDArray[np.float32], ys: NDArray[np.float32]) -> float:
    """The quickest way we know in NumPy: sampled at cell centres, with all outer products in one call."""
    across = np.exp(-0.5 * ((xs - points[:, :1]) / 40) ** 2)
    down = np.exp(-0.5 * ((ys - points[:, 1:]) / 40) ** 2)
    heat = down.T @ across
    heat /= heat.max()
    return float(heat[0, 0])


def attention_map() -> str:
    points = np.array([[900, 500], [912, 507], [931, 489]], np.float32)
    cells = (np.arange(224, dtype=np.float32) + 0.5) / 224
    xs, ys = (cells * 1920).astype(np.float32), (cells * 1080).astype(np.float32)
    ours, peer, ratio = side_by_side(
        lambda: float(subprocess.check_output([ROOT / "target/release/examples/bench-kernels"])),
        lambda: timeit.timeit(lambda: numpy_map(points, xs, ys), number=1000) * 1e3,
    )
    times = f"{ours:.1f} µs | separable outer products in NumPy: {peer:.0f} µs"
    return f"| a 224 × 224 map from three points | {times} | {ratio} | 5 |"


def captions(out: Path) -> str:
    timed(SCANPATH, "setup")
    ours, peer, ratio = side_by_side(
        lambda: timed(SCANPATH, "run", "caption", SCAN, "--out", out, "--device", "cpu"), lambda: SECONDS
    )
    return f"| `caption`, 7 s windows, start-up included | {ours:.1f} s | real time: {peer} s | {ratio} | 1 |"


def ultrasound(out: Path) -> str:
    ours, peer, ratio = side_by_side(
        lambda: timed(SCANPATH, "run", "ultrasound", SCAN, "--out", out, "--device", "cpu"), lambda: SECONDS
    )
    return f"| `ultrasound`, start-up included | {ours:.1f} s | real time: {peer} s | {ratio} | 5 |"


def clip(out: Path) -> str:
    from clip import ClipCaptioner

    captioner = ClipCaptioner(SCANPATH, SCAN, out)
    rows = []
    for name in ["the same model in PyTorch", "the same, with `channels_last`"]:
        ours, peer, ratio = side_by_side(captioner.in_scanpath, captioner.in_pytorch)
        rows.append(
            f"| a caption of a 12-frame clip | {1000 * ours:.0f} ms | {name}: {1000 * peer:.0f} ms | {ratio} | 1.5 |"
        )
        captioner.tune_pytorch()
    return "\n".join(rows)


def load(out: Path) -> str:
    timed(SCANPATH, "synth", out / "recordings/scan", "--size", "160x120", "--length", "40s")
    folders = ["--recordings", str(out / "recordings"), "--graphs", "benches", "--store", str(out / "store")]
    rows = []
    with subprocess.Popen(
        [SCANPATH, "serve", *folders, "--listen", "0"], cwd=ROOT, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stderr is not None
            address = server.stderr.readline().split()[-1]
            for count, target in [(1, 2), (1000, 50)]:
                command = [str(ROOT / "target/release/examples/bench-load"), address, str(count)]
                captions, median, p99 = map(float, subprocess.check_output(command).split())
                rows.append(f"| {count:,} | {captions:.0f} | {median:.2f} ms | {p99:.2f} ms | {target} ms |")
        finally:
            server.terminate()
    return "\n".join(
        ["\n| subscribers | captions | p50 | p99 | target for p99 |", "|---|---|---|---|---|", *rows]
    )


def gaze_table(out: Path, rows: int, unread: int) -> str:
    """A plain table with `unread` further columns, as a tracker's export has."""
    values = np.random.default_rng(1).uniform(0, 1000, (rows, 2 + unread)).round(2)
    table = pd.DataFrame(values, columns=["x", "y", *(f"other {column}" for column in range(unread))])
    table.insert(0, "time", (np.arange(rows) / 1200).round(6))
    table.to_csv(out / "gaze.csv", index=False)
    ours, peer, ratio = side_by_side(
        lambda: timed(SCANPATH, "inspect", out / "gaze.csv"),
        lambda: timeit.timeit(lambda: pd.read_csv(out / "gaze.csv"), number=1),
    )
    work = f"`inspect` on a gaze table of {rows:,} rows and {3 + unread} columns"
    return f"| {work} | {ours:.2f} s | pandas.read_csv: {peer:.2f} s | {ratio} | 1 |"


def main() -> None:
    make_scan()
    print("| work | scanpath | peer | times as fast | target |\n|---|---|---|---|---|")
    benchmarks: dict[str, Callable[[Path], str]] = {
        "pipeline": pipeline,
        "map": lambda _: attention_map(),
        "narrow": lambda out: gaze_table(out, 2_000_000, 0),
        "wide": lambda out: gaze_table(out, 100_000, 67),
        "caption": captions,
        "ultrasound": ultrasound,
        "clip": clip,
        "load": load,
    }
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            print(benchmarks[name](Path(folder)), flush=True)


if __name__ == "__main__":
    main()
