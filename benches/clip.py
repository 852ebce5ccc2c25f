"""One clip captioner, the bundled model without its recogniser, for timing in both scanpath and PyTorch."""

import re
import subprocess
import time
from pathlib import Path

import numpy as np
import torch
from measure import CLIPS
from scanpath.train import config, data
from scanpath.train.export import export
from scanpath.train.features import area_resized
from scanpath.train.training import Training

RECIPE = Path(__file__).resolve().parent.parent / "recipes/ultrasound/model.yaml"
WRITERS = """\
  frames:    { op: write, in: clips, path: frames.npy }
  maps:      { op: write, in: clips, path: maps.npy, maps: true }
"""


class ClipCaptioner:
    def __init__(self, scanpath: Path, scan: Path, folder: Path) -> None:
        """Trains it briefly on `scan`, so that its captions are of the usual length."""
        self.scanpath, self.folder = scanpath, folder
        self._call("dataset", "build", scan, "--no-redact")
        changes: dict[str, object] = {
            "recogniser.enabled": False,
            "saliency.export": False,
            "classifier.tolerance": None,
        }
        changes |= {"captioner.min_patients": 1}
        settings = config.load(str(RECIPE)).changed(changes, "the benchmark")
        clips = data.read([folder / "dataset"])
        self.model = Training(settings, clips, folder / "work", torch.device("cpu")).run()
        export(self.model, folder / "model", "a benchmark", clips)

        # It ends before the first freeze, so that no picture comes twice.
        self._call("synth", "short", "--size", "224x224", "--length", "6.8s")
        (folder / "arrays.yaml").write_text(CLIPS + WRITERS)
        (folder / "captions.yaml").write_text(
            CLIPS + "  captions:  { op: caption, in: clips, model: ./model }\n"
        )
        self._call("run", "arrays.yaml", "short")
        self.frames, self.maps = (
            torch.from_numpy(np.load(folder / f"{name}.npy")) for name in ["frames", "maps"]
        )

    def _call(self, *arguments: str | Path) -> str:
        return subprocess.run(
            [self.scanpath, *arguments], cwd=self.folder, check=True, capture_output=True, text=True
        ).stderr

    def in_scanpath(self) -> float:
        """The seconds that the `caption` node is busy with one clip, drawing its maps and scaling its frames
        included.
        """
        summary = self._call("run", "captions.yaml", "short", "--device", "cpu")
        [(clips, busy)] = re.findall(r"^captions +\d+ +(\d+) +0 +([\d.]+) s", summary, re.M)
        return float(busy) / int(clips)

    def tune_pytorch(self) -> None:
        """Changes to PyTorch's faster layout for convolutions on a CPU."""
        self.model.backbone.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def in_pytorch(self) -> float:
        backbone, start = self.model.backbone, time.perf_counter()
        for frames, maps in zip(self.frames, self.maps, strict=True):
            self.model.caption(backbone(frames), area_resized(maps, backbone.grid), beam=3)
        return (time.perf_counter() - start) / len(self.frames)
