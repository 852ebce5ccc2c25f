"""Transcripts as Whisper, Praat and ELAN write them, and as people type them."""

import json
from pathlib import Path

import pytest
from helpers import graph, refusal, scanpath, tap, video
from praatio import textgrid
from pympi import Eaf

SAID = [(0.5, 1.0, "the", None), (1.0, 2.0, "spine", None)]


def command(name, text=None, keys=""):
    if text is not None:
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return graph(words=f"op: transcript, path: {name}, {keys}")


def words(*arguments, **keys):
    found = tap("words", command(*arguments, **keys))
    return [(word["start"], word["end"], word["text"], word.get("speaker")) for word in found]


def text_grid(tiers, form="long_textgrid"):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        kind = textgrid.IntervalTier if len(entries[0]) == 3 else textgrid.PointTier
        grid.addTier(kind(name, entries, 0, 3))
    grid.save("a.TextGrid", form, includeBlankSpaces=True)
    return "a.TextGrid"


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_text_grid_gives_each_speakers_words(form, encoding):
    tiers = {
        "bell": [(1, "ding 7")],
        "Ann - words": [(0.5, 1, '"fémur"'), (2, 3, "= 30")],
        "Ann - phones": [(0.5, 1, "f")],
        "Bo - words": [(1, 2, "yes!")],
    }
    name = text_grid(tiers, form)
    found = words(name, Path(name).read_text().encode(encoding))
    assert found == [
        (0.5, 1, '"fémur"', "Ann"),
        (1, 2, "yes!", "Bo"),
        (2, 2.5, "=", "Ann"),
        (2.5, 3, "30", "Ann"),
    ]
    assert [word[2] for word in words(name, keys="select: Bell")] == ["ding", "7"]


def test_a_tier_is_not_guessed_and_a_cut_file_is_refused():
    name = text_grid({"notes": [(0, 1, "a")], "speech": [(0, 1, "b")]})
    assert "`select`; its tiers are `notes`, `speech`" in refusal("run", command(name), "--tap", "words")
    assert "no tier `ort`" in refusal("run", command(name, keys="select: ort"), "--tap", "words")
    assert "cut short" in refusal("run", command(name, Path(name).read_text()[:-60]), "--tap", "words")


def test_elans_words_share_the_time_of_the_utterance_that_they_divide():
    file = Eaf()
    file.add_linguistic_type("parts", "Symbolic_Subdivision", timealignable=False)
    file.add_tier("speech", part="Ann")
    file.add_annotation("speech", 500, 2500, "a <5 mm & more")
    file.add_tier("words", "parts", parent="speech", part="Ann")
    for word in ["the", "spine"]:
        file.add_ref_annotation("words", "speech", 600, word)
    file.to_file("a.eaf")
    assert words("a.eaf") == [(0.5, 1.5, "the", "Ann"), (1.5, 2.5, "spine", "Ann")]
    assert [word[2] for word in words("a.eaf", keys="select: speech")] == ["a", "<5", "mm", "&", "more"]


def timed(key):
    return [{key: f" {text}", "start": start, "end": end} for start, end, text, _ in SAID]


@pytest.mark.parametrize(
    "file",
    [
        {"text": "", "segments": [{"start": 0, "end": 3, "text": "the spine", "words": timed("word")}]},
        {"segments": [{"start": 0, "end": 3, "text": "the spine", "words": timed("text")}]},
        {"segments": timed("text")},
        {"words": timed("word"), "segments": [{"start": 0, "end": 3, "text": "the spine"}]},
        {"segments": [{"start": 0, "end": 2, "words": [timed("word")[0], {"word": "spine"}]}]},
        {"transcription": [{"offsets": {"from": a * 1e3, "to": b * 1e3}, "text": t} for a, b, t, _ in SAID]},
    ],
)
def test_whispers_json_is_read(file):
    assert words("a.json", json.dumps(file, indent=1)) == SAID


def test_a_recordings_json_is_its_transcript_only_if_it_has_words():
    video()
    Path("transcript.json").write_text('{"author": "someone"}')
    assert "words" not in scanpath("inspect", ".").stdout
    assert "it is JSON, but" in refusal("run", command("transcript.json"), "--tap", "words")
    Path("transcript.json").write_text(json.dumps({"segments": timed("text")}))
    assert "Whisper JSON" in scanpath("inspect", ".").stdout


def test_whispers_milliseconds_are_read_and_other_slow_words_are_questioned():
    assert words("a.tsv", "start\tend\ttext\n500\t1000\tthe\n1000\t2000\tspine\n") == SAID
    assert words("a.tsv", "start\tend\ttext\n1\t3\tthe\n")[0][:2] == (1, 3)
    table = "from;to;said\n500;1000;the\n1000;2000;spine\n"
    columns = "columns: { start: from, end: to, word: said }"
    assert "words last over 20 s" in refusal("run", command("a.csv", table, columns), "--tap", "words")
    assert words("a.csv", keys=columns + ", units: { time: ms }") == SAID


CUE = "00:00:01,000 --> 00:00:03,000"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"1\n{CUE}\n- <i>fluid</i> is <5 mm and femur >30 %\n", "fluid is <5 mm and femur >30 %"),
        (
            f"1\n{CUE}\nfirst\n\nsecond\n\n2\n{CUE}\n7\n\n3\n{CUE}\nsize\n12\n\n4\n{CUE}\nlast\n9",
            "first second 7 size 12 last 9",
        ),
        (f"1\n\n{CUE}\n\na\n\n2\n\n{CUE}\n\nb\n3\n{CUE}\nc\n", "a b c"),
        (f"WEBVTT\n\none\n{CUE}\na\n\nNOTE not\nsaid\n\ntwo\n{CUE}\nb\n\nc\n", "a b c"),
        ("word,start,end\n# a comment\nscan,0,1\n#3,1,2\n%,2,3\n", "scan #3 %"),
    ],
)
def test_no_word_is_lost(text, said):
    assert sorted(word[2] for word in words("a.txt", text)) == sorted(said.split())


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"1\n{CUE}\na\n\n2\n00:00:04,000 -> 00:00:05,000\nb\n".encode(), "a.txt:6: a cue's times"),
        (f"1\n{CUE}\n".encode() + b"f\xe9mur\n", "a.txt:3: its text is not UTF-8"),
        (b"start,end,word\n" + b"1,2,word\n" * 40_000 + b"2,3,f\xe9mur\n", "a.txt:40002: its text is not"),
        (b'{"segments": [\n{"text": "f\xe9mur"}]}', "a.txt:2: its text is not UTF-8"),
        (b'{"segments": [\n{"start": "soon"}]}', "a.txt:2: it is not JSON as Whisper"),
        (b"<?xml version='1.0'?>" + b"<a>" * 200_000, "XML"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_refused_with_its_line(text, fault):
    assert fault in refusal("run", command("a.txt", text), "--tap", "words")


TYPED = 'start,end,word,speaker\n0.5,1,"<5 ""mm"" & é",Ann\n0.8,1.2,over,Ann\n1,2,#3,Bo\n3,3,tick,Bo\n'


@pytest.mark.parametrize("name", ["out.TextGrid", "out.eaf"])
def test_written_words_come_back_even_if_they_overlap(name):
    said = words("a.csv", TYPED)
    scanpath("run", graph(words="op: transcript, path: a.csv", out=f"op: write, in: words, path: {name}"))
    for back, first in zip(sorted(words(name)), sorted(said), strict=True):
        assert back[:2] == pytest.approx(first[:2], abs=0.0011)
        assert back[2:] == first[2:]


def test_praatio_and_pympi_read_written_events():
    Path("a.csv").write_text('start,end,kind\n0.5,1,"a <b> ""c"""\n0.75,2,d\n1.5,1.5,e\n')
    writers = {end: f"op: write, in: trials, path: a.{end}" for end in ["TextGrid", "eaf"]}
    scanpath("run", graph(trials="op: events, path: a.csv", **writers))
    grid = textgrid.openTextgrid("a.TextGrid", includeEmptyIntervals=False, reportingMode="error")
    assert {tier.name: [tuple(entry) for entry in tier.entries] for tier in grid.tiers} == {
        "trials": [(0.5, 1, 'a <b> "c"')],
        "trials (2)": [(0.75, 2, "d")],
        "trials (3)": [(1.5, "e")],
    }
    assert Eaf("a.eaf").get_annotation_data_for_tier("trials") == [
        (500, 1000, 'a <b> "c"'),
        (1500, 1501, "e"),
    ]
