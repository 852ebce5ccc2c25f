"""Divides clips so that no recording and no patient is on both sides."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from .config import Evaluation
from .data import Clip
from .messages import InputError


def groups(clips: Sequence[Clip]) -> list[list[Clip]]:
    """Clips that a recording's name or a patient ties together, however indirectly."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while leaders.setdefault(name, name) != name:
            leaders[name] = leaders[leaders[name]]
            name = leaders[name]
        return name

    for clip in clips:
        if clip.patient is not None:
            leaders[leader(f"recording {clip.recording}")] = leader(f"patient {clip.patient}")
    found = defaultdict(list)
    for clip in clips:
        found[leader(f"recording {clip.recording}")].append(clip)
    return list(found.values())


def validation(clips: Sequence[Clip], share: float, seed: int) -> tuple[list[Clip], list[Clip]]:
    """Those to train on, and about `share` of each data set's groups to validate on. Every class stays in the
    first.
    """
    by_set = defaultdict(list)
    for group in groups(clips):
        by_set[group[0].path.parent].append(group)
    left, held = Counter(clip.label for clip in clips), set()
    for candidates in by_set.values():
        random.Random(seed).shuffle(candidates)
        wanted = max(1, round(share * len(candidates))) if share and len(candidates) > 1 else 0
        for group in candidates:
            rest = left - Counter(clip.label for clip in group)
            if wanted and len(rest) == len(left):
                left, wanted = rest, wanted - 1
                held.update(group)
    return [clip for clip in clips if clip not in held], [clip for clip in clips if clip in held]


def kept_back(clips: Sequence[Clip], names: Sequence[str]) -> tuple[list[Clip], list[Clip]]:
    """The rest, and the recordings `names` with all others of their patients."""
    if unknown := set(names) - {clip.recording for clip in clips}:
        raise InputError(
            f"`evaluation.keep_back` names `{min(unknown)}`, which is no recording of the data; "
            "give its pseudonym, as in the data set's labels.csv"
        )
    kept = {
        clip for group in groups(clips) if any(clip.recording in names for clip in group) for clip in group
    }
    return [clip for clip in clips if clip not in kept], [clip for clip in clips if clip in kept]


def check_apart(train: Sequence[Clip], test: Sequence[Clip]) -> None:
    trained, tested = set(train), set(test)
    for group in groups([*train, *test]):
        if trained.intersection(group) and (shared := [clip for clip in group if clip in tested]):
            raise InputError(
                f"the test recording `{shared[0].recording}` shares its name or "
                "its patient with training data"
            )


def folds(clips: Sequence[Clip], settings: Evaluation) -> Iterator[tuple[str, list[Clip], list[Clip]]]:
    """Leaves out each group, or each of `folds` sets of them. Gives a name, the rest and those left out."""
    found = groups(clips)
    if len(found) < max(2, settings.folds or 2):
        raise InputError(
            f"evaluation needs at least {settings.folds or 2} recordings of "
            f"different patients, not {len(found)}"
        )
    count = settings.folds or len(found)
    for index in range(count):
        test = [clip for group in found[index::count] for clip in group]
        left_out = set(test)
        name = f"fold {index + 1}" if settings.folds else test[0].recording
        yield name, [clip for clip in clips if clip not in left_out], test
