"""The tutorials work as they are written."""

import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
from helpers import ROOT, SCANPATH, blocks, shared
from nbclient import NotebookClient


def test_the_notebook_is_the_page_and_labels_a_real_recording():
    notebook = (ROOT / "examples/wearer.ipynb").read_text()
    page = [ROOT / "scripts/notebook", ROOT / "docs/tutorial-wearer.md"]
    assert subprocess.check_output(page, text=True) == notebook, "run `make docs`"
    Path("p01").symlink_to(shared("recordings/neon"))
    client, bars = NotebookClient(nbformat.reads(notebook, 4), timeout=240), []
    handle = client.process_message
    client.process_message = lambda message, *more: (
        bars.append(str(message["content"])),
        handle(message, *more),
    )[1]
    pages = "".join(
        output.get("data", {}).get("text/html", "")
        for cell in client.execute().cells
        for output in cell.get("outputs", [])
    )
    assert any("<progress value=" in bar for bar in bars) and "<progress" not in pages
    assert all(part in pages for part in ["data:image/png", "<th>phone</th>", "<th>trees</th>", "notices"])
    assert "<th>share_low</th>" in pages and "Cohen" in Path("report/index.html").read_text()
    assert "phone" in Path("looks.svg").read_text()


def test_a_lab_gets_captions_from_a_model_of_its_own():
    page = ROOT / "docs/tutorial-scans.md"
    Path("tiny.yaml").write_text(blocks(page, "yaml")[0])
    for line in "".join(blocks(page, "console")).splitlines():
        _, name, *arguments = shlex.split(line)
        command = SCANPATH if name == "scanpath" else Path(sys.executable).with_name(name)
        done = subprocess.run([command, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "-->" in Path("second/captions.vtt").read_text()


def test_the_live_application_sees_the_buttons_of_both_pages(monkeypatch):
    monkeypatch.setenv("PATH", str(SCANPATH.parent), prepend=":")
    exec("".join(blocks(ROOT / "docs/tutorial-live.md", "python")), names := {})
    assert set(names["pressed"]) == {"yes", "no", "tea", "coffee"}


def test_the_python_page_runs(scan, capsys):
    Path("scans").mkdir()
    Path("scans/p01").symlink_to(scan)
    exec("".join(blocks(ROOT / "docs/python.md", "python")), {})
    assert "(60, 224, 224) (60, 240, 320, 3)" in capsys.readouterr().out
