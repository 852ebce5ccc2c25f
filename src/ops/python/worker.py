"""Runs a user's code for the `python` operator. The engine holds this text, so nothing is installed."""

from __future__ import annotations

import sys

# The current folder, whose files must not stand in for the modules below.
sys.path[:] = [folder for folder in sys.path if folder]

import contextlib
import faulthandler
import fcntl
import functools
import hashlib
import importlib.util
import json
import math
import mmap
import os
import signal
import socket
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from types import GeneratorType, SimpleNamespace
from typing import Any

SOCKET, MEMORY, LIFELINE = map(int, sys.argv[1:])
TYPES = {"pixels": "u1", "map": "f4", "maps": "f4", "sound": "f4"}
# For each kind that is an array: its name, its type, its number of axes, and how a message asks for it.
ARRAYS = {
    "frames": ("pixels", "u1", 3, "the frame itself, or a NumPy array of uint8 [height, width, 3]"),
    "windows": ("pixels", "u1", 4, "the window itself, or a NumPy array of uint8 [frames, height, width, 3]"),
    "audio": ("sound", "f4", 1, "the sound itself, or a NumPy array of floats [samples]"),
}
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
        # The arrays that the engine still looks at, by their offsets.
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

    def lend(self, array: Any, dtype: str) -> int:
        """Gives the offset of `array`, or of a copy unless it is in shared memory and cannot change."""
        offset = self.offsets.get(array.ctypes.data)
        if offset is None or array.flags.writeable or not array.flags.c_contiguous or array.dtype != dtype:
            offset, copy = self.take(array.shape, dtype)
            copy[...] = array
            array = copy
        self.lent.setdefault(offset, []).append(array)
        return offset

    def fetch(self, name: str, shape: list[int], view: str | None = None) -> Any:
        """Has the engine make an array of the current message."""
        offset, array = self.take(shape, TYPES[name])
        send({"fill": {"array": name, "view": view, "offset": offset}})
        LINK.readline()
        array.flags.writeable = False
        return array


POOL = Pool()


class Message:
    """Its attributes are the message's JSON fields and its arrays, which are made when first read."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.type = request["type"]
        self.__dict__.update(request["fields"])
        self._shapes, self._view_shapes = request["arrays"], request["views"]
        self._views: dict[str, Any] = {}
        fields = self.__dict__ if request["type"] != "record" else {}
        for name in fields.keys() & {"gaze", "words"}:
            fields[name] = [SimpleNamespace(**item) for item in fields[name]]
        for name in fields.keys() & {"signals", "events"}:
            fields[name] = {key: [SimpleNamespace(**one) for one in all] for key, all in fields[name].items()}

    def __getattr__(self, name: str) -> Any:
        shapes = self.__dict__.get("_shapes", {})
        if name not in shapes:
            known = ", ".join(known for known in [*self.__dict__, *shapes] if not known.startswith("_"))
            raise AttributeError(f"this message has no `{name}`; it has {known}")
        with TALKING:
            if shapes[name] and name not in self.__dict__:
                self.__dict__[name] = POOL.fetch(name, shapes[name])
        return self.__dict__.get(name)

    def view_pixels(self, camera: str) -> Any:
        """The picture that another camera showed at this frame's start, or None if it showed none."""
        with TALKING:
            if self.views[camera] is not None and camera not in self._views:
                self._views[camera] = POOL.fetch("pixels", self._view_shapes[camera], camera)
        return self._views.get(camera)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __getstate__(self) -> dict[str, Any]:
        """All of it, for a copy or for a message that outlives its call."""
        for camera in self._view_shapes:
            self.view_pixels(camera)
        return {**{name: self[name] for name in self._shapes}, **self.__dict__}

    def __repr__(self) -> str:
        return f"<{self.type} {self.seq} of `{self.stream}` at {self.start:.3f} s>"


def fields_of(message: Message) -> dict[str, Any]:
    """A message as a result, with whatever the user has changed in it."""
    own = {"type", "stream", "seq", *message._shapes}
    fields = {name: value for name, value in vars(message).items() if name not in own and name[0] != "_"}
    if message.type == "caption" and " ".join(word.text for word in message.words) != message.text:
        del fields["words"]
    return fields


def plain(value: Any) -> Any:
    """As JSON can hold it. NaN and infinity become null."""
    if isinstance(value, Message):
        value = fields_of(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    if isinstance(value, dict):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def send_array(result: Any, message: Message | None, emits: str) -> None:
    if result is message and message and message.type == emits.removesuffix("s"):
        return send("input", flush=False)
    name, dtype, axes, advice = ARRAYS[emits]
    fields = dict(result) if isinstance(result, dict) else {name: result}
    array = fields.pop(name, None)
    if getattr(array, "ndim", None) != axes or not (
        array.dtype.kind == "f" if name == "sound" else array.dtype == dtype and array.shape[-1] == 3
    ):
        raise TypeError(f"return {advice}, or a dict that has such an array as `{name}`, or None")
    with TALKING:
        lent = {"fields": plain(fields), "shape": array.shape, "offset": POOL.lend(array, dtype)}
        send({"array": lent}, flush=False)


def deliver(results: Any, message: Message | None, emits: str) -> None:
    for result in results if isinstance(results, (list, tuple, Iterator)) else [results]:
        if result is not None and emits in ARRAYS:
            send_array(result, message, emits)
        elif result is not None:
            send({"emit": plain(result)}, flush=False)


def load(task: dict[str, Any]) -> Any:
    """The function or class that the node names."""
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
    return getattr(module, task["name"])


def describe(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith("<")]
    return "".join(report.format())[-100_000:]


def requests() -> Iterator[dict[str, Any]]:
    for line in LINK:
        request = json.loads(line)
        for offset in request["returned"]:
            POOL.lent[offset].pop()
        yield request


def attempt(step: Callable[[], None]) -> object:
    """Does one call's work, and gives the reply that ends the call."""
    try:
        step()
    except Exception as error:
        return {"raised": describe(error)}
    return "done"


def serve_source(made: Any, emits: str) -> None:
    source, end = iter(made), object()
    send({"ready": {"finishes": False}})
    try:
        for _ in requests():
            result = next(source, end)
            if result is end:
                return send("exhausted")
            if isinstance(result, (list, tuple)):
                raise TypeError("a source yields one result at a time")
            send(attempt(functools.partial(deliver, result, None, emits)))
    finally:
        if isinstance(source, GeneratorType):
            source.close()


def serve_calls(call: Callable[[Message], Any], finish: Callable[[], Any] | None, emits: str) -> None:
    def answer(message: Message) -> None:
        deliver(call(message), message, emits)

    send({"ready": {"finishes": finish is not None}})
    for request in requests():
        if request["type"] == "finish":
            send(attempt(lambda: deliver(finish and finish(), None, emits)))
            continue
        message = Message(request)
        reply, kept = attempt(functools.partial(answer, message)), weakref.ref(message)
        del message
        # The engine lets go of it now, so one that the user has kept needs its arrays.
        if survivor := kept():
            survivor.__getstate__()
        send(reply)


def list_imports(path: str, script: str | None) -> None:
    """Tells a batch of each module that is run from now on, unless it is an installed one."""
    installed = (os.path.dirname(os.__file__) + os.sep, f"{os.sep}site-packages", f"{os.sep}dist-packages")
    here, own = os.getcwd() + os.sep, script and os.path.abspath(script)

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "exec":
            return
        file = os.path.abspath(getattr(arguments[0], "co_filename", ""))
        if file != own and not any(part in file for part in installed) and os.path.isfile(file):
            with open(file, "rb") as code, open(path, "a") as listed:
                line = {
                    "path": file[len(here) :] if file.startswith(here) else file,
                    "sha256": hashlib.sha256(code.read()).hexdigest(),
                }
                listed.write(json.dumps(line) + "\n")

    sys.addaudithook(hear)


def serve() -> None:
    task = json.loads(LINK.readline())
    if path := os.environ.get("SCANPATH_IMPORTS"):
        list_imports(path, task["script"])
    target, emits = load(task), task["emits"]
    if task["is_source"]:
        return serve_source(target(**task["args"]), emits)
    if not isinstance(target, type):
        return serve_calls(functools.partial(target, **task["args"]), None, emits)
    instance = target(**task["args"])
    if not callable(instance):
        raise TypeError(f"the class {task['name']} needs a method __call__(self, message)")
    serve_calls(instance, getattr(instance, "finish", None), emits)


def send_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    send({"warning": f"{category.__name__}: {message}"[:10_000]}, flush=False)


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
    signal.signal(signal.SIGINT, signal.default_int_handler)
    warnings.showwarning = send_warning
    try:
        serve()
    except BaseException as error:
        with contextlib.suppress(OSError):
            send({"error": describe(error)})


main()
