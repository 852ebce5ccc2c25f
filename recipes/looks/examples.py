"""Measures `label` with five examples of each kind, on pictures that guided no choice."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from osie import KINDS, halves, labelled, picture, shares_right

DRAWS = 5


def draw(fixations: pd.DataFrame, seed: int, path: Path) -> Path:
    """Writes five fixations of each kind as examples, each from another picture."""
    shuffled = fixations[fixations.on.isin(KINDS)].sample(frac=1, random_state=seed)
    candidates = shuffled.drop_duplicates(["on", "picture"]).sample(frac=1, random_state=seed)
    chosen = candidates.groupby("on").head(5)
    chosen.assign(picture=chosen.picture.map(picture), label=chosen.on)[
        ["picture", "x", "y", "label"]
    ].to_csv(path, index=False)
    return path


def measure(seed: int, strictness: str) -> dict[str, float]:
    for_choosing, unseen = halves()
    with tempfile.TemporaryDirectory() as folder:
        examples = draw(for_choosing, seed, Path(folder, "examples.csv"))
        looks = labelled(unseen, Path(folder), examples=examples, strictness=strictness)
    right, known = shares_right(looks), looks[looks.on != ""]
    return {
        "balanced accuracy": float(np.mean(list(right.values()))),
        **right,
        "these with no label": float((known.label == "").mean()),
        "others with no label": float((looks.label[looks.on == ""] == "").mean()),
    }


if __name__ == "__main__":
    for strictness in sys.argv[1:] or ["0"]:
        draws = pd.DataFrame(measure(seed, strictness) for seed in range(DRAWS))
        print(f"strictness {strictness}", draws.agg(["mean", "min", "max"]).T.round(3), sep="\n", flush=True)
