"""A server on loopback, with recordings and graphs made for it."""

import re
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import grpc
from helpers import ROOT, SCANPATH
from scanpath import connect
from scanpath.v1.scanpath_pb2_grpc import ScanpathStub

# A tiny model that captions every frame: 30 captions a second at speed 1.
CHATTY = f"""
version: 1
nodes:
  video:     {{ op: video }}
  gaze:      {{ op: gaze }}
  aligned:   {{ op: align, in: {{ frames: video, gaze: gaze }} }}
  attention: {{ op: attention, in: aligned, sigma: 10px, size: [32, 24] }}
  clips:     {{ op: window, in: attention, length: 100ms, step: 33.333333ms, frames: 3, size: [24, 20] }}
  captions:  {{ op: caption, in: clips, beam: 1, model: {ROOT / "tests/fixtures/clip-captioner-v1"} }}
"""


class Server:
    def __init__(self, recordings, *flags, has_graphs=True, **options):
        Path("graphs").mkdir(exist_ok=True)
        Path("graphs/chatty.yaml").write_text(CHATTY)
        self.command = [
            SCANPATH,
            "serve",
            "--recordings",
            recordings,
            *(["--graphs", "graphs"] if has_graphs else []),
            "--store",
            "store",
            *flags,
        ]
        self.address, self.options = "127.0.0.1:0", options
        self.start()
        self.client = connect(self.address, patience=30)
        self.stub = ScanpathStub(grpc.insecure_channel(self.address))

    def start(self):
        """On the port that it had before."""
        command = [*self.command, "--listen", self.address]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **self.options)
        first = self.process.stderr.readline()
        assert first.startswith("listening on "), first
        self.address, self.log = first.split()[-1], []
        self.reader = threading.Thread(target=self.log.extend, args=[self.process.stderr], daemon=True)
        self.reader.start()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.reader.join()
        assert "panicked" not in "".join(self.log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def get(self, path, data=None, **headers):
        """The status and the text."""
        request = urllib.request.Request(
            f"http://{self.address}{path}",
            data,
            {key.replace("_", "-"): value for key, value in headers.items()},
        )
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            response = refusal
        return response.status, response.read().decode()

    def metric(self, name):
        return [
            float(value)
            for value in re.findall(rf"^scanpath_{name}(?:{{.*}})? (.*)", self.get("/metrics")[1], re.M)
        ]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(0.02)
    return found


class Proxy:
    """Passes connections on to `address`, and cuts each after as many bytes of answer as `allowance` says."""

    def __init__(self, address, allowance):
        self.listener, self.cuts = socket.create_server(("127.0.0.1", 0)), 0
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        host, port = address.split(":")
        threading.Thread(target=self.accept, args=[(host, int(port)), allowance], daemon=True).start()

    def accept(self, target, allowance):
        with suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.socket()
                if far.connect_ex(target) != 0:
                    near.close()
                    far.close()
                    continue
                for ends in [(near, far, 2**60), (far, near, allowance())]:
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink, left):
        with suppress(OSError):
            while left and (data := source.recv(min(left, 65536))):
                sink.sendall(data)
                left -= len(data)
        self.cuts += left == 0
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
