"""`overlay`, read back by FFmpeg."""

import wave
from pathlib import Path

import numpy as np
import pytest
from helpers import ffmpeg, ffprobe_times, gaze_table, graph, scanpath, video
from overlaying import NODES, killed_overlay


def grey_recording():
    """Three seconds with no gaze in the last, and a beep 1 s into the sound."""
    ffmpeg("-f lavfi -i color=gray:s=640x480:r=30:d=3 -pix_fmt yuv420p", "video.mp4")
    gaze_table((step / 90, 100 + 2 * step, 120) for step in range(160))
    with wave.open("audio.wav", "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(np.r_[np.zeros(16000), 9000 * np.sin(np.arange(1600) / 3)].astype("<i2").tobytes())


def test_heat_trail_captions_and_sound_are_where_they_belong():
    grey_recording()
    scanpath("run", graph(**NODES), ".")
    np.testing.assert_allclose(
        np.subtract(times := ffprobe_times("overlay.mp4"), times[0]), np.arange(90) / 30, atol=0.001
    )
    frames = (
        np.frombuffer(ffmpeg("-i overlay.mp4 -fps_mode passthrough -f rawvideo -pix_fmt rgb24"), np.uint8)
        .reshape(90, 240, 320, 3)
        .astype(int)
    )
    rows, columns = np.nonzero(np.ptp(frames[45], axis=2) > 40)
    assert (rows.mean(), columns.mean()) == pytest.approx((60, 186), abs=3)
    assert frames[45, 58:62, 155].max() > 160 > frames[45, 58:62, 60].max()
    assert [np.ptp(frame[200:]) > 100 for frame in frames] == [True] * 30 + [False] * 30 + [True] * 30
    assert np.ptp(frames[-1, :190]) < 12
    sound = np.frombuffer(ffmpeg("-i overlay.mp4 -f s16le -ar 16000"), "<i2")
    assert np.argmax(np.abs(sound) > 3000) / 16000 == pytest.approx(1.5, abs=0.03)
    assert len(sound) / 16000 == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("size", ["33x17", "160x120"])
def test_frames_alone_of_any_size_and_with_uneven_times_are_enough(size):
    video("video.mkv", size=size, options="-vf select=lt(mod(n\\,10)\\,3) -fps_mode passthrough -c:v ffv1")
    scanpath("run", graph(video="op: video", overlay="op: overlay, in: video"), ".")
    np.testing.assert_allclose(ffprobe_times("overlay.mp4"), ffprobe_times("video.mkv"), atol=0.001)


def test_sound_can_come_with_the_frames():
    grey_recording()
    scanpath(
        "run",
        graph(
            video="op: video",
            audio="op: audio",
            both="op: align, in: { frames: video, audio: audio }",
            out="op: overlay, in: both",
        ),
        ".",
    )
    sound = np.frombuffer(ffmpeg("-i overlay.mp4 -f s16le -ar 16000"), "<i2")
    assert np.argmax(np.abs(sound) > 3000) / 16000 == pytest.approx(1, abs=0.03)


def test_a_killed_run_leaves_a_video(scan):
    assert 60 <= len(ffprobe_times(killed_overlay(scan))) < 600


def grey_film(**nodes):
    """The frames of an overlay on `grey_recording`, as their differences from grey."""
    grey_recording()
    scanpath("run", graph(video="op: video", **nodes), ".")
    pixels = np.frombuffer(
        ffmpeg("-i overlay.mp4 -fps_mode passthrough -f rawvideo -pix_fmt rgb24"), np.uint8
    )
    return pixels.reshape(90, 240, 320, 3).astype(int) - 128


def test_areas_and_labels_are_drawn_where_they_are_after_a_crop():
    Path("areas.yaml").write_text(
        "version: 1\nsize: [640, 480]\nareas:\n"
        "  - { name: box, rectangle: { at: [400, 290], size: [200, 150] }, until: 2.5s }\n"
        "  - { name: far, polygon: [[0, 0], [-900000, 9], [9, -900000]] }\n"
    )
    Path("looks.csv").write_text("start,end,kind,x,y\n.5,.7,a,500,400\n1.5,1.7,a,500,400\n1.8,2,a,330,400\n")
    frames = grey_film(
        cropped="op: crop, in: video, at: [320, 240], size: [320, 240]",
        fixations="op: events, path: looks.csv",
        looks="op: areas, in: fixations, path: areas.yaml",
        film="op: overlay, in: { frames: cropped, labels: looks }, areas: areas.yaml",
    )
    rows, columns = np.nonzero(frames[0, 49:, :, 0] - frames[0, 49:, :, 2] > 40)
    assert (columns.min(), columns.max(), 49 + rows.max()) == pytest.approx((80, 280, 200), abs=2)
    assert np.abs(frames[-1]).max() < 12
    has_label = np.flatnonzero(frames[:, 130:150, 165:195].min(axis=(1, 2, 3)) < -60)
    assert list(has_label) == [*range(15, 36), *range(45, 54)]


def test_a_short_caption_is_held_and_the_next_appears_under_it():
    Path("say.py").write_text(
        "def say():\n    return [{'start': at, 'end': at + 0.2, 'text': f'at {at}'} for at in (0.5, 1)]\n"
    )
    frames = grey_film(
        said="op: python, call: 'say.py:say', emits: captions",
        film="op: overlay, in: { frames: video, captions: said }, size: [320, 240]",
    )
    lines = np.round((frames[:, :, 145:175].min(axis=(2, 3)) < -60).sum(axis=1) / 15)
    assert list(lines) == [0] * 15 + [1] * 15 + [2] * 30 + [1] * 15 + [0] * 15
