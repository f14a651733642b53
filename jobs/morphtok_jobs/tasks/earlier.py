"""The earlier outputs that `--after` names, and those that they follow. They are only read."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from morphtok_core import storage
from morphtok_core.corpus import InputFile
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import Followed, Manifest, read_manifest
from morphtok_core.storage.overlap import is_same, path_within
from morphtok_jobs.output.folder import is_finished

_log = logging.getLogger(__name__)


class Earlier(NamedTuple):
    url: str
    manifest: Manifest

    @property
    def entry(self) -> Followed:
        return Followed(url=storage.redact(self.url), checksum=self.manifest.shards_checksum)


def open_earlier(urls: Sequence[str], out: str) -> list[Earlier]:
    """Return the named outputs, and then those that they follow, each once."""
    for url in urls:
        if is_same(url, out) or path_within(out, url) is not None:
            raise MorphtokError(
                f"--after {storage.redact(url)} is only read. Choose an --out that lies outside it."
            )
    found = [Earlier(url, read_manifest(url)) for url in urls]
    known = {part for own in found for part in (own.entry.url, own.entry.checksum)}
    for later in found:  # It grows meanwhile.
        for entry in later.manifest.follows:
            if known & {entry.url, entry.checksum} or is_same(entry.url, out):
                continue
            if is_finished(entry.url):
                found.append(Earlier(entry.url, read_manifest(entry.url)))
                known |= {entry.url, found[-1].entry.checksum}
            else:
                _log.warning(
                    "%s follows %s, which is not there, so its documents may be written again. "
                    "If it has moved, give its new place as a further --after.",
                    *(later.entry.url, entry.url),
                )
    for other in found[1:]:
        check_same_tokenizer(found[0], other.manifest.tokenizer.hash, other.entry.url)
    return found


def check_same_tokenizer(earlier: Earlier, tokenizer_hash: str, name: str) -> None:
    if tokenizer_hash != earlier.manifest.tokenizer.hash:
        raise MorphtokError(
            f"--after {earlier.entry.url} was written with {earlier.manifest.tokenizer.name}, and "
            f"{name} has another tokenizer. One model could not read both."
        )


def read_before(earlier: Sequence[Earlier]) -> Callable[[InputFile], str | None]:
    """A file that has moved or changed is read again, and its old documents are known by text."""
    reasons = {
        (file.url, file.size, file.stamp): f"already read for {name}"
        for name, manifest in ((storage.redact(url), manifest) for url, manifest in earlier)
        for file in manifest.inputs
        if file.stamp
    }
    return lambda file: reasons.get((file.name, file.size, file.stamp))
