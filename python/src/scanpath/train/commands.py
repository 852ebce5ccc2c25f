"""The two things that `scanpath-train` does."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from . import curves, data, evaluation, splits, tables
from .config import Config
from .export import export, replaced_files
from .messages import InputError, note
from .training import Training


def open_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu":
        if int(name.partition(":")[2] or 0) >= torch.cuda.device_count():
            raise InputError(f"cannot use {name}: PyTorch sees {torch.cuda.device_count()} GPUs")
        # So that a seed decides the result here too.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.backends.cuda.enable_mem_efficient_sdp(False)
        torch.backends.cuda.enable_flash_sdp(False)
        torch.backends.cuda.enable_cudnn_sdp(False)
    note(f"device: {name}")
    return torch.device(name)


@contextmanager
def _alone_in(work: Path) -> Iterator[None]:
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another scanpath-train is using {work}; wait for it, or choose another --work"
            ) from None
        yield


def train(config: Config, out: Path, work: Path, device: torch.device) -> None:
    replaced_files(out)
    clips, _ = splits.kept_back(data.read(config.data), config.evaluation.keep_back)
    with _alone_in(work):
        training = Training(config, clips, work, device)
        model = training.run()
        curves.draw([model.stages], work / "curves.png")
    recordings = len({clip.recording for clip in training.train})
    sets = ", ".join(folder.resolve().name for folder in config.data)
    weights = "pretrained" if config.backbone.pretrained else "random"
    about = (
        f"Trained on {len(training.train)} clips of {recordings} recordings ({sets}), from {weights} "
        f"weights of {config.backbone.name}. Not for clinical use."
    )
    export(model, out, about, training.train)
    note(f"wrote the model package {out}, and its learning curves {work / 'curves.png'}")
    note(f"run it with: scanpath run ultrasound RECORDING --set captions.model={out.resolve()}")


def evaluate(config: Config, out: Path, work: Path, device: torch.device) -> None:
    with _alone_in(work):
        trials = evaluation.evaluate(config, work, device)
    out.mkdir(parents=True, exist_ok=True)
    print(tables.write(trials, config.data[0], out), end="")
    for variant in dict.fromkeys(trial.variant for trial in trials):
        runs = [trial.stages for trial in trials if trial.variant == variant]
        curves.draw(runs, out / f"curves-{tables.file_name(variant)}.png")
    note(f"wrote tables, scores, captions and learning curves to {out}")
