"""`morphtok.run`. It imports the jobs when it is called, since they load Spark."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from morphtok_core import MorphtokError, Tokenizer

if TYPE_CHECKING:
    from morphtok_core.shards.manifest import Manifest

# A process has one SparkContext, and the call that started it stops it.
_one_at_a_time = threading.Lock()


@overload
def run(*, dry_run: Literal[True], **settings: Any) -> str: ...
@overload
def run(**settings: Any) -> "Manifest": ...
def run(**settings: Any) -> "Manifest | str":
    """Build a vocabulary, shards and a report, as `morphtok run` does, and return the manifest.

    The keys and their defaults are those of a settings file, which `config` may name.
    `tokenizer` may also be a `Tokenizer`. A running Spark session is used, whatever `master` says,
    and is left as it was. Otherwise Spark starts and ends within the call. Calls from several
    threads take turns, and progress goes to `logging`. With `dry_run=True` nothing is written, and
    the estimates are returned as text.

    >>> run(input="corpus", out="out", portable=True, language="es,en").train.tokens
    """
    from morphtok_jobs.cli.config import check_keys, flags_as_keys, load_settings
    from morphtok_jobs.cli.preview import describe_preview
    from morphtok_jobs.pipeline import run_pipeline
    from morphtok_jobs.pipeline.dry_run import preview_pipeline
    from morphtok_jobs.settings import Settings
    from morphtok_jobs.spark.session import submitted_context

    keys = [*Settings.model_fields, "config"]
    check_keys(keys, settings, "morphtok.run")
    given = {key: _as_in_a_file(value) for key, value in settings.items()}
    if not isinstance(config := given.pop("config", None), str | None):
        raise MorphtokError(f"`config` must be the path or URL of a TOML file, not {config!r}.")
    try:
        with _as_folder(given.get("tokenizer")) as tokenizer:
            given["tokenizer"] = tokenizer
            checked = load_settings(Settings, config, given).loaded_from(config)
            if checked.dry_run:
                return describe_preview(preview_pipeline(checked))
            with _one_at_a_time, submitted_context(checked.master):
                return run_pipeline(checked)
    except MorphtokError as error:
        error.args = (flags_as_keys(keys, str(error)),)
        raise


@contextlib.contextmanager
def _as_folder(tokenizer: Any) -> Iterator[Any]:
    """Save a `Tokenizer`, such as `learn` returns, for the block. A name stays as it is."""
    if not isinstance(tokenizer, Tokenizer):
        yield tokenizer
        return
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save(folder)
        yield folder


def _as_in_a_file(value: Any) -> Any:
    """A path becomes text, and any series, such as `Path.glob`'s, becomes a list."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return [_as_in_a_file(item) for item in value]
    return value
