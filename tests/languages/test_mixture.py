"""Two toy languages in place of the real ones, alone and in one index."""

import pytest

from morphtok_core.errors import MorphtokError
from morphtok_core.languages import Language, indexes, mixture
from morphtok_core.languages.cache import fingerprint
from morphtok_core.languages.indexes import choose_index
from morphtok_core.morphology import marks
from morphtok_core.morphology.dictionary import Dictionary, Likeness
from morphtok_core.morphology.index import Rule
from morphtok_core.morphology.readings import Reading
from morphtok_core.morphology.runtime import WordClass
from morphtok_core.morphology.segmenter import segment
from morphtok_core.tokenizer.counts import word_pieces

NOUN = int(WordClass.WORD | WordClass.NOUN)
WORDS = {"es": "tim:e re-al gat.o di mesa", "en": "time real dime table tableful do"}
RULES = {
    "es": [
        Rule("clitic", "suffix", "-me", "", NOUN),
        Rule("clitic", "suffix", "-lo", "", NOUN),
        Rule("guess", "suffix", "-ss", "", NOUN, state=1, begins=True, guesses=True),
    ],
    "en": [
        Rule("suffix", "suffix", "-ly", "", NOUN),
        Rule("suffix", "suffix", "s-s", "", NOUN),
        Rule("suffix", "suffix", "m-e", "", NOUN),
        Rule("clitic", "suffix", "-n't", "", NOUN),
    ],
}
FREQUENCIES = {
    "es": {"time": 1e-6, "real": 1e-3, "dime": 1e-4},
    "en": {"time": 1e-3, "real": 1e-4, "dime": 1e-6, "timeme": 1e-5},
}


@pytest.fixture(autouse=True)
def builds(monkeypatch, own_cache):
    """The languages built so far."""
    built = []

    def load_language(code):
        def build(options):
            built.append(code)
            readings = [
                Reading(marks.spell(word), word, "noun", marks.spell(word), "", NOUN)
                for word in WORDS[code].split()
            ]
            notice = f"Credits of {code}."
            return Dictionary.from_readings(
                readings, RULES[code], [code], notice, likeness=Likeness(2, 1)
            )

        return Language(code, build, ())

    monkeypatch.setattr(indexes, "load_language", load_language)
    monkeypatch.setattr(mixture, "read_frequencies", FREQUENCIES.get)
    return built


@pytest.mark.parametrize(
    ("analyses", "why"),
    [
        ("gat-o table", "each language keeps its words"),
        ("time re-al", "the commoner language wins"),
        ("di-me timem-e", "even by rule"),
        ("real-ly tim-e-lo", "a rule takes its own language's cuts of a shared base"),
        ("g-a-t-o-l-y t-a-b-l-e-l-o", "and never the other's base"),
        ("times-s timesa-ss t-a-b-l-e-a-s-s", "a guess comes last, and keeps to its own spelling"),
    ],
)
def test_two_languages_share_an_index(analyses, why):
    index, words = choose_index("es,en", (), None), analyses.replace("-", "").split()
    found = [segment(index, word) for word in words]
    assert " ".join("-".join(each.pieces) for each in found) == analyses, why
    assert word_pieces(index, words).to_pylist() == [
        [] if each.source == "fallback" else marks.with_hashes(each.pieces) for each in found
    ]


def test_a_mixture_is_made_from_the_cached_languages_and_credits_them(builds):
    choose_index("en", (), None)
    index = choose_index("es,en", (), None)
    assert choose_index("EN, es", (), None).hash == index.hash
    assert builds == ["en", "es"]
    assert index.morphemes == ("es", "en")
    assert all(credit in index.notice for credit in ("of es", "of en", "wordfreq"))


def test_explain_names_the_language(command):
    lines = command("segment", "--language", "es,en", "--explain", "time", "really", "dime")[1]
    assert [line for line in lines.splitlines() if "lemma" in line] == [
        "  lemma:  time, noun, en",
        "  lemma:  real, noun, en",
        "  lemma:  di, by rule (es)",
    ]


def test_a_users_rows_win_over_both_languages(table):
    index = choose_index("es,en", [table("time\tnoun\tti-me\n")], None)
    assert ["-".join(segment(index, word).pieces) for word in ("time", "timely", "timelo")] == [
        *("ti-me", "ti-me-ly", "ti-me-lo")
    ]
    with pytest.raises(MorphtokError, match=r"line 1: .*needs a segmentation"):
        choose_index("es,en", [table("time\tverb\n")], None)


def test_apostrophes_join_a_word_and_hyphens_do_not(command, table):
    line = command("segment", "--language", "en", "‘Don’t’ 'don't' time-table x'y")[1]
    assert line == "‘ Do ##n’t ’ ' do ##n't ' time - table x ' ##y\n"
    gold = table('[["time-really", {"adverb": ["time", "-", "real", "ly"]}]]', "gold.json")
    assert '"accuracy": 1.0' in command("evaluate", "--language", "en", "--json", gold)[1]


def test_the_fingerprint_follows_a_languages_files_and_word_lists(tmp_path):
    for name in ("ours/data", "ours/__pycache__", "theirs"):
        (tmp_path / name).mkdir(parents=True)

    def after_writing(name, word_lists=()):
        (tmp_path / name).write_text(name)
        return fingerprint([tmp_path / "ours"], word_lists)

    first = after_writing("ours/build.py")
    assert after_writing("theirs/build.py") == after_writing("ours/__pycache__/a.pyc") == first
    others = after_writing("ours/data/words.txt"), after_writing("ours/data/words.txt", ["numpy"])
    assert len({first, *others}) == 3
