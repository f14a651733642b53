"""The guard on an output folder: whose it is, what a command may replace, and who is writing."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from morphtok_core import lease, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.overlap import is_same, refuse_overlap
from morphtok_core.shards.manifest import read_manifest
from morphtok_jobs.inputs import Corpus, ReadSettings, plan_input
from morphtok_jobs.output.folder import Output, is_finished
from morphtok_jobs.output.names import MANIFEST, MARKER, WORK
from morphtok_jobs.output.publication import read_journal, resume
from morphtok_jobs.settings import Settings
from morphtok_jobs.stopwatch import stage

Reads = Mapping[str, Iterable[str | None]]
OVERWRITE_ADVICE = "Choose another --out, or add --overwrite to replace it."


class Guard:
    """Stands between a command and `settings.out`, in which it may replace only `replaces`."""

    def __init__(self, settings: Settings, replaces: Sequence[str]) -> None:
        self._settings, self._out = settings, settings.out
        self._replaces = [*replaces, WORK, lease.FOLDER]

    def check(self) -> None:
        """Refuse a folder that is not ours to write in. Nothing is changed."""
        storage.check_reachable(self._out)
        self._refuse_foreign()
        self.protect(self._settings.named_files)

    def prepare(self) -> bool:
        """Check the folder, and finish any publishing that was interrupted.

        Return whether that has completed an output.
        """
        self.check()
        if not (interrupted := read_journal(self._out)):
            return False
        self.protect(self._settings.named_files, interrupted.names)
        with self.claim():
            return is_finished(self._out) and any(m.name == MANIFEST for m in interrupted.moves)

    @stage("planning")
    def plan(self) -> Corpus:
        settings = self._settings
        reading = settings.only(ReadSettings)
        corpus = plan_input(settings.input, reading, settings.max_bad_fraction, self._out)
        self.protect({"--input": [file.url for file in corpus.plan.files]})
        return corpus

    def protect(self, reads: Reads, names: Sequence[str] | None = None) -> None:
        """Refuse to go on if the command would replace one of `reads`."""
        replaced = self._replaces if names is None else names
        refuse_overlap(reads, [storage.join(self._out, name) for name in replaced])

    def also_replace(self, name: str, reads: Reads) -> None:
        """Add to what the command may replace, given the further files that it `reads`."""
        self._replaces.append(name)
        self.protect({**self._settings.named_files, **reads})

    @contextlib.contextmanager
    def claim(self) -> Iterator[Output]:
        """Hold the folder's lease for the block, and mark the folder as ours."""
        with hold_output(self._out) as output:
            if not storage.exists(output.fence.url(MARKER)):
                output.fence.write(MARKER, b"Written by morphtok.\n")
            yield output

    def refuse_finished(self) -> None:
        if is_finished(self._out) and not self._settings.overwrite:
            name = storage.redact(self._out)
            raise MorphtokError(f"{name} holds a finished output. {OVERWRITE_ADVICE}")

    def _refuse_foreign(self) -> None:
        out, name = self._out, storage.redact(self._out)
        if storage.is_local(out) and Path(out).is_file():
            raise MorphtokError(f"--out {out} is a file. Name a folder.")
        if any(is_same(out, source) for source in self._settings.input):
            raise MorphtokError(f"{name} is both --input and --out. Give another --out.")
        if self._settings.overwrite or storage.exists(storage.join(out, MARKER)):
            return
        if (foreign := _visible_entries(out)) and not _is_copied_output(out):
            raise MorphtokError(
                f"{name} holds files that morphtok did not write, such as {foreign[0]}. "
                "Choose an empty or new --out, or add --overwrite to write there anyway."
            )


@contextlib.contextmanager
def hold_output(out: str) -> Iterator[Output]:
    """Hold the lease for the block, having finished what its last holder was publishing."""
    try:
        with lease.Lease(out) as held:
            try:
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


def _visible_entries(out: str) -> list[str]:
    filesystem, path = storage.locate(out)
    try:
        entries = storage.retrying(out, lambda: filesystem.ls(path, detail=False))
    except storage.NotFoundError:
        return []
    names = {entry.removeprefix(path).strip("/") for entry in entries}
    return sorted(n for n in names - {"", lease.FOLDER, "lost+found"} if not n.startswith("."))


def _is_copied_output(out: str) -> bool:
    """A copy made with `cp out/*` has lost the marker, but its manifest shows whose it is."""
    try:
        read_manifest(out)
    except MorphtokError:
        return False
    return True
