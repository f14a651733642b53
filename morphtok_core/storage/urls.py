"""Paths and URLs as text. Nothing here reads or writes."""

import os
import re

Location = str | os.PathLike[str]

_BEFORE_AT = re.compile(r"(?<![\w+])(?P<scheme>[\w+]+)://(?P<name>[^/\s]*)@")
# In these, a name before the `@` is a container, a bucket or a repository, and not a login.
_NO_LOGIN = {"abfs", "abfss", "az", "hf", "oci", "wasb", "wasbs"}
_QUERY = re.compile(r"(https?://[^\s?'\"]*)\?[^\s'\"]*")
# Elsewhere a `?` may be a glob's, so only a query with Azure's signature counts.
_SIGNED_QUERY = re.compile(r"(://[^\s?'\"]*)\?([^\s'\"]*&)?sig=[^\s'\"]*")


def is_local(url: Location) -> bool:
    return "://" not in str(url).removeprefix("file://")


def is_s3(url: Location) -> bool:
    return str(url).startswith(("s3://", "s3a://"))


def absolute(url: Location) -> str:
    """Return a form of `url` that means the same to an executor, whatever its working folder."""
    if is_local(url):  # pathlib would cost more than reading a small file
        path = os.path.expanduser(str(url).removeprefix("file://"))  # noqa: PTH111
        return os.path.abspath(path)  # noqa: PTH100
    return str(url).rstrip("/")


def join(url: Location, *names: str) -> str:
    return "/".join([str(url).rstrip("/"), *names])


def redact(text: Location) -> str:
    """Drop the login and the query, which may be a signature, of every URL in `text`.

    >>> redact("ftp://me:secret@host/a or abfs://corpora@account.dfs.core.windows.net/a")
    'ftp://host/a or abfs://corpora@account.dfs.core.windows.net/a'
    """
    if "://" not in (text := str(text)):
        return text
    text = _BEFORE_AT.sub(_without_login, text)
    return _SIGNED_QUERY.sub(r"\1", _QUERY.sub(r"\1", text))


def _without_login(match: re.Match[str]) -> str:
    is_login = match["scheme"].lower() not in _NO_LOGIN or ":" in match["name"]
    return f"{match['scheme']}://" if is_login else match[0]
