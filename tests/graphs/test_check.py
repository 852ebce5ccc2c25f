"""`scanpath check`."""

from pathlib import Path

import pytest
from helpers import ROOT, graph, refusal, scanpath

pytestmark = pytest.mark.quick

FAULTY = """\
version: 1
nodes:
  video: { op: video, path: nowhere.mp4 }
  gaze: { op: gaez }
  aligned: { op: align, in: { frames: video, gaz: gaze } }
  attention: { op: attention, in: aligned, sigam: 40px }
  bare: { op: attention, in: video, sigma: 40 }
  clips: { op: window, in: atention, length: 7px }
  words: { op: caption, in: video }
  a: { op: align, in: b }
  b: { op: align, in: a }
  out: { op: write, in: clips, path: out.vtt }
"""


def test_every_error_is_reported_at_once_with_its_place():
    Path("my.yaml").write_text(FAULTY)
    errors = scanpath("check", "my.yaml", status=2).stderr.split("error: ")[1:]
    expected = [
        ("unknown operator `gaez`", "4:15", "did you mean `gaze`?"),
        ("unknown input `gaz`", "5:46", "did you mean `gaze`?"),
        ("unknown key `sigam` in node `attention`", "6:44", "did you mean `sigma`?"),
        ("needs frames that carry gaze", "7:30", "`align`"),
        ("bad `sigma`", "7:44", "40px"),
        ("unknown input stream `atention`", "8:28", "did you mean `attention`?"),
        ("bad `length`", "8:46", "not a unit of time"),
        ("takes windows here, but `video` gives frames", "9:29", ""),
        ("cycle: b → a → b", "11:23", ""),
        ("takes captions or words here, but `clips` gives windows", "12:25", ""),
    ]
    for error, (fault, place, cure) in zip(errors, expected, strict=True):
        assert fault in error
        assert f"my.yaml:{place}\n" in error
        assert cure in error


@pytest.mark.parametrize(
    "text, fault",
    [
        ("", "the graph is empty"),
        ("just some words", "must be a mapping"),
        ("version: 1\nnodes: { a: { op: video }", "not valid YAML"),
        ("version: 1\nnodes:\n\ta: { op: video }", "not valid YAML"),
        ("nodes: { a: { op: video } }", "needs the key `version`"),
        ("version: 2\nsteps: []", "needs an update"),
        ("version: 1\nnodes: {}", "`nodes` must map"),
        ("version: 1\nnodes: { a: { op: video }, a: { op: gaze } }", "`a` is given twice"),
        ("version: 1\nnodes: { a: { op: window } }", "needs its input `frames`"),
        ("version: 1\nnodes: { a: { op: video, in: a } }", "takes no input"),
        ("\0\1\2", "not UTF-8 text"),
    ],
)
def test_a_file_that_is_no_graph_is_refused(text, fault):
    Path("my.yaml").write_text(text)
    assert fault in refusal("check", "my.yaml")


def test_two_nodes_cannot_write_one_file():
    nodes = {"v": "op: video", "a": "op: write, in: v, path: x.csv", "b": "op: write, in: v, path: ./x.csv"}
    assert "both write" in refusal("check", graph(**nodes))


def test_settings_are_checked_like_the_file():
    for setting, fault in [
        ("clip.length=1s", "`clips`?"),
        ("clips.lenght=1s", "`length`?"),
        ("clips.frames=0", "from 1"),
        ("clips", "NODE.KEY=VALUE"),
    ]:
        assert fault in scanpath("check", "caption", "--set", setting, status=2).stderr
    scanpath(
        "check", "caption", "--set", "captions.prompt=[a] what: is #this?", "--set", "attention.size=[7,7]"
    )


def test_an_unknown_graph_name_suggests_a_built_in_one():
    assert "did you mean `caption`?" in refusal("check", "captions")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_graph_still_opens_however_it_was_saved(encoding):
    Path("my.yaml").write_text((ROOT / "tests/fixtures/graph-v1.yaml").read_text(), encoding, newline="\r\n")
    assert "is ok" in scanpath("check", "my.yaml").stdout
