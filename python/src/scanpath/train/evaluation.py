"""Trains and tests each variant, with each seed, on each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from . import data, scores, splits
from .config import Config
from .data import OTHER, Clip
from .fit import seed_with
from .messages import InputError, note, progress
from .training import Training

KEPT_BACK = "kept back"


@dataclass
class Trial:
    variant: str
    seed: int
    fold: str
    # One for each test clip, as `scanpath score` reads them.
    lines: list[scores.Line]
    stages: dict[str, Path]


def _variants(config: Config) -> dict[str, Config]:
    variants = {}
    for name, changes in (config.evaluation.variants or {config.gaze: {}}).items():
        variant = variants[name] = config.changed(changes, f"variant `{name}`")
        apart = {"beam", "swap_gaze"}
        if variant.data != config.data or variant.evaluation.model_dump(
            exclude=apart
        ) != config.evaluation.model_dump(exclude=apart):
            raise InputError(
                f"variant `{name}`: all variants are tested alike, so it cannot change the data or the splits"
            )
    return variants


def _splits(config: Config) -> Iterator[tuple[str, list[Clip], list[Clip]]]:
    clips, kept = splits.kept_back(data.read(config.data), config.evaluation.keep_back)
    if config.evaluation.test:
        test = data.read(config.evaluation.test)
        if test[0].shape != clips[0].shape:
            raise InputError(f"the test data has {test[0].shape}, but the training data has {clips[0].shape}")
        yield "test", clips, test
    else:
        yield from splits.folds(clips, config.evaluation)
    if kept:
        yield KEPT_BACK, clips, kept


def _other_viewers(clips: Sequence[Clip]) -> dict[int, int]:
    """For each clip, the one of another recording whose middle frame is most like its own."""
    middles = torch.stack(
        [clip.frames()[clip.shape.frames // 2, ::4, ::4].flatten() for clip in clips]
    ).float()
    distances = torch.cdist(middles, middles)
    is_own = torch.tensor([[a.recording == b.recording for b in clips] for a in clips])
    if is_own.all():
        raise InputError("`swap_gaze: same-picture` needs at least two recordings in each test set")
    return dict(enumerate(distances.masked_fill(is_own, torch.inf).argmin(1).tolist()))


def _test(training: Training, clips: Sequence[Clip]) -> list[scores.Line]:
    model, settings = training.run(), training.config.evaluation
    training.features.fill(clips, training=False)
    hardness = training.difficulties(clips).sum(1)
    harder = set(hardness.argsort(stable=True)[len(clips) // 2 :].tolist())
    seed_with(training.config.seed, "swap")
    ring = torch.randperm(len(clips)).tolist()
    lenders = dict(zip(ring, ring[1:] + ring[:1], strict=True))
    if settings.swap_gaze == "same-picture":
        lenders = _other_viewers(clips)
    lines = []
    for index, clip in enumerate(progress(clips, "testing")):
        features, maps = training.features.batch([clip])
        if settings.swap_gaze:
            _, maps = training.features.batch([clips[lenders[index]]])
        label, words = model.caption(features[0], maps[0], settings.beam, clip)
        lines.append(scores.line(clip, words) | {"class": label, "harder": index in harder})
    return lines


def evaluate(config: Config, work: Path, device: torch.device) -> list[Trial]:
    scores.binary()
    variants, trials = _variants(config), []
    for fold, train, test in _splits(config):
        splits.check_apart(train, test)
        captioned = [clip for clip in test if clip.label != OTHER]
        if len(captioned) < len(test):
            note(
                f"{fold}: {len(test) - len(captioned)} clips of the class `{OTHER}` have "
                "no caption, and are not scored"
            )
        for seed in (config.evaluation.seeds or [config.seed]) if captioned else []:
            for name, variant in variants.items():
                note(
                    f"{name}, seed {seed}, {fold}: {len(train)} clips to learn from, {len(captioned)} to test"
                )
                training = Training(variant.model_copy(update={"seed": seed}), train, work, device)
                trials.append(Trial(name, seed, fold, _test(training, captioned), training.stages))
    if not trials:
        raise InputError("no test clip has a caption")
    return trials
