"""Writes an experiment as an EyeLink would have recorded it, from the fixations of the OSIE data."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from helpers import shared

CORNER = np.array([112, 84])
SACCADE_MS = 40
STEP_MS = 2
HEADER = """** CONVERTED FROM study.edf using edfapi 4.2
** TYPE: EDF_FILE BINARY EVENT SAMPLE TAGGED
**

MSG\t1000 DISPLAY_COORDS 0 0 1023 767
"""
BLOCK = """START\t{0} \tRIGHT\tSAMPLES\tEVENTS
PUPIL\tAREA
SAMPLES\tGAZE\tRIGHT\tRATE\t 500.00\tTRACKING\tCR\tFILTER\t2
"""


def osie_fixations(viewers, pictures):
    table = pd.read_csv(shared("osie/fixations.csv"))
    return table[(table.viewer <= viewers) & table.picture.isin(table.picture.unique()[:pictures])]


def gaze_of(fixations, random):
    """Positions on the screen, one each `STEP_MS`."""
    ends = np.cumsum(fixations.duration_ms + SACCADE_MS) - SACCADE_MS
    knots = np.column_stack([ends - fixations.duration_ms, ends]).ravel()
    times = np.arange(0, knots[-1], STEP_MS)
    path = [np.interp(times, knots, np.repeat(fixations[axis].to_numpy(), 2)) for axis in "xy"]
    return np.column_stack(path) + CORNER + random.normal(0, 0.2, (len(times), 2))


def trial_text(start, number, picture, gaze, variables, lost=0.0):
    """A trial whose picture comes 200 ms after `start`, and whose last share `lost` has no gaze."""
    onset = start + 200
    rows = [f"{time}\t512.0\t760.0\t1000.0\t..." for time in range(start, onset, STEP_MS)]
    rows.append(f"MSG\t{onset} SYNCTIME")
    for index, (x, y) in enumerate(gaze):
        is_lost = index >= (1 - lost) * len(gaze)
        values = ".\t.\t0.0" if is_lost else f"{x:.1f}\t{y:.1f}\t{1000 + 10 * number}.0"
        rows.append(f"{onset + STEP_MS * index}\t{values}\t...")
    end = onset + STEP_MS * len(gaze)
    rows.append(f"END\t{end} \tSAMPLES\tEVENTS\tRES\t 32.00\t 32.00")
    rows.append(f"MSG\t{end + 5} !V IMGLOAD CENTER images\\{picture} 512 384")
    rows += [f"MSG\t{end + 6} !V TRIAL_VAR {name} {value}" for name, value in variables.items()]
    rows.append(f"MSG\t{end + 7} TRIAL_RESULT 0\n")
    return f"MSG\t{start - 20} TRIALID {number}\n" + BLOCK.format(start) + "\n".join(rows), end


def osie_study(viewers=4, pictures=6, folder="study", lost=None):
    """Each viewer sees the pictures in another order. `lost` has shares by viewer and picture.

    It gives the fixations, with each one's `trial` and its `start` in seconds from the picture's onset.
    """
    table = osie_fixations(viewers, pictures).copy()
    folder = Path(folder)
    (folder / "pictures").mkdir(parents=True)
    (folder / "recording.yaml").write_text("version: 1\nstimuli: { path: pictures }\n")
    for picture in table.picture.unique():
        shutil.copy(shared(f"osie/pictures/{picture}.jpg"), folder / "pictures")
    with_food = set(table[table.on == "food"].picture)
    for viewer, own in table.groupby("viewer"):
        random = np.random.default_rng(viewer)
        text, time = HEADER, 100_000 * viewer
        for number, picture in enumerate(random.permutation(own.picture.unique()), 1):
            fixations = own[own.picture == picture]
            variables = {"scene": "meal" if picture in with_food else "other", "cohort": "AB"[viewer % 2]}
            share = (lost or {}).get((viewer, picture), 0.0)
            gaze = gaze_of(fixations, random)
            part, time = trial_text(time + 1500, number, f"{picture}.jpg", gaze, variables, share)
            text += part
            steps = fixations.duration_ms + SACCADE_MS
            table.loc[fixations.index, "start"] = (steps.cumsum() - steps) / 1000
            table.loc[fixations.index, "trial"] = number
        (folder / f"p{viewer:02}.asc").write_text(text)
    return table


def halves(folder="areas", pictures="study/pictures"):
    """Areas for each picture: its `left` and `right` half. Every other file is EyeLink's, on the screen."""
    Path(folder).mkdir()
    for index, picture in enumerate(sorted(Path(pictures).iterdir())):
        if index % 2:
            text = "RECTANGLE\t1\t112\t84\t512\t684\tleft\nRECTANGLE\t2\t512\t84\t912\t684\tright\n"
        else:
            text = """version: 1
size: [800, 600]
areas:
  - { name: left, rectangle: { at: [0, 0], size: [400, 600] } }
  - { name: right, rectangle: { at: [400, 0], size: [400, 600] } }
"""
        Path(folder, picture.stem + (".ias" if index % 2 else ".yaml")).write_text(text)
    return folder
