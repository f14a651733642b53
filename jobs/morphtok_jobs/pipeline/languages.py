"""A command's languages: those that it names, those that its folder has, or those of its corpus."""

import contextlib
import logging
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.languages import DEFAULT_LANGUAGE, NO_LANGUAGE
from morphtok_core.languages.detection import AUTO, choosable, describe_shares
from morphtok_core.languages.indexes import parse_languages
from morphtok_core.shards.manifest import Manifest, read_manifest
from morphtok_core.versions import parse_versioned
from morphtok_jobs.keys import FOUND, VocabularySettings
from morphtok_jobs.output.folder import Output, is_finished
from morphtok_jobs.output.names import COUNTS, LANGUAGES, STAGED_COUNTS
from morphtok_jobs.preview.languages import find_languages, warn_of_misfits
from morphtok_jobs.rebuild.store import Store
from morphtok_jobs.settings import Settings
from morphtok_jobs.stopwatch import stage
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.vocab.plan import VocabularyPlan

FORMAT_VERSION = 1
# In a store of release 0.2.0 or earlier, only a tokenizer's notice names its languages.
_CREDITS = {"es": "The Spanish index", "en": "The English index"}
_log = logging.getLogger(__name__)


class Choice(NamedTuple):
    language: str
    found: dict[str, float] | None = None  # the shares, if `auto` made the choice


class _Record(BaseModel):
    """`counts/languages.json`. Every job writes it, so work without it is older than `auto`."""

    format_version: int = FORMAT_VERSION
    corpus: str  # its sources and how they are read, but not their files, which may change
    language: str | None  # None if the command left nothing to `auto`
    found: dict[str, float] | None


@stage("loading")
def plan_vocabulary(settings: Settings, corpus: Corpus) -> VocabularyPlan:
    """Return the plan, with languages in the place of `auto`."""
    keys = settings.only(VocabularySettings)
    if not keys.finds_languages:
        return VocabularyPlan.of(keys)
    if choice := _kept(keys, _recorded(settings, corpus)):
        kept = choice.language if choice.found is None else describe_shares(choice.found)
        _log.info("Keeping the languages of %s: %s.", storage.redact(settings.out), kept)
    else:
        _log.info("Finding the languages of a sample...")
        found = find_languages(corpus)
        _log.info("Found the languages: %s.", describe_shares(found))
        choice = Choice(",".join(choosable(found)) or NO_LANGUAGE, found)
    return VocabularyPlan.of(keys.with_language(choice.language), choice.found)


def finished_keys(settings: Settings, manifest: Manifest) -> VocabularySettings:
    """Return what the command's keys mean in the folder of this finished output."""
    keys = settings.only(VocabularySettings)
    choice = _kept(keys, _in_manifest(manifest)) if keys.finds_languages else None
    return keys.with_language(choice.language) if choice else keys


@contextlib.contextmanager
def recorded_languages(
    output: Output, settings: Settings, corpus: Corpus, plan: VocabularyPlan
) -> Iterator[None]:
    """Warn of misfits, and record the languages that the block counts with.

    A finished output or a store has its own record, and a job that fails must leave it as it was.
    """
    language = plan.settings.language if settings.finds_languages else None
    record = _Record(corpus=_identity(corpus), language=language, found=plan.found)
    data = record.model_dump_json().encode()
    is_in_use = is_finished(output.url) or Store(output.url).pointer()
    if not is_in_use:
        output.fence.write(LANGUAGES, data)
    check_languages(corpus, plan)
    yield
    if is_in_use:
        output.fence.write(LANGUAGES, data)


@stage("loading")
def check_languages(corpus: Corpus, plan: VocabularyPlan) -> None:
    """Warn of each source that the plan's built-in languages do not fit."""
    keys = plan.settings
    codes = parse_languages(keys.language) if keys.kind == "morph" and not keys.index else []
    if codes or plan.found is not None:
        warn_of_misfits(corpus, codes, plan.found, keys.portable)


def _kept(keys: VocabularySettings, recorded: Choice | None) -> Choice | None:
    """What `auto` found stays. Languages that were named stay until `auto` is named instead."""
    if recorded is None or recorded.found is not None:
        return recorded
    # `none` went with a table, which a command that leaves it to `auto` does not have.
    return None if keys.language == AUTO or recorded.language == NO_LANGUAGE else recorded


def _recorded(settings: Settings, corpus: Corpus) -> Choice | None:
    store = Store(settings.out)
    if pointer := store.pointer():
        # --overwrite replaces no version, so alone it must not change a store's languages.
        is_afresh = settings.overwrite and settings.language == AUTO
        return None if is_afresh else _in_store(store, pointer.version)
    if settings.overwrite:
        return None
    finished = _in_manifest(read_manifest(settings.out)) if is_finished(settings.out) else None
    return finished or _in_counts(settings.out, corpus)


def _in_store(store: Store, version: str) -> Choice | None:
    if (record := store.record(version)) and record.language:
        return Choice(record.language, record.languages_found)
    notice = store.load(version).encoding.notice
    codes = [code for code, credit in _CREDITS.items() if credit in notice]
    return Choice(",".join(codes)) if codes else None


def _in_manifest(manifest: Manifest) -> Choice | None:
    keys = manifest.settings
    if keys.get("kind") != "morph":  # It has no kind if its tokenizer was given.
        return None
    return Choice(keys.get("language", DEFAULT_LANGUAGE), keys.get(FOUND))


def _in_counts(out: str, corpus: Corpus) -> Choice | None:
    url = storage.join(out, LANGUAGES)
    try:
        content = parse_versioned(storage.read_bytes(url), storage.redact(url), FORMAT_VERSION)
        record = _Record.model_validate(content)
    except storage.NotFoundError:
        has_work = any(storage.list_files(storage.join(out, n)) for n in (COUNTS, STAGED_COUNTS))
        return Choice(DEFAULT_LANGUAGE) if has_work else None
    except ValueError:
        return None
    if record.language and record.corpus == _identity(corpus):
        return Choice(record.language, record.found)
    return None


def _identity(corpus: Corpus) -> str:
    return digest(corpus.source_names, corpus.reading.stored())
