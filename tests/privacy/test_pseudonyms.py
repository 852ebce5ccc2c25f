"""The pseudonyms of `dataset build`, their table, and what else a data set must not hold."""

import csv
import fcntl
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, clips, graph, scanpath, start, video

NODES = {"video": "op: video", "clips": "op: window, in: video, length: 1s, frames: 1, size: [8, 8]"}


def recording(folder, width=32):
    """One clip. Recordings of different widths hold different videos."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    video(f"{folder}/video.mp4", seconds=1, size=f"{width}x32", rate=5)
    Path(folder, "transcript.csv").write_text("start,end,word\n0.2,0.8,the heart\n")
    return folder


def command(*arguments):
    return ["dataset", "build", "--graph", graph(**NODES), "--no-redact", *arguments]


def build(*arguments, status=0):
    return scanpath(*command(*arguments), status=status).stderr


def names(data_set="dataset"):
    return sorted(clip["recording"] for clip in clips(data_set))


def built(*arguments):
    """The pseudonyms in a new data set."""
    shutil.rmtree("new", ignore_errors=True)
    build(*arguments, "--out", "new")
    return names("new")


def table_in(notes):
    [path] = re.findall(r"the table of pseudonyms is (.*);", notes)
    return Path(path)


def everything_in(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    return b"".join(bytes(path) + path.read_bytes() for path in files).decode(errors="replace").lower()


def correct(labels="dataset/labels.csv"):
    Path(labels).write_text(Path(labels).read_text().replace("the heart", "the valve"))
    return labels


def test_with_no_flag_a_patient_has_one_pseudonym_in_all_data_sets():
    Path("labels.csv").write_text("recording,patient\nNkemelu 1,Adaeze\nNkemelu 2,adaeze\n")
    table = table_in(build(recording("Nkemelu 1"), "--labels", "labels.csv", "--out", "one"))
    build(recording("Nkemelu 2", 48), "--labels", "labels.csv", "--out", "elsewhere/two")
    [first], [second] = clips("one"), clips("elsewhere/two")
    assert first["patient"] == second["patient"] and first["recording"] != second["recording"]
    assert not re.search("nkemelu|adaeze", everything_in("one"))
    assert table.stat().st_mode & 0o777 == 0o600
    assert f"patient,adaeze,{first['patient']}" in table.read_text()


@pytest.mark.parametrize("table", [None, "key.csv", "private/key.csv"])
def test_a_rebuild_with_only_its_labels_keeps_pseudonyms_and_corrections(table):
    Path("labels.csv").write_text("recording,patient\na,p1\n")
    build(recording("a"), "--labels", "labels.csv", *(["--pseudonyms", table] if table else []))
    [before] = clips("dataset")
    build("a", "--labels", correct())
    assert clips("dataset") == [before | {"words": ["the", "valve"]}]
    build("a", "--labels", "dataset/labels.csv", "--out", "other")
    assert clips("other") == clips("dataset")
    build("a")
    assert names() == [before["recording"]]


def test_real_names_take_a_flag_and_keep_the_corrections():
    Path("labels.csv").write_text("recording,patient\na,p1\n")
    build(recording("a"), "--labels", "labels.csv")
    build("a", "--labels", correct(), "--no-pseudonyms")
    [clip] = clips("dataset")
    assert (clip["recording"], clip["patient"], clip["words"]) == ("a", "p1", ["the", "valve"])


def test_a_label_file_may_use_both_names_of_a_recording():
    build(recording("a"))
    with open(correct(), "a") as labels:
        labels.write("a,p1,,,,\n")
    build("a", "--labels", "dataset/labels.csv")
    [clip] = clips("dataset")
    assert clip["patient"].startswith("patient-") and clip["words"] == ["the", "valve"]


def test_a_rebuild_whose_table_is_gone_is_refused():
    build(recording("a"), "--pseudonyms", "private/key.csv")
    before = clips("dataset")
    Path("private").rename("vault")
    assert "--pseudonyms FILE" in build("a", status=2)
    assert "--pseudonyms FILE" in build("a", "--labels", correct(), status=2)
    assert "it lacks" in build("a", "--labels", "dataset/labels.csv", "--pseudonyms", "typo.csv", status=2)
    assert clips("dataset") == before and not Path("typo.csv").exists()


def test_a_recording_keeps_a_name_of_its_own_however_it_is_given():
    [east], [west] = built(recording("east/visit")), built(recording("west/visit"))
    assert east != west
    assert built("east", "west") == sorted([east, west])
    Path("shortcut").symlink_to("west/visit")
    assert built("shortcut") == built(Path("west").resolve()) == built("east/../west/visit/") == [west]


def test_a_pseudonym_follows_its_recording_and_not_its_folder():
    [east], [west] = built(recording("study/east/visit")), built(recording("study/west/visit", 48))
    Path("study").rename("archive")
    [newcomer] = built(recording("study/east/visit", 64))
    assert newcomer not in [east, west]
    Path("archive/west/visit").rename("archive/west/renamed")
    assert (built("archive/east"), built("archive/west")) == ([east], [west])
    Path("archive/east/visit/transcript.csv").write_text("start,end,word\n0.2,0.8,the spine\n")
    assert built("archive/east") == [east]


def test_labels_keep_their_recording_when_it_is_copied_or_encoded_again():
    build(recording("study/a"))
    [before] = clips("dataset")
    shutil.copytree("study", "copy")
    corrected = [before | {"words": ["the", "valve"]}]
    build("copy", "--labels", correct())
    assert clips("dataset") == corrected
    build(recording("study/a", 48), "--labels", "dataset/labels.csv")
    assert clips("dataset") == corrected
    assert "would be lost" in build(recording("other/a", 64), "--labels", "dataset/labels.csv", status=2)


def test_a_build_waits_for_the_table_and_adds_to_what_it_then_holds():
    Path("key.csv").write_text("kind,name,pseudonym\n")
    folders = [recording(f"site-{number}", 32 + 16 * number) for number in range(3)]
    arguments = command("--pseudonyms", "key.csv")
    with open("key.csv", "a") as table:
        fcntl.flock(table, fcntl.LOCK_EX)
        builds = [start(*arguments, folder, "--out", f"{folder}.set") for folder in folders]
        with pytest.raises(subprocess.TimeoutExpired):
            builds[0].wait(0.5)
        table.write("patient,late,p-late\n")
    for one in builds:
        notes = one.communicate(timeout=60)[1]
        assert one.returncode == 0, notes
    with open("key.csv") as table:
        kept = {row["pseudonym"] for row in csv.DictReader(table)}
    assert kept == {"p-late", *(names(f"{folder}.set")[0] for folder in folders)}


@pytest.mark.parametrize(
    "separator, encoding", [(",", "utf-8"), (";", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_a_table_from_a_spreadsheet_keeps_its_own_columns_and_rows(separator, encoding):
    rows = [
        ["Our key", "", "", ""],
        ["Consent", "Pseudonym", "Name", "Kind"],
        ["Zoë said yes; twice,\nin writing", "S01", "A", "Recording"],
        ["# ask again", "", "", ""],
        ["", "P01", "7", "patient"],
        ["", "", "Leeds", "site"],
    ]
    with open("key.csv", "w", encoding=encoding, newline="") as table:
        csv.writer(table, delimiter=separator).writerows(rows)
    Path("labels.csv").write_text("recording,patient\na,007\n")
    build(recording("a"), recording("b", 48), "--pseudonyms", "key.csv", "--labels", "labels.csv")
    assert ("s01", "p01") in [(clip["recording"], clip["patient"]) for clip in clips("dataset")]
    with open("key.csv", encoding=encoding.replace("utf-16", "utf-8-sig"), newline="") as table:
        *old, new = csv.reader(table, delimiter=separator)
    assert [row[:4] for row in old] == rows and new[1:4] == [names()[0], "b", "recording"]
    before = names()
    build("a", "b", "--labels", correct())
    assert names() == before and all(clip["words"] == ["the", "valve"] for clip in clips("dataset"))


@pytest.mark.parametrize(
    "text, fault",
    [
        ("who,what\na,b\n", "needs the columns"),
        ("kind,name,pseudonym\nrecording,a,x\nrecording,b,x\n", "row 2 under the header: an earlier row"),
        ("kind,name,pseudonym\nrecordign,a,recording-0123456789ab\n", "its kind must be"),
        ('kind,name,pseudonym\nnote,"a\nrecording,a,recording-0123456789ab\n', "quotation mark"),
    ],
)
def test_a_table_that_is_unclear_is_refused_and_left_alone(text, fault):
    Path("key.csv").write_text(text)
    assert fault in build(recording("a"), "--pseudonyms", "key.csv", status=2)
    assert Path("key.csv").read_text() == text


@pytest.mark.parametrize("flags", [[], ["--pseudonyms", "pseudonyms.csv"]])
def test_a_table_with_no_paths_and_its_data_set_keep_their_pseudonyms(flags):
    shutil.copytree(ROOT / "tests/fixtures/pseudonyms-v1", ".", dirs_exist_ok=True)
    before = clips("dataset")
    build(recording("east/visit"), recording("west/visit", 48), "--labels", correct(), *flags)
    assert clips("dataset") == [clip | {"words": ["the", "valve"]} for clip in before]
    [west] = built("west", "--pseudonyms", "pseudonyms.csv")
    assert f"west/visit,{west}" in (ROOT / "tests/fixtures/pseudonyms-v1/pseudonyms.csv").read_text()


def test_no_path_or_name_is_in_a_data_set_or_in_what_a_failed_build_leaves():
    folder = recording("Nkemelu_Adaeze")
    Path(folder, "transcript.csv").write_text("start,end,word\n0.2,0.8,the nkemelu heart\n")
    Path("names.txt").write_text("Quibble\n")
    Path("lists.yaml").write_text(f"# From {folder}\nversion: 1\nclasses: {{ heart: [heart, quibble] }}\n")
    Path(recording("broken"), "video.mp4").write_text("no video")
    settings = ["--set", f"video.path={folder}/video.mp4", "--set", "clips.size=[16,16]"]
    arguments = [
        "dataset",
        "build",
        "--graph",
        graph(**NODES),
        "--names",
        "names.txt",
        "--words",
        "lists.yaml",
    ]
    scanpath(*arguments, folder, *settings)
    scanpath(*arguments, folder, "broken", status=2)
    for data_set in ["dataset", "dataset.partial"]:
        assert not re.search("nkemelu|adaeze|quibble|broken", everything_in(data_set))
    assert json.loads(Path("dataset/dataset.json").read_text())["settings"] == ["video.path", settings[-1]]
    scanpath(*arguments[:4], folder, "--no-redact", "--words", "dataset/words.yaml")
    Path("labels.csv").write_text(f"recording,class\n{folder},quibble\n")
    assert "another name" in scanpath(*arguments, folder, "--labels", "labels.csv", status=2).stderr
