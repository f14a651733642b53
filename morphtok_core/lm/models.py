"""Opening a trained model: a checkpoint, a run's latest one, or any Hugging Face causal model."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from morphtok_core import Tokenizer
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.checkpoints import latest_checkpoint
from morphtok_core.tokenizer.encoding import Role, byte_role
from morphtok_core.tokenizer.header import HEADER, MODEL

_BYTE_TOKEN = re.compile(r"▁?<0x([0-9A-F]{2})>")
_TRUST = "One that ships its own code needs --trust-remote-code."


@dataclass(frozen=True)
class LanguageModel:
    network: Any
    encode: Callable[[str], list[int]]  # Text that spells a special token is plain text.
    byte_ids: frozenset[int]  # Empty if the tokenizer has no byte fallback.


def check_model(name: str, trust_remote_code: bool = False) -> None:
    """Fail at once on a wrong name, and not after the models before it have been scored."""
    with model_source(name, _TRUST) as source:
        AutoConfig.from_pretrained(source, trust_remote_code=trust_remote_code)


def load_model(name: str, trust_remote_code: bool = False) -> LanguageModel:
    cuda = torch.cuda.is_available()
    with model_source(name, _TRUST) as source:
        network: Any = AutoModelForCausalLM.from_pretrained(
            source, dtype="auto" if cuda else torch.float32, trust_remote_code=trust_remote_code
        )
        encode, vocabulary = _encoder(source, trust_remote_code)
    matches = ((_BYTE_TOKEN.fullmatch(token), id_) for token, id_ in vocabulary.items())
    # A newline or a digit is one byte by nature, and not for want of a better token.
    byte_ids = frozenset(id_ for m, id_ in matches if m and byte_role(int(m[1], 16)) == Role.BYTE)
    return LanguageModel(network.to("cuda" if cuda else "cpu").eval(), encode, byte_ids)


def needs_morphtok(source: str) -> bool:
    """Whether the model's tokenizer is one of ours that stock libraries cannot run."""
    return Path(source, HEADER).is_file() and not Path(source, MODEL).is_file()


def start_ids(source: str, tokenizer: Any) -> list[int]:
    """What the model expects before a text: the tokenizer's start token, if it adds one."""
    header = Path(source, HEADER)
    if header.is_file() and json.loads(header.read_bytes()).get("kind") == "huggingface":
        return []  # A checkpoint of 0.2.0, whose files add what its shards never had.
    framed = tokenizer("a", return_special_tokens_mask=True)
    return list(framed.input_ids[: framed.special_tokens_mask.index(0)])


def auto_tokenizer(source: str, trust_remote_code: bool = False) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=trust_remote_code)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise MorphtokError(f"{source}: has no tokenizer. Save the model's tokenizer there too.")
    return tokenizer


@contextlib.contextmanager
def model_source(name: str, advice: str) -> Iterator[str]:
    """Yield the name that transformers should load, and explain its failure to."""
    try:
        yield str(latest_checkpoint(Path(name)) or name)
    except MorphtokError:
        raise
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise MorphtokError(
            f"{name}: cannot be loaded: {reason}\nGive a checkpoint's folder, or the name of a "
            f"causal model on the hub. {advice}"
        ) from error


def _encoder(source: str, trust: bool) -> tuple[Callable[[str], list[int]], Mapping[str, int]]:
    if needs_morphtok(source):
        ours = Tokenizer.load(source)  # Read as data, so a checkpoint needs no trust.
        return ours.encode, {name: number for number, name in enumerate(ours.token_names)}
    theirs = auto_tokenizer(source, trust)
    start = start_ids(source, theirs)
    options = {"add_special_tokens": False, "split_special_tokens": True}
    return lambda text: start + theirs.encode(text, **options), theirs.get_vocab()
