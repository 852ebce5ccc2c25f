"""Trackers' logs and tables of other kinds: made-up files in their layouts, as written and as saved again."""

import csv
import gzip
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, gaze_table, graph, inspect, lines, refusal, scanpath, tap, video

FIXTURES = ROOT / "tests/fixtures/gaze"
# Each has 12 samples at 50 Hz. The fifth and sixth are lost, and the others a quarter across and down.
FORMATS = {
    "pygaze-tobii.tsv": "PyGaze's Tobii log",
    "pygaze-tobii-old.tsv": "PyGaze's Tobii log",
    "eyetribe.tsv": "PyGaze's EyeTribe log",
    "imotions-7.txt": "iMotions",
    "imotions.csv": "iMotions",
    "iview-2.txt": "SMI iView 2",
    "varjo.csv": "Varjo Base",
    "pupil-cloud-surface.csv": "Pupil Cloud, on a surface",
}
EXPECTED = [(round(k / 50, 6), *((None, None) if k in (4, 5) else (0.25, 0.25))) for k in range(12)]
SCREEN = "screen: { size: [800, 600] }"


def run(path, keys=SCREEN):
    done = scanpath("run", graph(gaze=f"op: gaze, {keys}"), "--gaze", path, "--tap", "gaze")
    found = [
        (round(s["time"], 6), s["x"] and round(s["x"], 6), s["y"] and round(s["y"], 6))
        for s in lines(done.stdout)
    ]
    return found, done.stderr


def saved_again(path):
    """As a German spreadsheet would, under a title, with capitals, padded rows and an empty one."""
    rows = list(csv.reader(path.read_text().splitlines(), delimiter="," if path.suffix == ".csv" else "\t"))
    rows = [["Study 3"], *rows[:-3], [], *rows[-3:]]
    width, text = max(map(len, rows)), io.StringIO()
    cells = [[re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", cell).upper() for cell in row] for row in rows]
    csv.writer(text, delimiter=";").writerows(row + [""] * (width - len(row)) for row in cells)
    Path("saved.csv").write_text(text.getvalue(), encoding="utf-8-sig")
    return "saved.csv"


@pytest.mark.parametrize("name", FORMATS)
def test_a_trackers_log_needs_no_settings(name):
    for path in FIXTURES / name, saved_again(FIXTURES / name):
        found, said = run(path)
        assert found == EXPECTED
        assert "warning" not in said
        assert inspect(path)[0]["format"] == FORMATS[name]


@pytest.mark.parametrize("name", ["pygaze-tobii.tsv", "pygaze-tobii-old.tsv", "iview-2.txt"])
def test_a_log_that_states_its_screen_needs_no_screen(name):
    assert run(FIXTURES / name, "")[0] == EXPECTED


@pytest.mark.parametrize(
    "name", [name for name in FORMATS if name.startswith(("pygaze", "eyetribe", "imotions"))]
)
def test_its_messages_place_it_and_are_events(name):
    video(size="800x600", seconds=0.2)
    shutil.copy(FIXTURES / name, name)
    Path("recording.yaml").write_text("version: 1\ngaze: { video_starts_at: go }\n")
    assert tap("gaze", graph(video="op: video", gaze="op: gaze"), ".")[0]["time"] == -0.06
    assert tap("events", graph(video="op: video", events="op: events"), ".")[-1]["start"] == 0


def test_columns_that_the_user_names_keep_the_trackers_choice_of_rows():
    keys = f"{SCREEN}, columns: {{ time: time, x: rawx, y: rawy }}, units: {{ time: ms }}, lost_at: [0, 0]"
    assert run(FIXTURES / "eyetribe.tsv", keys)[0] == EXPECTED


def test_any_table_can_say_which_rows_count_and_which_codes_are_good():
    rows = [
        f"{k * 20},{sensor},200,150,{4 if k in (4, 5) else k % 2}.0"
        for k in range(12)
        for sensor in ("Eye", "eeg")
    ]
    Path("a.csv").write_text("t,sensor,gx,gy,code\n" + "\n".join(rows) + "\n")
    keys = f"{SCREEN}, columns: {{ time: t, x: gx, y: gy, valid: code }}, units: {{ time: ms }}, valid_codes: [0, 1]"
    assert "dropped 12 gaze samples that repeat" in run("a.csv", keys)[1]
    assert run("a.csv", keys + ", rows: { column: sensor, is: [eye] }")[0] == EXPECTED
    nodes = graph(gaze=f"op: gaze, {keys}, rows: {{ column: sensor, is: [et] }}")
    assert "has `et` in the column `sensor`" in refusal("run", nodes, "--gaze", "a.csv")


def test_trials_under_repeated_headers_are_put_end_to_end_or_chosen():
    def trial(x, start=0):
        return "trial begins\ntime,x,y\n" + "".join(f"{start + k / 50},{x},150\n" for k in range(5))

    Path("a.csv").write_text(trial(200) + trial(400) + trial(600))
    found, said = run("a.csv")
    assert found == [(round(k / 50, 6), (1 + k // 5) / 4, 0.25) for k in range(15)]
    assert "3 trials" in said
    assert run("a.csv", f"{SCREEN}, trial: 2")[0] == [(k / 50, 0.5, 0.25) for k in range(5)]
    assert "only 3" in refusal("run", graph(gaze=f"op: gaze, {SCREEN}, trial: 4"), "--gaze", "a.csv")
    Path("a.csv").write_text(trial(200) + trial(400, 7))
    found, said = run("a.csv")
    assert (found[5][0], "warning" in said) == (7, False)
    Path("a.csv").write_text(trial(200) + "stray text\n0.5,1,1\n")
    assert "a.csv:8" in refusal("inspect", "a.csv")


@pytest.mark.parametrize("last, count", [("1.00,160,120", 51), ("1.00,160,1e", 50), ("1.00,160", 50)])
def test_a_last_row_with_no_line_end_is_used_with_a_note_unless_it_is_plainly_cut(last, count):
    path = gaze_table((f"{k / 50:.2f}", 160, 120) for k in range(50))
    path.write_text("note\n" * 200 + path.read_text() + last)
    (found,) = inspect(path)
    assert (found["samples"], found["mean_y"], sum(found["dropped"].values())) == (count, 120, 51 - count)
    assert ("no line end" in scanpath("inspect", path).stderr) == (count == 51)
    Path("imu.csv").write_text(path.read_text().replace("time,x,y", "time,a,b"))
    assert len(tap("imu", graph(imu="op: signal, path: imu.csv"))) == count


@pytest.mark.parametrize("step, word", [(3, "smaller"), (0.00002, "larger")])
def test_a_rate_that_no_tracker_has_is_questioned(step, word):
    gaze_table((f"{k * step:.5f}", 5, 5) for k in range(50))
    assert word in scanpath("inspect", "gaze.csv").stderr


def test_a_refusal_gives_the_true_reason():
    Path("a.csv").write_text("stamp,gaze u x,gaze u y,fixation id\n1,2,3,4\n")
    Path("a.tsv").write_text("when\tu\tv\nMSG\t2020-01-01\thello\n1\t2\t3\n")
    Path("a.json").write_text('{"samples": [{"a": 1, "b": 2}]}')
    for name, reason in [
        ("a.csv", "no known format"),
        ("a.tsv", "no known format"),
        ("a.json", "it is JSON"),
    ]:
        assert reason in refusal("run", graph(gaze="op: gaze"), "--gaze", name)


@pytest.mark.parametrize("seconds, differs", [(2, False), (3.5, True), (1, True)])
def test_gaze_that_is_placed_by_assumption_has_its_length_compared(seconds, differs):
    video()
    rows = "".join(f"{9_000_000 + 20 * k},9,9\n" for k in range(round(50 * seconds)))
    Path("gaze.csv").write_text("time_ms,x,y\n" + rows)
    for done in scanpath("run", "attention", ".", status=2 * differs), scanpath("inspect", "."):
        assert (f"lasts {seconds:.3f} s, but its video 2.000 s" in done.stderr) == differs


def bids(position, units="pixel", origin=("top", "left"), start=-1.5, system="gaze-on-screen"):
    """A data set whose sidecars are laid out as in the standard's own examples."""
    Path("set/sub-01/beh").mkdir(parents=True, exist_ok=True)
    shared = {
        "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
        "SamplingFrequency": 500,
        "StartTime": 77,
        "SampleCoordinateSystem": system,
        "x_coordinate": {"Units": units},
    }
    screen = {"ScreenOrigin": origin, "ScreenResolution": [800, 600], "ScreenSize": [0.4, 0.3]}
    name = "set/sub-01/beh/sub-01_task-look_recording-eye1_physio"
    for path, content in {
        "set/dataset_description.json": {},
        "set/task-look_physio.json": shared,
        "set/task-other_physio.json": {"SamplingFrequency": 1},
        "set/task-look_events.json": {"StimulusPresentation": screen},
        f"{name}.json": {"StartTime": start},
    }.items():
        Path(path).write_text(json.dumps(content))
    rows = "".join(f"{48000 + 2 * k}\t{position[0]}\t{position[1]}\n" for k in range(20))
    Path(f"{name}.tsv.gz").write_bytes(gzip.compress(rows.encode()))
    return f"{name}.tsv.gz"


@pytest.mark.parametrize(
    "position, units, origin",
    [
        ((200, 150), "pixel", ("top", "left")),
        ((200, 450), "pixel", ("bottom", "left")),
        ((-200, 150), "pixel", ("center", "center")),
        ((600, 150), "pixel", ("top", "right")),
        ((100, 75), "mm", ("top", "left")),
        ((-10, 7.5), "cm", ("center", "center")),
    ],
)
def test_bids_inherits_its_sidecars_and_states_its_units_and_origin(position, units, origin):
    assert run(bids(position, units, origin), "")[0][:2] == [(-1.5, 0.25, 0.25), (-1.498, 0.25, 0.25)]


def test_bids_that_cannot_be_placed_says_why():
    assert "`volt`" in refusal("inspect", bids((1, 1), units="volt"))
    assert "`eye-in-head`" in refusal("inspect", bids((1, 1), system="eye-in-head"))
    found, said = run(bids((200, 150), start=48000), "")
    assert (found[0][0], "tracker's clock" in said) == (0, True)


def test_a_neon_folder_prefers_its_full_rate_and_loses_what_was_not_worn():
    for name, count in [(" ps1", 5), ("_200hz", 10)]:
        np.full((count, 2), 300, "<f4").tofile(f"gaze{name}.raw")
        (10**18 + np.arange(count) * 50_000_000 // count).astype("<i8").tofile(f"gaze{name}.time")
        np.array([0, 0, *[255] * (count - 2)], "u1").tofile(f"worn{name}.raw")
    assert [(found["samples"], found["valid"]) for found in inspect(".")] == [(10, 8)]
    Path("gaze_200hz.raw").unlink()
    assert [(found["samples"], found["valid"]) for found in inspect(".")] == [(5, 3)]
