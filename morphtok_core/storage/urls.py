"""Paths and URLs as text. Nothing here reads or writes."""

import os
import re

Location = str | os.PathLike[str]

# Hadoop and Databricks write hdfs:/x, which must not be taken for a folder named `hdfs:`.
_ONE_SLASH = re.compile(r"[A-Za-z][A-Za-z0-9+]+:/(?!/)")
_WITHOUT_HOST = re.compile(r"(^|::)(file|hdfs|dbfs):/(?!/)")
_BEFORE_AT = re.compile(r"(?<![\w+])(?P<scheme>[\w+]+)://(?P<name>[^/\s]*)@")
# In these, a name before the `@` is a container, a bucket or a repository, and not a login.
_NO_LOGIN = {"abfs", "abfss", "az", "hf", "oci", "wasb", "wasbs"}
_QUERY = re.compile(r"(https?://[^\s?'\"]*)\?[^\s'\"]*")
# Elsewhere a `?` may be a glob's, so only a query with Azure's signature counts.
_SIGNED_QUERY = re.compile(r"(://[^\s?'\"]*)\?([^\s'\"]*&)?sig=[^\s'\"]*")


def is_local(url: Location) -> bool:
    text = spelt_out(url)
    return "://" not in text.removeprefix("file://") and not _ONE_SLASH.match(text)


def is_s3(url: Location) -> bool:
    return str(url).startswith(("s3://", "s3a://"))


def has_exclusive_create(url: Location) -> bool:
    """Whether the store's client can create a file only if it is absent, in one request."""
    return str(url).partition("://")[0] in {"s3", "s3a", "gs", "gcs", "abfs", "abfss", "az"}


def absolute(url: Location) -> str:
    """Return a form of `url` that means the same to an executor, whatever its working folder."""
    if is_local(url):  # pathlib would cost more than reading a small file
        path = os.path.expanduser(spelt_out(url).removeprefix("file://"))  # noqa: PTH111
        return os.path.abspath(path)  # noqa: PTH100
    return spelt_out(url).rstrip("/")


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


def spelt_out(url: Location) -> str:
    """Turn `hdfs:/x` into `hdfs:///x`, which is how fsspec spells it."""
    return _WITHOUT_HOST.sub(r"\1\2:///", str(url))


def _without_login(match: re.Match[str]) -> str:
    is_login = match["scheme"].lower() not in _NO_LOGIN or ":" in match["name"]
    return f"{match['scheme']}://" if is_login else match[0]
