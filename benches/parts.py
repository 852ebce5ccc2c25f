"""Kernels, edges and readers, each beside its peer."""

import timeit
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from measure import EXAMPLES, ROUNDS, SCANPATH, numbers, row, side_by_side, timed


def kernel(name: str) -> float:
    return numbers(EXAMPLES / "bench-kernels", name)[0]


def attention_map(_: Path) -> Iterator[str]:
    points = np.array([[900, 500], [912, 507], [931, 489]], np.float32)
    cells = (np.arange(224, dtype=np.float32) + 0.5) / 224
    xs, ys = cells * 1920, cells * 1080

    def in_numpy() -> None:
        across = np.exp(-0.5 * ((xs - points[:, :1]) / 40) ** 2)
        heat = np.exp(-0.5 * ((ys - points[:, 1:]) / 40) ** 2).T @ across
        heat /= heat.max()

    work = "a 224 × 224 map from three points"
    yield side_by_side(
        work, lambda: kernel("map"), "filling it with zeros", lambda: kernel("zeros"), "µs", 0.25
    )
    yield side_by_side(
        work,
        lambda: kernel("map"),
        "outer products in NumPy",
        lambda: timeit.timeit(in_numpy, number=1000) * 1e3,
        "µs",
        5,
    )


def tensor(_: Path) -> Iterator[str]:
    frame = np.random.default_rng(1).integers(0, 256, (1620, 1920), np.uint8)
    rgb = np.empty((1080, 1920, 3), np.uint8)

    def in_opencv() -> None:
        small = cv2.resize(
            cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_I420, rgb), (224, 224), interpolation=cv2.INTER_AREA
        )
        cv2.dnn.blobFromImage(small, 0.017, mean=(118, 118, 118))

    work = "a 1080p frame to a normalised 224 × 224 tensor"
    yield side_by_side(
        work,
        lambda: kernel("prepare") / 1e3,
        "OpenCV, on all cores",
        lambda: timeit.timeit(in_opencv, number=100) * 10,
        "ms",
        3,
    )


def hop(_: Path) -> Iterator[str]:
    for name, size in {"8 B": 8, "4 MB": 4_000_000}.items():
        rounds = [numbers(EXAMPLES / "bench-hop", str(size)) for _ in range(ROUNDS)]
        for index, share in enumerate(["p50", "p99"]):
            pairs = [(times[index], times[2 + index]) for times in rounds]
            yield row(f"one hop of {name} between operators, {share}", "a tokio channel", pairs, "µs", 0.5)


def gaze_table(rows: int, unread: int, out: Path) -> Iterator[str]:
    """A plain table with `unread` further columns, as a tracker's export has."""
    values = np.random.default_rng(1).uniform(0, 1000, (rows, 2 + unread)).round(2)
    table = pd.DataFrame(values, columns=["x", "y", *(f"other {column}" for column in range(unread))])
    table.insert(0, "time", (np.arange(rows) / 1200).round(6))
    table.to_csv(path := out / "gaze.csv", index=False)
    work = f"`inspect` on a gaze table of {rows:,} rows and {3 + unread} columns"
    yield side_by_side(
        work,
        lambda: timed(SCANPATH, "inspect", path),
        "pandas.read_csv",
        lambda: timeit.timeit(lambda: pd.read_csv(path), number=1),
        "s",
        1,
    )
