"""spark-submit, a real standalone cluster and a real S3 server, with things breaking mid-job."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyspark
import pytest

from morphtok_core import storage
from morphtok_core.storage import lease
from morphtok_jobs.pipeline import run_pipeline
from morphtok_jobs.settings import Settings
from morphtok_jobs.spark import daemon

SUBMIT = Path(__file__).parents[2] / "jobs" / "submit.py"
SPARK_SUBMIT = Path(pyspark.__file__).parent / "bin" / "spark-submit"
FILES = 16  # each large enough to be a task of its own
# These JVMs live for seconds, so they skip the work that pays off later.
QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions"
QUICK += " -XX:-BytecodeVerificationRemote"
SETTINGS = {"kind": "word", "shard_tokens": 12_000, "val_fraction": 0.05}


def flags(source, out, tokenizer=None):
    values = SETTINGS | {"input": source, "out": out}
    if tokenizer:
        values["tokenizer"] = tokenizer
        del values["kind"]
    pairs = [f"--{key.replace('_', '-')}={value}" for key, value in values.items()]
    return ["shards" if tokenizer else "run", *pairs]


class Job:
    """A command in a process group of its own, with its output in a file."""

    def __init__(self, command, log, variables, cwd=None):
        self._log = log
        environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LAUNCHER_OPTS": QUICK}
        environment |= variables
        with log.open("w") as file:
            self._process = subprocess.Popen(
                command, stdout=file, stderr=file, env=environment, cwd=cwd, start_new_session=True
            )

    def finish(self, code=0) -> str:
        status, log = self._process.wait(600), self._log.read_text()
        assert status == code, log
        assert "Traceback" not in log and "\tat " not in log, log
        return log

    def wait_for_tasks(self, out, count):
        """Return the first stage's finished tasks, once there are `count`."""
        while True:
            names = [Path(name).stem for name in storage.list_files(storage.join(out, "_work"))]
            done = [int(name.removeprefix("encode-")) for name in names if "encode-" in name]
            if len(done) >= count:
                return done
            assert self._process.poll() is None, self._log.read_text()
            time.sleep(0.02)

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def kill(self):
        if self._process.poll() is None:
            self.signal(signal.SIGKILL)
        self._process.wait()

    @contextlib.contextmanager
    def paused(self, out):
        """Hold the driver back while something breaks, so that the job cannot finish first."""
        self.signal(signal.SIGSTOP)
        assert not storage.exists(storage.join(out, "manifest.json"))
        yield
        self.signal(signal.SIGCONT)


@pytest.fixture
def start(tmp_path):
    jobs = []

    def start(*command, spark=None, cwd=None):
        variables = spark.variables if spark else {}
        jobs.append(Job([*map(str, command)], tmp_path / f"{len(jobs)}.log", variables, cwd))
        return jobs[-1]

    yield start
    for job in jobs:
        job.kill()


@pytest.fixture
def submit(start, cluster, spark):
    def submit(arguments, conf=(), *, preloaded=True):
        if preloaded:  # Under Spark's own daemon, each new worker imports the library again.
            conf = [f"spark.python.daemon.module={daemon.__name__}", *conf]
        conf = [f"spark.executor.extraJavaOptions={QUICK}", "spark.ui.enabled=false", *conf]
        options = ["--master", cluster("start"), "--driver-java-options", QUICK]
        options += [word for setting in conf for word in ("--conf", setting)]
        return start(spark.home / "bin" / "spark-submit", *options, SUBMIT, *arguments, spark=spark)

    return submit


@pytest.fixture(scope="module")
def local(context, write_pages, tmp_path_factory):
    """A corpus in `in`, and in `out` what `local[2]` makes of it on disk."""
    root = tmp_path_factory.mktemp("local")
    write_pages(root / "in", files=FILES, each=300)
    run_pipeline(Settings(input=str(root / "in"), out=str(root / "out"), **SETTINGS))
    return root


@pytest.fixture(scope="module")
def remote(local, s3_server):
    """The corpus and the tokenizer on S3."""
    url = "s3://morphtok/cluster"
    for path in [*local.glob("in/*"), *local.glob("out/tokenizer/*")]:
        storage.write_bytes(f"{url}/{path.parent.name}/{path.name}", path.read_bytes())
    return {"source": f"{url}/in", "tokenizer": f"{url}/tokenizer"}


@pytest.fixture
def check(local, shard_bytes, morphtok):
    def check(out):
        assert shard_bytes(out) == shard_bytes(local / "out")
        assert morphtok("verify", out).code == 0

    return check


# First, so that `local` is built in the 15 s for which a new SeaweedFS holds back writes.
def test_a_cluster_on_s3_gives_the_same_shards_and_leaks_no_credential(
    remote, submit, s3, check, cluster
):
    conf = ["spark.log.level=INFO", *event_log(cluster.folder)]
    log = submit(flags(remote["source"], s3), conf, preloaded=False).finish()
    check(s3)
    assert "(executor 0)" in log and "(executor 1)" in log
    written = [storage.read_bytes(f"{s3}/{name}") for name in storage.list_files(s3)]
    logs = [path for path in cluster.folder.rglob("*") if path.is_file()]
    assert {"stderr", "master.log"} <= {path.name for path in logs}
    assert any(path.match("app-*") for path in logs)
    for content in [log.encode(), *written, *(path.read_bytes() for path in logs)]:
        assert os.environ["AWS_ACCESS_KEY_ID"].encode() not in content
        assert os.environ["AWS_SECRET_ACCESS_KEY"].encode() not in content


def event_log(folder):
    options = ["enabled=true", f"dir={folder}", "compress=false", "rolling.enabled=false"]
    return [f"spark.eventLog.{option}" for option in options]


def test_speculation(remote, submit, s3, check, tmp_path):
    eager = ["quantile=0", "multiplier=0", "minTaskRuntime=0", "interval=1ms"]
    eager += ["efficiency.enabled=false"]
    conf = ["spark.speculation=true", *(f"spark.speculation.{option}" for option in eager)]
    submit(flags(out=s3, **remote), conf + event_log(tmp_path)).finish()
    assert '"Speculative":true' in next(tmp_path.glob("app-*")).read_text()
    check(s3)


def test_a_worker_is_killed(remote, submit, s3, check, cluster, tmp_path):
    conf = ["spark.scheduler.minRegisteredResourcesRatio=1", "spark.cores.max=2"]
    job = submit(flags(out=s3, **remote), conf + event_log(tmp_path))
    job.wait_for_tasks(s3, 2)
    with job.paused(s3):
        cluster("kill", "2")
    job.finish()
    assert "SparkListenerExecutorRemoved" in next(tmp_path.glob("app-*")).read_text()
    check(s3)


def test_the_driver_is_killed(local, remote, write_pages, submit, s3, check, morphtok, tmp_path):
    write_pages(tmp_path / "in", files=FILES, each=300)
    arguments = flags(tmp_path / "in", s3, remote["tokenizer"])
    job = submit(arguments)
    done = job.wait_for_tasks(s3, 3)
    job.kill()
    assert morphtok("verify", s3).code == 1
    # Change the finished files behind the job's back: encoding one again would now show.
    for number in done:
        path = tmp_path / "in" / f"part-{number:02}.jsonl"
        status = path.stat()
        path.write_bytes(path.read_bytes().replace(b"a", b"o"))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert f" of {FILES} tasks were already encoded" in submit(arguments).finish()
    check(s3)


def test_the_next_crawl_has_the_same_bytes_on_a_cluster_and_after_a_kill(
    local, write_pages, submit, s3, morphtok, published, tmp_path
):
    pages = write_pages(tmp_path / "new", files=FILES, each=200, seed=1)
    pages += write_pages(tmp_path / "old", files=1, each=300)
    pages += [page.upper() for page in pages[::9]] + pages[::11]
    (tmp_path / "in").mkdir()
    for file in range(FILES):
        records = [{"text": text, "url": f"{len(text) % 9}.org"} for text in pages[file::FILES]]
        (tmp_path / f"in/{file:02}.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "sites.txt").write_text("3.org")
    (tmp_path / "test.txt").write_text("\n".join(pages[:50]))
    for name, data in published(local / "out").items():
        storage.write_bytes(f"{s3}/earlier/{name}", data)

    def arguments(earlier, out):
        lists = [f"--exclude={tmp_path}/sites.txt", f"--decontaminate={tmp_path}/test.txt"]
        places = [f"--input={tmp_path}/in", f"--after={earlier}", f"--out={out}"]
        return ["shards", *places, *lists, "--near-duplicates", "--shard-tokens=12000"]

    assert morphtok(*arguments(local / "out", tmp_path / "out")).code == 0
    job = submit(arguments(f"{s3}/earlier", f"{s3}/out"))
    job.wait_for_tasks(f"{s3}/out", 3)
    job.kill()
    assert "tasks were already encoded" in submit(arguments(f"{s3}/earlier", f"{s3}/out")).finish()
    here, there = published(tmp_path / "out"), published(f"{s3}/out")
    records = [json.loads(files.pop("manifest.json"))["records"] for files in (here, there)]
    assert (here, records[0], len(records[0]["filtered"])) == (there, records[1], 6)


def test_the_s3_server_restarts(remote, submit, s3, s3_server, check):
    job = submit(flags(out=s3, **remote))
    job.wait_for_tasks(s3, 2)
    with job.paused(s3):
        s3_server("stop")
    s3_server("start")
    job.finish()
    check(s3)


def test_one_core_gives_the_same_shards_in_any_working_folder(local, start, check, tmp_path):
    (tmp_path / "tokenize.py").write_text("open('executed', 'w')")
    arguments = [*flags(local / "in", tmp_path / "out"), "--master=local[1]"]
    start(sys.executable, SUBMIT, *arguments, cwd=tmp_path).finish()
    assert not (tmp_path / "executed").exists()
    check(tmp_path / "out")


@pytest.fixture(scope="module")
def mixed(local, write_pages):
    """Flags for a second source, half of it copies, and in `mixed` what one core makes of both."""
    write_pages(local / "more", files=2, each=300, seed=1)
    for name in ("part-03.jsonl", "part-04.jsonl"):
        shutil.copy(local / "in" / name, local / "more")
    more = [f"--input={local}/more", "--share=0.7", "--share=0.3", "--deduplicate"]
    command = [sys.executable, "-m", "morphtok_jobs", *flags(local / "in", local / "mixed"), *more]
    subprocess.run([*command, "--master=local[1]"], check=True)
    return more


def test_a_deduplicated_mix_outlives_its_driver(local, mixed, submit, s3, shard_bytes):
    arguments = [*flags(local / "in", s3), *mixed]
    job = submit(arguments)
    job.wait_for_tasks(s3, 3)
    job.kill()
    log = submit(arguments).finish()
    assert "tasks were already encoded" in log and "duplicate in source 2: 600" in log
    assert shard_bytes(s3) == shard_bytes(local / "mixed")


def test_ctrl_c_on_one_core_is_resumed_on_two(local, start, morphtok, check, tmp_path):
    arguments = flags(local / "in", tmp_path / "out", local / "out" / "tokenizer")
    job = start(sys.executable, "-m", "morphtok_jobs", *arguments, "--master=local[1]")
    job.wait_for_tasks(tmp_path / "out", 2)
    job.signal(signal.SIGINT)
    job.finish(code=1)
    assert "Resumed" in morphtok(*arguments).stderr
    check(tmp_path / "out")


def test_a_stalled_run_does_not_ruin_its_successor(
    local, folder, start, morphtok, published, monkeypatch
):
    arguments = [*flags(local / "in", folder, local / "out" / "tokenizer"), "--shuffle=split"]
    job = start(sys.executable, "-m", "morphtok_jobs", *arguments, "--seed=1", "--master=local[1]")
    job.wait_for_tasks(folder, 1)
    monkeypatch.setattr(lease, "EXPIRY", 1)
    with job.paused(folder):
        assert morphtok(*arguments, "--seed=2").code == 0
        finished = published(folder)
    assert "took this folder over" in job.finish(code=1)
    assert published(folder) == finished
    assert morphtok("verify", folder).code == 0


def test_a_submitted_command_with_nothing_to_do_still_starts_spark(local, start, tmp_path):
    """YARN's cluster mode counts it as failed otherwise."""
    options = [word for setting in event_log(tmp_path) for word in ("--conf", setting)]
    options += ["--master", "local[1]", "--driver-java-options", QUICK]
    job = start(SPARK_SUBMIT, *options, SUBMIT, *flags(local / "in", local / "out"))
    assert "already finished" in job.finish()
    assert "SparkListenerApplicationEnd" in next(tmp_path.glob("local-*")).read_text()


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 4 MB, mounted where only one sleeping process sees it."""
    (folder := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && read _'
    command = ["sh", "-c", 'exec unshare --map-root-user --mount sh -c "$0" "$1"', script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not let an ordinary process mount a tmpfs")
        yield Path(f"/proc/{holder.pid}/root{folder}")


def test_the_disk_fills_and_room_is_made(local, small_disk, morphtok, check):
    out = small_disk / "out"
    arguments = flags(local / "in", out, local / "out" / "tokenizer")
    messages = []
    for room in (0, 300_000, 1_000_000):  # full at the lease, in the spills, and in the shards
        (small_disk / "other").unlink(missing_ok=True)
        used = sum(path.stat().st_blocks * 512 for path in small_disk.rglob("*"))
        (small_disk / "other").write_bytes(bytes((4 << 20) - max(room, used)))
        outcome = morphtok(*arguments)
        assert "No space left on device. Make room" in outcome.stderr.splitlines()[-1]
        assert outcome.code == morphtok("verify", out).code == 1
        messages.append(outcome.stderr)
    assert ["Writing shards" in message for message in messages] == [False, False, True]
    (small_disk / "other").unlink()
    assert f"Resumed: {FILES} of {FILES}" in morphtok(*arguments).stderr
    check(out)


@pytest.mark.parametrize("spark", ["3.5"], indirect=True)
def test_the_oldest_spark_gives_the_same_shards_on_a_cluster_and_alone(
    local, mixed, spark, submit, start, s3, shard_bytes, check, tmp_path
):
    submit([*flags(local / "in", s3), *mixed], event_log(tmp_path), preloaded=False).finish()
    assert '"Spark Version":"3.5.' in next(tmp_path.glob("app-*")).read_text()
    assert shard_bytes(s3) == shard_bytes(local / "mixed")
    arguments = flags(local / "in", tmp_path / "out", local / "out" / "tokenizer")
    start(sys.executable, SUBMIT, *arguments, "--master=local[1]", spark=spark).finish()
    check(tmp_path / "out")
