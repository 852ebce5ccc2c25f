"""Small recordings with known fixations, and ways to correct them without a browser."""

import csv
import json
from pathlib import Path

from helpers import gaze_table, video
from serving import Server

SCREEN = "screen: { size: [128, 96], width: 40cm, height: 30cm, distance: 60cm }"
HALVES = """version: 1
size: [128, 96]
areas:
  - { name: left, rectangle: { at: [0, 0], size: [64, 96] } }
  - { name: right, rectangle: { at: [64, 0], size: [64, 96] } }
"""
BY_AREAS = ["--set", "areas=areas.yaml"]


def hopping(folder, first_stamp=0):
    """Four seconds, in which the gaze goes left and right in turn for half a second each."""
    Path(folder).mkdir(parents=True)
    video(f"{folder}/video.mp4", 4, "128x96", 10)
    rows = [(f"{first_stamp + k / 100:.2f}", 96 if k // 50 % 2 else 32, 48) for k in range(400)]
    gaze_table(rows, f"{folder}/gaze.csv")
    Path(folder, "recording.yaml").write_text(f"version: 1\ngaze: {{ {SCREEN} }}\n")
    Path("areas.yaml").write_text(HALVES)
    return Path(folder)


def serving(*flags):
    """A server of the folder `study`, whose graph `halves` labels the looks of `hopping` by its areas."""
    Path("graphs").mkdir(exist_ok=True)
    areas = Path("areas.yaml").resolve()
    Path("graphs/halves.yaml").write_text(
        f"version: 1\nnodes:\n  all: {{ graph: looks, flat: true, areas: {areas} }}"
    )
    return Server("study", *flags)


def correct(folder, key, **value):
    """Adds a line to the recording's corrections.jsonl. With no value, it takes the correction back."""
    with Path(folder, "corrections.jsonl").open("a") as file:
        print(json.dumps({"version": 1, "key": key, "value": value or None}), file=file)


def post(server, run, key, replaces=0, **value):
    """Corrects as the viewer's page does. It gives the status and the answer."""
    body = json.dumps({"key": key, "value": value or None, "replaces": replaces}).encode()
    return server.get(f"/api/runs/{run}/corrections", body, Content_Type="application/json")


def rows(table):
    return list(csv.DictReader(Path(table).read_text().splitlines()))


def labels(table):
    return [row["label"] for row in rows(table)]
