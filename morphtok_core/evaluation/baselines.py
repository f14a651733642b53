"""The tokenizers that `--baseline` sets beside an output's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.losses import TRIAL
from morphtok_core.tokenizer import folder
from morphtok_core.tokenizer.opening import is_hub_name, open_tokenizer
from morphtok_core.tokenizer.tokenizer import Tokenizer


class Baseline(NamedTuple):
    name: str  # as the user gave it
    tokenizer: Tokenizer
    path: str | None = None  # where its files are, unless they came from the hub


def open_baseline(name_or_path: str) -> Baseline:
    if not name_or_path.strip():
        raise MorphtokError("--baseline is blank. Give a tokenizer's name or path.")
    name, path = storage.redact(name_or_path), None
    tokenizer = open_tokenizer(name_or_path, needs_eos=False)
    if not is_hub_name(name_or_path):
        ours = folder.holds_tokenizer(name_or_path)
        path = storage.absolute(folder.resolve(name_or_path) if ours else name_or_path)
    with blaming(name):
        tokenizer.encode(TRIAL)  # One that cannot take any text should fail before the job.
    return Baseline(name, tokenizer, path)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Say which of the tokenizers an error came from."""
    try:
        yield
    except MorphtokError as error:
        raise MorphtokError(f"{name}: {error} Choose another --baseline.") from error
