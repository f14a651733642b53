import io
import sys

import pytest

pytestmark = pytest.mark.usefixtures("dictionary")


def test_each_word_gets_a_line(command):
    code, lines, _ = command("segment", "me", "compré", "una", "casita", "en", "1999")
    assert code == 0
    assert lines == "me\ncompr ##é\nun ##a\ncas ##it ##a\nen\n1 ##9 ##9 ##9\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Casita", "Cas ##it ##a"),
        ("DÁNDOSELO", "D ##ÁNDO ##SE ##LO"),
        ("compre\u0301", "compr ##é"),
        ("¿una  casa?", "¿ un ##a casa ?"),
        ("teórico-práctico", "teór ##ic ##o - práct ##ic ##o"),
        ("İx日本", "İ ##x ##日 ##本"),
        ("", ""),
    ],
)
def test_any_text_is_cut_in_its_own_case(command, text, line):
    assert command("segment", text)[1] == line + "\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_standard_input_keeps_its_lines(command, monkeypatch, encoding):
    data = "compré\r\n\r\n guapo \r\n".encode(encoding)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert command("segment")[1] == "compr ##é\n\nguap ##o\n"


def test_explain_gives_types_lemma_source_and_other_analyses(command):
    assert command("segment", "--explain", "deshaciéndolo", "libros")[1].splitlines() == [
        "des ##hac ##iéndo ##lo",
        "  pieces: des (prefix), hac (root), iéndo (inflection), lo (clitic)",
        "  lemma:  deshacer, verb gerund",
        "  source: rule (clitic, host) on deshaciendo",
        "libro ##s",
        "  pieces: libro (root), s (inflection)",
        "  lemma:  libro, noun plural",
        "  source: index",
    ]
    assert "also:   cas ##a (casar, verb present.3s)" in command("segment", "--explain", "casa")[1]
