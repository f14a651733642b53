"""The vocab and coverage jobs, and the recipes."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers

from morphtok_core import Tokenizer, sample
from morphtok_core.shards.sampling import is_validation
from morphtok_jobs.cli.config import load_settings
from morphtok_jobs.count.job import CountSettings, count_corpus
from morphtok_jobs.keys import VocabularySettings
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.settings import Settings
from morphtok_jobs.vocab import sample as sampling
from morphtok_jobs.vocab.built import read_built
from morphtok_jobs.vocab.plan import digest_files

RECIPES = sorted((Path(__file__).parents[2] / "conf").glob("*.toml"))


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    return sample.write_sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture
def vocab(morphtok, corpora, tmp_path):
    def run(*flags, languages=("en",), code=0):
        inputs = [word for language in languages for word in ("--input", corpora[language])]
        outcome = morphtok("vocab", *inputs, "--out", tmp_path, "--val-fraction", 0.2, *flags)
        assert outcome.code == code, outcome.stderr
        return outcome

    return run


def held_out(texts, fraction=0.2):
    return pa.array(texts).filter(is_validation(pa.array(texts), fraction)).to_pylist()


def test_the_curve_is_what_tokenizers_of_those_sizes_give(vocab, tmp_path):
    assert "too small to fill 31,000 entries" in vocab("--kind", "word").stderr
    curve = read_built(tmp_path).assessment.curve
    assert max(curve) == Tokenizer.load(tmp_path).vocab_size

    assert "Counting" not in vocab("--kind", "word", "--vocab-size", 1000).stderr
    ids, _ = Tokenizer.load(tmp_path).encode_batch(held_out(sample.documents("en")))
    assert curve[1000] == read_built(tmp_path).assessment.overall
    assert curve[1000].tokens == len(ids)
    assert curve[1000].word_coverage < curve[max(curve)].word_coverage < 1
    assert "Measuring" not in vocab("--kind", "word", "--vocab-size", 1000).stderr


def test_a_target_coverage_picks_the_smallest_size(vocab, tmp_path):
    vocab("--kind", "word", "--target-coverage", 0.6)
    size = Tokenizer.load(tmp_path).vocab_size
    assert read_built(tmp_path).assessment.overall.word_coverage >= 0.6
    vocab("--kind", "word", "--vocab-size", size - 100)
    assert read_built(tmp_path).assessment.overall.word_coverage < 0.6
    assert "out of reach" in vocab("--kind", "word", "--target-coverage", 0.99, code=1).stderr


def test_a_word_share_covers_a_second_language(vocab, corpora, small_index, tmp_path):
    both = {"languages": ("es", "en")}
    assert f"words in {corpora['en']} fall back" in vocab("--index", small_index, **both).stderr
    _, english = read_built(tmp_path).assessment.sources
    assert english.usage.word_coverage < 0.3
    assert Tokenizer.load(tmp_path).vocab_size <= max(read_built(tmp_path).assessment.curve)

    (tmp_path / "mixed.toml").write_text("word_share = 0.5")
    vocab("--index", small_index, "--config", tmp_path / "mixed.toml", **both)
    _, english = read_built(tmp_path).assessment.sources
    assert english.usage.word_coverage > 0.6


def test_a_users_table_is_a_language_and_an_edit_is_noticed(vocab, tmp_path_factory, tmp_path):
    table = tmp_path_factory.mktemp("table") / "words.tsv"
    for first, second in (("wa", "ter"), ("wat", "er")):
        table.write_text(f"word\tsegmentation\nwater\t{first} {second}\n")
        vocab("--language", "none", "--lexicon", table)
        assert Tokenizer.load(tmp_path).tokenize("water") == [first, f"##{second}"]


def test_a_portable_vocabulary_counts_chunks_as_they_are_written(vocab, small_index, tmp_path):
    vocab("--index", small_index, "--vocab-size", 700)
    assert "Counting" in vocab("--index", small_index, "--vocab-size", 700, "--portable").stderr
    assert ".\n" in pq.read_table(tmp_path / "counts/chunks")["chunk"].to_pylist()
    stock = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer/tokenizer.json"))
    encoded = stock.encode_batch(held_out(sample.documents("en")), add_special_tokens=False)
    assessment = read_built(tmp_path).assessment
    assert assessment.overall.tokens == pytest.approx(sum(map(len, encoded)), rel=0.02)
    assert assessment.curve == {}
    assert not (tmp_path / "tokenizer/entries.bin").exists()


def test_an_edited_seed_list_is_noticed(vocab, tmp_path_factory, tmp_path):
    seeds = tmp_path_factory.mktemp("seeds") / "seeds.txt"
    for word in ("aardvark", "zebu"):
        seeds.write_text(word)
        vocab("--kind", "word", "--seed-words", seeds)
        assert Tokenizer.load(tmp_path).tokenize(word) == [word]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--vocab-size", 100], "too small"),
        (["--kind", "bpe", "--target-coverage", 0.9], "needs --kind morph or word"),
        (["--kind", "word", "--seed-words", "missing.txt"], "missing.txt"),
        (["--language", "xx"], "--language: must be auto, a code"),
        (["--language", "auto", "--index", "somewhere"], "--index"),
        (["--language", "es,de"], "plain vocabulary cannot hold the languages es,de"),
        (["--language", "fi,de", "--compact"], "--portable in place of --compact"),
        (["--portable", "--compact"], "Give one"),
        (["--lexicon", "missing.tsv"], "missing.tsv"),
        (["--language", "en", "--index", "somewhere"], "--index"),
    ],
)
def test_bad_settings_fail_before_any_work(vocab, tmp_path, flags, message):
    assert message in vocab(*flags, code=1).stderr
    assert not list(tmp_path.iterdir())


def test_the_sample_is_bounded_and_ignores_files(context, write_pages, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "TRAIN_BYTES", 20_000)
    pages = write_pages(tmp_path / "many", files=4, each=150)
    (tmp_path / "one.json").write_text(json.dumps([{"text": page} for page in reversed(pages)]))

    def draw(name):
        settings = Settings(
            input=str(tmp_path / name), out=str(tmp_path / f"{name}.out"), val_fraction=0.2
        )
        guard = Guard(settings, [])
        corpus = guard.plan()
        with guard.claim() as output:
            counts = count_corpus(context, output, corpus, CountSettings())
            return sampling.sample_corpus(context, output, corpus, counts)

    drawn = draw("many")
    assert drawn == draw("one.json")
    assert 15_000 < sum(map(len, drawn.train)) < 25_000
    assert sorted(drawn.measured[0]) == sorted(held_out(pages))
    assert set(drawn.train) <= set(pages) - set(held_out(pages))


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_recipes_are_valid(recipe, tmp_path):
    settings = load_settings(Settings, str(recipe), {})
    if settings.seed_words:
        (tmp_path / "seeds.txt").write_text("word")
        settings = load_settings(Settings, str(recipe), {"seed_words": str(tmp_path / "seeds.txt")})
    digest_files(settings.only(VocabularySettings))
    assert len(settings.read_options.filters) == len(settings.filters)
    assert settings.out.endswith(f"out/{recipe.stem}")
