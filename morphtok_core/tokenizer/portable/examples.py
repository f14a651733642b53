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
P = dict(cut=8.0, flat=0.0, root=0.0, forms=0, form_mass=0.3, prior=0.3, v=0)


def choose_rows(chunks: pa.Table, seeds: list[str], index: Index | None, size: int) -> Rows:
    """Prices are in units of the count of the `size`th chunk, so they suit a corpus of any size."""
    texts, counts = _bounded(chunks)
    unit = counts[min(size, len(counts)) - 1] / 10
    texts = pa.concat_arrays([texts, pa.array(seeds, texts.type)])
    counts = np.append(counts, np.full(len(seeds), 10.0 * unit))
    token_prices = counts / unit
    cut_prices = P["cut"] * token_prices + P["root"] * np.sqrt(token_prices) + P["flat"]
    if index is not None and len(index) and P["forms"]:
        forms, chance = _likely_forms(index, texts, counts)
        texts = pa.concat_arrays([texts, forms.cast(texts.type)])
        price = chance * P["form_mass"] * np.minimum(token_prices, 1).sum()
        print(np.percentile(price,[0,25,50,75,100]), forms[::len(forms)//12].to_pylist()) if P["v"] else 0
        counts = np.append(counts, np.ones(len(forms)))
        token_prices = np.append(token_prices, price)
        cut_prices = np.append(cut_prices, price * (P["cut"] + P["root"] + P["flat"]))
    text, ends = flatten(texts)
    text = text[: ends[-1]]
    starts = np.append(np.flatnonzero(text & 0xC0 != 0x80), len(text)).astype(np.int32)
    inside = _inside_morphemes(index, texts, text[starts[:-1]])
    return Rows(text, starts, inside, np.searchsorted(starts, ends), counts, token_prices, cut_prices)


def _likely_forms(index, texts, counts):
    from morphtok_core.tokenizer.counting import word_pieces
    words = pa.array([index[row].word for row in range(len(index))]) if "w" not in P else P["w"]
    P["w"] = words
    seen = pc.unique(pc.utf8_lower(pc.utf8_ltrim(texts, " ")))
    is_seen = pc.is_in(words, seen).to_numpy(zero_copy_only=False)
    pieces = word_pieces(index, words)
    flat = pieces.flatten().dictionary_encode().indices.to_numpy()
    parent = pc.list_parent_indices(pieces).to_numpy()
    holders = np.bincount(flat)
    attested = np.bincount(flat, is_seen[parent])
    rate = (attested + P["prior"]) / (holders + 1)
    rate = np.minimum(rate / is_seen.mean(), 4)
    chance = np.ones(len(words))
    np.multiply.at(chance, parent, rate[flat])
    chance = np.sqrt(chance)
    chance[is_seen] = 0
    cum = np.cumsum(chance) / chance.sum()
    rows, times = np.unique(np.searchsorted(cum, (np.arange(P["forms"]) + 0.5) / P["forms"]), return_counts=True)
    return pc.binary_join_element_wise(" ", words.take(rows), ""), times / P["forms"]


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
