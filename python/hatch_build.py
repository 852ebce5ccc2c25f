"""Puts the contract, the licences and the binary that SCANPATH_PACKED names into the wheel.

Without that binary, the wheel is pure Python.
"""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FROM_THE_REPOSITORY = {
    "proto/scanpath/v1/scanpath.proto": "scanpath/v1/scanpath.proto",
    "LICENSE-MIT": "scanpath/licences/LICENSE-MIT",
    "LICENSE-APACHE": "scanpath/licences/LICENSE-APACHE",
    "models/ultrasound/README.md": "scanpath/licences/ultrasound-model.md",
}


class Packing(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        repository = Path(self.root).parent
        included = build_data["force_include"]
        included |= {str(repository / file): place for file, place in FROM_THE_REPOSITORY.items()}
        if not (binary := os.environ.get("SCANPATH_PACKED")):
            return
        # It is no manylinux wheel, since it links to the system's GStreamer.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
        included[str(Path(binary).resolve(strict=True))] = "scanpath/bin/scanpath"
        self.scratch = tempfile.TemporaryDirectory()
        notices = Path(self.scratch.name, "crates.txt")
        notices.write_bytes(subprocess.check_output([repository / "scripts/crate-notices"]))
        included[str(notices)] = "scanpath/licences/crates.txt"
        build_data["shared_scripts"][str(Path(self.root, "launcher"))] = "scanpath"
