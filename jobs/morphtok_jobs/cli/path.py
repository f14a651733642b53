"""`path`: where this installation keeps the files that other programs need."""

from pathlib import Path

import click

_IN_CHECKOUT = {"submit": "jobs/submit.py", "recipes": "conf"}


@click.command()
@click.argument("what", type=click.Choice(list(_IN_CHECKOUT)))
def path(what: str) -> None:
    """Print the path of the file for spark-submit, or of the folder of recipes.

    \b
    Examples:
      spark-submit "$(morphtok path submit)" run --input oscar/es_meta --portable --out out/es
      morphtok run --config "$(morphtok path recipes)/mixed.toml"
    """
    from importlib.metadata import files

    checkout = Path(__file__).parents[3]
    if (checkout / _IN_CHECKOUT["submit"]).is_file():
        click.echo(checkout / _IN_CHECKOUT[what])
        return
    # A wheel installs both under share/morphtok, and records where that is.
    submit = next(file for file in files("morphtok") or [] if file.match("morphtok/submit.py"))
    click.echo(Path(str(submit.locate())).resolve().with_name(Path(_IN_CHECKOUT[what]).name))
