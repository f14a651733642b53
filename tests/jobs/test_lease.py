"""The lease, on a disk and on the S3 server."""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from morphtok_core import storage
from morphtok_core.lease import BusyError, Lease


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    base = request.getfixturevalue("s3") if request.param == "s3" else tmp_path
    return storage.join(base, "año [1]")


def test_a_live_lease_is_refused_and_a_released_one_leaves_nothing(folder):
    with Lease(folder, expiry=10) as lease:
        with pytest.raises(BusyError, match=f"process {os.getpid()}"), Lease(folder):
            pass
        lease.check()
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


def test_a_silent_lease_from_another_machine_is_waited_out(folder, capsys):
    record = {"owner": "them", "expires": time.time() + 3600, "machine": "far", "pid": 1}
    storage.write_bytes(f"{folder}/_lease/7", json.dumps(record).encode())
    with Lease(folder, expiry=1):
        assert storage.exists(f"{folder}/_lease/8") and not storage.exists(f"{folder}/_lease/7")
    assert "until the lease expires" in capsys.readouterr().err


def test_a_dead_process_on_this_machine_is_not_waited_for(tmp_path, capsys):
    code = "import os, sys; from morphtok_core.lease import Lease\n"
    code += "with Lease(sys.argv[1]): os._exit(0)"
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    with Lease(tmp_path):
        assert (tmp_path / "_lease" / "2").exists()
    assert capsys.readouterr().err == ""
