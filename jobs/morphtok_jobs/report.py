"""The last step of `run`: the report."""

import sys

from morphtok_core.evaluation.report import save_report
from morphtok_core.shards.manifest import Manifest
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.vocab.job import corpus_digest, read_built


def write_report(out: str, tokenizer: Tokenizer, manifest: Manifest) -> None:
    """Use what the vocab job measured if it was this tokenizer on this corpus, else a sample."""
    built, corpus = read_built(out), corpus_digest(manifest.inputs, manifest.settings)
    if built and (built.assessment.tokenizer, built.corpus) == (tokenizer.hash, corpus):
        save_report(out, tokenizer, manifest, built.assessment)  # its warnings have been given
        return
    for warning in save_report(out, tokenizer, manifest, None):
        print(f"Warning: {warning}", file=sys.stderr)
