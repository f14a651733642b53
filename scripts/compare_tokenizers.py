"""Train equal models on the same text with three tokenizers, and print one table.

Each of KIND, KIND --compact and bpe gets its own vocabulary and shards, and a model that reads
them once. Options that are not listed here go to `morphtok run`. Repeat the command to resume.

\b
python scripts/compare_tokenizers.py --kind morph --out compare --input CORPUS --vocab-size 8000
"""

import json
import subprocess
import sys
from pathlib import Path

import click
from safetensors import safe_open

from morphtok_core.errors import MorphtokError
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.tables import format_table
from morphtok_core.lm.training_log import read_log
from morphtok_core.shards.manifest import Manifest, read_manifest
from morphtok_jobs.cli.config import load_settings

_TINY = Path(__file__).parents[1] / "conf" / "train" / "tiny.toml"


def _morphtok(*arguments: object, ranks: int = 1) -> None:
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    launcher = [*torchrun, "--nproc-per-node", str(ranks)] if ranks > 1 else []
    command = [sys.executable, *launcher, "-m", "morphtok_jobs", *map(str, arguments)]
    if code := subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(code)


def _check_same_text(manifests: list[Manifest]) -> None:
    amounts = {tuple((p.documents, p.text_bytes) for p in (m.train, m.val)) for m in manifests}
    if len(amounts) > 1:
        raise MorphtokError("The outputs hold different text. Use --weight, not --token-budget.")
    if not manifests[0].val.documents:
        raise MorphtokError("No document was held out. Raise --val-fraction, with a new --out.")


def _row(name: str, manifest: Manifest, recipe: Recipe, run: Path) -> dict[str, str]:
    log = read_log(run)
    tokens = log[-1]["tokens"]
    with safe_open(run / "final" / "model.safetensors", "numpy") as weights:
        parameters = sum(weights.get_tensor(key).size for key in weights.keys())  # noqa: SIM118
    # Forward and backward: six operations for each weight, and attention's over a whole window.
    flops = tokens * (6 * parameters + 12 * recipe.layers * recipe.width * recipe.context)
    return {
        "tokenizer": name,
        "vocabulary": f"{manifest.tokenizer.vocab_size:,}",
        "parameters": f"{parameters:,}",
        "text, MB": f"{manifest.train.text_bytes / 1e6:.2f}",
        "tokens": f"{tokens:,}",
        "TFLOP": f"{flops / 1e12:,.1f}",
        "CPU s, rank 0": f"{sum(entry['cpu_seconds'] for entry in log):,.0f}",
        "bits per byte": f"{log[-1]['bits_per_byte']:.4f}",
    }


def _compare(
    kind: str, out: Path, config: str, ranks: int, questions: list[str], run_options: list[str]
) -> list[dict[str, str]]:
    recipe = load_settings(Recipe, config, {"data": str(out), "out": str(out)})
    if recipe.tokens or not recipe.validation_bytes:
        raise MorphtokError(
            f"{config}: remove `tokens`, so that each model reads the same text once, and leave "
            "`validation_bytes` above 0."
        )
    variants = {kind: [kind], f"{kind}-compact": [kind, "--compact"], "bpe": ["bpe"]}
    for name, flags in variants.items():
        _morphtok("run", *run_options, "--out", out / name / "data", "--kind", *flags)
    manifests = {name: read_manifest(out / name / "data") for name in variants}
    _check_same_text(list(manifests.values()))

    runs = {name: out / name / "run" for name in variants}
    for name, run in runs.items():
        flags = ["--config", config, "--data", str(out / name / "data"), "--out", str(run)]
        _morphtok("pretrain", *flags, ranks=ranks)
    rows = {str(run): _row(name, manifests[name], recipe, run) for name, run in runs.items()}

    if questions:
        flags = [f"--model={run}" for run in runs.values()] + [
            f"--questions={q}" for q in questions
        ]
        _morphtok("score", *flags, "--baseline", runs["bpe"], "--out", out)
        for result in json.loads((out / "scores.json").read_bytes())["results"]:
            score = "{value:.3f} ± {stderr:.3f}".format(**result["scores"]["acc_norm"])
            rows[result["model"]][f"{result['task']} acc_norm"] = score
    return list(rows.values())


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.option("--kind", required=True, type=click.Choice(["morph", "word"]))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--recipe", default=str(_TINY), help="For `pretrain`. Default: conf/train/tiny.toml.")
@click.option("--ranks", default=1, help="Processes that train each model: one for each GPU.")
@click.option("--questions", multiple=True, help="Also score the models on this file. Repeatable.")
@click.argument("run_options", nargs=-1, type=click.UNPROCESSED)
def main(
    kind: str, out: Path, recipe: str, ranks: int, questions: list[str], run_options: list[str]
) -> None:
    try:
        table = format_table(_compare(kind, out, recipe, ranks, questions, run_options))
    except MorphtokError as error:
        raise click.ClickException(str(error)) from error
    (out / "comparison.md").write_text(table + "\n", encoding="utf-8")
    click.echo(table)


if __name__ == "__main__":
    main()
