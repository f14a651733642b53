"""Building the index, caching it, and its folder."""

import gc
import gzip
import hashlib
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Self

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.languages.spanish import DATA
from morphtok_core.languages.spanish.generator import Generator
from morphtok_core.languages.spanish.generator import IndexOptions as IndexOptions
from morphtok_core.languages.spanish.lexicon import Lemma, infer_lemmas, read_simplemma
from morphtok_core.languages.spanish.user_lexicon import apply_user_lexicon
from morphtok_core.morphology.index import Index
from morphtok_core.textfiles import read_text
from morphtok_core.versions import parse_versioned

FORMAT_VERSION = 1
_MANIFEST = "morphtok-index.json"
_ANALYSES = "analyses.tsv.gz"
_DEFAULT = IndexOptions()


@dataclass(frozen=True)
class Dictionary:
    """An index with what it leaves out: every analysis of every word."""

    index: Index
    analyses: bytes  # Gzipped rows of word, analysis, category, lemma and form, likeliest first.
    forms: dict[str, int]  # By category, as in the paper's Table 1.

    def save(self, url: storage.Location) -> None:
        """The manifest is written last and holds every checksum, so half a folder never loads."""
        files = self.index.to_files()
        files |= {_ANALYSES: self.analyses, "NOTICE": self.index.notice.encode()}
        for name, content in files.items():
            storage.write_bytes(storage.join(url, name), content)
        manifest = {
            "format_version": FORMAT_VERSION,
            "forms": self.forms,
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        }
        storage.write_bytes(storage.join(url, _MANIFEST), json.dumps(manifest, indent=2).encode())

    @classmethod
    def read(cls, url: storage.Location) -> Self:
        name, fix = storage.redact(url), "Write one with `morphtok index --out DIR`."
        try:
            content = storage.read_bytes(storage.join(url, _MANIFEST))
            manifest = parse_versioned(content, name, FORMAT_VERSION)
            files = {}
            for file, checksum in manifest["sha256"].items():
                files[file] = storage.read_bytes(storage.join(url, file))
                if hashlib.sha256(files[file]).hexdigest() != checksum:
                    raise MorphtokError(f"{name}: {file} is damaged. {fix}")
            return cls(Index.from_files(files), files[_ANALYSES], manifest["forms"])
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise MorphtokError(f"{name}: is not a complete index folder. {fix}") from error


def load_index(options: IndexOptions = _DEFAULT) -> Index:
    """Return the index of the default lexicon, built on first use and then cached."""
    return load_dictionary(options).index


def read_index(url: storage.Location) -> Index:
    """Read a folder written by `morphtok index`."""
    return Dictionary.read(url).index


def check_destination(url: storage.Location) -> None:
    """Refuse to write an index among other files: it would replace a tokenizer's, or a NOTICE."""
    names = storage.list_files(url)
    ours = ("index.", ".", _ANALYSES, "NOTICE", _MANIFEST)
    if _MANIFEST not in names and any(not name.startswith(ours) for name in names):
        raise MorphtokError(f"{storage.redact(url)}: holds other files. Give a new folder.")


def build_dictionary(
    lemmas: Iterable[Lemma], lemma_of: Mapping[str, str], options: IndexOptions = _DEFAULT
) -> Dictionary:
    """Build from these lemmas and those that the tables list. `lemma_of` has irregular plurals."""
    index, readings = Generator(lemmas, lemma_of, options).generate()
    text = "".join(
        f"{word}\t{analysis}\t{lemma.category}\t{lemma.word}\t{form}\n"
        for word, analysis, lemma, form, _ in readings
    )
    kinds = {
        (word, "infinitive" if form == "infinitive" else lemma.category)
        for word, _, lemma, form, _ in readings
    }
    forms = dict(sorted(Counter(kind for _, kind in kinds).items()))
    return Dictionary(index, gzip.compress(text.encode(), compresslevel=1, mtime=0), forms)


def load_dictionary(options: IndexOptions = _DEFAULT) -> Dictionary:
    # Builders that race write the same bytes, each file atomically, so none needs a lock.
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = storage.join(cache, "morphtok", f"index-{_fingerprint(options)}")
    with suppress(MorphtokError):
        return Dictionary.read(folder)
    for url in options.lexicons:
        apply_user_lexicon([], url)  # A mistake in it should not wait for the build.
    print("Building the Spanish index (once; it is then cached)...", file=sys.stderr)
    dictionary = _build(options)
    try:
        dictionary.save(folder)
    except MorphtokError as error:
        print(f"warning: the index is not cached: {error} Set XDG_CACHE_HOME.", file=sys.stderr)
    return dictionary


def _fingerprint(options: IndexOptions) -> str:
    """A hash of all that the index depends on: lexicon, tables, this package and the options."""
    sources = sorted([*Path(__file__).parent.glob("*.py"), *DATA.glob("*.tsv")])
    parts = [version("simplemma"), repr(replace(options, lexicons=()))]
    parts += [read_text(url) for url in (*map(str, sources), *options.lexicons)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _build(options: IndexOptions) -> Dictionary:
    gc.disable()  # Millions of small tuples and no garbage: collecting would double the time.
    try:
        lemma_of = read_simplemma()
        return build_dictionary(infer_lemmas(lemma_of, DATA), lemma_of, options)
    finally:
        gc.enable()
