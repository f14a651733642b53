"""Evaluation splits, known by the names of their files and folders."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from morphtok_core.corpus.folders.folder import Tree

REASON = "an evaluation split, which is read only if --input names it"

_TRAINING = {"train", "training"}
_EVALUATION = {
    *("test", "testing", "validation", "valid", "val", "dev", "development", "devtest"),
    *("eval", "evaluation", "holdout", "heldout"),
}
_EVERYDAY = {"development", "testing", "evaluation"}  # As in `software_testing` and `software`.
_ALONE = _EVALUATION - {"development"}  # Names that need no training split beside them.
# Words that published splits add to their names, as in `validation_mismatched` and `dev-clean`.
_QUALIFIERS = {
    *("set", "data", "split", "part", "shard", "chunk", "of", "full", "small", "mini", "a", "b"),
    *("matched", "mismatched", "seen", "unseen", "clean", "other", "easy", "hard", "r", "v"),
    *("public", "private", "gold", "iid", "ood", "sft", "gen", "prefs"),
}
_DATA_SUFFIXES = r"parquet|pq|arrow|feather|jsonl|ndjson|csv|tsv|txt|gz|zst|zstd|bz2|xz"
_SUFFIXES = re.compile(rf"(\.({_DATA_SUFFIXES}|json|snappy|raw))+$")
_SHARD = re.compile(r"\d+[-_]of[-_]\d+")
_HASH = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){2,}")


def is_unasked(split: str, tree: Tree) -> bool:
    """Whether what is known to be a split's name is for evaluation, and no glob asks for it."""
    words = set(_words(split))
    return bool(words & _EVALUATION) and not words & {*_TRAINING, *_words(tree.pattern)}


def by_name(tree: Tree, paths: Sequence[str]) -> dict[str, str]:
    """Return the files that the names below the source's root show to be evaluation splits."""
    entries: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        parts = path.removeprefix(tree.root).strip("/").lower().split("/")
        for depth, name in enumerate(parts):
            entries["/".join(parts[:depth])][name].append(path)
    certain, likely, splits = set(), set(), set()
    for siblings in entries.values():
        suspects = [name for name in siblings if _may_be_split(name) and is_unasked(name, tree)]
        patterns = {_pattern(name) for name in siblings} if suspects else set()
        for name in suspects:
            if _is_split(name, patterns):
                certain.update(siblings[name])
            elif (plain := _SUFFIXES.sub("", name).removeprefix("split=")) in _ALONE:
                likely.update(siblings[name])
                splits.add(plain)
    # A folder that holds only `test.jsonl` is what someone tries a program with.
    others = (path for path in paths if path not in likely)
    suffixes = "|".join({_DATA_SUFFIXES, *(re.escape(p.rpartition(".")[2]) for p in likely)})
    if len(splits) > 1 or any(re.search(rf"(?i)(\.({suffixes})|/[^./]*\d)$", p) for p in others):
        certain |= likely
    return dict.fromkeys(certain, REASON)


def _may_be_split(name: str) -> bool:
    return re.search("test|val|dev|hold|held", name) is not None  # Quicker than `_words`.


def _words(name: str) -> list[str]:
    name = _HASH.sub("", _SUFFIXES.sub("", name.lower()))
    name = re.sub(r"(?<=h[eo]ld)[-_ ](?=out)", "", name)
    name = re.sub(r"(?<![a-z])(train|test|dev|val|eval)(set|data)", r"\1 \2", name)
    return re.findall(r"[^\W\d_]+", name)


def _pattern(name: str) -> tuple[str, ...]:
    """Return the words that matter: `wiki.training-01.jsonl` gives `wiki` and `train`."""
    return tuple("train" if w in _TRAINING else w for w in _words(name) if w not in _QUALIFIERS)


def _is_split(name: str, siblings: Collection[tuple[str, ...]]) -> bool:
    """Tell `wiki_test` beside `wiki_train` from `blood_test` beside `night_train`."""
    pattern = _pattern(name)
    rest = tuple(word for word in pattern if word not in _EVALUATION)
    as_training = tuple("train" if word in _EVALUATION else word for word in pattern)
    has_training = any("train" in sibling for sibling in siblings)
    if _SHARD.search(name) and (has_training or not rest):
        return True
    # mC4 and others leave the training split's name bare: `c4-es` and `c4-es-validation`.
    beside_bare = rest in siblings and not _EVERYDAY.intersection(pattern)
    return as_training in siblings or (beside_bare if rest else has_training)
