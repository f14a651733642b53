"""Time the whole job against earlier releases, a bare gigatoken script and datatrove.

It needs Linux. Every time is of a whole process on two cores, but for reading and the count
shuffle, which have one, and for learning, which is one call. Rounds alternate the two sides. Where
both have the same tokenizer, no time counts unless they wrote the same.

\b
python scripts/benchmarks/benchmark_job.py CORPUS_ES --work /tmp/speed
"""

import json
import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
from bench import MORPHTOK, Bench
from large_corpus import read_texts, write_crawl, write_oscar, write_parquet

from morphtok_core.sample import write_sample
from morphtok_core.shards.checksums import checksum_file
from morphtok_core.textio.layout import format_table

ROOT = Path(__file__).parents[2]
RELEASES = {"0.1.0": "cced844", "0.2.0": "a96deca"}
SIDES = ("now", "0.1.0")
GPT2 = "openai-community/gpt2"
SMALL_FILES = 20_000
LISTED_SITES, QUESTIONS = 1_000_000, 5000
Row = tuple[str, float, float]  # What was measured, our seconds, and the other side's.


class Job:
    def __init__(self, corpus: str, work: Path, rounds: int, gigabytes: float) -> None:
        self.bench, self.source, self.rounds = Bench(work), corpus, rounds
        self.texts, self.gigabytes, self.out = read_texts(corpus), gigabytes, work / "out"
        self._in_use = set[Path]()

    def measure(self, part: "Callable[[Job], Iterator[Row]]") -> Iterator[Row]:
        self._in_use.clear()
        return part(self)

    def prefix(self, side: str) -> list[str]:
        """What to put before a command, for `now` or a release."""
        at = ROOT if side == "now" else self.bench.work / RELEASES[side]
        if not at.exists():
            subprocess.run(["git", "clone", "--quiet", ROOT, at], check=True)
            subprocess.run(["git", "-C", at, "checkout", "--quiet", RELEASES[side]], check=True)
        return ["env", "-C", f"{at}", f"PYTHONPATH={at}/jobs:{at}"]

    def corpus(self, layout: str, gigabytes: float) -> Path:
        """It is kept for the next time, beside a file that gives its bytes of text."""
        folder = self.bench.work / f"{layout}-{gigabytes:g}"
        if not (size := folder.with_name(f"{folder.name}.size")).exists():
            write = {"oscar": write_oscar, "crawl": write_crawl, "parquet": write_parquet}[layout]
            size.write_text(str(write(self.texts, folder, int(gigabytes * 1e9))))
        self._in_use.add(folder)
        click.echo(f"{folder.name}: {int(size.read_text()):,} bytes of text", err=True)
        return folder

    def tokenizer(self, side: str, *flags: str) -> Path:
        folder = self.bench.work / f"tokenizer-{side}{''.join(flags)}"
        if not (folder / "tokenizer").exists():
            places = ["--input", self.source, "--out", folder]
            self.bench.run("vocab", 2, *self.prefix(side), *MORPHTOK, "vocab", *places, *flags)
        return folder

    def clear(self) -> None:
        """No run should wait for the disk, to catch up with the one before or to be read."""
        shutil.rmtree(self.out, ignore_errors=True)
        os.sync()
        for file in (file for folder in self._in_use for file in folder.iterdir()):
            checksum_file(file)

    def time(self, name: str, side: str, *arguments: object, variables: str = "") -> float:
        self.clear()
        command = [*self.prefix(side), *variables.split(), *MORPHTOK, *arguments, "--out", self.out]
        self.bench.run(name, 2, *command)
        return self.bench.median(name)

    def against_release(self, label: str, rounds: int, *arguments: object) -> Row:
        for _ in range(rounds):
            seconds, written = [], []
            for side in SIDES:
                seconds.append(self.time(f"{label}, {side}", side, *arguments))
                manifest = json.loads((self.out / "manifest.json").read_bytes())
                written.append([manifest["train"], manifest["val"]])  # They hold the checksums.
            if written[0] != written[1]:
                raise click.ClickException(f"{label}: the releases wrote different shards.")
        return f"{label}, against 0.1.0", seconds[0], seconds[1]


def reading(job: Job) -> Iterator[Row]:
    corpus = job.corpus("oscar", 1)
    for _ in range(job.rounds):
        for side in SIDES:
            job.bench.probe(f"read, {side}", 1, None, "read", corpus, prefix=job.prefix(side))
    ours, theirs = (job.bench.median(f"read, {side}: read") for side in SIDES)
    yield "Reading 1 GB in OSCAR's layout, one core, against 0.1.0", ours, theirs


def shards(job: Job) -> Iterator[Row]:
    tiny = job.bench.work / "tiny.jsonl"
    tiny.write_text("".join(json.dumps({"text": str(t)[:190]}) + "\n" for t in job.texts[:10]))
    command = ["shards", "--tokenizer", job.tokenizer("0.1.0"), "--input"]
    yield job.against_release("`shards` on 2 kB", job.rounds, *command, tiny)
    corpus = job.corpus("oscar", 1)
    yield job.against_release("`shards` on 1 GB in OSCAR's layout", job.rounds, *command, corpus)


def unshuffled(job: Job) -> Iterator[Row]:
    tokenizers = {
        "`--portable`": job.tokenizer("now", "--portable"),
        "`morph`": job.tokenizer("now"),
    }
    for layout, words in ("parquet", "of Parquet"), ("oscar", "in OSCAR's layout"):
        corpus = job.corpus(layout, job.gigabytes)
        same = {"GPT-2's tokenizer": GPT2} if layout == "oscar" else {}
        head, bare = f"`--shuffle none` on {job.gigabytes:g} GB {words}", f"bare {layout}"
        labels = {f"{head}, {n}, against the script": t for n, t in (tokenizers | same).items()}
        for _ in range(job.rounds):
            job.clear()
            job.bench.probe(bare, 2, "fast", "gigatoken_pipeline", corpus, job.out)
            for label, tokenizer in labels.items():
                flags = ["--input", corpus, "--tokenizer", tokenizer, "--shuffle", "none"]
                job.time(label, "now", "shards", *flags)
        yield from ((label, job.bench.median(label), job.bench.median(bare)) for label in labels)


def datatrove(job: Job) -> Iterator[Row]:
    corpus, label = job.corpus("oscar", 0.1), "GPT-2's tokenizer on 0.1 GB in OSCAR's layout"
    job.bench.probe("datatrove", 2, "datatrove", "datatrove", corpus, job.out)
    expected = _documents(job.out)
    seconds = job.time(label, "now", "shards", "--input", corpus, "--tokenizer", GPT2)
    if not expected or _documents(job.out) != expected:
        raise click.ClickException("datatrove wrote other documents.")
    yield f"{label}, against datatrove", seconds, job.bench.median("datatrove")


def recommended(job: Job) -> Iterator[Row]:
    command, sides = ["run", "--portable", "--deduplicate", "--language", "es"], ("now", "0.2.0")
    corpus = job.corpus("oscar", job.gigabytes)
    for side in sides:  # Each builds its index and compiles its kernels.
        job.time("warming up", side, *command, "--input", job.corpus("oscar", 0.001))
    for _ in range(job.rounds):
        ours, theirs = (job.time(f"run, {s}", s, *command, "--input", corpus) for s in sides)
    yield f"`run --portable --deduplicate` on {job.gigabytes:g} GB, against 0.2.0", ours, theirs


def learning(job: Job) -> Iterator[Row]:
    for _ in range(job.rounds):
        job.bench.probe("learn", 2, None, "learn", job.source)
    ours, theirs = (job.bench.median(f"learn: {side}") for side in ("morphtok", "tokenizers"))
    yield "`morphtok.learn` of 31,000 entries, against `tokenizers`' BPE trainer", ours, theirs


def demo(job: Job) -> Iterator[Row]:
    cache, same = job.bench.work / "cache", ["run", "--portable", "--language", "es,en"]
    same += ["--vocab-size", "8000", "--val-fraction", "0.1"]
    same += [f"--input={folder}" for folder in write_sample(job.bench.work / "sample").values()]

    def time(side: str, *command: str) -> float:
        shutil.rmtree(cache, ignore_errors=True)
        variables = f"XDG_CACHE_HOME={cache} NUMBA_CACHE_DIR={cache}/numba"
        return job.time(f"demo, {side}", side, *command, variables=variables)

    for _ in range(job.rounds):
        ours, theirs = time("now", "demo"), time("0.2.0", *same)
    yield "The demo with empty caches, against 0.2.0's `run` of the same flags", ours, theirs


def small_files(job: Job) -> Iterator[Row]:
    (folder := job.bench.work / "small").mkdir(exist_ok=True)
    lines = (line for text in job.texts for line in str(text).splitlines() if line.strip())
    for number, line in zip(range(SMALL_FILES), lines, strict=False):
        (folder / f"{number:05}.jsonl").write_text(json.dumps({"text": line}) + "\n")
    command = ["run", "--kind", "word", "--input"]  # The releases' indexes differ.
    for side in SIDES:  # The one round must not include Numba's compiling.
        job.time("warming up", side, *command, folder / "00000.jsonl", "--val-fraction", 0)
    yield job.against_release(f"`run` on {SMALL_FILES:,} one-line files", 1, *command, folder)


def count_shuffle(job: Job) -> Iterator[Row]:
    for _ in range(job.rounds):
        job.bench.probe("shuffle", 1, None, "count_shuffle", prefix=job.prefix("now"))
    many, few = (job.bench.median(f"shuffle: {partitions}") for partitions in (3000, 100))
    yield "A million rows through the count shuffle, 3,000 partitions against 100", many, few


def deduplication(job: Job) -> Iterator[Row]:
    command = ["shards", "--tokenizer", job.tokenizer("now", "--portable")]
    command += ["--input", str(job.corpus("oscar", job.gigabytes))]
    for _ in range(job.rounds):
        ours = job.time("deduplicated", "now", *command, "--deduplicate")
        theirs = job.time("shuffled", "now", *command)
    label = f"`shards --deduplicate` on {job.gigabytes:g} GB in OSCAR's layout, against `shards`"
    yield label, ours, theirs


def screening(job: Job) -> Iterator[Row]:
    sites, questions = job.bench.work / "sites.txt", job.bench.work / "questions.txt"
    sites.write_text("".join(f"sitio{n % 100}-{n // 100}.example\n" for n in range(LISTED_SITES)))
    # Backwards, so that hardly a page quotes one, as in a real crawl.
    backwards = (" ".join(str(text).split()[30::-1]) for text in job.texts[:QUESTIONS])
    questions.write_text("\n".join(backwards), "utf-8")
    command = ["shards", "--tokenizer", job.tokenizer("now", "--portable")]
    command += ["--input", str(job.corpus("crawl", job.gigabytes))]
    tests = ["--near-duplicates", f"--exclude={sites}", f"--decontaminate={questions}"]
    for _ in range(job.rounds):
        ours = job.time("screened", "now", *command, *tests)
        theirs = job.time("exact copies", "now", *command, "--deduplicate")
    yield f"All three tests on {job.gigabytes:g} GB, against `--deduplicate`", ours, theirs


def next_crawl(job: Job) -> Iterator[Row]:
    old, new = (job.corpus("crawl", job.gigabytes / part) for part in (1, 10))
    tokenizer, earlier = job.tokenizer("now", "--portable"), job.bench.work / "earlier"
    for flags in ([], ["--near-duplicates"]):
        whole, label = ["shards", *flags, "--tokenizer", tokenizer, "--input", old], " ".join(flags)
        job.time(f"earlier {label}", "now", *whole)
        job.out.rename(earlier)
        for _ in range(job.rounds):
            ours = job.time(
                f"after {label}", "now", "shards", *flags, "--input", new, "--after", earlier
            )
            theirs = job.time(f"again {label}", "now", *whole, "--input", new)
        shutil.rmtree(earlier)
        yield f"A tenth more with `--after {label}`, against writing all", ours, theirs


def near_copies(job: Job) -> Iterator[Row]:
    corpus, tokenizer = job.corpus("crawl", 0.2), job.tokenizer("now", "--portable")
    job.clear()
    job.bench.probe("minhash", 2, "minhash", "datatrove_minhash", corpus, job.out)
    theirs = sum(file.stat().st_size // 4 for file in job.out.glob("removed/*.remove"))
    command = ["shards", "--near-duplicates", "--input", corpus, "--tokenizer", tokenizer]
    seconds = job.time("near copies", "now", *command)
    ours = sum(json.loads((job.out / "manifest.json").read_bytes())["records"]["filtered"].values())
    label = f"`--near-duplicates` on 0.2 GB ({ours:,} found), against datatrove's ({theirs:,})"
    yield label, seconds, job.bench.median("minhash: run")


def _documents(out: Path) -> Counter[bytes]:
    """The IDs of each document in a folder of datatrove shards."""
    found: Counter[bytes] = Counter()
    for shard in out.rglob("*.ds"):
        ends = np.fromfile(f"{shard}.index", "<i8")
        found.update(ids.tobytes() for ids in np.split(np.fromfile(shard, "<u2"), ends[:-1]))
    return found


_ALL = [reading, shards, unshuffled, datatrove, demo, small_files, count_shuffle, deduplication]
_ALL += [screening, next_crawl, near_copies, recommended, learning]
PARTS: dict[str, Callable[[Job], Iterator[Row]]] = {part.__name__: part for part in _ALL}


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(resolve_path=True))
@click.option("--work", type=click.Path(resolve_path=True, path_type=Path), required=True)
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True, help="[all]")
@click.option("--rounds", default=3, help="Datatrove and small files have one. [3]")
@click.option("--gigabytes", default=5.0, help="Of text for the long rows. [5]")
def main(corpus: str, work: Path, parts: list[str], rounds: int, gigabytes: float) -> None:
    work.mkdir(parents=True, exist_ok=True)
    job = Job(corpus, work, rounds, gigabytes)
    rows = [
        {"Measure": label, "Seconds": f"{ours:.2f}", "The other": f"{theirs:.2f}"}
        | {"Times as fast": f"{theirs / ours:.2f}"}
        for part in parts or PARTS
        for label, ours, theirs in job.measure(PARTS[part])
    ]
    print(format_table(rows, markdown=True))


if __name__ == "__main__":
    main()
