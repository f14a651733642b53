"""The settings keys, in a group for each job. docs/settings.md describes each."""

import dataclasses
import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    field_validator,
)

from morphtok_core import storage
from morphtok_core.corpus import ReadOptions
from morphtok_core.errors import MorphtokError
from morphtok_core.languages import DEFAULT_LANGUAGE, NO_LANGUAGE
from morphtok_core.languages.detection import AUTO
from morphtok_core.languages.indexes import parse_languages
from morphtok_core.shards.sampling import MAX_WEIGHT

# Stored files name these keys always, and any other only when it differs from its default. So a
# new key changes no manifest and no fingerprint until it is used. Never add to this list.
_ALWAYS_STORED = {
    *("text_field", "encoding", "documents", "filters", "max_record_bytes", "skip_damaged"),
    *("val_fraction", "kind", "vocab_size", "target_coverage", "compact", "index"),
    *("dictionary_share", "word_share", "seed_words", "special_tokens", "bpe_model"),
    *("shuffle", "seed", "shard_tokens", "shard_format", "weights", "token_budget"),
}
FOUND = "languages_found"  # Beside these keys in a manifest: the shares that `auto` went by.
CONTENTS = ("exclude_content", "decontaminate_content")  # And there: digests of those two lists.
DEFAULT_SIZE = 31_000
_LEAST_SHARE = 1e-100  # Sizes can be divided by it, and it by them, within a float's range.


def _not_blank(name: str) -> str:
    if not name.strip():
        raise ValueError("must name a path or a URL")
    return name


Name = Annotated[str, AfterValidator(_not_blank)]
Url = Annotated[
    Name, AfterValidator(storage.absolute), PlainSerializer(storage.redact, when_used="json")
]
Fraction = Annotated[float, Field(ge=0, le=1)]
ONE_OR_MANY = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def stored(self) -> dict[str, Any]:
        """Return the keys as JSON values, fit for a manifest or a fingerprint."""
        values, implied = self.model_dump(mode="json"), self.implied()
        return {k: v for k, v in values.items() if k not in implied or v != implied[k]}

    @classmethod
    def implied(cls) -> dict[str, Any]:
        """Return the values that a stored file stands for by leaving a key out."""
        return cls().model_dump(mode="json", exclude=_ALWAYS_STORED)


def _scaled(shares: tuple[float, ...]) -> tuple[float, ...]:
    """Rounded, so that 3 and 7 are stored as exactly what 0.3 and 0.7 are."""
    scaled = tuple(float(f"{share / math.fsum(shares):.12g}") for share in shares)
    if min(scaled, default=1) < _LEAST_SHARE:
        raise ValueError(f"must each be at least {_LEAST_SHARE:g} of their sum")
    return scaled


_Shares = tuple[Annotated[float, Field(gt=0, le=1e18)], ...]


class ReadSettings(Keys):
    """Which documents there are, which of them are held out, and how the sources are mixed."""

    text_field: str | None = None
    encoding: str | None = None
    documents: Annotated[Literal["auto", "paragraph", "line", "file"], ANY_CASE] = "auto"
    filters: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    max_record_bytes: int = Field(ReadOptions().max_record_bytes, gt=0)
    skip_damaged: bool = False
    val_fraction: float = Field(0.01, ge=0, lt=1)
    exclude: Annotated[tuple[Url, ...], ONE_OR_MANY] = ()
    url_field: str | None = None
    decontaminate: Annotated[tuple[Url, ...], ONE_OR_MANY] = ()
    near_duplicates: bool = False
    deduplicate: bool = Field(False, validate_default=True)
    share: Annotated[_Shares, ONE_OR_MANY, AfterValidator(_scaled)] = ()  # They add up to one.

    @field_validator("deduplicate")
    @classmethod
    def _implied_by_near_duplicates(cls, value: bool, info: ValidationInfo) -> bool:
        return value or bool(info.data.get("near_duplicates"))

    @property
    def read_options(self) -> ReadOptions:
        names = {field.name for field in dataclasses.fields(ReadOptions)}
        return ReadOptions(**self.model_dump(include=names), with_urls=bool(self.exclude))


class VocabularySettings(Keys):
    """Which tokenizer to build."""

    kind: Annotated[Literal["morph", "word", "bpe"], ANY_CASE] = "morph"
    vocab_size: int | Literal["all"] = DEFAULT_SIZE
    target_coverage: float | None = Field(None, gt=0, lt=1)
    compact: bool = False
    portable: bool = False
    index: Url | None = None
    language: str = DEFAULT_LANGUAGE  # Stored files imply it; `finds_languages` may override it.
    lexicon: Annotated[tuple[Url, ...], ONE_OR_MANY] = ()
    dictionary_share: Fraction = 0.1
    word_share: Fraction = 0.0
    seed_words: Url | None = None
    special_tokens: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    bpe_model: Annotated[Literal["bpe", "unigram"], ANY_CASE] = "bpe"
    numbers: Annotated[Literal["digits", "learnt"] | None, ANY_CASE] = None
    chat_template: Url | None = None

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
        if text.strip().lower() == AUTO:
            return AUTO
        try:
            return ",".join(parse_languages(text)) or NO_LANGUAGE
        except MorphtokError as error:
            raise ValueError(
                f"must be {AUTO}, a code that `morphtok languages` lists, several as in es,en, or "
                f"{NO_LANGUAGE} for only the rows of --lexicon"
            ) from error

    @property
    def finds_languages(self) -> bool:
        """Whether the languages are left to `auto`, by name or by default."""
        if self.kind != "morph" or self.index:
            return False
        if "language" in self.model_fields_set:
            return self.language == AUTO
        return self.portable and not self.lexicon

    def with_language(self, language: str) -> Self:
        return self.model_copy(update={"language": self._one_spelling(language)})


class ShardSettings(Keys):
    """What goes into the shards, and in what order."""

    shuffle: Annotated[Literal["global", "split", "none"], ANY_CASE] = "global"
    seed: int = 0
    shard_tokens: int = Field(100_000_000, ge=1000)
    shard_format: Annotated[Literal["datatrove", "megatron"], ANY_CASE] = "datatrove"
    weights: Annotated[tuple[Annotated[float, Field(gt=0, le=MAX_WEIGHT)], ...], ONE_OR_MANY] = ()
    token_budget: int | None = Field(None, gt=0, le=10**100)

    @property
    def needs_one_pass(self) -> bool:
        """Only a global shuffle or a budget needs to see every task's documents before writing."""
        return self.shuffle != "global" and self.token_budget is None


class RebuildSettings(Keys):
    """How a new version must relate to the one in use."""

    keep_ids: bool = False
    max_drift: float = Field(0.05, ge=0)
