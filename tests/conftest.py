import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from morphtok_jobs import cli

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# Seeded, and with no deadline: the first example pays for compiling the kernels.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

TESTS = Path(__file__).parent


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="No Spark, no torch, and nothing slow.")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and collection_path in (TESTS / "jobs", TESTS / "lm"):
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(autouse=True)
def _keep_the_quick_tests_light(request):
    before = {"pyspark", "torch"} & sys.modules.keys()
    yield
    if request.config.getoption("quick"):
        assert {"pyspark", "torch"} & sys.modules.keys() == before, "Mark this test slow."


@pytest.fixture(scope="session")
def checked_properties(tmp_path_factory):
    """Start the kernels' property tests with bounds checks. Return the process and its log."""
    folder = tmp_path_factory.mktemp("bounds")
    command = [sys.executable, TESTS / "checked_kernels.py", "--basetemp", folder / "tmp"]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):
        yield process, folder / "log"
        process.kill()


@pytest.fixture(scope="session", autouse=True)
def _start_checked_properties_early(request):
    """They compile every kernel afresh, on a core that the first tests leave idle."""
    if any("checked_properties" in test.fixturenames for test in request.session.items):
        request.getfixturevalue("checked_properties")


@pytest.fixture
def command(capsys, monkeypatch):
    """Run `morphtok` in this process, and return its exit code, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["morphtok", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code or 0, *capsys.readouterr()

    return run
