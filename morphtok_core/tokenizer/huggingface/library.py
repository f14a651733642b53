"""The `tokenizers` library, in bounded memory, and with an eye on the text that it drops."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import tokenizers
from numpy.typing import NDArray

# A BPE with no unknown token drops what it cannot spell. Given one that it lacks, it raises.
NO_TOKEN = "<morphtok: no such token>"
# The library takes over 150 bytes of memory for each byte of text, so a long one goes in parts.
_PART = 1 << 17  # characters
_CONTEXT = 1 << 10  # characters on either side of a cut, which show whether it changes an ID
_TRIES = 16  # at a cut, before the part is made longer
_WORD_END = re.compile(r"(?<=\w)\W")


class UnencodableError(Exception):
    """The tokenizer has no token for some of the text, and no unknown token."""


class UncuttableError(Exception):
    """The text has too long a stretch that must be encoded at once."""


class Outcome(NamedTuple):
    ids: NDArray[np.uint32]
    dropped: bool  # whether some of the text left no token


def open_model(source: bytes) -> tokenizers.Tokenizer:
    """Parse a `tokenizer.json`, and set it to encode a corpus: whole, and alike every time."""
    model = tokenizers.Tokenizer.from_buffer(source)
    model.no_padding()
    model.no_truncation()
    model.encode_special_tokens = True
    if isinstance(model.model, tokenizers.models.BPE):
        model.model.dropout = None
    return model


class Library:
    def __init__(self, source: bytes) -> None:
        self._source, self.model = source, open_model(source)
        self._is_bpe = isinstance(self.model.model, tokenizers.models.BPE)
        self._drops = self._is_bpe and self.model.model.unk_token is None
        if self._drops:
            self.model.model.unk_token = NO_TOKEN
        self._removed: dict[str, bool] = {}

    def encode(self, text: str, longest: float = float("inf")) -> Outcome:
        """`longest` is the most bytes to give the library at once."""
        parts, dropped = [], any(map(self._is_removed, set(text)))
        for ids, lost in self._parts(text, longest):
            parts.append(np.array(ids, np.uint32))
            dropped |= lost
        return Outcome(np.concatenate(parts), dropped)

    def _parts(self, text: str, longest: float) -> Iterator[tuple[list[int], bool]]:
        """Each part begins with the end of the one before, so that it is not taken for a start."""

        def encode(part: str) -> tuple[list[int], bool]:
            if len(part.encode()) > longest:
                raise UncuttableError
            return self._encode(part)

        start, repeated, earliest = 0, 0, _PART
        while earliest < len(text) - _PART:
            ends = _WORD_END.finditer(text, earliest, earliest + _PART // 2)
            earliest += _PART
            for cut in (end.start() for end in islice(ends, _TRIES)):
                if context := self._context(text[cut - _CONTEXT : cut + _CONTEXT]):
                    ids, dropped = encode(text[start:cut])
                    # What lies before the context must not reach as far as the cut either.
                    if ids[-(shared := len(context) // 2) :] == context[-shared:]:
                        yield ids[repeated:], dropped
                        start, repeated = cut - _CONTEXT, len(context)
                    else:
                        earliest += cut - start  # Doubling keeps the wasted work linear.
                    break
        ids, dropped = encode(text[start:])
        yield ids[repeated:], dropped

    def _context(self, window: str) -> list[int]:
        """Return the IDs of the window's first half, if a cut after it changes none."""
        model = self._lenient if self._drops else self.model
        try:
            before = self._encode(window[:_CONTEXT])[0]
            whole = model.encode(window, add_special_tokens=False)
        except Exception:  # If the text itself is at fault, its part fails too.
            return []
        if not 1 < len(before) < len(whole) or whole.ids[: len(before)] != before:
            return []
        # A BPE's tokens are right if every two neighbours are. The others weigh a word as a whole.
        words = whole.word_ids
        return before if self._is_bpe or words[len(before) - 1] != words[len(before)] else []

    def _encode(self, text: str) -> tuple[list[int], bool]:
        # A batch of one skips the offsets, and stays on one core.
        try:
            return self.model.encode_batch_fast([text], add_special_tokens=False)[0].ids, False
        except Exception as error:  # The library raises nothing narrower.
            if NO_TOKEN not in str(error):
                raise UnencodableError(error) from error
        return self._lenient.encode_batch_fast([text], add_special_tokens=False)[0].ids, True

    @cached_property
    def _lenient(self) -> tokenizers.Tokenizer:
        return open_model(self._source)

    def _is_removed(self, character: str) -> bool:
        """Whether it is visible, and never reaches the model. Tidying away accents is no loss."""
        if character not in self._removed:
            visible = unicodedata.category(character)[0] in "LNPS" and character != "▁"
            without = self._prepared("aa"), self._prepared("a a")
            self._removed[character] = visible and self._prepared(f"a{character}a") in without
        return self._removed[character]

    def _prepared(self, text: str) -> str:
        if normalizer := self.model.normalizer:
            text = normalizer.normalize_str(text)
        if pre_tokenizer := self.model.pre_tokenizer:
            text = "".join(word for word, _ in pre_tokenizer.pre_tokenize_str(text))
        return text
