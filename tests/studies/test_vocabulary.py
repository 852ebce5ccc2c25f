"""Which words a trained model can say."""

from dataclasses import replace

import pytest
from helpers import ROOT
from scanpath.train import data
from scanpath.train.messages import InputError
from scanpath.train.vocabulary import sayable


def test_a_word_must_be_listed_or_said_with_several_patients():
    clip = data.read([ROOT / "tests/fixtures/dataset-v1"])[0]
    said = [
        ("a", "p1", "the skull okafor"),
        ("b", "p1", "okafor here"),
        ("c", None, "the"),
        ("d", None, "the here"),
    ]
    clips = [
        replace(clip, recording=name, patient=who, words=tuple(text.split())) for name, who, text in said
    ]
    assert sayable(clips, 2) == {"the", "here", "skull"}
    assert sayable(clips, 3) == {"the", "skull"}
    with pytest.raises(InputError, match="no word is left"):
        sayable(clips[1:2], 2)
