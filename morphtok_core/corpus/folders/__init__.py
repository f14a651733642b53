"""Folders that a tool wrote, in which only some files hold the documents.

A rule looks at one folder. It yields the files that the tool itself would not read, each with the
reason, or refuses the folder. A new layout is a function and a line in `_RULES`.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable

from morphtok_core.corpus.folders import heldout, huggingface, pipelines, tables
from morphtok_core.corpus.folders.folder import Folder, Reasons, Tree

__all__ = ["Tree", "find_passed_over"]

_RULES: tuple[Callable[[Folder], Reasons], ...] = (
    huggingface.hub_cache,
    huggingface.saved_dataset,
    huggingface.saved_splits,
    huggingface.prepared_dataset,
    huggingface.prepared_versions,
    huggingface.dataset_card,
    tables.delta,
    tables.iceberg,
    tables.hudi,
    tables.paimon,
    pipelines.spark_stream,
    pipelines.spark_checkpoint,
    pipelines.datatrove,
    pipelines.annotations,
)


def find_passed_over(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    """Return why each of `paths` that holds no training documents is not read."""
    remaining, top = dict.fromkeys(paths), _top(tree.root)
    below = defaultdict(list)
    for path in remaining:
        folder = path
        while len(folder) > len(top) and "/" in folder:
            folder = folder.rpartition("/")[0]
            below[folder].append(path)
    reasons: dict[str, str] = {}
    # From the top down, so that nothing inside an old snapshot is looked at.
    for path, files in sorted(below.items()):
        start = len(path) + 1
        folder_now = Folder(tree, path, [file[start:] for file in files if file not in reasons])
        for rule in _RULES if folder_now.files else ():
            for name, reason in rule(folder_now):
                reasons.setdefault(f"{path}/{name}", reason)
    return reasons | heldout.by_name(tree, [path for path in remaining if path not in reasons])


def _top(root: str) -> str:
    """Return the table or cache of which `root` may be a part, or else `root`."""
    parent, name = posixpath.split(root)
    is_part = "=" in name or name in ("data", "snapshots")
    return _top(parent) if is_part and parent.strip("/") and "://" not in root else root
