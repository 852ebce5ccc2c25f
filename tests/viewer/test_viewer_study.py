"""A study from its recordings to its report, in the page."""

import io
import json
import re
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from correcting import correct
from experiments import osie_study
from helpers import scanpath
from playwright.sync_api import expect
from serving import Server, eventually
from viewing import download, film, pixels, press, screen, visit

NAMES = "face, text, food"


def start_study(page, server, folder, **params):
    visit(page, server)
    page.get_by_role("button", name="Run a whole folder").click()
    page.get_by_label("Folder").select_option(folder)
    for name, value in params.items():
        page.get_by_label(name).fill(value)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("tab", name="Labels")).to_be_enabled(timeout=240_000)


def stored(page):
    expect(page.locator("#study-saved")).to_have_text("Saved")


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def table(page, name):
    return download(page, page.get_by_role("link", name=name, exact=True))


def test_a_study_is_run_taught_audited_searched_and_reported_as_on_the_command_line(page, browser):
    osie_study(viewers=3, pictures=3, folder="recordings/pictures")
    with Server("recordings") as server, browser.new_page() as other:
        start_study(page, server, "pictures", choices=NAMES)
        expect(page.locator("#study-state")).to_have_text("3 of 3 done")
        [folder] = Path("store/studies").iterdir()
        asked = pd.read_csv(io.StringIO(scanpath("label", folder / "results", "--ask=12").stdout))

        tab(page, "Teach")
        tiles = page.locator("#tiles button")
        expect(tiles).to_have_count(12)
        links = [link.get_attribute("href") for link in page.locator("#tiles a").all()]
        assert [re.search("open=(.*)", link)[1] for link in links] == list(asked.recording)
        assert np.allclose([float(re.search("t=([^&]*)", link)[1]) for link in links], asked.time, atol=1e-3)
        page.wait_for_function(
            "() => [...document.querySelectorAll('#tiles img')].every((it) => it.naturalWidth)"
        )
        other.goto(page.url)
        expect(other.locator("#tiles button")).to_have_count(12)
        page.route("**/changes", lambda route: (route.fetch(), route.abort()), times=1)
        press(page, "1", "0", "3", "Control+z", "t", *"=cat", "Enter")
        stored(page)
        expect(page.locator("#answers-count")).to_contain_text("3 answers")
        press(other, "2")
        expect(other.locator("#faults")).to_contain_text('Somebody else has changed this to "face"')

        tab(page, "Labels")
        page.locator("#label-counts button", has_text="none").click()
        tiles.nth(0).click()
        tiles.nth(2).click(modifiers=["Shift"])
        press(page, "2")
        expect(page.locator("#answers-count")).to_contain_text("6 answers")

        tab(page, "Audit")
        page.get_by_label("fixations").fill("20")
        page.get_by_role("button", name="Draw a sample").click()
        expect(tiles).to_have_text(["?"] * 20)
        press(page, *"1020301200")
        expect(page.locator("#audit-verdict")).to_contain_text("10 of 20 answered")
        verdict = page.locator("#audit-verdict").inner_text()
        assert "κ is" in verdict and "interval" in verdict

        tab(page, "Report")
        page.get_by_label("Compare the trials by").fill("cohort")
        page.get_by_role("button", name="Make the report").click()
        with page.expect_popup() as report:
            page.get_by_role("link", name="Open the report").click()
        expect(report.value.locator("body")).to_contain_text("Cohen")
        answers, audit = table(page, "answers.csv"), table(page, "audit.csv")
        scanpath("batch", "looks", "recordings/pictures", f"--set=choices={NAMES}", "--out=own")
        scanpath("label", "own", "--examples", answers)
        said = scanpath("report", "own", "--audit", audit, "--by=cohort", "--out=report").stderr
        assert verdict.split(". ", 1)[1].rstrip(".") in said
        for name in ["metrics.csv", "trials.csv", "accuracy.csv", "comparison.csv"]:
            assert table(page, name).read_bytes() == Path("report", name).read_bytes(), name
        assert table(page, "results.jsonl").read_bytes() == Path("own/results.jsonl").read_bytes()
        assert "=cat" in set(pd.read_json("own/results.jsonl", lines=True).label)

        tab(page, "Search")
        page.get_by_label("What to search for").fill("text")
        press(page, "Enter")
        expect(page.locator("#tiles-count")).to_contain_text("fixation")
        name, _ = page.locator("#tiles a").first.inner_text().split()
        label = tiles.first.inner_text().split(" · ")[0].removeprefix("✓ ")
        page.locator("#tiles a").first.click()
        expect(page.locator("#title")).to_have_text(f"pictures/{name}")
        expect(page.locator("#edit-about")).to_contain_text(label.replace("none", "no label"))
        expect(screen(page)).to_have_attribute("data-frame", re.compile(r"\d"))

        page.get_by_label("Trial", exact=True).select_option("0")
        page.get_by_label("Trial", exact=True).blur()
        press(page, ".")
        expect(page.get_by_label("Trial", exact=True)).to_have_value("1")
        assert not pixels(page.locator("[data-lane='missing gaze'] canvas"))[1, :, 3].any()
        page.go_back()
        expect(page.get_by_label("What to search for")).to_have_value("text")


def test_what_a_recording_comes_to_hide_leaves_its_study_and_answers_follow_a_new_offset(page):
    pictures = np.full((50, 240, 320, 3), 90, np.uint8)
    pictures[:, 100:140, 60:100] = (255, 0, 255)
    for name in ["a", "b"]:
        film(f"recordings/{name}/video.mp4", pictures, 25)
        rows = "".join(f"{step / 200},{80 if step < 150 else 240},120\n" for step in range(400))
        Path(f"recordings/{name}/gaze.csv").write_text(f"time,x,y\n{rows}")
    Path("recordings/bad").mkdir()
    Path("recordings/bad/video.mp4").write_text("no video")

    def magenta():
        tab(page, "Teach")
        image = page.locator("#tiles li", has_text="a 0:00.").locator("img")
        page.wait_for_function("(image) => image.naturalWidth", arg=image.element_handle())
        sent = page.request.get(f"http://{server.address}{image.get_attribute('src')}").body()
        blue, green, _ = cv2.split(cv2.imdecode(np.frombuffer(sent, np.uint8), cv2.IMREAD_COLOR).astype(int))
        return (blue - green > 100).mean()

    with Server("recordings") as server:
        start_study(page, server, "", choices="square, wall")
        expect(page.locator("#study-state")).to_have_text("2 of 3 done, 1 failed")
        assert magenta() > 0.1
        page.locator("#tiles li", has_text="a 0:01.").get_by_role("button").click()
        press(page, "t", *"door", "Enter")
        stored(page)
        tab(page, "Report")
        page.get_by_role("button", name="Make the report").click()
        expect(page.get_by_role("link", name="Open the report")).to_be_visible()
        report = page.get_by_role("link", name="Open the report").get_attribute("href")

        correct("recordings/a", "r", kind="region", stream="video", at=[50, 90], size=[60, 60])
        correct("recordings/a", "g", kind="gaze", stream="gaze", offset=-0.3, shift=None)
        assert server.get(report)[0] == 404
        expect(page.locator("#study-remark")).to_contain_text("Corrections have been made since the run")
        server.kill()
        server.start()
        page.get_by_role("button", name="Run again").click()
        expect(page.locator("#study-state")).to_have_text("2 of 3 done, 1 failed")
        expect(page.get_by_role("tab", name="Teach")).to_be_enabled()
        [folder] = Path("store/studies").iterdir()
        looks = pd.read_csv(folder / "results/a/looks.csv")
        assert list(looks.query("by == 'person'")[["x", "label"]].itertuples(False)) == [(0.75, "door")]
        assert magenta() == 0

        visit(page, server)
        page.once("dialog", lambda dialog: dialog.accept())
        page.locator("#studies").get_by_role("button", name="Delete").click()
        eventually(lambda: not folder.exists())


def test_a_study_reads_nothing_outside_the_library_and_sets_only_what_clients_may(tmp_path_factory):
    film(
        (outside := tmp_path_factory.mktemp("outside")) / "video.mp4", np.zeros((2, 16, 16, 3), np.uint8), 25
    )
    Path("recordings").mkdir()
    Path("recordings/link").symlink_to(outside)
    with Server("recordings") as server:
        for folder, params, status in [
            ("", {}, 403),
            ("..", {}, 404),
            ("link", {}, 404),
            ("", {"areas": "a"}, 400),
        ]:
            wish = {"ticket": "t", "folder": folder, "graph": "looks", "params": params}
            assert (
                server.get("/api/studies", json.dumps(wish).encode(), content_type="application/json")[0]
                == status
            )
        assert server.get("/api/studies") == (200, "[]")
        assert server.get("/api/studies/study-..%2F..")[0] == 404
