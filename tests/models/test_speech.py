"""`transcribe` on real speech, `transcript`, and blanking."""

import difflib
import json
import re
import wave
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ffmpeg, graph, refusal, scanpath, shared, tap, video

HEARD = {"audio": "op: audio", "words": "op: transcribe, in: audio"}


def plain(text):
    return re.sub(r"[^a-z' ]", "", text.lower().replace("mr.", "mister").replace("-", " ")).split()


def edits(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        before, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(before[j] + 1, row[-1] + 1, before[j - 1] + (x != y)))
    return row[-1]


def test_words_and_their_times_on_real_speech():
    said, timed = (
        pd.read_csv(shared(f"speech/{name}.tsv"), sep="\t").dropna() for name in ["transcripts", "words"]
    )
    errors, count, lags = 0, 0, []
    for file, text in zip(said.file, said.text, strict=True):
        words = [
            (part, word["start"])
            for word in tap("words", graph(**HEARD), "--audio", shared(f"speech/{file}"))
            for part in plain(word["text"])
        ]
        errors, count = errors + edits(plain(text), [word for word, _ in words]), count + len(plain(text))
        known = timed[timed.file == file]
        for a, b, size in difflib.SequenceMatcher(
            None, list(known.word), [word for word, _ in words]
        ).get_matching_blocks():
            lags += [abs(known.start_s.iloc[a + k] - words[b + k][1]) for k in range(size)]
    print("word error rate", errors / count, "of", count, "median lag", np.median(lags))
    assert errors / count <= 0.08
    assert np.median(lags) <= 0.15
    assert len(lags) > 25


def test_long_sound_at_another_rate_keeps_every_sentence_in_its_place():
    speech = np.frombuffer(
        ffmpeg(f"-i {shared('speech/librivox_austen_0930.flac')} -ar 44100 -f s16le"), "<i2"
    )
    sound = np.random.default_rng(1).normal(0, 30, 44100 * 100)
    starts = [20, *np.arange(12) * 3.4 + 50]
    for start in starts:
        sound[int(start * 44100) :][: len(speech)] += speech
    with wave.open("audio.wav", "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes(sound.astype("<i2").tobytes())
    found = [
        word["start"] for word in tap("words", graph(**HEARD), ".") if plain(word["text"]) == ["himself"]
    ]
    assert len(found) == len(starts)
    np.testing.assert_allclose(np.array(found) - starts, found[0] - starts[0], atol=0.3)


@pytest.mark.parametrize(
    "sound",
    [
        "anullsrc",
        "anoisesrc=c=white:a=0.3:seed=1",
        "anoisesrc=c=brown:seed=1,adelay=5000",
        "sine=beep_factor=4",
        "anoisesrc=c=pink:seed=1,tremolo=f=2.4:d=1",
    ],
)
def test_nothing_is_made_up_in_silence_or_noise(sound):
    ffmpeg(f"-f lavfi -i {sound} -t 40", "audio.wav")
    assert tap("words", graph(**HEARD), ".") == []


def test_check_accepts_every_language_of_the_model():
    folder = Path(scanpath("models", "pull", "whisper-tiny").stdout.strip())
    tokens = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
    codes = re.findall(r"<\|([a-z]{2,3})\|>", "".join(token["content"] for token in tokens))
    assert len(codes) == 99
    nodes = {f"in-{code}": f"op: transcribe, in: audio, language: '{code.upper()}'" for code in codes}
    scanpath("check", graph(audio="op: audio", **nodes))


def test_blanked_sound_reaches_no_node():
    ffmpeg("-f lavfi -i sine=d=4:r=8000", "audio.wav")
    nodes = graph(audio="op: audio, blank: 2.5s", out="op: write, in: audio, path: a.npy")
    for more, blank in [([], 20000), (["--from", "2s"], 4000)]:
        scanpath("run", nodes, ".", *more)
        assert not np.load("a.npy")[:blank].any()
        assert np.load("a.npy")[blank : blank + 5].any()


@pytest.mark.parametrize(
    "name, text",
    [
        (
            "vtt",
            "WEBVTT\n\nNOTE hi\n\nfirst\n00:01.000 --> 00:02.000 line:0\n"
            "<v Ann>the <b>head</b>\n\n00:03.000 --> 00:03.500\n<v.loud Bo>yes</v>\n",
        ),
        ("csv", "Speaker;Word;Start;End\nAnn;the;1;1,5\nAnn;head;1,5;2\n\nBo;yes;3;3,5\n"),
        (
            "srt",
            "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\n- the\r\nhead\r\n"
            "2\r\n00:00:03,000 --> 00:00:03,500\r\n<i>yes</i>\r\n",
        ),
    ],
)
def test_transcripts_give_words_with_speakers_and_windows(name, text):
    Path(f"transcript.{name}").write_text(text)
    if name == "srt":
        Path("transcript.rttm").write_text(
            "SPEAKER a 1 0.9 1.2 <NA> <NA> Ann <NA>\nSPEAKER a 1 2.9 1 <NA> <NA> Bo <NA>\n"
        )
    video(seconds=4)
    nodes = graph(
        video="op: video",
        words="op: transcript",
        clips="op: window, in: { frames: video, words: words }, frames: 2",
    )
    found = [(word["start"], word["end"], word["text"], word["speaker"]) for word in tap("words", nodes, ".")]
    assert found == [(1, 1.5, "the", "Ann"), (1.5, 2, "head", "Ann"), (3, 3.5, "yes", "Bo")]
    assert [window["frames"] for window in tap("clips", nodes, ".", "--set", "words.speaker=ann")] == [
        [37, 52]
    ]
    assert "did you mean `Ann`?" in refusal("run", nodes, ".", "--set", "words.speaker=Anne")
