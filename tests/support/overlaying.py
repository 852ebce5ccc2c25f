"""A graph that writes an overlay, for the tests of the film and of playing it."""

import signal
from pathlib import Path

from helpers import ALIGNED, ROOT, graph, start
from serving import eventually

NODES = ALIGNED | {
    "attention": "op: attention, in: aligned, sigma: 10px",
    "clips": "op: window, in: video, length: 1s, step: 2s",
    "captions": f"op: caption, in: clips, model: {ROOT / 'tests/fixtures/clip-captioner-v1'}",
    "audio": "op: audio, optional: true, offset: 500ms",
    "overlay": "op: overlay, in: { frames: attention, captions: captions, audio: audio }, size: [320, 320]",
}


def killed_overlay(scan):
    partial = Path("overlay.partial.mp4")
    with start("run", graph(**NODES), scan, "--speed", "4") as process:
        eventually(lambda: partial.exists() and partial.read_bytes().count(b"moof") > 8)
        process.send_signal(signal.SIGKILL)
    return partial
