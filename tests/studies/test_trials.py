"""Studies that show pictures one after another: from the tracker's files to the report."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import halves, osie_study
from helpers import (
    ALIGNED,
    ROOT,
    blocks,
    ffmpeg,
    gaze_table,
    graph,
    inspect,
    refusal,
    scanpath,
    shared,
    tap,
    video,
)
from scipy import stats


def report(*flags):
    said = scanpath("report", "results", *flags).stderr
    return said, pd.read_csv("report/trials.csv").fillna({"label": ""})


@pytest.fixture
def halved():
    truth = osie_study(viewers=6, pictures=6, lost={(1, 1007): 0.5})
    scanpath("batch", "looks", "study", "--set", f"areas={halves()}")
    return truth


def looks_in_trials(folder):
    """A recording's looks, with `start` from their trials' onsets."""
    trials = pd.DataFrame(json.loads((folder / "overview.json").read_text())["trials"])
    looks = pd.read_csv(folder / "looks.csv").fillna({"label": ""})
    looks = pd.merge_asof(looks, trials[["onset", "number"]], left_on="start", right_on="onset")
    return looks.assign(
        recording=folder.stem,
        trial=looks.number,
        dwell=looks.end - looks.start,
        start=looks.start - looks.onset,
        is_visit=looks.label != looks.groupby("number").label.shift(),
    )


def test_each_trials_row_is_what_pandas_makes_of_the_fixations(halved):
    said, trials = report()
    assert "6 recordings, 36 trials" in said and "warning" not in said
    names = "recording trial picture scene cohort label fixations dwell first visits pupil pupil_change valid"
    assert list(trials.columns) == names.split()
    metrics = pd.read_csv("report/metrics.csv").set_index(["recording", "label"])
    sums = trials.groupby(["recording", "label"]).agg({"dwell": "sum", "visits": "sum", "first": "mean"})
    pd.testing.assert_frame_equal(
        metrics.loc[sums.index, sums.columns].dropna(), sums.dropna(), check_names=False
    )

    looks = pd.concat(looks_in_trials(folder) for folder in Path("results").glob("*.asc"))
    keys = ["recording", "trial", "label"]
    expected = looks.groupby(keys).agg(
        fixations=("start", "size"),
        dwell=("dwell", "sum"),
        first=("start", "min"),
        visits=("is_visit", "sum"),
    )
    both = trials[trials.fixations > 0].set_index(keys).sort_index()
    np.testing.assert_allclose(both[expected.columns], expected, atol=1e-6)

    truth = halved[halved.x.between(0, 800) & halved.y.between(0, 600)]
    truth = truth.assign(
        label=np.where(truth.x < 400, "left", "right"), recording=truth.viewer.map("p{:02}".format)
    )
    latencies = truth.astype({"trial": int}).groupby(keys).start.min()
    assert (both["first"] - latencies).abs().quantile(0.9) < 0.02
    both = both.reset_index()
    np.testing.assert_allclose(both.pupil_change, 10 * both.trial, rtol=0.02)
    assert (pd.read_csv("report/quality.csv").gaps[1:] == 0).all()
    assert len(list(Path("report/figures").glob("heat-picture-*"))) == 6
    assert Path("report/index.html").read_text().count("data:image/jpeg") >= 6


def test_conditions_are_compared_over_participants_as_scipy_does(halved):
    said, trials = report("--by", "Scene", "--min-valid", "75%", "--leave-out", "trial=6")
    excluded = pd.read_csv("report/excluded.csv")
    assert len(excluded) + len(trials.groupby(["recording", "trial"])) == 36
    assert "6 trials left out (trial is 6)" in said and trials.valid.min() == 1
    assert excluded[excluded.valid < 1][["recording", "picture"]].to_numpy().tolist() == [["p01", "1007.jpg"]]

    for variable, test in [
        ("scene", stats.ttest_rel),
        ("cohort", lambda *two: stats.ttest_ind(*two, equal_var=False)),
    ]:
        _, trials = report("--by", variable)
        rows = pd.read_csv("report/comparison.csv").query("label == 'left' and measure == 'dwell'")
        means = trials[trials.label == "left"].groupby([variable, "recording"]).dwell.mean()
        first, second = (means[level] for level in means.index.levels[0])
        expected = [
            *([own.mean(), *stats.ttest_1samp(own, 0).confidence_interval()] for own in [first, second]),
            [second.mean() - first.mean(), *test(second, first).confidence_interval()],
        ]
        np.testing.assert_allclose(rows[["mean", "low", "high"]], expected, atol=1e-3)
    assert Path("report/figures/comparison-dwell.svg").exists()
    report()
    assert not list(Path("report").rglob("comparison*"))
    assert "they have trial, picture, scene, cohort" in refusal("report", "results", "--by", "mood")
    assert "it is meal, other" in refusal("report", "results", "--leave-out", "scene=practice")


@pytest.mark.parametrize("name", ["trials.csv", "metrics.csv", "index.html"])
def test_a_report_spares_the_studys_own_files(halved, name):
    Path("study", name).write_text(own := "recording,trial,picture,start,end\n")
    assert "no report wrote" in scanpath("report", "results", "--out", "study", status=1).stderr
    assert Path("study", name).read_text() == own


def rewrite_messages(old, new):
    for file in Path("study").glob("*.asc"):
        file.write_text(file.read_text().replace(old, new))


def test_levels_that_are_numbers_stay_apart_and_are_in_order_of_size():
    osie_study(viewers=2, pictures=6)
    for old, new in [("scene meal", "dim 0.5"), ("scene other", "dim 0.05")]:
        rewrite_messages(old, new)
    file = Path("study/p02.asc")
    file.write_text(file.read_text().replace("dim 0.05", "dim 0.25"))
    scanpath("batch", "looks", "study", "--out", "results", "--set", f"areas={halves()}")
    report("--by", "dim")
    assert list(pd.read_csv("report/comparison.csv").level.dropna().unique())[:3] == [0.05, 0.25, 0.5]


def test_the_users_areas_or_choices_come_before_the_areas_that_the_messages_name():
    osie_study(viewers=1, pictures=1)
    rewrite_messages("TRIAL_VAR cohort B", "IAREA FILE ../runtime/IA_1.ias")
    looks = ["looks", "looks", "study/p01.asc"]
    assert "`../runtime/IA_1.ias`, which is missing" in refusal("run", *looks[1:])
    assert {look["label"] for look in tap(*looks, f"--set=areas={halves()}")} <= {"left", "right"}
    assert {look["by"] for look in tap(*looks, "--set=choices=[face, text]")} == {"model"}


def test_the_tutorial_labels_the_pictures_with_no_drawing():
    osie_study(viewers=3, pictures=3)
    page = ROOT / "docs/tutorial-pictures.md"
    Path("study/recording.yaml").write_text(blocks(page, "yaml")[0])
    for line in "".join(blocks(page, "console")).splitlines():
        assert "warning" not in scanpath(*shlex.split(line)[2:]).stderr
    trials = pd.read_csv("report/trials.csv")
    dwell = trials.groupby(["picture", "label"]).dwell.sum()
    assert dwell["1010.jpg"].idxmax() == "text" and dwell["1010.jpg", "text"] > 3 * dwell["1007.jpg", "text"]
    assert Path("report/figures/comparison-dwell.svg").exists()
    assert not list(Path("results").rglob("views"))


def test_a_missing_picture_and_a_trial_with_no_end_are_named():
    osie_study(viewers=2, pictures=2)
    looks = ["run", "looks", "study/p01.asc", "--set", f"areas={halves()}"]
    assert "a file for each participant" in refusal("inspect", "study")
    streams = inspect("study/p01.asc")
    assert [(stream["format"], stream["gaps"]) for stream in streams[:2]] == [
        ("2 trials", 0),
        ("EyeLink ASC", 0),
    ]
    Path("areas/1008.ias").unlink()
    assert "`1008.yaml` or `1008.ias`" in refusal(*looks)
    Path("study/pictures/1008.jpg").unlink()
    assert "1008.jpg`, and study/pictures has no such" in refusal(*looks)
    file = Path("study/p01.asc")
    file.write_text("".join(file.read_text().rsplit("TRIAL_RESULT", 1)))
    assert "trial 2 (`TRIALID 2`) has no end" in refusal(*looks)


def slide_show(table):
    """A red picture from 1 to 2 s and a blue film from 3 to 4 s, at 40, 30 on a screen of 160 by 120."""
    Path("pictures").mkdir()
    ffmpeg("-f lavfi -i color=red:s=80x60 -frames:v 1", "pictures/Red.png")
    ffmpeg("-f lavfi -i color=blue:s=80x60:r=25:d=1 -pix_fmt yuv420p", "pictures/blue.mp4")
    gaze_table((at / 100, 60 if at < 250 else 100, 60) for at in range(500))
    Path("trials.csv").write_text(table)
    Path("recording.yaml").write_text(
        "version: 1\ngaze: { screen: { size: [160, 120] } }\ntrials: { path: trials.csv }\nstimuli: { path: pictures }\n"
    )


@pytest.mark.parametrize(
    "table",
    [
        "start,end,picture,mood\n1,2,Red.png,glad\n3,4,blue.mp4,sad\n",
        "My trials\n\nMood;Image;Start (ms);Duration (ms)\nsad;C:\\stimuli\\BLUE.MP4;3000;1000\n;;;\nglad;red;1000;1000\n",
    ],
)
def test_a_table_gives_trials_and_their_stimuli_are_the_video(table):
    slide_show(table)
    nodes = graph(**ALIGNED, film="op: overlay, in: { frames: aligned }, path: film.mp4")
    scanpath("run", nodes, ".", "--out", "shown")
    pixels = np.frombuffer(
        ffmpeg("-i shown/film.mp4 -fps_mode passthrough -f rawvideo -pix_fmt rgb24"), np.uint8
    )
    frames = pixels.reshape(-1, 120, 160, 3).astype(int)
    assert np.median(frames[0, 32:88, 42:118, 0]) > 200 and np.median(frames[-1, 32:88, 42:118, 2]) > 200
    assert np.ptp(frames[0, :26], axis=2).max() < 12
    times = np.array([frame["time"] for frame in tap("video", graph(**ALIGNED), ".")])
    assert len(times) == 10 + 25 and not ((times > 2) & (times < 3)).any()

    Path("areas.yaml").write_text(
        "version: 1\nsize: [80, 60]\nareas: [{ name: left, rectangle: { at: [0, 0], size: [40, 60] } }]\n"
    )
    scanpath("run", "looks", ".", "--out", "results", "--set", "areas=areas.yaml")
    _, trials = report()
    left = trials[trials.label == "left"].rename(columns=str.lower)
    assert left[["trial", "mood", "fixations", "dwell"]].to_numpy().tolist() == [
        [1, "glad", 1, 0.99],
        [2, "sad", 0, 0],
    ]


def test_a_row_with_no_end_is_named():
    slide_show("start,end,picture\n1,2,Red.png\n3,,Red.png\n")
    assert "trial 2 has no end" in refusal("run", graph(**ALIGNED), ".", "--tap", "aligned")


def test_a_real_eyelinks_trials_and_variables_need_no_key():
    Path("p").mkdir()
    Path("p/gaze.asc").symlink_to(shared("gaze/eyelink_asc/mono2000.asc"))
    video("p/video.mp4", seconds=10.3, size="1024x768", rate=10)
    Path("areas.yaml").write_text(
        "version: 1\nsize: [1024, 768]\nareas: [{ name: cross, rectangle: { at: [462, 334], size: [100, 100] } }]\n"
    )
    scanpath("run", "looks", "p", "--out", "results", "--set", "areas=areas.yaml")
    _, trials = report("--by", "direction")
    cross = trials[trials.label == "cross"]
    assert list(cross.trial) == [1, 2, 3, 4] and cross.trial_variable.iloc[0] == 6
    assert list(cross.direction) == ["Right", "Right", "Left", "Left"]
    assert list(cross.dwell) == pytest.approx([0.72, 0.75, 0.75, 0.74], abs=0.05)


def test_pro_labs_stimulus_columns_are_trials():
    rows = [
        (
            at * 10_000,
            "Eye Tracker",
            60,
            60,
            *(["Warm", "Red.png", 40, 30, 80, 60] if 100 <= at < 200 else [""] * 6),
        )
        for at in range(300)
    ]
    media = [f"Presented Media {what}" for what in ["name", "position X", "position Y", "width", "height"]]
    names = [
        "Recording timestamp",
        "Sensor",
        "Gaze point X",
        "Gaze point Y",
        "Presented Stimulus name",
        *media,
    ]
    table = pd.DataFrame(rows, columns=names)
    table[["Recording resolution width", "Recording resolution height"]] = [160, 120]
    slide_show("")
    Path("gaze.csv").unlink()
    Path("trials.csv").unlink()
    table.to_csv("gaze.tsv", sep="\t", index=False)
    Path("recording.yaml").write_text("version: 1\nstimuli: { path: pictures }\n")
    times = [frame["time"] for frame in tap("video", graph(**ALIGNED), ".")]
    assert (times[0], len(times)) == (1, 10)


def test_a_real_pro_lab_picture_stands_partly_off_the_screen():
    Path("pictures").mkdir()
    ffmpeg("-f lavfi -i testsrc=s=1400x1400 -frames:v 1", "pictures/bear_raindeer.jpg")
    Path("gaze.tsv").symlink_to(shared("gaze/tobii_pro_lab/data_export_v1_102.tsv"))
    Path("recording.yaml").write_text("version: 1\nstimuli: { path: pictures }\n")
    Path("areas.yaml").write_text(
        "version: 1\nsize: [1400, 1400]\nareas: [{ name: first, ellipse: { centre: [72, 277], size: [80, 80] } }]\n"
    )
    scanpath("run", "looks", ".", "--out", "results", "--set", "areas=areas.yaml")
    _, trials = report()
    first = trials[trials.label == "first"].iloc[0]
    assert first.picture == "bear_raindeer.jpg"
    assert first["first"] == pytest.approx(0.8, abs=0.04), "the export's gaze then comes to 332, 117"


def test_overlay_and_caption_work_on_stimuli():
    osie_study(viewers=1, pictures=2)
    scanpath("run", "overlay", "study/p01.asc", "--out", "shown")
    assert inspect(next(Path("shown").glob("*.mp4")))[0]["samples"] > 30
    scanpath("run", "caption", "study/p01.asc", "--out", "said")
    assert "ooks at" in next(Path("said").glob("*.vtt")).read_text()
