"""Turn a source (a file, folder, glob or URL) into files, setting aside those that are not data."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from morphtok_core import storage
from morphtok_core.corpus.splits import InputFile
from morphtok_core.errors import MorphtokError

# Every folder that a job writes holds this file, so an output inside the input is never read.
_OUTPUT_MARKER = ".morphtok"
_NOT_DATA = {
    "hidden": r"(.*/)?[._].*",
    "a checksum file": r"(.*/)?(.*[._-])?((md5|sha\d+)(sums?)?|checksums?|crc)(\.txt)?",
    "documentation": r"(.*/)?(readme|licen[cs]e|copying|notice|changelog|l[eé]ame|leeme)"
    r"(([._-]\w+)?\.(md|txt|rst))?",
    "an unfinished download or a backup": r".*(\.(part|crdownload|incomplete|tmp|aria2|bak)|~)",
    "written by a file manager or editor": r"(.*/)?(thumbs\.db|desktop\.ini|~\$.*)",
}

PassedOver = list[tuple[str, str]]
_Entries = dict[str, dict[str, Any]]  # fsspec's details, by path.


def list_source(
    number: int, source: str, exclude: str | None
) -> tuple[list[InputFile], PassedOver]:
    """Return the source's files in order of path, and the others with the reason."""
    storage.check_reachable(source)
    filesystem, root = storage.locate(source)
    info = _info(source, filesystem, root)
    if info and info["type"] != "directory":
        name = storage.redact(source).partition("::")[0].rstrip("/").rpartition("/")[2]
        return [_input_file(number, name, storage.absolute(source), info)], []
    if info:
        found = _walk(source, filesystem, root)
    elif glob.has_magic(root):
        root, matches = storage.retrying(source, lambda: _glob(source, filesystem, root))
        found = {}
        for path, entry in matches.items():
            is_folder = entry["type"] == "directory"
            found |= _walk(source, filesystem, path) if is_folder else {path: entry}
    else:
        raise MorphtokError(f"--input {storage.redact(source)}: no such file or folder.")

    outputs = tuple(p.removesuffix(_OUTPUT_MARKER) for p in found if Path(p).name == _OUTPUT_MARKER)
    if exclude and (inside := storage.locate(exclude)[1].rstrip("/") + "/").startswith(root):
        outputs += (inside,)
    files, passed_over = [], []
    for path, entry in sorted(found.items()):
        if path.startswith(outputs) or path.endswith("/"):
            continue
        relative, url = path.removeprefix(root).lstrip("/"), _url(source, path)
        reasons = (why for why, names in _NOT_DATA.items() if re.fullmatch(names, relative, re.I))
        if reason := next(reasons, None):
            passed_over.append((storage.redact(url), reason))
        else:
            files.append(_input_file(number, relative, url, entry))
    return files, passed_over


def check_unchanged(file: InputFile) -> None:
    """Refuse a file that is no longer the one that was planned."""
    info = _info(file.url, *storage.locate(file.url))
    now = info and _input_file(file.source, file.path, file.url, info)
    # Only the size: each node of a cluster may hold its own copy, with its own time.
    if not now or now.size != file.size:
        raise MorphtokError(f"{file.name}: changed or vanished after the job began. Run it again.")


def _info(url: str, filesystem: Any, path: str) -> dict[str, Any] | None:
    try:
        info: dict[str, Any] = storage.retrying(url, lambda: filesystem.info(path))
    except storage.NotFoundError:
        return None
    return info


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
        return storage.retrying(source, lambda: {str(p): {} for p in _local_files(Path(folder))})
    return dict(storage.retrying(source, lambda: filesystem.find(folder, detail=True)))


def _local_files(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:
        return
    for path in folder.iterdir():
        if path.is_dir() and not path.name.startswith("."):
            yield from _local_files(path, (*ancestors, real))
        else:
            yield path


def _url(source: str, path: str) -> str:
    if storage.is_local(source):
        return path
    outer, chain, inner = source.partition("::")
    scheme, _, rest = outer.partition("://")
    # HTTP paths are whole URLs, S3's begin with the bucket, and SFTP's leave out the host.
    if "://" not in path:
        host = rest.partition("/")[0] if path.startswith("/") and scheme != "memory" else ""
        path = f"{scheme}://{host}{path}"
    return path + chain + inner


def _input_file(number: int, path: str, url: str, info: dict[str, Any]) -> InputFile:
    if storage.is_local(url):
        status = storage.retrying(url, Path(url).stat)
        if not Path(url).is_file():
            raise MorphtokError(f"{url}: is a pipe or a device. Save its content to a file first.")
        return InputFile(number, path, url, status.st_size, str(status.st_mtime_ns))
    if info.get("size") is None:  # A web server's index page has names only.
        info = _info(url, *storage.locate(url)) or {}
    if info.get("size") is None:
        raise MorphtokError(f"{storage.redact(url)}: the server gives no size. Download it first.")
    keys = ("ETag", "etag", "blob_id", "mtime", "LastModified", "Last-Modified", "created")
    stamp = next((str(info[key]) for key in keys if info.get(key)), "")
    return InputFile(number, path, url, info["size"], stamp.strip('"'))
