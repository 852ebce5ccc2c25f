"""A network of its own for a clip's class and novelty. It sees one frame a clip, so it can be a large one."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import config
from .augment import augmented, varied_decoy
from .backbone import Backbone
from .data import Clip, Shape, digest
from .fit import History, Stage, batches
from .messages import progress
from .stages import LABEL_SMOOTHING, balanced, few_of_each, fix, labels_of, middle_pixels, taught

# The head's logits are scaled so that it learns at this rate. At a transformer's own low rate the head cannot
# grow, and the backbone collapses onto a few directions to make up for that.
HEAD_RATE = 0.001


class Recogniser(nn.Module):
    def __init__(self, settings: config.Recogniser, shape: Shape, classes: int) -> None:
        super().__init__()
        self.backbone = Backbone(settings.backbone, shape)
        self.scale = nn.BatchNorm1d(self.backbone.channels, affine=False)
        self.gain = HEAD_RATE / settings.learning_rate
        self.choice = nn.Linear(self.backbone.channels, classes)
        # A random head would begin by undoing what the backbone knows.
        nn.init.zeros_(self.choice.weight)

    def forward(self, small: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of pictures from `Backbone.shrunk`, and the vectors that novelty is measured on."""
        features = self.backbone.of_shrunk(small).float().flatten(2).mT
        pooled = F.layer_norm(features, features.shape[-1:]).mean(1)
        # A batch of one has no spread.
        scaled = self.scale.train(self.training and len(pooled) > 1)(pooled)
        return self.gain * self.choice(scaled), pooled


@dataclass
class Recognising(Stage):
    """Fine-tunes the recogniser. It is validated on changed pictures, since its purpose is to bear change."""

    module: Recogniser
    settings: config.Recogniser
    classes: list[str]

    def __post_init__(self) -> None:
        self.validation = few_of_each(self.validation, self.settings.most_per_recording)

    def begin_training(self) -> None:
        self.module.train()
        fix(self.module.backbone, self.settings.fixed)

    def epoch(self, history: History) -> Sequence[Clip]:
        shuffled = functools.partial(super().epoch, history)
        most = self.settings.most_per_recording
        return [clip for _ in range(self.settings.passes) for clip in balanced(shuffled(), most)]

    def _view(self, clip: Clip, view: int) -> Tensor:
        """View 0 is the clip's middle as it is. Each other is one change of it, the same at every call."""
        pixels = middle_pixels(self.module.backbone, clip)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(digest(clip.recording, clip.start, view), 16))
            return augmented(pixels, None, self.settings.augment)[0] if view else pixels

    def _run(self, pictures: list[Tensor]) -> tuple[Tensor, Tensor]:
        small = self.module.backbone.shrunk(torch.cat(pictures))
        with torch.autocast(small.device.type, torch.bfloat16, enabled=self.settings.bfloat16):
            logits, pooled = self.module(small.contiguous(memory_format=torch.channels_last))
        return logits.float(), pooled.float()

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        backbone, settings = self.module.backbone, self.settings
        if self.module.training:
            pictures, labels = taught(
                backbone, clips, self.classes, settings.augment, settings.decoys, varied_decoy
            )
        else:
            pictures = [self._view(clip, 1) for clip in clips]
            labels = labels_of(clips, self.classes, backbone.kept)
        return F.cross_entropy(self._run(pictures)[0], labels, label_smoothing=LABEL_SMOOTHING)

    @torch.no_grad()
    def pooled(self, clips: Sequence[Clip]) -> Tensor:
        """What novelty is measured on, for each clip as it is and once changed."""
        groups = list(batches(few_of_each(clips, self.settings.most_per_recording), 16))
        return torch.cat(
            [
                self._run([self._view(clip, view) for clip in group for view in (0, 1)])[1]
                for group in progress(groups, "novelty")
            ]
        )
