"""`--keep-ids`: the order of a new vocabulary in which surviving entries stay in their places."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def keep_places(entries: Sequence[T], old: Sequence[T]) -> list[T]:
    """Put newcomers in the places of the entries that left. Any left over keep their places."""
    survivors = set(entries) & set(old)
    newcomers = (entry for entry in entries if entry not in survivors)
    return [*(entry if entry in survivors else next(newcomers, entry) for entry in old), *newcomers]
