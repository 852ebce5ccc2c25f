"""`scanpath.run`, `stream`, `inspect` and `batch`, against the command line."""

import gc
import os
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import scanpath
from helpers import ALIGNED, SCANPATH, gaze_table, graph, inspect, tap, video
from helpers import scanpath as command

pytestmark = pytest.mark.quick

NODES = {
    "video": {"op": "video"},
    "gaze": {"op": "gaze"},
    "maps": {"graph": "maps", "in": {"frames": "video", "gaze": "gaze"}, "sigma": "5px"},
}


@pytest.fixture(autouse=True)
def a_recording():
    Path("-p1").mkdir()
    video("-p1/video.mp4")
    gaze_table([(k / 60, "" if k < 10 else k, 60) for k in range(120)], "-p1/gaze.csv")


def test_streams_have_the_columns_and_values_of_the_command_line():
    Path("-p1/signal.csv").write_text("t,time2,pulse\n0,1,60\n1,2,\n")
    Path("-p1/events.csv").write_text("start,end,kind\n50,51,late\n")
    nodes = graph(**ALIGNED, pulse="op: signal", marks="op: events")
    result = scanpath.run(nodes, "-p1", end=1.5)
    assert set(result) == {"gaze", "pulse", "marks"}
    expected = pd.DataFrame(tap("gaze", nodes, "./-p1", "--to", 1.5)).drop(columns=["stream", "seq"])
    pd.testing.assert_frame_equal(result["gaze"][list(expected)], expected)
    assert result["pulse"].fillna(-1).to_dict("list") == {"time": [0, 1], "time2": [1, 2], "pulse": [60, -1]}
    assert result["marks"].empty and {"start", "end", "kind"} <= set(result["marks"])
    with pytest.raises(KeyError, match="name it in `taps`"):
        result["aligned"]
    frames = scanpath.run(nodes, Path("-p1"), taps="aligned", set={"gaze.shift": np.array([16, 0])})[
        "aligned"
    ]
    assert frames.x.isna().sum() == 5
    assert 160 * frames.x[20] == pytest.approx(16 + 40.5, abs=0.6)
    assert list(scanpath.inspect("-p1").samples) == [stream["samples"] for stream in inspect("./-p1")]


def test_maps_and_pixels_are_arrays_with_an_entry_for_each_row():
    windows = {"op": "window", "in": "maps", "length": "1s", "frames": 3, "size": [32, 24]}
    nodes = NODES | {"clips": windows, "file": {"op": "write", "in": "maps", "path": "maps.npy"}}
    result = scanpath.run({"nodes": nodes}, "-p1", maps=["maps", "clips"], pixels=["video", "clips"])
    np.testing.assert_allclose(result.maps["maps"], np.load(result.files["maps.npy"]), atol=1e-4)
    assert result.maps["maps"].shape == (len(result["maps"]), 224, 224)
    assert (result.maps["clips"].shape, result.pixels["clips"].shape) == ((2, 3, 24, 32), (2, 3, 24, 32, 3))
    first = cv2.VideoCapture("./-p1/video.mp4").read()[1][..., ::-1]
    assert abs(result.pixels["video"][0].astype(int) - first).mean() < 6
    file = result.files["maps.npy"]
    del result
    gc.collect()
    assert not file.exists() and not Path("maps.npy").exists()


def test_notices_are_warnings_and_a_result_shows_itself_as_text():
    with pytest.warns(scanpath.ScanpathWarning) as caught:
        result = scanpath.run("attention", "-p1", set={"gaze.offset": "1.01s"})
    [dropped] = [it for it in caught if it.message.notice.code == "no-frame"]
    assert dropped.filename == __file__
    assert dropped.message.notice.count == result.notices["count"].sum() == 60
    assert "dropped 60 gaze" in str(dropped.message)
    result.notices.loc[0, "text"] = result["gaze"]["<b>"] = "<script>"
    assert "<img" in result._repr_html_() and "<script" not in result._repr_html_()


def test_errors_have_the_engines_message_and_what_came_before(capfd):
    with pytest.raises(scanpath.ScanpathError, match="did you mean `sigma`"):
        scanpath.run("attention", "-p1", set={"sigam": "1px"})
    with pytest.raises(scanpath.ScanpathError, match="expected a number above 0"):
        scanpath.run("attention", "-p1", speed=0)
    with pytest.raises(scanpath.ScanpathError, match="no attention maps"):
        scanpath.run("attention", "-p1", maps="video")
    with pytest.raises(TypeError, match="go into `set`"):
        scanpath.run("attention", "-p1", sigma="1px")
    Path("own.py").write_text(
        "def f(frame):\n    print('at work')\n    return {'n': 1 / (3 - frame.frame), 'm': frame.pixels.ndim}\n"
    )
    with pytest.raises(scanpath.RunFailed, match="ZeroDivisionError") as failure:
        scanpath.run(
            {"nodes": {"video": NODES["video"], "own": {"op": "python", "in": "video", "call": "own.py:f"}}},
            "-p1",
        )
    assert list(failure.value.result["own"].n) == [1 / 3, 1 / 2, 1]
    assert capfd.readouterr().err.count("at work") == 4


def test_leaving_a_stream_or_an_interrupt_stops_the_run_and_finishes_its_files():
    for frame in scanpath.stream(
        "attention", "-p1", speed=0.2, out="left", maps="attention", taps="attention"
    ):
        if frame["map"].any():
            break
    assert frame["frame"] == 5 and cv2.imread("left/attention.partial.png") is not None

    script = (
        "import scanpath; scanpath.run('attention', '-p1', speed=0.01, out='cut', set={'gaze.offset': '-1s'})"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as python:
        while not Path("cut/attention.partial.png").exists():
            assert python.poll() is None
            time.sleep(0.05)
        time.sleep(1)
        python.send_signal(signal.SIGINT)
        assert python.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
    assert cv2.imread("cut/attention.partial.png") is not None


def test_a_batch_is_one_table_and_a_failure_loses_no_other_recording():
    Path("study/bad").mkdir(parents=True)
    Path("study/bad/video.mp4").write_text("no video")
    Path("-p1").rename("study/007")
    with pytest.raises(scanpath.RunFailed, match="bad: ") as failure:
        scanpath.batch({"nodes": NODES}, "study", taps="gaze")
    assert list(failure.value.result["gaze"].recording) == ["007"] * 120
    Path("study/bad/video.mp4").unlink()
    Path("study/bad").rmdir()
    written = Path("results/007/batch.json").stat().st_mtime_ns
    with warnings.catch_warnings(action="error"):
        again = scanpath.batch({"nodes": NODES}, "study", taps="gaze")
    assert again["gaze"].equals(failure.value.result["gaze"])
    assert Path("results/007/batch.json").stat().st_mtime_ns == written


def test_parquet_has_the_columns_of_csv_with_their_types():
    Path("-p1/signal.csv").write_text("t,seq,pulse\n0,1,60\n1,2,\n")
    Path("own.py").write_text(
        "def f(frame):\n    return {'odd': frame.frame % 2 == 1, 'frame': frame.frame / 2, 'text': 'é', 'list': [1]}\n"
    )
    nodes = ALIGNED | {"pulse": "op: signal", "own": "op: python, in: video, call: 'own.py:f'"}
    nodes |= {"none": "op: events, optional: true"}
    streams = ["gaze", "aligned", "pulse", "own", "none"]
    for name in streams:
        nodes |= {f"{name}-{end}": f"op: write, in: {name}, path: {name}.{end}" for end in ["csv", "parquet"]}
    command("run", graph(**nodes), "./-p1")
    for name in streams:
        table, expected = (
            pd.read_parquet(f"{name}.parquet"),
            pd.read_csv(f"{name}.csv"),
        )
        pd.testing.assert_frame_equal(table, expected, check_dtype=name in ["aligned", "gaze", "own"])
    assert pd.read_parquet("none.parquet").start.dtype == float


def test_a_terminal_gets_a_bar_and_a_pipe_none():
    arguments = ["run", "attention", "./-p1", "--speed", "2"]
    assert "left" not in command(*arguments).stderr
    near, far = os.openpty()
    with subprocess.Popen([SCANPATH, *arguments], stderr=far, env=os.environ | {"TERM": "xterm"}):
        shown = b""
        while b"wrote" not in shown:
            shown += os.read(near, 65536)
    assert all(part in shown.decode() for part in ["00:00:01 of 00:00:02 at ", " ×", "s left"])
