"""Frames are decoded when they are read, and no output shows it."""

import io
import json
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ALIGNED, ROOT, ffmpeg, gaze_table, graph, scanpath, shared, start, video
from PIL import Image
from scanpath import Frame
from serving import Server, eventually

NODES = {
    **ALIGNED,
    "attention": "op: attention, in: aligned, size: [8, 6]",
    "clips": "op: window, in: attention, length: 1s, step: 3.3s, frames: 4, size: [64, 48]",
    "a": "op: write, in: clips, path: clips.npy",
    "b": "op: write, in: attention, path: maps.npy",
}
H264 = "-pix_fmt yuv420p -g 40"
H265 = f"{H264} -c:v libx265 -preset ultrafast -x265-params log-level=error"
# Opening a file decodes its first frames, and how many varies.
ALL = 1.5
LOGGING = {"GST_DEBUG": "videodecoder:6", "GST_DEBUG_FILE": "debug"}


def packets_decoded():
    return Path("debug").read_text(errors="replace").count("chain PTS")


def run(*flags, name="video.mp4", nodes=NODES):
    """All that the run gives, and how many packets reached a decoder."""
    gaze_table([(time / 7, time, 50) for time in range(80)])
    env = os.environ | LOGGING
    done = scanpath(
        "run", graph(**nodes), ".", "--video", name, "--tap", "attention", "--tap", "clips", *flags, env=env
    )
    warnings = [line for line in done.stderr.splitlines() if line.startswith(("warning", "`"))]
    outputs = done.stdout, warnings, Path("clips.npy").read_bytes(), Path("maps.npy").read_bytes()
    return outputs, packets_decoded()


def share_decoded(*flags, **options):
    (outputs, packets), (expected, every) = (
        run(*flags, **options),
        run(*flags, "--set", "video.skip=false", **options),
    )
    assert outputs == expected
    assert len(np.load("clips.npy")) > 0
    return packets / every


@pytest.mark.parametrize(
    "name, options, most",
    [
        ("video.mp4", H264, 0.7),
        ("video.mkv", H264, 0.7),
        ("video.mp4", "-pix_fmt yuv420p -x264-params bframes=3:b-adapt=0", 0.75),
        ("video.mp4", f"{H264} -bf 0 -x264-params slices=3:repeat-headers=1", 0.8),
        ("video.mp4", f"{H264} -movflags frag_keyframe+empty_moov", 0.7),
        ("video.mp4", f"{H264} -x264-params open-gop=1", ALL),
        ("video.mp4", f"{H264} -vf select=mod(n\\,7) -fps_mode vfr", 0.8),
        ("video.mp4", "-pix_fmt yuv444p10le -g 1", 0.5),
        ("video.mp4", f"{H264} -flags +ildct", ALL),
        ("video.ts", H264, ALL),
        ("video.avi", f"{H264} -c:v libx264", ALL),
        ("video.mp4", f"{H264} -c:v mpeg4", ALL),
        ("video.mp4", H265, 0.8),
        ("video.mkv", f"{H265}:open-gop=0:repeat-headers=1", 0.7),
        ("video.mp4", f"{H265}:temporal-layers=1 -tag:v hvc1", 0.8),
        ("video.mp4", f"{H265}:open-gop=0:radl=2:min-keyint=40:scenecut=0", 0.7),
    ],
)
def test_the_bytes_are_those_of_decoding_everything(name, options, most):
    video(name, seconds=10.4, options=options)
    assert share_decoded(name=name) <= most


@pytest.mark.parametrize(
    "flags", [["--from", "3.5"], ["--to", "7"], ["--from", "2", "--to", "3.8"], ["--set", "clips.step=0.3s"]]
)
def test_also_for_a_span_an_edit_list_and_a_turned_picture(flags):
    video("whole.mp4", seconds=12, options=H264)
    ffmpeg("-ss 0.52 -i whole.mp4 -c copy -metadata:s:v rotate=90", "video.mp4")
    share_decoded(*flags)


@pytest.mark.parametrize("name, options", [("video.mp4", H264), ("video.mkv", H264), ("video.mp4", H265)])
def test_a_span_is_decoded_from_the_key_frame_before_it(name, options):
    video(name, seconds=10, options=options)
    (_, warnings, *_), packets = run("--from", "8.5", "--set", "video.skip=false", name=name)
    assert packets < 100
    assert not [warning for warning in warnings if name in warning]


def test_also_for_a_file_that_is_cut_short_or_changes_its_size():
    whole = video("whole.mkv", seconds=10, options=H264).read_bytes()
    Path("cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    share_decoded(name="cut.mkv")
    parts = [
        video(f"{size}.h264", 4, size, options=f"{H264} -bf 0").read_bytes() for size in ["160x120", "96x64"]
    ]
    Path("both.h264").write_bytes(b"".join(parts))
    ffmpeg("-r 30 -i both.h264 -c copy", "video.mp4")
    share_decoded()


@pytest.mark.parametrize("flags", [[], ["--from", "3.5"]])
def test_also_with_a_trackers_frame_times_of_which_one_is_wrong(flags):
    video(seconds=10, options=H264)
    stamps = 500 + np.cumsum(np.random.default_rng(1).uniform(0.03, 0.05, 300))
    stamps[130] += 1000
    np.save("video_timestamps.npy", stamps)
    assert share_decoded(*flags) <= 0.85


def test_a_server_skips_too_unless_a_subscriber_wants_the_pictures():
    Path("recordings/a").mkdir(parents=True)
    video("recordings/a/video.mp4", seconds=10, options=H264)
    Path("graphs").mkdir()
    sparse = graph(video="op: video", clips="op: window, in: video, step: 5s, length: 1s, frames: 2")
    Path(sparse).rename("graphs/sparse.yaml")
    with Server("recordings", env=os.environ | LOGGING) as server:
        unwatched = server.client.start("sparse", "a")
        eventually(lambda: server.client.run(unwatched).state == "completed")
        assert packets_decoded() < 150
        run = server.client.start("sparse", "a", paused=True)
        threading.Timer(1, server.client.resume, [run]).start()
        frames = [one for one in server.client.subscribe("video", run, jpeg=True) if isinstance(one, Frame)]
    expected = ffmpeg("-i recordings/a/video.mp4 -f rawvideo -pix_fmt gray")
    expected = np.frombuffer(expected, np.uint8).reshape(300, 120, 160).astype(int)
    assert len(frames) > 100
    for frame in frames[::7]:
        shown = np.array(Image.open(io.BytesIO(frame.jpeg)).convert("L"))
        assert np.square(expected - shown).sum((1, 2)).argmin() == frame.number


def test_windows_that_are_only_exported_are_shrunk_early_to_the_same_bytes():
    video(seconds=5, options=H264)
    assert run()[0] == run(nodes={**NODES, "table": "op: write, in: clips, path: a.csv"})[0]


def test_a_node_that_looks_at_every_frame_gets_every_frame_decoded():
    video(seconds=5, options=H264)
    assert share_decoded(nodes={**NODES, "film": "op: overlay, in: attention, path: film.mp4"}) > 0.9


def around_each_second(seconds, **keys):
    """Windows on events that are the sliding ones of 1 s."""
    Path("marks.csv").write_text(
        "start,end,kind\n" + "".join(f"{k + 0.5},{k + 0.5},a\n" for k in range(seconds))
    )
    window = "op: window, length: 1s, frames: 3, size: [160, 120]"
    return {
        "video": "op: video",
        "marks": "op: events, path: marks.csv",
        "late": f"{window}, in: {{ frames: video, events: marks }}",
        "a": "op: write, in: late, path: late.npy",
        "prompt": f"{window}, in: video",
        "b": "op: write, in: prompt, path: prompt.npy",
    } | keys


def assert_waiting_changes_no_pixel(*source, seconds=3):
    env = os.environ | {"SCANPATH_SPOOL_MB": "0"}
    scanpath("run", graph(**around_each_second(seconds)), *source, "--set=video.skip=false", env=env)
    late, prompt = np.load("late.npy"), np.load("prompt.npy")
    assert np.array_equal(late, prompt[:seconds])
    assert not np.array_equal(late[0], late[-1])


@pytest.mark.parametrize(
    "name, options",
    [
        ("a.mp4", H264),
        ("a.mkv", f"{H264} -x264-params open-gop=1:b-adapt=0"),
        ("a.mp4", f"{H264} -flags +ildct"),
        ("a.ts", H264),
        ("a.mov", H265),
        ("a.avi", f"{H264} -c:v libx264"),
        ("a.avi", "-c:v mpeg4 -bf 2 -g 15"),
        ("a.mpg", "-c:v mpeg2video -bf 2 -g 15"),
        ("a.webm", f"{H264} -deadline realtime"),
        ("a.avi", "-c:v mjpeg"),
    ],
)
def test_a_frame_that_waits_is_decoded_again_to_the_same_pixels_and_takes_no_disk(name, options):
    assert_waiting_changes_no_pixel("--video", video(name, seconds=3.2, options=options))


def test_so_is_one_of_a_real_film_with_packed_b_frames():
    assert_waiting_changes_no_pixel(
        "--video", shared("recordings/lund/BergoDalbana.avi"), "--to", 5, seconds=4
    )


def test_so_is_one_of_a_log_or_with_a_region_hidden():
    video(seconds=3.2, options=H264)
    scanpath("run", graph(video="op: video", log="op: write, in: [video], path: run.mcap"), ".")
    assert_waiting_changes_no_pixel("run.mcap")
    Path("recording.yaml").write_text("version: 1\nvideo: { redact: [{ at: [0, 0], size: [40, 40] }] }\n")
    assert_waiting_changes_no_pixel(".")
    assert not np.load("late.npy")[:, :, :38, :38].any()


def test_frames_with_no_packets_wait_on_disk_up_to_a_limit():
    # All 60 frames wait at once, and their copies take 3.5 MB.
    Path("marks.csv").write_text("start,end,kind\n2,2,a\n")
    nodes = graph(
        video="op: video, pipeline: 'videotestsrc num-buffers=60 pattern=ball ! video/x-raw,format=I420'",
        marks="op: events, path: marks.csv",
        clips="op: window, in: { frames: video, events: marks }, length: 4s, size: [160, 120]",
        a=NODES["a"],
    )
    said = scanpath("run", nodes, status=1, env=os.environ | {"SCANPATH_SPOOL_MB": "1"}).stderr
    assert "over the limit of 1 MB of temporary files" in said
    scanpath("run", nodes, "--out", "memory")
    scanpath("run", nodes, "--out", "disk", env=os.environ | {"SCANPATH_SPOOL_MB": "2"})
    assert np.array_equal(np.load("disk/clips.npy"), np.load("memory/clips.npy"))


def test_overlapping_windows_on_events_take_one_pass_through_the_video():
    video(seconds=10, options="-pix_fmt yuv420p -g 300 -bf 0")
    Path("marks.csv").write_text("start,end,kind\n" + "".join(f"{k / 3},{k / 3},a\n" for k in range(6, 24)))
    clips = "op: window, in: { frames: video, events: marks }, length: 4s, size: [16, 12]"
    nodes = {"video": "op: video", "marks": "op: events, path: marks.csv", "clips": clips, "a": NODES["a"]}
    scanpath("run", graph(**nodes), ".", env=os.environ | LOGGING)
    assert len(np.load("clips.npy")) == 18
    assert packets_decoded() <= 310


@pytest.mark.parametrize("name", ["video.mp4", "video.mkv", "video.ts"])
@pytest.mark.parametrize("skips", ["true", "false"])
def test_a_span_of_a_video_with_intra_refresh_has_the_pixels_of_a_whole_run(name, skips):
    refresh = "-vf noise=alls=20:allf=t -pix_fmt yuv420p -x264-params intra-refresh=1:keyint=25:bframes=0"
    video(name, seconds=4, rate=25, options=refresh)
    clips = "op: window, in: video, length: 40ms, frames: 1, size: [32, 24]"
    nodes = graph(video=f"op: video, path: {name}, skip: {skips}", clips=clips, a=NODES["a"])
    scanpath("run", nodes)
    whole = np.load("clips.npy")
    assert "warning" not in scanpath("run", nodes, "--from", "2.08s").stderr
    assert np.array_equal(np.load("clips.npy"), whole[52:])


@pytest.mark.parametrize("name", ["video.mp4", "video.mkv"])
@pytest.mark.parametrize("length", [40, 3000, 12_000])
def test_damage_is_reported_alike_whatever_is_read(name, length):
    whole = video(name, seconds=10.4, options=f"{H264} -vf noise=alls=9:allf=t").read_bytes()
    middle = len(whole) * 3 // 5
    Path(name).write_bytes(whole[:middle] + bytes(length) + whole[middle + length :])
    share_decoded(name=name)
    (_, warnings, *_), _ = run(name=name)
    unread = scanpath("run", graph(video="op: video"), "--video", name).stderr.splitlines()
    assert [line for line in unread if line.startswith("warning")] == [w for w in warnings if name in w]


def looks_both_ways(recording, *flags, graph="looks"):
    """Checks that skipping changes no file, and gives the share of the packets that reached a decoder."""
    files, packets = [], []
    for skip in ["true", "false"]:
        env = os.environ | LOGGING
        scanpath("run", graph, recording, "--out", skip, f"--set=video.skip={skip}", *flags, env=env)
        files.append({path.name: path.read_bytes() for path in Path(skip).iterdir()})
        packets.append(packets_decoded())
    assert files[0] == files[1]
    assert len(pd.read_csv("true/looks.csv")) > 3
    return packets[0] / packets[1]


def screen_recording():
    scanpath("synth", "scan", "--length", "14s", "--size", "160x120")
    video("scan/video.mp4", seconds=14, options=f"{H264} -x264-params bframes=3:b-adapt=0")
    return "scan"


AREAS = f"--set=areas={ROOT / 'tests/fixtures/areas-v1.yaml'}"


@pytest.mark.parametrize(
    "flags",
    [[], ["--from", "3.5", "--to", "12"], ["--set=fixations.shortest=300ms", "--set=aligned.assign=nearest"]],
)
def test_looks_on_a_screen_skips_between_the_middles_of_fixations(flags):
    assert looks_both_ways(screen_recording(), AREAS, *flags) < 0.9
    assert len(json.loads(Path("true/overview.json").read_text())["thumbnails"]) > 3


def test_a_model_is_shown_the_same_frames():
    Path("examples.csv").write_text("picture,x,y,label\nfirst.png,20,20,corner\nfirst.png,80,60,middle\n")
    ffmpeg(f"-i {screen_recording()}/video.mp4 -frames:v 1", "first.png")
    nodes = graph(
        video="op: video",
        gaze="op: gaze",
        fixations="op: fixations, in: gaze",
        looks="op: label, in: { frames: video, fixations: fixations }, examples: examples.csv",
        table="op: write, in: looks, path: looks.csv",
    )
    assert looks_both_ways("scan", "--to", "5", graph=nodes) < 0.8


def test_a_wearers_fixations_get_every_frame():
    assert looks_both_ways(shared("recordings/neon"), AREAS) > 0.9


def test_a_run_that_is_stopped_at_an_undecoded_frame_still_has_its_picture():
    video(seconds=200, size="64x48", options="-pix_fmt yuv420p")
    nodes = graph(video="op: video", clips="op: window, in: video, length: 1h, frames: 1", a=NODES["a"])
    # Its output fills the pipe, which holds it in mid-run.
    with start("run", nodes, ".", "--tap", "video") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        next(line for line in process.stderr if line.startswith("stopping"))
        last = 1 + len(process.stdout.readlines())
        assert process.wait(60) == 130
        assert last < 6000
    stopped = np.load("clips.partial.npy")
    scanpath("run", nodes, ".", "--to", (last - 0.5) / 30, "--set", "video.skip=false")
    assert np.array_equal(stopped, np.load("clips.npy"))
    assert stopped.any()
