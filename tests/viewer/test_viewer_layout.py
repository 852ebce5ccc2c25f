"""The picture's room at each size, touch, exact numbers, and Firefox."""

import shutil
from pathlib import Path

import pytest
from firefox import ARROW_RIGHT, ENTER, tab_in
from helpers import gaze_table
from playwright.sync_api import expect
from serving import Server, eventually
from viewing import (
    finished,
    number_in,
    numbered,
    opaque_part,
    own_graph,
    picture,
    pixels,
    place_of,
    press,
    rgba_of,
    screen,
    visit,
)

OVERLAPPING = """
def caption(window):
    return f"caption {round(10 * window.start)}"

def numbers(frame):
    rare = {"rare": 0.1234567891} if frame.frame == 77 else {}
    return {"big": 17708715, "huge": 9007199254740993} | {f"f{k}": k for k in range(40)} | rare
"""


@pytest.fixture
def busy():
    """A run with overlapping captions and wide records, whose gaze begins late and ends early."""
    numbered("recordings/a")
    gaze_table(((step / 100, 100, 100) for step in range(100, 400)), "recordings/a/gaze.csv")
    Path("recordings/a/recording.yaml").write_text("version: 1\ngaze: { offset: 0s }\n")
    Path("own.py").write_text(OVERLAPPING)
    own_graph(
        "busy",
        video="op: video",
        gaze="op: gaze",
        fixations="op: fixations, in: gaze",
        clips="op: window, in: video, length: 2s, step: 200ms, frames: 1",
        captions=f"op: python, in: clips, call: '{Path.cwd()}/own.py:caption', emits: captions",
        numbers=f"op: python, in: video, call: '{Path.cwd()}/own.py:numbers'",
    )
    with Server("recordings") as server:
        yield server, finished(server, "busy", "a")


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (1280, 720), (1024, 768), (768, 1024)])
def test_the_picture_has_half_the_height_and_nothing_covers_it_or_is_cut_off(browser, busy, width, height):
    with browser.new_page(viewport={"width": width, "height": height}, has_touch=width < 1100) as page:
        visit(page, *busy, 2.01)
        expect(page.locator("#captioned")).to_contain_text("caption")
        expect(screen(page)).to_have_attribute("data-frame", "50")
        shown = (pixels(screen(page))[..., 3] == 255).any(1).sum()
        assert shown >= height / 2
        stage, subtitles = (page.locator(name).bounding_box() for name in ["#stage", "#subtitles"])
        assert subtitles["y"] >= stage["y"] + stage["height"]
        for control in page.locator("#run button:visible").all():
            box = control.bounding_box()
            assert 0 <= box["x"] <= box["x"] + box["width"] <= width
        for part in ["panel", "lanes", "subtitles"]:
            page.get_by_role("button", name=part, exact=True).click()
        page.reload()
        expect(screen(page)).to_have_attribute("data-frame", "50")
        assert page.locator("#stage").bounding_box()["height"] > 0.7 * height
        page.get_by_role("button", name="Full screen").click()
        page.wait_for_function("() => document.fullscreenElement?.id === 'player'")


def test_numbers_captions_and_missing_gaze_are_shown_as_they_are(page, busy):
    visit(page, *busy)
    expect(page.locator("[data-lane='missing gaze']")).to_be_visible()
    missing = eventually(
        lambda: (row := pixels(page.locator("[data-lane='missing gaze'] canvas"))[1, :, 3]).any() and [row]
    )
    assert [missing[0][int(len(missing[0]) * time / 6)] > 0 for time in [0.5, 2.5, 5]] == [True, False, True]

    page.mouse.click(*place_of(page, 2.1, "captions"))
    expect(page.locator("#edit-text")).to_have_value("caption 20")
    page.wait_for_url("**item=10")
    page.reload()
    expect(page.locator("#edit-text")).to_have_value("caption 20")
    expect(page.locator("#text [aria-current]")).to_be_in_viewport()

    page.get_by_role("tab", name="Records").click()
    expect(page.locator("#record-columns")).to_contain_text("f39rare")
    expect(page.locator("#record-rows tr", has_text="0.1234567891")).to_contain_text(
        "177087159007199254740993"
    )
    page.get_by_label("Stream of records").focus()
    press(page, "Tab", "End")
    page.wait_for_function("() => document.activeElement.scrollTop > 1000")


def test_a_pinch_keeps_the_moment_and_a_tap_goes_to_another(browser, busy):
    with browser.new_page(viewport={"width": 1024, "height": 768}, has_touch=True) as page:
        visit(page, *busy, 2.01)
        expect(screen(page)).to_have_attribute("data-frame", "50")
        (x, y), session = place_of(page, 3), page.context.new_cdp_session(page)
        for kind, offsets in [("Start", [-30]), ("Start", [-30, 30]), ("Move", [-90, 90]), ("End", [])]:
            points = [{"x": x + offset, "y": y, "id": number} for number, offset in enumerate(offsets)]
            session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.wait_for_function("() => document.querySelector('#timeline').dataset.start > 0")
        expect(screen(page)).to_have_attribute("data-frame", "50")
        page.touchscreen.tap(*place_of(page, 3.02))
        expect(screen(page)).to_have_attribute("data-frame", "75")


def test_a_frame_is_shown_alone_and_cropped_before_its_second_is_made(page):
    numbered("recordings/a", count=1000)
    with Server("recordings") as server:
        run = finished(server, "attention", "a")
        # No whole second ever comes.
        page.route(
            lambda url: "/tracks/" in url and "&at=" not in url, lambda route: route.fulfill(status=202)
        )
        visit(page, server, run, 38.01)
        expect(screen(page)).to_have_attribute("data-frame", "950")
        shown = picture(page)
        assert number_in(shown) == 950
        assert (shown[..., 2] - shown[..., 1] > 200).sum() == 0


def test_firefox_plays_steps_and_corrects(busy):
    if not (path := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not on the PATH")

    def shows(frame):
        eventually(lambda: tab.read("#screens canvas", "dataset.frame") == str(frame))
        shown = rgba_of(tab.read("#screens canvas", "toDataURL()"))
        assert number_in(opaque_part(shown, (320, 240))) == frame

    server, run = busy
    with tab_in(path) as tab:
        tab.goto(f"http://{server.address}/#{run}&t=2.01")
        shows(50)
        tab.press(ARROW_RIGHT)
        shows(51)
        eventually(lambda: tab.read("#captioned", "textContent"))
        tab.press("t", *"Mine.", ENTER)
        eventually(lambda: tab.read("#captioned", "textContent") == "Mine.")
        eventually(lambda: tab.read("#timeline", "dataset.end") == "6")
        tab.press(" ")
        shows(149)
