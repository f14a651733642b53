"""report.html and report.json, for each way of coming by a tokenizer."""

import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from morphtok_core import Tokenizer, sample
from morphtok_jobs.output.folder import hold_output
from morphtok_jobs.pipeline.report import open_baselines, read_verdicts, update_report
from morphtok_jobs.vocab.built import read_built

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
HOSTILE = '</span><script>alert("x")</script><img src=x onerror=alert(1)> {{ 7*7 }} \x00 &amp;'


class Page(HTMLParser):
    def __init__(self, out):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed((out / "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def corpus(tmp_path):
    return sample.write_sample(tmp_path / "sample")


@pytest.fixture
def run(morphtok, tmp_path):
    def run(source, *flags):
        out = tmp_path / "out"
        outcome = morphtok("run", "--input", source, "--out", out, *flags)
        assert outcome.code == 0, outcome.stderr
        return json.loads((out / "report.json").read_text()), Page(out)

    return run


def test_figures_agree_with_the_shards(run, morphtok, corpus, small_index, tmp_path):
    flags = ["--index", small_index, "--vocab-size", 2000, "--val-fraction", 0.2]
    report, page = run(corpus["es"], *flags)
    out, measured, val = tmp_path / "out", report["measured"], report["val"]
    assert (measured["held_out"], measured["sampled"]) == (True, False)
    assert measured["tokens"] == val["tokens"] - val["documents"]  # less the end-of-text tokens
    curve = {point["size"]: point["tokens"] for point in report["curve"]}
    assert curve[report["tokenizer"]["vocab_size"]] == measured["tokens"]
    assert 0 < measured["index_share"] < 1
    lengths = np.diff(Tokenizer.load(out).encode_batch(sample.documents("es"), add_eos=True)[1])
    assert report["document_lengths"]["longest"] == lengths.max()
    assert sum(report["document_lengths"]["histogram"]["counts"]) == len(lengths)
    for shown in report["samples"]:
        text = "".join(token["text"] for token in shown["tokens"])
        assert any(document.startswith(text) for document in sample.documents("es"))
    assert f"{measured['word_coverage']:.1%}word coverage" in page.text
    assert "Commonest morphemes" in page.text
    assert all(link.startswith("#") for link in page.links)

    html = (out / "report.html").read_bytes()
    (out / "report.html").unlink()
    assert morphtok("report", out).code == 0
    assert (out / "report.html").read_bytes() == html


def test_corpus_text_stays_text_and_no_validation_is_said(run, tmp_path):
    source = tmp_path / "<i><u>$x$.jsonl"
    source.write_text(json.dumps({"text": HOSTILE}) + '\n{"text": ""}\n')
    report, page = run(source, "--kind", "word", "--val-fraction", 0)
    assert not page.tags & {"script", "img", "u"}
    assert HOSTILE.replace("\x00", "␀") in page.text.replace("◆", "")
    assert not report["measured"]["held_out"]
    assert "there are no validation documents" in page.text
    assert f"{source}, line 2: empty text" in page.text


def test_a_text_with_no_words(run, tmp_path):
    (tmp_path / "in.txt").write_text("1 + 1")
    report, _ = run(tmp_path / "in.txt", "--kind", "word")
    assert (report["measured"]["words"], report["warnings"]) == (0, [])


def test_bpe_goes_through_the_same_job(run, decoded, corpus, tmp_path):
    report, page = run(corpus["en"], "--kind", "bpe", "--vocab-size", 1200, "--val-fraction", 0.2)
    out, val = tmp_path / "out", report["val"]
    assert sorted(decoded(out) + decoded(out, "val")) == sorted(sample.documents("en"))
    assert report["measured"]["tokens"] == val["tokens"] - val["documents"]
    assert (report["curve"], report["warnings"]) == ([], [])
    assert "the" in dict(report["commonest"]["morphemes"])
    assert "words in one token" in page.text

    assessment, coverage = read_built(out).assessment, out / "counts" / "coverage.json"
    as_released = json.loads(coverage.read_text())
    del as_released["assessment"]["sampled"], as_released["assessment"]["commonest"]["subwords"]
    coverage.write_text(json.dumps(as_released))
    assert read_built(out).assessment == assessment
    assert assessment.summary().endswith("are one token.")
    assert not read_built(RELEASED / "word").assessment.sampled


def test_a_given_tokenizer_is_measured_on_this_corpus(run, corpus, tmp_path):
    english, _ = run(corpus["en"], "--kind", "word", "--val-fraction", 0.2)
    given = ["--tokenizer", tmp_path / "out", "--overwrite"]
    spanish, page = run(corpus["es"], *given, "--val-fraction", 0.2)
    assert spanish["tokenizer"] == english["tokenizer"]
    assert spanish["measured"]["sampled"]
    assert spanish["measured"]["tokens"] == spanish["val"]["tokens"] - spanish["val"]["documents"]
    assert "que" in dict(spanish["commonest"]["unknown_words"])
    assert spanish["warnings"][0] in page.text


def test_the_fair_baseline_comes_first_and_words_are_listed_as_written(
    run, morphtok, corpus, tmp_path
):
    flags = ["--kind", "word", "--portable", "--vocab-size", 1500, "--val-fraction", 0.2]
    report, page = run(corpus["es"], *flags, "--baseline", RELEASED / "word", "--baseline", "bpe")
    ours, fair, other = report["comparison"]["tokenizers"]
    assert (fair["name"], fair["vocab_size"], fair["loses"]) == ("bpe", 1500, [])
    assert ours["training_tokens"] / 2 < fair["training_tokens"] < other["training_tokens"] / 2
    assert 0 < fair["training_tokens_error"] < 0.02 * fair["training_tokens"]
    assert "learnt from the same counts (± " in page.text

    tokenizer = Tokenizer.load(tmp_path / "out")
    whole, cut = (dict(report["commonest"][key]) for key in ("morphemes", "unknown_words"))
    assert {len(tokenizer.encode(f" {word}")) for word in whole} == {1}
    assert min(len(tokenizer.encode(f" {word}")) for word in cut) > 1
    assert any(word.istitle() for word in whole | cut)

    given = ["--tokenizer", tmp_path / "out", "--out", tmp_path / "more", "--baseline", "bpe"]
    assert "needs the counts" in morphtok("run", "--input", corpus["es"], *given).stderr
    assert not (tmp_path / "more").exists()


@pytest.fixture
def finished(tmp_path):
    return shutil.copytree(RELEASED / "morph", tmp_path / "finished")


def test_the_report_command_takes_baselines(command, finished, published):
    word, bpe = RELEASED / "word", RELEASED / "bpe"
    before = published(finished)
    flags = [f"--baseline={name}" for name in (word, bpe, word, finished)]
    code, stdout, _ = command("report", finished, *flags)
    report = json.loads((finished / "report.json").read_text())
    verdicts, (source,) = (report["comparison"][key] for key in ("verdicts", "sources"))
    assert (code, stdout.splitlines()[:-1], len(verdicts)) == (0, verdicts, 3)
    assert f"as many training tokens as {finished}" in verdicts[2]
    ours = source["tokenizers"][0]
    assert ours["tokens"] == report["val"]["tokens"] - report["val"]["documents"]
    assert ours["training_tokens"] == report["train"]["tokens"]
    assert source["bytes"] == report["val"]["text_bytes"]
    assert published(finished).items() >= before.items()

    assert command("report", finished)[0] == 0
    assert read_verdicts(str(finished)) == []


def test_a_wrong_baseline_changes_nothing(command, finished, published, tmp_path):
    drafts = shutil.copytree(RELEASED / "bpe", finished / "_work" / "drafts" / "mine")
    before = published(finished)
    for name, problem in ((tmp_path / "typo", "no tokenizer here"), (drafts, "would replace")):
        code, _, stderr = command("report", finished, "--baseline", name)
        assert (code, problem in stderr) == (1, True)
    assert published(finished) == before
    assert Tokenizer.load(drafts).kind == "bpe"


def test_a_report_is_updated_only_for_other_baselines(finished):
    word, bpe = str(RELEASED / "word"), str(RELEASED / "bpe")
    requests = ([word], [word], ["bpe"], ["bpe"], [bpe], [])
    with hold_output(str(finished)) as output:
        changed = [update_report(output, open_baselines(asked)) for asked in requests]
    assert changed == [True, False, True, False, True, False]
    (verdict,) = read_verdicts(str(finished))
    assert bpe in verdict
