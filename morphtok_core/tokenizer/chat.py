"""Chat templates: ours, a user's own, and either of them for a server that has only plain Jinja."""

import hashlib
import re
from importlib import resources

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.textio.files import read_text

TEMPLATE = "chat_template.jinja"
# The SHA-256 of the template of release 0.2.0, which dropped reasoning and tools.
_OUTDATED = {"1d7cb5c2f93d8c22eeab79120eca6e7ce51f19634eb2b78c67a24061090c99b0"}
# transformers' own tag, which marks what the loss covers.
_GENERATION = re.compile(r"(\{%[-+]?\s*)(end)?generation(?=\s*[-+]?%\})")


def default_template() -> str:
    return resources.files(__package__).joinpath(TEMPLATE).read_text("utf-8")


def is_outdated(template: bytes) -> bool:
    """Whether an earlier release wrote it, and nobody has changed it."""
    return hashlib.sha256(template).hexdigest() in _OUTDATED


def in_plain_jinja(template: str) -> str:
    """A test that always holds takes the tag's place, so the whitespace around it stays."""
    return _GENERATION.sub(lambda tag: tag[1] + ("endif" if tag[2] else "if true"), template)


def read_template(url: str) -> str:
    """Read a user's template, and refuse now what would fail only after pretraining."""
    name, template = storage.redact(url), read_text(url)
    if re.match(r'\s*\{\s*"', template):
        raise MorphtokError(f"{name}: is JSON. Save the text of its template as a file of its own.")
    check_template(template, name)
    if "messages" not in template:
        raise MorphtokError(f"{name}: is not a chat template, since it never uses `messages`.")
    return template


def check_template(template: str, name: str) -> None:
    import jinja2  # Deferred: loading a tokenizer should not wait for it.

    try:
        environment = jinja2.Environment(extensions=["jinja2.ext.loopcontrols"])
        environment.compile(in_plain_jinja(template))
    except jinja2.TemplateSyntaxError as error:
        hint = " Here `generation` counts as an `if`." * bool(_GENERATION.search(template))
        cause = f"{error.message}{hint if 'endif' in str(error) else ''}"
        raise MorphtokError(f"{name}, line {error.lineno}: is not Jinja: {cause}") from error
