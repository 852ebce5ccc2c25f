"""1080p RGB frames through a Python node, in scanpath and in dora-rs.

In both, a node sends one ready frame again and again, the next sees each as a NumPy array and sends that
array on, and a last Python node reads a byte of each and keeps the time.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import PEERS, SCANPATH, side_by_side


def python(out: Path) -> Iterator[str]:
    for file in PEERS.glob("pass*"):
        shutil.copy(file, out)
    # `dora run` listens on loopback only, and with this it looks for no peers elsewhere.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "DORA_ZENOH_MULTICAST": "off"}
    # With its default pool, frames this large do not go through shared memory, and take ten times as long.
    variables["DORA_NODE_SHM_POOL_SIZE"] = str(128 << 20)

    def milliseconds(*command: str | Path) -> float:
        subprocess.run(command, cwd=out, env=variables, check=True, capture_output=True, timeout=120)
        result = float((out / "milliseconds").read_text())
        (out / "milliseconds").unlink()
        return result

    yield side_by_side(
        "a 1080p frame through a Python operator",
        lambda: milliseconds(SCANPATH, "run", "pass_scanpath.yaml"),
        "a dora-rs Python node",
        lambda: milliseconds("dora", "run", "pass_dora.yaml"),
        "ms",
        1,
    )
