"""A dry run's findings, for people."""

from collections.abc import Iterator

from morphtok_core.corpus.formats.rows import text_size
from morphtok_core.languages.detection import describe_shares
from morphtok_core.textio.layout import format_count, format_duration, format_size
from morphtok_jobs.cli.summary import labelled
from morphtok_jobs.pipeline.dry_run import Preview
from morphtok_jobs.preview.estimates import SourceEstimate
from morphtok_jobs.preview.sampling import SourceSample

_SHOWN_DOCUMENTS, _SHOWN_CHARACTERS = 3, 300


def describe_preview(preview: Preview) -> str:
    corpus, estimate, tokenizer = preview.corpus, preview.estimate, preview.tokenizer
    lines, train = [], sum(estimate.train_tokens)
    for number, name in enumerate(corpus.source_names):
        lines.append(labelled(f"Source {number + 1}", name))
        lines += _first_documents(preview.samples[number])
        lines.append(labelled("Kept", _kept(estimate.sources[number])))
        if len(corpus.sources) > 1:
            share = estimate.train_tokens[number] / train
            lines.append(labelled("Share", f"about {share:.0%} of training tokens"))
        lines.append("")
    texts = [head.texts for sample in preview.samples for head in sample.heads]
    sampled = format_size(sum(map(text_size, texts)))
    size = format_size(sum(file.size for file in corpus.plan.files))
    name = "a stand-in learnt from the sample" if preview.learnt else tokenizer.name
    disk = f"about {format_size(round(estimate.shard_bytes))} of shards"
    if estimate.peak_bytes > estimate.shard_bytes:
        disk += f", and {format_size(round(estimate.peak_bytes))} while they are written"
    rows = [
        ("Input", f"{format_count(len(corpus.plan.files), 'file')}, {size}"),
        ("Sample", f"{format_count(sum(map(len, texts)), 'document')}, {sampled} of text"),
        ("Tokenizer", f"{name} ({tokenizer.encoding.type}, {tokenizer.vocab_size:,} entries)"),
        ("Documents", f"about {_round(estimate.documents)}"),
        (
            "Tokens",
            f"about {_round(train + estimate.val_tokens)}: {_round(train)} for training and "
            f"{_round(estimate.val_tokens)} held out",
        ),
        ("Disk", disk),
        ("Compute", _compute(estimate.core_seconds)),
    ]
    if preview.languages is not None:
        rows.insert(2, ("Languages", describe_shares(preview.languages)))
    lines += [labelled(label, value) for label, value in rows]
    if corpus.drops_copies:
        lines.append("A sample cannot show duplicates, so these figures still include them.")
    if corpus.reading.exclude:
        lines.append("Only the job itself can say which entries of --exclude match nothing.")
    return "\n".join([*lines, "This was a dry run: nothing was written."])


def _first_documents(sample: SourceSample) -> Iterator[str]:
    """As literals, so that a line end or a stray tag in the text shows for what it is."""
    texts = [text for head in sample.heads for text in head.texts[:_SHOWN_DOCUMENTS].to_pylist()]
    for text in texts[:_SHOWN_DOCUMENTS]:
        rest = f" ... ({len(text):,} characters)" if text[_SHOWN_CHARACTERS:] else ""
        yield labelled("Document", f"{text[:_SHOWN_CHARACTERS]!r}{rest}")


def _kept(source: SourceEstimate) -> str:
    if not source.records:
        return "nothing"
    reasons = "; ".join(f"{why}: {n / source.records:.1%}" for why, n in source.left_out.items())
    words = f"{source.documents / source.records:.1%} of about {_round(source.records)} records"
    return f"{words} (left out by {reasons})" if reasons else words


def _compute(seconds: float) -> str:
    hours = seconds / 3600
    amount = f"about {hours:,.{0 if hours >= 10 else 2}f}" if hours >= 0.01 else "under 0.01"
    return f"{amount} core-hours ({format_duration(seconds)} on one core like this one)"


def _round(number: float) -> str:
    """Three digits are all that an estimate has."""
    return f"{float(f'{number:.3g}'):,.0f}"
