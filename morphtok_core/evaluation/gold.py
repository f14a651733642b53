"""The evaluation sets of the Spanish paper, and UniMorph's verb forms, read as published."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.languages.spanish import DATA
from morphtok_core.languages.spanish.affixes import Affixes
from morphtok_core.languages.spanish.lexicon import is_infinitive
from morphtok_core.textfiles import read_text

_SEGMENTATIONS = TypeAdapter(list[tuple[str, dict[str, list[str]]]])
_MORPHEMES = TypeAdapter(dict[str, list[str]])
_PAIRS = TypeAdapter(dict[str, list[tuple[str, str]]])
_LAYOUTS = (
    "[[word, {category: pieces}], ...], {type: [morpheme, ...]}, {type: [[word, morpheme], ...]}, "
    "or rows of an infinitive and a form, separated by a tab"
)


@dataclass
class Gold:
    """Morphemes and pairs are by type: `prefixes`, `stems`, `suffixes`, `clitics`."""

    segmentations: list[tuple[str, list[list[str]]]] = field(default_factory=list)
    morphemes: dict[str, list[str]] = field(default_factory=dict)
    pairs: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    verb_forms: list[tuple[str, str]] = field(default_factory=list)


def read_gold(urls: Sequence[str]) -> Gold:
    """Read files and folders. Pairs that no file gives are taken from the segmented words."""
    gold = Gold()
    for url in urls:
        for file in _files(url):
            _add(gold, file)
    prefixes = set(Affixes(DATA).prefixes())
    taken: dict[str, list[tuple[str, str]]] = {}
    for word, analyses in gold.segmentations:
        for kind, morpheme in _typed(analyses[0], prefixes):
            taken.setdefault(kind, []).append((word, morpheme))
    gold.pairs = dict(sorted(taken.items())) | gold.pairs
    return gold


def _files(url: str) -> list[str]:
    fs, path = storage.locate(url)
    if not storage.retrying(url, lambda: fs.isdir(path)):
        return [url]
    names = [name for name in sorted(storage.list_files(url)) if not re.search(r"(^|/)\.", name)]
    if files := [storage.join(url, name) for name in names if name.endswith((".json", ".tsv"))]:
        return files
    raise MorphtokError(f"{storage.redact(url)}: holds no .json or .tsv file of gold data.")


def _add(gold: Gold, url: str) -> None:
    """Files are known by what they hold, whatever their names."""
    text = unicodedata.normalize("NFC", read_text(url)).strip()
    problem = f"{storage.redact(url)}: is not gold data. Expected {_LAYOUTS}."
    if not text.startswith(("[", "{")):
        for number, line in enumerate(text.split("\n"), 1):
            verb, form, *_ = (cell.strip().strip('"') for cell in f"{line}\t".split("\t"))
            if form and is_infinitive(verb.removesuffix("se")):
                gold.verb_forms.append((verb, form))
            elif line.strip() or not text:
                raise MorphtokError(f"{problem} See line {number}.")
        return
    try:
        data = json.loads(text)
        if not data:
            raise MorphtokError(problem)
        if isinstance(data, list):
            for word, analyses in _SEGMENTATIONS.validate_python(data):
                if not (word and analyses and all(analyses.values())):
                    raise MorphtokError(f"{storage.redact(url)}: `{word}` has no pieces.")
                gold.segmentations.append((word, [_bare(pieces) for pieces in analyses.values()]))
        elif re.search(r"\[\s*\[", text):
            gold.pairs |= _PAIRS.validate_python(data)
        else:
            gold.morphemes |= _MORPHEMES.validate_python(data)
    except json.JSONDecodeError as error:
        raise MorphtokError(f"{storage.redact(url)}: is not valid JSON: {error}.") from error
    except ValidationError as error:
        raise MorphtokError(problem) from error


def _bare(pieces: list[str]) -> list[str]:
    return [piece.removeprefix("##").lower() for piece in pieces]


def _typed(pieces: list[str], prefixes: Collection[str]) -> Iterator[tuple[str, str]]:
    """The root is the first piece that is no prefix. A word of one piece gives no pair."""
    root = next((i for i, piece in enumerate(pieces) if piece not in prefixes), 0)
    for i, piece in enumerate(pieces if len(pieces) > 1 else ()):
        yield "prefixes" if i < root else "stems" if i == root else "suffixes", piece
