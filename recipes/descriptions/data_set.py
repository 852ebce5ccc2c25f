"""Makes a recording of each viewer's trials, and builds a data set with what they wrote as its captions."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DATA = ROOT.parent / "shared/data/descriptions"
WORK = ROOT / "target/descriptions"
SCANPATH = os.environ.get("SCANPATH_BINARY", str(ROOT / "target/release/scanpath"))
SECONDS = 2
SIZE = (640, 320)


def gaze_of(fixations: pd.DataFrame, start: float, size: tuple[int, int]) -> pd.DataFrame:
    """Samples at 100 Hz, in fractions of the picture. There is no position between fixations."""
    times = (np.arange(100 * SECONDS) + 0.5) / 100
    gaze = pd.DataFrame({"time": start + times, "x": np.nan, "y": np.nan})
    for one in fixations.itertuples():
        gaze.loc[(one.start <= times) & (times < one.end), ["x", "y"]] = [one.x / size[0], one.y / size[1]]
    return gaze


def record(trials: pd.DataFrame, fixations: pd.DataFrame, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pictures = [Image.open(DATA / "pictures" / name).convert("RGB") for name in trials.picture]
    encode = (
        f"ffmpeg -v error -y -f rawvideo -pix_fmt rgb24 -s {SIZE[0]}x{SIZE[1]} -r 2 -i - -pix_fmt yuv420p"
    )
    frames = b"".join(2 * SECONDS * picture.resize(SIZE).tobytes() for picture in pictures)
    subprocess.run([*encode.split(), folder / "video.mp4"], input=frames, check=True)
    gaze = [
        gaze_of(fixations[fixations.trial == trial.trial], trial.start, picture.size)
        for trial, picture in zip(trials.itertuples(), pictures, strict=True)
    ]
    pd.concat(gaze).to_csv(folder / "gaze.csv", index=False)
    # A description has no times, so it is one cue for as long as its picture is shown.
    cues = {"start": trials.start, "end": trials.start + SECONDS, "text": trials.description}
    pd.DataFrame(cues).to_csv(folder / "transcript.csv", index=False)


if __name__ == "__main__":
    trials = pd.read_csv(DATA / "descriptions.csv").dropna()
    trials["start"] = SECONDS * trials.groupby("viewer").cumcount()
    fixations = pd.read_csv(DATA / "fixations.csv").query("task == 'describe'")
    for viewer, own in trials.groupby("viewer"):
        record(own, fixations[fixations.viewer == viewer], WORK / "recordings" / viewer)
    labels = trials.rename(columns={"viewer": "recording", "description": "caption"})
    labels = labels[["recording", "start", "caption"]].assign(
        end=labels.start + SECONDS, **{"class": "scene"}
    )
    labels.to_csv(WORK / "labels.csv", index=False)
    files = {"graph": HERE / "graph.yaml", "words": HERE / "words.yaml", "labels": WORK / "labels.csv"}
    options = [f"--{name}={path}" for name, path in files.items()] + ["--no-redact", "--no-pseudonyms"]
    build = [SCANPATH, "dataset", "build", str(WORK / "recordings"), f"--out={WORK / 'dataset'}"]
    subprocess.run([*build, *options], check=True)
