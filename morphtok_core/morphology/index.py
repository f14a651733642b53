"""The word-to-morphemes index and its run-time rules, as flat arrays.

Pieces always join to the word as written, so a segmentation is only a set of cuts: bit `i` of a
cut mask means "cut before character `i`". Words are in lower case, one byte a character,
which lets an accent move without moving any cut.

Format version 2 adds a letter table other than Latin-1, and the last three fields of `Rule`.
Version 3 adds a tagger, and members. An index is written as the lowest version that holds it.
"""

import hashlib
import io
import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from morphtok_core.morphology.letters import LATIN_1, LetterTable
from morphtok_core.morphology.profiles import SLOTS
from morphtok_core.morphology.tagger import Tagger

FORMAT_VERSION = 3
MAX_WORD = 48  # Characters: the chunker's cap, and a cut mask fits 64 bits.
MAX_DEPTH = 6  # Rules stacked on one word.
MAX_GRAM = 5  # Letters in a run: with 16 class bits they fit a signed 64-bit key.
_MAX_STATES = 1024
_ADDED_IN_2 = ("begins", "guesses", "requires")
_ARRAYS = ("letters", "offsets", "cuts", "classes")
_TAGGER_ARRAYS = ("weights", "stems")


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
    begins: bool = False  # Whether a word starts again in this state if lower ones have failed.
    guesses: bool = False  # Whether the base need only be spelt like the words that it accepts.
    requires: int = 0  # The base must also have all of these class bits, which name its language.

    def __post_init__(self) -> None:
        # The compiled segmenter checks no bounds, and relies on these.
        if not (
            self.side in ("prefix", "suffix")
            and max(len(self.letters), len(self.restore)) <= MAX_WORD
            and 0 <= self.state < _MAX_STATES
            and -1 <= self.then < _MAX_STATES
            and 0 <= self.accepts < 1 << 16
            and 0 <= self.requires < 1 << 16
            and 1 <= self.min_stem <= MAX_WORD
        ):
            raise ValueError(f"the rule for {self.affix!r} is out of range")

    @cached_property
    def letters(self) -> str:
        return self.affix.replace("-", "")

    @property
    def gram_set(self) -> int:
        """The key in `Index.grams` of the runs of letters by which this rule guesses."""
        return self.accepts | self.requires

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


def grams_of(word: str, length: int) -> list[str]:
    """`grams_of("sol", 3)` is `["  s", " so", "sol", "ol "]`."""
    padded = " " * (length - 1) + word + " "
    return [padded[start : start + length] for start in range(len(word) + 1)]


def _separated(letters: NDArray[np.uint8], ends: NDArray[Any]) -> bytes:
    """Follow each word with byte 0, which is no letter."""
    is_letter = np.ones(len(letters) + len(ends), np.bool_)
    is_letter[ends + np.arange(len(ends))] = False
    separated = np.zeros(len(is_letter), np.uint8)
    separated[is_letter] = letters
    return separated.tobytes()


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
    table: LetterTable = LATIN_1
    # For each `Rule.gram_set`, the runs of letters that a guessed base may hold.
    grams: Mapping[int, frozenset[str]] = field(default_factory=dict)
    tagger: Tagger | None = None  # It cuts every other word that the table spells.
    # In a mixture, every other word goes to the member in whose row of `profiles` it is likeliest.
    # Only the learner of a portable vocabulary asks them: no encoder does.
    members: tuple["Index", ...] = ()
    profiles: NDArray[np.uint8] = field(default_factory=lambda: np.zeros((0, SLOTS), np.uint8))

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
        if not all(self.table.spells(rule.letters + rule.restore) for rule in self.rules):
            raise ValueError("a rule has a letter that the index's table lacks")
        if self.profiles.shape != (len(self.members), SLOTS):
            raise ValueError("the index needs a profile for each of its languages")
        for key, grams in self.grams.items():
            sizes = set(map(len, grams))
            if not (0 < key < 1 << 16 and len(sizes) <= 1 and sizes <= {*range(2, MAX_GRAM + 1)}):
                raise ValueError(f"a set of runs must have one length, from 2 to {MAX_GRAM}")
            if not self.table.spells("".join(grams).replace(" ", "")):
                raise ValueError("a run has a letter that the index's table lacks")

    @classmethod
    def from_entries(
        cls,
        entries: Iterable[tuple[str, int, int]],
        rules: Iterable[Rule],
        morphemes: Iterable[str] = (),
        notice: str = "",
        table: LetterTable = LATIN_1,
        tagger: Tagger | None = None,
    ) -> Self:
        """Each is like an `Entry`. Of words that differ at most in accents, the first wins."""
        rows = list(entries)
        words = [row[0] for row in rows]
        letters = np.frombuffer(table.encode("".join(words)), np.uint8)
        lengths = np.fromiter(map(len, words), np.int64)
        starts = lengths.cumsum() - lengths
        bare = _separated(letters, lengths.cumsum()).translate(table.unaccent).split(b"\0")
        order = np.array(sorted(range(len(rows)), key=bare.__getitem__), np.int64)
        offsets = np.append(0, lengths[order].cumsum())
        moves = np.repeat(starts[order] - offsets[:-1], lengths[order])
        return cls(
            letters[moves + np.arange(len(letters))],
            offsets.astype(np.uint32),
            np.array([row[1] for row in rows], np.uint64)[order],
            np.array([row[2] for row in rows], np.uint16)[order],
            tuple(rules),
            tuple(morphemes),
            notice,
            table,
            tagger=tagger,
        )

    def __len__(self) -> int:
        return len(self.cuts)

    def __getitem__(self, row: int) -> Entry:
        word = self.table.decode(self._spelling(row))
        return Entry(word, int(self.cuts[row]), int(self.classes[row]))

    def words(self) -> list[str]:
        return self.joined_words().split("\0")[:-1]

    def joined_words(self) -> str:
        """All the words, each with a NUL after it."""
        return self.table.decode(_separated(self.letters, self.offsets[1:]))

    @cached_property
    def first_states(self) -> list[int]:
        """The states in which a word starts, one after another until one answers."""
        return sorted({0, *(rule.state for rule in self.rules if rule.begins)})

    def rules_for(self, state: int, word: str) -> list[Rule]:
        """The state's rules in their order, but for those whose outer letter is not the word's."""
        ends = ("prefix", word[:1]), ("suffix", word[-1:]), ("prefix", ""), ("suffix", "")
        numbers = sorted(n for end in ends for n in self._filed.get((state, *end), ()))
        return [self.rules[number] for number in numbers]

    @cached_property
    def _filed(self) -> dict[tuple[int, str, str], list[int]]:
        filed: dict[tuple[int, str, str], list[int]] = {}
        for number, rule in enumerate(self.rules):
            outer = rule.letters[:1] if rule.side == "prefix" else rule.letters[-1:]
            filed.setdefault((rule.state, rule.side, outer), []).append(number)
        return filed

    @cached_property
    def format_version(self) -> int:
        """The lowest version that can hold this index."""
        if self.tagger or self.members:
            return 3
        new_rules = any(getattr(rule, name) for rule in self.rules for name in _ADDED_IN_2)
        return 2 if new_rules or self.grams or self.table != LATIN_1 else 1

    def _spelling(self, row: int) -> bytes:
        return self.letters[self.offsets[row] : self.offsets[row + 1]].tobytes()

    def homographs(self, word: str) -> Iterator[Entry]:
        """Yield the entries that spell `word` when accents are ignored."""
        if not self.table.spells(word):
            return

        def bare(row: int) -> bytes:
            return self._spelling(row).translate(self.table.unaccent)

        key = self.table.encode(word).translate(self.table.unaccent)
        row = bisect_left(range(len(self)), key, key=bare)
        while row < len(self) and bare(row) == key:
            yield self[row]
            row += 1

    def to_files(self) -> dict[str, bytes]:
        """Return file names and contents. Nothing is pickled."""
        left_out = _ADDED_IN_2 if self.format_version == 1 else ()
        keys = [each.name for each in fields(Rule) if each.name not in left_out]
        header: dict[str, object] = {
            "rules": [{key: getattr(rule, key) for key in keys} for rule in self.rules],
            "morphemes": self.morphemes,
            "notice": self.notice,
        }
        if self.format_version > 1:
            header["format_version"] = self.format_version
            header["table"] = asdict(self.table)
            header["grams"] = {key: sorted(self.grams[key]) for key in sorted(self.grams)}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        if self.format_version > 2:
            header |= {"tagger": bool(self.tagger), "members": len(self.members)}
        if self.tagger:
            arrays |= {name: getattr(self.tagger, name) for name in _TAGGER_ARRAYS}
        if self.members:
            arrays["profiles"] = self.profiles
        files = {"index.json": json.dumps(header, ensure_ascii=False).encode()}
        for name, array in arrays.items():
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            files[f"index.{name}.npy"] = buffer.getvalue()
        for number, member in enumerate(self.members):
            files |= {f"index.{number}.{name}": data for name, data in member.to_files().items()}
        return files

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], prefix: str = "") -> Self:
        def load(name: str) -> Any:
            return np.load(io.BytesIO(files[f"{prefix}index.{name}.npy"]), allow_pickle=False)

        header = json.loads(files[f"{prefix}index.json"])
        if header.get("format_version", 1) > FORMAT_VERSION:
            raise ValueError("its index comes from a later release of morphtok")
        letters, offsets, cuts, classes = map(load, _ARRAYS)
        rules = tuple(Rule(**rule) for rule in header["rules"])
        morphemes = tuple(header["morphemes"])
        table = LetterTable(**header["table"]) if "table" in header else LATIN_1
        grams = {int(key): frozenset(runs) for key, runs in header.get("grams", {}).items()}
        notice = header["notice"]
        more: dict[str, Any] = {}
        if header.get("tagger"):
            more["tagger"] = Tagger(*map(load, _TAGGER_ARRAYS))
        if numbers := range(header.get("members", 0)):
            more["members"] = tuple(cls.from_files(files, f"{prefix}index.{n}.") for n in numbers)
            more["profiles"] = load("profiles")
        return cls(letters, offsets, cuts, classes, rules, morphemes, notice, table, grams, **more)

    @cached_property
    def hash(self) -> str:
        digest = hashlib.sha256()
        for _, content in sorted(self.to_files().items()):
            digest.update(hashlib.sha256(content).digest())
        return digest.hexdigest()[:16]
