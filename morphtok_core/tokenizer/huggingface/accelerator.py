"""gigatoken in place of `tokenizers`, for the documents on which they give the same IDs.

The two know different versions of Unicode, so they disagree on whether a new character is a
letter. Each character is therefore tried in both when it is first met, and a document with one
that fails goes to `tokenizers`. So does one that a Unicode normalizer might change, since what that
does to a character depends on its neighbours.
"""

import json
import threading
import unicodedata
from string import digits
from typing import Any, Literal, Self, get_args

import numpy as np
import tokenizers
from numpy.typing import NDArray

from morphtok_core.tokenizer.huggingface.library import NO_TOKEN, Library, UnencodableError
from morphtok_core.tokenizer.strings import flatten

# What pre-tokenizers and normalizers treat in different ways.
_TRIALS = [
    *["", " ", "a", " a", "a ", "\n", "a\n\n\nb\r\n\r\n c\t\td \n  e    f  ", "a" * 300],
    "It's 1999, I'LL pay $12,345.678901 (or 7%)... don’t; x2y_z iPhoneXS HTTPServer http://a.b/c",
    "¿Dónde está el pingüino? «Ñandú» e\u0301 ﬁ Ａ İß Привет 中文字 ไทย 😀👩\u200d💻 ▁a\xa0b",
]
_WIDTHS = np.array([0xFFFF] * 0xE0 + [0xFFFFFF] * 0x10 + [0xFFFFFFFF] * 0x10, np.uint32)  # By lead.
_Form = Literal["NFC", "NFD", "NFKC", "NFKD"]


class Accelerator:
    def __init__(self, backend: Any, size: int, library: Library, form: _Form | None) -> None:
        self._backend, self._size, self._library = backend, size, library
        self._form = form  # of Unicode, if the normalizer is one. The backend is not told of it.
        self._lock = threading.Lock()  # The backend's cache takes one caller at a time.
        self._agrees: dict[int, bool] = {}  # By a character's UTF-8, as a number.

    @classmethod
    def find(cls, library: Library, size: int) -> Self | None:
        """Return None unless gigatoken is installed, runs the tokenizer and passes the trials."""
        try:
            import gigatoken

            content = json.loads(library.model.to_str())
            form = _take_form(content)
            backend = gigatoken.Tokenizer.from_json(_adapted(content, library.model, size))
        except (ImportError, RuntimeError, ValueError):
            return None
        found = cls(backend, size, library, form)
        added = [token["content"] for token in content["added_tokens"]]
        trials = [*_TRIALS, *(f"{name} a {name} b{name}" for name in added)]
        trials += [_in_context(chr(code)) for code in range(0x80)]
        normal = (unicodedata.normalize(form, text) if form else text for text in trials)
        return found if all(map(found._passes, normal)) else None

    def encode_batch(self, strings: Any) -> tuple[NDArray[Any], NDArray[np.int64], list[int]]:
        """Return the IDs of Arrow strings, their offsets, and the rows to encode again."""
        import awkward

        with self._lock:
            rows = self._backend.encode_batch(awkward.from_arrow(strings), parallel=False).layout
            doubtful = set(self._with_doubtful_characters(strings).tolist())
        ids, offsets = rows.content.data, rows.offsets.data
        invented = np.searchsorted(offsets, np.flatnonzero(ids >= self._size), "right") - 1
        doubtful.update(invented.tolist())
        if self._form:
            texts = enumerate(strings.to_pylist())
            doubtful.update(n for n, t in texts if not unicodedata.is_normalized(self._form, t))
        return ids, offsets, sorted(doubtful)

    def _passes(self, text: str) -> bool:
        """A text with an invented ID passes, since it is always encoded again."""
        ids = self._backend.encode(text).tolist()
        if max(ids, default=0) >= self._size:
            return True
        try:
            exact = self._library.encode(text)
        except UnencodableError:
            return False
        return ids == exact.ids.tolist() and not exact.dropped  # Only the library tells of that.

    def _with_doubtful_characters(self, strings: Any) -> NDArray[np.intp]:
        data, offsets = flatten(strings)
        starts = offsets[0] + np.flatnonzero(data[offsets[0] : offsets[-1]] >= 0xC0)
        spellings = data.take(starts[:, None] + np.arange(4), mode="clip")
        characters = spellings.view("<u4").ravel() & _WIDTHS[spellings[:, 0]]
        distinct = np.unique(characters).tolist()
        for number in distinct:
            if number not in self._agrees:
                character = number.to_bytes(4, "little").decode(errors="replace")[0]
                # Text that is normal in one version of Unicode is so in all, if that one has it.
                unknown = self._form and unicodedata.category(character) == "Cn"
                self._agrees[number] = not unknown and self._passes(_in_context(character))
        doubtful = np.isin(characters, [number for number in distinct if not self._agrees[number]])
        return np.asarray(np.searchsorted(offsets, starts[doubtful], "right") - 1)


def _in_context(character: str) -> str:
    return "@'s  @1 a@A@a 12@345 .@\n\n@ @@".replace("@", character)


def _take_form(content: dict[str, Any]) -> _Form | None:
    """Remove a normalizer that is a form of Unicode, and name it. Raise if trials cannot vouch."""
    normalizer = content["normalizer"] or {"normalizers": []}
    steps = normalizer.get("normalizers", [normalizer])
    added = [t["content"] for t in content["added_tokens"] if t["normalized"] and not t["special"]]
    if len(steps) == 1 and steps[0]["type"] in get_args(_Form):
        form: _Form = steps[0]["type"]
        if all(unicodedata.is_normalized(form, name) for name in added):
            content["normalizer"] = None
            return form
    # Llama's, which marks the start and each space whatever is next to them.
    elif not (steps and added) and all(
        step["type"] == "Prepend" or step.get("pattern") == {"String": " "} for step in steps
    ):
        return None
    raise ValueError("only the library can run this normalizer")


def _adapted(content: dict[str, Any], model: tokenizers.Tokenizer, size: int) -> str:
    """Restate `model` for gigatoken, with its special tokens left as text."""
    if content["model"].get("unk_token") == NO_TOKEN:
        content["model"]["unk_token"] = None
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
