"""The CUDA kernels beside PyTorch, CuPy, a copy in the card's memory, and the CPU's kernels."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from measure import EXAMPLES, ROUNDS, numbers, row

POINTS = np.array([[900, 500], [912, 507], [931, 489]], np.float32)
CELLS = (np.arange(224, dtype=np.float32) + 0.5) / 224
FRAME = np.random.default_rng(1).integers(0, 256, 1920 * 1620, np.uint8)
COLOUR = np.array([[1.164, 0, 1.793], [1.164, -0.213, -0.533], [1.164, 2.112, 0]], np.float32)
BLACK = np.array([16, 128, 128], np.float32)[:, None]
PLANE_BYTES = 224 * 224 * 4
# The largest batch is several times the size of any card's cache.
BATCHES = [12, 48, 192, 1536]


def micros(work: Callable[[], object]) -> float:
    """The mean of as many calls as take about 50 ms."""

    def mean(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6 / calls

    work()
    return mean(max(2, int(50_000 / mean(1))))


def replayed(work: Callable[[], object]) -> float:
    """The time of PyTorch's kernels without Python's, from a CUDA graph of ten calls."""
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(10):
            work()
    return micros(graph.replay) / 10


def shares(pixels: int) -> Any:
    """The matrix that averages `pixels` values into 224 by area."""
    edges, at = np.linspace(0, pixels, 225)[:, None], np.arange(pixels)
    return ((np.minimum(edges[1:], at + 1) - np.maximum(edges[:-1], at)).clip(0) * 224 / pixels).astype(
        np.float32
    )


class Peer:
    """The work of each kernel in an array library. `put` copies to the card, and `get` back into an array."""

    def __init__(self, library: Any, put: Callable[[Any], Any], get: Callable[[Any, Any], object]) -> None:
        self.library, self.put, self.get = library, put, get
        self.cells, self.colour, self.black = map(put, [CELLS, COLOUR, BLACK])
        sizes = [(1080, 1920), (540, 960), (540, 960)]
        self.matrices = [(put(shares(height)), put(shares(width).T)) for height, width in sizes]

    def map(self, points: Any) -> Any:
        across, down = (
            self.library.exp(-0.5 * ((self.cells * side - points[..., axis, None]) / 40) ** 2)
            for axis, side in enumerate([1920, 1080])
        )
        heat = down.swapaxes(1, 2) @ across
        return heat / self.library.amax(heat, (1, 2))[:, None, None]

    def prepare(self, frame: Any) -> Any:
        planes = [frame[: 1920 * 1080].reshape(1080, 1920), *frame[1920 * 1080 :].reshape(2, 540, 960)]
        if self.library is torch:
            small = [F.interpolate(plane[None, None].float(), (224, 224), mode="area") for plane in planes]
        else:
            small = [
                down @ plane @ across for plane, (down, across) in zip(planes, self.matrices, strict=True)
            ]
        stored = self.library.stack(small).reshape(3, -1)
        return (self.colour @ (stored - self.black)).clip(0, 255) * 0.017 - 2

    def times(self, kernel: str, given: Any) -> tuple[float, float]:
        """With the input on the card already, and from main memory to main memory."""
        work, on_card = getattr(self, kernel), self.put(given)
        out = np.ones(work(on_card).shape, np.float32)
        alone = (replayed if self.library is torch else micros)(lambda: work(on_card))
        return alone, micros(lambda: self.get(work(self.put(given)), out))


def bytes_a_microsecond() -> float:
    """Read and written by a copy of 256 MB."""
    large = torch.rand(2, 1 << 26, device="cuda")
    return large.nbytes / micros(lambda: large[0].copy_(large[1]))


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU")
    import cupy

    peers = {
        "PyTorch": Peer(
            torch,
            lambda array: torch.from_numpy(array).cuda(),
            lambda made, out: torch.from_numpy(out).copy_(made),
        ),
        "CuPy": Peer(cupy, cupy.asarray, lambda made, out: made.get(out=out)),
    }
    # Each with its input, and the fewest bytes that it reads and writes.
    cases = [
        (f"{count} maps", "map", count, np.tile(POINTS, (count, 1, 1)), count * PLANE_BYTES)
        for count in BATCHES
    ] + [("a 1080p frame to a tensor", "prepare", 1, FRAME, FRAME.size + 3 * PLANE_BYTES)]

    speed = bytes_a_microsecond()
    print(f"{torch.cuda.get_device_name()} copies at {speed / 1e3:.0f} GB/s\n")
    print("| work | scanpath | peer | ratio | |\n|---|---|---|---|---|")
    for work, kernel, count, given, moved in cases:
        pairs = defaultdict(list)
        for _ in range(ROUNDS):
            alone, whole, on_cpu = numbers(EXAMPLES / "bench-kernels", kernel, "cuda", str(count))
            pairs["kernel alone", "the card's memory"].append((alone, moved / speed))
            pairs["with copies", "scanpath on one core"].append((whole, on_cpu))
            for name, peer in peers.items():
                theirs = peer.times(kernel, given)
                pairs["kernel alone", name].append((alone, theirs[0]))
                pairs["with copies", name].append((whole, theirs[1]))
        for (how, name), times in sorted(pairs.items()):
            print(row(f"{work}, {how}", name, times, "µs", ""), flush=True)


if __name__ == "__main__":
    main()
