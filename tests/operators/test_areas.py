"""Areas of interest, against matplotlib's geometry."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, gaze_table, graph, refusal, scanpath, tap, video
from matplotlib.patches import Ellipse, Polygon, Rectangle
from serving import Server

pytestmark = pytest.mark.quick

FIXTURE = ROOT / "tests/fixtures/areas-v1.yaml"
LABELLED = {
    "gaze": "op: gaze, screen: { size: [800, 600] }",
    "looks": f"op: areas, in: gaze, path: {FIXTURE}",
}


def expected(time, x, y):
    """The fixture's areas, from the smallest to the largest."""
    car = [np.interp(time, [0.5, 2, 3.5], side) for side in [[0, 320, 600], [480, 460, 300]]]
    car_size = [np.interp(time, [0.5, 2, 3.5], side) for side in [[100, 160, 200], [100, 120, 150]]]
    shapes = [
        ("eyes", True, Rectangle((140, 130), 120, 40)),
        ("car", 0.5 <= time <= 3.5, Rectangle(car, *car_size)),
        ("face", True, Ellipse((200, 180), 160, 220)),
        ("sign", 1 <= time < 3, Polygon([[500, 80], [700, 60], [720, 300], [610, 150], [520, 280]])),
    ]
    return next(
        (name for name, is_there, shape in shapes if is_there and shape.contains_point((x, y), 0)), None
    )


def test_samples_are_labelled_as_matplotlib_says():
    rows = np.c_[np.arange(2000) / 500, np.random.default_rng(0).uniform(-20, [820, 620], (2000, 2))]
    labels = [sample["label"] for sample in tap("looks", graph(**LABELLED), "--gaze", gaze_table(rows))]
    assert labels == [expected(*row) for row in rows]
    assert set(labels) == {"eyes", "face", "sign", "car", None}


def test_the_manual_labels_fixations():
    page = (ROOT / "docs/areas.md").read_text()
    areas, nodes = (block.split("```")[0] for block in page.split("```yaml\n")[1:3])
    Path("areas.yaml").write_text(areas)
    Path("graph.yaml").write_text(nodes)
    video(size="400x300", rate=2)
    places = [(100, 75), (100, 130), (340, 50), (5, 5)]
    gaze_table((at / 100, *places[at // 50]) for at in range(200))
    screen = "gaze.screen={ size: [800, 600], width: 40cm, height: 30cm, distance: 60cm }"
    scanpath("run", "graph.yaml", ".", "--set", screen)
    assert list(pd.read_csv("looks.csv").label.fillna("")) == ["eyes", "face", "sign", ""]


def test_areas_on_the_screen_label_the_gaze_on_a_video_within_it():
    place = "video_on_screen: { at: [100, 50], size: [640, 240] }"
    Path("areas.yaml").write_text(f"{FIXTURE.read_text()}{place}\n")
    video(seconds=1, size="160x60")
    gaze_table([(0, 200, 150), (0.1, 200, 250), (0.2, 110, 60)])
    nodes = graph(
        video="op: video", gaze=f"{LABELLED['gaze']}, {place}", looks="op: areas, in: gaze, path: areas.yaml"
    )
    assert [sample["label"] for sample in tap("looks", nodes, ".")] == ["eyes", "face", None]
    assert "video_on_screen" in refusal("run", nodes, ".", "--tap", "looks", "--set", f"looks.path={FIXTURE}")


def test_a_sample_keeps_its_label_in_tables_logs_python_and_clients():
    Path("recordings/one").mkdir(parents=True)
    video("recordings/one/video.mp4", seconds=1)
    gaze_table([(0, 40, 30), (0.1, 5, 5), (0.2, "", "")], "recordings/one/gaze.csv")
    Path("same.py").write_text("def same(sample):\n    return sample\n")
    nodes = graph(
        **LABELLED,
        same=f"op: python, in: looks, call: 'same.py:same', emits: gaze, interpreter: {sys.executable}",
        table="op: write, in: looks, path: looks.csv",
        log="op: write, in: looks, path: run.mcap",
    )
    labels = ["eyes", None, None]
    assert [sample["label"] for sample in tap("same", nodes, "recordings/one")] == labels
    assert list(pd.read_csv("looks.csv").label.fillna("")) == ["eyes", "", ""]
    assert [sample["label"] for sample in tap("looks", graph(looks="op: gaze"), "run.mcap")] == labels
    Path("graphs").mkdir()
    Path(graph(**LABELLED)).rename("graphs/labelled.yaml")
    with Server(Path("recordings")) as server:
        run = server.client.start("labelled", "one")
        assert [sample.label for sample in server.client.subscribe("looks", run)] == labels


BOX = "rectangle: { at: [0, 0], size: [9, 9] }"


@pytest.mark.parametrize(
    "area, fault",
    [
        (BOX, "needs the key `name`"),
        ("name: a", "has no shape"),
        ("name: a, rect: { at: [0, 0], size: [9, 9] }", "did you mean `rectangle`?"),
        ("name: a, ellipse: { center: [0, 0], size: [9, 9] }", "did you mean `centre`?"),
        ("name: a, rectangle: { at: [0, 0], size: [9, -9] }", "must be above 0"),
        ("name: a, rectangle: { at: [0,5, 0,5], size: [9, 9] }", "a list of 2"),
        ("name: a, polygon: []", "at least three"),
        (f"name: a, {BOX}, polygon: [[0, 0], [1, 0], [0, 1]]", "has a shape already"),
        (f"name: a, {BOX}, from: 2s, until: 1s", "must end after it begins"),
        (f"name: a, {BOX}, from: 2", "has no unit"),
        (f"name: {'a' * 201}, {BOX}", "200 characters"),
        (f"name: a, key_frames: [{{ time: 1s, {BOX} }}]", "is there for no time"),
        (f"name: a, key_frames: [{{ time: 2s, {BOX} }}, {{ time: 2s, {BOX} }}]", "must be after"),
        (
            f"name: a, key_frames: [{{ time: 1s, {BOX} }}, {{ time: 2s, polygon: [[0, 0], [1, 0], [0, 1]] }}]",
            "the same shape",
        ),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_area_is_refused_with_its_line(area, fault):
    Path("a.yaml").write_text(f"version: 1\nsize: [9, 9]\nareas:\n- {{ name: b, {BOX} }}\n- {{ {area} }}\n")
    command = ["run", graph(**LABELLED), "--gaze", gaze_table([(0, 1, 1)]), "--set", "looks.path=a.yaml"]
    error = scanpath(*command, status=2).stderr
    assert fault in error
    assert "a.yaml:5:" in error


def test_the_check_knows_that_the_output_is_of_the_kind_of_the_input():
    scanpath("check", graph(**LABELLED, eye="op: fixations, in: looks"))
    nodes = graph(**{**LABELLED, "gaze": "op: events"}, eye="op: fixations, in: looks")
    assert "`looks` gives events" in scanpath("check", nodes, status=2).stderr
