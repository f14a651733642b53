"""The vocab job: from the counts to a tokenizer, and how well it covers the corpus."""

import contextlib
import dataclasses
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel
from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.corpus import Plan
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.assessment import (
    Assessment,
    SourceUsage,
    assess_sample,
    find_commonest,
)
from morphtok_core.languages.indexes import choose_index
from morphtok_core.morphology.index import Index
from morphtok_core.shards.manifest import InputEntry
from morphtok_core.tokenizer import building
from morphtok_core.tokenizer.building import CountTables, VocabularySpec
from morphtok_core.tokenizer.folder import LATEST
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_core.tokenizer.wordlist import read_word_list
from morphtok_jobs.count.job import Counts, count_corpus, counts_fingerprint, digest
from morphtok_jobs.settings import ReadSettings, Settings, VocabularySettings
from morphtok_jobs.shards.job import describe_inputs, stamps
from morphtok_jobs.vocab.coverage import CURVE_SIZES, CoverageJob
from morphtok_jobs.vocab.sample import sample_corpus

_BUILT = "counts/coverage.json"
_LISTED_FROM = 200_000  # the commonest words, in which the report's lists are found


class Built(BaseModel):
    """`counts/coverage.json`: what `OUT/tokenizer/` was built from, and how it does."""

    format_version: Literal[1] = 1
    fingerprint: str
    corpus: str
    assessment: Assessment


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The vocabulary settings, with the files that they name read."""

    spec: VocabularySpec
    index: Index | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        spec = _spec(settings)
        if settings.kind != "morph":
            return cls(spec, None)
        return cls(spec, choose_index(None, (), settings.index))

    def fingerprint(self, settings: Settings, plan: Plan) -> str:
        """Changes with anything that could change the tokenizer."""
        counts = counts_fingerprint(settings, plan, self.index)
        return digest(counts, settings.values(VocabularySettings), self.spec.seed_words)


def check_vocabulary(settings: Settings) -> str:
    """Fail on bad settings before Spark starts. Return a digest of the files that they name."""
    seed_words = _spec(settings).seed_words
    storage.check_reachable(settings.out)
    if storage.exists(storage.join(settings.out, LATEST)):
        raise MorphtokError(
            f"{storage.redact(settings.out)} is a rebuild store. Give it as --tokenizer, and "
            "choose another --out."
        )
    index = choose_index(None, (), settings.index).hash if settings.index else ""
    return digest(seed_words, index) if seed_words or index else ""


def build_vocabulary(context: SparkContext, settings: Settings, plan: Plan) -> Tokenizer:
    """Count what is not yet counted, and write `OUT/tokenizer/` unless it is up to date."""
    recipe, folder = Recipe.of(settings), storage.join(settings.out, "tokenizer")
    counts = count_corpus(context, settings, plan, recipe.index)
    fingerprint, built = recipe.fingerprint(settings, plan), read_built(settings.out)
    if built and built.fingerprint == fingerprint:
        with contextlib.suppress(MorphtokError):
            if (tokenizer := Tokenizer.load(folder)).hash == built.assessment.tokenizer:
                return tokenizer
    tokenizer, assessment = learn(context, settings, plan, recipe, counts)
    storage.remove(folder)
    tokenizer.save(folder)
    corpus = corpus_digest(describe_inputs(plan), settings.values(ReadSettings))
    built = Built(fingerprint=fingerprint, corpus=corpus, assessment=assessment)
    storage.write_bytes(storage.join(settings.out, _BUILT), built.model_dump_json().encode())
    return tokenizer


def read_built(out: str) -> Built | None:
    """All of it can be measured again, so a file that is of no use is as good as none."""
    try:
        return Built.model_validate_json(storage.read_bytes(storage.join(out, _BUILT)))
    except (storage.NotFoundError, ValueError):
        return None


def corpus_digest(inputs: Sequence[InputEntry], settings: Mapping[str, Any]) -> str:
    return digest(stamps(inputs), [settings.get(key) for key in ReadSettings.model_fields])


def learn(
    context: SparkContext,
    settings: Settings,
    plan: Plan,
    recipe: Recipe,
    counts: Counts,
    previous: Tokenizer | None = None,
) -> tuple[Tokenizer, Assessment]:
    """Build and assess a tokenizer. Tokens that `previous` also has keep their IDs."""
    spec, folder = recipe.spec, storage.join(settings.out, "counts")
    names = [storage.redact(source) for source in settings.input]
    held_out = [bool(source.val_documents) for source in counts.sources]
    if spec.kind == "bpe":
        sample = sample_corpus(context, settings, plan, counts)
        _say("Training SentencePiece...")
        tokenizer = building.train_sentencepiece(spec, sample.train)
        assessment = assess_sample(tokenizer, names, held_out, sample.measured)
    else:
        tables = _read_tables(counts, folder, spec)
        job = CoverageJob(context, counts, folder, spec, tables, recipe.index)
        if settings.target_coverage:
            spec = dataclasses.replace(spec, size=job.find_size(settings.target_coverage))
            _say(f"{spec.size:,} entries reach a word coverage of {settings.target_coverage:g}.")
        if spec.compact:
            _say("Learning pieces and merges...")
        tokenizer = building.build_tokenizer(spec, tables, recipe.index, previous)
        curve, usages = job.assess(tokenizer)
        sources = zip(names, held_out, usages, strict=True)
        assessment = Assessment(
            tokenizer=tokenizer.hash,
            sources=[SourceUsage(name=n, held_out=held, usage=u) for n, held, u in sources],
            commonest=find_commonest(tokenizer, counts.tables.top(folder, "words", _LISTED_FROM)),
            curve=curve,
        )
    if spec.size and tokenizer.vocab_size < spec.size:
        _say(
            f"The corpus is too small to fill {spec.size:,} entries: "
            f"the vocabulary has {tokenizer.vocab_size:,}."
        )
    for warning in assessment.warnings(tokenizer):
        _say(f"Warning: {warning}")
    return tokenizer, assessment


def _spec(settings: Settings) -> VocabularySpec:
    if settings.kind == "bpe" and settings.target_coverage:
        raise MorphtokError("--target-coverage needs --kind morph or word. Give --vocab-size.")
    try:
        seed_words = read_word_list(settings.seed_words) if settings.seed_words else ()
    except storage.NotFoundError as error:
        raise MorphtokError(f"{error}. Save the seed list there, or give --seed-words.") from error
    size = CURVE_SIZES[-1] if settings.target_coverage else settings.vocab_size
    spec = VocabularySpec(
        kind=settings.kind,
        size=None if size == "all" else size,
        dictionary_share=settings.dictionary_share,
        word_share=settings.word_share,
        seed_words=seed_words,
        compact=settings.compact,
        special_tokens=settings.special_tokens,
        bpe_model=settings.bpe_model,
    )
    building.check_spec(spec)
    return spec


def _read_tables(counts: Counts, folder: str, spec: VocabularySpec) -> CountTables:
    morphemes = counts.tables.top(folder, "morphemes", building.TOP_PIECES)
    return CountTables(
        pieces=morphemes.rename_columns(["piece", "count"]),
        unknown_words=counts.tables.top(folder, "unknown_words", building.TOP_PIECES),
        chunks=counts.tables.top(folder, "chunks", building.TOP_CHUNKS),
    )


def _say(message: str) -> None:
    print(message, file=sys.stderr)
