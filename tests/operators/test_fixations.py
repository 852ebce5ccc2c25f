"""The I-VT filter against the Lund data's two coders, and against Pupil Cloud on a head-worn camera."""

import numpy as np
import pandas as pd
import pytest
from helpers import ALIGNED, ffmpeg, gaze_table, graph, lines, refusal, scanpath, shared, tap, video

pytestmark = pytest.mark.quick

SCREEN = "screen: { size: [1024, 768], width: 38cm, height: 30cm, distance: 67cm }"


def kappa(a, b):
    chance = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
    return ((a == b).mean() - chance) / (1 - chance)


@pytest.mark.parametrize("screen", [SCREEN, "screen: { size: [1024, 768] }"])
def test_it_agrees_with_each_coder_also_with_no_geometry(screen):
    nodes = graph(gaze=f"op: gaze, {screen}", eye="op: fixations, in: gaze")
    files = sorted(shared("gaze/lund2013").glob("*.tsv"))
    ours = np.array([s["kind"] == "fixation" for file in files for s in tap("eye", nodes, "--gaze", file)])
    coded = pd.concat(pd.read_csv(file, sep="\t") for file in files)
    scores = [kappa(ours, coded[coder].to_numpy() == 1) for coder in ["label_mn", "label_ra"]]
    print("kappa", scores)
    assert min(scores) >= 0.75


@pytest.mark.parametrize("rate, noise", [(250, 10), (60, 20), (25, 40), (10, 40)])
def test_a_noisy_or_slow_tracker_has_its_fixations_too(rate, noise):
    random = np.random.default_rng(0)
    times = np.arange(20 * rate) / rate
    places = np.array([[300 + 1300 * (int(time) % 2), 500] for time in times])
    gaze_table(np.column_stack([times, places + random.normal(0, noise, places.shape)]).tolist())
    nodes = graph(gaze="op: gaze, screen: { size: [1920, 1080] }", eye="op: fixations, in: gaze")
    found = pd.DataFrame(tap("eye.table", nodes, "."))
    print("noisy", rate, len(found), (found.end - found.start).sum())
    assert 20 <= len(found) <= 24
    assert (found.end - found.start).sum() > 13


def test_the_table_has_each_fixation_and_sigma_can_be_an_angle():
    video(seconds=1, size="1024x768", rate=2)
    gaze_table((at / 250, 256 if at < 125 else 768, 384) for at in range(250))
    nodes = {
        **ALIGNED,
        "gaze": f"op: gaze, {SCREEN}",
        "eye": "op: fixations, in: gaze",
        "maps": "op: write, in: attention, path: a.npy",
    }
    table = tap("eye.table", graph(**nodes, attention="op: attention, in: aligned, sigma: 1.5deg"), ".")
    assert [(round(row["start"], 1), round(row["end"], 1), row["x"], row["y"]) for row in table] == [
        (0, 0.5, 0.25, 0.5),
        (0.5, 1, 0.75, 0.5),
    ]
    in_degrees = np.load("a.npy")
    scanpath(
        "run", "graph.yaml", ".", "--set", f"attention.sigma={67 * np.tan(np.radians(1.5)) * 1024 / 38}px"
    )
    np.testing.assert_allclose(in_degrees, np.load("a.npy"), atol=1e-5)
    assert "in degrees needs" in refusal("run", "graph.yaml", ".", "--set", "gaze.screen={size: [1024, 768]}")


WORN = {"gaze": "op: gaze", "eye": "op: fixations, in: gaze"}


def spans(rows):
    return np.array([[row["start"], row["end"]] for row in rows])


def test_it_agrees_with_pupil_cloud_with_no_settings():
    folder = shared("gaze/pupil_cloud/invisible")
    nodes = graph(**WORN, theirs="op: events, select: fixations")
    samples, ours, theirs = (tap(stream, nodes, folder) for stream in ["eye", "eye.table", "theirs"])
    within = pd.read_csv(folder / "gaze.csv")["fixation id"].notna().to_numpy()
    found = np.array([sample["kind"] == "fixation" for sample in samples])
    a, b = spans(ours)[:, None], spans(theirs)[None]
    overlap = np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0])
    matched = overlap / (np.maximum(a[..., 1], b[..., 1]) - np.minimum(a[..., 0], b[..., 0])) > 0.5
    errors = np.median(np.abs(a - b)[matched], axis=0)
    print(len(ours), len(theirs), matched.sum(), (found == within).mean(), kappa(found, within), errors)
    assert 2 * matched.sum() / (len(ours) + len(theirs)) >= 0.85
    assert errors.max() < 0.02


@pytest.mark.parametrize(
    "path",
    [
        "recordings/neon",
        "gaze/neon/multi_part",
        "gaze/tobii_glasses2",
        "gaze/tobii_glasses3",
        "gaze/pupil_core",
    ],
)
def test_glasses_need_no_settings(path):
    lengths = np.diff(spans(tap("eye.table", graph(**WORN), shared(path))))
    print(len(lengths), np.median(lengths))
    assert len(lengths) >= 4
    assert 0.1 < np.median(lengths) < 1


def test_a_thing_that_is_watched_while_turning_is_one_fixation():
    """A camera of 40 degrees turns over a photograph at 110 degrees a second, three times."""
    turned = "clip((t-0.4)*1100,0,330)-clip((t-1.2)*1100,0,330)+clip((t-2)*1100,0,330)".replace(",", "\\,")
    photograph = shared("osie/pictures/1008.jpg")
    ffmpeg(f"-loop 1 -r 30 -t 3 -i {photograph} -vf crop=400:300:{turned}:150 -pix_fmt yuv420p", "video.mp4")
    times, noise = np.arange(0, 3, 0.005), np.random.default_rng(1).normal(0, 1, (2, 600))
    moved = sum(way * np.clip((times - at) * 1100, 0, 330) for way, at in [(1, 0.4), (-1, 1.2), (1, 2)])
    gaze_table(zip(times, 365 - moved + noise[0], 150 + noise[1], strict=True))
    nodes = {"video": "op: video", "gaze": "op: gaze, camera: { field_of_view: 40deg }"}
    done = scanpath("run", graph(**nodes, eye="op: fixations, in: gaze"), ".", "--tap", "eye.table")
    assert len(done.stdout.splitlines()) == 4
    assert "takes no movement of the head out" in done.stderr
    nodes = graph(
        **nodes,
        eye="op: fixations, in: { gaze: gaze, frames: video }",
        log="op: write, in: gaze, path: a.mcap",
    )
    assert spans(tap("eye.table", nodes, ".")).round(1).tolist() == [[0, 3]]
    replayed = tap("eye.table", graph(**WORN), "a.mcap")
    assert spans(replayed).tolist() == spans(lines(done.stdout)).tolist()
