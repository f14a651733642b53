"""A portable vocabulary from counts."""

from collections.abc import Sequence

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.portable.encoding import PortableEncoding
from morphtok_core.tokenizer.portable.vocabulary import (
    ASCII,
    FIRST_ENTRY_ID,
    HIGHEST_COST,
    PortableVocabulary,
    may_be_entry,
    special_names,
)
from morphtok_core.tokenizer.spec import CountTables, VocabularySpec
from morphtok_core.tokenizer.stable_ids import keep_places


def learn_portable(
    spec: VocabularySpec,
    tables: CountTables,
    index: Index | None,
    previous: PortableEncoding | None,
) -> PortableEncoding:
    # Importing Numba takes a while.
    from morphtok_core.tokenizer.portable.costs import learn_costs
    from morphtok_core.tokenizer.portable.examples import choose_rows

    specials, room = special_names(spec.special_tokens), (spec.size or 0) - FIRST_ENTRY_ID
    seeds = [f" {word}" if word[0].isalpha() else word for word in spec.seed_words]
    seeds = list(filter(may_be_entry, seeds))
    if (least := len({*ASCII, *"".join(seeds), *seeds})) > room:
        raise MorphtokError(
            f"--vocab-size {spec.size} is too small for the seed words and their letters. "
            f"Use {FIRST_ENTRY_ID + least} or more."
        )
    costs = learn_costs(choose_rows(tables.chunks, seeds, index, room), room, seeds)
    entries = list(costs)
    if previous is not None:
        entries = _in_old_places(entries, previous.vocabulary.entries)
    vocabulary = PortableVocabulary(
        specials, entries, [costs.get(entry, HIGHEST_COST) for entry in entries]
    )
    return PortableEncoding(vocabulary, spec.type.kind, "" if index is None else index.notice)


def _in_old_places(entries: list[str], old: Sequence[str]) -> list[str]:
    """Characters give up their places last, since an entry that is left over needs its own."""
    places = sorted(range(len(old)), key=lambda place: len(old[place]) == 1)
    kept = keep_places(entries, [old[place] for place in places])
    return [entry for _, entry in sorted(zip(places, kept, strict=False))] + kept[len(old) :]
