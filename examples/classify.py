"""A PyTorch model as an operator: `scanpath run examples/classify.yaml RECORDING`, after `pip install timm`.

The model was trained on ImageNet's everyday photographs, and knows nothing of ultrasound.
"""

from typing import Any

import numpy as np
import timm
import torch
from timm.data.imagenet_info import ImageNetInfo

SIDE = 224


class Classify:
    def __init__(self, model: str) -> None:
        self.name = model
        self.model = timm.create_model(model, pretrained=True).eval()
        config: Any = self.model.pretrained_cfg
        self.mean, self.std = (torch.tensor(config[key])[:, None, None] for key in ["mean", "std"])
        self.classes = ImageNetInfo()

    def __call__(self, window: Any) -> dict[str, object]:
        parts = np.stack([looked_at(*frame) for frame in zip(window.pixels, window.maps, strict=True)])
        pictures = torch.from_numpy(parts).permute(0, 3, 1, 2) / 255
        with torch.inference_mode():
            probability, best = self.model((pictures - self.mean) / self.std).softmax(1).mean(0).max(0)
        name = self.classes.index_to_description(int(best)).split(",")[0]
        words = [{"text": word, "probability": probability} for word in name.split()]
        return {"text": name, "words": words, "class": name, "model": self.name}


def looked_at(picture: Any, heat: Any) -> Any:
    """The square around the map's peak, or with no gaze the one in the middle."""
    peak = np.unravel_index(heat.argmax(), heat.shape) if heat.any() else np.array(heat.shape) // 2
    top, left = np.clip(np.array(peak) - SIDE // 2, 0, np.array(heat.shape) - SIDE)
    return picture[top : top + SIDE, left : left + SIDE]
