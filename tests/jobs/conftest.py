"""The command line run inside this process, and small inputs for it."""

import json
import random
from typing import NamedTuple

import pyarrow as pa
import pytest

from morphtok_core import Tokenizer, sample, storage
from morphtok_core.languages.spanish.build import build_dictionary
from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.shards.reader import ShardReader
from morphtok_core.tokenizer.learners import CountTables, VocabularySpec, build_tokenizer
from morphtok_core.tokenizer.spec import VocabularyType


class Outcome(NamedTuple):
    code: int
    stdout: str
    stderr: str


@pytest.fixture(scope="session")
def published():
    """Return every file of an output but its work and its lease, by name."""

    def read(out) -> dict[str, bytes]:
        names = [name for name in storage.list_files(out) if not name.startswith("_")]
        return {name: storage.read_bytes(storage.join(out, name)) for name in names}

    return read


@pytest.fixture
def morphtok(context, command):
    """Run a command on the shared SparkContext."""
    return lambda *arguments: Outcome(*command(*arguments))


@pytest.fixture(scope="session")
def decoded():
    """Return the texts of an output's "train" or "val" shards, in order."""

    def decode(out, part="train") -> list[str]:
        manifest, tokenizer = read_manifest(out), Tokenizer.load(out)
        readers = [ShardReader(out, manifest, shard) for shard in getattr(manifest, part).shards]
        documents = [reader.document(n) for reader in readers for n in range(len(reader.ends))]
        assert all(ids[-1] == tokenizer.eos_id for ids in documents)
        return [tokenizer.decode(ids[:-1]) for ids in documents]

    return decode


@pytest.fixture(scope="session")
def shard_bytes():
    """Return every file under an output's `shards/`, by name."""

    def read(out) -> dict[str, bytes]:
        folder = storage.join(out, "shards")
        return {n: storage.read_bytes(storage.join(folder, n)) for n in storage.list_files(folder)}

    return read


@pytest.fixture(scope="session")
def save_word_tokenizer(tmp_path_factory):
    """Save a `word` tokenizer of the given words, with no Spark, and return its folder."""

    def save(words, size=None):
        table, folder = pa.table({"piece": list(words)}), tmp_path_factory.mktemp("tokenizer")
        tables = CountTables(table, table, table)
        build_tokenizer(VocabularySpec(VocabularyType.WORD, size), tables, None).save(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def english_words():
    text = " ".join(sample.documents("en"))
    return sorted({word for word in text.split() if word.isalpha() and word.islower()})


@pytest.fixture(scope="session")
def english_tokenizer(save_word_tokenizer, english_words):
    return save_word_tokenizer(english_words)


@pytest.fixture(scope="session")
def write_pages(english_words):
    """Write JSON Lines files of distinct random pages, about 35 tokens each. Return the pages."""

    def write(folder, files, each, seed=0) -> list[str]:
        folder.mkdir(parents=True, exist_ok=True)
        chance, pages = random.Random(seed), []
        for file in range(files):
            texts = [
                f"{seed}.{file}.{n} " + " ".join(chance.choices(english_words, k=size))
                for n, size in enumerate(chance.choices(range(1, 55), k=each))
            ]
            lines = [json.dumps({"text": text, "n": n}) + "\n" for n, text in enumerate(texts)]
            (folder / f"part-{file:02}.jsonl").write_text("".join(lines))
            pages += texts
        return pages

    return write


@pytest.fixture
def shards(morphtok, english_tokenizer, tmp_path):
    """Run `shards` from `tmp_path/"in"` to `tmp_path/out`, with the English tokenizer."""

    def run(*flags, out="out", code=0) -> Outcome:
        places = ["--input", tmp_path / "in", "--out", tmp_path / out]
        outcome = morphtok("shards", *places, "--tokenizer", english_tokenizer, *flags)
        assert outcome.code == code, outcome.stderr
        return outcome

    return run


@pytest.fixture(scope="session")
def small_index(tmp_path_factory):
    """The folder of a morpheme index of one noun and one verb, for `--index`."""
    folder = tmp_path_factory.mktemp("index")
    build_dictionary([Lemma("casa", "noun"), Lemma("comprar", "verb")], {}).save(folder)
    return folder
