"""Time and peak memory of the whole job as the corpus grows. Linux only.

    python scripts/benchmark_scale.py CORPUS --scratch DIR

Each corpus is grown from CORPUS by large_corpus.py: one `.jsonl.zst` whose packed size is a fifth
of the text's (2 GB for 10 GB), and Parquet for the rest. DIR needs 2.5 times the largest size.
"""

import argparse
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from large_corpus import read_texts, write_parquet, write_zst

from morphtok_core.shards.manifest import read_manifest

ZST_SHARE = 0.2
ROLES = ("worker", "driver", "jvm")


def measure(arguments: Sequence[str]) -> tuple[float, dict[str, list[int]]]:
    """Run a morphtok command. Return its seconds and each process's peak bytes, by role."""
    started, peaks = time.monotonic(), dict[int, tuple[str, int]]()
    command = [sys.executable, "-m", "morphtok_jobs", *arguments]
    with subprocess.Popen(command, stdout=sys.stderr) as driver:
        while driver.poll() is None:
            for pid in _family(driver.pid):
                with contextlib.suppress(OSError):  # it has just ended
                    status = Path(f"/proc/{pid}/status").read_text()
                    if peak := re.search(r"VmHWM:\s*(\d+) kB", status):
                        role = "jvm" if status.startswith("Name:\tjava") else "worker"
                        peaks[pid] = ("driver" if pid == driver.pid else role, int(peak[1]) * 1024)
            time.sleep(0.2)
    if driver.returncode:
        sys.exit(f"morphtok {arguments[0]} failed")
    by_role = {role: [size for kind, size in peaks.values() if kind == role] for role in ROLES}
    return time.monotonic() - started, by_role


def _family(pid: int) -> Iterator[int]:
    yield pid
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                for child in children.read_text().split():
                    yield from _family(int(child))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time and peak memory as the corpus grows.")
    parser.add_argument("corpus")
    parser.add_argument("--scratch", help="where to put corpora and outputs [the system's]")
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[1, 10], help="[1 10]")
    parser.add_argument("--kind", default="morph")
    parser.add_argument("--master", default="local[2]")
    options = parser.parse_args()

    texts, totals = read_texts(options.corpus), []
    rows = [
        "| Text | Step | Seconds | Largest Python worker | Python driver | JVM |",
        "|---" * 6 + "|",
    ]
    for gigabytes in options.gigabytes:
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            corpus, out, goal = Path(scratch, "corpus"), Path(scratch, "out"), int(gigabytes * 1e9)
            size = write_zst(texts, corpus / "large.jsonl.zst", int(goal * ZST_SHARE))
            size += write_parquet(texts, corpus, max(1, goal - size))
            common = ["--input", str(corpus), "--out", str(out), "--master", options.master]
            steps = {
                "count": ["count", *common, "--kind", options.kind],
                "vocab": ["vocab", *common, "--kind", options.kind],
                "shards": ["shards", *common],
                "verify": ["verify", str(out)],
            }
            total = 0.0
            for step, arguments in steps.items():
                seconds, peaks = measure(arguments)
                total += seconds
                memory = [f"{max(peaks[r]) / 1e6:,.0f} MB" if peaks[r] else "" for r in ROLES]
                rows.append(
                    f"| {size / 1e9:.1f} GB | {step} | {seconds:.1f} | {' | '.join(memory)} |"
                )
            manifest = read_manifest(out)
            if (written := manifest.train.text_bytes + manifest.val.text_bytes) != size:
                sys.exit(f"the shards hold {written:,} bytes of text, not {size:,}")
            totals.append((size, total))
    print("\n".join(rows))
    (small, short), (large, long) = totals[0], totals[-1]
    print(f"\n{large / small:.1f} times the text took {long / short:.1f} times as long.")


if __name__ == "__main__":
    main()
