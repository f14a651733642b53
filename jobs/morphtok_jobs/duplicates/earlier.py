"""The hashes of earlier outputs: those that they keep, or else those of their decoded shards."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from pyspark import SparkContext

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import BANDS_VERSION, Manifest, Part, Shard, Table
from morphtok_core.shards.reader import ShardReader
from morphtok_core.shards.verification import check_files
from morphtok_jobs.count.tables import open_groups
from morphtok_jobs.duplicates.hashes import HashFile, hash_schema, hash_table
from morphtok_jobs.output.names import KEPT_HASHES
from morphtok_jobs.spark.broadcast import Shared, share_tokenizer
from morphtok_jobs.spark.tasks import map_tasks
from morphtok_jobs.tasks.earlier import Earlier
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.tasks.once import Work

_CHECKED_ROWS = 2_000_000  # by one task
_log = logging.getLogger(__name__)


def earlier_hashes(
    context: SparkContext,
    work: Work[int],
    outputs: Sequence[Earlier],
    tokenizer: Tokenizer,
    with_bands: bool,
) -> list[HashFile]:
    jobs: list[Callable[[], list[HashFile]]] = []
    for number, (url, manifest) in enumerate(outputs):
        present = {f"{KEPT_HASHES}/{n}" for n in storage.list_files(storage.join(url, KEPT_HASHES))}
        kept = manifest.hashes if present.issuperset(t.path for t in manifest.hashes) else []
        has_bands = with_bands and manifest.bands_version == BANDS_VERSION
        parts = min(len(kept), -(-sum(table.rows for table in kept) // _CHECKED_ROWS))
        jobs += [partial(_checked, url, kept[n::parts], number, has_bands) for n in range(parts)]
        if not kept or has_bands != with_bands:
            _announce_decoding(url, manifest, lacks_all=not kept)
            decode = partial(_decoded, work, share_tokenizer(context, tokenizer), with_bands, url)
            empty = {"inputs": [], "train": Part.of([]), "val": Part.of([]), "hashes": []}
            brief = manifest.model_copy(update=empty)
            jobs += [partial(decode, brief, shard, number) for shard in manifest.shards]
    found = map_tasks(context, lambda job: job(), jobs, "Reading earlier outputs")
    return [file for files in found for file in files]


def _announce_decoding(url: str, manifest: Manifest, lacks_all: bool) -> None:
    what = "its documents" if lacks_all else "near duplicates"
    _log.info("%s keeps no hashes for %s, so its shards are decoded.", storage.redact(url), what)
    if lacks_all and manifest.tokenizer.kind == "huggingface":
        _log.info("A text that its tokenizer does not give back exactly is not known as a copy.")


def _checked(out: str, tables: Sequence[Table], number: int, with_bands: bool) -> list[HashFile]:
    if problems := check_files(out, [(table.path, table.checksum) for table in tables]):
        raise MorphtokError(
            f"--after {storage.redact(out)}: {problems[0]}. Restore it, or remove it, and the "
            "shards will be decoded."
        )
    return [HashFile(storage.join(out, t.path), t.rows, number, with_bands) for t in tables]


def _decoded(
    work: Work[int],
    tokenizer: Shared[Tokenizer],
    with_bands: bool,
    out: str,
    manifest: Manifest,
    shard: Shard,
    number: int,
) -> list[HashFile]:
    def write(url: str) -> int:
        from morphtok_core.screening.words import hash_words

        if problems := check_files(out, shard.checksums.items()):
            raise MorphtokError(f"--after {storage.redact(out)}: {problems[0]}. Restore it.")
        with open_groups(url, hash_schema(with_bands)) as writer:
            for texts in ShardReader(out, manifest, shard).texts(tokenizer.get()):
                writer.add(hash_table(texts, hash_words(texts) if with_bands else None))
        return writer.rows

    name = digest(shard.checksums, manifest.tokenizer.hash, BANDS_VERSION * with_bands)
    done = work.once(f"{name}.parquet", write)
    return [HashFile(work.output.fence.url(done.path), done.receipt, number, with_bands)]
