"""The report: the last step of `run`, and a command of its own."""

import logging

from morphtok_core import storage
from morphtok_core.evaluation.report import save_report
from morphtok_core.shards.manifest import Manifest, read_manifest
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.guard import hold_output
from morphtok_jobs.output.names import DRAFTS, TOKENIZER
from morphtok_jobs.output.publication import Move, place_all, read_journal
from morphtok_jobs.vocab.built import Built, corpus_digest, read_built

_log = logging.getLogger(__name__)


def stage_report(
    output: Output, tokenizer: Tokenizer, manifest: Manifest, built: Built | None
) -> list[Move]:
    """Use what the vocab job measured if it was this tokenizer on this corpus, else a sample.

    `manifest` must say where its shards are read from, since the report is written elsewhere.
    """
    corpus = corpus_digest(manifest.inputs, manifest.settings)
    applies = built and (built.assessment.tokenizer, built.corpus) == (tokenizer.hash, corpus)
    assessment = built.assessment if built and applies else None

    def write(url: str) -> None:
        warnings = save_report(url, tokenizer, manifest, assessment)
        for warning in [] if assessment else warnings:  # The vocab job has given its own.
            _log.warning(warning)

    return output.stage(write)


def rewrite_report(out: str) -> None:
    if not read_journal(out):
        read_manifest(out)  # Leave no lease in a folder that is not an output.
    with hold_output(out) as output:
        manifest = read_manifest(out).read_from(output.fence.url)
        tokenizer = Tokenizer.load(storage.join(out, TOKENIZER))
        place_all(output.fence, stage_report(output, tokenizer, manifest, read_built(out)))
        output.fence.remove(DRAFTS)
