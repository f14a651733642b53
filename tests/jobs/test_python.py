"""`morphtok.run`, as a notebook calls it."""

import asyncio
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import SparkSession

import morphtok as library
from morphtok_core.shards.manifest import read_manifest

WITH_NO_SESSION = """
import logging, os, signal, sys
from concurrent.futures import ThreadPoolExecutor
import morphtok

assert not {"pyspark", "py4j", "torch"} & sys.modules.keys()
logging.getLogger("morphtok_jobs").setLevel(logging.INFO)
sys.stdout = sys.stderr = None
try:
    def spark_variables():
        names = ("PYSPARK_PYTHON", "SPARK_HOME", "SPARK_LOCAL_IP", "SPARK_SUBMIT_OPTS", "JAVA_HOME")
        return [os.environ.get(name) for name in names]

    before, settings = spark_variables(), {"input": "in", "tokenizer": sys.argv[1]}
    first = morphtok.run(**settings, out="first", master="local[1]")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with ThreadPoolExecutor() as pool:
        second = pool.submit(morphtok.run, **settings, out="second").result()
    assert first.train == second.train and first.records.written == 20
    assert spark_variables() == before
    try:
        raise AssertionError(f"a child is left: {os.waitpid(-1, os.WNOHANG)}")
    except ChildProcessError:
        pass
finally:
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
"""


@pytest.fixture
def corpus(write_pages, tmp_path):
    write_pages(tmp_path / "in", files=2, each=10)
    return tmp_path / "in"


def test_it_gives_what_the_command_gives(morphtok, corpus, shard_bytes, tmp_path):
    (config := tmp_path / "run.toml").write_text('kind = "word"\nvocab_size = 900\nseed = 1\n')
    files, out = sorted(corpus.iterdir()), tmp_path / "out"

    async def cell():
        return library.run(config=config, input=iter(files), out=out, seed=2, master=None)

    manifest = asyncio.run(cell())
    assert manifest.model_dump(mode="json") == read_manifest(out).model_dump(mode="json")
    flags = [*(f"--input={file}" for file in files), "--config", config, "--seed=2"]
    assert morphtok("run", *flags, "--out", tmp_path / "other").code == 0
    assert shard_bytes(out) == shard_bytes(tmp_path / "other")
    assert library.Tokenizer.load(out).hash == read_manifest(tmp_path / "other").tokenizer.hash
    assert asyncio.run(cell()).train == manifest.train


def test_the_callers_session_is_left_as_it_was(
    context, corpus, english_tokenizer, tmp_path, monkeypatch, capsys
):
    def state():
        conf, interrupt = sorted(context.getConf().getAll()), signal.getsignal(signal.SIGINT)
        return conf, interrupt, dict(context.environment), context.pythonExec, context.getJobTags()

    def run(name):
        return library.run(input=corpus, out=tmp_path / name, tokenizer=english_tokenizer)

    session = SparkSession(context)
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    monkeypatch.setattr(context, "pythonExec", "python3")  # as PySpark sets it
    before = state()
    with ThreadPoolExecutor() as pool:
        assert [manifest.records.written for manifest in pool.map(run, "ab")] == [20, 20]
    assert state() == before
    assert session.sparkContext.range(3).sum() == 3
    assert capsys.readouterr().out == ""


@pytest.mark.slow
def test_spark_starts_and_ends_with_each_call(corpus, english_tokenizer, tmp_path):
    own = {name: value for name, value in os.environ.items() if "GATEWAY" not in name}
    command = [sys.executable, "-c", WITH_NO_SESSION, english_tokenizer]
    ran = subprocess.run(command, cwd=tmp_path, env=own, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")


def test_it_takes_a_tokenizer_in_hand(context, corpus, english_tokenizer, tmp_path):
    tokenizer = library.Tokenizer.load(english_tokenizer)
    manifest = library.run(input=corpus, out=tmp_path / "out", tokenizer=tokenizer)
    assert (
        manifest.tokenizer.hash == library.Tokenizer.load(tmp_path / "out").hash == tokenizer.hash
    )


def test_a_dry_run_returns_its_estimates(corpus, english_tokenizer, tmp_path):
    out = tmp_path / "out"
    text = library.run(input=corpus, out=out, tokenizer=english_tokenizer, dry_run=True)
    assert "Documents   about 20\n" in text
    assert not out.exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vocab_sise": 9}, "unknown key 'vocab_sise'. Did you mean vocab_size?"),
        ({"filter": None}, "Did you mean filters?"),
        ({"confg": "a.toml"}, "Did you mean config?"),
        ({"config": 3}, "`config` must be the path"),
        ({"val_fraction": 5}, "`val_fraction`: must be less than 1, not 5"),
        ({"weights": [1, 2]}, "Give one `weights` for each `input`"),
        ({"compact": True, "portable": True}, "`compact` and `portable` are two kinds"),
        ({"out": None}, "`out` is missing"),
        ({"input": "a/--seed"}, "a/--seed"),
    ],
)
def test_a_mistake_raises_and_names_the_key(corpus, tmp_path, settings, message):
    with pytest.raises(library.MorphtokError, match=re.escape(message)):
        library.run(**{"input": corpus, "out": tmp_path / "out"} | settings)
