"""Correcting in Chromium, and what the commands make of the corrections."""

import csv
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ALIGNED, SMALL, clips, graph, scanpath, shared, tap
from playwright.sync_api import expect
from serving import Server
from viewing import (
    download,
    film,
    finished,
    gazed,
    hottest,
    numbered,
    own_graph,
    picture,
    press,
    run_again,
    saved,
    screen,
    sent_pictures,
    type_name,
    visit,
)

FORMULA = "=1+1, a face"


def looks_at_photographs(folder, count):
    """Real photographs with a real fixation on a face and one on text in each. It gives what they were on."""
    table = list(csv.DictReader(shared("osie/fixations.csv").read_text().splitlines()))
    found = {(row["picture"], row["on"]): row for row in table}
    names = [name for name, on in found if on == "face" and (name, "text") in found][:count]
    rows = [found[name, on] for name in names for on in ["face", "text"]]
    files = {path.stem: path for path in shared("osie").rglob("*.jpg")}
    stills = [
        cv2.resize(cv2.imread(files[Path(row["picture"]).stem], cv2.IMREAD_COLOR_RGB), (400, 300))
        for row in rows
    ]
    film(f"{folder}/video.mp4", np.stack(stills), 2)
    spans = [
        f"{k / 2},{k / 2 + 0.4},fixation,{float(row['x']) / 2},{float(row['y']) / 2}\n"
        for k, row in enumerate(rows)
    ]
    Path(folder, "events.csv").write_text("start,end,kind,x,y\n" + "".join(spans))
    gaze = [
        f"{k / 20},{float(rows[k // 10]['x']) / 2},{float(rows[k // 10]['y']) / 2}\n"
        for k in range(10 * len(rows))
    ]
    Path(folder, "gaze.csv").write_text("time,x,y\n" + "".join(gaze))
    return [row["on"] for row in rows]


def test_five_corrections_as_examples_put_the_rest_right(page):
    truth = looks_at_photographs("recordings/p1", 7)
    expected = [FORMULA if on == "face" else on for on in truth]
    nodes = {"video": "op: video", "theirs": "op: events"}
    label = "op: label, in: { frames: video, fixations: theirs }"
    Path("none.yaml").write_text(
        "{ version: 1, size: [1, 1], areas: [{ name: edge, polygon: [[2, 2], [3, 2], [3, 3]] }] }"
    )
    own_graph("labels", **nodes, looks=f"{label}, areas: {Path('none.yaml').resolve()}")
    with Server("recordings") as server:
        visit(page, server, first := finished(server, "labels", "p1"), 0.2)
        expect(page.locator("#edit-about")).to_contain_text("no label")
        type_name(page, FORMULA)
        press(page, "ArrowDown")
        type_name(page, "text")
        press(page, "ArrowDown", "1", "ArrowDown", "1", "Control+z", "2", "ArrowDown", "1")
        saved(page)
        server.kill()
        server.start()
        page.reload()
        expect(page.locator("#text li", has_text="corrected").locator("p")).to_have_text(expected[:5])
        assert {event.label for event in server.client.subscribe("looks", first)} == {None}

        second = run_again(page, server)
        events = list(server.client.subscribe("looks", second))
        assert sum(event.label == right for event, right in zip(events[5:], expected[5:], strict=True)) >= 8
        for event in sorted(events[5:], key=lambda event: event.probability)[:2]:
            press(page, "u")
            expect(page.locator("#clock")).to_have_text(f"0:{(event.start + event.end) / 2:06.3f}")

        page.get_by_role("tab", name="Corrections").click()
        table = shutil.copy(
            download(page, page.get_by_role("button", name="examples.csv", exact=True)), "recordings"
        )
    assert Path(table).read_text().startswith("recording,time,label\np1,0.2,\"'=1+1")
    again = tap("looks", graph(**nodes, looks=f"{label}, examples: {table}"), "recordings/p1")
    assert [event["label"] for event in again] == [event.label for event in events]


def test_an_area_a_region_and_a_nudge_show_at_once_and_hold_in_the_next_run(page):
    numbered("recordings/a")
    Path("areas.yaml").write_text(
        "{ version: 1, size: [1, 1], areas: [{ name: all, rectangle: { at: [0, 0], size: [1, 1] } }] }"
    )
    heat = {"cropped": "op: crop, in: aligned", "heat": "op: attention, in: cropped, sigma: 8px"}
    nodes = ALIGNED | heat | {"named": f"op: areas, in: gaze, path: {Path('areas.yaml').resolve()}"}
    own_graph("named", **nodes)

    def corrected_frame_50():
        expect(screen(page)).to_have_attribute("data-frame", "50")
        shown = picture(page)
        assert hottest(shown) == pytest.approx(np.add(gazed(49), [6, -4]), abs=1.5)
        assert shown[5:35, 260:315].max() < 25 < shown[60:80, 260:315].min()

    with Server("recordings") as server:
        visit(page, server, finished(server, "named", "a"), 2.01)
        expect(screen(page)).to_have_attribute("data-frame", "50")
        press(page, "d")
        page.get_by_role("tab", name="Corrections").click()
        press(page, *"dddwweeee")
        page.get_by_role("tab", name="Corrections").click()
        expect(page.get_by_label("Offset in ms")).to_have_value("40")

        page.get_by_role("button", name="Area", exact=True).focus()
        press(page, "Enter", *["Shift+ArrowRight"] * 5, "Enter")
        page.keyboard.type("middle: #1")
        press(page, "Enter")
        page.get_by_role("button", name="Region to redact").click()
        box = screen(page).bounding_box()
        zoom = min(box["width"] / 320, box["height"] / 200)
        left, top = box["x"] + (box["width"] - 320 * zoom) / 2, box["y"] + (box["height"] - 200 * zoom) / 2
        page.mouse.move(left + 250 * zoom, top + 40 * zoom)
        page.mouse.down()
        page.mouse.move(left + 330 * zoom, top - 5)
        page.mouse.up()
        expect(page.locator("#corrections li span")).to_have_text(
            ["the gaze's place", "redact 70 × 40 at 250, 40", "area middle: #1"]
        )
        for layer in ["gaze", "areas"]:
            page.get_by_role("button", name=layer, exact=True).click()
        page.evaluate("() => new Promise(requestAnimationFrame)")
        corrected_frame_50()
        areas, manifest = (
            download(page, page.get_by_role("button", name=name)) for name in ["areas.yaml", "recording.yaml"]
        )

        run = run_again(page, server)
        for layer in ["gaze", "areas"]:
            page.get_by_role("button", name=layer, exact=True).click()
        page.evaluate("() => new Promise(requestAnimationFrame)")
        corrected_frame_50()
        assert sent_pictures(server, run.id, 0)[:, 5:35, 260:315].max() < 25
        served = [(it.time, it.x, it.label) for it in server.client.subscribe("named", run)]

    shutil.copy(manifest, "recordings/a")
    samples = tap("named", graph(**nodes), "recordings/a", "--set", f"named.path={areas}")
    assert [(it["time"], it["x"], it["label"]) for it in samples] == served
    for number, sample in enumerate(samples):
        x, y = np.add(gazed(number), [6, -4])
        assert (sample["time"], 320 * sample["x"]) == pytest.approx(((number + 1.5) / 25, x))
        if sample is samples[-1]:
            assert sample["label"] is None, "it now comes after the video's end"
        elif x not in (128, 208) and y not in (120, 160):
            assert sample["label"] == ("middle: #1" if 128 < x < 208 and 120 < y < 160 else "all")


def test_two_people_lose_nothing_and_their_captions_make_a_data_set(page, browser, recordings):
    with Server(recordings) as server, browser.new_page() as other:
        run = finished(server, "ultrasound", "scan")
        captions = list(server.client.captions(run))
        for one in [page, other]:
            visit(one, server, run)
            expect(one.locator("#text .caption")).to_have_count(len(captions))
            press(one, "]")
        # The second person does not hear of the first one's change in time.
        other.route("**/news", lambda route: route.abort())
        expect(other.locator("#state")).to_have_text("out of date")
        type_name(page, "the first of them")
        press(other, "t")
        other.keyboard.type("the second of them")
        press(other, "Enter")
        expect(other.locator("#saved")).to_have_text("Not saved")
        expect(other.locator("#faults")).to_contain_text("the second of them")
        expect(other.locator("#captioned")).to_have_text("the first of them")
        press(other, "]")
        other.get_by_label("Label or class").fill("femur")
        press(other, "Enter")
        saved(other)
        expect(page.locator("#text .caption", has_text="corrected")).to_have_count(2)
        assert list(server.client.captions(run)) == captions
        page.get_by_role("tab", name="Corrections").click()
        table = download(page, page.get_by_role("button", name="labels.csv", exact=True))
    scanpath("dataset", "build", recordings, "--labels", table, "--out", "set", "--no-redact", *SMALL)
    first, second, *_ = clips("set")
    assert (" ".join(first["words"]), second["class"]) == ("the first of them", "femur")
