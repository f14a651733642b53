"""The settings of the vocab job."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from morphtok_core.errors import MorphtokError
from morphtok_core.languages import DEFAULT_LANGUAGE, NO_LANGUAGE
from morphtok_core.languages.indexes import parse_languages
from morphtok_jobs.keys import ANY_CASE, ONE_OR_MANY, Fraction, Keys, Url

DEFAULT_SIZE = 31_000


class VocabularySettings(Keys):
    """Which tokenizer to build."""

    kind: Annotated[Literal["morph", "word", "bpe"], ANY_CASE] = "morph"
    vocab_size: int | Literal["all"] = DEFAULT_SIZE
    target_coverage: float | None = Field(None, gt=0, lt=1)
    compact: bool = False
    portable: bool = False
    index: Url | None = None
    language: str = DEFAULT_LANGUAGE
    lexicon: Annotated[tuple[Url, ...], ONE_OR_MANY] = ()
    dictionary_share: Fraction = 0.1
    word_share: Fraction = 0.0
    seed_words: Url | None = None
    special_tokens: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    bpe_model: Annotated[Literal["bpe", "unigram"], ANY_CASE] = "bpe"

    @field_validator("vocab_size", mode="before")
    @classmethod
    def _number_or_all(cls, value: Any) -> int | str:
        text = str(value).strip().lower().replace("_", "")
        if text != "all" and not (text.isdecimal() and int(text) > 0):
            raise ValueError("must be a whole number such as 31000, or all")
        return text if text == "all" else int(text)

    @field_validator("language", mode="before")
    @classmethod
    def _one_spelling(cls, value: Any) -> str:
        """`en,es` and `["es", "en"]` are both `es,en`, so neither counts as a change."""
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        try:
            return ",".join(parse_languages(text)) or NO_LANGUAGE
        except MorphtokError as error:
            raise ValueError(str(error).partition(": ")[2].rstrip(".")) from error
