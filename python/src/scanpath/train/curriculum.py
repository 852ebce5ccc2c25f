"""The dual curricula of Alsharid and others (2021)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from .config import Curriculum

STEPS = 10


def wasserstein(features: Tensor, mean: Tensor) -> Tensor:
    """From each row's softmax to that of `mean`, both as distributions over the positions of the features."""
    return (features.softmax(1) - mean.softmax(0)).cumsum(1).abs().sum(1)


class Difficulty:
    """H1 and H2, scaled so that over the training set each runs from 0 to 1."""

    def __init__(self, features: Tensor, captions: Sequence[Sequence[str]]) -> None:
        self.mean, self.captions = features.mean(0), len(captions)
        self.holding = Counter(word for caption in captions for word in set(caption))
        self.least, most = self._raw(features, captions).aminmax(dim=0)
        self.spread = torch.where(most > self.least, most - self.least, 1)

    def _rarity(self, caption: Sequence[str]) -> float:
        # A word that training never saw counts as the rarest.
        return sum(math.log(self.captions / max(self.holding[word], 1)) for word in caption) / max(
            len(caption), 1
        )

    def _raw(self, features: Tensor, captions: Sequence[Sequence[str]]) -> Tensor:
        text = torch.tensor([self._rarity(caption) for caption in captions])
        return torch.stack([wasserstein(features, self.mean).cpu(), text], 1)

    def __call__(self, features: Tensor, captions: Sequence[Sequence[str]]) -> Tensor:
        """[samples, 2]"""
        return (self._raw(features, captions) - self.least) / self.spread


def weights(curriculum: Curriculum, history: Sequence[Mapping[str, float]]) -> tuple[float, float] | None:
    """w1 and w2 for the pass after those in `history`, or nothing if it is shuffled."""
    if curriculum == "NC":
        return None
    if curriculum == "DC":
        return 1, 1
    steps = {"I1-CF-DC": STEPS, "T1-CF-DC": 0, "adaptive": STEPS // 2}[curriculum]
    for row in history:
        falls = row["meaning"] > row["wording"] if curriculum == "adaptive" else curriculum == "I1-CF-DC"
        steps = min(max(steps + (-1 if falls else 1), 0), STEPS)
    return steps / STEPS, (STEPS - steps) / STEPS


def order(difficulties: Tensor, chosen: tuple[float, float] | None) -> list[int]:
    """From easy to hard. Equal samples come in a new order each time."""
    shuffled = torch.randperm(len(difficulties))
    if chosen is not None:
        shuffled = shuffled[(difficulties[shuffled] @ torch.tensor(chosen).float()).argsort(stable=True)]
    return shuffled.tolist()
