"""Real fixations on OSIE's photographs, with the kind of thing that each was on."""

import pandas as pd
from slides import DATA, timed

KINDS = ["face", "text", "food"]
WIDTH, HEIGHT = 800, 600


def halves() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clear fixations on every other picture, which settings are chosen on, and those on the rest."""
    looks = pd.read_csv(DATA / "osie/fixations.csv").fillna({"on": "none"})
    looks = looks[looks.x.between(0, WIDTH - 1) & looks.y.between(0, HEIGHT - 1) & (looks.clear == 1)]
    looks = looks.assign(path=[DATA / f"osie/pictures/{name}.jpg" for name in looks.picture])
    for_choosing = looks.picture.isin(sorted(set(looks.picture))[::2])
    return timed(looks[for_choosing]), timed(looks[~for_choosing])
