"""The `video` operator against FFmpeg."""

import os
import random
from pathlib import Path

import numpy as np
import pytest
from helpers import ffmpeg, ffprobe_times, graph, lines, refusal, scanpath, shared, tap, video

X264 = "-pix_fmt yuv420p -c:v libx264 -bf 3"
UNEVEN = r"-vf select=gt(mod(n\,7)\,2)+eq(n\,1) -fps_mode passthrough"


def frames(path):
    return tap("video", graph(video="op: video"), "--video", path)


def assert_times_equal_ffprobes(path, within=2e-6):
    found, expected = frames(path), np.array(ffprobe_times(path))
    assert [frame["frame"] for frame in found] == list(range(len(expected)))
    np.testing.assert_allclose(
        [frame["time"] for frame in found], expected - expected[0], atol=within, rtol=0
    )


@pytest.mark.parametrize(
    "name, options",
    [
        ("b-frames.mp4", X264),
        ("no-edit-list.mp4", f"{X264} -use_editlist 0"),
        ("fragments.mp4", f"{X264} -g 15 -movflags frag_keyframe+empty_moov"),
        ("late.mp4", f"{X264} -output_ts_offset 3"),
        ("uneven.mp4", f"{X264} {UNEVEN}"),
        ("uneven.mkv", f"{X264} {UNEVEN}"),
        ("late.mkv", f"{X264} -output_ts_offset 3"),
        ("broadcast.ts", X264),
        ("hevc.mov", "-pix_fmt yuv420p -c:v libx265 -x265-params log-level=none"),
        ("vp9.webm", "-pix_fmt yuv420p -deadline realtime"),
        ("mpeg4.avi", "-c:v mpeg4"),
        ("jpeg.avi", "-c:v mjpeg"),
        ("a b ! fakesink %20 'é\".mp4", X264),
    ],
)
def test_frame_times_equal_ffprobes(name, options):
    assert_times_equal_ffprobes(video(name, rate="30000/1001", options=options))


@pytest.mark.parametrize("cut", [0.5, 0.52, 1.234])
def test_an_edit_list_hides_the_frames_that_ffprobe_hides(cut):
    video("whole.mp4", seconds=3, options=X264)
    ffmpeg(f"-ss {cut} -i whole.mp4 -c copy", "trimmed.mp4")
    assert_times_equal_ffprobes("trimmed.mp4")


@pytest.mark.parametrize(
    "path",
    [
        "recordings/lund/BergoDalbana.avi",
        "ultrasound/clips/adult_kidney.mp4",
        "ultrasound/clips/adult_heart_4ch.mp4",
    ],
)
def test_real_videos_have_ffprobes_times(path):
    found, expected = frames(shared(path)), np.array(ffprobe_times(shared(path)))
    # ffprobe has no time for the last frame of an AVI file with packed B-frames.
    assert len(found) - len(expected) in (0, 1)
    np.testing.assert_allclose(
        [frame["time"] for frame in found[: len(expected)]], expected - expected[0], atol=2e-6
    )


def assert_picture_equals_ffmpegs(path, width, height):
    assert {(frame["width"], frame["height"]) for frame in frames(path)} == {(width, height)}
    clips = f"op: window, in: video, length: 20ms, step: 9s, frames: 1, size: [{width}, {height}]"
    scanpath(
        "run", graph(video="op: video", clips=clips, out="op: write, in: clips, path: a.npy"), "--video", path
    )
    expected = np.frombuffer(ffmpeg(f"-i {path} -frames:v 1 -f rawvideo -pix_fmt rgb24"), np.uint8)
    difference = np.abs(np.load("a.npy")[0, 0] - expected.reshape(height, width, 3).astype(int))
    # The two differ at sharp edges of colour, which they interpolate in different ways.
    assert np.median(difference) <= 2
    assert difference.mean() < 6


@pytest.mark.parametrize(
    "name, options",
    [
        ("444.mp4", "-pix_fmt yuv444p"),
        ("420.webm", "-pix_fmt yuv420p"),
        ("ten-bits.mkv", "-c:v ffv1 -pix_fmt yuv422p10le"),
        ("full-range.avi", "-c:v mjpeg -q:v 2 -pix_fmt yuvj444p"),
        ("grey.mkv", "-c:v ffv1 -pix_fmt gray"),
        ("rgb.mov", "-c:v png"),
        (
            "bt709.mp4",
            "-vf scale=out_color_matrix=bt709 -pix_fmt yuv444p -colorspace 1 -color_primaries 1 -color_trc 1",
        ),
    ],
)
def test_odd_sizes_and_pixel_formats_give_ffmpegs_picture(name, options):
    assert_picture_equals_ffmpegs(video(name, seconds=0.2, size="321x241", options=options), 321, 241)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_tags_turn_the_picture_as_ffmpeg_does(degrees):
    video("flat.mp4", seconds=0.2, size="320x240")
    try:
        ffmpeg(f"-display_rotation {degrees} -i flat.mp4 -c copy", "turned.mp4")
    except Exception:  # FFmpeg before 6 has only this spelling.
        ffmpeg(f"-i flat.mp4 -c copy -metadata:s:v rotate={degrees}", "turned.mp4")
    assert_picture_equals_ffmpegs("turned.mp4", *((320, 240) if degrees == 180 else (240, 320)))


def test_shrinking_averages_over_areas_as_opencv_does():
    import cv2

    video("rgb.mov", seconds=0.1, size="640x360", options="-c:v png")
    clips = "op: window, in: video, length: 20ms, step: 9s, frames: 1, size: [224, 100]"
    scanpath(
        "run",
        graph(video="op: video", clips=clips, out="op: write, in: clips, path: a.npy"),
        "--video",
        "rgb.mov",
    )
    whole = np.frombuffer(ffmpeg("-i rgb.mov -frames:v 1 -f rawvideo -pix_fmt rgb24"), np.uint8).reshape(
        360, 640, 3
    )
    expected = cv2.resize(whole, (224, 100), interpolation=cv2.INTER_AREA).astype(int)
    assert np.abs(np.load("a.npy")[0, 0] - expected).max() <= 1


@pytest.mark.parametrize(
    "name, options",
    [
        ("a.mp4", f"{X264} -movflags faststart"),
        ("a.mkv", X264),
        ("a.avi", "-c:v mpeg4"),
        ("b.mp4", f"{X264} -g 15 -movflags frag_keyframe+empty_moov"),
    ],
)
def test_a_video_cut_short_yields_what_it_holds_and_says_so(name, options):
    path = video(name, seconds=6, options=options)
    assert "warning" not in scanpath("run", graph(video="op: video"), "--video", path).stderr
    os.truncate(path, path.stat().st_size * 2 // 3)
    done = scanpath("run", "graph.yaml", "--video", path, "--tap", "video")
    assert "cut short" in done.stderr
    assert abs(len(lines(done.stdout)) - len(ffprobe_times(path))) <= 4


def test_a_video_that_is_shorter_than_its_sound_is_not_called_cut_short():
    path = video("a.mkv", seconds=1, options="-f lavfi -i sine=d=4 -pix_fmt yuv420p")
    assert "warning" not in scanpath("run", graph(video="op: video"), "--video", path).stderr


def test_bad_files_get_one_line_that_names_them():
    Path("empty.mp4").touch()
    Path("text.mp4").write_text("time,x,y\n" * 50)
    Path("noise.mp4").write_bytes(random.Random(1).randbytes(50_000))
    Path("list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nwhole.mp4\n#EXT-X-ENDLIST\n")
    Path("headless.mp4").write_bytes(video("whole.mp4").read_bytes()[:3000])
    ffmpeg("-f lavfi -i sine=d=1", "sound.wav")
    os.mkfifo("pipe.mp4")
    for name, cause in [
        ("missing.mp4", "No such file"),
        ("empty.mp4", "empty"),
        ("text.mp4", "another kind of file"),
        ("noise.mp4", "another kind of file"),
        ("list.m3u8", ""),
        ("headless.mp4", "cut short"),
        ("sound.wav", "no video track"),
        ("pipe.mp4", "not a regular file"),
    ]:
        error = refusal("run", "attention", "--video", name)
        assert name in error
        assert cause in error
    assert not Path("attention.png").exists()
