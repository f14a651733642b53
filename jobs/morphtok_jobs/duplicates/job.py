"""Deduplication: from a corpus to the same corpus, with each portion's duplicates listed."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from pyspark import SparkContext

from morphtok_core import storage
from morphtok_jobs.count.splits import split_names
from morphtok_jobs.duplicates.hashing import count_hashes, hash_bundle, hashes_name
from morphtok_jobs.duplicates.sorting import HashFile, list_duplicates
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import DUPLICATES, HASHES, STAGED_HASHES
from morphtok_jobs.output.publication import Move
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.tasks.inputs import Bundle
from morphtok_jobs.tasks.once import Item, map_bundles


class _Hashed(NamedTuple):
    folder: str  # where the file is: published, or staged
    documents: int


@contextlib.contextmanager
def working_on(
    master: str | None, output: Output, corpus: Corpus, *, keep_hashes: bool = True
) -> Iterator[tuple[SparkContext, Corpus]]:
    """Give the block Spark, and the corpus without its duplicates if its settings ask for that.

    With `keep_hashes` they are published beside the counts, so that a later command hashes only
    the files that have changed.
    """
    with spark_context(master) as context:
        if corpus.reading.deduplicate:
            yield context, _deduplicate(context, output, corpus, keep_hashes)
            output.remove(DUPLICATES)
        else:
            yield context, corpus


def _deduplicate(
    context: SparkContext, output: Output, corpus: Corpus, keep_hashes: bool
) -> Corpus:
    bundles, by_key = corpus.bundles, split_names(corpus)
    names = [hashes_name(bundle, by_key) for bundle in bundles]
    hashed = _hash(context, output, corpus, dict(zip(names, bundles, strict=True)))
    firsts = accumulate(map(len, bundles), initial=0)
    files = [
        HashFile(output.fence.url(f"{hashed[name].folder}/{name}"), first, hashed[name].documents)
        for name, first in zip(names, firsts, strict=False)
    ]
    lists = list_duplicates(context, files, output.fence.url(f"{DUPLICATES}/{digest(names)}"))
    if keep_hashes:
        _publish(output, hashed)
    portions = [own._replace(duplicates=lists.get(n)) for n, own in enumerate(corpus.portions)]
    return dataclasses.replace(corpus, portions=portions)


def _hash(
    context: SparkContext, output: Output, corpus: Corpus, bundles: dict[str, Bundle]
) -> dict[str, _Hashed]:
    url, options = output.fence.url, corpus.reading.read_options
    found = {name: at for at in (HASHES, STAGED_HASHES) for name in storage.list_files(url(at))}

    def work(items: Sequence[Item]) -> Iterator[_Hashed]:
        for name, bundle, folder in items:
            if folder and (documents := count_hashes(url(f"{folder}/{name}"))) is not None:
                yield _Hashed(folder, documents)
            else:
                documents = hash_bundle(bundle, options, url(f"{STAGED_HASHES}/{name}"))
                yield _Hashed(STAGED_HASHES, documents)

    return map_bundles(context, output, work, bundles, found, "Hashing")


def _publish(output: Output, hashed: dict[str, _Hashed]) -> None:
    stale = storage.list_files(output.fence.url(HASHES)).keys() - hashed.keys()
    moves = [
        Move(staged=f"{folder}/{name}", name=f"{HASHES}/{name}")
        for name, (folder, _) in hashed.items()
        if folder != HASHES
    ]
    output.publish([f"{HASHES}/{name}" for name in sorted(stale)], moves, spent=STAGED_HASHES)
