"""The command `scanpath-train`."""

import argparse
import contextlib
import fcntl
import re
import sys
from collections.abc import Iterator
from pathlib import Path


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3})?", text.lower()):
        raise argparse.ArgumentTypeError("expected auto, cpu, cuda or cuda:N")
    return text.lower()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scanpath-train",
        description="Trains a captioner on data sets from `scanpath dataset build`, and "
        "exports it as a model package. "
        "Run again, it goes on where it stopped.",
        epilog="Exit status: 0 done, 1 failed while running, 2 bad usage, config or "
        "data, 130 stopped by Ctrl-C.",
    )
    add = parser.add_argument
    add(
        "config",
        nargs="?",
        default="default",
        metavar="CONFIG",
        help="a YAML file, or a preset: default, paper, one-frame",
    )
    add(
        "--data",
        action="append",
        metavar="DIR",
        help="a data set, instead of the config's; may be repeated (default: dataset)",
    )
    add("--out", type=Path, metavar="DIR", help="where the result goes (default: model, or evaluation)")
    add(
        "--work",
        type=Path,
        metavar="DIR",
        help="where checkpoints and cached features go (default: OUT.work)",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change one key of the config; may be repeated",
    )
    add(
        "--evaluate",
        action="store_true",
        help="leave out each recording in turn, and write tables and learning curves",
    )
    add("--device", type=_device, default="auto", help="auto, cpu, cuda or cuda:N")
    return parser


def _run(arguments: argparse.Namespace) -> None:
    from .config import load, parse
    from .messages import InputError

    config = load(arguments.config)
    for setting in arguments.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: a setting is written KEY=VALUE, such as captioner.epochs=20")
        config = config.changed({key.strip(): parse(value, "--set")}, "--set")
    config = config.changed({"data": arguments.data or config.data}, "--data")
    out = arguments.out or Path("evaluation" if arguments.evaluate else "model")

    # PyTorch takes seconds to load, so it comes after all that can be refused without it.
    from . import commands

    command = commands.evaluate if arguments.evaluate else commands.train
    with _claimed(out):
        work = arguments.work or Path(f"{out.resolve()}.work")
        command(config, out, work, commands.open_device(arguments.device))


@contextlib.contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """Keeps any other training from writing to `out` meanwhile."""
    from .messages import InputError

    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    path = out.with_name(f".{out.name}.lock")
    with path.open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another training is writing {out}; wait, or choose another --out") from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def main() -> int:
    arguments = _parser().parse_args()
    try:
        from .messages import InputError, TrainingError

        try:
            _run(arguments)
        except (InputError, TrainingError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 2 if isinstance(error, InputError) else 1
    except ModuleNotFoundError as error:
        print(
            f"error: {error}; training needs the package's extra, as in pip install './python[train]'",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        print("stopped; the same command goes on from the last whole epoch", file=sys.stderr)
        return 130
    return 0
