"""The vocab job: from the counts to a tokenizer, and how well it covers the corpus."""

import contextlib
import dataclasses
import logging
from typing import NamedTuple

from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.assessment import (
    Assessment,
    SourceUsage,
    assess_sample,
    find_commonest,
)
from morphtok_core.tokenizer import learners
from morphtok_core.tokenizer.spec import TOP_CHUNKS, TOP_PIECES, CountTables, VocabularyType
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.count.counts import Counts
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import COUNTS, LEARNT, TOKENIZER
from morphtok_jobs.stopwatch import stage
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import corpus_digest
from morphtok_jobs.vocab.built import Built, read_built
from morphtok_jobs.vocab.coverage import CURVE_SIZES, CoverageJob
from morphtok_jobs.vocab.plan import VocabularyPlan
from morphtok_jobs.vocab.sample import sample_corpus

_LISTED_FROM = 200_000  # the commonest words, in which the report's lists are found
_log = logging.getLogger(__name__)


class Learnt(NamedTuple):
    tokenizer: Tokenizer
    built: Built

    def save(self, out: str) -> None:
        self.tokenizer.save(storage.join(out, TOKENIZER))
        self.built.save(out)


def build_vocabulary(
    context: SparkContext, output: Output, corpus: Corpus, plan: VocabularyPlan, counts: Counts
) -> Learnt:
    """Learn a tokenizer, unless an earlier command has learnt this one. Nothing is published."""
    fingerprint = plan.fingerprint(corpus)
    kept = output.fence.url(f"{LEARNT}/{fingerprint}")
    if learnt := _load(output.url, fingerprint) or _load(kept, fingerprint):
        return learnt
    tokenizer, assessment = learn(context, output, corpus, plan, counts)
    digest = corpus_digest(corpus.entries, corpus.chain.stored())
    learnt = Learnt(tokenizer, Built(fingerprint=fingerprint, corpus=digest, assessment=assessment))
    output.fence.check()
    learnt.save(kept)
    return learnt


def _load(out: str, fingerprint: str) -> Learnt | None:
    if (built := read_built(out)) and built.fingerprint == fingerprint:
        with contextlib.suppress(MorphtokError):
            tokenizer = Tokenizer.load(storage.join(out, TOKENIZER))
            if tokenizer.hash == built.assessment.tokenizer:
                return Learnt(tokenizer, built)
    return None


@stage("learning")
def learn(
    context: SparkContext,
    output: Output,
    corpus: Corpus,
    plan: VocabularyPlan,
    counts: Counts,
    previous: Tokenizer | None = None,
) -> tuple[Tokenizer, Assessment]:
    """Build and assess a tokenizer. Tokens that `previous` also has keep their IDs."""
    spec, folder = plan.spec, output.fence.url(COUNTS)
    names, target = corpus.source_names, plan.settings.target_coverage
    held_out = [bool(source.val_documents) for source in counts.sources]
    if spec.type is VocabularyType.BPE:
        sample = sample_corpus(context, output, corpus, counts)
        _log.info("Training SentencePiece...")
        tokenizer = learners.train_sentencepiece(spec, sample.train)
        assessment = assess_sample(tokenizer, names, held_out, sample.measured)
    else:
        is_portable = spec.type.form == "portable"
        tables = _read_tables(counts, folder, only_chunks=not (spec.type.needs_pieces or target))
        job = CoverageJob(context, counts, folder, spec, tables, plan.index)
        if target:
            spec = dataclasses.replace(spec, size=job.find_size(target))
            _log.info(f"{spec.size:,} entries reach a word coverage of {target:g}.")
        _log.info("Learning a %s vocabulary...", spec.type)
        tokenizer = learners.build_tokenizer(spec, tables, plan.index, previous)
        curve, usages = job.assess(tokenizer, () if is_portable else CURVE_SIZES)
        sources = zip(names, held_out, usages, strict=True)
        words = counts.tables.top(folder, "words", _LISTED_FROM)
        assessment = Assessment(
            tokenizer=tokenizer.hash,
            sources=[SourceUsage(name=n, held_out=held, usage=u) for n, held, u in sources],
            commonest=find_commonest(tokenizer, words, tables.chunks[:_LISTED_FROM]),
            curve=curve,
        )
    if spec.size and tokenizer.vocab_size < spec.size:
        _log.info(
            f"The corpus is too small to fill {spec.size:,} entries: "
            f"the vocabulary has {tokenizer.vocab_size:,}."
        )
    for warning in assessment.warnings(tokenizer):
        _log.warning(warning)
    return tokenizer, assessment


def _read_tables(counts: Counts, folder: str, only_chunks: bool) -> CountTables:
    """Ranking a million rows takes seconds, and only marked vocabularies need the pieces."""
    pieces = 0 if only_chunks else TOP_PIECES
    morphemes = counts.tables.top(folder, "morphemes", pieces)
    return CountTables(
        pieces=morphemes.rename_columns(["piece", "count"]),
        unknown_words=counts.tables.top(folder, "unknown_words", pieces),
        chunks=counts.tables.top(folder, "chunks", TOP_CHUNKS),
    )
