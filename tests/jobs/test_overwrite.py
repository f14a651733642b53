"""No command destroys what it reads, nor a finished output before it has a new one."""

import re
import shlex
import shutil
from fnmatch import fnmatch

import pytest

from morphtok_core import Tokenizer, storage
from morphtok_core.storage.lease import Fence
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import JOURNAL
from morphtok_jobs.pipeline import run_pipeline
from morphtok_jobs.settings import Settings

OTHER = ("--val-fraction", 0.3)  # changes the counts, the tokenizer and the shards


@pytest.fixture(scope="module")
def original(context, write_pages, tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    write_pages(root / "in", files=1, each=60)
    run_pipeline(Settings(input=str(root / "in"), out=str(root / "out"), kind="word"))
    return root


@pytest.fixture
def finished(original, folder, published):
    """Copy a finished output to `folder`, and return its files."""
    files = published(original / "out")
    for name, data in files.items():
        storage.write_bytes(storage.join(folder, name), data)
    return files


@pytest.fixture
def job(morphtok, original):
    def job(name, out, *flags):
        kind = () if name == "shards" else ("--kind", "word")
        return morphtok(name, "--input", original / "in", "--out", out, *kind, *flags)

    return job


@pytest.mark.parametrize(
    ("name", "flag", "inside"),
    [
        ("run", "--input", "shards"),
        ("run", "--input", "counts"),
        ("run", "--seed-words", "tokenizer"),
        ("run", "--config", "_work"),
        ("shards", "--input", "shards"),
        ("count", "--input", "shards"),
        ("count", "--index", "counts"),
        ("vocab", "--lexicon", "tokenizer"),
        ("rebuild", "--input", "counts"),
    ],
)
def test_a_file_that_is_read_is_not_replaced(job, folder, name, flag, inside):
    files = {"manifest.json": b"{}", f"{inside}/mine.txt": b"seed = 1"}
    for path, data in files.items():
        storage.write_bytes(storage.join(folder, path), data)
    outcome = job(name, folder, flag, f"{folder}/{inside}/mine.txt", "--overwrite")
    assert outcome.code == 1 and "this command would replace" in outcome.stderr
    assert storage.list_files(folder).keys() == files.keys()


def test_an_input_that_links_into_the_output_is_not_replaced(job, tmp_path):
    for name in ("out/shards", "in/deep"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "out/shards/mine.txt").write_text("Mine.")
    (tmp_path / "in/deep/link.txt").symlink_to("../../out/shards/mine.txt")
    for source in (tmp_path / "in", f"file://{tmp_path}/in/*/*.txt"):
        outcome = job("run", tmp_path / "out", "--input", source, "--overwrite")
        assert "this command would replace" in outcome.stderr


def test_an_interrupted_publication_is_not_finished_over_an_input(job, tmp_path):
    storage.write_bytes(tmp_path / JOURNAL, b'{"format_version": 1, "withdrawn": ["shards"]}')
    storage.write_bytes(mine := tmp_path / "shards" / "mine.txt", b"Mine.")
    assert "would replace" in job("count", tmp_path, "--input", mine, "--overwrite").stderr
    assert mine.exists()


@pytest.mark.parametrize("place", ["shards/mine", "tokenizer/mine"])
def test_a_given_tokenizer_is_not_replaced(job, english_tokenizer, tmp_path, place):
    given = shutil.copytree(english_tokenizer, tmp_path / place)
    if place == "shards/mine":  # even if the folder's own tokenizer is the same one, and stays
        shutil.copytree(english_tokenizer, tmp_path / "tokenizer")
    outcome = job("shards", tmp_path, "--tokenizer", given, "--overwrite")
    assert "this command would replace" in outcome.stderr


@pytest.mark.parametrize("name", ["run", "shards", "count", "vocab"])
def test_a_failed_overwrite_leaves_the_output_whole(job, folder, finished, published, name):
    outcome = job(name, folder, "--filter", "n>1000", "--overwrite")
    assert outcome.code == 1 and "60" in outcome.stderr
    assert published(folder) == finished


@pytest.mark.parametrize("name", ["count", "vocab"])
def test_new_counts_or_a_new_tokenizer_retire_the_shards(job, original, tmp_path, name):
    out = shutil.copytree(original / "out", tmp_path / "out")
    assert "holds a finished output" in job(name, out, *OTHER).stderr
    assert job(name, out, *OTHER, "--overwrite").code == 0
    assert sorted(path.name for path in out.iterdir()) == [".morphtok", "counts", "tokenizer"]


def test_the_old_output_verifies_until_the_new_one_is_staged(
    job, morphtok, folder, finished, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    def run():
        return job("run", folder, *OTHER, "--overwrite")

    with monkeypatch.context() as patch:
        patch.setattr("morphtok_jobs.pipeline.run.write_manifest", interrupt)
        assert run().code == 1
    assert morphtok("verify", folder).code == 0
    found = {name for name in storage.list_files(folder) if fnmatch(name, "*.ds*")}
    assert found == {name for name in finished if name.startswith("shards/")}

    change = Fence._change

    def dying(fence, name, action):
        (interrupt if name.startswith("shards/val/") else change)(fence, name, action)

    with monkeypatch.context() as patch:
        patch.setattr(Fence, "_change", dying)
        stderr = run().stderr
    assert "Resumed" in stderr and "Measuring" not in stderr
    assert "repeat its command" in morphtok("verify", folder).stderr

    outcome = run()
    assert outcome.code == 0 and "Encoding" not in outcome.stderr
    assert morphtok("verify", folder).code == 0
    assert Tokenizer.load(folder).to_files()["entries.bin"] != finished["tokenizer/entries.bin"]
    assert not [name for name in storage.list_files(folder) if name.startswith("_")]


@pytest.mark.parametrize("name", ["shards", "count", "vocab", "report", "rebuild"])
def test_a_job_that_lost_its_lease_publishes_nothing(
    job, morphtok, folder, finished, published, take_over, monkeypatch, name
):
    """It is replaced once its tasks are done, so neither they nor the driver may have published."""
    stage, flags = Output.stage, [*OTHER, "--overwrite"]
    if name == "rebuild":
        storage.remove(storage.join(folder, "tokenizer"))
    if name in ("vocab", "rebuild"):  # With the counts up to date, a tokenizer is staged first.
        flags = ["--vocab-size", 600, "--overwrite"]
    before = published(folder)

    def be_replaced(*arguments, **options):
        with take_over(folder):
            return stage(*arguments, **options)

    monkeypatch.setattr(Output, "stage", be_replaced)
    outcome = morphtok(name, folder) if name == "report" else job(name, folder, *flags)
    assert outcome.code == (5 if name == "rebuild" else 1)
    assert "took this folder over" in outcome.stderr
    assert published(folder) == before


def test_a_failed_overwrite_does_not_make_a_folder_ours(job, tmp_path):
    (tmp_path / "thesis.tex").write_text("Mine.")
    assert job("count", tmp_path, "--filter", "n>1000", "--overwrite").code == 1
    assert not (tmp_path / ".morphtok").exists()
    assert "did not write" in job("count", tmp_path).stderr


def test_files_of_the_user_outlast_an_overwrite(job, morphtok, original, tmp_path):
    out = shutil.copytree(original / "out", tmp_path / "out")
    mine = [out / name for name in ("notes.txt", "counts/words/mine.txt", "_work/drafts/mine.txt")]
    for path in mine:
        storage.write_bytes(path, b"Mine.")
    assert job("run", out, *OTHER, "--deduplicate", "--overwrite").code == 0
    assert morphtok("verify", out).code == 0

    (out / "report.html").write_text("Mine.")
    assert "report.html is in the way" in morphtok("report", out).stderr
    assert job("shards", out, "--overwrite").code == 0
    (out / "tokenizer/README.md").write_text("Mine.")
    assert "already finished" in job("shards", out).stderr
    assert {path.read_text() for path in (*mine, out / "report.html")} == {"Mine."}


@pytest.mark.parametrize("name", ["run", "shards", "vocab"])
def test_a_learnt_vocabulary_is_replaced_only_when_asked(
    job, original, english_tokenizer, published, tmp_path, name
):
    for part in ("tokenizer", "counts"):
        shutil.copytree(original / "out" / part, tmp_path / part)
    (tmp_path / ".morphtok").touch()
    before, learnt = published(tmp_path), Tokenizer.load(tmp_path).hash
    flags = ("--tokenizer", english_tokenizer) if name == "shards" else OTHER
    refusal = job(name, tmp_path, *flags)
    if name == "vocab":  # Learning again is all that the command is for.
        assert refusal.code == 0 and f"replaces morphtok-{learnt}" in refusal.stderr
        return
    assert refusal.code == 1 and f"`--tokenizer {tmp_path}/tokenizer`" in refusal.stderr
    foretold = job(name, tmp_path, *flags, "--dry-run")
    assert foretold.code == 1 and foretold.stderr.endswith(refusal.stderr.splitlines(True)[-1])
    assert job(name, tmp_path, *flags, "--dry-run", "--overwrite").code == 0
    assert job(name, tmp_path, "--dry-run").code == 0  # It would keep this vocabulary.
    assert published(tmp_path) == before
    assert job(name, tmp_path, *flags, "--overwrite").code == 0
    assert Tokenizer.load(tmp_path).hash != learnt


def test_a_dry_run_does_not_judge_a_vocabulary_that_is_being_replaced(job, original, tmp_path):
    shutil.copytree(original / "out/tokenizer", tmp_path / "tokenizer")
    (tmp_path / ".morphtok").touch()
    assert "holds a vocabulary" in job("run", tmp_path, "--dry-run").stderr
    storage.write_bytes(tmp_path / JOURNAL, b'{"format_version": 1, "withdrawn": ["tokenizer"]}')
    assert job("run", tmp_path, "--dry-run").code == 0


def test_the_advice_after_new_input_keeps_the_ids(job, original, write_pages, decoded, tmp_path):
    out = shutil.copytree(original / "out", tmp_path / "my out")
    pages, more = write_pages(tmp_path / "more", 1, 20, seed=1), ("--input", tmp_path / "more")
    advice = job("run", out, *more).stderr
    assert "--overwrite learns a new vocabulary" in advice and "changes most IDs" in advice
    flags = shlex.split(re.search("`(--tokenizer .*?)`", advice)[1])
    assert job("run", out, *more, *flags).code == 0
    assert Tokenizer.load(out).hash == Tokenizer.load(original / "out").hash
    assert set(pages) < {*decoded(out), *decoded(out, "val")}
