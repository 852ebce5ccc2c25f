"""Blocks A, B and C. Features are [clips, frames, channels, rows, columns], and maps lack the channels."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import config


def each_frame(layer: nn.Module, clips: Tensor) -> Tensor:
    result: Tensor = layer(clips.flatten(0, 1))
    return result.unflatten(0, clips.shape[:2])  # type: ignore[no-any-return, no-untyped-call]


def attend(features: Tensor, maps: Tensor) -> Tensor:
    """Block C. A frame with no map has zeros, and so keeps its features."""
    return maps[:, :, None] * features + features


class Reduce(nn.Module):
    """Fewer channels, whose mean is 1 in every cell. A map then shows plainly in what block C makes of them."""

    def __init__(self, given: int, wanted: int) -> None:
        super().__init__()
        self.scale = nn.BatchNorm2d(given, affine=False)
        self.mix = nn.Conv2d(given, wanted, 1)

    def forward(self, features: Tensor) -> Tensor:
        mixed = self.mix(self.scale(features)).permute(0, 2, 3, 1)
        return F.layer_norm(mixed, mixed.shape[-1:]).permute(0, 3, 1, 2) + 1


class ConvLSTM(nn.Module):
    def __init__(self, given: int, channels: int) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(given, 4 * channels, 3, padding=1)
        self.from_state = nn.Conv2d(channels, 4 * channels, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> list[Tensor]:
        """The hidden state after each frame."""
        states: list[Tensor] = []
        for gates in each_frame(self.from_input, features).unbind(1):
            admit, keep, show, fresh = (gates + self.from_state(states[-1]) if states else gates).chunk(4, 1)
            fresh = admit.sigmoid() * fresh.tanh()
            if not states:
                cell = fresh
            else:
                # The 1 makes it begin by remembering.
                cell = (keep + 1).sigmoid() * cell + fresh
            states.append(show.sigmoid() * cell.tanh())
        return states


class VideoBlock(nn.Module):
    """Block A from the CNN's features on, with block C inside. With one frame it has no ConvLSTM."""

    def __init__(self, settings: config.Video, features: Sequence[int]) -> None:
        super().__init__()
        frames, channels, rows, columns = features
        self.reduce = Reduce(channels, settings.reduce) if settings.reduce else nn.Identity()
        channels = settings.reduce or channels
        self.recurrent = ConvLSTM(channels, settings.channels) if frames > 1 else None
        channels = settings.channels if frames > 1 else channels
        self.flattens = settings.pool == "flatten"
        self.dense = nn.Linear(channels * (rows * columns if self.flattens else 1), settings.dense)

    def forward(self, features: Tensor, maps: Tensor | None = None) -> Tensor:
        features = each_frame(self.reduce, features)
        features = features if maps is None else attend(features, maps)
        last = features[:, 0] if self.recurrent is None else self.recurrent(features)[-1]
        return F.relu(self.dense(last.flatten(1) if self.flattens else last.amax((2, 3))))


class Captioner(nn.Module):
    """Block B, joined to block A. Its state is the video vector, then the LSTM's two."""

    def __init__(self, settings: config.Config, features: Sequence[int], embeddings: Tensor) -> None:
        super().__init__()
        words, width = embeddings.shape
        hidden = settings.captioner.hidden
        self.widths = [settings.video.dense, hidden, hidden]
        self.video = VideoBlock(settings.video, features)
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
