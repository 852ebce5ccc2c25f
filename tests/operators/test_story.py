"""`visits`, `mentions`, and the graph `story` with its report."""

import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pympi
from correcting import BY_AREAS, hopping
from helpers import graph, lines, refusal, scanpath, shared

SAID = """WEBVTT

00:00.700 --> 00:00.900
<v Ann>Left,

00:01.100 --> 00:01.300
<v Ann>right.

00:02.000 --> 00:02.400
<v Bo>&lt;b&gt;*no*
"""


def test_a_story_has_looks_words_and_captions_in_every_file_and_on_the_reports_timeline():
    recording = hopping("p 01")
    (recording / "transcript.vtt").write_text(SAID)
    scanpath("run", "story", recording, *BY_AREAS, "--set=length=2s", "--out", "results")

    mentions = pd.read_csv("results/mentions.csv")
    assert mentions[["word", "label"]].to_numpy().tolist() == [["Left", "left"], ["right", "right"]]
    np.testing.assert_allclose(mentions.look_start, [0, 0.5], atol=0.05)
    np.testing.assert_allclose(mentions.span, mentions.start - mentions.look_start)

    story = Path("results/story.md").read_text()
    parts = [
        "## 0:00.0 to 0:02.0",
        "Looks at **left**",
        "Looks at **right**",
        "Ann says",
        "## 0:02.0",
        "Bo says",
    ]
    assert [story.index(part) for part in parts] == sorted(story.index(part) for part in parts)
    assert r"&lt;b>\*no\*" in story

    tiers = pympi.Eaf("results/story.eaf")
    assert set(tiers.get_tier_names()) == {"looks", "visits", "Ann - words", "Bo - words", "captions"}
    assert len(tiers.get_annotation_data_for_tier("visits")) == 8
    [media] = tiers.get_linked_files()
    assert Path(unquote(media["MEDIA_URL"].removeprefix("file://"))).samefile(recording / "video.mp4")

    (recording / "recording.yaml").write_text(
        (recording / "recording.yaml").read_text() + "video: { crop: { at: [0, 0], size: [128, 64] } }\n"
    )
    scanpath("run", "story", recording, *BY_AREAS, "--out", "cropped")
    assert pympi.Eaf("cropped/story.eaf").get_linked_files() == []

    scanpath("report", "results")
    timeline = Path("report/figures/timeline-1.svg").read_text()
    assert all(part in timeline for part in ["speech", "Left, right.", "captions", "then back at the"])
    assert "<b>" not in timeline


def test_with_no_transcript_whisper_gives_the_words_in_whole_milliseconds():
    recording = hopping("p01")
    shutil.copy(shared("speech/jfk.flac"), recording / "audio.flac")
    scanpath("run", "story", recording, *BY_AREAS)
    words = pd.read_csv("words.csv")
    assert "country" in " ".join(words.text) and "country" in Path("story.md").read_text()
    times = 1000 * words[["start", "end"]].to_numpy()
    np.testing.assert_allclose(times, times.round(), atol=1e-6)


def test_visits_of_gaze_have_onsets_and_gaze_with_no_labels_is_refused():
    recording = hopping("p01")
    nodes = {"gaze": "op: gaze", "named": "op: areas, in: gaze, path: areas.yaml"}
    visiting = graph(video="op: video", **nodes, visits="op: visits, in: named, dwell: 300ms")
    printed = pd.DataFrame(
        lines(scanpath("run", visiting, recording, "--tap=visits", "--tap=visits.onsets").stdout)
    )
    for stream, length in [("visits", 0.49), ("visits.onsets", 0.3)]:
        own = printed[printed.stream == stream]
        assert own.label.tolist() == ["left", "right"] * 4
        np.testing.assert_allclose(own.start, np.arange(8) / 2, atol=1e-6)
        np.testing.assert_allclose(own.end - own.start, length, atol=1e-6)
    bare = graph(video="op: video", **nodes, visits="op: visits, in: gaze")
    assert "have no labels" in refusal("run", bare, recording, "--tap=visits")
