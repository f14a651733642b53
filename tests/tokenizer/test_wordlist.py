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
    ("content", "words"),
    [
        ("Rank,Term,Count\n1,the,500\n", "the"),
        ("Puesto;Elemento;Veces\n1;de;1.234,5\n2;la;900\n", "de la"),
        ("Top words,2024\n\nRank,Term\n1,the\n2,of\n", "the of"),
        ("1\tthe\t500\n2\tword\t90\n3\tof\t80\n", "the word of"),
        ("#,Item,Type\n1,cat,noun\n2,run,verb\n", "cat run"),
        ("cat, dog, fish\nred, green, blue\n", "cat dog fish red green blue"),
        ("cat, dog,\nred\n", "cat dog red"),
        ("cat, word, dog", "cat word dog"),
        ("a,an\ncat\ndog\n", "a an cat dog"),
        ("cat,noun\nword,noun\ndog,noun\n", "cat word dog"),
        ("word,noun\nrun,verb\n", "word run"),
        ("cat;pet\nword;other\ndog;pet\nterm;other\n", "cat word dog term"),
        ("cat,N/A\ndog,80\n", "cat dog"),
        ("cat,noun,many\nrun,verb,80\n", "cat run"),
        ("noun,cat\nverb,run\n", "cat run"),
        ("word,90\ncat,80\n", "word cat"),
        ("cat,a small animal\ndog,a loud animal\n", "cat dog"),
        ("cat\tgato\nword\tpalabra\ndog\tperro\n", "cat word dog"),
        ("Source:,a school\nword,note\ncat,pet\nword,note\ndog,loud\n", "cat dog"),
    ],
)
def test_the_words_of_a_table(tmp_path, content, words):
    (tmp_path / "list").write_text(content)
    assert read_word_list(tmp_path / "list") == tuple(words.split())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1\n2\n", "holds no words"),
        ("rank,word\n", "holds no words"),
        ('a\n"b\nc\n', "line 2: a quotation mark"),
        ("cat,dog,fish\nred,green,blue\n", "several columns, such as `cat` and `dog`"),
        ("cat, gato\ndog, perro\n", "several columns"),
        ("Rank,English,Spanish\n1,cat,gato\n2,dog,perro\n", "several columns"),
    ],
)
def test_a_bad_list_is_named(tmp_path, content, cause):
    (tmp_path / "list.txt").write_text(content)
    with pytest.raises(MorphtokError, match=f"list.txt.*{cause}"):
        read_word_list(tmp_path / "list.txt")
