"""Time the library against gigatoken, tokenizers and tiktoken, and print Markdown.

Half of the corpus builds a vocabulary in each mode, and the other half is encoded. Each
round runs us and then the peers, in new processes pinned to the same cores (Linux only).

    python scripts/benchmarks/benchmark_speed.py CORPUS_ES --kind morph --work /tmp/speed
"""

from pathlib import Path

import click
import pyarrow as pa
import pyarrow.parquet as pq
from bench import MORPHTOK, Bench
from large_corpus import read_texts

from morphtok_core import Tokenizer
from morphtok_core.shards.sampling import is_validation
from morphtok_core.tokenizer.portable.encoding import PortableEncoding
from morphtok_core.tokenizer.portable.readable import ReadableUnigram
from morphtok_core.tokenizer.standalone import StandaloneTokenizer

SIZES = {"morph": 31_000, "word": 35_000}
SENTENCES = {
    "morph": "Me compré una casita en el campo, hace dos años.",
    "word": "The quick brown fox jumps over the lazy dog, twice.",
}
MODES = ("plain", "compact", "portable")
CHECKED = 300  # Documents. The readable encoders are slow.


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


@click.command(help=__doc__)
@click.argument("corpus")
@click.option("--kind", type=click.Choice(list(SIZES)), required=True)
@click.option("--work", type=click.Path(path_type=Path), required=True, help="A scratch folder.")
@click.option("--rounds", default=5, help="[5]")
def main(corpus: str, kind: str, work: Path, rounds: int) -> None:
    bench, texts = Bench(work), read_texts(corpus)
    held_out = texts.filter(is_validation(texts, 0.5))
    folders = {mode: work / f"{kind}-{mode}" for mode in MODES}
    for mode, folder in folders.items():
        flags = ["--input", corpus, "--out", folder, "--kind", kind, "--vocab-size", SIZES[kind]]
        flags += ["--val-fraction", 0.5, *[f"--{mode}"] * (mode != "plain")]
        bench.run(f"vocab {mode}", 2, *MORPHTOK, "vocab", *flags)
        check_ids(folder, held_out)
    print("| Measure | Plain | Compact | Portable | Peer |\n|---|---|---|---|---|")
    library(bench, folders, held_out, kind, rounds)


if __name__ == "__main__":
    main()
