"""scanpath makes no connection that its user did not ask for.

Each command runs in a network namespace with no way out, and strace records every address that it names.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import SCANPATH, lines, scanpath

WATCH = "unshare --map-root-user --net strace --follow-forks --seccomp-bpf --trace=%network --output=trace"


@pytest.fixture(autouse=True)
def needs_a_watcher(in_a_folder_of_its_own):
    tried = subprocess.run(f"{WATCH} true", shell=True, capture_output=True, text=True)
    if tried.returncode != 0:
        pytest.skip(f"it needs strace and the right to make a network namespace: {tried.stderr.strip()}")


def watched(*command, **variables):
    """The command's output, and its system calls that name an internet address."""
    # ONNX Runtime turns its telemetry off by itself when it sees the variables of a CI service.
    Path("home").mkdir()
    env = {"PATH": os.environ["PATH"], "HOME": Path("home").resolve(), **variables}
    done = subprocess.run([*WATCH.split(), *command], env=env, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout, re.findall(r".*sa_family=AF_INET.*", Path("trace").read_text())


def test_the_watcher_sees_a_connection_from_a_thread():
    script = """
import socket, threading
listener = socket.create_server(("0.0.0.0", 5000))
threading.Thread(target=socket.socket().connect_ex, args=[("127.0.0.1", 5000)]).start()
"""
    _, attempts = watched(sys.executable, "-c", script)
    assert any(re.search(r'connect\(.*"127\.0\.0\.1"', attempt) for attempt in attempts), attempts


def test_the_bundled_graph_tries_no_connection_and_stores_no_identifier(scan):
    scanpath("setup", "--no-models")
    cache = re.search(r"cache: (.*) \(SCANPATH_CACHE", scanpath("doctor", "--device", "cpu").stdout)[1]
    # At its own speed the run lasts 20 s, which gives an uploader the time to start.
    command = ["run", "ultrasound", scan, "--device", "cpu", "--speed", "1", "--tap", "captions"]
    captions, attempts = watched(SCANPATH, *command, SCANPATH_CACHE=cache)
    assert lines(captions)
    assert attempts == []
    assert [path for path in Path("home").rglob("*") if path.is_file() and "gstreamer" not in str(path)] == []
