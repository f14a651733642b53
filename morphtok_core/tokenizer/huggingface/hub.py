"""From a Hugging Face name, folder or `tokenizer.json` to an encoding that needs no network."""

import contextlib
import json
import logging
import re
import shlex
from typing import Any

import huggingface_hub
import tokenizers
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError
from huggingface_hub.utils.tqdm import disable_progress_bars

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.textio.files import read_text
from morphtok_core.tokenizer.header import MODEL
from morphtok_core.tokenizer.huggingface.additions import add_tokens
from morphtok_core.tokenizer.huggingface.encoding import CONFIG, HuggingFaceEncoding
from morphtok_core.tokenizer.huggingface.library import open_model

_SPECIAL_TOKENS, _ARCHITECTURE = "special_tokens_map.json", "config.json"
_TEMPLATE, _ADDED_TOKENS = "chat_template.jinja", "added_tokens.json"
# No file says what a special token is for, so these go by the names in common use.
_ENDS_A_TEXT = re.compile(r"end.?of.?(text|sentence|sequence)|\beos\b|</s>", re.IGNORECASE)
_ENDS_A_TURN = re.compile(r"im_end|\beot(\b|_)|end.?of.?turn|<\|end\|>", re.IGNORECASE)
_log = logging.getLogger(__name__)


def download(name: str) -> str:
    """Return a local folder with the tokenizer's files of the model `name` on the hub."""
    wanted = [MODEL, CONFIG, _SPECIAL_TOKENS, _ADDED_TOKENS, _ARCHITECTURE, _TEMPLATE]
    try:
        with disable_progress_bars():
            return str(huggingface_hub.snapshot_download(name, allow_patterns=wanted))
    except GatedRepoError as error:
        raise MorphtokError(
            f"{name}: is a gated model. Accept its terms on Hugging Face, and set HF_TOKEN."
        ) from error
    except (OSError, ValueError, HfHubHTTPError) as error:
        cause = str(error).partition("\n")[0]
        raise MorphtokError(
            f"{name}: is no file or folder here, and Hugging Face did not give a model of that "
            f"name ({cause}). Check the spelling and the network. A private model needs HF_TOKEN."
        ) from error


def read_encoding(
    url: str, name: str, eos_token: str | None, needs_eos: bool = True
) -> HuggingFaceEncoding:
    """Open the `tokenizer.json` at `url`. The files beside it name its special tokens."""
    source = read_text(url).encode()
    try:
        model = open_model(source)
    except Exception as error:  # The library raises nothing narrower.
        raise MorphtokError(f"{name}: is not a whole {MODEL}: {error}. Copy it again.") from error
    folder, _, file = url.rpartition("/")
    # Under another name, it may be one of many in a folder, and the others' files are not its own.
    declared: dict[str, Any] = {}
    if file == MODEL:
        source = _with_added_tokens(source, model, folder, name)
        declared = _declared(folder, model)
    if eos_token is not None:
        declared["eos_token"] = eos_token
    if not model.get_vocab_size():
        raise MorphtokError(f"{name}: has no tokens. Train it, and save it again.")
    if needs_eos:
        _check_end_of_text(declared.get("eos_token"), model, name)
    elif model.token_to_id(declared.get("eos_token", "")) is None:
        declared["eos_token"] = None
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": False}
    text = json.dumps(config | declared, indent=2, sort_keys=True)
    encoding = HuggingFaceEncoding({MODEL: source, CONFIG: f"{text}\n".encode()})
    if needs_eos:
        with contextlib.suppress(MorphtokError):  # What it cannot spell, it cannot mistake.
            if encoding.eos_id in encoding.encode(end := declared["eos_token"]):
                _log.warning(
                    f"{name} encodes the text {end} as end-of-text, even inside a document."
                )
        if eos_token is None:
            _warn_of_end_of_turn(declared, model, name)
    return encoding


def _with_added_tokens(source: bytes, model: tokenizers.Tokenizer, folder: str, name: str) -> bytes:
    files = [_read_object(folder, file) for file in (CONFIG, _SPECIAL_TOKENS, _ADDED_TOKENS)]
    try:
        return add_tokens(source, model, *files)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise MorphtokError(
            f"{name}: the tokens in {CONFIG}, {_SPECIAL_TOKENS} or {_ADDED_TOKENS} do not fit its "
            f"{MODEL}: {error}. Correct them, or save the tokenizer again with transformers."
        ) from error


def _warn_of_end_of_turn(declared: dict[str, Any], model: tokenizers.Tokenizer, name: str) -> None:
    """A chat model's files name the token that stops a reply, not the one between documents."""
    end, template = declared["eos_token"], str(declared.get("chat_template", ""))
    ends_a_turn = end in template or "eos_token" in template or _ENDS_A_TURN.search(end)
    if ends_a_turn and not _ENDS_A_TEXT.search(end):
        better = next(filter(_ENDS_A_TEXT.search, _special_tokens(model)), "TOKEN")
        _log.warning(
            f"{name}: documents will end in {end}, which ends a turn of a chat. For pretraining, "
            f"name the token that ends a text: --eos-token {shlex.quote(better)}. To keep this "
            f"one, give --eos-token {shlex.quote(end)}."
        )


def _special_tokens(model: tokenizers.Tokenizer) -> list[str]:
    added = sorted(model.get_added_tokens_decoder().items())
    return [entry.content for _, entry in added if entry.special]


def _declared(folder: str, model: tokenizers.Tokenizer) -> dict[str, Any]:
    """Return the special tokens and the chat template that the folder's other files give."""
    config = _read_object(folder, _SPECIAL_TOKENS)
    config |= {key: value for key, value in _read_object(folder, CONFIG).items() if value}
    architecture, declared = _read_object(folder, _ARCHITECTURE), dict[str, Any]()
    for role in ("eos_token", "pad_token", "bos_token", "unk_token"):
        token, number = config.get(role), architecture.get(f"{role}_id")
        if isinstance(token, dict):
            token = token.get("content")
        if token is None and type(number) is int and 0 <= number < 1 << 32:
            token = model.id_to_token(number)
        if isinstance(token, str) and (role == "eos_token" or model.token_to_id(token) is not None):
            declared[role] = token
    if storage.exists(template := storage.join(folder, _TEMPLATE)):
        declared["chat_template"] = read_text(template)
    elif "chat_template" in config:
        declared["chat_template"] = config["chat_template"]
    return declared


def _read_object(folder: str, file: str) -> dict[str, Any]:
    url = storage.join(folder, file)
    try:
        return dict(json.loads(read_text(url)))
    except storage.NotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise MorphtokError(f"{storage.redact(url)}: is not a JSON object: {error}.") from error


def _check_end_of_text(token: str | None, model: tokenizers.Tokenizer, name: str) -> None:
    if token is not None and model.token_to_id(token) is not None:
        return
    problem = "does not say which token ends a text" if token is None else f"has no token {token!r}"
    special = _special_tokens(model)
    listed = f" Its special tokens include: {' '.join(special[:8])}" if special else ""
    raise MorphtokError(f"{name}: {problem}. Name the one to use with --eos-token.{listed}")
