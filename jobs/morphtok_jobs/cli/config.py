"""Reading settings from a TOML file and flags into a pydantic model."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from morphtok_core.errors import MorphtokError
from morphtok_core.storage import redact
from morphtok_core.textio.files import read_text

M = TypeVar("M", bound=BaseModel)
_KEY = re.compile(r"^[\w\s-]+=\s*", re.MULTILINE)
_FLAGS = {"filters": "filter", "weights": "weight"}  # a list in the file, a repeated flag
_FLAG_OR_COMMAND = re.compile(r"`[^`]*`|(?<![\w/-])--[a-z-]+")


def load_settings(model: type[M], config: str | None, flags: Mapping[str, Any]) -> M:
    """Build `model` from the file `config`, if any. Flags win; None and () mean "not given"."""
    given = {key: value for key, value in flags.items() if value is not None and value != ()}
    stored = _read_toml(config) if config else {}
    check_keys(model.model_fields, stored, config)
    try:
        return model.model_validate(stored | given)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for problem in error.errors():
            key = str(problem["loc"][0]) if problem["loc"] else ""
            flag = _flag(key)
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
            if not key:
                message = reason
            elif key in given or key in stored:
                name = flag if key in given else f"{config}: {key}"
                message = f"{name}: {reason}, not {problem['input']!r}"
            else:
                message = f"{flag} is missing. Give it, or set `{key}` in the --config file."
            problems.setdefault(key, message)
        raise MorphtokError(redact("\n".join(problems.values()))) from error


def check_keys(known: Collection[str], keys: Iterable[str], source: str | None) -> None:
    for key in keys:
        if key not in known:
            near = difflib.get_close_matches(key, known, n=1)
            hint = f"Did you mean {near[0]}?" if near else f"Known: {', '.join(known)}."
            raise MorphtokError(redact(f"{source}: unknown key {key!r}. {hint}"))


def flags_as_keys(known: Collection[str], message: str) -> str:
    """Reword a message for a caller who has no flags. A quoted command stays as it is."""
    keys = {_flag(key): f"`{key}`" for key in known}
    return _FLAG_OR_COMMAND.sub(lambda found: keys.get(found[0], found[0]), message)


def _flag(key: str) -> str:
    return "--" + _FLAGS.get(key, key).replace("_", "-")


def _read_toml(url: str) -> dict[str, Any]:
    # Text copied from a web page brings no-break spaces, which TOML allows only inside values.
    text = _KEY.sub(lambda key: key[0].replace("\xa0", " "), read_text(url))
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise MorphtokError(
            f"{redact(url)}: is not valid TOML: {error}. Write one `key = value` a line, "
            "with text in straight quotes."
        ) from error
    values: dict[str, Any] = {}
    for spelling, value in table.items():
        key = re.sub(r"[- ]", "_", spelling.strip().lower())
        if key in values:
            raise MorphtokError(f"{redact(url)}: {key} is set twice. Remove one.")
        values[key] = value
    return values
