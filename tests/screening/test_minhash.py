"""Words and bands, against their readable twins and against the similarity that they estimate."""

import random
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphtok_core import sample
from morphtok_core.screening.minhash import NO_BAND, bands_of, hash_bands
from morphtok_core.screening.words import hash_words, split_words, word_hash

TEXTS = st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("ab .'字é\u0301ก𠀀")))


def bands(*texts):
    return hash_bands(hash_words(texts))


@given(TEXTS)
def test_the_kernels_agree_with_their_twins(texts):
    words = hash_words(pa.array(["a text before", *texts], pa.large_string())[1:])
    found = [words.hashes[start:end].tolist() for start, end in zip(*words[1:3], strict=True)]
    assert found == [list(map(word_hash, split_words(text))) for text in texts]
    assert hash_bands(words).tolist() == list(map(bands_of, texts))


@pytest.mark.parametrize("length", [4, 5, 6, 2051, 2052, 2053])
def test_texts_of_any_length_agree_with_the_twin(length):
    text = " ".join(map(str, range(length)))
    assert bands(text)[0].tolist() == bands_of(text)


def test_bands_never_change():
    """Outputs keep them. If this fails, `BANDS_VERSION` must rise."""
    assert bands("El señor didn't see 東京, or สวัสดี 😂, in 1984.")[0, [0, 13, 14]].tolist() == [
        15205095111487643279,
        12719007274038300109,
        1960664644290448941,
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t  STOP,señor!", ["dont", "stop", "senor"]),
        ("Straße STRASSE ﬁn ISIK ışık", ["strasse", "strasse", "fin", "isik", "isik"]),
        ("co\u00adoperate well-known 3.5", ["cooperate", "well", "known", "3", "5"]),
        ("ＡＢ東京です😂", ["ab", "東", "京", "て", "す", "😂"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("... --- ©", []),
    ],
)
def test_words(text, words):
    assert split_words(text) == words


def test_case_marks_and_spacing_do_not_hide_a_copy():
    text = sample.documents("es")[0] + " 한국어 がぎ"
    disguised = unicodedata.normalize("NFD", text.upper()).replace(",", " ;").replace(" ", "\n  ")
    assert (bands(text) == bands(disguised)).all()


@pytest.mark.parametrize("gap", ["", " "])
def test_nor_do_marks_inside_words(gap):
    text = "It's a well-known, 1,000-year-old and/or so-called tale, isn't it, my good friend?"
    assert bands(text)[0, -1] == bands(re.sub(r"[^\w\s]", gap, text))[0, -1] != NO_BAND


def test_short_texts_and_those_without_spaces_do_not_collide():
    chance = random.Random(0)
    texts = [f"{n}" for n in range(300)] + [f"page {n}" for n in range(300)]
    for first, last in ((0x4E00, 0x5200), (0x0E01, 0x0E2E)):
        texts += ["".join(chr(chance.randint(first, last)) for _ in range(80)) for _ in range(300)]
    found = bands(*texts, "1.11", "11.1").ravel()
    assert len(set(found[found != NO_BAND].tolist())) == np.count_nonzero(found) > 14 * len(texts)
    assert (bands("?!", "") == NO_BAND).all()


@pytest.mark.parametrize(("shared", "least", "most"), [(95, 0.99, 1), (57, 0.002, 0.015)])
def test_the_chance_of_sharing_a_band(shared, least, most):
    """Of 100 runs each, 95 in common are a similarity of 0.905, and 57 one of 0.399."""
    chance, pairs = random.Random(0), 4000
    texts = [[f"{chance.random()}" for _ in range(204 - shared)] for _ in range(pairs)]
    first, second = (
        bands(*(" ".join(t[at : at + 104]) for t in texts)) for at in (0, 100 - shared)
    )
    assert least <= (first == second).any(axis=1).mean() <= most
