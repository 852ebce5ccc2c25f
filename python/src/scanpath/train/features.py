"""Each clip's CNN features and its maps at their size, worked out once or afresh."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .augment import augmented
from .backbone import Backbone
from .config import Config
from .data import Clip, digest, sampled
from .messages import progress


def _shares(given: int, wanted: int) -> Tensor:
    """How much of each of `wanted` cells along an axis each of `given` cells makes up."""
    cells, bounds = torch.arange(given) * wanted, torch.arange(wanted)[:, None] * given
    return (torch.minimum(cells + wanted, bounds + given) - torch.maximum(cells, bounds)).clamp(min=0) / given


def area_resized(maps: Tensor, grid: Sequence[int]) -> Tensor:
    down, across = (
        _shares(given, wanted).to(maps) for given, wanted in zip(maps.shape[-2:], grid, strict=True)
    )
    return down @ maps @ across.T


@torch.no_grad()
def extract(backbone: Backbone, clip: Clip, config: Config, augment: bool = False) -> tuple[Tensor, Tensor]:
    """[frames, channels, rows, columns] and [frames, rows, columns]."""
    chosen, device = sampled(config.frames or clip.shape.frames, clip.shape.frames), backbone.kept.device
    frames = clip.frames()[chosen]
    # A still or a freeze repeats its picture.
    is_new = torch.tensor(
        [index == 0 or not torch.equal(frames[index], frames[index - 1]) for index in range(len(frames))]
    )
    pixels, maps = backbone.pixels(frames[is_new].to(device)), clip.maps()[chosen].to(device)
    if augment:
        pixels, moved = augmented(pixels, maps, config.augment)
        assert moved is not None
        maps = moved
    return backbone.eval().features(pixels)[is_new.cumsum(0) - 1], area_resized(maps, backbone.grid)


class Features:
    def __init__(self, backbone: Backbone, key: str, config: Config, work: Path) -> None:
        """`key` stands for the backbone's weights."""
        self.backbone, self.config = backbone, config
        self.key = digest(key, config.frames, config.features.augmented and config.augment)
        self.folder = work / "features" / self.key

    def _stored(self, clip: Clip, view: int) -> Path:
        """View 0 is the clip as it is. The file has the maps as one more channel."""
        path = self.folder / f"{clip.stamp}-{view}.npy"
        if not path.exists():
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(int(digest(clip.recording, clip.start, view), 16))
                features, maps = extract(self.backbone, clip, self.config, augment=view > 0)
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial.npy")
            np.save(partial, torch.cat([features, maps[:, None]], 1).clamp(-6e4, 6e4).half().cpu().numpy())
            partial.replace(path)
        return path

    def fill(self, clips: Sequence[Clip], training: bool) -> None:
        """Fills the cache now, behind a progress bar."""
        if self.config.features.cache:
            for clip in progress(clips, "features"):
                for view in range(1 + training * self.config.features.augmented):
                    self._stored(clip, view)

    def batch(self, clips: Sequence[Clip], training: bool = False) -> tuple[Tensor, Tensor]:
        views = 1 + training * self.config.features.augmented
        chosen = list(zip(clips, torch.randint(views, [len(clips)]).tolist(), strict=True))
        if not self.config.features.cache:
            features, maps = zip(
                *(extract(self.backbone, clip, self.config, view > 0) for clip, view in chosen), strict=True
            )
            return torch.stack(features), torch.stack(maps)
        both = torch.from_numpy(np.stack([np.load(self._stored(clip, view)) for clip, view in chosen]))
        both = both.to(self.backbone.kept.device)
        return both[:, :, :-1].float(), both[:, :, -1].float()
