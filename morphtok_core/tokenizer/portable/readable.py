"""The readable encoder. It defines what is right, and the kernel and `tokenizers` both equal it."""

from morphtok_core.tokenizer.portable.vocabulary import (
    FIRST_BYTE_ID,
    FIRST_ENTRY_ID,
    LONGEST_TOKEN,
    TAG,
    PortableVocabulary,
)
from morphtok_core.tokenizer.strings import replace_surrogates


class ReadableUnigram:
    def __init__(self, vocabulary: PortableVocabulary) -> None:
        pairs = enumerate(zip(vocabulary.entries, vocabulary.costs, strict=True), FIRST_ENTRY_ID)
        self._tags = vocabulary.tags
        self._entries = {entry: (token, cost) for token, (entry, cost) in pairs}

    def encode(self, text: str) -> list[int]:
        text, ids = replace_surrogates(text), []
        for part in TAG.split(text) if self._tags else [text]:
            ids += [self._tags[part]] if part in self._tags else self._cheapest(part)
        return ids

    def _cheapest(self, text: str) -> list[int]:
        """Return the cheapest tokens; of equals, those that end with the longest."""
        # By position: the least cost of the text before it, and its last token's start and IDs.
        best: list[tuple[int, int, list[int]]] = [(0, 0, [])]
        for end, character in enumerate(text, 1):
            options = [
                (best[start][0] + found[1], start, [found[0]])
                for start in range(max(0, end - LONGEST_TOKEN), end)
                if (found := self._entries.get(text[start:end]))
            ]
            as_bytes = [FIRST_BYTE_ID + byte for byte in character.encode()]
            best.append(min(options, default=(best[-1][0], end - 1, as_bytes)))
        backwards, end = list[int](), len(text)
        while end:
            _, end, ids = best[end]
            backwards += reversed(ids)
        return backwards[::-1]
