"""What the default index and rules make of words that people know."""

import gzip

import pytest

from morphtok_core.languages.spanish import DATA
from morphtok_core.morphology import marks
from morphtok_core.morphology.explanation import Explainer
from morphtok_core.morphology.segmenter import segment
from morphtok_core.morphology.tables import read_table

IN_THE_INDEX = {
    "closed classes": "me en desde un-a nuestr-o-s aquell-a",
    "gender and number": "guap-o niñ-a-s libro-s lápic-es jóven-es camion-es doct-or-a",
    "verbs": "compr-é lav-á-ba-mos tuv-ie-ro-n sal-d-rá cant-á-s hech-o",
    "suffixes": "habit-a-ción zapat-ería bell-eza lent-a-mente modern-iz-a-ción",
    "prefixes": "des-hac-er in-útil im-pos-ible re-le-er en-roj-ec-er",
    "bound roots": "prud-ente ex-clu-ir con-stru-ir espec-ial especial-ista poli-nomio",
    "compounds": "sac-a-corcho-s pel-i-rroj-o bio-log-ía veint-i-dós",
    "false affixes": "madera mader-er-o regalo dinero camino semilla",
    "likelier readings": "casa trabajo para pas-a habl-a er-a er-a-n",
    "readings by frequency": "logro entr-a-ba lav-a oliva perspect-iva",
    "prefixes on short bases": "a-port-ar en-lace in-tact-o co-labor-ar",
    "suffixes on short roots": "am-able op-ción ún-ic-o carpint-ería",
    "a z that is not the c of a relative": "armon-iz-ar econom-iz-ar a-plaz-ar",
    "nouns spelt like feminines": "cara lista pata república",
    "Roman numerals": "ii vii xii xxiii",
    "rare words": "alz-a-cuello piern-i-cort-o corder-ino mao-ísmo raquet-azo",
    "the same endings in common words": "cigarro camisa",
    "words found in use": "capac-it-ador-a-s chubut-ense-s",
    "informal spellings": "kier-o est-a-va neses-it-a-mos cans-a-o muuuch-o pekeñ-a ja-ja-ja",
}
BY_RULE = {
    "appreciatives": "perr-az-o poqu-ill-o lagu-it-o lapic-it-o pan-ec-it-o-s grand-ote",
    "superlatives": "guap-ísim-a-s blanqu-ísim-o feroc-ísim-o",
    "clitics": "facil-it-ár-se-lo cuént-a-me díg-a-n-le sent-a-os sent-é-mo-nos di-se-lo",
    "misplaced accents": "hac-er-me-lo compr-a-lo inform-a-cion despues",
    "prefixes": "anti-vacuna-s super-rápid-a-mente anti-rruido re-program-a-ría-mos",
    "stacked": "requete-bonit-a-s super-orden-ador-c-it-o-s ex-plic-ándo-se-las",
    "on participles": "call-ad-it-o-s honr-ad-ísim-a reñ-id-ísim-o",
    "new derivatives": "motiv-ante pastel-os-o suert-ud-o nipon-iz-ar segu-ible",
    "new compounds": "caz-a-tesoro-s meta-debate tetra-óxido vigesim-o-séptim-a",
    "learned first members": "nefro-pediatra anarco-pacif-ista zetta-litro-s",
    "unknown roots": "trafulc-ense-s trafulc-a-ción trafulqu-er-o trafulc-ar-se anti-trafulc-ismo",
    "lengthened": "guitarra-aaa bonit-o-ooo",
    "not derivatives": "conoc-er-os entreg-ar-las polit-ic-a",
    "no false prefix": "regal-it-o cos-ill-a-s super-ar-las",
}


@pytest.mark.parametrize("kind", IN_THE_INDEX)
def test_the_index_cuts(kind, cut, dictionary):
    words = IN_THE_INDEX[kind].replace("-", "").split()
    assert " ".join(map(cut, words)) == IN_THE_INDEX[kind]
    assert {segment(dictionary.index, word).source for word in words} == {"index"}


@pytest.mark.parametrize("kind", BY_RULE)
def test_the_rules_cut(kind, cut, dictionary):
    words = BY_RULE[kind].replace("-", "").split()
    assert " ".join(map(cut, words)) == BY_RULE[kind]
    assert "rule" in {segment(dictionary.index, word).source for word in words}


@pytest.mark.parametrize("word", ["wolfsburgh", "thrushes", "kowalczyk", "xkcdero", "zzzzista"])
def test_an_unknown_word_that_is_not_spelt_like_spanish_is_not_cut(word, dictionary):
    assert segment(dictionary.index, word).source == "fallback"


@pytest.mark.parametrize(
    "words",
    [
        "madrid benito texas harris williams hollywood",
        "rubalcaba madagascar maradona mascherano",  # They end like verbs and derived words.
        "garcia mexico",
        "honduras orlando",  # Commoner as names than as forms of `hondura` and `orlar`.
        "clinical players available",
    ],
)
def test_a_known_name_or_english_word_is_one_piece(words, cut):
    assert " ".join(map(cut, words.split())) == words


def test_a_wrong_form_of_the_word_list_is_left_out(dictionary):
    assert segment(dictionary.index, "cabré").source == "index"
    assert segment(dictionary.index, "caberé").source == "fallback"


def test_the_lexicon_is_at_least_the_papers_and_small(dictionary):
    assert len(dictionary.index) >= 755_467
    assert sum(map(len, dictionary.index.to_files().values())) + len(dictionary.analyses) < 80e6


def test_every_analysis_is_kept_with_the_chosen_one_first(dictionary):
    analyses = Explainer(dictionary.analyses).analyses("casa")
    assert [(each.marked, each.lemma) for each in analyses[:2]] == [
        ("casa", "casa"),
        ("cas:a", "casar"),
    ]


def test_every_lemma_is_spelt_by_its_analysis(dictionary):
    rows = (row.split("\t") for row in gzip.decompress(dictionary.analyses).decode().splitlines())
    words, lemmas = set(), set()
    for word, _, _, lemma, _ in rows:
        words.add(word)
        lemmas.add(lemma)
    assert lemmas - words == set()


def test_every_correction_is_of_a_word_in_the_index(dictionary):
    """A misspelt correction would otherwise do nothing, silently."""
    words = [
        marks.spell(word)
        for table, columns in (("cuts", ["words"]), ("readings", ["category", "words"]))
        for row in read_table(DATA / f"{table}.tsv", *columns)
        for word in row.items("words")
    ]
    assert [word for word in words if segment(dictionary.index, word).source != "index"] == []
