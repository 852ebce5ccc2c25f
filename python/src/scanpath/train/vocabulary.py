"""The words that a model knows, and their first embeddings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
import yaml
from torch import Tensor

from . import config
from .data import Clip
from .losses import PADDING
from .messages import InputError, note

# The first starts a caption and ends it. The second stands for words that training did not see.
END, UNKNOWN = 0, 1


def _listed(data_set: Path) -> set[str]:
    path = data_set / "words.yaml"
    try:
        classes = yaml.load(path.read_bytes(), yaml.BaseLoader)["classes"] if path.exists() else {}
        return {word.lower().replace("’", "'") for words in classes.values() for word in words}
    except (OSError, yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: it is damaged ({error!r}); build the data set again") from None


def sayable(clips: Sequence[Clip], min_patients: int) -> set[str]:
    """The words that are in a word list or were said with enough patients. Any other could be a name."""
    listed = {word for folder in {clip.path.parent.parent for clip in clips} for word in _listed(folder)}
    said = {(word, clip.patient or clip.recording) for clip in clips for word in clip.words}
    patients = Counter(word for word, _ in said)
    words = {word for word, count in patients.items() if word in listed or count >= min_patients}
    why = f"in no word list, and said with fewer than {min_patients} patients (`captioner.min_patients`)"
    if not words:
        raise InputError(f"no word is left to say: all are {why}")
    if len(words) < len(patients):
        note(f"the model will not say {len(patients) - len(words)} of {len(patients)} words, which are {why}")
    return words


class Vocabulary:
    def __init__(self, captions: Iterable[Iterable[str]]) -> None:
        self.words = ["<end>", "<unknown>", *sorted({word for caption in captions for word in caption})]
        self.places = {word: place for place, word in enumerate(self.words)}

    def encode(self, captions: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """What the LSTM is given, and what it should say after each."""
        rows = [
            torch.tensor([END, *(self.places.get(word, UNKNOWN) for word in words), END])
            for words in captions
        ]
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PADDING)
        return padded[:, :-1].clamp(min=END), padded[:, 1:]

    def embeddings(self, settings: config.Captioner) -> Tensor:
        """Words that the source lacks get random vectors of the same spread as the rest."""
        if settings.word2vec and settings.bert:
            raise InputError("give `captioner.word2vec` or `captioner.bert`, not both")
        words, source = self.words[2:], settings.word2vec or settings.bert
        if source is None:
            return torch.randn(len(self.words), settings.embedding)
        try:
            known = _word2vec(source, words) if isinstance(source, Path) else _bert(source, words)
        except Exception as error:
            raise InputError(f"cannot read embeddings from {source}: {error}") from None
        if not known:
            raise InputError(f"{source} has none of the captions' words")
        note(f"{source} has embeddings for {len(known)} of {len(words)} words")
        vectors = torch.stack(list(known.values())).float()
        table = torch.randn(len(self.words), vectors.shape[1]) * vectors.std(correction=0)
        table[[self.places[word] for word in known]] = vectors
        return table


def _word2vec(path: Path, words: Sequence[str]) -> dict[str, Tensor]:
    from gensim.models import KeyedVectors

    vectors = KeyedVectors.load_word2vec_format(str(path.resolve()), binary=".bin" in path.suffixes)
    # Captions are in lower case. A form that is so too wins, and then the commonest.
    forms = {key.lower(): key for key in reversed(vectors.index_to_key) if key is not None}
    return {
        word: torch.tensor(vectors[word if word in vectors else forms[word]])
        for word in words
        if word in forms
    }


def _bert(model: str, words: Sequence[str]) -> dict[str, Tensor]:
    """The mean of each word's pieces in the input table of `model`, a folder or a name on the Hugging Face
    hub.
    """
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    table = AutoModel.from_pretrained(model).get_input_embeddings().weight.detach()
    pieces = {word: tokenizer.encode(word, add_special_tokens=False) for word in words}
    return {
        word: table[ids].mean(0) for word, ids in pieces.items() if ids and ids != [tokenizer.unk_token_id]
    }
