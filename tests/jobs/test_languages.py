"""`--language auto`, what a folder keeps of it, and the warning about a language that misfits."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core import MorphtokError, Tokenizer, sample
from morphtok_core.shards.manifest import read_manifest, write_manifest
from morphtok_jobs.keys import ReadSettings
from morphtok_jobs.pipeline import run
from morphtok_jobs.pipeline.languages import plan_vocabulary
from morphtok_jobs.preview import languages
from morphtok_jobs.preview.sampling import Effort
from morphtok_jobs.rebuild.store import Store
from morphtok_jobs.settings import Settings
from morphtok_jobs.tasks.chain import Chain
from morphtok_jobs.tasks.corpus import plan_input

RELEASED = Path(__file__).parents[1] / "released"
PROMOTED, UNCHANGED = 0, 3


def pages(text, times=40):
    return [f"{text} ({n})" for n in range(times)]


SPANISH, ENGLISH = sample.documents("es"), sample.documents("en")
GERMAN = pages("Die Mühle steht am Fluss, und das Wasser kommt aus den Bergen. Sie ist sehr alt.")
JAPANESE = pages("水車小屋は川のそばにあり、水は山から流れてきます。誰が建てたのかは分かりません。")
ARABIC = pages("تقع الطاحونة بالقرب من النهر، ويأتي الماء من الجبال. لا أحد يعرف من بناها.")


def as_lines(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


@pytest.fixture
def source(write):
    """Write the one file of a folder, and return the folder."""
    return lambda texts, name="in": str(write(f"{name}/texts.jsonl", as_lines(texts)).parent)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def job(morphtok, out, tmp_path):
    def job(name, *flags, code=0):
        places = ["--input", tmp_path / "in", "--out", out]
        outcome = morphtok(name, *places, "--vocab-size", 700, "--val-fraction", 0.2, *flags)
        assert outcome.code == code, outcome.stdout + outcome.stderr
        return outcome

    return job


@pytest.fixture
def chosen(out, tmp_path):
    """Return the languages that a portable job in `out` would take."""

    def chosen(name="in", **keys):
        settings = Settings(out=str(out), portable=True, **keys)
        corpus = corpus_of(tmp_path / name, val_fraction=0.2)
        return plan_vocabulary(settings, corpus).settings.language

    return chosen


def corpus_of(*sources, **reading):
    return plan_input(tuple(map(str, sources)), Chain(ReadSettings(**reading)), 0, "/out")


@pytest.mark.parametrize(
    ("keys", "finds"),
    [
        ({"portable": True}, True),
        ({"language": "AUTO"}, True),
        ({"language": "auto", "lexicon": "words.tsv"}, True),
        ({}, False),
        ({"compact": True}, False),
        ({"portable": True, "language": "es"}, False),
        ({"portable": True, "lexicon": "words.tsv"}, False),
        ({"portable": True, "index": "index"}, False),
        ({"portable": True, "kind": "word"}, False),
    ],
)
def test_auto_is_the_default_only_for_portable_with_no_words_of_the_users(keys, finds):
    assert Settings(out="out", **keys).finds_languages == finds


@pytest.mark.parametrize("layout", ["jsonl", "jsonl.zst", "parquet", "files"])
def test_a_corpus_that_is_sorted_by_language_shows_them_all(layout, tmp_path, monkeypatch):
    monkeypatch.setattr(languages, "_THOROUGH", Effort(200, splits=8, read_bytes=8 << 20))
    texts = GERMAN * 600 + JAPANESE * 200
    if layout == "parquet":
        pq.write_table(pa.table({"text": texts}), tmp_path / "texts.parquet", 1000)
    elif layout == "files":
        for start in range(0, len(texts), 1000):
            (tmp_path / f"{start:05}.jsonl").write_text(as_lines(texts[start : start + 1000]))
    else:
        with pa.output_stream(tmp_path / f"texts.{layout}") as stream:
            stream.write(as_lines(texts).encode())
    german = len("".join(GERMAN * 600).encode()) / len("".join(texts).encode())
    found = languages.find_languages(corpus_of(tmp_path))
    assert found == pytest.approx({"de": german, "ja": 1 - german}, abs=0.13)
    assert languages.find_languages(corpus_of(tmp_path)) == found


def test_the_shares_are_those_of_the_mix(source):
    corpus = corpus_of(source(GERMAN * 3, "de"), source(JAPANESE, "ja"), share=(1, 4))
    assert languages.find_languages(corpus) == pytest.approx({"ja": 0.8, "de": 0.2}, abs=0.01)


def test_only_what_passes_the_filters_is_looked_at(write, caplog):
    records = [{"text": text, "n": n} for n, text in enumerate(GERMAN + JAPANESE)]
    path = write("texts.jsonl", "\n".join(map(json.dumps, records)))
    assert list(languages.find_languages(corpus_of(path, filters="n >= 40"))) == ["ja"]
    assert languages.find_languages(corpus_of(path, filters="n >= 80")) == {}
    assert "the sample holds no document" in caplog.text


@pytest.mark.parametrize(
    ("texts", "codes", "found", "warning"),
    [
        (GERMAN, ["es"], None, "(de), but its words are cut as Spanish (es). Give --language de,"),
        (GERMAN, [], {}, "its words are not cut. Give --language de."),
        (ARABIC, ["es"], None, "(ar), but its words are cut as Spanish (es). No built-in cuts"),
        (
            SPANISH + ENGLISH,
            ["es"],
            None,
            "--language en, or es,en to keep the others too, or auto.",
        ),
        (SPANISH + GERMAN, ["es"], None, ""),
        (GERMAN, ["es", "de"], None, ""),
        (JAPANESE, ["es"], {"es": 0.5, "ja": 0.5}, ""),  # `auto` has said so.
        (SPANISH, ["ast"], None, ""),
        (["1 + 1"], ["es"], None, ""),
    ],
)
def test_a_source_in_another_language_is_named(source, caplog, texts, codes, found, warning):
    languages.warn_of_misfits(corpus_of(source(texts)), codes, found, True)
    assert warning in caplog.text if warning else not caplog.text
    assert "--portable" not in caplog.text


@pytest.mark.parametrize(("texts", "said"), [(GERMAN, True), (ENGLISH, False), (ARABIC, False)])
def test_a_mix_that_would_be_refused_is_advised_with_portable(source, caplog, texts, said):
    languages.warn_of_misfits(corpus_of(source(texts)), ["es"], None, False)
    assert "looks like" in caplog.text
    assert ("Only --portable can hold that mix." in caplog.text) == said


def test_a_run_warns_of_the_one_source_that_its_default_does_not_fit(job, source):
    source(SPANISH)
    german = source(GERMAN, "de")
    for flags in (["--dry-run"], []):
        said = job("run", "--input", german, *flags).stderr
        assert said.count("looks like") == 1 and f"{german} looks like 100% German (de)" in said


def test_a_found_mix_that_a_plain_vocabulary_cannot_hold_is_refused(job, source, out):
    source(GERMAN * 20 + SPANISH)
    said = job("run", "--language", "auto", code=1).stderr
    assert "cannot hold the languages es,de" in said and "as in --language de." in said
    assert not out.exists()


def test_a_run_prints_records_and_keeps_what_it_found(job, source, out, chosen, monkeypatch):
    def interrupt(*_):
        raise MorphtokError("Interrupted.")

    source(ENGLISH)
    assert "\nLanguages   English (en) 100%\n" in job("run", "--portable", "--dry-run").stdout
    with monkeypatch.context() as patch:
        patch.setattr(run, "count_corpus", interrupt)
        assert "Found the languages: English (en) 100%." in job("run", "--portable", code=1).stderr

    source(SPANISH)
    resumed = job("run", "--portable")
    assert "Keeping the languages" in resumed.stderr and "100% Spanish (es)" in resumed.stderr
    assert "\nLanguages   English (en) 100%\n" in resumed.stdout
    keys = read_manifest(out).settings
    assert (keys["language"], list(keys["languages_found"])) == ("en", ["en"])
    assert (out / "counts/languages.json").exists()

    shutil.rmtree(out / "counts")
    for flags in ([], ["--language", "auto"], ["--language", "en"]):
        assert "already finished" in job("run", "--portable", *flags).stderr
    assert 'language (was "en"' in job("run", "--portable", "--language", "es", code=1).stderr
    assert chosen() == "en"
    job("count", "--portable", "--overwrite")
    source(ENGLISH)
    assert chosen() == "es"


@pytest.mark.parametrize(
    ("flags", "built"), [(["--portable"], "portable word"), (["--language", "auto"], "word")]
)
def test_text_in_no_known_language_is_encoded(job, source, out, decoded, flags, built):
    source(JAPANESE)
    outcome = job("run", *flags)
    assert "ja 100% (not chosen" in outcome.stdout and "plain morph" not in outcome.stdout
    assert "looks like" not in outcome.stderr
    assert Tokenizer.load(out).encoding.type == built
    assert sorted(decoded(out) + decoded(out, "val")) == sorted(JAPANESE)
    assert "already finished" in job("run", *flags).stderr


def test_unfinished_work_keeps_only_what_auto_chose_for_the_same_sources(job, source, out, chosen):
    source(JAPANESE)
    job("count", "--portable")
    source(ENGLISH)
    assert chosen() == "none"
    source(SPANISH, "other")
    assert chosen("other") == "es"
    (out / "counts/languages.json").write_bytes(bytes(20))
    assert chosen() == "en"
    job("count", "--kind", "word", "--portable")
    assert chosen() == "en"


def test_a_store_keeps_its_languages_until_it_is_told_otherwise(job, source, out, chosen):
    def latest():
        record = Store(str(out)).record(Tokenizer.load(out).hash)
        return record.language, list(record.languages_found or ())

    flags = ["--portable", "--max-drift", 9]
    source(ENGLISH)
    job("rebuild", *flags, "--language", "en", code=PROMOTED)
    assert "Keeping the languages" in job("rebuild", *flags, code=UNCHANGED).stderr
    assert latest() == ("en", [])
    job("rebuild", *flags, "--language", "auto", code=UNCHANGED)
    assert latest() == ("en", ["en"])

    source(SPANISH)
    assert "100% Spanish" in job("rebuild", *flags, "--language", "auto", code=PROMOTED).stderr
    assert latest() == ("en", ["en"])
    assert (chosen(overwrite=True), chosen(language="auto", overwrite=True)) == ("en", "es")


@pytest.mark.slow
def test_what_an_earlier_release_wrote_keeps_spanish(command, source, out, chosen):
    shutil.copytree(RELEASED / "0.2.0/portable", out)
    manifest = read_manifest(out)
    manifest.settings |= {"index": None, "vocabulary_files": ""}
    write_manifest(out, manifest)
    flags = ["--input", source(ENGLISH), "--portable", "--out", out]
    said = command("run", *flags)[2]
    assert "differs in" in said and "language (" not in said
    assert 'language (was "es", now "auto")' in command("run", *flags, "--language", "auto")[2]
    assert (chosen(), chosen(language="auto")) == ("es", "en")
    (out / "manifest.json").unlink()
    assert (chosen(), chosen(language="auto")) == ("es", "en")


@pytest.mark.slow
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_releases_store_keeps_the_language_of_its_tokenizer(
    release, source, out, chosen
):
    source(ENGLISH)
    shutil.copytree(RELEASED / release / "store", out)
    assert chosen() == "en"  # A `word` vocabulary had none.
    latest = out / "versions" / Tokenizer.load(out).hash
    shutil.rmtree(latest)
    shutil.copytree(RELEASED / release / "morph/tokenizer", latest)
    assert (chosen(), chosen(language="auto")) == ("es", "en")
