"""Python nodes as sources, with every kind of message, when slow, and on errors."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ALIGNED, gaze_table, graph, lines, scanpath, start, tap, video
from serving import eventually


@pytest.fixture(autouse=True)
def a_recording_and_this_python(in_a_folder_of_its_own, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    video(seconds=10, rate=10)
    gaze_table([(time / 10, 40, 60) for time in range(100)])


def node(code, keys, name="own"):
    Path(f"{name}.py").write_text(f"import time, warnings\nimport numpy as np\n{code}\n")
    return f"op: python, call: '{name}.py:f', {keys}"


@pytest.mark.parametrize(
    ("kind", "result", "expected"),
    [
        ("records", "dict(start=t, a=1)", {"start": 1, "end": 1, "a": 1}),
        ("events", "dict(start=t, end=t + 2, kind='go')", {"start": 1, "end": 3, "kind": "go"}),
        ("words", "dict(start=t, text='head')", {"text": "head", "speaker": None}),
        ("captions", "dict(start=t, text='a head')", {"text": "a head", "model": "own"}),
        ("gaze", "dict(time=t, x=0.25, y=0.5)", {"time": 1, "x": 0.25}),
        ("signal", "dict(time=t, values=dict(a=np.float32(2), b=np.nan))", {"values": {"a": 2, "b": None}}),
        ("notices", "dict(time=t, level='note', code='mine', text='hi')", {"time": 1, "code": "mine"}),
        ("audio", "dict(sound=np.full(8000, 0.5), rate=8000)", {"time": 1, "samples": 8000, "rms": 0.5}),
        ("frames", "dict(time=t, pixels=np.zeros((4, 6, 3), 'u1'))", {"time": 1, "frame": 1, "width": 6}),
        ("windows", "dict(start=t, end=t + 1, pixels=np.zeros((2, 4, 6, 3), 'u1'))", {"frames": [0, 1]}),
    ],
)
def test_a_source_can_emit_any_kind_and_a_node_can_pass_it_on(kind, result, expected):
    source = node(
        f"def f(count):\n    for t in range(count): yield {result}", f"emits: {kind}, args: {{ count: 3 }}"
    )
    nodes = graph(own=source, same=node("def f(message): return message", f"in: own, emits: {kind}", "same"))
    both = lines(scanpath("run", nodes, "--tap", "own", "--tap", "same").stdout)
    own, same = ([{**one, "stream": ""} for one in both if one["stream"] == name] for name in ["own", "same"])
    assert len(own) == 3
    assert own[1].items() >= expected.items()
    assert same == own


def test_a_python_camera_gets_gaze_in_its_pixels_and_its_log_replays_without_it():
    code = (
        "def f():\n    for t in range(5): yield dict(time=t / 10, pixels=np.full((120, 80, 3), 50 * t, 'u1'))"
    )
    nodes = graph(
        own=node(code, "emits: frames"),
        gaze="op: gaze, path: gaze.csv",
        aligned="op: align, in: { frames: own, gaze: gaze }",
        clips="op: window, in: aligned, length: 500ms, frames: 5, size: [2, 2]",
        array="op: write, in: clips, path: clips.npy",
        log="op: write, in: [own, gaze], path: run.mcap",
    )
    frames = tap("aligned", nodes)
    assert [(sample["x"], sample["y"]) for frame in frames for sample in frame["gaze"]] == [(0.5, 0.5)] * 5
    Path("own.py").write_text("raise SystemExit")
    assert tap("aligned", nodes, "run.mcap") == frames
    assert list(np.load("clips.npy")[0, :, 0, 0, 0]) == [0, 50, 100, 150, 200]


def test_changed_gaze_keeps_its_screen_so_fixations_can_follow(scan):
    moved = node(
        "def f(sample):\n    sample.x = sample.x and sample.x + 0.01\n    return sample",
        "in: gaze, emits: gaze",
    )
    nodes = graph(
        gaze="op: gaze", own=moved, before="op: fixations, in: gaze", after="op: fixations, in: own"
    )
    before, after = (tap(f"{name}.table", nodes, scan)[0] for name in ["before", "after"])
    assert after["x"] == pytest.approx(before["x"] + 0.01, abs=1e-3)


def test_a_frame_brings_its_signals_and_the_pixels_of_its_views():
    video("side.mp4", seconds=1, size="64x48", rate=10)
    Path("signal.csv").write_text("time,a\n0,1\n0.05,2\n")
    code = """def f(frame):
    view = frame.view_pixels("side")
    values = [sample.values["a"] for sample in frame.signals["signal"]]
    return dict(shape=view is not None and view.shape, a=values)"""
    nodes = graph(
        video="op: video",
        side="op: video, path: side.mp4",
        signal="op: signal",
        aligned="op: align, in: video, signals: [signal], views: [side]",
        own=node(code, "in: aligned"),
    )
    records = tap("own", nodes, ".")
    assert [(record["shape"], record["a"]) for record in (records[0], records[10])] == [
        ([48, 64, 3], [1, 2]),
        (False, []),
    ]


def test_a_frame_that_is_not_returned_costs_no_window():
    some = node("def f(frame): return None if frame.frame == 25 else frame", "in: video, emits: frames")
    windows = tap(
        "clips", graph(video="op: video", own=some, clips="op: window, in: own, length: 4s, step: 1s"), "."
    )
    assert [(window["start"], window["end"]) for window in windows] == [(at, at + 4) for at in range(7)]


def test_errors_can_be_skipped_and_each_is_counted():
    code = "def f(frame):\n    return 7 if frame.frame == 1 else dict(a=1 / (frame.frame % 10))"
    nodes = graph(video="op: video", own=node(code, "in: video, on_error: skip"))
    done = scanpath("run", nodes, ".", "--tap", "own")
    assert len(lines(done.stdout)) == 89
    assert "`own` dropped 11 messages on which the Python code failed" in done.stderr
    assert done.stderr.count("ZeroDivisionError") == 1
    assert "ZeroDivisionError" in scanpath("run", nodes, ".", "--set", "own.on_error=fail", status=1).stderr


def test_a_python_warning_is_a_notice():
    nodes = graph(video="op: video", own=node("def f(frame): warnings.warn('too dark')", "in: video"))
    [warning] = [notice for notice in tap("notices", nodes, ".") if notice["level"] == "warning"]
    assert (warning["node"], warning["code"], warning["text"]) == (
        "own",
        "python-warning",
        "UserWarning: too dark",
    )


def test_a_slow_node_can_take_only_the_newest_and_a_replay_skips_the_same():
    slow = node(
        "def f(frame):\n    time.sleep(0.2)\n    return dict(frame=frame.frame)",
        "in: video, when_slow: newest",
    )
    nodes = graph(video="op: video", own=slow, log="op: write, in: video, path: run.mcap")
    done = scanpath("run", nodes, ".", "--speed", "10", "--tap", "own")
    taken = [record["frame"] for record in lines(done.stdout)]
    assert taken[-1] == 99
    assert f"`own` dropped {100 - len(taken)} messages that it was too slow for" in done.stderr
    assert [record["frame"] for record in tap("own", nodes, "run.mcap")] == taken


def test_ctrl_c_waits_for_one_call_at_most():
    code = """def f(frame):
    open("calls", "a").write("x")
    while not __import__("os").path.exists("go"): time.sleep(0.01)
    time.sleep(0.3)"""
    with start("run", graph(video="op: video", own=node(code, "in: video")), ".") as run:
        eventually(Path("calls").exists)
        run.send_signal(signal.SIGINT)
        while "stopping" not in run.stderr.readline():
            pass
        Path("go").touch()
        assert run.wait(60) == 130
    assert Path("calls").read_text() == "x"


def test_ctrl_c_interrupts_a_source_that_is_stuck_and_lets_it_clean_up():
    code = """def f():
    try:
        yield dict(start=0)
        time.sleep(600)
    finally:
        open("closed", "w")"""
    with start("run", graph(own=node(code, "emits: records")), "--tap", "own") as run:
        run.stdout.readline()
        run.send_signal(signal.SIGINT)
        assert run.wait(30) == 130
    assert Path("closed").exists()


def test_a_live_source_is_put_on_the_clock_and_its_silence_holds_up_nothing():
    code = """def f():
    for step in range(20):
        yield dict(time=5000 + step / 20, x=0.5, y=0.5)
        time.sleep(0.05)
    time.sleep(600)"""
    camera = "op: video, pipeline: 'videotestsrc is-live=true num-buffers=30 ! video/x-raw,framerate=10/1'"
    nodes = graph(**ALIGNED | {"video": camera, "gaze": node(code, "emits: gaze, live: true, wait: 2s")})
    frames = tap("aligned", nodes)
    assert len(frames) == 30
    assert sum(len(frame["gaze"]) for frame in frames) >= 10


def test_a_source_that_gives_no_time_is_told_what_to_do():
    done = scanpath("run", graph(own=node("def f(): yield dict(x=1, y=1)", "emits: gaze")), status=1)
    assert "needs its `time`, unless the node has `live: true`" in done.stderr


def test_the_shared_memory_cannot_be_cut_short():
    code = "def f(frame):\n    frame.pixels\n    __import__('os').ftruncate(__import__('__main__').MEMORY, 0)"
    assert (
        "PermissionError"
        in scanpath("run", graph(video="op: video", own=node(code, "in: video")), ".", status=1).stderr
    )
