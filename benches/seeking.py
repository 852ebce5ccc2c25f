"""How long the viewer takes to show a frame of an hour of 1080p, beside Chromium's own player on the file."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scanpath
from measure import SCAN, SECONDS, repeated, serving
from playwright.sync_api import Page, sync_playwright

SEEKS = 30
# Each gives the milliseconds until the frame has been drawn.
IN_THE_VIEWER = """async (time) => {
    const [{ player }, { tell }] = await Promise.all([import("/media/player.js"), import("/run/state.js")]);
    const began = performance.now();
    player.wanted = time;
    tell("media");
    while (player.shown !== time || !player.sights[0].picture) await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""
IN_A_VIDEO = """async (time) => {
    const [video, began] = [document.querySelector("video"), performance.now()];
    video.pause();
    video.currentTime = time;
    await new Promise((done) => video.addEventListener("seeked", done, { once: true }));
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""


def seeks(page: Page, address: str, ready: str, script: str, times: list[float]) -> list[float]:
    """It begins with a fresh page, which has nothing in its memory."""
    page.goto("about:blank")
    page.goto(address)
    page.wait_for_selector(ready)
    return [page.evaluate(script, time) for time in times]


def make_copies(page: Page, address: str, times: list[float]) -> None:
    page.goto("about:blank")
    for moment in times:
        while page.request.get(f"{address}/tracks/0/{int(moment)}?now=true").status == 202:
            page.wait_for_timeout(100)


def figures(millis: list[float]) -> str:
    return f"{np.median(millis):.0f} ms, at most {max(millis):.0f} ms"


def viewer(folder: Path) -> Iterator[str]:
    (folder / "recordings").mkdir()
    hour = repeated(SCAN, SECONDS, 3600 // SECONDS + 1, folder / "recordings/hour")
    chance = random.Random(0)
    times = [chance.uniform(0, 3600) for _ in range(SEEKS)]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with serving(hour) as address:
            run = scanpath.connect(address).start("attention", "hour", paused=True)
            link = f"http://{address}/#{run.id}"
            first = seeks(page, link, "[data-frame='0']", IN_THE_VIEWER, times)
            make_copies(page, f"http://{address}/api/runs/{run.id}", times)
            again = seeks(page, link, "[data-frame='0']", IN_THE_VIEWER, times)
        peer = seeks(page, (hour / "video.mp4").as_uri(), "video", IN_A_VIDEO, times)
    for work, own in [("where the copy is made", again), ("where it is not made yet", first)]:
        ratio = np.median(peer) / np.median(own)
        yield f"| a seek {work} | {figures(own)} | Chromium's player: {figures(peer)} | {ratio:.2f} | 200 ms |"
