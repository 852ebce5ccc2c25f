"""The papers' tables, from an evaluation's trials."""

import csv
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from . import scores
from .evaluation import KEPT_BACK, Trial
from .messages import progress

COLUMNS = {
    "bleu1": "B1",
    "bleu2": "B2",
    "bleu3": "B3",
    "bleu4": "B4",
    "rouge_l": "ROUGE-L",
    "grammar_errors": "GB",
    "f1": "F1",
    "ars": "ARS",
    "efficiency": "efficiency",
    "richness": "richness",
}


class Row(NamedTuple):
    trial: Trial
    part: str
    scores: scores.Scores


def _parts(trial: Trial) -> Iterator[tuple[str, list[scores.Line]]]:
    if trial.fold == KEPT_BACK:
        yield "Kept back until the end", trial.lines
        return
    yield "All clips", trial.lines
    yield "The harder half", [line for line in trial.lines if line["harder"]]
    for label in sorted({line["reference_class"] for line in trial.lines}):
        yield f"Class {label}", [line for line in trial.lines if line["reference_class"] == label]


def _cell(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return "-"
    return f"{statistics.mean(known):.2f}" + (f" ± {statistics.stdev(known):.2f}" if len(known) > 1 else "")


def _plain(text: str) -> str:
    """A name as text in Markdown."""
    return re.sub(r"([\\|<>*_`\[\]])", r"\\\1", " ".join(text.split()))


def _table(part: str, rows: Sequence[Row]) -> str:
    lines = [
        f"## {_plain(part)}\n",
        f"| | trials | {' | '.join(COLUMNS.values())} |",
        "|---" * (len(COLUMNS) + 2) + "|",
    ]
    for variant in dict.fromkeys(row.trial.variant for row in rows):
        own = [row.scores for row in rows if row.trial.variant == variant]
        cells = [_cell([found[column] for found in own]) for column in COLUMNS]
        lines.append(f"| {_plain(variant)} | {len(own)} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _inert(text: str) -> str:
    """A spreadsheet would run this as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def file_name(variant: str) -> str:
    return re.sub(r"[^\w+-]", lambda found: f"%{ord(found[0]):02X}", variant)


def write(trials: Sequence[Trial], data_set: Path, folder: Path) -> str:
    """Writes each variant's captions, each trial's scores and the tables, and gives the tables."""
    for variant in dict.fromkeys(trial.variant for trial in trials):
        own = [trial for trial in trials if trial.variant == variant]
        lines = [line | {"seed": trial.seed, "fold": trial.fold} for trial in own for line in trial.lines]
        (folder / f"captions-{file_name(variant)}.jsonl").write_text(scores.as_text(lines))
    rows = [
        Row(trial, part, scores.score(lines, data_set, grammar=True))
        for trial in progress(trials, "scoring")
        for part, lines in _parts(trial)
    ]
    with (folder / "scores.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["variant", "seed", "fold", "part", "captions", *COLUMNS])
        for trial, part, found in rows:
            values = [found[name] for name in ["captions", *COLUMNS]]
            table.writerow([_inert(trial.variant), trial.seed, _inert(trial.fold), part, *values])
    tables = [
        _table(part, [row for row in rows if row.part == part])
        for part in dict.fromkeys(row.part for row in rows)
    ]
    text = "\n".join(["Each cell is the mean and the standard deviation over folds and seeds.\n", *tables])
    (folder / "tables.md").write_text(text, encoding="utf-8")
    return text
