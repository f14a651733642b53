"""`rebuild`: the vocabulary job for a scheduler."""

import sys
from typing import TYPE_CHECKING

import click

from morphtok_jobs.cli.flags import VOCABULARY, with_settings

if TYPE_CHECKING:
    from morphtok_jobs.settings import Settings


@click.command()
@with_settings(VOCABULARY)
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
      morphtok rebuild --input s3://corpora/es --kind morph --out s3://vocabularies/es
      morphtok rebuild --out s3://vocabularies/es --list
      morphtok rebuild --out s3://vocabularies/es --roll-back
    """
    from morphtok_core.lease import BusyError
    from morphtok_jobs.rebuild import job

    if listing and roll_back is not None:
        raise click.UsageError("Give --list or --roll-back, not both.")
    try:
        if listing:
            job.list_versions(settings.out)
        elif roll_back is not None:
            job.roll_back(settings.out, roll_back)
        else:
            outcome = job.rebuild_store(settings)
            sys.exit(0 if unchanged_ok and outcome == job.Outcome.UNCHANGED else int(outcome))
    except BusyError as error:
        print(f"morphtok: error: {error}", file=sys.stderr)
        sys.exit(int(job.Outcome.BUSY))
