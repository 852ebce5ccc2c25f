"""Prints how well scanpath and pymovements find the fixations and saccades of the Lund data's coders.

Run it with `python tests/reference/pymovements_events.py FOLDER`, where pymovements is installed.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pymovements as pm

SCANPATH = Path(__file__).resolve().parents[2] / "target/debug/scanpath"
GRAPH = """{version: 1, nodes: {
  gaze: {op: gaze, screen: {size: [1024, 768], width: 38cm, height: 30cm, distance: 67cm}},
  eye: {op: fixations, in: gaze}}}"""


def kappa(a, b):
    chance = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
    return ((a == b).mean() - chance) / (1 - chance)


def inside(times, spans):
    return np.any([(start <= times) & (times <= end) for start, end in spans], axis=0)


def ours(file, table, stream):
    command = [SCANPATH, "run", GRAPH, "--gaze", file, "--tap", f"eye.{stream}"]
    events = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    times = (table.time_us - table.time_us[0]) / 1e6
    return inside(times, [(event["start"], event["end"]) for event in events])


def theirs(table, method):
    rate = round(1e6 / table.time_us.diff().median())
    pixels = table[["x_px", "y_px"]].where(table.x_px + table.y_px != 0).to_numpy().T
    times = np.arange(len(table)) * round(1000 / rate)
    experiment = pm.Experiment(1024, 768, 38, 30, 67, "upper left", rate)
    gaze = pm.gaze.from_numpy(time=times, pixel=pixels, experiment=experiment)
    gaze.pix2deg()
    gaze.pos2vel("smooth")
    gaze.detect(method)
    return inside(times, gaze.events.frame.select("onset", "offset").rows())


files = sorted(Path(sys.argv[1]).glob("*.tsv"))
tables = [pd.read_csv(file, sep="\t") for file in files]
coded = pd.concat(tables)
for code, stream, methods in [(1, "table", ["ivt", "idt"]), (2, "saccades", ["microsaccades"])]:
    found = {"scanpath": [ours(file, table, stream) for file, table in zip(files, tables, strict=True)]}
    found |= {method: [theirs(table, method) for table in tables] for method in methods}
    found["coder MN"] = [coded.label_mn == code]
    for name, parts in found.items():
        scores = [
            kappa(np.concatenate(parts), coded[it].to_numpy() == code) for it in ["label_mn", "label_ra"]
        ]
        print(f"{stream:9} {name:14} MN {scores[0]:.2f}  RA {scores[1]:.2f}")
