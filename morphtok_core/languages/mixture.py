"""Several languages at once.

Grammars merge into one index, which an encoder can use, and a public list of frequencies settles
the words that they share. Any other mix keeps an index for each language, and gives each word to
the one whose spelling it fits best.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress, zip_longest

import numpy as np

from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.merging import Member, merge
from morphtok_core.morphology.profiles import choose_languages, learn_profile
from morphtok_core.morphology.user_index import NOTICE as USERS_NOTICE
from morphtok_core.morphology.user_index import (
    build_user_dictionary,
    examples_in,
    read_user_tables,
    user_readings,
)
from morphtok_core.morphology.user_tables import read_user_table

WORD_LISTS = ("wordfreq",)
_NOTICE = """\
Where several languages know a word, the choice between them comes from the frequencies of wordfreq
by Robyn Speer (https://github.com/rspeer/wordfreq; data under CC BY-SA 4.0).
"""


def merge_grammars(
    codes: Sequence[str], load: Callable[[str], Dictionary], lexicons: Sequence[str]
) -> Dictionary:
    tables = [read_user_table(url) for url in lexicons]
    for row in (row for rows in tables for row in rows if not row.analysis):
        raise row.error(
            f"`{row.word}` needs a segmentation: with several languages, a row does not say "
            "whose grammar should cut it."
        )
    members = [Member(code, load(code), read_frequencies(code)) for code in codes]
    return merge(members, user_readings(tables), _NOTICE + (USERS_NOTICE if tables else ""))


def build_mixture(languages: Iterable[Dictionary], lexicons: Sequence[str]) -> Dictionary:
    """Users' rows are the mixture's own entries, and each teaches the member that it fits."""
    from morphtok_core.morphology.teaching import correct  # Importing Numba takes a while.

    own = build_user_dictionary(tables := read_user_tables(lexicons))  # Their mistakes show first.
    members = list(languages)
    profiles = np.array([learn_profile(member.sample_words()) for member in members])
    examples = examples_in(own.index, tables)
    chosen = choose_languages(profiles, [entry.word for entry in examples])

    def taught(number: int, index: Index) -> Index:
        if not index.tagger or number not in chosen:
            return index
        entries = list(compress(examples, chosen == number))
        return replace(index, tagger=correct(index.tagger, entries, index.table))

    indexes = tuple(taught(number, member.index) for number, member in enumerate(members))
    by_rank = chain.from_iterable(zip_longest(*(index.morphemes for index in indexes)))
    index = replace(
        own.index,
        morphemes=tuple(dict.fromkeys(filter(None, chain(own.index.morphemes, by_rank)))),
        notice="\n".join([index.notice for index in indexes] + [USERS_NOTICE] * bool(tables)),
        members=indexes,
        profiles=profiles,
    )
    forms = sum((Counter(each.forms) for each in (own, *members)), Counter[str]())
    return Dictionary(index, b"".join(each.analyses for each in (own, *members)), dict(forms))


def read_frequencies(code: str) -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict(code)
