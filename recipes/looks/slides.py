"""Makes photographs and looks at them into a recording, and labels it with the scanpath binary."""

import os
import subprocess
from io import StringIO
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared/data"
SCANPATH = os.environ.get("SCANPATH_BINARY", str(ROOT / "target/release/scanpath"))
GRAPH = """version: 1
nodes:
  video:     { op: video }
  fixations: { op: events }
  looks:     { op: label, in: { frames: video, fixations: fixations }, keep_features: true }
  table:     { op: write, in: looks, path: looks.csv }
"""


def scanpath(*arguments: object) -> str:
    """Runs a command, and returns what it prints. Its notes are shown only if it fails."""
    done = subprocess.run([SCANPATH, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def table(*arguments: object) -> pd.DataFrame:
    return pd.read_csv(StringIO(scanpath(*arguments)), dtype={"label": str})


def film(pictures: list[Path], folder: Path) -> None:
    """Writes a video that shows each picture for a second."""
    encode = "ffmpeg -v error -y -f image2pipe -framerate 1 -i - -r 5 -pix_fmt yuv420p -crf 18"
    stills = b"".join(picture.read_bytes() for picture in pictures)
    subprocess.run([*encode.split(), folder / "video.mp4"], input=stills, check=True)


def timed(looks: pd.DataFrame) -> pd.DataFrame:
    """`looks` in the order of their pictures, with times in the film. Durations keep their proportions."""
    looks = looks.sort_values("path", kind="stable").reset_index(drop=True)
    length = 0.8 * looks.duration_ms / looks.groupby("path").duration_ms.sum().max()
    end = looks.groupby("path").ngroup() + 0.1 + length.groupby(looks.path).cumsum()
    return looks.assign(start=(end - length).round(6), end=end.round(6))


def run(looks: pd.DataFrame, folder: Path, **keys: object) -> None:
    """Runs a `label` node with these `keys` on `looks` that are `timed`. Its results are in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    film(sorted(set(looks.path)), folder)
    looks[["start", "end"]].assign(x=looks.x + 0.5, y=looks.y + 0.5).to_csv(
        folder / "events.csv", index=False
    )
    (folder / "graph.yaml").write_text(GRAPH)
    settings = [f"--set=looks.{key}={value}" for key, value in keys.items()]
    scanpath("run", folder / "graph.yaml", folder, "--out", folder, *settings)


def labelled(looks: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """`looks` with the `label` and `probability` that they have in the results."""
    results = pd.read_csv(folder / "looks.csv", dtype={"label": str})
    return looks.assign(
        label=results.label.fillna("none").to_numpy(), probability=results.probability.to_numpy()
    )


def draw_examples(looks: pd.DataFrame, seed: int, path: Path) -> Path:
    """Writes five looks at each kind as examples, each from another picture."""
    shuffled = looks[looks.on != "none"].sample(frac=1, random_state=seed)
    candidates = shuffled.drop_duplicates(["on", "path"]).sample(frac=1, random_state=seed)
    chosen = candidates.groupby("on").head(5)
    chosen[["path", "x", "y", "on"]].to_csv(path, header=["picture", "x", "y", "label"], index=False)
    return path
