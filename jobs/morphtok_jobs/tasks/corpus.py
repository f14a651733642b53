"""The corpus as every job sees it: its sources, how they are read, and the plan for that."""

import dataclasses
import logging
from collections.abc import Sequence

from morphtok_core import storage
from morphtok_core.corpus import Plan, plan_corpus
from morphtok_core.corpus.splits import Split, locate_splits
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import InputEntry
from morphtok_jobs.keys import ReadSettings
from morphtok_jobs.tasks.chain import Chain
from morphtok_jobs.tasks.earlier import Earlier, read_before

_SHOWN_FILES = 10
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Corpus:
    """It lists every file, so a task is sent only `chain` and its own splits."""

    sources: tuple[str, ...]
    chain: Chain
    max_bad_fraction: float
    plan: Plan
    splits: Sequence[Split]  # the plan's, with all that a task needs to know of them
    earlier: Sequence[Earlier] = ()

    @property
    def reading(self) -> ReadSettings:
        return self.chain.reading

    @property
    def drops_copies(self) -> bool:
        """Of one another, or of the documents of earlier outputs."""
        return self.reading.deduplicate or bool(self.earlier)

    @property
    def source_names(self) -> list[str]:
        return [storage.redact(source) for source in self.sources]

    @property
    def entries(self) -> list[InputEntry]:
        """The files, as a manifest lists them."""
        return [
            InputEntry(source=f.source, path=f.path, url=f.name, size=f.size, stamp=f.stamp)
            for f in self.plan.files
        ]


def plan_input(
    sources: tuple[str, ...],
    chain: Chain,
    max_bad_fraction: float,
    out: str,
    earlier: Sequence[Earlier] = (),
) -> Corpus:
    """Check the input, writing nothing and starting no Spark. `out` may lie inside a source."""
    if not sources:
        raise MorphtokError("--input is missing. Give it, or set `input` in the --config file.")
    plan = plan_corpus(sources, chain.reading.read_options, out, read_before=read_before(earlier))
    if not plan.files:
        raise MorphtokError(
            "The input holds no new file: each has been read for an output that this one would "
            "follow. Nothing was written."
        )
    for note in plan.notes:
        _log.info(note)
    for url, reason in plan.passed_over[:_SHOWN_FILES]:
        _log.info("Passed over %s: %s.", url, reason)
    if (more := len(plan.passed_over) - _SHOWN_FILES) > 0:
        _log.info(f"Passed over {more:,} more, which the manifest lists.")
    splits = locate_splits(plan.splits, plan.files)
    return Corpus(sources, chain, max_bad_fraction, plan, splits, earlier)


def relative_needs(shares: Sequence[float], sizes: Sequence[float]) -> list[float]:
    """Return the part of each source that one unit of the mix takes."""
    if not all(sizes):
        raise MorphtokError(
            f"--share: source {list(sizes).index(0) + 1} has no training documents, so it cannot "
            "have a share. Check the filters, and that it is not a copy of an earlier source."
        )
    return [share / size for share, size in zip(shares, sizes, strict=True)]
