"""The viewer's lists of recordings and runs, in Chromium."""

import os
import re
import shutil
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from experiments import osie_study
from helpers import ROOT, start, video
from live_runs import ending
from playwright.sync_api import expect
from scanpath import ScanpathError, connect
from scanpath.v1.scanpath_pb2 import Run
from serving import Server, eventually
from viewing import finished, numbered, pixels, press, screen, visit


def names(page, kind="button"):
    return page.locator(f"#recordings {kind} b")


def test_recordings_are_in_natural_order_and_each_that_cannot_be_used_says_why(page):
    clip, top = video(seconds=0.2), Path("recordings")
    usable = ["study/P2", "study/P10", "a/b/c/d/deep", "glasses/segments/1", "glasses/segments/2", "added"]
    for name in [*usable[:-1], "../outside", "twice", "bad", os.fsdecode(b"M\xfcller")]:
        (top / name).mkdir(parents=True)
        shutil.copy(clip, top / name / "video.mp4")
    for stray in ["loose.mp4", "study/stray.mp4", "twice/video.mkv"]:
        shutil.copy(clip, top / stray)
    (top / "bad/recording.yaml").write_text("version: 1\ngazes: {}\n")
    (top / "linked").symlink_to("../outside")
    (top / "notes").mkdir()
    reasons = {
        "bad": "unknown key `gazes`",
        "glasses": "several segments",
        "linked": "leads out",
        "loose.mp4": "put it in a folder",
        "M\ufffdller": "not UTF-8",
        "notes": "no video",
        "twice": "could be the video",
    }
    with Server(top) as server:
        visit(page, server)
        expect(names(page, ".unusable")).to_have_text(list(reasons))
        expect(page.locator(".unusable small")).to_contain_text(list(reasons.values()), ignore_case=True)
        shutil.copytree(top / "study/P2", top / "added")
        expect(names(page)).to_have_text([usable[2], "added", *usable[3:5], "study", *usable[:2]])
        page.get_by_label("Search", exact=True).fill("DEEP")
        expect(names(page)).to_have_text([usable[2]])

        names(page).click()
        page.get_by_label("From", exact=True).fill("1:00")
        page.keyboard.press("Enter")
        expect(page.locator("#start-fault")).to_contain_text("after the last frame")
        page.get_by_label("From", exact=True).fill("0,1")
        page.locator("#start-speed").fill("2")
        page.keyboard.press("Enter")
        expect(page.locator("#subtitle")).to_contain_text("2 ×")
        expect(screen(page)).to_have_attribute("data-frame", re.compile("[345]"))


def test_the_oldest_of_thousands_of_runs_is_found_and_one_is_deleted(page):
    numbered("recordings/a", count=25)
    with Server("recordings") as server:
        visit(page, server, run := finished(server, "attention", "a"))
        expect(screen(page)).to_have_attribute("data-frame", "0")
        old = [
            Run(id=f"run-{k:011x}", recording=f"old-{k}.", state=3, outcome=1, started_at=k)
            for k in range(2100)
        ]
        with closing(sqlite3.connect("store/runs.sqlite")) as store, store:
            store.executemany(
                "INSERT INTO runs VALUES (?, 4e9, ?)", [(it.id, it.SerializeToString()) for it in old]
            )
        page.get_by_role("link", name="The library").click()
        expect(page.locator("#runs-count")).to_have_text("2101")
        assert list(Path("store/footage").iterdir()) and Path("store/runs", run).exists()
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete").first.click()
        expect(page.locator("#runs-count")).to_have_text("2100")
        assert not list(Path("store/footage").iterdir()) and not Path("store/runs", run).exists()
        page.get_by_label("Search", exact=True).fill("old-0.")
        page.locator("#runs a").click()
        expect(page.locator("#remark")).to_contain_text("no longer there")


def test_a_download_shows_its_progress_and_can_be_cancelled(page):
    goes_on = threading.Event()

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(bytes(2_100_000))
            goes_on.wait(60)
            self.wfile.write(bytes(600_000))

    numbered("recordings/a", count=5)
    Path("cache").mkdir()
    Path("cache/libraries").symlink_to(
        Path(os.environ.get("SCANPATH_CACHE", Path.home() / ".cache/scanpath"), "libraries")
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        mirror = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "SCANPATH_CACHE": "cache",
            "NO_PROXY": "127.0.0.1",
        }
        with Server("recordings", env=os.environ | mirror) as server:
            visit(page, server)
            names(page).click()
            page.get_by_label("Graph").select_option("caption")
            page.get_by_role("button", name="Run", exact=True).click()
            expect(page.locator("#start-status")).to_contain_text("2 of 34 MB")
            with page.expect_response(lambda response: response.request.method == "DELETE") as cancelled:
                page.get_by_role("button", name="Cancel").click()
            path = cancelled.value.url.split(server.address)[1]
            eventually(lambda: "cancelled" in server.get(path)[1], seconds=30)
            assert server.client.runs() == []
            goes_on.set()
        hub.shutdown()


def test_stores_of_each_version_open_with_their_corrections(page, recordings):
    for version, corrected in [(1, 0), (2, 1)]:
        shutil.rmtree("store", ignore_errors=True)
        (recordings / "scan/corrections.jsonl").unlink(missing_ok=True)
        Path("store").mkdir()
        shutil.copy(ROOT / f"tests/fixtures/store-v{version}.sqlite", "store/runs.sqlite")
        with Server(recordings, "--keep-days", "100000") as server:
            [run] = server.client.runs()
            visit(page, server, run.id)
            expect(page.locator("#text .caption")).to_have_count(1)
            expect(page.locator("#text .caption", has_text="corrected")).to_have_count(corrected)
            page.keyboard.press("]")
            page.keyboard.press("c")
            expect(page.locator("#saved")).to_have_text("Saved")
            page.get_by_role("tab", name="Corrections").click()
            expect(page.locator("#corrections li")).to_have_count(1 + 4 * corrected)


def test_a_participant_of_a_study_of_pictures_is_served_and_shown(page):
    osie_study(viewers=2, pictures=2, folder="recordings/study")
    with Server("recordings") as server:
        assert [it.name for it in server.client.recordings()] == ["study/p01.asc", "study/p02.asc"]
        visit(page, server, finished(server, "attention", "study/p01.asc"), 0.5)
        expect(page.locator("#state")).to_have_text("completed")
        eventually(lambda: np.ptp(pixels(screen(page))[..., :3], axis=2).mean() > 10)

        Path("recordings/study/pictures/1007.jpg").rename("outside.jpg")
        Path("recordings/study/pictures/1007.jpg").symlink_to(Path("outside.jpg").resolve())
        with pytest.raises(ScanpathError, match="leads out"):
            server.client.start("attention", "study/p01.asc")


def test_what_cannot_be_used_is_listed_with_its_reason_and_messages_speak_of_the_page(page):
    for name in ["Müller", "empty", "cut", "two", "dead"]:
        numbered(f"recordings/{name}", count=25)
    Path("recordings/empty/video.mp4").write_bytes(b"")
    os.truncate("recordings/cut/video.mp4", 2000)
    shutil.copy("recordings/two/gaze.csv", "recordings/two/gaze.tsv")
    Path("recordings/dead/video.mp4").unlink()
    Path("recordings/dead/video.mp4").symlink_to("gone.mp4")
    with Server("recordings") as server:
        shutil.copy(ROOT / "tests/fixtures/areas-v1.yaml", "graphs/faces.yaml")
        visit(page, server)
        reasons = ["cut short", "leads nowhere", "is empty", "could be the gaze; choose one with `path`"]
        expect(page.locator(".unusable small")).to_contain_text(reasons)
        page.get_by_label("Search", exact=True).fill("muller")
        page.get_by_role("button", name="Müller").click()
        assert "faces" not in page.get_by_label("Graph").inner_text()
        page.get_by_label("sigma").fill("wide")
        page.keyboard.press("Enter")
        expect(page.locator("#start-fault")).to_have_text(re.compile("^sigma: [^│]* such as `40px`.$"))

        # The first request arrives, and its answer is lost.
        page.route("**/api/runs", lambda route: (route.fetch(), route.abort()), times=1)
        page.get_by_label("sigma").fill("")
        page.get_by_label("From", exact=True).fill("200ms")
        press(page, "Enter", "Enter")
        expect(page.locator("#state")).to_have_text("completed")
        assert len(server.client.runs()) == 1
        page.go_back()
        expect(page.get_by_label("Search", exact=True)).to_have_value("muller")


def test_a_run_that_is_deleted_in_one_page_goes_from_another(page, browser):
    numbered("recordings/a", count=5)
    with Server("recordings") as server, browser.new_page() as other:
        oldest, *_ = [finished(server, "attention", "a") for _ in range(23)]
        visit(page, server)
        page.locator("#runs a").first.focus()
        visit(other, server)
        other.once("dialog", lambda dialog: dialog.accept())
        other.locator("#runs li", has=other.locator(f"[href='#{oldest}']")).get_by_role("button").click()
        expect(page.locator("#runs-count")).to_have_text("22")
        expect(page.locator("#runs a").first).to_be_focused()


def test_the_usual_store_follows_a_folder_that_is_renamed():
    numbered("before/a", count=5)
    runs = []
    for folder in ["before", "after"]:
        with ending(start("serve", "--recordings", folder, "--listen=0")) as process:
            client = connect(process.stderr.readline().split()[-1])
            client.start("attention", "a")
            runs.append(len(client.runs()))
        Path(folder).rename("after")
    assert runs == [1, 2]
