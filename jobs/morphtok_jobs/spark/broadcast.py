"""Values that every task shares."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pyspark.accumulators import AddingAccumulatorParam

if TYPE_CHECKING:
    from pyspark import Accumulator, SparkContext  # A client of Spark Connect may lack them.

    from morphtok_core import Tokenizer
    from morphtok_core.morphology.index import Index

T = TypeVar("T")
R = TypeVar("R")

_unpacked: dict[object, tuple[str, Any]] = {}


class Shared(Generic[T]):
    """A broadcast that each Python worker unpacks once, however many tasks and jobs use it.

    Spark Connect has no context, and no broadcasts. There the value travels with the function.
    """

    def __init__(
        self, context: "SparkContext | None", key: str, packed: R, unpack: Callable[[R], T]
    ):
        self._key = key
        self._broadcast = context.broadcast(packed) if context else SimpleNamespace(value=packed)
        self._unpack = unpack

    def get(self) -> T:
        # One slot for each kind of value, so a long-lived worker does not collect tokenizers.
        kind = self._unpack.__qualname__
        if kind not in _unpacked or _unpacked[kind][0] != self._key:
            _unpacked[kind] = (self._key, self._unpack(self._broadcast.value))
        value: T = _unpacked[kind][1]
        return value


def new_list(context: "SparkContext", _: type[T]) -> "Accumulator[list[T]]":
    """Return a list that tasks add to. The driver has a task's items once it has ended."""
    return context.accumulator(list[T](), AddingAccumulatorParam(list[T]()))


def share_tokenizer(context: "SparkContext | None", tokenizer: "Tokenizer") -> "Shared[Tokenizer]":
    return Shared(context, tokenizer.hash, tokenizer.to_files(), type(tokenizer).from_files)


def share_index(context: "SparkContext", index: "Index | None") -> "Shared[Index] | None":
    if index is None:
        return None
    return Shared(context, index.hash, index.to_files(), type(index).from_files)
