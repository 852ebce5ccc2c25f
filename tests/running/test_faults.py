"""Inputs that are cut anywhere, and places that cannot be written. `make faults` cuts each at 100 places."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, SCANPATH, ffmpeg, gaze_table, graph, lines, scanpath, shared, video

CUTS = 100 if os.environ.get("SCANPATH_LONG_TESTS") else 4
GAZE = [
    "eyelink_asc/bino500.asc",
    "gazepoint/User 1_all_gaze.csv",
    "neon/multi_part/gaze ps1.raw",
    "pupil_cloud/invisible/gaze.csv",
    "pupil_core/binocular_only_gaze.pldata",
    "pupil_core/gaze_positions.csv",
    "smi/didec_example.txt",
    "tobii_glasses2/livedata.json.gz",
    "tobii_glasses3/gazedata.gz",
    "tobii_pro_lab/data_export_v1_102.tsv",
    "tobii_studio/all_data_decimal_comma.tsv",
]


def cut_runs(path, *command):
    """What the command prints for the whole file, and then for each cut that it does not refuse."""
    whole, places = Path(path).read_bytes(), random.Random(str(path))
    for length in [len(whole), *(places.randrange(len(whole)) for _ in range(CUTS))]:
        Path(path).write_bytes(whole[:length])
        done = subprocess.run([SCANPATH, *command], capture_output=True, text=True, timeout=60)
        assert done.returncode in (0, 2), (length, done.stderr)
        assert "panicked" not in done.stderr, (length, done.stderr)
        assert done.returncode == 0 or (length < len(whole) and "error: " in done.stderr)
        if done.returncode == 0:
            yield done.stdout


def assert_each_cut_gives_a_beginning(path, stream, *command, spare=1, is_readable=True):
    """The last `spare` messages may differ: a line that is cut inside a number is still a line."""
    whole, *cuts = map(lines, cut_runs(path, "run", *command, "--tap", stream))
    for found in cuts:
        kept = max(len(found) - spare, 0)
        assert found[:kept] == whole[:kept]
        assert len(found) <= len(whole)
    assert len(whole) > 3
    assert any(cuts) or not is_readable, "every cut was refused, or gave nothing"


@pytest.mark.parametrize("name", GAZE)
def test_a_trackers_file(name):
    shutil.copytree(shared(f"gaze/{name}").parent, "in", copy_function=shutil.copyfile)
    nodes = graph(gaze="op: gaze, screen: { size: [1920, 1080] }")
    assert_each_cut_gives_a_beginning(
        f"in/{Path(name).name}", "gaze", nodes, "--gaze", f"in/{Path(name).name}"
    )


def test_a_plain_table():
    gaze_table([(time / 90, time % 160, 33.25) for time in range(500)])
    assert_each_cut_gives_a_beginning(
        "gaze.csv", "gaze", graph(gaze="op: gaze"), "--gaze", "gaze.csv", "--video", video()
    )


def test_an_xdf_file():
    shutil.copyfile(shared("gaze/xdf/minimal.xdf"), "a.xdf")
    assert list(cut_runs("a.xdf", "inspect", "a.xdf"))


@pytest.mark.parametrize(
    "name, options",
    [
        ("a.mp4", "-movflags faststart"),
        ("b.mp4", "-movflags frag_keyframe"),
        ("c.mp4", ""),
        ("a.mkv", ""),
        ("a.ts", ""),
        ("a.avi", ""),
    ],
)
def test_a_video(name, options):
    video(name, options=f"-pix_fmt yuv420p -g 15 {options}")
    nodes = graph(
        video="op: video", clips="op: window, in: video, length: 1s", a="op: write, in: clips, path: a.npy"
    )
    # Frames that were stored after the cut can be missing from among the last few. A plain MP4 file has its index at
    # the end, and cannot be read without it.
    assert_each_cut_gives_a_beginning(
        name, "video", nodes, "--video", name, spare=3, is_readable=name != "c.mp4"
    )


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_sound(name):
    ffmpeg("-f lavfi -i sine=d=3", name)
    assert_each_cut_gives_a_beginning(name, "audio", graph(audio="op: audio"), "--audio", name)


@pytest.mark.parametrize("name", ["a.csv", "a.vtt", "a.srt"])
def test_a_transcript(name):
    Path("a.csv").write_text("start,end,word\n" + "".join(f"{k},{k}.5,word{k}\n" for k in range(40)))
    if name != "a.csv":
        scanpath("run", graph(words="op: transcript, path: a.csv", out=f"op: write, in: words, path: {name}"))
    assert_each_cut_gives_a_beginning(name, "words", graph(words=f"op: transcript, path: {name}"))


def test_a_run_log():
    scanpath("run", graph(video="op: video", log="op: write, in: video, path: a.mcap"), "--video", video())
    assert_each_cut_gives_a_beginning("a.mcap", "video", graph(video="op: video"), "a.mcap", spare=0)


def test_a_graph_and_a_manifest():
    shutil.copyfile(ROOT / "graphs/ultrasound.yaml", "a.yaml")
    assert all("is ok" in printed for printed in cut_runs("a.yaml", "check", "a.yaml"))
    scanpath("synth", "scan", "--length", "1s", "--size", "64x48")
    assert all("video" in printed for printed in cut_runs("scan/recording.yaml", "inspect", "scan"))


@pytest.mark.parametrize("name", ["model.yaml", "features.onnx", "vocabulary.txt"])
def test_a_model_package(name):
    shutil.copytree(ROOT / "tests/fixtures/clip-captioner-v1", "model")
    nodes = graph(
        video="op: video", clips="op: window, in: video", said="op: caption, in: clips, model: ./model"
    )
    assert len(set(cut_runs(f"model/{name}", "run", nodes, "--video", video()))) == 1


@pytest.mark.parametrize(
    "command",
    [
        "run attention {scan} --out {out}",
        "run overlay {scan} --out {out}",
        "batch attention {scans} --out {out}",
        "synth {out}",
        "dataset build {scan} --out {out}",
        "check attention --draw {out}/a.svg",
        "serve --recordings {scans} --store {out} --listen 0",
    ],
)
def test_a_folder_that_cannot_be_written_is_named(scan, scans, command):
    # Not even root can make a folder inside a file.
    Path("file").touch()
    done = subprocess.run(
        [SCANPATH, *command.format(scan=scan, scans=scans, out="file/out").split()],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode in (1, 2)
    assert "file/out" in done.stderr.split("error: ")[1]


@pytest.mark.parametrize(
    "command", ["ops", "schema", "completions bash", "check caption", "inspect {scan}", "models list"]
)
def test_a_closed_pipe_is_no_panic(scan, command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [SCANPATH, *command.format(scan=scan).split()], stdout=writer, stderr=subprocess.PIPE, text=True
    )
    os.close(writer)
    assert done.returncode == 1
    assert "cannot write to standard output" in done.stderr


def test_two_first_runs_at_once_fetch_once_and_both_succeed(scan):
    command, env = (
        [SCANPATH, "run", "ultrasound", scan, "--device", "cpu", "--out"],
        os.environ | {"SCANPATH_CACHE": "cache"},
    )
    runs = [
        subprocess.Popen([*command, out], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env)
        for out in "ab"
    ]
    (first, second), said = zip(*[run.communicate(timeout=240) for run in runs], strict=True)
    assert [run.returncode for run in runs] == [0, 0]
    assert first == second != ""
    assert "".join(said).count("fetching onnxruntime-1.32.0") == 1
