"""The one generator: on a toy language, on a few real lists, with a table, and in a mix."""

import json
import random
import subprocess
import sys
from itertools import product
from pathlib import Path

import pyarrow as pa
import pytest

from morphtok_core import Tokenizer
from morphtok_core.evaluation.segmenting import cut_word
from morphtok_core.languages.catalogue import catalogue
from morphtok_core.languages.indexes import choose_index, load_dictionary
from morphtok_core.languages.induced.build import induce
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.user_index import FEWEST_EXAMPLES
from morphtok_core.tokenizer.counts import word_pieces
from morphtok_core.tokenizer.in_memory import learn, learn_in_memory
from morphtok_core.tokenizer.spec import VocabularySpec, VocabularyType
from morphtok_core.tokenizer.standalone import StandaloneTokenizer

pytestmark = pytest.mark.slow
# Model-labelled, in languages whose lists are short.
CUTS = {
    "id": "mem-baca ber-jalan buku-nya ke-bersih-an",
    "hi": "किताब-ें भारत-ीय असफल-ता",
    "fa": "کتاب-ها رفت-ند ایران-ی",
    "ka": "სახლ-ებ-ში წიგნ-ებ-ი",
}
MIX = ",".join([*CUTS, "es", "en", "ms"])
SYLLABLES = ["".join(letters) for letters in product("bdgkmnpstz", "aiou")]
_chance = random.Random(0)
STEMS = ["".join(_chance.choices(SYLLABLES, k=_chance.randint(2, 5))) for _ in range(3000)]


def cut(index, word):
    return "-".join(cut_word(index, word.replace("-", "")))


def rows_of(analyses):
    return "word,segmentation\n" + "".join(f"{a.replace('-', '')},{a}\n" for a in analyses)


def test_endings_suffixes_and_prefixes_are_found_and_carry_over_to_new_words():
    stems = STEMS[::2]
    lemmas = [*stems, *(stem + "lyx" for stem in stems[::2]), *("fre" + s for s in stems[::3])]
    endings = ["", "ler", "ve", "lerve", "ch", "lerch"]
    paradigms = {lemma: "".join(f" {lemma}{end}" for end in sorted(endings)) for lemma in lemmas}
    index = induce(paradigms, "").index
    for stem in (stems[6], STEMS[301]):  # The lists lack the second.
        wanted = [stem, f"{stem}-ler-ve", f"{stem}-lyx-ch", f"fre-{stem}-ler"]
        assert [cut(index, word) for word in wanted] == wanted


@pytest.mark.parametrize("code", CUTS)
def test_a_language_cuts_its_words(command, code):
    said = command("segment", "--language", code, CUTS[code].replace("-", ""))[1]
    assert said == CUTS[code].replace("-", " ##") + "\n"


def test_languages_in_several_scripts_build_alike_twice_and_round_trip():
    script = Path(__file__).parents[2] / "scripts/experiments/check_languages.py"
    said = subprocess.check_output([sys.executable, script, "ms", "fa", "hi"])
    assert [line.split()[0] for line in said.decode().splitlines()] == ["ms", "fa", "hi"]


def test_the_catalogue_has_simplemmas_languages_and_says_what_was_measured(command):
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    assert set(catalogue()) == set(SUPPORTED_LANGUAGES)
    rows = {
        line[:4].strip(): " ".join(line.split()) for line in command("languages")[1].split("\n")
    }
    assert rows["es"] == "es Spanish grammar yes cuts against gold words, a tiny model"
    assert rows["pt"] == "pt Portuguese induced yes not measured"
    assert rows["he"] == "he Hebrew induced no: cuts may not help not measured"
    assert "no: not detected" in rows["gv"]


@pytest.mark.parametrize("kind", [VocabularyType.MORPH, VocabularyType.COMPACT_MORPH])
def test_a_marked_tokenizer_carries_the_tagger_and_its_credits(kind, tmp_path):
    text = CUTS["ka"].replace("-", "")
    index = choose_index("ka", (), None)
    learn_in_memory(VocabularySpec(kind, 2000), index, pa.array([text])).save(tmp_path)
    tokenizer, other = Tokenizer.load(tmp_path), "სახლებთან წიგნით Casa 水"
    assert tokenizer.encoding.index.hash == index.hash
    assert tokenizer.decode(tokenizer.encode(other)) == other
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert StandaloneTokenizer(files).encode(other) == tokenizer.encode(other)
    assert json.loads(files["morphtok.json"])["format_version"] == 3
    assert b"The Georgian cuts" in files["NOTICE"] and b"Open Database License" in files["NOTICE"]


@pytest.mark.parametrize("language", ["id", "id,hi", "none"])
def test_rows_win_and_teach_other_words(table, language):
    """No Indonesian word is cut like these, and the last row goes against all the others."""
    nouns = [word for word in load_dictionary("id").sample_words()[::7] if len(word) > 5]
    analyses = [f"{word[:-1]}-{word[-1]}" for word in nouns]
    path = table(rows_of([*analyses[::2], "łó-dź", "p-erumahannya"]))
    index = choose_index(language, [path], None, portable=True)
    assert [cut(index, word) for word in ("łódź", "perumahannya")] == ["łó-dź", "p-erumahannya"]
    assert sum(cut(index, word) == word for word in analyses[1::2]) > 0.9 * len(analyses[1::2])


def test_with_no_language_only_enough_rows_for_a_portable_vocabulary_teach(command, table):
    def cut_new_word(rows, *flags):
        path = table(rows_of(f"{stem}-ler" for stem in STEMS[::7][:rows]))
        return command("segment", "--language", "none", "--lexicon", path, *flags, "bazuler")[1]

    spelt_out = " ##".join("bazuler") + "\n"
    assert cut_new_word(200, "--portable") == "bazu ##ler\n"
    assert cut_new_word(200) == cut_new_word(FEWEST_EXAMPLES - 1, "--portable") == spelt_out


def test_a_mix_gives_each_word_to_its_language_and_none_to_a_stranger(command, tmp_path):
    assert command("index", "--language", MIX, "--out", tmp_path)[0] == 0
    index = Dictionary.read(tmp_path).index
    wanted = [*" ".join(CUTS.values()).split(), "lav-á-ba-mos", "book-keep-er"]
    words = [analysis.replace("-", "") for analysis in wanted]
    assert [cut(index, word) for word in words] == wanted
    compiled = word_pieces(index, [*words, "水車小屋", "книгами", "xqzjwkx"]).to_pylist()
    assert ["-".join(row).replace("##", "") for row in compiled] == [*wanted, "", "", ""]
    assert all(catalogue()[code].name in index.notice for code in MIX.split(","))


def test_a_portable_vocabulary_holds_any_mix_and_a_plain_one_refuses_it(command, write, tmp_path):
    text = " ".join(CUTS.values()).replace("-", "") + " Łódź, 水車."
    tokenizer = learn([text], 600, MIX)
    assert tokenizer.decode(tokenizer.encode(text.upper())) == text.upper()

    command("index", "--language", MIX, "--out", tmp_path / "index")
    places = ["--input", write("text.txt", text), "--out", tmp_path / "out"]
    for flags in (["--language", MIX], ["--index", tmp_path / "index", "--compact"]):
        code, _, said = command("run", *places, *flags)
        assert code == 1 and "--portable" in said and not (tmp_path / "out").exists()
