"""The learner of each type of vocabulary."""

from collections.abc import Callable, Iterable
from typing import Any

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.encoding import Encoding
from morphtok_core.tokenizer.marked.learner import learn_compact, learn_plain
from morphtok_core.tokenizer.portable.learner import learn_portable
from morphtok_core.tokenizer.sentencepiece import SentencePieceEncoding
from morphtok_core.tokenizer.spec import CountTables, VocabularySpec, VocabularyType, check_spec
from morphtok_core.tokenizer.tokenizer import Tokenizer

# By a type's form. The last argument is the encoding whose IDs are to be kept, or None.
_LEARNERS: dict[str, Callable[[VocabularySpec, CountTables, Index | None, Any], Encoding]] = {
    "plain": learn_plain,
    "compact": learn_compact,
    "portable": learn_portable,
}


def build_tokenizer(
    spec: VocabularySpec,
    tables: CountTables,
    index: Index | None,
    previous: Tokenizer | None = None,
) -> Tokenizer:
    """Learn any type but `bpe` from counts. Tokens that `previous` has too keep their IDs."""
    check_spec(spec)
    if previous is not None:
        _check_ids_can_be_kept(previous, spec)
    index = index if spec.type.kind == "morph" else None
    kept = None if previous is None else previous.encoding
    encoding = _LEARNERS[spec.type.form](spec, tables, index, kept)
    return _with_distinct_specials(Tokenizer(encoding), spec)


def train_sentencepiece(spec: VocabularySpec, texts: Iterable[str]) -> Tokenizer:
    """Learn a `bpe` vocabulary, which needs text and not counts."""
    check_spec(spec)
    options = (spec.size or 0, spec.bpe_model, spec.special_tokens, spec.splits_digits)
    return _with_distinct_specials(Tokenizer(SentencePieceEncoding.train(texts, *options)), spec)


def _with_distinct_specials(tokenizer: Tokenizer, spec: VocabularySpec) -> Tokenizer:
    """Other libraries find a token by its name, so a special one cannot share it."""
    for name in spec.special_tokens:
        if tokenizer.token_names.count(name) > 1:
            raise MorphtokError(
                f"special_tokens: {name!r} is also the name of an ordinary token of this "
                f"vocabulary. Use another, such as <|{name}|>."
            )
    return tokenizer


def _check_ids_can_be_kept(previous: Tokenizer, spec: VocabularySpec) -> None:
    if previous.kind != (kind := spec.type.kind):
        raise MorphtokError(f"A {kind} vocabulary cannot keep the IDs of a {previous.kind}.")
    if (VocabularyType(previous.encoding.type).form == "portable") != (
        spec.type.form == "portable"
    ):
        raise MorphtokError(
            "IDs cannot be kept while --portable is switched on or off. Drop --keep-ids once."
        )
    if spec.size is not None and previous.vocab_size > spec.size:
        raise MorphtokError(
            f"IDs cannot be kept while the vocabulary shrinks from {previous.vocab_size} to "
            f"{spec.size}. Keep the size, or rebuild without keeping IDs."
        )
