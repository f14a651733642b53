"""The lists of `--exclude` and `--decontaminate`: reading them, and saying what they did."""

import logging

import numpy as np

from morphtok_core.corpus import Tally
from morphtok_core.screening.blocklist import name_entries, read_blocklist
from morphtok_core.shards.left_out import Reason
from morphtok_core.shards.manifest import Decontamination, Exclusion
from morphtok_core.textio.layout import format_count
from morphtok_jobs.keys import ReadSettings
from morphtok_jobs.tasks.chain import Chain

_KEPT_ENTRIES, _SHOWN_ENTRIES = 100, 3
_SUSPECT_SHARE, _SUSPECT_COUNT = 0.05, 100  # of documents that quote evaluation texts
_log = logging.getLogger(__name__)


def open_chain(reading: ReadSettings) -> Chain:
    blocklist = read_blocklist(reading.exclude) if reading.exclude else None
    if blocklist and not len(blocklist.keys):
        _log.warning("--exclude lists no URL and no domain.")
    if not reading.decontaminate:
        return Chain(reading, blocklist)
    from morphtok_core.screening.benchmarks import read_benchmarks  # It imports Numba.

    return Chain(reading, blocklist, read_benchmarks(reading.decontaminate))


def account_for_exclusion(chain: Chain, tally: Tally) -> Exclusion | None:
    """Warn of the entries that matched nothing, lest a failed takedown pass for a success."""
    if not chain.blocklist:
        return None
    unmatched = np.delete(chain.blocklist.keys, list(tally.matched))
    exclusion = Exclusion(
        entries=len(chain.blocklist.keys),
        unmatched=len(unmatched),
        first_unmatched=name_entries(chain.reading.exclude, unmatched, _KEPT_ENTRIES),
        without_url=tally.without_url,
    )
    if exclusion.unmatched or exclusion.without_url:
        _log.warning("--exclude: %s.", describe_exclusion(exclusion))
    return exclusion


def account_for_quotations(chain: Chain, tally: Tally) -> Decontamination | None:
    if not (benchmarks := chain.benchmarks):
        return None
    quoting = tally.filtered.get(Reason.QUOTATION.label(0), 0)
    if quoting > max(_SUSPECT_COUNT, _SUSPECT_SHARE * tally.read):
        _log.warning(
            f"--decontaminate leaves out {quoting / tally.read:.0%} of the records. An evaluation "
            "text may hold a line that many pages have. `morphtok inspect --left-out` names it."
        )
    return Decontamination(
        files=benchmarks.files, texts=len(benchmarks.places), too_short=benchmarks.too_short
    )


def describe_exclusion(exclusion: Exclusion) -> str:
    words = f"{exclusion.unmatched:,} of {exclusion.entries:,} entries matched nothing"
    if shown := exclusion.first_unmatched[:_SHOWN_ENTRIES]:
        words += f" ({', '.join(map(repr, shown))}{', ...' * (exclusion.unmatched > len(shown))})"
    if exclusion.without_url:
        words += f"; {format_count(exclusion.without_url, 'document')} had no URL, and stayed"
    return words
