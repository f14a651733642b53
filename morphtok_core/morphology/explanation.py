"""Why a word was cut as it was: `morphtok segment --explain`."""

import gzip
import re
from typing import NamedTuple

from morphtok_core.morphology import marks
from morphtok_core.morphology.segmenter import Segmentation


class Analysis(NamedTuple):
    marked: str
    category: str
    lemma: str
    form: str
    language: str = ""  # This and its class bit are given where an index has several.
    bit: str = ""

    def __str__(self) -> str:
        parts = self.lemma, f"{self.category} {self.form}".strip(), self.language
        return ", ".join(filter(None, parts))


class Explainer:
    def __init__(self, analyses: bytes) -> None:
        """`analyses` is a `Dictionary`'s."""
        self._rows = b"\n" + gzip.decompress(analyses)

    def analyses(self, word: str) -> list[Analysis]:
        """Every analysis of a word of the index, the chosen one first."""
        rows = re.findall(b"\n" + re.escape(word.encode()) + b"\t(.*)", self._rows)
        return [Analysis(*row.decode().split("\t")) for row in dict.fromkeys(rows)]

    def explain(self, found: Segmentation) -> dict[str, str]:
        """Return what there is to say of a segmentation, under headings."""
        if found.source == "fallback":
            return {"source": f"fallback: no entry or rule knows `{''.join(found.pieces)}`"}
        if not found.base:
            return {"source": "tagger: it cuts by spelling, and knows no lemma or type of piece"}
        analyses = (
            [Analysis(found.base, "", "", "")] if found.guessed else self.analyses(found.base)
        )
        if any(rule.name == "clitic" for rule in found.rules):
            analyses.sort(key=lambda analysis: analysis.category != "verb")
        if found.rules:
            own = ("", str(found.rules[-1].requires))
            analyses.sort(key=lambda analysis: analysis.bit not in own)
        chosen, *others = analyses
        types = zip(found.pieces, _types(found, chosen.marked), strict=True)
        rules = ", ".join(dict.fromkeys(rule.name for rule in found.rules))
        lines = {
            "pieces": ", ".join(f"{piece} ({name})" for piece, name in types),
            "lemma": "unknown; the base is only spelt like a word"
            if found.guessed
            else str(chosen),
            "source": f"rule ({rules}) on {found.base}" if found.rules else "index",
        }
        if others and not found.rules:
            lines["also"] = "; ".join(
                f"{' '.join(marks.with_hashes(marks.split(other.marked)))} ({other})"
                for other in others
            )
        return lines


def _types(found: Segmentation, base: str) -> list[str]:
    """A piece is of the type of the rule that cut it, unless it starts a piece of the base."""
    start, end = 0, sum(map(len, found.pieces))
    by_start = {}
    for rule in found.rules:
        if rule.side == "prefix":
            if rule.cuts:
                by_start[start] = rule.name
            start += len(rule.letters) - len(rule.restore)
        else:
            stem = end - len(rule.letters)
            cuts = (i for i in range(len(rule.letters)) if rule.cuts >> i & 1)
            by_start |= {stem + cut: rule.name for cut in cuts}
            end = stem + len(rule.restore)
    for offset, name in zip(marks.starts(marks.split(base)), marks.types(base), strict=True):
        by_start.setdefault(start + offset, name)
    return [by_start.get(offset, "root") for offset in marks.starts(found.pieces)]
