"""The `audio` operator, and how sound is joined to frames."""

import numpy as np
import pytest
from helpers import ffmpeg, graph, refusal, scanpath, tap, video

pytestmark = pytest.mark.quick

JOINED = {
    "video": "op: video",
    "audio": "op: audio",
    "aligned": "op: align, in: { frames: video, audio: audio }",
}


def first_loud_frame(*arguments):
    frames = tap("aligned", graph(**JOINED), *arguments)
    return next(frame["frame"] for frame in frames if any(chunk["rms"] > 0.02 for chunk in frame["audio"]))


def test_samples_equal_ffmpegs():
    ffmpeg("-f lavfi -i sine=d=1.5:r=22050", "audio.wav")
    scanpath("run", graph(audio="op: audio", out="op: write, in: audio, path: a.npy"), ".")
    np.testing.assert_allclose(
        np.load("a.npy"), np.frombuffer(ffmpeg("-i audio.wav -f f32le"), np.float32), atol=1e-4
    )


def test_stereo_is_mixed_and_resampled():
    ffmpeg("-f lavfi -i sine=d=2:r=44100 -ac 2", "audio.flac")
    chunks = tap("audio", graph(audio="op: audio, rate: 16000"), ".")
    assert {chunk["rate"] for chunk in chunks} == {16000}
    assert abs(sum(chunk["samples"] for chunk in chunks) - 32000) <= 1


@pytest.mark.parametrize("name, codec", [("video.mp4", "aac"), ("video.mkv", "flac"), ("video.ts", "mp2")])
def test_a_beep_lands_on_its_frame(name, codec):
    video(name, seconds=3, options=f"-f lavfi -i sine=d=1,adelay=1510 -pix_fmt yuv420p -bf 2 -c:a {codec}")
    assert first_loud_frame(".") == 45


def test_sound_that_starts_late_keeps_its_place_and_stalls_nothing():
    video("video.mkv", seconds=40, options="-itsoffset 30.01 -f lavfi -i sine=d=1 -pix_fmt yuv420p -c:a flac")
    assert first_loud_frame(".") == 900


def test_each_frame_gets_exactly_its_samples():
    video(seconds=1, rate=25)
    ffmpeg("-f lavfi -i sine=d=1:r=16000", "audio.wav")
    frames = tap("aligned", graph(**JOINED), ".")
    assert [sum(chunk["samples"] for chunk in frame["audio"]) for frame in frames] == [640] * 25


def test_a_missing_track_is_an_error_unless_it_is_optional():
    video()
    assert "has no audio track" in refusal("run", graph(**JOINED), ".")
    done = scanpath("run", "graph.yaml", ".", "--set", "audio.optional=true", "--tap", "aligned")
    assert "running without audio" in done.stderr
    assert done.stdout.count('"audio":[]') == 60
