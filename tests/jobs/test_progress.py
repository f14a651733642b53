import logging
import os
import subprocess
import sys
import time

import pytest

from morphtok_jobs import stopwatch
from morphtok_jobs.spark import progress
from morphtok_jobs.spark.progress import Load, Reading
from morphtok_jobs.spark.tasks import map_tasks


def test_a_running_task_is_reported_in_bytes(context, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_LOG", 0)
    monkeypatch.setattr(progress, "_LOG_INTERVAL", 0)
    seen = tmp_path / "seen"

    def note(record):
        if "Reading: 5.0 MB of 8.0 MB, " in record.getMessage():
            seen.write_text(record.getMessage())

    def task(is_slow):
        progress.advance(1_000_000 if is_slow else 0)
        for _ in range(1200 * is_slow):  # until the driver has told of it
            if not seen.exists():
                time.sleep(0.05)
                progress.advance(0)

    logger = logging.getLogger(progress.__name__)
    monkeypatch.setattr(logger, "isEnabledFor", lambda _: True)
    monkeypatch.setattr(logger, "handle", note)
    load = Load([4_000_000, 4_000_000], str(tmp_path / "progress"))
    map_tasks(context, task, [False, True], "Reading", load)
    assert seen.read_text().endswith(" left.")
    assert not (tmp_path / "progress").exists()


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        (Reading(0, 5_000_000_000, 0), "0 bytes of 5.0 GB"),
        (Reading(10**9, 5 * 10**9, 10**9), "1.0 GB of 5.0 GB, 50.0 MB/s, about 80 s left"),
        (Reading(10**9, 5 * 10**9, 10**8), "1.0 GB of 5.0 GB, 5.0 MB/s, about 13 min left"),
    ],
)
def test_work_kept_from_an_earlier_run_does_not_raise_the_rate(reading, words):
    assert progress.describe(reading, seconds=20) == words


def test_a_stage_within_another_is_counted_once(monkeypatch):
    with stopwatch.recording():
        monkeypatch.setattr(stopwatch.time, "monotonic", iter([0, 1, 3, 7]).__next__)
        with stopwatch.stage("outer"), stopwatch.stage("inner"):
            pass
        monkeypatch.undo()
        assert stopwatch.current().stages == {"outer": 5, "inner": 2}


def test_the_summary_times_each_stage(shards, write_pages, tmp_path):
    write_pages(tmp_path / "in", files=1, each=10)
    (stages,) = [line for line in shards().stdout.splitlines() if line.startswith("Stages")]
    assert all(f"{name} " in stages for name in ("planning", "encoding", "writing shards"))


@pytest.mark.spark
def test_a_mistake_ends_the_jvm_that_was_started_early(tmp_path):
    flags = ["--input", tmp_path / "missing", "--out", tmp_path / "out", "--kind=word"]
    with subprocess.Popen(
        [sys.executable, "-m", "morphtok_jobs", "run", *flags],
        stderr=subprocess.PIPE,
        start_new_session=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        assert process.stderr.read().decode().startswith("morphtok: error: ")
    left = subprocess.run(["ps", "-o", "args=", "-g", str(process.pid)], capture_output=True)
    assert b"deploy.SparkSubmit --" not in left.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("JAVA_TOOL_OPTIONS", "-XX:+UseG1GC", "Counted 10"),
        ("PYSPARK_SUBMIT_ARGS", "--no-such-option", "option: --no-such-option"),
        ("SPARK_HOME", "nowhere", "does not exist. Correct SPARK_HOME"),
    ],
)
@pytest.mark.spark
def test_the_users_own_java_and_spark_settings(write_pages, tmp_path, variable, value, words):
    write_pages(tmp_path / "in", files=1, each=10)
    flags = ["--input", tmp_path / "in", "--out", tmp_path / "out", "--kind=word"]
    own = {name: value for name, value in os.environ.items() if "GATEWAY" not in name}
    command = [sys.executable, "-m", "morphtok_jobs", "count", *flags]
    ran = subprocess.run(command, env=own | {variable: value}, capture_output=True, text=True)
    assert words in ran.stdout + ran.stderr
    assert ran.returncode == (variable != "JAVA_TOOL_OPTIONS")
    assert ran.stderr.splitlines()[-1].startswith("morphtok: error: ") == bool(ran.returncode)
