"""A finished output: the command that wrote it succeeds and changes nothing. Any other is refused.

A later release may read the same files otherwise, by passing over an evaluation split, say. The
output then stands, with a warning, as long as the files themselves are untouched since
the manifest was written. When in doubt, a file counts as changed.
"""

import logging
from typing import Any

from morphtok_core import Tokenizer, storage
from morphtok_core.corpus.identity import (
    changed_at,
    has_its_stamp,
    modification_times,
    modified_at,
    stamps,
)
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import Manifest, read_manifest
from morphtok_core.shards.verification import check_listing
from morphtok_jobs.keys import Keys, ReadSettings, ShardSettings, VocabularySettings
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import MANIFEST, WORK
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.pipeline.languages import finished_keys
from morphtok_jobs.settings import Settings
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import differences
from morphtok_jobs.vocab.plan import digest_files

_log = logging.getLogger(__name__)


class DifferentOutputError(MorphtokError):
    """The finished output is not what the command asks for."""


def confirm_finished(
    guard: Guard, output: Output, settings: Settings, tokenizer: Tokenizer | None
) -> Manifest:
    """Return the manifest if this command wrote it. `tokenizer` is None if it learns its own."""
    name, manifest = storage.redact(output.url), read_manifest(output.url)
    finished = modified_at(output.fence.url(MANIFEST))
    changes, doubts = _changed_settings(manifest, settings, tokenizer), []
    changes += _changed_lists(manifest, guard)

    try:
        corpus = guard.plan()
    except MorphtokError as refusal:
        if changes or not _is_untouched(manifest, settings, finished):
            raise
        doubts.append(str(refusal))
    else:
        found = differences({"input": stamps(manifest.inputs)}, {"input": stamps(corpus.entries)})
        (doubts if found and _is_only_reread(manifest, corpus, finished) else changes).extend(found)
    if tokenizer is None:
        texts = filter(None, [settings.seed_words, settings.chat_template])
        same_list = settings.seed_words and all(changed_at(url) <= finished for url in texts)
        (doubts if same_list else changes).extend(_changed_files(manifest, settings))

    if changes:
        raise DifferentOutputError(
            f"{name} holds a finished output that differs in: {', '.join(changes)}. {guard.advice}"
        )
    if problems := check_listing(output.url, manifest):
        raise DifferentOutputError(f"{name} was finished, but {problems[0]}. {guard.advice}")
    for doubt in doubts:
        _log.warning(
            "this release would not read the same files as they were read for %s. The difference: "
            "%s. %s",
            *(name, doubt.rstrip("."), guard.advice),
        )
    output.remove(WORK)
    return manifest


def _changed_settings(
    manifest: Manifest, settings: Settings, tokenizer: Tokenizer | None
) -> list[str]:
    groups: list[Keys] = [settings.only(ReadSettings), settings.only(ShardSettings)]
    if tokenizer is None:
        groups.append(finished_keys(settings, manifest))
    before: dict[str, Any] = {"tokenizer": manifest.tokenizer.hash}
    now: dict[str, Any] = {"tokenizer": tokenizer.hash} if tokenizer else {}
    for group in groups:
        before |= group.implied()
        now |= group.implied() | group.stored()
    return differences(before | manifest.settings, now)


def _changed_lists(manifest: Manifest, guard: Guard) -> list[str]:
    """These are never a mere doubt: a takedown must not pass for done."""
    changes = [
        f"the content of --{key.removesuffix('_content')}"
        for key, digest in guard.chain.contents.items()
        if manifest.settings.get(key, digest) != digest
    ]
    followed = {earlier.entry.checksum for earlier in guard.earlier}
    is_same = followed == {entry.checksum for entry in manifest.follows}
    return changes + ["the outputs that it follows (--after)"] * (not is_same)


def _changed_files(manifest: Manifest, settings: Settings) -> list[str]:
    try:
        now = digest_files(settings.only(VocabularySettings))
    except MorphtokError as refusal:
        return [str(refusal).rstrip(".")]
    if not differences(manifest.settings, {"vocabulary_files": now}):
        return []
    flags = ("--index", "--lexicon", "--seed-words", "--chat-template")
    given = [flag for flag in flags if any(settings.named_files[flag])]
    return [f"the content of {' or '.join(given)}"] if given else ["vocabulary_files"]


def _is_only_reread(manifest: Manifest, corpus: Corpus, finished: float) -> bool:
    """Whether each file that is read only now, or no longer, is as it was back then."""
    before, now = ({e.url: e for e in entries} for entries in (manifest.inputs, corpus.entries))
    dropped = [entry for url, entry in before.items() if now.get(url) != entry]
    added = now.keys() - before.keys()
    return (
        corpus.source_names == manifest.sources
        and all(map(has_its_stamp, dropped))
        and added <= manifest.records.passed_over.keys()
        and all(modified_at(url) <= finished for url in added)
    )


def _is_untouched(manifest: Manifest, settings: Settings, finished: float) -> bool:
    """Whether nothing in the sources has changed, judged without a plan."""
    if [storage.redact(source) for source in settings.input] != manifest.sources:
        return False
    out = storage.locate(settings.out)[1] + "/"
    return all(map(has_its_stamp, manifest.inputs)) and all(
        time <= finished
        for source in settings.input
        for path, time in modification_times(source).items()
        if not f"{path}/".startswith(out)
    )
