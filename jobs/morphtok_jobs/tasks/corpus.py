"""The corpus as every job sees it: its sources, how they are read, and the plan for that."""

import dataclasses
import logging
import math
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from morphtok_core import storage
from morphtok_core.corpus import Plan, ReadOptions, plan_corpus
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import InputEntry
from morphtok_jobs.keys import ANY_CASE, ONE_OR_MANY, Keys
from morphtok_jobs.tasks.inputs import Bundle, Portion, bundle_source, portions_of

_SHOWN_FILES = 10
_LEAST_SHARE = 1e-100  # Sizes can be divided by it, and it by them, within a float's range.
_log = logging.getLogger(__name__)


def _scaled(shares: tuple[float, ...]) -> tuple[float, ...]:
    """Rounded, so that 3 and 7 are stored as exactly what 0.3 and 0.7 are."""
    scaled = tuple(float(f"{share / math.fsum(shares):.12g}") for share in shares)
    if min(scaled, default=1) < _LEAST_SHARE:
        raise ValueError(f"must each be at least {_LEAST_SHARE:g} of their sum")
    return scaled


_Shares = tuple[Annotated[float, Field(gt=0, le=1e18)], ...]


class ReadSettings(Keys):
    """Which documents there are, which of them are held out, and how the sources are mixed."""

    text_field: str | None = None
    encoding: str | None = None
    documents: Annotated[Literal["auto", "paragraph", "line", "file"], ANY_CASE] = "auto"
    filters: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    max_record_bytes: int = Field(ReadOptions().max_record_bytes, gt=0)
    skip_damaged: bool = False
    val_fraction: float = Field(0.01, ge=0, lt=1)
    deduplicate: bool = False
    share: Annotated[_Shares, ONE_OR_MANY, AfterValidator(_scaled)] = ()  # They add up to one.

    @property
    def read_options(self) -> ReadOptions:
        names = {field.name for field in dataclasses.fields(ReadOptions)}
        return ReadOptions(**self.model_dump(include=names))


@dataclasses.dataclass(frozen=True)
class Corpus:
    """It lists every file, so a task is sent only `reading` and its own portions."""

    sources: tuple[str, ...]
    reading: ReadSettings
    max_bad_fraction: float
    plan: Plan
    portions: Sequence[Portion]  # one for each of the plan's splits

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

    @property
    def bundles(self) -> list[Bundle]:
        """The portions, in order, as they are counted and hashed."""
        sources = groupby(self.portions, lambda portion: portion.split.file.source)
        return [bundle for _, own in sources for bundle in bundle_source(list(own))]


def plan_input(
    sources: tuple[str, ...], reading: ReadSettings, max_bad_fraction: float, out: str
) -> Corpus:
    """Check the input, writing nothing and starting no Spark. `out` may lie inside a source."""
    if not sources:
        raise MorphtokError("--input is missing. Give it as a flag, or as `input` in --config.")
    plan = plan_corpus(sources, reading.read_options, exclude=out)
    for note in plan.notes:
        _log.info(note)
    for url, reason in plan.passed_over[:_SHOWN_FILES]:
        _log.info("Passed over %s: %s.", url, reason)
    if (more := len(plan.passed_over) - _SHOWN_FILES) > 0:
        _log.info(f"Passed over {more:,} more, which the manifest lists.")
    return Corpus(sources, reading, max_bad_fraction, plan, portions_of(plan.splits))


def relative_needs(shares: Sequence[float], sizes: Sequence[float]) -> list[float]:
    """Return the part of each source that one unit of the mix takes."""
    if not all(sizes):
        raise MorphtokError(
            f"--share: source {list(sizes).index(0) + 1} has no training documents, so it cannot "
            "have a share. Check the filters, and that it is not a copy of an earlier source."
        )
    return [share / size for share, size in zip(shares, sizes, strict=True)]


def stamps(inputs: Sequence[InputEntry]) -> dict[str, Any]:
    """Return what must stay the same for the input to count as unchanged."""
    return {f"{file.path} of input {file.source + 1}": [file.size, file.stamp] for file in inputs}
