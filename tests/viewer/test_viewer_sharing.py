"""Corrections in Chromium when two people make them, the server goes, the gaze moves or the run is made again."""

import json
from pathlib import Path

import pytest
from correcting import correct, hopping, post, serving
from helpers import graph, scanpath
from playwright.sync_api import expect
from viewing import (
    download,
    finished,
    picture,
    press,
    run_again,
    saved,
    screen,
    sent_pictures,
    type_name,
    visit,
)


@pytest.fixture
def server():
    hopping("study/p")
    with serving() as server:
        yield server


@pytest.fixture
def two(page, browser, server):
    """Two people at the first fixation of one run."""
    run = finished(server, "halves", "p")
    with browser.new_page() as other:
        for one in [page, other]:
            open_at(one, server, run)
        yield page, other


def open_at(page, server, run, time=0.25):
    visit(page, server, run, time)
    expect(page.locator("#edit-about")).to_contain_text("Fixation")


def stored(field):
    """That field of each correction which holds."""
    changes = map(json.loads, Path("study/p/corrections.jsonl").read_text().splitlines())
    latest = {change["key"]: change["value"] for change in changes}
    return [value[field] for value in latest.values() if value and field in value]


def is_named(page, name):
    expect(page.get_by_label("Label or class")).to_have_value(name)


def is_refused(page):
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.locator("#faults")).to_contain_text("Somebody else has changed this")


def offset(page):
    page.get_by_role("tab", name="Corrections").click()
    return page.get_by_label("Offset in ms")


def test_an_undo_goes_back_to_anothers_label_and_no_further(two):
    first, second = two
    type_name(first, "a")
    is_named(second, "a")
    type_name(second, "b")
    is_named(first, "b")
    type_name(first, "c")
    press(first, "Control+z")
    is_named(first, "b")
    press(first, "Control+z")
    is_refused(first)
    assert stored("label") == ["b"]


def test_an_undo_goes_back_to_anothers_offset_and_no_further(two):
    first, second = two
    for milliseconds, (one, other) in zip(["10", "20", "30"], [two, two[::-1], two], strict=True):
        one.get_by_role("tab", name="Corrections").click()
        press(one, "e")
        saved(one)
        expect(offset(other)).to_have_value(milliseconds)
    press(first, "Control+z")
    expect(offset(second)).to_have_value("20")
    press(first, "Control+z")
    is_refused(first)
    assert stored("offset") == [0.02]


def test_what_another_saves_while_one_types_is_not_overwritten(two):
    first, second = two
    press(first, "t")
    first.keyboard.type("slow")
    type_name(second, "quick")
    expect(first.locator("#text li", has_text="corrected")).to_contain_text("quick")
    press(first, "Enter")
    is_refused(first)
    assert stored("label") == ["quick"]

    offset(first).fill("300")
    second.get_by_role("tab", name="Corrections").click()
    press(second, "e")
    expect(first.locator("#corrections")).to_contain_text("the gaze's place")
    press(first, "Enter")
    expect(first.locator("#faults")).to_contain_text("Your change is not saved")
    assert stored("offset") == [0.01]


def test_an_undo_that_finds_no_server_is_still_the_next_to_undo(page, server):
    open_at(page, server, finished(server, "halves", "p"))
    type_name(page, "stays")
    press(page, "ArrowDown")
    is_named(page, "right")
    type_name(page, "goes")
    server.kill()
    press(page, "Control+z")
    expect(page.locator("#saved")).to_have_text("Not saved")
    server.start()
    press(page, "Control+z")
    saved(page)
    assert stored("label") == ["stays"]


def test_fixations_and_their_labels_move_with_the_gaze_and_zero_is_an_offset(page, server):
    manifest = Path("study/p/recording.yaml")
    manifest.write_text(manifest.read_text().replace("gaze: {", "gaze: { offset: 500ms,"))
    open_at(page, server, finished(server, "halves", "p"), 1.25)
    type_name(page, "second")
    assert stored("lasts") == [pytest.approx(0.48, abs=0.03)]
    offset(page).fill("0")
    press(page, "Enter")
    # The third fixation is now at this time.
    is_named(page, "left")
    saved(page)
    looks = list(server.client.subscribe("looks", run_again(page, server)))
    assert [look.label for look in looks[:3]] == ["left", "second", "left"]
    assert looks[1].start == pytest.approx(0.5, abs=0.03)


def test_running_again_keeps_the_digits_and_the_choices_of_the_form(page, server):
    run = server.client.start("halves", "p", speed=8).id
    open_at(page, server, run)
    expect(page.locator("#state")).to_have_text("completed")
    type_name(page, "zebra")
    press(page, "ArrowDown")
    is_named(page, "right")
    type_name(page, "ant")
    digits = ["1left", "2right", "3zebra", "4ant", "0none"]
    expect(page.locator("#edit-names button")).to_have_text(digits)
    run_again(page, server)
    expect(page.locator("#edit-names button")).to_have_text(digits)
    page.get_by_role("button", name="Run again").click()
    expect(page.locator("#start-speed")).to_have_value("8")


def test_an_area_that_is_removed_in_a_later_run_is_gone(page, server):
    for name, top, height in [("top", 40, 20), ("foot", 80, 16)]:
        shape = {"is_ellipse": False, "at": [0, top], "size": [128, height], "whole": [128, 96]}
        correct("study/p", f"area {name}", kind="area", name=name, **shape)
    open_at(page, server, finished(server, "halves", "p"))
    is_named(page, "top")
    page.get_by_role("tab", name="Corrections").click()
    page.get_by_role("button", name="Remove area top").click()
    saved(page)
    areas = download(page, page.get_by_role("button", name="areas.yaml")).read_text()
    assert "top" not in areas and "foot" in areas and "left" in areas
    assert next(iter(server.client.subscribe("looks", run_again(page, server)))).label == "left"


def test_a_label_off_the_picture_stops_no_run(server):
    hopping("study/q")
    run = finished(server, "halves", "p")
    assert post(server, run, "a", kind="label", time=0.25, label="away", place=[1.4, -0.2])[0] == 200
    for recording in ["p", "q"]:
        body = {"graph": "halves", "recording": recording, "corrections": "all", "speed": 0}
        assert server.get("/api/runs", json.dumps(body).encode(), Content_Type="application/json")[0] == 200


def test_a_region_is_drawn_on_a_run_log(page, server):
    logged = graph(video="op: video", gaze="op: gaze", log="op: write, in: [video, gaze], path: study/p.mcap")
    scanpath("run", logged, "study/p")
    visit(page, server, finished(server, "attention", "p.mcap"), 1)
    expect(screen(page)).to_have_attribute("data-frame", "10")
    assert picture(page, (128, 96)).max() > 100
    page.get_by_role("tab", name="Corrections").click()
    page.get_by_role("button", name="Region to redact").click()
    box = screen(page).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 5, box["y"] + box["height"] + 5)
    page.mouse.up()
    saved(page)
    shown = sent_pictures(server, finished(server, "attention", "p.mcap"), 0)
    assert shown[:, 52:, 68:].max() < 25 < shown[:, :44].max()
