"""Figures that can be checked on paper."""

import pyarrow as pa
import pytest

from morphtok_core.evaluation.assessment import assess_sample
from morphtok_core.evaluation.coverage import CountedText, Usage, count_chunks
from morphtok_core.evaluation.drift import measure_drift
from morphtok_core.morphology.index import Entry, Index, Rule, cuts_of
from morphtok_core.tokenizer.learners import CountTables, VocabularySpec, build_tokenizer
from morphtok_core.tokenizer.spec import VocabularyType

INDEX = Index.from_entries(
    [Entry("casa", cuts_of(["cas", "a"]), 2), Entry("gato", cuts_of(["gat", "o"]), 2)],
    [Rule("number", "suffix", "-s", "", accepts=2)],
)


def tokenizer(*pieces, index=None, words=()):
    spec = VocabularySpec(
        VocabularyType("morph" if index else "word"), None, word_share=0.5 * bool(words)
    )
    table = pa.table({"piece": pieces})
    return build_tokenizer(spec, CountTables(table, pa.table({"word": words}), table), index)


def measure(tok, text):
    return CountedText(tok.encoding.index, count_chunks([text])).measure(tok)


def test_words_outside_the_vocabulary_are_bytes():
    usage = measure(tokenizer("the", "cat"), "The cat saw the cat, 12")
    # <cap> the cat s a w the cat , 1 2
    assert usage == Usage(words=5, covered_words=4, tokens=11, byte_tokens=3, marker_tokens=1)
    assert (usage.word_coverage, usage.tokens_per_word) == (0.8, 2.2)


def test_a_word_is_covered_only_if_all_its_morphemes_are():
    usage = measure(tokenizer("cas", "##a", "##s", index=INDEX), "casa casas gato cas")
    # `gat` is no entry, and `cas` is no word of the index, although it is an entry.
    assert (usage.words, usage.covered_words) == (4, 2)
    assert (usage.index_words, usage.rule_words) == (2, 1)


def test_whole_words_count_as_covered():
    tok = tokenizer("cas", "##a", index=INDEX, words=("london", "'s"))
    usage = measure(tok, "casa London's paris")
    assert (usage.words, usage.covered_words) == (4, 3)


def test_training_text_is_left_out_of_the_overall_figures():
    texts = [["the the the dog"], ["the"] * 50]
    assessment = assess_sample(tokenizer("the"), ["a", "b"], [True, False], texts)
    assert assessment.overall.word_coverage == 0.75
    assert assessment.commonest.unknown_words == [("dog", 1)]
    assert assessment.commonest.morphemes == [("the", 53)]


@pytest.mark.parametrize(("known", "warned"), [(3, True), (4, False)])
def test_the_warning_is_for_over_a_fifth(known, warned):
    assessment = assess_sample(tokenizer("the"), ["web"], [True], [["the " * known + "dog"]])
    assert bool(assessment.warnings(tokenizer("the"))) == warned


def test_drift():
    chunks = count_chunks(["the cat the dog dog"])
    drift = measure_drift(tokenizer("the", "dog"), tokenizer("cat", "the"), {"text": chunks})
    assert (drift.tokens_in, drift.tokens_out, drift.ids_changed) == (["cat"], ["dog"], 1)
    assert drift.loss == pytest.approx(9 / 7 - 1)
