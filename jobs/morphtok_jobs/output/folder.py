"""An output folder whose lease is held: what a job stages its files in and publishes to."""

import contextlib
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.checksums import checksum_file
from morphtok_core.storage import lease
from morphtok_core.storage.lease import BusyError, Fence
from morphtok_jobs import stopwatch
from morphtok_jobs.output.names import DRAFTS, FINISHED, MANIFEST, PROGRESS, SHARDS, WORK
from morphtok_jobs.output.ownership import Inventory
from morphtok_jobs.output.publication import (
    Move,
    Publication,
    publish,
    read_journal,
    remove_own,
    resume,
)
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


@contextlib.contextmanager
def hold_output(out: str) -> Iterator[Output]:
    """Hold the lease for the block, having finished what its last holder was publishing."""
    inventory = Inventory(out)
    inventory.refuse_foreign([lease.FOLDER])  # Taking the lease empties it.
    try:
        with lease.Lease(out) as held:
            try:
                if inventory.is_unfinished_in_place:  # Only its recipe shows whose they are.
                    remove_own(held.fence, SHARDS)
                if interrupted := read_journal(out):
                    resume(held.fence, interrupted)
                yield Output(held.fence)
            except MorphtokError:
                held.fence.check()  # A successor removes our work, which shows in many ways.
                raise
    finally:
        if storage.is_local(out):
            with contextlib.suppress(OSError):  # It goes only if it is empty.
                Path(storage.absolute(out), WORK).rmdir()


def is_finished(out: str) -> bool:
    return storage.exists(storage.join(out, MANIFEST))


def outdated_by_counts(out: str) -> tuple[str, ...]:
    """Return what new counts, or a new tokenizer, would leave behind in `out`."""
    return FINISHED if is_finished(out) else ()
