"""What the user sees besides results."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


class InputError(Exception):
    """The command line, the config or a data set is wrong."""


class TrainingError(Exception):
    """Something failed while running."""


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def warn(message: str) -> None:
    note(f"warning: {message}")


def progress(items: Iterable[T], label: str) -> Iterable[T]:
    """A bar that shows on terminals only, and goes away at the end."""
    return tqdm(items, label, leave=False, disable=None)
