"""Lab Streaming Layer in and out, against pylsl. tests/support/lsl_api.cfg keeps it on loopback."""

import json
import os
import shutil
import subprocess
import time
import uuid
from pathlib import Path

import numpy as np
import pylsl
import pytest
from helpers import ALIGNED, graph, inspect, refusal, scanpath, start
from live_runs import BALL, LSL_SENDER, LiveRun, assert_its_log_gives_the_same, ending, paced


def outlet(content, channels, rate=100, name=None, unit=None, format="double64"):
    """`channels` is a list of labels, or a count."""
    count = channels if isinstance(channels, int) else len(channels)
    info = pylsl.StreamInfo(
        name or f"{content} {uuid.uuid4().hex}", content, count, rate, format, uuid.uuid4().hex
    )
    if channels != count:
        info.set_channel_labels(channels)
        info.set_channel_units([unit or ""] * count)
    return pylsl.StreamOutlet(info)


def address(stream):
    return f"lsl://{stream.get_info().name()}"


def listener(name):
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", name, timeout=30)[0], recover=False)
    inlet.open_stream(30)
    return inlet


def test_gaze_signals_and_markers_keep_their_stamps_and_results_go_back_with_theirs():
    gaze = outlet("Gaze", ["confidence", "right_x", "right_y", "left_x", "left_y"], unit="normalized")
    eeg, marks, name = outlet("EEG", ["Fz", "Cz"]), outlet("Markers", 1, 0, format="string"), uuid.uuid4().hex
    nodes = graph(
        video=f"op: video, pipeline: '{BALL}'",
        gaze="op: gaze, wait: 2s",
        eeg=f"op: signal, path: '{address(eeg)}', channels: [cz], wait: 2s",
        trials=f"op: events, path: '{address(marks)}', match: begin, until: end, wait: 2s",
        aligned="op: align, in: { frames: video, gaze: gaze, signals: [eeg], events: [trials] }",
        frames="op: write, in: aligned, path: frames.jsonl",
        back=f"op: write, in: trials, path: 'lsl://{name}'",
        log="op: write, in: [video, gaze, eeg, trials], path: run.mcap, preview: false",
    )
    with LiveRun(nodes, "--gaze", address(gaze), taps=["video", "gaze", "eeg", "trials"]) as run:
        results = listener(name)
        assert all(stream.wait_for_consumers(30) for stream in [gaze, eeg, marks])
        run.more("video", 1)
        began = pylsl.local_clock()
        for number in paced(100, 100):
            # Each is sent with a delay of its own, which must not show.
            stamp = began + number / 100
            gaze.push_sample([number != 7, 0.2, 0.5, 0.4, 0.7], stamp - 0.2)
            eeg.push_sample([0, number], stamp)
            if number in (20, 60):
                marks.push_sample(["Begin é" if number == 20 else "end"], stamp - 0.1)
        (text, fields), stamp_back = results.pull_sample(30)
        run.until(lambda: len(run["gaze"]) == len(run["eeg"]) == 100)
        run.more("video", 2)
    zero = run["eeg"][0]["time"]
    for stream, lead in [("gaze", 0.2), ("eeg", 0)]:
        np.testing.assert_allclose(
            [it["time"] + lead - zero for it in run[stream]], np.arange(100) / 100, atol=0.004
        )
    assert [it["values"] for it in run["eeg"]] == [{"Cz": number} for number in range(100)]
    assert [it["x"] for it in run["gaze"]] == [
        None if number == 7 else pytest.approx(0.3) for number in range(100)
    ]
    [trial] = run["trials"]
    assert [trial["start"] - zero, trial["end"] - zero] == pytest.approx([0.1, 0.5], abs=0.004)
    assert (text, json.loads(fields)["end"]) == ("Begin é", trial["end"])
    assert stamp_back == pytest.approx(began + 0.1, abs=0.004)
    assert_its_log_gives_the_same("frames.jsonl")


def test_a_sender_whose_clock_is_another_is_corrected():
    elsewhere = ["unshare", "--time", "--monotonic", "1000", "--fork", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*elsewhere, "true"]).returncode:
        pytest.skip("this user cannot give a process a clock of its own")
    name, here = uuid.uuid4().hex, outlet("EEG", 1)
    nodes = graph(there=f"op: signal, path: 'lsl://{name}'", here=f"op: signal, path: '{address(here)}'")
    with (
        ending(subprocess.Popen([*elsewhere, *LSL_SENDER, name, "0"])),
        LiveRun(nodes, taps=["here", "there"]) as run,
    ):
        run.until(
            lambda: here.push_sample([stamp := pylsl.local_clock()], stamp) or (run["here"] and run["there"])
        )
    there, here = (run[name][0]["values"]["ch1"] - run[name][0]["time"] for name in ["there", "here"])
    assert there - here == pytest.approx(1000, abs=0.01)


def test_a_sender_that_starts_late_and_restarts():
    name = uuid.uuid4().hex
    with LiveRun(graph(eeg=f"op: signal, path: 'lsl://{name}', wait: 2s"), taps=["eeg"]) as run:
        for turn in range(2):
            stream = outlet("EEG", 1, name=name)
            assert stream.wait_for_consumers(30)
            for number in paced(20, 100):
                stream.push_sample([20 * turn + number])
            run.until(lambda turn=turn: len(run["eeg"]) == 20 * (turn + 1))
            del stream
            run.until(lambda turn=turn: len(run.said("connection-lost")) == turn + 1)
            time.sleep(0.5 - turn / 2)
    assert [it["values"]["ch1"] for it in run["eeg"]] == list(range(40))
    assert len(run.said("connection-back")) == len(run.said("gap")) == 1


def test_a_recordings_results_wait_for_a_listener_or_are_counted():
    Path("marks.csv").write_text("start,end,kind\n" + "".join(f"{n},{n},m{n}\n" for n in range(500)))
    name = uuid.uuid4().hex
    nodes = graph(marks="op: events, path: marks.csv", out=f"op: write, in: marks, path: 'lsl://{name}'")
    assert "dropped 500 messages that nobody listened to" in scanpath("run", nodes).stderr
    with start("run", nodes, "--set", "out.wait=30s") as process:
        inlet = listener(name)
        assert [inlet.pull_sample(30)[0][0] for _ in range(500)] == [f"m{n}" for n in range(500)]
    assert process.returncode == 0


def test_inspect_and_streams_that_do_not_fit():
    unknown, marks = outlet("Gaze", ["a", "b", "c"]), outlet("Markers", 1, 0, format="string")
    twins = [outlet("Gaze", 2, name=name) for name in [uuid.uuid4().hex] * 2]
    nodes = graph(**ALIGNED | {"video": f"op: video, pipeline: '{BALL}'"})
    assert "they are a, b, c" in refusal("run", nodes, "--gaze", address(unknown))
    assert "read it with `events`" in refusal("run", nodes, "--gaze", address(marks))
    assert twins[1].get_info().source_id() in refusal("run", nodes, "--gaze", address(twins[0]))
    assert address(marks).removeprefix("lsl://") in refusal("inspect", "lsl://absent")
    [described] = inspect(address(marks))
    assert (described["kind"], described["format"]) == ("events", "LSL, Markers")


def test_only_lsl_needs_liblsl():
    without = {"env": os.environ | {"SCANPATH_LIBLSL": "absent.so"}}
    nodes = graph(marks="op: events, path: 'lsl://marks'")
    scanpath("check", nodes, **without)
    assert "LSL needs liblsl" in scanpath("run", nodes, status=1, **without).stderr
