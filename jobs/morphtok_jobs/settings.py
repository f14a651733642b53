"""The settings of the Spark jobs. docs/settings.md describes each key."""

import dataclasses
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from morphtok_core import storage
from morphtok_core.corpus import ReadOptions


def _resolved(url: str) -> str:
    if not url.strip():
        raise ValueError("must name a path or a URL")
    return storage.absolute(url)


Url = Annotated[str, AfterValidator(_resolved)]
Share = Annotated[float, Field(ge=0, le=1)]
_ONE_OR_MANY = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ReadSettings(BaseModel):
    """Which documents there are, and which of them are held out."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    text_field: str | None = None
    encoding: str | None = None
    documents: Annotated[Literal["auto", "paragraph", "line", "file"], _ANY_CASE] = "auto"
    filters: Annotated[tuple[str, ...], _ONE_OR_MANY] = ()
    max_record_bytes: int = Field(ReadOptions().max_record_bytes, gt=0)
    skip_damaged: bool = False
    val_fraction: float = Field(0.01, ge=0, lt=1)

    @property
    def read_options(self) -> ReadOptions:
        names = (field.name for field in dataclasses.fields(ReadOptions))
        return ReadOptions(**{name: getattr(self, name) for name in names})


class VocabularySettings(BaseModel):
    """Which tokenizer to build."""

    kind: Annotated[Literal["morph", "word", "bpe"], _ANY_CASE] = "morph"
    vocab_size: int | Literal["all"] = 31_000
    target_coverage: float | None = Field(None, gt=0, lt=1)
    compact: bool = False
    index: Url | None = None
    dictionary_share: Share = 0.1
    word_share: Share = 0.0
    seed_words: Url | None = None
    special_tokens: Annotated[tuple[str, ...], _ONE_OR_MANY] = ()
    bpe_model: Annotated[Literal["bpe", "unigram"], _ANY_CASE] = "bpe"

    @field_validator("vocab_size", mode="before")
    @classmethod
    def _number_or_all(cls, value: Any) -> int | str:
        text = str(value).strip().lower().replace("_", "")
        if text != "all" and not (text.isdecimal() and int(text) > 0):
            raise ValueError("must be a whole number such as 31000, or all")
        return text if text == "all" else int(text)


class ShardSettings(BaseModel):
    """What goes into the shards, and in what order."""

    shuffle: Annotated[Literal["global", "split", "none"], _ANY_CASE] = "global"
    seed: int = 0
    shard_tokens: int = Field(100_000_000, ge=1000)
    shard_format: Annotated[Literal["datatrove", "megatron"], _ANY_CASE] = "datatrove"
    weights: Annotated[tuple[Annotated[float, Field(gt=0, le=100)], ...], _ONE_OR_MANY] = ()
    token_budget: int | None = Field(None, gt=0)


class Settings(ShardSettings, VocabularySettings, ReadSettings):
    """One set of keys for every job, so that one file serves them all."""

    input: Annotated[tuple[Url, ...], _ONE_OR_MANY] = ()
    out: Url
    tokenizer: Url | None = None
    master: str | None = None
    overwrite: bool = False
    max_bad_fraction: Share = 0.001
    keep_ids: bool = False
    max_drift: float = Field(0.05, ge=0)

    @model_validator(mode="after")
    def _one_weight_an_input(self) -> Self:
        if self.input and self.weights and len(self.weights) != len(self.input):
            raise ValueError(
                f"{len(self.weights)} weight(s) for {len(self.input)} input(s). "
                "Give one --weight for each --input, in the same order."
            )
        return self

    def values(self, *groups: type[BaseModel]) -> dict[str, Any]:
        """Return the keys of some of the groups above as JSON values, fit to be stored."""
        keys = {key for group in groups for key in group.model_fields}
        values = self.model_dump(mode="json", include=keys)
        return {k: storage.redact(v) if isinstance(v, str) else v for k, v in values.items()}
