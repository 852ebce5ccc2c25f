"""The training loop that every stage shares: Adam, early stopping, checkpoints and resuming."""

import csv
import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .config import Fit
from .data import Clip, digest
from .messages import InputError, TrainingError, note, progress

History = list[dict[str, float]]


def seed_with(*parts: object) -> None:
    torch.manual_seed(int(digest(*parts), 16))


def batches(clips: Sequence[Clip], size: int) -> Iterator[Sequence[Clip]]:
    return (clips[start : start + size] for start in range(0, len(clips), size))


@dataclass
class Stage:
    """One module to train. With no validation clips, it is judged on its training clips."""

    name: str
    module: nn.Module
    settings: Fit
    train: Sequence[Clip]
    validation: Sequence[Clip]

    def loss(self, clips: Sequence[Clip]) -> Tensor:
        raise NotImplementedError

    def epoch(self, history: History) -> Sequence[Clip]:
        """The next pass's clips, in order."""
        return [self.train[index] for index in torch.randperm(len(self.train))]

    def review(self, history: History) -> dict[str, float]:
        """Further figures for the pass that has just ended."""
        return {}

    def begin_training(self) -> None:
        self.module.train()


def _rate(settings: Fit, done: float) -> float:
    """`done` is the share of all epochs."""
    if settings.schedule == "constant":
        return settings.learning_rate
    return settings.learning_rate * min(1, 0.1 + 18 * done) * (1 + math.cos(math.pi * done)) / 2


def _run_epoch(stage: Stage, optimiser: torch.optim.Optimizer, history: History) -> dict[str, float]:
    settings, clips, total = stage.settings, stage.epoch(history), 0.0
    stage.begin_training()
    for index, batch in enumerate(progress(list(batches(clips, settings.batch)), "epoch")):
        done = (len(history) + index * settings.batch / len(clips)) / settings.epochs
        optimiser.param_groups[0]["lr"] = _rate(settings, done)
        optimiser.zero_grad()
        loss = stage.loss(batch)
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(stage.module.parameters(), 5)
        optimiser.step()
        total += loss.item() * len(batch)
    stage.module.eval()
    held = stage.validation or stage.train
    with torch.no_grad():
        judged = sum(stage.loss(batch).item() * len(batch) for batch in batches(held, settings.batch)) / len(
            held
        )
        if not math.isfinite(total + judged):
            raise TrainingError(
                f"the loss of the {stage.name} is no longer a number; lower its `learning_rate`"
            )
        return {
            "epoch": len(history) + 1,
            "training": total / len(clips),
            "validation": judged,
            **stage.review(history),
        }


def _load(path: Path, module: nn.Module) -> dict[str, Any]:
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu")
        module.load_state_dict(state.get("last", state["best"]))
    except (RuntimeError, EOFError, OSError, KeyError, pickle.UnpicklingError):
        raise InputError(
            f"{path}: the checkpoint is damaged, or of another version; delete it to train that stage again"
        ) from None
    return state


def _save(folder: Path, state: dict[str, Any]) -> None:
    with (folder / "history.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(state["history"][0]))
        table.writeheader()
        table.writerows(state["history"])
    with (folder / "partial.pt").open("wb") as file:
        torch.save(state, file)
    (folder / "partial.pt").replace(folder / "checkpoint.pt")


def fit(stage: Stage, folder: Path, seed: int) -> None:
    """Trains on from the checkpoint in `folder`, and leaves the module with its best weights."""
    settings, module = stage.settings, stage.module
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=settings.weight_decay, fused=True)
    folder.mkdir(parents=True, exist_ok=True)
    state = (
        _load(folder / "checkpoint.pt", module) if (folder / "checkpoint.pt").exists() else {"history": []}
    )
    history: History = state["history"]
    if "last" in state:
        note(f"{stage.name}: resuming after epoch {len(history)}")
        optimiser.load_state_dict(state["optimiser"])
    is_done = bool(history) and "last" not in state
    for epoch in progress(range(len(history), 0 if is_done else settings.epochs), stage.name):
        # So that a run that was resumed draws what an unbroken one would.
        seed_with(seed, stage.name, epoch)
        history.append(_run_epoch(stage, optimiser, history))
        best = min(history, key=lambda row: row["validation"])
        weights = {name: value.detach().clone() for name, value in module.state_dict().items()}
        state = {"history": history, "best": weights if best is history[-1] else state["best"]}
        is_done = len(history) in (settings.epochs, best["epoch"] + settings.patience)
        _save(folder, state if is_done else {**state, "last": weights, "optimiser": optimiser.state_dict()})
        if is_done:
            note(
                f"{stage.name}: {len(history)} epochs; the best was {best['epoch']}, with a "
                f"loss of {best['validation']:.4f}"
            )
            break
    module.load_state_dict(state["best"])
    module.eval()
