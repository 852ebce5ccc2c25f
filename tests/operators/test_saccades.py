"""Saccades, blinks and pupils, against EyeLink's own events and the Lund data's coders."""

import numpy as np
import pandas as pd
import pytest
from helpers import gaze_table, graph, shared, tap

pytestmark = pytest.mark.quick

LUND = "screen: { size: [1024, 768], width: 38cm, height: 30cm, distance: 67cm }"


def events(stream, file, keys=""):
    nodes = graph(gaze=f"op: gaze, {keys}", eye="op: fixations, in: gaze")
    return pd.DataFrame(tap(f"eye.{stream}", nodes, "--gaze", file))


def eyelinks(file, name, columns):
    """The file's own events, on the clock of its first sample."""
    lines = file.read_text().splitlines()
    rows = [line.split() for line in lines if line.strip()]
    first = next(float(line.split()[0]) for line in lines if line[:1].isdigit())
    table = pd.DataFrame([row[2:] for row in rows if row[0] == name], columns=columns)
    table = table.apply(pd.to_numeric, errors="coerce")
    table[["start", "end"]] = (table[["start", "end"]] - first) / 1000
    return table


def overlapping(ours, start, end):
    return ours[(ours.start < end) & (ours.end > start)]


@pytest.mark.parametrize("name", ["mono2000.asc", "bino500.asc"])
def test_saccades_and_pupils_are_those_that_the_eyelink_found(name):
    file = shared("gaze/eyelink_asc") / name
    ours = events("saccades", file)
    columns = ["start", "end", "duration", "x0", "y0", "x1", "y1", "amplitude", "peak"]
    own = eyelinks(file, "ESACC", columns)
    large = own[own.amplitude > 1]
    assert len(large) >= 4
    for saccade in large.itertuples():
        (found,) = overlapping(ours, saccade.start, saccade.end).itertuples()
        direction = np.degrees(np.arctan2(saccade.y0 - saccade.y1, saccade.x1 - saccade.x0))
        turn = (found.direction - direction + 180) % 360 - 180
        print(name, found.amplitude / saccade.amplitude, found.peak_speed / saccade.peak, turn)
        assert found.amplitude == pytest.approx(saccade.amplitude, rel=0.15)
        assert found.peak_speed == pytest.approx(saccade.peak, rel=0.2)
        assert abs(turn) < 6 and abs(found.start - saccade.start) < 0.01
    fixations = events("table", file)
    if name.startswith("mono"):
        own = eyelinks(file, "EFIX", ["start", "end", "duration", "x", "y", "pupil"])
        for fixation in own[own.duration > 100].itertuples():
            found = overlapping(fixations, fixation.start + 0.04, fixation.end - 0.04)
            assert found.pupil.mean() == pytest.approx(fixation.pupil, rel=0.03)


def test_a_blink_is_where_the_eyelink_has_it():
    file = shared("gaze/eyelink_asc/eyelink_binocular_example.asc")
    own = eyelinks(file, "EBLINK", ["start", "end", "duration"])
    (blink,) = events("blinks", file).itertuples()
    print("blink", blink, own)
    assert (blink.start, blink.end) == pytest.approx((own.start.max(), own.end.min()), abs=0.004)


def coded(table, code):
    """The start and end of each run of samples to which coder MN gave `code`."""
    time = (table.time_us - table.time_us[0]) / 1e6
    runs = (table.label_mn != table.label_mn.shift()).cumsum()
    return time[table.label_mn == code].groupby(runs).agg(["min", "max"]).to_numpy()


@pytest.mark.parametrize("stream, code, least", [("saccades", 2, 0.85), ("blinks", 5, 0.6)])
def test_the_events_are_those_of_a_coder(stream, code, least):
    found, true = [], []
    for file in sorted(shared("gaze/lund2013").glob("*.tsv")):
        spans = coded(pd.read_csv(file, sep="\t"), code)
        ours = events(stream, file, LUND).reindex(columns=["start", "end"])
        found += [len(overlapping(ours, *span)) > 0 for span in spans]
        true += [((spans[:, 0] < own.end) & (spans[:, 1] > own.start)).any() for own in ours.itertuples()]
    print(stream, "recall", sum(found), len(found), "precision", sum(true), len(true))
    assert np.mean(found) >= least and np.mean(true) >= least


def test_a_saccade_up_and_to_the_left_has_its_direction_and_length():
    times = np.arange(400) / 500
    share = np.clip((times - 0.4) / 0.04, 0, 1)
    gaze_table(np.column_stack([times, 612 - 200 * share, 484 - 200 * share]).tolist())
    (saccade,) = events("saccades", "gaze.csv", LUND).itertuples()
    across, up = np.degrees(2 * np.arctan([100 * 38 / 1024 / 67, 100 * 30 / 768 / 67]))
    assert saccade.amplitude == pytest.approx(np.hypot(across, up), rel=0.03)
    assert saccade.peak_speed == pytest.approx(np.hypot(across, up) / 0.04, rel=0.05)
    assert saccade.direction == pytest.approx(np.degrees(np.arctan2(up, -across)), abs=2)
