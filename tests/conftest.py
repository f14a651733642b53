"""What `--quick` leaves out, how tests are shared among processes, and the servers they use."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import uuid
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from morphtok_core import storage
from morphtok_core.storage import lease
from morphtok_jobs import cli

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # Or torch's idle threads spin on other tests' cores.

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
ROOT = TESTS.parent

# A group stays in one process, as does each file in no group, and they start in this order. The
# first three fill the caches, so that no two processes build one index or compile one kernel.
# A path joins the first group that holds it.
GROUPS = {
    "bounds": ["native", "jobs/test_pairs.py"],
    "indexes": ["languages", "tokenizer/test_in_memory.py"],
    "kernels": ["tokenizer", "corpus", "morphology", "evaluation", "screening"],
    "s3": ["storage", "jobs/test_publication.py"],
    "cluster": ["jobs/test_cluster.py"],
    "lm": ["lm"],
}
NOT_QUICK = {"slow", "spark", "torch"}
SPARK_FIXTURES = {"context", "spark"}
IMPORTS_TORCH = re.compile(r"^(from|import) (torch|transformers)\b", re.MULTILINE)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="No test marked spark, torch or slow.")


def needs_torch(path):
    is_module = path.match("test_*.py")
    return path.is_relative_to(TESTS / "lm") or (
        is_module and bool(IMPORTS_TORCH.search(path.read_text("utf-8")))
    )


def pytest_ignore_collect(collection_path, config):
    """Importing torch only to deselect its tests would take a good part of the quick run."""
    return (config.getoption("quick") and needs_torch(collection_path)) or None


def group_of(path):
    """Return a file's place in the order, and the name of its group."""
    for place, (name, members) in enumerate(GROUPS.items()):
        for step, member in enumerate(members):
            if path.is_relative_to(TESTS / member):
                return (place, step), name
    return (len(GROUPS), 0), path.stem


@pytest.hookimpl(tryfirst=True)  # `-m` and xdist read the markers in hooks of their own.
def pytest_collection_modifyitems(config, items):
    paths = {item.path for item in items}
    groups, with_torch = {path: group_of(path) for path in paths}, set(filter(needs_torch, paths))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups[item.path][1]))
        if SPARK_FIXTURES.intersection(item.fixturenames):
            item.add_marker("spark")
        if item.path in with_torch:
            item.add_marker("torch")
    items.sort(key=lambda item: groups[item.path][0])
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)


def is_quick(item):
    return NOT_QUICK.isdisjoint(marker.name for marker in item.iter_markers())


@pytest.fixture(autouse=True)
def _keep_the_quick_tests_light(request):
    def loaded():
        pyspark = sys.modules.get("pyspark")
        return {
            "spark": bool(pyspark and pyspark.SparkContext._gateway),
            "torch": "torch" in sys.modules,
        }

    before = loaded()
    yield
    if request.config.getoption("quick"):
        assert loaded() == before, "Mark this test with what it loads."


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


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    """Keep the indexes that a test builds out of the user's cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def table(tmp_path):
    """Write a user's table, and return its path."""

    def write(text, name="table.tsv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return str(tmp_path / name)

    return write


@pytest.fixture(scope="session")
def context():
    """A running SparkContext. Commands and jobs borrow it, which saves starting a JVM for each."""
    from morphtok_jobs.spark.session import spark_context

    with spark_context("local[2]") as started:
        yield started


@pytest.fixture(scope="module")
def spark(request):
    """The version, the folder, and the variables with which a new process uses that Spark.

    It is Spark 4, unless a test asks for "3.5" with `indirect=True`.
    """
    version = getattr(request, "param", "4")
    home, variables = Path(find_spec("pyspark").origin).parent, {}
    if version == "3.5":
        if not (home := ROOT / ".venv" / "spark-3.5" / "pyspark").is_dir():
            pytest.skip("Spark 3.5 is not installed. Run `scripts/setup dev`.")
        paths = [str(home.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {"PYTHONPATH": os.pathsep.join(paths), "SPARK_HOME": str(home)}
    return SimpleNamespace(version=version, home=home, variables=variables)


@pytest.fixture(scope="module")
def cluster(spark, tmp_path_factory):
    """A standalone cluster of two workers. `cluster("start")` returns the master's URL."""
    server = Server("cluster", tmp_path_factory.mktemp("cluster"), spark.variables)
    yield server
    server("stop")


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
