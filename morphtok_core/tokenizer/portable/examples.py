"""What the portable learner trains on: counted chunks and the index's own words, with prices."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.counting import spell
from morphtok_core.tokenizer.kernels.jit import Array
from morphtok_core.tokenizer.kernels.lattice import LONGEST_ROW, Rows
from morphtok_core.tokenizer.marked.model import Edge
from morphtok_core.tokenizer.marked.vocabulary import CAPITAL
from morphtok_core.tokenizer.strings import flatten

# Time and memory are in proportion to the text, so it is bounded: the commonest chunks in full,
# and an even sample of the rest.
HEAD_BYTES, TAIL_BYTES = 3 << 20, 3 << 20
P = dict(cut=8.0, flat=0.0, root=0.0, forms=100_000, form_token=0.05, form_cut=1.0)


def choose_rows(chunks: pa.Table, seeds: list[str], index: Index | None, size: int) -> Rows:
    """Prices are in units of the count of the `size`th chunk, so they suit a corpus of any size."""
    texts, counts = _bounded(chunks)
    counts = counts * 10 / counts[min(size, len(counts)) - 1]
    texts = pa.concat_arrays([texts, pa.array(seeds, texts.type)])
    token_prices = counts = np.append(counts, np.full(len(seeds), 10.0))
    cut_prices = P["cut"] * counts + P["root"] * np.sqrt(counts) + P["flat"]
    if index is not None and len(index) and P["forms"]:
        step = math.ceil(len(index) / P["forms"])
        forms = [" " + index[row].word for row in range(0, len(index), step)]
        texts = pa.concat_arrays([texts, pa.array(forms, texts.type)])
        token_prices = np.append(token_prices, np.full(len(forms), P["form_token"]))
        cut_prices = np.append(cut_prices, np.full(len(forms), P["form_cut"]))
    text, ends = flatten(texts)
    text = text[: ends[-1]]
    starts = np.append(np.flatnonzero(text & 0xC0 != 0x80), len(text)).astype(np.int32)
    inside = _inside_morphemes(index, texts, text[starts[:-1]])
    return Rows(text, starts, inside, np.searchsorted(starts, ends), token_prices, cut_prices)


def _bounded(chunks: pa.Table) -> tuple[pa.Array, Array]:
    """A row of the sample stands for those that were passed over."""
    ends = np.cumsum(pc.binary_length(chunks["chunk"]).to_numpy(), dtype=np.int64)
    head = int(np.searchsorted(ends, HEAD_BYTES, "right"))
    step = max(1, math.ceil((ends[-1] - HEAD_BYTES) / TAIL_BYTES))
    sample = chunks.take(np.r_[:head, head : len(ends) : step])
    counts = sample["count"].to_numpy().astype(np.float64)
    counts[head:] *= step
    return pc.utf8_slice_codeunits(sample["chunk"], 0, LONGEST_ROW).combine_chunks(), counts


def _inside_morphemes(index: Index | None, texts: pa.Array, lead_bytes: Array) -> Array:
    """The marked spelling has the same characters, but for spaces and its control bytes."""
    inside = np.zeros(len(lead_bytes), np.uint8)
    if index is not None:
        spelt = spell(index, texts, Edge.LETTER)
        byte = spelt.spelling
        is_character = (byte & 0xC0 != 0x80) & (byte < CAPITAL) & (byte != 0x20)
        inside[lead_bytes != 0x20] = spelt.edges[is_character] == Edge.FALSE
    return inside
