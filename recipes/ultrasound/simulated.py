"""Gives the bundled model its `detail.onnx`, which tells the simulator's pictures from all others.

The captioners have learnt landmarks only from the simulator, so any other picture gets the plain caption.
"""

import csv
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import yaml
from numpy.typing import NDArray
from PIL import Image
from prepare import PLANES, ROOT, SCANPATH, plain_caption
from sklearn.linear_model import LogisticRegression

PACKAGE = ROOT / "models/ultrasound"
SIZES = ["320x240", "480x360", "640x360", "960x720"]
# The channels after these hold the recogniser's picture.
CHANNELS = 256
# Where the limit lies between the most simulator-like real still, at 0, and the least such cartoon, at 1.
LIMIT = 0.75

Vectors = NDArray[np.float32]


def simulated() -> Iterator[Image.Image]:
    binary = os.environ.get("SCANPATH_BINARY", SCANPATH)
    for seed, size in enumerate(2 * SIZES, 1500):
        with tempfile.TemporaryDirectory() as scan:
            options = [f"--seed={seed}", f"--size={size}", "--length=56s"]
            subprocess.run([binary, "synth", scan, *options], check=True)
            frames = f"ffmpeg -v error -i {scan}/video.mp4 -r 1 {scan}/%03d.png"
            subprocess.run(frames.split(), check=True)
            yield from map(Image.open, sorted(Path(scan).glob("*.png")))


def real() -> Iterator[Image.Image]:
    with (PLANES / "labels.csv").open() as file:
        yield from (
            Image.open(PLANES / row["file"]) for row in csv.DictReader(file) if row["split"] == "train"
        )


def pooled(pictures: Iterable[Image.Image], size: tuple[int, int]) -> Vectors:
    cnn = onnxruntime.InferenceSession(PACKAGE / "features.onnx")
    frames = (np.asarray(picture.convert("RGB").resize(size, Image.Resampling.BOX)) for picture in pictures)
    return np.stack([cnn.run(None, {"frame": frame[None]})[0][0, :CHANNELS].mean((1, 2)) for frame in frames])


def graph(weights: Vectors, bias: float, frames: int) -> bytes:
    """It scores the middle frame, as the classifier does."""
    shape = onnxruntime.InferenceSession(PACKAGE / "classifier.onnx").get_inputs()[0].shape
    constants = {
        "starts": np.array([frames // 2, 0]),
        "ends": np.array([frames // 2 + 1, CHANNELS]),
        "cells": np.array([2, 3]),
        "weights": weights.astype(np.float32),
        "bias": np.array([bias], np.float32),
    }
    node, port = onnx.helper.make_node, onnx.helper.make_tensor_value_info
    nodes = [
        node("Slice", ["features", "starts", "ends"], ["middle"]),
        node("ReduceMean", ["middle", "cells"], ["pooled"], keepdims=0),
        node("MatMul", ["pooled", "weights"], ["product"]),
        node("Add", ["product", "bias"], ["detail"]),
    ]
    scorer = onnx.helper.make_graph(
        nodes,
        "detail",
        [port("features", onnx.TensorProto.FLOAT, shape)],
        [port("detail", onnx.TensorProto.FLOAT, [1])],
        [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = onnx.helper.make_model(scorer, opset_imports=[onnx.helper.make_opsetid("", 20)], ir_version=10)
    serialised: bytes = model.SerializeToString()
    return serialised


if __name__ == "__main__":
    manifest = yaml.safe_load((PACKAGE / "model.yaml").read_bytes())
    cartoons, stills = (pooled(pictures, tuple(manifest["size"])) for pictures in [simulated(), real()])
    is_cartoon = np.arange(len(cartoons) + len(stills)) < len(cartoons)
    weights = LogisticRegression(max_iter=1000).fit(np.concatenate([cartoons, stills]), is_cartoon).coef_[0]
    highest, lowest = (stills @ weights).max(), (cartoons @ weights).min()
    print(f"real stills score up to {highest:.1f}, and simulated frames from {lowest:.1f}")
    detail = graph(weights, -(highest + LIMIT * (lowest - highest)), manifest["frames"])
    (PACKAGE / "detail.onnx").write_bytes(detail)
    files = manifest.pop("files") | {"detail.onnx": hashlib.sha256(detail).hexdigest()}
    manifest["plain_caption"] = plain_caption("{class}")
    text = yaml.safe_dump(manifest, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100)
    (PACKAGE / "model.yaml").write_text(text + yaml.safe_dump({"files": files}))
