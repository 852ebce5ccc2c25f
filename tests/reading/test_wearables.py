"""All that wearable trackers keep in their folders."""

import gzip
import json
import shutil
from pathlib import Path

import cv2
import msgpack
import numpy as np
import pandas as pd
import pytest
from helpers import ALIGNED, ffmpeg, ffprobe_times, graph, inspect, refusal, scanpath, shared, tap, video

pytestmark = pytest.mark.quick

EYE = {"gaze": "op: gaze", "eye": "op: fixations, in: gaze"}


def records(folder, sensor):
    fields = eval((folder / f"{sensor}.dtype").read_text())
    return pd.DataFrame(np.fromfile(folder / f"{sensor} ps1.raw", fields))


def test_a_neons_pupils_blinks_and_own_events_are_what_numpy_reads():
    folder = shared("gaze/neon/with_fixations")
    own = {name: f"op: events, select: {name}" for name in ["fixations", "saccades", "blinks"]}
    nodes = graph(gaze="op: gaze", state="op: signal, select: eye_state", **own)
    zero = np.fromfile(folder / "gaze_200hz.time", "<i8")[0]
    state, events = records(folder, "eye_state"), records(folder, "fixations")
    pupils = (state.pupil_diameter_left_mm + state.pupil_diameter_right_mm) / 2
    np.testing.assert_allclose([sample["pupil"] for sample in tap("gaze", nodes, folder)], pupils, 1e-6)
    assert tap("state", nodes, folder)[5]["values"] == pytest.approx(state.iloc[5].to_dict())
    expected = {
        "fixations": events[events.event_type == 1],
        "saccades": events[events.event_type == 0],
        "blinks": records(folder, "blinks"),
    }
    for name, rows in expected.items():
        spans = (rows[["start_timestamp_ns", "end_timestamp_ns"]] - zero) / 1e9
        np.testing.assert_allclose(pd.DataFrame(tap(name, nodes, folder))[["start", "end"]], spans, atol=1e-6)
    places = pd.DataFrame(tap("fixations", nodes, folder))[["x", "y"]] * [1600, 1200]
    np.testing.assert_allclose(places, expected["fixations"][["mean_gaze_x", "mean_gaze_y"]], 1e-6)


def test_our_fixations_agree_with_the_neons_own():
    folder = shared("gaze/neon/with_fixations")
    nodes = graph(**EYE, theirs="op: events, select: fixations")
    samples, ours, theirs = (
        pd.DataFrame(tap(name, nodes, folder)) for name in ["eye", "eye.table", "theirs"]
    )
    within = np.array([((theirs.start <= time) & (time <= theirs.end)).any() for time in samples.time])
    found = (samples.kind == "fixation").to_numpy()
    chance = found.mean() * within.mean() + (1 - found.mean()) * (1 - within.mean())
    agreement = (found == within).mean()
    print("neon", len(ours), len(theirs), agreement, (agreement - chance) / (1 - chance))
    assert agreement > 0.85
    assert abs(len(ours) - len(theirs)) <= 5


@pytest.mark.parametrize(
    "name, kind, count",
    [
        ("gaze ps1", "gaze", 1788),
        ("imu ps1", "signal", 969),
        ("eye_state ps1", "signal", 1788),
        ("worn ps1", "signal", 1788),
        ("fixations ps1", "events", 23),
        ("blinks ps1", "events", 2),
    ],
)
def test_each_of_a_neons_files_can_be_named_alone(name, kind, count):
    [stream] = inspect(shared("gaze/neon/with_fixations") / f"{name}.raw")
    assert (stream["kind"], stream["samples"]) == (kind, count)


def test_a_neons_own_calibration_gives_its_angles():
    shutil.copytree(shared("gaze/neon/with_fixations"), "neon", copy_function=shutil.copyfile)
    focal_length = np.frombuffer(Path("neon/calibration.bin").read_bytes(), "<f8", 1, 7)[0]
    nodes = graph(gaze="op: gaze", eye="op: fixations, in: gaze, threshold: 30deg/s")
    given = f"gaze.camera={{ field_of_view: {np.degrees(1600 / focal_length)}deg }}"
    assert tap("eye", nodes, "neon") == tap("eye", nodes, "neon", "--set", given)
    with Path("neon/calibration.bin").open("r+b") as file:
        file.seek(7)
        file.write(np.float64(1.5 * focal_length).tobytes())
    assert tap("eye", nodes, "neon") != tap("eye", nodes, "neon", "--set", given)


def test_slow_worn_flags_hold_for_the_gaze_at_its_full_rate():
    for name, rate in [("gaze ps1", 50), ("gaze_200hz", 200)]:
        (np.arange(rate) * 10**9 // rate).tofile(f"{name}.time")
        np.full((rate, 2), 300, "<f4").tofile(f"{name}.raw")
    np.repeat(np.uint8([255, 0]), 25).tofile("worn ps1.raw")
    assert inspect(".")[0]["lost"] == pytest.approx(0.5, abs=0.01)


def pldata(path, topic, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"".join(msgpack.packb([topic, msgpack.packb(datum)]) for datum in data))


def core_gaze(path, x):
    pldata(path, "gaze.3d.01.", [{"timestamp": 50 + at / 100, "norm_pos": [x, 0.5]} for at in range(100)])


def test_pupil_cores_annotations_blinks_and_fixations_need_no_export():
    core_gaze("gaze.pldata", 0.25)
    pldata("annotation.pldata", "annotation", [{"timestamp": 50.25, "label": "start", "duration": 0.5}])
    blinks = [{"timestamp": 50.5, "type": "onset"}, {"timestamp": 50.625, "type": "offset"}]
    pldata("blinks.pldata", "blinks", blinks)
    growing = [
        {"timestamp": at, "id": 0, "duration": 250.0, "norm_pos": [0.25, 0.25]} for at in [50.0, 50.25]
    ]
    pldata("fixations.pldata", "fixations", growing)
    pldata("pupil.pldata", "pupil.0.2d", [{"timestamp": 50.0, "id": 0, "confidence": 1.0, "diameter": 30.0}])
    for select, expected in [
        ("messages", (0.25, 0.75, "start")),
        ("blinks", (0.5, 0.625, "blink")),
        ("fixations", (0, 0.5, "fixation")),
    ]:
        [event] = tap("own", graph(own=f"op: events, select: {select}"), ".")
        assert (event["start"], event["end"], event["kind"]) == expected
    assert [inspect(f"{name}.pldata")[0]["kind"] for name in ["annotation", "pupil"]] == ["events", "signal"]


def test_recalibrated_gaze_takes_the_place_of_the_first():
    def mappers(*active):
        data = [
            [f"id{at}", f"Mapper {at}", "c", [0, 9], [0, 9], 5.0, 0, 0, on] for at, on in enumerate(active)
        ]
        Path("offline_data/gaze_mappers.msgpack").write_bytes(msgpack.packb({"version": 1, "data": data}))

    def x(*options):
        return tap("gaze", graph(gaze="op: gaze"), ".", *options)[0]["x"]

    core_gaze("gaze.pldata", 0.25)
    core_gaze("offline_data/gaze-mappings/Mapper_0-id0.pldata", 0.5)
    core_gaze("offline_data/gaze-mappings/Mapper_1-id1.pldata", 0.75)
    mappers(False, True)
    assert [x(), x("--set=gaze.select=recorded"), x("--set=gaze.select=Mapper 0")] == [0.75, 0.25, 0.5]
    mappers(True, True)
    assert "`select` one of `Mapper 0`, `Mapper 1`, `recorded`" in refusal("run", "graph.yaml", ".")


def test_exported_gaze_gets_the_pupils_from_the_table_beside_it():
    times = np.arange(20) * 5_000_000
    pd.DataFrame({"timestamp [ns]": times, "gaze x [px]": 800, "gaze y [px]": 600}).to_csv(
        "gaze.csv", index=False
    )
    sizes = {
        "pupil diameter left [mm]": np.arange(20) + 1.0,
        "pupil diameter right [mm]": np.arange(20) + 3.0,
    }
    pd.DataFrame({"timestamp [ns]": times} | sizes).to_csv("3d_eye_states.csv", index=False)
    assert [it["pupil"] for it in tap("gaze", graph(gaze="op: gaze"), ".")] == list(range(2, 22))
    core = {"gaze_timestamp": times / 1e9, "norm_pos_x": 0.5, "norm_pos_y": 0.5, "confidence": 1}
    pd.DataFrame(core).to_csv("gaze_positions.csv", index=False)
    eyes = {"pupil_timestamp": times / 1e9, "eye_id": [0, 1] * 10, "confidence": 1, "diameter": [30, 40] * 10}
    pd.DataFrame(eyes).to_csv("pupil_positions.csv", index=False)
    assert {it["pupil"] for it in tap("gaze", "graph.yaml", "--gaze", "gaze_positions.csv")} == {35}


def tobii_lines(path, rows):
    lines = [json.dumps({"type": kind, "timestamp": time, "data": data}) + "\n" for kind, time, data in rows]
    Path(path).write_bytes(gzip.compress("".join(lines).encode()))


def test_a_magnetometer_that_lags_the_other_sensors_is_put_among_them():
    motion = [("imu", at / 100, {"accelerometer": [0, 9.8, 0], "gyroscope": [1, 2, 3]}) for at in range(300)]
    field = [("imu", 0.005 + at / 10, {"magnetometer": [4, 5, 6]}) for at in range(16)]
    tobii_lines("imudata.gz", motion[:200] + field[:8] + motion[200:] + field[8:])
    rows = tap("imu", graph(imu="op: signal, path: imudata.gz"))
    assert [row["time"] for row in rows] == sorted(round(time, 9) for _, time, _ in motion + field)
    assert inspect("imudata.gz")[0]["dropped"] == {}


def test_tobiis_gaze_counts_from_the_containers_start_and_not_from_the_first_frame():
    ffmpeg(f"-itsoffset 0.2 -i {video('plain.mkv', seconds=1, rate=25)} -c copy", "scenevideo.mp4")
    Path("plain.mkv").unlink()
    tobii_lines(
        "gazedata.gz",
        [("gaze", at / 50 + 0.01, {"gaze2d": [0.25 + (at >= 30) / 2, 0.5]}) for at in range(60)],
    )
    frames = tap("aligned", graph(**ALIGNED), ".")
    assert [frame["gaze"][0]["x"] for frame in frames[9:11]] == [0.25, 0.75]


def test_real_tobii_gaze_moves_with_the_picture():
    """While the wearer fixates and the head turns, the gaze follows the picture's own movement."""
    lags, misfits = np.arange(-0.24, 0.25, 0.02), []
    for folder in sorted(shared("recordings/tobii3").iterdir()):
        raw = ffmpeg(f"-i {folder}/scenevideo.mp4 -fps_mode passthrough -s 480x270 -f rawvideo -pix_fmt gray")
        pictures = np.frombuffer(raw, np.uint8).reshape(-1, 270, 480).astype(np.float32)
        nodes = graph(video="op: video", gaze="op: gaze")
        times = np.array([frame["time"] for frame in tap("video", nodes, folder)])
        gaze = pd.DataFrame(tap("gaze", nodes, folder)).dropna(subset="x")
        moved = np.array([cv2.phaseCorrelate(a, b)[0] for a, b in zip(pictures, pictures[1:], strict=False)])

        def misfit(lag, times=times, gaze=gaze, moved=moved):
            path = [
                side * np.interp(times + lag, gaze.time, gaze[axis])
                for axis, side in [("x", 480), ("y", 270)]
            ]
            # Saccades count no more than any other misfit.
            return np.hypot(*(np.diff(path) - moved.T)).clip(max=2).mean()

        misfits.append([misfit(lag) for lag in lags])
        # This is the lag that counting from the first frame would give.
        assert misfit(0) < misfit(-ffprobe_times(folder / "scenevideo.mp4")[0])
    print("best lags", lags[np.argmin(misfits, 1)])
    assert 0 <= lags[np.sum(misfits, 0).argmin()] < 0.1


def test_two_gaze_mappers_in_one_export_stop_the_run():
    rows = {"gaze_timestamp": np.arange(60).repeat(2) / 60, "norm_pos_x": [0.4, 0.5] * 60, "norm_pos_y": 0.5}
    pd.DataFrame(rows).to_csv("gaze_positions.csv", index=False)
    assert "two different positions" in refusal("run", graph(**EYE), ".")
    assert "two different positions" in scanpath("inspect", ".").stderr
