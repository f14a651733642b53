"""An index with every analysis of its words, and the folder that holds both."""

import gzip
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import FORMAT_VERSION, Index, Rule
from morphtok_core.morphology.letters import LATIN_1, LetterTable
from morphtok_core.morphology.likeness import DEFAULT_LIKENESS, Likeness, learn_grams
from morphtok_core.morphology.readings import Reading, entries_of
from morphtok_core.overlap import refuse_overlap
from morphtok_core.versions import parse_versioned

_MANIFEST = "morphtok-index.json"
_ANALYSES = "analyses.tsv.gz"


@dataclass(frozen=True)
class Dictionary:
    """An index with what it leaves out: every analysis of every word."""

    index: Index
    analyses: bytes  # Gzipped rows of word, analysis, category, lemma and form, likeliest first.
    forms: dict[str, int]  # By category, as in the paper's Table 1.

    @classmethod
    def from_readings(
        cls,
        readings: Sequence[Reading],
        rules: Iterable[Rule],
        morphemes: Iterable[str],
        notice: str,
        *,
        table: LetterTable = LATIN_1,
        likeness: Likeness = DEFAULT_LIKENESS,
    ) -> Self:
        """`readings` come likeliest first, and `morphemes` from `readings.rank_morphemes`."""
        kinds = {
            (word, "infinitive" if form == "infinitive" else category)
            for word, _, category, _, form, _ in readings
        }
        index = Index.from_entries(entries_of(readings), rules, morphemes, notice, table)
        return cls(
            learn_grams(index, likeness),
            format_analyses(readings),
            dict(sorted(Counter(kind for _, kind in kinds).items())),
        )

    def save(self, url: storage.Location) -> None:
        """The manifest is written last and holds every checksum, so half a folder never loads."""
        files = self.index.to_files()
        files |= {_ANALYSES: self.analyses, "NOTICE": self.index.notice.encode()}
        for name, content in files.items():
            storage.write_bytes(storage.join(url, name), content)
        manifest = {
            "format_version": self.index.format_version,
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


def format_analyses(readings: Iterable[Reading]) -> bytes:
    text = "".join(
        f"{word}\t{analysis}\t{category}\t{lemma}\t{form}\n"
        for word, analysis, category, lemma, form, _ in readings
    )
    return gzip.compress(text.encode(), compresslevel=1, mtime=0)


def check_destination(url: storage.Location, lexicons: Sequence[str]) -> None:
    """Refuse to write an index among other files: it would replace a tokenizer's, or a NOTICE."""
    written = [*Index.from_entries([], []).to_files(), _ANALYSES, "NOTICE", _MANIFEST]
    refuse_overlap({"--lexicon": lexicons}, [storage.join(url, name) for name in written])
    names = [name for name in storage.list_files(url) if not name.startswith(".")]
    ours = ("index.", _ANALYSES, "NOTICE")
    # An interrupted index shows by its arrays: a NOTICE or an index.json may be anyone's.
    is_unfinished = "index.cuts.npy" in names and all(name.startswith(ours) for name in names)
    if names and _MANIFEST not in names and not is_unfinished:
        raise MorphtokError(f"{storage.redact(url)}: holds other files. Give a new folder.")
