"""`label` from examples, and the graph `looks`, on real photographs and a real wearer."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SCANPATH, ffmpeg, graph, lines, refusal, scanpath, shared, video

sys.path.append(str(ROOT / "recipes/looks"))
import osie  # noqa: E402

from examples import draw  # noqa: E402

LABELLING = {
    "video": "op: video",
    "events": "op: events",
    "cropped": "op: crop, in: video",
    "looks": "op: label, in: { frames: cropped, fixations: events }, examples: examples.csv",
}


def test_the_features_are_those_of_transformers():
    import onnxruntime
    import torch
    from transformers import AutoModel

    folder = Path(scanpath("models", "pull", "dinov2-small").stdout.strip())
    pixels = np.random.default_rng(1).normal(size=(3, 70, 126)).astype(np.float32)
    (ours,) = onnxruntime.InferenceSession(folder / "patches.onnx").run(None, {"pixels": pixels})
    with torch.no_grad():
        theirs = AutoModel.from_pretrained(folder)(torch.from_numpy(pixels)[None]).last_hidden_state[0, 1:]
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_five_examples_of_a_kind_label_other_photographs(monkeypatch):
    shared("osie")
    monkeypatch.setattr(osie, "SCANPATH", SCANPATH)
    for_choosing, unseen = osie.halves()
    some = unseen[unseen.picture.isin(sorted(set(unseen.picture))[::7])]
    looks = osie.labelled(some, Path(), examples=draw(for_choosing, 0, Path("examples.csv")))
    assert np.mean(list(osie.shares_right(looks).values())) > 0.85
    assert (looks.label[looks.on == ""] == "").mean() > 2 * (looks.label[looks.on != ""] == "").mean()
    assert (
        looks.probability[looks.label == looks.on].mean() > looks.probability[looks.label != looks.on].mean()
    )


def test_one_moment_of_a_wearer_labels_the_other_looks_at_that_thing_and_no_others():
    neon = shared("recordings/neon")
    Path("examples.csv").write_text(f"recording,time,label\n{neon},1.8,phone\n")
    scanpath("run", "looks", neon, "--set", "examples=examples.csv")
    looks = pd.read_csv("looks.csv", keep_default_na=False)
    # The phone is in the picture's lowest third, and the trees are above it.
    assert looks.label.tolist() == ["phone" if y > 0.67 else "" for y in looks.y]
    assert set(looks.label) == {"phone", ""}
    assert Path("heat.png").exists()


def test_fixations_from_a_table_are_labelled_in_the_crop_and_not_outside_it():
    ffmpeg(
        "-f lavfi -i smptebars=s=160x120 -f lavfi -i mandelbrot=s=160x120 -lavfi hstack -frames:v 1", "a.png"
    )
    ffmpeg("-loop 1 -t 1 -i a.png -vf pad=420:120:100:0 -pix_fmt yuv420p", "video.mp4")
    Path("recording.yaml").write_text("version: 1\nvideo: { crop: { at: [100, 0], size: [320, 120] } }\n")
    Path("examples.csv").write_text(
        "Picture;X;Y;Label\na.png;80,5;40;Bars\n\na.png;240;60;blot\na.png;60;30;bars\n"
    )
    Path("events.csv").write_text("start,end,x,y\n0,0.2,340,60\n0.2,0.4,180,40\n0.4,0.6,50,60\n5,6,180,40\n")
    done = scanpath("run", graph(**LABELLING), ".", "--tap", "looks")
    assert [row["label"] for row in lines(done.stdout)] == ["blot", "Bars", None, None]
    assert "1 fixations no label, since they are off the picture" in done.stderr
    assert "1 fixations no label, since no frame was shown" in done.stderr


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("picture,x,label\na.png,5,a", "examples.csv: it needs the columns"),
        ("picture,x,y,label", "examples.csv: it has no rows"),
        ("picture,x,y,label\na.png,5,5,a\na.png,5,5,", "examples.csv:3: the row has no `label`"),
        ("picture,x,y,label\na.png,5,,a", "examples.csv:2: a picture needs both"),
        ("picture,x,y,label\na.png,five,5,a", "examples.csv:2: column `x`"),
        ("picture,x,y,label\n,5,5,a", "examples.csv:2: the row names no picture"),
        ("picture,x,y,label\nb.png,5,5,a", "examples.csv:2: b.png"),
        ("picture,x,y,label\nevents.csv,5,5,a", "examples.csv:2: events.csv: it cannot be read as a PNG"),
        ("picture,x,y,label\na.png,500,5,a", "examples.csv:2: a.png: the place 500, 5 is outside"),
        ("picture,x,y,label\na.png,0.5,0.25,a", "examples.csv:2: `x` and `y` look like fractions"),
        ("recording,time,label\n.,9,a", "it has no gaze at 9"),
        ("recording,time,label\nnowhere,1,a", "examples.csv:2: nowhere"),
    ],
)
def test_a_bad_example_is_refused_with_its_line(rows, said):
    ffmpeg(f"-i {video(seconds=0.2)} -frames:v 1", "a.png")
    Path("events.csv").write_text("start,end,x,y\n0,0.1,5,5\n")
    Path("gaze.csv").write_text("time,x,y\n0,5,5\n0.1,5,5\n")
    Path("examples.csv").write_text(rows + "\n")
    assert said in refusal("run", graph(**LABELLING), ".").replace("./", "")


def test_areas_label_a_wearers_fixations_and_the_report_counts_them():
    low = "{ name: low, rectangle: { at: [0, 0.67], size: [1, 0.33] } }"
    Path("areas.yaml").write_text(f"version: 1\nsize: [1, 1]\nareas: [{low}]\n")
    scanpath("run", "looks", shared("recordings/neon"), "--set", "areas=areas.yaml", "--out", "results")
    looks = pd.read_csv("results/looks.csv", keep_default_na=False)
    assert looks.label.tolist() == ["low" if y > 0.67 else "" for y in looks.y]
    scanpath("report", "results")
    metrics = pd.read_csv("report/metrics.csv", keep_default_na=False).set_index("label")
    assert metrics.fixations.to_dict() == looks.label.value_counts().to_dict()


def test_a_model_chooses_and_names_without_examples(monkeypatch):
    """The small model shows the wiring. `make accuracy` measures the usual one."""
    shared("osie")
    monkeypatch.setattr(osie, "SCANPATH", SCANPATH)
    fixations = osie.halves()[0]
    faces = fixations[fixations.on == "face"]
    face = faces[faces.picture == faces.picture.mode()[0]]
    middle = face.iloc[[np.hypot(face.x - face.x.median(), face.y - face.y.median()).argmin()]]
    chosen = osie.labelled(middle, Path(), choices="[car, face, tree]", model="smolvlm-256m")
    assert chosen.label.tolist() == ["face"]
    assert 1 / 3 < chosen.probability.item() <= 1
    named = osie.labelled(pd.concat([middle, middle], ignore_index=True), Path(), model="smolvlm-256m")
    assert named.label[0] == named.label[1] != ""


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (["choices=[phone]"], "from 2 to 26 names"),
        (["choices=[phone, Phone]"], "`Phone` twice"),
        (["choices=[a, b]", "examples=a.csv"], "give only one of the two"),
        (["examples=a.csv", "endpoint=http://localhost", "model=mine"], "only `choices` and free words"),
        (["model=whisper-tiny"], "vision-language"),
    ],
)
def test_check_refuses_settings_that_cannot_label(settings, said):
    assert said in scanpath("check", "looks", *(f"--set={one}" for one in settings), status=2).stderr
