"""Publishing, killed or stalled at each of its steps, on a disk and on S3. No Spark is needed."""

import itertools

import pytest

from morphtok_core import MorphtokError, storage
from morphtok_core.lease import BusyError, Fence
from morphtok_jobs.output import publication
from morphtok_jobs.output.guard import hold_output
from morphtok_jobs.output.names import JOURNAL
from morphtok_jobs.output.publication import Move


def files(version, *shards):
    return {name: f"{version} {name}".encode() for name in (*shards, "manifest.json")}


OLD = files("old", "shards/kept", "shards/stale")
NEW = files("new", "shards/kept")
THEIRS = files("their", "shards/kept", "shards/stale")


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


@pytest.mark.parametrize(("fatal", "left"), [("manifest.json", OLD), ("shards/kept", {})])
def test_files_damaged_after_a_kill_are_not_published(
    tmp_path, published, monkeypatch, fatal, left
):
    write(tmp_path, OLD)
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        kill_before(patch, lambda name: name == fatal)
        with hold_output(tmp_path) as output:
            publish(output, NEW)
    next(tmp_path.glob("_work/**/kept")).write_bytes(b"")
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


def test_a_link_is_replaced_and_not_written_through(tmp_path, published):
    write(tmp_path / "elsewhere", OLD)
    with hold_output(tmp_path / "out") as output:
        (tmp_path / "out" / "shards").symlink_to("../elsewhere/shards")
        publish(output, NEW)
    assert (published(tmp_path / "elsewhere"), published(tmp_path / "out")) == (OLD, NEW)


def test_a_failure_after_a_takeover_is_reported_as_the_takeover(tmp_path, take_over):
    with pytest.raises(BusyError), hold_output(tmp_path), take_over(tmp_path):
        storage.read_bytes(tmp_path / "_work" / "removed by the successor")


def test_a_kill_while_tidying_costs_no_second_look_at_the_files(tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        kill_before(patch, lambda name: name == "_work")
        with hold_output(tmp_path) as output:
            publish(output, NEW)
    monkeypatch.delattr(publication, "check_files")
    with hold_output(tmp_path):
        assert not (tmp_path / "_work").exists()
