"""Blocks A, B and C. Features are [clips, frames, channels, rows, columns], and maps lack the channels."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import config

# The logit of a steered input gate begins at GATE_GAIN × V - GATE_SHUT, and the forget gate's is raised by
# KEEPING.
GATE_GAIN, GATE_SHUT, KEEPING = 8, 5, 3


def each_frame(layer: nn.Module, clips: Tensor) -> Tensor:
    result: Tensor = layer(clips.flatten(0, 1))
    return result.unflatten(0, clips.shape[:2])  # type: ignore[no-any-return, no-untyped-call]


def attend(features: Tensor, maps: Tensor) -> Tensor:
    """Block C. A frame with no map has zeros, and so keeps its features."""
    return maps[:, :, None] * features + features


class Reduce(nn.Module):
    """Fewer channels, whose mean is 1 in every cell, so that a map shows plainly in block C's output."""

    mean: Tensor
    spread: Tensor

    def __init__(self, given: int, wanted: int) -> None:
        super().__init__()
        self.mix = nn.Linear(given, wanted)
        self.register_buffer("mean", torch.zeros(given))
        self.register_buffer("spread", torch.ones(given))

    def calibrate(self, features: Tensor) -> None:
        """Makes it standardise each channel as it is in these clips."""
        spread, self.mean = torch.std_mean(features, (0, 1, 3, 4), correction=0)
        self.spread = spread + 0.05 * spread.mean() + 1e-6

    def forward(self, features: Tensor) -> Tensor:
        # Standardising the weights does the same as standardising the features, which are far more.
        weight = self.mix.weight / self.spread
        mixed = (weight.expand(len(features), -1, -1) @ features.flatten(2)).mT + (
            self.mix.bias - weight @ self.mean
        )
        return (F.layer_norm(mixed, mixed.shape[-1:]) + 1).mT.reshape(len(features), -1, *features.shape[2:])


class ConvLSTM(nn.Module):
    def __init__(self, given: int, channels: int) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(given, 4 * channels, 3, padding=1)
        self.from_state = nn.Conv2d(channels, 4 * channels, 3, padding=1, bias=False)

    @torch.no_grad()
    def open_at_gaze(self) -> None:
        """For inputs whose mean over channels is 1 + V: it begins by taking in only where V is high, and
        keeps that.
        """
        weight, bias, channels = (
            self.from_input.weight,
            self.from_input.get_parameter("bias"),
            self.from_state.in_channels,
        )
        weight -= weight.mean(1, keepdim=True)
        weight[:channels, :, 1, 1] += GATE_GAIN / self.from_input.in_channels
        bias[:channels] -= GATE_GAIN + GATE_SHUT
        bias[channels : 2 * channels] += KEEPING

    def forward(self, features: Tensor) -> list[Tensor]:
        """The hidden state after each frame."""
        states: list[Tensor] = []
        cell: Tensor | None = None
        for gates in each_frame(self.from_input, features).unbind(1):
            admit, keep, show, fresh = (gates + self.from_state(states[-1]) if states else gates).chunk(4, 1)
            fresh = admit.sigmoid() * fresh.tanh()
            # The 1 makes it begin by remembering.
            cell = fresh if cell is None else (keep + 1).sigmoid() * cell + fresh
            states.append(show.sigmoid() * cell.tanh())
        return states


class VideoBlock(nn.Module):
    """Block A from the CNN's features on, with block C inside. With one frame it has no ConvLSTM."""

    def __init__(self, settings: config.Video, features: Sequence[int], takes_maps: bool) -> None:
        super().__init__()
        frames, channels, rows, columns = features
        self.reduce = Reduce(channels, settings.reduce) if settings.reduce else nn.Identity()
        channels = settings.reduce or channels
        self.recurrent = ConvLSTM(channels, settings.channels) if frames > 1 else None
        self.is_steered = bool(settings.reduce) and takes_maps
        if self.is_steered and self.recurrent is not None:
            self.recurrent.open_at_gaze()
        self.flattens = settings.pool == "flatten"
        width = (settings.channels if frames > 1 else channels) * (rows * columns if self.flattens else 1)
        # What differs between clips is small beside what they share, and is lost without this.
        self.scale = nn.BatchNorm1d(width, eps=1e-8) if settings.reduce else nn.Identity()
        self.dense = nn.Linear(width, settings.dense)

    def forward(self, features: Tensor, maps: Tensor | None = None) -> Tensor:
        features = each_frame(self.reduce, features)
        if maps is not None:
            # Averaging over a cell lowers a map's peak, and by more in a larger frame.
            features = attend(
                features, maps / maps.amax((2, 3), keepdim=True).clamp(min=1e-3) if self.is_steered else maps
            )
        last = features[:, 0] if self.recurrent is None else self.recurrent(features)[-1]
        pooled = last.flatten(1) if self.flattens else last.mean((2, 3))
        # A batch of one has no spread.
        vector: Tensor = self.dense(self.scale.train(self.training and len(pooled) > 1)(pooled))
        return vector


class Captioner(nn.Module):
    """Block B, joined to block A. Its state is the video vector, then the LSTM's two."""

    def __init__(self, settings: config.Config, features: Sequence[int], embeddings: Tensor) -> None:
        super().__init__()
        words, width = embeddings.shape
        hidden = settings.captioner.hidden
        self.widths = [settings.video.dense, hidden, hidden]
        self.video = VideoBlock(settings.video, features, takes_maps=settings.gaze != "GL")
        self.embedding = nn.Embedding(words, width, _weight=embeddings.clone())
        self.lstm = nn.LSTMCell(width, hidden)
        self.dropout = nn.Dropout(settings.captioner.dropout)
        self.merge = nn.Linear(settings.video.dense + hidden, hidden)
        self.choice = nn.Linear(hidden, words)

    def start(self, features: Tensor, maps: Tensor) -> Tensor:
        return F.pad(self.video(features, maps), (0, sum(self.widths[1:])))

    def step(self, state: Tensor, word: Tensor) -> tuple[Tensor, Tensor]:
        """The log probability of each word after `word`, and the next state."""
        video, hidden, cell = torch.split(state, self.widths, 1)
        hidden, cell = self.lstm(self.embedding(word), (hidden, cell))
        merged = F.relu(self.merge(torch.cat([video, self.dropout(hidden)], 1)))
        return self.choice(self.dropout(merged)).log_softmax(1), torch.cat([video, hidden, cell], 1)

    def forward(self, features: Tensor, maps: Tensor, words: Tensor) -> Tensor:
        """Teacher forcing: the log probabilities after each of the true `words`."""
        state, scores = self.start(features, maps), []
        for word in words.unbind(1):
            score, state = self.step(state, word)
            scores.append(score)
        return torch.stack(scores, 1)
