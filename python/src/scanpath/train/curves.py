"""Draws learning curves."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure


def draw(runs: Sequence[Mapping[str, Path]], path: Path) -> None:
    """One plot for each stage, with the losses of each run that has it. A run is its stages' folders."""
    names = list(dict.fromkeys(name for stages in runs for name in stages))
    across = min(len(names), 3)
    down = math.ceil(len(names) / across)
    figure = Figure(figsize=(4.2 * across, 3 * down), layout="constrained")
    for index, name in enumerate(names, 1):
        axes = figure.add_subplot(down, across, index, xlabel="epoch", ylabel="loss")
        axes.set_title(name, parse_math=False)
        for folder in dict.fromkeys(stages[name] for stages in runs if name in stages):
            with (folder / "history.csv").open() as file:
                rows = list(csv.DictReader(file))
            for column, colour in [("training", "tab:blue"), ("validation", "tab:orange")]:
                losses = [float(row[column]) for row in rows]
                axes.plot(range(1, len(rows) + 1), losses, ".-", color=colour, linewidth=1, markersize=2)
        axes.legend(["training", "validation"])
    figure.savefig(path, dpi=110)
