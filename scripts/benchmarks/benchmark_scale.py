"""Processor time and peak memory of the whole job as the corpus grows. Linux only.

    python scripts/benchmarks/benchmark_scale.py CORPUS --text oscar --gigabytes 1 5

The text is CORPUS grown in OSCAR's layout, Chinese characters without spaces, or short documents of
100 bytes, a third of them copies. The scratch folder needs three times the largest size.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from large_corpus import read_texts, write_oscar, write_short, write_without_spaces

from morphtok_core.shards.manifest import read_manifest
from morphtok_core.textio.layout import format_table

ROLES = {"worker": "Largest worker", "driver": "Driver", "jvm": "JVM"}


def measure(arguments: Sequence[str]) -> tuple[float, float, dict[str, list[int]]]:
    """Run a morphtok command. Return its seconds, its core-seconds, and peak bytes by role."""
    started, peaks, ticks = time.monotonic(), dict[int, tuple[str, int]](), dict[int, int]()
    command = [sys.executable, "-m", "morphtok_jobs", *arguments]
    with subprocess.Popen(command, stdout=sys.stderr) as driver:
        while driver.poll() is None:
            for pid in _family(driver.pid):
                with contextlib.suppress(OSError):  # it has just ended
                    status = Path(f"/proc/{pid}/status").read_text()
                    if peak := re.search(r"VmHWM:\s*(\d+) kB", status):
                        role = "jvm" if status.startswith("Name:\tjava") else "worker"
                        peaks[pid] = ("driver" if pid == driver.pid else role, int(peak[1]) * 1024)
                    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                    ticks[pid] = int(fields[11]) + int(fields[12])  # its user and system time
            time.sleep(0.2)
    if driver.returncode:
        sys.exit(f"morphtok {arguments[0]} failed")
    by_role = {role: [size for kind, size in peaks.values() if kind == role] for role in ROLES}
    return time.monotonic() - started, sum(ticks.values()) / os.sysconf("SC_CLK_TCK"), by_role


def _family(pid: int) -> Iterator[int]:
    yield pid
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                for child in children.read_text().split():
                    yield from _family(int(child))


def _write(kind: str, source: str, folder: Path, goal: int) -> int:
    if kind == "spaceless":
        return write_without_spaces(folder, goal)
    return (write_oscar if kind == "oscar" else write_short)(read_texts(source), folder, goal)


def main() -> None:
    parser = argparse.ArgumentParser(description="Processor time and memory as the corpus grows.")
    parser.add_argument("corpus")
    parser.add_argument("--text", choices=["oscar", "spaceless", "short"], default="oscar")
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[1, 10], help="[1 10]")
    parser.add_argument("--steps", nargs="+", default=["count", "vocab", "shards"])
    parser.add_argument("--scratch", help="where to put corpora and outputs [the system's]")
    options, rows = parser.parse_args(), []
    for gigabytes in options.gigabytes:
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            corpus, out = Path(scratch, "corpus"), Path(scratch, "out")
            size = _write(options.text, options.corpus, corpus, int(gigabytes * 1e9))
            places = ["--input", str(corpus), "--out", str(out), "--master", "local[2]"]
            for step in options.steps:  # Each is a command, with any flags.
                _, core_seconds, peaks = measure([*step.split(), *places])
                rows.append(
                    {"Text": f"{size / 1e9:.2f} GB", "Step": step}
                    | {"Core-seconds": f"{core_seconds:.0f}"}
                    | {name: f"{max(peaks[role]) / 1e6:,.0f} MB" for role, name in ROLES.items()}
                )
                if step == "shards":
                    manifest = read_manifest(out)
                    if (written := manifest.train.text_bytes + manifest.val.text_bytes) != size:
                        sys.exit(f"the shards hold {written:,} bytes of text, not {size:,}")
    print(format_table(rows, markdown=True))


if __name__ == "__main__":
    main()
