"""Every job's settings as one set of keys. docs/settings.md describes each."""

from typing import Annotated, Self, TypeVar

from pydantic import PrivateAttr, model_validator

from morphtok_jobs.keys import (
    ONE_OR_MANY,
    Fraction,
    Keys,
    Name,
    ReadSettings,
    RebuildSettings,
    ShardSettings,
    Url,
    VocabularySettings,
)

K = TypeVar("K", bound=Keys)


class Settings(RebuildSettings, ShardSettings, VocabularySettings, ReadSettings):
    """What a command is given, so that one file serves them all. A job gets only its own part."""

    input: Annotated[tuple[Url, ...], ONE_OR_MANY] = ()
    out: Url
    tokenizer: Name | None = None  # a path, a URL or a model's name
    after: Annotated[tuple[Url, ...], ONE_OR_MANY] = ()
    eos_token: str | None = None
    baseline: Annotated[tuple[Name, ...], ONE_OR_MANY] = ()
    dry_run: bool = False
    master: str | None = None
    overwrite: bool = False
    max_bad_fraction: Fraction = 0.001
    _config: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _one_number_an_input(self) -> Self:
        if self.share and self.weights:
            raise ValueError(
                "--share and --weight are two ways to mix the sources. Give one: a share is a part "
                "of the tokens, and a weight multiplies a source's documents."
            )
        for name, numbers in ("weight", self.weights), ("share", self.share):
            if self.input and numbers and len(numbers) != len(self.input):
                raise ValueError(
                    f"{len(numbers)} {name}(s) for {len(self.input)} input(s). "
                    f"Give one --{name} for each --input, in the same order."
                )
        return self

    @model_validator(mode="after")
    def _urls_are_used(self) -> Self:
        if self.url_field is not None and not self.exclude:
            raise ValueError("--url-field is for --exclude. Give a list to exclude, or drop it.")
        return self

    @property
    def tokenizer_flag(self) -> str | None:
        """The flag that gives the tokenizer, if one does."""
        return "--tokenizer" if self.tokenizer else "--after" if self.after else None

    def only(self, group: type[K]) -> K:
        """Return one job's settings, which remember the keys that the user gave."""
        given = self.model_fields_set & group.model_fields.keys()
        return group(**{key: getattr(self, key) for key in given})

    def loaded_from(self, config: str | None) -> Self:
        copy = self.model_copy()
        copy._config = config
        return copy

    @property
    def named_files(self) -> dict[str, list[str | None]]:
        """What a command may read, by flag, apart from a tokenizer."""
        return {
            "--input": [*self.input],
            "--config": [self._config],
            "--index": [self.index],
            "--lexicon": [*self.lexicon],
            "--seed-words": [self.seed_words],
            "--chat-template": [self.chat_template],
            "--exclude": [*self.exclude],
            "--decontaminate": [*self.decontaminate],
            "--after": [*self.after],
        }
