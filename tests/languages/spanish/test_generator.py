"""The generator on lexicons small enough to check on paper."""

import shutil

import pytest

from morphtok_core.errors import MorphtokError
from morphtok_core.languages.spanish import DATA
from morphtok_core.languages.spanish.build import Generator, build_dictionary
from morphtok_core.languages.spanish.lexicon import Lemma, infer_lemmas
from morphtok_core.morphology.options import IndexOptions
from morphtok_core.morphology.segmenter import segment

LEMMAS = [
    *(Lemma(word, "noun") for word in ("casa", "caserío", "mesa", "habitación", "zumba")),
    *(Lemma(word, "verb") for word in ("casar", "habitar", "comprar")),
    Lemma("guapo", "gendered-adjective"),
]


def cuts(words, lemmas=LEMMAS, **options):
    index = build_dictionary(lemmas, {}, IndexOptions(**options)).index
    return " ".join("-".join(segment(index, word).pieces) for word in words.split())


@pytest.fixture
def user_file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "mine.tsv").write_bytes(text.encode(encoding))
        return (str(tmp_path / "mine.tsv"),)

    return write


def test_the_papers_examples_come_from_four_lemmas():
    assert cuts("me compré una casita guapo desde") == "me compr-é un-a cas-it-a guap-o desde"


def test_the_papers_priority_puts_verbs_before_nouns():
    assert cuts("casa casas") == "casa casa-s"
    assert cuts("casa casas", priority="paper") == "cas-a cas-a-s"


def test_the_theme_vowel_can_stay_on_the_suffix():
    words = "habitación comprábamos compración"
    assert cuts(words) == "habit-a-ción compr-á-ba-mos compr-a-ción"
    assert cuts(words, theme_vowel="suffix") == "habit-ación compr-ába-mos compr-ación"


def test_oversegmentation_needs_a_shared_root():
    assert cuts("casa casas mesa", oversegment=True) == "cas-a cas-a-s mesa"
    assert cuts("casa", [LEMMAS[0], Lemma("casero", "noun")], oversegment=True) == "cas-a"


def test_a_suffix_is_cut_only_where_its_base_exists():
    derived = Lemma("zumbito", "gendered-adjective"), Lemma("zampuno", "noun")
    assert cuts("zumbito zampuno", [*LEMMAS, *derived]) == "zumb-it-o zampuno"


def test_categories_are_inferred_from_forms():
    forms = {
        "zorro": "zorro zorra",
        "libro": "libro libros",
        "veloz": "veloz veloces",
        "velozmente": "velozmente",
        "mudarse": "mudo mudas muda mudamos mudan mudaba mudé",
        "Lugo": "Lugo",
    }
    lemma_of = {form: lemma for lemma, text in forms.items() for form in text.split()}
    assert {lemma.word: lemma.category for lemma in infer_lemmas(lemma_of, DATA)} == {
        "zorro": "gendered-adjective",
        "libro": "noun",
        "veloz": "adjective",
        "velozmente": "adverb",
        "mudar": "verb",
        "lugo": "name",
    }


def test_a_user_adds_lemmas_segmentations_and_exceptions(user_file):
    rows = "blorpear\tverb\tblorp-ear\nquarkino\tgendered-noun\n"
    rows += "caserío\t\tcaserío\ncasas\t\tca ##sas\n"
    words = "blorpeaban blorpeándolo quarkinas caseríos casas"
    assert (
        cuts(words, lexicons=user_file(rows))
        == "blorp-ea-ba-n blorp-eándo-lo quark-in-a-s caserío-s ca-sas"
    )


def test_a_users_cuts_are_exact_and_reach_relatives(user_file):
    lexicons = user_file("habitar\t\thab-itar\n")
    assert cuts("habitar habitación", lexicons=lexicons) == "hab-itar hab-it-a-ción"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Word\tCategory\tSegmentation\r\n\t\t\r\nÑublón \tNoun\tñubl-ón\r\n", "utf-16"),
        ('segmentation;word\n"ñubl-ón";"ñublón"\n', "cp1252"),
        ("Mis palabras\t\t\n\nword\tcategory\tsegmentation\nñublón\tnoun\tñubl-ón\n", "utf-8"),
        ("# mine\nn\u0303ublo\u0301n,noun,ñubl ##ón", "utf-8-sig"),
    ],
)
def test_a_lexicon_is_read_however_it_was_saved(user_file, text, encoding):
    assert cuts("ñublón", lexicons=user_file(text, encoding)) == "ñubl-ón"


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("casa\tsustantivo", "not a category"),
        ("casa", "needs a category"),
        ("casa\tverb", "not an infinitive"),
        ("casa\tnoun\tcos-a", "does not spell"),
        ("casa\tnoun\tcas--a", "does not spell"),
        ("dos palabras\tnoun", "not one word"),
        ("casa\tnoun\tcasa\tmore", "more columns"),
    ],
)
def test_a_wrong_row_of_a_lexicon_is_named(user_file, row, problem):
    with pytest.raises(MorphtokError, match=f"mine.tsv, line 2: .*{problem}"):
        cuts("casa", lexicons=user_file(f"mesa\tnoun\n{row}\n"))


@pytest.mark.parametrize(
    ("table", "row", "problem"),
    [
        ("suffixes", "-ito\tnoun\tnoun", "3 columns where 4"),
        ("suffixes", "ito\tnoun\tnoun\t∅", "must start with a mark"),
        ("suffixes", "-ito\tnombre\tnoun\t∅", "`nombre` under makes"),
        ("prefixes", "des+\tverb\tfour\t∅", "whole number"),
        ("cuts", "Casa", "lower-case"),
        ("lemmas", "verb\tcasa", "not an infinitive"),
        ("inflection", "marked\t(o$\t.o\t.o.s", "regular expression"),
        ("irregular_verbs", "ser\tpresent=soy", "needs 6 forms"),
        ("irregular_verbs", "ser\tpresente=soy", "no stem, form or tense"),
        ("runtime", "word\tnumber\t.s\t∅\t∅\tsame\t3\tnowhere", "`nowhere` under then"),
    ],
)
def test_a_wrong_row_of_the_grammar_is_named(tmp_path, table, row, problem):
    folder = shutil.copytree(DATA, tmp_path / "data")
    lines = [*(folder / f"{table}.tsv").read_text("utf-8").splitlines(), row]
    (folder / f"{table}.tsv").write_text("\n".join(lines), "utf-8")
    with pytest.raises(MorphtokError, match=f"{table}.tsv, line {len(lines)}: .*{problem}"):
        Generator(LEMMAS, {}, IndexOptions(), folder)
