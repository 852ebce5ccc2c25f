"""Simulates how another ultrasound scanner, or another operator, would have shown a picture.

Each change takes and gives [frames, channels, height, width] from 0 to 1, and treats all frames alike. None
moves anything, so a clip's maps still fit.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def between(low: float, high: float) -> float:
    return low + (high - low) * torch.rand(()).item()


def places(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's and each row's place from -1 to 1, shaped to broadcast."""
    height, width = pixels.shape[-2:]
    return torch.linspace(-1, 1, width).to(pixels), torch.linspace(-1, 1, height).to(pixels)[:, None]


def noise(pixels: Tensor, rows: float, columns: float) -> Tensor:
    """Smooth noise with that many independent values down and across."""
    values = torch.randn(1, 1, math.ceil(rows), math.ceil(columns)).to(pixels)
    return F.interpolate(values, pixels.shape[-2:], mode="bilinear")


def _resolution(pixels: Tensor) -> Tensor:
    """A beam is wider than its pulse is long, so more is lost across than down."""
    height, width = pixels.shape[-2:]
    loss = between(1.2, 2.8)
    size = math.ceil(height / loss), math.ceil(width / loss / between(1, 1.5))
    coarse = F.interpolate(pixels, size, mode="bilinear", antialias=True)
    return F.interpolate(coarse, (height, width), mode="bilinear")


def _speckle(pixels: Tensor) -> Tensor:
    height, width = pixels.shape[-2:]
    grain = between(1, 2.5)
    return pixels * (between(0.1, 0.4) * noise(pixels, height / grain, width / grain / between(1, 2.5))).exp()


def _depth_gain(pixels: Tensor) -> Tensor:
    return pixels * (0.35 * noise(pixels, 4, 1) + 0.2 * noise(pixels, 4, 4)).exp()


def _shadow(pixels: Tensor) -> Tensor:
    x, y = places(pixels)
    middle, slant, width, top = between(-0.8, 0.8), between(0, 0.4), between(0.05, 0.25), between(-1, 0.3)
    across = (x - middle * (1 + slant * y)) / width
    return pixels * (1 - between(0.4, 0.9) * (-across.square()).exp() * (8 * (y - top)).sigmoid())


def _dynamic_range(pixels: Tensor) -> Tensor:
    """From a harsh picture whose weak echoes are cut off, to a hazy one whose fluid is grey."""
    black, white = between(-0.1, 0.08), between(0.6, 1.1)
    return ((pixels - black) / (white - black)).clamp(0, 1) * (50 * pixels + 0.3).clamp(max=1)


def fan(pixels: Tensor) -> Tensor:
    x, y = places(pixels)
    apex, top = between(-3, -1.2), between(-1.1, -0.75)
    x, y = x - between(-0.1, 0.1), y - apex
    depth, spread = x.hypot(y), between(0.55, 1.2) / -apex
    is_seen = (x.abs() < spread * y) & (depth > top - apex) & (depth < between(0.8, 1.3) - apex)
    return pixels * is_seen


def _marks(pixels: Tensor) -> Tensor:
    """Blocks like lines of text near the edges, and the crosses of callipers."""
    height, width = pixels.shape[-2:]
    ink = torch.zeros(height, width).to(pixels)
    for _ in range(int(between(1, 6))):
        along, edge = between(0, 0.9), between(-0.12, 0.08) % 0.97
        top, left = (along, edge) if between(0, 1) < 0.5 else (edge, along)
        line = ink[int(top * height) :, int(left * width) :]
        line = line[: math.ceil(height * between(0.015, 0.03)), : math.ceil(width * between(0.05, 0.25))]
        line.copy_(torch.rand(line.shape) < 0.4)
    for _ in range(int(between(0, 4))):
        row, column, arm = int(height * between(0.2, 0.8)), int(width * between(0.2, 0.8)), width // 70
        ink[row, column - arm : column + arm + 1] = ink[row - arm : row + arm + 1, column] = 1
    return torch.maximum(pixels, ink * between(0.5, 1))


def rescanned(pixels: Tensor, chance: float) -> Tensor:
    """Makes each change with that `chance`, in the order in which a scanner would."""
    for change in [_shadow, _resolution, _speckle, _depth_gain, _dynamic_range, fan, _marks]:
        if between(0, 1) < chance:
            pixels = change(pixels).clamp(0, 1)
    return pixels
