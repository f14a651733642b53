"""Time morphtok against gigatoken, tokenizers, tiktoken and datatrove, and print Markdown.

Half of the corpus builds a vocabulary in each mode, and the other half is encoded. Each
round runs us and then the peers, in new processes pinned to the same cores (Linux only).

    python scripts/benchmark_speed.py CORPUS_ES --kind morph --work /tmp/speed
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import click
import pyarrow as pa
import pyarrow.parquet as pq
from large_corpus import read_texts, write_parquet

from morphtok_core import Tokenizer
from morphtok_core.shards.validation import is_validation
from morphtok_core.tokenizer.portable.encoding import PortableEncoding
from morphtok_core.tokenizer.portable.readable import ReadableUnigram
from morphtok_core.tokenizer.standalone import StandaloneTokenizer

# datatrove needs an older tokenizers than the fast one, so there are two environments.
PEERS = {
    "fast": ["gigatoken==0.10.0", "tokenizers==1.0.0", "tiktoken==0.14.0", "huggingface_hub"],
    "datatrove": ["datatrove==0.10.1", "tokenizers==0.23.3", "orjson", "regex"],
}
SIZES = {"morph": 31_000, "word": 35_000}
SENTENCES = {
    "morph": "Me compré una casita en el campo, hace dos años.",
    "word": "The quick brown fox jumps over the lazy dog, twice.",
}
MODES = ("plain", "compact", "portable")
CHECKED = 300  # Documents. The readable encoders are slow.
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

    def probe(self, name: str, cores: int, peers: str | None, *arguments: object) -> None:
        python = self._install(peers) if peers else sys.executable
        probes = Path(__file__).with_name("speed_probes.py")
        output = self.run(name, cores, python, probes, *arguments)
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


def check_ids(folder: Path, texts: pa.Array) -> None:
    """No speed counts unless the compiled IDs are the readable encoder's."""
    tokenizer = Tokenizer.load(folder)
    readable: ReadableUnigram | StandaloneTokenizer
    if isinstance(tokenizer.encoding, PortableEncoding):
        readable = ReadableUnigram(tokenizer.encoding.vocabulary)
    else:
        readable = StandaloneTokenizer(tokenizer.to_files())
    ids, offsets = tokenizer.encode_batch(texts)
    for number, text in enumerate(texts[:CHECKED].to_pylist()):
        if ids[offsets[number] : offsets[number + 1]].tolist() != readable.encode(text):
            raise click.ClickException(f"{folder}: the encoders differ on document {number}.")
    click.echo(f"{folder.name}: the IDs equal the readable encoder's", err=True)


def print_rates(label: str, megabytes: float, ours: list[float], peers: list[float]) -> None:
    cells = [
        f"{megabytes / mine:.0f} MB/s, {theirs / mine:.2f}×"
        for mine, theirs in zip(ours, peers * len(ours), strict=False)
    ]
    peer = " and ".join(f"{megabytes / seconds:.1f}" for seconds in peers)
    print(f"| {label} | {' | '.join(cells)} | {peer} MB/s |", flush=True)


def library(
    bench: Bench, folders: dict[str, Path], texts: pa.Array, kind: str, rounds: int
) -> None:
    text, sentence = bench.work / "held-out.parquet", SENTENCES[kind]
    pq.write_table(pa.table({"text": texts}), text)
    for _ in range(rounds):
        for mode, folder in folders.items():
            bench.probe(mode, 1, None, "morphtok", text, sentence, folder)
            bench.probe(f"start {mode}", 1, None, "start", folder)
        bench.probe("gigatoken", 1, "fast", "gigatoken", text)
        bench.probe("tokenizers", 1, "fast", "tokenizers", text, sentence)
        bench.probe("tiktoken", 1, "fast", "tiktoken", sentence)

    def ours(*measures: str) -> list[float]:
        return [sum(bench.median(f"{mode}: {name}") for name in measures) for mode in MODES]

    megabytes = sum(len(text.encode()) for text in texts.to_pylist()) / 1e6
    for turn in ("first", "later"):
        label = f"`encode_batch`, {turn} pass, against gigatoken"
        print_rates(label, megabytes, ours(turn), [bench.fastest(f"gigatoken: {turn}")])
    label = "Counting, first pass and its table, against our encoding"
    print_rates(label, megabytes, ours("count first", "drain"), ours("first"))
    label = "Counting, later pass, against our encoding"
    print_rates(label, megabytes, ours("count later"), ours("later"))
    peer = bench.fastest("tokenizers: decode")
    decoding = [bench.fastest(f"{mode}: decode") for mode in MODES]
    print_rates("`decode`, against tokenizers", megabytes, decoding, [peer])
    for name in ("tiktoken", "tokenizers"):
        peer = bench.median(f"{name}: sentence")
        cells = [f"{mine * 1e6:.2f} µs, {peer / mine:.2f}×" for mine in ours("sentence")]
        print(f"| One sentence, against {name} | {' | '.join(cells)} | {peer * 1e6:.2f} µs |")
    cells = [f"{bench.median(f'start {mode}'):.2f} s" for mode in MODES]
    print(f"| Load and first `encode`, whole process | {' | '.join(cells)} | |", flush=True)


def pipelines(
    bench: Bench, folders: dict[str, Path], texts: pa.Array, sizes: tuple[float, float], rounds: int
) -> None:
    large, small, out = (bench.work / name for name in ("large", "small", "out"))
    for folder in (large, small):
        shutil.rmtree(folder, ignore_errors=True)
    size = write_parquet(texts, large, int(sizes[0] * 1e9))
    # Two files, one for each of datatrove's tasks.
    small_size = sum(write_parquet(texts, small / half, int(sizes[1] * 5e8)) for half in "ab")
    for _ in range(rounds):
        for shuffle in ("none", "split", "global"):
            for mode, folder in folders.items():
                shutil.rmtree(out, ignore_errors=True)
                flags = [
                    "--input",
                    large,
                    "--out",
                    out,
                    "--tokenizer",
                    folder,
                    "--shuffle",
                    shuffle,
                ]
                bench.run(
                    f"{shuffle} {mode}", 2, *MORPHTOK, "shards", *flags, "--master", "local[2]"
                )
        shutil.rmtree(out)
        bench.probe("by hand", 2, "fast", "gigatoken_pipeline", large, out)
        bench.probe("datatrove", 2, "datatrove", "datatrove", small, out)
    datatrove = bench.median("datatrove: run") * size / small_size
    for shuffle, name, peer in (
        ("split", "datatrove", datatrove),
        ("global", "datatrove", datatrove),
        ("none", "pyarrow and gigatoken", bench.median("by hand")),
    ):
        ours = [bench.median(f"{shuffle} {mode}") for mode in MODES]
        print_rates(f"`shards --shuffle {shuffle}`, against {name}", size / 1e6, ours, [peer])
    for folder in (large, small, out):
        shutil.rmtree(folder)


@click.command(help=__doc__)
@click.argument("corpus")
@click.option("--kind", type=click.Choice(list(SIZES)), required=True)
@click.option("--work", type=click.Path(path_type=Path), required=True, help="A scratch folder.")
@click.option("--rounds", default=5, help="Of the library's rows; 0 leaves them out. [5]")
@click.option("--shard-rounds", default=3, help="Of the `shards` rows; 0 leaves them out. [3]")
@click.option("--gigabytes", default=5.0, help="Of text for the `shards` rows. [5]")
@click.option("--datatrove-gigabytes", type=float, help="Take its rate from less text than that.")
def main(
    corpus: str,
    kind: str,
    work: Path,
    rounds: int,
    shard_rounds: int,
    gigabytes: float,
    datatrove_gigabytes: float | None,
) -> None:
    bench, texts = Bench(work), read_texts(corpus)
    held_out = texts.filter(is_validation(texts, 0.5))
    folders = {mode: work / f"{kind}-{mode}" for mode in MODES}
    for mode, folder in folders.items():
        flags = ["--input", corpus, "--out", folder, "--kind", kind, "--vocab-size", SIZES[kind]]
        flags += ["--val-fraction", 0.5, *[f"--{mode}"] * (mode != "plain")]
        bench.run(f"vocab {mode}", 2, *MORPHTOK, "vocab", *flags)
        check_ids(folder, held_out)
    print("| Measure | Plain | Compact | Portable | Peer |\n|---|---|---|---|---|")
    if rounds:
        library(bench, folders, held_out, kind, rounds)
    if shard_rounds:
        pipelines(
            bench, folders, texts, (gigabytes, datatrove_gigabytes or gigabytes), shard_rounds
        )


if __name__ == "__main__":
    main()
