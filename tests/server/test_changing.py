"""`SetParams`, and onsets that come while a look goes on."""

import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import gaze_table, graph, scanpath, shared, tap, video
from live_runs import LiveRun, assert_its_log_gives_the_same, paced
from PIL import Image
from scanpath import Event, ScanpathError
from serving import Server, eventually

CHANGING = """
version: 1
params:
  sigma:   { default: 4px, remote: true }
  buttons: { default: [{ name: old, rectangle: { at: [0, 0], size: [1, 1] } }], remote: true }
  length:  { default: 1s, remote: true }
  own:     { default: 1 }
nodes:
  video:     { op: video }
  gaze:      { op: gaze }
  aligned:   { op: align, in: { frames: video, gaze: gaze } }
  attention: { op: attention, in: aligned, sigma: $sigma, size: [32, 24] }
  clips:     { op: window, in: attention, length: $length }
  looks:     { op: areas, in: gaze, areas: $buttons }
  maps:      { op: write, in: attention, path: maps.npy }
  table:     { op: write, in: looks, path: looks.csv }
  log:       { op: write, in: [video, gaze], path: run.mcap }
"""
NEW = [{"name": "new", "ellipse": {"centre": [0.5, 0.5], "size": [0.5, 0.5]}}]
SCREEN = "screen: { size: [640, 480], width: 40cm, height: 30cm, distance: 60cm }"
HALVES = """[{ name: left, rectangle: { at: [0, 0], size: [0.5, 1] } },
  { name: right, rectangle: { at: [0.5, 0], size: [0.5, 1] } }]"""


@pytest.fixture
def changing():
    Path("recordings/one").mkdir(parents=True)
    video("recordings/one/video.mp4", seconds=3, rate=10)
    gaze_table(((step / 100, 80, 60) for step in range(300)), "recordings/one/gaze.csv")
    with Server("recordings") as server:
        Path("graphs/changing.yaml").write_text(CHANGING)
        yield server


def test_a_change_holds_from_its_time_loses_nothing_and_is_repeated_by_a_replay(changing):
    client = changing.client
    run = client.start("changing", "one", speed=1, paused=True)
    assert client.set_params({"sigma": "12px"}, run, time=0.5) == 0.5
    client.resume(run)
    eventually(lambda: client.run(run).position > 0.6)
    client.pause(run)
    soonest = client.set_params({"buttons": NEW, "sigma": "4px"}, run)
    client.resume(run)
    notices = [notice for notice in client.subscribe("notices", run) if notice.code == "params-changed"]
    assert [notice.time for notice in notices] == [0.5, soonest]
    assert notices[0].text == "from 0.500 s, `sigma` is 12px"

    [folder] = [path.parent for path in Path("store").rglob("run.mcap")]
    widths = np.load(folder / "maps.npy").sum((1, 2))
    assert list(widths > 2 * widths[0]) == [0.5 <= frame / 10 < soonest for frame in range(30)]
    labels = [line.split(",")[-1] for line in (folder / "looks.csv").read_text().splitlines()[1:]]
    assert labels == ["old" if step / 100 < soonest else "new" for step in range(300)]
    scanpath("run", "graphs/changing.yaml", folder / "run.mcap", "--out", "again")
    for name in ["maps.npy", "looks.csv"]:
        assert Path("again", name).read_bytes() == (folder / name).read_bytes()

    own = scanpath("run", "graphs/changing.yaml", "again/run.mcap", "--out", "own", "--set=sigma=8px")
    assert "`sigma` changed in the logged run" in own.stderr
    assert len(set(np.load("own/maps.npy").sum((1, 2)))) == 1
    assert Path("own/looks.csv").read_bytes() == (folder / "looks.csv").read_bytes()


def test_what_cannot_change_is_refused_by_name_and_changes_nothing(changing):
    client = changing.client
    run = client.start("changing", "one", speed=1)
    eventually(lambda: client.run(run).position > 0.3)
    client.pause(run)
    for params, time, code, fault in [
        (
            {"sigma": "9px", "length": "2s"},
            None,
            "FAILED_PRECONDITION",
            "`length` cannot change.*node `clips`",
        ),
        ({"own": 2}, None, "INVALID_ARGUMENT", "no parameter `own`"),
        ({"attention.sigma": "9px"}, None, "INVALID_ARGUMENT", "no parameter `attention.sigma`"),
        ({"sigma": "wide"}, None, "INVALID_ARGUMENT", "bad `sigma`"),
        ({"buttons": "graphs/changing.yaml"}, None, "INVALID_ARGUMENT", "write a list"),
        ({}, None, "INVALID_ARGUMENT", "is empty"),
        ({"sigma": "9px"}, 0.1, "FAILED_PRECONDITION", "the run has come to"),
        ({"sigma": "9px"}, float("nan"), "INVALID_ARGUMENT", "number of seconds"),
    ]:
        with pytest.raises(ScanpathError, match=fault) as refused:
            client.set_params(params, run, time=time)
        assert refused.value.code == code
    client.stop(run)
    assert "params-changed" not in {notice.code for notice in client.subscribe("notices", run)}
    with pytest.raises(ScanpathError, match="has ended"):
        client.set_params({"sigma": "9px"}, run)


def follow(client, stream):
    """A list that fills with the stream's events."""
    events = []
    messages = (message for message in client.subscribe(stream) if isinstance(message, Event))
    threading.Thread(target=lambda: [events.append(event) for event in messages], daemon=True).start()
    return events


def look_until(push, x, condition, picture=None):
    """Keeps the gaze at `x` for as long as it takes."""
    for step in paced(6000, 100):
        if picture is not None and step % 5 == 0:
            push.frame(picture)
        push.gaze(x, 0.5)
        if condition():
            return
    raise AssertionError("it did not come while the look went on")


@pytest.mark.parametrize("looks", ["gaze", "fixations.table"])
def test_an_areas_onset_comes_while_the_look_goes_on(looks):
    nodes = {
        "gaze": f"op: gaze, push: true, {SCREEN}",
        "fixations": "op: fixations, in: gaze",
        "looks": f"op: areas, in: {looks}, areas: {HALVES}",
        "visits": "op: visits, in: looks, dwell: 300ms",
        "onsets": "op: write, in: visits.onsets, path: onsets.csv",
        "table": "op: write, in: looks, path: looks.csv",
        "log": "op: write, in: gaze, path: run.mcap",
    }
    with LiveRun(graph(**nodes), "--listen=0") as run:
        client = run.client(on_notice=None)
        push, onsets = client.push(), follow(client, "visits.onsets")
        look_until(push, 0.25, lambda: onsets)
        look_until(push, 0.75, lambda: onsets[-1].label == "right")
    assert onsets[0].label == "left"
    assert onsets[0].end - onsets[0].start == pytest.approx(0.3)
    assert_its_log_gives_the_same("onsets.csv", "looks.csv")


def test_a_clients_boxes_are_moving_areas():
    nodes = {
        "gaze": "op: gaze, push: true",
        "boxes": "op: records",
        "looks": "op: areas, in: { stream: gaze, shapes: boxes }",
        "visits": "op: visits, in: looks, dwell: 100ms",
        "table": "op: write, in: looks, path: looks.csv",
        "log": "op: write, in: [gaze, boxes], path: run.mcap",
    }
    with LiveRun(graph(**nodes), "--listen=0") as run:
        client = run.client(on_notice=None)
        push, onsets = client.push(), follow(client, "visits.onsets")
        push.gaze(0.5, 0.5)
        for name in ["ball", "bat"]:
            boxes = [{"label": name, "left": 0.4, "top": 0.4, "width": 0.2, "height": 0.2}]
            eventually(lambda boxes=boxes: not push.records(boxes, duration=600))
            look_until(push, 0.5, lambda name=name: onsets and onsets[-1].label == name)
    assert_its_log_gives_the_same("looks.csv")


def test_a_model_labels_a_fixation_while_it_goes_on_and_takes_new_choices():
    picture = np.asarray(
        Image.open(sorted(shared("coco").rglob("*.jpg"))[0]).convert("RGB").resize((640, 480))
    )
    nodes = {
        "video": "op: video, push: true",
        "gaze": f"op: gaze, push: true, {SCREEN}",
        "fixations": "op: fixations, in: gaze",
        "looks": "op: label, in: { frames: video, fixations: fixations }, choices: $choices, strictness: -1",
        "visits": "op: visits, in: looks, dwell: 300ms",
        "onsets": "op: write, in: visits.onsets, path: onsets.csv",
        "table": "op: write, in: looks, path: looks.csv",
        "log": "op: write, in: [video, gaze], path: run.mcap",
    }
    with Path(graph(**nodes)).open("a") as file:
        file.write("params: { choices: { default: [cat, dog], remote: true } }\n")
    with LiveRun("graph.yaml", "--listen=0") as run:
        client = run.client(on_notice=None)
        push, onsets = client.push(), follow(client, "visits.onsets")
        look_until(push, 0.25, lambda: onsets, picture)
        client.set_params({"choices": ["cup", "tree"]})
        # Looks that come faster than the model answers are dropped whole.
        for step in paced(150, 100):
            push.gaze(0.3 + 0.2 * (step // 20 % 3), 0.5)
            if step % 5 == 0:
                push.frame(picture)
        look_until(push, 0.9, lambda: onsets[-1].label in ["cup", "tree"], picture)
    assert onsets[0].label in ["cat", "dog"]
    assert_its_log_gives_the_same("onsets.csv", "looks.csv")
    fixations = tap("fixations.table", "graph.yaml", "run.mcap", "--out", "tapped")
    assert len(fixations) == len(Path("looks.csv").read_text().splitlines()) - 1 + run.dropped("looks")
