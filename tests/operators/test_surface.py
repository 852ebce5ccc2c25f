"""`surface`, on real photographs that OpenCV has filmed, and on a real wearer's video."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from helpers import (
    ALIGNED,
    ROOT,
    SCANPATH,
    blocks,
    ffmpeg,
    ffprobe_times,
    gaze_table,
    graph,
    refusal,
    scanpath,
    shared,
    tap,
    video,
)

sys.path.append(str(ROOT / "recipes/looks"))
import surface  # noqa: E402


def photographs():
    return shared("osie/pictures/1008.jpg"), sorted(shared("osie/pictures").iterdir())[40]


def test_gaze_lands_where_it_was_on_the_poster_and_is_lost_when_that_is_away(monkeypatch):
    monkeypatch.setattr(surface, "SCANPATH", SCANPATH)
    rows = surface.errors(*photographs(), surface.CONDITIONS["all three, through a fisheye"], Path())
    assert rows.error[~rows.is_away].notna().mean() > 0.9
    assert rows.error.median() < 1.5
    assert rows.error[rows.is_away].isna().all()


def test_the_manuals_graph_gives_fixations_areas_and_a_report_on_the_poster():
    truth = surface.record(*photographs(), surface.Filming(tilt=30), Path())
    Path("graph.yaml").write_text(blocks(ROOT / "docs/areas.md", "yaml")[-1])
    left = "{ name: left, rectangle: { at: [0, 0], size: [400, 600] } }"
    Path("areas.yaml").write_text(f"version: 1\nsize: [800, 600]\nareas: [{left}]\n")
    done = scanpath("run", "graph.yaml", ".", "--out", "results")
    assert "warning" not in done.stderr
    looks, places = pd.read_csv("results/looks.csv"), truth[["x", "y"]].drop_duplicates()
    np.testing.assert_allclose(looks[["x", "y"]] * [800, 600], places, atol=5)
    assert looks.label.eq("left").tolist() == (places.x < 400).tolist()
    assert cv2.imread("results/heat.png").shape == (600, 800, 3)
    scanpath("report", "results")
    assert json.loads(Path("results/overview.json").read_text())["view"]["is_still"]


def test_a_part_of_one_real_frame_is_found_in_the_others_as_opencv_finds_it():
    (film,) = shared("recordings/neon").glob("*.mp4")
    capture = cv2.VideoCapture(str(film))
    frames = [capture.read()[1][200:900, 400:1200].copy() for _ in range(41)]
    part = frames[40][150:550, 100:700]
    cv2.imwrite("part.png", part)
    gaze_table((time, 800, 550) for time in ffprobe_times(film)[:41])
    nodes = graph(**ALIGNED, part="op: surface, in: aligned, picture: part.png")
    moved = tap("part", nodes, "--video", film, "--gaze", "gaze.csv", "--to", "1.5s")
    sift, theirs = cv2.SIFT_create(), []
    to, known = sift.detectAndCompute(part, None)
    for frame in frames[::10]:
        start, seen = sift.detectAndCompute(frame, None)
        pairs = [a for a, b in cv2.BFMatcher().knnMatch(known, seen, k=2) if a.distance < 0.7 * b.distance]
        places = np.array([[start[pair.trainIdx].pt, to[pair.queryIdx].pt] for pair in pairs]) + 0.5
        homography, _ = cv2.findHomography(places[:, 0], places[:, 1], cv2.RANSAC, 2)
        theirs.append(cv2.perspectiveTransform(np.array([[[400.0, 350.0]]]), homography)[0, 0])
    assert np.ptp(theirs, axis=0).max() > 50
    np.testing.assert_allclose([[at["x"] * 600, at["y"] * 400] for at in moved[::10]], theirs, atol=1.5)


def test_a_picture_that_is_plain_or_never_seen_is_named():
    video()
    Path("gaze.csv").write_text("time,x,y\n0,5,5\n0.1,5,5\n")
    nodes = graph(**ALIGNED, poster="op: surface, in: aligned, picture: a.png")
    for shape in [(300, 400), (1, 1), (2, 5000)]:
        cv2.imwrite("a.png", np.zeros(shape, np.uint8))
        assert "a.png: it is too plain" in refusal("run", nodes, ".", "--tap", "poster")
    ffmpeg("-f lavfi -i mandelbrot=s=640x480 -frames:v 1", "a.png")
    assert "its picture is in none" in refusal("run", nodes, ".", "--tap", "poster")
