"""Morphological quality, as in §4 of the Spanish paper. Shares are from 0 to 1."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import Any

from morphtok_core.evaluation.gold import Derivation, Gold
from morphtok_core.evaluation.subjects import Subject
from morphtok_core.languages.spanish.conjugation import Conjugator
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import Index

ERROR_TYPES = ("undersegmented", "oversegmented", "morpheme_missing", "morpheme_unused")
THEME_VOWELS = "aeiáéí"
Scores = dict[str, Any]


def score(subject: Subject, gold: Gold) -> Scores:
    """Every measure for which there is gold data."""
    scores: Scores = {}
    if gold.morphemes:
        scores["relevance"] = relevance(subject, gold.morphemes)
    if gold.pairs:
        pairs = gold.pairs.items()
        scores["coherence"] = {kind: coherence(subject, rows) for kind, rows in pairs if rows}
    if gold.segmentations:
        scores |= accuracy(subject, gold.segmentations)
    if gold.derivations:
        scores["derivations"] = derivations(subject, gold.derivations)
    return scores


def relevance(subject: Subject, morphemes: dict[str, list[str]]) -> Scores:
    """Table 4: the share of real morphemes that the vocabulary holds."""

    def held(kind: str, morpheme: str) -> bool:
        # A root is listed bare, but one that always follows a prefix is only ever `##plor`.
        names = {morpheme, "##" + morpheme} if kind == "stems" else {morpheme}
        return not names.isdisjoint(subject.vocabulary)

    hits = {kind: [held(kind, name) for name in names] for kind, names in morphemes.items()}
    hits["total"] = [hit for found in hits.values() for hit in found]
    return {kind: sum(found) / len(found) for kind, found in hits.items() if found}


def root_ceiling(index: Index, roots: list[str]) -> float:
    """The share of roots that begin a word of the index: the most that any cuts could find."""
    words = sorted(index.words()) or [""]
    following = (words[min(bisect_left(words, root), len(words) - 1)] for root in roots)
    return sum(map(str.startswith, following, roots)) / len(roots)


def coherence(subject: Subject, pairs: list[tuple[str, str]]) -> Scores:
    """Table 5: how often a word's morpheme is a token of its own."""
    outcomes = Counter({"one_token": 0, "own_token": 0, "split": 0})
    for word, morpheme in pairs:
        pieces = subject.cut(word)
        own = marks.fold(morpheme.removeprefix("##")) in pieces
        outcomes["one_token" if len(pieces) == 1 else "own_token" if own else "split"] += 1
    return {outcome: count / len(pairs) for outcome, count in outcomes.items()}


def accuracy(subject: Subject, words: list[tuple[str, list[list[str]]]]) -> Scores:
    """Tables 6 to 9. Any listed analysis counts, and cuts are scored against the nearest."""
    subject.cut(words[0][0])  # Compiling and loading are not timed.
    start = time.perf_counter()
    results = [subject.cut(word) for word, _ in words]
    seconds = time.perf_counter() - start
    agreed = made = wanted = 0
    errors: dict[str, list[dict[str, Any]]] = {name: [] for name in ERROR_TYPES}
    for (word, analyses), pieces in zip(words, results, strict=True):
        cuts = set(marks.starts(pieces)[1:])
        nearest = min(analyses, key=lambda gold: len(cuts ^ set(marks.starts(gold)[1:])))
        agreed += len(cuts & set(marks.starts(nearest)))
        made += len(cuts)
        wanted += len(nearest) - 1
        if pieces not in analyses:
            kind = _error_type(pieces, nearest, subject.vocabulary)
            errors[kind].append({"word": word, "pieces": pieces, "gold": nearest})
    return {
        "words": len(words),
        "accuracy": 1 - sum(map(len, errors.values())) / len(words),
        "boundaries": {
            "precision": agreed / max(made, 1),
            "recall": agreed / max(wanted, 1),
            "f1": 2 * agreed / max(made + wanted, 1),
        },
        "seconds": seconds,
        "errors": errors,
    }


def _error_type(pieces: list[str], gold: list[str], vocabulary: frozenset[str]) -> str:
    under, over, missing, unused = ERROR_TYPES
    if len(pieces) == 1:
        return under
    if len(gold) == 1:
        return over
    return unused if vocabulary.issuperset(marks.with_hashes(gold)) else missing


def derivations(subject: Subject, rows: Sequence[Derivation]) -> Scores:
    """How often a word is cut at its affix. A word spelt out letter by letter is not."""
    spelt_out = 0
    errors = []
    for row in rows:
        pieces = subject.cut(row.word)
        is_spelt = len(pieces) == len(row.word)
        spelt_out += is_spelt
        if is_spelt or _affix_edges(row).isdisjoint(marks.starts(pieces)[1:]):
            errors.append({**row._asdict(), "pieces": pieces})
    return {
        "words": len(rows),
        "affix_cut": 1 - len(errors) / len(rows),
        "spelt_out": spelt_out / len(rows),
        "errors": errors,
    }


def _affix_edges(row: Derivation) -> set[int]:
    """A theme vowel may be on either side of a suffix's cut: `lav-ador` or `lava-dor`."""
    if row.side == "prefix":
        return {len(row.affix)}
    edge = len(row.word) - len(row.affix)
    edges = {edge}
    if row.word[edge - 1] in THEME_VOWELS:
        edges.add(edge - 1)
    if row.word[edge] in THEME_VOWELS:
        edges.add(edge + 1)
    return edges


def conjugation(rows: Sequence[tuple[str, str]]) -> Scores:
    """The share of one-word verb forms that the conjugator makes from the infinitive alone."""
    conjugator = Conjugator()
    paradigms = {
        verb: set(marks.spell(" ".join(conjugator.conjugate(verb.removesuffix("se")))).split())
        for verb in {verb for verb, _ in rows}
    }
    made = [form in paradigms[verb] for verb, form in rows if " " not in form]
    return {"forms": len(made), "produced": sum(made) / max(len(made), 1)}
