"""`scanpath run`: outputs, settings, the summary, failures and Ctrl-C."""

import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ALIGNED, gaze_table, graph, lines, refusal, scanpath, start, tap, video

WRITTEN = {
    **ALIGNED,
    "attention": "op: attention, in: aligned, size: [32, 24]",
    "clips": "op: window, in: attention, length: 7s, size: [40, 30]",
    "maps": "op: write, in: attention, path: maps.npy",
    "pictures": "op: write, in: clips, path: clips.npy",
    "frames": "op: write, in: aligned, path: frames.jsonl",
    "table": "op: write, in: gaze, path: samples.csv",
}


def summary(stderr):
    rows = re.findall(r"^(\w+) +(\d+) +(\d+) +(\d+) +[\d.]+ s$", stderr, re.M)
    return {name: tuple(map(int, counts)) for name, *counts in rows}


def test_outputs_open_in_numpy_and_pandas_and_the_summary_adds_up(scan):
    done = scanpath("run", graph(**WRITTEN), scan)
    assert done.stdout == ""
    counts = summary(done.stderr)
    assert (counts["video"], counts["aligned"], counts["clips"]) == ((0, 600, 0), (2400, 600, 0), (600, 3, 0))
    assert np.load("maps.npy").shape == (600, 24, 32)
    assert (np.load("clips.npy").shape, np.load("clips.npy").dtype) == ((3, 12, 30, 40, 3), np.uint8)
    assert [len(frame["gaze"]) for frame in lines(Path("frames.jsonl").read_text())] == [3] * 600
    written, original = pd.read_csv("samples.csv"), pd.read_csv(scan / "gaze.csv")
    assert list(written.seq) == list(range(1, 1801))
    np.testing.assert_allclose(written.x * 320, original.x)


def test_windows_sample_the_frames_shown_on_their_grid(scan):
    windows = tap("clips", graph(**WRITTEN), scan, "--set", "clips.length=4s", "--set", "clips.step=3s")
    assert [(window["start"], round(window["end"], 6)) for window in windows] == [
        (at, min(at + 4, 20)) for at in range(0, 19, 3)
    ]
    for window in windows:
        assert window["frames"] == [min(int(window["start"]) * 30 + 10 * k + 5, 599) for k in range(12)]


def test_the_bytes_are_the_same_at_any_speed_and_on_one_core(scan):
    def result(*more, **options):
        taps = ["--tap", "clips", "--tap", "gaze", "--tap", "attention"]
        printed = scanpath("run", graph(**WRITTEN), scan, *taps, *more, **options).stdout
        return printed, [Path(name).read_bytes() for name in ["maps.npy", "clips.npy", "frames.jsonl"]]

    one_core = getattr(os, "sched_setaffinity", lambda *_: None)
    assert (
        result()
        == result("--speed", "20")
        == result(preexec_fn=lambda: one_core(0, [min(os.sched_getaffinity(0))]))
    )


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_drains_and_closes_every_output(scan, sign):
    process = start(
        "run",
        graph(**WRITTEN, heat="op: write, in: attention, path: heat.png"),
        scan,
        "--speed",
        "1",
        "--tap",
        "video",
    )
    for _ in range(20):
        process.stdout.readline()
    process.send_signal(sign)
    _, stderr = process.communicate(timeout=60)
    shown = summary(stderr)["video"][1]
    assert process.returncode == 130
    assert 20 <= shown < 600
    assert [len(frame["gaze"]) for frame in lines(Path("frames.partial.jsonl").read_text())] == [3] * shown
    assert len(np.load("maps.partial.npy")) == shown
    assert len(np.load("clips.partial.npy")) >= 1
    assert Path("heat.partial.png").read_bytes().endswith(b"IEND\xaeB`\x82")


def test_outputs_open_after_a_kill(scan):
    process = start("run", graph(**WRITTEN), scan, "--speed", "2", "--tap", "video")
    for _ in range(60):
        process.stdout.readline()
    process.kill()
    process.communicate()
    assert len(np.load("maps.partial.npy")) > 0
    assert json.loads(Path("frames.partial.jsonl").read_text().splitlines()[0])["seq"] == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full here")
def test_a_full_disk_stops_the_run_and_names_the_node(scan):
    Path("frames.jsonl").symlink_to("/dev/full")
    stderr = scanpath("run", graph(**WRITTEN), scan, "--speed", "1", status=1).stderr
    assert "error: node `frames`: cannot write ./frames.jsonl: No space left" in stderr
    assert len(np.load("maps.partial.npy")) == summary(stderr)["video"][1] < 600


def test_a_closed_pipe_ends_the_run(scan):
    process = start("run", graph(**ALIGNED), scan, "--speed", "1", "--tap", "gaze")
    process.stdout.readline()
    process.stdout.close()
    assert "cannot write to standard output" in process.stderr.read()
    assert process.wait() == 1


@pytest.mark.parametrize("path", ["gaze.csv", "new/../gaze.csv", "link.csv"])
def test_an_output_never_overwrites_an_input_even_an_unread_one(path):
    video()
    before = gaze_table([(0, 1, 1)]).read_text()
    os.link("gaze.csv", "link.csv")
    assert "would overwrite the input" in refusal(
        "run", graph(video="op: video", out=f"op: write, in: video, path: {path}"), "."
    )
    assert Path("gaze.csv").read_text() == before


def test_a_run_that_cannot_start_keeps_earlier_results(scan):
    scanpath("run", graph(**WRITTEN), scan)
    refusal("run", "graph.yaml", scan, "--gaze", "missing.csv")
    assert len(np.load("maps.npy")) == 600


def test_bad_usage_says_what_to_do(scan):
    video("video.mp4"), video("video.mkv")
    assert "choose one with `run --video`" in refusal("run", "attention", ".")
    assert "--video FILE" in refusal("run", "attention")
    assert "a recording is a folder" in refusal("run", "attention", "video.mp4")
    assert "nowhere" in refusal("run", "attention", "nowhere")
    assert "did you mean `aligned`?" in refusal("run", "attention", scan, "--tap", "algined")
    assert "above 0" in refusal("run", "attention", scan, "--speed", "0")


def test_the_device_is_announced_and_a_missing_gpu_is_an_error(scan):
    assert re.search(r"^device: (cpu|cuda:0)", scanpath("run", "attention", scan).stderr, re.M)
    assert "cannot use cuda:99" in scanpath("run", "attention", scan, "--device", "cuda:99", status=1).stderr


def test_results_in_the_recordings_folder_are_not_taken_for_its_streams():
    video()
    nodes = graph(
        video="op: video",
        table="op: write, in: video, path: video.csv",
        log="op: write, in: video, path: video.mcap",
    )
    assert tap("video", nodes, ".") == tap("video", nodes, ".")
