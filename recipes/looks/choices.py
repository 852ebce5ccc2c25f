"""Measures `label` with the three kinds as `choices`, on pictures that guided no choice."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from osie import KINDS, halves, labelled, shares_right


def measure(fixations: pd.DataFrame, model: str) -> None:
    """Takes one fixation on each kind in each picture."""
    cases = fixations[fixations.on.isin(KINDS)].groupby(["picture", "on"]).sample(1, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        looks = labelled(cases, Path(folder), choices=f"[{', '.join(KINDS)}]", model=model)
    print(pd.crosstab(looks.on, looks.label))
    right, balanced = (looks.on == looks.label).sum(), np.mean(list(shares_right(looks).values()))
    print(f"{model}: {right} of {len(looks)} right, balanced accuracy {balanced:.3f}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["smolvlm2-500m"]:
        measure(halves()[1], name)
