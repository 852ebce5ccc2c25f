"""Run logs."""

from pathlib import Path

import numpy as np
import pytest
from helpers import ALIGNED, ROOT, ffmpeg, gaze_table, graph, inspect, refusal, scanpath, start, tap, video
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory

LOGGED = {
    **ALIGNED,
    "clips": "op: window, in: aligned, length: 500ms, frames: 15, size: [80, 60]",
    "pictures": "op: write, in: clips, path: clips.npy",
    "log": "op: write, in: [video, gaze, clips], path: run.mcap",
}


def records(path, topic):
    with open(path, "rb") as file:
        return [
            found[3]
            for found in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages(
                [topic]
            )
        ]


@pytest.mark.parametrize(
    "name, options, more",
    [
        ("video.mp4", "-pix_fmt yuv420p -bf 3", []),
        ("video.mp4", "-pix_fmt yuv420p -bf 3 -g 20", ["--from", "1.2s"]),
        ("video.webm", "-pix_fmt yuv420p -deadline realtime", []),
        ("video.avi", "-c:v mpeg4 -bf 2", []),
        ("video.mkv", "-c:v rawvideo -pix_fmt yuv420p", []),
    ],
)
def test_a_replay_gives_the_same_frames_and_pixels(name, options, more):
    video(name, options=options)
    gaze_table((at / 90, at % 150, 5) for at in range(180))
    first, pictures = tap("aligned", graph(**LOGGED), ".", *more), Path("clips.npy").read_bytes()
    log = Path("run.mcap").read_bytes()
    assert tap("aligned", "graph.yaml", "run.mcap") == first
    assert Path("clips.npy").read_bytes() == pictures
    assert Path("run.mcap").read_bytes() == log
    assert Path("run-2.mcap").exists()


def test_python_reads_it_and_the_video_is_as_it_was_compressed():
    source = video().read_bytes()
    gaze_table([(0.5, 80, 30), (9, 1, 1)])
    scanpath("run", graph(**LOGGED), ".")
    packets = [packet.data for frame in records("run.mcap", "video") for packet in frame.packets]
    assert len(packets) == 60
    assert all(packet[-8:] in source for packet in packets)
    assert (records("run.mcap", "gaze")[0].x, len(records("run.mcap", "clips"))) == (80, 4)
    assert [(drop.node, drop.count) for drop in records("run.mcap", "scanpath/drops")] == [("aligned", 1)]


def test_what_was_cropped_away_is_not_in_the_log():
    video()
    gaze_table([(0.5, 80, 30)])
    nodes = {
        **LOGGED,
        "cropped": "op: crop, in: aligned, at: [40, 20], size: [80, 60]",
        "log": "op: write, in: cropped, path: run.mcap",
    }
    first = tap("cropped", graph(**nodes), ".", "--set", "clips.in=cropped")
    pictures = np.load("clips.npy")
    Path("logged.h264").write_bytes(
        b"".join(packet.data for frame in records("run.mcap", "cropped") for packet in frame.packets)
    )
    assert len(ffmpeg("-i logged.h264 -f rawvideo -pix_fmt gray")) == 60 * 80 * 60
    assert tap("cropped", "graph.yaml", "run.mcap", "--set", "clips.in=cropped") == first
    # Only at the edge can colour differ, for want of what lay beyond it.
    assert (np.load("clips.npy") == pictures)[:, :, 1:-1, 1:-1].all()


def test_a_log_cut_off_by_a_kill_opens_up_to_its_last_second(scan):
    process = start("run", graph(**LOGGED), scan, "--speed", "1", "--tap", "video")
    for _ in range(75):
        process.stdout.readline()
    process.kill()
    process.communicate()
    done = scanpath("run", graph(**ALIGNED), "run.mcap", "--tap", "aligned")
    assert "cut short" in done.stderr
    assert done.stdout.count("\n") >= 45


def test_a_version_1_log_still_opens_and_a_later_one_is_refused():
    fixture = ROOT / "tests/fixtures/log-v1.mcap"
    assert [(stream["kind"], stream["samples"]) for stream in inspect(fixture)] == [
        ("video", 3),
        ("gaze", 2),
        ("audio", 1),
        ("words", 1),
    ]
    assert tap("aligned", graph(**ALIGNED), fixture)[1]["gaze"] == [{"time": 0.15, "x": 0.5, "y": 0.25}]
    Path("later.mcap").write_bytes(fixture.read_bytes().replace(b"scanpath/1", b"scanpath/9"))
    assert "version 9" in refusal("inspect", "later.mcap")


def test_it_is_chunked_and_has_a_preview_of_the_crop_in_foxgloves_schema():
    video(options="-pix_fmt yuv420p -bf 3")
    cropped = "op: crop, in: video, at: [40, 20], size: [80, 60]"
    scanpath(
        "run", graph(video="op: video", cropped=cropped, log="op: write, in: cropped, path: run.mcap"), "."
    )
    with open("run.mcap", "rb") as file:
        summary = make_reader(file).get_summary()
    assert summary.chunk_indexes
    assert all(chunk.message_index_offsets for chunk in summary.chunk_indexes)
    assert "foxglove.CompressedVideo" in [schema.name for schema in summary.schemas.values()]
    frames = records("run.mcap", "scanpath/preview/cropped")
    assert [frame.timestamp.ToMilliseconds() for frame in frames] == [k * 100 // 3 for k in range(60)]
    # A viewer starts at any key frame, with nothing from before it.
    Path("preview.h264").write_bytes(b"".join(frame.data for frame in frames[30:]))
    shown = np.frombuffer(ffmpeg("-i preview.h264 -f rawvideo -pix_fmt gray"), "u1")
    expected = np.frombuffer(ffmpeg("-i video.mp4 -vf crop=80:60:40:20 -f rawvideo -pix_fmt gray"), "u1")
    assert np.abs(shown.astype(int) - expected[30 * 80 * 60 :]).mean() < 6
