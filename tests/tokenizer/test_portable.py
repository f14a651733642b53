"""The portable encoding, against its readable twin and the `tokenizers` library."""

import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pytest
import tokenizers as library
from hypothesis import given
from hypothesis import strategies as st
from tokenizers.decoders import DecodeStream

from morphtok_core import MorphtokError, Tokenizer, sample
from morphtok_core.morphology.index import Entry, Index, cuts_of
from morphtok_core.tokenizer.counts import ChunkCounter
from morphtok_core.tokenizer.header import seal
from morphtok_core.tokenizer.learners import build_tokenizer
from morphtok_core.tokenizer.portable import examples, fitting
from morphtok_core.tokenizer.portable.compiled import CompiledUnigram
from morphtok_core.tokenizer.portable.encoding import PortableEncoding
from morphtok_core.tokenizer.portable.readable import ReadableUnigram
from morphtok_core.tokenizer.portable.vocabulary import (
    ASCII,
    FIRST_BYTE_ID,
    TAGS,
    PortableVocabulary,
    may_be_entry,
    special_names,
)
from morphtok_core.tokenizer.spec import CountTables, VocabularySpec, VocabularyType
from morphtok_core.tokenizer.ties import find_ties, untie

SLOW = pytest.mark.slow
LETTERS = "ab0 \n.|>é中"
NAMES = ["<|名|>", "ab", " .", "é中", ".<"]  # No cut hides any but the first.
PARTS = [
    *[*TAGS, "<", "<think", "think>"],
    *[*LETTERS, "casa", " Casa", "'s", ").\n", "<|endoftext|>", "<|名|>", "<0x41>", "e\u0301"],
    *"\r\t\0\x7f\xa0▁\ufeff\ufffd😀ñ",
]
parts = st.sampled_from(PARTS)
runs = st.builds(str.__mul__, parts, st.sampled_from([9, 49, 130, 2100]))
unicode = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
texts = st.lists(st.one_of(parts, parts, parts, unicode), max_size=40).map("".join)
long_texts = st.lists(texts | runs, max_size=4).map("".join)


def tied(longest, share):
    """A vocabulary of random entries with so few costs that most texts have equal best paths."""
    rng = random.Random(longest)
    words = ("".join(w) for n in range(2, longest + 1) for w in product(LETTERS, repeat=n))
    entries = [*ASCII, "é", "中", *(w for w in words if rng.random() < share and may_be_entry(w))]
    entries = [entry for entry in entries if entry not in NAMES] + list(TAGS)
    costs = [rng.choice([1024, 2048]) for _ in entries]
    vocabulary = PortableVocabulary(special_names(NAMES), entries, costs)
    return Tokenizer(PortableEncoding(vocabulary, "word"))


@pytest.fixture(scope="module")
def ours(build):
    learnt = build("morph", 1500, sample.documents("es"), portable=True)
    return {"learnt": learnt, "tied": tied(4, 0.4), "wide": tied(6, 0.8)}


@pytest.fixture(scope="module")
def theirs(ours):
    loaded = {
        name: library.Tokenizer.from_buffer(tokenizer.to_files()["tokenizer.json"])
        for name, tokenizer in ours.items()
    }
    for model in loaded.values():
        model.encode_special_tokens = True
    return loaded


@pytest.fixture(scope="module")
def readable(ours):
    return {name: ReadableUnigram(one.encoding.vocabulary) for name, one in ours.items()}


def rows(ids, offsets):
    return [ids[start:end].tolist() for start, end in pairwise(offsets)]


@pytest.mark.parametrize(
    "name", ["tied", *(pytest.param(n, marks=SLOW) for n in ("learnt", "wide"))]
)
@given(text=long_texts)
def test_all_three_encoders_agree_and_give_the_text_back(ours, theirs, readable, name, text):
    ids = ours[name].encode(text)
    assert ids == theirs[name].encode(text).ids == readable[name].encode(text)
    assert rows(*ours[name].encode_batch([text, "", text], add_eos=True)) == [
        [*ids, 0],
        [0],
        [*ids, 0],
    ]
    assert ours[name].decode(ids) == theirs[name].decode(ids) == text
    assert all(token >= FIRST_BYTE_ID for token in ids)


def test_a_large_vocabulary_has_32_bit_ids(ours):
    assert (ours["tied"].dtype, ours["wide"].dtype) == (np.uint16, np.uint32)


def test_of_equal_paths_the_one_that_ends_longest_wins():
    entries = [*ASCII, "aa"]
    vocabulary = PortableVocabulary(special_names([]), entries, [1] * len(entries))
    assert Tokenizer(PortableEncoding(vocabulary, "word")).tokenize("aaa ñ") == [
        *["a", "aa", " ", "<0xC3>", "<0xB1>"]
    ]


@given(text=texts)
def test_streaming_gives_the_whole_text(ours, theirs, text):
    text += "."  # The library holds back a final U+FFFD, in case it is half a character.
    stream = DecodeStream(skip_special_tokens=False)
    steps = [stream.step(theirs["learnt"], token) for token in ours["learnt"].encode(text)]
    assert "".join(filter(None, steps)) == text


@pytest.mark.parametrize("tag", TAGS)
def test_a_batch_with_nothing_but_one_tag_finds_it(ours, tag):
    ids, _ = ours["learnt"].encode_batch(pa.array(["</b>", tag])[1:])
    assert ids.tolist() == [ours["learnt"].encoding.vocabulary.tags[tag]]


def test_a_cache_that_overflows_changes_nothing(ours, readable):
    rng = random.Random(3)
    documents = ["".join(rng.choices(PARTS, k=rng.randrange(1500))) for _ in range(6)] * 2
    tiny = CompiledUnigram(ours["tied"].encoding.vocabulary, 64)
    assert rows(*tiny.encode_batch(documents, -1)) == list(map(readable["tied"].encode, documents))


def test_bytes_that_are_not_utf8_come_back(ours):
    rng = random.Random(5)
    alphabet = [*"aé中 \n".encode(), 0x80, 0xF0, 0xFF]
    documents = [bytes(rng.choices(alphabet, k=rng.randrange(300))) for _ in range(300)]
    encoded = ours["tied"].encode_batch(pa.array(documents).view(pa.string()))
    assert [ours["tied"].decode_bytes(row) for row in rows(*encoded)] == documents


def counted(documents):
    counter = ChunkCounter(verbatim=True)
    counter.add(documents)
    return dict(zip(*counter.drain().to_pydict().values(), strict=True))


def test_verbatim_chunks_are_as_they_are_written():
    chunks = ["La", " (", "casa", ").\n\n", "La", " cat", "'s", " ¿", "12", "?", " ", " a"]
    assert counted(["".join(chunks)]) == Counter(chunks)


@given(text=long_texts)
def test_verbatim_chunks_hold_every_character_once(text):
    assert Counter("".join(chunk * n for chunk, n in counted([text]).items())) == Counter(text)


def test_the_index_makes_the_cuts_in_unseen_words_truer():
    rng = random.Random(7)
    stems = {"".join(rng.choices("bcdlmrt", k=2)) + rng.choice("aeo") + "n" for _ in range(150)}
    words = [(stem, end) for stem in sorted(stems) for end in ["ar", "amos", "ito", "itos", "ote"]]
    rng.shuffle(words)
    index = Index.from_entries([Entry("".join(word), cuts_of(word), 1) for word in words], [])
    seen, unseen = words[100:], words[:100]
    chunks = pa.table({"chunk": [" " + "".join(word) for word in seen], "count": [3] * len(seen)})

    def exact(kind):
        spec = VocabularySpec(VocabularyType.of(kind, portable=True), 500)
        tokenizer = build_tokenizer(spec, CountTables(chunks, chunks, chunks), index)
        return sum(tokenizer.tokenize(f" {a}{b}") == [f" {a}", b] for a, b in unseen)

    assert exact("morph") >= 90
    assert exact("morph") > exact("word")


def test_no_repetition_has_two_best_spellings(build):
    text = "a 66 b66 jajaja ajaj xjaja -=-=-=\n\n------\nif a:\n            lock\n" * 9
    tokenizer = build("word", 420, [text], portable=True)
    vocabulary = tokenizer.encoding.vocabulary
    costs = dict(zip(vocabulary.entries, vocabulary.costs, strict=True))
    runs = [unit * times for unit in [*"6- \n", "ja", "aj", "-="] for times in range(2, 100)]
    assert not find_ties(costs, [lead + run for run in runs for lead in ("", " ", ":\n")])
    assert tokenizer.tokenize("a:\n            lock") == ["a", ":\n           ", " lock"]


@pytest.mark.parametrize(
    ("entries", "text", "ours", "theirs"),
    [
        ({"ab": 12, "bc": 12}, "abc", ("a", "bc"), ("ab", "c")),
        ({"aja": 12}, "ajaja", ("a", "j", "aja"), ("aja", "j", "a")),
    ],
)
def test_a_tie_is_found_and_undone(entries, text, ours, theirs):
    costs = dict.fromkeys("abcj", 10) | entries
    assert find_ties(costs, ["cab", text]) == [(text, ours, theirs)]
    untied = untie(costs, [], set("abcj"), 2)
    assert not find_ties(untied, [text])
    assert sum(untied[entry] != costs[entry] for entry in costs) == 1


@pytest.mark.parametrize("seed", range(5))
def test_ties_are_where_the_library_cuts_a_text_and_its_mirror_image_differently(seed):
    lots = random.Random(seed)
    entries = {*"abñ", *("".join(lots.choices("abñ", k=lots.randint(2, 4))) for _ in range(15))}
    costs = {entry: lots.randint(2, 4) for entry in sorted(entries)}
    texts = ["".join(lots.choices("aabbññ€", k=lots.randrange(12))) for _ in range(300)]

    def spelling(text, way):
        scores = [(entry[::way], -cost) for entry, cost in (costs | {"€": 1}).items()]
        model = library.models.Unigram(scores)
        return [token.value[::way] for token in model.tokenize(text[::way])][::way]

    ties = find_ties(costs, texts)
    tied = {text for text in texts if spelling(text, 1) != spelling(text, -1)}
    assert {tie.text for tie in ties} == tied != set()
    for text, ours, theirs in ties:
        assert " ".join(ours) in " ".join(spelling(text, 1))
        assert " ".join(theirs) in " ".join(spelling(text, -1))


def test_the_learner_reads_a_bounded_sample_that_stands_for_the_whole(monkeypatch):
    monkeypatch.setattr(examples, "HEAD_BYTES", 1000)
    monkeypatch.setattr(examples, "TAIL_BYTES", 1000)
    chunks = pa.table({"chunk": [f"{n:010}" for n in range(5000)], "count": [2] * 5000})
    sample = examples.choose_rows(chunks, [], None, 100)
    assert (len(sample.text), sample.counts.sum()) == (2000, 10_000)


def test_rare_words_stand_for_unseen_ones_where_a_tagger_lists_no_forms(tokenizers):
    chunks = pa.table({"chunk": [" la", " casa", " luz"], "count": [32, 16, 1]})
    tagged = replace(
        Index.from_entries([], []), tagger=tokenizers["tagged"].encoding.model.index.tagger
    )
    assert examples.choose_rows(chunks, [], None, 2).prices.tolist() == [20, 10, 10 / 16]
    assert examples.choose_rows(chunks, [], tagged, 2).prices.tolist() == [20, 10, 10 / 8]


def test_learning_is_repeatable_and_survives_saving(build, ours, tmp_path):
    learnt = ours["learnt"]
    assert learnt.vocab_size == 1500
    assert build("morph", 1500, sample.documents("es"), portable=True).hash == learnt.hash
    learnt.save(tmp_path)
    loaded, text = Tokenizer.load(tmp_path), sample.documents("es")[0]
    assert (loaded.kind, loaded.encode(text)) == ("morph", learnt.encode(text))
    assert "Lexicon credits." in (tmp_path / "NOTICE").read_text()


def test_a_tag_is_one_token_unless_two_texts_share_it(ours):
    texts = pa.array(["<think>", "a<thi", "nk>", "", "</think><tool_call> a", "<think>"])[1:-1]
    names = ours["learnt"].token_names
    found = [[names[n] for n in row] for row in rows(*ours["learnt"].encode_batch(texts))]
    assert found[2:] == [[], ["</think>", "<tool_call>", " a"]]
    assert ["".join(row) for row in found[:2]] == ["a<thi", "nk>"]


def test_a_vocabulary_without_tags_spells_them_out():
    vocabulary = PortableVocabulary(special_names([]), list(ASCII), [1] * len(ASCII))
    assert Tokenizer(PortableEncoding(vocabulary, "word")).tokenize("<think>") == list("<think>")


@pytest.mark.parametrize("kind", ["word", "bpe"])
def test_each_digit_is_a_token_unless_numbers_are_learnt(build, kind):
    def learnt(**settings):
        return build(
            kind, 420, ["in 1999 or ٢٠٢٦, 1999.\n" * 9], portable=kind == "word", **settings
        )

    digits, numbers = learnt(numbers="digits"), learnt(numbers="learnt")
    assert digits.tokenize("n 1999")[-5:] == [" " if kind == "word" else "▁", *"1999"]
    assert len(numbers.encode(" 1999")) == 1
    assert (digits.encoding.has_numbers, numbers.encoding.has_numbers) == (False, True)
    assert learnt().token_names == (digits if kind == "word" else numbers).token_names
    assert kind == "bpe" or digits.tokenize("٢٠٢٦") == list("٢٠٢٦")


def test_a_corpus_of_numbers_alone_gives_a_vocabulary(build):
    assert build("word", 420, ["12 34"], portable=True).tokenize("12 3") == list("12 3")


def test_sixteen_special_tokens_take_any_name_and_stay_out_of_text(build):
    names = (" casa", "[INST]", "【件】", *(f"T{n}" for n in range(13)))
    tokenizer = build("word", 500, portable=True, special_tokens=(*names, "<think>"))
    assert tuple(tokenizer.token_names[5:FIRST_BYTE_ID]) == names
    stock = library.Tokenizer.from_buffer(tokenizer.to_files()["tokenizer.json"])
    assert [stock.encode(name).ids for name in names] == [[n] for n in range(5, FIRST_BYTE_ID)]
    stock.encode_special_tokens = True
    for name in names:
        assert stock.encode(name).ids == (ids := tokenizer.encode(name))
        assert min(ids) >= FIRST_BYTE_ID


def test_seed_words_are_tokens(build):
    tokenizer = build("word", 420, portable=True, seed_words=("zebra", "ñandú", "'ll"))
    assert tokenizer.tokenize(" zebra'll ñandú") == [" zebra", "'ll", " ñandú"]


@pytest.mark.parametrize(
    "text", [" ".join(sample.documents("en")), " dogs" * 9], ids=["full", "tiny"]
)
def test_surviving_tokens_keep_their_ids(build, ours, text):
    before = ours["learnt"]
    after = build("morph", 1500, [text], previous=before, portable=True)
    old, new = ({name: n for n, name in enumerate(t.token_names)} for t in (before, after))
    assert new.keys() - old.keys()
    assert all(old[name] == new[name] for name in old.keys() & new.keys())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "bpe"}, "not bpe"),
        ({"kind": "word", "compact": True}, "Give one"),
        ({"kind": "word", "size": None}, "needs a number"),
        ({"kind": "word", "special_tokens": ("§",)}, "one character"),
    ],
)
def test_settings_that_cannot_be_portable_are_refused(build, settings, message):
    with pytest.raises(MorphtokError, match=message):
        build(**settings, portable=True)


def test_ids_are_not_kept_across_encodings(build, tokenizers):
    with pytest.raises(MorphtokError, match="--portable is switched"):
        build("morph", previous=tokenizers["morph"], portable=True)


def test_an_entry_that_would_overrun_a_kernel_is_refused_despite_its_checksum(ours):
    settings, files = ours["tied"].encoding.to_files()
    altered = files["tokenizer.json"].replace('["é",'.encode(), b'["' + b"a" * 99 + b'",')
    with pytest.raises(MorphtokError, match="damaged"):
        Tokenizer.from_files(seal(settings, {"tokenizer.json": altered}))


def test_any_number_of_threads_learns_the_same_and_blocks_change_little(build, monkeypatch):
    def learn(threads):
        monkeypatch.setattr(pa, "cpu_count", lambda: threads)
        return build("word", 700, sample.documents("en"), portable=True)

    whole = learn(1)
    monkeypatch.setattr(fitting, "_BLOCK", 1000)
    alone = learn(1)
    assert learn(5).hash == alone.hash
    monkeypatch.setattr(fitting, "_BALLOTS", fitting.passes.MOST_BALLOTS + 10)
    assert learn(2).hash == alone.hash
    text = "\n".join(sample.documents("en"))
    assert len(alone.encode(text)) == pytest.approx(len(whole.encode(text)), rel=0.01)
