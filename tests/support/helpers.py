"""Drives the built binary as a user would, and makes inputs with FFmpeg."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCANPATH = Path(os.environ.get("SCANPATH_BINARY", ROOT / "target/debug/scanpath"))
DATA = ROOT.parent / "shared/data"
os.environ["LSLAPICFG"] = str(ROOT / "tests/support/lsl_api.cfg")


def shared(path):
    if not (DATA / path).exists():
        pytest.skip(f"the real data ../shared/data/{path} is absent")
    return DATA / path


def scanpath(*arguments, status=0, **options):
    done = subprocess.run(
        [SCANPATH, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert "panicked" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def start(*arguments):
    command = [SCANPATH, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def refusal(*arguments):
    """The one line of error that bad input gets."""
    lines = [line for line in scanpath(*arguments, status=2).stderr.splitlines() if line.startswith("error")]
    assert len(lines) == 1
    return lines[0]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def tap(stream, *arguments):
    return lines(scanpath("run", *arguments, "--tap", stream).stdout)


def graph(**nodes):
    """Writes a graph in the current folder. Each node is the inside of a flow mapping."""
    text = "version: 1\nnodes:\n" + "".join(f"  {name}: {{ {keys} }}\n" for name, keys in nodes.items())
    Path("graph.yaml").write_text(text)
    return "graph.yaml"


def ffmpeg(options, path=None):
    command = ["ffmpeg", "-v", "error", "-y", *options.split(), f"file:{path}" if path else "-"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def video(path="video.mp4", seconds=2, size="160x120", rate=30, options="-pix_fmt yuv420p"):
    ffmpeg(f"-f lavfi -i testsrc=s={size}:r={rate}:d={seconds} {options}", path)
    return Path(path)


def ffprobe_times(path, entry="best_effort_timestamp_time"):
    command = [
        "ffprobe",
        "-v",
        "error",
        "-select_streams",
        "v:0",
        "-show_entries",
        f"frame={entry}",
        "-of",
        "json",
    ]
    frames = json.loads(subprocess.check_output([*command, f"file:{path}"]))["frames"]
    return [float(frame[entry]) for frame in frames if entry in frame]


def gaze_table(rows, path="gaze.csv"):
    Path(path).write_text("time,x,y\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return Path(path)


ALIGNED = {
    "video": "op: video",
    "gaze": "op: gaze",
    "aligned": "op: align, in: { frames: video, gaze: gaze }",
}


def inspect(path):
    return json.loads(scanpath("inspect", path, "--json").stdout)["streams"]


# The built-in graph `ultrasound`, for tiny scans.
SMALL = ["--set", "clips.size=[48,40]", "--set", "attention.size=[32,28]", "--set", "attention.sigma=6px"]


def clips(data_set):
    return lines((Path(data_set) / "clips.jsonl").read_text())


def blocks(page, language):
    """The code in a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def truth(scan):
    return json.loads((scan / "truth.json").read_text())
