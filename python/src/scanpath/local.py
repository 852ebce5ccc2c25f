"""Runs graphs on this machine, with no server."""

import json
import math
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .errors import RunFailed, ScanpathError
from .messages import Notice
from .process import Engine, warn
from .results import NOTICE_COLUMNS, Result, Stack, Table

Place = str | PathLike[str]
Graph = Place | Mapping[str, Any]
Names = str | Sequence[str]
DTYPES: dict[str, np.dtype[Any]] = {"map": np.dtype("<f4"), "pixels": np.dtype("u1")}
FLAGS = {"start": "from", "end": "to", "taps": "tap", "maps": "maps-of", "pixels": "pixels-of"}


class _Options(TypedDict, total=False):
    # Parameters, and with "NODE.KEY" the keys of nodes.
    set: Mapping[str, Any]
    # The streams to give.
    taps: Names
    # The folder for the graph's files.
    out: Place
    # Where corrections are kept for recordings that cannot be written to.
    corrections: Place
    device: str
    progress: bool


class RunOptions(_Options, total=False):
    # The streams of frames or windows whose attention maps, or pixels, are wanted.
    maps: Names
    pixels: Names
    # Files or live addresses, instead of the recording's.
    video: Place
    gaze: Place
    audio: Place
    # In seconds.
    start: float
    end: float
    # A multiple of real time.
    speed: float


class BatchOptions(_Options, total=False):
    jobs: int
    force: bool


def _json(value: object) -> str:
    def plain(other: Any) -> Any:
        return (
            other.tolist()
            if hasattr(other, "tolist")
            else dict(other)
            if isinstance(other, Mapping)
            else str(other)
        )

    return json.dumps(value, default=plain, ensure_ascii=False)


def _arguments(
    graph: Graph, path: Place | None, options: Mapping[str, Any], known: Iterable[str]
) -> list[str]:
    if unknown := options.keys() - known:
        raise TypeError(f"there is no option {min(unknown)!r}; a graph's parameters go into `set`")
    flags = []
    for name, value in options.items():
        if name == "set":
            for key, one in (value or {}).items():
                text = "~" if one is None else one if isinstance(one, str | PathLike) else _json(one)
                flags += [f"--set={key}={text}"] if one is not None or "." in key else []
        elif name == "force":
            flags += ["--force"] if value else []
        elif name != "progress" and value is not None:
            is_many = isinstance(value, Iterable) and not isinstance(value, str)
            flags += [f"--{FLAGS.get(name, name)}={one}" for one in (value if is_many else [value])]
    named = _json({"version": 1, **graph}) if isinstance(graph, Mapping) else str(graph)
    return [*flags, "--", named, *([] if path is None else [str(path)])]


def _messages(chunks: Iterable[bytes]) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
    """Each message with its arrays. The line of an array has its name and shape, and its bytes follow."""
    waiting, arrays = bytearray(), dict[str, NDArray[Any]]()
    for chunk in chunks:
        waiting += chunk
        start = 0
        while end := waiting.find(b"\n", start) + 1:
            line = json.loads(waiting[start:end])
            if isinstance(line, dict):
                yield line, arrays
                start, arrays = end, {}
                continue
            name, shape = line
            if (after := end + math.prod(shape) * DTYPES[name].itemsize) > len(waiting):
                break
            start, arrays[name] = after, np.frombuffer(waiting[end:after], DTYPES[name]).reshape(shape)
        del waiting[:start]


def _engine(graph: Graph, recording: Place | None, options: Mapping[str, Any]) -> Engine:
    return Engine(
        ["run", *_arguments(graph, recording, options, RunOptions.__annotations__)],
        options.get("progress", True),
    )


def stream(
    graph: Graph, recording: Place | None = None, **options: Unpack[RunOptions]
) -> Generator[dict[str, Any], None, None]:
    """Yields each message's JSON fields as the run makes it, with `map` and `pixels` where they were asked for.

    Each stream's messages are in order. A loop that is slow holds a recording back, and leaving it stops the run.
    """
    with tempfile.TemporaryDirectory() as folder:
        engine = _engine(graph, recording, options | {"out": options.get("out") or folder})
        with closing(engine.output()) as output:
            for fields, arrays in _messages(output):
                yield fields | arrays


def run(graph: Graph, recording: Place | None = None, **options: Unpack[RunOptions]) -> Result:
    """Runs `graph`, which is a built-in name, a file or a dict, and gives its streams as DataFrames.

    With no `taps`, those are all but frames, windows and sound. With no `out`, its files last as long as the
    result does. A failure raises ScanpathError, whose `result` has what came before it.
    """
    out = Path(options.get("out") or tempfile.mkdtemp(prefix="scanpath-"))
    result = Result({}, Table().frame(NOTICE_COLUMNS), {})
    if not options.get("out"):
        weakref.finalize(result, shutil.rmtree, out, ignore_errors=True)
    engine, tables = _engine(graph, recording, options | {"out": out}), defaultdict[str, Table](Table)
    stacks: dict[tuple[str, str], Stack] = {}
    try:
        with closing(engine.output()) as output:
            for fields, arrays in _messages(output):
                name, _ = fields.pop("stream"), fields.pop("seq")
                tables[name].add(fields)
                for kind, array in arrays.items():
                    if (kind, name) not in stacks:
                        stacks[kind, name] = Stack(array)
                    stacks[kind, name].add(array)
    except ScanpathError as error:
        error.result = result
        raise
    finally:
        reported, notices = engine.reported, Table()
        for notice in reported["notice"]:
            notices.add(notice)
        # A graph that is a node stands for its output, and the result has it by the name that was given.
        given = {full: name for name, full in reported["name"]}
        result.notices = notices.frame(NOTICE_COLUMNS)
        result._streams = {
            given.get(name, name): tables[name].frame(columns) for name, columns in reported["stream"]
        }
        for (kind, name), stack in stacks.items():
            (result.maps if kind == "map" else result.pixels)[given.get(name, name)] = stack.array()
        paths = [Path(path) for paths in reported["files"] for path in paths if Path(path).exists()]
        result.files = {
            str(path.relative_to(out) if path.is_relative_to(out) else path): path for path in paths
        }
    return result


def inspect(path: Place) -> pd.DataFrame:
    """A row for each stream of a recording, a file or a device, with its span, rate, gaps and losses."""
    output = b"".join(Engine(["inspect", "--json", "--", str(path)], shows_progress=False).output())
    return pd.DataFrame(json.loads(output)["streams"])


def _collected(out: Path, recordings: list[str]) -> Result:
    tables, notices, files = defaultdict[str, Table](Table), Table(), dict[str, Path]()
    for recording in recordings:
        stamp = json.loads((out / recording / "batch.json").read_text())
        files |= {f"{recording}/{name}": out / recording / name for name in stamp["files"]}
        for notice in stamp.get("notices", []):
            notices.add({"recording": recording} | notice)
            if notice["level"] == "warning":
                warn(
                    Notice(
                        **{"seq": notices.count, "count": None}
                        | notice
                        | {"text": f"{recording}: {notice['text']}"}
                    )
                )
        with (out / recording / "results.jsonl").open(encoding="utf-8") as lines:
            for fields in map(json.loads, lines):
                name, _ = fields.pop("stream"), fields.pop("seq")
                tables[name].add({"recording": recording} | fields)
    return Result(
        {name: table.frame() for name, table in tables.items()},
        notices.frame(["recording", *NOTICE_COLUMNS]),
        files,
    )


def batch(graph: Graph, folder: Place, **options: Unpack[BatchOptions]) -> Result:
    """Runs `graph` on each recording in `folder` that is not yet done in `out`, by default `results`.

    Each stream is one DataFrame with a column `recording`. With no `taps`, those are the captions, records and
    labels. If some recordings fail, the rest are done, and are the `result` of the RunFailed that is raised.
    """
    out = Path(options.get("out") or "results")
    arguments = _arguments(graph, folder, options | {"out": out}, BatchOptions.__annotations__)
    engine = Engine(["batch", *arguments], options.get("progress", True))
    try:
        b"".join(engine.output())
    except RunFailed:
        if not any(error for _, error in engine.reported["recording"]):
            raise
    result = _collected(out, [name for name, error in engine.reported["recording"] if not error])
    if faults := [f"{name}: {error}" for name, error in engine.reported["recording"] if error]:
        failure = RunFailed("FAILED", "\n".join(faults))
        failure.result = result
        raise failure
    return result
