"""Watching runs in Chromium. SCANPATH_SCREENSHOTS names a folder to keep screenshots in."""

import re
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ALIGNED, ffmpeg, gaze_table, start, truth
from overlaying import killed_overlay
from playwright.sync_api import expect
from scanpath.v1.scanpath_pb2 import GetRunRequest
from serving import Server, eventually
from viewing import (
    download,
    finished,
    gazed,
    hottest,
    number_in,
    numbered,
    own_graph,
    picture,
    pixels,
    place_of,
    screen,
    sent_pictures,
    visit,
)

MARKUP = "<img src=x onerror=alert(1)>"
HEATED = ALIGNED | {"cropped": "op: crop, in: aligned", "heat": "op: attention, in: cropped, sigma: 8px"}
# Keeps the loudest sample of each piece of sound that is played, and how often a second it rises through 0.
LISTEN = """window.heard = [], window.pitches = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
    const samples = this.buffer.getChannelData(0);
    heard.push(Math.max(...samples));
    pitches.push(samples.filter((value, at) => value > 0 && samples[at - 1] <= 0).length / this.buffer.duration);
    start.call(this, when);
};"""


def expect_frame(page, number):
    expect(page.locator("#frame")).to_have_text(f"frame {number}")
    assert number_in(picture(page)) == number


def test_picture_clock_and_gaze_agree_on_every_way_to_a_frame(page):
    numbered("recordings/a")
    ffmpeg("-f lavfi -i sine=440:d=3,adelay=3000", "recordings/a/audio.wav")
    own_graph("heated", **HEATED)
    page.add_init_script(LISTEN)
    with Server("recordings") as server:
        visit(page, server, run := finished(server, "heated", "a"), 2.01)
        expect_frame(page, 50)
        page.get_by_role("button", name="gaze", exact=True).click()
        # The focus is now on a button, and the last steps cross into another second.
        for key, count, number in [("ArrowRight", 30, 80), ("ArrowLeft", 1, 79), ("ArrowLeft", 30, 49)]:
            for _ in range(count):
                page.keyboard.press(key)
            expect_frame(page, number)
            expect(page.locator("#clock")).to_have_text(f"0:{number / 25:06.3f}")
            assert hottest(picture(page)) == pytest.approx(gazed(number), abs=1.5)
        page.mouse.move(*place_of(page, 0.2))
        page.mouse.down()
        page.mouse.move(*place_of(page, 4.42), steps=30)
        page.mouse.up()
        expect_frame(page, 110)
        expect(page).to_have_url(re.compile(r"&t=4\.4"))
        page.reload()
        expect_frame(page, 110)

        for key, is_loud in [("Home", False), ("Shift+ArrowRight", True)]:
            page.keyboard.press(key)
            page.get_by_label("Speed").first.fill("0.25")
            page.keyboard.press("Space")
            page.wait_for_function("() => heard.length > 8")
            page.keyboard.press("Space")
            expect(page.locator("#play")).to_have_text("Play")
            assert (page.evaluate("Math.max(...heard.splice(0))") > 0.1) == is_loud
            page.mouse.click(*place_of(page, 2.5))
        assert page.evaluate("Math.max(...pitches)") == pytest.approx(440, abs=15)
        page.keyboard.press(">")
        page.keyboard.press("End")
        expect_frame(page, 149)

        for _ in range(5):
            page.keyboard.press("+")
        expect(page.locator("#timeline")).to_have_attribute("data-start", re.compile(r"5\.[78]"))
        page.mouse.click(*place_of(page, 5.9))
        expect_frame(page, 147)
        sent = np.concatenate([sent_pictures(server, run, second) for second in range(6)])
    assert [number_in(one) for one in sent] == list(range(150))
    assert np.ptp(sent, axis=3).max() < 30


def test_cameras_signals_records_and_missing_gaze_have_their_places(page):
    numbered("recordings/a")
    numbered("slow", count=3, rate=0.5)
    shutil.move("slow/video.mp4", "recordings/a/room.mp4")
    Path("recordings/a/recording.yaml").write_text(
        "version: 1\nstreams: { room: { op: video, path: room.mp4 } }\n"
    )
    gaze_table([(k / 50, 400 if k > 150 else 100, 100) for k in range(50, 200)], "recordings/a/gaze.csv")
    Path("recordings/a/signal.csv").write_text("time,ramp\n" + "".join(f"{k / 50},{k}\n" for k in range(300)))
    Path("note.py").write_text(f"def note(frame):\n    return {{'n': frame.frame, 'text': {MARKUP!r}}}\n")
    more = {
        "room": "op: video",
        "probe": "op: signal",
        "notes": f"op: python, in: video, call: {Path('note.py').resolve()}:note",
    }
    own_graph("all", **ALIGNED, **more)
    with Server("recordings") as server:
        visit(page, server, finished(server, "all", "a"), 5.5)
        for camera, number in enumerate(["137", "2"]):
            expect(screen(page, camera)).to_have_attribute("data-frame", number)
        assert [number_in(picture(page, (320, 240), camera)) for camera in (0, 1)] == [137, 2]

        def lane(name):
            return pixels(page.locator(f"[data-lane='{name}'] canvas"))[..., 3]

        def missing():
            """For each second: before the gaze, on the picture, off it, and after the gaze."""
            top = lane("missing gaze")[1]
            return [bool(top[int((second + 0.5) / 6 * len(top))]) for second in range(6)]

        page.wait_for_function("() => document.querySelector('[data-lane=probe]')")
        eventually(lambda: missing() == [True, False, False, True, True, True])
        rows, columns = np.nonzero(lane("probe")[:, 100:])
        assert np.corrcoef(rows, columns)[0, 1] < -0.95

        page.get_by_role("tab", name="Records").click()
        expect(page.locator("#record-columns th")).to_have_text(["start", "end", "n", "text"])
        page.get_by_label("Search the text").fill('"n":42,')
        expect(page.locator("#record-rows td")).to_have_text(["0:01.68", "0:01.72", "42", MARKUP])
        page.keyboard.press("Enter")
        expect(screen(page)).to_have_attribute("data-frame", "42")


def test_a_scan_is_run_from_the_library_and_read_beside_what_was_said(page, scan):
    known = truth(shutil.copytree(scan, Path("recordings", MARKUP)))
    with Server("recordings") as server:
        visit(page, server)
        page.get_by_role("button", name=MARKUP).click()
        page.get_by_label("Graph").select_option("ultrasound")
        page.get_by_label("sigma").fill("30px")
        page.get_by_role("button", name="Run", exact=True).dblclick()
        expect(page.locator("#state")).to_have_text("completed")
        [caption], [said] = server.client.captions(), known["utterances"]
        expect(page.locator("#title")).to_have_text(MARKUP)
        expect(page.locator("#subtitle")).to_contain_text("0:00 – 0:20 · sigma 30px")
        expect(page.locator("#text .caption .said")).to_contain_text(said["text"])
        page.locator("#text .speech").click()
        expect(page.locator("#spoken")).to_have_text(f"sonographer: {said['text']}")
        page.locator("#text .caption").click()
        expect(page.locator("#captioned")).to_have_text(caption.text)
        lanes = page.locator("#lanes span").all_inner_texts()
        assert {"captions", "freezes", "what was said", "missing gaze", "video"} <= set(lanes)
        assert "fixations" in lanes and "saccades" not in lanes

        page.get_by_role("tab", name="Files").click()
        assert caption.text in download(page, page.get_by_role("link", name="captions.vtt")).read_text()
        page.get_by_role("tab", name="Graph").click()
        expect(page.locator("#graph .node")).to_have_count(10)
        expect(page.locator("#graph .tag")).to_have_text("slowest")
        expect(page.locator("#graph")).to_contain_text("removed, as asked")
        assert page.locator("img[src=x]").count() == 0

        for size in [(820, 1180), (1180, 820), (1366, 680)]:
            page.set_viewport_size({"width": size[0], "height": size[1]})
            for part in ["#stage", "#timeline", "#editor"]:
                expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_an_old_run_is_shown_as_it_was_or_the_page_says_why_not(page):
    numbered("recordings/a")
    own_graph("heated", **HEATED)
    with Server("recordings") as server:
        seen, unseen = finished(server, "heated", "a"), finished(server, "heated", "a", end=5)
        own_graph("heated", **HEATED | {"heat": "op: attention, in: cropped, sigma: 80px"})
        visit(page, server, seen, 1.01)
        expect_frame(page, 25)
        assert (np.ptp(picture(page), axis=2) > 20).mean() < 0.05
        sent_pictures(server, seen, 5)
        expect(page.locator("#timeline")).to_have_attribute("data-end", "6")

        server.process.send_signal(signal.SIGSTOP)
        page.keyboard.press("End")
        expect(page.locator("#behind")).to_contain_text("Loading 0:06")
        expect(page.locator("#clock")).to_have_text("0:01.010")
        server.kill()
        expect(page.locator("#state")).to_have_text("out of date")
        expect(page.locator("#screens .why")).to_have_text("The server does not answer.")
        assert not pixels(screen(page)).any()

        numbered("recordings/a", count=140)
        server.start()
        expect_frame(page, 149)
        expect(page.locator("#faults")).to_be_empty()
        visit(page, server, unseen, 1)
        expect(page.locator("#screens .why")).to_contain_text("has changed since this run")


def test_a_failing_node_and_a_warning_are_told(page):
    numbered("recordings/a")
    Path("fail.py").write_text(
        "def check(frame):\n    assert frame.frame < 60, 'too far'\n    return frame.pixels\n"
    )
    checked = f"op: python, in: video, emits: frames, call: {Path('fail.py').resolve()}:check, interpreter: {sys.executable}"
    own_graph("failing", video="op: video", checked=checked)
    with Server("recordings") as server:
        visit(page, server, finished(server, "failing", "a"), 2.3)
        expect(page.locator("#state")).to_have_text("failed")
        for part in ["#remark", "#screens .why"]:
            expect(page.locator(part)).to_contain_text("too far")

        gaze_table([(k / 50, "", "") for k in range(50)], "recordings/a/gaze.csv")
        visit(page, server, finished(server, "attention", "a"))
        page.get_by_role("button", name="warning").click()
        expect(page.locator("#notices")).to_contain_text("no frame had gaze on it")


def test_ten_tabs_follow_a_run_and_a_restart_doubles_nothing(browser, recordings):
    with Server(recordings) as server, browser.new_context(viewport={"width": 900, "height": 500}) as context:
        run = server.client.start("chatty", "scan", speed=0.1, end=4, paused=True)
        tabs = [context.new_page() for _ in range(10)]
        for tab in tabs:
            tab.goto(f"http://{server.address}/#{run.id}")
            expect(tab.locator("#frame")).to_have_text("frame 0")
        page = tabs.pop()
        page.get_by_role("button", name="Resume run").click()
        expect(page.locator("#text li").nth(5)).to_be_attached()
        page.get_by_role("button", name="Pause run").click()
        for tab in tabs:
            expect(tab.locator("#state")).to_have_text("paused")
            tab.close()
        server.kill()
        server.start()
        expect(page.locator("#state")).to_have_text("interrupted")
        captions = []
        with pytest.raises(Exception, match="went down"):
            captions.extend(server.client.captions(run))
        count = "async () => (await import('/run/streams.js')).streams.get('captions').items.length"
        assert page.evaluate(count) == len(captions)
        # These captions overlap.
        page.keyboard.press("Home")
        page.locator("#text .caption").nth(2).click()
        expect(page.locator("#text .caption").nth(2)).to_have_attribute("aria-current", "true")
        expect(page.locator("#captioned")).to_have_text(captions[2].text)


def test_a_live_run_is_shown_and_can_be_gone_back_in(page):
    Path("recordings").mkdir()
    own_graph(
        "live",
        video="op: video, pipeline: 'videotestsrc is-live=true pattern=white ! video/x-raw,width=64,height=48'",
    )
    with Server("recordings") as server:
        run = server.client.start("live")
        visit(page, server, run.id)
        expect(screen(page)).to_have_attribute("data-frame", re.compile(r"\d+"))
        number = screen(page).get_attribute("data-frame")
        expect(screen(page)).not_to_have_attribute("data-frame", number)
        page.keyboard.press("Space")
        page.get_by_role("button", name="Stop run").click()
        expect(page.locator("#state")).to_have_text("stopped")
        [video] = server.stub.GetRun(GetRunRequest(run=run.id)).run.nodes
        page.keyboard.press("End")
        expect(screen(page)).to_have_attribute("data-frame", str(video.sent - 1))
        assert picture(page).min() > 240


def test_run_with_listen_keeps_a_link_through_its_sign_in(page):
    numbered("a")
    Path("token").write_text("a-token-for-the-tests")
    with start("run", "attention", "a", "--listen", "0", "--token-file", "token") as process:
        try:
            run = process.stderr.readline().split()[-1]
            page.goto(link := f"{process.stderr.readline().split()[-1]}#{run}&t=3.01")
            for token in ["wrong", "a-token-for-the-tests"]:
                page.locator("#token").fill(token)
                page.get_by_role("button", name="Sign in").click()
                expect(page.get_by_text("That is not")).to_have_count(int(token == "wrong"))
            expect_frame(page, 75)
            expect(page.get_by_role("button", name="Run again")).to_be_hidden()
            page.goto(f"data:text/html,<a href='{link.replace('#', '%23')}'>from elsewhere</a>")
            page.get_by_role("link").click()
            expect_frame(page, 75)
            cookies = page.context.cookies()
            page.get_by_role("button", name="Sign out").click()
            expect(page.locator("#token")).to_be_visible()
            page.context.add_cookies(cookies)
            page.reload()
            expect(page.locator("#token")).to_be_visible()
        finally:
            process.kill()


def test_a_token_that_only_reads_is_offered_nothing_that_writes(page):
    numbered("recordings/a", count=5)
    Path("token").write_text("a-token-for-the-tests")
    Path("reader").write_text("a-token-that-only-reads")
    with Server("recordings", "--token-file", "token", "--read-token-file", "reader") as server:
        visit(page, server)
        page.locator("#token").fill("a-token-that-only-reads")
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("#recordings b")).to_have_text("a")
        expect(page.locator("#library button:visible")).to_have_count(0)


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
