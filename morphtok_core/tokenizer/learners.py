"""Building a tokenizer of the kind that a spec asks for."""

from collections.abc import Iterable
from typing import TypeVar

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.encoding import Encoding
from morphtok_core.tokenizer.marked.encoding import MarkedEncoding
from morphtok_core.tokenizer.marked.learner import build_marked
from morphtok_core.tokenizer.portable.encoding import PortableEncoding
from morphtok_core.tokenizer.portable.learner import build_portable
from morphtok_core.tokenizer.sentencepiece import SentencePieceEncoding
from morphtok_core.tokenizer.spec import (
    CountTables,
    VocabularySpec,
    check_spec,
)
from morphtok_core.tokenizer.tokenizer import Tokenizer

E = TypeVar("E", bound=Encoding)


def build_tokenizer(
    spec: VocabularySpec,
    tables: CountTables,
    index: Index | None,
    previous: Tokenizer | None = None,
) -> Tokenizer:
    """Build a `morph` or `word` tokenizer. Tokens that `previous` has too keep their IDs."""
    check_spec(spec)
    index = index if spec.kind == "morph" else None
    if spec.portable:
        return Tokenizer(
            build_portable(spec, tables, index, _kept(previous, spec, PortableEncoding))
        )
    return Tokenizer(build_marked(spec, tables, index, _kept(previous, spec, MarkedEncoding)))


def train_sentencepiece(spec: VocabularySpec, texts: Iterable[str]) -> Tokenizer:
    check_spec(spec)
    size = spec.size or 0
    return Tokenizer(SentencePieceEncoding.train(texts, size, spec.bpe_model, spec.special_tokens))


def _kept(previous: Tokenizer | None, spec: VocabularySpec, wanted: type[E]) -> E | None:
    if previous is None:
        return None
    if previous.kind != spec.kind:
        raise MorphtokError(f"A {spec.kind} vocabulary cannot keep the IDs of a {previous.kind}.")
    if not isinstance(previous.encoding, wanted):
        raise MorphtokError(
            "IDs cannot be kept while --portable is switched on or off. Drop --keep-ids once."
        )
    if spec.size is not None and previous.vocab_size > spec.size:
        raise MorphtokError(
            f"IDs cannot be kept while the vocabulary shrinks from {previous.vocab_size} to "
            f"{spec.size}. Keep the size, or rebuild without keeping IDs."
        )
    return previous.encoding
