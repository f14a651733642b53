"""Baselines in the report, on shards that are written here without Spark."""

import json
from html.parser import HTMLParser
from string import ascii_letters

import numpy as np
import pyarrow as pa
import pytest
import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.evaluation import boundaries as judge
from morphtok_core.evaluation.baselines import Baseline, find_loss, open_baseline, probe_loss
from morphtok_core.evaluation.boundaries import Boundaries
from morphtok_core.evaluation.coverage import count_chunks
from morphtok_core.evaluation.excerpts import read_cross_section
from morphtok_core.evaluation.report import save_report
from morphtok_core.morphology.index import Entry, Index, cuts_of
from morphtok_core.shards import manifest as manifests
from morphtok_core.shards.documents import ROW, Documents
from morphtok_core.shards.formats import find_format
from morphtok_core.shards.writer import ShardWriter, staged_path
from morphtok_core.tokenizer.encoding import Role
from morphtok_core.tokenizer.learners import CountTables, VocabularySpec, build_tokenizer
from morphtok_core.tokenizer.sources import open_tokenizer
from morphtok_core.tokenizer.spec import VocabularyType

WORDS = ["cas-a", "gat-o", "niñ-o"]
INDEX = Index.from_entries([Entry(w.replace("-", ""), cuts_of(w.split("-")), 2) for w in WORDS], [])
NO_BAR = " It has no error bar, since a source has only one measured document."
HTML = '</span><script>alert(1)</script>"><img/src=x>{{7*7}}&amp;'


@pytest.fixture(scope="module")
def ours():
    table = pa.table({"piece": ["cas", "gat", "niñ", "##a", "##o"]})
    tables = CountTables(table, pa.table({"word": []}), table)
    return build_tokenizer(VocabularySpec(VocabularyType.MORPH, None), tables, INDEX)


@pytest.fixture(autouse=True)
def chosen(monkeypatch):
    """Stand in for the built-in indexes, which are slow to build, and list what was asked for."""
    asked, choose = [], judge.choose_index

    def choose_index(language, lexicons, index, portable=False):
        asked.append(language)
        return choose(language, lexicons, index) if index or lexicons else INDEX

    monkeypatch.setattr(judge, "choose_index", choose_index)
    return asked


@pytest.fixture
def save(tmp_path):
    def save(model, name):
        model.save(path := str(tmp_path / name))
        return path

    return save


@pytest.fixture
def bytewise(save):
    """A token for each byte, and for each of `added`. It has no special token."""

    def open_it(*added):
        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        model = tokenizers.Tokenizer(models.BPE({byte: n for n, byte in enumerate(alphabet)}, []))
        model.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        model.decoder = decoders.ByteLevel()
        model.add_tokens(list(added))
        return open_baseline(save(model, "bytes.json"))._replace(name="bytes")

    return open_it


@pytest.fixture
def bert(save):
    def save_it(lowercase=True):
        names = ["[UNK]", "[SEP]", ",", "'", "ca", "##sa", "gat", *ascii_letters]
        names += [f"##{letter}" for letter in ascii_letters]
        model = tokenizers.Tokenizer(models.WordPiece({name: n for n, name in enumerate(names)}))
        model.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
        model.pre_tokenizer, model.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        model.add_special_tokens(names[:2])
        return save(model, "BERT.JSON")

    return save_it


@pytest.fixture
def write(tmp_path):
    """Write shards of a list of texts for each source, and return their manifest."""

    def write(tokenizer, train, val):
        shard_format = find_format("datatrove", tokenizer.name, 2)
        writer = ShardWriter(str(tmp_path), "staged", shard_format, np.arange(len(train)))

        def part(name, sources):
            texts = [text for source in sources for text in source]
            ids, offsets = tokenizer.encode_batch(texts, add_eos=True)
            rows = np.zeros(len(texts), ROW)
            rows["tokens"], rows["text_bytes"] = np.diff(offsets), [len(t.encode()) for t in texts]
            rows["file"] = np.repeat(np.arange(len(sources)), list(map(len, sources)))
            return manifests.Part.of(writer.write(name, [Documents(rows, ids)] if texts else []))

        file = {"path": "", "url": "", "size": 0, "stamp": ""}
        counts = dict.fromkeys(["read", "written", "repeated", "repaired"], 1)
        counts |= {key: {} for key in ("filtered", "skipped", "damaged_files", "passed_over")}
        return manifests.Manifest.model_construct(
            shard_format="datatrove",
            token_bytes=2,
            tokenizer=tokenizer,
            settings={},
            sources=[f"source-{n + 1}" for n in range(len(train))],
            inputs=[manifests.InputEntry(source=n, **file) for n in range(len(train))],
            records=manifests.Records(skipped_records=[], **counts),
            train=part("train/0", train),
            val=part("val/0", val),
        ).read_from(lambda path: str(tmp_path / staged_path("staged", path)))

    return write


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.titles, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.titles.add(dict(attributes).get("title"))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(tmp_path):
    def report(tokenizer, manifest, *baselines):
        save_report(tmp_path, tokenizer, manifest, None, baselines)
        figures = json.loads((tmp_path / "report.json").read_text())
        return figures.get("comparison", figures), Page((tmp_path / "report.html").read_text())

    return report


def test_figures_can_be_checked_on_paper(ours, write, report, bytewise):
    manifest = write(ours, [["casa gato"] * 10], [["gato casa"]])
    comparison, page = report(ours, manifest, bytewise())
    (source,) = comparison["sources"]
    assert (source["held_out"], source["sampled"], source["words"]) == (True, False, 2)
    keys = ("tokens_per_word", "bytes_per_token", "cuts", "boundary_share", "training_tokens")
    assert [[row[key] for key in keys] for row in source["tokenizers"]] == [
        [2, 9 / 4, 2, 1, 50],  # gat o cas a, and an end-of-text for each of ten documents
        [4.5, 1, 6, 2 / 6, 100],
    ]
    assert [entry["vocab_size"] for entry in comparison["tokenizers"]] == [ours.vocab_size, 256]
    assert comparison["verdicts"] == [
        "For this corpus and mix, this tokenizer needs 50.0% fewer training tokens than bytes: "
        "50 against about 100. It has no error bar, since a source has only one measured document."
    ]
    for row in source["tokenizers"]:
        assert "".join(token["text"] for token in row["passages"][0]) == "gato casa"
    assert comparison["verdicts"][0] in page.text
    assert "This tokenizer was learnt from that index" in page.text


def test_the_verdict_follows_the_mix_and_admits_a_loss(ours, write, report, bytewise):
    def verdict(houses, cats, baseline):
        manifest = write(ours, [["casa"] * houses, ["gato"] * cats], [["casa"], ["gato"]])
        return (
            report(ours, manifest, baseline)[0]["verdicts"][0]
            .partition("needs ")[2]
            .replace(NO_BAR, "")
        )

    assert verdict(9, 1, bytewise("casa")) == (
        "30.4% more training tokens than bytes: 30 against about 23. "
        "But it needs 40.0% fewer on source 2."
    )
    assert verdict(1, 9, bytewise("casa")) == (
        "36.2% fewer training tokens than bytes: 30 against about 47. "
        "But it needs 50.0% more on source 1."
    )
    tie = verdict(1, 9, Baseline("itself", ours))
    assert tie == "as many training tokens as itself: 30 against about 30."


def test_a_verdict_has_an_error_bar_and_admits_chance(ours, write, report, bytewise):
    """Ours are 2 and 2 tokens, and theirs 1 and 4: a ratio of 1.25, with an error of 0.75."""
    manifest = write(ours, [["casa"] * 100], [["casa", "gato"]])
    comparison, _ = report(ours, manifest, bytewise("casa"))
    assert [row["training_tokens_error"] for row in comparison["tokenizers"]] == [0, 225]
    assert comparison["verdicts"][0].endswith(
        "14.3% fewer training tokens than bytes (± 55.2%): 300 against about 350. "
        "That is within two standard errors, so it may be chance."
    )


def test_sources_without_held_out_text_or_words(ours, write, report, bytewise):
    manifest = write(ours, [["casa"], ["1 + 1"], [], ["the cat"]], [["gato"], [], [], ["a dog"]])
    comparison, page = report(ours, manifest, bytewise())
    assert [len(source["tokenizers"]) for source in comparison["sources"]] == [2, 2, 0, 2]
    assert comparison["sources"][1]["tokenizers"][0]["tokens_per_word"] is None
    assert "no held-out text of source-2, so" in comparison["verdicts"][1]
    assert page.text.count("training text, because it has no held-out text") == 1
    assert page.text.count("The shards hold no text of this source") == 1
    assert page.text.count("lists only 0.0% of these words") == 1


def test_a_baseline_that_loses_text_is_marked(ours, write, report, bert):
    manifest = write(ours, [["casa"]], [["Casa\nniño 北", "gato"]])
    comparison, page = report(ours, manifest, open_baseline(bert()))
    lost = "capitals, accents, line breaks and rare characters"
    assert comparison["verdicts"][0].endswith(f"loses {lost}, so its count flatters it.")
    assert f"Loses {lost}, in 1 of 2 texts" in page.text
    assert comparison["tokenizers"][0]["loses"] == []


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (" Casa gato\n", []),
        ("Casa  gato", ["spacing"]),
        ("casa,gato", ["spacing"]),
        ("Niño", ["rare characters"]),  # The capital goes only because the word is unknown.
    ],
)
def test_a_loss_is_named_by_its_cause(bert, text, kinds):
    cased = open_baseline(bert(lowercase=False)).tokenizer
    assert find_loss(cased, [text], cased.encode_batch([text])) == (len(kinds), kinds)


def test_our_own_losses_are_said(ours, write, report, bert, bytewise):
    lossy = open_tokenizer(bert(), "[SEP]")
    comparison, page = report(lossy, write(lossy, [["Casa"]], [["Gato"]]), bytewise())
    assert comparison["verdicts"][1].startswith("This tokenizer loses capitals, accents")
    assert "not on the original text" in page.text
    assert "This tokenizer was not learnt from it" in page.text
    assert probe_loss(ours) == probe_loss(bytewise().tokenizer) == []


def test_cuts_are_placed_whatever_a_tokenizer_does_to_the_text(ours, bert, bytewise):
    boundaries = Boundaries(INDEX, count_chunks(["Casa niño, gato gato unknown"], verbatim=True))
    assert boundaries.count_cuts(ours) == (4, 4)
    assert boundaries.count_cuts(bytewise().tokenizer) == (12, 4)  # The ñ is two tokens.
    # ca sa, n i n o, and gat o twice
    assert boundaries.count_cuts(open_baseline(bert()).tokenizer) == (6, 3)
    # C a sa, and no cut in the unknown niño
    assert boundaries.count_cuts(open_baseline(bert(lowercase=False)).tokenizer) == (4, 2)


def test_names_and_tokens_stay_text(ours, write, report, bytewise):
    manifest = write(ours, [["casa"]], [[f"casa {HTML}"]])
    manifest.sources = [f"<u>{HTML}"]
    _, page = report(ours, manifest, bytewise(HTML)._replace(name=f"<s>{HTML}"))
    assert not page.tags & {"script", "img", "u", "s"}
    assert HTML in page.titles
    assert f"than <s>{HTML}: " in page.text
    assert f"Source 1 <u>{HTML}" in page.text


def test_a_sample_is_bounded_and_weighs_documents_by_length(ours, write, tmp_path):
    book, note = " ".join(["casa"] * 40_000), " ".join(["gato"] * 10)
    manifest = write(ours, [["casa"], ["casa"]], [[note] * 500 + [book] + [note] * 500, ["niño"]])
    section = read_cross_section(tmp_path, manifest, ours, 0, 20_000)
    text = " ".join(section.texts)
    assert section.sampled
    assert len(ours.encode(text)) == pytest.approx(20_000, rel=0.1)
    assert text.count("casa") / text.count("gato") == pytest.approx(4, rel=0.1)
    assert (
        len({n for n, part in zip(section.documents, section.texts, strict=True) if "casa" in part})
        == 1
    )
    assert read_cross_section(tmp_path, manifest, ours, 1, 20_000) == (
        True,
        False,
        ["niño"],
        1,
        [0],
    )


def test_the_judge_of_a_tokenizer_that_carries_no_index(bytewise, chosen, tmp_path, caplog):
    def choose(kind, texts=(), **settings):
        tokenizer = Tokenizer(bytewise().tokenizer.encoding)
        tokenizer.kind = kind
        keys = settings | ({"kind": kind} if settings else {})
        found = judge.choose_judge(tokenizer, keys, list(texts))
        return found.name, found.taught, chosen[-1]

    both = "the built-in Spanish and English index"
    assert choose("morph", portable=True) == ("the built-in Spanish index", True, None)
    assert choose("morph", language="en") == ("the built-in English index", True, "en")
    assert choose("bpe", language="en") == ("the built-in English index", False, "en")
    assert choose("word", index=None) == (both, False, "es,en")
    assert choose("morph") == (both, None, "es,en")  # from --tokenizer
    assert choose("morph", index=str(tmp_path / "gone")) == (both, None, "es,en")
    assert "gone" in caplog.text
    german = ["Die Mühle steht am Fluss, und das Wasser kommt aus den Bergen. Sie ist sehr alt."]
    assert choose("word", german, index=None) == ("the built-in German index", False, "de")


def test_no_token_passes_for_a_missing_end_of_text(bytewise):
    assert Role.SPECIAL not in bytewise().tokenizer.encoding.roles


def test_a_baseline_that_cannot_serve_is_refused_at_once(save, tmp_path):
    words = save(tokenizers.Tokenizer(models.WordLevel({"casa": 0}, "[UNK]")), "words.json")
    empty = save(tokenizers.Tokenizer(models.BPE()), "empty.json")
    for name, problem in [
        (words, r"words.json: .*cannot encode"),
        (empty, "empty.json: has no tokens"),
        (str(tmp_path), "no tokenizer here"),
        (" ", "is blank"),
    ]:
        with pytest.raises(MorphtokError, match=problem):
            open_baseline(name)


def test_shares_are_shown_only_if_they_were_asked_for(ours, write, report):
    manifest = write(ours, [["casa"], ["gato"]], [[], []])
    figures, page = report(ours, manifest)
    assert "share" not in figures["sources"][0]
    assert "Epochs" not in page.text
    shares = [(0.3, 0.304, 2.5), (0.7, 0.696, 0.125)]
    manifest.shares = [manifests.Share(asked=a, reached=r, epochs=e) for a, r, e in shares]
    manifest.records.filtered = {"share": 7, "duplicate in source 1": 3}
    figures, page = report(ours, manifest)
    assert figures["sources"][0]["share"] == {"asked": 0.3, "reached": 0.304, "epochs": 2.5}
    text = " ".join(page.text.split())
    assert "source-1 (on training text) 30.0% 30.4% 2.50" in text
    assert "Filtered: beyond its source's share7 Filtered: duplicate in source 13" in text
    assert "Further copies, to reach a share" in text
