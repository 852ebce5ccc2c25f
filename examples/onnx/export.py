"""Saves a classifier or a detector from the Hugging Face Hub as ONNX, with its labels.

    pip install timm transformers onnxscript
    python export.py classifier FOLDER

The classifier is ResNet-18, trained on ImageNet. The detector is DETR, trained on COCO. Both know everyday
photographs only.
"""

import sys
from pathlib import Path
from typing import Any

import torch


def classifier() -> tuple[Any, list[str], list[str], tuple[int, int]]:
    import timm
    from timm.data.imagenet_info import ImageNetInfo

    names = ImageNetInfo()
    labels = [names.index_to_description(index).split(",")[0] for index in range(1000)]
    return timm.create_model("resnet18.a1_in1k", pretrained=True), labels, ["logits"], (224, 224)


def detector() -> tuple[Any, list[str], list[str], tuple[int, int]]:
    from transformers import AutoModelForObjectDetection

    model = AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    labels = [model.config.id2label[index] for index in range(model.config.num_labels)]
    return model, labels, ["logits", "pred_boxes"], (480, 640)


def export(kind: str, folder: Path) -> None:
    model, labels, outputs, size = {"classifier": classifier, "detector": detector}[kind]()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{kind}.txt").write_text("\n".join(labels) + "\n")
    picture = torch.zeros(1, 3, *size)
    path = folder / f"{kind}.onnx"
    torch.onnx.export(
        model.eval(), (picture,), path, input_names=["pixels"], output_names=outputs, verbose=False
    )


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
