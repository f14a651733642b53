"""Which of the languages that have a grammar a text is written in, judged by its word counts."""

import statistics

import pyarrow as pa
import pyarrow.compute as pc

from morphtok_core.languages import FOLDERS

_COMMONEST = 30  # words of each language
_LEAST_SHARE = 0.05  # of the text's words


def find_languages(words: pa.Table) -> list[str]:
    """Return the codes of the languages that make up a twentieth of these (word, count) rows.

    A text that is a third Spanish has each common Spanish word a third as often as Spanish has.
    The median ratio is that share: Portuguese has `de` and `que` too, but lacks most of the others.
    """
    from wordfreq import top_n_list, word_frequency

    total = pc.sum(words["count"]).as_py() or 1

    def share(code: str) -> float:
        commonest = top_n_list(code, _COMMONEST, "small")
        counts = words["count"].take(pc.index_in(commonest, words["word"])).fill_null(0)
        expected = [total * word_frequency(word, code, "small") for word in commonest]
        return float(statistics.median(pc.divide(counts, expected).to_pylist()))

    return [code for code in FOLDERS if share(code) >= _LEAST_SHARE]
