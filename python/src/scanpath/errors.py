"""What the package raises."""

from typing import TYPE_CHECKING

from .messages import Notice

if TYPE_CHECKING:
    from .results import Result

# The codes that a connection which breaks can give.
TRANSIENT = {"UNAVAILABLE", "INTERNAL", "UNKNOWN", "CANCELLED"}


class ScanpathError(Exception):
    """The engine refused something, or could not be reached. `code` is gRPC's, such as `NOT_FOUND`."""

    # From `run` and `batch`: what had been made by then.
    result: "Result | None" = None

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return ": ".join(self.args)


class RunFailed(ScanpathError):
    """A run ended before its input did, and not on request. `code` is `FAILED` or `INTERRUPTED`."""


class ScanpathWarning(UserWarning):
    """A run has warned of something, or dropped something. `notice` has its code, node, time and count."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)
        self.notice = notice

    def __str__(self) -> str:
        return self.notice.text
