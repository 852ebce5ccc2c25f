"""`scanpath-train`, and its packages under `scanpath run`."""

import csv
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from helpers import ROOT, SMALL, clips, graph, lines, refusal, scanpath, tap, video
from scanpath.train import cli, config, data
from scanpath.train.commands import open_device
from scanpath.train.export import export
from scanpath.train.features import extract
from scanpath.train.training import Training

TINY = str(ROOT / "tests/fixtures/training-v1.yaml")
COMMAND = [Path(sys.executable).with_name("scanpath-train"), TINY]
DEVICE = open_device("auto")
BRIEF = {"classifier.epochs": 1, "captioner.epochs": 2}
RECOGNISER = {
    "enabled": True,
    "backbone": {"name": "test_vit", "pretrained": False, "stage": 0, "size": 48},
    "augment": {"rotate": 0, "mirror": False},
    "fixed": ["model.pos_embed"],
    "decoys": 0,
    "epochs": 10,
    "quantise": True,
}


def trained(data_set, changes, preset=TINY, work="work", count=None):
    settings = config.load(preset).changed({"data": [data_set], **changes}, "")
    return Training(settings, data.read([data_set])[:count], Path(work), DEVICE).run()


def train(*arguments):
    with patch.object(sys, "argv", ["scanpath-train", *map(str, arguments)]):
        return cli.main()


def history(folder):
    return list(csv.DictReader((folder / "history.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    "changes",
    [
        {"gaze": "RG", "tuning": {"enabled": True, "epochs": 2, "fixed": "conv1"}, "recogniser": RECOGNISER},
        {"gaze": "PG", "video": {"pool": "flatten", "reduce": None}, "features.augmented": 1},
        {"gaze": "GL", "frames": 1, "backbone.grey": False, "features.cache": False},
    ],
    ids=lambda changes: changes["gaze"],
)
def test_rust_gives_the_words_of_pytorch(scans, data_set, changes):
    model = trained(
        data_set,
        changes
        | {"captioner": {"epochs": 60, "patience": 60, "shared": "tuning" not in changes}, "validation": 0},
    )
    own = [clip for clip in data.read([data_set]) if clip.recording == "scan-0"]
    export(model, Path("model"), "a test")
    inputs = [extract(model.backbone, clip, model.config) for clip in own]
    for beam in [1, 3]:
        served = tap(
            "captions",
            "ultrasound",
            scans / "scan-0",
            *SMALL,
            "--set=captions.model=./model",
            f"--set=captions.beam={beam}",
            "--device=cpu",
        )
        served = {caption["start"]: caption for caption in served}
        for clip, (features, maps) in zip(own, inputs, strict=True):
            label, words = model.caption(features, maps, beam, clip)
            caption = served[clip.start]
            assert words
            assert (caption["class"], caption["text"].split()) == (
                label,
                [word for word, _ in words],
            )
            found = [word["probability"] for word in caption["words"]]
            np.testing.assert_allclose(found, [probability for _, probability in words], atol=0.001)
    assert max(len(caption["words"]) for caption in served.values()) > 3
    assert str(ROOT).encode() not in b"".join(path.read_bytes() for path in Path("model").iterdir())


def test_a_run_that_is_stopped_goes_on_to_the_same_model(data_set):
    changes = [
        "--data",
        data_set,
        "--set",
        "captioner.epochs=60",
        "--set",
        "captioner.patience=60",
        "--set",
        "classifier.epochs=1",
    ]
    with subprocess.Popen([*COMMAND, *changes], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(Path().glob("model.work/stages/captioner-*/checkpoint.pt")):
            pass
        process.send_signal(signal.SIGINT)
        assert "goes on" in process.stderr.read()
        assert process.wait() == 130
    [stopped] = Path().glob("model.work/stages/captioner-*")
    assert len(history(stopped)) < 60
    same = {"captioner": {"epochs": 60, "patience": 60}, "classifier.epochs": 1}
    resumed, unbroken = (trained(data_set, same, work=work) for work in ["model.work", "other"])
    assert resumed.stages["captioner"].name == stopped.name
    assert history(stopped) == history(unbroken.stages["captioner"])
    torch.testing.assert_close(
        resumed.captioners[0].state_dict(), unbroken.captioners[0].state_dict(), rtol=0, atol=0
    )


def test_training_stops_when_validation_no_longer_improves(data_set):
    model = trained(
        data_set, BRIEF | {"captioner.epochs": 500, "captioner.patience": 3, "captioner.schedule": "constant"}
    )
    losses = [float(row["validation"]) for row in history(model.stages["captioner"])]
    assert len(losses) == losses.index(min(losses)) + 1 + 3
    assert min(losses) < losses[0]


@pytest.mark.parametrize("frames", [12, 1])
def test_each_curriculum_trains_a_model_of_its_own(data_set, frames):
    runs = {}
    for name in ["NC", "DC", "I1-CF-DC", "T1-CF-DC", "adaptive"]:
        model = trained(
            data_set, BRIEF | {"frames": frames, "captioner.curriculum": name, "captioner.batch": 2}
        )
        runs[name] = history(model.stages["captioner"])
    assert [row["w1"] for row in runs["I1-CF-DC"]] == ["1.0", "0.9"]
    first, second = runs["adaptive"]
    assert second["w1"] == ("0.4" if float(first["meaning"]) > float(first["wording"]) else "0.6")
    assert len({runs[name][0]["training"] for name in ["NC", "DC", "I1-CF-DC", "T1-CF-DC"]}) == 4


def test_the_papers_config_trains_with_random_weights(data_set):
    brief = {f"{stage}.epochs": 1 for stage in ["tuning", "classifier", "saliency", "captioner"]}
    small = {"backbone": {"pretrained": False, "size": 32}, "frames": 2, "gaze": "PG", "validation": 0}
    model = trained(data_set, brief | small, "paper", count=2)
    assert (model.backbone.channels, model.backbone.grid) == (512, [2, 2])
    assert len(model.captioners) == 2
    assert (
        model.caption(*extract(model.backbone, data.read([data_set])[0], model.config), 3)[0] in model.classes
    )


def test_evaluation_leaves_each_recording_out(data_set, capsys):
    variants = "evaluation.variants={GL: {gaze: GL}, RG: {}}"
    options = [f"--set={key}={value}" for key, value in BRIEF.items()] + [
        "--set",
        variants,
        "--set=evaluation.keep_back=scan-3",
    ]
    assert train(TINY, "--evaluate", "--data", data_set, *options) == 0
    captions = lines(Path("evaluation/captions-RG.jsonl").read_text())
    assert [(line["recording"], line["start"]) for line in captions] == [
        (clip["recording"], clip["start"]) for clip in clips(data_set)
    ]
    assert all(
        line["fold"] == {"scan-3": "kept back"}.get(line["recording"], line["recording"]) for line in captions
    )

    with open("evaluation/scores.csv") as file:
        rouge = [
            float(row["rouge_l"])
            for row in csv.DictReader(file)
            if (row["variant"], row["part"]) == ("RG", "All clips")
        ]
    Path("fold.jsonl").write_text(
        "\n".join(json.dumps(line) for line in captions if line["fold"] == "scan-0")
    )
    assert len(rouge) == 3
    assert rouge[0] == json.loads(scanpath("score", "fold.jsonl", "--json").stdout)["rouge_l"]
    tables = capsys.readouterr().out
    assert f"{np.mean(rouge):.2f} ± {np.std(rouge, ddof=1):.2f}" in tables
    assert all(f"## {part}" in tables for part in ["The harder half", "Class heart", "Kept back"])
    assert Path("evaluation/curves-GL.png").stat().st_size > 5000


def test_bad_input_is_refused_by_name(data_set, capsys):
    def refused(*arguments):
        assert train(TINY, *arguments) == 2
        return capsys.readouterr().err

    assert "dataset is not a data set" in refused()
    shutil.copytree(data_set, "dataset")
    assert "no model `resnet19`" in refused("--set", "backbone.name=resnet19")
    assert "cannot use cuda:99" in refused("--device", "cuda:99")
    assert "shares its name" in refused("--evaluate", "--set", f"evaluation.test={data_set}")
    Path("model").mkdir()
    Path("model/mine.onnx").touch()
    assert "did not write" in refused()
    damaged = Path("dataset", clips("dataset")[0]["file"])
    damaged.write_bytes(damaged.read_bytes()[:500])
    assert f"{damaged}: it is damaged" in refused("--out", "other")
    Path("dataset/dataset.json").write_text('{"version": 2}')
    assert "version 2" in refused("--out", "other")


def test_the_command_turns_a_data_set_of_version_1_into_a_model():
    fixture = ROOT / "tests/fixtures/dataset-v1"
    assert train(TINY, "--data", fixture, "--set", "half=true", "--set", "quantise=true") == 0
    assert captions_of("model")[0]["model"] == "tiny"
    assert b"QuantizeLinear" in Path("model/features.onnx").read_bytes()
    assert Path("model.work/curves.png").exists()


def captioning(package):
    nodes = {
        "video": "op: video",
        "clips": "op: window, in: video",
        "captions": f"op: caption, in: clips, model: {Path(package).resolve()}",
    }
    return graph(**nodes), "--video", video()


def captions_of(package):
    return tap("captions", *captioning(package))


def test_a_package_of_version_1_opens():
    [caption] = captions_of(ROOT / "tests/fixtures/clip-captioner-v1")
    assert caption["class"] in ["abdomen", "head", "heart", "spine"]
    assert "the" in caption["text"]


@pytest.mark.parametrize(
    "name, change, fault",
    [
        (
            "encoder-0.onnx",
            lambda old: old[:-1] + bytes([old[-1] ^ 1]),
            "encoder-0.onnx: the model package is damaged",
        ),
        ("vocabulary.txt", None, "vocabulary.txt: the model package is damaged"),
        ("model.yaml", lambda old: old.replace(b"version: 1", b"version: 2"), "needs an update"),
        ("model.yaml", lambda old: old.replace(b"abdomen, ", b""), "does not agree with model.yaml"),
        (
            "model.yaml",
            lambda old: old[: old.index(b"  features.onnx")],
            "model.yaml does not list it",
        ),
    ],
)
def test_a_damaged_or_newer_package_is_refused_by_name(name, change, fault):
    path = Path(shutil.copytree(ROOT / "tests/fixtures/clip-captioner-v1", "broken"), name)
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    assert fault in refusal("run", *captioning("broken"))
