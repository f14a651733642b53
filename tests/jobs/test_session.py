"""What Spark is started with. No test here opens a socket of its own."""

import atexit
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pyspark
import pytest
from py4j.protocol import Py4JError
from pyspark import SparkConf

from morphtok_core import MorphtokError
from morphtok_core.tokenizer.spec import VocabularySpec, VocabularyType
from morphtok_jobs.spark import jvm, session
from morphtok_jobs.vocab.rehearsal import rehearse_in_background

CLUSTER = "spark://127.0.0.1:7077"


@pytest.fixture
def bare(monkeypatch, tmp_path):
    """The environment of a user who has set nothing. No JVM may start in it."""
    for name in ("SPARK_LOCAL_IP", "SPARK_CONF_DIR", "PYSPARK_SUBMIT_ARGS", "MASTER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    (tmp_path / "conf").mkdir()


@pytest.mark.parametrize(
    ("place", "setting", "address"),
    [
        ("spark-defaults.conf", f"spark.ui.enabled false\nspark.master {CLUSTER}", None),
        ("spark-defaults.conf", f"  # spark.master {CLUSTER}", "127.0.0.1"),
        ("spark-env.sh", "export MASTER=yarn", None),
        ("PYSPARK_SUBMIT_ARGS", "--master yarn pyspark-shell", None),
        ("PYSPARK_SUBMIT_ARGS", "--conf spark.master=yarn pyspark-shell", None),
        ("PYSPARK_SUBMIT_ARGS", "--properties-file mine.conf pyspark-shell", None),
        ("PYSPARK_SUBMIT_ARGS", "--driver-memory 2g pyspark-shell", "127.0.0.1"),
        ("MASTER", "yarn", None),
    ],
)
def test_only_a_local_driver_is_bound_to_loopback(
    bare, monkeypatch, tmp_path, place, setting, address
):
    if place.isupper():
        monkeypatch.setenv(place, setting)
    else:
        (tmp_path / "conf" / place).write_text(setting)
    assert jvm._variables(None).get("SPARK_LOCAL_IP") == address
    assert jvm._variables("local[2]")["SPARK_LOCAL_IP"] == "127.0.0.1"
    assert "SPARK_LOCAL_IP" not in jvm._variables(CLUSTER)


@pytest.mark.parametrize(("master", "host"), [("local[2]", "127.0.0.1"), (CLUSTER, None)])
def test_the_master_that_spark_has_read_decides_the_rest(bare, master, host):
    conf = session._configured(SparkConf(loadDefaults=False).setMaster(master), None)
    assert conf.get("spark.driver.host", None) == host


@pytest.mark.parametrize(("own", "chosen"), [("lib/jvm", "lib/jvm"), ("lib/jvm/java-17", "users")])
def test_only_a_java_replaces_java_home(monkeypatch, tmp_path, own, chosen):
    for home in (own, "users"):
        (tmp_path / home / "bin").mkdir(parents=True)
        (tmp_path / home / "bin" / "java").touch(0o755)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "users"))
    assert Path((os.environ | jvm._variables("local"))["JAVA_HOME"]) == tmp_path / chosen


def test_the_background_compiler_ignores_the_working_folder(monkeypatch, tmp_path):
    commands, idle = [], SimpleNamespace(kill=None)
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", lambda command, **_: commands.append(command) or idle)
        patch.setattr(atexit, "register", lambda _: None)
        rehearse_in_background(VocabularySpec(VocabularyType.WORD, 1000))
    python = commands[0][: commands[0].index("-m")]
    (tmp_path / "tokenize.py").write_text("raise SystemExit(1)")
    assert subprocess.run([*python, "-m", "tokenize", "-h"], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(("codes", "later"), [("es", ""), ("es en", "en"), ("es de fi", "fi")])
def test_the_background_takes_the_languages_that_are_needed_last(monkeypatch, codes, later):
    commands, idle = [], SimpleNamespace(kill=None)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: commands.append(command) or idle)
    monkeypatch.setattr(atexit, "register", lambda _: None)
    rehearse_in_background(VocabularySpec(VocabularyType.MORPH, 1000), codes.split())
    assert commands[0][commands[0].index("morph") + 1 :] == later.split()


def test_the_background_compiles_the_kernels_of_a_run():
    program = """if True:
        import sys
        from numba.extending import is_jitted
        from morphtok_jobs.vocab import rehearsal

        rehearsal._rehearse(rehearsal.VocabularyType.PORTABLE_MORPH)
        modules = [module for name, module in sys.modules.items() if "morphtok" in name]
        for value in filter(is_jitted, [v for module in modules for v in vars(module).values()]):
            if not value.targetoptions.get("no_cpython_wrapper"):
                print(value.__name__, len(value.signatures))
    """
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    compiled = dict(map(str.split, printed.splitlines()))
    assert "spell_all" in compiled
    # The tagger's is compiled by whoever builds an index.
    assert [name for name, signatures in compiled.items() if signatures == "0"] == ["fit"]


def test_settings_of_the_stores_reach_the_executors_and_paths_do_not(context, monkeypatch):
    sent = {
        "AWS_REQUEST_CHECKSUM_CALCULATION",
        "AWS_RESPONSE_CHECKSUM_VALIDATION",
        "AWS_PROFILE",
        "AZURE_STORAGE_ACCOUNT_KEY",
        "AZURE_STORAGE_CONNECTION_STRING",
        "AZURE_CLIENT_SECRET",
    }
    kept = {"AWS_CONFIG_FILE", "AWS_ROLE_ARN", "AZURE_FEDERATED_TOKEN_FILE"}
    for name in sent | kept:
        monkeypatch.setenv(name, "test")
    with session.spark_context():
        assert context.environment.keys() & (sent | kept) == sent
    assert not context.environment.keys() & sent


def test_another_version_of_spark_is_named(context, monkeypatch):
    monkeypatch.setattr(pyspark, "__version__", "3.1.0")
    with pytest.raises(MorphtokError, match=rf"3\.1\.0.*SPARK_HOME.*pyspark=={context.version}"):
        session._own("local").__enter__()
    with pytest.raises(MorphtokError, match="versions differ"), session.spark_context():
        context._jsc.sc().aMethodOfAnotherVersion()
    assert "runs Spark 3.1.0" in session._explain(Py4JError("No answer"), CLUSTER)


def test_a_java_error_whose_jvm_has_gone_is_explained():
    class Unprintable(Py4JError):
        def __str__(self):
            raise ConnectionRefusedError

    assert "JVM has gone" in session._explain(Unprintable(), "local")
