"""Turn a source (a file, folder, glob or URL) into files, setting aside those that are not data."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from morphtok_core import storage
from morphtok_core.corpus.folders import Tree, find_passed_over
from morphtok_core.corpus.identity import file_info, identify
from morphtok_core.corpus.splits import InputFile
from morphtok_core.errors import MorphtokError
from morphtok_core.storage.overlap import path_within

# Every folder that a job writes holds this file, so an output inside the input is never read.
_OUTPUT_MARKER = ".morphtok"
# Like Spark, take `_key=value` for a partition.
_HIDDEN = re.compile(r"(^|/)(\.|_(?![^/]*=[^/]*/))")
_NOT_DATA = {
    "a checksum file": re.compile(r"(.*[._-])?((md5|sha\d+)(sums?)?|checksums?|crc)(\.txt)?"),
    "documentation": re.compile(
        r"(readme|licen[cs]e|copying|notice|changelog|l[eé]ame|leeme)(([._-]\w+)?\.(md|txt|rst))?"
    ),
    "an unfinished download or a backup": re.compile(
        r".*(\.(part|crdownload|incomplete|tmp|aria2|bak|lock)|~)"
    ),
    "written by a file manager or editor": re.compile(r"thumbs\.db|desktop\.ini|~\$.*"),
    "a description of the data set": re.compile(r"dataset_(infos?|dict)\.json"),
    "a list of Common Crawl's files": re.compile(r"(warc|wet|wat)\.paths(\.gz)?"),
}

PassedOver = list[tuple[str, str]]
_Entries = dict[str, dict[str, Any]]  # fsspec's details, by path.


def list_source(
    number: int, source: str, exclude: str | None, *, for_training: bool = True
) -> tuple[list[InputFile], PassedOver]:
    """Return the source's files in order of path, and the others with the reason."""
    storage.check_reachable(source)
    filesystem, root = storage.locate(source)
    info, pattern = file_info(source), ""
    if info and info["type"] != "directory":
        name = storage.redact(source).partition("::")[0].rstrip("/").rpartition("/")[2]
        return [identify(number, name, storage.absolute(source), info)], []
    if info:
        found = _walk(source, filesystem, root)
    elif glob.has_magic(root):
        whole = root
        root, matches = storage.retrying(source, lambda: _glob(source, filesystem, whole))
        found, pattern = {}, whole.removeprefix(root)
        for path, entry in matches.items():
            is_folder = entry["type"] == "directory"
            found |= _walk(source, filesystem, path) if is_folder else {path: entry}
    else:
        raise MorphtokError(f"--input {storage.redact(source)}: no such file or folder.")

    tree, marker = Tree(source, root, pattern, found), f"/{_OUTPUT_MARKER}"
    outputs = tuple(path.removesuffix(_OUTPUT_MARKER) for path in found if path.endswith(marker))
    within = exclude and path_within(exclude, tree.url(root))  # It may be reached by a link.
    own = (f"{posixpath.normpath(f'{root}/{within}')}/",) if within else ()
    others, outputs = [out for out in outputs if out not in own], outputs + own
    paths = [path for path in sorted(found) if not (path.startswith(outputs) or path.endswith("/"))]
    relative = {path: path.removeprefix(root).lstrip("/") for path in paths}
    reasons = {path: reason for path in paths if (reason := why_not_data(relative[path]))}
    if for_training:  # Otherwise an evaluation split is just what is wanted.
        reasons |= find_passed_over(tree, (path for path in paths if path not in reasons))
    files = [
        identify(number, relative[path], tree.url(path), found[path])
        for path in paths
        if path not in reasons
    ]
    reasons |= {out.rstrip("/"): "an output of morphtok, with all that it holds" for out in others}
    return files, [(storage.redact(tree.url(path)), reasons[path]) for path in sorted(reasons)]


def why_not_data(path: str) -> str | None:
    if _HIDDEN.search(path):
        return "hidden"
    if ".incomplete/" in path:
        return "an unfinished download or a backup"
    name = path.rpartition("/")[2].lower()
    return next((why for why, names in _NOT_DATA.items() if names.fullmatch(name)), None)


def _glob(source: str, filesystem: Any, pattern: str) -> tuple[str, _Entries]:
    """Return the folder in which the pattern begins, and what it matches."""
    if not storage.is_local(source):
        root = re.split(r"[*?[]", pattern)[0].rpartition("/")[0]
        return root, filesystem.glob(pattern, detail=True)
    # A folder that exists is meant literally, brackets and all.
    folder = next(parent for parent in Path(pattern).parents if parent.is_dir())
    rest = str(Path(pattern).relative_to(folder))
    # Unlike fsspec's glob, this one follows links, of which a Hugging Face cache is made.
    names = glob.glob(rest, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
    paths = [folder / name for name in names]
    return str(folder), {str(p): {"type": "directory" if p.is_dir() else "file"} for p in paths}


def _walk(source: str, filesystem: Any, folder: str) -> _Entries:
    if storage.is_local(source):
        return storage.retrying(source, lambda: {path: {} for path in _local_files(folder)})
    return dict(storage.retrying(source, lambda: filesystem.find(folder, detail=True)))


def _local_files(folder: str, ancestors: tuple[str, ...] = ()) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in ancestors:
        return
    for entry in list(os.scandir(folder)):
        if entry.is_dir() and not entry.name.startswith("."):
            yield from _local_files(entry.path, (*ancestors, real))
        else:
            yield entry.path
