"""The bundled model, and the graph `ultrasound`."""

import csv
import json
import os
import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, ffmpeg, graph, lines, refusal, scanpath, shared, tap, truth
from scipy.stats import binomtest
from sklearn.metrics import f1_score

CLASSES = {"abdomen": "abdomen", "brain": "head", "thorax": "heart", "femur": "femur"}


def sliding(length):
    return graph(
        video="op: video",
        clips=f"op: window, in: video, length: {length}",
        captions="op: caption, in: clips, model: ultrasound",
    )


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    """Eight views, from a seed that the model was not trained on."""
    folder = tmp_path_factory.mktemp("unseen")
    scanpath("synth", folder, "--length", "110s", "--size", "400x300", "--seed", "77")
    return folder


def named(scan, *options):
    """How many captions name the landmark that was being looked at. All must have the right class."""
    captions = tap("captions", "ultrasound", scan, "--set", "attention.sigma=17px", *options)
    said = truth(scan)["utterances"]
    assert [caption["class"] for caption in captions] == [one["class"] for one in said]
    assert len(said) == 8
    return sum(
        f"the {one['landmark']} " in caption["text"] + " "
        for caption, one in zip(captions, said, strict=True)
    )


def test_it_names_the_landmark_that_was_looked_at_and_without_gaze_only_the_view(unseen):
    assert named(unseen) >= 7
    shutil.copytree(unseen, "blind", ignore=shutil.ignore_patterns("gaze.csv"))
    assert all(
        caption["text"] == f"this is a view of the {caption['class']}"
        for caption in tap("captions", "ultrasound", "blind")
    )
    assert Path("captions.vtt").read_text().count("this is a view of the") == 8


def test_a_scan_that_never_freezes_still_gets_a_caption(scan):
    first_freeze = tap("freezes", "ultrasound", scan)[0]["start"]
    done = scanpath("run", "ultrasound", scan, "--to", f"{first_freeze - 0.5}s", "--tap", "captions")
    assert [caption["class"] for caption in lines(done.stdout)] == [truth(scan)["utterances"][0]["class"]]
    assert "has not frozen" in done.stderr


def test_it_needs_no_download_and_its_captions_can_be_set_beside_what_was_said(scan):
    assert sum(path.stat().st_size for path in (ROOT / "models/ultrasound").iterdir()) < 25_000_000
    assert scanpath("models", "list").stdout.split()[:3] == ["ultrasound", "built", "in"]
    Path("captions.jsonl").write_text(scanpath("run", "ultrasound", scan, "--tap", "captions").stdout)
    assert json.loads(scanpath("score", "captions.jsonl", "--said", scan, "--json").stdout)["f1"] == 1
    copy = scanpath("models", "pull", "ultrasound").stdout.strip()
    assert tap("captions", "ultrasound", scan, "--set", f"captions.model={copy}") == lines(
        Path("captions.jsonl").read_text()
    )
    assert "takes no `prompt`" in refusal("run", "ultrasound", scan, "--set", "captions.prompt=Hello")


def test_in_8_and_in_16_bits_it_says_what_the_exact_model_does(scan):
    def said(model, precision=""):
        command = ["run", "ultrasound", scan, "--tap=captions", f"--set=model={model}", "--device=cpu"]
        captions = lines(scanpath(*command, env=os.environ | {"SCANPATH_PRECISION": precision}).stdout)
        assert {caption["model"] for caption in captions} == {model}
        return pd.DataFrame([word for caption in captions for word in caption["words"]])

    exact = said("ultrasound-exact")
    for words, most in [(said("ultrasound"), 0.3), (said("ultrasound", "Half"), 0.01)]:
        assert list(words.text) == list(exact.text)
        assert 0 < (words.probability - exact.probability).abs().max() < most
    unknown = os.environ | {"SCANPATH_PRECISION": "16"}
    assert "expected `half` or `exact`" in scanpath("run", "ultrasound", scan, env=unknown, status=2).stderr


def table(folder):
    return list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))


def classes_of(folder, rows):
    """Plays the stills as a video. For each, its true class if the model has it, and what the model said."""
    frames = [
        cv2.resize(cv2.imread(folder / row["file"]), (320, 240), interpolation=cv2.INTER_AREA) for row in rows
    ]
    Path("stills.raw").write_bytes(np.stack(frames).tobytes())
    ffmpeg("-f rawvideo -pix_fmt bgr24 -s 320x240 -r 1 -i stills.raw -pix_fmt yuv420p", "video.mp4")
    captions = {round(caption["start"]): caption for caption in tap("captions", sliding("1s"), ".")}
    assert all(
        caption["text"] == f"this is a view of the {caption['class']}" for caption in captions.values()
    )
    return [
        (CLASSES.get(row["class"]), captions.get(index, {}).get("class", "silence"))
        for index, row in enumerate(rows)
    ]


def report(name, found):
    """Prints how many are right, wrong and silent, with Wilson's 95 % intervals, and gives those counts."""
    counts = Counter(
        "right" if guess == true else "silent" if guess == "silence" else "wrong" for true, guess in found
    )
    for outcome in ["right", "wrong", "silent"]:
        low, high = binomtest(counts[outcome], len(found)).proportion_ci(method="wilson")
        share = counts[outcome] / len(found)
        print(f"{name}: {counts[outcome]} of {len(found)} {outcome}, {share:.1%} ({low:.1%} to {high:.1%})")
    return counts


def test_the_real_test_patients_get_their_classes():
    planes = shared("ultrasound/planes")
    found = classes_of(planes, [row for row in table(planes) if row["split"] == "test"])
    report("test patients", [pair for pair in found if pair[0]])
    known, others = [pair for pair in found if pair[0]], [guess for name, guess in found if not name]
    score = f1_score(*zip(*known, strict=True), average="weighted", zero_division=0)
    silent = [guess for _, guess in known].count("silence")
    print(
        f"weighted F1 {score:.3f} on {len(known)}, silent on {silent}; "
        f"of {len(others)} other planes, silent on {others.count('silence')}"
    )
    assert score >= 0.97
    assert others.count("silence") > len(others) / 2


def test_pictures_from_other_hospitals_get_their_classes():
    elsewhere = shared("ultrasound/elsewhere")
    rows = table(elsewhere)
    found = classes_of(elsewhere, rows)
    for place in sorted({row["place"] for row in rows}):
        report(place, [pair for pair, row in zip(found, rows, strict=True) if row["place"] == place])
    counts = report("both", found)
    assert counts["right"] >= 0.93 * len(rows)
    assert counts["wrong"] <= 0.025 * len(rows)


def test_no_real_picture_reaches_the_captioners_that_know_simulated_landmarks():
    elsewhere = shared("ultrasound/elsewhere")
    rows = table(elsewhere)
    classes_of(elsewhere, rows)
    places = np.random.default_rng(0).uniform([60, 50], [260, 190], (len(rows), 2)).repeat(20, 0)
    gaze = pd.DataFrame({"time": np.arange(len(places)) / 20, "x": places[:, 0], "y": places[:, 1]})
    gaze.to_csv("gaze.csv", index=False)
    nodes = graph(
        video="op: video",
        gaze="op: gaze",
        aligned="op: align, in: { frames: video, gaze: gaze }",
        attention="op: attention, in: aligned, sigma: 14px",
        clips="op: window, in: attention, length: 1s",
        captions="op: caption, in: clips, model: ultrasound",
    )
    captions = tap("captions", nodes, ".")
    assert len(captions) > 70
    for caption in captions:
        assert caption["text"] == f"this is a view of the {caption['class']}"
        # A captioner gives each word a probability of its own.
        assert len({word["probability"] for word in caption["words"]}) == 1


@pytest.mark.parametrize(
    "source", ["ultrasound/clips/adult_kidney.mp4", "ultrasound/clips/adult_heart_4ch.mp4", "recordings/neon"]
)
def test_it_says_nothing_about_other_pictures_and_counts_that(source):
    path = shared(source)
    done = scanpath("run", sliding("200ms"), *([path] if path.is_dir() else ["--video", path]))
    assert done.stdout == ""
    assert "windows that show none of the model's classes" in done.stderr


def test_saliency_stands_in_where_there_is_no_gaze(scan):
    nodes = {
        "video": "op: video",
        "gaze": "op: gaze",
        "aligned": "op: align, in: { frames: video, gaze: gaze }",
        "attention": "op: attention, in: aligned",
        "clips": "op: window, in: attention, length: 4s, frames: 6, size: [40, 30]",
        "guessed": "op: saliency, in: clips",
        "maps": "op: write, in: guessed, path: maps.npy, maps: true",
    }
    Path("half.csv").write_text("\n".join((scan / "gaze.csv").read_text().splitlines()[: 4 * 90]))
    tracked, untracked = tap("guessed", graph(**nodes), scan, "--gaze", "half.csv", "--to", "8s")
    assert "predicted" not in tracked
    assert len(untracked["predicted"]) == 6
    looked = np.mean(
        [(one["x"] / 320, one["y"] / 240) for one in truth(scan)["fixations"] if one["end"] < 8], 0
    )
    assert all(
        np.hypot(peak["x"] - looked[0], peak["y"] - looked[1]) < 0.3 for peak in untracked["predicted"]
    )
    maps = np.load("maps.npy")
    assert maps.shape == (2, 6, 30, 40)
    assert maps[1, :, 8:24, 10:30].mean() > 10 * maps[1, :, :, :4].mean()
