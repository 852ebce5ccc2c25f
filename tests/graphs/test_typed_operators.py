"""Operators in Rust with the typed interface, through examples/typed.rs."""

import subprocess

import numpy as np
import onnx
import pandas as pd
from helpers import ROOT, SCANPATH, ffmpeg, graph, lines


def typed(*arguments):
    return subprocess.run(
        [SCANPATH.parent / "examples/typed", *arguments], capture_output=True, text=True, timeout=120
    )


def test_a_source_and_a_node_with_two_inputs_and_three_outputs():
    folder = ROOT / "examples/two-cameras"
    taps = ["--tap=motion", "--tap=motion.inside", "--tap=motion.peaks"]
    done = typed("run", ROOT / "examples/typed.yaml", folder, *taps)
    assert done.returncode == 0, done.stderr
    got = pd.DataFrame(lines(done.stdout)).groupby("stream")
    table = pd.read_csv(folder / "simulated-imu.csv").query("t < 4000")
    highest = table[["pitch", "roll"]].abs().max(axis=1)
    assert list(got.get_group("motion").highest) == list(highest.groupby(table.t // 2000).max())
    assert len(got.get_group("motion.inside")) == 40
    assert list(got.get_group("motion.peaks").start) == list(table.t[highest > 19.9] / 1000)


def test_requests_to_a_model_of_ones_own_come_out_in_order():
    text = """<ir_version: 8, opset_import: ["": 13]>
    mean (float[32, 32, 3] pixels) => (float[3] features) {
        features = ReduceMean<axes=[0, 1], keepdims=0>(pixels)
    }"""
    onnx.save(onnx.parser.parse_model(text), "mean.onnx")
    ffmpeg("-f lavfi -i color=white:s=64x64:r=25:d=2,fade=in:0:50 -qp 0", "video.mp4")
    nodes = graph(video="op: video", embed="op: embed, in: video, model: mean.onnx")
    greys = [sample["values"]["f2"] for sample in lines(typed("run", nodes, ".", "--tap", "embed").stdout)]
    np.testing.assert_allclose(greys, np.arange(50) * 255 / 50, atol=3)
    missing = typed("run", nodes, ".", "--set", "embed.model=absent.onnx")
    assert missing.returncode == 2
    assert "absent.onnx" in missing.stderr
