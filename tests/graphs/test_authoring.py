"""Parameters, included graphs, the schema and drawings."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml
from helpers import ROOT, lines, refusal, scanpath, tap, video
from scanpath import ScanpathError
from scanpath.v1 import scanpath_pb2 as pb
from serving import Server

pytestmark = pytest.mark.quick


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("version: 1\n" + text)
    return path


def errors(*arguments):
    return scanpath("check", *arguments, status=2).stderr


CUTTER = """\
params:
  length: { default: 1s, help: How long a window is. }
  count: 2
inputs: [frames]
output: clips
nodes:
  clips: { op: window, in: frames, length: $length, frames: $count }
"""


def test_parameters_stand_for_whole_values_and_for_parts_of_text():
    video()
    text = """\
params: { length: 1s, name: { default: a, help: Names the file. }, size: [8, 6] }
nodes:
  video: { op: video }
  clips: { op: window, in: video, length: $length, size: $size }
  table: { op: write, in: clips, path: "$$${name}_1.jsonl" }
"""
    scanpath("run", write("my.yaml", text), ".")
    scanpath("run", "my.yaml", ".", "--set", "length=500ms", "--set", "name=b $name")
    assert [len(lines(Path(name).read_text())) for name in ["$a_1.jsonl", "$b $name_1.jsonl"]] == [2, 4]
    assert "name=a  Names the file." in scanpath("check", "my.yaml").stdout
    assert "did you mean `length`?" in errors("my.yaml", "--set", "lenght=1s")
    fault = errors("my.yaml", "--set", "length=7px")
    assert "--set:1:1" in fault
    assert "my.yaml:5:" in fault


def test_a_dollar_is_only_a_dollar_in_a_graph_without_parameters():
    video()
    scanpath(
        "run", write("my.yaml", "nodes: { v: { op: video }, w: { op: write, in: v, path: $$a.csv } }"), "."
    )
    assert Path("$$a.csv").exists()


@pytest.mark.parametrize(
    "params, node, fault",
    [
        ("{ a: { help: x } }", "op: video, path: $a", "give --set a=VALUE"),
        ("{ file: x }", "op: video, path: $fiel", "did you mean `file`?"),
        ("{ a: { default: x, choices: [y, z] } }", "op: video", "one of `y`, `z`"),
        ("{ a: { defualt: x } }", "op: video", "did you mean `default`?"),
        ("{ a: [1] }", "op: video, path: x$a", "cannot be part of a text"),
        ("{ a: x ! filesink }", "op: video, pipeline: v4l2src device=$a", "would change the pipeline"),
        ("[a]", "op: video", "maps names to parameters"),
    ],
)
def test_a_faulty_parameter_is_named(params, node, fault):
    assert fault in errors(write("my.yaml", f"params: {params}\nnodes: {{ v: {{ {node} }} }}"))


def test_a_graph_is_a_node_as_often_as_it_is_wanted():
    video()
    write("parts/cutter.yaml", CUTTER)
    write(
        "parts/half.yaml",
        "inputs: [x]\noutput: cut\nnodes: { cut: { graph: cutter.yaml, in: x, length: 0.5s } }",
    )
    text = (
        "nodes: { video: { op: video }, long: { graph: parts/cutter.yaml, in: video }, short: { "
        "graph: parts/half.yaml, in: video } }"
    )
    write("my.yaml", text)
    assert [len(tap(name, "my.yaml", ".")) for name in ["long", "long/clips", "short"]] == [2, 2, 4]
    assert len(tap("long", "my.yaml", ".", "--set", "long.count=5")[0]["frames"]) == 5
    assert len(tap("short", "my.yaml", ".", "--set", "short/cut/clips.frames=3")[0]["frames"]) == 3


def test_an_error_in_an_included_graph_names_both_files():
    write("cutter.yaml", CUTTER.replace("frames: $count", "frmaes: $count"))
    write("my.yaml", "nodes:\n  v: { op: gaze }\n  cut: { graph: cutter.yaml, in: v, lenght: 1s }")
    own, wrong_type, inner = sorted(
        errors("my.yaml").split("error: ")[1:], key=lambda text: "frmaes`" in text
    )
    assert "cutter.yaml:8:" in inner
    assert "my.yaml:4:" in inner
    assert "`cut/clips`" in inner
    assert "did you mean `length`?" in own + wrong_type
    assert re.search(r"takes frames here.*my\.yaml:4.*cutter\.yaml:8", own + wrong_type, re.S)
    Path("cutter.yaml").write_text("nodes: [")
    assert re.search(r"not valid YAML.*cutter\.yaml.*my\.yaml:4", errors("my.yaml"), re.S)


@pytest.mark.parametrize(
    "nodes, fault",
    [
        ("a: { graph: nowhere.yaml }", "neither a file nor a built-in graph"),
        ("a: { graph: maps }", "write `in: { frames: NODE, gaze: NODE }`"),
        ("video: { op: video }, a: { graph: attention, flat: true }", "two nodes are called `video`"),
        ("a: { graph: ./my.yaml }", "cycle: my.yaml → ./my.yaml"),
    ],
)
def test_a_faulty_include_is_named(nodes, fault):
    assert fault in errors(write("my.yaml", f"nodes: {{ {nodes} }}"))


def test_bombs_of_includes_and_of_parameters_are_refused():
    for level in range(15):
        nodes = ", ".join(f"n{copy}: {{ graph: wide{level + 1}.yaml }}" for copy in range(9))
        write(f"wide{level}.yaml", f"nodes: {{ {nodes} }}")
        write(
            f"long{level}.yaml",
            f"params: {{ a: x }}\nnodes: {{ n: {{ graph: long{level + 1}.yaml, a: {'$a' * 9} }} }}",
        )
    write("wide15.yaml", "nodes: { v: { op: video } }")
    assert "limit of 1000 nodes" in refusal("check", "wide0.yaml")
    assert "limit of 2 MiB" in refusal("check", "long0.yaml")


def test_clients_set_only_what_the_graph_lets_them(recordings):
    text = """\
params:
  length: { default: 1s, remote: true, help: How long. }
  file: { default: a.csv, remote: true, choices: [a.csv, b.csv] }
  count: 2
nodes:
  video: { op: video }
  clips: { op: window, in: video, length: $length, frames: $count }
  table: { op: write, in: clips, path: $file }
"""
    write("graphs/mine.yaml", text)
    with Server(recordings) as server:
        client = server.client
        run = client.start("mine", "scan", end=4, params={"length": "2s", "file": "b.csv"})
        assert [window.end for window in client.subscribe("clips", run)] == [2, 4]
        listed = server.stub.ListRecordings(pb.ListRecordingsRequest()).params
        assert [(one.name, one.default_value) for one in listed if one.graph == "mine"] == [
            ("length", "1s"),
            ("file", "a.csv"),
        ]
        for params in [
            {"count": 3},
            {"table.path": "x.csv"},
            {"file": "../x.csv"},
            {"length": "soon"},
            {"length=1s,count": 1},
        ]:
            with pytest.raises(ScanpathError) as raised:
                client.start("mine", "scan", params=params)
            assert raised.value.code == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    "node",
    [
        "op: video, path: $a",
        "op: video, pipeline: videotestsrc pattern=$a",
        "op: $a",
        "graph: $a",
        "graph: ultrasound, model: $a",
        "op: crop, in: $a",
        "op: python, in: v, call: 'x.py:f', args: { file: [$a] }",
    ],
)
def test_a_parameter_for_clients_cannot_reach_files_pipelines_or_code(node):
    text = (
        f"params: {{ a: {{ default: x, remote: true }} }}\nnodes: {{ v: {{ op: video }}, n: {{ {node} }} }}"
    )
    assert "clients can" in errors(write("my.yaml", text))


def test_the_schema_accepts_real_graphs_and_finds_faults():
    schema = json.loads(scanpath("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    files = [*ROOT.glob("graphs/*.yaml"), *ROOT.glob("benches/*.yaml")]
    for path in [*files, ROOT / "examples/dwell.yaml", ROOT / "examples/classify.yaml"]:
        validator.validate(yaml.safe_load(path.read_text()))
    for node in [
        "op: vidoe",
        "op: video, pth: x",
        "op: video, in: a",
        "op: window",
        "op: window, in: a, length: 7",
        "op: window, in: a, size: [1, 2, 3]",
        "op: window, in: { frmes: a }",
        "op: align, in: a, assign: closest",
        "op: write, in: a",
        "op: gaze, screen: { widht: 3cm }",
    ]:
        assert not validator.is_valid(yaml.safe_load(f"version: 1\nnodes: {{ n: {{ {node} }} }}")), node


def test_a_graph_is_drawn():
    for name in ["a.mmd", "a.md", "a.SVG"]:
        scanpath("check", "overlay", "--draw", name)
    mermaid = Path("a.mmd").read_text()
    ids = {name: id for id, name in re.findall(r'(n\d+)\["(\w+)', mermaid)}
    assert f'{ids["freezes"]} -->|"onsets: events"| {ids["clips"]}' in mermaid
    assert mermaid in Path("a.md").read_text()
    assert set(ids) < set(" ".join(ElementTree.parse("a.SVG").getroot().itertext()).split())
    assert ".svg" in refusal("check", "overlay", "--draw", "a.png")
