"""What a failed request means: whether waiting may cure it, and what to tell the user."""

import errno
import re

from morphtok_core.errors import MorphtokError
from morphtok_core.storage.urls import Location, is_s3, redact

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_S3_HINT = "Check AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
# By name, since each store's client has classes of its own and may not be installed.
_NETWORK_ERRORS = re.compile(
    "Connect|Timeout|Payload|Incomplete|HTTPClient|Streaming|ResponseParser"
    "|NetworkError|RemoteProtocol"  # httpx, for the hub
    "|ProxyError|ChunkedEncoding|ChecksumError"  # gcsfs, whose status 502 is a ProxyError
    "|ServiceRequest|ServiceResponse"  # Azure
)
# Timeout, conflict and too many requests; and the one server error that is a refusal.
_BUSY_STATUSES, _NOT_IMPLEMENTED = (408, 409, 429), 501
PRECONDITION_FAILED = 412


class StorageError(MorphtokError):
    """A file could not be reached, read or written."""


class NotFoundError(StorageError, FileNotFoundError):
    pass


class ChangedError(StorageError):
    """A file is no longer the one that the caller set out to read."""

    @classmethod
    def at(cls, url: Location) -> "ChangedError":
        fix = "Wait until nothing writes to it, and repeat the command."
        return cls(redact(f"{url}: was replaced while this command was using it. {fix}"))


def http_status(error: BaseException | None) -> int | None:
    """Return the HTTP status behind an error, if a server answered."""
    while error is not None:
        response = getattr(error, "response", None)
        if isinstance(response, dict):  # botocore
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        else:  # aiohttp, the clients of the hub and of Azure, or gcsfs
            status = getattr(error, "status", None) or getattr(response, "status_code", None)
            status = status or getattr(error, "code", None)
        if isinstance(status, int) and 100 <= status < 600:
            return status
        error = error.__cause__
    return None


def may_pass(error: BaseException) -> bool:
    """Tell an outage or throttling, which waiting cures, from a refusal."""
    if isinstance(error, MorphtokError):
        return False
    if status := http_status(error):
        return status in _BUSY_STATUSES or (status >= 500 and status != _NOT_IMPLEMENTED)
    return any(_NETWORK_ERRORS.search(kind.__name__) for kind in type(error).__mro__)


def reason(error: BaseException) -> str:
    return str(getattr(error, "strerror", None) or error).rstrip(".") or type(error).__name__


def explain(url: Location, error: Exception) -> StorageError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return NotFoundError(redact(f"{url}: no such file or folder"))
    if http_status(error) == PRECONDITION_FAILED:
        return ChangedError.at(url)
    if getattr(error, "errno", None) in NO_ROOM:
        hint = "Make room and repeat the command: finished work is kept."
    elif may_pass(error) and http_status(error):
        hint = "The server is busy or failing. Repeat the command later: finished work is kept."
    elif type(error).__name__ == "ProfileNotFound":
        hint = "Give every machine that profile, or unset AWS_PROFILE."
    else:
        hint = _S3_HINT if is_s3(url) else ""
    return StorageError(redact(f"{url}: {reason(error)}. {hint}").strip())
