"""The plain gaze table, Neon's folder, and how gaze is joined to frames."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ALIGNED, gaze_table, graph, lines, refusal, scanpath, shared, tap, video

pytestmark = pytest.mark.quick

CLEAN = "time,x,y\n0.0,100.5,50\n0.25,,\n0.5,-20,150.25\n"
EXPECTED = [(0.0, 0.5025, 0.5), (0.25, None, None), (0.5, -0.1, 1.5025)]


def on_a_screen():
    return graph(gaze="op: gaze, screen: { size: [200, 100] }")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        CLEAN.replace(",", " , ").upper().encode(),
        CLEAN.replace("\n", ",\n\n,,\n").encode(),
        CLEAN.replace(",,", ",NaN,n/a").rstrip().encode(),
        "Séance 3, left eye\n\n".encode("cp1252") + CLEAN.encode(),
        b',Y,note,"Time",X\n0,50,"a, b",0,"100,5"\n1,,,"0,25",\n2,"150,25",,"0,5",-20\n',
        b"time   x     y\n0      100.5 50\n.25    nan   nan\n5e-1   -20   150.25\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    Path("gaze.csv").write_bytes(saved)
    assert [
        (sample["time"], sample["x"], sample["y"]) for sample in tap("gaze", on_a_screen(), ".")
    ] == EXPECTED


@pytest.mark.parametrize(
    "saved, fault",
    [
        (b"", "gaze.csv: the file is empty"),
        (b"time,x,y\n", "no gaze samples"),
        (b"PK\x03\x04\x00\x00", "spreadsheet"),
        (b"when,left,top\n1,2,3\n", "`when`, `left`, `top`"),
        (b"time,x,y,x\n1,2,3,4\n", "two columns are named `x`"),
        (b"title\ntime,x,y\n0,1,2\n\n1,abc,2\n", "gaze.csv:5: column `x`: `abc` is not a number"),
        (b"time,x,y\r\n0,1,2\r\n1,abc,2\r\n2,1,2\r\n", "gaze.csv:3: column `x`"),
        (b"time,x,y\n0,5,100,5,50,0\n", "decimal commas"),
        (b'time,x,y,note\n0,1,2,"oh\n1,1,2,\n2,1,2,\n', "gaze.csv:2: a quotation mark is left open"),
        pytest.param(b"time,x,y\n0,1," + b"2" * 3_000_000, "limit of 1 MiB", id="endless"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(saved, fault):
    Path("gaze.csv").write_bytes(saved)
    assert fault in refusal("run", on_a_screen(), ".")


def test_what_came_before_a_bad_row_is_written():
    gaze_table([(0, 1, 1), (0.1, 1, 1), (0.2, "?", 1)])
    refusal(
        "run", graph(gaze="op: gaze, screen: { size: [9, 9] }", out="op: write, in: gaze, path: a.jsonl"), "."
    )
    assert len(lines(Path("a.partial.jsonl").read_text())) == 2


def test_a_last_row_cut_short_is_counted():
    Path("gaze.csv").write_text(CLEAN + "0.75,1")
    assert "dropped 1 rows cut short" in scanpath("run", on_a_screen(), ".").stderr


@pytest.mark.parametrize(
    "row, cause, status",
    [
        (lambda t: (t * 1000, 50, 50), "1,000", 2),
        (lambda t: (t / 1000, 50, 50), "1,000", 2),
        (lambda t: (t, 0.5, 0.5), "fractions", 0),
        (lambda t: (t, 900, 50), "other pixels", 2),
    ],
)
def test_gaze_that_does_not_fit_its_video_is_not_passed_in_silence(row, cause, status):
    video()
    gaze_table(row(sample / 90) for sample in range(180))
    assert cause in scanpath("run", graph(**ALIGNED), ".", status=status).stderr


@pytest.mark.parametrize("assign", ["during", "nearest", "interpolate"])
def test_neon_is_aligned_as_numpy_aligns_its_raw_files(assign):
    folder = shared("recordings/neon")
    stamps = np.fromfile(folder / "Neon Scene Camera v1 ps1.time", "<i8")
    times, stamps = np.fromfile(folder / "gaze ps1.time", "<i8") - stamps[0], stamps - stamps[0]
    xs = np.fromfile(folder / "gaze ps1.raw", "<f4")[::2].astype(float) / 1600
    times, xs = times[shown := times < 2 * stamps[-1] - stamps[-2]], xs[shown]
    frames = tap("aligned", graph(**ALIGNED), folder, "--set", f"aligned.assign={assign}")
    assert [frame["time"] for frame in frames] == list(stamps / 1e9)
    during, nearest = np.searchsorted(stamps, times, "right") - 1, np.abs(times[:, None] - stamps).argmin(1)
    for number, frame in enumerate(frames):
        expected = {
            "during": xs[during == number],
            "nearest": xs[nearest == number],
            "interpolate": [np.interp(stamps[number], times, xs)] if stamps[number] >= times[0] else [],
        }
        np.testing.assert_allclose([sample["x"] for sample in frame["gaze"]], expected[assign], atol=1e-9)


def test_a_neon_recording_in_parts_keeps_its_gap():
    start = 1_700_000_000_123_456_789
    for part, offset in [(2, 0), (10, 5_000_000_000)]:
        video(
            f"Neon Scene Camera v1 ps{part}.mp4",
            seconds=1,
            rate=10,
            options="-f lavfi -i sine=d=1 -pix_fmt yuv420p",
        )
        (start + offset + np.arange(10) * 90_000_000).tofile(f"Neon Scene Camera v1 ps{part}.time")
        np.array([start + offset + 1000]).tofile(f"gaze ps{part}.time")
        np.array([80, 30], "<f4").tofile(f"gaze ps{part}.raw")
    frames = tap("aligned", graph(**ALIGNED), ".")
    assert [frame["time"] for frame in frames[8:12]] == [0.72, 0.81, 5.0, 5.09]
    assert frames[10]["gaze"] == [{"time": 5.000001, "x": 0.5, "y": 0.25}]
    assert next(
        chunk["time"] for chunk in tap("audio", graph(audio="op: audio"), ".") if chunk["time"] > 2
    ) == pytest.approx(5, abs=0.03)


def test_a_neon_file_cut_short_yields_what_it_holds():
    shutil.copytree(shared("recordings/neon"), "neon", copy_function=shutil.copyfile)
    Path("neon/gaze ps1.raw").write_bytes(Path("neon/gaze ps1.raw").read_bytes()[:803])
    done = scanpath("run", graph(gaze="op: gaze"), "neon", "--tap", "gaze")
    assert len(lines(done.stdout)) == 100
    assert "cut short" in done.stderr
    assert "dropped 539" in done.stderr
