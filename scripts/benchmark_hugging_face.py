"""Time `shards` against datatrove, both with GPT-2's tokenizer, on two cores. Linux only.

    python scripts/benchmark_hugging_face.py CORPUS --work /tmp/speed

Both first encode the same small corpus, and no time counts unless their documents are the same.
"""

import shutil
from collections import Counter
from pathlib import Path

import click
import numpy as np
from benchmark_speed import MORPHTOK, Bench
from large_corpus import read_texts, write_parquet

from morphtok_core.layout import format_table

GPT2 = "openai-community/gpt2"


def documents(out: Path) -> Counter[bytes]:
    """The IDs of each document in a folder of datatrove shards."""
    found: Counter[bytes] = Counter()
    for shard in out.rglob("*.ds"):
        ends = np.fromfile(f"{shard}.index", "<i8")
        found.update(ids.tobytes() for ids in np.split(np.fromfile(shard, "<u2"), ends[:-1]))
    return found


@click.command(help=__doc__)
@click.argument("corpus")
@click.option("--work", type=click.Path(path_type=Path), required=True, help="A scratch folder.")
@click.option("--gigabytes", default=5.0, help="Of text for our rate. [5]")
@click.option("--datatrove-gigabytes", default=0.1, help="Of text for datatrove's. [0.1]")
def main(corpus: str, work: Path, gigabytes: float, datatrove_gigabytes: float) -> None:
    bench, texts = Bench(work), read_texts(corpus)
    large, small, ours, theirs = (work / name for name in ("large", "small", "ours", "theirs"))
    sizes = {
        large: write_parquet(texts, large, int(gigabytes * 1e9)),
        # Two files, one for each of datatrove's tasks.
        small: sum(write_parquet(texts, small / h, int(datatrove_gigabytes * 5e8)) for h in "ab"),
    }

    def shards(folder: Path) -> None:
        shutil.rmtree(ours, ignore_errors=True)
        flags = ["--input", folder, "--out", ours, "--tokenizer", GPT2, "--shuffle", "split"]
        bench.run(f"morphtok {folder.name}", 2, *MORPHTOK, "shards", *flags, "--master", "local[2]")

    bench.probe("datatrove small", 2, "datatrove", "datatrove", small, theirs)
    shards(small)
    if not (expected := documents(theirs)) or documents(ours) != expected:
        raise click.ClickException("The two wrote different documents.")
    print(f"Both wrote the same {expected.total():,} documents.\n")
    shards(large)
    peer = sizes[small] / bench.median("datatrove small")
    rows = []
    for tool, folder in (("datatrove", small), ("morphtok", small), ("morphtok", large)):
        seconds = bench.median(f"{tool} {folder.name}")
        rate = sizes[folder] / seconds
        rows.append(
            {"Tool": tool, "Text": f"{sizes[folder] / 1e9:.1f} GB", "Seconds": f"{seconds:.0f}"}
            | {"MB/s": f"{rate / 1e6:.1f}", "Times datatrove": f"{rate / peer:.1f}"}
        )
    print(format_table(rows, markdown=True))
    for folder in (large, small, ours, theirs):
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
