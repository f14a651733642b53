"""Reading settings from a TOML file and flags into a pydantic model."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from morphtok_core.errors import MorphtokError
from morphtok_core.storage import redact
from morphtok_core.textio.files import read_text

M = TypeVar("M", bound=BaseModel)
_KEY = re.compile(r"^[\w\s-]+=\s*", re.MULTILINE)
_FLAGS = {"filters": "filter", "weights": "weight"}  # a list in the file, a repeated flag


def load_settings(model: type[M], config: str | None, flags: Mapping[str, Any]) -> M:
    """Build `model` from the file `config`, if any. Flags win; None and () mean "not given"."""
    given = {key: value for key, value in flags.items() if value is not None and value != ()}
    stored = _read_toml(config) if config else {}
    for key in stored.keys() - model.model_fields.keys():
        near = difflib.get_close_matches(key, model.model_fields, n=1)
        hint = f"Did you mean {near[0]}?" if near else f"Known: {', '.join(model.model_fields)}."
        raise MorphtokError(redact(f"{config}: unknown key {key!r}. {hint}"))
    try:
        return model.model_validate(stored | given)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for problem in error.errors():
            key = str(problem["loc"][0]) if problem["loc"] else ""
            flag = "--" + _FLAGS.get(key, key).replace("_", "-")
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
            if not key:
                message = reason
            elif key in given or key in stored:
                name = flag if key in given else f"{config}: {key}"
                message = f"{name}: {reason}, not {problem['input']!r}"
            else:
                message = f"{flag} is missing. Give it as a flag, or as `{key}` in --config."
            problems.setdefault(key, message)
        raise MorphtokError(redact("\n".join(problems.values()))) from error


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
