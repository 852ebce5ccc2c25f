"""Media keep ffprobe's times and counts, or the run says what was lost and when."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest
from helpers import ffmpeg, ffprobe_times, graph, inspect, lines, scanpath, tap, video

X264 = "-pix_fmt yuv420p -c:v libx264 -preset veryfast -g 25"


def frames(path, *flags):
    """Each frame's number and time, and what the run said."""
    done = scanpath("run", graph(video="op: video"), "--video", path, "--tap", "video", *flags)
    return [(frame["frame"], round(frame["time"], 4)) for frame in lines(done.stdout)], done.stderr


def assert_agrees_with_inspect_and_a_span(path, whole):
    assert inspect(path)[0]["samples"] == len(whole)
    assert frames(path, "--from", f"{whole[-8][1] - 0.001:.3f}s")[0] == whole[-8:]


def zero_a_fifth(path):
    data = bytearray(Path(path).read_bytes())
    data[len(data) * 2 // 5 : len(data) * 3 // 5] = bytes(len(data) * 3 // 5 - len(data) * 2 // 5)
    Path(path).write_bytes(data)


@pytest.mark.parametrize(
    "name, options", [("a.mp4", X264), ("a.avi", X264), ("a.mov", "-c:v mjpeg"), ("b.mp4", "-c:v mpeg4")]
)
def test_frames_that_cannot_be_decoded_are_counted_and_the_others_keep_their_numbers(name, options):
    zero_a_fifth(video(name, seconds=8, rate=25, options=options))
    found, said = frames(name)
    assert 100 < len(found) < 190
    assert f"dropped {200 - len(found)} frames that could not be decoded" in said
    assert re.search(r"frames from \d\.\d+ s to \d\.\d+ s could not be decoded", said)
    assert all(time == pytest.approx(number / 25) for number, time in found)
    assert_agrees_with_inspect_and_a_span(name, found)


def test_damage_is_seen_in_a_stretch_that_nothing_looks_at():
    zero_a_fifth(video(seconds=8, rate=25, options=X264))
    clips = "op: window, in: video, length: 1s, step: 7s, frames: 1"
    nodes = graph(video="op: video", clips=clips, out="op: write, in: clips, path: a.npy")
    assert "could not be decoded" in scanpath("run", nodes, ".").stderr


def test_a_trackers_stamps_stay_with_their_frames_past_damage_and_wrong_stamps():
    zero_a_fifth(video("world.mp4", seconds=8, rate=25, options=X264))
    stamps = 500 + np.arange(200) / 10
    stamps[[0, 30, 31, 199]] += [-400, 1000, -7, 9000]
    np.save("world_timestamps.npy", stamps)
    found, said = frames("world.mp4")
    assert "dropped 3 frames whose time stamp is far" in said
    assert "dropped 1 frames that went back" in said
    assert (found[0], found[-1]) == ((1, 0.1), (198, 19.8))
    assert all(time == pytest.approx(number / 10) for number, time in found)
    assert_agrees_with_inspect_and_a_span("world.mp4", found)


def test_inspect_counts_frames_and_not_stamps():
    video("world.mp4", seconds=1)
    np.save("world_timestamps.npy", np.arange(33) / 30)
    assert inspect(".")[0]["samples"] == 30
    assert "3 frames fewer" in scanpath("inspect", ".").stderr


def test_one_wrong_stamp_in_the_container_costs_one_frame():
    video("whole.mkv", seconds=4, rate=25, options=f"{X264} -bf 0")
    ffmpeg(r"-i whole.mkv -c copy -bsf:v setts=pts=if(eq(N\,30)\,PTS+20/TB\,PTS)", "a.mkv")
    found, _ = frames("a.mkv")
    assert found == [(number, round(number / 25, 4)) for number in range(100) if number != 30]
    assert_agrees_with_inspect_and_a_span("a.mkv", found)


@pytest.mark.parametrize("name, options", [("a.ts", "-bf 0"), ("b.ts", "-bf 2"), ("a.mkv", "")])
def test_a_gap_keeps_its_length_and_is_reported(name, options):
    gap = r"-vf select=lt(t\,2)+gte(t\,22) -fps_mode passthrough"
    found, said = frames(video(name, seconds=24, rate=10, options=f"{gap} {X264} {options}"))
    expected = np.array(ffprobe_times(name))
    np.testing.assert_allclose([time for _, time in found], expected - expected[0], atol=1e-4)
    assert "no frames between 1.900 s and 22.000 s" in said
    assert_agrees_with_inspect_and_a_span(name, found)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_damage_that_hides_the_packets_shows_as_a_gap(name):
    zero_a_fifth(video(name, seconds=8, rate=25, options=X264))
    found, said = frames(name)
    assert found[-1][1] == 7.96
    assert "no frames between" in said


def test_joined_transport_streams_say_so():
    Path("b.ts").write_bytes(video("a.ts", options=X264).read_bytes() * 2)
    found, said = frames("b.ts")
    assert len(found) == 120
    assert "starts anew" in said


@pytest.mark.parametrize(
    "name, codec", [("a.avi", "mpeg4"), ("b.avi", "mpeg2video"), ("a.mpg", "mpeg2video")]
)
def test_b_frames_with_no_stamps_of_their_own_are_on_time(name, codec):
    found, said = frames(video(name, seconds=4, rate=25, options=f"-c:v {codec} -bf 2 -g 15"))
    assert found == [(number, round(number / 25, 4)) for number in range(100)]
    assert "warning" not in said
    assert_agrees_with_inspect_and_a_span(name, found)


def with_edits(path, edits):
    """Gives an MP4 file edits, each of a length and a start in seconds."""
    data = bytearray(Path(path).read_bytes())
    at = data.rfind(b"elst") - 4
    (old,), (delay,) = struct.unpack_from(">I", data, at), struct.unpack_from(">i", data, at + 20)
    (scale,) = struct.unpack_from(">I", data, data.rfind(b"mdhd") + 16)
    new = struct.pack(">I4sII", 16 + 12 * len(edits), b"elst", 0, len(edits))
    for length, start in edits:
        new += struct.pack(">IiI", round(length * 1000), round(start * scale) + delay, 1 << 16)
    for name in (b"moov", b"trak", b"edts"):
        size = data.rfind(name, 0, at) - 4
        struct.pack_into(">I", data, size, struct.unpack_from(">I", data, size)[0] + len(new) - old)
    data[at : at + old] = new
    for name, field in ((b"mvhd", 20), (b"tkhd", 24)):
        struct.pack_into(">I", data, data.rfind(name) + field, round(1000 * sum(e[0] for e in edits)))
    Path(path).write_bytes(data)


@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize("edits", [[(1.5, 0), (1.5, 3.5)], [(1, 4), (1, 0.3), (1, 2)], [(3, 2.5)]])
def test_each_edit_gives_its_own_pictures(edits, b_frames):
    numbered = "-vf format=yuv420p,geq=lum=16+3*N:cb=128:cr=128"
    video(seconds=6, rate=10, size="32x32", options=f"{numbered} {X264} -g 10 -bf {b_frames} -qp 1")
    with_edits("video.mp4", edits)
    found, said = frames("video.mp4")
    assert found == [(number, round(number / 10, 4)) for number in range(30)]
    assert "warning" not in said
    assert_agrees_with_inspect_and_a_span("video.mp4", found)
    clips = "op: window, in: video, length: 300ms, frames: 1, size: [2, 2]"
    scanpath("run", graph(video="op: video", clips=clips, out="op: write, in: clips, path: a.npy"), ".")
    shown = [round(start * 10) + index for length, start in edits for index in range(round(length * 10))]
    assert np.round(np.load("a.npy")[:, 0, 0, 0, 0] / 255 * 219 / 3).tolist() == shown[1::3]


@pytest.mark.parametrize("name", ["video.mp4", "video.mkv"])
@pytest.mark.parametrize("pictures, sound, late", [(2, 15, 0), (15, 2, 0), (2, 14, 12)])
def test_short_and_late_tracks_are_read_whole_and_in_step(name, pictures, sound, late):
    sources = f"-itsoffset {late} -f lavfi -i testsrc=s=64x48:r=10:d={pictures} -f lavfi -i sine=d={sound}"
    ffmpeg(f"{sources} -fps_mode passthrough {X264} -c:a aac", name)
    found, said = frames(name)
    assert found == [(number, round(number / 10, 4)) for number in range(10 * pictures)]
    assert "warning" not in said
    heard = tap("audio", graph(video="op: video", audio="op: audio"), ".")
    assert [heard[0]["time"], heard[-1]["time"]] == pytest.approx([-late, sound - late], abs=0.06)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_first_stamps_that_are_hours_late_do_no_harm(name):
    found, said = frames(video(name, seconds=4, rate=25, options=f"{X264} -output_ts_offset 9000"))
    assert found == [(number, round(number / 25, 4)) for number in range(100)]
    assert "warning" not in said
    assert_agrees_with_inspect_and_a_span(name, found)
