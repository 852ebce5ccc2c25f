"""Trackers' files: real ones against another script's table, and small ones that broke other tools."""

import csv
import gzip
import json
import struct
from pathlib import Path

import msgpack
import numpy as np
import pytest
import pyxdf
from helpers import ALIGNED, DATA, graph, inspect, lines, refusal, scanpath, shared, tap, video

pytestmark = pytest.mark.quick


def expected_rows():
    table = DATA / "expected.tsv"
    if not table.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="the real data ../shared/data is absent"))]
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [pytest.param(row, id=row["path"]) for row in rows if row["samples"] and "bids" not in row["path"]]


@pytest.mark.parametrize("row", expected_rows())
def test_real_files_match_the_expected_table(row):
    (found,) = inspect(DATA / row["path"])
    assert (found["samples"], found["valid"]) == (int(row["samples"]), int(row["valid"]))
    assert found["duration"] == pytest.approx(float(row["duration_s"]), abs=6e-4)
    assert [found["mean_x"], found["mean_y"]] == pytest.approx(
        [float(row["mean_x"]), float(row["mean_y"])], abs=1e-4
    )
    # The table counts a 2 kHz file's repeated stamps as one.
    assert found["rate"] == pytest.approx(
        2000 if "mono2000" in row["path"] else float(row["median_hz"]), rel=2e-3
    )


def test_the_real_bids_sidecar_is_refused_for_its_order_of_columns():
    assert "wrong order" in refusal("inspect", shared("gaze/bids/satf_search_recording-eye1_physio.tsv.gz"))


@pytest.mark.parametrize("name", ["minimal.xdf", "clock_resets.xdf"])
def test_real_xdf_times_agree_with_pyxdf(name):
    streams, _ = pyxdf.load_xdf(shared(f"gaze/xdf/{name}"), dejitter_timestamps=False)
    for found, expected in zip(inspect(shared(f"gaze/xdf/{name}")), streams, strict=True):
        times = expected["time_stamps"]
        assert [found["samples"], found["start"], found["end"]] == pytest.approx(
            [len(times), times[0], times[-1]], abs=1e-3
        )


def samples(text, name="gaze.txt", keys=""):
    """Each sample's time and position, in pixels of a screen of 100 × 100."""
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    found = tap("gaze", graph(gaze=f"op: gaze, screen: {{ size: [100, 100] }}, {keys}"), "--gaze", name)
    return [(s["time"], s["x"] and round(s["x"] * 100, 6), s["y"] and round(s["y"] * 100, 6)) for s in found]


def asc(layout, rows, messages=b""):
    head = b"** CONVERTED FROM a.edf\n" + messages
    return head + f"START\t100\tLEFT\tSAMPLES\nSAMPLES\tGAZE\t{layout}\n{rows}END\t999\n".encode()


@pytest.mark.parametrize(
    "text, expected",
    [
        pytest.param(
            asc("LEFT\tRATE\t2000.00", "100\t1\t2\t9\t...\n100\t3\t4\t9\t...\n"),
            [(0, 1, 2), (0.0005, 3, 4)],
            id="repeated stamps at 2 kHz",
        ),
        pytest.param(
            asc("LEFT\tRIGHT\tRATE\t500", "100\t .\t .\t0.0\t5\t6\t9\t.....\n"),
            [(0, 5, 6)],
            id="one eye is a dot",
        ),
        pytest.param(
            asc("LEFT\tHTARGET\tRATE\t250", "100\t1\t2\t9\t...\t4717\t2908\t611\t....\n"),
            [(0, 1, 2)],
            id="remote mode",
        ),
        pytest.param(
            asc("LEFT\tRATE\t500", "100\t1\t2\t9\n", b"MSG\t90 caf\xe9 \xff\n"),
            [(0, 1, 2)],
            id="a message that is not ASCII",
        ),
        pytest.param(
            "Gaze point Y\tRecording timestamp\tGaze point X\n2\t500\t1\n4\t517\t3\n",
            [(0, 1, 2), (0.017, 3, 4)],
            id="no eyetracker timestamp",
        ),
        pytest.param(
            "Gaze point Y\tRecording timestamp\tGaze point X\n2\t500\t1\n4\t8833\t3\n",
            [(0, 1, 2), (0.008333, 3, 4)],
            id="unmarked microseconds",
        ),
        pytest.param(
            "Recording timestamp [μs]\tSensor\tEvent\tGaze point X [DACS px]\tGaze point Y [DACS px]\n"
            "0\t\tRecordingStart\t\t\n5\tEye Tracker\t\t1\t2\n6\tMouse\t\t\t\n",
            [(0, 1, 2)],
            id="other sensors",
        ),
        pytest.param(
            "device_time_stamp;left_gaze_point_on_display_area;right_gaze_point_on_display_area\n"
            "7;null;(0.25, 0.5)\n",
            [(0, 25, 50)],
            id="one eye is null",
        ),
        pytest.param(
            "gaze_timestamp,confidence,norm_pos_x,norm_pos_y\n9,0.9,0.1,0.2\n9.5,0.5,0.1,0.2\n",
            [(0, 10, 80), (0.5, None, None)],
            id="y up",
        ),
    ],
)
def test_what_broke_other_tools(text, expected):
    assert samples(text) == expected


def test_gaze_coords_stand_in_for_display_coords():
    Path("a.asc").write_bytes(
        asc("LEFT\tRATE\t500", "100\t512\t192\t9\n", b"MSG\t90 GAZE_COORDS 0.00 0.00 1023.00 767.00\n")
    )
    (sample,) = tap("gaze", graph(gaze="op: gaze"), "--gaze", "a.asc")
    assert (sample["x"], sample["y"], sample["pupil"]) == (0.5, 0.25, 9)


def pldata(times):
    datum = {"confidence": 1.0, "norm_pos": [0.5, 0.25]}
    Path("gaze.pldata").write_bytes(
        b"".join(msgpack.packb(("gaze.3d.01.", msgpack.packb({**datum, "timestamp": t}))) for t in times)
    )
    return scanpath("run", graph(gaze="op: gaze"), ".", "--tap", "gaze")


def test_stamps_that_go_back_jump_or_reset_are_reported():
    times = list(1000 + np.arange(400) / 200)
    times[100], times[102] = times[102], times[100]
    done = pldata(times)
    assert [s["time"] for s in lines(done.stdout)] == pytest.approx(np.arange(400) / 200)
    assert "put back in order" in done.stderr
    done = pldata([*times[:200], 1000 + 86400 * 3, *times[200:]])
    assert len(lines(done.stdout)) == 400
    assert "dropped 1 gaze samples whose time stamp jumps" in done.stderr
    done = pldata(times + [t - 900 for t in times])
    assert len(lines(done.stdout)) == 800
    assert "reset" in done.stderr and "dropped 400" not in done.stderr


def test_the_timestamp_file_wins_over_a_false_frame_rate():
    video("world.mp4", seconds=1, rate=30)
    np.save("world_timestamps.npy", 999.5 + np.arange(30) / 10)
    pldata([1000.05, 1000.25])
    frames = tap("aligned", graph(**ALIGNED), ".")
    assert frames[29]["time"] == pytest.approx(2.9)
    assert [frame["frame"] for frame in frames if frame["gaze"]] == [5, 7]
    assert frames[5]["gaze"][0]["y"] == 0.75


def write_xdf(path, segments):
    """Each segment is a stream's stamps and what must be added to them, which is measured with noise."""

    def chunk(tag, body):
        return struct.pack("<BIH", 4, len(body) + 2, tag) + body

    channels = "".join(
        f"<channel><label>{label}</label></channel>" for label in ["confidence", "norm_pos_x", "norm_pos_y"]
    )
    info = "<name>tracker</name><type>Gaze</type><channel_count>3</channel_count>"
    info += "<nominal_srate>10</nominal_srate><channel_format>float32</channel_format>"
    header = f"<info>{info}<desc><channels>{channels}</channels></desc></info>"
    parts, random = (
        [b"XDF:", chunk(1, b"<info><version>1.0</version></info>"), chunk(2, b"\1\0\0\0" + header.encode())],
        np.random.default_rng(3),
    )
    for stamps, offset in segments:
        rows = b"".join(struct.pack("<Bdfff", 8, stamp, 1, 0.5, 0.25) for stamp in stamps)
        parts.append(chunk(3, struct.pack("<IBI", 1, 4, len(stamps)) + rows))
        for at in stamps[::50]:
            parts.append(chunk(4, struct.pack("<Idd", 1, at, offset + 2e-5 * at + random.laplace(0, 3e-4))))
    Path(path).write_bytes(b"".join(parts))


def test_xdf_gaze_agrees_with_pyxdf_across_a_reset():
    write_xdf("gaze.xdf", [(5000 + np.arange(2000) / 10, -4900), (20 + np.arange(2000) / 10, 320)])
    expected = pyxdf.load_xdf("gaze.xdf", dejitter_timestamps=False)[0][0]["time_stamps"]
    found = tap("gaze", graph(gaze="op: gaze"), ".")
    np.testing.assert_allclose(
        [sample["time"] for sample in found], expected - expected[0], atol=1e-3, rtol=0
    )
    assert found[0]["y"] == 0.75


def test_bids_takes_its_columns_and_start_from_the_sidecar():
    about = {"Columns": ["x_coordinate", "y_coordinate"], "SamplingFrequency": 4, "StartTime": -0.25}
    Path("s_physio.json").write_text(json.dumps(about))
    assert samples(gzip.compress(b"1\t2\nn/a\tn/a\n"), "s_physio.tsv.gz") == [(-0.25, 1, 2), (0, None, None)]


def test_an_unknown_table_shows_the_keys_that_make_it_work():
    text = "t;gx;gy;ok\n5000;0,25;0,5;1\n5020;0;0;0\n"
    Path("gaze.txt").write_text(text)
    stderr = scanpath("inspect", "gaze.txt", status=2).stderr
    assert "`t`, `gx`, `gy`, `ok`" in stderr
    assert "columns: { time:" in stderr
    keys = "columns: { time: t, x: gx, y: gy, valid: ok }, units: { time: ms, position: fraction }"
    assert samples(text, keys=keys) == [(0, 25, 50), (0.02, None, None)]


def test_two_recordings_in_one_export_are_not_run_together():
    text = "Recording timestamp [ms]\tRecording name\tGaze point X\tGaze point Y\n0\tA\t1\t1\n0\tB\t2\t2\n"
    assert samples(text, keys="select: B") == [(0, 2, 2)]
    assert "several recordings" in refusal("inspect", "gaze.txt")


def test_an_export_of_events_alone_says_so():
    Path("a.csv").write_text("fixation id,start timestamp [ns],fixation x [px]\n1,2,3\n")
    Path("a.asc").write_bytes(asc("LEFT", "EFIX L 1 2 3\n"))
    for name in ["a.csv", "a.asc"]:
        assert "events" in refusal("run", graph(gaze="op: gaze"), "--gaze", name)
    assert inspect("a.csv")[0]["kind"] == "events"


def test_glasses_2_is_tied_to_its_video_by_its_vts_lines():
    Path("segments/1").mkdir(parents=True)
    video("segments/1/fullstream.mp4")
    rows = [{"ts": 7_500_000, "s": 0, "gp": [0.5, 0.25]}, {"ts": 7_400_000, "s": 0, "vts": 400_000}]
    Path("segments/1/livedata.json.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    assert [(s["time"], s["y"]) for s in tap("gaze", graph(gaze="op: gaze"), ".")] == [(0.5, 0.25)]


@pytest.mark.parametrize("options", ["-c:s srt -f matroska", "-c:s mov_text -f mp4"])
def test_gaze_in_the_videos_text_track(options):
    Path("cues.srt").write_text(
        "1\n00:00:00,500 --> 00:00:00,510\n80,30\n\n2\n00:00:01,000 --> 00:00:01,010\n40,60\n"
    )
    video("video.mov", options=f"-i cues.srt -pix_fmt yuv420p -c:v libx264 {options}")
    assert [(s["time"], s["x"]) for s in tap("gaze", graph(gaze="op: gaze"), ".")] == [(0.5, 0.5), (1, 0.25)]
