"""The manual is true."""

import re
import shlex
import sys
from pathlib import Path

import pandas
import pytest
from helpers import ROOT, blocks, scanpath, video

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "console") and "tutorial" not in page.name],
    ids=lambda page: page.name,
)
def test_its_commands_run(page):
    for command in re.findall(r"^\$ scanpath (.*)", "".join(blocks(page, "console")), re.M):
        scanpath(*shlex.split(command))


def test_its_graphs_pass_the_check():
    for text in [text for page in PAGES for text in blocks(page, "yaml") if "nodes:" in text]:
        Path("graph.yaml").write_text(text)
        scanpath("check", "graph.yaml")


def test_its_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
        for target, anchor in re.findall(r"\]\(([\w/.-]*)#([^)]+)", page.read_text()):
            headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_the_operator_reference_is_up_to_date():
    assert scanpath("ops").stdout == (ROOT / "docs/operators.md").read_text(), "run `make docs`"


def test_its_python_operator_and_its_table_of_a_batch_work():
    page = ROOT / "docs/own-operators.md"
    Path("graph.yaml").write_text(blocks(page, "yaml")[0])
    Path("light.py").write_text(blocks(page, "python")[0])
    Path("scans/a").mkdir(parents=True)
    video("scans/a/video.mp4")
    scanpath("batch", "graph.yaml", "scans", "--set", f"light.interpreter={sys.executable}")
    exec(blocks(ROOT / "docs/batches.md", "python")[0], names := {"pandas": pandas})
    assert list(names["table"].is_dark) == [False] * 60


def test_its_python_client_runs(server, capsys):
    [example] = blocks(ROOT / "docs/grpc.md", "python")
    exec(example.replace("127.0.0.1:50051", server.address).replace("speed=8", "end=15"))
    assert "(224, 224)" in capsys.readouterr().out
