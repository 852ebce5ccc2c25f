"""`scanpath batch`, and the same on Ray."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, SCANPATH, graph, refusal, scanpath, start, tap, video
from serving import eventually

# It notes each start, and waits for as long as there is a file `hold`.
COUNT = """
import os, time
class Count:
    def __init__(self):
        with open("starts", "a") as file:
            print(os.getppid(), os.environ.get("CUDA_VISIBLE_DEVICES") or "-", file=file)
    def __call__(self, frame):
        while frame.frame == 2 and os.path.exists("hold"): time.sleep(0.02)
        return {"frame": frame.frame}
"""
NAMES = ["001", "a b", "p1/x", "p2/x"]


@pytest.fixture
def corpus():
    for count, name in enumerate(NAMES, 3):
        Path("in", name).mkdir(parents=True)
        video(f"in/{name}/video.mp4", seconds=count / 10, rate=10, size="64x48")
    Path("count.py").write_text(COUNT)
    return graph(
        video="op: video",
        count="op: python, in: video, call: 'count.py:Count'",
        table="op: write, in: count, path: t.csv",
    )


def counts(*arguments, status=0):
    lines = scanpath("batch", *arguments, status=status).stderr.splitlines()
    [line] = [line for line in lines if "skipped as done" in line]
    return [int(part.split()[0]) for part in line.split(", ")]


def starts():
    return (
        [line.split() for line in Path("starts").read_text().splitlines()] if Path("starts").exists() else []
    )


def files(folder):
    found = {path.relative_to(folder): path for path in Path(folder).rglob("*") if path.is_file()}
    return {str(name): path.read_bytes() for name, path in found.items() if name.parts[0] != ".batch"}


def table(folder="results"):
    return pd.read_json(f"{folder}/results.jsonl", lines=True, dtype={"recording": str})


def test_results_are_those_of_run_and_load_as_one_table(scans):
    flags = ["--set", "clips.size=[48,40]"]
    assert counts("ultrasound", scans, "--shard", "1/2", *flags) == [2, 0, 0]
    assert set(table().recording) <= {"scan-1", "scan-3"}
    expected = tap("captions", "ultrasound", scans / "scan-1", *flags)
    assert [
        json.loads(line) for line in Path("results/scan-1/results.jsonl").read_text().splitlines()
    ] == expected
    assert list(table().query("recording == 'scan-1'").text) == [line["text"] for line in expected] != []
    assert Path("results/scan-1/captions.vtt").read_text() == Path("captions.vtt").read_text()


def test_it_does_again_only_what_has_changed(corpus):
    assert counts(corpus, "in") == [4, 0, 0]
    assert table().groupby("recording").size().to_dict() == dict(zip(NAMES, [3, 4, 5, 6], strict=True))
    assert counts(corpus, "./in/") == [0, 4, 0]
    assert len(table()) == 18
    video("in/001/video.mp4", seconds=1, rate=10)
    Path("results/001/notes.txt").write_text("mine")
    Path("results/a b/t.csv").unlink()
    assert counts(corpus, "in") == [2, 2, 0]
    assert len(table()) == 25
    assert Path("results/001/notes.txt").read_text() == "mine"
    for file in ["count.py", corpus]:
        Path(file).write_text(Path(file).read_text() + "# changed\n")
        assert counts(corpus, "in") == [4, 0, 0]
    assert counts(corpus, "in", "--set", "table.path=u.csv") == [4, 0, 0]
    assert not Path("results/001/t.csv").exists()


def test_a_changed_model_is_noticed(corpus):
    shutil.copytree(ROOT / "models/ultrasound", "model")
    command = ["ultrasound", "in", "--set", "model=./model", "--shard", "0/4"]
    assert counts(*command) == [1, 0, 0]
    assert counts(*command) == [0, 1, 0]
    os.utime("model/features.onnx", (1, 1))
    assert counts(*command) == [1, 0, 0]


def test_a_bad_recording_stops_no_other_and_leaves_no_result(corpus):
    Path("in/a b/video.mp4").write_text("not a video")
    Path("in/empty").mkdir()
    Path("results/001").mkdir(parents=True)
    Path("results/001/thesis.txt").write_text("mine")
    done = scanpath("batch", corpus, "in", status=1)
    assert "a b        failed  node `video`: in/a b/video.mp4: cannot be read" in done.stderr
    assert "results/001: it is not a result" in done.stderr
    assert "in/empty is left out" in done.stderr
    assert set(table().recording) == {"p1/x", "p2/x"}
    assert not Path("results/a b").exists()
    assert os.listdir("results/001") == ["thesis.txt"]


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_a_batch_that_is_stopped_leaves_no_half_result_and_no_run(corpus, sign):
    Path("hold").touch()
    with start("batch", corpus, "in", "--jobs", "2") as process:
        eventually(lambda: len(starts()) == 2)
        process.send_signal(sign)
        assert process.wait(30) in (130, -9)
    eventually(lambda: all(not Path(f"/proc/{pid}/cwd").exists() for pid, _ in starts()))
    assert not Path("results/001").exists()
    Path("hold").unlink()
    assert counts(corpus, "in") == [4, 0, 0]
    assert not list(Path("results/.batch").glob("*.part"))


def test_two_batches_at_once_do_each_recording_once(corpus):
    with start("batch", corpus, "in") as other:
        counts(corpus, "in")
        assert other.wait(60) == 0
    assert len(starts()) == 4
    assert len(table()) == 18


@pytest.mark.parametrize("indices", ["012", "123"])
def test_the_slurm_script_covers_all_whether_it_counts_from_0_or_1(corpus, indices):
    for index in indices:
        slurm = {
            "SLURM_ARRAY_TASK_ID": index,
            "SLURM_ARRAY_TASK_COUNT": "3",
            "PATH": f"{SCANPATH.parent}:{os.environ['PATH']}",
        }
        subprocess.run(
            ["sh", ROOT / "examples/batch.sbatch", corpus, "in", "out"], env=os.environ | slurm, check=True
        )
    assert len(starts()) == 4
    assert len(table("out")) == 18


def test_it_never_replaces_a_log_or_a_recording(corpus):
    logs = graph(video="op: video", log="op: write, in: video, path: run.mcap")
    for _ in range(2):
        assert counts(logs, "in", "--out", "in/results", "--force") == [4, 0, 0]
    assert sorted(path.name for path in Path("in/results/001").glob("*.mcap")) == ["run-2.mcap", "run.mcap"]
    assert "another --out" in refusal("batch", logs, "in", "--out", "in")
    assert "must stay inside" in refusal("batch", logs, "in", "--set", "log.path=../x.mcap")
    assert "holds no recordings" in refusal("batch", logs, "in/001")


def test_a_version_1_result_is_still_known_as_one(corpus):
    Path("results/001").mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/batch-v1.json", "results/001/batch.json")
    Path("results/001/captions.vtt").touch()
    assert counts(corpus, "in") == [4, 0, 0]
    assert not Path("results/001/captions.vtt").exists()


@pytest.fixture
def cluster(monkeypatch):
    """Two nodes of one core each, on loopback. The head claims a GPU, which Ray only counts."""
    for name, value in {
        "ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
        "USAGE_STATS_ENABLED": 0,
        "health_check_period_ms": 500,
        "health_check_failure_threshold": 4,
    }.items():
        monkeypatch.setenv(f"RAY_{name}", str(value))
    from ray.cluster_utils import Cluster

    small = {"num_cpus": 1, "object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(
        initialize_head=True, head_node_args={**small, "num_gpus": 1, "include_dashboard": False}
    )
    try:
        yield cluster, cluster.add_node(**small)
    finally:
        cluster.shutdown()


def test_on_ray_a_node_is_killed_and_every_recording_is_still_done_once(corpus, cluster):
    cluster, second = cluster
    Path("in/bad").mkdir()
    Path("in/bad/video.mp4").write_text("not a video")
    command = [
        Path(sys.executable).with_name("scanpath-ray"),
        corpus,
        "in",
        "--address",
        cluster.address,
        "--binary",
        SCANPATH,
    ]
    Path("hold").touch()
    with subprocess.Popen([*command, "--out", "ray"], stderr=subprocess.PIPE, text=True) as driver:
        eventually(lambda: len(starts()) == 2, seconds=120)
        cluster.remove_node(second, allow_graceful=False)
        eventually(lambda: sum(Path(f"/proc/{pid}/cwd").exists() for pid, _ in starts()) == 1)
        Path("hold").unlink()
        said = driver.communicate(timeout=180)[1]
    assert driver.returncode == 1, said
    assert "4 done, 0 skipped as done before, 1 failed" in said, said
    assert "bad failed:\n  node `video`: in/bad/video.mp4: cannot be read" in said
    assert [gpu for _, gpu in starts()] == ["-"] * 5
    counts(corpus, "in", status=1)
    assert files("ray") == files("results")
    assert len(table("ray")) == 18

    for name in ["bad", "a b", "p1", "p2"]:
        shutil.rmtree(f"in/{name}")
    with open(corpus, "a") as file:
        file.write(
            "  clips: { op: window, in: video }\n  captions: { op: caption, in: clips, model: ultrasound }\n"
        )
    subprocess.run(command, check=True, timeout=180)
    assert starts()[-1][1] == "0"
