"""Runs a user's function for the `python` operator. The engine holds this text, so nothing need be installed."""

from __future__ import annotations

import sys

# The current folder, whose files must not stand in for the modules below.
sys.path[:] = [folder for folder in sys.path if folder]

import contextlib
import faulthandler
import fcntl
import functools
import importlib.util
import json
import math
import mmap
import os
import signal
import socket
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

SOCKET, MEMORY, LIFELINE = map(int, sys.argv[1:])
TYPES = {"pixels": "u1", "map": "f4", "maps": "f4", "sound": "f4"}
LINK = socket.socket(fileno=SOCKET).makefile("rwb")
# The user's own threads may read arrays too.
TALKING = threading.RLock()


def send(reply: object, flush: bool = True) -> None:
    with TALKING:
        LINK.write(json.dumps(reply).encode() + b"\n")
        if flush:
            LINK.flush()


class Pool:
    """Parts of the shared memory. One is used again only when no array looks at it any more."""

    def __init__(self) -> None:
        self.free: dict[int, list[tuple[int, mmap.mmap]]] = {}
        self.length = 0
        # Where each part is in this process, and in the shared memory.
        self.offsets: dict[int, int] = {}
        # The pictures that the engine still looks at, by their offsets.
        self.lent: dict[int, list[Any]] = {}

    def take(self, shape: list[int], dtype: str) -> tuple[int, Any]:
        import numpy as np

        count = math.prod(shape)
        length = max(1 << (count * np.dtype(dtype).itemsize).bit_length(), mmap.ALLOCATIONGRANULARITY)
        free = self.free.setdefault(length, [])
        if not free:
            os.ftruncate(MEMORY, self.length + length)
            free.append((self.length, mmap.mmap(MEMORY, length, offset=self.length)))
            self.length += length
        offset, part = free.pop()
        # Every view of an array keeps this one alive.
        whole = np.frombuffer(part, dtype, count)
        weakref.finalize(whole, free.append, (offset, part))
        self.offsets[whole.ctypes.data] = offset
        return offset, whole.reshape(shape)

    def lend(self, picture: Any) -> int:
        """Gives the offset of `picture`, or of a copy unless it is in shared memory and cannot change."""
        offset = self.offsets.get(picture.ctypes.data)
        if offset is None or picture.flags.writeable or not picture.flags.c_contiguous:
            offset, copy = self.take(picture.shape, "u1")
            copy[...] = picture
            picture = copy
        self.lent.setdefault(offset, []).append(picture)
        return offset


POOL = Pool()


class Message:
    """Its attributes are the message's JSON fields and its arrays, which are made when they are first read."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.type = request["type"]
        self.__dict__.update(request["fields"])
        self._shapes = request["arrays"]
        for name in ["gaze", "words"] if request["type"] != "record" else []:
            if name in self.__dict__:
                self.__dict__[name] = [SimpleNamespace(**item) for item in self.__dict__[name]]

    def __getattr__(self, name: str) -> Any:
        shapes = self.__dict__.get("_shapes", {})
        if name not in shapes:
            known = ", ".join(known for known in [*self.__dict__, *shapes] if not known.startswith("_"))
            raise AttributeError(f"this message has no `{name}`; it has {known}")
        array = None
        if shapes[name]:
            with TALKING:
                if name in self.__dict__:
                    return self.__dict__[name]
                offset, array = POOL.take(shapes[name], TYPES[name])
                send({"fill": {"array": name, "offset": offset}})
                LINK.readline()
                array.flags.writeable = False
                self.__dict__[name] = array
        return array

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __getstate__(self) -> dict[str, Any]:
        """All of it, for a copy or for a message that outlives its call."""
        return {**{name: self[name] for name in self._shapes}, **self.__dict__}

    def __repr__(self) -> str:
        return f"<{self.type} {self.seq} of `{self.stream}` at {self.start:.3f} s>"


def plain(value: Any) -> Any:
    """As JSON can hold it. NaN and infinity become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    if isinstance(value, dict):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def send_frame(result: Any, message: Message | None) -> None:
    if result is message:
        return send({"frame": None}, flush=False)
    if getattr(result, "dtype", None) != "u1" or result.shape[2:] != (3,):
        raise TypeError("return the frame itself, or a NumPy array of uint8 [height, width, 3], or None")
    with TALKING:
        send({"frame": [POOL.lend(result), *result.shape[:2]]}, flush=False)


def deliver(results: Any, message: Message | None, emits: str) -> None:
    for result in results if isinstance(results, (list, tuple, Iterator)) else [results]:
        if result is not None and emits == "frames":
            send_frame(result, message)
        elif result is not None:
            send({"emit": plain(result)}, flush=False)


def load(task: dict[str, Any]) -> tuple[Callable[[Message], Any], Callable[[], Any] | None]:
    """What to call with each message, and what after the last."""
    if script := task["script"]:
        sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
        spec = importlib.util.spec_from_file_location(os.path.basename(script).removesuffix(".py"), script)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(spec.name, module)
        spec.loader.exec_module(module)
    else:
        sys.path.insert(0, os.path.abspath(task["folder"]))
        module = importlib.import_module(task["module"])
    target = getattr(module, task["name"])
    if not isinstance(target, type):
        return functools.partial(target, **task["args"]), None
    instance = target(**task["args"])
    if not callable(instance):
        raise TypeError(f"the class {task['name']} needs a method __call__(self, message)")
    return instance, getattr(instance, "finish", None)


def serve() -> None:
    task = json.loads(LINK.readline())
    call, finish = load(task)
    send({"ready": {"finishes": finish is not None}})
    for line in LINK:
        request = json.loads(line)
        for offset in request.get("returned", []):
            POOL.lent[offset].pop()
        if request["type"] == "finish":
            deliver(finish and finish(), None, task["emits"])
        else:
            message = Message(request)
            deliver(call(message), message, task["emits"])
            kept = weakref.ref(message)
            del message
            # The engine lets go of it now, so one that the user has kept needs its arrays.
            if survivor := kept():
                survivor.__getstate__()
        send("done")


def die_with_the_engine() -> None:
    """Has the kernel signal this whole process group when the pipe closes, even if Python is stuck."""
    fcntl.fcntl(LIFELINE, fcntl.F_SETOWN, -os.getpgrp())
    if sys.platform == "linux":
        fcntl.fcntl(LIFELINE, getattr(fcntl, "F_SETSIG", 10), signal.SIGKILL)
    fcntl.fcntl(LIFELINE, fcntl.F_SETFL, os.O_ASYNC)


def main() -> None:
    die_with_the_engine()
    faulthandler.enable()
    sys.argv[1:], sys.dont_write_bytecode = [], True
    # A process outside the terminal's own group could else be stopped for printing.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    try:
        serve()
    except BaseException as error:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith("<")]
        with contextlib.suppress(OSError):
            send({"error": "".join(report.format())[-100_000:]})


main()
