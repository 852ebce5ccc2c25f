"""Each limit of files and graphs in docs/limits.md is refused by a process with little time to compute."""

import json
import re
import resource
import struct
import subprocess
from pathlib import Path

import msgpack
import pytest
from helpers import ROOT, SCANPATH, ffmpeg, gaze_table, graph, video

MIB = 1 << 20
FRAMES = {
    "v": "op: video",
    "g": "op: gaze",
    "a": "op: align, in: { frames: v, gaze: g }",
    "w": "op: window, in: a",
}


def file(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def node(keys):
    return lambda: ["check", graph(**FRAMES, n=keys)]


def source(op, text):
    return lambda: ["run", graph(s=f"op: {op}, path: {file('a.csv', text)}")]


def many_trials():
    file("trials.csv", "start,end\n" + "".join(f"{k},{k + 1}\n" for k in range(100_001)))
    file("recording.yaml", "version: 1\ntrials: { path: trials.csv }\n")
    video()
    gaze_table([(0, 1, 1), (0.1, 1, 1)])
    return ["run", graph(g="op: gaze", eye="op: fixations, in: g"), "."]


def examples(rows):
    def arguments():
        table = file("a.csv", "picture,x,y,label\n" + rows)
        return [
            "run",
            "looks",
            "--video",
            video(),
            "--gaze",
            gaze_table([(0, 1, 1)]),
            f"--set=examples={table}",
        ]

    return arguments


def nested_dicom():
    level = struct.pack("<HHIHHI", 8, 0x1140, 2**32 - 1, 0xFFFE, 0xE000, 2**32 - 1)
    return ["inspect", file("a.dcm", 40 * level)]


def long_area_name():
    area = f"{{ name: {'a' * 201}, rectangle: {{ at: [0, 0], size: [1, 1] }} }}"
    file("a.yaml", f"version: 1\nsize: [1, 1]\nareas: [{area}]\n")
    return [
        "run",
        graph(g="op: gaze, screen: { size: [9, 9] }", n="op: areas, in: g, path: a.yaml"),
        "--gaze",
        gaze_table([(0, 1, 1)]),
    ]


def many_results():
    for number in range(10_001):
        Path(str(number)).mkdir()
        file(f"{number}/looks.csv", "start,end,label\n")
    return ["report", "."]


def chain(length):
    for level in range(length + 1):
        file(f"{level}.yaml", f"version: 1\nnodes: {{ n: {{ graph: {level + 1}.yaml }} }}")
    return ["check", "0.yaml"]


def python(result):
    file("f.py", f"import itertools\ndef f(frame): return {result}")
    return ["run", graph(v="op: video", n="op: python, in: v, call: 'f.py:f'"), "--video", video()]


def wide_video():
    ffmpeg("-f lavfi -i color=s=16400x16:d=0.1 -c:v ffv1", "a.mkv")
    return ["inspect", "a.mkv"]


def long_chunk(name, start):
    with open(name, "wb") as sparse:
        sparse.write(start)
        sparse.truncate(600 * MIB)
    return ["inspect", name]


def long_log_record():
    log = (ROOT / "tests/fixtures/log-v1.mcap").read_bytes()
    header_end = 17 + struct.unpack_from("<Q", log, 9)[0]
    return long_chunk("a.mcap", log[:header_end] + b"\x05" + struct.pack("<Q", 513 * MIB))


def long_corrections():
    file("corrections.jsonl", "\n" * (64 * MIB + 1))
    return ["inspect", "."]


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{k}: &a{k} [{f'*a{k - 1}, ' * 9}]\n" for k in range(1, 12))
LINE = json.dumps({"text": "a", "reference": "a"}) + "\n"
CASES = {
    "a YAML file": (lambda: ["check", file("a.yaml", "#" * (MIB + 1))], "1 MiB"),
    "its nesting": (lambda: ["check", file("a.yaml", "[" * 40 + "]" * 40)], "32 levels"),
    "its aliases, or a graph's parameters, when expanded": (
        lambda: ["check", file("a.yaml", ALIASES)],
        "2 MiB",
    ),
    "a graph's nodes, with all that it includes": (
        lambda: ["check", graph(**{f"n{k}": "op: video" for k in range(1001)})],
        "1000",
    ),
    "graphs included in one another": (lambda: chain(17), "16 levels"),
    "a graph drawn as SVG": (
        lambda: ["check", graph(**{f"n{k}": "op: video" for k in range(151)}), "--draw", "a.svg"],
        "150",
    ),
    "a side of a frame, a map or a window's pictures": (wide_video, "16384"),
    "a line or row of a text file": (
        lambda: ["inspect", file("a.csv", "time,x,y\n0,1,1\n1,1," + "1" * 2 * MIB)],
        "1 MiB",
    ),
    "lines above a table's header": (
        lambda: ["inspect", file("a.csv", "note\n" * 201 + "time,x,y\n0,1,1\n")],
        "200",
    ),
    "a record of a `.pldata` file": (
        lambda: ["inspect", file("a.pldata", msgpack.packb(["gaze", b"x" * 2 * MIB]) * 2)],
        "1 MiB",
    ),
    "a chunk of an XDF file": (
        lambda: long_chunk("a.xdf", b"XDF:\x04" + struct.pack("<IH", 257 * MIB, 3)),
        "256 MiB",
    ),
    "a record of a run log": (long_log_record, "512 MiB"),
    "a transcript": (
        lambda: [
            "run",
            graph(w="op: transcript, path: " + file("a.csv", "start,end,word\n" + "0,1,a\n" * 1_000_001)),
        ],
        "1000000",
    ),
    "a signal": (source("signal", f"time{''.join(f',c{k}' for k in range(1025))}\n0{',1' * 1025}\n"), "1024"),
    "a file of events": (source("events", "start,end,kind\n" + "0,1,a\n" * 1_000_001), "1000000"),
    "a recording's trials": (many_trials, "100000 trials"),
    "the name of an area, or another label of gaze": (long_area_name, "200 characters"),
    "a `corrections.jsonl`": (long_corrections, "64 MiB"),
    "a label file, or a file to score": (lambda: ["score", file("a.jsonl", LINE * 1_000_001)], "1000000"),
    "a table of examples": (examples("a.png,5,5,a\n" * 10_001), "10000"),
    "a [report](reports.md)": (many_results, "10,000 recordings"),
    "a caption to score": (
        lambda: ["score", file("a.jsonl", json.dumps({"text": "a " * 1001, "reference": "a"}))],
        "1000 words",
    ),
    "a window's `length`": (node("op: window, in: a, length: 61min"), "1h"),
    "its `frames`": (node("op: window, in: a, frames: 1001"), "1000"),
    "windows that overlap": (node("op: window, in: a, length: 7s, step: 6ms"), "1/1000"),
    "the pixels of all a window's pictures": (
        node("op: window, in: a, frames: 1000, size: [1920, 1080]"),
        "2000000000",
    ),
    "`sigma`": (node("op: attention, in: a, sigma: 4001px"), "4000px"),
    "the `rate` of sound": (node("op: audio, rate: 384001"), "384000"),
    "a clock's `drift`": (node("op: gaze, drift: 50001ppm"), "50000ppm"),
    "its `sync`": (node(f"op: gaze, sync: {[[str(k) + 's'] * 2 for k in range(2001)]}"), "2000"),
    "a live source's `wait`": (node("op: gaze, wait: 31s"), "30s"),
    "`max_gap`": (node("op: align, in: v, max_gap: 6s"), "5s"),
    "a freeze's `shortest`": (node("op: freeze, in: v, shortest: 61s"), "60s"),
    "a DICOM file": (nested_dicom, "32 levels"),
    "`redact`": (node(f"op: redact, in: v, regions: {[{'at': [0, 0], 'size': [1, 1]}] * 1001}"), "1000"),
    "`speakers`": (lambda: ["check", graph(a="op: audio", n="op: speakers, in: a, at_most: 21")], "20"),
    "a `prompt`": (node(f"op: caption, in: w, prompt: {'a' * 2001}"), "2000 bytes"),
    "`beam`": (node("op: caption, in: w, beam: 101"), "100"),
    "`choices`": (lambda: ["check", "looks", f"--set=choices={[f'a{k}' for k in range(1001)]}"], "1000"),
    "`requests` to an endpoint": (node("op: caption, in: w, requests: 65"), "64"),
    "a result of a `python` node": (lambda: python("{'a': 'x' * 2**20}"), "1 MiB"),
    "results of one call of your own operator": (lambda: python("itertools.repeat({})"), "100000"),
}


def test_the_page_lists_these_limits():
    table = (ROOT / "docs/limits.md").read_text().split("##")[0]
    assert re.findall(r"^\| (.*?) \|", table, re.M)[1:] == list(CASES)


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused(name):
    command, limit = CASES[name]

    def with_little_time():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    done = subprocess.run([SCANPATH, *command()], capture_output=True, text=True, preexec_fn=with_little_time)
    assert done.returncode in (1, 2), done.stderr[-2000:]
    assert limit in done.stderr.split("error: ")[1].splitlines()[0]
