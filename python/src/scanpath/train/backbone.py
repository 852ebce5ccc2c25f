"""The CNN, with all that is done to a frame before it. The same module is exported for serving."""

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import config
from .data import Shape
from .messages import InputError

LUMA = (0.299, 0.587, 0.114)


def _create(settings: config.Backbone) -> nn.Module:
    if not timm.is_model(settings.name):
        raise InputError(f"timm has no model `{settings.name}`")
    # Transformers are built for one size, and only they take it as an argument.
    described = timm.models.get_pretrained_cfg(settings.name.partition(".")[0])
    is_fixed = described is not None and described.fixed_input_size
    try:
        model: nn.Module = timm.create_model(
            settings.name,
            pretrained=settings.pretrained,
            features_only=True,
            out_indices=[settings.stage],
            in_chans=1 if settings.grey else 3,
            img_size=settings.size if is_fixed else None,
        )
    except Exception as error:
        cure = "check `backbone.stage`, or set `backbone.pretrained: false` if the weights cannot be fetched"
        raise InputError(f"cannot make the backbone `{settings.name}`: {error}; {cure}") from None
    return model


class Backbone(nn.Module):
    kept: Tensor
    mix: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self, settings: config.Backbone, shape: Shape) -> None:
        super().__init__()
        self.size = settings.size
        self.cnn = _create(settings)
        self.channels_last = str(getattr(self.cnn, "output_fmt", "")).endswith("NHWC")
        width, height = shape.size
        kept = torch.ones(height, width)
        for left, top, right, bottom in settings.mask:
            kept[round(top * height) : round(bottom * height), round(left * width) : round(right * width)] = 0
        mix = torch.tensor([LUMA]) if settings.grey else torch.eye(3)
        statistics = timm.data.resolve_model_data_config(self.cnn)  # type: ignore[attr-defined, no-untyped-call]
        self.register_buffer("kept", kept, persistent=False)
        self.register_buffer("mix", mix[:, :, None, None] / 255, persistent=False)
        for name in ["mean", "std"]:
            self.register_buffer(
                name, (mix @ torch.tensor(statistics[name]))[:, None, None], persistent=False
            )
        with torch.no_grad():
            _, self.channels, *self.grid = self.eval()(
                torch.zeros(1, height, width, 3, dtype=torch.uint8)
            ).shape

    def pixels(self, frames: Tensor) -> Tensor:
        """From RGB bytes to channels from 0 to 1. The mask comes first, or augmentation would move text out
        of it.
        """
        return F.conv2d(frames.permute(0, 3, 1, 2).float(), self.mix) * self.kept

    def shrunk(self, pixels: Tensor) -> Tensor:
        return F.interpolate(pixels * self.kept, (self.size, self.size), mode="bilinear")

    def features(self, pixels: Tensor) -> Tensor:
        return self.of_shrunk(self.shrunk(pixels))

    def of_shrunk(self, small: Tensor) -> Tensor:
        features: Tensor = self.cnn((small - self.mean) / self.std)[0]
        return features.permute(0, 3, 1, 2) if self.channels_last else features

    def forward(self, frames: Tensor) -> Tensor:
        return self.features(self.pixels(frames))
