"""Scores captions by `scanpath score`, so that each score has one definition."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..binary import find
from .data import Clip
from .messages import InputError, TrainingError
from .search import Words

Line = dict[str, Any]
Scores = Mapping[str, float | None]


def binary() -> str:
    try:
        return find()
    except FileNotFoundError as error:
        raise InputError(f"scoring needs the `scanpath` command: {error}") from None


def line(clip: Clip, words: Words) -> Line:
    return {
        "recording": clip.recording,
        "start": clip.start,
        "end": clip.end,
        "text": " ".join(word for word, _ in words),
        "words": [{"text": word, "probability": min(probability, 1)} for word, probability in words],
        "reference": " ".join(clip.words),
        "reference_class": clip.label,
    }


def as_text(lines: Sequence[Line]) -> str:
    return "".join(json.dumps(line) + "\n" for line in lines)


def score(lines: Sequence[Line], data_set: Path, grammar: bool) -> Scores:
    """By the word lists that `data_set` was built with."""
    command = [binary(), "score", "/dev/stdin", "--json", f"--words={data_set / 'words.yaml'}"]
    done = subprocess.run(
        command + ["--no-grammar"] * (not grammar), input=as_text(lines), capture_output=True, text=True
    )
    if done.returncode != 0:
        raise TrainingError(f"`scanpath score` failed: {done.stderr.strip()}")
    found: Scores = json.loads(done.stdout)
    return found


def required(scores: Scores, name: str) -> float:
    value = scores[name]
    if value is None:
        raise InputError(
            "the adaptive curriculum needs a word list for each class; build the data set with --words"
        )
    return value
