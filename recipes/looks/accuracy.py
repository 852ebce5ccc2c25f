"""Measures labels, questions, audits and search, on the pictures that the settings were not chosen on.

Each set of pictures goes through the models once. Everything else is measured with `scanpath label`.
"""

import sys
from collections.abc import Callable, Iterator

import coco
import numpy as np
import osie
import pandas as pd
from sklearn.metrics import cohen_kappa_score
from slides import DATA, ROOT, draw_examples, labelled, run, scanpath, table

WORK = ROOT / "target/looks"
DRAWS = 5
AUDITS = 200
GERMAN = {"face": "Gesicht", "text": "Text", "food": "Lebensmittel"}


def scores(looks: pd.DataFrame) -> dict[str, float]:
    """`miscounted` is the share of fixations that would have to move for every label's total to be right."""
    is_right = looks.on == looks.label
    surplus = looks.label.value_counts().sub(looks.on.value_counts(), fill_value=0)
    gaps = (looks.probability - is_right).groupby(pd.cut(looks.probability, np.linspace(0, 1, 11))).sum()
    return {
        "kappa": cohen_kappa_score(looks.on, looks.label),
        "miscounted": surplus.abs().sum() / 2 / len(looks),
        "calibration error": gaps.abs().sum() / len(looks),
    }


def show(title: str, trials: list[pd.DataFrame]) -> None:
    summary = pd.DataFrame(map(scores, trials)).agg(["mean", "min", "max"]).T
    print(f"\n{title}, in {len(trials)} trials", summary.round(3), sep="\n")
    looks = pd.concat(trials, ignore_index=True)
    bins = pd.cut(looks.probability, [0, 0.6, 0.8, 0.9, 0.97, 1])
    reliability = looks.assign(right=looks.on == looks.label).groupby(bins)[["probability", "right"]].mean()
    print(reliability.T.round(2), flush=True)


class Study:
    """The results of one set of pictures. With `--keep`, they are those of an earlier call."""

    def __init__(self, name: str, halves: tuple[pd.DataFrame, pd.DataFrame]) -> None:
        self.for_choosing, self.looks = halves
        self.folder = WORK / name
        if "--keep" not in sys.argv:
            run(self.looks, self.folder)
        (self.folder / ".audit.json").unlink(missing_ok=True)

    def label(self, *options: object) -> pd.DataFrame:
        scanpath("label", self.folder, *options)
        return labelled(self.looks, self.folder)

    def answered(self, blank: pd.DataFrame) -> pd.DataFrame:
        rows = np.searchsorted(self.looks.end, blank.time)
        return blank.assign(label=self.looks.on.to_numpy()[rows])


def from_examples(
    study: Study, pool: pd.DataFrame, seed: int, with_truth: Callable[[pd.DataFrame], pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The looks as labelled from examples with real names, and with meaningless ones. `with_truth` adds `on`."""
    path = draw_examples(pool, seed, WORK / "examples.csv")
    scanpath("label", study.folder)
    named = with_truth(study.label("--examples", path))
    examples = pd.read_csv(path)
    codes = {kind: f"AOI {number}" for number, kind in enumerate(examples.label.unique())}
    examples.replace({"label": codes}).to_csv(path, index=False)
    coded = with_truth(study.label("--examples", path))
    return named, coded.replace({"label": {code: kind for kind, code in codes.items()}})


def after_questions(study: Study, start: list[object]) -> pd.DataFrame:
    """Ten rounds of ten answers. The answered fixations are left out of the score."""
    looks = study.label(*start)
    answers = pd.DataFrame()
    for _ in range(10):
        answers = pd.concat([answers, study.answered(table("label", study.folder, "--ask", 10))])
        answers.to_csv(WORK / "answers.csv", index=False)
        looks = study.label(*start, "--examples", WORK / "answers.csv")
    return looks.drop(np.searchsorted(looks.end, answers.time))


def audits(study: Study) -> Iterator[pd.DataFrame]:
    looks = study.label("--choices", ",".join(osie.KINDS))
    truth = (looks.end - looks.start).groupby(looks.on).sum() / (looks.end - looks.start).sum()
    for seed in range(AUDITS):
        blank = table("label", study.folder, "--audit", 100, "--seed", seed)
        study.answered(blank).to_csv(WORK / "audit.csv", index=False)
        scanpath("report", study.folder, "--audit", WORK / "audit.csv", "--out", WORK / "report")
        shares = pd.read_csv(WORK / "report/accuracy.csv", index_col="label").assign(truth=truth)
        yield shares.assign(
            held=shares.truth.between(shares.share_low, shares.share_high),
            margin=(shares.share_high - shares.share_low) / 2,
        )[["truth", "table_share", "share", "margin", "held"]]


def on_osie() -> None:
    study = Study("osie", osie.halves())
    show("OSIE from names", [study.label("--choices", ",".join(osie.KINDS))])
    german = study.label("--choices", ",".join(GERMAN.values()))
    show("from German names", [german.replace({"label": {name: kind for kind, name in GERMAN.items()}})])
    trials = [from_examples(study, study.for_choosing, seed, lambda looks: looks) for seed in range(DRAWS)]
    show("from five examples", [named for named, _ in trials])
    show("with meaningless labels", [coded for _, coded in trials])
    show("from names and 100 answers", [after_questions(study, ["--choices", ",".join(osie.KINDS)])])
    print("\naudits of 100", pd.concat(audits(study)).groupby("label").mean().round(3), sep="\n")


def searches(study: Study) -> pd.DataFrame:
    """A kind is there if it has an innermost point, and absent if no picture has an outline of it."""
    rows = []
    for kind in pd.read_csv(DATA / "coco/words.tsv", sep="\t").name:
        distances = study.looks.get(kind, pd.Series(np.inf, study.looks.index))
        found = table("find", kind, study.folder)
        best = distances.to_numpy()[np.searchsorted(study.looks.end, (found.start + found.end) / 2)] == 0
        state = (
            "there"
            if (study.looks.innermost == kind).any()
            else "absent"
            if np.isinf(distances).all()
            else ""
        )
        rows.append(
            {
                "kind is": state,
                "anything found": len(found) > 0,
                "first is right": best[0] if len(best) else np.nan,
                "share right": best.mean() if len(best) else np.nan,
            }
        )
    groups = pd.DataFrame(rows).query("`kind is` != ''").groupby("kind is")
    return groups.mean().assign(kinds=groups.size())


def free_words(study: Study) -> float:
    """The share of innermost points whose free word is their kind, or one of its other words."""
    words = pd.read_csv(DATA / "coco/words.tsv", sep="\t", index_col="name").also.fillna("")
    points = study.label().query("innermost != ''")

    def is_right(kind: str, label: str) -> bool:
        names = [kind, *(word.replace("_", " ") for word in words[kind].split())]
        return any(f" {name} " in f" {label} " for name in names)

    return float(np.mean(list(map(is_right, points.innermost, points.label))))


def on_coco() -> None:
    study = Study("coco", coco.halves())
    print(f"\nfree words name {free_words(study):.2f} of COCO's innermost points")
    names, examples, coded = [], [], []
    for seed, kinds in enumerate(coco.sets_of_kinds(2 * DRAWS)):

        def with_truth(looks: pd.DataFrame, kinds: list[str] = kinds) -> pd.DataFrame:
            return coco.on_kinds(looks, kinds)

        names.append(with_truth(study.label("--choices", ",".join(kinds))))
        trial = from_examples(study, with_truth(study.for_choosing), seed, with_truth)
        examples.append(trial[0])
        coded.append(trial[1])
    show("six kinds of COCO from names", names)
    show("from five examples", examples)
    show("with meaningless labels", coded)
    print("\nsearch", searches(study).round(2), sep="\n")


if __name__ == "__main__":
    on_osie()
    on_coco()
