"""Calls a server, and resumes subscriptions by itself."""

import ipaddress
import json
import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import grpc

from .errors import TRANSIENT, RunFailed, ScanpathError, ScanpathWarning
from .messages import Caption, Message, Notice, caption_of, message_of, notice_of
from .pushing import Clock, Pusher
from .runs import Recording, Run, outcome_name, run_of
from .v1 import scanpath_pb2 as pb
from .v1.scanpath_pb2_grpc import ScanpathStub

OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A connection that has died in silence is noticed.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_receive_message_length", -1),
    ("grpc.use_local_subchannel_pool", 1),
]
# A push that has no answer after this many seconds is given up.
PUSH_TIMEOUT = 5


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise ScanpathError(error.code().name, error.details() or "") from None


def _id(run: Run | str) -> str:
    return run if isinstance(run, str) else run.id


def _as_text(params: Mapping[str, object]) -> dict[str, str]:
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in params.items()}


def _warn(notice: Notice) -> None:
    if notice.level == "warning":
        # Past this function, `_follow` and the method that uses it is the user's loop.
        warnings.warn(ScanpathWarning(notice), stacklevel=4)


def _is_this_machine(target: str) -> bool:
    host = urlsplit(f"//{target}").hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def connect(
    address: str,
    *,
    token: str | None = None,
    tls: bool | str | Path | None = None,
    patience: float | None = 60,
    on_notice: Callable[[Notice], object] | None = _warn,
) -> "Client":
    """A client of the server at `address`, such as `127.0.0.1:50051` or `https://HOST:PORT`.

    `token` is by default SCANPATH_TOKEN. `tls` is True to trust the usual authorities, or else the file of
    a certificate to trust. Another machine is reached without TLS only if it is False. A subscription gives
    up when the server has been out of reach for `patience` seconds, or with None never.

    Each subscription passes its run's notices to `on_notice`. By default, warnings and drops become a
    `ScanpathWarning`. With None they are not fetched.
    """
    target = address.removeprefix("http://").removeprefix("https://").rstrip("/")
    if tls or address.startswith("https://"):
        trusted = None if tls is None or isinstance(tls, bool) else Path(tls).read_bytes()
        channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(trusted), OPTIONS)
    elif tls is None and not _is_this_machine(target):
        raise ScanpathError(
            "INVALID_ARGUMENT",
            f"the token and any pictures would go to {target} unencrypted; write https://{target}, "
            "or give tls=False if something else encrypts them",
        )
    else:
        channel = grpc.insecure_channel(target, OPTIONS)
    return Client(channel, token or os.environ.get("SCANPATH_TOKEN"), patience, on_notice)


class Client:
    """Made by `connect`. Where a method takes a run, it is a `Run` or its id, and none means the only run."""

    def __init__(
        self,
        channel: grpc.Channel,
        token: str | None,
        patience: float | None,
        on_notice: Callable[[Notice], object] | None = _warn,
    ) -> None:
        self._channel, self._patience, self._on_notice = channel, patience, on_notice
        self._stub: Any = ScanpathStub(channel)  # type: ignore[no-untyped-call]
        self._metadata = [("authorization", f"Bearer {token.strip()}")] if token else []

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: str, request: object, timeout: float | None = None) -> Any:
        with _refusals():
            return getattr(self._stub, method)(request, metadata=self._metadata, timeout=timeout)

    def recordings(self) -> list[Recording]:
        listed = self._call("ListRecordings", pb.ListRecordingsRequest()).recordings
        return [Recording(one.name, tuple(one.streams)) for one in listed]

    def graphs(self) -> list[str]:
        return list(self._call("ListRecordings", pb.ListRecordingsRequest()).graphs)

    def start(
        self,
        graph: str,
        recording: str = "",
        *,
        speed: float | None = None,
        start: float | None = None,
        end: float | None = None,
        paused: bool = False,
        push: Sequence[str] = (),
        params: Mapping[str, object] | None = None,
    ) -> Run:
        """With no `speed`, it runs as fast as it can. `params` are those that the graph lets clients set.

        `push` names the sources, such as `["gaze"]`, that take their messages from `Client.push`.
        """
        request = pb.StartRunRequest(
            graph=graph,
            recording=recording,
            speed=speed,
            start=start,
            end=end,
            paused=paused,
            push=[push] if isinstance(push, str) else push,
            params=_as_text(params or {}),
        )
        return run_of(self._call("StartRun", request).run)

    def set_params(
        self, params: Mapping[str, object], run: Run | str = "", *, time: float | None = None
    ) -> float:
        """Changes a running graph's parameters for the messages that start at `time` or later.

        By default that is as soon as it can be. It returns the time.
        """
        request = pb.SetParamsRequest(run=_id(run), params=_as_text(params), time=time)
        return float(self._call("SetParams", request).time)

    def _control(self, run: Run | str, action: pb.Action) -> Run:
        return run_of(self._call("ControlRun", pb.ControlRunRequest(run=_id(run), action=action)).run)

    def pause(self, run: Run | str = "") -> Run:
        return self._control(run, pb.ACTION_PAUSE)

    def resume(self, run: Run | str = "") -> Run:
        return self._control(run, pb.ACTION_RESUME)

    def stop(self, run: Run | str = "") -> Run:
        return self._control(run, pb.ACTION_STOP)

    def run(self, run: Run | str = "") -> Run:
        return run_of(self._call("GetRun", pb.GetRunRequest(run=_id(run))).run)

    def runs(self) -> list[Run]:
        """The newest first."""
        runs, token = [], ""
        while True:
            page = self._call("ListRuns", pb.ListRunsRequest(page_token=token))
            runs += [run_of(run) for run in page.runs]
            if not (token := page.next_page_token):
                return runs

    def push(self, run: Run | str = "", *, clock: Clock = "own") -> Pusher:
        """What sends frames, sound, gaze, signals, events and records to the sources that have `push: true`.

        With the `own` clock, times count from any moment, and all keep their places against one another.
        """
        # An empty push waits until the run has loaded its models, and fails if it takes none.
        chosen = self.run(run).id
        self._call("Push", pb.PushRequest(run=chosen))
        return Pusher(
            lambda request: self._call("Push", request, PUSH_TIMEOUT), chosen, clock, self._patience
        )

    def _follow(
        self, method: str, request: pb.SubscribeRequest | pb.SubscribeCaptionsRequest
    ) -> Iterator[Any]:
        """All that the server sends before the end, over as many connections as it takes."""
        lost_at = None
        if self._on_notice:
            request.notices_after_seq = 0
        while True:
            call = getattr(self._stub, method)(request, metadata=self._metadata)
            try:
                with _refusals():
                    for sent in call:
                        lost_at, request.run = None, sent.run
                        if sent.HasField("end"):
                            if sent.end.outcome in (pb.OUTCOME_COMPLETED, pb.OUTCOME_STOPPED):
                                return
                            raise RunFailed(outcome_name(sent.end.outcome), sent.end.error)
                        if self._on_notice and sent.HasField("notice") and not getattr(sent, "seq", 0):
                            request.notices_after_seq = sent.notice.seq
                            self._on_notice(notice_of(sent.notice))
                            continue
                        request.after_seq = max(
                            request.after_seq, getattr(sent, "seq", 0), sent.caption.seq, sent.gap.last_seq
                        )
                        yield sent
                raise ScanpathError("UNAVAILABLE", "the stream closed early")
            except ScanpathError as error:
                # The place that this client had may not have been freed yet.
                is_transient = error.code in TRANSIENT or (
                    error.code == "RESOURCE_EXHAUSTED" and lost_at is not None
                )
                pause, lost_at = (0.1, lost_at) if lost_at else (0, time.monotonic())
                if not is_transient or (
                    self._patience is not None and time.monotonic() - lost_at > self._patience
                ):
                    raise
                time.sleep(pause)
            finally:
                call.cancel()

    def captions(self, run: Run | str = "", *, after_seq: int = 0, stream: str = "") -> Iterator[Caption]:
        """Each caption once and in order, until the run ends. If it failed, RunFailed follows the last."""
        request = pb.SubscribeCaptionsRequest(run=_id(run), after_seq=after_seq, stream=stream)
        for sent in self._follow("SubscribeCaptions", request):
            if sent.HasField("caption"):
                yield caption_of(sent.caption, sent.run)
            elif sent.HasField("gap"):
                warnings.warn(
                    f"the server no longer has captions {sent.gap.first_seq} to {sent.gap.last_seq}",
                    stacklevel=2,
                )

    def subscribe(
        self, stream: str, run: Run | str = "", *, after_seq: int = 0, maps: bool = True, jpeg: bool = False
    ) -> Iterator[Message]:
        """The same for any stream. A `Gap` stands for messages that the server did not keep.

        With `jpeg`, frames come with their pixels, which the server keeps only from now on.
        """
        request = pb.SubscribeRequest(
            run=_id(run), after_seq=after_seq, stream=stream, omit_maps=not maps, jpeg=jpeg
        )
        for sent in self._follow("Subscribe", request):
            if (message := message_of(sent)) is not None:
                yield message
