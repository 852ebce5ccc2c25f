"""Computed looks at COCO's photographs, with their distances to the outlines of each kind. No viewer made them."""

import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt
from slides import DATA, timed

WIDTH, HEIGHT = 640, 480
# As in OSIE's fixations, a look that is outside a kind but this near to it is not clear.
MARGIN = 19
SMALLEST_THING = 600


def mask(polygons: list[list[int]]) -> NDArray[np.bool_]:
    picture = Image.new("1", (WIDTH, HEIGHT))
    for polygon in polygons:
        ImageDraw.Draw(picture).polygon(polygon, fill=1)
    return np.asarray(picture)


def places(masks: list[NDArray[np.bool_]], random: np.random.Generator) -> list[tuple[int, int]]:
    """Twenty places anywhere on things, more often on large ones, and twelve around the picture's middle."""
    things = [np.argwhere(one) for one in masks if one.sum() > SMALLEST_THING]
    sides = np.sqrt([len(thing) for thing in things])
    chosen: list[int] = random.choice(len(things), 20, p=sides / sides.sum()).tolist() if things else []
    on_things = [things[index][random.integers(len(things[index]))][::-1] for index in chosen]
    anywhere = random.normal([WIDTH / 2, HEIGHT / 2], [140, 105], (12, 2)).clip(0, [WIDTH - 1, HEIGHT - 1])
    return [(int(x), int(y)) for x, y in [*on_things, *anywhere]]


def halves() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The looks at every other picture, and at the rest. `innermost` is the kind, for those of points.csv."""
    objects = json.loads((DATA / "coco/objects.json").read_text())
    points = pd.read_csv(DATA / "coco/points.csv", dtype={"picture": str})
    random = np.random.default_rng(0)
    rows: list[dict[str, Any]] = []
    for picture, things in objects.items():
        masks = [mask(thing["polygons"]) for thing in things]
        outside: dict[str, NDArray[np.bool_]] = {}
        for thing, own in zip(things, masks, strict=True):
            outside[thing["name"]] = outside.get(thing["name"], ~own) & ~own
        distances = {kind: distance_transform_edt(own) for kind, own in outside.items()}
        innermost = points[points.picture == picture][["x", "y", "name"]].to_numpy().tolist()
        for x, y, kind in innermost + [(x, y, "") for x, y in places(masks, random)]:
            away = {kind: distance[y, x] for kind, distance in distances.items()}
            rows.append({"picture": picture, "x": x, "y": y, "innermost": kind} | away)
    looks = pd.DataFrame(rows).fillna(np.inf).copy()
    looks = looks.assign(path=[DATA / f"coco/pictures/{name}.jpg" for name in looks.picture], duration_ms=1)
    for_choosing = looks.picture.isin(sorted(objects)[::2])
    return timed(looks[for_choosing]), timed(looks[~for_choosing])


def on_kinds(looks: pd.DataFrame, kinds: list[str]) -> pd.DataFrame:
    """The looks that are clearly on one of `kinds` or on none, which `on` says."""
    inside = looks[kinds] == 0
    is_near = (~inside & (looks[kinds] < MARGIN)).any(axis=1) & ~looks.innermost.isin(kinds)
    on = inside.idxmax(axis=1).where(inside.any(axis=1), "none")
    return looks.assign(on=on)[(inside.sum(axis=1) <= 1) & ~is_near]


def sets_of_kinds(count: int) -> list[list[str]]:
    """Random sets of six, among the twenty kinds that have most points."""
    common = pd.read_csv(DATA / "coco/points.csv").name.value_counts().index[:20]
    random = np.random.default_rng(0)
    return [list(random.choice(common, 6, replace=False)) for _ in range(count)]
