"""Several cameras, viewers and microphones, signals and events, each on its own clock."""

import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    ROOT,
    SCANPATH,
    ffmpeg,
    gaze_table,
    graph,
    inspect,
    lines,
    refusal,
    scanpath,
    shared,
    start,
    tap,
    video,
)
from serving import Server, eventually

pytestmark = pytest.mark.quick

EXAMPLE = ROOT / "examples/two-cameras"
STREAMS = ["video", "room", "gaze", "probe", "trials"]


def described(text, folder="."):
    Path(folder, "recording.yaml").write_text(f"version: 1\n{text}\n")


def live_camera(frames=-1, size="width=320,height=240"):
    source = f"videotestsrc is-live=true num-buffers={frames} ! video/x-raw,{size},framerate=10/1"
    return f"op: video, pipeline: '{source}'"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("recordings") / "two")
    scanpath("synth", folder, "--length", "6s", "--size", "320x240")
    scanpath("synth", folder / "room", "--length", "3s", "--size", "160x120", "--seed", "2")
    return folder


def test_the_example_gives_each_frame_its_signal_and_view_and_each_trial_a_window(example):
    windows = tap("clips", EXAMPLE / "graph.yaml", example)
    assert [(window["start"], window["end"]) for window in windows] == [(0.5, 2.5), (3, 5.5)]
    assert windows[0]["frames"] == [22, 37, 52, 67]
    assert np.load("trials.npy").shape == (2, 4, 224, 224, 3)
    frames = lines(Path("frames.jsonl").read_text())
    assert [frame["views"]["room"] for frame in frames[:135]] == [None] * 45 + list(range(90))
    assert {frame["views"]["room"] for frame in frames[136:]} == {None}
    given = [(frame["frame"], sample) for frame in frames for sample in frame["signals"]["probe"]]
    table = pd.read_csv(EXAMPLE / "simulated-imu.csv")
    assert [number for number, _ in given] == list(table.t * 30 // 1000)
    assert [sample["values"]["roll"] for _, sample in given] == list(table.roll)


def test_a_part_of_a_run_has_the_frames_and_views_of_the_whole(example):
    whole, part = (
        [{**frame, "seq": 0} for frame in tap("aligned", EXAMPLE / "graph.yaml", example, *span)]
        for span in [[], ["--from", "2.01", "--to", "3", "--set", "room.offset=1.49s"]]
    )
    assert part == whole[61:90]


def test_inspect_shows_every_stream_on_the_recording_clock(example):
    streams = {stream["stream"]: stream for stream in inspect(example)}
    assert streams["room"]["start"] == 1.5
    assert (streams["probe"]["channels"], streams["probe"]["rate"]) == (["pitch", "roll"], pytest.approx(10))
    assert streams["trials"]["samples"] == 2


def test_a_log_of_every_stream_replays_to_the_same_results(example):
    text = (EXAMPLE / "graph.yaml").read_text() + f"  log: {{ op: write, in: {STREAMS}, path: run.mcap }}\n"
    Path("graph.yaml").write_text(text)
    first = scanpath("run", "graph.yaml", example, "--tap", "aligned", "--tap", "clips", "--out", "first")
    again = scanpath("run", "graph.yaml", "first/run.mcap", "--tap", "aligned", "--tap", "clips")
    assert again.stdout == first.stdout
    assert Path("trials.npy").read_bytes() == Path("first/trials.npy").read_bytes()
    assert {stream["kind"] for stream in inspect("first/run.mcap")} >= {"signal", "events"}


def test_a_client_gets_signals_events_and_views(example):
    Path("graphs").mkdir()
    Path("graphs/two.yaml").write_text(
        (EXAMPLE / "graph.yaml").read_text().replace("views:", "events: [trials], views:")
    )
    with Server(example.parent) as server:
        run = server.client.start("two", "two")
        samples, frames = (list(server.client.subscribe(name, run)) for name in ["probe", "aligned"])
        assert [event.kind for event in server.client.subscribe("trials", run)] == ["sweep", "hold"]
    assert (len(samples), samples[1].time, samples[0].values) == (60, 0.1, {"pitch": 0, "roll": 5})
    assert (frames[0].views, frames[48].views) == ({"room": None}, {"room": 3})
    assert [sample.time for sample in frames[48].signals["probe"]] == [1.6]
    assert [event.kind for event in frames[48].events["trials"]] == ["sweep"]


def test_a_second_camera_keeps_its_own_times_beside_stamped_frames():
    Path("r").mkdir()
    video("r/video.mp4", rate=10), video("side.mp4", rate=10)
    Path("r/frames.csv").write_text("time\n" + "".join(f"{100 + index / 2}\n" for index in range(20)))
    described("video: { timestamps: frames.csv }", "r")
    nodes = graph(main="op: video", side="op: video, path: side.mp4")
    assert [tap(camera, nodes, "r")[-1]["time"] for camera in ["main", "side"]] == [9.5, 1.9]


def test_two_stamped_cameras_lie_where_their_stamps_put_them():
    for name, first in [("video", 100), ("room", 102.5)]:
        video(f"{name}.mp4", rate=10)
        Path(f"{name}-times.csv").write_text(
            "time\n" + "".join(f"{first + index / 10}\n" for index in range(20))
        )
    described(
        "video: { timestamps: video-times.csv }\n"
        "streams: { room: { op: video, path: room.mp4, timestamps: room-times.csv } }"
    )
    assert tap("room", graph(room="op: video"), ".")[0]["time"] == 2.5


@pytest.mark.parametrize("name", ["aligned", "joined", "z"])
def test_gaze_is_in_the_pixels_of_its_own_camera_whatever_the_nodes_are_called(name):
    video("small.mp4", size="320x240"), video("big.mp4", size="640x480")
    gaze_table([(index / 50, 160, 120) for index in range(100)])
    nodes = {
        "small": "op: video, path: small.mp4",
        "big": "op: video, path: big.mp4",
        "gaze": "op: gaze, path: gaze.csv",
        "other": "op: gaze, path: gaze.csv, video: big",
        name: "op: align, in: { frames: small, gaze: gaze }",
    }
    assert tap(name, graph(**nodes))[0]["gaze"][0]["x"] == 0.5
    assert tap("other", graph(**nodes))[0]["x"] == 0.25
    del nodes[name]
    assert "could be in the pixels of `big` or of `small`" in refusal("check", graph(**nodes))


def test_two_viewers_and_two_microphones_each_have_their_own_clock():
    video()
    gaze_table([(0, 80, 60), (0.1, 80, 60)]), gaze_table([(0, 40, 60), (0.1, 40, 60)], "trainee.csv")
    ffmpeg("-f lavfi -i sine=d=1", "audio.wav"), ffmpeg("-f lavfi -i sine=d=1", "lapel.wav")
    described(
        "gaze: { offset: 250ms }\naudio: { offset: 100ms }\nstreams:\n"
        "  trainee: { op: gaze, path: trainee.csv, offset: 1s }\n"
        "  lapel: { op: audio, path: lapel.wav, offset: 2s }"
    )
    nodes = graph(gaze="op: gaze", trainee="op: gaze", audio="op: audio", lapel="op: audio")
    firsts = {name: tap(name, nodes, ".")[0] for name in ["gaze", "trainee", "audio", "lapel"]}
    assert [first["time"] for first in firsts.values()] == [0.25, 1, 0.1, 2]
    assert (firsts["gaze"]["x"], firsts["trainee"]["x"]) == (0.5, 0.25)


def test_a_parent_folder_gives_defaults_and_the_run_says_so():
    Path("study/p01").mkdir(parents=True)
    video("study/p01/video.mp4"), gaze_table([(0, 80, 60), (0.1, 80, 60)], "study/p01/gaze.csv")
    described("gaze: { offset: 1s }", "study")
    done = scanpath("run", graph(gaze="op: gaze"), "study/p01", "--tap", "gaze")
    assert lines(done.stdout)[0]["time"] == 1
    assert "using the defaults in" in done.stderr
    described("gaze: { offset: 500ms }", "study/p01")
    assert tap("gaze", "graph.yaml", "study/p01")[0]["time"] == 0.5


def test_a_signal_is_written_as_a_table_and_as_an_array():
    Path("signal.csv").write_text("time;ecg;pulse\n0;0,5;\n0,004;-1,25;71\n")
    writers = {end: f"op: write, in: signal, path: out.{end}" for end in ["csv", "npy"]}
    scanpath("run", graph(signal="op: signal", **writers), ".")
    expected = [[0, 0.5, np.nan], [0.004, -1.25, 71]]
    np.testing.assert_array_equal(pd.read_csv("out.csv")[["time", "ecg", "pulse"]], expected)
    np.testing.assert_array_equal(np.load("out.npy"), expected)


def test_a_real_imu_keeps_its_values_and_its_rhythm():
    [path] = shared("signals").glob("*.csv")
    table, samples = (
        pd.read_csv(path),
        tap("imu", graph(imu=f"op: signal, path: '{path}'")),
    )
    stamps = table["timestamp [ns]"]
    np.testing.assert_allclose([sample["time"] for sample in samples], (stamps - stamps[0]) / 1e9, atol=1e-9)
    assert [sample["values"]["gyro x [deg/s]"] for sample in samples] == pytest.approx(
        list(table["gyro x [deg/s]"])
    )


def test_a_real_neons_events_are_on_the_clock_of_its_frames():
    folder = shared("recordings/neon")
    [frames] = folder.glob("Neon Scene*.time")
    expected = (np.fromfile(folder / "event.time", "<i8") - np.fromfile(frames, "<i8")[0]) / 1e9
    events = tap("marks", graph(marks="op: events"), folder)
    assert [event["kind"] for event in events] == (folder / "event.txt").read_text().split()
    np.testing.assert_allclose([event["start"] for event in events], expected, atol=1e-9)


def test_live_gaze_goes_on_until_the_last_camera_ends():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    nodes = graph(
        video=live_camera(40),
        side=live_camera(5, "width=640,height=480"),
        gaze=f"op: gaze, pipeline: 'udpsrc address=127.0.0.1 port={address[1]}'",
        aligned="op: align, in: { frames: video, gaze: gaze }",
        table="op: write, in: aligned, path: frames.jsonl",
    )
    with start("run", nodes) as run, socket.socket(type=socket.SOCK_DGRAM) as sender:
        deadline = time.monotonic() + 60
        while run.poll() is None and time.monotonic() < deadline:
            sender.sendto(b"160,120\n", address)
            time.sleep(0.02)
        run.kill()
    frames = lines(Path("frames.jsonl").read_text())
    assert run.returncode == 0
    assert {sample["x"] for frame in frames[20:] for sample in frame["gaze"]} == {0.5}


@pytest.mark.parametrize("camera", [live_camera(), "op: video, path: video.mp4"], ids=["live", "stored"])
def test_gaze_over_tcp_that_stalls_holds_up_neither_a_live_run_nor_ctrl_c(camera):
    video(seconds=20, rate=10)
    listener, connections = socket.create_server(("127.0.0.1", 0)), []

    def send_a_little():
        with suppress(OSError):
            while True:
                connections.append(listener.accept()[0])
                connections[-1].sendall(b"".join(b"%.2f,1,24\n" % (index / 100) for index in range(200)))

    threading.Thread(target=send_a_little, daemon=True).start()
    nodes = graph(
        video=camera,
        gaze=f"op: gaze, pipeline: 'tcpclientsrc host=127.0.0.1 port={listener.getsockname()[1]}'",
        aligned="op: align, in: { frames: video, gaze: gaze }",
    )
    with (
        listener,
        open("out", "w") as out,
        subprocess.Popen([SCANPATH, "run", nodes, "--tap", "aligned"], stdout=out) as run,
    ):
        try:
            is_live = "is-live" in camera
            eventually(lambda: Path("out").read_text().count("\n") > (30 if is_live else 3), 25)
            run.terminate()
            assert run.wait(20) == (0 if is_live else 130)
        finally:
            run.kill()


@pytest.mark.parametrize(
    ("nodes", "fault"),
    [
        ({"w": "op: window, in: { frames: video, events: marks, words: said }"}, "not on both"),
        ({"w": "op: window, in: video, span: true"}, "it is for windows on events"),
        ({"p": "op: python, in: marks, call: 'f.py:f', emits: frames"}, "takes frames here"),
        ({"log": "op: write, in: [video, video], path: a.mcap"}, "is given `video` twice"),
        ({"a": "op: signal, push: true, path: a.csv"}, "keep one of them"),
        ({"a": "op: gaze, path: 'neon://a:b'"}, "neon://192.168.1.20"),
        ({"w": "op: write, in: video, path: 'lsl://frames'"}, "captions"),
        ({"s": "op: transcript, path: 'rtsp://127.0.0.1/words'"}, "must be a file"),
        ({"v": "op: video, pipeline: nosuchsrc"}, "nosuchsrc"),
        ({"s": "op: audio, sync: [[0s, 0s], [1s, 9s]]"}, "times as fast"),
        ({"c": "op: transcribe, in: sound, model: smolvlm-256m"}, "smolvlm-256m"),
    ],
)
def test_check_refuses_what_no_run_could_do(nodes, fault):
    sources = {"video": "op: video", "marks": "op: events", "said": "op: transcript", "sound": "op: audio"}
    assert fault in refusal("check", graph(**sources, **nodes))
