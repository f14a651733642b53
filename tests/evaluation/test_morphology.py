"""The paper's measures, on gold data small enough to score on paper."""

import json

import pyarrow as pa
import pytest
import sentencepiece
import tokenizers
from click.testing import CliRunner

from morphtok_core import sample
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation import morphology
from morphtok_core.evaluation.gold import read_gold
from morphtok_core.evaluation.subjects import Subject, load_subject
from morphtok_core.languages.spanish.build import build_dictionary
from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.tokenizer.learners import CountTables, VocabularySpec, build_tokenizer
from morphtok_core.tokenizer.spec import VocabularyType
from morphtok_jobs.cli.morphology import evaluate, segment

FILES = {
    "words.json": [
        ["casas", {"NOUN": ["casa", "##s"], "VERB": ["cas", "##a", "##s"]}],
        ["descasar", {"VERB": ["des", "##cas", "##ar"]}],
        ["mesa", {"NOUN": ["mesa"]}],
        ["gatos", {"NOUN": ["gat", "##o", "##s"]}],
        ["lunas", {"NOUN": ["luna", "##s"]}],
    ],
    "morphemes.json": {"prefixes": ["des", "re"], "suffixes": ["##s"], "stems": ["cas", "zzz"]},
    "pairs.json": {"clitics": [["Cásate", "##te"], ["casarlo", "##lo"]]},
}
CUTS = ["cas a s", "descasar", "me sa", "ga to s", "lun as", "cásate", "casar lo"]
VOCABULARY = frozenset(["des", "##cas", "luna", "##s"])


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold").mkdir()
    for name, content in FILES.items():
        (tmp_path / "gold" / name).write_text(json.dumps(content))
    rows = "casar\tcasé\tV\ncasar\tcasuve\tV\ncasarse\tme caso\tV\n"
    (tmp_path / "gold" / "verbs.tsv").write_text(rows, "utf-8")
    return str(tmp_path / "gold")


@pytest.fixture
def scores(gold):
    cuts = {pieces.replace(" ", ""): pieces.split() for pieces in CUTS}
    subject = Subject("table", lambda word: cuts[word.lower()], VOCABULARY)
    return morphology.score(subject, read_gold([gold]))


@pytest.fixture(scope="module")
def index():
    lemmas = [Lemma("casa", "noun"), Lemma("casar", "verb"), Lemma("mesa", "noun")]
    return build_dictionary(lemmas, {}).index


def test_any_listed_analysis_counts(scores):
    assert scores["accuracy"] == pytest.approx(1 / 5)
    # Cuts agreed: 2 + 0 + 0 + 1 + 0. Made: 2 + 0 + 1 + 2 + 1. In the gold: 2 + 2 + 0 + 2 + 1.
    assert scores["boundaries"] == {"precision": 3 / 6, "recall": 3 / 7, "f1": 6 / 13}


def test_each_error_has_its_type(scores):
    assert {kind: [e["word"] for e in errors] for kind, errors in scores["errors"].items()} == {
        "undersegmented": ["descasar"],
        "oversegmented": ["mesa"],
        "morpheme_missing": ["gatos"],
        "morpheme_unused": ["lunas"],
    }


def test_relevance_is_the_share_of_morphemes_in_the_vocabulary(scores):
    assert scores["relevance"] == {"prefixes": 0.5, "suffixes": 1, "stems": 0.5, "total": 3 / 5}


def test_pairs_come_from_their_file_or_else_from_the_gold_words(scores):
    assert scores["coherence"]["clitics"] == {"one_token": 0.5, "own_token": 0.5, "split": 0}
    assert scores["coherence"]["prefixes"] == {"one_token": 1, "own_token": 0, "split": 0}
    assert scores["coherence"]["stems"] == {"one_token": 0.25, "own_token": 0, "split": 0.75}


def table_scores(tmp_path, rows, cuts):
    (tmp_path / "rows.tsv").write_text("\n".join(rows).replace(" ", "\t"), "utf-8")
    known = {pieces.replace(" ", ""): pieces.split() for pieces in cuts}
    subject = Subject("table", lambda word: known.get(word, list(word)), VOCABULARY)
    return morphology.score(subject, read_gold([str(tmp_path / "rows.tsv")]))


def test_a_table_of_cuts_is_scored_like_the_gold_words(tmp_path):
    rows = ["sugar sugar", "unkindly un-kind-ly", "Walked Walk-ed"]  # `sugar` is no infinitive.
    scores = table_scores(tmp_path, rows, ["sugar", "unkind ly", "walk ed"])
    assert scores["accuracy"] == pytest.approx(2 / 3)
    assert scores["boundaries"] == {"precision": 1, "recall": 2 / 3, "f1": 4 / 5}
    assert "coherence" not in scores


def test_a_capital_with_no_lower_case_of_its_own_is_kept_as_an_index_keeps_it(tmp_path):
    (tmp_path / "rows.tsv").write_text("İZLER\tİZ-LER\n", encoding="utf-8")
    assert read_gold([str(tmp_path)]).segmentations == [("İzler", [["İz", "ler"]])]


def test_an_affix_is_cut_on_either_side_of_a_theme_vowel_but_not_by_spelling_out(tmp_path):
    rows = ["lavador dor suffix", "secador ador suffix", "rehacer re prefix"]
    rows += ["releer re prefix", "Zurdez EZ Suffix", "cantor or suffix"]
    cuts = ["lav ador", "seca dor", "re hac er", "rele er", "can tor"]
    scores = table_scores(tmp_path, rows, cuts)["derivations"]
    assert (scores["affix_cut"], scores["spelt_out"]) == (3 / 6, 1 / 6)
    assert [error["word"] for error in scores["errors"]] == ["releer", "zurdez", "cantor"]


@pytest.mark.parametrize(
    "rows",
    [
        ["cats cat-s", "", "ponies pony-s", "dogs dog-s"],
        ["cats cat-s", "", "oxen ox--en"],
        ["cantar canté V;PST", "", "comer V;PST comí"],
        ["cantar canté", "", "comer com+er"],
        ["rehacer re prefix", "", "releer re suffix"],
        ["rehacer re prefix", "", "cats cat-s", "releer re prefix"],
    ],
)
def test_a_row_that_does_not_fit_its_table_is_refused_by_line(tmp_path, rows):
    with pytest.raises(MorphtokError, match=r"rows\.tsv: .* See line 3"):
        table_scores(tmp_path, rows, [])


@pytest.mark.parametrize("row", ["cats,cat-s", '# mine\r\n"cats";"cat-s"\r\n;\r\n'])
def test_a_gold_table_is_read_as_spreadsheets_save_it(tmp_path, row):
    (tmp_path / "a.csv").write_text(row)
    assert read_gold([str(tmp_path / "a.csv")]).segmentations == [("cats", [["cat", "s"]])]


def test_no_file_of_a_gold_folder_is_lost_in_silence(tmp_path, caplog):
    for word in ("da", "di"):
        (tmp_path / f"{word}.json").write_text(json.dumps({"stems": [word]}))
        (tmp_path / f"{word}lo.json").write_text(json.dumps({"clitics": [[f"{word}lo", "##lo"]]}))
    (tmp_path / "more.csv").write_text("cats,cat-s")
    gold = read_gold([str(tmp_path)])
    assert gold.morphemes == {"stems": ["da", "di"]}
    assert gold.pairs == {"clitics": [("dalo", "##lo"), ("dilo", "##lo")]}
    assert "by name: more.csv" in caplog.text


@pytest.mark.parametrize(
    "text", ["", "[1, 2", '[["casa", {"NOUN": []}]]', '{"stems": 3}', "one column"]
)
def test_a_file_that_is_not_gold_data_is_named(tmp_path, text):
    (tmp_path / "odd.json").write_text(text)
    with pytest.raises(MorphtokError, match=r"odd\.json: "):
        read_gold([str(tmp_path)])


@pytest.mark.parametrize("name", ["tokenizer.json", "spiece.model"])
def test_a_file_that_is_not_a_tokenizer_is_named(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(MorphtokError, match=f"{name}: is not a"):
        load_subject(str(tmp_path / name))


@pytest.mark.parametrize("style", ["wordpiece", "bytes", "metaspace"])
def test_a_hugging_face_tokenizer_is_read_in_its_own_notation(tmp_path, style):
    tokens, pre_tokenizer = {
        "wordpiece": (["niñ", "##o"], tokenizers.pre_tokenizers.Whitespace()),
        "bytes": (["ĠniÃ±", "o"], tokenizers.pre_tokenizers.ByteLevel()),
        "metaspace": (["▁niñ", "o"], tokenizers.pre_tokenizers.Metaspace()),
    }[style]
    if style == "wordpiece":
        model = tokenizers.models.WordPiece({token: n for n, token in enumerate(tokens)})
    else:
        model = tokenizers.models.Unigram([(token, -1.0) for token in tokens], unk_id=1)
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    subject = load_subject(str(tmp_path / "tokenizer.json"))
    assert (subject.cut("niño"), subject.vocabulary) == (["niñ", "o"], {"niñ", "##o"})


def test_a_sentencepiece_model_is_cut_where_it_cuts(tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter("\n".join(sample.documents("es")).split("\n")),
        model_prefix=tmp_path / "es",
        vocab_size=300,
        minloglevel=2,
    )
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "es.model"))
    own = model.encode("montañas", out_type=str)
    subject = load_subject(str(tmp_path / "es.model"))
    assert subject.cut("montañas") == " ".join(own).replace("▁", "").split() != ["montañas"]
    assert "de" in subject.vocabulary


def test_evaluate_scores_the_segmenter_beside_a_saved_tokenizer(gold, index, tmp_path):
    Dictionary(index, b"", {}).save(tmp_path / "index")
    pieces = pa.table({"piece": ["casa", "##s"]})
    tables = CountTables(pieces, pa.table({"word": pa.array([], pa.string())}), pieces)
    build_tokenizer(VocabularySpec(VocabularyType.MORPH, None), tables, index).save(
        tmp_path / "ours"
    )
    (tmp_path / "text.txt").write_text("Casas, casitas y Madrid: qwx.")
    ours = str(tmp_path / "ours")
    arguments = [gold, "--index", tmp_path / "index", "--tokenizer", ours]
    arguments += ["--input", tmp_path / "text.txt"]

    def run(command, *arguments):
        return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout

    results = json.loads(run(evaluate, *arguments, "--json"))
    for name, accuracy in (("segmenter", 4 / 5), (ours, 3 / 5)):  # Its vocabulary lacks `gat`.
        assert results["tokenizers"][name]["accuracy"] == pytest.approx(accuracy)
        assert results["tokenizers"][name]["coherence"]["clitics"]["own_token"] == 1
    assert results["root_ceiling"] == 0.5
    assert results["conjugation"] == {"forms": 2, "produced": 0.5}
    shares = {"words": 5, "index": 0.4, "rule": 0.2, "name": 0.2, "fallback": 0.2}
    assert results["running_words"] == shares

    table = [line.split() for line in run(evaluate, *arguments, "--errors").splitlines()]
    assert ["Accuracy", "on", "5", "words", "80.0%", "60.0%"] in table
    assert ["l", "##u", "##n", "##a", "##s", "(gold:", "luna", "##s)"] in table
    assert run(segment, "--tokenizer", ours, "casitas") == "cas ##it ##a ##s\n"
