"""Runs the engine as a child process, and turns what it reports into progress, warnings and exceptions."""

import json
import os
import signal
import subprocess
import sys
import warnings
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from selectors import EVENT_READ, DefaultSelector
from typing import Any

from . import binary
from .errors import RunFailed, ScanpathError, ScanpathWarning
from .messages import Notice
from .progress import Bar

# Each line of standard error that is for this module has it before its JSON.
MARK = b"\x1e"
# Seconds that an interrupted run gets to finish its files.
GRACE = 10
BAD_INPUT = 2


def warn(notice: Notice) -> None:
    """In the name of the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(ScanpathWarning(notice), stacklevel=level)


class Engine:
    def __init__(self, arguments: Sequence[str], shows_progress: bool) -> None:
        self.arguments, self.shows_progress = arguments, shows_progress
        # What it has reported, by kind.
        self.reported: dict[str, list[Any]] = defaultdict(list)
        self._bar = Bar()
        self._last_printed = ""

    def _hear(self, line: bytes) -> None:
        printed, mark, report = line.partition(MARK)
        if printed or not mark:
            self._last_printed = (self._last_printed + printed.decode(errors="replace") + "\n")[-2000:]
            print(printed.decode(errors="replace"), file=sys.stderr)
        if not mark:
            return
        kind, value = json.loads(report)
        if kind == "warning":
            kind, value = "notice", {"time": 0.0, "level": "warning", "code": "", "node": None, "text": value}
        if kind != "progress":
            self.reported[kind].append(value)
        elif self.shows_progress:
            self._bar.show(*value)
        if kind == "notice" and value["level"] == "warning" and "count" not in value:
            warn(Notice(seq=len(self.reported[kind]), count=None, **value))

    def _warn_of_drops(self) -> None:
        """One warning for each kind, with its sum."""
        sums: dict[tuple[str, str], Notice] = {}
        for seq, fields in enumerate(self.reported["notice"], 1):
            if "count" in fields:
                words = fields["text"].replace(f" dropped {fields['count']} ", " dropped {} ", 1)
                first = sums.get((fields["code"], words), Notice(seq=seq, **fields | {"count": 0}))
                count = first.count + fields["count"]
                sums[fields["code"], words] = replace(
                    first, count=count, text=words.replace("{}", str(count), 1)
                )
        for notice in sums.values():
            warn(notice)

    def _read(self, process: subprocess.Popen[bytes]) -> Iterator[bytes]:
        assert process.stdout and process.stderr
        unfinished = b""
        with DefaultSelector() as pipes:
            for pipe in (process.stdout, process.stderr):
                pipes.register(pipe, EVENT_READ)
            while pipes.get_map():
                for key, _ in pipes.select():
                    if not (chunk := os.read(key.fd, 1 << 20)):
                        pipes.unregister(key.fd)
                    elif key.fileobj is process.stdout:
                        yield chunk
                    else:
                        *lines, unfinished = (unfinished + chunk).split(b"\n")
                        for line in lines:
                            self._hear(line)

    def output(self) -> Generator[bytes, None, None]:
        """Its standard output as it comes. If the caller leaves early, as by an interrupt, it is stopped."""
        try:
            command = [binary.find(), *self.arguments]
        except FileNotFoundError as error:
            raise ScanpathError("UNAVAILABLE", str(error)) from None
        environment = binary.environment() | {"SCANPATH_REPORTS_AS_JSON": "1"}
        pipe = subprocess.PIPE
        # In a group of its own it does not get a terminal's Ctrl-C too, which would be its second.
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=environment, process_group=0
        ) as process:
            try:
                yield from self._read(process)
                process.wait()
            finally:
                self._bar.close()
                _stop(process)
        self._warn_of_drops()
        if process.returncode:
            message = (
                "".join(self.reported["error"])
                or self._last_printed
                or f"the engine ended with {process.returncode}"
            )
            if process.returncode == BAD_INPUT:
                raise ScanpathError("INVALID_ARGUMENT", message)
            raise RunFailed("FAILED", message)


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        try:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=GRACE)
        except subprocess.TimeoutExpired:
            pass
        finally:
            process.kill()
