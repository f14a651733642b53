"""What the default index and rules make of words that people know."""

from importlib.metadata import version

import pytest

from morphtok_core.evaluation.segmenting import cut_word
from morphtok_core.languages.english.word_lists import DISTRIBUTIONS
from morphtok_core.morphology.explanation import Explainer
from morphtok_core.morphology.marks import fold
from morphtok_core.morphology.segmenter import segment

IN_THE_INDEX = {
    "plurals": "cat-s box-es house-s citi-es hero-es kniv-es child-ren feet plugin-s",
    "verbs": "runn-ing hop-ing hopp-ing loft-ed carri-ed dy-ing agree-d tak-en know-n went",
    "comparison": "bigg-er happi-est nic-er better",
    "native suffixes": "un-happi-ness teach-er hope-less-ly friend-ship simp-ly cloud-y",
    "Latinate suffixes": "nation-al-iz-ation decis-ion percept-ive read-abil-ity differ-ence",
    "-ate before -ation": "relat-ion complicat-ion explor-ation class-ific-ation",
    "prefixes": "re-build dis-agree im-possible over-cook-ed fore-saw",
    "compounds": "rain-coat-s book-keep-er craft-s-man set-up",
    "learned compounds": "bio-logy geo-graph-ic insect-i-cide",
    "inflection only at the end": "tir-ed tired-ness un-expected build-ing building-s",
    "no bound roots": "reduce receive nasal permit",
    "false friends": "corner mother during news evening season carpet number corner-s",
    "names": "texas williams london athens lockheed cunningham harding",
    "derived from names": "americ-an-s darwin-ism japan-ese",
    "before an apostrophe": "did-n is-n could-n",
}
BY_RULE = {
    "inflection": "pod-cast-er-ship-s walrus-ed",
    "suffixes": "giraffe-less-ness penguin-like walrus-ish",
    "respelt bases": "trombon-able zigzagg-able",
    "prefixes": "anti-walrus non-penguin-s un-micro-wav-able",
    "compounds": "walrus-proof penguin-keep-er sea-giraffe",
    "unknown roots": "blenterm-iz-ation frandolat-ing",
}
CASES = {"index": IN_THE_INDEX, "rule": BY_RULE}


@pytest.mark.parametrize(("source", "kind"), [(s, kind) for s in CASES for kind in CASES[s]])
def test_words_are_cut(source, kind, dictionary):
    for expected in CASES[source][kind].split():
        found = segment(dictionary.index, expected.replace("-", ""))
        assert ("-".join(found.pieces), found.source) == (expected, source)


@pytest.mark.parametrize("word", ["kowalczykiewicz", "xqzzkness", "brondlesons", "vandersteening"])
def test_no_rule_cuts_unknown_names_or_noise(word, dictionary):
    assert segment(dictionary.index, word).source == "fallback"


@pytest.mark.parametrize(
    "expected", ["did-n't", "we-’ve", "texas-'s", "teach-er-s-'", "should-n't-'ve", "o'-clock"]
)
def test_contractions_and_possessives(expected, dictionary):
    assert "-".join(cut_word(dictionary.index, expected.replace("-", ""))) == fold(expected)


def test_explain_gives_types_and_lemmas(dictionary):
    explainer = Explainer(dictionary.analyses)

    def explain(word):
        return explainer.explain(segment(dictionary.index, word))

    assert explain("unhappier") == {
        "pieces": "un (prefix), happi (root), er (inflection)",
        "lemma": "unhappy, adjective comparative",
        "source": "index",
    }
    assert explain("went")["lemma"] == "go, verb irregular"
    assert explain("feet")["lemma"] == "foot, noun irregular"
    assert explain("walrusproof")["source"] == "rule (compound) on walrus"


def test_the_notice_credits_the_installed_word_lists(dictionary):
    for name in DISTRIBUTIONS:
        assert f"{name} {version(name)}" in dictionary.index.notice.lower()
