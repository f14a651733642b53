import pytest

from morphtok_core import MorphtokError
from morphtok_core.tokenizer.wordlist import read_word_list


@pytest.mark.parametrize(
    "content",
    [
        "ice cream\nCafé\no'clock\n",
        "# My list\r\n\r\n  ice cream \r\ncafe\u0301\r\no'clock",
        "word\tpos\nice cream\tnoun\ncafé\tnoun\ncafé\tverb\no'clock\tadverb\n",
        'My list\nRank;Word\n1;"ice cream"\n2;café\n3;o\'clock\n',
        "ice cream, café, o'clock",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ordinary_lists_give_the_same_words(tmp_path, content, encoding):
    (tmp_path / "list").write_text(content, encoding, newline="")
    assert read_word_list(tmp_path / "list") == ("ice", "cream", "café", "o", "'clock")


@pytest.mark.parametrize(
    ("content", "cause"), [("1\n2\n", "holds no words"), ('a\n"b\nc\n', "quotation mark")]
)
def test_a_bad_list_is_named(tmp_path, content, cause):
    (tmp_path / "list.txt").write_text(content)
    with pytest.raises(MorphtokError, match=f"list.txt: .*{cause}"):
        read_word_list(tmp_path / "list.txt")
