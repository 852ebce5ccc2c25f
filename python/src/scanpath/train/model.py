"""All the trained parts together, used as `scanpath run` uses them."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from .backbone import Backbone
from .blocks import Captioner
from .classifier import Classifier, Novelty, middle
from .config import Config
from .data import OTHER, Clip, Shape, sampled
from .recogniser import Recogniser
from .saliency import Saliency
from .search import Words, search
from .vocabulary import Vocabulary


def maps_for(config: Config, saliency: Saliency | None, features: Tensor, real: Tensor) -> Tensor:
    """What block C gets in GL, RG and PG."""
    if config.gaze != "PG":
        return real if config.gaze == "RG" else torch.zeros_like(real)
    assert saliency is not None
    with torch.no_grad():
        predicted: Tensor = saliency.eval()(features)[0]
    return predicted


@dataclass
class Model:
    config: Config
    shape: Shape
    # The last is OTHER.
    classes: list[str]
    vocabulary: Vocabulary
    longest: int
    backbone: Backbone
    classifier: Classifier | Recogniser
    novelty: Novelty
    most_novelty: float
    saliency: Saliency | None
    # One that is shared, or one for each class but the last.
    captioners: list[Captioner]
    # Each stage's folder, which has its learning curve.
    stages: dict[str, Path]

    def _judged(self, features: Tensor, clip: Clip | None) -> tuple[Tensor, Tensor]:
        """The logits, and the vector that novelty is measured on."""
        if isinstance(self.classifier, Classifier):
            return self.classifier(features), middle(features)
        if clip is None:
            raise ValueError("a model with a recogniser needs the `clip` as well as its features")
        chosen, backbone = sampled(features.shape[1], clip.shape.frames), self.classifier.backbone
        frame = clip.frames()[chosen[len(chosen) // 2], None].to(features.device)
        return self.classifier.forward(backbone.shrunk(backbone.pixels(frame)))

    @torch.no_grad()
    def caption(
        self, features: Tensor, maps: Tensor, beam: int, clip: Clip | None = None
    ) -> tuple[str, Words]:
        """One clip's class and words. For a picture of none of the classes, it is OTHER and no words."""
        features, maps = features[None], maps[None]
        logits, pooled = self._judged(features, clip)
        choice = int(logits.argmax())
        if self.classes[choice] == OTHER or self.novelty(pooled) > self.most_novelty:
            return OTHER, []
        captioner = self.captioners[choice % len(self.captioners)]
        state = captioner.start(features, maps_for(self.config, self.saliency, features, maps))[0]
        return self.classes[choice], search(captioner, state, self.vocabulary, beam, self.longest)
