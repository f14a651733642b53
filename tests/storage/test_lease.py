"""The lease, on a disk and on the S3 server."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from morphtok_core import storage
from morphtok_core.storage.lease import BusyError, Lease


def test_a_live_lease_is_refused_and_a_released_one_leaves_nothing(folder):
    with Lease(folder, expiry=3) as lease:
        with pytest.raises(BusyError, match=f"process {os.getpid()}"), Lease(folder):
            pass
        lease.fence.check()
    assert storage.list_files(folder) == {}


def test_one_of_many_rivals_gets_the_lease(folder):
    rivals = threading.Barrier(6, timeout=120)

    def compete(_):
        try:
            with Lease(folder, expiry=10):
                rivals.wait()
                return True
        except BusyError:
            rivals.wait()
            return False

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(compete, range(6))) == 1


def test_a_silent_lease_from_another_machine_is_waited_out(folder, caplog):
    caplog.set_level("INFO")
    record = {"owner": "them", "expires": time.time() + 3600, "machine": "far", "pid": 1 << 30}
    storage.write_bytes(f"{folder}/_lease/7", json.dumps(record).encode())
    with Lease(folder, expiry=1):
        assert storage.exists(f"{folder}/_lease/8") and not storage.exists(f"{folder}/_lease/7")
    assert "until the lease expires" in caplog.text


def test_a_dead_process_on_this_machine_is_not_waited_for(tmp_path, caplog):
    caplog.set_level("INFO")
    code = "import os, sys; from morphtok_core.storage.lease import Lease\n"
    code += "with Lease(sys.argv[1]): os._exit(0)"
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    with Lease(tmp_path):
        assert (tmp_path / "_lease" / "2").exists()
    assert list(tmp_path.iterdir()) == []
    assert caplog.text == ""


@pytest.mark.parametrize("skew", [-3600, 60])
def test_a_wrong_clock_takes_no_live_lease(folder, monkeypatch, skew):
    """The holder writes what release 0.1.0 wrote, with an expiry by its own clock."""
    sleep, url = time.sleep, f"{folder}/_lease/1"

    def beat(seconds=0):
        record = {"owner": "them", "expires": time.time() + 30 - skew, "host": "far", "pid": 1}
        storage.write_bytes(url, json.dumps(record).encode())
        sleep(seconds)

    beat()
    monkeypatch.setattr(time, "sleep", beat)
    with pytest.raises(BusyError, match="on far"), Lease(folder):
        pass


def test_a_rival_that_came_in_under_another_number_wins(folder, monkeypatch):
    storage.write_bytes(f"{folder}/_lease/4", b"{}")

    def released_and_taken(*_):
        storage.remove(f"{folder}/_lease/4")
        storage.write_bytes(f"{folder}/_lease/1", b"{}")

    monkeypatch.setattr(Lease, "_wait_out", released_and_taken)
    with pytest.raises(BusyError, match="in use"), Lease(folder):
        pass
    assert list(storage.list_files(folder)) == ["_lease/1"]


def test_a_rival_that_came_in_under_the_same_number_wins(folder, monkeypatch):
    storage.write_bytes(f"{folder}/_lease/4", b"{}")
    monkeypatch.setattr(
        Lease, "_wait_out", lambda *_: storage.write_bytes(f"{folder}/_lease/5", b"{}")
    )
    with pytest.raises(BusyError, match="in use"), Lease(folder):
        pass
    assert list(storage.list_files(folder)) == ["_lease/4", "_lease/5"]


def test_a_check_fails_under_a_higher_number_or_the_same_one_again(folder, take_over):
    with Lease(folder) as first:
        storage.write_bytes(f"{folder}/_lease/2", b"{}")
        with pytest.raises(BusyError, match="took this folder over"):
            first.fence.write("file", b"late")
        with take_over(folder):
            pass
        with Lease(folder), pytest.raises(BusyError, match="took this folder over"):
            first.fence.check()


@pytest.mark.parametrize(
    "change",
    [
        lambda fence: fence.write("a/file", b"late"),
        lambda fence: fence.write("_lease/1", b"a late heartbeat"),
        lambda fence: fence.remove("a/file"),
        lambda fence: fence.remove("a"),
    ],
    ids=["write", "beat", "remove", "remove-folder"],
)
def test_a_change_fails_even_if_its_check_passed(folder, change, stall, take_over):
    for step in itertools.count():
        storage.write_bytes(f"{folder}/a/file", b"old")
        third = Lease(folder)

        def be_replaced(third=third):
            with take_over(folder) as successor:
                successor.fence.write("a/file", b"theirs")
            third.__enter__()  # The numbers start again, so it has the first holder's.

        with Lease(folder) as lease, stall(step, be_replaced) as stalled:
            try:
                change(lease.fence)
            except BusyError:
                assert stalled
            else:
                assert not stalled
                break
        assert storage.read_bytes(f"{folder}/a/file") == b"theirs"
        assert json.loads(storage.read_bytes(f"{folder}/_lease/1"))["owner"] == third.fence.owner
        third.__exit__()
    assert step > 0


def test_a_folder_may_be_a_link_to_another_disk(tmp_path):
    if not Path("/dev/shm").is_dir():
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other, Lease(tmp_path) as lease:
        (tmp_path / "counts").symlink_to(other)
        lease.fence.write("counts/file", b"new")
        lease.fence.remove("counts")
        assert [path.read_bytes() for path in Path(other).iterdir()] == [b"new"]
