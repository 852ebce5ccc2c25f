"""`label` from names and examples, and the graph `looks`, on real photographs and a real wearer."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SCANPATH, ffmpeg, graph, lines, refusal, scanpath, shared, video
from sklearn.metrics import cohen_kappa_score

sys.path.append(str(ROOT / "recipes/looks"))
import osie  # noqa: E402
import slides  # noqa: E402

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


def test_the_vectors_of_pictures_and_texts_are_those_of_transformers():
    import onnxruntime
    import torch
    from tokenizers import Tokenizer
    from transformers import AutoModel

    folder = Path(scanpath("models", "pull", "siglip2-base").stdout.strip())

    def ours(graph, **inputs):
        return onnxruntime.InferenceSession(folder / f"{graph}.onnx").run(None, inputs)[0]

    pixels = np.random.default_rng(1).uniform(-1, 1, (3, 224, 224)).astype(np.float32)
    tokens = Tokenizer.from_file(str(folder / "tokenizer.json")).encode("a photo of a 瓶.").ids
    tokens = np.array(tokens + [0] * (64 - len(tokens)))
    model = AutoModel.from_pretrained(folder)
    with torch.no_grad():
        patches = model.vision_model(torch.from_numpy(pixels)[None]).last_hidden_state
        # With one patch to attend to, SigLIP's own head pools nothing.
        vector = model.vision_model.head(patches[:, 7:8])
        text = model.text_model(torch.from_numpy(tokens)[None]).pooler_output
    np.testing.assert_allclose(ours("picture", pixels=pixels), patches[0], atol=5e-3)
    np.testing.assert_allclose(ours("head", pooled=patches[0, 7:8].numpy()), vector, atol=2e-3)
    np.testing.assert_allclose(ours("text", tokens=tokens), text, atol=2e-3)


@pytest.mark.parametrize(
    ("model", "graph", "side"),
    [("siglip2-base", "picture", 224), ("dinov2-small", "patches", 196)],
)
def test_in_8_bits_the_features_of_a_photograph_point_the_same_way(model, graph, side):
    import cv2
    import onnxruntime

    photograph = cv2.resize(cv2.imread(str(min(shared("coco").rglob("*.jpg")))), (side, side))
    pixels = (photograph[..., ::-1].transpose(2, 0, 1) / 127.5 - 1).astype(np.float32)
    folder = Path(scanpath("models", "pull", model).stdout.strip())
    exact, rounded = (
        onnxruntime.InferenceSession(folder / f"{graph}{suffix}.onnx").run(None, {"pixels": pixels})[0]
        for suffix in ["", "-8bit"]
    )
    cosines = (exact * rounded).sum(1) / np.linalg.norm(exact, axis=1) / np.linalg.norm(rounded, axis=1)
    assert cosines.mean() > 0.97


def test_names_and_five_examples_label_other_photographs_and_leave_the_rest_alone(monkeypatch):
    """A few pictures show that it works. `make accuracy` measures how well."""
    shared("osie")
    monkeypatch.setattr(slides, "SCANPATH", SCANPATH)
    for_choosing, unseen = osie.halves()
    some = slides.timed(unseen[unseen.picture.isin(sorted(set(unseen.picture))[::10]) & (unseen.viewer <= 3)])
    slides.run(some, Path(), choices="[face, text, food]")
    from_names = slides.labelled(some, Path())
    scanpath("label", ".", "--examples", slides.draw_examples(for_choosing, 0, Path("examples.csv")))
    for looks in [from_names, slides.labelled(some, Path())]:
        assert cohen_kappa_score(looks.on, looks.label) > 0.5
        assert (looks.label[looks.on == "none"] == "none").mean() > 0.6
        is_right = looks.label == looks.on
        assert looks.probability[is_right].mean() > looks.probability[~is_right].mean()


def test_things_that_are_not_among_the_choices_get_no_label():
    """The wearer looks at a bottle."""
    recording = sorted(shared("recordings/tobii3").iterdir())[0]
    scanpath("run", "looks", recording, "--set", "choices=[phone, tree, window]")
    assert pd.read_csv("looks.csv").label.isna().mean() > 0.8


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
        ("picture,x,y,label\na.png,5,5,", "examples.csv: it has no rows with a `label`"),
        ("picture,x,y,label\na.png,5,5,None", "all the examples are `none`"),
        ("picture,x,y,label\na.png,5,,a", "examples.csv:2: a picture needs both"),
        ("picture,x,y,label\na.png,five,5,a", "examples.csv:2: column `x`"),
        ("picture,x,y,label\n,5,5,a", "examples.csv:2: the row names no picture"),
        ("picture,x,y,label\nb.png,5,5,a", "examples.csv:2: b.png"),
        (
            "picture,x,y,label\nevents.csv,5,5,a",
            "examples.csv:2: events.csv: it cannot be read as a BMP, PNG",
        ),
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
    Path("results").mkdir()
    shutil.copy(ROOT / "tests/fixtures/labelled-v1/p01/features.bin", "results")
    scanpath("run", "looks", shared("recordings/neon"), "--set", "areas=areas.yaml", "--out", "results")
    looks = pd.read_csv("results/looks.csv", keep_default_na=False)
    assert looks.label.tolist() == ["low" if y > 0.67 else "" for y in looks.y]
    scanpath("report", "results")
    metrics = pd.read_csv("report/metrics.csv", keep_default_na=False).set_index("label")
    assert metrics.fixations.to_dict() == looks.label.value_counts().to_dict()
    assert "no features.bin" in refusal("find", "phone", "results")


def test_a_vision_language_model_chooses_and_names(monkeypatch):
    shared("osie")
    monkeypatch.setattr(slides, "SCANPATH", SCANPATH)
    faces = osie.halves()[0].query("on == 'face'")
    face = faces[faces.picture == faces.picture.mode()[0]]
    middle = face.iloc[[np.hypot(face.x - face.x.median(), face.y - face.y.median()).argmin()]]
    twice = slides.timed(pd.concat([middle, middle]))
    slides.run(twice[:1], Path(), choices="[car, face, tree]", model="smolvlm-256m")
    chosen = slides.labelled(twice[:1], Path())
    assert chosen.label.tolist() == ["face"]
    assert 1 / 4 < chosen.probability.item() <= 1
    slides.run(twice, Path(), model="smolvlm-256m")
    named = slides.labelled(twice, Path())
    assert named.label[0] == named.label[1] != "none"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (["choices=[none]"], "from 1 to 1000 names"),
        (["model=smolvlm-256m", f"choices={[f'a{number}' for number in range(26)]}"], "among 25 names"),
        (["choices=[phone, Phone]"], "`Phone` twice"),
        (["model=smolvlm-256m", "examples=a.csv"], "`examples` need an `image-text` model"),
        (["examples=a.csv", "endpoint=http://localhost", "model=mine"], "only `choices` and free words"),
        (["model=whisper-tiny"], "vision-language"),
    ],
)
def test_check_refuses_settings_that_cannot_label(settings, said):
    assert said in scanpath("check", "looks", *(f"--set={one}" for one in settings), status=2).stderr
