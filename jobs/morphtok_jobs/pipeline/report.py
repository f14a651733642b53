"""The report: the last step of `run`, and a command of its own."""

import json
import logging
from collections.abc import Iterable, Sequence
from typing import Any

from morphtok_core import storage
from morphtok_core.evaluation.baselines import Baseline, open_baseline
from morphtok_core.evaluation.report import save_report
from morphtok_core.shards.manifest import Manifest, read_manifest
from morphtok_core.storage import lease
from morphtok_core.storage.overlap import refuse_overlap
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.output.folder import Output, hold_output
from morphtok_jobs.output.names import DRAFTS, REPORTS, TOKENIZER, WORK
from morphtok_jobs.output.ownership import Inventory
from morphtok_jobs.output.publication import Move, place_all, read_journal
from morphtok_jobs.tasks.identity import corpus_digest
from morphtok_jobs.vocab.built import Built, read_built

_log = logging.getLogger(__name__)


def open_baselines(names: Iterable[str]) -> list[Baseline]:
    """Call it before any long work, so that a wrong name fails at once."""
    return [open_baseline(name) for name in dict.fromkeys(names)]


def baseline_files(baselines: Sequence[Baseline]) -> dict[str, list[str | None]]:
    """What a command must not replace, as `Guard.protect` takes it."""
    return {"--baseline": [baseline.path for baseline in baselines]}


def stage_report(
    output: Output,
    tokenizer: Tokenizer,
    manifest: Manifest,
    built: Built | None,
    baselines: Sequence[Baseline] = (),
) -> list[Move]:
    """Use what the vocab job measured if it was this tokenizer on this corpus, else a sample.

    `manifest` must say where its shards are read from, since the report is written elsewhere.
    """
    corpus = corpus_digest(manifest.inputs, manifest.settings)
    applies = built and (built.assessment.tokenizer, built.corpus) == (tokenizer.hash, corpus)
    assessment = built.assessment if built and applies else None

    def write(url: str) -> None:
        warnings = save_report(url, tokenizer, manifest, assessment, baselines)
        for warning in [] if assessment else warnings:  # The vocab job has given its own.
            _log.warning(warning)

    return output.stage(write)


def rewrite_report(out: str, baselines: Sequence[Baseline] = ()) -> None:
    if not read_journal(out):
        read_manifest(out)  # Leave no lease in a folder that is not an output.
    replaced = [storage.join(out, name) for name in (*REPORTS, WORK, lease.FOLDER)]
    refuse_overlap(baseline_files(baselines), replaced, "Move it.")
    with hold_output(out) as output:
        _replace_report(output, baselines)


def update_report(output: Output, baselines: Sequence[Baseline]) -> bool:
    """Give a finished output's report these baselines, if any. Return whether that changed it."""
    compared = _read_comparison(output.url).get("tokenizers", [])[1:]
    wanted = [(baseline.name, baseline.tokenizer.hash) for baseline in baselines]
    if wanted in ([], [(entry["name"], entry["hash"]) for entry in compared]):
        return False
    _replace_report(output, baselines)
    return True


def read_verdicts(out: str) -> list[str]:
    """Return the sentences that open an output's report: none unless it has baselines."""
    return list(_read_comparison(out).get("verdicts", []))


def _replace_report(output: Output, baselines: Sequence[Baseline]) -> None:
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
