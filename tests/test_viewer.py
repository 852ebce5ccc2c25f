"""The viewer, in Chromium. SCANPATH_SCREENSHOTS names a folder to keep screenshots in."""

import base64
import hashlib
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ROOT, start, truth
from playwright.sync_api import expect
from serving import Server
from test_overlay import killed_overlay

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


def picture(page):
    jpeg = base64.b64decode(page.locator("#picture").get_attribute("src").split(",")[1])
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)


def test_a_replay_is_started_watched_and_sought_in(page, scan):
    known = truth(shutil.copytree(scan, Path("recordings/scan")))
    with Server("recordings") as server:
        page.goto(f"http://{server.address}/")
        page.get_by_label("Speed").select_option("4")
        page.get_by_role("button", name="scan video").click()
        expect(page.locator("#state")).to_have_text("completed")
        [caption] = server.client.captions()
        expect(page.locator("#captions .word")).to_have_text(caption.text.split())
        expect(page.locator("#captions .word").first).to_have_attribute(
            "data-percent", str(round(100 * caption.words[0].probability))
        )
        for lane, count in [("freezes", 1), ("speech", 1), ("captioned", 1), ("lost", len(known["blinks"]))]:
            expect(page.locator(f"#{lane} span")).to_have_count(count)
        expect(page.locator("#graph .node")).to_have_count(10)
        expect(page.locator("#graph .edge").first).to_contain_text(re.compile(r"\d/s0 queued0 dropped"))

        fixation = next(
            one
            for one in known["fixations"]
            if one["start"] > caption.start + 1 and one["end"] - one["start"] > 0.5
        )
        time, box = (fixation["start"] + fixation["end"]) / 2, page.locator("#timeline").bounding_box()
        page.mouse.click(box["x"] + box["width"] * time / 20, box["y"] + 30)
        page.wait_for_selector(
            ", ".join(f"#picture[data-frame='{int(time * 30) + step}']" for step in (-1, 0, 1))
        )
        expect(page.locator("#spoken")).to_have_text(caption.text)
        rows, columns = np.nonzero(np.ptp(picture(page), axis=2) > 60)
        assert (columns.mean(), rows.mean()) == pytest.approx((fixation["x"], fixation["y"]), abs=15)

        before = page.locator("#picture").get_attribute("src")
        page.get_by_label("heat map").uncheck()
        expect(page.locator("#picture")).not_to_have_attribute("src", before)
        assert np.ptp(picture(page), axis=2).max() < 20
        page.get_by_role("button", name="Play", exact=True).click()
        expect(page.locator("#clock")).to_have_text(re.compile(rf"0:{int(time) + 1:02}"))


def test_markup_stays_text_and_a_restart_doubles_nothing(page, recordings):
    (recordings / "scan").rename(recordings / MARKUP)
    package = Path(shutil.copytree(ROOT / "tests/fixtures/clip-captioner-v1", "model"))
    old = (package / "vocabulary.txt").read_bytes()
    (package / "vocabulary.txt").write_bytes(new := old.replace(b"\nthe\n", f"\n{MARKUP}\n".encode()))
    sums = [hashlib.sha256(words).hexdigest() for words in (old, new)]
    (package / "model.yaml").write_text((package / "model.yaml").read_text().replace(*sums))
    with Server(recordings) as server:
        text = Path("graphs/chatty.yaml").read_text()
        Path("graphs/marked.yaml").write_text(
            text.replace(str(ROOT / "tests/fixtures/clip-captioner-v1"), "./model")
        )
        run = server.client.start("marked", MARKUP, speed=0.3)
        page.goto(f"http://{server.address}/")
        for part in ["#title", "#recordings", "#runs", "#captions"]:
            expect(page.locator(part)).to_contain_text(MARKUP)
        expect(page.locator("#picture")).to_be_visible()
        page.get_by_role("button", name="Pause run").click()
        expect(page.locator("#state")).to_have_text("paused")
        server.kill()
        server.start()
        expect(page.locator("#state")).to_have_text("interrupted")
        expect(page.locator("#captions li")).to_have_count(
            int(server.get(f"/api/runs/{run.id}/events")[1].count('"caption":'))
        )
        assert page.locator("img[src=x]").count() == 0


def test_run_with_listen_has_the_viewer_behind_its_token(page, scan):
    Path("token").write_text("a-token-for-the-tests")
    with start("run", "attention", scan, "--listen", "0", "--token-file", "token") as process:
        try:
            process.stderr.readline()
            page.goto(process.stderr.readline().split()[-1])
            for token in ["wrong", "a-token-for-the-tests"]:
                page.locator("#token").fill(token)
                page.get_by_role("button", name="Sign in").click()
                expect(page.get_by_text("That is not")).to_have_count(int(token == "wrong"))
            expect(page.locator("#picture")).to_be_visible()
            expect(page.locator("#library")).to_be_hidden()
        finally:
            process.kill()


def test_the_overlay_of_a_killed_run_plays(page, scan):
    page.goto(killed_overlay(scan).resolve().as_uri())
    play = """async () => {
        const video = document.querySelector("video");
        video.muted = true;
        await video.play();
        while (video.currentTime < 1 && !video.error) await new Promise((later) => setTimeout(later, 50));
        return [video.error, video.videoWidth, video.webkitAudioDecodedByteCount > 0];
    }"""
    assert page.evaluate(play) == [None, 320, True]
