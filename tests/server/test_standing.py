"""A server that is left running, and clients that are not in Python."""

import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, gaze_table, lines, refusal, scanpath, tap
from serving import Server, eventually

NODES = """version: 1
nodes:
  gaze: {{ op: gaze, path: {}, screen: {{ size: [100, 100] }} }}
  eye: {{ op: fixations, in: gaze }}
"""


@pytest.fixture(autouse=True)
def own_graph(in_a_folder_of_its_own):
    Path("recordings").mkdir()
    Path("graphs").mkdir()
    Path("graphs/own.yaml").write_text(NODES.format(Path("gaze.csv").resolve()))


def two_looks():
    gaze_table(((at / 100, 20 if at < 50 else 80, 50) for at in range(100)), "ready.csv").rename("gaze.csv")
    return [(look["start"], look["end"], look["x"]) for look in tap("eye.table", "graphs/own.yaml")]


def test_a_graph_starts_with_the_server_and_again_until_it_works():
    assert "--start onw" in refusal("serve", "--recordings", "recordings", "--store", "s", "--start", "onw")
    Path("gaze.csv").write_text("time,x,y\n0,1,1\n0.01,one,1\n0.02,1,1\n")
    with Server("recordings", "--start", "own") as server:
        eventually(lambda: "starts again in 2 s" in "".join(server.log))
        expected = two_looks()
        eventually(lambda: [run.state for run in server.client.runs()][:1] == ["completed"])
        newest = server.client.runs()[0].id
        follow = ["subscribe", server.address, newest, "--stream", "eye.table"]
        looks = lines(scanpath(*follow).stdout)
        assert [(look["start"], look["end"], look["x"]) for look in looks] == expected
        assert lines(scanpath(*follow, "--after-seq", 1).stdout) == looks[1:] != []


def test_the_node_example_follows_a_stream():
    if not (ROOT / "node_modules/@grpc/grpc-js").exists():
        pytest.skip("it needs the packages that `make test` installs")
    expected = two_looks()
    with Server("recordings") as server:
        command = ["node", ROOT / "examples/subscribe.mjs", ROOT / "proto/scanpath/v1/scanpath.proto"]
        printed = subprocess.check_output([*command, server.address, "own", "", "eye.table"], text=True)
    assert [(look["start"], look["end"], look["x"]) for look in lines(printed)] == expected
