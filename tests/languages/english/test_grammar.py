"""The generator on word lists small enough to check by eye."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from morphtok_core.errors import MorphtokError
from morphtok_core.languages.english import DATA
from morphtok_core.languages.english.build import build
from morphtok_core.morphology import marks
from morphtok_core.morphology.options import IndexOptions
from morphtok_core.morphology.segmenter import segment
from morphtok_core.morphology.user_tables import read_user_table


def cut(dictionary, word):
    return "-".join(segment(dictionary.index, word).pieces)


@pytest.mark.parametrize(("zipf", "expected"), [(4.0, "blick-er"), (2.5, "blicker")])
def test_a_base_must_be_common_enough_to_explain_a_word(zipf, expected, build_small):
    assert cut(build_small(f"blick verb {zipf}", "blicker noun 4.5"), "blicker") == expected


def test_a_suffix_needs_a_base_of_its_category(build_small):
    dictionary = build_small("blick noun 5", "blickment noun 3", "frand verb 5", "frandment noun 3")
    assert [cut(dictionary, w) for w in ("blickment", "frandment")] == ["blickment", "frand-ment"]


def test_a_short_syllable_doubles_its_consonant(build_small):
    dictionary = build_small("zop verb 5", "zopper noun 3", "zoper noun 3")
    assert [cut(dictionary, word) for word in ("zopper", "zoper")] == ["zopp-er", "zoper"]


def test_a_name_is_no_compound(build_small):
    members = ("rain noun 5", "wood noun 5")
    assert cut(build_small(*members, "rainwood noun 3"), "rainwood") == "rain-wood"
    assert cut(build_small(*members, "Rainwood noun 3"), "rainwood") == "rainwood"


def test_a_new_row_adds_a_suffix(build_small, tables):
    words = ("peace noun 5", "peacenik noun 2 peaceniks")
    assert cut(build_small(*words, folder=tables), "peaceniks") == "peacenik-s"
    with (tables / "suffixes.tsv").open("a", encoding="utf-8") as file:
        file.write("-nik\tnoun\tnoun\t∅\t2\n")
    assert cut(build_small(*words, folder=tables), "peaceniks") == "peace-nik-s"


@pytest.mark.parametrize(
    ("table", "row", "problem"),
    [
        ("suffixes", "nik\tnoun\tnoun\t∅\t2", "must begin with its mark"),
        ("suffixes", "-nik\tnoun\tthing\t∅\t2", "`thing` under base must be one of"),
        ("suffixes", "-nik\tnoun\tnoun\ta>b>c\t2", "must be an ending"),
        ("prefixes", "mega\tnoun\t∅\t∅\t2", "must end in +"),
        ("spelling", "e\tx$\t\\1", "word does not fit stem"),
        ("elements", "middle\tbio", "must be one of"),
    ],
)
def test_a_mistake_in_a_table_is_named_by_its_line(table, row, problem, build_small, tables):
    path = tables / f"{table}.tsv"
    text = path.read_text(encoding="utf-8")
    path.write_text(text + row + "\n", encoding="utf-8")
    with pytest.raises(MorphtokError) as refusal:
        build_small(folder=tables)
    assert f"{table}.tsv, line {len(text.splitlines()) + 1}: " in str(refusal.value)
    assert problem in str(refusal.value)


def test_no_word_is_given_its_cuts_twice():
    tables = ("cuts", "false_friends", "names")
    texts = [(DATA / f"{table}.tsv").read_text(encoding="utf-8") for table in tables]
    lines = [line for text in texts for line in text.splitlines() if not line.startswith("#")]
    counts = Counter(marks.spell(" ".join(lines)).split())
    assert [word for word, count in counts.items() if count > 1] == []


def test_a_users_rows_win_and_relatives_inherit(build_small, tmp_path):
    table = tmp_path / "mine.tsv"
    table.write_text("nephrectomy\tnoun\tnephr-ectomy\nblicker\t\tblicker\ncorner\t\tcorn-er\n")
    words = ("blick verb 5", "blicker noun 3 blickers", "corner noun 5 corners")
    dictionary = build_small(*words, rows=read_user_table(str(table)))
    found = [cut(dictionary, word) for word in ("nephrectomies", "blickers", "corners")]
    assert found == ["nephr-ectomi-es", "blicker-s", "corn-er-s"]


@pytest.mark.parametrize(
    ("row", "problem"),
    [("cat\tgendered-noun", "is not a category"), ("кот\tnoun", "--language none")],
)
def test_a_users_mistake_is_named_by_its_line(row, problem, tmp_path):
    table = tmp_path / "mine.tsv"
    table.write_text(f"dog\tnoun\n{row}\n", encoding="utf-8")
    with pytest.raises(MorphtokError, match=f"mine.tsv, line 2: .*{problem}"):
        build(IndexOptions(lexicons=(str(table),)))


BUILD_A_SLICE = """
import hashlib
from morphtok_core.languages.english import DATA, word_lists
from morphtok_core.languages.english.build import generate
from morphtok_core.languages.english.lexicon import Lexicon

core = [paradigm for paradigm in word_lists._read_paradigms() if paradigm.lemma.startswith("l")]
lists = word_lists.WordLists(core, {}, {paradigm.lemma: 4.0 for paradigm in core})
dictionary = generate(Lexicon(lists, DATA), DATA)
print(dictionary.index.hash, hashlib.sha256(dictionary.analyses).hexdigest())
"""


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_the_order_of_sets():
    command = [sys.executable, "-c", BUILD_A_SLICE]
    first, second = (
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    )
    assert first == second
