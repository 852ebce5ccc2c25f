"""Results are whole and current."""

import shutil
import signal
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from correcting import BY_AREAS, HALVES, correct, hopping, labels, rows
from helpers import SCANPATH, refusal, scanpath, start
from serving import eventually

FAILING = f"""version: 1
nodes:
  all:  {{ graph: looks, flat: true, areas: areas.yaml }}
  mine: {{ op: python, in: video, call: "mine.py:slip", interpreter: {sys.executable} }}
  log:  {{ op: write, in: gaze, path: run.mcap }}
"""


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def reported(folder):
    """The recordings that a report counts, and what it says."""
    said = scanpath("report", folder).stderr
    return [row["recording"] for row in rows("report/quality.csv")], said


def batch(*flags, status=0):
    return scanpath("batch", "looks", "study", *BY_AREAS, *flags, status=status).stderr


@pytest.mark.parametrize("ending", ["fails", "is stopped", "is killed"])
def test_earlier_files_stay_and_the_new_ones_say_that_they_are_partial(ending):
    scanpath("run", "looks", hopping("p"), *BY_AREAS, "--out", "out")
    before = files("out")
    for out in ["out", "fresh"]:
        if ending == "fails":
            Path("failing.yaml").write_text(FAILING)
            Path("mine.py").write_text("def slip(frame):\n    assert frame.time < 2\n")
            assert "looks.partial.csv" in scanpath("run", "failing.yaml", "p", "--out", out, status=1).stderr
            assert b"the run failed" in Path(out, "run.mcap").read_bytes()
            continue
        with start("run", "looks", "p", *BY_AREAS, "--out", out, "--speed", "0.2") as process:
            process.stderr.readline()
            eventually(Path(out, "looks.partial.csv").exists)
            process.send_signal(signal.SIGINT if ending == "is stopped" else signal.SIGKILL)
            process.communicate()
    assert files("out").items() >= before.items()
    assert all(".partial." in name or name == "run.mcap" for name in files("fresh"))
    assert "has not finished" in refusal("report", "fresh")
    assert "a later run has not finished" in reported("out")[1]
    scanpath("run", "looks", "p", *BY_AREAS, "--out", "out")
    assert files("out").keys() - {"run.mcap"} == before.keys()


def test_an_edited_table_is_never_overwritten():
    hopping("study/p")
    run = ["run", "looks", "study/p", *BY_AREAS, "--out", "out"]
    for _ in range(2):
        scanpath(*run)
    batch()
    for table in [Path("out/looks.csv"), Path("results/p/looks.csv")]:
        table.write_text(table.read_text().replace("left", "edited", 1))
    assert "edited since" in refusal(*run)
    assert "1 skipped" in batch()
    assert "edited since" in batch("--force", status=1)
    assert labels("out/looks.csv")[0] == labels("results/p/looks.csv")[0] == "edited"

    # Nothing tells whether a table without its checksum has been edited.
    for folder in ["out", "results/p"]:
        Path(folder, ".looks.csv.written").unlink()
    assert "looks.earlier-1.csv" in scanpath(*run).stderr
    batch("--force")
    for folder in ["out", "results/p"]:
        assert [labels(f"{folder}/{name}.csv")[0] for name in ["looks", "looks.earlier-1"]] == [
            "left",
            "edited",
        ]


def test_a_report_counts_only_the_latest_batch_and_names_the_rest():
    for name in ["gone", "kept", "unreached"]:
        hopping(f"study/{name}")
    batch()
    shutil.rmtree("study/gone")
    hopping("study/new")
    Path("areas.yaml").write_text(HALVES.replace("left", "face"))
    batch("--shard", "0/3")
    counted, said = reported("results")
    assert counted == ["kept"]
    for text in [
        "gone is left out: it is not among",
        "new is left out",
        "unreached is left out: its results are",
    ]:
        assert text in said
        assert text in Path("report/index.html").read_text()
    assert "not among" in refusal("report", "results/gone")

    batch()
    correct("study/new", "a", kind="label", time=0.25, label="mine")
    assert "new is left out: its corrections" in reported("results")[1]
    assert "1 done, 2 skipped" in batch()
    assert reported("results")[0] == ["kept", "new", "unreached"]
    assert ("new", "mine") in [(row["recording"], row["label"]) for row in rows("report/metrics.csv")]


def test_a_report_finds_results_at_any_depth_and_counts_each_once():
    hopping("study/site/day/p")
    batch("--out", "all/north/batch")
    for out in ["all", "all/single", "all/single/inner"]:
        scanpath("run", "looks", "study/site/day/p", *BY_AREAS, "--out", out)
    shutil.copytree("all/single/inner", "all/north/batch/site/day/p/backup")
    Path("all/twin").symlink_to("single/inner")
    counted, said = reported("all")
    assert counted == ["all", "north/batch/site/day/p", "single", "single/inner"]
    assert "backup is left out" in said
    assert "twin is left out" in said


def test_a_failure_is_reported_without_its_path():
    hopping("study/good")
    Path(hopping("study/bad"), "gaze.csv").rename("study/bad/Tamsin Vellacott.csv")
    Path("study/bad/Tamsin Vellacott.csv").write_text("nothing,here\n")
    Path("study/bad/recording.yaml").write_text("version: 1\ngaze: { path: Tamsin Vellacott.csv }")
    assert "Vellacott" in batch(status=1)
    assert "bad is left out: its run failed" in reported("results")[1]
    assert "Vellacott" not in Path("report/index.html").read_text()


def test_a_batch_runs_again_for_another_build_device_or_example():
    hopping("study/p")
    cv2.imwrite("still.png", np.zeros((8, 8), np.uint8))
    Path("examples.csv").write_text("picture,x,y,recording,time,label\nstill.png,4,4,,,a\n,,,other,1,b\n")
    hopping("other")
    assert "1 done" in batch()
    assert "1 skipped" in batch()
    assert "1 done" in batch("--device", "cpu")
    with Path(shutil.copy(SCANPATH, "rebuilt")).open("ab") as program:
        program.write(b"\0")
    plan = ["batch", "looks", "study", *BY_AREAS, "--device", "cpu", "--plan"]
    assert '"done":true' in scanpath(*plan).stdout
    assert '"done":false' in scanpath(*plan, executable="./rebuilt").stdout

    def settings():
        scanpath("batch", "looks", "study", "--set", "examples=examples.csv", "--collect")
        return Path("results/.batch/latest.json").read_text()

    seen = {settings()}
    cv2.imwrite("still.png", np.ones((8, 8), np.uint8))
    seen.add(settings())
    correct("other", "gaze", kind="gaze", stream="gaze", offset=0.1)
    assert len(seen | {settings(), settings()}) == 3
