import pytest

from morphtok_core.errors import MorphtokError
from morphtok_core.textio.files import read_text

TEXT = "# ¿Términos?\nniño\ncorazón\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_way_of_saving_gives_the_same_text(write, encoding, line_end):
    assert read_text(write("a.txt", TEXT.replace("\n", line_end).encode(encoding))) == TEXT


@pytest.mark.parametrize(
    "data",
    [
        "a\nniño corazón".encode("mac-roman"),
        "a\nniño corazón".encode("cp850"),
        "a\ncomió\n".encode("mac-roman"),
        "a\naquí".encode("cp850"),
        "a\nпривет".encode("cp1251"),
        "a\n日本語".encode("cp932"),
        "niño\n".encode() + "corazón".encode("cp1252"),
    ],
)
def test_other_encodings_are_refused_rather_than_garbled(write, data):
    with pytest.raises(MorphtokError, match=r"a\.txt, line 2: is not UTF-8"):
        read_text(write("a.txt", data))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MorphtokError, match=r"a\.txt: no such file"):
        read_text(tmp_path / "a.txt")
