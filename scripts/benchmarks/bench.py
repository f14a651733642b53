"""What the benchmarks share: pinned cores, the peers' environments, and the times so far."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import click

# datatrove needs an older tokenizers than the fast one, so there are two environments.
PEERS = {
    "fast": [
        "gigatoken==0.10.0",
        "tokenizers==1.0.0",
        "tiktoken==0.14.0",
        "huggingface_hub",
        "msgspec",
        "backports.zstd",
    ],
    "datatrove": ["datatrove==0.10.1", "tokenizers==0.23.3", "orjson", "regex", "zstandard"],
}
PEERS["minhash"] = [*PEERS["datatrove"], "spacy", "xxhash<4"]  # It hashes a `str`.
MORPHTOK = [sys.executable, "-m", "morphtok_jobs"]


class Bench:
    """Runs commands on pinned cores, and keeps their times by name."""

    def __init__(self, work: Path) -> None:
        self.work = work
        self._seconds: dict[str, list[float]] = defaultdict(list)

    def run(self, name: str, cores: int, *command: object) -> str:
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        if len(allowed) < cores:
            raise click.ClickException(f"{name} needs {cores} cores, and may use {len(allowed)}.")
        start = time.perf_counter()
        result = subprocess.run(
            [str(part) for part in command],
            capture_output=True,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        if result.returncode:
            raise click.ClickException(f"{name} failed:\n{result.stderr[-2000:]}")
        self._seconds[name].append(time.perf_counter() - start)
        click.echo(f"{name}: {self._seconds[name][-1]:.1f} s", err=True)
        return result.stdout

    def probe(
        self,
        name: str,
        cores: int,
        peers: str | None,
        *arguments: object,
        prefix: Sequence[str] = (),
    ) -> None:
        python = self._install(peers) if peers else sys.executable
        probes = Path(__file__).with_name("speed_probes.py")
        output = self.run(name, cores, *prefix, python, probes, *arguments)
        for measure, seconds in json.loads(output.splitlines()[-1]).items():
            self._seconds[f"{name}: {measure}"].append(seconds)

    def median(self, name: str) -> float:
        return median(self._seconds[name])

    def fastest(self, prefix: str) -> float:
        return min(self.median(name) for name in self._seconds if name.startswith(prefix))

    def _install(self, peers: str) -> Path:
        venv = self.work / f"venv-{peers}"
        if not (venv / "ready").exists():
            self.run("venv", 2, sys.executable, "-m", "venv", venv)
            self.run("pip", 2, venv / "bin/pip", "install", "pyarrow", *PEERS[peers])
            (venv / "ready").touch()
        return venv / "bin/python"
