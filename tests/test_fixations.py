"""The I-VT filter against the Lund data's two coders."""

import numpy as np
import pandas as pd
from helpers import ALIGNED, gaze_table, graph, refusal, scanpath, shared, tap, video

SCREEN = "screen: { size: [1024, 768], width: 38cm, height: 30cm, distance: 67cm }"


def kappa(a, b):
    chance = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
    return ((a == b).mean() - chance) / (1 - chance)


def test_it_agrees_with_each_coder():
    nodes = graph(gaze=f"op: gaze, {SCREEN}", eye="op: fixations, in: gaze")
    files = sorted(shared("gaze/lund2013").glob("*.tsv"))
    ours = np.array([s["kind"] == "fixation" for file in files for s in tap("eye", nodes, "--gaze", file)])
    coded = pd.concat(pd.read_csv(file, sep="\t") for file in files)
    scores = [kappa(ours, coded[coder].to_numpy() == 1) for coder in ["label_mn", "label_ra"]]
    print("kappa", scores)
    assert min(scores) >= 0.70


def test_the_table_has_each_fixation_and_sigma_can_be_an_angle():
    video(seconds=1, size="1024x768", rate=2)
    gaze_table((at / 250, 256 if at < 125 else 768, 384) for at in range(250))
    nodes = {
        **ALIGNED,
        "gaze": f"op: gaze, {SCREEN}",
        "eye": "op: fixations, in: gaze",
        "maps": "op: write, in: attention, path: a.npy",
    }
    table = tap("eye.table", graph(**nodes, attention="op: attention, in: aligned, sigma: 1.5deg"), ".")
    assert [(round(row["start"], 1), round(row["end"], 1), row["x"], row["y"]) for row in table] == [
        (0, 0.5, 0.25, 0.5),
        (0.5, 1, 0.75, 0.5),
    ]
    in_degrees = np.load("a.npy")
    scanpath(
        "run", "graph.yaml", ".", "--set", f"attention.sigma={67 * np.tan(np.radians(1.5)) * 1024 / 38}px"
    )
    np.testing.assert_allclose(in_degrees, np.load("a.npy"), atol=1e-5)
    assert "in degrees needs" in refusal("run", "graph.yaml", ".", "--set", "gaze.screen={size: [1024, 768]}")
