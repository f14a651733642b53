"""`encode` and `decode`: text to IDs and back."""

import re
import sys

import click

from morphtok_core.errors import MorphtokError

_tokenizer_option = click.option(
    "--tokenizer",
    required=True,
    metavar="DIR",
    help="A tokenizer folder, a run's output or a rebuild store.",
)


@click.command()
@_tokenizer_option
@click.option("--tokens", is_flag=True, help="Print the tokens' names instead of their IDs.")
@click.argument("text", nargs=-1)
def encode(tokenizer: str, tokens: bool, text: tuple[str, ...]) -> None:
    """Print the IDs of TEXT, or of all of standard input.

    \b
    Example:
      morphtok encode --tokenizer out/tokenizer "Me compré una casita"
    """
    from morphtok_core import Tokenizer
    from morphtok_core.tokenizer.listing import in_a_line

    loaded = Tokenizer.load(tokenizer)
    document = " ".join(text) if text else _standard_input()
    result = loaded.tokenize(document) if tokens else loaded.encode(document)
    click.echo(in_a_line(map(str, result)))


@click.command()
@_tokenizer_option
@click.argument("ids", nargs=-1)
def decode(tokenizer: str, ids: tuple[str, ...]) -> None:
    """Print the text of IDS, or of the IDs on standard input.

    No line end is added unless the output is a terminal, so `encode | decode` gives back the
    same bytes.

    \b
    Example:
      morphtok encode --tokenizer out/tokenizer < a.txt | morphtok decode --tokenizer out/tokenizer
    """
    from morphtok_core import Tokenizer

    loaded = Tokenizer.load(tokenizer)
    fields = re.findall(r"[^\s,\[\]\ufeff]+", " ".join(ids) if ids else _standard_input())
    for field in fields:
        if not re.fullmatch(r"[0-9]{1,10}", field):
            raise MorphtokError(f"{field[:40]!r} is not an ID. Give whole numbers, with spaces.")
    text = loaded.decode(map(int, fields))
    sys.stdout.buffer.write(text.encode() + b"\n" * sys.stdout.isatty())


def _standard_input() -> str:
    """Read bytes and not text, so that line ends and a byte order mark are kept."""
    try:
        return sys.stdin.buffer.read().decode()
    except UnicodeDecodeError as error:
        raise MorphtokError(
            f"Standard input is not UTF-8 at byte {error.start}. Convert it first, with iconv."
        ) from error
