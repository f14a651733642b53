"""The segmenters and tokenizers that `morphtok evaluate` scores, behind one interface."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import tokenizers

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.evaluation.segmenting import cut_word
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import Index
from morphtok_core.textio.files import read_text
from morphtok_core.tokenizer.tokenizer import Tokenizer


class Subject(NamedTuple):
    name: str
    cut: Callable[[str], list[str]]  # A word into pieces that join to it.
    vocabulary: frozenset[str]  # Named as in the paper: `carg`, `##carg`.


def segmenter_subject(index: Index) -> Subject:
    """The segmenter itself, whose vocabulary is every morpheme."""
    vocabulary = frozenset(index.morphemes)
    return Subject("segmenter", partial(cut_word, index), vocabulary)


def load_subject(url: str) -> Subject:
    """A Hugging Face `.json`, a SentencePiece `.model`, or a folder of morphtok's."""
    if url.endswith(".json"):
        return _hugging_face(url)
    if url.endswith(".model"):
        return _sentencepiece(url)
    return _morphtok(url)


def _morphtok(url: str) -> Subject:
    tokenizer = Tokenizer.load(url)
    names = tokenizer.token_names

    def cut(word: str) -> list[str]:
        ends = accumulate(len(text) for _, text in token_spans(tokenizer, " " + word))
        return _pieces(word, (end - 1 for end in ends))

    vocabulary = frozenset(names) if tokenizer.encoding.lookup else _as_in_paper(names)
    return Subject(storage.redact(url), cut, vocabulary)


def _hugging_face(url: str) -> Subject:
    text = read_text(url)
    try:
        tokenizer = tokenizers.Tokenizer.from_str(text)
    except Exception as error:  # The library raises nothing narrower.
        raise MorphtokError(f"{url}: is not a Hugging Face tokenizer.json: {error}") from error
    tokenizer.no_padding()

    def cut(word: str) -> list[str]:
        try:
            offsets = tokenizer.encode(" " + word, add_special_tokens=False).offsets
        except Exception as error:
            raise MorphtokError(f"{url}: cannot encode `{word}`: {error}") from error
        return _pieces(word, (end - 1 for _, end in offsets))

    return Subject(storage.redact(url), cut, _as_in_paper(list(tokenizer.get_vocab())))


def _sentencepiece(url: str) -> Subject:
    import sentencepiece

    try:
        model = sentencepiece.SentencePieceProcessor()
        model.load_from_serialized_proto(storage.read_bytes(url))
    except (RuntimeError, ValueError) as error:
        raise MorphtokError(f"{url}: is not a SentencePiece model.") from error

    def cut(word: str) -> list[str]:
        ids = model.encode(" " + word)
        # A character split into bytes decodes as U+FFFD until its last byte.
        starts = (model.decode(ids[:n]).strip().rstrip("\ufffd") for n in range(1, len(ids)))
        return _pieces(word, map(len, starts))

    names = (model.id_to_piece(token) for token in range(model.get_piece_size()))
    return Subject(storage.redact(url), cut, _hashed(names, "▁"))


def _as_in_paper(names: list[str]) -> frozenset[str]:
    """Rename a subword vocabulary, whichever way it marks the start of a word."""
    if any(name.startswith("Ġ") and len(name) > 1 for name in names):
        decoder = tokenizers.decoders.ByteLevel()
        return _hashed((decoder.decode([name]) for name in names), " ")
    for space in " ▁":
        if any(name.startswith(space) and name[1:].isalpha() for name in names):
            return _hashed(names, space)
    if any(name.startswith("##") and name[2:].isalpha() for name in names):
        return frozenset(names)
    bare = [name.removesuffix("</w>") for name in names]  # These do not say where they stand.
    return frozenset([*bare, *("##" + name for name in bare)])


def _hashed(names: Iterable[str], space: str) -> frozenset[str]:
    """From marking a word's first token with a space to marking the others with `##`."""
    return frozenset(name[1:] if name.startswith(space) else "##" + name for name in names)


def _pieces(word: str, ends: Iterable[int]) -> list[str]:
    """Tokens that stand for no letter of their own, such as markers and spaces, make no cut."""
    edges = sorted({0, len(word), *(end for end in ends if 0 < end < len(word))})
    return [marks.fold(word[start:end]) for start, end in pairwise(edges)]
