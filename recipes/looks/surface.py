"""Measures `surface` on real photographs, filmed by a simulated head-worn camera."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from osie import HEIGHT, WIDTH, halves
from slides import SCANPATH

FRAME = (1280, 720)
RATE = 30
SAMPLES_A_FRAME = 4
# In the frame's pixels, for a field of view of 82°.
FOCAL = 736
GRAPH = """version: 1
nodes:
  video:   { op: video }
  gaze:    { op: gaze }
  aligned: { op: align, in: { frames: video, gaze: gaze } }
  poster:  { op: surface, in: aligned, picture: poster.jpg }
  table:   { op: write, in: poster, path: moved.csv }
"""


@dataclass
class Filming:
    """`tilt` is in degrees, `widths` are the least and the most of the frame's, and `blur` is a sigma."""

    tilt: float = 10
    widths: tuple[float, float] = (0.45, 0.55)
    blur: float = 0
    fisheye: bool = False
    seconds: float = 3

    def homography(self, at: float) -> Any:
        """From the poster to the frame, before any fisheye."""
        swing = np.sin(2 * np.pi * at / np.array([3.1, 2.3, 4.3, 2.9, 1.7, 2.1]) + np.arange(6))
        turn = np.radians([0.5 * self.tilt * swing[0], self.tilt * swing[1], 15 * swing[2]])
        distance = FOCAL * WIDTH / FRAME[0] / np.interp(swing[3], [-1, 1], self.widths)
        pose = cv2.Rodrigues(turn)[0]
        pose[:, 2] = distance * np.array([0.2 * swing[4], 0.08 * swing[5], 1])
        camera = np.array([[FOCAL, 0, FRAME[0] / 2], [0, FOCAL, FRAME[1] / 2], [0, 0, 1]])
        return camera @ pose @ np.array([[1, 0, -WIDTH / 2], [0, 1, -HEIGHT / 2], [0, 0, 1]])

    def is_away(self, at: Any) -> Any:
        """The poster is out of view in the middle sixth."""
        return abs(np.floor(at * RATE + 1e-6) / RATE / self.seconds - 0.5) < 1 / 12


def through_lens(points: Any, change: Any) -> Any:
    offset = points - np.array(FRAME) / 2
    radius = np.maximum(np.linalg.norm(offset, axis=-1, keepdims=True) / FOCAL, 1e-9)
    return np.array(FRAME) / 2 + offset * change(radius) / radius


def film(poster: Path, room: Path, how: Filming, path: Path) -> None:
    """Shows `poster` in front of the picture `room`, with a changing exposure."""
    shown: Any = cv2.imread(str(poster))
    behind: Any = cv2.imread(str(room))
    behind = cv2.resize(behind, FRAME)
    pixels = np.stack(np.meshgrid(*map(np.arange, FRAME)), axis=-1) + 0.5
    bent = (through_lens(pixels, np.tan) - 0.5).astype(np.float32)
    # OpenCV puts a pixel's middle at whole numbers.
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    encode = f"ffmpeg -v error -y -f rawvideo -pix_fmt bgr24 -s {FRAME[0]}x{FRAME[1]} -r {RATE} -i -"
    encode += " -pix_fmt yuv420p -preset ultrafast -crf 25"
    command = [*encode.split(), str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        for at in np.arange(round(how.seconds * RATE)) / RATE:
            frame = behind.copy()
            if not how.is_away(at):
                warp = np.linalg.inv(half) @ how.homography(at) @ half
                cv2.warpPerspective(shown, warp, FRAME, frame, borderMode=cv2.BORDER_TRANSPARENT)
            if how.fisheye:
                frame = cv2.remap(frame, bent[..., 0], bent[..., 1], cv2.INTER_LINEAR)
            if how.blur:
                frame = cv2.GaussianBlur(frame, (0, 0), how.blur)
            encoder.stdin.write(cv2.convertScaleAbs(frame, alpha=0.8 + 0.2 * np.sin(3 * at), beta=10).data)


def record(poster: Path, room: Path, how: Filming, folder: Path) -> pd.DataFrame:
    """Writes a recording with its graph, and returns where on the poster each gaze sample was."""
    film(poster, room, how, folder / "video.mp4")
    times = np.arange(round(how.seconds * RATE) * SAMPLES_A_FRAME) / RATE / SAMPLES_A_FRAME + 1e-4
    # A fixation on the poster lasts half a second.
    places = np.random.default_rng(0).uniform(0.1, 0.9, (len(times), 2))[(2 * times).astype(int)]
    places *= [WIDTH, HEIGHT]
    seen = np.array([how.homography(at) @ [*place, 1] for at, place in zip(times, places, strict=True)])
    seen = through_lens(seen[:, :2] / seen[:, 2:], np.arctan if how.fisheye else np.positive)
    pd.DataFrame({"time": times, "x": seen[:, 0], "y": seen[:, 1]}).to_csv(folder / "gaze.csv", index=False)
    angle = np.degrees(FRAME[0] / FOCAL if how.fisheye else 2 * np.arctan(FRAME[0] / 2 / FOCAL))
    camera = f"field_of_view: {angle}deg, lens: {'fisheye' if how.fisheye else 'rectilinear'}"
    (folder / "recording.yaml").write_text(f"version: 1\ngaze: {{ camera: {{ {camera} }} }}\n")
    (folder / "poster.jpg").write_bytes(poster.read_bytes())
    (folder / "graph.yaml").write_text(GRAPH)
    return pd.DataFrame({"x": places[:, 0], "y": places[:, 1], "is_away": how.is_away(times)})


def errors(poster: Path, room: Path, how: Filming, folder: Path) -> pd.DataFrame:
    """For each sample, its `error` in the poster's pixels, which is NaN where it is lost."""
    truth = record(poster, room, how, folder)
    start = time.perf_counter()
    command = [SCANPATH, "run", "graph.yaml", "."]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    speed = how.seconds / (time.perf_counter() - start)
    moved = pd.read_csv(folder / "moved.csv")
    return truth.assign(error=np.hypot(moved.x * WIDTH - truth.x, moved.y * HEIGHT - truth.y), speed=speed)


CONDITIONS = {
    "nearly straight on": Filming(),
    "tilted by up to 60°": Filming(tilt=60),
    "from 0.2 to 1.5 of the frame's width": Filming(widths=(0.2, 1.5)),
    "blurred with a sigma of 3 px": Filming(blur=3),
    "all three, through a fisheye": Filming(tilt=45, widths=(0.3, 1), blur=2, fisheye=True),
}


def measure(names: list[Path], how: Filming) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        pairs = zip(names, names[1:] + names[:1], strict=True)
        rows = pd.concat(errors(poster, room, how, Path(folder)) for poster, room in pairs)
    there, away = rows.error[~rows.is_away], rows.error[rows.is_away]
    return {
        "found": there.notna().mean(),
        "median error": there.median(),
        "95 % under": there.quantile(0.95),
        "found when away": away.notna().mean(),
        "times real time": rows.speed.median(),
    }


if __name__ == "__main__":
    unseen = sorted(set(halves()[1].path))[::5]
    figures = {name: measure(unseen, how) for name, how in CONDITIONS.items()}
    print(pd.DataFrame(figures).T.round(3).to_string())
