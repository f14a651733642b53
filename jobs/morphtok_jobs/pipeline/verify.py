"""`verify`, spread over local threads or, for a large output, over a cluster."""

from concurrent.futures import ThreadPoolExecutor

from morphtok_core.shards.manifest import Manifest
from morphtok_core.shards.verification import check_files, check_listing, check_tokenizer
from morphtok_jobs.spark.jvm import is_submitted
from morphtok_jobs.spark.progress import progress_bar
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.spark.tasks import map_tasks

_THREADS = 8


def find_problems(out: str, manifest: Manifest, master: str | None = None) -> list[str]:
    """Return one line for each way in which `out` differs from its manifest."""
    batches = [list(shard.checksums.items()) for shard in manifest.shards]
    batches += [[(table.path, table.checksum)] for table in manifest.hashes + manifest.left_out]

    def check(batch: list[tuple[str, str]]) -> list[str]:
        return check_files(out, batch)

    if master or is_submitted():
        with spark_context(master) as context:
            found = map_tasks(context, check, batches, "Verifying")
    else:
        found = []
        with ThreadPoolExecutor(_THREADS) as pool, progress_bar("Verifying", len(batches)) as bar:
            for problems in pool.map(check, batches):
                found.append(problems)
                bar.update()
    found += [check_listing(out, manifest), check_tokenizer(out, manifest.tokenizer)]
    return sorted({line for lines in found for line in lines})
