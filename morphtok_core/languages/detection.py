"""Which languages a corpus is written in, judged by py3langid from excerpts of its text."""

import random
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphtok_core.languages.catalogue import catalogue

AUTO = "auto"
UNKNOWN = "und"  # Numbers, markup, and text too short to tell.
EXCERPTS = 4000  # At least half of these are held, which gives a share of 5% to within a tenth.

_EXCERPT_BYTES = 500
_FIRST_STRIDE = 100  # bytes
# The library's codes that are not the catalogue's.
_OUR_CODES = {"bs": "hbs", "hr": "hbs", "sr": "hbs", "no": "nb", "zxx": UNKNOWN}
_OUR_CODES |= {"ary": "ar", "arz": "ar", "hbo": "he"}
_LEAST_CONFIDENCE = 0.15  # Low, since close languages divide a probability among them.
_ROUNDS = 30
# Any crawl has stray pages in other languages, and each language costs time and entries.
_LEAST_SHARE, _LEAST_OF_COMMONEST = 0.015, 0.05


class Excerpts:
    """A seeded sample of a stream of texts, in which every byte is as likely as any other.

    It has an excerpt from each stride of the stream. When it has `most`, the stride doubles.
    """

    def __init__(self, most: int = EXCERPTS, seed: str = "") -> None:
        self.texts: list[str] = []
        self._most, self._chance = most + most % 2, random.Random(seed)
        self._stride, self._passed, self._next = _FIRST_STRIDE, 0, 0

    def add(self, utf8: NDArray[np.uint8], offsets: NDArray[np.int64]) -> None:
        """Take the next texts, which lie back to back."""
        while (place := offsets[0] + self._next - self._passed) < offsets[-1]:
            after = np.searchsorted(offsets, place, "right")
            first, last = offsets[after - 1], offsets[after]
            start = max(first, min(place - _EXCERPT_BYTES // 2, last - _EXCERPT_BYTES))
            excerpt = utf8[start : min(start + _EXCERPT_BYTES, last)]
            self.texts.append(excerpt.tobytes().decode(errors="ignore"))
            if len(self.texts) == self._most:
                pairs = range(0, self._most, 2)
                self.texts = [self.texts[pair + self._draw(2)] for pair in pairs]
                self._stride *= 2
            self._next = len(self.texts) * self._stride + self._draw(self._stride)
        self._passed += int(offsets[-1] - offsets[0])

    def _draw(self, limit: int) -> int:
        return int(self._chance.random() * limit)  # Only `random` is the same in every Python.


def measure_shares(
    excerpts: Sequence[str], weights: Sequence[float] | None = None
) -> dict[str, float]:
    """Return each language's share of the text. `weights` say how much each excerpt stands for.

    An excerpt that could be Malay or Indonesian goes to the one that the others are in: the shares
    are fitted by expectation-maximisation, with the library's probabilities as the evidence.
    """
    if not excerpts:
        return {}
    rankings = {excerpt: dict(_identifier().rank(excerpt)) for excerpt in set(excerpts)}
    labels = _identifier().labels
    evidence = np.array([[rankings[excerpt][label] for label in labels] for excerpt in excerpts])
    parts = np.ones(len(excerpts)) if weights is None else np.array(weights, float)
    parts /= parts.sum()
    is_clear = evidence.max(axis=1) >= _LEAST_CONFIDENCE
    shares = {UNKNOWN: float(parts[~is_clear].sum())}
    evidence, parts, fitted = evidence[is_clear], parts[is_clear, None], np.ones(len(labels))
    for _ in range(_ROUNDS):
        joint = evidence * fitted
        fitted = (parts * joint / joint.sum(axis=1, keepdims=True)).sum(axis=0)
    for label, share in zip(labels, fitted.tolist(), strict=True):
        code = _OUR_CODES.get(label, label)
        shares[code] = shares.get(code, 0) + share
    return shares


def main_languages(shares: Mapping[str, float]) -> dict[str, float]:
    """Return those that are more than stray pages, with their shares, the commonest first."""
    least = max(_LEAST_SHARE, _LEAST_OF_COMMONEST * max(shares.values(), default=0))
    ranked = sorted(shares.keys() - {UNKNOWN}, key=lambda code: (-shares[code], code))
    return {code: round(shares[code], 3) for code in ranked if shares[code] >= least}


def choosable(codes: Collection[str]) -> list[str]:
    """Return those that `auto` may choose."""
    return [code for code in codes if code in catalogue() and catalogue()[code].automatic]


def is_recognised(code: str) -> bool:
    """Whether the library knows this language. It takes any other for one that it does know."""
    return any(_OUR_CODES.get(label, label) == code for label in _identifier().labels)


def name_language(code: str) -> str:
    """`German (de)`, or only the code of one that is not built in."""
    return f"{catalogue()[code].name} ({code})" if code in catalogue() else code


def describe_shares(shares: Mapping[str, float]) -> str:
    """`German (de) 61%, ja 38% (not chosen: no built-in cuts)`."""

    def describe(code: str, share: float) -> str:
        why = "its cuts may not help" if code in catalogue() else "no built-in cuts"
        note = "" if choosable([code]) else f" (not chosen: {why})"
        return f"{name_language(code)} {share:.0%}{note}"

    return ", ".join(describe(*each) for each in shares.items()) or "none"


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
