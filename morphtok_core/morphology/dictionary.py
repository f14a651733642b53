"""An index with every analysis of its words: made from readings, and kept in a folder."""

import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import FORMAT_VERSION, Index, Rule
from morphtok_core.morphology.letters import LATIN_1, LetterTable
from morphtok_core.morphology.readings import Reading, entries_of
from morphtok_core.storage.overlap import refuse_overlap
from morphtok_core.versions import parse_versioned

_MANIFEST = "morphtok-index.json"
_ANALYSES, _SAMPLE = "analyses.tsv.gz", "sample.txt.gz"
_SAMPLED_WORDS = 100_000


class Likeness(NamedTuple):
    """A root is spelt like a class of words if each run of `letters` letters in it occurs at least
    `times` times among them. A word's start and end count as letters. Higher values are stricter.
    """

    letters: int = 3  # From 2 to `MAX_GRAM`.
    times: int = 3


DEFAULT_LIKENESS = Likeness()


def learn_grams(index: Index, likeness: Likeness = DEFAULT_LIKENESS) -> Index:
    """Return the index with the runs of letters that its guessing rules consult."""
    guessing = [rule for rule in index.rules if rule.guesses and rule.accepts]
    wanted = sorted({(rule.gram_set, rule.accepts) for rule in guessing})
    return replace(index, grams={key: _grams(index, classes, likeness) for key, classes in wanted})


def _grams(index: Index, classes: int, likeness: Likeness) -> frozenset[str]:
    """Follow `grams_of`, for all the words of these classes at once."""
    chosen, lengths = index.classes & classes != 0, np.diff(index.offsets)
    letters = index.letters[np.repeat(chosen, lengths)]
    gap = likeness.letters - 1
    text = np.insert(letters, np.repeat(np.cumsum(lengths[chosen], dtype=np.int64), gap), 0)
    keys = np.zeros(len(text), np.int64)
    for back in range(min(likeness.letters, len(text))):
        keys[back:] |= text[: len(text) - back].astype(np.int64) << 8 * back
    keys = keys[keys & 0xFFFF != 0]  # A word's end counts once.
    distinct, counts = np.unique(keys, return_counts=True)
    return frozenset(
        index.table.decode(key.to_bytes(likeness.letters)).replace("\0", " ")
        for key in distinct[counts >= likeness.times].tolist()
    )


@dataclass(frozen=True)
class Dictionary:
    """An index with what it leaves out: every analysis of every word."""

    index: Index
    analyses: bytes  # Gzipped rows of word, analysis, category, lemma and form, likeliest first.
    forms: dict[str, int]  # By category, as in the paper's Table 1.
    sample: bytes = b""  # Where a tagger stands in for the entries, some of the words it learnt.

    def sample_words(self) -> list[str]:
        """Words that show how the language is spelt."""
        if self.sample:
            return gzip.decompress(self.sample).decode().split()
        return _thinned(self.index.words())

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
        kinds = defaultdict[str, list[str]](list)
        for word, _, category, _, form, _ in readings:
            kinds["infinitive" if form == "infinitive" else category].append(word)
        index = Index.from_entries(entries_of(readings), rules, morphemes, notice, table)
        return cls(
            learn_grams(index, likeness),
            format_analyses(readings),
            {kind: len(set(kinds[kind])) for kind in sorted(kinds)},
        )

    def save(self, url: storage.Location) -> None:
        """The manifest is written last and holds every checksum, so half a folder never loads."""
        files = self.index.to_files()
        files |= {_ANALYSES: self.analyses, "NOTICE": self.index.notice.encode()}
        files |= {_SAMPLE: self.sample} if self.sample else {}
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
            index = Index.from_files(files)
            return cls(index, files[_ANALYSES], manifest["forms"], files.get(_SAMPLE, b""))
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise MorphtokError(f"{name}: is not a complete index folder. {fix}") from error


def format_analyses(readings: Iterable[Reading]) -> bytes:
    text = "".join(
        f"{word}\t{analysis}\t{category}\t{lemma}\t{form}\n"
        for word, analysis, category, lemma, form, _ in readings
    )
    return gzip.compress(text.encode(), compresslevel=1, mtime=0)


def format_sample(words: list[str]) -> bytes:
    return gzip.compress("\n".join(_thinned(words)).encode(), compresslevel=1, mtime=0)


def _thinned(words: list[str]) -> list[str]:
    kept = min(len(words), _SAMPLED_WORDS)
    return [words[number * len(words) // kept] for number in range(kept)]


def check_destination(url: storage.Location, lexicons: Sequence[str]) -> None:
    """Refuse to write an index among other files: it would replace a tokenizer's, or a NOTICE."""
    written = [*Index.from_entries([], []).to_files(), _ANALYSES, _SAMPLE, "NOTICE", _MANIFEST]
    refuse_overlap({"--lexicon": lexicons}, [storage.join(url, name) for name in written])
    names = [name for name in storage.list_files(url) if not name.startswith(".")]
    ours = ("index.", _ANALYSES, _SAMPLE, "NOTICE")
    # An interrupted index shows by its arrays: a NOTICE or an index.json may be anyone's.
    is_unfinished = "index.cuts.npy" in names and all(name.startswith(ours) for name in names)
    if names and _MANIFEST not in names and not is_unfinished:
        raise MorphtokError(f"{storage.redact(url)}: holds other files. Give a new folder.")
