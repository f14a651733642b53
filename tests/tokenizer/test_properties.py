import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphtok_core import Tokenizer
from morphtok_core.morphology.segmenter import segment
from morphtok_core.tokenizer import sums
from morphtok_core.tokenizer.chunks import Kind, chunks
from morphtok_core.tokenizer.counts import ChunkCounter, derive_tables, word_pieces
from morphtok_core.tokenizer.marked.compiled import CompiledCodec
from morphtok_core.tokenizer.marked.readable import ReadableEncoder
from morphtok_core.tokenizer.standalone import StandaloneTokenizer
from morphtok_core.tokenizer.sums import sum_by

pytestmark = pytest.mark.slow
OURS = ["morph", "word", "mixed", "morph-compact", "word-compact", "morph-65537", "word-65537"]
OURS += ["tagged"]
ALL = [*OURS, "bpe", "unigram"]

MORPHEMES = "requete anti rrob cas guap poqu luc camion explicándo pap it cit a o á s es se las"
PARTS = [
    *MORPHEMES.split(),
    *["casa", "Casa", "CASA", "The", "the", "'s", "’t", "'S", "e\u0301", "中文", "1999"],
    *["<|endoftext|>", "<0x41>", *"İẞßǅςΣȺɐ\u212aé😀"],
    *"     \n\r\t\0\x0b\x7f\u00a0\u2581\ufeff\ufffd'’\"([{¿¡«“‘.,-#\\",
]
runs = st.builds(
    lambda part, n: part * n, st.sampled_from(PARTS), st.sampled_from([9, 49, 130, 2100])
)
parts = st.sampled_from(PARTS)
unicode = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
texts = st.lists(st.one_of(parts, parts, parts, parts, unicode), max_size=40).map("".join)
long_texts = st.lists(st.one_of(texts, runs), max_size=5).map("".join)


def jumble(seed, documents=40):
    """Long documents, most of whose words are new."""
    rng = random.Random(seed)
    return ["".join(rng.choices(PARTS, k=rng.randrange(3000))) for _ in range(documents)]


def rows(ids, offsets):
    return [part.tolist() for part in np.split(ids, offsets[1:-1])] if len(offsets) > 1 else []


@pytest.mark.parametrize("name", ALL)
@given(text=long_texts)
def test_round_trip(tokenizers, name, text):
    ids = tokenizers[name].encode(text)
    assert tokenizers[name].decode(ids) == text
    assert all(token >= 19 for token in ids)


@pytest.mark.parametrize("name", ["morph", "word-compact", "bpe"])
def test_every_code_point_round_trips(tokenizers, name):
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]
    for glue in ("", " ", " A", "a"):
        text = glue.join(characters if name != "bpe" else characters[::40])
        assert tokenizers[name].decode(tokenizers[name].encode_batch([text])[0]) == text


@pytest.mark.parametrize("name", OURS)
@given(text=long_texts)
def test_compiled_equals_readable(tokenizers, name, text):
    assert tokenizers[name].encode(text) == ReadableEncoder(tokenizers[name].encoding.model).encode(
        text
    )


@given(words=st.lists(st.lists(st.sampled_from(MORPHEMES.split()), min_size=1, max_size=8)))
def test_compiled_rules_equal_the_segmenter(index, words):
    words = ["".join(word)[:48] for word in words]
    found = [segment(index, word) for word in words]
    assert [
        [piece.lstrip("#") for piece in row] for row in word_pieces(index, words).to_pylist()
    ] == [[] if one.source == "fallback" else one.pieces for one in found]


@pytest.mark.parametrize("name", ALL)
@given(batch=st.lists(texts, max_size=6))
def test_batch_equals_one_by_one(tokenizers, name, batch):
    tokenizer = tokenizers[name]
    expected = [tokenizer.encode(text) for text in batch]
    sliced = pa.array(["before", *batch, "after"])[1:-1]
    for form in (batch, sliced, pa.chunked_array([sliced[:1], sliced[1:]])):
        assert rows(*tokenizer.encode_batch(form)) == expected
    assert rows(*tokenizer.encode_batch(batch, add_eos=True)) == [[*ids, 0] for ids in expected]


@pytest.mark.parametrize("name", OURS)
@given(text=texts)
def test_appending_a_word_keeps_earlier_ids(tokenizers, name, text):
    ids = tokenizers[name].encode(text)
    assert tokenizers[name].encode(text + " more")[: len(ids)] == ids


@pytest.mark.parametrize("name", ALL)
def test_save_then_load(tokenizers, name, tmp_path):
    tokenizers[name].save(tmp_path)
    loaded = Tokenizer.load(tmp_path)
    standalone = StandaloneTokenizer(loaded.to_files())
    assert (loaded.hash, loaded.vocab_size) == (tokenizers[name].hash, tokenizers[name].vocab_size)
    for text in jumble(1, documents=3):
        assert loaded.encode(text) == standalone.encode(text) == tokenizers[name].encode(text)


@pytest.mark.parametrize("name", ["morph", "word-compact", "bpe"])
def test_any_ids_decode_as_the_readable_decoder_says(tokenizers, name):
    tokenizer, rng = tokenizers[name], random.Random(2)
    standalone = StandaloneTokenizer(tokenizer.to_files())
    often = [*range(17, 23), *tokenizer.encode("¿É ñ'(\n")] * 20
    for _ in range(2000):
        ids = rng.choices([*range(tokenizer.vocab_size), *often], k=rng.randrange(12))
        assert tokenizer.decode(ids) == standalone.decode(ids)


@pytest.mark.parametrize("name", ["morph", "word-compact", "word-65537"])
def test_a_cache_that_overflows_changes_nothing(tokenizers, name):
    model, documents = tokenizers[name].encoding.model, jumble(3, documents=10) * 2
    tiny, readable = CompiledCodec(model, 64), ReadableEncoder(model)
    assert rows(*tiny.encode_batch(documents, False)) == list(map(readable.encode, documents))


def test_threads_can_share_a_tokenizer(build):
    batches = [jumble(seed) for seed in range(4)] * 2
    alone, shared = build("morph"), build("morph")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(shared.encode_batch, batches))
    assert [rows(*result) for result in results] == [rows(*alone.encode_batch(b)) for b in batches]


keys = st.lists(st.sampled_from([b"a", b"\0", b"\xfc", b"12345678"]), max_size=5).map(b"".join)


@given(rows=st.lists(st.tuples(keys, st.integers(0, 2**40)), max_size=60), skip=st.integers(0, 3))
def test_sums_equal_a_counters(rows, skip):
    expected = Counter()
    for key, count in rows[skip:]:
        expected[key] += count
    schema = pa.schema({"piece": pa.binary(), "count": pa.int64()})
    table = pa.Table.from_pylist([{"piece": key, "count": n} for key, n in rows], schema)[skip:]
    summed = sum_by("piece", table)
    assert summed.schema == schema
    assert list(zip(*summed.to_pydict().values(), strict=True)) == list(expected.items())


def test_texts_with_the_same_hash_are_summed_apart(monkeypatch):
    monkeypatch.setattr(sums, "hash_rows", lambda *arguments: arguments[-1].fill(2**64 - 1))
    words = ["", "a", "a\0", "desafortunado", "desafortunada"]
    summed = sum_by("word", pa.table({"word": words * 2, "count": range(10)}))
    assert summed.to_pydict() == {"word": words, "count": [5, 7, 9, 11, 13]}


def test_each_seed_deals_texts_evenly_and_unlike_another():
    texts = pa.array([f" palabra{n}" for n in range(64_000)])
    first, second = (sums.hash_texts(texts, seed) % 8 for seed in (0, 1))
    assert np.bincount(8 * first + second) == pytest.approx([1000] * 64, rel=0.15)


def counted(documents, **settings):
    counter = ChunkCounter(**settings)
    counter.add(documents)
    return counter.drain()


@given(documents=st.lists(long_texts, max_size=3))
def test_counter_equals_the_readable_chunker(documents):
    expected = Counter()
    for chunk in (chunk for text in documents for chunk in chunks(text)):
        ordinary = chunk.after_opener and chunk.kind != Kind.WHITESPACE
        expected[" " * (chunk.spaced or ordinary) + chunk.body] += 1
        expected[" "] += chunk.spaced and chunk.after_opener
    assert dict(zip(*counted(documents).to_pydict().values(), strict=True)) == +expected


@given(documents=st.lists(texts, max_size=3), verbatim=st.booleans())
def test_unknown_words_are_those_that_the_segmenter_cannot_analyse(index, documents, verbatim):
    counts = counted([*documents, "CasaZzz zzzCasa"], verbatim=verbatim)
    tables = {
        name: dict(zip(*rows.to_pydict().values(), strict=True))
        for name, rows in derive_tables(counts, index)
    }
    words = tables["words"].items()
    unknown = {word: n for word, n in words if segment(index, word).source == "fallback"}
    assert tables["unknown_words"] == unknown


@pytest.mark.parametrize("name", ["morph", "word-compact"])
def test_counts_give_the_token_total_even_when_the_table_overflows(tokenizers, name):
    documents = jumble(4)
    table = counted(documents, slots=1 << 13)
    _, offsets = tokenizers[name].encoding.encode_chunks(table["chunk"])
    total = np.diff(offsets) @ table["count"].to_numpy()
    assert total == len(tokenizers[name].encode_batch(documents)[0])


@pytest.mark.parametrize("name", ["morph", "word-compact"])
def test_arrow_strings_that_are_not_utf8_stay_in_bounds(tokenizers, name):
    rng = random.Random(5)
    alphabet = [*b"aA '\n", 0x80, 0xA1, 0xC0, 0xC2, 0xC3, 0xE0, 0xE2, 0xED, 0xF0, 0xF4, 0xFC, 0xFF]
    documents = [bytes(rng.choices(alphabet, k=rng.randrange(300))) for _ in range(300)]
    ids, offsets = tokenizers[name].encode_batch(pa.array(documents).view(pa.string()))
    decoded = [tokenizers[name].decode_bytes(row) for row in rows(ids, offsets)]
    assert decoded == [document.replace(b"\xfc", b"\xff") for document in documents]
