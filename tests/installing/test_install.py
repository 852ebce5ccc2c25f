"""What is packed is all that is needed. `make check-install` builds and runs it outside the checkout."""

import os
import platform
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, SCANPATH, scanpath


def test_the_crates_hold_every_file_that_the_build_read():
    packed = set()
    for crate in [ROOT, *(ROOT / "lib").iterdir()]:
        command = ["cargo", "package", "--list", "--allow-dirty", "--offline"]
        packed |= {
            (crate / name).resolve()
            for name in subprocess.check_output(command, cwd=crate, text=True).splitlines()
        }
    read = [Path(file).resolve() for file in SCANPATH.with_suffix(".d").read_text().split()[1:]]
    read = [file for path in read for file in [path, *path.rglob("*")] if file.is_file()]
    own = {file for file in read if file.is_relative_to(ROOT) and ROOT / "target" not in file.parents}
    assert {ROOT / "src/ops/python/worker.py", ROOT / "graphs/looks.yaml"} <= own
    assert own <= packed


def test_the_wheel_has_the_extras_the_commands_and_the_presets():
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()],
        cwd=ROOT / "python",
        check=True,
    )
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        assert {"scanpath/py.typed", "scanpath/train/presets/paper.yaml"} < set(wheel.namelist())
        assert {"scanpath/v1/scanpath.proto", "scanpath/licences/LICENSE-MIT"} < set(wheel.namelist())
        about = "".join(wheel.read(name).decode() for name in wheel.namelist() if "dist-info" in name)
    assert all(
        part in about
        for part in ["Provides-Extra: ray", "Provides-Extra: train", "scanpath-ray =", "scanpath-train ="]
    )


def test_the_wheel_with_the_binary_runs_it_or_says_how_to_get_gstreamer():
    Path("stand-in").write_text('#!/bin/sh\necho "started with $*"\n')
    Path("stand-in").chmod(0o755)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "here",
    ]
    subprocess.run(
        [*pip, ROOT / "python"], env=os.environ | {"SCANPATH_PACKED": os.path.abspath("stand-in")}, check=True
    )
    assert f"Tag: py3-none-linux_{platform.machine()}" in next(Path("here").glob("*/WHEEL")).read_text()

    def started(**more):
        environment = os.environ | {"PYTHONPATH": "here"} | more
        return subprocess.run(["here/bin/scanpath", "a b"], env=environment, capture_output=True, text=True)

    assert started().stdout == "started with a b\n"
    Path("libgstapp-1.0.so.0").touch()
    refused = started(LD_LIBRARY_PATH=".")
    assert refused.returncode == 1 and "needs GStreamer; install it with:\n  sudo " in refused.stderr


@pytest.mark.parametrize("words, expected", [("ba", "batch"), ("batch --sh", "--shard")])
def test_bash_completes_commands_and_flags(words, expected):
    Path("script").write_text(scanpath("completions", "bash").stdout)
    typed = f"COMP_WORDS=(scanpath {words}); COMP_CWORD={len(words.split())}"
    script = f'. ./script; {typed}; _scanpath scanpath "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"'
    script += '; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [expected]
