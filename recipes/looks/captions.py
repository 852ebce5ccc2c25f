"""Measures how often a caption first names the kind of thing that was looked at."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from osie import KINDS, halves
from slides import SCANPATH, film

# As in OSIE's outlines, `face` includes animals' and toys', and `food` drinks. A word's plural counts too.
WORDS = {
    "face": """face head person people man men woman women boy girl child children kid baby toddler lady guy
        couple player chef worker eye nose mouth smile hair beard dog puppy cat kitten bear teddy doll toy
        animal monkey horse cow sheep bird rabbit panda statue figurine""",
    "text": """text sign word letter lettering writing label logo number title banner poster menu book
        newspaper magazine page inscription caption message note""",
    "food": """food meal dish cake cupcake bread sandwich burger hamburger pizza hotdog fruit apple banana
        orange strawberry strawberries grape lemon watermelon vegetable carrot tomato tomatoes broccoli salad
        meat chicken sausage fish egg rice noodle pasta soup cheese cookie donut doughnut pastry pie muffin
        dessert chocolate candy cream fries potato potatoes snack corn sushi lime pear peach plum cherry
        cherries berry berries melon pineapple mango kiwi cucumber onion pepper lettuce cabbage mushroom bean
        pumpkin steak beef pork bacon ham shrimp toast bagel croissant biscuit cracker pancake waffle taco
        cereal chip popcorn nut sauce frosting breakfast lunch dinner drink beverage coffee tea milk juice
        smoothie soda beer wine""",
}


def first_kind(caption: str) -> str:
    """The kind of the first word that is in one of the lists."""
    # "A hot dog" is no animal, and "orange" before another word is a colour.
    text = re.sub(r"\borange (?!on|in|with)(?=\w)", "", caption.lower().replace("hot dog", "hotdog"))
    for word in re.findall("[a-z]+", text):
        for kind, words in WORDS.items():
            if {word, word.removesuffix("s"), word.removesuffix("es")} & set(words.split()):
                return kind
    return ""


def cases(fixations: pd.DataFrame) -> pd.DataFrame:
    """Two fixations on each picture, on two different kinds."""
    one_a_kind = fixations[fixations.on.isin(KINDS)].groupby(["picture", "on"]).sample(1, random_state=0)
    return one_a_kind.groupby("picture").sample(2, random_state=0)


def captioned(looks: pd.DataFrame, model: str, folder: Path) -> pd.DataFrame:
    """Runs the graph `caption` on a video in which each of `looks` lasts a second."""
    film(list(looks.path), folder)
    gaze = looks.loc[looks.index.repeat(10), ["x", "y"]] + 0.5
    gaze.assign(time=[(index + 0.5) / 10 for index in range(len(gaze))]).to_csv(
        folder / "gaze.csv", index=False
    )
    command = [SCANPATH, "run", "caption", ".", "--set=length=1s", f"--set=model={model}", "--tap=captions"]
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    said = {round(line["start"]): line["text"] for line in map(json.loads, printed.splitlines())}
    return looks.assign(caption=[said.get(second, "") for second in range(len(looks))])


def measure(fixations: pd.DataFrame, model: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        looks = captioned(cases(fixations), model, Path(folder))
    named = looks.caption.map(first_kind)
    other = named.groupby(looks.picture).transform(lambda pair: pair.to_numpy()[::-1])
    scores = pd.DataFrame({"cases": 1, "right": named == looks.on, "control": other == looks.on})
    print(model, scores.groupby(looks.on).sum().T.assign(all=scores.sum()), sep="\n", flush=True)
    return looks.assign(named=named)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["smolvlm-256m-8bit"]:
        measure(halves()[1], name)
