"""What Hugging Face's `datasets` and `huggingface_hub` save, cache and publish."""

import re
from collections import defaultdict
from typing import Any

from fsspec.utils import glob_translate

from morphtok_core import storage
from morphtok_core.corpus.folders import heldout
from morphtok_core.corpus.folders.folder import Folder, Reasons

_INFO = "dataset_info.json"
# `load_dataset` prepares a data set in NAME/CONFIGURATION/VERSION/FINGERPRINT.
_PREPARED = re.compile(r"([^/]+/)?\d+\.\d+\.\d+/[0-9a-f]{16,}|[0-9a-f]{16,}")


def hub_cache(folder: Folder) -> Reasons:
    """Each file is there as a blob, and as a link in every revision that was downloaded."""
    if "snapshots" not in folder.names or not folder.names & {"blobs", "refs"}:
        return
    revisions = folder.names_in("snapshots")
    if folder.holds("refs/main"):
        main = storage.read_bytes(folder.url("refs/main")).decode(errors="replace").strip()
        revisions = revisions & {main} or revisions
    if len(revisions) != 1:
        raise folder.refusal(
            f"is a Hugging Face hub cache with {len(revisions)} revisions, none of them `main`. "
            "Give --input the folder under snapshots/ that you mean."
        )
    (revision,) = revisions
    reason = f"part of a Hugging Face hub cache, of which snapshots/{revision} is read"
    yield from ((f, reason) for f in folder.files if not f.startswith(f"snapshots/{revision}/"))


def saved_dataset(folder: Folder) -> Reasons:
    """`save_to_disk` lists its files, and `map`, `filter` and `shuffle` add others beside them."""
    state = folder.read_json("state.json")
    if not isinstance(listed := state.get("_data_files"), list):
        return
    names = {entry.get("filename") if isinstance(entry, dict) else entry for entry in listed}
    if missing := sorted(map(str, names - folder.names)):
        raise folder.refusal(
            f"is a saved Hugging Face data set that lacks {missing[0]}, which its state.json "
            "lists. Copy it again."
        )
    if state.get("_indices_data_files"):
        raise folder.refusal(
            "is a saved Hugging Face data set of which an index selects rows. "
            "Call flatten_indices() on it and save it again."
        )
    yield from folder.under(["state.json"], "a description of the data set")
    reason = "not among the files that the saved data set's state.json lists"
    yield from ((file, reason) for file in folder.files if "/" not in file and file not in names)


def saved_splits(folder: Folder) -> Reasons:
    """A saved `DatasetDict` has a folder for each split, and keeps those of earlier saves."""
    if not isinstance(splits := folder.read_json("dataset_dict.json").get("splits"), list):
        return
    reason = "not among the splits that the saved data set's dataset_dict.json lists"
    yield from folder.under(folder.names - set(map(str, splits)), reason)
    evaluation = (split for split in splits if heldout.is_unasked(str(split), folder.tree))
    yield from folder.under(evaluation, heldout.REASON)


def prepared_dataset(folder: Folder) -> Reasons:
    """The cache of `load_dataset` has a file a split, and one more for each `map`."""
    if _INFO not in folder.names or "state.json" in folder.names:
        return
    splits = sorted(map(str, folder.read_json(_INFO).get("splits") or ()), key=len, reverse=True)
    for file in folder.files:
        stem = re.sub(r"(-\d+-of-\d+)?\.arrow$", "", file)
        split = next((split for split in splits if stem.endswith(f"-{split}")), "")
        if re.fullmatch(r"cache-[^/]+\.arrow|tmp\w{8}", file):
            yield file, "a result of map, filter or shuffle that Hugging Face datasets cached"
        elif heldout.is_unasked(split, folder.tree):
            yield file, heldout.REASON


def prepared_versions(folder: Folder) -> Reasons:
    """That cache also keeps the downloads, and every version of a data set that it prepared."""
    prepared = {file.rpartition("/")[0] for file in folder.files if file.endswith(".arrow")}
    versions = defaultdict(list)
    for path in sorted(filter(_PREPARED.fullmatch, prepared)):
        if info := folder.read_json(f"{path}/{_INFO}"):
            versions[str(info.get("config_name"))].append(path)
    for paths in versions.values():
        if len(paths) > 1:
            raise folder.refusal(
                f"is a Hugging Face datasets cache with {len(paths)} versions of one data set, "
                f"such as {paths[0]} and {paths[1]}. Give --input the folder of each that you mean."
            )
    if any(_PREPARED.fullmatch(path.partition("/")[2]) for path in prepared):
        reason = "a download from which Hugging Face datasets prepared the Arrow files"
        yield from folder.under(["downloads"], reason)


def dataset_card(folder: Folder) -> Reasons:
    """A repository's README may say which files make up each configuration and split."""
    is_whole = not folder.tree.pattern and folder.path.startswith(folder.tree.root)
    if "README.md" not in folder.names or not is_whole:
        return
    default: set[str] = set()
    training: set[str] = set()
    evaluation: set[str] = set()
    for config in _configurations(folder):
        for split, pattern in _data_files(config):
            files = set(filter(re.compile(glob_translate(pattern)).match, folder.files))
            if heldout.is_unasked(split, folder.tree):
                evaluation |= files
                continue
            training |= files
            if config.get("default") or config.get("config_name") == "default":
                default |= files
    yield from ((file, heldout.REASON) for file in evaluation - training)
    # Samples and subsets repeat the default's documents.
    reason = "outside the default configuration in README.md, so read only if --input names it"
    yield from ((file, reason) for file in (training - default if default else ()))


def _configurations(folder: Folder) -> list[dict[str, Any]]:
    text = storage.read_bytes(folder.url("README.md")).decode("utf-8-sig", "replace")
    header = re.match(r"(?s)\s*---\s*\n(.*?)\n---", text)
    if not header or "configs:" not in header[1]:
        return []
    import yaml

    try:
        return [config for config in yaml.safe_load(header[1])["configs"] if config.keys()]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError):
        return []  # The hub would have rejected it, so it is someone's own README.


def _data_files(config: dict[str, Any]) -> list[tuple[str, str]]:
    """Return each split with each of its globs."""
    folder = f"{config['data_dir']}/" if config.get("data_dir") else ""
    entries = config.get("data_files") or "**"
    pairs = []
    for entry in entries if isinstance(entries, list) else [entries]:
        entry = entry if isinstance(entry, dict) else {"split": "train", "path": entry}
        paths = entry.get("path")
        for path in paths if isinstance(paths, list) else [paths]:
            # fsspec takes `**` only as a whole name.
            pattern = re.sub(r"(?<=[^/])\*\*|\*\*(?=[^/])", "*", f"{folder}{path}")
            pairs.append((str(entry.get("split")), pattern.removeprefix("./")))
    return pairs
