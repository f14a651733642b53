"""The guard on an output folder: whose it is, what a command may replace, and who is writing."""

import contextlib
import glob
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from fsspec.utils import glob_translate

from morphtok_core import storage
from morphtok_core.corpus.sources import why_not_data
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.storage import lease
from morphtok_core.storage.overlap import is_same, path_within, refuse_overlap
from morphtok_core.tokenizer.folder import LATEST
from morphtok_core.tokenizer.header import HEADER
from morphtok_jobs.keys import ReadSettings
from morphtok_jobs.output.folder import Output, hold_output, is_finished
from morphtok_jobs.output.names import MANIFEST, MARKER, REPORTS, TOKENIZER, WORK
from morphtok_jobs.output.ownership import Inventory
from morphtok_jobs.output.publication import read_journal
from morphtok_jobs.pipeline.omissions import warn_of_omissions
from morphtok_jobs.settings import Settings
from morphtok_jobs.stopwatch import stage
from morphtok_jobs.tasks.chain import Chain
from morphtok_jobs.tasks.corpus import Corpus, plan_input
from morphtok_jobs.tasks.earlier import Earlier, open_earlier
from morphtok_jobs.tasks.lists import open_chain

Reads = Mapping[str, Iterable[str | None]]
OVERWRITE_ADVICE = "Choose another --out, or add --overwrite to replace it."
_LEARNING = "learns a new vocabulary if the input or its settings differ, which changes most IDs"
_MARK = b"Written by morphtok.\n"


class Guard:
    """Stands between a command and `settings.out`, in which it may replace only `replaces`."""

    def __init__(
        self,
        settings: Settings,
        replaces: Sequence[str],
        reports: bool = False,
        follows: bool = False,
    ) -> None:
        self._settings, self._out, self._reports = settings, settings.out, reports
        self._follows = follows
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

    @cached_property
    @stage("planning")
    def chain(self) -> Chain:
        return open_chain(self._settings.only(ReadSettings))

    @cached_property
    def earlier(self) -> list[Earlier]:
        """Only a command that writes shards follows other outputs."""
        return open_earlier(self._settings.after, self._out) if self._follows else []

    @stage("planning")
    def plan(self) -> Corpus:
        settings, chain = self._settings, self.chain
        warn_of_omissions(settings, self.earlier)
        corpus = plan_input(
            settings.input, chain, settings.max_bad_fraction, self._out, self.earlier
        )
        self.protect({"--input": [file.url for file in corpus.plan.files]})
        if settings.overwrite or not is_finished(self._out):  # Otherwise nothing is replaced.
            names = [name for name in self._replaces if self._reports or name not in REPORTS]
            Inventory(self._out).refuse_foreign(names)
        self._refuse_unread(corpus)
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
        """Hold the folder's lease for the block, and mark the folder as ours.

        A folder that holds anything else is marked only once the block has succeeded.
        """
        with hold_output(self._out) as output:
            marked = storage.exists(output.fence.url(MARKER))
            if not marked and (marked := not _visible_entries(self._out)):
                output.fence.write(MARKER, _MARK)
            yield output
            if not marked:
                output.fence.write(MARKER, _MARK)

    def refuse_finished(self) -> None:
        if is_finished(self._out) and not self._settings.overwrite:
            name = storage.redact(self._out)
            raise MorphtokError(f"{name} holds a finished output. {self.advice}")

    def refuse_store(self) -> None:
        if storage.exists(storage.join(self._out, LATEST)):
            raise MorphtokError(
                f"{storage.redact(self._out)} is a rebuild store. Give it as --tokenizer, and "
                "choose another --out."
            )

    def refuse_new_vocabulary(self) -> None:
        """Call it if the command's vocabulary is not the folder's, which a model may depend on."""
        if not (self._settings.overwrite or is_finished(self._out)) and self._has_vocabulary():
            raise MorphtokError(
                f"{storage.redact(self._out)} holds a vocabulary that this command would replace. "
                f"{self.advice}"
            )

    @property
    def advice(self) -> str:
        """How to get past a refusal, and what that does to the IDs."""
        if TOKENIZER not in self._replaces or not self._has_vocabulary():
            return OVERWRITE_ADVICE
        own = shlex.quote(storage.redact(storage.join(self._out, TOKENIZER)))
        keeping = f"--tokenizer {own}" + " --overwrite" * is_finished(self._out)
        is_given = self._settings.tokenizer or self.earlier
        effect = "puts the given tokenizer in its place" if is_given else _LEARNING
        return (
            f"To keep the vocabulary and its IDs, give `run` or `shards` `{keeping}`. Without that "
            f"--tokenizer, --overwrite {effect}, and a model trained on the old IDs cannot read "
            "the new ones. Or choose another --out."
        )

    def _has_vocabulary(self) -> bool:
        return storage.exists(storage.join(self._out, TOKENIZER, HEADER))

    def _refuse_unread(self, corpus: Corpus) -> None:
        """A source is listed without `out`, so data of the user's in there would be missed."""
        for source in corpus.sources:
            root = source
            while glob.has_magic(root) and not storage.exists(root):
                root = root.rpartition("/")[0]
            if (within := path_within(self._out, root or "/")) is None:
                continue
            pattern = re.compile(glob_translate(source.removeprefix(root).strip("/") or "**"))
            read = {path_within(file.url, self._out) for file in corpus.plan.files}
            for name in Inventory(self._out).foreign(_visible_entries(self._out)):
                path = Path(within, name)
                is_named = any(pattern.match(str(part)) for part in (path, *path.parents[:-1]))
                if is_named and name not in read and not why_not_data(str(path)):
                    raise MorphtokError(
                        f"{storage.redact(storage.join(self._out, name))} is part of --input "
                        f"{storage.redact(source)}, but lies in --out, so it would not be read. "
                        "Move it, or choose an --out that holds no input."
                    )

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
