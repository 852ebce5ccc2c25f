"""`scanpath init`."""

import re
import shutil
from pathlib import Path

import pytest
from helpers import gaze_table, inspect, refusal, scanpath, shared, video

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("real", [None, "recordings/neon"])
def test_the_file_changes_nothing_and_each_of_its_keys_can_be_used(real):
    if real:
        shutil.copytree(shared(real), "p")
    else:
        Path("p").mkdir()
        video('p/my "scan": #1.mp4')
        gaze_table([(100 + k / 60, 5, 5) for k in range(30)], "p/gaze.csv")
    before = inspect("p")
    scanpath("init", "p")
    text = Path("p/recording.yaml").read_text()
    assert f"{before[0]['width']} × {before[0]['height']}" in text
    assert real or "To see to" in text
    assert inspect("p") == before
    assert "there already" in refusal("init", "p")
    used, count = re.subn(r"^  # (?=(?!camera)[a-z_]+: )", "  ", text, flags=re.M)
    Path("p/recording.yaml").write_text(used)
    assert count >= 6 and inspect("p") != before


def test_two_videos_or_nothing_are_told_of():
    assert "holds no video" in refusal("init", ".")
    for name in ["a.mp4", "b.mp4"]:
        video(name, seconds=0.1)
    scanpath("init", ".")
    assert "a.mp4" in (text := Path("recording.yaml").read_text())
    Path("recording.yaml").write_text(text.replace("# path: FILE", "path: b.mp4"))
    assert inspect(".")[0]["name"].endswith("b.mp4")


def test_a_graph_is_a_copy_of_a_built_in_one_and_replaces_nothing():
    scanpath("init", "--graph", "looks")
    assert scanpath("check", "looks.yaml").stdout.replace(".yaml", "", 1) == scanpath("check", "looks").stdout
    assert "there already" in refusal("init", "--graph", "looks.yaml")
