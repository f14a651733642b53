"""Repeating a command, and the guard on the output folder."""

import shutil

import pytest

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.spills import Spill
from morphtok_core.storage.lease import Lease
from morphtok_jobs.output.folder import Output
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.shards.receipts import Receipt, resume_work
from morphtok_jobs.tasks.once import Work, moves_into

SMALL = ("--shard-tokens", 3000)


@pytest.fixture(autouse=True)
def pages(write_pages, tmp_path):
    return write_pages(tmp_path / "in", files=3, each=100)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def interrupted(shards, monkeypatch):
    """Run `shards`, failing at the last moment: when only the manifest is left to write."""

    def fail(*_):
        raise MorphtokError("interrupted")

    def run(*flags):
        with monkeypatch.context() as patch:
            patch.setattr("morphtok_jobs.pipeline.run.write_manifest", fail)
            shards(*SMALL, *flags, code=1)

    return run


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("shuffle", ["global", "none"])
def test_finished_work_is_kept(interrupted, shards, morphtok, out, shuffle):
    interrupted("--shuffle", shuffle)
    assert "not a finished output" in morphtok("verify", out).stderr
    (staged,) = out.glob("_work/*/shards")
    before = sorted(stamps(staged).values())
    (staged / "train" / ".draft.tmp").write_bytes(b"left by a killed task")
    assert "Resumed: 3 of 3" in shards(*SMALL, "--shuffle", shuffle).stderr
    assert sorted(stamps(out / "shards").values()) == before
    assert morphtok("verify", out).code == 0


def test_work_damaged_by_a_power_cut_is_done_again(interrupted, shards, shard_bytes, tmp_path, out):
    shards(*SMALL, out="clean")
    interrupted()
    spill = next(out.glob("_work/*/train-000000-*.spill"))
    spill.write_bytes(bytes(spill.stat().st_size))
    next(out.glob("_work/*/encode-000001.json")).write_text('{"shards": [')
    next(out.glob("_work/*/shards/train/000001-ds.staged")).write_bytes(b"")
    assert "Resumed: 1 of 3" in shards(*SMALL).stderr
    assert shard_bytes(out) == shard_bytes(tmp_path / "clean")


@pytest.mark.parametrize("change", ["seed", "input", "tokenizer"])
def test_changes_are_noticed_and_never_mixed_in(
    interrupted, shards, shard_bytes, write_pages, save_word_tokenizer, tmp_path, out, change
):
    interrupted("--shuffle", "split")
    flags = {"seed": ("--seed", 1), "tokenizer": ("--tokenizer", save_word_tokenizer(["the"]))}
    if change == "input":
        write_pages(tmp_path / "in", files=1, each=10, seed=5)
    again = (*SMALL, "--shuffle", "split", *flags.get(change, ()))
    assert f"Changed since the unfinished run: {change}" in shards(*again).stderr
    shards(*again, out="clean")
    assert shard_bytes(out) == shard_bytes(tmp_path / "clean")


def test_a_finished_output_changes_only_when_asked(shards, morphtok, tmp_path, out):
    shards(*SMALL)
    before = stamps(out / "shards")
    assert "already finished" in shards(*SMALL).stderr
    assert "seed (was 0, now 1)" in shards(*SMALL, "--seed", 1, code=1).stderr
    (tmp_path / "in" / "part-01.jsonl").unlink()
    assert "input (part-01.jsonl" in shards(*SMALL, code=1).stderr
    assert stamps(out / "shards") == before
    assert "200 read" in shards("--overwrite").stdout
    assert morphtok("verify", out).code == 0
    (out / "shards" / "train" / "000000.ds").unlink()
    assert "000000.ds is missing" in shards(code=1).stderr


def test_a_foreign_folder_is_left_alone(shards, out):
    out.mkdir()
    (out / "thesis.tex").write_text("mine")
    assert "such as thesis.tex" in shards(code=1).stderr
    assert [path.name for path in out.iterdir()] == ["thesis.tex"]
    shards("--overwrite")
    assert (out / "thesis.tex").read_text() == "mine"


def test_the_output_must_be_a_folder_other_than_the_input(shards, tmp_path):
    assert "both --input and --out" in shards("--overwrite", out="in", code=1).stderr
    (tmp_path / "link").symlink_to("in")
    assert "both --input and --out" in shards("--overwrite", out="link", code=1).stderr
    assert "is a file" in shards(out="in/part-00.jsonl", code=1).stderr


def test_a_busy_folder_is_refused(shards, out):
    with Lease(out, expiry=5):
        assert "in use by another run" in shards(code=1).stderr
    shards()


@pytest.mark.parametrize("name", ["shards", "run"])
def test_an_output_finished_during_the_wait_is_not_replaced(
    shards, morphtok, monkeypatch, out, tmp_path, name
):
    shards(out="rival")
    plan = Guard.plan

    def plan_while_a_rival_finishes(guard):
        shutil.copytree(tmp_path / "rival", out, dirs_exist_ok=True)
        return plan(guard)

    monkeypatch.setattr(Guard, "plan", plan_while_a_rival_finishes)
    flags = ("--kind", "word") if name == "run" else ("--tokenizer", tmp_path / "rival")
    outcome = morphtok(name, "--input", tmp_path / "in", "--out", out, "--seed", 1, *flags)
    assert "seed (was 0, now 1)" in outcome.stderr


def test_a_receipt_without_its_files_is_not_trusted(tmp_path):
    receipt = Receipt(spills={"train": [Spill("_work/absent.spill", "0", 1, 1, 2, 0, 1)]})
    with Lease(tmp_path) as lease:
        work = resume_work(Output(lease.fence), {})
        work.once("task", receipt.save)
        assert not work.once("task", Receipt().save).reused
        assert work.once("task", Receipt().save).reused


def test_work_is_taken_up_where_it_is_whole_and_otherwise_done_again(tmp_path):
    for path, data in {"kept/a": b"1", "new/a": b"cut", "new/b": b"2", "kept/c": b"cut"}.items():
        storage.write_bytes(tmp_path / path, data)

    def do(url):
        storage.write_bytes(url, b"9")
        return 9

    with Lease(tmp_path) as lease:
        work = Work(
            Output(lease.fence), "new", ["new", "kept"], lambda url: int(storage.read_bytes(url))
        )
        pieces = [work.once(key, do) for key in "abcd"]
    assert [(done.path, done.receipt, done.reused) for done in pieces] == [
        ("kept/a", 1, True),
        ("new/b", 2, True),
        ("new/c", 9, False),
        ("new/d", 9, False),
    ]
    assert [move.name for move in moves_into("kept", pieces)] == ["kept/b", "kept/c", "kept/d"]


def test_a_task_that_cannot_see_the_folder_says_so(tmp_path):
    with pytest.raises(MorphtokError, match="a disk that all machines share"):
        Work(Output(Lease(tmp_path).fence), "_work", [], str).once("task", str)


def test_shards_finds_the_tokenizer_that_vocab_left(morphtok, english_tokenizer, tmp_path, out):
    command = ("shards", "--input", tmp_path / "in", "--out", out)
    assert "Give --tokenizer" in morphtok(*command).stderr
    shutil.copytree(english_tokenizer, out / "tokenizer")
    (out / ".morphtok").touch()
    before = stamps(out / "tokenizer")
    assert morphtok(*command).code == 0
    for own in (out, out / "tokenizer"):
        assert morphtok(*command, "--tokenizer", own, "--overwrite").code == 0
    assert stamps(out / "tokenizer") == before
    assert morphtok("verify", out).code == 0
