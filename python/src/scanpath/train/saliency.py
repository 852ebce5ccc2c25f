"""Predicts where a sonographer would look, after Cai and others (2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .blocks import ConvLSTM, Reduce, attend, each_frame
from .config import Config


class Saliency(nn.Module):
    def __init__(self, config: Config, features: Sequence[int], classes: int) -> None:
        super().__init__()
        given, channels = config.video.reduce or features[1], config.saliency.channels
        self.reduce = Reduce(features[1], given) if config.video.reduce else nn.Identity()
        self.static = nn.Sequential(
            nn.Conv2d(given, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, 1, 1),
            nn.Sigmoid(),
        )
        self.onward, self.back = ConvLSTM(given, channels), ConvLSTM(given, channels)
        self.map = nn.Conv2d(2 * channels, 1, 3, padding=1)
        # Most of a real map is near 0.
        nn.init.constant_(self.map.get_parameter("bias"), -4)
        self.choice = nn.Linear(2 * channels, classes)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The maps, and the logits of the classification head."""
        features = each_frame(self.reduce, features)
        features = attend(features, each_frame(self.static, features)[:, :, 0])
        states = [self.onward(features), self.back(features.flip(1))[::-1]]
        joined = torch.cat([torch.stack(way, 1) for way in states], 2)
        return each_frame(self.map, joined)[:, :, 0].sigmoid(), self.choice(joined.mean((1, 3, 4)))
