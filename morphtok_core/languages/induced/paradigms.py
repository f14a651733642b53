"""A language's lemmas with their forms, and where each form parts from the others."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from morphtok_core.morphology import marks
from morphtok_core.morphology.index import MAX_WORD

_SAMPLED_FORMS = 200_000  # Beside the lemmas. More teach the tagger little, and take longer.
_HOLD_LEMMA, _HOLD_STEM = 0.35, 0.7  # The shares of forms that must hold them, to be the stem.
_SHORTEST_FOUND = 3  # A shorter stem turns up inside a form by chance.

# For a beginning that forms go on from with different letters, the shortest way on with each.
Branches = dict[str, tuple[str, ...]]


class Form(NamedTuple):
    word: str
    lemma: str
    start: int  # Where its stem starts, after any inflecting prefix.
    end: int  # Where its stem ends, or 0 if the stem is spelt otherwise in this form.
    shared: int  # Up to here, all the lemma's forms are alike.
    branches: Branches  # From `shared` on.


def read_paradigms(code: str) -> dict[str, str]:
    """Return each lemma's forms, itself among them, in lower case and each after a space."""
    from simplemma.strategies import DefaultDictionaryFactory

    listed = defaultdict(list)
    for form, lemma in DefaultDictionaryFactory(cache_max_size=0).get_dictionary(code).items():
        listed[lemma].append(form)
    paradigms: dict[str, str] = {}
    while listed:
        lemma, forms = listed.popitem()
        if _is_word(lemma := marks.fold(lemma)):
            words = " ".join([lemma, *filter(_is_word, forms)]) + paradigms.get(lemma, "")
            words = words if words.islower() else marks.fold(words)
            paradigms[lemma] = " " + " ".join(sorted(set(words.split())))
    return dict(sorted(paradigms.items()))


def _is_word(text: str) -> bool:
    return 0 < len(text) <= MAX_WORD and (text.isalpha() or all(map(_is_letter, text)))


_is_letter = cache(marks.is_letter)


def sample_forms(paradigms: Mapping[str, str]) -> Iterator[Form]:
    """Yield every lemma, and an even sample of the other forms."""
    step = 1 + sum(words.count(" ") - 1 for words in paradigms.values()) // _SAMPLED_FORMS
    branches_of = cache(_branches)  # Many lemmas have the same endings.
    for number, (lemma, words) in enumerate(paradigms.items()):
        forms, stem = words.split(), _stem(lemma, words)
        is_prefixed = len(stem) >= _SHORTEST_FOUND and words.count(stem) > words.count(" " + stem)
        rests = sorted(form[max(form.find(stem), 0) :] for form in forms) if is_prefixed else forms
        shared = rests[0][: shared_length(rests[0], rests[-1])]
        branches = branches_of(" ".join(["", *rests]).replace(" " + shared, " ")[1:])
        for form in dict.fromkeys([lemma, *forms[number % step :: step]]):
            start = max(form.find(stem), 0) if is_prefixed else 0
            end = start + len(stem) if form.startswith(stem, start) else 0
            yield Form(form, lemma, start, end, start + len(shared), branches)


def shared_length(first: str, second: str) -> int:
    """`shared_length("talossa", "talosta")` is 5."""
    length = min(len(first), len(second))
    while first[:length] != second[:length]:
        length -= 1
    return length


def _stem(lemma: str, words: str) -> str:
    """The lemma if enough of its other forms hold it, or else its longest start that most hold."""
    forms = words.count(" ")
    if words.count(lemma) - 1 >= _HOLD_LEMMA * (forms - 1):
        return lemma
    starts = (lemma[:length] for length in range(len(lemma) - 1, 0, -1))
    return next((start for start in starts if words.count(start) >= _HOLD_STEM * forms), lemma)


def _branches(endings: str) -> Branches:
    """`_branches("a as o")` is `{"a": ("", "s"), "": ("a", "o")}`."""
    ways: dict[str, dict[str, str]] = defaultdict(dict)
    for ending in sorted(endings.split(" "), key=len):
        for place in range(len(ending), -1, -1):  # Back to where it joins a shorter one.
            way = ways[ending[:place]]
            way.setdefault(ending[place : place + 1], ending[place:])
            if len(way) > 1:
                break
    return {start: tuple(way.values()) for start, way in ways.items() if len(way) > 1}
