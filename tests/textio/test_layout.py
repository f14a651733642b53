"""The layout of text tables."""

from morphtok_core.textio.layout import format_table


def test_numbers_align_right_and_keep_their_spelling():
    rows = [{"kind": "morph", "share": "1.500", "state": "latest"}, {"kind": "bpe", "share": "07%"}]
    assert format_table(rows).splitlines() == [
        "kind      share  state",
        "morph     1.500  latest",
        "bpe         07%  -",
    ]


def test_a_bar_in_a_markdown_cell_starts_no_column():
    heading, rule, row = format_table([{"a|b": "c|d"}], markdown=True).splitlines()
    assert heading.split() == ["|", r"a\|b", "|"]
    assert row.split() == ["|", r"c\|d", "|"]
    assert set(rule) <= set("|-:")


def test_no_rows_give_no_text():
    assert format_table([]) == ""
