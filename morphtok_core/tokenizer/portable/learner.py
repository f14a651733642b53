"""A portable vocabulary from counts."""

import re
from collections.abc import Sequence
from functools import cache

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.native.garbage import uncollected
from morphtok_core.tokenizer.portable.encoding import PortableEncoding
from morphtok_core.tokenizer.portable.vocabulary import (
    ASCII,
    FIRST_ENTRY_ID,
    HIGHEST_COST,
    TAGS,
    PortableVocabulary,
    may_be_entry,
    special_names,
    uncut_letters,
)
from morphtok_core.tokenizer.spec import CountTables, VocabularySpec
from morphtok_core.tokenizer.stable_ids import keep_places

_FIXED = FIRST_ENTRY_ID + len(TAGS)
_DIGIT = re.compile(r"\d")


@uncollected()
def learn_portable(
    spec: VocabularySpec,
    tables: CountTables,
    index: Index | None,
    previous: PortableEncoding | None,
) -> PortableEncoding:
    # Importing Numba takes a while.
    from morphtok_core.tokenizer.portable.costs import learn_costs
    from morphtok_core.tokenizer.portable.examples import choose_rows, without_numbers
    from morphtok_core.tokenizer.ties import period

    specials, room = special_names(spec.special_tokens), (spec.size or 0) - _FIXED

    @cache  # Most stretches are proposed in every round.
    def admits(text: str) -> bool:
        is_number = spec.splits_digits and len(text) > 1 and _DIGIT.search(text)
        would_tie = period(text) != text
        return may_be_entry(text) and text not in specials and not (is_number or would_tie)

    seeds = [f" {word}" if word[0].isalpha() else word for word in spec.seed_words]
    seeds = [seed for seed in seeds if may_be_entry(seed) and seed not in specials]
    letters = [*ASCII, *uncut_letters(specials), *"".join(seeds)]
    if (least := len({*letters, *seeds})) > room:
        raise MorphtokError(
            f"--vocab-size {spec.size} is too small for the seed words, the special tokens and "
            f"their letters. Use {_FIXED + least} or more."
        )
    chunks = without_numbers(tables.chunks) if spec.splits_digits else tables.chunks
    costs = learn_costs(choose_rows(chunks, seeds, index, room), room, letters, seeds, admits)
    entries = [*TAGS, *costs]
    if previous is not None:
        entries = _in_old_places(entries, previous.vocabulary.entries)
    vocabulary = PortableVocabulary(
        specials, entries, [costs.get(entry, HIGHEST_COST) for entry in entries]
    )
    notice = "" if index is None else index.notice
    return PortableEncoding(vocabulary, spec.type.kind, notice, spec.chat_template)


def _in_old_places(entries: list[str], old: Sequence[str]) -> list[str]:
    """Characters give up their places last, since an entry that is left over needs its own."""
    places = sorted(range(len(old)), key=lambda place: len(old[place]) == 1)
    kept = keep_places(entries, [old[place] for place in places])
    return [entry for _, entry in sorted(zip(places, kept, strict=False))] + kept[len(old) :]
