"""Measures `redact` on names drawn into real scans, and how much it covers of scans that have no names."""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from people import HALVES
from PIL import Image, ImageDraw, ImageFont
from running import DATA, Array, ffmpeg, frames

WIDTH, HEIGHT, COUNT = 640, 480, 30
FONTS = ["DejaVuSans.ttf", "DejaVuSans-Bold.ttf", "DejaVuSansMono.ttf", "DejaVuSerif.ttf"]
COLOURS = [(255, 255, 255), (255, 255, 0), (90, 220, 255), (170, 170, 170), (80, 255, 80)]


def scan(path: Path) -> Array:
    """The first frames of a clip, or a still that drifts."""
    drift = f"loop={COUNT}:1,scale={WIDTH + COUNT}:{HEIGHT},format=rgb24,crop={WIDTH}:{HEIGHT}:n:0"
    change = drift if path.suffix == ".jpg" else f"scale={WIDTH}:{HEIGHT}"
    raw = ffmpeg("-i", path, "-vf", change, "-frames", COUNT, "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, HEIGHT, WIDTH, 3).copy()


def plant(pictures: Array, name: str, band: range, chance: random.Random) -> tuple[Array, slice]:
    """Draws `name` somewhere in the rows of `band`, for a while. It gives the ink, and the frames that have it."""
    first, last = name.split()
    text = chance.choice([name, name.upper(), f"{last.upper()}, {first}", f"{last}^{first}"])
    font = ImageFont.truetype(chance.choice(FONTS), chance.randint(11, 28))
    mask = Image.new("L", (WIDTH, HEIGHT))
    place = chance.randrange(WIDTH - int(font.getlength(text))), chance.randrange(band.start, band.stop - 34)
    ImageDraw.Draw(mask).text(place, text, 255, font)
    start = chance.choice([0, chance.randrange(COUNT - 5), chance.randrange(COUNT - 5)])
    shown, share = (
        slice(start, start + chance.choice([1, 5, COUNT, COUNT])),
        np.asarray(mask)[..., None] / 255,
    )
    pictures[shown] = pictures[shown] * (1 - share) + share * chance.choice(COLOURS)
    return share[..., 0] > 0.5, shown


def missed(names: list[str], background: Path, seed: int, folder: Path) -> list[str]:
    """The names of which more than 2 % of the ink is left in any frame."""
    pictures, chance, rows = scan(background), random.Random(seed), HEIGHT // len(names)
    planted = [
        plant(pictures, name, range(at * rows, (at + 1) * rows), chance) for at, name in enumerate(names)
    ]
    raw = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r 25 -i - -pix_fmt yuv420p -preset veryfast"
    ffmpeg(*raw.split(), folder / "video.mp4", given=pictures.tobytes())
    after = frames(folder, folder / "video.mp4", pictures.shape)
    left = [(after[shown][:, ink].max(2) > 30).mean(1).max() for ink, shown in planted]
    return [name for name, share in zip(names, left, strict=True) if share > 0.02]


def covered_share(still: Path, folder: Path) -> float:
    """Of the middle of a still, where the anatomy is."""
    before = np.asarray(Image.open(still).convert("L"))
    after = frames(folder, still, (1, *before.shape))[0].max(2)
    middle = tuple(slice(side // 4, 3 * side // 4) for side in before.shape)
    return float(((before > 20) & (after == 0))[middle].mean())


def measure(half: str, folder: Path) -> None:
    stills = sorted((DATA / "ultrasound/planes").rglob("*.jpg"))[half == "unseen" :: 2]
    chance, clips = random.Random(half), sorted((DATA / "ultrasound/clips").iterdir())
    backgrounds = clips * 10 + chance.sample(stills, 30)
    left = [
        missed(chance.sample(HALVES[half], 4), path, chance.randrange(10**6), folder) for path in backgrounds
    ]
    count = 4 * len(backgrounds)
    print(
        f"planted text, {half}: {count - sum(map(len, left))} of {count} names covered in every frame",
        flush=True,
    )
    shares = np.array([covered_share(still, folder) for still in chance.sample(stills, 60)])
    print(
        f"  stills with over 1 % of their middle covered: {(shares > 0.01).sum()} of 60; at most {shares.max():.1%}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for half in sys.argv[1:] or ["unseen"]:
            measure(half, Path(folder))
