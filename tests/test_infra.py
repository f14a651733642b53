"""What no schema can check in infra/: that its commands, paths and versions are real."""

import re
import shlex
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
