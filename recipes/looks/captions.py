"""Measures what the graph `caption` names, on slide shows of COCO's photographs."""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from slides import DATA, film, scanpath

OBJECTS = json.loads((DATA / "coco/objects.json").read_text())
WORDS = {
    kind: [kind, *(word.replace("_", " ") for word in others.split())]
    for kind, others in pd.read_csv(DATA / "coco/words.tsv", sep="\t", index_col="name")
    .also.fillna("")
    .items()
}
SECONDS = 2


def place_of(kind: str, caption: str) -> float:
    """Where `caption` first has a word for `kind`, or infinity."""
    found = re.search(rf"\b({'|'.join(map(re.escape, WORDS[kind]))})(e?s)?\b", caption.lower())
    return found.start() if found else np.inf


def captions(points: pd.DataFrame, count: int, settings: list[str]) -> list[str]:
    """One caption for every `count` of `points`, each of which is looked at for two seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        film([DATA / f"coco/pictures/{picture}.jpg" for picture in points.picture.repeat(SECONDS)], folder)
        gaze = points.loc[points.index.repeat(30 * SECONDS), ["x", "y"]] + 0.5
        gaze.assign(time=(np.arange(len(gaze)) + 0.5) / 30).to_csv(folder / "gaze.csv", index=False)
        length = count * SECONDS
        printed = scanpath(
            "run", "caption", folder, "--out", folder, f"--set=length={length}s", "--tap=captions", *settings
        )
    said = {round(line["start"] / length): line["text"] for line in map(json.loads, printed.splitlines())}
    return [said.get(window, "") for window in range(len(points) // count)]


def measure(points: pd.DataFrame, count: int, settings: list[str]) -> None:
    """The control gives each window the caption of a window on another picture."""
    said = captions(points, count, settings)
    windows = [points[start : start + count] for start in range(0, len(points), count)]
    places = np.array(
        [[place_of(kind, text) for kind in own.name] for own, text in zip(windows, said, strict=True)]
    )
    others = np.roll(said, len(said) // 2)
    control = [
        place_of(kind, text) < np.inf for own, text in zip(windows, others, strict=True) for kind in own.name
    ]
    named = [
        (kind, own.picture.iloc[0])
        for own, text in zip(windows, said, strict=True)
        for kind in WORDS
        if place_of(kind, text) < np.inf
    ]
    absent = [all(thing["name"] != kind for thing in OBJECTS[picture]) for kind, picture in named]
    in_order = [bool(np.all(np.diff(row[row < np.inf]) >= 0)) for row in places if (row < np.inf).sum() > 1]
    print(
        f"{count} in a window: {(places < np.inf).sum()} of {places.size} named, against {sum(control)} in the control"
    )
    print(
        f"  {sum(in_order)} of {len(in_order)} in order; {sum(absent)} of {len(absent)} kinds are not in the picture"
    )
    for own, text in list(zip(windows, said, strict=True))[:12]:
        print(f"  {', '.join(own.name)}: {text}", flush=True)


if __name__ == "__main__":
    every = pd.read_csv(DATA / "coco/points.csv", dtype={"picture": str})
    unseen = every[every.picture.isin(sorted(OBJECTS)[1::2])].sample(frac=1, random_state=0)
    distinct = unseen.drop_duplicates(["picture", "name"]).sort_values("picture", kind="stable")
    threes = distinct[distinct.groupby("picture").name.transform("size") >= 3].groupby("picture").head(3)
    measure(distinct.reset_index(drop=True), 1, sys.argv[1:])
    measure(threes.reset_index(drop=True), 3, sys.argv[1:])
