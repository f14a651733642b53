"""One local Spark for all the job tests, and the command line run inside this process."""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from typing import NamedTuple

import pyarrow as pa
import pyspark
import pytest

from morphtok_core import Tokenizer, sample, storage
from morphtok_core.languages.spanish.build import build_dictionary
from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.shards.reader import ShardReader
from morphtok_core.storage import lease
from morphtok_core.tokenizer.learners import CountTables, VocabularySpec, build_tokenizer
from morphtok_core.tokenizer.spec import VocabularyType
from morphtok_jobs.spark.session import spark_context

ROOT = Path(__file__).parents[2]


class Outcome(NamedTuple):
    code: int
    stdout: str
    stderr: str


class Server(NamedTuple):
    """A server that one of the scripts starts and stops."""

    script: str
    folder: Path
    variables: Mapping[str, str] = MappingProxyType({})

    def __call__(self, action, *arguments) -> str:
        # Without the AWS variables, so that executors have only what the driver sends them.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
        environment["PYSPARK_PYTHON"] = sys.executable
        command = [ROOT / "scripts" / self.script, action, self.folder, *arguments]
        return subprocess.check_output(command, env=environment | self.variables, text=True).strip()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """A real SeaweedFS, with the variables that reach it in the environment."""
    if not shutil.which("weed", path=f"{ROOT}/.venv/bin{os.pathsep}{os.environ['PATH']}"):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("SeaweedFS (`weed`) is not installed. Run `scripts/setup dev`.")
    server = Server("s3", tmp_path_factory.mktemp("s3"))
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name in ("AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_SESSION_TOKEN"):
                patch.delenv(name, raising=False)
            for line in server("start").splitlines():
                patch.setenv(*line.removeprefix("export ").split("=", 1))
            yield server
    finally:
        server("stop")


@pytest.fixture
def s3(s3_server):
    """A fresh folder on the S3 server."""
    return f"s3://morphtok/{uuid.uuid4().hex}"


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    """The URL of a new folder, on a disk and on the S3 server."""
    base = request.getfixturevalue("s3") if request.param == "s3" else tmp_path
    return storage.join(base, "año [1]")


@pytest.fixture
def take_over(monkeypatch):
    """Silence every heartbeat, and return a lease that takes a folder from its holder."""
    monkeypatch.setattr(lease, "EXPIRY", 10_000)

    def take(folder):
        successor = lease.Lease(folder)
        impatient = lease.Lease(folder, expiry=0.001)
        successor._wait_out = impatient._wait_out
        return successor

    return take


@pytest.fixture
def stall(monkeypatch):
    """Within a block, call `meanwhile` just after the check of a lease numbered `step`, from 0.

    The block gets a list, which is empty until then.
    """

    @contextlib.contextmanager
    def stall(step, meanwhile):
        check, checks, stalled = lease.Fence.check, iter(range(step + 1)), []

        def check_and_stall(fence):
            check(fence)
            if next(checks, None) == step:
                stalled.append(True)
                meanwhile()

        with monkeypatch.context() as patch:
            patch.setattr(lease.Fence, "check", check_and_stall)
            yield stalled

    return stall


@pytest.fixture(scope="session")
def published():
    """Return every file of an output but its work and its lease, by name."""

    def read(out) -> dict[str, bytes]:
        names = [name for name in storage.list_files(out) if not name.startswith("_")]
        return {name: storage.read_bytes(storage.join(out, name)) for name in names}

    return read


@pytest.fixture(scope="module", params=["4", "3.5"], ids="spark-{}".format)
def spark(request):
    """The version, the folder, and the variables with which a new process uses that Spark."""
    home, variables = Path(pyspark.__file__).parent, {}
    if request.param == "3.5":
        if not (home := ROOT / ".venv" / "spark-3.5" / "pyspark").is_dir():
            pytest.skip("Spark 3.5 is not installed. Run `scripts/setup dev`.")
        paths = [str(home.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {"PYTHONPATH": os.pathsep.join(paths), "SPARK_HOME": str(home)}
    return SimpleNamespace(version=request.param, home=home, variables=variables)


@pytest.fixture(scope="module")
def cluster(spark, tmp_path_factory):
    """A standalone cluster of two workers. `cluster("start")` returns the master's URL."""
    server = Server("cluster", tmp_path_factory.mktemp("cluster"), spark.variables)
    yield server
    server("stop")


@pytest.fixture(scope="session")
def context():
    """A running SparkContext. Commands and jobs borrow it, which saves starting a JVM for each."""
    with spark_context("local[2]") as started:
        yield started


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
