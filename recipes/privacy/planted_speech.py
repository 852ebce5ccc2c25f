"""Measures `redact` on names in synthetic speech, and how many other words it takes."""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
from flite import speak
from people import HALVES
from running import RATE, Array, run, save_sound

VOICES = ["slt", "rms", "awb", "kal16"]
SENTENCES = [
    "This scan is for FIRST LAST at twenty weeks.",
    "Thank you, FIRST, now I am looking at the heart.",
    "Good morning missus LAST, please lie down.",
    "Here is the head of the baby, FIRST.",
    "FIRST LAST is here for her second scan.",
]
PLAIN = [
    "here is the stomach in this view of the abdomen",
    "we can see the cavum and the thalami",
    "the femur is thirty two point five millimetres long",
    "now I will turn on the colour Doppler",
    "the four chambers of the heart look normal",
    "the placenta is at the back and well clear of the cervix",
    "could you roll on to your left side for me",
    "that is the cerebellum with the cisterna magna behind it",
]


def speech(names: list[str], sentences: list[str]) -> tuple[Array, list[slice]]:
    """Each name in each sentence, and where the names are."""
    parts: list[Array] = []
    places = []
    for (name, sentence), voice in zip(itertools.product(names, sentences), itertools.cycle(VOICES)):
        first, last = name.split()
        sound, words = speak(sentence.replace("FIRST", first).replace("LAST", last), voice)
        named = [
            word for word, text in zip(words, sentence.split(), strict=True) if text[:4] in ("FIRS", "LAST")
        ]
        start = sum(map(len, parts))
        places.append(slice(start + named[0].start, start + named[-1].stop))
        parts += [sound, np.zeros(2 * RATE)]
    sound = np.concatenate(parts)
    return sound + np.random.default_rng(0).normal(0, 0.001, len(sound)), places


def gone(
    sound: Array, places: list[slice], names: list[str], unclear: list[float], folder: Path
) -> list[int]:
    """For each value of `unclear`, the places that lose 95 % of their energy. `names` are listed and hinted."""
    nodes = {
        "audio": "op: audio",
        "heard": f"op: transcribe, in: audio, vocabulary: {names}",
        "words": f"op: redact, in: heard, names: {names}, unclear: 0",
    }
    for at, least in enumerate(unclear):
        nodes[f"quiet{at}"] = (
            f"op: redact, in: {{ audio: audio, words: words }}, model: none, unclear: {least}"
        )
        nodes[f"file{at}"] = f"op: write, in: quiet{at}, path: {at}.npy"
    run(folder, nodes, "--audio", save_sound(sound, folder / "audio.wav"))
    results = [np.load(folder / f"{at}.npy") for at in range(len(unclear))]
    return [
        sum((after[at] ** 2).sum() <= 0.05 * (sound[at] ** 2).sum() for at in places) for after in results
    ]


def plain_speech() -> tuple[Array, list[slice]]:
    """Sentences with no names, and where their words are."""
    parts: list[Array] = []
    places = []
    for text, voice in itertools.product(PLAIN, VOICES[:3]):
        (sound, words), start = speak(text, voice), sum(map(len, parts))
        places += [slice(start + word.start, start + word.stop) for word in words]
        parts += [sound, np.zeros(2 * RATE)]
    return np.concatenate(parts), places


def measure(half: str, folder: Path) -> None:
    names, unclear = HALVES[half], [0, 0.15, 0.3, 0.5, 0.7]
    sound, places = speech(names, SENTENCES)
    print(f"spoken names, {half}, with `unclear` at {unclear}")
    for listed in [names, []]:
        print(
            f"  of {len(places)}, with {len(listed)} listed:",
            *gone(sound, places, listed, unclear, folder),
            flush=True,
        )
    sound, places = plain_speech()
    print(f"  of {len(places)} other words:", *gone(sound, places, [], unclear, folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for half in sys.argv[1:] or ["unseen"]:
            measure(half, Path(folder))
