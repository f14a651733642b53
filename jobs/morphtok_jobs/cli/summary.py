"""A finished output in a few lines, for people."""

from collections.abc import Mapping

from morphtok_core.languages.detection import describe_shares
from morphtok_core.shards.manifest import Manifest, Part
from morphtok_core.storage import redact
from morphtok_core.textio.layout import format_count, format_size
from morphtok_core.tokenizer.spec import VocabularyType
from morphtok_jobs.keys import FOUND
from morphtok_jobs.stopwatch import Stopwatch
from morphtok_jobs.tasks.lists import describe_exclusion


def summarize(out: str, manifest: Manifest) -> str:
    tokenizer, records = manifest.tokenizer, manifest.records
    vocabulary = tokenizer.type or tokenizer.kind
    size = sum(file.size for file in manifest.inputs)
    account = [f"{records.read:,} read", f"{records.written:,} written"]
    account += [f"{records.repeated:,} of those repeats"] * bool(records.repeated)
    account += [_reasons("filtered", records.filtered), _reasons("skipped", records.skipped)]
    account += [f"{records.lossy:,} with text that the tokenizer lost"] * bool(records.lossy)
    asides = [
        f", {len(files):,} {what}"
        for what, files in (
            ("passed over", records.passed_over),
            ("damaged", records.damaged_files),
        )
        if files
    ]
    rows = [
        ("Output", f"{redact(out)} ({manifest.shard_format}, {8 * manifest.token_bytes}-bit IDs)"),
        ("Tokenizer", f"{tokenizer.name} ({vocabulary}, {tokenizer.vocab_size:,} entries)"),
        (
            "Input",
            f"{format_count(len(manifest.inputs), 'file')}, {format_size(size)}{''.join(asides)}",
        ),
        ("Records", ", ".join(account)),
        ("Training", _describe(manifest.train)),
        ("Validation", _describe(manifest.val)),
    ]
    if tokenizer.kind == "huggingface" and tokenizer.eos_token:  # With ours there is no choice.
        rows.insert(2, ("Separator", f"{tokenizer.eos_token} (ID {tokenizer.eos_id})"))
    if FOUND in manifest.settings:
        rows.insert(2, ("Languages", describe_shares(manifest.settings[FOUND])))
    rows += [("Follows", earlier.url) for earlier in manifest.follows]
    if manifest.exclusion:
        rows.append(("Exclusion", describe_exclusion(manifest.exclusion)))
    if sought := manifest.decontamination:
        words = f"{format_count(sought.texts, 'evaluation text')} looked for"
        short = f"; {sought.too_short:,} are too short to be found on their own"
        rows.append(("Quotations", words + short * bool(sought.too_short)))
    for number, source in enumerate(manifest.sources if len(manifest.sources) > 1 else []):
        tokens = sum(shard.source_tokens[number] for shard in manifest.train.shards)
        words = f"{tokens / manifest.train.tokens:.1%} of training tokens"
        if manifest.shares:
            share = manifest.shares[number]
            words += f" ({share.asked:.1%} asked for; written {share.epochs:,.2f} times)"
        rows.append((f"Source {number + 1}", f"{words}: {source}"))
    return "\n".join(labelled(label, value) for label, value in rows)


def recommend_portable(built: VocabularyType) -> str:
    """Say what a run without `--portable` has built, and what to give in its place."""
    name = f"plain {built}" if built.form == "plain" and built.kind != "bpe" else built
    choice = "--kind morph --portable" if built is VocabularyType.BPE else "--portable"
    choice += " in place of --compact" * (built.form == "compact")
    return f"This is a {name} vocabulary. For a model that will be served, choose {choice}."


def summarize_times(stopwatch: Stopwatch) -> str:
    stages = [f"{name} {seconds:,.1f} s" for name, seconds in stopwatch.stages.items()]
    rows = [("Stages", ", ".join(stages)), ("Time", f"{stopwatch.seconds:,.1f} s")]
    return "\n".join(labelled(label, value) for label, value in rows)


def labelled(label: str, value: str) -> str:
    """Lay out one line of a summary. Scripts read these, so a value's column never moves."""
    return f"{label:<11} {value}"


def _describe(part: Part) -> str:
    if not part.documents:
        return "none"
    return (
        f"{format_count(part.documents, 'document')}, {part.tokens:,} tokens in "
        f"{format_count(len(part.shards), 'shard')} ({format_size(part.text_bytes)} of text, "
        f"{part.text_bytes / part.tokens:.2f} bytes a token)"
    )


def _reasons(verb: str, counts: Mapping[str, int]) -> str:
    detail = "; ".join(f"{reason}: {count:,}" for reason, count in counts.items())
    return f"{sum(counts.values()):,} {verb}" + (f" ({detail})" if detail else "")
