"""Fetching, against stand-ins for the model hub and the package index."""

import os
import platform
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from helpers import scanpath


def environment(**more):
    return {**os.environ, "SCANPATH_CACHE": "cache", "NO_PROXY": "127.0.0.1", **more}


def entries():
    return [path.name for path in Path("cache").glob("*/*") if path.is_dir()]


@pytest.mark.parametrize(
    "status, length, fault", [(200, 5, "wrong checksum"), (200, 5000, "tokenizer.json"), (404, 5, "404")]
)
def test_a_wrong_or_broken_download_leaves_nothing_in_the_cache(status, length, fault):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", length)
            self.end_headers()
            self.wfile.write(b"other")

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.handle_request).start()
        env = environment(HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}")
        stderr = scanpath("models", "pull", "smolvlm-256m", status=1, env=env).stderr
    assert fault in stderr.split("error:")[1] and "SCANPATH_CACHE" in stderr
    assert entries() == []


@pytest.mark.skipif(platform.system() != "Linux", reason="the stand-in wheel is named for Linux")
def test_a_wheel_that_is_not_its_makers_is_refused():
    Path("wheels").mkdir()
    with zipfile.ZipFile(
        f"wheels/onnxruntime-1.32.0-cp312-cp312-manylinux_2_28_{platform.machine()}.whl", "w"
    ) as wheel:
        wheel.writestr(
            "onnxruntime-1.32.0.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: onnxruntime\nVersion: 1.32.0\n",
        )
        wheel.writestr("onnxruntime-1.32.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    env = environment(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(Path("wheels").resolve()))
    assert "wrong checksum" in scanpath("setup", status=1, env=env).stderr
    assert entries() == []


def test_a_copy_of_the_cache_needs_no_network_and_no_python():
    Path("cache").symlink_to(Path(scanpath("models", "pull", "smolvlm-256m").stdout.strip()).parent.parent)
    env = environment(PATH="/nowhere")
    assert "fetching" not in scanpath("setup", env=env).stderr
    assert "runs a test model" in scanpath("doctor", env=env).stdout


def test_doctor_says_how_to_mend_what_is_missing_or_damaged():
    assert "`scanpath setup`" in scanpath("doctor", "--device", "cpu", env=environment()).stdout
    Path("cache/libraries/onnxruntime-1.32.0").mkdir(parents=True)
    env = environment(GST_PLUGIN_SYSTEM_PATH_1_0="", GST_REGISTRY_1_0="registry.bin")
    report = scanpath("doctor", "--device", "cpu", status=1, env=env).stdout
    assert "BROKEN  ONNX Runtime:" in report and "delete " in report and "apt-get install" in report
