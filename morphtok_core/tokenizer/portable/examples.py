"""What the portable learner trains on: counted chunks and likely new words, each with a price."""

import math
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from morphtok_core.morphology.index import Index
from morphtok_core.morphology.kernel import compile_lexicon
from morphtok_core.native.jit import Array
from morphtok_core.tokenizer.counts import spell, word_pieces
from morphtok_core.tokenizer.portable.kernels.lattice import LONGEST_ROW, Examples
from morphtok_core.tokenizer.spelling import CAPITAL, Edge
from morphtok_core.tokenizer.strings import flatten

# Time and memory are in proportion to the text, so it is bounded: the commonest chunks in full,
# and an even sample of the rest.
HEAD_BYTES, TAIL_BYTES = 3 << 20, 3 << 20
# Prices are scaled so that the rarest chunk that might earn an entry has this one, in any corpus.
_MARGINAL_PRICE = 10
_LINE_ENDS, _INDENTS = 16, 4  # Only the commonest of each are joined, since each pair is an entry.
_BATCH = 1 << 15  # Words that a thread segments at once.
_FORMS_PER_ENTRY = 2
_FORMS_SHARE = 0.3  # The forms together stand for this many occurrences of each distinct chunk.
_UNSEEN_MORPHEME = 0.3  # A morpheme that the corpus lacks counts as in this many of its words.


def choose_rows(chunks: pa.Table, seeds: list[str], index: Index | None, size: int) -> Examples:
    texts, counts = bounded_rows(chunks)
    marginal = counts[min(size, len(counts)) - 1]
    more = _indented(texts, counts) | dict.fromkeys(seeds, marginal)
    texts = pa.concat_arrays([texts, pa.array(more, texts.type)])
    counts = np.append(counts, list(more.values()))
    prices = counts * (_MARGINAL_PRICE / marginal)
    compile_lexicon(index)  # Or each thread would.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        insides = [pool.map(partial(_inside_morphemes, index), _batches(texts))]
        # Beside a tagger or members, a few entries are a user's examples, and stand for no others.
        if index is not None and (len(index) > size or not (index.tagger or index.members)):
            draws = min(_FORMS_PER_ENTRY * size, len(texts))
            forms, shares = _likely_forms(index, texts, draws, pool)
            insides.append(pool.map(partial(_inside_morphemes, index), _batches(forms)))
            texts = pa.concat_arrays([texts, forms.cast(texts.type)])
            counts = np.append(counts, np.ones(len(forms)))
            prices = np.append(prices, shares * _FORMS_SHARE * math.fsum(np.minimum(prices, 1)))
        elif index is not None:
            prices = _favouring_the_rare(prices)
        inside = np.concatenate([*chain(*insides)])
    text, ends = flatten(texts)
    text = text[: ends[-1]]
    starts = np.append(np.flatnonzero(text & 0xC0 != 0x80), len(text)).astype(np.int32)
    return Examples(text, starts, inside, np.searchsorted(starts, ends), counts, prices)


def without_numbers(chunks: pa.Table) -> pa.Table:
    """Rows that can have no entry would only crowd the others out. One row must stay."""
    rest = chunks.filter(pc.invert(pc.match_substring_regex(chunks["chunk"], "[0-9]")))
    return rest if len(rest) else chunks[:1]


def _batches(texts: pa.Array) -> list[pa.Array]:
    return [texts[first : first + _BATCH] for first in range(0, len(texts), _BATCH)]


def _inside_morphemes(index: Index | None, texts: pa.Array) -> Array:
    """For each character, whether the gap before it lies inside a morpheme."""
    text, ends = flatten(texts)
    text = text[ends[0] : ends[-1]]
    lead_bytes = text[text & 0xC0 != 0x80]
    inside = np.zeros(len(lead_bytes), np.uint8)
    if index is not None:
        # The marked spelling has the same characters, but for spaces and its control bytes.
        spelt = spell(index, texts, Edge.LETTER)
        byte = spelt.spelling
        is_character = (byte & 0xC0 != 0x80) & (byte < CAPITAL) & (byte != 0x20)
        inside[lead_bytes != 0x20] = spelt.edges[is_character] == Edge.FALSE
    return inside


def bounded_rows(chunks: pa.Table) -> tuple[pa.Array, Array]:
    """Return texts and counts. A row of the sample stands for those that were passed over."""
    ends = np.cumsum(pc.binary_length(chunks["chunk"]).to_numpy(), dtype=np.int64)
    head = int(np.searchsorted(ends, HEAD_BYTES, "right"))
    step = max(1, math.ceil((ends[-1] - HEAD_BYTES) / TAIL_BYTES))
    sample = chunks.take(np.r_[:head, head : len(ends) : step])
    counts = sample["count"].to_numpy().astype(np.float64)
    counts[head:] *= step
    return pc.utf8_slice_codeunits(sample["chunk"], 0, LONGEST_ROW).combine_chunks(), counts


def _indented(texts: pa.Array, counts: Array) -> dict[str, float]:
    """Join indentations to the line ends that the chunks part them from, and guess the counts.

    No entry is only spaces, so an indentation is one token only together with what comes before.
    """

    def matching(pattern: str) -> list[tuple[str, float]]:
        rows = np.flatnonzero(pc.match_substring_regex(texts, pattern))
        return list(zip(texts.take(rows).to_pylist(), counts[rows].tolist(), strict=True))

    ends, indents = matching(r"\S[\r\n]*\n$"), matching(r"^( {2,}|\t+)$")
    lines = math.fsum(times for _, times in ends)
    joined = {f"\n{indent}": count for indent, count in indents}
    for indent, count in indents[:_INDENTS]:
        joined |= {end + indent: count * times / lines for end, times in ends[:_LINE_ENDS]}
    return {row: count for row, count in joined.items() if count >= 1 and len(row) <= LONGEST_ROW}


def _favouring_the_rare(prices: Array) -> Array:
    """With no list of forms to draw new words from, the corpus's rare words stand for them.

    A price below the marginal one follows its count to the power of 3/4. A lower power trains
    better models still, but takes more tokens.
    """
    raised: Array = np.sqrt(prices * np.sqrt(prices * _MARGINAL_PRICE))
    return np.where(raised > prices, raised, prices)


def _likely_forms(
    index: Index, texts: pa.Array, draws: int, pool: Executor
) -> tuple[pa.Array, Array]:
    """Sample the index's words that the corpus lacks, and return them with their shares.

    A word is the likelier the more of the other words with its morphemes the corpus has.
    """
    words = pc.split_pattern(pa.array([index.joined_words()]), "\0").flatten()[:-1]
    segmented = pool.map(partial(word_pieces, index), _batches(words))
    is_seen = np.asarray(pc.is_in(words, pc.utf8_lower(pc.utf8_ltrim(texts, " "))))
    if is_seen.all() or not is_seen.any():
        return words[:0], np.empty(0)
    pieces = pa.concat_arrays(segmented)
    morphemes = pieces.flatten().dictionary_encode().indices.to_numpy()
    holders = pc.list_parent_indices(pieces).to_numpy()
    seen = np.bincount(morphemes, is_seen[holders]) + _UNSEEN_MORPHEME
    odds = np.minimum(seen / (np.bincount(morphemes) + 1) / is_seen.mean(), 4)
    chances = 1.0 - is_seen
    np.multiply.at(chances, holders, odds[morphemes])
    bounds = np.cumsum(np.sqrt(chances))  # The root, since a word's morphemes are not independent.
    drawn = np.searchsorted(bounds, (np.arange(draws) + 0.5) / draws * bounds[-1])
    rows, times = np.unique(drawn, return_counts=True)
    return pc.binary_join_element_wise(" ", words.take(rows), ""), times / draws
