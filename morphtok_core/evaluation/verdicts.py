"""The sentences that open a report with baselines."""

from collections.abc import Sequence
from typing import Any


def write_verdicts(
    tokenizers: Sequence[dict[str, Any]], sources: Sequence[dict[str, Any]]
) -> list[str]:
    """Return a verdict on each baseline, and then whatever casts doubt on them all."""
    if not tokenizers or not tokenizers[0]["training_tokens"]:
        return ["The shards hold no training text on which to compare the tokenizers."]
    verdicts = [_verdict(tokenizers, number, sources) for number in range(1, len(tokenizers))]
    if lost := tokenizers[0]["loses"]:
        verdicts.append(
            f"This tokenizer loses {in_words(lost)}. The shards hold only what it kept, "
            "so the baselines were measured on that, and not on the original text."
        )
    if unfair := [
        source["name"] for source in sources if source["bytes"] and not source["held_out"]
    ]:
        verdicts.append(
            f"There is no held-out text of {in_words(unfair)}, so training text stood in, which "
            "flatters a tokenizer that was learnt from it. Raise --val-fraction."
        )
    return verdicts


def _verdict(
    tokenizers: Sequence[dict[str, Any]], number: int, sources: Sequence[dict[str, Any]]
) -> str:
    baseline, change = tokenizers[number], _change(tokenizers, number)
    ours, theirs = (abbreviate(tokenizers[n]["training_tokens"]) for n in (0, number))
    needs = f"{_size(change)} training tokens than" if change else "as many training tokens as"
    verdict = (
        f"For this corpus and mix, this tokenizer needs {needs} {baseline['name']}: "
        f"{ours} against about {theirs}."
    )
    changes = (_change(s["tokenizers"], number) if s["tokenizers"] else 0 for s in sources)
    if contrary := [
        f"{_size(c)} on source {n}" for n, c in enumerate(changes, 1) if c * change < 0
    ]:
        verdict += f" But it needs {in_words(contrary)}."
    if baseline["loses"]:
        verdict += f" That baseline loses {in_words(baseline['loses'])}, so its count flatters it."
    return verdict


def _change(rows: Sequence[dict[str, Any]], number: int) -> float:
    """How many more training tokens the first tokenizer needs than another: 0 in a tie."""
    ours, theirs = rows[0]["training_tokens"], rows[number]["training_tokens"]
    return float(round((ours - theirs) / max(theirs, 1), 3))


def _size(change: float) -> str:
    return f"{abs(change):.1%} {'more' if change > 0 else 'fewer'}"


def abbreviate(count: int) -> str:
    """`abbreviate(12_345_678)` is `12.35M`."""
    for unit, scale in (("T", 1e12), ("B", 1e9), ("M", 1e6)):
        if count >= scale:
            return f"{count / scale:.2f}{unit}"
    return f"{count:,}"


def in_words(items: Sequence[str]) -> str:
    """`in_words(["a", "b", "c"])` is `a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
