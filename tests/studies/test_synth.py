"""`scanpath synth`."""

import json
import wave
from pathlib import Path

import numpy as np
import pandas as pd
from helpers import ffmpeg, ffprobe_times, refusal, scanpath, video


def test_the_files_agree_with_the_ground_truth(scan):
    truth = json.loads((scan / "truth.json").read_text())
    assert truth["simulated"]
    assert len(ffprobe_times(scan / "video.mp4")) == truth["frames"] == 600

    gaze = pd.read_csv(scan / "gaze.csv")
    np.testing.assert_allclose(gaze.time, np.arange(1800) / 90, atol=1e-9)
    blinking = sum(gaze.time.between(blink["start"], blink["end"]) for blink in truth["blinks"]) > 0
    assert blinking.any()
    assert (gaze.x.isna() == blinking).all()
    for fixation in truth["fixations"]:
        held = gaze[gaze.time.between(fixation["start"], fixation["end"])].dropna()
        assert (np.hypot(held.x - fixation["x"], held.y - fixation["y"]) < 2).all()

    freeze = truth["freezes"][0]
    frames = np.frombuffer(ffmpeg(f"-i {scan}/video.mp4 -f rawvideo -pix_fmt gray"), np.uint8).reshape(
        600, 240, 320
    )
    change = np.abs(np.diff(frames[:, 60:200, 80:240].astype(int), axis=0)).mean((1, 2))
    first, last = round(freeze["start"] * 30), round(freeze["end"] * 30)
    assert change[first : last - 1].max() < change[:first].min()
    with wave.open(str(scan / "audio.wav")) as sound:
        samples = np.frombuffer(sound.readframes(10**6), "<i2")
    assert len(samples) == 320_000
    assert abs(np.argmax(np.abs(samples) > 3000) / 16000 - freeze["start"]) < 0.002


def test_the_seed_decides_the_scan():
    def made(seed):
        scanpath("synth", "scan", "--length", "2s", "--size", "64x48", "--seed", seed)
        return (
            ffmpeg("-i scan/video.mp4 -f md5"),
            Path("scan/gaze.csv").read_text(),
            Path("scan/audio.wav").read_bytes(),
        )

    first = made(1)
    assert made(1) == first
    assert all(a != b for a, b in zip(made(2), first, strict=True))


def test_a_real_recording_is_not_replaced():
    before = video().read_bytes()
    assert "not replaced" in refusal("synth", ".")
    assert Path("video.mp4").read_bytes() == before
