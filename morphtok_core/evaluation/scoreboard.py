"""The results of `morphtok evaluate` as text, with a column for each tokenizer."""

from collections.abc import Iterator

from morphtok_core.evaluation.morphology import Scores
from morphtok_core.morphology.marks import with_hashes
from morphtok_core.textio.layout import format_table


def format_results(results: Scores, *, with_errors: bool) -> str:
    subjects: dict[str, Scores] = results["tokenizers"]
    columns = {name: dict(_cells(scores)) for name, scores in subjects.items()}
    lines = []
    if labels := list(next(iter(columns.values()))):
        rows = [
            {"": label} | {name: cells[label] for name, cells in columns.items()}
            for label in labels
        ]
        lines.append(format_table(rows))
    if "root_ceiling" in results:
        lines.append(f"Roots that begin a word of the lexicon: {results['root_ceiling']:.1%}")
    if verbs := results.get("conjugation"):
        lines.append(f"Conjugator: {verbs['produced']:.2%} of {verbs['forms']:,} one-word forms")
    if shares := dict(results.get("running_words", {})):
        words = shares.pop("words")
        parts = ", ".join(f"{source} {share:.2%}" for source, share in shares.items())
        lines.append(f"Of {words:,} running words: {parts}")
    if with_errors:
        for name, scores in subjects.items():
            lines += _errors(name, scores)
    return "\n".join(lines)


def _cells(scores: Scores) -> Iterator[tuple[str, str]]:
    for kind, share in scores.get("relevance", {}).items():
        yield f"Relevance, {kind}", f"{share:.1%}"
    for kind, outcomes in scores.get("coherence", {}).items():
        for outcome, share in outcomes.items():
            yield f"Coherence, {kind}: {outcome.replace('_', ' ')}", f"{share:.1%}"
    if "accuracy" in scores:
        yield f"Accuracy on {scores['words']:,} words", f"{scores['accuracy']:.1%}"
        for measure, value in scores["boundaries"].items():
            yield f"Boundary {measure.replace('f1', 'F1')}", f"{value:.3f}"
        yield "Seconds", f"{scores['seconds']:.3f}"
        for number, (kind, words) in enumerate(scores["errors"].items(), 1):
            yield f"Errors of type {number}, {kind.replace('_', ' ')}", str(len(words))
    if derived := scores.get("derivations"):
        yield f"Affix cut, of {derived['words']:,} derived words", f"{derived['affix_cut']:.1%}"
        yield "Derived words spelt out", f"{derived['spelt_out']:.1%}"


def _errors(name: str, scores: Scores) -> Iterator[str]:
    for kind, errors in scores.get("errors", {}).items():
        if errors:
            yield f"\n{name}, {kind.replace('_', ' ')}:"
        for error in errors:
            found, gold = (" ".join(with_hashes(error[key])) for key in ("pieces", "gold"))
            yield f"  {found}  (gold: {gold})"
    if missed := scores.get("derivations", {}).get("errors"):
        yield f"\n{name}, affix not cut:"
        for error in missed:
            yield f"  {' '.join(with_hashes(error['pieces']))}  ({error['side']}: {error['affix']})"
