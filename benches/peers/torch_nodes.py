"""The models of examples/onnx in PyTorch, as a user would write them for a `python` node."""

from typing import Any

import timm
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForObjectDetection


class Classifier:
    def __init__(self) -> None:
        self.model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
        data: Any = timm.data
        self.prepare = data.create_transform(**data.resolve_model_data_config(self.model))

    def __call__(self, frame: Any) -> dict[str, float]:
        with torch.inference_mode():
            scores = self.model(self.prepare(Image.fromarray(frame.pixels))[None])
        probability, best = scores.softmax(1)[0].max(0)
        return {"label": int(best), "probability": float(probability)}


class Detector:
    def __init__(self) -> None:
        name = "facebook/detr-resnet-50"
        processors: Any = AutoImageProcessor
        self.model = AutoModelForObjectDetection.from_pretrained(name).eval()
        self.processor = processors.from_pretrained(name, size={"height": 480, "width": 640})

    def __call__(self, frame: Any) -> list[dict[str, object]]:
        with torch.inference_mode():
            outputs = self.model(**self.processor(Image.fromarray(frame.pixels), return_tensors="pt"))
        [found] = self.processor.post_process_object_detection(outputs, threshold=0)
        return [
            {"label": int(label), "box": box.tolist()}
            for label, box in zip(found["labels"], found["boxes"], strict=True)
        ]
