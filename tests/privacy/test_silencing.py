"""`redact` silences a cue as a whole, and hides in an excerpt what it hides in a whole run."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import ffmpeg, graph, refusal, scanpath, tap, video
from serving import Server

RATE = 8000
NODES = {
    "audio": "op: audio, path: tone.wav",
    "said": "op: transcript, path: said.txt",
    "words": "op: redact, in: said, names: [Nkemelu], model: none",
    "sound": "op: redact, in: { audio: audio, words: words }, model: none",
    "array": "op: write, in: sound, path: sound.npy",
}
NAMED = "please lie back for me now Nkemelu"


@pytest.fixture(autouse=True)
def tone(in_a_folder_of_its_own):
    ffmpeg(f"-f lavfi -i aevalsrc=0.5:d=20:s={RATE}", "tone.wav")


def subtitles(*cues):
    blocks = [f"00:{start:06.3f} --> 00:{end:06.3f}\n{text}\n" for start, end, text in cues]
    return "\n".join(["WEBVTT\n", *blocks])


def table(*cues):
    return "start,end,text\n" + "".join(f'{start},{end},"{text}"\n' for start, end, text in cues)


def whisper(*cues):
    return json.dumps({"segments": [{"start": start, "end": end, "text": text} for start, end, text in cues]})


def text_grid(*cues):
    intervals = "".join(f'{start} {end} "{text}"\n' for start, end, text in cues)
    return (
        f'File type = "ooTextFile"\n"TextGrid"\n0 20 1\n"IntervalTier" "words" 0 20 {len(cues)}\n{intervals}'
    )


def sound(*options, **nodes):
    scanpath("run", graph(**NODES | nodes), *options)
    return np.load("sound.npy").ravel()


def silent_seconds(samples):
    return [second for second, part in enumerate(samples.reshape(-1, RATE)) if not part.any()]


@pytest.mark.parametrize("form", [subtitles, table, whisper, text_grid])
def test_a_cue_is_silent_though_another_overlaps_it(form):
    Path("said.txt").write_text(form((2, 9, NAMED), (2.5, 12, "yes of course that is no trouble at all")))
    assert silent_seconds(sound()) == list(range(2, 9))


@pytest.mark.parametrize(
    "text",
    [
        "so " * 200 + "Nkemelu",
        "Nkemelu" + " so" * 200,
        "well <00:03.000>then <00:15.000>Nkemelu <00:15.500>dear",
        "<v Ann>hello there <v Bo>hello Nkemelu",
    ],
    ids=["name last", "name first", "times inside", "two voices"],
)
def test_a_long_cue_is_silent_from_end_to_end(text):
    Path("said.txt").write_text(subtitles((2, 17, text)))
    assert silent_seconds(sound()) == list(range(2, 17))


def test_words_with_equal_times_of_their_own_are_no_cue():
    words = [(at, at + 1, "Nkemelu" if at == 5 else "so") for at in range(10)]
    Path("said.txt").write_text(table(*words))
    assert silent_seconds(sound()) == [5]


@pytest.mark.parametrize("filler", [0, 32, 33, 34, 35])
def test_a_title_marks_the_next_word_of_its_own_cue(filler):
    titled = "so " * filler + "Mrs Head here"
    Path("said.txt").write_text(subtitles((1, 9, titled), (1.05, 9.05, "mm " * (filler + 3))))
    words = [word["text"] for word in tap("words", graph(**NODES))]
    assert "Head" not in words and words.count("[name]") == 1


def test_a_title_marks_its_speakers_next_cue_though_another_speaks_between():
    cues = [(1, 3, "<v Ann>this is Mrs"), (2, 4, "<v Bo>oh hello there"), (3, 5, "<v Ann>Head from Leeds")]
    Path("said.txt").write_text(subtitles(*cues))
    words = [word["text"] for word in tap("words", graph(**NODES))]
    assert "Head" not in words and "from" in words


def test_a_cue_moves_with_its_transcript_and_lasts_through_a_log_and_python():
    Path("said.txt").write_text(subtitles((2, 9, NAMED)))
    moved = NODES["said"] + ", offset: 3s"
    assert silent_seconds(sound(said=moved, log="op: write, in: [audio, said], path: run.mcap")) == [
        *range(5, 12)
    ]
    assert silent_seconds(sound("run.mcap", "--to", "8s", audio="op: audio", said="op: transcript")) == [
        5,
        6,
        7,
    ]
    Path("upper.py").write_text("def upper(word):\n    return word.text.upper()\n")
    own = {"read": NODES["said"], "said": 'op: python, in: read, call: "upper.py:upper", emits: words'}
    assert silent_seconds(sound("--to", "5s", **own)) == [2, 3, 4]


SPEECH = table(
    (0.5, 0.9, "Mrs"),
    (1.1, 2.5, "Head"),
    (3, 8, NAMED),
    (9, 9.4, "born"),
    (10.1, 10.8, "87"),
    (13, 13.8, "third"),
    (14.1, 15, "October"),
    (17, 18, "goodbye"),
)


@pytest.mark.parametrize("first, last", [(1, 2), (2, 5), (5, 6), (10, 14), (15, 20)])
def test_an_excerpt_is_a_part_of_the_whole_run(first, last):
    Path("said.txt").write_text(SPEECH)
    span = ["--from", f"{first}s", "--to", f"{last}s"]
    whole = sound()
    np.testing.assert_array_equal(sound(*span), whole[first * RATE : last * RATE])
    for stream in ["said", "words"]:
        within = [word for word in tap(stream, "graph.yaml") if first <= word["start"] < last]
        assert [word["text"] for word in tap(stream, "graph.yaml", *span)] == [
            word["text"] for word in within
        ]


def test_words_around_an_excerpt_are_not_written_counted_or_waited_for():
    Path("said.txt").write_text(SPEECH + "3000,3001,much later\n")
    nodes = graph(
        **NODES, text="op: write, in: words, path: words.csv", log="op: write, in: [said], path: a.mcap"
    )
    notes = scanpath("run", nodes, "--from", "17s", "--to", "18s", "--speed", "4").stderr
    assert "words of names" not in notes
    assert Path("words.csv").read_text().count("\n") == 2
    assert [word["text"] for word in tap("said", graph(said="op: transcript"), "a.mcap")] == ["goodbye"]


def test_a_served_excerpt_hides_a_name_whose_title_came_before_it():
    Path("recordings/a").mkdir(parents=True)
    video("recordings/a/video.mp4", seconds=4, size="32x32", rate=5)
    Path("recordings/a/transcript.csv").write_text(SPEECH)
    Path("graphs").mkdir()
    Path(graph(video="op: video", said="op: transcript", words=NODES["words"])).rename("graphs/talk.yaml")
    with Server("recordings") as server:
        run = server.client.start("talk", "a", speed=0, start=1, end=2)
        assert [word.text for word in server.client.subscribe("words", run)] == ["[name]"]


def test_whisper_hears_the_title_before_an_excerpt():
    Path("said.txt").write_text("Good morning Mister Brown, please lie down.")
    ffmpeg("-f lavfi -i flite=voice=slt:textfile=said.txt", "tone.wav")
    whole = sound(said="op: transcribe, in: audio")
    [name] = [word for word in tap("words", "graph.yaml") if "[name]" in word["text"]]
    part = sound("--from", f"{name['start'] + 0.1:.2f}s", said="op: transcribe, in: audio")
    assert part.any() and not part[:1000].any()
    np.testing.assert_array_equal(part, whole[-len(part) :])


def test_every_row_of_a_file_of_names_counts_and_one_with_none_is_refused():
    Path("said.txt").write_text(subtitles((1, 3, "hello adaeze nkemelu")))
    nodes = graph(said=NODES["said"], words="op: redact, in: said, names: names.txt, model: none")
    Path("names.txt").write_text("#7 Adaeze\n  # 8;Nkemelu\n")
    assert [word["text"] for word in tap("words", nodes)] == ["hello", "[name]", "[name]"]
    Path("names.txt").write_text("ID,Name\n17,\n")
    assert "names.txt: it gives no name" in refusal("run", nodes)
