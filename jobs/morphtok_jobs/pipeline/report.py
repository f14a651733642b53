"""The report: the last step of `run`, and a command of its own."""

import json
import logging
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.baselines import FAIR_BPE, Baseline, open_baseline
from morphtok_core.evaluation.report import save_report
from morphtok_core.shards.manifest import Manifest, read_manifest
from morphtok_core.storage import lease
from morphtok_core.storage.overlap import refuse_overlap
from morphtok_core.tokenizer.folder import holds_tokenizer
from morphtok_core.tokenizer.header import MODEL
from morphtok_core.tokenizer.spec import TOP_CHUNKS
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.count.counts import Counts, read_counts
from morphtok_jobs.output.folder import Output, hold_output
from morphtok_jobs.output.names import COUNTS, DRAFTS, REPORTS, TOKENIZER, WORK
from morphtok_jobs.output.ownership import Inventory
from morphtok_jobs.output.publication import Move, place_all, read_journal
from morphtok_jobs.tasks.identity import corpus_digest
from morphtok_jobs.vocab.built import Built, read_built

_log = logging.getLogger(__name__)


class Baselines(NamedTuple):
    """What `--baseline` asks for."""

    opened: Sequence[Baseline] = ()
    bpe: bool = False  # It is learnt when the report is written, and comes first.

    @property
    def files(self) -> dict[str, list[str | None]]:
        """What a command must not replace, as `Guard.protect` takes it."""
        return {"--baseline": [baseline.path for baseline in self.opened]}


def open_baselines(names: Iterable[str]) -> Baselines:
    """Call it before any long work, so that a wrong name fails at once."""
    others = list(dict.fromkeys(names))
    is_saved = holds_tokenizer(FAIR_BPE) or storage.exists(storage.join(FAIR_BPE, MODEL))
    if bpe := FAIR_BPE in others and not is_saved:
        others.remove(FAIR_BPE)
    return Baselines(list(map(open_baseline, others)), bpe)


def counts_behind(out: str, tokenizer: Tokenizer, built: Built | None) -> Counts:
    """Return the counts that the tokenizer was learnt from, which `--baseline bpe` needs."""
    counts = read_counts(storage.join(out, COUNTS))
    if not (counts and built and built.assessment.tokenizer == tokenizer.hash):
        raise MorphtokError(
            f"{storage.redact(out)}: --baseline {FAIR_BPE} needs the counts that {tokenizer.name} "
            "was learnt from, and they are not here. If morphtok learnt it, ask for that baseline "
            "on the output in which it did."
        )
    return counts


def _fair_bpe(output: Output, tokenizer: Tokenizer, built: Built | None) -> Baseline:
    from morphtok_core.tokenizer.baseline import learn_bpe  # Few reports need its libraries.

    counts = counts_behind(output.url, tokenizer, built)
    _log.info("Learning a BPE from the same counts...")
    chunks = counts.tables.top(output.fence.url(COUNTS), "chunks", TOP_CHUNKS)
    return Baseline(FAIR_BPE, learn_bpe(chunks, tokenizer), is_learnt=True)


def stage_report(
    output: Output,
    tokenizer: Tokenizer,
    manifest: Manifest,
    built: Built | None,
    baselines: Baselines,
) -> list[Move]:
    """Use what the vocab job measured if it was this tokenizer on this corpus, else a sample.

    `manifest` must say where its shards are read from, since the report is written elsewhere.
    """
    corpus = corpus_digest(manifest.inputs, manifest.settings)
    applies = built and (built.assessment.tokenizer, built.corpus) == (tokenizer.hash, corpus)
    assessment = built.assessment if built and applies else None
    rivals = [_fair_bpe(output, tokenizer, built)] if baselines.bpe else []

    def write(url: str) -> None:
        warnings = save_report(url, tokenizer, manifest, assessment, [*rivals, *baselines.opened])
        for warning in [] if assessment else warnings:  # The vocab job has given its own.
            _log.warning(warning)

    return output.stage(write)


def rewrite_report(out: str, baselines: Baselines) -> None:
    if not read_journal(out):
        read_manifest(out)  # Leave no lease in a folder that is not an output.
    replaced = [storage.join(out, name) for name in (*REPORTS, WORK, lease.FOLDER)]
    refuse_overlap(baselines.files, replaced, "Move it.")
    with hold_output(out) as output:
        _replace_report(output, baselines)


def update_report(output: Output, baselines: Baselines) -> bool:
    """Give a finished output's report these baselines, if any. Return whether that changed it."""
    compared = _read_comparison(output.url).get("tokenizers", [])[1:]
    there = [FAIR_BPE if c.get("learnt_here") else (c["name"], c["hash"]) for c in compared]
    opened = [(baseline.name, baseline.tokenizer.hash) for baseline in baselines.opened]
    if [*[FAIR_BPE] * baselines.bpe, *opened] in ([], there):
        return False
    _replace_report(output, baselines)
    return True


def read_verdicts(out: str) -> list[str]:
    """Return the sentences that open an output's report: none unless it has baselines."""
    return list(_read_comparison(out).get("verdicts", []))


def _replace_report(output: Output, baselines: Baselines) -> None:
    manifest = read_manifest(output.url).read_from(output.fence.url)
    tokenizer, built = Tokenizer.load(storage.join(output.url, TOKENIZER)), read_built(output.url)
    moves = stage_report(output, tokenizer, manifest, built, baselines)
    Inventory(output.url).refuse_foreign(REPORTS)
    place_all(output.fence, moves)
    output.remove(DRAFTS)


def _read_comparison(out: str) -> dict[str, Any]:
    """A report can be written again, so one that is of no use is as good as none."""
    try:
        return dict(json.loads(storage.read_bytes(storage.join(out, "report.json")))["comparison"])
    except (storage.NotFoundError, ValueError, KeyError, TypeError):
        return {}
