"""`scanpath score`, against pycocoevalcap and scikit-learn."""

import json
import random
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, refusal, scanpath
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge
from sklearn.metrics import f1_score

WORDS = ROOT / "tests/fixtures/words-v1.yaml"
LISTS = yaml.safe_load(WORDS.read_text())["classes"]
VOCABULARY = ["the", "is", "here", "baby's", *sorted({word for words in LISTS.values() for word in words})]


def write(rows, path="captions.jsonl"):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def score(rows, *options):
    return json.loads(scanpath("score", write(rows), "--json", "--words", WORDS, *options).stdout)


def corpus(seed, count=60):
    chance = random.Random(seed)

    def sentence(least):
        return " ".join(chance.choices(VOCABULARY, k=chance.randint(least, 14)))

    return [
        {
            "text": sentence(0),
            "reference": [sentence(1) for _ in range(chance.randint(1, 3))],
            "reference_class": chance.choice(list(LISTS)),
        }
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed, count", [(0, 1), (1, 3), (2, 60), (3, 400)])
def test_it_equals_the_outside_implementations(seed, count):
    rows = corpus(seed, count)
    found = score(rows, "--no-grammar")
    references, captions = (
        dict(enumerate(row["reference"] for row in rows)),
        dict(enumerate([row["text"]] for row in rows)),
    )
    bleu, _ = Bleu(4).compute_score(references, captions, verbose=0)
    assert [found[f"bleu{order}"] for order in range(1, 5)] == pytest.approx(bleu, rel=1e-9)
    assert found["rouge_l"] == pytest.approx(Rouge().compute_score(references, captions)[0], rel=1e-9)

    def guess(text):
        overlaps = sorted((len(set(text.split()) & set(words)), name) for name, words in LISTS.items())
        return overlaps[-1][1] if overlaps[-1][0] > overlaps[-2][0] else "miss"

    truth, guesses = [row["reference_class"] for row in rows], [guess(row["text"]) for row in rows]
    assert found["f1"] == pytest.approx(f1_score(truth, guesses, average="weighted", zero_division=0))


def test_the_class_scores_follow_their_definitions():
    def row(name, **words):
        scored = [{"text": word, "probability": probability} for word, probability in words.items()]
        return {"text": " ".join(words), "words": scored, "reference": "x", "reference_class": name}

    rows = [
        row("head", the=1, skull=0.8, brain=0.4, valve=0.5),
        row("Head", skull=0.3, valve=0.9),
        row("spine"),
    ]
    found = score(rows)
    assert found["ars"] == pytest.approx(0.6 / 3)
    assert found["efficiency"] == pytest.approx((2 / 4 + 1 / 2) / 3)
    assert found["richness"] == pytest.approx((2 / 3 + 1 / 3) / 3)


def test_what_cannot_be_computed_is_null():
    found = score([{"text": "The Skull.", "reference": "the skull"}])
    assert found["rouge_l"] == 1
    assert [found[name] for name in ["f1", "ars", "efficiency", "richness"]] == [None] * 4
    assert score([{"text": "skull", "reference": "x", "reference_class": "head"}])["ars"] is None
    rows = [{"text": "toe", "reference": "toe", "reference_class": "foot"}]
    assert "`foot` has no word list" in scanpath("score", write(rows)).stderr


@pytest.mark.parametrize(
    "text, has_errors",
    [
        ("we can see the skull in this view of the head", False),
        ("now i am looking at the atria", False),
        ("the baby's head", False),
        ("this is the the head", True),
        ("the ribs is here", True),
        ("here is the spine and and of", True),
    ],
)
def test_grammar_errors_are_counted(text, has_errors):
    assert (score([{"text": text, "reference": "x"}])["grammar_errors"] > 0) == has_errors


def test_a_baseline_gets_paired_intervals():
    rows = [row | {"recording": f"scan {index % 6}"} for index, row in enumerate(corpus(4))]
    write(rows, "baseline.jsonl")
    same = score(rows, "--baseline", "baseline.jsonl", "--no-grammar")
    assert same["difference"]["bleu1"] == {"value": 0, "low": 0, "high": 0}
    assert same["resampled"] == "recordings"

    better = [row | {"text": row["reference"][0]} for row in rows]
    found = score(better, "--baseline", "baseline.jsonl", "--no-grammar")
    lead = found["difference"]["rouge_l"]
    assert 0 < lead["low"] < lead["value"] < lead["high"]
    assert lead["value"] == pytest.approx(1 - found["baseline"]["rouge_l"])
    assert found["difference"]["ars"] is None
    assert "same order" in refusal("score", write(rows[::-1]), "--baseline", "baseline.jsonl")


def test_an_interval_is_as_wide_as_theory_says():
    rows = [{"text": "yes" if index % 2 else "no", "reference": "yes"} for index in range(400)]
    write([row | {"text": ""} for row in rows], "baseline.jsonl")
    lead = score(rows, "--baseline", "baseline.jsonl", "--no-grammar")["difference"]["rouge_l"]
    assert lead["high"] - lead["low"] == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.15)


def test_references_can_come_from_a_recording(scan):
    [said] = json.loads((scan / "truth.json").read_text())["utterances"]
    rows = [
        {"text": said["text"], "start": said["start"] - 1, "end": said["end"]},
        {"text": "x", "start": 0, "end": 1},
    ]
    done = scanpath("score", write(rows), "--said", scan)
    assert f"said:    {said['text']}" in done.stdout
    assert "1 captions are left out" in done.stderr
    assert json.loads(scanpath("score", "captions.jsonl", "--said", scan, "--json").stdout)["f1"] == 1


@pytest.mark.parametrize(
    "line, fault",
    [
        ('{"text": "a"', "one JSON object"),
        ('{"reference": "a"}', "`text`"),
        ('{"text": "a"}', "no `reference`"),
        ('{"text": "a", "reference": "?"}', "no words"),
        ('{"text": "a", "reference": 3}', "a text or a list"),
        ('{"text": "a", "reference": "a", "words": [{"text": "a", "probability": 40}]}', "from 0 to 1"),
        (json.dumps({"text": "a " * 1001, "reference": "a"}), "limit of 1000 words"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named(line, fault):
    Path("captions.jsonl").write_text('{"text": "a", "reference": "a"}\n\n' + line + "\n")
    error = refusal("score", "captions.jsonl")
    assert "captions.jsonl:3" in error
    assert fault in error


def test_a_word_list_without_commas_is_refused():
    Path("words.yaml").write_text("version: 1\nclasses:\n  head: [skull brain]\n")
    assert "commas" in refusal("score", write(corpus(0)), "--words", "words.yaml")
