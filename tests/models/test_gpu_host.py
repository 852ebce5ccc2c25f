"""All that the host does for a GPU, against stand-ins for NVIDIA's driver and decoders. No card takes part."""

import os
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ALIGNED, ROOT, graph, lines, scanpath, video
from tiny_models import colour_model

if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
    pytest.skip("the stand-in driver is for Linux on x86-64", allow_module_level=True)

NODES = {
    **ALIGNED,
    "attention": "op: attention, in: aligned, sigma: 9px, size: [37, 29]",
    "clips": "op: window, in: attention, length: 1s, frames: 4, size: [50, 41]",
    "a": "op: write, in: clips, path: clips.npy",
    "b": "op: write, in: attention, path: maps.npy",
}


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    """Gives the environment of a machine with two stand-in cards, and further variables."""
    folder, sources = tmp_path_factory.mktemp("cards"), ROOT / "tests/support/stand_ins"
    (plugins := folder / "plugins").mkdir()
    gstreamer = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "gstreamer-video-1.0"], text=True
    )
    # NVRTC fuses multiplications with additions, which rounds differently, so this build does too.
    kernels = ["-std=c++17", "-O2", "-march=native", "-ffp-contract=fast", f"-I{ROOT / 'lib/models/kernels'}"]
    for command in [
        ["c++", sources / "cuda_driver.cpp", "-o", folder / "libcuda.so", *kernels, "-Wno-unknown-pragmas"],
        [
            "cc",
            sources / "card_decoders.c",
            "-o",
            plugins / "libgststandin.so",
            folder / "libcuda.so",
            *gstreamer.split(),
        ],
    ]:
        subprocess.run([*command, "-shared", "-fPIC", "-Wall", "-Werror"], check=True)
    paths = {"LD_LIBRARY_PATH": folder, "GST_PLUGIN_PATH": plugins, "GST_REGISTRY": folder / "registry"}
    return lambda **more: os.environ | {name: str(value) for name, value in (paths | more).items()}


@pytest.fixture
def with_cards(cards):
    """The same with two cores, since on many the CPU decodes."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    yield cards
    os.sched_setaffinity(0, cores)


def arrays(scan, device, **options):
    done = scanpath("run", graph(**NODES), scan, "--to", 4, "--device", device, **options)
    return done.stderr, np.load("maps.npy"), np.load("clips.npy").astype(int)


def test_doctor_checks_the_kernels_through_the_driver_and_reports_times(with_cards):
    report = scanpath("doctor", "--device", "cuda:1", env=with_cards()).stdout
    assert "GPU: cuda:1 (a stand-in), with a driver for CUDA 12.2" in report
    assert len(re.findall(r"ok .* on the GPU: within", report)) == 2
    assert len(re.findall(r"ok .*: [\d.]+.s with its copies; [\d.]+.s on the CPU", report)) == 2


@pytest.mark.parametrize(
    "device, card, decoder", [("auto", 0, "nvh264sldec"), ("cuda:1", 1, "nvh264device1dec")]
)
def test_a_run_on_a_card_gives_the_arrays_of_the_cpu(with_cards, scan, device, card, decoder):
    _, expected_maps, expected_clips = arrays(scan, "cpu")
    said, maps, clips = arrays(scan, device, env=with_cards())
    assert f"device: cuda:{card} (a stand-in)" in said
    assert set(re.findall(r"decoding with (\w+)", said)) == {decoder}
    assert maps.max() > 0.5
    np.testing.assert_allclose(maps, expected_maps, atol=1e-4)
    np.testing.assert_allclose(clips, expected_clips, atol=1)


@pytest.mark.parametrize(
    "fault, reason",
    [
        ({"STAND_IN_VERSION": 12010}, "the NVIDIA driver is for CUDA 12.1; install one for CUDA 12.2"),
        ({"STAND_IN_LAUNCHES": 0}, "a trial of the kernels failed: cuda:0 (a stand-in)"),
    ],
)
def test_auto_gives_way_to_the_cpu_and_cuda_does_not(with_cards, scan, fault, reason):
    said, maps, _ = arrays(scan, "auto", env=with_cards(**fault))
    assert re.search(rf"^device: cpu .*{re.escape(reason)}", said, re.M)
    assert maps.max() > 0.5
    demanded = scanpath("run", "attention", scan, "--device", "cuda", env=with_cards(**fault), status=1)
    assert reason in demanded.stderr


def copied_for_each_frame(with_cards, nodes=None, **variables):
    """The bytes that go each way for a frame of 640 × 480 that a window takes."""
    video(seconds=4, options="-pix_fmt yuv420p -vf scale=640:480")
    clips = "op: window, in: video, length: 1s, frames: 2, size: [32, 24]"
    nodes = graph(video="op: video", **nodes or {"clips": clips, "a": NODES["a"]})

    def copied(seconds):
        env = with_cards(STAND_IN_COPIES=f"{seconds}.txt", **variables)
        scanpath("run", nodes, ".", "--to", seconds, env=env)
        return pd.read_csv(f"{seconds}.txt", sep=" ", names=["way", "bytes"]).groupby("way").bytes.sum()

    return (copied(4) - copied(2)) / 4


def test_a_frame_that_the_card_decodes_stays_there_and_only_its_small_copy_comes_back(with_cards):
    each_frame = copied_for_each_frame(with_cards)
    assert each_frame.up < 1000
    assert each_frame.across == pytest.approx(640 * 480 * 1.5, rel=0.15)
    assert each_frame.down == 32 * 24 * 3


def test_the_copy_that_waits_for_a_model_stays_on_the_card_too(with_cards):
    Path("events.csv").write_text("start,end\n0.5,0.5\n1.5,1.5\n2.5,2.5\n3.5,3.5\n")
    nodes = {
        "events": "op: events",
        "clips": "op: window, in: { frames: video, events: events }, length: 0.8s, frames: 2, size: [320, 240]",
        "own": "op: onnx, in: clips, model: model.onnx",
    }
    colour_model()
    each_frame = copied_for_each_frame(with_cards, nodes)
    assert each_frame.up < 1000
    assert each_frame.down == 8 * 8 * 3 * 4


def test_of_the_frames_that_the_cpu_decodes_only_those_that_are_read_go_to_the_card(with_cards):
    each_frame = copied_for_each_frame(with_cards, GST_PLUGIN_FEATURE_RANK="nvh264dec:0")
    assert each_frame.up == pytest.approx(640 * 480 * 1.5, rel=0.15)
    assert each_frame.down == 32 * 24 * 3


@pytest.mark.parametrize(
    ("visible", "used"), [({}, {"0", "1"}), ({"CUDA_VISIBLE_DEVICES": "5,3"}, {"5", "3"})]
)
def test_a_batch_gives_its_runs_all_the_cards_that_it_may_use(with_cards, visible, used):
    for name in "ab":
        Path("study", name).mkdir(parents=True)
        video(f"study/{name}/video.mp4", seconds=1)
    Path("own.py").write_text(
        "import os\ndef card(frame): return {'card': os.environ['CUDA_VISIBLE_DEVICES']}"
    )
    nodes = graph(video="op: video", cards="op: python, in: video, call: 'own.py:card'")
    scanpath("batch", nodes, "study", "--jobs=2", "--out=results", env=with_cards(**visible))
    assert {line["card"] for line in lines(Path("results/results.jsonl").read_text())} == used


def test_a_card_that_fails_in_mid_run_is_named(with_cards, scan):
    said = scanpath("run", graph(**NODES), scan, env=with_cards(STAND_IN_LAUNCHES=10), status=1).stderr
    assert re.search(r"error.*cuda:0 \(a stand-in\).*CUDA_ERROR_LAUNCH_FAILED", said)


def test_models_run_on_the_cpu_when_the_card_cannot_run_them(with_cards, scan):
    done = scanpath("run", "ultrasound", scan, "--tap", "captions", env=with_cards())
    assert "models run on the CPU" in done.stderr
    assert lines(done.stdout)


@pytest.mark.parametrize("frames, flags", [(0, []), (25, []), (25, ["--from", 1])])
@pytest.mark.parametrize("more", [{}, {"log": "op: write, in: [video], path: run.mcap, preview: false"}])
def test_software_takes_over_from_a_decoder_that_fails(with_cards, frames, flags, more):
    video(seconds=3, options="-pix_fmt yuv420p -g 30")
    clips = "op: window, in: video, length: 100ms, frames: 3, size: [16, 12]"
    nodes = graph(video="op: video", clips=clips, a=NODES["a"], **more)
    command = ["run", nodes, ".", "--tap", "video", *flags]
    done = scanpath(*command, env=with_cards(STAND_IN_FRAMES=frames))
    pixels = np.load("clips.npy")
    assert done.stdout == scanpath(*command).stdout
    np.testing.assert_allclose(pixels, np.load("clips.npy").astype(int), atol=1)
    [warning] = [line for line in done.stderr.splitlines() if line.startswith("warning")]
    assert "the GPU's decoder `nvh264sldec` failed" in warning


@pytest.mark.parametrize(
    "name, options",
    [
        ("video.mp4", "-x264-params cqm=jvt:interlaced=1 -bsf:v h264_metadata"),
        ("video.ts", "-c:v libx264 -profile:v baseline -bsf:v h264_metadata"),
        ("video.mkv", "-c:v libx265 -x265-params temporal-layers=1:log-level=0 -bsf:v hevc_metadata"),
    ],
)
def test_a_margin_at_the_top_or_left_is_kept_from_a_cards_decoder(with_cards, name, options):
    for side in ["top", "left", "bottom"]:
        video(name, seconds=0.2, options=f"-pix_fmt yuv420p {options}=crop_{side}=16")
        said = scanpath("run", graph(video="op: video"), ".", env=with_cards()).stderr
        assert ("decoding with" in said) == (side == "bottom")


def test_jpeg_is_kept_from_a_cards_decoder(with_cards):
    video("video.avi", options="-c:v mjpeg -pix_fmt yuvj422p")
    done = scanpath("run", graph(video="op: video"), ".", "--tap", "video", env=with_cards())
    assert len(lines(done.stdout)) == 60
    assert "decoding with" not in done.stderr


def test_the_cpu_decodes_if_it_is_the_device_however_a_cards_decoder_is_ranked(with_cards, scan):
    as_gstreamer_ranks_it = with_cards(GST_PLUGIN_FEATURE_RANK="nvh264dec:257")
    assert "decoding with" not in arrays(scan, "cpu", env=as_gstreamer_ranks_it)[0]
