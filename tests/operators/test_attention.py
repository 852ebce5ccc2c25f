"""Attention maps against SciPy and OpenCV."""

import cv2
import numpy as np
import pytest
from helpers import ALIGNED, gaze_table, graph, scanpath, video
from scipy.ndimage import gaussian_filter

pytestmark = pytest.mark.quick


def area_weights(pixels, cells):
    edges, starts = np.arange(cells + 1) * pixels / cells, np.arange(pixels)
    covered = np.minimum(edges[1:, None], starts + 1) - np.maximum(edges[:-1, None], starts)
    return covered.clip(0) * cells / pixels


def reference(points, frame, sigma, size):
    marks = np.zeros(frame[::-1])
    for x, y in points:
        if 0 <= x < frame[0] and 0 <= y < frame[1]:
            marks[int(y), int(x)] = 1
    if not marks.any():
        return np.zeros(size[::-1])
    blurred = gaussian_filter(marks, sigma, mode="constant")
    blurred /= blurred.max()
    if size[0] <= frame[0] and size[1] <= frame[1]:
        return cv2.resize(blurred, size, interpolation=cv2.INTER_AREA)
    # OpenCV stops averaging over areas as soon as one axis grows.
    return area_weights(frame[1], size[1]) @ blurred @ area_weights(frame[0], size[0]).T


@pytest.mark.parametrize(
    "frame, sigma, size",
    [
        ((1280, 720), 40, (224, 224)),
        ((1280, 720), 40, (14, 14)),
        ((321, 241), 40, (321, 241)),
        ((321, 241), 1.3, (100, 37)),
        ((321, 241), 300, (1, 1)),
        ((160, 120), 12.5, (500, 60)),
    ],
)
def test_maps_are_within_the_tolerance_of_the_reference(frame, sigma, size):
    width, height = frame
    random = np.random.default_rng(7)
    cases = [
        [],
        [(-0.5, 3), (width, 3), (3, height)],
        [(0, 0)],
        [(width - 0.01, height - 0.01), (0, height - 1), (width + 5, 9)],
        [(50.1, 60.2), (50.9, 60.8), (110, 20)],
        [(20, 50), (20 + 1.9 * sigma, 50)],
        [(70 + 1.4 * sigma * np.cos(turn), 60 + 1.4 * sigma * np.sin(turn)) for turn in [0, 2.094, 4.189]],
        random.uniform(0, 1, (5, 2)) * frame,
        random.normal(0, sigma, (60, 2)) + (90, 70),
    ]
    video(
        seconds=len(cases) / 10,
        size=f"{width}x{height}",
        rate=10,
        options="-pix_fmt yuv444p -preset ultrafast",
    )
    gaze_table(
        (case / 10 + index / 1000, x, y)
        for case, points in enumerate(cases)
        for index, (x, y) in enumerate(points)
    )
    attention = f"op: attention, in: aligned, sigma: {sigma}px, size: {list(size)}"
    scanpath(
        "run", graph(**ALIGNED, attention=attention, out="op: write, in: attention, path: maps.npy"), "."
    )
    maps = np.load("maps.npy")
    assert maps.dtype == np.float32
    assert maps.shape == (len(cases), size[1], size[0])
    for found, points in zip(maps, cases, strict=True):
        assert np.abs(found - reference(points, frame, sigma, size)).max() < 0.002


def test_the_heat_map_is_hot_where_the_gaze_was_and_bare_elsewhere():
    video(size="640x480", options="-vf drawbox=c=gray:t=fill -pix_fmt yuv420p")
    gaze_table((sample / 90, 500, 100) for sample in range(180))
    scanpath("run", "attention", ".", "--out", "new/folder")
    blue, _, red = cv2.imread("new/folder/attention.png").astype(int).transpose(2, 0, 1)
    assert red.shape == (480, 640)
    assert red[100, 500] - blue[100, 500] > 100
    assert abs(red[400, 100] - blue[400, 100]) < 3


def test_the_built_in_graph_runs_without_gaze_and_says_so():
    video()
    assert "running without gaze" in scanpath("run", "attention", ".").stderr
    assert cv2.imread("attention.png").shape == (120, 160, 3)
