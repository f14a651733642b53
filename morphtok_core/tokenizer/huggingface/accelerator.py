"""gigatoken in place of `tokenizers`, for the documents on which they give the same IDs.

The two know different versions of Unicode, so they disagree on whether a new character is a
letter. Each character is therefore tried in both when it is first met, and a document with one
that fails goes to `tokenizers`.
"""

import json
import threading
from collections.abc import Callable
from string import digits
from typing import Any, Self

import numpy as np
import tokenizers
from numpy.typing import NDArray

from morphtok_core.tokenizer.encoding import Encoded
from morphtok_core.tokenizer.strings import Texts, arrow_strings, flatten

# What pre-tokenizers and normalizers treat in different ways.
_TRIALS = [
    *["", " ", "a", " a", "a ", "\n", "a\n\n\nb\r\n\r\n c\t\td \n  e    f  ", "a" * 300],
    "It's 1999, I'LL pay $12,345.678901 (or 7%)... don’t; x2y_z iPhoneXS HTTPServer http://a.b/c",
    "¿Dónde está el pingüino? «Ñandú» e\u0301 ﬁ Ａ İß Привет 中文字 ไทย 😀👩\u200d💻 ▁a\xa0b",
]
_WIDTHS = np.array([0xFFFF] * 0xE0 + [0xFFFFFF] * 0x10 + [0xFFFFFFFF] * 0x10, np.uint32)  # By lead.


class Accelerator:
    def __init__(self, backend: Any, size: int, exact: Callable[[str], list[int]]) -> None:
        self._backend, self._size, self._exact = backend, size, exact
        self._lock = threading.Lock()  # The backend's cache takes one caller at a time.
        self._agrees: dict[int, bool] = {}  # By a character's UTF-8, as a number.

    @classmethod
    def find(
        cls, model: tokenizers.Tokenizer, size: int, exact: Callable[[str], list[int]]
    ) -> Self | None:
        """Return None unless gigatoken is installed, runs `model` and passes the trials."""
        try:
            import gigatoken

            found = cls(gigatoken.Tokenizer.from_json(_adapted(model, size)), size, exact)
        except (ImportError, RuntimeError, ValueError):
            return None
        added = [token.content for token in model.get_added_tokens_decoder().values()]
        trials = [*_TRIALS, *(f"{name} a {name} b{name}" for name in added)]
        trials += [_in_context(chr(code)) for code in range(0x80)]
        return found if all(map(found._passes, trials)) else None

    def encode_batch(self, texts: Texts) -> Encoded:
        import awkward

        strings = arrow_strings(texts)
        if not len(strings):
            return np.empty(0, np.uint32), np.zeros(1, np.int64)
        with self._lock:
            rows = self._backend.encode_batch(awkward.from_arrow(strings), parallel=False).layout
            doubtful = self._with_doubtful_characters(strings)
        ids, offsets = rows.content.data, rows.offsets.data
        invented = np.searchsorted(offsets, np.flatnonzero(ids >= self._size), "right") - 1
        if not len(redone := np.union1d(doubtful, invented)):
            return ids, offsets
        parts = np.split(ids, offsets[1:-1])
        for row in redone:
            parts[row] = np.array(self._exact(strings[row].as_py()), np.uint32)
        return np.concatenate(parts), np.cumsum([0, *map(len, parts)], dtype=np.int64)

    def _passes(self, text: str) -> bool:
        """A text with an invented ID passes, since it is always encoded again."""
        ids = self._backend.encode(text).tolist()
        return max(ids, default=0) >= self._size or ids == self._exact(text)

    def _with_doubtful_characters(self, strings: Any) -> NDArray[np.intp]:
        data, offsets = flatten(strings)
        starts = offsets[0] + np.flatnonzero(data[offsets[0] : offsets[-1]] >= 0xC0)
        spellings = data.take(starts[:, None] + np.arange(4), mode="clip")
        characters = spellings.view("<u4").ravel() & _WIDTHS[spellings[:, 0]]
        distinct = np.unique(characters).tolist()
        for number in distinct:
            if number not in self._agrees:
                character = number.to_bytes(4, "little").decode(errors="replace")[0]
                self._agrees[number] = self._passes(_in_context(character))
        doubtful = np.isin(characters, [number for number in distinct if not self._agrees[number]])
        return np.asarray(np.searchsorted(offsets, starts[doubtful], "right") - 1)


def _in_context(character: str) -> str:
    return "@'s  @1 a@A@a 12@345 .@\n\n@ @@".replace("@", character)


def _adapted(model: tokenizers.Tokenizer, size: int) -> str:
    """Restate `model` for gigatoken, with its special tokens left as text."""
    content = json.loads(model.to_str())
    added = [token for token in content["added_tokens"] if not token["special"]]
    steps = (content["pre_tokenizer"] or {}).get("pretokenizers", [])
    if len(steps) == 2 and steps[0] == {"type": "Digits", "individual_digits": True}:
        # SmolLM's. gigatoken has no such step, but it cuts round an added token in the same way.
        content["pre_tokenizer"] = steps[1]
        plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
        added += [{"id": model.token_to_id(digit), "content": digit, **plain} for digit in digits]
    if content["model"]["type"] == "BPE" and "ByteLevel" in json.dumps(content["pre_tokenizer"]):
        # It needs a token for every byte, so any that are missing get invented IDs.
        vocabulary = content["model"]["vocab"]
        missing = sorted(set(tokenizers.pre_tokenizers.ByteLevel.alphabet()) - vocabulary.keys())
        vocabulary |= {byte: size + number for number, byte in enumerate(missing)}
    return json.dumps(content | {"added_tokens": added})
