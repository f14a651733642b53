"""The word-to-morphemes index and its run-time rules, as flat arrays.

Pieces always join to the word as written, so a segmentation is only a set of cuts: bit `i` of a
cut mask means "cut before character `i`". Words are lower-case Latin-1, one byte a character,
which lets an accent move without moving any cut.
"""

import hashlib
import io
import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

MAX_WORD = 48  # Characters: the chunker's cap, and a cut mask fits 64 bits.
MAX_DEPTH = 6  # Rules stacked on one word.
_MAX_STATES = 1024
UNACCENT = bytes.maketrans("áéíóú".encode("latin-1"), b"aeiou")
_ARRAYS = ("letters", "offsets", "cuts", "classes")


class Entry(NamedTuple):
    word: str
    cuts: int
    classes: int  # Up to 16 bits that rules test. The grammar names them.


@dataclass(frozen=True)
class Rule:
    """Strip an affix, restore what it replaced, and look the base up.

    `Rule("appreciative", "suffix", "qu-it-o", "co", ...)` takes `poquito` to `poco` and cuts it
    as `poqu ##it ##o`. Rules form a small automaton whose first state is 0.
    """

    name: str  # For people: number, gender, prefix, appreciative, clitic.
    side: Literal["prefix", "suffix"]
    affix: str  # As written in the word, with `-` at each cut. May be empty.
    restore: str
    accepts: int  # The base must have one of these class bits; 0 means only "go on".
    state: int = 0  # The state in which this rule is tried.
    then: int = -1  # The state in which the base is analysed further; -1 for none.
    any_accents: bool = False  # Whether the base may carry its acute accents elsewhere.
    min_stem: int = 2  # Characters that must remain once the affix is stripped.

    def __post_init__(self) -> None:
        # The compiled segmenter checks no bounds, and relies on these.
        if not (
            self.side in ("prefix", "suffix")
            and max(len(self.letters.encode("latin-1")), len(self.restore)) <= MAX_WORD
            and max(self.restore, default="") <= "\xff"
            and 0 <= self.state < _MAX_STATES
            and -1 <= self.then < _MAX_STATES
            and 0 <= self.accepts < 1 << 16
            and 1 <= self.min_stem <= MAX_WORD
        ):
            raise ValueError(f"the rule for {self.affix!r} is out of range")

    @cached_property
    def letters(self) -> str:
        return self.affix.replace("-", "")

    @cached_property
    def cuts(self) -> int:
        """The cuts within the affix, counted from its first letter."""
        mask = position = 0
        for piece in self.affix.split("-")[:-1]:
            position += len(piece)
            mask |= 1 << position
        return mask


def cuts_of(pieces: Sequence[str]) -> int:
    """`cuts_of(["cas", "it", "a"])` is `0b101000`."""
    mask = position = 0
    for piece in pieces[:-1]:
        position += len(piece)
        mask |= 1 << position
    return mask


def pieces_of(word: str, cuts: int) -> list[str]:
    """`pieces_of("casita", 0b101000)` is `["cas", "it", "a"]`."""
    edges = [0, *(i for i in range(1, len(word)) if cuts >> i & 1), len(word)]
    return [word[start:end] for start, end in pairwise(edges)]


@dataclass(frozen=True, eq=False)
class Index:
    """Entries sorted by their unaccented spelling, the preferred one first among equals."""

    letters: NDArray[np.uint8]
    offsets: NDArray[np.uint32]
    cuts: NDArray[np.uint64]
    classes: NDArray[np.uint16]
    rules: tuple[Rule, ...]
    # Morphemes (`carg`, `##carg`) by the number of dictionary lemmas that hold them, most first.
    morphemes: tuple[str, ...] = ()
    notice: str = ""  # Credits for the lexicon, copied into every saved tokenizer.

    def __post_init__(self) -> None:
        # The compiled segmenter checks no bounds, and relies on these.
        rows = len(self.cuts)
        found = [(array.dtype, array.shape) for array in map(self.__getattribute__, _ARRAYS)]
        shapes = [(int(self.offsets[-1]),), (rows + 1,), (rows,), (rows,)]
        if found != list(zip(map(np.dtype, ("u1", "u4", "u8", "u2")), shapes, strict=True)):
            raise ValueError("the arrays of the index do not fit together")
        lengths = np.diff(self.offsets)
        if self.offsets[0] or (rows and not 1 <= lengths.min() <= lengths.max() <= MAX_WORD):
            raise ValueError(f"the index has an empty word, or one of over {MAX_WORD} letters")

    @classmethod
    def from_entries(
        cls,
        entries: Iterable[Entry],
        rules: Iterable[Rule],
        morphemes: Iterable[str] = (),
        notice: str = "",
    ) -> Self:
        """Pack distinct words. Of those that differ only in accents, the first is preferred."""
        rows = [(word.encode("latin-1"), cuts, classes) for word, cuts, classes in entries]
        rows.sort(key=lambda row: row[0].translate(UNACCENT))
        return cls(
            np.frombuffer(b"".join(row[0] for row in rows), np.uint8),
            np.cumsum([0, *(len(row[0]) for row in rows)], dtype=np.uint32),
            np.array([row[1] for row in rows], np.uint64),
            np.array([row[2] for row in rows], np.uint16),
            tuple(rules),
            tuple(morphemes),
            notice,
        )

    def __len__(self) -> int:
        return len(self.cuts)

    def __getitem__(self, row: int) -> Entry:
        word = self._spelling(row).decode("latin-1")
        return Entry(word, int(self.cuts[row]), int(self.classes[row]))

    def _spelling(self, row: int) -> bytes:
        return self.letters[self.offsets[row] : self.offsets[row + 1]].tobytes()

    def homographs(self, word: str) -> Iterator[Entry]:
        """Yield the entries that spell `word` when acute accents are ignored."""
        if max(word, default="") > "\xff":
            return

        def bare(row: int) -> bytes:
            return self._spelling(row).translate(UNACCENT)

        key = word.encode("latin-1").translate(UNACCENT)
        row = bisect_left(range(len(self)), key, key=bare)
        while row < len(self) and bare(row) == key:
            yield self[row]
            row += 1

    def to_files(self) -> dict[str, bytes]:
        """Return file names and contents. Nothing is pickled."""
        header = {
            "rules": [asdict(rule) for rule in self.rules],
            "morphemes": self.morphemes,
            "notice": self.notice,
        }
        files = {"index.json": json.dumps(header, ensure_ascii=False).encode()}
        for name in _ARRAYS:
            buffer = io.BytesIO()
            np.save(buffer, getattr(self, name), allow_pickle=False)
            files[f"index.{name}.npy"] = buffer.getvalue()
        return files

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        header = json.loads(files["index.json"])
        letters, offsets, cuts, classes = (
            np.load(io.BytesIO(files[f"index.{name}.npy"]), allow_pickle=False) for name in _ARRAYS
        )
        rules = tuple(Rule(**rule) for rule in header["rules"])
        morphemes = tuple(header["morphemes"])
        return cls(letters, offsets, cuts, classes, rules, morphemes, header["notice"])

    @cached_property
    def hash(self) -> str:
        digest = hashlib.sha256()
        for _, content in sorted(self.to_files().items()):
            digest.update(hashlib.sha256(content).digest())
        return digest.hexdigest()[:16]
