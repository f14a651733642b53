from dataclasses import replace

import pyarrow as pa
import pytest

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.morphology.index import Index
from morphtok_core.native.trie import compile_nodes
from morphtok_core.tokenizer.alphabet import default_alphabet
from morphtok_core.tokenizer.learners import build_tokenizer
from morphtok_core.tokenizer.marked.encoding import MarkedEncoding
from morphtok_core.tokenizer.marked.model import Model
from morphtok_core.tokenizer.marked.readable import ReadableEncoder
from morphtok_core.tokenizer.marked.vocabulary import (
    FIRST_BYTE_ID,
    FIXED_TOKENS,
    Vocabulary,
    spelling_of,
)
from morphtok_core.tokenizer.spec import CountTables, VocabularySpec, VocabularyType


def learnt(tokenizer):
    return tokenizer.token_names[FIXED_TOKENS:]


def test_pieces_are_counted_without_case_or_spacing(tables):
    counts = tables("morph", ["Casita, (casitas) ¿CARGA? ok 7"]).pieces.to_pydict()
    assert dict(zip(counts["piece"], counts["count"], strict=True)) == {
        **{"##a": 3, "##it": 2, "cas": 2, "##s": 1, "carg": 1},
        **{"¿": 1, "o": 1, "##k": 1},
    }


def test_morph_gives_a_tenth_to_the_dictionary():
    corpus = [f"corpus{n}" for n in range(40_000)]
    index = Index.from_entries([], [], [*corpus[:50], *(f"dictionary{n}" for n in range(9000))])
    tables = CountTables(pa.table({"piece": corpus}), pa.table({"word": ["name"]}), pa.table({}))
    pieces = learnt(build_tokenizer(VocabularySpec(VocabularyType.MORPH, 31_000), tables, index))
    assert len(pieces) + FIXED_TOKENS == 31_000
    assert pieces[-3100:] == [f"dictionary{n}" for n in range(3100)]
    assert pieces[66:-3100] == corpus[: 27_900 - FIXED_TOKENS - 66]


@pytest.mark.parametrize(("seen", "size"), [(20_000, 31_000), (5000, FIXED_TOKENS + 2 * 5066)])
def test_the_dictionary_fills_in_for_a_small_corpus_without_outweighing_it(seen, size):
    index = Index.from_entries([], [], [f"dictionary{n}" for n in range(40_000)])
    corpus = pa.table({"piece": [f"corpus{n}" for n in range(seen)]})
    tables = CountTables(corpus, pa.table({"word": ["name"]}), pa.table({}))
    assert (
        build_tokenizer(VocabularySpec(VocabularyType.MORPH, 31_000), tables, index).vocab_size
        == size
    )


@pytest.mark.parametrize(
    ("name", "size"), [("morph", None), ("morph", 600), ("compact morph", 600)]
)
def test_a_morpheme_that_is_a_fixed_token_gets_no_entry(name, size, index, tables):
    index = replace(index, morphemes=("##'", "##-", "2", "##2", "zurr"))
    tokenizer = build_tokenizer(VocabularySpec(VocabularyType(name), size), tables("morph"), index)
    assert {*index.morphemes} & {*learnt(tokenizer)} == {"zurr"}
    assert tokenizer.decode(tokenizer.encode("The dogs' 2-2")) == "The dogs' 2-2"


@pytest.mark.parametrize("compact", [False, True])
def test_a_saved_vocabulary_with_a_repeated_entry_uses_the_lower_id(compact, tmp_path):
    vocabulary = Vocabulary([spelling_of(piece) for piece in ("##'", "dogs", "dogs", "bark")])
    model = Model(vocabulary, default_alphabet(), None, True, compact)
    Tokenizer(MarkedEncoding(model)).save(tmp_path)
    tokenizer, ids = Tokenizer.load(tmp_path), [FIXED_TOKENS + 1, FIRST_BYTE_ID + ord("'")]
    assert tokenizer.encode("dogs'") == ReadableEncoder(model).encode("dogs'") == ids
    assert tokenizer.decode([FIXED_TOKENS + 2, FIXED_TOKENS]) == "dogs'"


@pytest.mark.parametrize("spellings", [[], [b"a", b"b", b"a"]])
def test_the_trie_refuses_what_its_kernel_would_overrun_on(spellings):
    with pytest.raises(ValueError, match="none twice"):
        compile_nodes(spellings, range(len(spellings)))


def test_counts_with_a_row_too_long_for_the_learner_are_refused(tables):
    damaged = replace(tables("word"), chunks=pa.table({"chunk": ["ab " * 200], "count": [1]}))
    with pytest.raises(MorphtokError, match="counts are damaged"):
        build_tokenizer(VocabularySpec(VocabularyType.COMPACT_WORD, 600), damaged, None)


def test_all_keeps_every_morpheme(build, index, tables):
    expected = {*index.morphemes, *tables("morph").pieces["piece"].to_pylist()}
    assert expected <= set(learnt(build("morph", None)))


def test_word_takes_seeds_then_counts_then_the_alphabet(build):
    tokenizer = build("word", FIXED_TOKENS + 4, ["d c c b a z"], seed_words=("z", "y"))
    assert learnt(tokenizer) == ["z", "y", "c", "a"]


def test_a_small_corpus_gives_a_smaller_vocabulary(build):
    assert build("word", 35_000, ["one two two"]).vocab_size == FIXED_TOKENS + 2


@pytest.mark.parametrize("kind", ["morph", "word"])
@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("extra", [0, 1, 20])
def test_the_size_is_exact(build, kind, compact, extra):
    size = FIXED_TOKENS + extra
    assert build(kind, size, compact=compact, dictionary_share=0.005).vocab_size == size


@pytest.mark.parametrize(
    ("kind", "size", "settings", "message"),
    [
        ("morph", 100, {}, f"too small for the {FIXED_TOKENS} fixed"),
        ("word", 100, {"portable": True}, f"fixed tokens and letters. Use {FIXED_TOKENS} or"),
        ("word", FIXED_TOKENS, {"seed_words": ("a",)}, "1 seed words"),
        ("morph", None, {"compact": True}, "not `all`"),
        ("bpe", 1000, {"compact": True}, "not bpe"),
        ("word", 1000, {"special_tokens": ("<0x41>",)}, "cannot be a name"),
        ("word", 1000, {"special_tokens": ("dog",)}, "name of an ordinary token"),
        ("word", 1000, {"numbers": "learnt"}, "is for --portable"),
        ("bpe", 1000, {"chat_template": "{{ messages }}"}, "needs --portable"),
        ("word", 1000, {"special_tokens": ("<|pad|>",)}, "all new"),
    ],
)
def test_impossible_settings_are_refused(build, kind, size, settings, message):
    with pytest.raises(MorphtokError, match=message):
        build(kind, size, **settings)


def test_compact_merges_common_words_and_cuts_others_at_morphemes(build):
    texts = ["Casita " * 50 + "descarga " * 50 + "casas cargas robos papas zurróns " * 2]
    tokenizer = build("morph", FIXED_TOKENS + 12, texts, compact=True, dictionary_share=0)
    assert tokenizer.tokenize("Casita descarga") == ["<cap>casita", "descarga"]
    assert [text for _, text in token_spans(tokenizer, "descargas")] == ["descarga", "s"]


def test_compact_spends_a_token_to_avoid_a_cut_inside_a_morpheme(index):
    entries = [spelling_of(piece) for piece in ("cas", "##it", "##a", "casi", "##ta")]
    for lexicon, expected in ((index, ["cas", "##it", "##a"]), (None, ["casi", "##ta"])):
        model = Model(Vocabulary(entries), default_alphabet(), lexicon, True, compact=True)
        assert Tokenizer(MarkedEncoding(model)).tokenize("casita") == expected


def test_compact_learns_pieces_for_unknown_words(build):
    texts = [" ".join(first + "ington" for first in "abcdefghijklmnop")]
    tokenizer = build("word", FIXED_TOKENS + 8, texts, compact=True)
    assert tokenizer.tokenize("zington")[1:] == ["##ington"]


def test_compact_does_not_depend_on_the_order_of_documents(build):
    texts = ["una casa", "la carga de Ana", "otra casita"]
    assert build("morph", 470, texts, compact=True).hash == (
        build("morph", 470, texts[::-1], compact=True).hash
    )


def test_surviving_tokens_keep_their_ids(build):
    before = build("word", FIXED_TOKENS + 3, ["a a a b b c"])
    after = build("word", FIXED_TOKENS + 4, ["x x x x c c c y y a"], previous=before)
    assert learnt(after) == ["a", "x", "c", "y"]
    with pytest.raises(MorphtokError, match="shrinks"):
        build("word", FIXED_TOKENS + 2, previous=before)
