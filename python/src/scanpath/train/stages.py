"""What each stage of training learns from."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import curriculum, losses, scores
from .augment import augmented, decoy
from .backbone import Backbone
from .blocks import Captioner
from .config import Config
from .data import Clip
from .features import Features
from .fit import History, Stage
from .search import search
from .vocabulary import END, Vocabulary

LABEL_SMOOTHING = 0.05


def _labels(clips: Sequence[Clip], classes: list[str], like: Tensor) -> Tensor:
    return torch.tensor([classes.index(clip.label) for clip in clips], device=like.device)


@functools.lru_cache(maxsize=2048)
def _central_frames(clip: Clip) -> Tensor:
    """The middle half. The frames before and after it may show another view."""
    count = clip.shape.frames
    frames: Tensor = torch.unique_consecutive(clip.frames()[count // 4 : count - count // 4], dim=0)
    return frames


class Tuned(nn.Module):
    """The backbone, with a head for the classes."""

    def __init__(self, backbone: Backbone, classes: int) -> None:
        super().__init__()
        self.backbone, self.choice = backbone, nn.Linear(backbone.channels, classes)


@dataclass
class Tuning(Stage):
    """Fine-tunes the CNN on the class labels, one frame at a time."""

    module: Tuned
    config: Config
    classes: list[str]

    def fixed(self) -> list[nn.Module]:
        return [
            layer
            for name, layer in self.module.backbone.cnn.named_modules()
            if name in self.config.tuning.fixed
        ]

    def begin_training(self) -> None:
        self.module.train()
        for layer in self.fixed():
            layer.eval().requires_grad_(False)

    def epoch(self, history: History) -> Sequence[Clip]:
        """A class with under a tenth of the clips has them up to four times."""
        recordings = defaultdict(list)
        for clip in super().epoch(history):
            recordings[clip.recording].append(clip)
        clips = [clip for own in recordings.values() for clip in own[: self.config.tuning.most_per_recording]]
        counts = Counter(clip.label for clip in clips)
        clips = [
            clip for clip in clips for _ in range(min(4, max(1, len(clips) // (10 * counts[clip.label]))))
        ]
        return [clips[index] for index in torch.randperm(len(clips))]

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        backbone, pictures = self.module.backbone, []
        labels = _labels(clips, self.classes, backbone.kept)
        for index, clip in enumerate(clips):
            frames = _central_frames(clip)
            chosen = int(torch.randint(len(frames), ())) if self.module.training else len(frames) // 2
            pixels = backbone.pixels(frames[chosen, None].to(labels.device))
            if self.module.training:
                if torch.rand(()) < self.config.tuning.decoys:
                    pixels, labels[index] = decoy(pixels), len(self.classes) - 1
                pixels, _ = augmented(pixels, None, self.config.augment)
            pictures.append(pixels)
        features = backbone.features(torch.cat(pictures).contiguous(memory_format=torch.channels_last))
        return F.cross_entropy(
            self.module.choice(features.mean((2, 3))), labels, label_smoothing=LABEL_SMOOTHING
        )


@dataclass
class Classifying(Stage):
    features: Features
    classes: list[str]

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        features, _ = self.features.batch(clips, self.module.training)
        return F.cross_entropy(self.module(features), _labels(clips, self.classes, features))


class Predicting(Classifying):
    """Trains the saliency model, and its classification head beside it."""

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        features, real = self.features.batch(clips, self.module.training)
        predicted, logits = self.module(features)
        return losses.saliency(predicted, real) + F.cross_entropy(
            logits, _labels(clips, self.classes, logits)
        )


@dataclass
class Captioning(Stage):
    module: Captioner
    config: Config
    # The features and the maps for block C, of clips that are or are not being trained on.
    inputs: Callable[[Sequence[Clip], bool], tuple[Tensor, Tensor]]
    vocabulary: Vocabulary
    longest: int
    difficulties: Tensor

    @functools.cached_property
    def taught(self) -> Tensor:
        places = self.vocabulary.places
        return torch.tensor([END, *{places.get(word, END) for clip in self.train for word in clip.words}])

    def epoch(self, history: History) -> Sequence[Clip]:
        chosen = curriculum.weights(self.config.captioner.curriculum, history)
        return [self.train[index] for index in curriculum.order(self.difficulties, chosen)]

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        features, maps = self.inputs(clips, self.module.training)
        given, wanted = (
            words.to(maps.device) for words in self.vocabulary.encode([clip.words for clip in clips])
        )
        # A word that it was never taught only grows less likely, and would stop training early.
        wanted = torch.where(torch.isin(wanted, self.taught.to(wanted.device)), wanted, losses.PADDING)
        return losses.focal(
            self.module(features, maps, given),
            wanted,
            self.config.captioner.alpha,
            self.config.captioner.gamma,
        )

    def review(self, history: History) -> dict[str, float]:
        chosen = curriculum.weights(self.config.captioner.curriculum, history)
        row = {} if chosen is None else {"w1": chosen[0], "w2": chosen[1]}
        if self.config.captioner.curriculum != "adaptive":
            return row
        lines = []
        for clip in self.validation or self.train:
            state = self.module.start(*self.inputs([clip], False))[0]
            lines.append(scores.line(clip, search(self.module, state, self.vocabulary, 1, self.longest)))
        found = scores.score(lines, self.config.data[0], grammar=False)
        ars, f1, bleu, rouge = (scores.required(found, name) for name in ["ars", "f1", "bleu1", "rouge_l"])
        return row | {"meaning": (ars + f1) / 2, "wording": (bleu + rouge) / 2}
