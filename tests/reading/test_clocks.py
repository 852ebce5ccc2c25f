"""recording.yaml, `inspect` on recordings, and `--from` and `--to`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ALIGNED, ROOT, ffmpeg, gaze_table, graph, inspect, refusal, scanpath, shared, tap, video

pytestmark = pytest.mark.quick


def test_a_version_1_manifest_places_gaze_in_time_and_space():
    shutil.copy(ROOT / "tests/fixtures/recording-v1.yaml", "recording.yaml")
    video("film.mp4")
    Path("trial.asc").write_text(
        "MSG\t4000 VIDEO 10\nMSG\t5005 5 VIDEO 1\nSTART\t5100\tLEFT\n5500\t252\t326\t9\n"
    )
    assert [(s["time"], s["x"], s["y"]) for s in tap("gaze", graph(gaze="op: gaze"), ".")] == [
        (0.51, 0.5, 0.5)
    ]
    frame = tap(
        "cropped", graph(**ALIGNED, cropped="op: crop, in: aligned"), ".", "--set", "gaze.shift=[24,-3]"
    )[15]
    assert (frame["width"], frame["gaze"][0]["x"], frame["gaze"][0]["y"]) == (80, 0.75, 0.5)
    assert "`VIDEO 10`" in refusal("run", "graph.yaml", ".", "--set", "gaze.video_starts_at=TRIAL")


@pytest.mark.parametrize("by_sync_points", [False, True])
def test_a_32_minute_scan_with_drift_ends_within_a_millisecond(by_sync_points):
    random = np.random.default_rng(1)
    truth = np.arange(32 * 60 * 90) / 90 + random.uniform(-0.002, 0.002, 32 * 60 * 90)
    own = (truth + 12.5) * 1.0002
    gaze_table((f"{at:.6f}", *(("", "") if index % 400 < 15 else (9, 9))) for index, at in enumerate(own))
    video(seconds=1920, size="32x32", rate=1)
    ffmpeg("-f lavfi -i sine=d=1:r=8000", "audio.wav")
    marks = np.linspace(5, 1915, 24)
    seen = (marks + 12.5) * 1.0002 + random.normal(0, 0.0005, 24) + np.isin(np.arange(24), [0, 20]) * 3
    pairs = ", ".join(f"[{a:.5f}s, {b:.5f}s]" for a, b in zip(seen, marks, strict=True))
    clock = f"sync: [{pairs}]" if by_sync_points else "offset: -12.5s, drift: 200ppm"
    Path("recording.yaml").write_text(f"version: 1\ngaze: {{ {clock} }}\naudio: {{ offset: 90s }}\n")
    _, gaze, audio = inspect(".")
    assert gaze["end"] == pytest.approx(truth[-1], abs=1e-3)
    assert audio["start"] == 90
    assert gaze["mean_rate"] == pytest.approx(90, abs=0.001)
    assert gaze["lost"] == pytest.approx(15 / 400)
    last = tap("aligned", graph(**ALIGNED), ".", "--from", "31:59")[-1]["gaze"][-1]
    assert last["time"] == pytest.approx(truth[-1], abs=1e-3)


def test_inspect_shows_how_the_real_neon_streams_fit():
    pictures, gaze, audio, events = inspect(shared("recordings/neon"))
    assert (events["kind"], events["samples"]) == ("events", 2)
    assert (pictures["samples"], gaze["samples"], audio["rate"]) == (144, 639, 44100)
    assert gaze["start"] == pytest.approx(1.06, abs=0.01)
    assert gaze["frames_with_gaze"] == pytest.approx(112 / 144)
    assert inspect(shared("gaze/neon/multi_part"))[0]["samples"] == 795 + 1778 + 1627


def test_inspect_names_a_likely_cause():
    video()
    gaze_table((at * 11, 5, 5) for at in range(180))
    assert "1,000" in scanpath("inspect", ".").stderr


SEEKING = {
    **ALIGNED,
    "clips": "op: window, in: aligned, length: 1s, frames: 3, size: [32, 24]",
    "pictures": "op: write, in: clips, path: clips.npy",
}


@pytest.mark.parametrize(
    "name, options",
    [
        ("video.mp4", "-pix_fmt yuv420p -g 25 -bf 3"),
        ("video.mp4", "-pix_fmt yuv420p -g 25 -bf 3 -use_editlist 0"),
        ("video.mkv", r"-pix_fmt yuv420p -g 25 -vf select=gt(mod(n\,7)\,1) -fps_mode passthrough"),
        ("video.ts", "-pix_fmt yuv420p -g 25 -c:v libx264"),
        ("video.avi", "-c:v mpeg4"),
    ],
)
@pytest.mark.parametrize("span", [(3, 5), (4.51, 99)])
def test_a_span_has_the_frames_of_a_full_run(name, options, span):
    video(name, seconds=8, options=options)
    gaze_table((at / 90, at % 150, 5) for at in range(720))
    whole, pictures = tap("aligned", graph(**SEEKING), "."), np.load("clips.npy")
    part = tap("aligned", "graph.yaml", ".", "--from", span[0], "--to", f"{span[1]}s")
    assert [frame | {"seq": 0} for frame in part] == [
        frame | {"seq": 0} for frame in whole if span[0] <= frame["time"] < span[1]
    ]
    assert (np.load("clips.npy")[1] == pictures[int(span[0]) + 1]).all()


def test_the_real_neon_recording_seeks_by_its_stamps():
    whole = tap("aligned", graph(**ALIGNED), shared("recordings/neon"))
    part = tap("aligned", "graph.yaml", shared("recordings/neon"), "--from", "3s", "--to", "4s")
    assert [frame | {"seq": 0} for frame in part] == [
        frame | {"seq": 0} for frame in whole if 3 <= frame["time"] < 4
    ]
    assert "after the last frame" in refusal("run", "graph.yaml", shared("recordings/neon"), "--from", "9s")


@pytest.mark.parametrize("name", ["video.mp4", "video.mkv"])
def test_a_span_is_sought_instead_of_decoded_up_to(name):
    video(name, seconds=8, options="-pix_fmt yuv420p -g 25 -bf 3")
    assert "from its start" not in scanpath("run", graph(video="op: video"), ".", "--from", "6s").stderr


def test_a_video_that_cannot_be_sought_in_says_so():
    video("video.h264", seconds=8)
    done = scanpath("run", graph(video="op: video"), ".", "--from", "5.99s", "--tap", "video")
    assert "from its start" in done.stderr
    assert '"seq":1,' in done.stdout
    assert done.stdout.count("\n") == 60
