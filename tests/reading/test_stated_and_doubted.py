"""What a file states is used, and a run that would probably be wrong stops with the key that mends it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ALIGNED, ffmpeg, gaze_table, graph, lines, refusal, scanpath, shared, tap, video

pytestmark = pytest.mark.quick


def first_gaze(keys="", *arguments):
    sample = tap("gaze", graph(video="op: video", gaze=f"op: gaze, {keys}"), ".", *arguments)[0]
    return sample["x"], sample["y"]


def asc(rows, path="gaze.asc"):
    samples = "".join(f"{time}\t{x}\t{y}\t900\n" if y else f"MSG\t{time} {x}\n" for time, x, y in rows)
    head = "** CONVERTED FROM a.edf\nMSG\t1 DISPLAY_COORDS 0 0 159 119\nSTART\t1 LEFT SAMPLES\n"
    Path(path).write_text(f"{head}{samples}END\t9 \tSAMPLES\tEVENTS\tRES\t 10.00\t 10.00\n")


def test_an_asc_files_pixels_per_degree_give_angles():
    video(seconds=1)
    asc((5000 + 4 * at, 80, 60) for at in range(250))
    nodes = graph(
        **ALIGNED,
        attention="op: attention, in: aligned, sigma: 1deg",
        maps="op: write, in: attention, path: a.npy",
    )
    scanpath("run", nodes, ".")
    in_degrees = np.load("a.npy")
    scanpath("run", nodes, ".", "--set", "attention.sigma=10px")
    np.testing.assert_allclose(in_degrees, np.load("a.npy"), atol=1e-3)


@pytest.mark.parametrize(
    "path",
    [
        "eyelink_asc/mono2000.asc",
        "tobii_pro_lab/data_export_v1_102.tsv",
        "tobii_studio/studio_3_4_5_x3_120.tsv",
    ],
)
def test_real_files_state_their_geometry(path):
    done = scanpath(
        "run", graph(gaze="op: gaze", eye="op: fixations, in: gaze"), "--gaze", shared(f"gaze/{path}")
    )
    assert "knows no geometry" not in done.stderr


def test_pro_lab_says_where_the_video_stood():
    video(seconds=1)
    rows = {
        "Recording timestamp [ms]": np.arange(100) * 10,
        "Recording resolution width": 1920,
        "Recording resolution height": 1080,
        "Gaze point X": 180,
        "Gaze point Y": 260,
        "Presented Media width": 320,
        "Presented Media height": 240,
        "Presented Media position X [DACS px]": 100,
        "Presented Media position Y [DACS px]": 200,
    }
    pd.DataFrame(rows).to_csv("gaze.tsv", sep="\t", index=False)
    assert first_gaze() == (0.25, 0.25)


def test_pixels_that_are_not_square_are_shown_in_their_shape():
    video(seconds=1, size="144x108", options="-aspect 16:9 -pix_fmt yuv420p")
    Path("gaze.csv").write_text(
        "time_us,x_px,y_px\n" + "".join(f"{at * 20000},192,540\n" for at in range(50))
    )
    assert first_gaze("screen: { size: [1920, 1080] }") == pytest.approx((0.1, 0.5))
    scanpath(
        "run", graph(video="op: video", film="op: overlay, in: video, path: film.mp4"), "--video", "video.mp4"
    )
    assert len(ffmpeg("-i film.mp4 -frames:v 1 -f rawvideo -pix_fmt gray")) == 192 * 108


def test_angles_are_projected_by_the_cameras_geometry():
    video(seconds=1, size="200x100")
    gaze_table((at / 50, np.degrees(np.arctan(0.5)), np.degrees(np.arctan(0.25))) for at in range(50))
    angles, camera = "units: { position: deg }", "camera: { field_of_view: 90deg, lens: rectilinear }"
    assert first_gaze(f"{angles}, {camera}") == pytest.approx((0.75, 0.25))
    assert "`camera`" in refusal("run", graph(video="op: video", gaze=f"op: gaze, {angles}"), ".")
    aria = {
        "tracking_timestamp_us": np.arange(10) * 100_000,
        "yaw_rads_cpf": np.arctan(0.5),
        "pitch_rads_cpf": 0,
    }
    pd.DataFrame(aria).to_csv("gaze.csv", index=False)
    assert first_gaze(camera) == pytest.approx((0.25, 0.5))


def test_fractions_are_not_read_as_pixels_and_0_can_be_the_middle():
    video(seconds=1)
    gaze_table((at / 50, 0.25, 0.75) for at in range(50))
    assert first_gaze() == (0.25, 0.75)
    gaze_table((at / 50, -40, 30) for at in range(50))
    assert first_gaze("from_centre: true, y_up: true") == (0.25, 0.25)


@pytest.mark.parametrize(
    "rows, key",
    [
        ([(100 + at / 50, 80, 60) for at in range(100)], "`offset`"),
        ([(20 * at, 80, 60) for at in range(100)], "units: { time: ms }"),
        ([(at / 50, 900, 700) for at in range(100)], "`video_on_screen`"),
    ],
)
def test_gaze_that_misses_the_video_stops_a_run_and_not_inspect(rows, key):
    video()
    gaze_table(rows)
    assert key in refusal("run", "attention", ".", "--out", "results")
    assert not list(Path().glob("results/heat.png"))
    assert key in scanpath("inspect", ".").stderr


def test_an_untied_clock_is_believed_only_if_the_lengths_agree():
    video()
    asc((5000 + 4 * at, 80, 60) for at in range(500))
    assert "warning" not in scanpath("run", graph(**ALIGNED), ".").stderr
    asc((5000 + 4 * at, 80, 60) for at in range(900))
    assert "`video_starts_at`" in refusal("run", "graph.yaml", ".")
    scanpath("run", "graph.yaml", ".", "--set", "gaze.offset=0s")


def test_samples_and_messages_after_a_reset_of_the_clock_go_on():
    before, after = ([(start + 4 * at, 80, 60) for at in range(250)] for start in [90_000, 1000])
    asc([*before, *after[:100], (1400, "TRIAL 2", None), *after[100:]])
    nodes = graph(gaze="op: gaze", marks="op: events, match: TRIAL")
    np.testing.assert_allclose(
        [it["time"] for it in tap("gaze", nodes, ".")], np.arange(500) * 0.004, atol=1e-9
    )
    assert [it["start"] for it in tap("marks", nodes, ".")] == [1.4]


@pytest.mark.parametrize(
    "node, key",
    [
        ("op: gaze, trial: 2", "trial"),
        ("op: gaze, units: { time: s }", "units.time"),
        ("op: gaze, select: P1", "select"),
        ("op: events, units: { time: s }", "units"),
        ("op: signal, path: signal.csv, select: imu", "select"),
        ("op: transcript, select: words", "select"),
        ("op: video, select: camera", "select"),
    ],
)
def test_a_key_with_no_effect_on_the_format_is_an_error(node, key):
    video(seconds=0.2)
    asc((5000 + 4 * at, 80, 60) for at in range(50))
    Path("signal.csv").write_text("time,a\n0.5,1\n")
    Path("transcript.vtt").write_text("WEBVTT\n\n00:00.000 --> 00:01.000\nhello\n")
    assert f"`{key}` has no effect" in refusal("run", graph(source=node), ".")


def halves(size):
    width, height = size
    area = {"name": "left", "rectangle": {"at": [0, 0], "size": [width / 2, height]}}
    Path("areas.yaml").write_text(json.dumps({"version": 1, "size": size, "areas": [area]}))
    return ["--set", "areas=areas.yaml", "--out", "results"]


def hops(start, end):
    gaze_table((at / 100, 40 + 80 * (at // 50 % 2), 60) for at in range(100 * start, 100 * end))


def test_a_fixation_with_no_frame_is_in_no_area():
    video()
    hops(-2, 4)
    looks = tap("looks", "looks", ".", *halves([160, 120]))
    nodes = graph(
        **ALIGNED, eye="op: fixations, in: gaze", named="op: areas, in: eye.table, path: areas.yaml"
    )
    for rows in [looks, tap("named", nodes, ".")]:
        assert len(rows) == 12
        assert [round(row["start"]) for row in rows if row["label"]] == [0, 1]


def test_areas_of_another_picture_are_refused():
    video()
    hops(0, 2)
    assert "`size`" in refusal("run", "looks", ".", *halves([1920, 1080]))
    place = "screen: { size: [320, 240] }, video_on_screen: { at: [20, 10], size: [160, 120] }"
    Path("recording.yaml").write_text(f"version: 1\ngaze: {{ {place} }}\n")
    assert "{ at: [20, 10], size: [160, 120] }" in refusal("run", "looks", ".", *halves([320, 240]))


@pytest.mark.parametrize("name", ["video.png", "video.jpg"])
def test_a_still_picture_lasts_as_long_as_its_gaze(name):
    ffmpeg("-f lavfi -i testsrc=s=160x120 -frames:v 1", name)
    hops(0, 3)
    done = scanpath("run", graph(**ALIGNED), ".", "--tap", "aligned")
    assert [len(frame["gaze"]) for frame in lines(done.stdout)] == [300]
    assert [row["label"] for row in tap("looks", "looks", ".", *halves([160, 120]))] == ["left", None] * 3
