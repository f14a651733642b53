"""The settings of the shard job."""

from typing import Annotated, Literal

from pydantic import Field

from morphtok_core.shards.sampling import MAX_WEIGHT
from morphtok_jobs.keys import ANY_CASE, ONE_OR_MANY, Keys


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
