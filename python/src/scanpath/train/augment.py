"""Random changes to pictures. All draw from PyTorch's generator, which `fit` seeds for each epoch."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .config import Augment


def _within(reach: float) -> float:
    return reach * (2 * torch.rand(()).item() - 1)


def _moved(pictures: Tensor, matrix: Tensor) -> Tensor:
    grid = F.affine_grid(
        matrix.to(pictures).expand(len(pictures), 2, 3), list(pictures.shape), align_corners=False
    )
    return F.grid_sample(pictures, grid, align_corners=False)


def augmented(pixels: Tensor, maps: Tensor | None, settings: Augment) -> tuple[Tensor, Tensor | None]:
    """Moves a whole clip's pixels, [frames, channels, height, width], and its maps by one change."""
    angle, zoom = math.radians(_within(settings.rotate)), math.exp(_within(settings.zoom))
    across, down = (zoom * math.exp(_within(settings.zoom / 2)) for _ in range(2))
    across *= -1 if settings.mirror and _within(1) < 0 else 1
    cos, sin = math.cos(angle), math.sin(angle)
    shift = [_within(settings.zoom / 2) for _ in range(2)]
    matrix = torch.tensor([[across * cos, -down * sin, shift[0]], [across * sin, down * cos, shift[1]]])
    pixels = _moved(pixels, matrix)
    if settings.light:
        gain, gamma = (math.exp(_within(settings.light)) for _ in range(2))
        # From blurred to sharpened, as scanners' own filters and video codecs differ.
        smooth = F.avg_pool2d(pixels, 3, 1, 1)
        pixels = (
            gain * torch.lerp(pixels, smooth, _within(min(1, 3 * settings.light))).clamp(min=0) ** gamma
        ).clamp(max=1)
    return pixels, None if maps is None else _moved(maps[:, None], matrix)[:, 0]


def decoy(pixels: Tensor) -> Tensor:
    """A picture with the texture of `pixels` and none of their anatomy: pieces from anywhere, blended
    together.
    """
    _, _, height, width = pixels.shape
    pieces = []
    for _ in range(6):
        angle, zoom = _within(0.6), math.exp(_within(0.3))
        cos, sin = zoom * math.cos(angle), zoom * math.sin(angle)
        matrix = torch.tensor([[[cos, -sin, _within(1)], [sin, cos, _within(1)]]]).to(pixels)
        grid = F.affine_grid(matrix, list(pixels.shape), align_corners=False)
        pieces.append(F.grid_sample(pixels, grid, padding_mode="reflection", align_corners=False))
    field = F.interpolate(torch.randn(len(pieces), 1, 6, 6).to(pixels), (height, width), mode="bicubic")
    return (torch.cat(pieces) * (6 * field).softmax(0)).sum(0, keepdim=True)
