"""What no schema can check in infra/: that its commands, paths and versions are real."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from morphtok_jobs import cli
from morphtok_jobs.rebuild.job import Outcome

ROOT = Path(__file__).parent.parent
INFRA = ROOT / "infra"
(SPARK_VERSION,) = re.findall(r"(?m)^pyspark==(\S+)", (ROOT / "constraints.txt").read_text())


def load(name):
    return yaml.safe_load((INFRA / "kubernetes" / name).read_text())["spec"]


def parse(arguments):
    """Fail unless the arguments are a morphtok command line."""
    name, *rest = arguments
    return cli.morphtok.get_command(None, name).make_context(name, rest).params


def in_checkout(path_in_image):
    return ROOT / path_in_image.removeprefix("local://").removeprefix("/opt/morphtok/")


@pytest.mark.parametrize("name", ["run.yaml", "rebuild.yaml"])
def test_a_manifest_runs_a_real_command_on_the_pinned_spark(name):
    application = load(name).get("template", load(name))
    assert in_checkout(application["mainApplicationFile"]).is_file()
    assert in_checkout(parse(application["arguments"])["config"]).is_file()
    assert application["sparkVersion"] == SPARK_VERSION
    assert f"ARG SPARK_VERSION={SPARK_VERSION}\n" in (INFRA / "Dockerfile").read_text()


def test_scheduled_rebuilds_never_overlap_and_may_find_nothing_new():
    schedule = load("rebuild.yaml")
    assert schedule["concurrencyPolicy"] == "Forbid"
    assert parse(schedule["template"]["arguments"])["unchanged_ok"]


def test_the_timer_runs_a_real_command_and_may_find_nothing_new():
    service = (INFRA / "systemd" / "morphtok-rebuild.service").read_text()
    unit = dict(re.findall(r"(?m)^(\w+)=(.*)", service))
    assert parse(shlex.split(unit["ExecStart"])[1:])["config"]
    assert int(unit["SuccessExitStatus"]) == Outcome.UNCHANGED


@pytest.mark.slow
def test_the_image_installs_the_recipes(tmp_path):
    """Copy what the Dockerfile has copied when it runs pip, and install that alone."""
    before_pip = (INFRA / "Dockerfile").read_text().partition("\nRUN pip install")[0]
    in_context = (INFRA / "Dockerfile.dockerignore").read_text().splitlines()
    source, prefix = tmp_path / "source", tmp_path / "prefix"
    source.mkdir()
    for names, target in re.findall(r"(?m)^COPY (?!--)(.+) /opt/morphtok/(\S*)$", before_pip):
        for name in names.split():
            assert f"!{name}" in in_context
            if (ROOT / name).is_dir():
                caches = shutil.ignore_patterns("__pycache__")
                shutil.copytree(ROOT / name, source / target, ignore=caches)
            else:
                shutil.copy(ROOT / name, source / target)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    # Without --ignore-installed, pip would remove the morphtok that runs this test.
    apart = ["--ignore-installed", "--no-compile", "--no-cache-dir", "--prefix", prefix]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, *apart, source], check=True)

    (package,) = prefix.rglob("morphtok_jobs")
    (program,) = prefix.rglob("bin/morphtok")
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    printed = subprocess.check_output([program, "path", "recipes"], env=environment, text=True)
    assert Path(printed.strip()).is_relative_to(prefix)
    assert recipes_in(Path(printed.strip())) == recipes_in(ROOT / "conf")


def recipes_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.toml")}


def test_the_documented_downloads_land_where_the_recipes_look(tmp_path):
    page = (ROOT / "docs" / "clusters.md").read_text()
    (commands,) = [block for block in re.findall(r"(?s)```sh\n(.*?)```", page) if "hf d" in block]
    # Like the real `hf download`, this one keeps a file's path in the repository.
    stand_in = """hf() {
        while [[ $1 != --include ]]; do shift; done
        [[ $3 == --local-dir ]] && file="$4/${2//\\*/0}" && mkdir -p "${file%/*}" && touch "$file"
    }
    pip() { :; }
    """
    script = stand_in + commands.replace(".venv/bin/", "")
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True)
    inputs = [tomllib.loads(path.read_text()).get("input", []) for path in ROOT.glob("conf/*.toml")]
    wanted = {name for each in inputs for name in ([each] if isinstance(each, str) else each)}
    assert "data/oscar/es_meta" in wanted
    assert {name for name in wanted if not any(p.exists() for p in tmp_path.glob(name))} == set()


def test_the_yarn_example_gives_python_the_memory_that_the_manifests_do():
    page = (ROOT / "docs" / "clusters.md").read_text()
    (example,) = re.findall(r"(?s)```sh\n(spark-submit --master yarn .*?)```", page)
    words = shlex.split(example.replace("\\\n", ""))
    for role in ("driver", "executor"):
        assert f"spark.{role}.memoryOverhead={load('run.yaml')[role]['memoryOverhead']}" in words
    assert parse(words[words.index("jobs/submit.py") + 1 :])["out"]
