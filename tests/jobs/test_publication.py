"""Publishing, killed or stalled at each of its steps, on a disk and on S3. No Spark is needed."""

import errno
import itertools
import json
from pathlib import Path
from unittest.mock import Mock

import pytest

from morphtok_core import MorphtokError, storage
from morphtok_core.storage.lease import BusyError, Fence
from morphtok_jobs.output import publication
from morphtok_jobs.output.folder import hold_output
from morphtok_jobs.output.names import JOURNAL
from morphtok_jobs.output.publication import Move


def files(version, *shards):
    """Just enough of an output for morphtok to know it for its own."""
    sign = '"format_version": 1, "shard_format"'
    return {name: f"{version} {name} {sign}".encode() for name in (*shards, "manifest.json")}


KEPT, STALE = "shards/train/000000.ds.origin", "shards/train/000001.ds.origin"
OLD = files("old", KEPT, STALE)
NEW = files("new", KEPT)
THEIRS = files("their", KEPT, STALE)


@pytest.fixture(autouse=True)
def _one_request_at_a_time(monkeypatch, take_over):
    monkeypatch.setattr(publication.storage, "PARALLEL_REQUESTS", 1)


def write(url, content):
    for name, data in content.items():
        storage.write_bytes(storage.join(url, name), data)


def publish(output, content):
    moves = output.stage(lambda url: write(url, content), last="manifest.json")
    output.publish(["manifest.json", "shards"], moves, spent="_work")


def kill_before(monkeypatch, is_fatal):
    change = Fence._change

    def dying(fence, name, action):
        if is_fatal(name):
            raise KeyboardInterrupt
        change(fence, name, action)

    monkeypatch.setattr(Fence, "_change", dying)


def test_a_kill_at_any_step_leaves_the_old_files_or_leads_to_the_new(
    folder, published, monkeypatch
):
    outcomes = []
    for step in itertools.count():
        write(folder, OLD)
        changes = itertools.count()
        try:
            with hold_output(folder) as output, monkeypatch.context() as patch:
                kill_before(patch, lambda _, changes=changes, step=step: next(changes) >= step)
                publish(output, NEW)
            break
        except KeyboardInterrupt:
            left = published(folder)
        assert left in (OLD, NEW) or "manifest.json" not in left
        with hold_output(folder):
            outcomes.append(published(folder))
        assert outcomes[-1] == NEW or outcomes[-1] == left == OLD
    assert outcomes[0] == OLD and outcomes.count(NEW) > 6
    assert storage.list_files(folder).keys() == NEW.keys()


def test_a_stall_at_any_step_changes_nothing_of_a_successor(folder, published, stall, take_over):
    def be_replaced():
        with take_over(folder):
            pass
        with hold_output(folder) as successor:
            publish(successor, THEIRS)

    for step in itertools.count():
        write(folder, OLD)
        try:
            with hold_output(folder) as output, stall(step, be_replaced) as stalled:
                publish(output, NEW)
        except BusyError:
            assert stalled
        if not stalled:
            break
        assert published(folder) == THEIRS
    assert step > 8


@pytest.mark.parametrize(("fatal", "left"), [("manifest.json", OLD), (KEPT, {})])
def test_files_damaged_after_a_kill_are_not_published(
    tmp_path, published, monkeypatch, fatal, left
):
    write(tmp_path, OLD)
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        kill_before(patch, lambda name: name == fatal and published(tmp_path) == left)
        with hold_output(tmp_path) as output:
            publish(output, NEW)
    next(tmp_path.glob("_work/**/*.origin")).write_bytes(b"")
    with hold_output(tmp_path):
        assert published(tmp_path) == left
    assert not (tmp_path / JOURNAL).exists()


def test_nothing_is_withdrawn_for_a_file_that_is_not_there(tmp_path, published):
    write(tmp_path, OLD)
    with pytest.raises(MorphtokError, match="cannot see it"), hold_output(tmp_path) as output:
        output.publish(["shards"], [Move(staged="_work/absent", name="shards/new")], "_work")
    assert published(tmp_path) == OLD


def test_a_journal_reaches_nothing_outside_its_folder(tmp_path):
    (tmp_path / "mine").write_text("mine")
    write(tmp_path / "out", {JOURNAL: b'{"format_version": 1, "withdrawn": ["../mine"]}'})
    with hold_output(tmp_path / "out"):
        assert (tmp_path / "mine").exists()


def test_a_link_is_neither_replaced_nor_written_through(tmp_path, published):
    write(tmp_path / "elsewhere", OLD)
    with hold_output(tmp_path / "out") as output:
        (tmp_path / "out" / "shards").symlink_to("../elsewhere/shards")
        with pytest.raises(MorphtokError, match="did not write this link"):
            publish(output, NEW)
    assert published(tmp_path / "elsewhere") == OLD
    assert (tmp_path / "out" / "shards").is_symlink()


@pytest.fixture
def other_disk(monkeypatch):
    """Make a folder act as a mount point: nothing is renamed into or out of it, nor is it."""

    def mount(folder):
        replace, real = Path.replace, folder.resolve()

        def refusing(source, target):
            inside = {Path(path).resolve().is_relative_to(real) for path in (source, target)}
            if len(inside) > 1:
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", refusing)

    return mount


@pytest.mark.parametrize("name", ["shards", "shards/train", "_work"])
def test_a_folder_may_be_on_another_disk(tmp_path, published, other_disk, name):
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    write(out, OLD)
    write(scratch, {"mine": b"mine"})
    if name == "_work":
        (out / name).symlink_to(scratch)
    other_disk(out / name)
    with hold_output(out) as output:
        publish(output, NEW)
    assert published(out) == NEW
    assert (out / "_work").is_symlink() == (name == "_work")
    assert [path.name for path in scratch.iterdir()] == ["mine"]


def test_a_file_that_arrives_during_the_job_or_after_a_kill_is_kept(folder, published, monkeypatch):
    mine = {"shards/train/mine.ds": b"mine"}
    write(folder, OLD)
    with hold_output(folder) as output, pytest.raises(MorphtokError, match="is in the way"):
        write(folder, mine)
        publish(output, NEW)
    assert published(folder) == OLD | mine

    storage.remove(storage.join(folder, *mine))
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        kill_before(patch, lambda name: name == STALE)
        with hold_output(folder) as output:
            publish(output, NEW)
    write(folder, mine)
    with hold_output(folder):
        assert published(folder) == NEW | mine


def test_a_journal_that_names_whole_folders_removes_only_our_files(folder, published):
    """As release 0.2.0 wrote it."""
    drafts = f"_work/drafts/run-{'0' * 32}/0"
    moves = [{"staged": f"{drafts}/{name}", "name": name} for name in NEW]
    withdrawn = ["manifest.json", "shards", "report.html", "counts/mine.txt"]
    journal = {"format_version": 1, "withdrawn": withdrawn, "moves": moves, "spent": ["_work"]}
    mine = dict.fromkeys(["report.html", "counts/mine.txt"], b"mine")
    write(storage.join(folder, drafts), NEW)
    write(folder, OLD | mine | {JOURNAL: json.dumps(journal).encode(), "shards/raw.txt": b"mine"})
    storage.remove(storage.join(folder, "manifest.json"))
    with pytest.raises(MorphtokError, match=r"raw\.txt is in the way"), hold_output(folder):
        pass
    storage.remove(storage.join(folder, "shards/raw.txt"))
    with hold_output(folder):
        assert published(folder) == NEW | mine


def test_what_an_abandoned_publication_left_can_be_replaced(tmp_path, published, monkeypatch):
    half = files("half", "shards/train/000005.ds")  # Only the journal shows whose it is.
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        kill_before(patch, lambda name: name == "manifest.json")
        with hold_output(tmp_path) as output:
            publish(output, half)
    next(tmp_path.glob("_work/**/manifest.json")).write_bytes(b"")
    with hold_output(tmp_path) as output:
        assert list(published(tmp_path)) == ["shards/train/000005.ds"]
        publish(output, NEW)
    assert published(tmp_path) == NEW


def test_a_failure_after_a_takeover_is_reported_as_the_takeover(tmp_path, take_over):
    with pytest.raises(BusyError), hold_output(tmp_path), take_over(tmp_path):
        storage.read_bytes(tmp_path / "_work" / "removed by the successor")


def test_a_kill_while_tidying_costs_no_second_look_at_the_files(tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        patch.setattr(publication, "remove_own", Mock(side_effect=KeyboardInterrupt))
        with hold_output(tmp_path) as output:
            publish(output, NEW)
    monkeypatch.delattr(publication, "check_files")
    with hold_output(tmp_path):
        assert not (tmp_path / "_work").exists()
