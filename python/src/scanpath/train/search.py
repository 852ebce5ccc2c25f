"""Beam search that does not stutter. lib/models/src/captions/clip/beam.rs is its twin, and a test holds them together."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from .blocks import Captioner
from .vocabulary import END, UNKNOWN, Vocabulary

Words = list[tuple[str, float]]


class _Beam(NamedTuple):
    words: list[int]
    # The log probability of each word, and then of the end.
    scores: list[float]
    state: Tensor


def _allows(words: list[int], word: int, joint: int | None, longest: int) -> bool:
    if word == END:
        return len(words) == longest or (bool(words) and words[-1] != joint)
    said: list[int | None] = [*words, word]
    repeats = any(
        said[-2 * length : -length] == said[-length:]
        or said[-2 * length - 1 : -length] == [*said[-length:], joint]
        for length in range(1, len(said) // 2 + 1)
    )
    return word != UNKNOWN and len(words) < longest and not repeats


def search(captioner: Captioner, state: Tensor, vocabulary: Vocabulary, width: int, longest: int) -> Words:
    """The caption with the best mean log probability, as each word with its probability."""
    beams, joint = [_Beam([], [], state)], vocabulary.places.get("and")
    ended: list[_Beam] = []
    while beams:
        last = torch.tensor([beam.words[-1] if beam.words else END for beam in beams], device=state.device)
        scores, states = captioner.step(torch.stack([beam.state for beam in beams]), last)
        totals = scores.double().cpu() + torch.tensor(
            [[sum(beam.scores)] for beam in beams], dtype=torch.double
        )
        longer: list[_Beam] = []
        for candidate in totals.flatten().argsort(descending=True, stable=True).tolist():
            index, word = divmod(candidate, scores.shape[1])
            words, before, _ = beams[index]
            if _allows(words, word, joint, longest):
                beam = _Beam(
                    words + [word] * (word != END), [*before, scores[index, word].item()], states[index]
                )
                (ended if word == END else longer).append(beam)
                if len(ended) + len(longer) == width:
                    break
        beams = longer
    best = max(ended, key=lambda beam: sum(beam.scores) / len(beam.scores), default=_Beam([], [], state))
    return [
        (vocabulary.words[word], math.exp(score))
        for word, score in zip(best.words, best.scores, strict=False)
    ]
