"""One local Spark for all the job tests, and the command line run inside this process."""

import sys
from typing import NamedTuple

import pytest

from morphtok_core import Tokenizer
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.shards.reader import ShardReader
from morphtok_jobs import cli
from morphtok_jobs.session import spark_context


class Outcome(NamedTuple):
    code: int
    stdout: str
    stderr: str


@pytest.fixture(scope="session")
def context():
    """A running SparkContext. Commands and jobs borrow it, which saves starting a JVM for each."""
    with spark_context("local[2]") as started:
        yield started


@pytest.fixture
def morphtok(context, capsys, monkeypatch):
    """Run a command. Any exception but a clean exit, which would be a trace, fails the test."""

    def run(*arguments) -> Outcome:
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["morphtok", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run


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
