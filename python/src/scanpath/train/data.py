"""Reads the data sets that `scanpath dataset build` writes."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .messages import InputError

VERSION = 1
# The class of pictures that are none of the classes. They have no caption.
OTHER = "other"


@dataclass(frozen=True)
class Shape:
    """What all clips have in common. Sizes are width, then height."""

    frames: int
    size: tuple[int, ...]
    map_size: tuple[int, ...]


@dataclass(frozen=True)
class Clip:
    path: Path
    # Changes whenever the file does.
    stamp: str
    recording: str
    patient: str | None
    label: str
    words: tuple[str, ...]
    start: float
    end: float
    has_gaze: bool
    shape: Shape = field(compare=False)

    def _array(self, name: str, shape: tuple[int, ...]) -> Tensor:
        try:
            with np.load(self.path) as arrays:
                values = torch.from_numpy(arrays[name])
            if values.shape != (self.shape.frames, *shape):
                raise ValueError(f"its {name} are not of the size in dataset.json")
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.path}: it is damaged ({error}); build the data set again") from None
        return values

    def frames(self) -> Tensor:
        """RGB bytes, [frames, height, width, 3]."""
        return self._array("frames", (*self.shape.size[::-1], 3))

    def maps(self) -> Tensor:
        """[frames, height, width], with zeros where a frame has no map."""
        return self._array("maps", self.shape.map_size[::-1])


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def sampled(wanted: int, given: int) -> list[int]:
    """Which of `given` frames a model of `wanted` frames takes. A single one is just after the middle."""
    return [(2 * index + 1) * given // (2 * wanted) for index in range(wanted)]


def _clip(folder: Path, line: str, shape: Shape) -> Clip:
    row = json.loads(line)
    path = folder / row["file"]
    status = path.stat()
    return Clip(
        path=path,
        stamp=digest(path.resolve(), status.st_size, status.st_mtime_ns),
        recording=row["recording"],
        patient=row["patient"],
        label=row["class"],
        words=tuple(row["words"]),
        start=row["start"],
        end=row["end"],
        has_gaze=row["gaze_coverage"] > 0,
        shape=shape,
    )


def _read(folder: Path) -> list[Clip]:
    place = str(folder / "dataset.json")
    if not Path(place).is_file():
        raise InputError(
            f"{folder} is not a data set; `scanpath dataset build` makes one, and --data names it"
        )
    try:
        manifest = json.loads(Path(place).read_bytes())
        if manifest["version"] > VERSION:
            raise InputError(
                f"{place}: it has version {manifest['version']}, and this scanpath-train "
                f"reads up to {VERSION}; update it"
            )
        shape = Shape(manifest["frames"], tuple(manifest["size"]), tuple(manifest["map_size"]))
        clips = []
        with (folder / "clips.jsonl").open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                place = f"{folder / 'clips.jsonl'}:{number}"
                clips += [_clip(folder, line, shape)] if line.strip() else []
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{place}: it is damaged ({error!r}); build the data set again") from None
    if not clips:
        raise InputError(f"{folder} has no clips")
    return clips


def read(folders: Sequence[Path]) -> list[Clip]:
    if not folders or len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("give at least one data set, and each only once")
    sets = [_read(folder) for folder in folders]
    for folder, clips in zip(folders, sets, strict=True):
        if clips[0].shape != sets[0][0].shape:
            raise InputError(
                f"{folder} has {clips[0].shape}, but {folders[0]} has "
                f"{sets[0][0].shape}; build both with one graph"
            )
    return [clip for clips in sets for clip in clips]
