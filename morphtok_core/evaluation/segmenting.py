"""Cutting any text, and not just one folded word, with the readable segmenter."""

import unicodedata
from collections.abc import Iterator, Sequence

from morphtok_core.morphology import marks
from morphtok_core.morphology.index import MAX_WORD, Index, cuts_of, pieces_of
from morphtok_core.morphology.segmenter import Segmentation, segment
from morphtok_core.tokenizer.chunks import APOSTROPHES, Chunk, Kind, chunks


def segment_text(index: Index, text: str) -> Iterator[Segmentation]:
    """Segment each chunk. The pieces keep the text's own case, and join to it in NFC.

    Chunks that an apostrophe joins are one word if the index or a rule knows them as one, as
    English knows `don't`. A tokenizer never joins them.
    """
    parts = list(chunks(unicodedata.normalize("NFC", text.encode(errors="replace").decode())))
    start = 0
    while start < len(parts):
        if parts[start].spaced:
            yield Segmentation([" "], "fallback")
        for end in range(_end_of_word(parts, start), start, -1):
            word = "".join(chunk.body for chunk in parts[start:end])
            found = segment(index, marks.fold(word))
            if found.source != "fallback" or end == start + 1:
                break
        if found.source != "fallback":
            yield found._replace(pieces=pieces_of(word, cuts_of(found.pieces)))
        elif parts[start].kind == Kind.SUFFIX and (index.tagger or index.members):
            yield found._replace(pieces=[word])  # The lists have no endings with an apostrophe.
        else:
            yield found._replace(pieces=list(word))
        start = end


def cut_word(index: Index, word: str) -> list[str]:
    """The lower-case pieces of a gold word, which may hold hyphens and apostrophes."""
    return [marks.fold(piece) for found in segment_text(index, word) for piece in found.pieces]


def _end_of_word(parts: Sequence[Chunk], start: int) -> int:
    def is_wordlike(chunk: Chunk) -> bool:
        return chunk.kind in (Kind.WORD, Kind.SUFFIX) or chunk.body in APOSTROPHES

    end, limit = start + 1, min(len(parts), start + MAX_WORD)
    if is_wordlike(parts[start]):
        while end < limit and not parts[end].spaced and is_wordlike(parts[end]):
            end += 1
    return end
