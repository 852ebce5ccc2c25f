"""Measures the diarization error rate of `speakers` on the AMI excerpts, with no collar and with overlaps."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
from running import DATA, Array, run

STEP = 0.01
Turns = list[tuple[float, float, str]]


def activity(turns: Turns, count: int) -> Array:
    """Who speaks in each step of 30 s, for `count` speakers."""
    names, active = sorted({name for *_, name in turns}), np.zeros((count, round(30 / STEP)), bool)
    for start, end, name in turns:
        active[names.index(name), round(start / STEP) : round(end / STEP)] = True
    return active


def errors(truth: Turns, found: Turns) -> float:
    """The seconds that are missed, false or of the wrong speaker, under the best pairing of speakers."""
    true, given = activity(truth, 4), activity(found, 4)
    right = max((true & given[list(order)]).sum() for order in itertools.permutations(range(4)))
    return float((np.maximum(true.sum(0), given.sum(0)).sum() - right) * STEP)


def measure(name: str, folder: Path) -> Array:
    """The errors of `speakers`, of its speech as one speaker's, and of the true speech as one's; and all speech."""
    rows = [line.split() for line in (DATA / f"speech/{name}.rttm").read_text().splitlines()]
    truth = [(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]
    nodes = {"audio": "op: audio", "turns": "op: speakers, in: audio"}
    events = run(folder, nodes, "--audio", DATA / f"speech/{name}.flac", "--tap", "turns")
    found = [(event["start"], event["end"], event["kind"]) for event in events]
    as_one = [[(start, end, "") for start, end, _ in turns] for turns in (found, truth)]
    return np.array([errors(truth, turns) for turns in (found, *as_one, [])])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        results = {name: measure(name, Path(folder)) for name in ["ami_dev00", "ami_dev01"]}
    for name, (own, one, ideal, speech) in (results | {"both": sum(results.values(), np.zeros(4))}).items():
        print(
            f"{name}: {own / speech:.1%}; as one speaker {one / speech:.1%}, and {ideal / speech:.1%} on the true speech"
        )
