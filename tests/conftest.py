import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from helpers import SCANPATH, SMALL, scanpath
from playwright.sync_api import sync_playwright
from serving import Server

# Otherwise gRPC restarts its threads in a forked child, which then may write errors among the child's own.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
# GLib then aborts at its first critical or warning, so that no test can pass with one.
os.environ["G_DEBUG"] = "fatal-warnings"
# A shell's background job ignores Ctrl-C, and so would every command that a test starts and then interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data-home")))
    monkeypatch.setenv("SCANPATH_BINARY", str(SCANPATH))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    """A small simulated scan of 20 s."""
    folder = tmp_path_factory.mktemp("scan")
    scanpath("synth", folder, "--length", "20s", "--size", "320x240", "--seed", "1")
    return folder


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """A folder of four tiny simulated scans, each with all four views."""
    folder = tmp_path_factory.mktemp("scans")
    for seed in range(4):
        scanpath("synth", folder / f"scan-{seed}", "--length", "64s", "--size", "128x96", "--seed", seed)
    return folder


@pytest.fixture(scope="session")
def data_set(scans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "dataset"
    scanpath("dataset", "build", scans, "--out", folder, "--no-redact", "--no-pseudonyms", *SMALL)
    return folder


@pytest.fixture
def recordings(scans):
    """A folder with one of the tiny scans, of 64 s, as `scan`."""
    return shutil.copytree(scans / "scan-0", Path("recordings/scan")).parent


@pytest.fixture
def server(recordings):
    with Server(recordings) as server:
        yield server


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    return playwright.chromium.launch(executable_path=path, args=quiet, env=os.environ | {"G_DEBUG": ""})


@pytest.fixture
def page(browser, request):
    page, faults, hosts = browser.new_page(viewport={"width": 1480, "height": 920}), [], set()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: hosts.update(re.findall(r"^https?://([^:/]+)", request.url)))
    yield page
    if folder := os.environ.get("SCANPATH_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{request.node.name}.png"))
    page.close()
    assert not faults
    assert hosts <= {"127.0.0.1"}
