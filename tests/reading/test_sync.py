"""`scanpath sync`, on real speech as a second, simulated microphone would hear it."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ffmpeg, inspect, refusal, scanpath, shared, video
from scipy import signal
from scipy.io import wavfile

RATE = 16_000


@pytest.fixture(scope="module")
def speech():
    """A minute of a meeting."""
    parts = [ffmpeg(f"-i {shared(f'speech/ami_dev0{k}.flac')} -f f32le -ar {RATE} -ac 1") for k in (0, 1)]
    return np.frombuffer(b"".join(parts), "f4")


def save(name, samples):
    wavfile.write(name, RATE, (0.5 * samples / np.abs(samples).max()).astype("f4"))
    return name


def heard(sound, offset, drift, seconds):
    """From `offset` on, by a clock that gains `drift` ppm, in a room, with noise 10 dB below the speech."""
    random = np.random.default_rng(0)
    times = offset + np.arange(int(seconds * RATE)) / RATE / (1 + drift / 1e6)
    direct = np.interp(times * RATE, np.arange(len(sound)), sound, 0, 0)
    room = 0.04 * random.normal(size=4000) * np.exp(-np.arange(4000) / 900) * (np.arange(4000) > 60)
    room[0] = -1
    coloured = signal.sosfilt(signal.butter(2, [250, 3500], "band", fs=RATE, output="sos"), direct)
    echoed = signal.fftconvolve(coloured, room)[: len(direct)]
    return echoed + 0.3 * echoed.std() * random.normal(size=len(echoed))


def keys(*files):
    done = scanpath("sync", *files)
    offset, drift = re.fullmatch(r"offset: (\S+)s\ndrift: (\S+)ppm\n", done.stdout).groups()
    return float(offset), float(drift), done.stderr


@pytest.mark.parametrize(
    "offset, drift, seconds", [(7.3217, 200, 45), (-12.5, -400, 90), (38, 0, 40), (20, 0, 9)]
)
def test_offset_and_drift_are_right_within_a_millisecond(speech, offset, drift, seconds):
    found, gain, said = keys(save("a.wav", speech), save("b.wav", heard(speech, offset, drift, seconds)))
    for own in max(0, -offset), min(seconds, 60 - offset):
        assert found + own / (1 + gain / 1e6) == pytest.approx(offset + own / (1 + drift / 1e6), abs=1e-3)
    assert "unsure" not in said


def test_the_keys_can_be_pasted_and_a_videos_zero_is_its_first_frame(speech):
    save("a.wav", speech)
    video(seconds=60, size="32x32", rate=2, options="-itsoffset 1.5 -i a.wav -pix_fmt yuv420p -c:a aac")
    ffmpeg(f"-i {save('b.wav', heard(speech, 4, 0, 30))} -ar 44100", "audio.flac")
    printed = scanpath("sync", "video.mp4", "audio.flac").stdout
    Path("recording.yaml").write_text("version: 1\naudio:\n" + re.sub("(?m)^(?=.)", "  ", printed))
    assert inspect(".")[1]["start"] == pytest.approx(5.5, abs=2e-3)


def test_it_says_when_it_is_unsure(speech):
    half = len(speech) // 2
    ticks = np.tile(np.r_[speech[RATE * 2 : RATE * 2 + 800], np.zeros(7200)], 40)
    for a, b in [(speech[:half], speech[half:]), (ticks, ticks[3000:])]:
        done = scanpath("sync", save("a.wav", a), save("b.wav", b), status=1)
        assert ("unsure" in done.stderr, done.stdout) == (True, "")
    for lost in 400, RATE:
        dropped = np.r_[speech[:half], speech[half + lost :]]
        assert "unsure: other stretches" in keys(save("a.wav", speech), save("b.wav", dropped))[2]


def test_a_file_with_no_sound_is_refused():
    assert "no sound" in refusal("sync", video(), "video.mp4")
