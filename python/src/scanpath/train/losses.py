"""The papers' losses."""

import torch
import torch.nn.functional as F
from torch import Tensor

# Marks the places after a caption's end.
PADDING = -1
SMOOTHING = 0.1
TINY = 1e-8


def focal(scores: Tensor, targets: Tensor, alpha: float, gamma: float) -> Tensor:
    """The mean over words. `scores` are log probabilities, with one more axis than `targets`."""
    is_word = targets != PADDING
    right = scores[is_word].gather(1, targets[is_word][:, None])
    return (-alpha * (1 - right.exp()).clamp(min=TINY) ** gamma * right).mean()


def soft_dtw(costs: Tensor, gamma: float) -> Tensor:
    """Cuturi and Blondel's soft dynamic time warping, for each of a batch of [rows, columns] of costs."""
    batch, rows, columns = costs.shape
    # The table is filled by anti-diagonals, each indexed by row, with one row of border before the first.
    far = costs.new_full((batch, rows + 1), 1e30)
    before, last, row = F.pad(far[:, 1:], (1, 0)), far, torch.arange(rows, device=costs.device)
    for diagonal in range(rows + columns - 1):
        column = diagonal - row
        ways = torch.stack([before[:, :-1], last[:, :-1], last[:, 1:]])
        cells = costs[:, row, column.clamp(0, columns - 1)] - gamma * (-ways / gamma).logsumexp(0)
        cells = torch.where((column >= 0) & (column < columns), cells, far[:, 1:])
        before, last = last, torch.cat([far[:, :1], cells], 1)
    return last[:, -1]


def saliency(predicted: Tensor, real: Tensor) -> Tensor:
    """Mean squared error, KL divergence and soft-DTW. The first two skip frames with no real map."""
    predicted, real = predicted.flatten(2), real.flatten(2)
    has_map = real.sum(2) > 0
    count = has_map.sum().clamp(min=1)
    squared = (predicted - real).square().mean(2)[has_map].sum() / count
    ours, theirs = (F.normalize(maps[has_map], p=1) for maps in (predicted, real))
    divergence = F.kl_div((ours + TINY).log(), theirs, reduction="sum") / count
    # For the warping, such a frame is taken to be as predicted.
    filled = torch.where(has_map[:, :, None], real, predicted.detach())
    costs = (predicted[:, :, None] - filled[:, None]).square().sum(3)
    return squared + divergence + soft_dtw(costs, SMOOTHING).mean() / real.shape[1]
