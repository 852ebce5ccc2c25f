"""`neon://` and `pupil://`, against stand-ins that serve real recordings. No real device has been tried."""

import io
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ALIGNED, graph, inspect, refusal, shared
from live_runs import LiveRun, assert_its_log_gives_the_same, free_port
from PIL import Image
from stand_ins import Neon, Pupil


def as_sent(messages, sent, zero):
    """For each message, what the device sent at exactly its time."""
    times = np.array([one.time for one in sent]) - zero
    places = [np.abs(times - message["time"]).argmin() for message in messages]
    np.testing.assert_allclose(times[places], [message["time"] for message in messages], atol=1e-4)
    assert len(set(places)) == len(places)
    return [sent[place] for place in places]


def test_all_of_a_neon_is_on_its_own_clock_and_its_log_gives_the_same():
    nodes = graph(
        video="op: video",
        gaze="op: gaze",
        audio="op: audio",
        imu="op: signal, channels: [gyro_x, accel_z]",
        fixations="op: fixations, in: { gaze: gaze }",
        aligned="op: align, in: { frames: video, gaze: gaze, audio: audio, signals: [imu] }",
        clips="op: window, in: aligned, length: 1s, frames: 2, size: [64, 48]",
        pictures="op: write, in: clips, path: clips.npy",
        frames="op: write, in: aligned, path: frames.jsonl",
        table="op: write, in: fixations.table, path: fixations.csv",
        log="op: write, in: [video, gaze, audio, imu], path: run.mcap, preview: false",
    )
    with Neon(clock_offset=-3600, gaze_size=89, wrap_after=1) as neon:
        with LiveRun(nodes, neon.address, taps=["video", "gaze", "audio", "imu"]) as run:
            run.more("video", 60)
        zero = neon.sent["frames"][run.dropped("video")].time
        assert len(as_sent(run["video"], neon.sent["frames"], zero)) >= 60
        gaze, imu = (as_sent(run[name], neon.sent[name], zero) for name in ["gaze", "imu"])
        sound = np.array([one.time for one in neon.sent["sound"]]) - zero
        assert [neon.connections[name] for name in ["frames", "sound", "gaze", "imu"]] == [1] * 4
    got = pd.DataFrame(run["gaze"])
    np.testing.assert_allclose(
        got[["x", "y"]] * [1600, 1200], [[it.values["x"], it.values["y"]] for it in gaze], 1e-6
    )
    assert set(got.pupil) == {3.75}
    assert len(gaze) > 300
    expected = [[it.values["gyro"][0], it.values["acceleration"][2]] for it in imu]
    np.testing.assert_allclose([list(it["values"].values()) for it in run["imu"]], expected, 1e-6)
    # The first chunk is cut where the first frame begins.
    assert max(np.abs(sound - chunk["time"]).min() for chunk in run["audio"][1:]) < 0.002
    assert len(pd.read_csv("fixations.csv")) >= 3
    assert_its_log_gives_the_same("frames.jsonl", "clips.npy", "fixations.csv")


def test_nothing_is_lost_while_a_neon_takes_three_seconds_to_tell_its_time():
    with Neon(first_report_after=3) as neon:
        with LiveRun(graph(**ALIGNED), neon.address, taps=["video", "gaze"]) as run:
            run.more("video", 100)
        zero = neon.sent["frames"][0].time
        assert as_sent(run["video"], neon.sent["frames"], zero)[:100] == neon.sent["frames"][:100]
        gaze = as_sent(run["gaze"], neon.sent["gaze"], zero)
        expected = [one for one in neon.sent["gaze"] if zero <= one.time < zero + 3]
        assert [one for one in gaze if zero <= one.time < zero + 3] == expected


@pytest.mark.parametrize("size", [9, 17, 25])
def test_each_version_of_a_neons_gaze_without_its_video(size):
    with Neon(gaze_size=size) as neon:
        with LiveRun(graph(gaze="op: gaze"), "--gaze", neon.address, taps=["gaze"]) as run:
            run.more("gaze", 20)
        sent = [it.values for it in neon.sent["gaze"]]
        assert neon.connections["frames"] == 0
    middles = np.array([it["x"] if "x" in it else (it["left_x"] + it["right_x"]) / 2 for it in sent])
    assert all(np.abs(middles - 1600 * sample["x"]).min() < 1e-3 for sample in run["gaze"])


def test_looks_runs_on_a_neon_unchanged():
    shared("recordings/neon")
    Path("areas.yaml").write_text(
        "version: 1\nsize: [1600, 1200]\nareas:\n  - { name: low, rectangle: { at: [0, 804], size: [1600, 396] } }\n"
    )
    with Neon() as neon, LiveRun("looks", neon.address, "--set", "areas=areas.yaml", taps=["looks"]) as run:
        run.more("looks", 3)
    looks = pd.read_csv("looks.csv", keep_default_na=False)
    assert looks.label.tolist() == ["low" if y > 0.67 else "" for y in looks.y]
    assert not run.said("no-geometry")


def test_all_of_a_pupil_core_is_on_its_own_clock_though_its_gaze_is_out_of_order():
    nodes = graph(
        **ALIGNED,
        marks="op: events",
        fixations="op: fixations, in: { gaze: gaze }",
        frames="op: write, in: aligned, path: frames.jsonl",
        table="op: write, in: marks, path: marks.csv",
        log="op: write, in: [video, gaze, marks], path: run.mcap, preview: false",
    )
    with Pupil(clock_offset=-1e6, gaze="unordered", size=(160, 120)) as pupil:
        with LiveRun(nodes, pupil.address, taps=["video", "gaze", "marks", "fixations.table"]) as run:
            run.more("video", 10)
            pupil.annotate("=trial", duration=2.0)
            run.more("video", 50)
        zero = pupil.sent["frames"][0].time
        assert len(as_sent(run["video"], pupil.sent["frames"], zero)) >= 60
        sent = sorted((it for it in pupil.sent["gaze"] if it.time - zero < 1.5), key=lambda it: it.time)
        assert sent != pupil.sent["gaze"][: len(sent)]
        marked = pupil.sent["annotations"][0].time - zero
        assert (pupil.connections["remote"], pupil.connections["gaze"], pupil.requests) == (
            1,
            1,
            ["SUB_PORT"],
        )
    got = pd.DataFrame(run["gaze"][: len(sent)])
    np.testing.assert_allclose(got.time, [it.time - zero for it in sent], atol=1e-6)
    seen = [it.values["norm_pos"] if it.values["confidence"] >= 0.6 else [np.nan] * 2 for it in sent]
    np.testing.assert_allclose(np.c_[got.x, 1 - got.y], seen, atol=1e-9)
    [mark] = run["marks"]
    assert (mark["kind"], mark["start"], mark["end"]) == (
        "=trial",
        pytest.approx(marked),
        pytest.approx(marked + 2),
    )
    assert run["fixations.table"]
    assert_its_log_gives_the_same("frames.jsonl", "marks.csv")


@pytest.mark.parametrize("format", ["jpeg", "bgr", "yuv", "gray"])
def test_each_format_of_a_pupil_cores_frames(format):
    nodes = graph(
        video="op: video",
        clips="op: window, in: video, length: 10ms, step: 1h, frames: 1, size: [160, 120]",
        pictures="op: write, in: clips, path: clips.npy",
    )
    with Pupil(format=format, size=(160, 120), gaze=None) as pupil:
        with LiveRun(nodes, "--video", pupil.address, taps=["clips"]) as run:
            run.until(lambda: run["clips"])
        index = pupil.sent["frames"][0].index
    picture = Image.open(io.BytesIO(Pupil(size=(160, 120)).pictures[index]))
    expected = np.array(picture.convert("L" if format == "gray" else "RGB").convert("RGB"), float)
    assert np.abs(np.load("clips.npy").reshape(120, 160, 3) - expected).mean() < 5


def test_inspect_listens_to_a_device():
    with Neon(sound=False) as neon:
        video, gaze, imu = inspect(neon.address)
    assert (video["width"], round(video["rate"]), round(gaze["rate"], -1)) == (1600, 30, 200)
    assert (gaze["lost"], imu["channels"][0]) == (0, "gyro_x")


def test_a_device_that_is_not_there_or_not_ready_is_named():
    port, nodes = free_port(socket.SOCK_STREAM), graph(**ALIGNED)
    assert f"neon://127.0.0.1:{port}: no Neon answers" in refusal("run", nodes, f"neon://127.0.0.1:{port}")
    assert "start Pupil Capture" in refusal("run", nodes, f"pupil://127.0.0.1:{port}")
    assert "--gaze" in refusal("run", nodes, "lsl://gaze")
    with Neon(plugged_in=False) as neon:
        assert "not plugged in" in refusal("run", nodes, neon.address)
