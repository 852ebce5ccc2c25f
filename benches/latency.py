"""How long live gaze takes to reach a gRPC subscriber, beside a bare pylsl relay; and a visit's onset."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pylsl
import scanpath
from measure import PEERS, ROOT, SCANPATH
from scanpath.v1.scanpath_pb2 import GetRunRequest

os.environ["LSLAPICFG"] = str(ROOT / "tests/support/lsl_api.cfg")
SECONDS = 20
GAZE_RATE, FRAME_RATE = 200, 30
ALIGNED = "aligned: { op: align, in: { frames: video, gaze: gaze } }"
PUSHED = f"video: {{ op: video, push: true }}, gaze: {{ op: gaze, push: true }}, {ALIGNED}"
CAMERA = f"videotestsrc is-live=true pattern=ball ! video/x-raw,format=I420,width=1280,height=720,framerate={FRAME_RATE}/1"
OVER_LSL = (
    f"video: {{ op: video, pipeline: '{CAMERA}' }}, gaze: {{ op: gaze, path: 'lsl://bench-gaze' }}, {ALIGNED}"
)
PICTURE = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)


@contextmanager
def serving(out: Path, *arguments: str | Path) -> Iterator[scanpath.Client]:
    command = [SCANPATH, "run", *arguments, "--listen", "0", "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr
        try:
            yield scanpath.connect(run.stderr.readline().split()[2], on_notice=None, patience=0)
        finally:
            run.kill()


def graph(out: Path, nodes: str) -> Path:
    (out / "graph.yaml").write_text(f"{{ version: 1, nodes: {{ {nodes} }} }}")
    return out / "graph.yaml"


def every(rate: float, send: Callable[[float], object]) -> threading.Thread:
    """Calls `send` with the seconds since its start, on a thread."""

    def work() -> None:
        began = time.monotonic()
        for number in range(int(SECONDS * rate)):
            time.sleep(max(0, began + number / rate - time.monotonic()))
            send(number / rate)

    thread = threading.Thread(target=work)
    thread.start()
    return thread


def gaze_delays(client: scanpath.Client) -> list[float]:
    """From each sample's sending, which is in its `pupil`, to its frame's arrival."""
    delays: list[float] = []
    for frame in client.subscribe("aligned"):
        now = time.monotonic()
        if isinstance(frame, scanpath.Frame):
            delays += [now - sample.pupil for sample in frame.gaze if sample.pupil]
        if len(delays) > (SECONDS - 1) * GAZE_RATE:
            break
    return delays


def outlet() -> pylsl.StreamOutlet:
    info = pylsl.StreamInfo("bench-gaze", "Gaze", 3, GAZE_RATE, "double64", "bench")
    info.set_channel_labels(["x", "y", "pupil"])
    return pylsl.StreamOutlet(info)


def send_over_lsl(stream: pylsl.StreamOutlet) -> threading.Thread:
    stream.wait_for_consumers(30)
    return every(GAZE_RATE, lambda _: stream.push_sample([9, 9, time.monotonic()]))


def relayed(stream: pylsl.StreamOutlet) -> list[float]:
    with subprocess.Popen([sys.executable, PEERS / "lsl_relay.py"]) as relay:
        try:
            inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "bench-relayed")[0])
            inlet.open_stream()
            sender = send_over_lsl(stream)
            sent = (inlet.pull_sample(5)[0][2] for _ in range((SECONDS - 1) * GAZE_RATE))
            delays = [time.monotonic() - one for one in sent]
            sender.join()
        finally:
            relay.kill()
    return delays


def figures(delays: list[float]) -> str:
    median, worst = np.percentile(delays, [50, 99]) * 1000
    return f"median {median:.1f} ms, p99 {worst:.1f} ms"


def gaze(out: Path) -> Iterator[str]:
    stream = outlet()
    peer = relayed(stream)

    def line(work: str, delays: list[float]) -> str:
        ratio = np.median(peer) / np.median(delays)
        return f"| {work} | {figures(delays)} | a pylsl relay: {figures(peer)} | {ratio:.3f} | 40 and 70 ms |"

    with serving(out, graph(out, OVER_LSL)) as client:
        sender = send_over_lsl(stream)
        yield line("LSL gaze to a subscriber, in its frame", gaze_delays(client))
        sender.join()
    with serving(out, graph(out, PUSHED)) as client:
        push = client.push()
        senders = [
            every(FRAME_RATE, lambda _: push.frame(PICTURE)),
            every(GAZE_RATE, lambda _: push.gaze(0.5, 0.5, pupil=time.monotonic())),
        ]
        yield line("the same, with gaze and frames pushed", gaze_delays(client))
        for sender in senders:
            sender.join()


def onset_delays(client: scanpath.Client, zero: Callable[[], float]) -> list[float]:
    """From each dwell time's end to its onset's arrival. `zero` gives the `time.monotonic()` of time 0."""
    threading.Timer(SECONDS - 1, client.stop).start()
    onsets = (onset for onset in client.subscribe("visits.onsets") if isinstance(onset, scanpath.Event))
    return [time.monotonic() - onset.end - zero() for onset in onsets]


def labelling(client: scanpath.Client) -> Callable[[], str]:
    """Follows the node `looks`, and gives what describes its work so far."""
    nodes: list[Any] = []

    def follow() -> None:
        with suppress(scanpath.ScanpathError):
            while True:
                run = client._call("GetRun", GetRunRequest()).run
                nodes.extend(node for node in run.nodes if node.name == "looks")
                time.sleep(1)

    def describe() -> str:
        node = nodes[-1]
        model = 1000 * node.busy / node.received
        return f"the model: {model:.0f} ms; {node.received} labelled, {sum(node.dropped.values())} shed"

    threading.Thread(target=follow, daemon=True).start()
    return describe


def look_about(push: scanpath.Pusher) -> None:
    """Fixations of 660 ms on the two halves of the screen in turn, with saccades of 40 ms."""

    def look(seconds: float) -> None:
        turn, within = divmod(seconds, 0.7)
        moved = min(within / 0.04, 1)
        with suppress(scanpath.ScanpathError):
            push.gaze(0.3 + 0.4 * (moved if turn % 2 else 1 - moved), 0.5)

    def show(_: float) -> None:
        with suppress(scanpath.ScanpathError):
            push.frame(PICTURE)

    every(GAZE_RATE, look)
    every(FRAME_RATE, show)


def onsets(out: Path) -> Iterator[str]:
    halves = [
        {"name": name, "rectangle": {"at": [x, 0], "size": [0.5, 1]}} for name, x in [("a", 0), ("b", 0.5)]
    ]
    cv2.imwrite(str(out / "still.png"), PICTURE[..., ::-1])
    (out / "examples.csv").write_text("picture,x,y,label\nstill.png,192,240,a\nstill.png,448,240,b\n")
    label = "op: label, in: { frames: video, fixations: fixations }, strictness: -1"
    screen = "screen: { size: [640, 480], width: 40cm, height: 30cm, distance: 60cm }"
    pushed = f"video: {{ op: video, push: true }}, gaze: {{ op: gaze, push: true, {screen} }}"
    rest = "fixations: { op: fixations, in: { gaze: gaze, frames: video } }, visits: { op: visits, in: looks, dwell: 300ms }"
    for work, looks in [
        ("areas of gaze", f"op: areas, in: gaze, areas: {json.dumps(halves)}"),
        ("areas of fixations", f"op: areas, in: fixations.table, areas: {json.dumps(halves)}"),
        ("labels on a still screen", f"{label}, examples: {out / 'examples.csv'}"),
    ]:
        with serving(out, graph(out, f"{pushed}, {rest}, looks: {{ {looks} }}")) as client:
            push, began = client.push(), time.monotonic()
            push.frame(PICTURE, began)
            look_about(push)
            model = labelling(client)
            delays = onset_delays(client, partial(float, began))
            beside = model() if "label," in looks else ""
            yield f"| the dwell time to its onset: {work} | {figures(delays)} | {beside} | | 50 ms |"
    if not (ROOT.parent / "shared/data/recordings/neon").exists():
        print("skipped the Neon: ../shared/data is absent", file=sys.stderr)
        return
    sys.path.append(str(ROOT / "tests/support"))
    from stand_ins import Neon

    worn = f"video: {{ op: video }}, gaze: {{ op: gaze }}, {rest}, looks: {{ {label}, choices: [phone, tree, sky] }}"
    with Neon() as neon, serving(out, graph(out, worn), neon.address) as client:

        def zero() -> float:
            unstamped = sum(client.run().dropped.get("video", {}).values())
            return float(neon.sent["frames"][unstamped].time - neon.epoch)

        model = labelling(client)
        delays = onset_delays(client, cache(zero))
        yield f"| the same: labels on the Neon recording | {figures(delays)} | {model()} | | the model + 50 ms |"
