"""The check that a command never removes or replaces a file that it reads."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from morphtok_core import storage
from morphtok_core.errors import MorphtokError

# A local file's device and inode, which no link, mount or spelling changes; or a remote file's URL.
_Identity = tuple[int, int] | str
_Route = Callable[[Path], frozenset[_Identity]]
_SAME_SCHEME = {"s3a": "s3", "gcs": "gs", "az": "abfs", "local": "file"}


def refuse_overlap(
    reads: Mapping[str, Iterable[storage.Location | None]],
    replaces: Iterable[storage.Location],
    fix: str = "Move it, or choose another --out.",
) -> None:
    """Raise if a file or folder that is read is, or lies inside, one that will be replaced.

    `reads` is keyed by the flag that named them, and None stands for a flag that was not given.
    Globs must be expanded already. A link counts both where it is and where it leads.

    >>> refuse_overlap({"--lexicon": ["out/words.tsv"], "--index": [None]}, ["out"])
    MorphtokError: --lexicon out/words.tsv is inside out, which this command would replace. ...
    """
    replaced = {identity: url for url in replaces for identity in _identities(url)}
    route = _local_routes()
    for flag, urls in reads.items():
        for url in filter(None, urls):
            if shared := _passed_through(url, route) & replaced.keys():
                target = min((replaced[identity] for identity in shared), key=str)
                relation = "is" if _identities(url) & _identities(target) else "is inside"
                raise MorphtokError(
                    f"{flag} {storage.redact(url)} {relation} {storage.redact(target)}, which "
                    f"this command would replace. {fix}"
                )


def is_same(first: storage.Location, second: storage.Location) -> bool:
    """Whether two paths or URLs name one file or folder. A local one must exist."""
    return bool(_identities(first) & _identities(second))


def path_within(url: storage.Location, folder: storage.Location) -> str | None:
    """Return the path from `folder` down to `url`, or None if it does not lie there."""
    inner, outer = _place(url), _place(folder)
    pairs = [(Path(inner), Path(outer))]
    if isinstance(inner, Path) and isinstance(outer, Path):
        pairs.append((inner.resolve(), outer.resolve()))
    return next((str(a.relative_to(b)) for a, b in pairs if a.is_relative_to(b)), None)


def _identities(url: storage.Location) -> set[_Identity]:
    place = _place(url)
    if isinstance(place, str):
        return {place}
    return {*_inode(place, follow=False), *_inode(place, follow=True)}


def _passed_through(url: storage.Location, route: _Route) -> frozenset[_Identity]:
    """Return everything whose removal would take `url`, or a file directly in it, away."""
    place = _place(url)
    if isinstance(place, str):
        parts = place.split("/")
        return frozenset("/".join(parts[: n + 1]) for n in range(len(parts)))
    links = []
    with contextlib.suppress(OSError):  # it is not a folder
        links = [entry for entry in place.iterdir() if entry.is_symlink()]
    return route(place).union(*map(route, links))


def _local_routes() -> _Route:
    """Return a function that remembers folders, since a corpus has many files in a few."""
    followed: set[Path] = set()  # links may form a loop

    @functools.cache
    def route(path: Path) -> frozenset[_Identity]:
        found = frozenset(_inode(path, follow=False))
        with contextlib.suppress(OSError, RuntimeError):
            if path.is_symlink() and path not in followed:
                followed.add(path)
                target = path.parent / path.readlink()
                found |= route(target.parent.resolve() / target.name) | route(path.resolve())
        return found if path == path.parent else found | route(path.parent)

    return route


def _inode(path: Path, follow: bool) -> list[_Identity]:
    try:
        status = path.stat(follow_symlinks=follow)
    except OSError:
        return []
    return [(status.st_dev, status.st_ino)]


def _place(url: storage.Location) -> Path | str:
    """Return a local path, or a remote URL in one spelling."""
    # In a chain such as zip://a.jsonl::s3://bucket/a.zip, the last link holds the bytes.
    stored = str(url) if storage.is_local(url) else str(url).rpartition("::")[2]
    scheme, _, path = stored.partition("://") if "://" in stored else ("file", "", stored)
    scheme = _SAME_SCHEME.get(scheme, scheme)
    if scheme == "file":
        return Path(storage.absolute(path))
    return f"{scheme}://{path.strip('/')}"
