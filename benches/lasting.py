"""Long recordings, a long live run, and the server under load."""

import json
import math
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import EXAMPLES, ROOT, ROUNDS, SCANPATH, Cost, cost, numbers, repeated, row, timed

LIVE = """\
version: 1
nodes:
  video:    { op: video, pipeline: "videotestsrc is-live=true pattern=ball
    ! video/x-raw,format=I420,width=320,height=240,framerate=30/1" }
  gaze:     { op: gaze, pipeline: "udpsrc address=127.0.0.1 port=PORT", clock: unix }
  maps:     { graph: maps, in: { frames: video, gaze: gaze } }
  clips:    { op: window, in: maps }
  captions: { op: caption, in: clips, model: ultrasound }
"""
SILENT = """\
version: 1
nodes:
  video: { op: video }
  found: { op: python, in: video, call: "silent.py:nothing", emits: events }
  clips: { op: window, in: { frames: video, events: found }, size: [16, 16] }
"""
SIGNAL = (
    "{ version: 1, nodes: { signal: { op: signal }, array: { op: write, in: signal, path: signal.npy } } }"
)


def growth(out: Path) -> Iterator[str]:
    timed(SCANPATH, "synth", out / "scan", "--size", "128x96", "--length", "60s")
    scans = [repeated(out / "scan", 60, minutes, out / str(minutes)) for minutes in [300, 30]]
    for name in ["maps.npy", "windows.npy"]:
        (out / name).symlink_to("/dev/null")
    for scan in scans:
        timed("ffmpeg", "-i", scan / "video.mp4", "-c", "copy", scan / "copy.mkv")
    command: list[str | Path] = [
        SCANPATH,
        "run",
        ROOT / "benches/pipeline.yaml",
        "--out",
        out,
        "--set=clips.size=[48,40]",
    ]
    for name, file in {"Matroska": "copy.mkv", "MP4": "video.mp4"}.items():
        long, short = (cost(*command, scan, "--video", scan / file) for scan in scans)
        work = f"everything but the model, on 5 hours of {name} at 128 × 96"
        yield row(work, "ten times 30 minutes", [(long.seconds, 10 * short.seconds)], "s", 0.91)
        yield row("its peak memory", "on 30 minutes", [(long.megabytes, short.megabytes)], "MB", 0.91)


def growth_with_the_model(out: Path) -> Iterator[str]:
    timed(SCANPATH, "synth", out / "scan", "--size", "128x96", "--length", "60s")
    costs = []
    for minutes in [300, 30]:
        scan = repeated(out / "scan", 60, minutes, out / str(minutes))
        timed("ffmpeg", "-i", scan / "video.mp4", "-c", "copy", copy := scan / "copy.mkv")
        costs.append(
            cost(
                SCANPATH, "run", "ultrasound", scan, "--video", copy, "--out", out, "--set=clips.size=[48,40]"
            )
        )
    long, short = costs
    yield row(
        "`ultrasound` on 5 hours of Matroska",
        "ten times 30 minutes",
        [(long.seconds, 10 * short.seconds)],
        "s",
        0.91,
    )
    yield row("its peak memory", "on 30 minutes", [(long.megabytes, short.megabytes)], "MB", 0.91)


def silent_python(out: Path) -> Iterator[str]:
    """A window waits for events from Python code that finds none."""
    (out / "graph.yaml").write_text(SILENT)
    (out / "silent.py").write_text("def nothing(frame):\n    return None\n")
    videos = [out / f"{minutes}.mkv" for minutes in [60, 6]]
    for video in videos:
        source = f"testsrc=s=64x48:r=30:d={60 * int(video.stem)}"
        timed("ffmpeg", "-f", "lavfi", "-i", source, "-preset", "ultrafast", "-pix_fmt", "yuv420p", video)
    for how, flags in {"with `lookback`": ["--set=found.lookback=0s"], "without": []}.items():
        long, short = (
            cost(SCANPATH, "run", out / "graph.yaml", "--video", video, *flags) for video in videos
        )
        work = f"the peak memory of an hour with a silent Python node, {how}"
        yield row(work, "on 6 minutes", [(long.megabytes, short.megabytes)], "MB", 0.91)


def live(out: Path, minutes: int = 30) -> Iterator[str]:
    """A camera at 30 Hz and gaze at 90 Hz. The delay is from a gaze sample's sending to its frame's line."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    (out / "live.yaml").write_text(LIVE.replace("PORT", str(address[1])))
    command: list[str | Path] = [SCANPATH, "run", out / "live.yaml", "--tap", "maps", "--to", f"{minutes}min"]
    seen: list[tuple[float, float]] = []
    with (
        socket.socket(type=socket.SOCK_DGRAM) as tracker,
        subprocess.Popen(command, stdout=subprocess.PIPE) as run,
    ):
        assert run.stdout is not None
        for line in run.stdout:
            now = time.time()
            for step in [2, 1, 0]:
                # The pupil's place carries the time of sending through the run.
                sample = {"time": now - step / 90, "x": 160 + 99 * math.sin(now), "y": 120, "pupil": now}
                tracker.sendto(json.dumps(sample).encode(), address)
            pages = int(Path(f"/proc/{run.pid}/statm").read_text().split()[1])
            seen += [
                (1000 * (now - sample["pupil"]), pages * 4096 / 1e6)
                for sample in json.loads(line)["gaze"][:1]
            ]
    assert run.returncode == 0 and len(seen) > minutes * 60 * 15
    part = len(seen) // 6
    for index, (name, unit) in enumerate([("median delay", "ms"), ("memory", "MB")]):
        last, first = (
            statistics.median(one[index] for one in stretch) for stretch in [seen[-part:], seen[:part]]
        )
        yield row(
            f"a live run's {name}, in the last 5 of {minutes} minutes",
            "in the first 5",
            [(last, first)],
            unit,
            0.91,
        )


def load(out: Path) -> Iterator[str]:
    timed(SCANPATH, "synth", out / "recordings/scan", "--size", "160x120", "--length", "40s")
    folders = ["--recordings", str(out / "recordings"), "--graphs", "benches", "--store", str(out / "store")]
    with subprocess.Popen(
        [SCANPATH, "serve", *folders, "--listen", "0"], cwd=ROOT, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stderr is not None
            address = server.stderr.readline().split()[-1]
            for count, limit in [(1, 2), (1000, 50)]:
                _, _, p99 = numbers(EXAMPLES / "bench-load", address, str(count))
                yield row(
                    f"from a caption's birth to its arrival, p99, with {count:,} subscribed",
                    "the limit",
                    [(p99, limit)],
                    "ms",
                    1,
                )
        finally:
            server.terminate()


def signal(out: Path) -> Iterator[str]:
    """A table of 64 channels at 1 kHz, read and written as an array."""
    values = np.random.default_rng(1).normal(0, 50, (60_000, 64))
    rows = [",".join(f"{value:.3f}" for value in row) for row in values]
    (out / "signal.npy").symlink_to("/dev/null")
    (out / "graph.yaml").write_text(SIGNAL)

    def run(minutes: int) -> list[Cost]:
        with (out / "signal.csv").open("w") as table:
            print("time_ms", *(f"c{channel}" for channel in range(64)), sep=",", file=table)
            table.writelines(f"{index},{rows[index % len(rows)]}\n" for index in range(minutes * 60_000))
        return [cost(SCANPATH, "run", out / "graph.yaml", out, "--out", out) for _ in range(ROUNDS)]

    long, short = run(30), run(3)
    work = "a signal of 64 channels at 1 kHz, for 30 minutes"
    yield row(work, "real time", [(one.seconds, 1800) for one in long], "s", 100)
    peaks = [(one.megabytes, other.megabytes) for one, other in zip(long, short, strict=True)]
    yield row("its peak memory", "on 3 minutes", peaks, "MB", 0.91)
