"""Labels, searches and reports on the results of the graph `looks`, with no new run."""

import io
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from .local import Place
from .process import Engine

# In a table for spreadsheets, an apostrophe stands before text that would run as a formula.
FORMULA_GUARD = r"^'(?=\s*[=+@-])"
TEXTS = ["recording", "label", "from", "to", "picture", "level", "versus"]


def _read(table: bytes | str) -> pd.DataFrame:
    """Names and labels stay text, even `01` or `None`. Only an empty cell is missing."""
    source = io.BytesIO(table) if isinstance(table, bytes) else table
    frame = pd.read_csv(source, dtype=dict.fromkeys(TEXTS, str), keep_default_na=False, na_values=[""])
    for column in frame.columns.intersection(TEXTS):
        frame[column] = frame[column].str.replace(FORMULA_GUARD, "", regex=True)
    return frame


def _saved(examples: Place | pd.DataFrame, folder: str) -> Place:
    if not isinstance(examples, pd.DataFrame):
        return examples
    if "picture" in examples:
        whole = examples.picture.map(lambda picture: Path(picture).absolute(), na_action="ignore")
        examples = examples.assign(picture=whole)
    examples.to_csv(path := Path(folder, "examples.csv"), index=False)
    return path


def label(
    results: Place,
    *,
    examples: Place | pd.DataFrame | None = None,
    choices: Sequence[str] | None = None,
    ask: int | None = None,
    audit: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Labels the study in the folder `results` again, as `scanpath label` does, and gives all its fixations.

    With `ask` or `audit` it gives that many fixations instead, as `recording`, `time` and an empty `label`.
    """
    with tempfile.TemporaryDirectory() as folder:
        options = {
            "examples": None if examples is None else _saved(examples, folder),
            "choices": choices if choices is None or isinstance(choices, str) else json.dumps(list(choices)),
            "ask": ask,
            "audit": audit,
            "seed": seed,
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        engine = Engine(["label", *flags, "--", str(results)], shows_progress=False)
        printed = b"".join(engine.output())
    if printed:
        return _read(printed)
    tables = {name: _read(path).drop(columns=["stream", "seq"]) for name, path in engine.reported["table"]}
    return pd.concat(tables, names=["recording"]).reset_index("recording").reset_index(drop=True)


def report(
    results: Place,
    *,
    audit: Place | None = None,
    by: str | None = None,
    min_valid: float | None = None,
    leave_out: Sequence[tuple[str, object]] = (),
    out: Place = "report",
) -> dict[str, pd.DataFrame]:
    """Writes the page and figures of `scanpath report` into `out`, and gives its tables by name.

    Those are `metrics`, `transitions` and `quality`. A study with trials adds `trials` and `excluded`, `by` adds
    `comparison`, and a filled-in `audit` adds `accuracy`. `leave_out` has pairs of a variable and a value.
    """
    given = {"audit": audit, "by": by, "min-valid": min_valid}
    flags = [f"--{flag}={value}" for flag, value in given.items() if value is not None]
    flags += [f"--leave-out={variable}={value}" for variable, value in leave_out]
    b"".join(Engine(["report", f"--out={out}", *flags, "--", str(results)], shows_progress=False).output())
    names = ["metrics", "transitions", "quality"]
    names += ["trials", "excluded"] if Path(out, "excluded.csv").exists() else []
    names += ["comparison"] * (by is not None) + ["accuracy"] * (audit is not None)
    return {name: _read(str(Path(out, f"{name}.csv"))) for name in names}


def find(words: str, results: Place) -> pd.DataFrame:
    """The `recording`, `start`, `end` and `score` of each fixation on what `words` describe, the likeliest first.

    It has no rows if the thing does not seem to be there.
    """
    return _read(b"".join(Engine(["find", "--", words, str(results)], shows_progress=False).output()))
