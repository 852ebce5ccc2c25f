"""`freeze`, and windows around what it finds."""

import json
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ffmpeg, graph, scanpath, shared, tap

pytestmark = pytest.mark.quick

NODES = {"video": "op: video", "freezes": "op: freeze, in: video"}


def frozen_scan(clip, quality):
    """A real clip at 30 Hz, frozen from 2 s to 5 s, under a ticking clock and moving callipers."""
    frames = np.frombuffer(
        ffmpeg(f"-i {clip} -vf scale=640:480 -f rawvideo -pix_fmt gray"), np.uint8
    ).reshape(-1, 480, 640)
    frames = np.concatenate([frames, frames[-2:0:-1]] * 4)[25:]
    shown = np.concatenate([frames[:60], np.repeat(frames[60:61], 90, 0), frames[70:120]])
    for number, frame in enumerate(shown):
        cv2.putText(frame, f"10:42:{number / 30:05.2f}", (450, 30), 0, 0.8, 255, 2)
        if 60 <= number < 150:
            cv2.putText(frame, "FRZ", (10, 465), 0, 0.9, 255, 2)
            cv2.line(frame, (250, 200), (200 + number, 150 + number), 255, 1)
            cv2.drawMarker(frame, (200 + number, 150 + number), 255, markerSize=20, thickness=2)
    cv2.imwrite("frozen.png", shown[60])
    encode = "ffmpeg -v error -y -f rawvideo -pix_fmt gray -s 640x480 -r 30 -i -"
    encode += f" -pix_fmt yuv420p {quality} video.mp4"
    subprocess.run(encode.split(), input=shown.tobytes(), check=True)


@pytest.mark.parametrize("clip", ["adult_kidney.mp4", "adult_heart_4ch.mp4"])
@pytest.mark.parametrize(
    "quality", ["-crf 23", "-crf 30 -g 30", "-crf 26 -g 12 -preset ultrafast", "-c:v mpeg4 -q:v 5"]
)
def test_a_freeze_is_found_within_two_frames(clip, quality):
    frozen_scan(shared(f"ultrasound/clips/{clip}"), quality)
    for more in [[], ["--set", "freezes.mark={at: [0, 430], size: [80, 50], picture: frozen.png}"]]:
        found = tap("freezes", graph(**NODES), ".", *more)
        np.testing.assert_allclose([[one["start"], one["end"]] for one in found], [[2, 5]], atol=2.01 / 30)
        assert found == tap("freezes", graph(**NODES), ".", *more, "--set", "video.skip=false")


@pytest.mark.parametrize("clip", ["adult_kidney.mp4", "adult_heart_4ch.mp4"])
def test_the_real_clips_have_none(clip):
    assert tap("freezes", graph(**NODES), "--video", shared(f"ultrasound/clips/{clip}")) == []


def test_windows_are_centred_on_simulated_freezes_and_hold_the_right_pictures(scan):
    truth = json.loads((scan / "truth.json").read_text())["freezes"]
    clips = "op: window, in: { frames: video, events: freezes }, length: 4s, frames: 4, size: [320, 240]"
    windows = tap("clips", graph(**NODES, clips=clips, out="op: write, in: clips, path: a.npy"), scan)
    onsets = [freeze["start"] for freeze in truth if freeze["end"] - freeze["start"] >= 1]
    np.testing.assert_allclose([window["start"] + 2 for window in windows], onsets, atol=2.01 / 30)
    frames = np.frombuffer(ffmpeg(f"-i {scan}/video.mp4 -f rawvideo -pix_fmt rgb24"), np.uint8).reshape(
        -1, 240, 320, 3
    )
    assert np.abs(np.load("a.npy")[0] - frames[windows[0]["frames"]].astype(int)).mean() < 1.5


def test_a_picture_that_the_encoder_goes_on_sharpening_is_frozen_from_its_first_frame():
    scanpath("synth", ".", "--length", "54s", "--size", "640x480")
    truth = [
        [freeze["start"], freeze["end"]] for freeze in json.loads(Path("truth.json").read_text())["freezes"]
    ]
    found = [[event["start"], event["end"]] for event in tap("freezes", graph(**NODES), ".")]
    np.testing.assert_allclose(found, truth, atol=2.01 / 30)


def test_crop_keeps_exactly_its_region(scan):
    clips = "op: window, in: cropped, length: 20ms, step: 99s, frames: 1, size: [101, 51]"
    nodes = graph(
        video="op: video",
        cropped="op: crop, in: video, at: [91, 70], size: [101, 51]",
        clips=clips,
        out="op: write, in: clips, path: a.npy",
    )
    scanpath("run", nodes, scan, "--to", "1s")
    whole = np.frombuffer(
        ffmpeg(f"-i {scan}/video.mp4 -frames:v 1 -f rawvideo -pix_fmt rgb24"), np.uint8
    ).reshape(240, 320, 3)
    assert np.abs(np.load("a.npy")[0, 0] - whole[70:121, 91:192].astype(int)).mean() < 1.5
