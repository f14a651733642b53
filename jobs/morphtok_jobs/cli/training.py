"""`export`, `pretrain` and `score`: the commands that need the `train` extra."""

import importlib.util
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import click

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.storage.overlap import refuse_overlap


def _require_train_extra(*others: str) -> None:
    packages = ("torch", "transformers", *others)
    missing = [name for name in packages if not importlib.util.find_spec(name)]
    if missing:
        raise MorphtokError(
            f"This command needs {' and '.join(missing)}. In morphtok's source folder, run:\n"
            '  pip install -c constraints.txt ".[train]"'
        )
    from transformers.utils import logging

    logging.disable_progress_bar()  # type: ignore[no-untyped-call]


@click.command()
@click.option("--tokenizer", help="A tokenizer's folder, a run's output, or a Hugging Face one.")
@click.option("--eos-token", help="The end-of-text token of a Hugging Face --tokenizer.")
@click.option("--model", help="A checkpoint of `pretrain`, or a model fine-tuned from one.")
@click.option("--out", required=True, help="The folder to write or, with --model, a .gguf file.")
@click.option(
    "--nanotron",
    metavar="OUTPUT",
    multiple=True,
    help="Also write what Nanotron needs to train on this finished output. Repeatable.",
)
def export(
    tokenizer: str | None,
    eos_token: str | None,
    model: str | None,
    out: str,
    nanotron: tuple[str, ...],
) -> None:
    """Write a model for llama.cpp, or a tokenizer for transformers.

    \b
    Examples:
      morphtok export --model runs/tiny/final --out tiny.gguf
      morphtok export --tokenizer out/tokenizer --out exported
    """
    if model and not (tokenizer or eos_token or nanotron):
        _require_train_extra("gguf")
        from morphtok_core.lm.gguf_model import export_gguf

        export_gguf(model, out)
    elif tokenizer and not model:
        _require_train_extra()
        from morphtok_core.lm.export import export_tokenizer, warn_of_edits
        from morphtok_core.storage.overlap import is_same
        from morphtok_core.tokenizer.sources import open_tokenizer

        export_tokenizer(opened := open_tokenizer(tokenizer, eos_token), out, nanotron)
        if not is_same(tokenizer, out):
            warn_of_edits(opened, tokenizer)
    else:
        raise click.UsageError(
            "Give either --model, or --tokenizer. --eos-token and --nanotron go with --tokenizer."
        )
    click.echo(storage.redact(out))


@click.command()
@click.option("--config", help="A TOML recipe, such as those in conf/train. Default: SmolLM-135M.")
@click.option("--data", multiple=True, help="A finished output: a folder or a URL. Repeatable.")
@click.option("--start-from", help="Begin a new run from this checkpoint's weights.")
@click.option("--out", help="The folder for checkpoints, the log and its plot.")
@click.option("--tokens", type=int, help="How many tokens to train on. Default: one epoch.")
@click.option("--seed", type=int, help="Seeds the weights and the order of the data. Default: 0.")
@click.option("--compose/--no-compose", default=None, help="Train with composed embeddings.")
def pretrain(config: str | None, **flags: Any) -> None:
    """Train a SmolLM on an output's shards. Repeat the command to resume.

    \b
    Examples:
      morphtok pretrain --config conf/train/tiny.toml --data out --out runs/tiny
      morphtok pretrain --config conf/train/tiny.toml --data week1 --data week2 \\
        --start-from runs/tiny/final --out runs/later
      torchrun --standalone --nproc-per-node 8 --no-python \\
        morphtok pretrain --config conf/train/word-18k.toml
    """
    from morphtok_core.lm.recipe import Recipe
    from morphtok_jobs.cli.config import load_settings

    _require_train_extra()
    recipe = load_settings(Recipe, config, flags)
    from morphtok_core.lm import pretraining

    if final := pretraining.pretrain(recipe, config):
        click.echo(final)


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    required=True,
    help="A checkpoint of `pretrain`, or a Hugging Face model's folder or name. Repeatable.",
)
@click.option(
    "--questions",
    "files",
    multiple=True,
    required=True,
    help="ARC or QASC questions: AI2's .jsonl, or the hub's Parquet. Repeatable.",
)
@click.option(
    "--baseline",
    "baselines",
    multiple=True,
    help="The model to compare with: one for all, or one for each --model, in order.",
)
@click.option(
    "--prompt-words",
    nargs=2,
    default=("Question", "Answer"),
    metavar="QUESTION ANSWER",
    help="The words before a question and its answer. Default: Question Answer.",
)
@click.option("--limit", type=click.IntRange(min=1), help="Score only each file's first questions.")
@click.option("--out", help="A folder for scores.json, with every answer, and scores.png.")
@click.option("--trust-remote-code", is_flag=True, help="Run the code that a model ships with.")
def score(
    models: tuple[str, ...],
    files: tuple[str, ...],
    baselines: tuple[str, ...],
    prompt_words: tuple[str, str],
    limit: int | None,
    out: str | None,
    trust_remote_code: bool,
) -> None:
    """Score language models on multiple-choice questions.

    \b
    Example:
      morphtok score --model runs/word-18k/final --baseline runs/bpe-18k/final \\
        --questions ARC-Easy-Test.jsonl --out scores
    """
    if len(baselines) not in (0, 1, len(models)):
        raise click.UsageError("Give one --baseline for all models, or one for each --model.")
    _require_train_extra()
    from morphtok_core.lm.models import check_model, load_model
    from morphtok_core.lm.questions import read_questions
    from morphtok_core.lm.scoreboard import PLOT, SCORES, score_rows, summarise, write_scores
    from morphtok_core.lm.scoring import Answer, answer_questions
    from morphtok_core.textio.layout import format_table

    if out:
        refuse_overlap({"--questions": files}, [storage.join(out, name) for name in (SCORES, PLOT)])
    tasks = {name: read_questions(url)[:limit] for url, name in _task_names(files).items()}
    answers: dict[str, dict[str, list[Answer]]] = {task: {} for task in tasks}
    names = list(dict.fromkeys(models + baselines))
    for name in names:
        check_model(name, trust_remote_code)
    for name in names:
        model = load_model(name, trust_remote_code)
        for task, questions in tasks.items():
            click.echo(f"Scoring {name} on {task}", err=True)
            answers[task][name] = answer_questions(model, questions, prompt_words)
    pairs = zip(models, baselines * len(models), strict=False)
    against = {name: baseline for name, baseline in pairs if name != baseline}
    results = [
        row for task in tasks for row in summarise(task, tasks[task], answers[task], against)
    ]
    click.echo(format_table(score_rows(results), markdown=True))
    if out:
        write_scores(results, prompt_words, out)


def _task_names(urls: Sequence[str]) -> dict[str, str]:
    """Name each file by its stem, or by its whole path where two stems are alike."""
    names = {url: PurePosixPath(storage.redact(url)).stem for url in urls}
    distinct = len(set(names.values())) == len(names)
    return names if distinct else {url: storage.redact(url) for url in urls}
