"""Live inputs that are cut, stall, restart or come too fast. `make faults` has many more rounds, all seeded."""

import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import ALIGNED, ffmpeg, graph, shared, tap
from live_runs import BALL, LSL_SENDER, LiveRun, assert_its_log_gives_the_same, ending, free_port, paced
from scanpath import connect
from scanpath.v1 import scanpath_pb2 as pb
from serving import Proxy
from stand_ins import Neon, Pupil

IS_LONG = bool(os.environ.get("SCANPATH_LONG_TESTS"))


def faults(usual):
    """Each with the seconds before it and the seconds that it lasts."""
    chance = random.Random(7)
    kinds = chance.sample(["cut", "stall", "restart"] * 5, 15) if IS_LONG else usual
    return [(kind, chance.uniform(0, 0.5), chance.uniform(0.5, 5) if IS_LONG else 0.6) for kind in kinds]


@pytest.mark.parametrize(("device", "usual"), [(Neon, ["cut"]), (Pupil, ["stall", "restart"])])
def test_a_device_comes_back_in_sync_and_its_gaps_are_told(device, usual):
    nodes = graph(
        **ALIGNED,
        clips="op: window, in: aligned, length: 200ms, frames: 2, size: [32, 24]",
        pictures="op: write, in: clips, path: clips.npy",
        frames="op: write, in: aligned, path: frames.jsonl",
        log="op: write, in: [video, gaze], path: run.mcap, preview: false",
    )
    options, planned = ({"size": (160, 120)} if device is Pupil else {}), faults(usual)
    with device(**options) as sender, LiveRun(nodes, sender.address, taps=["aligned", "clips"]) as run:

        def gaps():
            return [notice for notice in run.said("gap") if notice["node"] == "video"]

        for number, (kind, before, seconds) in enumerate(planned):
            run.more("aligned", 15)
            time.sleep(before)
            if kind == "restart":
                sender.restart(seconds, -1000 * (number + 1))
            else:
                sender.cut() if kind == "cut" else sender.stall(seconds)
            run.until(lambda number=number: len(gaps()) > number)
        run.more("aligned", 30)
    frames = run["aligned"]
    times = np.array([frame["time"] for frame in frames])
    assert (np.diff(times) > 0.25).sum() == len(gaps()) >= len(planned)
    assert len(run.said("connection-back")) == len(run.said("connection-lost")) > 0
    # No frame stands in for a gap, in its gaze or in a window.
    assert all(sample["time"] - frame["time"] < 0.25 for frame in frames for sample in frame["gaze"])
    assert all(((clip["start"] - 0.25 < times) & (times < clip["end"])).any() for clip in run["clips"])
    assert sum(bool(frame["gaze"]) for frame in frames[-15:]) >= 10
    assert_its_log_gives_the_same("frames.jsonl", "clips.npy")


def test_gaze_over_tcp_is_connected_to_once_and_again_after_a_cut_in_mid_line():
    listener, chance, rounds = socket.create_server(("127.0.0.1", 0)), random.Random(3), 20 if IS_LONG else 2
    connections = []

    def serve():
        for turn in range(rounds + 1):
            connections.append(listener.accept()[0])
            for number in paced(10, 100):
                connections[-1].sendall(f"{time.time()},{10 * turn + number},120\n".encode())
            if turn < rounds:
                connections[-1].sendall(f"{time.time()},1,120".encode()[: chance.randrange(1, 22)])
                # Every fifth stalls instead.
                if turn % 5 != 4:
                    connections[-1].close()

    threading.Thread(target=serve, daemon=True).start()
    gaze = f"op: gaze, pipeline: 'tcpclientsrc host=127.0.0.1 port={listener.getsockname()[1]}', clock: unix, wait: 2s"
    with listener, LiveRun(graph(video=f"op: video, pipeline: '{BALL}'", gaze=gaze), taps=["gaze"]) as run:
        run.until(lambda: len(run["gaze"]) >= 10 * rounds + 10)
    assert [round(sample["x"] * 320) for sample in run["gaze"]] == list(range(10 * rounds + 10))
    assert run.dropped("gaze") == len(run.said("connection-lost")) == len(connections) - 1 == rounds


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts a socket's losses")
@pytest.mark.parametrize("buffer", ["", "buffer-size=4096"])
def test_datagrams_that_come_while_the_run_is_suspended_are_kept_or_counted(buffer):
    port = free_port()
    gaze = f"op: gaze, pipeline: 'udpsrc address=127.0.0.1 port={port} {buffer}', clock: unix, wait: 1500ms"
    nodes = graph(video=f"op: video, pipeline: '{BALL}'", gaze=gaze)
    with LiveRun(nodes, taps=["video", "gaze"]) as run, socket.socket(type=socket.SOCK_DGRAM) as sender:
        run.more("video", 2)
        run.process.send_signal(signal.SIGSTOP)
        for _ in range(400):
            sender.sendto(f"{time.time()},20,20\n".encode(), ("127.0.0.1", port))
        run.process.send_signal(signal.SIGCONT)
        run.until(lambda: len(run["gaze"]) + run.dropped("gaze") >= 400)
    assert len(run["gaze"]) + run.dropped("gaze") == 400
    assert bool(run.said("overflow")) == bool(buffer)


@pytest.mark.filterwarnings("ignore::scanpath.ScanpathWarning")
def test_a_pusher_goes_on_after_cuts_and_counts_what_may_be_lost():
    count, chance = 5000 if IS_LONG else 150, random.Random(9)
    with LiveRun(graph(imu="op: signal, push: true, wait: 5s"), "--listen", "0", taps=["imu"]) as run:
        run.client()
        proxy = Proxy(run.stderr[0].split()[2], lambda: chance.randrange(1500, 4000))
        push = connect(proxy.address).push()
        taken = [number for number in paced(count, 200) if not push.signal({"n": number})]
        run.until(lambda: run["imu"] and run["imu"][-1]["values"]["n"] >= taken[-1])
        proxy.close()
    got = [sample["values"]["n"] for sample in run["imu"]]
    assert proxy.cuts > 0 and taken[-1] > count * 2 // 3
    assert got == sorted(set(got)) and set(taken) <= set(got)
    assert len(taken) + sum(push.dropped.values()) == count


def test_a_camera_that_starts_late_is_in_sync():
    nodes = graph(
        video="op: video, push: true",
        side="op: video, push: true",
        aligned="op: align, in: { frames: video, views: [side] }",
    )
    with LiveRun(nodes, "--listen", "0", taps=["aligned"]) as run:
        client, began = run.client(), time.time()
        cameras = {name: client.push(clock="unix") for name in ["video", "side"]}
        for number in paced(25, 10):
            for name, lead in [("video", 0), ("side", 0.02)][: 1 + (number >= 18)]:
                cameras[name].frame(np.zeros((8, 8), np.uint8), began + number / 10 - lead, source=name)
        cameras["video"].end()
        run.until(lambda: any("has ended" in line for line in run.stderr))
    assert [frame["views"]["side"] for frame in run["aligned"]] == [None] * 18 + list(range(7))


@pytest.mark.skipif(not IS_LONG, reason="`make faults` runs it")
def test_an_lsl_sender_that_stalls_and_is_killed_again_and_again():
    name, chance = f"killed-{os.getpid()}", random.Random(5)
    with LiveRun(graph(eeg=f"op: signal, path: 'lsl://{name}'"), taps=["eeg"]) as run:
        for turn in range(10):
            with ending(subprocess.Popen([*LSL_SENDER, name, str(turn)])) as sender:
                run.until(lambda turn=turn: run["eeg"] and run["eeg"][-1]["values"]["ch2"] == turn)
                if turn % 3 == 0:
                    sender.send_signal(signal.SIGSTOP)
                    time.sleep(7 if turn == 0 else chance.uniform(1.2, 2.5))
                    sender.send_signal(signal.SIGCONT)
                run.more("eeg", chance.randrange(60, 150))
            time.sleep(chance.uniform(1, 2))
    assert len(run.said("connection-back")) == 10
    assert len(run.said("gap")) == 9 + 4
    assert np.ptp([it["time"] - it["values"]["ch1"] for it in run["eeg"]]) < 0.01


def test_a_slow_label_takes_the_newest_fixation_and_the_log_gives_the_same():
    ffmpeg("-f lavfi -i testsrc=s=320x240 -frames:v 1", "still.png")
    Path("examples.csv").write_text("picture,x,y,label\nstill.png,50,50,left\nstill.png,250,200,right\n")
    nodes = graph(
        video="op: video, push: true",
        fixations="op: events, push: true",
        looks="op: label, in: { frames: video, fixations: fixations }, examples: examples.csv",
        log="op: write, in: [video, fixations], path: run.mcap, preview: false",
    )
    with LiveRun(nodes, "--listen", "0", taps=["looks"]) as run:
        client = run.client()
        items = [
            pb.PushItem(picture=pb.Picture(time=n, rgb=bytes(3 * 320 * 240), width=320, height=240))
            for n in [0, 0.3]
        ]
        items += [
            pb.PushItem(event=pb.Event(start=n / 200, end=(n + 1) / 200, x=0.5, y=0.5)) for n in range(50)
        ]
        client._call("Push", pb.PushRequest(items=items, end=True))
        run.until(lambda: any("has ended" in line for line in run.stderr))
    assert len(run["looks"]) + run.dropped("looks") == 50
    assert run.said("too-slow") and run["looks"][-1]["start"] == 0.245
    assert tap("looks", nodes, "run.mcap") == run["looks"]


def test_a_slow_transcriber_takes_the_newest_speech_and_the_log_gives_the_same():
    speech = np.frombuffer(
        ffmpeg(f"-i {shared('speech/ljspeech_LJ002-0020.flac')} -ar 16000 -ac 1 -f f32le"), "<f4"
    )
    nodes = graph(
        video="op: video, push: true",
        audio="op: audio, push: true",
        words="op: transcribe, in: audio",
        log="op: write, in: audio, path: run.mcap",
    )
    with LiveRun(nodes, "--listen", "0", taps=["words"]) as run:
        with run.client().push(clock="recording") as push:
            push.frame(np.zeros((8, 8), np.uint8), 0)
            push.sound(np.tile(np.r_[speech, np.zeros(32_000)], 6), 16_000, 0.5)
        run.until(lambda: any("has ended" in line for line in run.stderr))
    assert run["words"] and 0 < run.dropped("words") < 6
    assert tap("words", nodes, "run.mcap", "--set", "video.optional=true") == run["words"]
