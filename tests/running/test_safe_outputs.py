"""No command harms an earlier result, or one that another is writing."""

import json
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import SCANPATH, SMALL, graph, scanpath, start, video
from serving import eventually

# It says that it has started, and waits for as long as there is a file `hold`.
HOLD = """
import os, time
def hold(message):
    open("started", "w").close()
    while os.path.exists("hold"): time.sleep(0.02)
    return message
"""
HELD = "op: python, in: video, call: 'hold.py:hold', emits: frames"


@contextmanager
def held(*arguments):
    """Runs a command, which stands still in mid-run until the block ends."""
    Path("hold.py").write_text(HOLD)
    Path("hold").touch()
    with start(*arguments) as process:
        try:
            eventually(Path("started").exists)
            yield
        finally:
            Path("hold").unlink()
        assert process.wait(60) == 0, process.stderr.read()


def files(folder):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_run_that_cannot_start_leaves_earlier_results_alone():
    video()
    nodes = graph(
        video="op: video", a="op: write, in: video, path: a.csv", b="op: write, in: video, path: b.csv"
    )
    scanpath("run", nodes, ".", "--out", "out")
    Path("out/c.csv").mkdir()
    before = files("out")
    scanpath("run", nodes, ".", "--out", "out", "--to", "1s", "--set", "b.path=c.csv", status=1)
    assert files("out") == before


def test_an_output_that_is_a_link_stays_one():
    video()
    Path("kept.csv").touch()
    Path("a.csv").symlink_to("kept.csv")
    scanpath("run", graph(video="op: video", a="op: write, in: video, path: a.csv"), ".")
    assert Path("a.csv").is_symlink()
    assert Path("kept.csv").read_text().count("\n") == 61


def test_a_second_run_on_one_file_is_refused():
    video()
    command = ["run", graph(video="op: video", held=HELD, a="op: write, in: held, path: a.csv"), "."]
    with held(*command):
        assert "another command is writing" in scanpath(*command, status=1).stderr
    assert Path("a.csv").read_text().count("\n") == 61


def test_a_second_batch_or_data_set_in_one_folder_is_refused():
    Path("in/a").mkdir(parents=True)
    video("in/a/video.mp4")
    Path("labels.csv").write_text("recording,class,caption\na,heart,the heart\n")
    nodes = graph(
        video="op: video", held=HELD, clips="op: window, in: held, length: 1s, frames: 2, size: [8, 8]"
    )
    with held("batch", nodes, "in", "--tap", "clips"):
        assert "another graph" in scanpath("batch", nodes, "in", "--tap", "video", status=1).stderr
    assert Path("results/results.jsonl").read_text().count("\n") == 2
    Path("started").unlink()
    build = [
        "dataset",
        "build",
        "in",
        "--graph",
        nodes,
        "--labels",
        "labels.csv",
        "--out",
        "set",
        "--no-redact",
    ]
    with held(*build):
        assert "another command is writing" in scanpath(*build, status=1).stderr
    assert len(list(Path("set/clips").iterdir())) == 2


def test_a_batch_runs_again_when_a_module_changes_and_keeps_its_table_when_all_fail():
    Path("in/a").mkdir(parents=True)
    Path("tools").mkdir()
    video("in/a/video.mp4", seconds=0.1)
    Path("f.py").write_text("def f(frame):\n    from tools import limits\n    return {'k': limits.K}\n")
    nodes = graph(
        video="op: video", f=f"op: python, in: video, call: 'f.py:f', interpreter: {sys.executable}"
    )
    for code, outcome, value in [
        ("K = 1", "1 done", 1),
        ("K = 1", "1 skipped", 1),
        ("K = 2", "1 done", 2),
        ("K =", "1 failed", 2),
    ]:
        Path("tools/limits.py").write_text(code)
        assert outcome in scanpath("batch", nodes, "in", status=int("failed" in outcome)).stderr
        assert json.loads(Path("results/results.jsonl").read_text().splitlines()[0])["k"] == value


def test_a_label_row_that_matches_no_window_is_warned_of(scans):
    Path("labels.csv").write_text("recording,start,end,class\nscan-0,0,60,heart\nscan-0,900,960,spine\n")
    said = scanpath(
        "dataset", "build", scans / "scan-0", "--labels", "labels.csv", "--no-redact", *SMALL
    ).stderr
    assert "`spine` of `scan-0` from 900.000 s to 960.000 s matches nothing" in said
    assert "`heart` of" not in said


def limited(limit, most, *arguments):
    def set_limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(limit, (most, most))

    done = subprocess.run([SCANPATH, *arguments], capture_output=True, text=True, preexec_fn=set_limit)
    assert done.returncode in (1, 2), done.stderr
    return done.stderr


@pytest.mark.parametrize("name", ["a.mcap", "a.jsonl", "a.csv"])
def test_a_file_that_cannot_grow_is_named_with_the_cause(name):
    video(seconds=20)
    nodes = graph(video="op: video", out=f"op: write, in: video, path: {name}")
    scanpath("run", nodes, ".", "--out", "first")
    assert f"cannot write ./{name}: File too large" in limited(
        resource.RLIMIT_FSIZE, 12_000, "run", nodes, "."
    )


def test_a_full_disk_is_named():
    video()
    Path("a.csv").symlink_to("/dev/full")
    nodes = graph(video="op: video", out="op: write, in: video, path: a.csv")
    assert "No space left" in scanpath("run", nodes, ".", status=1).stderr


@pytest.mark.parametrize("size, reader", [("[1400, 1400]", "a.npy"), ("[8, 8]", "a.csv")])
def test_a_window_that_is_too_large_for_the_memory_is_refused(size, reader):
    video(seconds=0.1, size="1920x1080")
    clips = f"op: window, in: video, length: 60s, frames: 1000, size: {size}"
    nodes = graph(video="op: video", clips=clips, out=f"op: write, in: clips, path: {reader}")
    assert "GB of memory" in limited(resource.RLIMIT_DATA, 3 << 30, "run", nodes, ".")
