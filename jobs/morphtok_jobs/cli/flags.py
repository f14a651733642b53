"""The flags that the Spark jobs share. Values are checked by `Settings`, as a TOML file's are."""

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from morphtok_core.errors import MorphtokError
from morphtok_jobs import stopwatch
from morphtok_jobs.spark.jvm import head_start

if TYPE_CHECKING:
    from morphtok_jobs.settings import Settings


def _flag(*names: str, value: str | None = None, help: str, multiple: bool = False) -> Any:
    return click.option(
        *names, metavar=value, help=help, multiple=multiple, is_flag=not value, default=None
    )


_COMMON = (
    _flag("--input", value="PATH", multiple=True, help="A file, folder, glob or URL. Repeatable."),
    _flag("--out", value="DIR", help="The output folder or URL."),
    _flag("--config", value="FILE", help="A TOML file of settings. Flags win."),
    _flag("--master", value="URL", help="The Spark master. [spark-submit's, else local[*]]"),
    _flag("--overwrite", help="Replace an output or a vocabulary, or write beside other files."),
    _flag("--val-fraction", value="X", help="The share of documents held out. [0.01]"),
    _flag("--text-field", value="NAME", help="The field with the text, such as meta.body."),
    _flag("--encoding", value="NAME", help="The input's encoding, if not UTF-8 or UTF-16."),
    _flag("--documents", value="paragraph|line|file", help="What a document is in plain text."),
    _flag(
        "--filter",
        "filters",
        value="TEST",
        multiple=True,
        help="Keep only records that pass, such as 'int_score>=3'. Repeatable.",
    ),
    _flag("--max-bad-fraction", value="X", help="Fail above this share of bad records. [0.001]"),
    _flag("--max-record-bytes", value="N", help="The largest record to read. [268435456]"),
    _flag("--skip-damaged", help="Go on past damaged files, and list them."),
    _flag("--deduplicate", help="Keep only the first of the documents that have the same text."),
    _flag("--near-duplicates", help="The same, for documents that have nearly the same words."),
    _flag(
        "--exclude",
        value="FILE",
        multiple=True,
        help="Leave out these URLs and domains, one a line. Repeatable.",
    ),
    _flag("--url-field", value="NAME", help="The field with the URL, if it has no usual name."),
    _flag(
        "--decontaminate",
        value="FILE",
        multiple=True,
        help="Leave out documents that quote these questions or texts. Repeatable.",
    ),
    _flag(
        "--share",
        value="X",
        multiple=True,
        help="One for each --input: its share of the training tokens.",
    ),
)
VOCABULARY = (
    _flag("--kind", value="morph|word|bpe", help="The tokenizer to build. [morph]"),
    _flag("--vocab-size", value="N|all", help="Entries in the vocabulary. [31000]"),
    _flag("--target-coverage", value="X", help="Pick the size that covers this share of words."),
    _flag("--compact", help="Learn pieces and merges too, for fewer tokens a word."),
    _flag("--portable", help="Build a tokenizer.json that stock libraries run. Recommended."),
    _flag(
        "--numbers",
        value="digits|learnt",
        help="A token for each digit, or for common numbers too. [digits with --portable]",
    ),
    _flag("--chat-template", value="FILE", help="Your own Jinja template, for --portable."),
    _flag("--seed-words", value="FILE", help="Words that a `word` vocabulary must hold."),
    _flag(
        "--language",
        value="CODES|auto|none",
        help="Whose morphemes to cut at, such as de or es,en. "
        "[auto with --portable and no --lexicon, else es]",
    ),
    _flag("--lexicon", value="FILE", multiple=True, help="A table of your own words. Repeatable."),
    _flag("--index", value="DIR", help="A morpheme index made by `morphtok index`."),
)
SHARDS = (
    _flag(
        "--tokenizer",
        value="NAME_OR_PATH",
        help="Use this tokenizer, ours or a Hugging Face one, and build none.",
    ),
    _flag(
        "--after",
        value="OUTPUT",
        multiple=True,
        help="Use this output's tokenizer, and leave out what it holds. Repeatable.",
    ),
    _flag("--eos-token", value="TEXT", help="The end-of-text token of a Hugging Face tokenizer."),
    _flag("--shuffle", value="global|split|none", help="How far documents move. [global]"),
    _flag("--seed", value="N", help="The seed of the shuffle and of weighted sampling. [0]"),
    _flag("--shard-tokens", value="N", help="The target size of a shard. [100000000]"),
    _flag("--shard-format", value="datatrove|megatron", help="The shards' format. [datatrove]"),
    _flag(
        "--weight",
        "weights",
        value="X",
        multiple=True,
        help="One for each --input: 0.3 samples 30% of it, 2 writes it twice.",
    ),
    _flag("--token-budget", value="N", help="Write at most this many training tokens."),
    _flag("--dry-run", help="Show a sample and estimates. Write nothing, and start no Spark."),
)
REPORT = (
    _flag(
        "--baseline",
        value="bpe|NAME_OR_PATH",
        multiple=True,
        help="A tokenizer to set beside this one in the report; bpe learns a fair one. Repeatable.",
    ),
)


def with_settings(
    *groups: tuple[Any, ...], early_jvm: bool = True
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the common flags and those of `groups`, as one `Settings` argument.

    A further option of the command goes into the settings if it is named after a key, and is
    passed on by name otherwise. With `early_jvm`, Spark's JVM starts before it is needed.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def call(config: str | None, **flags: Any) -> None:
            with contextlib.ExitStack() as stack:
                stack.enter_context(stopwatch.recording())
                if early_jvm and not config and not flags.get("dry_run"):  # before the imports
                    head_start(flags["master"])
                settings, others = _read_settings(config, flags)
                if settings.dry_run and "dry_run" not in flags:
                    raise MorphtokError(f"{config}: dry_run is for `run` and `shards`. Remove it.")
                if not settings.dry_run:
                    if early_jvm and config:
                        head_start(settings.master)
                    from morphtok_jobs.spark.session import submitted_context

                    stack.enter_context(submitted_context(settings.master))
                command(settings, **others)

        for flag in reversed([flag for group in (_COMMON, *groups) for flag in group]):
            flag(call)
        return call

    return decorate


@stopwatch.stage("starting")
def _read_settings(config: str | None, flags: dict[str, Any]) -> tuple["Settings", dict[str, Any]]:
    from morphtok_jobs.cli.config import load_settings
    from morphtok_jobs.settings import Settings

    keys = {key: value for key, value in flags.items() if key in Settings.model_fields}
    others = {key: value for key, value in flags.items() if key not in keys}
    return load_settings(Settings, config, keys).loaded_from(config), others
