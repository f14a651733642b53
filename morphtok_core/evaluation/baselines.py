"""The tokenizers that `--baseline` sets beside an output's own, and the text that each loses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer import folder
from morphtok_core.tokenizer.encoding import Encoded
from morphtok_core.tokenizer.sources import is_hub_name, open_tokenizer
from morphtok_core.tokenizer.tokenizer import Tokenizer

FAIR_BPE = "bpe"  # The name of the baseline that is learnt, and not opened.
KINDS = ("capitals", "accents", "line breaks", "spacing", "rare characters")
TRIAL = "¿Dónde está Ana?\n\nShe isn't  here,\tbut at 北京 🦉."  # It has each of them.


class Loss(NamedTuple):
    texts: int  # that come back changed
    kinds: list[str]


def find_loss(tokenizer: Tokenizer, texts: Sequence[str], encoded: Encoded) -> Loss:
    """Decode the texts' IDs. Space at either end and the form of an accent are no loss."""
    ids, offsets = encoded
    changed, missing = 0, set[str]()
    for text, (start, end) in zip(texts, pairwise(offsets), strict=True):
        given, returned = _plain(text), _plain(tokenizer.decode(ids[start:end]))
        if given != returned:
            changed += 1
            missing |= (Counter(given) - Counter(returned)).keys()
    found = {kind for character in missing for kind in _explain(tokenizer, character)}
    if changed and not found:  # as when `isn't` comes back as `isn ' t`
        found = {"spacing" if not missing else "rare characters"}
    return Loss(changed, [kind for kind in KINDS if kind in found])


def probe_loss(tokenizer: Tokenizer) -> list[str]:
    """The kinds of text that it would lose, for when the original is not at hand."""
    try:
        return find_loss(tokenizer, [TRIAL], tokenizer.encode_batch([TRIAL])).kinds
    except MorphtokError:  # What it cannot encode is skipped whole, and counted.
        return []


def _plain(text: str) -> str:
    return normalize("NFC", text).strip()


def _explain(tokenizer: Tokenizer, character: str) -> list[str]:
    """Try it alone, since an unknown character can take a whole word with it."""
    if character.isspace():
        return ["line breaks" if character in "\r\n" else "spacing"]
    returned = _plain(tokenizer.decode(tokenizer.encode(character)))
    bare = normalize("NFD", character)[0]
    explanations = {
        bare.lower(): ["capitals", "accents"],
        bare: ["accents"],
        character.lower(): ["capitals"],
        character: [],
    }
    return explanations.get(returned, ["rare characters"])


class Baseline(NamedTuple):
    name: str  # as the user gave it
    tokenizer: Tokenizer
    path: str | None = None  # where its files are, unless they came from the hub
    is_learnt: bool = False  # from the output's own counts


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
