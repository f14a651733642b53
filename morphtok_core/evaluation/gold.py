"""Gold data: the Spanish paper's JSON files, and tables of cuts, affixes and verb forms."""

import json
import logging
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.languages.spanish import DATA
from morphtok_core.languages.spanish.affixes import Affixes
from morphtok_core.languages.spanish.lexicon import is_infinitive
from morphtok_core.morphology import marks
from morphtok_core.textio.files import read_text
from morphtok_core.textio.tables import read_table

_SEGMENTATIONS = TypeAdapter(list[tuple[str, dict[str, list[str]]]])
_MORPHEMES = TypeAdapter(dict[str, list[str]])
_PAIRS = TypeAdapter(dict[str, list[tuple[str, str]]])
_LAYOUTS = (
    "[[word, {category: pieces}], ...], {type: [morpheme, ...]}, {type: [[word, morpheme], ...]}, "
    "or rows of one kind, with no header: a word and its pieces (`un-kind-ly`); a word, an affix "
    "of it and `prefix` or `suffix`; or an infinitive and a form"
)
_OTHER_TABLE = re.compile(r".*\.(JSON|TSV|(?i:csv|tab|txt))")

_log = logging.getLogger(__name__)


class Derivation(NamedTuple):
    """A word of which one affix is known. Its other cuts are not."""

    word: str
    affix: str
    side: str  # `prefix` or `suffix`.


@dataclass
class Gold:
    """Morphemes and pairs are by type: `prefixes`, `stems`, `suffixes`, `clitics`."""

    segmentations: list[tuple[str, list[list[str]]]] = field(default_factory=list)
    morphemes: dict[str, list[str]] = field(default_factory=dict)
    pairs: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    verb_forms: list[tuple[str, str]] = field(default_factory=list)
    derivations: list[Derivation] = field(default_factory=list)


def read_gold(urls: Sequence[str]) -> Gold:
    """Read files and folders. Files are known by what they hold, whatever their names.

    Pairs that no file gives are taken from the words in the paper's layout, which are Spanish.
    """
    gold = Gold()
    tabled: list[tuple[str, list[list[str]]]] = []
    for file in (file for url in urls for file in _files(url)):
        text = unicodedata.normalize("NFC", read_text(file))
        if text.lstrip().startswith(("[", "{")):
            _add_json(gold, file, text)
        else:
            table = _read_table(file)
            tabled += table.segmentations
            gold.derivations += table.derivations
            gold.verb_forms += table.verb_forms
    if tabled and gold.segmentations:
        _log.warning(
            "%s words from tables and %s from JSON are scored together. "
            "If their languages differ, evaluate one file at a time.",
            f"{len(tabled):,}",
            f"{len(gold.segmentations):,}",
        )
    prefixes = set(Affixes(DATA).prefixes())
    taken: dict[str, list[tuple[str, str]]] = {}
    for word, analyses in gold.segmentations:
        for kind, morpheme in _typed(analyses[0], prefixes):
            taken.setdefault(kind, []).append((word, morpheme))
    gold.pairs = dict(sorted(taken.items())) | gold.pairs
    gold.segmentations += tabled
    return gold


def _files(url: str) -> list[str]:
    fs, path = storage.locate(url)
    if not storage.retrying(url, lambda: fs.isdir(path)):
        return [url]
    names = [name for name in sorted(storage.list_files(url)) if not re.search(r"(^|/)\.", name)]
    if files := [storage.join(url, name) for name in names if name.endswith((".json", ".tsv"))]:
        if others := [name for name in names if _OTHER_TABLE.fullmatch(name)]:
            _log.warning(
                "%s: only a folder's .json and .tsv files are scored. Give any other by name: %s.",
                *(storage.redact(url), ", ".join(others)),
            )
        return files
    raise MorphtokError(f"{storage.redact(url)}: holds no .json or .tsv file of gold data.")


def _not_gold(url: str) -> str:
    return f"{storage.redact(url)}: is not gold data. Expected {_LAYOUTS}."


def _read_table(url: str) -> Gold:
    """The kind of row that fits most lines is the table's, and every line must fit it."""
    rows = {line: [*cells, "", ""][:3] for line, cells in read_table(url, lambda _: False).rows}
    if not rows:
        raise MorphtokError(_not_gold(url))
    fits = max(
        (_is_verb_form, _is_segmentation, _is_derivation),
        key=lambda fits: sum(fits(*cells) for cells in rows.values()),
    )
    for number, cells in rows.items():
        if not fits(*cells):
            raise MorphtokError(f"{_not_gold(url)} See line {number}.")
    if fits is _is_verb_form:
        return Gold(verb_forms=[(verb, form) for verb, form, _ in rows.values()])
    lowered = [[marks.fold(cell) for cell in cells] for cells in rows.values()]
    if fits is _is_derivation:
        return Gold(derivations=[Derivation(*cells) for cells in lowered])
    return Gold(segmentations=[(word, [pieces.split("-")]) for word, pieces, _ in lowered])


def _is_verb_form(verb: str, form: str, features: str) -> bool:
    letters = form.replace(" ", "")
    is_cut = letters == verb != form or features.lower() in ("prefix", "suffix")
    return letters.isalpha() and is_infinitive(verb.removesuffix("se")) and not is_cut


def _is_segmentation(word: str, pieces: str, _: str) -> bool:
    return all(pieces.split("-")) and marks.fold(pieces.replace("-", "")) == marks.fold(word)


def _is_derivation(word: str, affix: str, side: str) -> bool:
    word = marks.fold(word)
    holds = {"prefix": word.startswith, "suffix": word.endswith}
    side = side.lower()
    return side in holds and 0 < len(affix) < len(word) and holds[side](marks.fold(affix))


def _add_json(gold: Gold, url: str, text: str) -> None:
    problem = _not_gold(url)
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
            for kind, pairs in _PAIRS.validate_python(data).items():
                gold.pairs.setdefault(kind, []).extend(pairs)
        else:
            for kind, morphemes in _MORPHEMES.validate_python(data).items():
                gold.morphemes.setdefault(kind, []).extend(morphemes)
    except json.JSONDecodeError as error:
        raise MorphtokError(f"{storage.redact(url)}: is not valid JSON: {error}.") from error
    except ValidationError as error:
        raise MorphtokError(problem) from error


def _bare(pieces: list[str]) -> list[str]:
    return [marks.fold(piece.removeprefix("##")) for piece in pieces]


def _typed(pieces: list[str], prefixes: Collection[str]) -> Iterator[tuple[str, str]]:
    """The root is the first piece that is no prefix. A word of one piece gives no pair."""
    root = next((i for i, piece in enumerate(pieces) if piece not in prefixes), 0)
    for i, piece in enumerate(pieces if len(pieces) > 1 else ()):
        yield "prefixes" if i < root else "stems" if i == root else "suffixes", piece
