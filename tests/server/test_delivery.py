"""Every stored caption arrives once and in order, whatever breaks."""

import os
import random
import resource
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import grpc
import pytest
from helpers import ROOT, refusal, scanpath
from scanpath import Gap, RunFailed, ScanpathError, connect
from scanpath.v1 import scanpath_pb2 as pb
from scanpath.v1.scanpath_pb2_grpc import ScanpathStub
from serving import Proxy, Server, eventually

CUTS, KILLS = (1000, 20) if os.environ.get("SCANPATH_LONG_TESTS") else (60, 3)


def heard(client, run, got=None):
    """The captions, and how the run ended."""
    got = [] if got is None else got
    try:
        for caption in client.captions(run):
            got.append(caption)
    except RunFailed as failure:
        return got, failure.code
    return got, "COMPLETED"


def is_back(server):
    with suppress(ScanpathError):
        return server.client.runs()


def stored(run):
    with closing(sqlite3.connect("store/runs.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        rows = store.execute(
            "SELECT message FROM messages WHERE run = ? AND stream = 'captions' ORDER BY seq", [run.id]
        )
        captions = [pb.SubscribeResponse.FromString(message).caption for (message,) in rows]
    return [(caption.seq, caption.start, caption.text) for caption in captions]


def test_cut_connections_and_killed_servers_lose_and_double_nothing(server):
    chance, lengths = random.Random(1), random.Random(2)
    with (
        closing(Proxy(server.address, lambda: lengths.randrange(600, 3000))) as proxy,
        ThreadPoolExecutor(3) as pool,
    ):
        for kill in range(1, KILLS + 1):
            run, addresses = (
                server.client.start("chatty", "scan", speed=2),
                [proxy.address, proxy.address, server.address],
            )
            readers = [pool.submit(heard, connect(address), run) for address in addresses]
            eventually(lambda kill=kill: proxy.cuts >= kill * CUTS / KILLS)
            time.sleep(chance.uniform(0.1, 0.5))
            server.kill()
            server.start()
            for reader in readers:
                captions, outcome = reader.result(120)
                assert outcome == "INTERRUPTED"
                assert [caption.seq for caption in captions] == list(range(1, len(captions) + 1))
                assert (
                    [(caption.seq, caption.start, caption.text) for caption in captions] == stored(run) != []
                )
            eventually(lambda: is_back(server))
    print(f"{proxy.cuts} cuts and {KILLS} kills")


def test_a_restart_keeps_an_ended_run_and_owns_up_to_what_was_not_stored(server):
    run = server.client.start("chatty", "scan", end=10)
    before = heard(server.client, run)
    server.kill()
    server.start()
    assert heard(server.client, run) == before
    assert len(before[0]) > 256
    assert list(server.client.captions(run, after_seq=200)) == before[0][200:]
    assert list(server.client.subscribe("video", run, after_seq=7)) == [Gap(8, 300)]
    assert "another server" in refusal("serve", "--recordings", ".", "--store", "store", "--listen", "0")


def test_the_command_resumes_after_a_restart_and_says_that_the_run_was_cut_short(server):
    run = server.client.start("chatty", "scan", speed=1)
    next(server.client.captions(run))

    def restart():
        eventually(
            lambda: server.metric("subscribers") == [1] and server.metric("subscriber_sent_total") > [20]
        )
        server.kill()
        server.start()

    threading.Thread(target=restart).start()
    done = scanpath("subscribe", server.address, "--patience", "30s", status=1)
    assert "cut short" in done.stderr
    assert done.stdout.count("\n") == len(stored(run))


def test_a_client_that_stops_reading_holds_up_nobody(server):
    run = server.client.start("attention", "scan", paused=True)
    small = [("grpc.http2.bdp_probe", 0), ("grpc.use_local_subchannel_pool", 1)]
    stalled = ScanpathStub(grpc.insecure_channel(server.address, small)).Subscribe(
        pb.SubscribeRequest(stream="attention")
    )
    eventually(lambda: server.metric("subscribers") == [1])
    server.client.resume(run)
    assert len(list(server.client.subscribe("attention", run, maps=False))) == 1920
    assert server.metric("subscriber_sent_total") < [50]
    assert max(server.metric("subscriber_lag")) > 1800
    assert [message.seq for message in stalled if message.seq] == list(range(1, 1921))


def test_a_full_disk_fails_the_run_by_name_and_harms_nothing_stored(recordings):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    # Python ignores SIGXFSZ, and so the server gets an error where it would get the signal.
    with Server(recordings, preexec_fn=limit_files, restore_signals=False) as server:
        run = server.client.start("chatty", "scan")
        captions, outcome = heard(server.client, run)
        assert outcome == "FAILED"
        assert "cannot write to the store store/runs.sqlite" in server.client.run(run).error
        assert heard(server.client, run)[0] == captions != []
    with Server(recordings) as server:
        assert heard(server.client, run)[0] == captions
        assert len(stored(run)) == len(captions)


def test_a_store_of_version_1_opens_until_its_runs_are_past_the_retention(recordings):
    Path("store").mkdir()
    shutil.copy(ROOT / "tests/fixtures/store-v1.sqlite", "store/runs.sqlite")
    with Server(recordings, "--keep-days", "100000") as server:
        [run] = server.client.runs()
        assert run.state == "completed"
        assert [caption.seq for caption in server.client.captions()] == [1]
    with closing(sqlite3.connect("store/runs.sqlite")) as store, store:
        store.execute("UPDATE runs SET ended_at = ?", [time.time() - 31 * 86400])
    files = [Path("store/runs", run.id, name) for name in ["captions.vtt", "run.mcap"]]
    files[0].parent.mkdir(parents=True)
    files[0].write_text("WEBVTT")
    shutil.copy(ROOT / "tests/fixtures/log-v1.mcap", files[1])
    with Server(recordings) as server:
        assert [kept.id for kept in server.client.runs()] == [run.id]
        assert all(file.exists() for file in files)
    with Server(recordings, "--keep-days", "30") as server:
        assert server.client.runs() == [] == stored(run)
        assert [file.exists() for file in files] == [
            False,
            True,
        ]


@pytest.mark.parametrize("fault", ["version 3", "cannot be opened"])
def test_a_newer_or_damaged_store_is_refused_and_left_alone(fault):
    Path("store").mkdir()
    path = Path(shutil.copy(ROOT / "tests/fixtures/store-v1.sqlite", "store/runs.sqlite"))
    old = path.read_bytes()
    path.write_bytes(
        changed := old[:63] + b"\3" + old[64:] if fault == "version 3" else b"x" * 100 + old[100:]
    )
    assert fault in refusal("serve", "--recordings", ".", "--store", "store", "--listen", "0")
    assert path.read_bytes() == changed
