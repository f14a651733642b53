"""What every group of settings keys has in common."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from morphtok_core import storage

# Stored files name these keys always, and any other only when it differs from its default. So a
# new key changes no manifest and no fingerprint until it is used. Never add to this list.
_ALWAYS_STORED = {
    *("text_field", "encoding", "documents", "filters", "max_record_bytes", "skip_damaged"),
    *("val_fraction", "kind", "vocab_size", "target_coverage", "compact", "index"),
    *("dictionary_share", "word_share", "seed_words", "special_tokens", "bpe_model"),
    *("shuffle", "seed", "shard_tokens", "shard_format", "weights", "token_budget"),
}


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
