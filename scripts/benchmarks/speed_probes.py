"""The timed calls of the benchmarks. Each runs in a new process and prints seconds as JSON.

A probe imports only what it measures, because the peers live in environments of their own.
"""

import json
import pickle
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from multiprocessing import Pool
from pathlib import Path
from typing import Any

SENTENCES = 20_000
Seconds = dict[str, float]


def timed(call: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def per_sentence(encode: Callable[[str], object], sentence: str) -> float:
    encode(sentence)
    return timed(lambda: [encode(sentence) and None for _ in range(SENTENCES)]) / SENTENCES


def held_out(path: str) -> Any:
    import pyarrow.parquet as pq

    return pq.read_table(path)["text"].combine_chunks()


def gpt2() -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download("openai-community/gpt2", "tokenizer.json"))


def morphtok(text: str, sentence: str, folder: str) -> Seconds:
    from morphtok_core import Tokenizer
    from morphtok_core.tokenizer.counts import ChunkCounter

    texts, tokenizer, counter = held_out(text), Tokenizer.load(folder), ChunkCounter()
    tokenizer.decode(tokenizer.encode_batch(["a"])[0])  # Loads the machine code.
    counter.add(["a"])
    counter.drain()
    seconds = {
        "first": timed(tokenizer.encode_batch, texts),
        "later": timed(tokenizer.encode_batch, texts),
        "count first": timed(counter.add, texts),
        "count later": timed(counter.add, texts),
        "drain": timed(counter.drain),
        "sentence": per_sentence(tokenizer.encode, sentence),
    }
    ids, offsets = tokenizer.encode_batch(texts, add_eos=True)
    rows = [ids[begin:end] for begin, end in pairwise(offsets)]
    return seconds | {
        "decode rows": timed(lambda: [tokenizer.decode(row) for row in rows]),
        "decode whole": timed(tokenizer.decode, ids),
    }


def start(folder: str) -> Seconds:
    from morphtok_core import Tokenizer

    Tokenizer.load(folder).encode("Una casita in 1999.")
    return {}  # The caller times the whole process.


def read(corpus: str) -> Seconds:
    """Plan and read a corpus, with whichever release is on the path."""
    from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split

    def read_all() -> None:
        for split in plan_corpus([corpus], options := ReadOptions()).splits:
            for _ in read_split(split, options, Tally()):
                pass

    first = plan_corpus([corpus], ReadOptions()).splits[0]
    next(read_split(first, ReadOptions(), Tally()))  # Loads the machine code.
    return {"read": timed(read_all)}


def count_shuffle() -> Seconds:
    """One task's million rows: scattered, pickled and unpickled as PySpark does, and gathered."""
    import numpy as np
    import pyarrow as pa

    from morphtok_jobs.count.shuffling import gather, scatter

    words = pa.array(np.random.default_rng(0).integers(10**6, 10**8, 10**6)).cast(pa.string())
    table = pa.table({"chunk": words, "count": np.ones(len(words), np.int64)})
    batches = [("chunks", batch) for batch in table.to_batches(50_000)]

    def shuffle(partitions: int) -> None:
        sent = [pickle.dumps([parcel]) for parcel in scatter(batches, partitions)]
        list(gather(parcel for data in sent for parcel in pickle.loads(data)))

    shuffle(1)
    return {str(partitions): timed(shuffle, partitions) for partitions in (100, 3000)}


def gigatoken(text: str) -> Seconds:
    """Time each way of passing the texts. Converting them is not counted."""
    import awkward
    import gigatoken as peer

    texts = held_out(text)
    encoded = texts.cast("large_binary").to_pylist()
    inputs = {
        "list": encoded,
        "buffers": peer.BytesSource(encoded),
        "array": awkward.from_arrow(texts),
    }
    seconds = {}
    for name, batch in inputs.items():
        tokenizer = peer.Tokenizer(gpt2())
        tokenizer.encode_batch(["a"], parallel=False)
        for turn in ("first", "later"):
            seconds[f"{turn} {name}"] = timed(tokenizer.encode_batch, batch, parallel=False)
    return seconds


def tokenizers(text: str, sentence: str) -> Seconds:
    import tokenizers as peer

    peer_module: Any = peer  # Version 1.0, whose interface differs from the one we install.
    peer_module.set_max_threads(1)
    tokenizer = peer_module.Tokenizer.from_file(gpt2()).compile()
    rows = [row.ids for row in tokenizer.encode_batch(held_out(text).to_pylist())]
    return {
        "sentence": per_sentence(lambda one: tokenizer.encode(one).ids, sentence),
        "decode rows": timed(lambda: [tokenizer.decode(row) for row in rows]),
        "decode whole": timed(tokenizer.decode, [token for row in rows for token in row]),
    }


def tiktoken(sentence: str) -> Seconds:
    import gigatoken as loader
    import tiktoken as peer
    from tiktoken_ext.openai_public import r50k_pat_str

    ranks = {token: rank for rank, token in loader.Tokenizer(gpt2()).vocab.items() if rank < 50256}
    encoding = peer.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})
    return {"sentence": per_sentence(encoding.encode_ordinary, sentence)}


def gigatoken_pipeline(corpus: str, out: str) -> Seconds:
    """Two processes of a reader, gigatoken and a file write. The caller times the whole."""
    with Pool(2) as pool:
        pool.starmap(_gigatoken_worker, [(corpus, out, gpt2(), half) for half in range(2)])
    return {}


def _gigatoken_worker(corpus: str, out: str, model: str, half: int) -> None:
    import awkward
    import gigatoken as peer

    tokenizer, paths = peer.Tokenizer(model), sorted(Path(corpus).iterdir())
    batches = _parquet_texts if paths[0].suffix == ".parquet" else _oscar_texts
    Path(out).mkdir(exist_ok=True)
    with Path(out, f"{half}.bin").open("wb") as file:
        for batch in batches(paths, half):
            ids = tokenizer.encode_batch(batch, parallel=False)
            file.write(awkward.to_numpy(awkward.flatten(ids)).astype("uint16"))


def _parquet_texts(paths: list[Path], half: int) -> Iterator[Any]:
    import awkward
    import pyarrow.parquet as pq

    for parquet in map(pq.ParquetFile, paths):
        for group in range(half, parquet.num_row_groups, 2):
            texts = parquet.read_row_group(group, ["text"], use_threads=False)["text"]
            yield awkward.from_arrow(texts.combine_chunks().cast("large_string"))


def _oscar_texts(paths: list[Path], half: int) -> Iterator[Any]:
    """msgspec skips the metadata, which makes it the fastest JSON library here."""
    import msgspec
    from backports import zstd

    class Page(msgspec.Struct):
        content: str

    decode = msgspec.json.Decoder(Page).decode_lines
    for path in paths[half::2]:
        with zstd.open(path) as file:
            while block := file.read(2 << 20) + file.readline():
                yield [page.content for page in decode(block)]


def learn(corpus: str) -> Seconds:
    """Both sides have their imports, and morphtok its index and kernels, from a small try."""
    from large_corpus import read_texts
    from tokenizers import ByteLevelBPETokenizer

    import morphtok

    texts, stock = read_texts(corpus).to_pylist(), ByteLevelBPETokenizer()
    morphtok.learn(texts[:3], 500, "es")
    return {
        "morphtok": timed(morphtok.learn, texts, 31_000, "es"),
        "tokenizers": timed(stock.train_from_iterator, texts, 31_000, show_progress=False),
    }


def datatrove(corpus: str, out: str) -> Seconds:
    """Its usual pipeline, which shuffles within each task. Imports are not counted."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import DocumentTokenizer

    shutil.rmtree(out, ignore_errors=True)
    writer = DocumentTokenizer(out, tokenizer_name_or_path=gpt2(), eos_token="<|endoftext|>")
    executor = LocalPipelineExecutor(
        [JsonlReader(corpus, text_key="content"), writer],
        tasks=2,
        workers=2,
        logging_dir=f"{out}/logs",
    )
    return {"run": timed(executor.run)}


def datatrove_minhash(corpus: str, out: str) -> Seconds:
    """The three stages that find near copies, without the one that writes the rest again."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import JsonlReader

    signatures, buckets = f"{out}/signatures", f"{out}/buckets"
    reader = JsonlReader(corpus, text_key="content")
    stages = [
        ([reader, minhash.MinhashDedupSignature(signatures, language="spa")], 2),
        ([minhash.MinhashDedupBuckets(signatures, buckets)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(buckets, f"{out}/removed")], 1),
    ]
    executors = [
        LocalPipelineExecutor(
            steps, tasks=tasks, workers=min(tasks, 2), logging_dir=f"{out}/logs/{n}"
        )
        for n, (steps, tasks) in enumerate(stages)
    ]
    return {"run": timed(lambda: [executor.run() for executor in executors])}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
