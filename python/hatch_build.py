"""Puts the binary that SCANPATH_PACKED names into the wheel. Without it, the wheel is pure Python."""

import os
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Packing(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (binary := os.environ.get("SCANPATH_PACKED")):
            return
        # It is no manylinux wheel, since it links to the system's GStreamer.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
        build_data["force_include"][str(Path(binary).resolve(strict=True))] = "scanpath/bin/scanpath"
        build_data["shared_scripts"][str(Path(self.root, "launcher"))] = "scanpath"
