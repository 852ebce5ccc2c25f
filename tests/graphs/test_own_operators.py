"""The `python` operator, and operators in Rust."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    ALIGNED,
    ROOT,
    SCANPATH,
    gaze_table,
    graph,
    lines,
    refusal,
    scanpath,
    shared,
    start,
    tap,
    video,
)
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from serving import Server, eventually

MAPS = {**ALIGNED, "attention": "op: attention, in: aligned, size: [16, 12], sigma: 10px"}


@pytest.fixture(autouse=True)
def a_recording_and_this_python(in_a_folder_of_its_own, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    video(seconds=1, rate=10)
    gaze_table([(time / 10, 40 + 10 * time, 60) for time in range(8)])


def own(code, keys="in: video", **nodes):
    Path("own.py").write_text(code)
    return graph(**{"video": "op: video", **nodes}, own=f"op: python, call: 'own.py:f', {keys}")


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().split()[2] != "Z"
    except OSError:
        return False


def test_arrays_are_those_that_write_gives_even_when_they_are_kept():
    code = """
import numpy as np
class f:
    def __init__(self): self.frames, self.views = [], []
    def __call__(self, message):
        if message.type == "frame": self.frames.append(message)
        else: self.views.append(message.pixels[::2])
    def finish(self):
        np.savez("seen", views=self.views, pixels=[frame.pixels for frame in self.frames],
                 maps=[frame.map for frame in self.frames if frame.map is not None])
        return {"times": [[frame.time, frame.end, len(frame.gaze)] for frame in self.frames]}
"""
    nodes = {
        "clips": "op: window, in: attention, length: 0.5s, frames: 5, size: [160, 120]",
        "a": "op: write, in: clips, path: clips.npy",
        "b": "op: write, in: attention, path: maps.npy",
    }
    [record] = tap("own", own(code, "in: [attention, clips]", **MAPS, **nodes), ".")
    assert record["times"] == [[k / 10, (k + 1) / 10, k < 8] for k in range(10)]
    assert (record["start"], record["end"]) == (0, 1)
    seen, clips = np.load("seen.npz"), np.load("clips.npy")
    assert np.array_equal(seen["pixels"], np.concatenate(clips))
    assert np.array_equal(seen["views"], clips[:, ::2])
    assert np.array_equal(seen["maps"], np.load("maps.npy")[:8])


def test_it_emits_records_to_every_output_and_print_does_no_harm():
    code = """
import os, sys, numpy as np
print("loading")
def f(frame, code, scale):
    print("{ not a result"); os.write(1, b"nor this\\n")
    assert sys.stdin.read() == ""
    yield {"n": np.int64(frame.frame) * scale, "code": code, "=x": float("nan")}
"""
    nodes = {"a": "op: write, in: own, path: a.csv", "b": "op: write, in: own, path: b.mcap"}
    done = scanpath(
        "run", own(code, "in: video, args: { code: '007', scale: 2 }", **nodes), ".", "--tap", "own"
    )
    assert lines(done.stdout)[3] == {
        "stream": "own",
        "seq": 4,
        "start": 0.3,
        "end": 0.4,
        "n": 6,
        "code": "007",
        "=x": None,
    }
    assert done.stderr.count("not a result") == done.stderr.count("nor this") == 10
    table = pd.read_csv("a.csv")
    assert list(table)[4:] == ["n", "code", "'=x"]
    assert list(table.n) == list(range(0, 20, 2))
    with open("b.mcap", "rb") as file:
        logged = list(make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages("own"))
    assert len(logged) == 10
    assert '"n":6' in logged[3].decoded_message.json


def test_its_events_centre_windows_and_its_captions_become_subtitles():
    code = """
def f(frame): return "blink" if frame.frame == 5 else None
def g(window): return {"text": f"frames {window.frames}", "class": "x"}
"""
    nodes = {
        "clips": "op: window, in: { frames: video, events: own }, length: 0.4s, frames: 2",
        "said": "op: python, in: clips, call: 'own.py:g', emits: captions",
        "vtt": "op: write, in: said, path: said.vtt",
    }
    scanpath("run", own(code, "in: video, emits: events, lookback: 0s", **nodes), ".")
    assert "00:00:00.300 --> 00:00:00.700\nframes [4, 6]" in Path("said.vtt").read_text()


def test_it_passes_drops_and_repaints_frames():
    code = "def f(frame): return [frame, None, 255 - frame.pixels[::2, ::2]][frame.frame % 3]"
    nodes = {
        "after": "op: python, in: own, call: 'own.py:g'",
        "before": "op: python, in: attention, call: 'own.py:g'",
    }
    code += "\ndef g(frame): return dict(n=frame.frame, width=frame.width, red=frame.pixels[0, 0, 0],"
    code += " x=[s.x for s in frame.gaze])"
    done = scanpath(
        "run",
        own(code, "in: attention, emits: frames", **MAPS, **nodes),
        ".",
        "--tap",
        "after",
        "--tap",
        "before",
    )
    after, before = ([line for line in lines(done.stdout) if line["stream"] == name] for name in nodes)
    assert [(line["n"], line["width"]) for line in after[:3]] == [(0, 160), (2, 80), (3, 160)]
    assert after[1]["red"] == 255 - before[2]["red"]
    assert after[1]["x"] == before[2]["x"] != []
    assert "dropped 3 frames that the Python code did not return" in done.stderr


def test_returned_pictures_stay_as_they_were_while_others_are_made():
    code = """
import time
def f(frame): return frame.pixels if frame.frame % 2 else frame.pixels + 0
def g(frame):
    time.sleep(0.02)
    return {"sum": frame.pixels.sum()}
"""
    nodes = {
        name: f"op: python, in: {source}, call: 'own.py:g'" for name, source in [("a", "own"), ("b", "video")]
    }
    found = lines(
        scanpath(
            "run", own(code, "in: video, emits: frames", **nodes), ".", "--tap", "a", "--tap", "b"
        ).stdout
    )
    through, direct = ([line["sum"] for line in found if line["stream"] == name] for name in nodes)
    assert through == direct
    assert len(set(direct)) == 10


@pytest.mark.parametrize(
    "line, fault",
    [
        ("return 1 / 0", 'own.py", line 7, in f\n    return 1 / 0'),
        ("sys.exit(3)", "SystemExit: 3"),
        ("os._exit(3)", "died (exit status: 3)"),
        ("ctypes.string_at(0)", "SIGSEGV"),
        ("re.match('(a+)+b', 'a' * 99)", "hung: it took over 2s"),
        ("return {'start': 0.0}", "in the order of their starts"),
        ("return {'seq': 1}", "cannot have the field `seq`"),
        ("return {'other': 1}", "had no `other`"),
        ("return 5", "must map names to values"),
        ("return {'n': object()}", "not JSON serializable"),
        ("return {'n': 'x' * 2**20}", "limit of 1 MiB"),
    ],
)
def test_a_fault_fails_the_run_by_name_and_leaves_no_process(line, fault):
    code = f"""import ctypes, os, re, subprocess, sys
child = subprocess.Popen(["sleep", "600"], close_fds=False)
open("pids", "w").write(f"{{os.getpid()}} {{child.pid}}")
def f(frame):
    if frame.frame < 3: return {{"n": frame.frame}}
    else: pass
    {line}
"""
    done = scanpath(
        "run", own(code, "in: video, timeout: 2s", table="op: write, in: own, path: a.csv"), ".", status=1
    )
    assert fault in done.stderr
    assert "node `own`: at 0.300 s" in done.stderr or "other" in line
    assert list(pd.read_csv("a.partial.csv").n) == [0, 1, 2]
    eventually(lambda: not any(map(is_running, Path("pids").read_text().split())))


def test_a_stuck_python_and_its_children_die_with_a_killed_engine():
    code = """import os, re, subprocess
def f(frame):
    print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid)
    re.match('(a+)+b', 'a' * 99)
"""
    with start("run", own(code), ".") as process:
        pids = next(line for line in process.stderr if line[0].isdigit()).split()
        assert all(map(is_running, pids))
        process.send_signal(signal.SIGKILL)
    eventually(lambda: not any(map(is_running, pids)))


def test_code_that_cannot_start_is_bad_input():
    assert "SyntaxError" in scanpath("run", own("def f(:"), ".", status=2).stderr
    assert "has no attribute 'f'" in scanpath("run", own(""), ".", status=2).stderr
    assert "`interpreter`" in refusal("run", own("", "in: video, interpreter: pythno"), ".")
    assert "died" in refusal("run", own("", "in: video, interpreter: 'false'"), ".")
    assert "other.py" in refusal("run", "graph.yaml", ".", "--set", "own.call=other.py:f")


def test_a_client_gets_its_records(recordings):
    Path("graphs").mkdir()
    Path("graphs/own.py").write_text("def f(frame): return {'n': frame.frame}")
    Path(graph(video="op: video", own="op: python, in: video, call: 'own:f'")).rename("graphs/mine.yaml")
    with Server(recordings) as server:
        run = server.client.start("mine", "scan", end=0.1)
        assert [record.fields for record in server.client.subscribe("own", run)] == [
            {"n": n} for n in range(3)
        ]


def test_the_dwell_example():
    scanpath("run", ROOT / "examples/dwell.yaml", ".")
    assert pd.read_csv("dwell.csv")[["area", "seconds", "visits"]].values.tolist() == [
        ["left", 0.4, 1],
        ["right", 0.3, 1],
    ]


def test_the_pytorch_example_sees_the_phone_that_the_neon_wearer_looks_at():
    captions = tap("captions", ROOT / "examples/classify.yaml", shared("recordings/neon"))
    assert {caption["class"] for caption in captions} & {"cellular telephone", "iPod", "hand-held computer"}


def test_the_rust_example_is_scanpath_with_one_more_operator():
    def program(*arguments):
        return subprocess.run(
            [SCANPATH.parent / "examples/brightness", *arguments], capture_output=True, text=True
        )

    video(seconds=1, rate=10, options="-vf geq=255*gt(X\\,W/2):128:128 -pix_fmt yuv420p")
    example = ROOT / "examples/brightness.yaml"
    done = program("run", example, ".", "--set", "maps.sigma=2px")
    assert "dropped 2 frames with no attention map" in done.stderr
    assert list(pd.read_csv("brightness.csv").is_dark.drop(4)) == [True] * 4 + [False] * 3
    assert "from 0 to 255" in program("check", example, "--set", "brightness.dark=300").stderr
    assert "| `dark` | `40` |" in program("ops", "brightness").stdout
    assert '"dark"' in program("schema").stdout
