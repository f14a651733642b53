"""An index from a user's table alone: `--language none`."""

import json
import re
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from morphtok_core import Tokenizer
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.segmenting import segment_text
from morphtok_core.languages.indexes import choose_index
from morphtok_core.morphology import marks
from morphtok_core.tokenizer.alphabet import default_alphabet
from morphtok_core.tokenizer.counts import ChunkCounter, count_words, derive_tables
from morphtok_core.tokenizer.learners import CountTables, VocabularySpec, build_tokenizer
from morphtok_core.tokenizer.spec import VocabularyType

pytestmark = pytest.mark.usefixtures("own_cache")
LANGUAGES = {
    "russian": "книг-а книг-ами пере-пис-а-ть ёлк-и елк-ам Москв-е до́м-ом",
    "turkish": "ev-ler-de ışık-lar ılık-ça ilik-çe iyi-lik İstanbul-lu Irmak-tan kız-ı",
    "greek": "λόγ-ος σοφ-ος",
    "hindi": "लड़क-ों किताब-ें",
    "german": "un-glück-lich straße-n",
}


def rows_of(analyses):
    return "".join(f"{word.replace('-', '')}\t\t{word}\n" for word in analyses.split())


@pytest.fixture
def cut(table):
    def cut(rows, text):
        index = choose_index("none", [table(rows)], None)
        return "".join("|".join(found.pieces) for found in segment_text(index, text))

    return cut


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_table_comes_back_row_for_row(command, table, tmp_path, language):
    analyses, out = LANGUAGES[language], tmp_path / "index"
    path = table(rows_of(analyses))
    assert command("index", "--language", "none", "--lexicon", path, "--out", out)[0] == 0
    lines = command("segment", "--index", out, *analyses.replace("-", "").split())[1]
    assert lines.splitlines() == [word.replace("-", " ##") for word in analyses.split()]
    manifest = json.loads((out / "morphtok-index.json").read_text())
    assert manifest["format_version"] == (1 if language == "german" else 2)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("russian", "Книг|ами ПЕРЕ|ПИС|А|ТЬ москв|е"),
        ("turkish", "Işık|lar IŞIK|LAR İyi|lik İYİ|LİK istanbul|lu ırmak|tan KIZ|I"),
        ("greek", "ΣΟΦ|ΟΣ Λόγ|ος"),
    ],
)
def test_a_word_is_found_in_any_case(cut, language, text):
    assert cut(rows_of(LANGUAGES[language]), text.replace("|", "")) == text


def test_a_capital_tells_the_dotted_word_from_the_dotless(cut):
    for rows in ("ıl-ık i-lik", "i-lik ıl-ık"):
        assert cut(rows_of(rows), "Ilık İlik") == "Il|ık İ|lik"


def test_a_segmentation_may_be_in_turkish_lower_case(cut):
    assert cut("İyilik\t\tiyi-lik\nIşıklar\t\tışık-lar\n", "İyilik Işıklar") == "İyi|lik Işık|lar"


def test_tables_are_folded_as_text_is():
    alphabet = default_alphabet()
    letters = "".join(filter(alphabet.is_letter, map(chr, range(sys.maxunicode // 8))))
    assert marks.fold(letters) == alphabet.fold(letters)


@pytest.mark.parametrize("compact", [False, True])
def test_a_tokenizer_takes_the_cuts_and_gives_the_text_back(table, tmp_path, compact):
    analyses = " ".join(LANGUAGES.values())
    index = choose_index("none", [table(rows_of(analyses + " книг-ам kız-lar"))], None)
    text = analyses.replace("-", "") + " Işıklar İyilik İSTANBULLU'da ıI İi ΣΟΦΟΣ 日本 Книгами\n"
    counter = ChunkCounter()
    counter.add([text])
    chunks = counter.drain()
    pieces = pa.table(dict(derive_tables(chunks, index))["morphemes"])
    assert {"книг", "##ами", "##ler", "işık", "İyi", "##ों"} <= set(pieces["piece"].to_pylist())
    tables = CountTables(pieces, pa.table(count_words(chunks)), pa.table(chunks))
    build_tokenizer(VocabularySpec(VocabularyType.of("morph", compact), 1000), tables, index).save(
        tmp_path / "t"
    )
    tokenizer = Tokenizer.load(tmp_path / "t")
    assert tokenizer.decode(tokenizer.encode(text)) == text
    names = [tokenizer.token_names[token] for token in tokenizer.encode("книгам kızlar")]
    assert names == ["книг", "##ам", "kız", "##lar"]


@pytest.mark.parametrize(
    "rows",
    [
        "книгами\tкниг-ами\n",
        "книгами\tкниг + ами\n",
        "книгами\tN;INS;PL\tкниг ##ами\n",
        "Слова\t\t\nDate\t2024-01-01\n\nSegmentation\tWord\tNote\nкниг ами\tКнигами\tда\n",
        'word;category;segmentation\r\n"книгами";"сущ.";"книг/ами"\r\n',
        'word,category\n\ufeff"word","segmentation"\nкнигами,книг-ами\n',
        "книгами\t\tкнига-ми\nкнигами\t\tкниг.ами\n",
    ],
)
def test_a_table_is_read_as_analysers_write_it(table, rows):
    index = choose_index("none", [table(rows)], None)
    assert [index[row][:2] for row in range(len(index))] == [("книгами", 1 << 4)]


def test_rival_rows_are_reported_and_a_later_table_wins(table, caplog):
    first = table("стали\tverb\tста-л-и\nстали\tnoun\tстал-и\n")
    assert choose_index("none", [first], None)[0].cuts == 0b11000
    assert "line 2 does `стали`" in caplog.text
    assert (
        choose_index("none", [first, table("стали\tnoun\n" + rows_of("я"), "b")], None)[0].cuts == 0
    )


def test_a_row_with_an_apostrophe_or_a_hyphen_also_gives_its_parts(cut):
    rows = "Vanlı’da\t\tVan-lı-’da\nкому-то\t\tк-ому-то\nюго-запад\t\tюг-о - за-пад\nюго\t\tюго\n"
    text = "Van|lı|'da Van|lı|’da Van|lı к|ому-то юго-за|пад"
    assert cut(rows, text.replace("|", "")) == text


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("книги\t\tкниг-а", "does not spell"),
        ("kız\t\tki-z", "does not spell"),
        ("книги\t\tкниг--и", "does not spell"),
        ("книг-и\t\tкниги", "does not spell"),
        ("книги\tкниг-и", "where the category goes"),
        ("книги", "needs a category"),
        ("две книги\t\tдве книг-и", "not one word"),
        ("-и\t\tи", "not one word"),
        ("я" * 49 + "\tnoun", "at most 48"),
    ],
)
def test_a_wrong_row_is_named(table, row, problem):
    with pytest.raises(MorphtokError, match=f"table.tsv, line 2: .*{problem}"):
        choose_index("none", [table(f"дома\t\tдом-а\n{row}\n")], None)


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("word,category,segments\nev,noun,ev\nevler,noun,ev-ler", "3: the column `segments` holds"),
        ("Morphs;Word;Category\nev ler;evler;noun", "2: the column `morphs` holds"),
        ("category,segmentation\nnoun,ev-ler", "1: the header is `category, segmentation`"),
        ("lemma,category\nev,noun", "1: .*one column named `word`"),
        ("word,pos,segments\nevler,noun,ev-ler", "1: the header is `word, pos, segments`"),
        ("word,segmentation,segmentation\nevler,ev-ler,", "1: the header is"),
        ("ev-ler\tevler", "1: `ev-ler` stands where the word goes"),
    ],
)
def test_columns_that_would_be_misread_are_refused(table, rows, problem):
    with pytest.raises(MorphtokError, match=f"table.tsv, line {problem}"):
        choose_index("none", [table(rows)], None)


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("word,pos,segmentation\nevler,noun,ev-ler", "named `category`, and `pos` is not read"),
        ("Wort,Art\nev,noun", "gives no cuts. Line 1 is read as the word `wort`"),
    ],
)
def test_columns_that_may_be_misread_get_a_warning(table, caplog, rows, warning):
    choose_index("none", [table(rows)], None)
    assert warning in caplog.text


def test_a_heading_may_also_be_a_word(cut, caplog):
    rows = "word\tnoun\tword\ncategory\t\tcategory\nsegmentation\tnoun\tsegment-ation\n"
    assert (cut(rows, "category segmentation"), caplog.text) == ("category segment|ation", "")


def test_an_alphabet_may_have_255_letters_and_no_more(cut):
    letters = ["i", *map(chr, range(0x4E00, 0x4EFF))]
    rows = [f"{letter}{letter}{letter}\t\t{letter}-{letter}{letter}\n" for letter in letters]
    assert cut("".join(rows[:255]), letters[254] * 3) == "{0}|{0}{0}".format(letters[254])
    with pytest.raises(MorphtokError, match=r"table.tsv, line 256: .*past 255 letters"):
        cut("".join(rows), "")


def test_explain_gives_only_the_types_that_the_table_does(command, table):
    def explain(rows, word):
        flags = "--language", "none", "--lexicon", table(rows)
        return command("segment", "--explain", *flags, word)[1].splitlines()[1:]

    assert explain("iyilik\tNoun\tiyi-lik\nkız\tnoun\n", "İyilik") == [
        "  pieces: İyi (morpheme), lik (morpheme)",
        "  lemma:  iyilik, noun",
        "  source: rule (case) on iyilik",
    ]
    assert explain("уйти\t\tу+й.ти\n", "уйти") == [
        "  pieces: у (prefix), й (root), ти (inflection)",
        "  lemma:  уйти",
        "  source: index",
    ]


def test_running_words_are_counted_in_any_alphabet(command, table):
    rows = table("книги\t\tкниг-и\nМосква\tname\nvan'da\t\tvan-'da\n")
    corpus = table("Книги, книги и Москва van’da ev'ler", "corpus.txt")
    flags = "--language", "none", "--lexicon", rows, "--input", corpus, "--json"
    assert json.loads(command("evaluate", *flags)[1])["running_words"] == {
        "words": 8,
        **{"index": 4 / 8, "rule": 0, "name": 1 / 8, "fallback": 3 / 8},
    }


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("segment --language none x", "give --lexicon"),
        ("segment --language xx x", "must be a code"),
        ("segment --language none,es x", "must be a code"),
        ("segment --language es --index DIR x", "--language cannot change"),
        ("segment --lexicon TABLE --index DIR x", "--lexicon cannot change"),
        ("segment --lexicon TABLE x", "line 1: .*--language none"),
        ("index --language en --oversegment --out DIR", "--oversegment has no meaning"),
    ],
)
def test_flags_that_conflict_are_refused(command, table, tmp_path, flags, problem):
    places = {"TABLE": table(rows_of("книг-и")), "DIR": tmp_path / "index"}
    code, _, message = command(*(places.get(flag, flag) for flag in flags.split()))
    assert code == 1
    assert re.search(problem, message)


def test_an_index_never_replaces_its_table(command, table, tmp_path):
    (tmp_path / "out").mkdir()
    path = table(rows_of("книг-и"), "out/NOTICE")
    code, _, message = command(
        "index", "--language=none", "--lexicon", path, "--out", tmp_path / "out"
    )
    assert (code, "would replace" in message) == (1, True)
    assert Path(path).read_text("utf-8") == rows_of("книг-и")
