"""The shuffle's parts, with piles so small that every boundary is crossed."""

from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pytest

from morphtok_core import storage
from morphtok_core.shards import documents
from morphtok_core.shards.documents import ROW, Documents, Pile, cut
from morphtok_core.shards.sampling import KEY_SPACE, Sampler, is_validation
from morphtok_core.shards.spills import even_edges, merge, tokens_between, write_spill


@pytest.fixture(autouse=True)
def small_piles(monkeypatch):
    monkeypatch.setattr(documents, "PILE_BYTES", 20_000)
    monkeypatch.setattr(documents, "_PIECE_BYTES", 500)


def make(records, keys=None, lengths=None):
    """Each document is its record number, repeated."""
    records = np.array(records, np.uint64)
    rows = np.zeros(len(records), ROW)
    rows["record"], rows["tokens"] = records, records % 7 + 1 if lengths is None else lengths
    rows["key"] = Sampler(0, 0, "a").keys(records, 0) if keys is None else keys
    return Documents(rows, np.repeat(records, rows["tokens"]).astype(np.uint16))


def records_of(pieces):
    records = []
    for piece in pieces:
        assert piece.ids.tolist() == np.repeat(piece.rows["record"], piece.rows["tokens"]).tolist()
        records += piece.rows["record"].tolist()
    return records


def test_keys_and_the_validation_split_are_pinned():
    assert Sampler(0, 0, "a").keys(np.arange(2, dtype=np.uint64), 0).tolist() == [
        4067803015846576995,
        3997443665412858294,
    ]
    texts = pa.array([f"text {n}" for n in range(40)])
    assert np.flatnonzero(is_validation(texts, 0.1)).tolist() == [14, 15, 34]


def test_validation_depends_on_the_text_alone():
    texts = pa.array([f"text {n}" for n in range(20_000)])
    tenth, fifth = is_validation(texts, 0.1), is_validation(texts, 0.2)
    assert 1850 < tenth.sum() < 2150
    assert fifth[tenth].all()
    assert (is_validation(texts.cast(pa.large_string())[500:], 0.1) == tenth[500:]).all()


@pytest.mark.parametrize("step", [2, 100])
def test_select_keeps_the_wanted_documents(step):
    wanted = np.arange(500) % step > 0
    assert records_of(make(range(500)).select(wanted)) == np.flatnonzero(wanted).tolist()


def test_a_pile_takes_a_document_larger_than_itself():
    pile, large = Pile(np.uint16), make([3], lengths=50_000)
    assert pile.has_room_for(large)
    pile.add(large)
    assert not pile.has_room_for(make([4]))
    assert records_of([pile.drain()]) == [3]


@pytest.mark.parametrize(("count", "sizes"), [(25, [100, 100, 50]), (22, [100, 120]), (3, [30])])
def test_a_short_remainder_joins_the_last_shard(count, sizes):
    pieces = [make(range(n, min(n + 3, count)), lengths=10) for n in range(0, count, 3)]
    shards = [[p for _, p in pairs] for _, pairs in groupby(cut(pieces, 100), lambda pair: pair[0])]
    assert [10 * len(records_of(shard)) for shard in shards] == sizes
    assert records_of(piece for shard in shards for piece in shard) == list(range(count))


@pytest.mark.parametrize("skewed", [False, True])
def test_merged_ranges_are_a_sort(tmp_path, skewed):
    keys = make(range(6000)).rows["key"] // (1000 if skewed else 1)  # skew defeats every guess
    parts = [make(range(n, n + 2000), keys[n : n + 2000]) for n in range(0, 6000, 2000)]
    out = str(tmp_path)
    spills = [write_spill(out, f"{n}", p.in_key_order(), 0, KEY_SPACE) for n, p in enumerate(parts)]
    edges = even_edges(spills, 3)
    ranges = [records_of(merge(out, spills, *keys, np.uint16)) for keys in pairwise(edges)]
    assert [record for part in ranges for record in part] == np.argsort(keys).tolist()
    exact = sum(tokens_between(out, spill, edges) for spill in spills)
    assert exact.tolist() == [sum(record % 7 + 1 for record in part) for part in ranges]
    assert skewed or all(1850 < len(part) < 2150 for part in ranges)


def test_a_slice_of_a_run_takes_two_small_reads(tmp_path, monkeypatch):
    spill = write_spill(str(tmp_path), "spill", make(range(50_000)).in_key_order(), 0, KEY_SPACE)
    sizes, read_into = [], storage.read_into
    monkeypatch.setattr(storage, "read_into", lambda *a: (sizes.append(len(a[2])), read_into(*a)))
    for low, high in pairwise(even_edges([spill], 50)):
        list(merge(str(tmp_path), [spill], low, high, np.uint16))
    assert len(sizes) == 100
    assert sum(sizes) < 2 * spill.size
