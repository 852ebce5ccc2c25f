"""Trains a whole model, stage by stage.

A stage's folder is named after all that it depends on. So a second run goes on where the first
stopped, and runs that differ only in later stages share the earlier ones.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from . import splits, stages
from .backbone import Backbone
from .blocks import Captioner, Reduce
from .classifier import Classifier, Novelty, middle
from .config import Config
from .curriculum import Difficulty
from .data import OTHER, Clip, digest
from .features import Features
from .fit import Stage, batches, fit, seed_with
from .messages import InputError, warn
from .model import Model, maps_for
from .recogniser import Recogniser, Recognising
from .saliency import Saliency
from .vocabulary import Vocabulary, sayable

# No cosine distance is larger.
NEVER_NOVEL = 2.0
# Where validation pictures all but repeat training ones, a picture still has this much room.
LEAST_NOVELTY = 0.05
MAX_CAPTION = 1000
FEW_CLIPS = 30


def _captioned(clips: Sequence[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.label != OTHER]


def _check(config: Config, clips: Sequence[Clip]) -> None:
    if not _captioned(clips):
        raise InputError(f"every training clip is of the class `{OTHER}`, so there is nothing to caption")
    if (config.gaze != "GL" or config.saliency.export) and not any(clip.has_gaze for clip in clips):
        raise InputError("no training clip has gaze; set `gaze: GL`, and do not export a saliency model")


def _check_fixed(section: str, fixed: list[str], backbone: Backbone) -> None:
    layers = [name for name, _ in backbone.cnn.named_modules()]
    if unknown := set(fixed) - {*layers, *dict(backbone.cnn.named_parameters())}:
        # timm wraps a transformer in one layer, `model`.
        outer = ", ".join(name for name in layers if name and "." not in name.removeprefix("model."))
        raise InputError(f"`{section}.fixed` names `{min(unknown)}`, but the backbone's layers are {outer}")


class Training:
    def __init__(self, config: Config, clips: Sequence[Clip], work: Path, device: torch.device) -> None:
        self.config, self.work, self.device = config, work, device
        self.train, self.validation = splits.validation(clips, config.validation, config.seed)
        _check(config, self.train)
        if not self.validation:
            warn("no recording is spared for validation, so early stopping goes by the training clips")
        self.classes = [*sorted({clip.label for clip in _captioned(self.train)}), OTHER]
        self.stages: dict[str, Path] = {}
        self.tuned = self._backbone()
        backbone = self.tuned.backbone
        self.shape = (config.frames or clips[0].shape.frames, backbone.channels, *backbone.grid)
        weights = self.stages.get("tuning", Path()).name or config.backbone.pretrained or config.seed
        self.features = Features(backbone, digest(config.backbone, weights), config, work)
        self.features.fill(self.train, training=True)
        self.features.fill(self.validation, training=False)

    def _fit(self, stage: Stage, *depends_on: object) -> None:
        data = [
            [(clip.stamp, clip.label, clip.words) for clip in clips]
            for clips in (stage.train, stage.validation)
        ]
        key = digest(stage.name, self.config.seed, self.classes, stage.settings, data, depends_on)
        folder = self.stages[stage.name] = self.work / "stages" / f"{stage.name.split()[0]}-{key}"
        stage.module.to(self.device)
        fit(stage, folder, self.config.seed)

    def _backbone(self) -> stages.Tuned:
        config = self.config
        seed_with(config.seed, "backbone")
        tuned = stages.Tuned(Backbone(config.backbone, self.train[0].shape), len(self.classes)).to(
            self.device
        )
        if config.tuning.enabled:
            _check_fixed("tuning", config.tuning.fixed, tuned.backbone)
            stage = stages.Tuning(
                "tuning", tuned, config.tuning, self.train, self.validation, config, self.classes
            )
            self._fit(stage, config.backbone, config.augment)
        return tuned.eval()

    def _on_features(self, stage: Stage, *depends_on: object) -> None:
        sample, _ = self.features.batch(stage.train[:: len(stage.train) // 32 + 1])
        for layer in stage.module.modules():
            if isinstance(layer, Reduce):
                layer.calibrate(sample)
        self._fit(stage, self.features.key, self.config.features, self.config.video, *depends_on)

    def _classifier(self) -> Classifier:
        config = self.config
        seed_with(config.seed, "classifier")
        classifier = Classifier(config, self.shape, len(self.classes))
        if config.tuning.enabled and config.classifier.sees == "middle":
            classifier.choice = self.tuned.choice
        else:
            data = (self.train, self.validation, self.features, self.classes)
            self._on_features(stages.Classifying("classifier", classifier, config.classifier, *data))
        return classifier.eval()

    def _recognising(self) -> Recognising:
        settings = self.config.recogniser
        seed_with(self.config.seed, "recogniser")
        recogniser = Recogniser(settings, self.train[0].shape, len(self.classes))
        _check_fixed("recogniser", settings.fixed, recogniser.backbone)
        stage = Recognising("recogniser", recogniser, settings, self.train, self.validation, self.classes)
        self._fit(stage)
        return stage

    def _pooled(self, clips: Sequence[Clip]) -> Tensor:
        return torch.cat([middle(self.features.batch(batch)[0]) for batch in batches(clips, 32)])

    def _novelty(self, pooled: Callable[[Sequence[Clip]], Tensor]) -> tuple[Novelty, float]:
        """The limit is a multiple of the distance that 95 % of the validation clips stay within."""
        novelty, tolerance = Novelty(pooled(_captioned(self.train))), self.config.classifier.tolerance
        if tolerance is None:
            return novelty, NEVER_NOVEL
        if not _captioned(self.validation):
            warn(
                "with no validation clips, the model cannot learn when a picture is unlike its training data"
            )
            return novelty, NEVER_NOVEL
        usual = novelty(pooled(_captioned(self.validation))).quantile(0.95).item()
        return novelty, max(tolerance * usual, LEAST_NOVELTY)

    def _saliency(self) -> Saliency:
        seed_with(self.config.seed, "saliency")
        saliency = Saliency(self.config, self.shape, len(self.classes))
        train, validation = (
            [clip for clip in clips if clip.has_gaze] for clips in (self.train, self.validation)
        )
        train = train or validation
        self._on_features(
            stages.Predicting(
                "saliency", saliency, self.config.saliency, train, validation, self.features, self.classes
            )
        )
        return saliency

    def _described(self, clips: Sequence[Clip]) -> tuple[Tensor, list[tuple[str, ...]]]:
        pooled = [self.features.batch(batch)[0].mean((1, 3, 4)) for batch in batches(clips, 32)]
        return torch.cat(pooled), [clip.words for clip in clips]

    @functools.cached_property
    def _difficulty(self) -> Difficulty:
        return Difficulty(*self._described(_captioned(self.train)))

    def difficulties(self, clips: Sequence[Clip]) -> Tensor:
        """H1 and H2 of each clip, on the training set's scale."""
        return self._difficulty(*self._described(clips))

    def _captioners(self, vocabulary: Vocabulary, longest: int, saliency: Saliency | None) -> list[Captioner]:
        config, captioners = self.config, []
        # What the saliency model makes of a clip that is never augmented.
        known: dict[Clip, Tensor] = {}

        def inputs(clips: Sequence[Clip], training: bool) -> tuple[Tensor, Tensor]:
            features, real = self.features.batch(clips, training)
            if config.gaze != "PG" or config.features.augmented:
                return features, maps_for(config, saliency, features, real)
            for index, clip in enumerate(clips):
                if clip not in known:
                    known[clip] = maps_for(config, saliency, features[index, None], real)[0]
            return features, torch.stack([known[clip] for clip in clips])

        seed_with(config.seed, "embeddings")
        embeddings = vocabulary.embeddings(config.captioner)
        for label in [None] if config.captioner.shared else self.classes[:-1]:
            train, validation = (
                [clip for clip in _captioned(clips) if label in (None, clip.label)]
                for clips in (self.train, self.validation)
            )
            name = "captioner" if label is None else f"captioner of {label}"
            if len(train) < FEW_CLIPS:
                warn(
                    f"the {name} has only {len(train)} clips to learn from; expect "
                    f"poor captions under {FEW_CLIPS}"
                )
            seed_with(config.seed, name)
            captioners.append(Captioner(config, self.shape, embeddings))
            stage = stages.Captioning(
                name,
                captioners[-1],
                config.captioner,
                train,
                validation,
                config,
                inputs,
                vocabulary,
                longest,
                self.difficulties(train),
            )
            maps = self.stages["saliency"].name if config.gaze == "PG" else config.gaze
            self._on_features(stage, maps, vocabulary.words, embeddings.sum().item())
        return captioners

    def run(self) -> Model:
        captions = [clip.words for clip in _captioned(self.train)]
        vocabulary = Vocabulary([sayable(_captioned(self.train), self.config.captioner.min_patients)])
        longest = min(max(map(len, captions)), MAX_CAPTION)
        classifier: Classifier | Recogniser
        if self.config.recogniser.enabled:
            stage = self._recognising()
            classifier, (novelty, most_novelty) = stage.module, self._novelty(stage.pooled)
        else:
            classifier, (novelty, most_novelty) = self._classifier(), self._novelty(self._pooled)
        saliency = self._saliency() if self.config.gaze == "PG" or self.config.saliency.export else None
        return Model(
            config=self.config,
            shape=self.train[0].shape,
            classes=self.classes,
            vocabulary=vocabulary,
            longest=longest,
            backbone=self.tuned.backbone,
            classifier=classifier,
            novelty=novelty,
            most_novelty=most_novelty,
            saliency=saliency,
            captioners=self._captioners(vocabulary, longest, saliency),
            stages=self.stages,
        )
