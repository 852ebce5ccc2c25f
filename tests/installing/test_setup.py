"""Fetching, against stand-ins for the model hub and the package index."""

import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from helpers import ROOT, scanpath
from scanpath import ScanpathError
from serving import Server


def environment(**more):
    return {**os.environ, "SCANPATH_CACHE": "cache", "NO_PROXY": "127.0.0.1", **more}


def entries():
    return [path.name for path in Path("cache").glob("*/*") if path.is_dir()]


def pulled(name):
    return Path(scanpath("models", "pull", name).stdout.strip())


@contextmanager
def hub(answer):
    """Gives an environment that names the hub, and the revisions asked for.

    `answer` takes a revision and a file's name, and gives a status, the length to declare, and a body.
    """
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            *_, revision, name = self.path.split("/")
            asked.append(revision)
            status, length, body = answer(revision, name)
            self.send_response(status)
            self.send_header("Content-Length", length)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield environment(HF_ENDPOINT=f"http://127.0.0.1:{server.server_port}"), asked
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    "status, length, fault", [(200, 5, "wrong checksum"), (200, 5000, "tokenizer.json"), (404, 5, "404")]
)
def test_a_wrong_or_broken_download_leaves_nothing_in_the_cache(status, length, fault):
    with hub(lambda *_: (status, length, b"other")) as (env, _):
        stderr = scanpath("models", "pull", "smolvlm-256m", status=1, env=env).stderr
    assert fault in stderr.split("error:")[1]
    assert "SCANPATH_CACHE" in stderr
    assert entries() == []


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    """The publisher's files."""
    env = environment(SCANPATH_CACHE=str(tmp_path_factory.mktemp("cache")))
    return Path(scanpath("models", "pull", "whisper-tiny", env=env).stdout.strip())


def test_a_model_is_fetched_by_its_commit_after_its_publisher_has_changed_it(whisper):
    def answer(revision, name):
        body = b"newer" if revision == "main" else (whisper / name).read_bytes()
        return 200, len(body), body

    with hub(answer) as (env, asked):
        scanpath("models", "pull", "whisper-tiny", env=env)
    (revision,) = set(asked)
    assert re.fullmatch("[0-9a-f]{40}", revision)


@pytest.mark.parametrize("refusal", [403, 404])
@pytest.mark.parametrize("is_changed", [False, True])
def test_a_mirror_that_has_only_main_serves_if_the_checksums_match(whisper, refusal, is_changed):
    def answer(revision, name):
        body = b"newer" if is_changed else (whisper / name).read_bytes()
        return (200, len(body), body) if revision == "main" else (refusal, 0, b"")

    with hub(answer) as (env, _):
        stderr = scanpath("models", "pull", "whisper-tiny", status=int(is_changed), env=env).stderr
    assert ("wrong checksum" in stderr) == is_changed
    assert entries() == ([] if is_changed else ["whisper-tiny-2"])


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_wheel_that_is_not_its_publishers_is_refused(is_listed):
    checksums = (
        re.findall("[0-9a-f]{64}", (ROOT / "lib/cache/src/wheels.rs").read_text()) if is_listed else []
    )
    page = "".join(f'<a href="../files/a.whl#sha256={checksum}">a.whl</a>' for checksum in checksums).encode()

    def answer(_, name):
        body = b"another wheel" if name == "a.whl" else page
        return 200, len(body), body

    with hub(answer) as (env, asked):
        index = env["HF_ENDPOINT"].replace("//", "//user:secret@")
        stderr = scanpath("setup", status=1, env=env | {"PIP_INDEX_URL": f"{index}/simple"}).stderr
    assert ("wrong checksum" if is_listed else "lists no file") in stderr
    assert "secret" not in stderr
    assert asked == ["onnxruntime", "files"][: 1 + is_listed]
    assert entries() == []


def test_a_first_run_needs_no_python():
    scanpath("models", "pull", "ppocr-small", env=environment(PATH="/nowhere"))
    assert len(entries()) == 1


def test_a_copy_of_the_cache_needs_no_network_and_no_python():
    Path("cache").symlink_to(pulled("smolvlm-256m").parent.parent)
    env = environment(PATH="/nowhere")
    assert "fetching" not in scanpath("setup", env=env).stderr
    assert "runs a test model" in scanpath("doctor", env=env).stdout


def test_a_server_loads_onnx_runtime_once_the_cache_is_mended(recordings):
    scanpath("setup", "--no-models")
    library = Path("cache/libraries/onnxruntime-1.32.0")
    with Server(recordings, "--device", "cpu", env=environment(PIP_INDEX_URL="no index")) as server:
        with pytest.raises(ScanpathError, match="cannot fetch"):
            server.client.start("chatty", "scan")
        library.mkdir()
        with pytest.raises(ScanpathError, match="delete "):
            server.client.start("chatty", "scan")
        library.rmdir()
        library.symlink_to(pulled("ultrasound").parent.parent / "libraries" / library.name)
        assert list(server.client.captions(server.client.start("chatty", "scan", end=1)))


def test_doctor_says_how_to_mend_what_is_missing_or_damaged():
    report = scanpath("doctor", "--device", "cpu", env=environment()).stdout
    assert "absent  ONNX Runtime: not in the cache; `scanpath setup`" in report
    assert "absent  whisper-base: not in the cache; `scanpath models pull whisper-base`" in report
    assert "ok      ultrasound: built in" in report
    Path("cache/libraries/onnxruntime-1.32.0").mkdir(parents=True)
    env = environment(GST_PLUGIN_SYSTEM_PATH_1_0="", GST_REGISTRY_1_0="registry.bin")
    report = scanpath("doctor", "--device", "cpu", status=1, env=env).stdout
    assert re.search("BROKEN  ONNX Runtime: .*delete ", report)
    assert "apt-get install" in report
