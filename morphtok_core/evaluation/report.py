"""`report.json` and `report.html`: an output as someone about to train on it needs to see it."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.evaluation import charts
from morphtok_core.evaluation.assessment import FALLBACK_WARNING, Assessment, assess_sample
from morphtok_core.evaluation.baselines import Baseline
from morphtok_core.evaluation.comparison import abbreviate, compare, in_words
from morphtok_core.evaluation.excerpts import (
    describe_tokens,
    opening_of,
    read_excerpts,
    read_lengths,
    spread,
)
from morphtok_core.shards.manifest import Manifest
from morphtok_core.tokenizer.tokenizer import Tokenizer

FORMAT_VERSION = 1
_MEASURED_DOCUMENTS = 1000
_SHOWN_DOCUMENTS = 4
_SHOWN_CHARACTERS = 420
_LISTED_RECORDS = 20
# An index lists most running words even of a related language, because the commonest are short.
_JUDGE_WARNING = 0.8
# A browser drops or obeys these, so the page shows pictures of them.
_CONTROLS = {code: chr(0x2400 + code) for code in range(32)} | {9: "⇥", 10: "↵"}


def save_report(
    out: storage.Location,
    tokenizer: Tokenizer,
    manifest: Manifest,
    assessment: Assessment | None,
    baselines: Sequence[Baseline] = (),
) -> list[str]:
    """Write both files and return the warnings. With no `assessment`, sample the shards for one."""
    report = _gather(out, tokenizer, manifest, assessment)
    if baselines:
        report["comparison"] = compare(out, manifest, tokenizer, baselines)
    storage.write_bytes(storage.join(out, "report.json"), json.dumps(report, indent=1).encode())
    storage.write_bytes(storage.join(out, "report.html"), render(report).encode(errors="replace"))
    return list(report["warnings"])


def render(report: dict[str, Any]) -> str:
    """Lay out the content of `report.json`. Everything in it is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(
            lambda name: files(__package__).joinpath(name).read_text(encoding="utf-8")
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value.translate(_CONTROLS) if type(value) is str else value,
    )
    environment.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format}
    environment.filters |= {"abbreviate": abbreviate, "in_words": in_words}
    return environment.get_template("report.html").render(
        {"comparison": None} | report,
        charts=charts.draw(report),
        fallback_warning=FALLBACK_WARNING,
        judge_warning=_JUDGE_WARNING,
    )


def _gather(
    out: storage.Location, tokenizer: Tokenizer, manifest: Manifest, assessment: Assessment | None
) -> dict[str, Any]:
    source_tokens = np.sum([shard.source_tokens for shard in manifest.shards], axis=0).tolist()
    tokens = sum(source_tokens)
    encoding = tokenizer.encoding
    assessment = assessment or _assess_shards(out, tokenizer, manifest, source_tokens)
    records = manifest.records.model_dump(exclude={"passed_over"})
    records["skipped_records"] = spread(records["skipped_records"], _LISTED_RECORDS)
    return {
        "format_version": FORMAT_VERSION,
        "tokenizer": {
            "name": tokenizer.name,
            "kind": tokenizer.kind,
            "type": encoding.type,
            "compact": encoding.lookup is not None and encoding.lookup.compact,
            "stock": encoding.stock,
            "subwords": encoding.lookup is None,
            "morphemes": encoding.index is not None,
            "vocab_size": tokenizer.vocab_size,
        },
        "languages": manifest.settings.get("languages_found"),  # their shares, after `auto`
        "warnings": assessment.warnings(tokenizer),
        "train": manifest.train.model_dump(exclude={"shards"}),
        "val": manifest.val.model_dump(exclude={"shards"}),
        "bytes_per_token": (manifest.train.text_bytes + manifest.val.text_bytes) / tokens,
        "measured": {"held_out": assessment.held_out, "sampled": assessment.sampled}
        | assessment.overall.figures(),
        "sources": [
            {"name": source.name, "held_out": source.held_out, "share_of_tokens": written / tokens}
            | source.usage.figures()
            | ({"share": manifest.shares[n].model_dump()} if manifest.shares else {})
            for n, (source, written) in enumerate(
                zip(assessment.sources, source_tokens, strict=True)
            )
        ],
        "curve": [{"size": size} | usage.figures() for size, usage in assessment.curve.items()],
        "commonest": assessment.commonest.model_dump(),
        "document_lengths": _describe_lengths(read_lengths(out, manifest)),
        "records": records,
        **manifest.model_dump(include={"follows", "exclusion", "decontamination"}),
        "samples": _samples(out, tokenizer, manifest, source_tokens),
    }


def _assess_shards(
    out: storage.Location, tokenizer: Tokenizer, manifest: Manifest, source_tokens: list[int]
) -> Assessment:
    quotas = (max(10, _MEASURED_DOCUMENTS * n // sum(source_tokens)) for n in source_tokens)
    excerpts = [read_excerpts(out, manifest, tokenizer, *pair) for pair in enumerate(quotas)]
    held_out, texts = zip(*excerpts, strict=True)
    return assess_sample(tokenizer, manifest.sources, held_out, texts)


def _describe_lengths(lengths: NDArray[np.int64]) -> dict[str, Any]:
    low, high = int(lengths.min()).bit_length() - 1, int(lengths.max()).bit_length()
    edges = np.unique(np.round(2 ** np.arange(low, high + 0.25, 0.5)).astype(np.int64))
    tenth, median, ninetieth = np.percentile(lengths, [10, 50, 90], method="nearest").tolist()
    return {
        "documents": len(lengths),
        "p10": tenth,
        "median": median,
        "p90": ninetieth,
        "longest": int(lengths.max()),
        "histogram": {"edges": edges.tolist(), "counts": np.histogram(lengths, edges)[0].tolist()},
    }


def _samples(
    out: storage.Location, tokenizer: Tokenizer, manifest: Manifest, source_tokens: list[int]
) -> list[dict[str, Any]]:
    sources = spread([n for n, tokens in enumerate(source_tokens) if tokens], _SHOWN_DOCUMENTS)
    return [
        {
            "source": manifest.sources[source],
            "tokens": describe_tokens(tokenizer, opening_of(text, _SHOWN_CHARACTERS)),
        }
        for source in sources
        for text in read_excerpts(
            out, manifest, tokenizer, source, _SHOWN_DOCUMENTS // len(sources)
        ).texts
    ]
