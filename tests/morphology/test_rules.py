"""What format version 2 adds to the rules, in the readable segmenter and in its compiled twin."""

import json
import weakref
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology import marks
from morphtok_core.morphology.dictionary import Dictionary, Likeness, learn_grams
from morphtok_core.morphology.explanation import Explainer
from morphtok_core.morphology.index import Entry, Index, Rule, cuts_of, grams_of
from morphtok_core.morphology.kernel import compile_lexicon
from morphtok_core.morphology.letters import LATIN_1, LetterTable
from morphtok_core.morphology.readings import Reading
from morphtok_core.morphology.runtime import WordClass, read_rules
from morphtok_core.morphology.segmenter import segment
from morphtok_core.tokenizer.counts import word_pieces

WORDS = {"adjective": "bland brand grand blunt un+kind", "noun": "lioness", "name": "blantness"}
RULES = """
word\tnumber\t.es\t∅\tnoun\tsame\t3\t∅
word\tclitic\t_'s\t∅\tnoun\tsame\t3\t∅
word\tsuffix\t-ness\t∅\tadjective\tsame\t3\t∅
unknown\tsuffix\t-ness -ness.es\t∅\tlike-adjective\tsame\t4\t∅
unknown\tprefix\tun+\t∅\t∅\tsame\t4\tunknown
"""


def build(folder, rules=RULES):
    (folder / "runtime.tsv").write_text(rules, "utf-8")
    readings = [
        Reading(marks.spell(word), word, category, word, "", WordClass[category.upper()])
        for category, words in WORDS.items()
        for word in words.split()
    ]
    return Dictionary.from_readings(readings, read_rules(folder), [], "", likeness=Likeness(2, 1))


@pytest.mark.parametrize(
    ("word", "pieces"),
    [
        ("brantness", "brant ness"),
        ("unbrantnesses", "un brant ness es"),
        ("unkindness", "un kind ness"),  # A known base keeps its own cuts.
        ("lionesses", "lioness es"),
        ("lioness's", "lioness 's"),
        ("blantness", "blantness"),  # The index answers first.
        ("bzantness", "b z a n t n e s s"),  # No adjective has `bz`,
        ("granness", "g r a n n e s s"),  # or ends in `n`.
        ("undness", "u n d n e s s"),  # The root is too short.
    ],
)
def test_an_affix_is_cut_from_a_plausible_root_as_a_last_resort(tmp_path, word, pieces):
    assert segment(build(tmp_path).index, word).pieces == pieces.split()


def test_a_guess_is_explained_as_one(tmp_path):
    dictionary = build(tmp_path)
    assert Explainer(dictionary.analyses).explain(segment(dictionary.index, "brantness")) == {
        "pieces": "brant (root), ness (suffix)",
        "lemma": "unknown; the base is only spelt like a word",
        "source": "rule (suffix) on brant",
    }


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("word\tsuffix\t-ly\t∅\tlike-noun\tsame\t3\t∅", "last resort"),
        ("word\tsuffix\t-ly\t∅\t∅\tsame\t3\tunknown", "last resort"),
        ("unknown\tsuffix\t-ly\t∅\tlike-noun verb\tsame\t3\t∅", "Use two rows"),
    ],
)
def test_a_guess_cannot_come_before_a_known_base(tmp_path, row, problem):
    with pytest.raises(MorphtokError, match=rf"runtime.tsv, line \d+: .*{problem}"):
        build(tmp_path, RULES + row)


@pytest.mark.parametrize(("rules", "version"), [(RULES, 2), (RULES.partition("unknown")[0], 1)])
def test_a_folder_has_the_lowest_version_that_holds_it(tmp_path, rules, version):
    dictionary = build(tmp_path, rules)
    dictionary.save(tmp_path / "index")
    manifest = json.loads((tmp_path / "index" / "morphtok-index.json").read_text())
    assert manifest["format_version"] == dictionary.index.format_version == version
    assert (b"guesses" in dictionary.index.to_files()["index.json"]) == (version == 2)
    assert Dictionary.read(tmp_path / "index").index.hash == dictionary.index.hash


@pytest.mark.parametrize("length", [2, 3, 5])
@pytest.mark.parametrize("times", [1, 2])
def test_the_runs_that_are_learnt_are_those_of_the_accepted_words(length, times):
    words = ["a", "sol", "sola", "ola"]
    entries = [*(Entry(word, 0, 1) for word in words), Entry("luz", 0, 2)]
    index = Index.from_entries(entries, [Rule("", "suffix", "-s", "", 1, guesses=True)])
    grams = [gram for word in words for gram in grams_of(word, length)]
    expected = {gram for gram in grams if grams.count(gram) >= times}
    assert learn_grams(index, Likeness(length, times)).grams == {1: expected}


@st.composite
def indexes_and_words(draw):
    """Three letters, so that random rules often apply. One is another with an accent."""
    letters = draw(st.sampled_from(["aáb", "её𐐨", "किी"]))
    table = LATIN_1 if letters == "aáb" else LetterTable(letters, letters[1], letters[0])
    bits, flags = st.integers(0, 3), st.booleans()
    entries = st.builds(Entry, st.text(letters, min_size=1, max_size=3), st.just(2), bits)
    rules = st.builds(
        Rule,
        st.just(""),
        st.sampled_from(["prefix", "suffix"]),
        st.text(letters + "-", max_size=3),
        st.text(letters, max_size=1),
        bits,
        st.integers(0, 2),
        st.integers(-1, 2),
        flags,
        st.integers(1, 2),
        flags,
        flags,
        bits,
    )
    index = Index.from_entries(
        draw(st.lists(entries, min_size=8, max_size=20)),
        draw(st.lists(rules, min_size=4, max_size=8)),
        table=table,
    )
    index = learn_grams(index, Likeness(draw(st.integers(2, 3)), 1))
    words = st.text(letters * 3 + "ж", min_size=1, max_size=5)
    return index, draw(st.lists(words, min_size=20, max_size=40))


@given(indexes_and_words())
def test_the_compiled_segmenter_equals_the_readable_one(case):
    index, words = case
    found = [segment(index, word) for word in words]
    compiled = word_pieces(Index.from_files(index.to_files()), words).to_pylist()
    assert compiled == [
        [] if one.source == "fallback" else marks.with_hashes(one.pieces) for one in found
    ]


@pytest.mark.parametrize(
    "damage",
    [
        lambda index: LetterTable("".join(map(chr, range(1, 257)))),
        lambda index: LetterTable("aa"),
        lambda index: LetterTable("a", "á", "a"),
        lambda index: replace(index, rules=(Rule("", "suffix", "-ы", "", 1),)),
        lambda index: replace(index, grams={1: frozenset({"abcdef"})}),
        lambda index: replace(index, grams={1: frozenset({"ab", "abc"})}),
        lambda index: replace(index, grams={1: frozenset({"ыы"})}),
    ],
)
def test_what_the_kernel_could_not_hold_is_refused(damage):
    with pytest.raises(ValueError, match=r"letter|length"):
        damage(Index.from_entries([], []))


def test_each_index_is_compiled_once_and_its_tables_go_with_it():
    indexes = [Index.from_entries([Entry(word, 0, 1)], []) for word in ("a", "b", "c", "d")]
    slots = [weakref.ref(compile_lexicon(index).slots) for index in indexes]
    assert all(compile_lexicon(i).slots is ref() for i, ref in zip(indexes, slots, strict=True))
    indexes.clear()
    assert [ref() for ref in slots] == [None] * 4


pieces = st.lists(st.text("añ01'", min_size=1, max_size=5), min_size=1, max_size=6)


@given(words=st.lists(pieces, max_size=5), mark=st.sampled_from(sorted(marks.TYPES)))
def test_the_cuts_of_many_analyses_are_those_of_each(words, mark):
    assert marks.cut_masks(map(mark.join, words)) == list(map(cuts_of, words))
