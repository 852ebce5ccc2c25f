"""`looks` on a wearer's real 1080p video, beside the bare decoder and a script."""

import gzip
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import PEERS, ROOT, ROUNDS, SCANPATH, row, timed
from pipelines import BARE, decode

TOBII = ROOT.parent / "shared/data/recordings/tobii3"
ABSENT = "| a wearer | skipped: ../shared/data/recordings/tobii3 is absent | | | |"
NAMES = ["bottle", "laptop", "card"]


def looped(name: str, times: int, folder: Path) -> Path:
    """One of the Tobii recordings of about 5 s, played `times` over."""
    folder.mkdir(parents=True)
    video = TOBII / name / "scenevideo.mp4"
    timed("ffmpeg", "-stream_loop", str(times - 1), "-i", video, "-an", "-c", "copy", folder / video.name)
    probe = ["ffprobe", "-v", "error", "-show_entries", "stream=duration", "-of", "csv=p=0"]
    seconds = float(subprocess.check_output([*probe, folder / video.name])) / times
    with gzip.open(TOBII / name / "gazedata.gz") as lines:
        samples = [sample for sample in map(json.loads, lines) if sample["timestamp"] < seconds]
    with gzip.open(folder / "gazedata.gz", "wt") as gaze:
        for turn in range(times):
            for sample in samples:
                print(json.dumps(sample | {"timestamp": sample["timestamp"] + turn * seconds}), file=gaze)
    return folder


def looks(out: Path) -> Iterator[str]:
    if not TOBII.exists():
        yield ABSENT
        return
    minute = looped("r72", 12, out / "minute")
    video = minute / "scenevideo.mp4"
    (examples := out / "examples.csv").write_text(
        f"recording,time,label\n{minute},0.5,a\n{minute},1.4,b\n{minute},4.3,c\n"
    )
    pull: list[str | Path] = [SCANPATH, "models", "pull"]
    models = [
        subprocess.check_output([*pull, it], text=True).strip() for it in ["siglip2-base", "dinov2-small"]
    ]
    run: list[str | Path] = [SCANPATH, "run", "looks", minute, "--out", out, "--device", "cpu"]
    rounds = [
        {
            "names": timed(*run, f"--set=choices={','.join(NAMES)}"),
            "examples": timed(*run, f"--set=examples={examples}"),
            BARE: decode(video),
            "script": timed(sys.executable, PEERS / "labels.py", video, out / "looks.csv", *models, *NAMES),
        }
        for _ in range(ROUNDS)
    ]
    for source in ["names", "examples"]:
        work = f"`looks` from {source} on a minute of a wearer's 1080p"
        yield row(work, BARE, [(times[source], times[BARE]) for times in rounds], "s", 0.5)
        pairs = [(times[source], times["script"]) for times in rounds]
        yield row("the same", "a script with PyAV and transformers", pairs, "s", 3)
