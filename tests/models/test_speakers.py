"""`speakers`, `speaker: most`, and Whisper's hints."""

import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, ffmpeg, graph, scanpath, shared, tap

sys.path.append(str(ROOT / "recipes/privacy"))
import running  # noqa: E402
import who_speaks  # noqa: E402

HEARD = {"audio": "op: audio", "words": "op: transcribe, in: audio"}


def test_a_real_meeting_has_fewer_errors_than_with_one_speaker():
    shared("speech")
    own, _, as_one, _ = who_speaks.measure("ami_dev00", Path())
    assert own < 0.85 * as_one


def test_most_keeps_the_reader_who_reads_longest():
    names = ["librivox_austen_0930", "librispeech_2412-153948-0000"]
    first, second = (
        np.frombuffer(ffmpeg(f"-i {shared(f'speech/{name}.flac')} -f f32le"), "<f4") for name in names
    )
    running.save_sound(np.concatenate([first, np.zeros(24000), second]), Path("audio.wav"))
    nodes = graph(**HEARD, turns="op: speakers, in: audio, speaker: most")
    found = tap("turns", nodes, ".", "--set", "words.speaker=most", "--tap", "words")
    assert {(it.get("kind") or it["speaker"], it["start"] > 4.5) for it in found} == {("speaker-2", True)}
    assert sum("text" in it for it in found) > 30


def test_silence_has_no_speakers():
    ffmpeg("-f lavfi -i anoisesrc=a=0.01:seed=1 -t 11", "audio.wav")
    assert tap("turns", graph(audio="op: audio", turns="op: speakers, in: audio"), ".") == []


@pytest.mark.parametrize("turns", [False, True])
def test_most_goes_by_time_in_a_transcript(turns):
    Path("transcript.csv").write_text("start,end,word,speaker\n0,1,a b c,Ann\n1,4,d,Bo\n")
    if turns:
        Path("transcript.rttm").write_text("SPEAKER a 1 0 1 <NA> <NA> X\nSPEAKER a 1 1 3 <NA> <NA> Y\n")
    words = tap("words", graph(words="op: transcript, speaker: Most"), ".")
    assert [(word["text"], word["speaker"]) for word in words] == [("d", "Y" if turns else "Bo")]


def test_a_vocabulary_mends_what_is_misheard_and_one_too_long_is_cut():
    running.save_sound(running.spoken("now the femur and its diaphysis", "awb"), Path("audio.wav"))
    assert "femur" not in scanpath("run", graph(**HEARD), ".", "--tap", "words").stdout
    hint = "words.vocabulary=[femur, diaphysis" + "".join(f", term{number}" for number in range(300)) + "]"
    done = scanpath("run", graph(**HEARD), ".", "--tap", "words", "--set", hint)
    assert "femur" in done.stdout and "term" not in done.stdout
    assert "of the 302 words" in done.stderr


@pytest.mark.parametrize("names", ["[Femur]", "names.txt"])
def test_the_names_to_redact_are_whispers_vocabulary_too(names):
    running.save_sound(running.spoken("now the femur and its diaphysis", "awb"), Path("audio.wav"))
    Path("names.txt").write_text("Femur\n")
    assert "femur" not in scanpath("run", graph(**HEARD), ".", "--tap", "words").stdout.lower()
    nodes = graph(**HEARD, safe=f"op: redact, in: words, names: {names}")
    assert "femur" in scanpath("run", nodes, ".", "--tap", "words").stdout.lower()
    assert "femur" not in scanpath("run", nodes, ".", "--tap", "safe").stdout.lower()
