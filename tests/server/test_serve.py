"""`scanpath serve`, through the Python client and through bare gRPC."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import ALIGNED, ROOT, graph, lines, refusal, scanpath, start, tap, truth
from prometheus_client.parser import text_string_to_metric_families
from scanpath import Frame, Gap, ScanpathError, connect
from scanpath.v1 import scanpath_pb2 as pb
from serving import Server, eventually


def code_of(call, *arguments, **keywords):
    with pytest.raises(ScanpathError) as raised:
        call(*arguments, **keywords)
    return raised.value.code


def ended(client, run):
    return eventually(lambda: (now := client.run(run)).state not in ("running", "paused") and now)


def test_a_served_run_gives_what_the_command_gives(server, recordings):
    client = server.client
    assert [(one.name, one.streams) for one in client.recordings()] == [
        ("scan", ("video", "gaze", "audio", "transcript"))
    ]
    assert {"chatty", "ultrasound"} < set(client.graphs())
    run = client.start("chatty", "scan", start=2, end=4)
    expected = tap("captions", "graphs/chatty.yaml", recordings / "scan", "--from", 2, "--to", 4)
    assert len(expected) > 50
    found = [(caption.seq, caption.start, caption.text, caption.class_) for caption in client.captions()]
    assert found == [(line["seq"], line["start"], line["text"], line["class"]) for line in expected]
    assert lines(scanpath("subscribe", server.address, run.id, "--json").stdout) == expected
    assert client.run(run).state == "completed"
    assert client.run(run).streams["attention"] == "frames"


def test_any_stream_can_be_subscribed_to_and_maps_are_arrays(server, recordings):
    nodes = graph(
        **ALIGNED,
        attention="op: attention, in: aligned, size: [32, 24]",
        maps="op: write, in: attention, path: maps.npy",
        clips="op: window, in: video",
        freezes="op: freeze, in: video",
        audio="op: audio",
        words="op: transcript",
    )
    shutil.copy(nodes, "graphs/all.yaml")
    client, known = server.client, truth(recordings / "scan")
    run = client.start("all", "scan", end=20)

    def served(stream):
        return list(client.subscribe(stream, run))

    frames = served("attention")
    maps = [np.zeros((24, 32), np.float32) if frame.map is None else frame.map for frame in frames]
    np.testing.assert_array_equal(maps, np.load(f"store/runs/{run.id}/maps.npy"))
    assert [frame.number for frame in frames] == list(range(600))
    assert sum(len(frame.gaze) for frame in frames) == 1800
    assert all(frame.map is None for frame in client.subscribe("attention", run, maps=False))
    assert [(one.time, one.x) for one in served("gaze")] == [
        (line["time"], line["x"]) for line in tap("gaze", nodes, recordings / "scan", "--to", 20)
    ]
    assert sum(len(chunk.samples) for chunk in served("audio")) == 20 * 16000
    assert len(served("clips")[0].frames) == 12
    assert " ".join(word.text for word in served("words")).startswith(known["utterances"][0]["text"])
    assert served("freezes")[0].start == pytest.approx(known["freezes"][0]["start"], abs=0.1)
    blinks = [blink["start"] for blink in known["blinks"] if blink["end"] < 20]
    np.testing.assert_allclose([loss.start for loss in served("gaze.lost")], blinks, atol=0.012)


def test_a_client_that_falls_behind_is_told_exactly_what_it_missed(server):
    run = ended(server.client, server.client.start("attention", "scan"))
    gap, *rest = server.client.subscribe("gaze", run, after_seq=10)
    assert gap == Gap(11, rest[0].seq - 1)
    assert [sample.seq for sample in rest] == list(range(gap.last_seq + 1, 64 * 90 + 1))


def test_a_run_pauses_resumes_and_stops(server):
    client = server.client
    run = client.start("chatty", "scan", speed=1, paused=True)
    time.sleep(0.3)
    assert (client.run(run).state, client.run(run).position) == ("paused", 0)
    captions = client.captions(run)
    assert client.resume(run).state == "running"
    assert next(captions).seq == 1
    client.pause(run)

    def rests():
        before = client.run(run).position
        time.sleep(0.3)
        return client.run(run).position == before

    eventually(rests)
    client.stop(run)
    assert all(caption.end < 60 for caption in captions)
    assert client.run(run).state == "stopped"
    assert code_of(client.pause, run) == "FAILED_PRECONDITION"
    assert client.stop(run).state == "stopped"


def test_runs_go_at_once_and_share_a_model(server):
    client = server.client
    runs = [client.start("chatty", "scan", end=2, paused=True) for _ in range(3)]
    assert server.metric("models_loaded") == [1]
    assert [run.id for run in client.runs()] == [run.id for run in runs[::-1]]
    first = server.stub.ListRuns(pb.ListRunsRequest(page_size=2))
    assert [
        run.id for run in server.stub.ListRuns(pb.ListRunsRequest(page_token=first.next_page_token)).runs
    ] == [runs[0].id]
    assert code_of(client.run) == "INVALID_ARGUMENT"
    for run in runs:
        client.resume(run)
    assert len({tuple(caption.words for caption in client.captions(run)) for run in runs}) == 1
    eventually(lambda: server.metric("models_loaded") == [0])


def test_pushed_gaze_reaches_the_frames(server):
    client = server.client
    run = client.start("chatty", "scan", end=1, speed=4, paused=True, push=["gaze"])
    push = client.push(run, clock="recording")
    for step in range(29):
        push.gaze(0.25, 0.75, (step + 0.5) / 30)
    push.gaze(None, None, 0.99)
    push.gaze(0, 0, -9)
    client.resume(run)
    frames = list(client.subscribe("attention", run))
    assert [[(sample.x, sample.y) for sample in frame.gaze] for frame in frames] == [[(0.25, 0.75)]] * 29 + [
        [(None, None)]
    ]
    assert np.unravel_index(frames[0].map.argmax(), (24, 32)) == (18, 8)
    assert client.run(run).dropped["gaze"] == {"gaze samples that came too late": 1}
    assert code_of(client.push, run) == "FAILED_PRECONDITION"
    assert "`push`" in str(
        pytest.raises(ScanpathError, client.push, client.start("chatty", "scan", paused=True)).value
    )
    assert code_of(client.start, "chatty", "scan", push=["video.path=a.mp4#"]) == "INVALID_ARGUMENT"


@pytest.mark.parametrize("how", ["to its end", "stopped in a pause"])
def test_a_run_that_waits_for_pushed_gaze_still_ends(server, how):
    run = server.client.start(
        "attention", "scan", start=63, speed=4, push=["gaze"], paused=how != "to its end"
    )
    if how != "to its end":
        server.client.stop(run)
    assert ended(server.client, run).state == ("completed" if how == "to its end" else "stopped")


def test_refusals_have_the_usual_codes(server, recordings):
    client = server.client
    assert code_of(client.run) == code_of(client.run, "run-1") == "NOT_FOUND"
    assert code_of(client.start, "chaty", "scan") == code_of(client.start, "chatty", "scam") == "NOT_FOUND"
    for wrong in [{"speed": -1}, {"speed": float("nan")}, {"start": 3, "end": 2}, {"start": float("inf")}]:
        assert code_of(client.start, "chatty", "scan", **wrong) == "INVALID_ARGUMENT"
    (recordings / "scan/gaze.csv").write_text("time,x,y\n0,a,b\n")
    assert code_of(client.start, "chatty") == "FAILED_PRECONDITION"
    assert client.runs() == []
    (recordings / "scan/gaze.csv").unlink()
    run = client.start("attention", "scan", end=1)
    assert "did you mean `attention`" in str(
        pytest.raises(ScanpathError, list, client.subscribe("atention", run)).value
    )
    assert code_of(list, client.captions(run)) == "NOT_FOUND"


def test_each_limit_is_refused_as_exhausted(recordings):
    with Server(recordings, "--max-runs", "1", "--max-subscribers", "2") as server:
        run = server.client.start("chatty", "scan", paused=True)
        assert code_of(server.client.start, "chatty", "scan") == "RESOURCE_EXHAUSTED"
        calls = [server.stub.SubscribeCaptions(pb.SubscribeCaptionsRequest()) for _ in range(2)]
        eventually(lambda: server.metric("subscribers") == [2])
        assert code_of(list, server.client.captions()) == "RESOURCE_EXHAUSTED"
        calls[0].cancel()
        eventually(lambda: server.metric("subscribers") == [1])

        assert code_of(server.client.run, "x" * 2**21) == "RESOURCE_EXHAUSTED"
        server.client.stop(run)
        ended(server.client, run)
        server.client.start("chatty", "scan")


def test_metrics_cover_nodes_edges_and_subscribers_and_the_log_tells_of_runs(server):
    run = server.client.start("chatty", "scan", speed=1)
    captions = server.client.captions(run)
    next(captions)
    samples = [
        sample
        for family in text_string_to_metric_families(server.get("/metrics")[1])
        for sample in family.samples
    ]

    def value(name, **labels):
        [found] = [
            one.value
            for one in samples
            if one.name == f"scanpath_{name}" and labels.items() <= one.labels.items()
        ]
        return found

    assert value("node_sent_total", node="video") >= 3
    assert value("edge_passed_total", writer="clips", reader="captions") >= 1
    assert value("subscriber_sent_total", stream="captions", run=run.id) >= 1
    assert value("runs", state="running") == 1
    server.process.send_signal(signal.SIGTERM)
    list(captions)
    assert server.process.wait(30) == 0
    eventually(
        lambda: any("a run ended" in line and run.id in line and "Stopped" in line for line in server.log)
    )


def test_run_with_listen_has_the_same_service_for_its_one_run(recordings):
    nodes = graph(**ALIGNED | {"gaze": "op: gaze, push: true"})
    assert "needs `run --listen`" in refusal("run", nodes, recordings / "scan")
    with start("run", nodes, recordings / "scan", "--listen", "0") as process:
        try:
            client = connect(process.stderr.readline().split()[2])
            assert isinstance(next(client.subscribe("video")), Frame)
            assert code_of(client.start, "caption") == "FAILED_PRECONDITION"
            assert client.push(clock="arrival").gaze(0.5, 0.5) == []
            assert next(client.subscribe("gaze")).x == 0.5
            assert ended(client, client.stop()).state == "stopped"
        finally:
            process.kill()


def test_the_client_needs_no_pytorch_and_its_generated_code_is_current():
    subprocess.run(
        [sys.executable, "-c", "import scanpath, sys; assert 'torch' not in sys.modules"], check=True
    )
    outputs = ["--python_out=.", "--pyi_out=.", "--grpc_python_out=."]
    subprocess.run(
        [
            sys.executable,
            "-m",
            "grpc_tools.protoc",
            f"-I{ROOT}/proto",
            *outputs,
            "scanpath/v1/scanpath.proto",
        ],
        check=True,
    )
    for path in Path("scanpath/v1").iterdir():
        assert path.read_text() == (ROOT / "python/src" / path).read_text(), "run `make generated`"
