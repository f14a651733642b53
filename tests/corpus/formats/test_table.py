import pytest

from morphtok_core.textio.tables import read_table


def has_word(header):
    return "word" in header.names and "category" in header.names


@pytest.mark.parametrize("separator", ["\t", ",", ";", "|", ", ", " ; "])
def test_rows_keep_their_lines_under_a_title_and_comments(write, separator):
    lines = ["My words", "# a, b; c", "Word~Category", '"casa"~noun', "", "~", '"a\nb"~"x"', "y"]
    table = read_table(write("a", "\n".join(lines).replace("~", separator)), has_word)
    assert (table.header.names, table.above) == (["word", "category"], [(1, ["My words"])])
    assert list(table.rows) == [(4, ["casa", "noun"]), (7, ["a\nb", "x"]), (9, ["y"])]


def test_without_a_header_the_separator_is_the_one_that_most_lines_hold(write):
    table = read_table(write("a", "casa;1,5\nmesa;2\t\n"), has_word)
    assert (table.header, list(table.rows)) == (None, [(1, ["casa", "1,5"]), (2, ["mesa", "2"])])
