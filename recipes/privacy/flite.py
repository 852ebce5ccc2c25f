"""Synthetic speech with the true times of its words, from the Flite library that FFmpeg brings."""

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_float, c_int, c_short, c_void_p
from typing import Any

import numpy as np
from running import RATE, Array

STARTS, ENDS = (
    b"daughter1.R:SylStructure.daughter1.daughter1.R:Segment.p.end",
    b"daughtern.R:SylStructure.daughtern.daughtern.R:Segment.end",
)


class Wave(ctypes.Structure):
    _fields_ = [
        ("kind", c_char_p),
        ("rate", c_int),
        ("count", c_int),
        ("channels", c_int),
        ("samples", POINTER(c_short)),
    ]


def call(name: str, result: Any, *arguments: bytes | int | None, library: str = "flite") -> Any:
    function = ctypes.CDLL(f"lib{library}.so.1")[name]
    function.restype, function.argtypes = result, [c_void_p] * len(arguments)
    return function(*arguments)


@functools.cache
def voice_of(name: str) -> int:
    call("flite_init", c_int)
    return int(call(f"register_cmu_us_{name}", c_void_p, None, library=f"flite_cmu_us_{name}"))


def speak(text: str, voice: str) -> tuple[Array, list[slice]]:
    """The sound, and the samples of each word."""
    utterance = call("flite_synth_text", c_void_p, text.encode(), voice_of(voice))
    wave, words = call("utt_wave", POINTER(Wave), utterance).contents, []
    word = call("relation_head", c_void_p, call("utt_relation", c_void_p, utterance, b"Token"))
    while word:
        words.append(
            slice(*(round(RATE * call("ffeature_float", c_float, word, path)) for path in (STARTS, ENDS)))
        )
        word = call("item_next", c_void_p, word)
    assert wave.rate == RATE and len(words) == len(text.split()), text
    return np.ctypeslib.as_array(wave.samples, (wave.count,)) / 32768, words
