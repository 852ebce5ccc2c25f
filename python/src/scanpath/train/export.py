"""Writes a model as a `clip-captioner` package. docs/models.md describes its files."""

import hashlib
import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
import torch.nn.functional as F
import yaml
from torch import Tensor, nn

from .classifier import middle
from .data import Clip
from .messages import InputError, progress
from .model import Model
from .quantise import quantise, round_to_bytes
from .recogniser import Recogniser

KIND = "clip-captioner"
# Smaller weights than this are not worth halving, and are often the ones that need their precision.
FEWEST_HALVED = 30_000
# About how many frames show how large the values in a CNN get.
CALIBRATED_ON = 24


class _Graph(nn.Module):
    def __init__(self, run: Callable[..., object], *parts: nn.Module) -> None:
        super().__init__()
        self.run, self.parts = run, nn.ModuleList(parts)

    def forward(self, *inputs: Tensor) -> object:
        return self.run(*inputs)


def _halve(graph: onnx.GraphProto) -> None:
    """Stores weights in 16 bits. ONNX Runtime widens them once, when it loads the model."""
    for weight in graph.initializer:
        values, name = onnx.numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.size >= FEWEST_HALVED and np.abs(values).max() < 6e4:
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            )


def _onnx(graph: _Graph, inputs: dict[str, Tensor], outputs: list[str], half: bool, in_bytes: bool) -> bytes:
    for name in ["torch.onnx", "onnxscript", "onnx_ir"]:
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            graph.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            # A GPU takes the frames of several windows at once.
            dynamic_shapes=(({0: "frames"},),) if "frame" in inputs else None,
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes where in whose files each node came from.
    for part in [
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.initializer,
    ]:
        part.ClearField("metadata_props")
    model.graph.ClearField("value_info")
    if in_bytes:
        quantise(model.graph)
    if half:
        _halve(model.graph)
    serialised: bytes = model.SerializeToString()
    return serialised


def _graphs(model: Model) -> Iterator[tuple[str, _Graph, dict[str, Tensor], list[str]]]:
    backbone, classifier, novelty = model.backbone.cpu(), model.classifier.cpu(), model.novelty.cpu()
    frames = model.config.frames or model.shape.frames
    frame = torch.zeros(2, *model.shape.size[::-1], 3, dtype=torch.uint8)
    # A package's classifier is given only features, so a recogniser's picture travels as further channels.
    own = classifier.backbone if isinstance(classifier, Recogniser) else None
    cells = math.prod(backbone.grid)

    def extract(frame: Tensor) -> Tensor:
        if own is None:
            return backbone.forward(frame)
        picture = own.shrunk(own.pixels(frame)).flatten(1)
        folded = F.pad(picture, (0, -picture.shape[1] % cells)).reshape(frame.shape[0], -1, *backbone.grid)
        return torch.cat([backbone(frame), folded], 1)

    def clip_of(features: Tensor) -> Tensor:
        return features[None] if own is None else features[None, :, : backbone.channels]

    def judge(features: Tensor) -> tuple[Tensor, Tensor]:
        if own is None:
            return classifier(features[None]).softmax(1), novelty(middle(features[None]))
        shape = (1, len(own.mix), own.size, own.size)
        picture = features[frames // 2, backbone.channels :].flatten()[: math.prod(shape)]
        logits, pooled = classifier(picture.reshape(shape))
        return logits.softmax(1), novelty(pooled)

    with torch.no_grad():
        features = torch.zeros(frames, *extract(frame).shape[1:])
    maps = torch.zeros(frames, *backbone.grid)

    yield "features", _Graph(extract, backbone, classifier), {"frame": frame}, ["features"]
    yield (
        "classifier",
        _Graph(judge, classifier, novelty),
        {"features": features},
        ["probabilities", "novelty"],
    )
    if (saliency := model.saliency) is not None:
        yield (
            "saliency",
            _Graph(lambda features: saliency(clip_of(features))[0][0], saliency.cpu()),
            {"features": features},
            ["maps"],
        )
    for index, captioner in enumerate(model.captioners):

        def start(features: Tensor, maps: Tensor, start: Callable[..., Tensor] = captioner.start) -> Tensor:
            return start(clip_of(features), maps[None])

        state, word = torch.zeros(1, sum(captioner.widths)), torch.zeros(1, dtype=torch.int64)
        yield (
            f"encoder-{index}",
            _Graph(start, captioner.cpu()),
            {"features": features, "maps": maps},
            ["state"],
        )
        yield (
            f"decoder-{index}",
            _Graph(captioner.step, captioner),
            {"state": state, "word": word},
            ["scores", "next"],
        )


def replaced_files(folder: Path) -> list[str]:
    """The files of the package in `folder`. It refuses a folder in which anything else would be lost."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; choose a folder for --out")
    if not any(folder.glob("*.onnx")) and not any(
        (folder / name).exists() for name in ["model.yaml", "vocabulary.txt"]
    ):
        return []
    try:
        manifest = yaml.safe_load((folder / "model.yaml").read_bytes())
        if manifest["kind"] == KIND:
            return [Path(name).name for name in manifest["files"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        pass
    raise InputError(f"{folder} holds a model that scanpath-train did not write; choose another --out")


def _rounded(graph: bytes, clips: Sequence[Clip]) -> bytes:
    model, chosen = onnx.ModelProto.FromString(graph), clips[:: max(len(clips) // CALIBRATED_ON, 1)]
    round_to_bytes(model, np.stack([clip.frames()[clip.shape.frames // 2].numpy() for clip in chosen]))
    serialised: bytes = model.SerializeToString()
    return serialised


def export(model: Model, folder: Path, about: str, trained_on: Sequence[Clip] = ()) -> None:
    """The config's `quantise` needs the clips that the model was `trained_on`."""
    config, (rows, columns) = model.config, model.backbone.grid
    files = {"vocabulary.txt": "".join(f"{word}\n" for word in model.vocabulary.words).encode()}
    for name, graph, inputs, outputs in progress(list(_graphs(model)), "exporting"):
        in_bytes = name == "classifier" and config.recogniser.enabled and config.recogniser.quantise
        files[f"{name}.onnx"] = _onnx(graph, inputs, outputs, config.half, in_bytes)
    if config.quantise:
        files["features.onnx"] = _rounded(files["features.onnx"], trained_on)
    manifest = {
        "version": 1,
        "kind": KIND,
        "name": config.name or folder.resolve().name,
        "about": config.about or about,
        "frames": config.frames or model.shape.frames,
        "size": list(model.shape.size),
        "map_size": list(model.shape.map_size),
        "grid": [columns, rows],
        "gaze": config.gaze,
        "classes": model.classes,
        "captioners": len(model.captioners),
        "longest": model.longest,
        "most_novelty": round(model.most_novelty, 6),
    }
    checksums = {"files": {name: hashlib.sha256(contents).hexdigest() for name, contents in files.items()}}
    text = yaml.safe_dump(manifest, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100)
    files["model.yaml"] = (text + yaml.safe_dump(checksums)).encode()

    # Nothing is replaced until all has been written, so a full disk leaves the old package whole.
    stale = set(replaced_files(folder)) - set(files)
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (folder / f"{name}.partial").write_bytes(contents)
    for name in files:
        (folder / f"{name}.partial").replace(folder / name)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
