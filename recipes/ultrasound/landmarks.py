"""Prints how often each file of captions names the landmark that was looked at, and no other.

Usage: landmarks.py FILE... where each is JSON lines of captions of the unseen scans, with
`recording` and `seed`.
"""

import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

SCANS = Path(__file__).resolve().parents[2] / "target/ultrasound/recordings/unseen"


@cache
def utterances(scan: Path) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = json.loads((scan / "truth.json").read_text())["utterances"]
    return found


def is_right(caption: dict[str, Any], landmarks: Iterable[str]) -> bool:
    [said] = [
        one
        for one in utterances(SCANS / caption["recording"])
        if caption["start"] < one["start"] < caption["end"]
    ]
    return [name for name in landmarks if f" the {name} " in f" {caption['text']} "] == [said["landmark"]]


def main() -> None:
    landmarks = {said["landmark"] for scan in SCANS.glob("scan-*") for said in utterances(scan)}
    print("| | clips | landmark named, % | each seed |\n|---|---|---|---|")
    for path in map(Path, sys.argv[1:]):
        seeds = defaultdict(list)
        for caption in map(json.loads, path.read_text().splitlines()):
            seeds[caption["seed"]].append(is_right(caption, landmarks))
        shares = [100 * statistics.mean(rights) for rights in seeds.values()]
        each = ", ".join(f"{share:.1f}" for share in shares)
        clips = max(map(len, seeds.values()))
        print(f"| {path.stem.removeprefix('captions-')} | {clips} | {statistics.mean(shares):.1f} | {each} |")


if __name__ == "__main__":
    main()
