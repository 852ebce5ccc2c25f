"""Random changes to pictures. All draw from PyTorch's generator, which `fit` seeds for each epoch."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .config import Augment
from .scanner import between, fan, noise, places, rescanned


def _within(reach: float) -> float:
    return reach * (2 * torch.rand(()).item() - 1)


def _moved(pictures: Tensor, matrix: Tensor) -> Tensor:
    grid = F.affine_grid(
        matrix.to(pictures).expand(len(pictures), 2, 3), list(pictures.shape), align_corners=False
    )
    return F.grid_sample(pictures, grid, align_corners=False)


def _among_tissue(pixels: Tensor, matrix: Tensor) -> Tensor:
    """Moves `pixels`, and lets their edges fade into a decoy, as a small fetus lies among other tissue."""
    x, y = places(pixels)
    share = _moved(((1.05 - (x**4 + y**4) ** 0.25) / 0.25).clamp(0, 1)[None, None], matrix)
    return torch.lerp(decoy(pixels[:1]), _moved(pixels, matrix), share)


def augmented(pixels: Tensor, maps: Tensor | None, settings: Augment) -> tuple[Tensor, Tensor | None]:
    """Moves a whole clip's pixels, [frames, channels, height, width], and its maps by one change."""
    angle, zoom = math.radians(_within(settings.rotate)), math.exp(_within(settings.zoom))
    is_shrunk = settings.shrink > 1 and _within(1) < 0
    zoom *= settings.shrink ** between(0, 1) if is_shrunk else 1
    across, down = (zoom * math.exp(_within(settings.zoom / 2)) for _ in range(2))
    across *= -1 if settings.mirror and _within(1) < 0 else 1
    cos, sin = math.cos(angle), math.sin(angle)
    shift = [_within(settings.zoom / 2) for _ in range(2)]
    matrix = torch.tensor([[across * cos, -down * sin, shift[0]], [across * sin, down * cos, shift[1]]])
    pixels = _among_tissue(pixels, matrix) if is_shrunk else _moved(pixels, matrix)
    if settings.light:
        gain, gamma = (math.exp(_within(settings.light)) for _ in range(2))
        # From blurred to sharpened, as scanners' own filters and video codecs differ.
        smooth = F.avg_pool2d(pixels, 3, 1, 1)
        pixels = (
            gain * torch.lerp(pixels, smooth, _within(min(1, 3 * settings.light))).clamp(min=0) ** gamma
        ).clamp(max=1)
    if settings.scanner:
        pixels = rescanned(pixels, settings.scanner)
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


def _outskirts(pixels: Tensor) -> Tensor:
    """A piece from above, below or beside the middle, where the anatomy is not."""
    angle, across, down = between(0, 2 * math.pi), between(0.3, 0.5), between(0.25, 0.4)
    centre = [0.55 * math.cos(angle), math.copysign(0.95 - down, math.sin(angle))]
    return _moved(pixels, torch.tensor([[across, 0, centre[0]], [0, down, centre[1]]]))


def _phantom(pixels: Tensor) -> Tensor:
    """Made-up organs with the speckle of `pixels`: lumps and cavities, some with a wall that echoes."""
    x, y = places(pixels)
    tissue = decoy(pixels)
    height, width = pixels.shape[-2:]
    level = F.interpolate(F.adaptive_avg_pool2d(tissue, 14), (height, width), mode="bilinear")
    speckle, echo = (tissue + 0.02) / (level + 0.02), torch.lerp(level, level.mean() + 0.1, between(0.2, 0.9))
    for index in range(int(between(2, 7))):
        radius = between(0.15, 0.65) / (1 + index / 3)
        across = (x - _within(0.45) + 0.07 * noise(pixels, 7, 7)) / radius / math.exp(_within(0.4))
        down = (y - _within(0.5) + 0.07 * noise(pixels, 7, 7)) / radius / math.exp(_within(0.4))
        outside = (across.hypot(down) - 1) * radius
        echo = torch.lerp(echo, echo * between(0, 1.3) ** 2, (-outside / between(0.01, 0.04)).sigmoid())
        wall = (-(outside / between(0.015, 0.05)).square()).exp() * noise(pixels, 5, 5).clamp(0, 1)
        echo = echo + between(0, 0.5) * wall
    return (echo * speckle).clamp(0, 1)


def varied_decoy(pixels: Tensor) -> Tensor:
    """One of three kinds of picture that look like ultrasound and show no plane, half of them in a fan."""
    made = [decoy, _outskirts, _phantom, _phantom][int(torch.randint(4, ()))](pixels)
    return fan(made) if _within(1) < 0 else made
