"""An output's tokenizer beside its baselines, on the same text of each source."""

import logging
from collections.abc import Sequence
from typing import Any

from morphtok_core import storage
from morphtok_core.evaluation.baselines import Baseline, blaming
from morphtok_core.evaluation.boundaries import Boundaries
from morphtok_core.evaluation.coverage import CountedText, count_chunks
from morphtok_core.evaluation.excerpts import read_cross_section, read_excerpts
from morphtok_core.evaluation.judge import Judge, choose_judge
from morphtok_core.evaluation.losses import KINDS, find_loss, probe_loss
from morphtok_core.evaluation.passages import describe_tokens, opening_of
from morphtok_core.evaluation.verdicts import write_verdicts
from morphtok_core.shards.manifest import Manifest
from morphtok_core.tokenizer.tokenizer import Tokenizer

_TOKENS = 500_000  # of all sources together
_LEAST_TOKENS = 50_000  # of each
_PASSAGES = 4
_PASSAGE_CHARACTERS = 260
_log = logging.getLogger(__name__)


def compare(
    out: storage.Location, manifest: Manifest, tokenizer: Tokenizer, baselines: Sequence[Baseline]
) -> dict[str, Any]:
    """Return the report's `comparison`. In each of its lists, the output's tokenizer is first."""
    _log.info("Measuring the baselines...")
    judge = choose_judge(tokenizer, manifest.settings)
    rivals = [Baseline(tokenizer.name, tokenizer), *baselines]
    sources = [_compare_on(out, manifest, n, rivals, judge) for n in range(len(manifest.sources))]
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
    out: storage.Location, manifest: Manifest, source: int, rivals: Sequence[Baseline], judge: Judge
) -> dict[str, Any]:
    ours, sources = rivals[0].tokenizer, len(manifest.sources)
    most = max(_LEAST_TOKENS, _TOKENS // sources)
    section = read_cross_section(out, manifest, ours, source, most)
    size = sum(len(text.encode()) for text in section.texts)
    chunks = count_chunks(section.texts, verbatim=True)
    analysed = CountedText(judge.index, chunks).analysed
    boundaries = Boundaries(judge.index, chunks)
    shown = read_excerpts(out, manifest, ours, source, max(1, min(2, _PASSAGES // sources))).texts
    passages = [opening_of(text, _PASSAGE_CHARACTERS) for text in shown]

    rows: list[dict[str, Any]] = []
    for name, tokenizer, _ in rivals if size else []:
        with blaming(name):
            encoded = tokenizer.encode_batch(section.texts)
            tokens, loss = len(encoded[0]), find_loss(tokenizer, section.texts, encoded)
            cuts = boundaries.count_cuts(tokenizer)
            coloured = [describe_tokens(tokenizer, passage) for passage in passages]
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
    for row in rows:  # Whatever the tokenizer, a token is added at the end of each document.
        ratio = (row["tokens"] + section.ends) / max(rows[0]["tokens"] + section.ends, 1)
        row["training_tokens"] = round(written * ratio)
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


def _add_up(rival: Baseline, rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        "name": rival.name,
        "hash": rival.tokenizer.hash,
        "vocab_size": rival.tokenizer.vocab_size,
        "training_tokens": sum(row["training_tokens"] for row in rows),
        "loses": [kind for kind in KINDS if any(kind in row["loses"] for row in rows)],
    }
