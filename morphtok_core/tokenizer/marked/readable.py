"""The readable encoder and decoder. They define what is right; the kernels are tested on them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from morphtok_core.morphology.segmenter import segment
from morphtok_core.tokenizer.alphabet import Class
from morphtok_core.tokenizer.chunks import OPENERS, Chunk, Kind, case_runs, chunks
from morphtok_core.tokenizer.marked.model import BYTE_COST, FALSE_CUT_COST, TOKEN_COST, Model
from morphtok_core.tokenizer.marked.vocabulary import FIRST_BYTE_ID, OPEN_ID
from morphtok_core.tokenizer.spelling import CAPITAL, NO_SPACE, OPEN, RESET, SPACE, UPPER, Edge
from morphtok_core.tokenizer.strings import replace_surrogates

# A chunk is spelt as units, each a marker or one character (with OPEN, if it opens the word),
# and each with the kind of edge before it.
Unit = tuple[Edge, bytes]

_OPENER_BYTES = tuple(opener.encode() for opener in OPENERS)


class ReadableEncoder:
    def __init__(self, model: Model) -> None:
        self._model = model
        vocabulary = model.vocabulary
        self._ids = {
            spelling: token
            for token, spelling in enumerate(vocabulary.spellings)
            if vocabulary.searchable[token]
        }
        self._encode_chunk = lru_cache(maxsize=1 << 20)(self._chunk_ids)

    def encode(self, text: str) -> list[int]:
        text = replace_surrogates(text)
        return [
            i for chunk in chunks(text, self._model.alphabet) for i in self._encode_chunk(chunk)
        ]

    def decode(self, ids: Iterable[int]) -> str:
        alphabet, spellings = self._model.alphabet, self._model.vocabulary.spellings
        # Bytes that are not UTF-8, control bytes among them, become U+DC80 to U+DCFF.
        spelt = b"".join(spellings[token] for token in ids).decode(errors="surrogateescape")
        out, begin, spacing, case, in_word = bytearray(), 0, 0, 0, False
        for character in spelt:
            control = ord(character) - 0xDC00
            if control in (NO_SPACE, SPACE):
                spacing = control
            elif control in (CAPITAL, UPPER):
                case, in_word = control, False
            elif control == RESET:
                begin, spacing, case = len(out), 0, 0
            elif control == OPEN:
                after_opener = len(out) == begin or out.endswith(_OPENER_BYTES, begin)
                if spacing == SPACE or not (after_opener or spacing == NO_SPACE):
                    out += b" "
                spacing, case = 0, 0 if in_word else case
            else:
                if case and alphabet.classify(character) == Class.LOWER:
                    character = alphabet.other_case(character)
                    case = case if case == UPPER else 0
                if alphabet.is_letter(character):
                    in_word = True
                elif in_word:
                    case = 0
                out += character.encode(errors="surrogateescape")
        return out.decode(errors="replace")

    def _chunk_ids(self, chunk: Chunk) -> list[int]:
        units = list(self._spell(chunk))
        ids = self._cheapest(units) if self._model.compact else self._piece_by_piece(units)
        if chunk.spaced and chunk.after_opener:
            return [self._ids[bytes([SPACE])], *ids]
        return ids

    def _spell(self, chunk: Chunk) -> Iterator[Unit]:
        needs_opening = chunk.kind in (Kind.WORD, Kind.NUMBER)
        if needs_opening and not chunk.spaced and not chunk.after_opener:
            yield Edge.CUT, bytes([NO_SPACE])
        opens = needs_opening or chunk.spaced or (chunk.after_opener and chunk.kind == Kind.MARK)
        if chunk.kind not in (Kind.WORD, Kind.SUFFIX):
            yield from _units(list(chunk.body), Edge.CUT, opens)
            return
        for number, (run, capitals) in enumerate(case_runs(chunk.body, self._model.alphabet)):
            if number:
                yield Edge.CUT, bytes([NO_SPACE])
            if capitals:
                yield Edge.CUT, bytes([CAPITAL if capitals == 1 else UPPER])
            yield from self._spell_word(self._model.alphabet.fold(run), opens or number > 0)

    def _spell_word(self, word: str, opens: bool) -> Iterator[Unit]:
        if self._model.index is not None and opens:
            found = segment(self._model.index, word)
            if found.source != "fallback":
                return _units(found.pieces, Edge.FALSE, opens)
        return _units([word], self._model.unknown_edge, opens)

    def _piece_by_piece(self, units: list[Unit]) -> list[int]:
        """The papers' encoding: a piece's own token, else characters (`morph`), else bytes."""
        starts = [i for i, (edge, _) in enumerate(units) if edge == Edge.CUT]
        ids = []
        for start, end in pairwise([*starts, len(units)]):
            characters = [spelling for _, spelling in units[start:end]]
            if (whole := self._ids.get(b"".join(characters))) is not None:
                ids.append(whole)
                continue
            for character in characters:
                known = self._model.index is not None and character in self._ids
                ids += [self._ids[character]] if known else self._bytes(character)
        return ids

    def _cheapest(self, units: list[Unit]) -> list[int]:
        """The compact encoding: the cheapest tokens; of equals, those that start longest."""
        best: dict[int, tuple[int, list[int]]] = {len(units): (0, [])}
        for start in reversed(range(len(units))):
            edge, spelling = units[start]
            fallback = self._bytes(spelling)
            options = [(BYTE_COST * len(fallback), start + 1, fallback)]
            for end in range(start + 1, len(units) + 1):
                token = self._ids.get(b"".join(unit for _, unit in units[start:end]))
                if token is not None:
                    options.append((TOKEN_COST, end, [token]))
            cost, end, ids = min(reversed(options), key=lambda o: o[0] + best[o[1]][0])
            cost += best[end][0] + (FALSE_CUT_COST if edge == Edge.FALSE else 0)
            best[start] = cost, ids + best[end][1]
        return best[0][1]

    def _bytes(self, spelling: bytes) -> list[int]:
        if spelling[0] != OPEN:
            return [FIRST_BYTE_ID + byte for byte in spelling]
        opening = self._model.vocabulary.opening_ids.item(spelling[1])
        if opening < 0:
            return [OPEN_ID, *self._bytes(spelling[1:])]
        return [opening, *(FIRST_BYTE_ID + byte for byte in spelling[2:])]


def _units(pieces: list[str], inner: Edge, opens: bool) -> Iterator[Unit]:
    prefix = bytes([OPEN]) if opens else b""
    for piece in pieces:
        for position, character in enumerate(piece):
            yield (inner if position else Edge.CUT), prefix + character.encode()
            prefix = b""
