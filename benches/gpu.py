"""The CUDA kernels beside PyTorch, CuPy and the card's memory. It has never run on a GPU."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from measure import EXAMPLES, ROUNDS, numbers, row

POINTS = np.tile(np.array([[900, 500], [912, 507], [931, 489]], np.float32), (12, 1, 1))
CELLS = (np.arange(224, dtype=np.float32) + 0.5) / 224
FRAME = np.random.default_rng(1).integers(0, 256, 1920 * 1620, np.uint8)
COLOUR = np.array([[1.164, 0, 1.793], [1.164, -0.213, -0.533], [1.164, 2.112, 0]], np.float32)
BLACK = np.array([16, 128, 128], np.float32)[:, None]
# The least that each kernel reads and writes.
BYTES = {"map": 12 * 224 * 224 * 4, "prepare": FRAME.size + 3 * 224 * 224 * 4}


def micros(work: Callable[[], object], wait: Callable[[], object]) -> float:
    work(), wait()
    start = time.perf_counter()
    for _ in range(200):
        work()
    wait()
    return (time.perf_counter() - start) * 1e6 / 200


def shares(pixels: int) -> Any:
    """The matrix that averages `pixels` values into 224 by area."""
    edges, at = np.linspace(0, pixels, 225)[:, None], np.arange(pixels)
    return ((np.minimum(edges[1:], at + 1) - np.maximum(edges[:-1], at)).clip(0) * 224 / pixels).astype(
        np.float32
    )


def peer(library: Any, put: Callable[[Any], Any]) -> dict[str, Callable[[], object]]:
    """The work of each kernel, on arrays that are on the card already."""
    points, cells, frame, colour, black = map(put, [POINTS, CELLS, FRAME, COLOUR, BLACK])
    planes = [frame[: 1920 * 1080].reshape(1080, 1920), *frame[1920 * 1080 :].reshape(2, 540, 960)]
    matrices = [(put(shares(plane.shape[0])), put(shares(plane.shape[1]).T)) for plane in planes]

    def maps() -> object:
        across, down = (
            library.exp(-0.5 * ((cells * side - points[..., axis, None]) / 40) ** 2)
            for axis, side in enumerate([1920, 1080])
        )
        heat = down.swapaxes(1, 2) @ across
        return heat / library.amax(heat, (1, 2))[:, None, None]

    def prepare() -> object:
        if library is torch:
            small = [F.interpolate(plane[None, None].float(), (224, 224), mode="area") for plane in planes]
        else:
            small = [down @ plane @ across for plane, (down, across) in zip(planes, matrices, strict=True)]
        return (colour @ (library.stack(small).reshape(3, -1) - black)).clip(0, 255) * 0.017 - 2

    return {"map": maps, "prepare": prepare}


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU")
    import cupy

    large = torch.empty(2, 1 << 28, dtype=torch.uint8, device="cuda")
    bytes_a_microsecond = large.numel() / micros(lambda: large[0].copy_(large[1]), torch.cuda.synchronize)
    print(f"{torch.cuda.get_device_name()} copies at {bytes_a_microsecond / 1e3:.0f} GB/s\n")
    print("| work | scanpath | peer | ratio | |\n|---|---|---|---|---|")
    peers = {
        "PyTorch": peer(torch, lambda array: torch.tensor(array, device="cuda")),
        "CuPy": peer(cupy, cupy.asarray),
    }
    for kernel, work in {"map": "12 maps from three points", "prepare": "a 1080p frame to a tensor"}.items():
        whole, alone = zip(
            *[numbers(EXAMPLES / "bench-kernels", kernel, "cuda") for _ in range(ROUNDS)], strict=True
        )
        for name, calls in peers.items():
            print(
                row(
                    work,
                    name,
                    [(ours, micros(calls[kernel], torch.cuda.synchronize)) for ours in alone],
                    "µs",
                    "",
                )
            )
        print(
            row(
                work,
                "the card's memory",
                [(ours, BYTES[kernel] / bytes_a_microsecond) for ours in alone],
                "µs",
                "",
            )
        )
        print(
            row(f"{work}, with copies to and fro", "without", list(zip(whole, alone, strict=True)), "µs", "")
        )


if __name__ == "__main__":
    main()
