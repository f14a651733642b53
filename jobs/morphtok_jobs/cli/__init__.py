"""The `morphtok` command."""

import importlib
import sys

import click

from morphtok_core.errors import MorphtokError
from morphtok_jobs.cli import terminal

# Each command's module in `morphtok_jobs.cli`, in the order that `--help` lists them.
_MODULES = {
    "demo": "demo",
    "run": "run",
    "count": "vocabulary",
    "vocab": "vocabulary",
    "shards": "run",
    "report": "vocabulary",
    "rebuild": "rebuild",
    "verify": "outputs",
    "inspect": "outputs",
    "languages": "morphology",
    "segment": "morphology",
    "index": "morphology",
    "evaluate": "morphology",
    "encode": "text",
    "decode": "text",
    "export": "training",
    "pretrain": "training",
    "score": "training",
    "path": "path",
}
# Their standard output is the user's own text, as is that of any command given `--json`.
_PRINT_DATA = {"decode", "encode", "inspect", "segment"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"morphtok_jobs.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if name in _PRINT_DATA or "--json" in arguments:
            ctx.with_resource(terminal.printing_data())
        return name, command, arguments


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="morphtok")
def morphtok() -> None:
    """Turn a web corpus into a morpheme or word vocabulary and training shards.

    \b
    Example:
      morphtok run --input corpus --portable --language es,en --out out
    """


def main() -> None:
    with terminal.escaping_streams(), terminal.showing_logs():
        try:
            morphtok(prog_name="morphtok")
        except MorphtokError as error:
            print(f"morphtok: error: {error}", file=sys.stderr)
            sys.exit(1)
