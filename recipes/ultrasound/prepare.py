"""Makes the data sets of the bundled model and of the gaze study, in target/ultrasound.

Usage: prepare.py NAME... where a name is `stills` or a key of SCANS. One that is there is kept.
"""

import csv
import json
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SCANPATH = ROOT / "target/release/scanpath"
WORK = ROOT / "target/ultrasound"
PLANES = ROOT.parent / "shared/data/ultrasound/planes"
CLASSES = {"abdomen": "abdomen", "brain": "head", "thorax": "heart", "femur": "femur"}

Row = dict[str, object]


class Scans(NamedTuple):
    seeds: range
    size: str
    # A small scan with a small σ has the maps of a large one with 40px, and is quicker to make.
    sigma: str | None


SCANS = {
    "like-720p": Scans(range(1000, 1016), "480x360", "20px"),
    "like-1080p": Scans(range(1100, 1116), "640x360", "13px"),
    "like-480p": Scans(range(1200, 1206), "320x240", "20px"),
    "240p": Scans(range(1300, 1306), "320x240", "40px"),
    "no-gaze": Scans(range(1400, 1408), "384x240", None),
    "unseen": Scans(range(2000, 2008), "960x720", "40px"),
}


def scanpath(*arguments: object) -> None:
    subprocess.run([str(part) for part in (SCANPATH, *arguments)], check=True)


def plain_caption(name: str) -> str:
    """All that a class label says."""
    return f"this is a view of the {name}"


def simulate(scans: Scans, folder: Path) -> Iterator[Row]:
    for seed in scans.seeds:
        scan = folder / f"scan-{seed}"
        scanpath("synth", scan, "--seed", seed, "--size", scans.size, "--length", "262s")
        if scans.sigma is None:
            (scan / "gaze.csv").unlink()
        for view in json.loads((scan / "truth.json").read_text())["views"]:
            # Without gaze nothing shows which landmark is meant, so the model must not learn to guess one.
            caption = plain_caption(view["class"]) if scans.sigma is None else ""
            yield {"recording": scan.name, **view, "caption": caption}


def stills(folder: Path) -> Iterator[Row]:
    chance = random.Random(0)
    with (PLANES / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    for row in rows:
        recording = folder / Path(row["file"]).stem
        recording.mkdir(parents=True)
        (recording / "video.jpg").symlink_to(PLANES / row["file"])
        # Half get a random gaze point, so that gaze on a real picture does not bring out a landmark.
        if chance.random() < 0.5:
            x, y = (chance.uniform(0.2, 0.8) for _ in range(2))
            (recording / "gaze.csv").write_text(f"time,x,y\n0,{x:.3f},{y:.3f}\n")
        name = CLASSES.get(row["class"], "other")
        caption = "" if name == "other" else plain_caption(name)
        yield {"recording": recording.name, "patient": row["patient"], "class": name, "caption": caption}


def prepare(name: str) -> None:
    if (WORK / name).exists():
        return
    folder = WORK / "recordings" / name
    shutil.rmtree(folder, ignore_errors=True)
    options: list[object]
    if scans := SCANS.get(name):
        rows = list(simulate(scans, folder))
        options = ["--set", f"attention.sigma={scans.sigma or '40px'}"]
    else:
        rows = list(stills(folder))
        options = ["--graph", HERE / "stills.yaml"]
    with (folder / "labels.csv").open("w") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    # Simulated and public pictures name nobody, and landmarks.py finds each scan by its name.
    options += ["--no-redact", "--no-pseudonyms"]
    scanpath("dataset", "build", folder, "--labels", folder / "labels.csv", "--out", WORK / name, *options)


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(prepare, sys.argv[1:]))
