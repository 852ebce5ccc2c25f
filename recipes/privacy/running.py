"""Runs graphs for the measurements of redaction and of speakers."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared/data"
RATE = 16_000

Array = NDArray[Any]


def run(folder: Path, nodes: dict[str, str], *arguments: object) -> list[dict[str, Any]]:
    """The taps of a graph whose files go into `folder`. Each node is the inside of a flow mapping."""
    graph = folder / "graph.yaml"
    graph.write_text(
        "version: 1\nnodes:\n" + "".join(f"  {name}: {{ {keys} }}\n" for name, keys in nodes.items())
    )
    binary = os.environ.get("SCANPATH_BINARY", ROOT / "target/release/scanpath")
    done = subprocess.run(
        [str(part) for part in (binary, "run", graph, "--out", folder, *arguments)],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def frames(
    folder: Path, video: Path, shape: tuple[int, ...], step: float = 40, keys: str = "op: redact"
) -> Array:
    """All the frames, `step` milliseconds apart, after a node with `keys`. `shape` is count, height and width."""
    count, height, width = shape[:3]
    nodes = {
        "video": "op: video",
        "changed": f"{keys}, in: video",
        "all": f"op: window, in: changed, length: {count * step}ms, frames: {count}, size: [{width}, {height}]",
        "file": "op: write, in: all, path: frames.npy",
    }
    run(folder, nodes, "--video", video)
    return np.asarray(np.load(folder / "frames.npy")[0])


def ffmpeg(*arguments: object, given: bytes | None = None) -> bytes:
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def spoken(text: str, voice: str) -> Array:
    """Flite's speech, without the silence around it."""
    sound = np.frombuffer(
        ffmpeg("-f", "lavfi", "-i", f"flite=voice={voice}:text={text}", "-ar", RATE, "-f", "f32le", "-"),
        "<f4",
    )
    loud = np.flatnonzero(np.abs(sound) > 0.02 * np.abs(sound).max())
    return sound[loud[0] : loud[-1]]


def save_sound(sound: Array, path: Path) -> Path:
    ffmpeg("-f", "f32le", "-ar", RATE, "-i", "-", path, given=sound.astype("<f4").tobytes())
    return path
