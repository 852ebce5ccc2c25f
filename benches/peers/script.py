"""Everything but the model, as a careful user would write it with OpenCV and NumPy: script.py RECORDING."""

import os
import sys
from pathlib import Path

import cv2
import numpy as np

SIDE, SIGMA, LENGTH, FRAMES = 224, 40, 7, 12


def main(folder: Path) -> None:
    gaze = np.genfromtxt(folder / "gaze.csv", delimiter=",", skip_header=1, usecols=(0, 1, 2))
    gaze = gaze[~np.isnan(gaze).any(axis=1)]
    video = cv2.VideoCapture(str(folder / "video.mp4"))
    rate, cells = video.get(cv2.CAP_PROP_FPS), (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE
    xs, ys = (cells * video.get(side) for side in [cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT])
    frame = sample = 0
    with open(os.devnull, "wb") as out:
        # Only a frame that a window samples is converted.
        while video.grab():
            first, end = np.searchsorted(gaze[:, 0], [frame / rate, (frame + 1) / rate])
            points = gaze[first:end, 1:].astype(np.float32)
            across = np.exp(-0.5 * ((xs - points[:, :1]) / SIGMA) ** 2)
            heat = np.exp(-0.5 * ((ys - points[:, 1:]) / SIGMA) ** 2).T @ across
            out.write(heat / (heat.max() or 1))
            frame += 1
            if (sample + 0.5) * LENGTH / FRAMES < frame / rate:
                small = cv2.resize(video.retrieve()[1], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
                out.write(cv2.cvtColor(small, cv2.COLOR_BGR2RGB).data)
                sample += 1
    assert frame > 0


main(Path(sys.argv[1]))
