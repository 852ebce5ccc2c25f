"""What the client raises."""


class ScanpathError(Exception):
    """The server refused a call, or could not be reached. `code` is gRPC's, such as `NOT_FOUND`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return ": ".join(self.args)


class RunFailed(ScanpathError):
    """A run ended before its input did, and not on request. `code` is `FAILED` or `INTERRUPTED`."""
