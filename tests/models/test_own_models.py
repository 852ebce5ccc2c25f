"""The operator `onnx`, on small models whose results are known, and on real ones beside their publishers' code."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ALIGNED, ROOT, ffmpeg, gaze_table, graph, refusal, scanpath, shared, tap
from live_runs import BALL, LiveRun, assert_its_log_gives_the_same
from PIL import Image
from tiny_models import colour_model, model

EXAMPLE = ROOT / "examples/onnx"
IMAGENET = "mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]"
COLOURS = "op: onnx, model: model.onnx, labels: [red, green, blue]"


def constant_model(values):
    shape, numbers = ", ".join(map(str, values.shape)), ", ".join(f"{it:.4f}" for it in values.flat)
    model(
        f"(float[1, 3, 64, 64] x) => (float[{shape}] y)",
        f"y = Constant <value = float[{shape}] {{ {numbers} }}> ()",
    )


@pytest.fixture
def flag():
    """A second of 160 × 80 that is red on the left and blue on the right, with one fixation on each."""
    halves = "color=red:80x80:r=10:d=1[a];color=blue:80x80:r=10:d=1[b];[a][b]hstack,format=rgb24"
    ffmpeg(f"-filter_complex {halves} -c:v png", "video.mov")
    gaze_table((step / 200, 40 if step < 100 else 120, 40) for step in range(200))


def results(keys, **nodes):
    return tap("own", graph(**(nodes or {"video": "op: video"}), own=keys), ".")


@pytest.mark.parametrize(
    ("shape", "axes", "source"),
    [
        ("N, 3, 8, 8", "2, 3", "video"),
        ("1, 8, 8, 3", "1, 2", "video"),
        ("N, 2, 3, 8, 8", "1, 3, 4", "clips"),
        ("4, 3, 2, 8, 8", "2, 3, 4", "clips"),
    ],
)
def test_each_order_of_axes_gets_the_same_colours(flag, shape, axes, source):
    colour_model(shape, axes)
    keys = f"op: onnx, in: {source}, model: model.onnx, gives: values, mean: [0.5, 0, 0], std: [0.5, 1, 0.25]"
    rows = results(
        keys, video="op: video", clips="op: window, in: video, length: 500ms, step: 500ms, frames: 2"
    )
    assert len(rows) == (10 if source == "video" else 2)
    assert np.allclose([row["y"] for row in rows], [0, 0, 2], atol=0.03)


def test_the_crop_around_each_fixation_is_classified_and_makes_visits(flag):
    colour_model()
    nodes = ALIGNED | {"fixations": "op: fixations, in: gaze", "visits": "op: visits, in: own"}
    rows = results(f"{COLOURS}, in: {{ frames: video, fixations: fixations }}", **nodes)
    assert [(row["label"], row["x"]) for row in rows] == [("red", 0.25), ("blue", 0.75)]
    assert rows[0]["probability"] > 0.5
    assert [visit["label"] for visit in tap("visits", "graph.yaml", ".")] == ["red", "blue"]


def test_a_model_with_an_input_of_maps_gets_those_of_its_window(flag):
    body = "z = Mul(x, maps)\ny = ReduceMean <axes = [1, 3, 4], keepdims = 0> (z)"
    model("(float[N, T, 3, 8, 8] x, float[N, T, 1, 8, 8] maps) => (float[N, 3] y)", body)
    nodes = ALIGNED | {
        "attention": "op: attention, in: aligned, sigma: 8px",
        "clips": "op: window, in: attention, length: 500ms, step: 500ms, frames: 3",
    }
    assert [row["label"] for row in results(f"{COLOURS}, in: clips", **nodes)] == ["red", "blue"]


# In the model's 64 × 64, the padded picture is 32 high. These are its left half twice, and its right half.
CENTRED = np.array([[16, 32, 32, 32], [17, 32, 32, 32], [48, 32, 32, 32]])
SCORES = np.array([[0.9, 0.1, 0], [0.8, 0, 0], [0, 0, 0.7]])


@pytest.mark.parametrize(
    "output",
    [
        np.hstack([CENTRED, SCORES]).T,
        np.hstack([CENTRED, np.ones((3, 1)), SCORES]),
        np.array([[0, 16, 32, 48, 0.9, 0], [32, 16, 64, 48, 0.7, 2], [0, 0, 0, 0, 0, 0]]),
    ],
    ids=["yolov8", "yolov5", "nms"],
)
def test_yolos_boxes_are_placed_in_the_whole_frame_and_are_areas(flag, output):
    constant_model(output[None])
    nodes = ALIGNED | {"looks": "op: areas, in: { stream: gaze, shapes: own }"}
    rows = results(f"{COLOURS}, in: video, gives: boxes, fit: pad", **nodes)
    places = [(row["label"], row["left"], row["top"], row["width"], row["height"]) for row in rows]
    assert places == [("red", 0, 0, 0.5, 1), ("blue", 0.5, 0, 0.5, 1)] * 10
    assert [sample["label"] for sample in tap("looks", "graph.yaml", ".")] == ["red"] * 100 + ["blue"] * 100

    nodes = {"video": "op: video", "cropped": "op: crop, in: video, at: [80, 40], size: [80, 40]"}
    first = results(f"{COLOURS}, in: cropped, gives: boxes, fit: pad", **nodes)[0]
    assert [first[key] for key in ["left", "top", "width", "height"]] == [0.5, 0.5, 0.25, 0.5]
    nothing = results(f"{COLOURS}, in: video, gives: boxes, threshold: 0.95")
    assert [row["label"] for row in nothing] == [None] * 10


@pytest.mark.parametrize(
    ("shape", "keys", "fault"),
    [
        ("N, 3, 8, 8", "size: [9, 9]", "the model takes 8 × 8"),
        ("N, 3, H, W", "top: 2", "bad `size` in node `own`: it is needed"),
        ("N, 3, 8, 8", "labels: [a, b]", "there are 2 labels, and the model's output `y` [any, 3] has 3"),
        ("N, 3, 8, 8", "gives: boxes, labels: [a]", "not the outputs of a DETR or a YOLO"),
        ("N, 3, 8, 8", "threshold: 0.2", "it has no effect"),
        ("N, 5, 8, 8", "top: 1", "no batch of pictures"),
        ("N, 4, 3, 8, 8", "top: 1", "takes windows here"),
    ],
)
def test_check_compares_the_keys_with_the_model(shape, keys, fault):
    colour_model(shape)
    assert fault in refusal(
        "check", graph(video="op: video", own=f"op: onnx, in: video, model: model.onnx, {keys}")
    )


def test_a_file_that_is_no_model_is_refused_and_labels_are_read_as_they_are_saved(flag):
    Path("model.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "is no ONNX model" in refusal("check", graph(video="op: video", own=f"{COLOURS}, in: video"))
    colour_model()
    Path("config.json").write_text(
        json.dumps({"id2label": {"2": "blue", "0": "red", "1": "green"}, "other": 1})
    )
    Path("labels.lst").write_bytes("red\r\ngreen \r\nblue\r\n\r\n".encode("utf-8-sig"))
    for labels in ["config.json", "labels.lst"]:
        rows = results(f"op: onnx, in: video, model: model.onnx, labels: {labels}, top: 3")
        assert rows[2]["label"] == "green"


def test_a_live_run_sheds_what_the_model_is_too_slow_for_and_its_log_gives_the_same():
    slow = "\n".join(f"x{step + 1} = MatMul(x{step}, x0)\ny{step} = Tanh(x{step + 1})" for step in range(4))
    body = f"{slow}\ny = ReduceMean <axes = [2, 3], keepdims = 0> (y3)"
    model("(float[N, 3, 1200, 1200] x0) => (float[N, 3] y)", body)
    camera = BALL.replace("10/1", "100/1")
    nodes = {"video": f'op: video, pipeline: "{camera}"', "own": f"{COLOURS}, in: video"}
    files = {"table": "op: write, in: own, path: own.csv", "log": "op: write, in: video, path: run.mcap"}
    with LiveRun(graph(**nodes, **files), taps=["own"]) as run:
        run.more("own", 4)
    assert run.dropped("own") > 0
    assert_its_log_gives_the_same("own.csv")


def photographs(size, count):
    """Real photographs at `size`, as a video with one in each frame."""
    pictures = [
        Image.open(path).convert("RGB").resize(size) for path in sorted(shared("coco").rglob("*.jpg"))[:count]
    ]
    for number, picture in enumerate(pictures):
        picture.save(f"{number}.png")
    ffmpeg("-r 1 -i %d.png -c:v png", "video.mov")
    for number in range(count):
        Path(f"{number}.png").unlink()
    return pictures


def exported(kind):
    script = runpy.run_path(str(EXAMPLE / "export.py"))
    script["export"](kind, Path())
    return script[kind]()


def test_resnet_gives_what_timm_gives():
    import timm

    pictures = photographs((224, 224), 8)
    network, labels, *_ = exported("classifier")
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network) | {"crop_pct": 1})
    expected = [network.eval()(prepare(picture)[None]).softmax(1)[0].detach().max(0) for picture in pictures]
    rows = results(f"op: onnx, in: video, model: classifier.onnx, labels: classifier.txt, {IMAGENET}")
    assert [row["label"] for row in rows] == [labels[best] for _, best in expected]
    assert np.allclose([row["probability"] for row in rows], [share for share, _ in expected], atol=1e-4)

    gaze_table((step / 100, 112, 112) for step in range(100))
    scanpath("run", shutil.copy(EXAMPLE / "classify.yaml", "."), ".", "--out", "out")
    assert pd.read_csv("out/classes.csv").label.isin(labels).tolist() == [True]


def test_detr_gives_what_transformers_gives_and_its_boxes_label_fixations():
    from transformers import AutoImageProcessor

    pictures = photographs((640, 480), 2)
    network, labels, *_ = exported("detector")
    processor = AutoImageProcessor.from_pretrained("facebook/detr-resnet-50", do_resize=False)
    outputs = network(**processor(pictures, return_tensors="pt"))
    found = processor.post_process_object_detection(outputs, threshold=0.9)
    expected = [
        (
            labels[one["labels"][index]],
            [one["scores"][index].item(), *one["boxes"][index].clamp(0, 1).tolist()],
        )
        for one in found
        for index in one["scores"].argsort(descending=True)
    ]
    in_first = expected[: len(found[0]["scores"])]
    name, (_, left, top, right, bottom) = min(
        in_first, key=lambda it: (it[1][3] - it[1][1]) * (it[1][4] - it[1][2])
    )
    gaze_table((step / 100, 320 * (left + right), 240 * (top + bottom)) for step in range(90))
    scanpath("run", shutil.copy(EXAMPLE / "detect.yaml", "."), ".", "--out", "out")
    boxes = pd.read_csv("out/boxes.csv").eval("right = left + width").eval("bottom = top + height")
    assert list(boxes.label) == [label for label, _ in expected]
    assert np.allclose(
        boxes[["probability", "left", "top", "right", "bottom"]], [it for _, it in expected], atol=1e-3
    )
    assert list(pd.read_csv("out/looks.csv").label) == [name]
