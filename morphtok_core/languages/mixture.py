"""Several languages at once, with a public list of frequencies to settle the words they share."""

from collections.abc import Callable, Sequence

from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.merging import Member, merge
from morphtok_core.morphology.user_index import NOTICE as USERS_NOTICE
from morphtok_core.morphology.user_index import user_readings
from morphtok_core.morphology.user_tables import read_user_table

WORD_LISTS = ("wordfreq",)
_NOTICE = """\
Where several languages know a word, the choice between them comes from the frequencies of wordfreq
by Robyn Speer (https://github.com/rspeer/wordfreq; data under CC BY-SA 4.0).
"""


def build_mixture(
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


def read_frequencies(code: str) -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict(code)
