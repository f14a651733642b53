"""However a rebuild ends, on a disk or on S3, `latest` names a whole version."""

import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from morphtok_core import Tokenizer, sample, storage
from morphtok_core.storage import lease
from morphtok_core.storage.lease import BusyError, Fence
from morphtok_jobs.pipeline.rebuild import rebuild_pipeline
from morphtok_jobs.rebuild.job import Outcome
from morphtok_jobs.rebuild.store import Store, StoreWriter
from morphtok_jobs.settings import Settings

OLD, NEW = 800, 1000  # vocabulary sizes, which tell the versions apart

# The real command, which stops for good with a version all but written.
STALLING = """
import sys, threading
from morphtok_core.storage.lease import Fence
from morphtok_jobs.cli import main

def stalling(fence, name, action, change=Fence._change):
    if name.endswith("morphtok.json"):
        print("stalled", flush=True)
        threading.Event().wait()
    change(fence, name, action)

Fence._change = stalling
main()
"""


@pytest.fixture(scope="module")
def first_rebuild(context, tmp_path_factory):
    """The settings of a store with one version, whose corpus has gained a file since."""
    root = tmp_path_factory.mktemp("first")
    corpus, out = sample.write_sample(root / "in")["en"], str(root / "store")
    settings = Settings(input=str(corpus), out=out, kind="word", val_fraction=0.2, vocab_size=OLD)
    assert rebuild_store(settings) == Outcome.PROMOTED
    (corpus / "more.jsonl").write_text('{"text": "One more page."}\n')
    return settings


@pytest.fixture(params=["disk", "s3"])
def settings(request, first_rebuild, published, tmp_path):
    """The settings of a rebuild that has a file to count and a version to replace."""
    url = request.getfixturevalue("s3") if request.param == "s3" else str(tmp_path / "store")
    for name, data in published(first_rebuild.out).items():
        storage.write_bytes(storage.join(url, name), data)
    return first_rebuild.model_copy(update={"out": url, "vocab_size": NEW})


def rebuild_store(settings):
    return rebuild_pipeline(settings).outcome


def resized(settings, size):
    return settings.model_copy(update={"vocab_size": size})


def latest_size(settings):
    """Loading checks every file against its checksum."""
    tokenizer = Tokenizer.load(settings.out)
    assert Store(settings.out).record(tokenizer.hash)
    assert storage.exists(f"{settings.out}/versions/{tokenizer.hash}/vocab.tsv")
    return tokenizer.vocab_size


def test_the_store_is_sound_after_every_write(settings, monkeypatch):
    """A kill leaves what the last finished write left, since each write is atomic."""
    change, sizes = Fence._change, []

    def watched(fence, name, action):
        change(fence, name, action)
        if not name.startswith(("_lease", "_work", "counts")):
            sizes.append(latest_size(settings))

    monkeypatch.setattr(Fence, "_change", watched)
    assert rebuild_store(settings) == Outcome.PROMOTED
    assert len(sizes) > 6
    assert sizes == sorted(sizes) and (sizes[0], sizes[-1]) == (OLD, NEW)


def test_each_interrupted_rebuild_is_taken_up_by_the_next(settings, monkeypatch):
    change = Fence._change
    for stage in ("counts.json", "morphtok.json", "history/", "latest"):

        def dying(fence, name, action, stage=stage):
            if stage in name:
                raise KeyboardInterrupt
            change(fence, name, action)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Fence, "_change", dying)
            rebuild_store(settings)
        assert latest_size(settings) == OLD
    assert rebuild_store(settings) == Outcome.PROMOTED
    assert latest_size(settings) == NEW


def test_a_live_rebuild_blocks_another_and_a_killed_one_does_not(settings, morphtok):
    command = ["rebuild", "--input", *settings.input, "--out", settings.out, "--kind", "word"]
    command += ["--val-fraction", "0.2", "--vocab-size", str(NEW), "--master", "local[1]"]
    with subprocess.Popen(
        [sys.executable, "-c", STALLING, *command], stdout=subprocess.PIPE
    ) as run:
        try:
            assert run.stdout.readline() == b"stalled\n"
            assert morphtok(*command).code == Outcome.BUSY
        finally:
            run.kill()
    assert latest_size(settings) == OLD
    assert len(Store(settings.out).records()) == 1  # half a version is not listed
    assert morphtok(*command).code == Outcome.PROMOTED
    assert latest_size(settings) == NEW


def test_two_rebuilds_started_together(settings):
    start = threading.Barrier(2)

    def rebuild(size):
        start.wait()
        with contextlib.suppress(BusyError):
            rebuild_store(resized(settings, size))
            return size

    with ThreadPoolExecutor(2) as pool:
        finished = set(pool.map(rebuild, (NEW, NEW + 1))) - {None}
    assert latest_size(settings) in (finished or {OLD})


def test_a_rebuild_that_lost_its_lease_does_not_promote(settings, monkeypatch):
    add = StoreWriter.add

    def add_and_be_replaced(*arguments):
        add(*arguments)
        storage.write_bytes(f"{settings.out}/{lease.FOLDER}/9", b"{}")

    monkeypatch.setattr(StoreWriter, "add", add_and_be_replaced)
    with pytest.raises(BusyError):
        rebuild_store(settings)
    assert latest_size(settings) == OLD
