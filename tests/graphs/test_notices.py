"""Notes, warnings and drops reach everyone as the same messages."""

import json
import re
import warnings
from pathlib import Path

import pytest
from helpers import ALIGNED, ROOT, gaze_table, graph, lines, scanpath, start, tap, video
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from scanpath import Notice, ScanpathWarning, connect
from serving import CHATTY, Server

pytestmark = pytest.mark.quick

NODES = {
    **ALIGNED,
    "fixations": "op: fixations, in: gaze",
    "table": "op: write, in: fixations.table, path: a.csv",
    "events": "op: events",
}


@pytest.fixture(autouse=True)
def gaze_that_outlasts_its_video_and_a_file_with_no_events(in_a_folder_of_its_own):
    Path("scans/a").mkdir(parents=True)
    video("scans/a/video.mp4", seconds=1, rate=25)
    gaze_table([(index / 100, 80, 60) for index in range(125)], "scans/a/gaze.csv")
    Path("scans/a/events.csv").write_text("start,end,kind\n")


def summed(notices):
    """The warnings by node and code, with the sum of their counts."""
    sums = {}
    for notice in (notice for notice in notices if notice["level"] == "warning"):
        key = notice["node"], notice["code"]
        sums[key] = sums.get(key, 0) + (notice.get("count") or 0)
    return sums


EXPECTED = {("events", "empty-stream"): 0, ("aligned", "no-frame"): 25}


def test_the_stream_a_file_the_log_and_the_terminal_all_have_them():
    writers = {"file": "op: write, in: notices, path: n.jsonl", "log": "op: write, in: gaze, path: run.mcap"}
    done = scanpath("run", graph(**NODES, **writers), "scans/a", "--tap", "notices")
    assert summed(lines(done.stdout)) == EXPECTED
    assert Path("n.jsonl").read_text() == done.stdout
    with open("run.mcap", "rb") as file:
        log = make_reader(file, decoder_factories=[DecoderFactory()])
        logged = [notice for *_, notice in log.iter_decoded_messages(topics=["scanpath/notices"])]
    without_paths = [notice["text"].replace("scans/a/", "") for notice in lines(done.stdout)]
    assert sorted(notice.text for notice in logged) == sorted(without_paths)
    assert re.search("warning: .*it holds no events", done.stderr)


def test_a_batch_shows_the_warnings_and_keeps_the_codes():
    assert "it holds no events" in scanpath("batch", graph(**NODES), "scans").stderr
    stamp = json.loads(Path("results/a/batch.json").read_text())
    assert summed(stamp["notices"]) == EXPECTED
    assert stamp["notes"][-1].startswith("`aligned` dropped 25 gaze samples")


def test_a_warning_comes_while_the_run_goes_on():
    with start("run", graph(**NODES), "scans/a", "--speed", "0.001", "--tap", "notices") as run:
        try:
            assert "empty-stream" in (json.loads(line)["code"] for line in run.stdout)
            assert run.poll() is None
        finally:
            run.kill()


def test_what_a_filter_removes_is_no_loss(scan):
    nodes = graph(gaze="op: gaze", fixations="op: fixations, in: gaze, keep: fixations")
    done = scanpath("run", nodes, scan, "--tap", "notices")
    assert summed(lines(done.stdout)) == {}
    assert re.search(r"`fixations` filtered out \d+ gaze samples outside fixations", done.stderr)


def test_a_node_called_notices_keeps_its_stream():
    assert len(tap("notices", graph(notices="op: gaze"), "scans/a")) == 125


def test_a_client_is_warned_by_default_and_the_store_keeps_them():
    Path("graphs").mkdir()
    Path("graphs/own.yaml").write_text(CHATTY + "  events: { op: events }\n")
    with Server("scans") as server:
        run = server.client.start("own", "a")
        with pytest.warns(ScanpathWarning) as caught:
            captions = list(server.client.captions(run))
        assert captions
        assert summed(vars(warning.message.notice) for warning in caught).items() >= EXPECTED.items()
        assert {warning.filename for warning in caught} == {__file__}
        assert "it holds no events" in scanpath("subscribe", server.address).stderr

        server.kill(), server.start()
        heard = []
        with warnings.catch_warnings(action="error", category=ScanpathWarning):
            stored = list(server.client.subscribe("notices", run))
            assert list(connect(server.address, on_notice=heard.append).captions(run)) == captions
            assert list(connect(server.address, on_notice=None).captions(run)) == captions
    assert heard == stored
    assert all(isinstance(notice, Notice) for notice in stored)
    assert [notice.seq for notice in stored] == list(range(1, len(stored) + 1))


def test_every_code_is_in_the_manual_and_no_other():
    files = [*ROOT.glob("src/**/*.rs"), *ROOT.glob("lib/*/src/**/*.rs")]
    source = "".join(path.read_text().split("#[cfg(test)]\nmod tests {")[0] for path in files)
    said = re.findall(r'(?:\bwarn|\bnote|tally\.add)\(\s*"([a-z-]+)",|code: "([a-z-]+)"', source)
    dropped = re.findall(r'(?:count_dropped|tally\.add_many)\([^"]*"([a-z-]+)",', source)
    listed = re.findall(
        r"^\| `([a-z-]+)` \|", (ROOT / "docs/notices.md").read_text().split("## Codes")[1], re.M
    )
    assert set(listed) == {"".join(groups) for groups in said} | set(dropped)
