"""What a run or a batch gave, as DataFrames and arrays."""

import base64
import html
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .errors import ScanpathError

Row = dict[str, Any]
NOTICE_COLUMNS = ["time", "level", "code", "node", "text", "count"]
# These are numbers even in a stream where all are missing.
NUMBERS = ["time", "start", "end", "x", "y", "pupil", "probability"]
SHOWN_ROWS, SHOWN_PICTURES, SHOWN_NOTICES = 5, 4, 20


def _is_gaze(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(it, dict) and {"x", "y"} <= it.keys() for it in value)


def _flat(row: Row) -> Row:
    """Gives each of a signal's channels a column, and a frame the mean of its gaze."""
    # A user's own record may have fields of these names, which stay as they are.
    if row.keys() - {"stream", "seq"} == {"time", "values"} and isinstance(row["values"], dict):
        channels = row.pop("values").items()
        row |= {
            f"values.{name}" if name in row else name: np.nan if value is None else value
            for name, value in channels
        }
    elif {"time", "frame", "width", "height"} <= row.keys() and _is_gaze(row.get("gaze")):
        seen = [sample for sample in row["gaze"] if sample["x"] is not None]
        row |= {axis: sum(sample[axis] for sample in seen) / len(seen) if seen else None for axis in "xy"}
    return row


class Table:
    """Rows as they come, kept by column."""

    def __init__(self) -> None:
        self.columns: dict[str, list[Any]] = defaultdict(list)
        self.count = 0

    def add(self, row: Row) -> None:
        for name, value in _flat(row).items():
            column = self.columns[name]
            column += [None] * (self.count - len(column)) + [value]
        self.count += 1

    def frame(self, usual: Sequence[str] = ()) -> pd.DataFrame:
        """It has the `usual` columns even if no row does."""
        names = dict.fromkeys([*usual, *self.columns])
        frame = pd.DataFrame(
            {name: self.columns[name] + [None] * (self.count - len(self.columns[name])) for name in names}
        )
        return frame.astype({name: float for name in NUMBERS if name in frame and frame[name].isna().all()})


class Stack:
    """Arrays of one shape, in a temporary file, since those of a long run do not fit in memory."""

    def __init__(self, first: NDArray[Any]) -> None:
        self.file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self.shape, self.dtype, self.count = first.shape, first.dtype, 0

    def add(self, array: NDArray[Any]) -> None:
        if array.shape != self.shape:
            raise ScanpathError(
                "INVALID_ARGUMENT",
                "the pictures change their size, so they make no one array; use scanpath.stream",
            )
        self.file.write(array.data)
        self.count += 1

    def array(self) -> NDArray[Any]:
        with self.file:
            self.file.flush()
            return np.memmap(self.file, self.dtype, "c", shape=(self.count, *self.shape))


class Result(Mapping[str, pd.DataFrame]):
    """Each stream as a DataFrame, by its name."""

    # For the streams that `maps` and `pixels` named: an array with one entry for each row.
    maps: dict[str, NDArray[np.float32]]
    pixels: dict[str, NDArray[np.uint8]]
    notices: pd.DataFrame
    # The files that the graph wrote, by their paths in its folder.
    files: dict[str, Path]

    def __init__(
        self, streams: dict[str, pd.DataFrame], notices: pd.DataFrame, files: dict[str, Path]
    ) -> None:
        self._streams, self.notices, self.files = streams, notices, files
        self.maps, self.pixels = {}, {}

    def __getitem__(self, stream: str) -> pd.DataFrame:
        if stream not in self._streams:
            raise KeyError(f"{stream!r} is not among this result's streams, {list(self)}; name it in `taps`")
        return self._streams[stream]

    def __iter__(self) -> Iterator[str]:
        return iter(self._streams)

    def __len__(self) -> int:
        return len(self._streams)

    def __repr__(self) -> str:
        parts = [f"{name}: {len(frame)} rows" for name, frame in self.items()]
        warnings = (self.notices["level"] == "warning").sum()
        return f"<scanpath.Result {', '.join([*parts, f'{warnings} warnings'])}>"

    def _repr_html_(self) -> str:
        pictures = [
            (name, path)
            for name, path in self.files.items()
            if path.suffix.lower() == ".png" and path.exists()
        ]
        parts = [
            f'<img width="400" alt="{html.escape(name)}" src="data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}">'
            for name, path in pictures[:SHOWN_PICTURES]
        ]
        for name, frame in reversed(self._streams.items()):
            with pd.option_context("display.max_colwidth", 80):
                parts.append(
                    f"<p><b>{html.escape(name)}</b>: {len(frame)} rows</p>{frame.head(SHOWN_ROWS)._repr_html_()}"
                )
        notices = self.notices.sort_values("level", ascending=False, kind="stable").head(SHOWN_NOTICES)
        lines = [
            f"<li>{html.escape(f'{level}: {text}')}</li>"
            for level, text in notices[["level", "text"]].to_numpy()
        ]
        return "".join(parts) + f"<p><b>notices</b>: {len(self.notices)}</p><ul>{''.join(lines)}</ul>"
