"""Says which class a clip shows, and how unlike every training clip it is."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .blocks import VideoBlock
from .config import Config

# The most training pictures that are remembered, which bounds a package's size.
MEMORY = 2000


def middle(features: Tensor) -> Tensor:
    """The mean features of the first frame after the middle: in a freeze's clip, the frozen picture."""
    return features[:, features.shape[1] // 2].mean((2, 3))


class Classifier(nn.Module):
    def __init__(self, config: Config, features: Sequence[int], classes: int) -> None:
        super().__init__()
        self.video = (
            VideoBlock(config.video, features, takes_maps=False) if config.classifier.sees == "clip" else None
        )
        self.choice = nn.Linear(features[1] if self.video is None else config.video.dense, classes)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.choice(middle(features) if self.video is None else F.relu(self.video(features)))
        return logits


class Novelty(nn.Module):
    """The cosine distance from a picture's features to the nearest training picture's."""

    mean: Tensor
    known: Tensor

    def __init__(self, seen: Tensor) -> None:
        """`seen` has what `middle` gives for each training clip."""
        super().__init__()
        self.register_buffer("mean", seen.mean(0))
        kept = min(len(seen), MEMORY)
        self.register_buffer("known", self._direction(seen[torch.arange(kept) * len(seen) // kept]))

    def _direction(self, pooled: Tensor) -> Tensor:
        return F.normalize(pooled - self.mean)

    def forward(self, pooled: Tensor) -> Tensor:
        return 1 - torch.amax(self._direction(pooled) @ self.known.T, 1)
