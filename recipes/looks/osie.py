"""Makes OSIE's photographs and fixations into a recording, and runs `label` on it."""

import os
import subprocess
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
OSIE = ROOT.parent / "shared/data/osie"
SCANPATH = os.environ.get("SCANPATH_BINARY", str(ROOT / "target/release/scanpath"))
KINDS = ["face", "text", "food"]
WIDTH, HEIGHT = 800, 600
GRAPH = """version: 1
nodes:
  video:     { op: video }
  fixations: { op: events }
  looks:     { op: label, in: { frames: video, fixations: fixations } }
  table:     { op: write, in: looks, path: looks.csv }
"""


def halves() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The fixations on every other picture, which settings are chosen on, and those on the rest."""
    table = pd.read_csv(OSIE / "fixations.csv", keep_default_na=False)
    table = table[table.x.between(0, WIDTH - 1) & table.y.between(0, HEIGHT - 1)]
    for_choosing = table.picture.isin(sorted(set(table.picture))[::2])
    return table[for_choosing], table[~for_choosing]


def picture(name: object) -> Path:
    return OSIE / f"pictures/{name}.jpg"


def film(names: list[object], folder: Path) -> None:
    """Writes a video that shows each picture for a second."""
    encode = "ffmpeg -v error -y -f image2pipe -framerate 1 -i - -r 5 -pix_fmt yuv420p -crf 18"
    pictures = b"".join(picture(name).read_bytes() for name in names)
    subprocess.run([*encode.split(), folder / "video.mp4"], input=pictures, check=True)


def record(fixations: pd.DataFrame, folder: Path) -> None:
    """Writes a video of the pictures, and each of `fixations` as an event in it."""
    folder.mkdir(parents=True, exist_ok=True)
    names = sorted(set(fixations.picture))
    film(names, folder)
    start = fixations.picture.map(names.index) + 0.1
    start += 0.5 * fixations.groupby("picture").cumcount() / fixations.groupby("picture").x.transform("size")
    events = {"start": start, "end": start + 0.2, "x": fixations.x + 0.5, "y": fixations.y + 0.5}
    pd.DataFrame({**events, "kind": range(len(fixations))}).to_csv(folder / "events.csv", index=False)


def labelled(fixations: pd.DataFrame, folder: Path, **keys: object) -> pd.DataFrame:
    """`fixations` with the `label` and `probability` that a `label` node with these `keys` gives them."""
    record(fixations, folder)
    (folder / "graph.yaml").write_text(GRAPH)
    settings = [f"--set=looks.{key}={value}" for key, value in keys.items()]
    subprocess.run([SCANPATH, "run", folder / "graph.yaml", folder, "--out", folder, *settings], check=True)
    looks = pd.read_csv(folder / "looks.csv", dtype={"label": str}).sort_values("kind")
    return fixations.assign(label=looks.label.fillna("").to_numpy(), probability=looks.probability.to_numpy())


def shares_right(looks: pd.DataFrame) -> dict[str, float]:
    """For each kind, the share of its fixations that got its label. Their mean is the balanced accuracy."""
    return {kind: float((looks.label[looks.on == kind] == kind).mean()) for kind in KINDS}
