"""`scanpath dataset`."""

import json
import shutil
import xml.etree.ElementTree as xml
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, SMALL, clips, ffmpeg, graph, refusal, scanpath, truth, video

SLIDING = {"video": "op: video", "clips": "op: window, in: video, length: 1s, frames: 2, size: [8, 8]"}


def recording(name="a", speech="0.1,0.2,The\n0.2,0.4,skull.\n1.5,1.8,spine\n"):
    """Two seconds, which the graph SLIDING makes into two clips."""
    Path(name).mkdir(parents=True)
    video(f"{name}/video.mp4")
    Path(name, "transcript.csv").write_text("start,end,word\n" + speech)
    return name


def build(*arguments, status=0):
    options = ["--graph", graph(**SLIDING), "--no-redact", "--no-pseudonyms"]
    return scanpath("dataset", "build", *arguments, *options, status=status).stderr


def test_each_freeze_is_paired_with_what_was_said(scans, data_set):
    for scan in sorted(scans.iterdir()):
        found = [
            (" ".join(clip["words"]), clip["class"])
            for clip in clips(data_set)
            if clip["recording"] == scan.name
        ]
        # "ventricle" alone is in two lists.
        said = [(one["text"], one["class"]) for one in truth(scan)["utterances"]]
        assert found == [
            (text, name) for text, name in said if name != "head" or "ventricle" not in text or "head" in text
        ]
        assert len(found) >= 3


def test_its_arrays_are_those_that_serving_makes(scans, data_set):
    writers = (
        "  a: { op: write, in: clips, path: frames.npy }\n  b: { op: write, in: "
        "clips, path: maps.npy, maps: true }\n"
    )
    Path("graph.yaml").write_text(
        (ROOT / "graphs/ultrasound.yaml").read_text().split("  captions:")[0] + writers
    )
    scanpath("run", "graph.yaml", scans / "scan-0", *SMALL, "--set", "video.keep_text=true")
    frames = np.load("frames.npy")
    scanpath("run", "graph.yaml", scans / "scan-0", *SMALL, "--set", "clips.size=[32,28]")
    arrays = np.load(data_set / clips(data_set)[0]["file"])
    assert arrays["frames"].shape == (12, 40, 48, 3)
    assert arrays["maps"].max() > 0.5
    np.testing.assert_array_equal(arrays["frames"], frames[0])
    np.testing.assert_array_equal(arrays["maps"], np.load("maps.npy")[0])


def test_a_recording_with_no_transcript_is_transcribed():
    Path(recording(), "transcript.csv").unlink()
    Path("said.txt").write_text("Here is the brain.")
    ffmpeg("-f lavfi -i flite=voice=slt:textfile=said.txt -af apad=whole_dur=2", "a/audio.wav")
    assert "transcribed" in build("a", "--set", "clips.length=2s")
    assert [(clip["class"], clip["words"][-2:]) for clip in clips("dataset")] == [("head", ["the", "brain"])]
    before = clips("dataset")
    assert "transcribed" not in build("a", "--set", "clips.length=2s")
    assert clips("dataset") == before
    ffmpeg("-f lavfi -i anullsrc -t 2", "a/audio.wav")
    assert "transcribed" in build("a", status=2)
    assert "no recording gave a clip" in build("a", status=2)


@pytest.mark.parametrize(
    "table",
    [
        "recording,start,end,class,patient,caption\na,,,heart,P7,\na,1,2.5,other,,\nb,,,,p7,The valve!\n",
        "Our labels\n\nRecording;Start;End;Class;Patient;Caption\r\nA;;;Heart;P7;\r\n;;;;;\r\n./a/;"
        "0:01;2,5;OTHER;;\r\nb;;;;p7;The valve!\r\n",
    ],
)
def test_labels_come_before_the_word_lists(table):
    Path("labels.csv").write_text(table)
    build(recording("a"), recording("b"), recording("c"), "--labels", "labels.csv")
    assert [
        (clip["recording"], clip["patient"], clip["class"], " ".join(clip["words"]))
        for clip in clips("dataset")
    ] == [
        ("a", "p7", "heart", "the skull"),
        ("a", "p7", "other", "spine"),
        ("b", "p7", "heart", "the valve"),
        ("b", "p7", "heart", "the valve"),
        ("c", None, "head", "the skull"),
        ("c", None, "spine", "spine"),
    ]


@pytest.mark.parametrize(
    "table, fault",
    [
        ("name,class\na,head\n", "needs the column `recording`"),
        ("recording,patient\na,1\na,2\n", "labels.csv:3: an earlier row says `1`"),
        ("recording,start,end,class\na,0,2,head\na,1,3,spine\n", "labels.csv:3: an earlier row says `head`"),
        ("recording,start,class\na,1,head\n", "both `start` and `end`"),
        ("recording,class\na,head\n,spine\n", "names no recording"),
    ],
)
def test_labels_that_are_unclear_are_refused(table, fault):
    Path("labels.csv").write_text(table)
    assert fault in build(recording(), "--labels", "labels.csv", status=2)


def test_the_filled_in_labels_give_the_same_clips_and_corrections_are_not_lost():
    overlapping = [recording("a"), recording("-b", "0.2,0.4,hello\n").replace("-b", "./-b")]
    overlapping += ["--set", "clips.step=300ms"]
    build(*overlapping)
    before, table = clips("dataset"), Path("dataset/labels.csv")
    build(*overlapping, "--labels", table)
    assert clips("dataset") == before
    table.write_text(table.read_text().replace(",,hello", ",heart,the valve", 1))
    assert "its corrections would be lost" in build(*overlapping, status=2)
    assert "would be lost; give that recording too" in build("a", "--labels", table, status=2)
    build(*overlapping, "--labels", table)
    assert [(clip["recording"], clip["class"]) for clip in clips("dataset")[len(before) :]] == [
        ("-b", "heart")
    ]


def test_what_is_left_out_is_counted():
    Path("labels.csv").write_text("recording,patient,clas\nsacn,1,head\n")
    given = [recording("scan"), recording("b", "0.2,0.4,hello\n"), "--labels", "labels.csv"]
    assert "`clas`" in refusal("dataset", "build", *given)
    Path("labels.csv").write_text("recording,patient\nsacn,1\n")
    notes = build(*given)
    assert "did you mean `scan`?" in notes
    assert "b gave no clips" in notes
    assert json.loads(Path("dataset/dataset.json").read_text())["dropped"] == {
        "windows in which nothing was said": 1,
        "windows with no label, whose words are of no one class": 1,
    }


def test_recordings_keep_apart_by_name():
    build(recording("one/scan"), recording("two/scan"))
    assert {clip["recording"] for clip in clips("dataset")} == {"one/scan", "two/scan"}
    Path("again").symlink_to("one/scan")
    assert "the same recording" in build("one", "again", status=2)


def test_nothing_already_written_is_lost():
    build(recording("a"))
    before = clips("dataset")
    Path(recording("b"), "video.mp4").write_text("not a video")
    assert "recording `b`" in build("b", recording("c"), status=2)
    assert clips("dataset") == before
    assert len(clips("dataset.partial")) == 2
    assert "would be lost" in build("a", "--out", "a", status=2)
    build("c")
    assert clips("dataset")[0]["recording"] == "c"
    assert not Path("dataset.partial").exists()


def test_stats_count_the_language_and_draw_it(data_set):
    found = json.loads(scanpath("dataset", "stats", data_set, "--json", "--out", "plots").stdout)
    captions = [clip["words"] for clip in clips(data_set)]
    words, pairs = (
        Counter(sum(captions, [])),
        Counter(" ".join(pair) for one in captions for pair in zip(one, one[1:], strict=False)),
    )
    assert (found["vocabulary"], found["lexical_diversity"]) == (len(words), len(words) / words.total())
    assert [pair["count"] for pair in found["common_pairs"]] == [count for _, count in pairs.most_common(15)]
    assert {name: row["clips"] for name, row in found["classes"].items()} == Counter(
        clip["class"] for clip in clips(data_set)
    )
    assert len(list(Path("plots").glob("*.svg"))) == 6
    assert {text.strip() for text in xml.parse("plots/cloud.svg").getroot().itertext()} > set(words)


def test_a_class_with_markup_stays_text_in_a_plot():
    Path("labels.csv").write_text("recording,class\na,<b>&\n")
    build(recording(), "--labels", "labels.csv")
    scanpath("dataset", "stats")
    assert "<b>&" in "".join(xml.parse("dataset/plots/classes.svg").getroot().itertext())


def test_version_1_opens_and_a_later_one_is_refused():
    shutil.copytree(ROOT / "tests/fixtures/dataset-v1", "dataset")
    assert json.loads(scanpath("dataset", "stats", "--json").stdout)["clips"] == len(clips("dataset")) > 0
    Path("dataset/dataset.json").write_text('{"version": 2}')
    assert "version 2" in refusal("dataset", "stats")
