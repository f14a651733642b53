"""An output folder whose lease is held: what a job stages its files in and publishes to."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.checksums import checksum_file
from morphtok_core.storage.lease import BusyError, Fence
from morphtok_jobs import stopwatch
from morphtok_jobs.output.names import DRAFTS, MANIFEST, PROGRESS
from morphtok_jobs.output.publication import Move, Publication, publish, remove_own
from morphtok_jobs.spark.progress import Load


@dataclass(frozen=True)
class Output:
    fence: Fence

    @property
    def url(self) -> str:
        return self.fence.folder

    def stage(self, write: Callable[[str], object], last: str = "") -> list[Move]:
        """Let `write` fill a new folder that is laid out like the output, and return its files.

        A file whose name ends in `last` comes after the others.
        """
        folder = f"{DRAFTS}/{self.fence.owner}/{uuid.uuid4().hex[:8]}"
        url = self.fence.url(folder)
        write(url)
        names = sorted(storage.list_files(url), key=lambda name: name.endswith(last))
        return [
            Move(staged=f"{folder}/{name}", name=name, checksum=checksum_file(f"{url}/{name}"))
            for name in names
        ]

    @stopwatch.stage("publishing")
    def publish(self, withdrawn: Sequence[str], moves: Sequence[Move], spent: str) -> None:
        """Remove `withdrawn`, put `moves` in their places, and remove the work in `spent`."""
        publication = Publication(withdrawn=[*withdrawn], moves=[*moves], spent=[DRAFTS, spent])
        publish(self.fence, publication)

    def remove(self, name: str) -> None:
        """Remove a folder of work, but for anything in it that morphtok did not write."""
        remove_own(self.fence, name)

    def load(self, sizes: Sequence[int]) -> Load:
        """Describe tasks of these sizes, which report their progress through this folder."""
        return Load(sizes, self.fence.url(PROGRESS))

    def check_in_task(self) -> None:
        """Stop a task whose work would be of no use. The driver reports a lost lease itself."""
        try:
            self.fence.check()
        except BusyError as error:
            raise MorphtokError(
                f"An executor cannot see what the driver wrote in {storage.redact(self.url)}. "
                "On a cluster, --out must be on S3 or on a disk that all machines share."
            ) from error


def is_finished(out: str) -> bool:
    return storage.exists(storage.join(out, MANIFEST))
