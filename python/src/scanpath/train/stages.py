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
from .config import Augment, Config
from .data import Clip
from .features import Features
from .fit import History, Stage
from .search import search
from .vocabulary import END, Vocabulary

LABEL_SMOOTHING = 0.05


def labels_of(clips: Sequence[Clip], classes: list[str], like: Tensor) -> Tensor:
    return torch.tensor([classes.index(clip.label) for clip in clips], device=like.device)


@functools.lru_cache(maxsize=2048)
def _central_frames(clip: Clip) -> Tensor:
    """The middle half. The frames before and after it may show another view."""
    count = clip.shape.frames
    frames: Tensor = torch.unique_consecutive(clip.frames()[count // 4 : count - count // 4], dim=0)
    return frames


def middle_pixels(backbone: Backbone, clip: Clip) -> Tensor:
    frames = _central_frames(clip)
    return backbone.pixels(frames[len(frames) // 2, None].to(backbone.kept.device))


def taught(
    backbone: Backbone,
    clips: Sequence[Clip],
    classes: list[str],
    augment: Augment,
    decoys: float,
    make_decoy: Callable[[Tensor], Tensor],
) -> tuple[list[Tensor], Tensor]:
    """One augmented frame of each clip, or a decoy made of it, and their labels."""
    pictures, labels = [], labels_of(clips, classes, backbone.kept)
    for index, clip in enumerate(clips):
        frames = _central_frames(clip)
        pixels = backbone.pixels(frames[int(torch.randint(len(frames), ())), None].to(labels.device))
        if torch.rand(()) < decoys:
            pixels, labels[index] = make_decoy(pixels), len(classes) - 1
        pictures.append(augmented(pixels, None, augment)[0])
    return pictures, labels


def few_of_each(clips: Sequence[Clip], most: int) -> list[Clip]:
    """The first `most` of each recording."""
    recordings = defaultdict(list)
    for clip in clips:
        recordings[clip.recording].append(clip)
    return [clip for own in recordings.values() for clip in own[:most]]


def balanced(clips: Sequence[Clip], most_per_recording: int) -> list[Clip]:
    """One shuffled pass. A class with under a tenth of the clips has them up to four times."""
    clips = few_of_each(clips, most_per_recording)
    counts = Counter(clip.label for clip in clips)
    clips = [clip for clip in clips for _ in range(min(4, max(1, len(clips) // (10 * counts[clip.label]))))]
    return [clips[index] for index in torch.randperm(len(clips))]


def fix(backbone: Backbone, names: list[str]) -> None:
    """Keeps the layers and the single weights of those names from being trained."""
    for name, layer in backbone.cnn.named_modules():
        if name in names:
            layer.eval().requires_grad_(False)
    for name, weight in backbone.cnn.named_parameters():
        if name in names:
            weight.requires_grad_(False)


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

    def begin_training(self) -> None:
        self.module.train()
        fix(self.module.backbone, self.config.tuning.fixed)

    def epoch(self, history: History) -> Sequence[Clip]:
        return balanced(super().epoch(history), self.config.tuning.most_per_recording)

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        backbone, config = self.module.backbone, self.config
        if self.module.training:
            pictures, labels = taught(
                backbone, clips, self.classes, config.augment, config.tuning.decoys, decoy
            )
        else:
            pictures = [middle_pixels(backbone, clip) for clip in clips]
            labels = labels_of(clips, self.classes, backbone.kept)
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
        return F.cross_entropy(self.module(features), labels_of(clips, self.classes, features))


class Predicting(Classifying):
    """Trains the saliency model, and its classification head beside it."""

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        features, real = self.features.batch(clips, self.module.training)
        predicted, logits = self.module(features)
        return losses.saliency(predicted, real) + F.cross_entropy(
            logits, labels_of(clips, self.classes, logits)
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
