"""Several viewers on one video."""

from pathlib import Path

import numpy as np
import pytest
from helpers import ffmpeg, gaze_table, graph, refusal, scanpath, tap
from PIL import Image
from scanpath import Frame
from serving import Server

BOTH = {
    "video": "op: video",
    "anna": "op: gaze, path: anna.csv",
    "ben": "op: gaze, path: ben.csv",
    "aligned": "op: align, in: { frames: video, gaze: [anna, ben] }",
    "attention": "op: attention, in: aligned, sigma: 10px, size: [320, 240]",
}


@pytest.fixture(autouse=True)
def two_viewers(in_a_folder_of_its_own):
    """Anna's tracker is slow and still, and Ben's is fast and noisy."""
    ffmpeg("-f lavfi -i color=gray:320x240:r=10:d=2 -pix_fmt yuv420p", "video.mp4")
    gaze_table(((step / 20, 80, 120) for step in range(40)), "anna.csv")
    gaze_table(((step / 500, 240 + step % 3, 120 + step % 2) for step in range(1000)), "ben.csv")


def test_each_sample_has_its_viewer_also_after_a_replay():
    log = {"log": "op: write, in: aligned, path: run.mcap"}
    frames = tap("aligned", graph(**BOTH, **log), ".")
    for frame in frames:
        viewers, times = zip(*((sample["viewer"], sample["time"]) for sample in frame["gaze"]), strict=True)
        assert (viewers.count("anna"), viewers.count("ben"), list(times)) == (2, 50, sorted(times))
    assert tap("aligned", graph(**BOTH), "run.mcap") == frames
    points = tap("aligned", "graph.yaml", ".", "--set=aligned.assign=interpolate")[5]["gaze"]
    assert [(sample["viewer"], round(sample["x"], 2)) for sample in points] == [("anna", 0.25), ("ben", 0.75)]


def test_the_pooled_map_weighs_viewers_alike_and_each_has_a_colour_in_the_overlay():
    files = {"maps": "op: write, in: attention, path: maps.npy", "film": "op: overlay, in: aligned"}
    scanpath("run", graph(**BOTH, **files), ".", "--out", "out")
    pooled = np.load("out/maps.npy")[5]
    assert pooled[:, :160].sum() == pytest.approx(pooled[:, 160:].sum(), rel=0.01)
    ffmpeg("-ss 1 -i out/overlay.mp4 -frames:v 1", "still.png")
    red, _, blue = np.moveaxis(np.asarray(Image.open("still.png"), int), 2, 0)
    assert (blue - red)[:, :160].max() > 60 > (blue - red)[:, 160:].max()
    assert (red - blue)[:, 160:].max() > 60 > (red - blue)[:, :160].max()


def test_the_built_in_maps_take_several_viewers():
    nodes = {name: BOTH[name] for name in ["video", "anna", "ben"]}
    frames = tap("maps", graph(**nodes, maps="graph: maps, in: { frames: video, gaze: [anna, ben] }"), ".")
    assert {sample["viewer"] for sample in frames[0]["gaze"]} == {"anna", "ben"}


def test_nothing_that_a_frame_carries_is_replaced_or_mixed_up_unasked():
    one = BOTH | {"aligned": "op: align, in: { frames: video, gaze: anna }"}
    again = "op: align, in: { frames: aligned, gaze: ben }"
    assert "would replace the gaze that `aligned` carries" in refusal("check", graph(**one, again=again))
    [first, *_] = tap("again", graph(**one, again=f"{again}, replace: true"), ".")
    assert (len(first["gaze"]), "viewer" in first["gaze"][0]) == (50, False)
    assert "would replace the attention maps" in refusal(
        "check", graph(**one, again="op: attention, in: attention")
    )
    clips = {"clips": "op: window, in: attention", "captions": "op: caption, in: clips"}
    assert "follows one viewer's gaze" in refusal("check", graph(**BOTH, **clips))


def test_clients_and_the_viewer_tell_them_apart(page):
    Path("recordings/both").mkdir(parents=True)
    Path("video.mp4").rename("recordings/both/video.mp4")
    with Server("recordings") as server:
        Path(graph(**BOTH)).rename("graphs/both.yaml")
        run = server.client.start("both", "both")
        frames = [frame for frame in server.client.subscribe("aligned", run) if isinstance(frame, Frame)]
        assert {sample.viewer for sample in frames[-1].gaze} == {"anna", "ben"}
        page.goto(f"http://{server.address}/#{run.id}&t=1")
        page.locator('#screens canvas[data-frame="10"]').screenshot(path="shown.png")
    pixels = np.asarray(Image.open("shown.png").convert("RGB"), int)
    for colour, side in [((86, 180, 233), -1), ((230, 159, 0), 1)]:
        columns = np.nonzero(np.abs(pixels - colour).max(2) < 8)[1]
        assert np.sign(np.median(columns) - pixels.shape[1] / 2) == side
