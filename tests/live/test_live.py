"""Live runs, with a real RTSP server and a UDP sender on loopback."""

import json
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import ALIGNED, ROOT, graph, lines, refusal, scanpath, start, tap
from live_runs import BALL, ending, free_port


@contextmanager
def camera(port=0):
    command = ["/usr/bin/python3", ROOT / "tests/support/rtsp_server.py", str(port)]
    with ending(subprocess.Popen(command, stdout=subprocess.PIPE)) as server:
        yield int(server.stdout.readline() or pytest.skip("the system's Python has no GStreamer RTSP server"))


def interrupt(process):
    process.send_signal(signal.SIGINT)
    stdout, stderr = process.stdout.read(), process.stderr.read()
    assert process.wait(60) == 0, stderr
    return lines(stdout), stderr


def read_until(process, condition):
    seen = [json.loads(process.stdout.readline())]
    while not condition(seen):
        seen.append(json.loads(process.stdout.readline()))
    return seen


def test_gaze_that_is_early_late_or_stops_is_joined_by_its_stamps():
    port = free_port()
    gaze = f"op: gaze, pipeline: 'udpsrc address=127.0.0.1 port={port}', clock: recording"
    nodes = graph(**{**ALIGNED, "video": f"op: video, pipeline: '{BALL}'", "gaze": gaze})
    with (
        ending(start("run", nodes, "--tap", "aligned")) as process,
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):
        frames = read_until(process, lambda seen: len(seen) == 3)
        for text in ["3.05,160,60", "0.05,1,1", "not gaze", '{"time": 2.55, "x": null, "y": null}']:
            sender.sendto(text.encode(), ("127.0.0.1", port))
        frames += read_until(process, lambda seen: seen[-1]["time"] > 3.5)
        _, stderr = interrupt(process)
    joined = [(frame["time"], sample) for frame in frames for sample in frame["gaze"]]
    assert [sample for _, sample in joined] == [
        {"time": 2.55, "x": None, "y": None},
        {"time": 3.05, "x": 0.5, "y": 0.25},
    ]
    assert all(0 <= sample["time"] - shown < 0.11 for shown, sample in joined)
    assert "dropped 1 gaze samples that came too late" in stderr
    assert "dropped 1 lines that are not gaze" in stderr


def test_a_camera_that_drops_and_returns_and_its_log():
    port = free_port()
    nodes = {
        "audio": "op: audio",
        "gaze": f"op: gaze, pipeline: 'udpsrc address=127.0.0.1 port={port}'",
        "aligned": "op: align, in: { frames: video, gaze: gaze, audio: audio }",
        "clips": "op: window, in: aligned, length: 1s, frames: 2, size: [64, 48]",
        "pictures": "op: write, in: clips, path: clips.npy",
        "frames": "op: write, in: aligned, path: frames.jsonl",
        "log": "op: write, in: [video, gaze, audio], path: run.mcap",
    }
    with camera() as rtsp, socket.socket(type=socket.SOCK_DGRAM) as sender:
        process = start(
            "run",
            graph(**nodes, video="op: video"),
            "--video",
            f"rtsp://127.0.0.1:{rtsp}/camera",
            "--tap",
            "clips",
        )
        read_until(process, lambda seen: True)
        for _ in range(50):
            sender.sendto(f"{time.monotonic() + 5000},80,60\n".encode(), ("127.0.0.1", port))
            time.sleep(0.01)
        read_until(process, lambda seen: len(seen) == 2)
    with ending(process):
        time.sleep(3)
        with camera(rtsp):
            read_until(process, lambda seen: seen[-1]["start"] > 7)
            _, stderr = interrupt(process)
    frames = lines(Path("frames.jsonl").read_text())
    assert "is lost" in stderr
    assert max(b["time"] - a["time"] for a, b in zip(frames, frames[1:], strict=False)) > 2
    assert sum(len(frame["gaze"]) for frame in frames) == 50
    assert any(frame["audio"] for frame in frames[-30:])
    scanpath("run", "graph.yaml", "run.mcap", "--out", "again")
    for name in ["frames.jsonl", "clips.npy"]:
        assert Path("again", name).read_bytes() == Path(name).read_bytes(), name


def test_a_slow_model_skips_windows_and_the_log_gives_the_same_captions():
    nodes = graph(
        video=f"op: video, pipeline: '{BALL}'",
        clips="op: window, in: video, length: 200ms, frames: 1",
        captions="op: caption, in: clips",
        log="op: write, in: [video, captions], path: run.mcap",
    )
    with ending(start("run", nodes, "--tap", "captions")) as process:
        captions = read_until(process, lambda seen: len(seen) == 2)
        rest, stderr = interrupt(process)
    captions += rest
    windows, skipped = (
        int(re.search(pattern, stderr)[1])
        for pattern in [r"clips +\d+ +(\d+)", r"`captions` dropped (\d+) messages"]
    )
    assert len(captions) + skipped == windows
    assert len(rest) <= 3
    assert tap("captions", nodes, "run.mcap") == captions


def test_a_source_that_cannot_be_opened_is_named():
    address = f"127.0.0.1:{free_port(socket.SOCK_STREAM)}/camera"
    error = refusal("run", graph(video="op: video"), "--video", f"rtsp://me:secret@{address}")
    assert address in error
    assert "secret" not in error
    assert "nosuchsrc" in refusal("run", graph(video="op: video, pipeline: nosuchsrc"))
    assert "v4l2:///dev/video63" in refusal("run", graph(video="op: video, path: /dev/video63"))


def test_a_description_that_can_wait_loses_nothing():
    assert len(tap("video", graph(video="op: video, pipeline: videotestsrc num-buffers=300"))) == 300


def test_live_gaze_ends_with_the_video():
    gaze = f"op: gaze, pipeline: 'udpsrc address=127.0.0.1 port={free_port()}'"
    nodes = graph(
        **{**ALIGNED, "video": "op: video, pipeline: videotestsrc is-live=true num-buffers=10", "gaze": gaze}
    )
    assert len(tap("aligned", nodes)) == 10


def test_wrong_stamps_from_a_sender_cost_only_themselves():
    port = free_port()
    gaze = f"op: gaze, pipeline: 'udpsrc address=127.0.0.1 port={port}', wait: 2s"
    with (
        ending(
            start(
                "run", graph(video=f"op: video, pipeline: '{BALL}'", gaze=gaze), "--tap=video", "--tap=gaze"
            )
        ) as process,
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):
        process.stdout.readline()
        began, wrong = time.monotonic(), {30: 3, 60: 0.4, **dict.fromkeys(range(80, 95), 200_000)}
        for number in range(120):
            time.sleep(max(0, began + number / 50 - time.monotonic()))
            stamp = 500 + time.monotonic() - began
            # The pupil's size carries the true stamp.
            sender.sendto(
                f"{stamp + wrong.get(number, 0)},{number},9,{stamp}\n".encode(), ("127.0.0.1", port)
            )
        seen = read_until(process, lambda seen: seen[-1].get("pupil") == stamp)
    lags = [
        s["time"] - s["pupil"] for s in seen if s["stream"] == "gaze" and round(s["x"] * 320) not in wrong
    ]
    assert len(lags) == 120 - len(wrong)
    assert max(lags[10:]) - min(lags[10:]) < 0.1
