"""What a vocabulary is built from: its settings, and the tops of the count tables."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Self

import pyarrow as pa

from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.marked.vocabulary import FIXED_TOKENS, special_names
from morphtok_core.tokenizer.portable.vocabulary import special_names as portable_names

# How much of each table the driver collects. Rarer rows cannot earn an entry.
TOP_PIECES = 1_000_000
TOP_CHUNKS = 2_000_000
TOP_BYTES = 40 << 20  # Of text. Only rows far longer than words reach it first.


class VocabularyType(StrEnum):
    """What `--kind`, `--compact` and `--portable` choose together. Summaries print its value."""

    MORPH = "morph"
    COMPACT_MORPH = "compact morph"
    PORTABLE_MORPH = "portable morph"
    WORD = "word"
    COMPACT_WORD = "compact word"
    PORTABLE_WORD = "portable word"
    BPE = "bpe"

    @classmethod
    def of(cls, kind: str, compact: bool = False, portable: bool = False) -> Self:
        if compact and portable:
            raise MorphtokError("--compact and --portable are two kinds of vocabulary. Give one.")
        form = "compact" if compact else "portable" if portable else ""
        if form and kind == "bpe":
            raise MorphtokError(f"--{form} is for --kind morph and word, not bpe.")
        return cls(f"{form} {kind}".strip())

    @property
    def kind(self) -> str:
        """`morph`, `word` or `bpe`."""
        return self.value.rpartition(" ")[2]

    @property
    def form(self) -> str:
        """`plain`, `compact` or `portable`."""
        return self.value.rpartition(" ")[0] or "plain"

    @property
    def counts_verbatim(self) -> bool:
        """Whether it learns from chunks as they are written, not as they would stand mid-line."""
        return self.form == "portable"

    @property
    def needs_pieces(self) -> bool:
        """Whether it learns from the tables of morphemes and unknown words, beside the chunks."""
        return self.form != "portable"


@dataclass(frozen=True)
class VocabularySpec:
    type: VocabularyType
    size: int | None  # None keeps every piece.
    dictionary_share: float = 0.1  # morph: the dictionary's commonest among the rest.
    word_share: float = 0.0  # morph: whole words that it cannot analyse.
    seed_words: tuple[str, ...] = ()  # word
    special_tokens: tuple[str, ...] = ()
    bpe_model: Literal["bpe", "unigram"] = "bpe"
    numbers: Literal["digits", "learnt"] | None = None  # portable and bpe
    chat_template: str = ""  # portable: the text of the user's own

    @property
    def splits_digits(self) -> bool:
        """The paper's `bpe` baseline learns its numbers, unless it is asked not to."""
        return self.numbers == "digits" if self.numbers else self.type.form == "portable"


@dataclass
class CountTables:
    """Training counts, each table sorted by falling count and then by text."""

    pieces: pa.Table
    unknown_words: pa.Table
    chunks: pa.Table


def check_spec(spec: VocabularySpec) -> None:
    kind, form = spec.type.kind, spec.type.form
    (portable_names if form == "portable" else special_names)(spec.special_tokens)
    if spec.numbers and form != "portable" and kind != "bpe":
        raise MorphtokError("--numbers is for --portable and --kind bpe.")
    if spec.chat_template and form != "portable":
        raise MorphtokError("--chat-template needs --portable: no other vocabulary has one.")
    if spec.size is None and (kind == "bpe" or form != "plain"):
        flag = "--kind bpe" if kind == "bpe" else f"--{form}"
        raise MorphtokError(f"{flag} needs a number for --vocab-size, not `all`.")
    if spec.seed_words and kind != "word":
        raise MorphtokError(f"A seed list is for --kind word, not {kind}.")
    if spec.dictionary_share + spec.word_share > 1:
        raise MorphtokError("dictionary_share and word_share add up to more than 1.")
    seeds = len(set(spec.seed_words))
    if spec.size is not None and spec.size < FIXED_TOKENS + seeds:
        fixed = f"{FIXED_TOKENS} fixed tokens (special tokens, markers and bytes)"
        fixed = "fixed tokens and letters" if spec.type.form == "portable" else fixed
        raise MorphtokError(
            f"--vocab-size {spec.size} is too small for the {fixed}"
            f"{f' and {seeds} seed words' if seeds else ''}. Use {FIXED_TOKENS + seeds} or more."
        )
