"""The tagger: its kernel against its definition, its files, and what it learns."""

import io
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphtok_core.morphology.index import MAX_WORD, Entry, Index, cuts_of, pieces_of
from morphtok_core.morphology.letters import LetterTable
from morphtok_core.morphology.segmenter import segment
from morphtok_core.morphology.tagger import Tagger, digest
from morphtok_core.morphology.teaching import correct, teach
from morphtok_core.tokenizer.counts import word_pieces

pytestmark = pytest.mark.slow
TABLE = LetterTable.with_capitals("abeiıklrvσςж\U00010428")
STEMS = ["ev", "evler", "ler", "bakkal", "kal", "σσ", "ab" * 12]


@pytest.fixture(scope="module")
def index():
    """Random weights, so that every feature moves some cut."""
    keys = sorted(digest(*map(ord, stem)) << 8 | kind for kind, stem in enumerate(STEMS, 1))
    weights = np.random.RandomState(0).randint(-(2**15), 2**15, 1 << 12, np.int16)
    tagger = Tagger(weights, np.array(keys))
    return Index.from_entries([Entry("evle", 0b10, 1)], [], table=TABLE, tagger=tagger)


def hyphenated(tagger, word):
    return "-".join(pieces_of(word, tagger.cuts(word)))


@given(words=st.lists(st.lists(st.sampled_from([*STEMS, *TABLE.letters, "z"]), min_size=1)))
def test_the_kernel_cuts_as_the_definition_does(index, words):
    words = ["".join(word)[:MAX_WORD] for word in words]
    found = [segment(index, word) for word in words]
    assert [
        [piece.lstrip("#") for piece in row] for row in word_pieces(index, words).to_pylist()
    ] == [[] if one.source == "fallback" else one.pieces for one in found]


def test_the_features_of_format_3_never_change(index):
    """Saved tokenizers give the same IDs only as long as these cuts stay."""
    frozen = [
        "e-vle-r-le-r",
        "ba-kkal-larke",
        "σ-σ-ab-ж-r-iv",
        "aba-ba-ba-ba-ba-ba-ba-ba-ba-ba-ba-ba-ba-b",
    ]
    assert [hyphenated(index.tagger, word.replace("-", "")) for word in frozen] == frozen


def test_an_entry_wins_and_a_word_in_other_letters_is_not_tagged(index):
    assert segment(index, "evle").pieces == ["e", "vle"]
    assert [segment(index, word).source for word in ("evli", "evlez")] == ["rule", "fallback"]


def test_letters_that_share_a_capital_are_cut_alike(index):
    spellings = ("kırıkσ", "kirikς", "kİrİkσ")
    assert len({cuts_of(segment(index, word).pieces) for word in spellings}) == 1


def test_it_comes_back_from_its_files_as_version_3(index):
    loaded = Index.from_files(index.to_files())
    assert (loaded.hash, loaded.format_version) == (index.hash, 3)
    assert segment(loaded, "bakkallar") == segment(index, "bakkallar")
    assert replace(index, tagger=None).format_version == 2


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("weights", np.zeros(0, np.int16)),
        ("weights", np.zeros(100, np.int16)),
        ("weights", np.zeros(128, np.int8)),
        ("weights", np.zeros((2, 2), np.int16)),
        ("stems", np.array([2 << 8 | 1, 1 << 8 | 1])),
        ("stems", np.array([1 << 8])),
    ],
)
def test_arrays_that_the_kernel_cannot_trust_are_refused(index, name, array):
    np.save(buffer := io.BytesIO(), array)
    with pytest.raises(ValueError, match="tagger"):
        Index.from_files(index.to_files() | {f"index.{name}.npy": buffer.getvalue()})


def toy_words(count, seed):
    chance = random.Random(seed)
    for _ in range(count):
        stem = "".join(chance.choice("bkv") + chance.choice("ai") for _ in range(3))
        yield [stem, *chance.choice([["ler"], ["ler", "e"], ["el"], []])]


def share_right(tagger, analyses):
    return np.mean([hyphenated(tagger, "".join(each)) == "-".join(each) for each in analyses])


def test_it_learns_through_noise_and_then_from_a_table_with_other_conventions():
    analyses, unseen = list(toy_words(20_000, 0)), list(toy_words(100, 1))
    words = list(map("".join, analyses))
    cuts = [cuts_of(each) >> gap & 1 for each in analyses for gap in range(len("".join(each)))]
    noisy = np.where(np.random.RandomState(0).rand(len(cuts)) < 0.1, 0, cuts)
    tagger = teach(words, noisy, {each[0]: 1 for each in analyses}, TABLE)
    assert share_right(tagger, unseen) > 0.95

    def one_ending(pieces):
        return list(filter(None, [pieces[0], "".join(pieces[1:])]))

    entries = [Entry("".join(each), cuts_of(one_ending(each)), 1) for each in analyses[:200]]
    wanted = list(map(one_ending, unseen))
    assert share_right(tagger, wanted) < 0.85
    assert share_right(correct(tagger, entries, TABLE), wanted) > 0.95


def test_a_word_too_long_for_the_kernel_is_refused():
    with pytest.raises(ValueError, match="at most 48"):
        correct(None, [Entry("a" * (MAX_WORD + 1), 2, 1)], TABLE)
