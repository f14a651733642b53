"""An output's tokenizer beside its baselines on the same text, and the verdicts on them."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.evaluation.baselines import KINDS, Baseline, blaming, find_loss, probe_loss
from morphtok_core.evaluation.boundaries import Boundaries, Judge, choose_judge
from morphtok_core.evaluation.coverage import CountedText, count_chunks
from morphtok_core.evaluation.excerpts import (
    CrossSection,
    describe_tokens,
    opening_of,
    read_cross_section,
    read_excerpts,
)
from morphtok_core.shards.manifest import Manifest
from morphtok_core.tokenizer.tokenizer import Tokenizer

_TOKENS = 500_000  # of all sources together
_LEAST_TOKENS = 50_000  # of each
_PASSAGES = 4
_PASSAGE_CHARACTERS = 260
_FAIR = "a byte-level BPE that was learnt from the same counts"
_log = logging.getLogger(__name__)


def compare(
    out: storage.Location, manifest: Manifest, tokenizer: Tokenizer, baselines: Sequence[Baseline]
) -> dict[str, Any]:
    """Return the report's `comparison`. In each of its lists, the output's tokenizer is first."""
    _log.info("Measuring the baselines...")
    numbers = range(len(manifest.sources))
    most = max(_LEAST_TOKENS, _TOKENS // len(numbers))
    sections = [read_cross_section(out, manifest, tokenizer, n, most) for n in numbers]
    texts = [text for section in sections for text in section.texts]
    judge = choose_judge(tokenizer, manifest.settings, texts)
    rivals = [Baseline(tokenizer.name, tokenizer), *baselines]
    sources = [_compare_on(out, manifest, n, sections[n], rivals, judge) for n in numbers]
    columns = zip(*(source["tokenizers"] for source in sources if source["bytes"]), strict=True)
    totals = [_add_up(*pair) for pair in zip(rivals, columns, strict=False)]
    if totals:  # The shards hold only what our tokenizer kept, so they cannot show what it lost.
        totals[0]["loses"] = probe_loss(tokenizer)
    return {
        "verdicts": write_verdicts(totals, sources),
        "judge": {"name": judge.name, "hash": judge.index.hash, "taught": judge.taught},
        "tokenizers": totals,
        "sources": sources,
    }


def _compare_on(
    out: storage.Location,
    manifest: Manifest,
    source: int,
    section: CrossSection,
    rivals: Sequence[Baseline],
    judge: Judge,
) -> dict[str, Any]:
    ours, sources = rivals[0].tokenizer, len(manifest.sources)
    size = sum(len(text.encode()) for text in section.texts)
    chunks = count_chunks(section.texts, verbatim=True)
    analysed = CountedText(judge.index, chunks).analysed
    boundaries = Boundaries(judge.index, chunks)
    shown = read_excerpts(out, manifest, ours, source, max(1, min(2, _PASSAGES // sources))).texts
    passages = [opening_of(text, _PASSAGE_CHARACTERS) for text in shown]

    rows, lengths = list[dict[str, Any]](), []
    documents = np.unique(section.documents, return_inverse=True)[1]
    for name, tokenizer, *_ in rivals if size else []:
        with blaming(name):
            encoded = tokenizer.encode_batch(section.texts)
            tokens, loss = len(encoded[0]), find_loss(tokenizer, section.texts, encoded)
            cuts = boundaries.count_cuts(tokenizer)
            coloured = [describe_tokens(tokenizer, passage) for passage in passages]
        lengths.append(np.bincount(documents, np.diff(encoded[1])))
        rows.append(
            {
                "tokens": tokens,
                "tokens_per_word": tokens / analysed.words if analysed.words else None,
                "bytes_per_token": size / tokens if tokens else None,
                "cuts": cuts.made,
                "boundary_share": cuts.at_boundaries / cuts.made if cuts.made else None,
                "changed_texts": loss.texts,
                "loses": loss.kinds,
                "passages": coloured,
            }
        )
    written = sum(shard.source_tokens[source] for shard in manifest.train.shards)
    for row, own in zip(rows, lengths, strict=True):
        # Whatever the tokenizer, a token is added at the end of each document.
        ratio = (row["tokens"] + section.ends) / max(rows[0]["tokens"] + section.ends, 1)
        row["training_tokens"] = round(written * ratio)
        error = _ratio_error(own, lengths[0]) if written else 0
        row["training_tokens_error"] = error and round(written * error)
    return {
        "name": manifest.sources[source],
        "held_out": section.held_out,
        "sampled": section.sampled,
        "texts": len(section.texts),
        "bytes": size,
        "words": analysed.words,
        "index_share": analysed.figures()["index_share"],
        "tokenizers": rows,
    }


def _ratio_error(theirs: NDArray[Any], ours: NDArray[Any]) -> float | None:
    """The standard error of the ratio of two sums over the same documents. One gives none."""
    if len(ours) < 2 or not ours.sum():
        return None
    residuals = theirs - ours * (theirs.sum() / ours.sum())
    return float(residuals.std(ddof=1) * math.sqrt(len(ours)) / ours.sum())


def _add_up(rival: Baseline, rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    errors = [row["training_tokens_error"] for row in rows]
    return {
        "name": rival.name,
        "learnt_here": rival.is_learnt,
        "hash": rival.tokenizer.hash,
        "vocab_size": rival.tokenizer.vocab_size,
        "training_tokens": sum(row["training_tokens"] for row in rows),
        "training_tokens_error": None if None in errors else round(math.hypot(*errors)),
        "loses": [kind for kind in KINDS if any(kind in row["loses"] for row in rows)],
    }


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
    error = _error(tokenizers, number)
    bar = "" if error is None else f" (± {math.ceil(1000 * error) / 1000:.1%})"
    needs = f"{_size(change)} training tokens than" if change else "as many training tokens as"
    name = _FAIR if baseline["learnt_here"] else baseline["name"]
    verdict = (
        f"For this corpus and mix, this tokenizer needs {needs} {name}{bar}: "
        f"{ours} against about {theirs}."
    )
    if error is None:
        verdict += " It has no error bar, since a source has only one measured document."
    elif change and abs(change) < 2 * error:
        verdict += " That is within two standard errors, so it may be chance."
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


def _error(rows: Sequence[dict[str, Any]], number: int) -> float | None:
    """The standard error of `_change`. Only the baseline's tokens are an estimate."""
    ours, theirs = rows[0]["training_tokens"], max(rows[number]["training_tokens"], 1)
    error = rows[number]["training_tokens_error"]
    return None if error is None else float(error / theirs * ours / theirs)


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
