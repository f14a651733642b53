"""`rebuild`: the vocabulary job for a scheduler."""

import sys
from typing import TYPE_CHECKING

import click

from morphtok_jobs.cli.flags import VOCABULARY, with_settings

if TYPE_CHECKING:
    from morphtok_jobs.rebuild.job import NewVersion, Unchanged
    from morphtok_jobs.rebuild.store import Record
    from morphtok_jobs.settings import Settings


@click.command()
@with_settings(VOCABULARY, early_jvm=False)  # Most rebuilds find nothing to do.
@click.option("--keep-ids", is_flag=True, default=None, help="Surviving tokens keep their IDs.")
@click.option("--max-drift", metavar="X", help="Refuse a version that is worse by more. [0.05]")
@click.option("--unchanged-ok", is_flag=True, help="Exit with 0, not 3, if nothing has changed.")
@click.option("--list", "listing", is_flag=True, help="List the versions, and build nothing.")
@click.option(
    "--roll-back",
    metavar="[VERSION]",
    is_flag=False,
    flag_value="",
    default=None,
    help="Point `latest` at the version before it, or at VERSION, and build nothing.",
)
def rebuild(settings: "Settings", unchanged_ok: bool, listing: bool, roll_back: str | None) -> None:
    """Rebuild a vocabulary into the versioned store OUT, reading only files that changed.

    Give OUT to --tokenizer or Tokenizer.load to get its latest version.

    \b
    Exit codes: 0 a new version is the latest, 1 error, 2 wrong command line,
    3 nothing to publish, 4 refused as worse, 5 another run holds the store.

    \b
    Examples:
      morphtok rebuild --input s3://corpora/es --portable --out s3://vocabularies/es
      morphtok rebuild --out s3://vocabularies/es --list
      morphtok rebuild --out s3://vocabularies/es --roll-back
    """
    from morphtok_core.storage.lease import BusyError
    from morphtok_jobs.pipeline.rebuild import rebuild_pipeline
    from morphtok_jobs.rebuild import history
    from morphtok_jobs.rebuild.job import Outcome, Unchanged

    if listing and roll_back is not None:
        raise click.UsageError("Give --list or --roll-back, not both.")
    try:
        if listing:
            print(_table(history.list_versions(settings.out)))
        elif roll_back is not None:
            print(f"latest is now {history.roll_back(settings.out, roll_back)}.")
        elif isinstance(result := rebuild_pipeline(settings), Unchanged):
            _announce_unchanged(result)
            sys.exit(0 if unchanged_ok else int(result.outcome))
        else:
            _announce(result, settings)
            sys.exit(int(result.outcome))
    except BusyError as error:
        print(f"morphtok: error: {error}", file=sys.stderr)
        sys.exit(int(Outcome.BUSY))


def _table(versions: list[tuple["Record", str]]) -> str:
    from morphtok_core.textio.layout import format_table

    rows = [
        {
            "version": record.version,
            "built (UTC)": record.built[:19],
            "kind": record.type or record.kind,
            "entries": str(record.vocab_size),
            "coverage": f"{record.usage.word_coverage:.2%}",
            "tokens/word": f"{record.usage.tokens_per_word:.3f}",
            "state": state,
        }
        for record, state in versions
    ]
    return format_table(rows)


def _announce_unchanged(result: "Unchanged") -> None:
    why = f" The input still gives {result.version}, which was rolled back."
    same = result.version == result.latest
    print(f"Nothing to publish: latest stays at {result.latest}.{'' if same else why}")


def _announce(result: "NewVersion", settings: "Settings") -> None:
    record = result.record
    print(f"Built {record.version} ({record.type}, {record.vocab_size:,} entries).")
    print(result.assessment.summary())
    if record.drift:
        print(f"Drift from {record.previous}:", *record.drift.lines(), sep="\n  ")
    if record.drift and record.refused:
        print(
            f"Refused: {record.version} is {record.drift.loss:.2%} worse, and --max-drift is "
            f"{settings.max_drift:g}. latest stays at {record.previous}. To use it anyway, raise "
            f"--max-drift or run `morphtok rebuild --out STORE --roll-back {record.version}`."
        )
    else:
        print(f"latest is now {record.version}.")
