"""The sentences that open a report with baselines."""

from collections.abc import Sequence
from typing import Any

_TIE = 0.0005  # It would be printed as 0.0%.


def write_verdicts(
    tokenizers: Sequence[dict[str, Any]], sources: Sequence[dict[str, Any]]
) -> list[str]:
    """Return a verdict on each baseline, and then whatever casts doubt on them all."""
    if not tokenizers or not tokenizers[0]["training_tokens"]:
        return ["The shards hold no training text on which to compare the tokenizers."]
    ours, *baselines = tokenizers
    verdicts = [_verdict(ours["training_tokens"], baseline) for baseline in baselines]
    if ours["loses"]:
        verdicts.append(
            f"This tokenizer loses {in_words(ours['loses'])}. The shards hold only what it kept, "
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


def _verdict(ours: int, baseline: dict[str, Any]) -> str:
    name, theirs = baseline["name"], baseline["training_tokens"]
    change = ours / max(theirs, 1) - 1
    if abs(change) < _TIE:
        needs = "as many training tokens as"
    else:
        needs = f"{abs(change):.1%} {'more' if change > 0 else 'fewer'} training tokens than"
    verdict = (
        f"For this corpus and mix, this tokenizer needs {needs} {name}: "
        f"{abbreviate(ours)} against about {abbreviate(theirs)}."
    )
    if baseline["loses"]:
        verdict += f" That baseline loses {in_words(baseline['loses'])}, so its count flatters it."
    return verdict


def abbreviate(count: int) -> str:
    """`abbreviate(12_345_678)` is `12.35M`."""
    for unit, scale in (("T", 1e12), ("B", 1e9), ("M", 1e6)):
        if count >= scale:
            return f"{count / scale:.2f}{unit}"
    return f"{count:,}"


def in_words(items: Sequence[str]) -> str:
    """`in_words(["a", "b", "c"])` is `a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
