"""Corrections live in the recording, and hold in every run."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from correcting import BY_AREAS, SCREEN, correct, hopping, labels, post, rows, serving
from helpers import ROOT, graph, lines, refusal, scanpath, tap
from serving import Server
from viewing import finished


def looks(*arguments):
    scanpath("run", "looks", *arguments, *BY_AREAS)
    return labels("looks.csv")


def test_the_fixture_of_version_1_is_applied():
    shutil.copy(ROOT / "tests/fixtures/corrections-v1.jsonl", Path(hopping("p"), "corrections.jsonl"))
    assert looks("p")[:3] == ["mine", "", "left"]
    assert float(rows("looks.csv")[0]["start"]) == pytest.approx(0.02, abs=0.011)


@pytest.mark.parametrize("first_stamp", [0, 1_700_000_000])
def test_a_label_stays_on_its_fixation_however_the_gaze_is_moved(first_stamp):
    folder = hopping("study/p", first_stamp)
    correct(folder, "gaze gaze", kind="gaze", stream="gaze", offset=-first_stamp)
    with serving() as server:
        run = finished(server, "halves", "p")
        assert post(server, run, "label 1.250", kind="label", time=1.25, label="mine")[0] == 200
    expected = ["left", "right", "mine", "right"]
    assert looks(folder)[:4] == looks(folder, "--set", "gaze.offset=500ms")[:4] == expected
    assert looks(folder, "--set", f"gaze.sync=[[{first_stamp}s, 0.6s]]")[:4] == expected
    correct(folder, "gaze gaze", kind="gaze", stream="gaze", offset=0.7 - first_stamp)
    assert looks(folder)[:4] == expected
    assert float(rows("looks.csv")[2]["start"]) == pytest.approx(1.7, abs=0.03)
    correct(folder, "label 1.250")
    assert "mine" not in looks(folder)


def test_a_label_is_one_viewers_and_no_other_files():
    folder, other = hopping("p"), hopping("q")
    correct(folder, "a", kind="label", time=0.25, label="mine")
    assert looks(folder, "--gaze", other / "gaze.csv")[0] == "left"
    assert looks(other, "--gaze", folder / "gaze.csv")[0] == "mine"
    shutil.copy(folder / "gaze.csv", folder / "second.csv")
    with (folder / "recording.yaml").open("a") as manifest:
        screen = "{ size: [128, 96], width: 40cm, height: 30cm, distance: 60cm }"
        print(f"streams: {{ trainee: {{ op: gaze, path: second.csv, screen: {screen} }} }}", file=manifest)
    correct(folder, "b", kind="label", stream="trainee", time=0.75, label="theirs")
    nodes = graph(
        trainee="op: gaze",
        found="op: fixations, in: trainee",
        named="op: areas, in: found.table, path: areas.yaml",
    )
    assert [look["label"] for look in tap("named", nodes, folder)][:2] == ["left", "theirs"]
    assert looks(folder)[:2] == ["mine", "right"]


def test_a_damaged_file_stops_every_run_rather_than_lose_a_region():
    folder = hopping("p")
    (folder / "corrections.jsonl").write_text('{"version": 1, "key": "a", "value": {"kind": "regio\n\n')
    for source in [[folder], ["--video", folder / "video.mp4"]]:
        assert "corrections.jsonl: line 1" in refusal("run", "attention", *source)


def test_another_folder_takes_them_for_every_command(monkeypatch):
    folder = hopping("study/p")
    with serving("--corrections", "fixes") as server:
        post(server, finished(server, "halves", "p"), "a", kind="label", time=0.25, label="mine")
    assert not (folder / "corrections.jsonl").exists()
    assert (looks(folder)[0], looks(folder, "--corrections", "fixes")[0]) == ("left", "mine")
    scanpath("--corrections", "fixes", "batch", "looks", "study", *BY_AREAS)
    assert labels("results/p/looks.csv")[0] == "mine"
    scanpath("report", "results")
    monkeypatch.setenv("SCANPATH_CORRECTIONS", "fixes")
    assert looks("--video", folder / "video.mp4", "--gaze", folder / "gaze.csv")[0] == "mine"
    assert "must exist" in refusal("inspect", folder, "--corrections", "fxies")


def test_two_servers_on_one_recording_lose_nothing_and_only_one_wins_a_key():
    folder = hopping("study/p")
    with serving() as first:
        Path("other").mkdir()
        with Server(Path("..", "study"), cwd="other", has_graphs=False) as second:
            runs = [(server, finished(server, "attention", "p")) for server in [first, second]]

            def add(number):
                region = {"kind": "region", "stream": "video", "at": [number, 0], "size": [1, 1]}
                return json.loads(post(*runs[number % 2], f"key {number // 2}", **region)[1])["isStored"]

            stored = list(ThreadPoolExecutor(8).map(add, range(40)))
    assert [sum(stored[k : k + 2]) for k in range(0, 40, 2)] == [1] * 20
    assert len({line["key"] for line in lines((folder / "corrections.jsonl").read_text())}) == 20


def test_a_stores_corrections_move_into_their_recordings_once():
    folder = hopping("study/scan")
    Path("store").mkdir()
    shutil.copy(ROOT / "tests/fixtures/store-v2.sqlite", "store/runs.sqlite")
    later = [
        ("scan", "gaze gaze", {"kind": "gaze", "stream": "gaze", "offset": 0.4, "shift": None}),
        # Made on a run from before the gaze was moved, and on one from after.
        ("scan", "label 2.250", {"kind": "label", "time": 2.49, "label": "before", "place": None}),
        ("scan", "label 3.150", {"kind": "label", "time": 3.15, "label": "after", "place": None}),
        ("away", "label 0.250", {"kind": "label", "time": 0.25, "label": "waited", "place": None}),
    ]
    with closing(sqlite3.connect("store/runs.sqlite")) as store, store:
        for made_at, (name, key, value) in enumerate(later, 1_800_000_000):
            row = [name, key, json.dumps(value), made_at]
            store.execute("INSERT INTO corrections (recording, key, value, made_at) VALUES (?, ?, ?, ?)", row)
    shutil.copytree("store", "copy")
    for _ in range(2):
        with serving():
            assert len(lines((folder / "corrections.jsonl").read_text())) == 8
        shutil.copy("copy/runs.sqlite", "store")
        Path("store/runs.sqlite-wal").unlink(missing_ok=True)
    assert looks(folder)[4:6] == ["before", "after"]
    with serving() as server:
        hopping("study/away")
        assert next(server.client.subscribe("looks", finished(server, "halves", "away"))).label == "waited"


def test_a_run_log_takes_labels_and_regions_of_its_own():
    hopping("p")
    Path("study").mkdir()
    nodes = graph(
        video="op: video", gaze="op: gaze", log="op: write, in: [video, gaze], path: study/run.mcap"
    )
    scanpath("run", nodes, "p")
    with serving() as server:
        run = finished(server, "halves", "run.mcap")
        post(server, run, "a", kind="label", time=0.75, label="mine")
        post(server, run, "b", kind="region", stream="video", at=[0, 0], size=[128, 96])
    assert looks("study/run.mcap", "--set", "sigma=1px")[:2] == ["left", "mine"]
    assert Path("heat.png").stat().st_size < 2000


def test_a_label_holds_for_a_fixation_that_an_excerpt_cuts():
    folder = hopping("p")
    correct(folder, "a", kind="label", time=0.75, lasts=0.48, label="mine")
    correct(folder, "b", kind="label", time=1.75, lasts=0.48, label="")
    assert looks(folder, "--from", "0.8", "--to", "1.7") == ["mine", "left", ""]


def test_a_further_viewers_file_has_their_corrections_when_a_flag_names_it():
    folder = hopping("p")
    shutil.copy(folder / "gaze.csv", folder / "second.csv")
    with (folder / "recording.yaml").open("a") as manifest:
        print(
            f"streams: {{ trainee: {{ op: gaze, path: second.csv, offset: 0.5s, {SCREEN} }} }}", file=manifest
        )
    correct(folder, "a", kind="label", time=0.25, label="mine")
    correct(folder, "b", kind="label", stream="trainee", time=0.75, label="theirs")
    assert looks(folder, "--gaze", folder / "second.csv")[:2] == ["left", "theirs"]
    assert float(rows("looks.csv")[0]["start"]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("table", ["a.csv", "a.parquet"])
def test_a_logs_labels_are_in_its_tables(table):
    correct(hopping("p"), "a", kind="label", time=0.25, label="mine")
    labelled = "graph: looks, flat: true, areas: areas.yaml"
    scanpath("run", graph(all=labelled, log="op: write, in: looks, path: run.mcap"), "p")
    scanpath("run", graph(looks="op: events", table=f"op: write, in: looks, path: {table}"), "run.mcap")
    read = (pd.read_csv if table == "a.csv" else pd.read_parquet)(table)
    assert read[["by", "label"]].values[:2].tolist() == [["person", "mine"], ["area", "right"]]
