"""Each built-in graph through each interface, on a short and a longer recording, start-up included."""

import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import NamedTuple

import scanpath
from measure import SCANPATH, serving, timed
from playwright.sync_api import Browser, sync_playwright
from wearer import ABSENT, TOBII, looped

CHOICES = {"choices": "bottle, laptop, card"}


class Work(NamedTuple):
    graph: str
    # `wearer` or `scan`.
    recording: str
    params: dict[str, str]
    # What a client follows.
    stream: str


WORKS = [
    Work("attention", "wearer", {}, "attention"),
    Work("looks", "wearer", CHOICES, "looks"),
    Work("caption", "wearer", {}, "captions"),
    Work("story", "wearer", CHOICES, "captions"),
    Work("ultrasound", "scan", {}, "captions"),
    Work("overlay", "scan", {}, "captions"),
]


def on_the_command_line(work: Work, recording: Path) -> None:
    settings = [f"--set={key}={value}" for key, value in work.params.items()]
    timed(SCANPATH, "run", work.graph, recording, *settings, "--out", recording.parent.with_name("out"))


def in_python(work: Work, recording: Path) -> None:
    scanpath.run(work.graph, recording, set=work.params)


def over_grpc(work: Work, recording: Path) -> None:
    with serving(recording) as address, scanpath.connect(address) as client:
        list(client.subscribe(work.stream, client.start(work.graph, recording.name, params=work.params)))


def in_the_viewer(browser: Browser, work: Work, recording: Path) -> None:
    """It ends when the page shows the run as completed, and has a picture."""
    with serving(recording) as address, scanpath.connect(address) as client, browser.new_page() as page:
        page.goto(f"http://{address}/#{client.start(work.graph, recording.name, params=work.params).id}")
        page.wait_for_selector("#state:text('completed')", timeout=600_000)
        page.wait_for_selector("[data-frame]")


def table(out: Path) -> Iterator[str]:
    """Each cell has the seconds for the short recording, and for one that is six times as long."""
    if not TOBII.exists():
        yield ABSENT
        return
    os.environ["SCANPATH_BINARY"] = str(SCANPATH)
    warnings.simplefilter("ignore", scanpath.ScanpathWarning)
    for times in [1, 6]:
        looped("r68", times, out / f"recordings/wearer-{times}")
        scan = out / f"recordings/scan-{times}"
        timed(SCANPATH, "synth", scan, "--size=1280x720", "--seed=77", f"--length={10 * times}s")
    yield "\n| graph | command line | Python | gRPC | viewer |\n|---|---|---|---|---|"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        ways: list[Callable[[Work, Path], None]] = [
            on_the_command_line,
            in_python,
            over_grpc,
            partial(in_the_viewer, browser),
        ]
        for work in WORKS:
            both = [out / f"recordings/{work.recording}-{times}" for times in [1, 6]]
            cells = (
                " and ".join(f"{timeit(partial(way, work, it), number=1):.1f}" for it in both) for way in ways
            )
            yield f"| `{work.graph}` | {' s | '.join(cells)} s |"
