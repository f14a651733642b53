"""Train equal models on the same text with several tokenizers and seeds, and compare them.

Each tokenizer gets its own shards, and for each seed a model that reads them once. Options that
are not listed here go to `morphtok run`. Repeat the command to resume, or to add tokenizers and
seeds: finished models are kept.

\b
python scripts/experiments/compare_tokenizers.py --out compare --input CORPUS --vocab-size 8000 \\
    --tokenizer bpe --tokenizer "word --portable" --tokenizer "morph --portable" --seeds 0,1,2
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.comparison import Trial, Trials, difference_rows, draw_trials, tokenizer_rows
from morphtok_core.lm.plots import save_plot
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.scoreboard import SCORES
from morphtok_core.shards.manifest import Manifest, read_manifest
from morphtok_core.textio.files import read_text
from morphtok_core.textio.layout import format_table
from morphtok_jobs.cli.config import load_settings

_TINY = Path(__file__).parents[2] / "conf" / "train" / "tiny.toml"
_COMPOSED = ", composed"  # Ends the name of a model with composed embeddings.
_KINDS = ("morph", "word", "bpe")
# On a CPU, glibc would hand each step's tensors back to the system, and fault them in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 31)}


def _morphtok(*arguments: object, ranks: int = 1) -> None:
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    launcher = [*torchrun, "--nproc-per-node", str(ranks)] if ranks > 1 else []
    command = [sys.executable, *launcher, "-m", "morphtok_jobs", *map(str, arguments)]
    if code := subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(code)


def _check_same_text(manifests: Mapping[str, Manifest]) -> None:
    parts = [(manifest.train, manifest.val) for manifest in manifests.values()]
    if len({tuple((part.documents, part.text_bytes) for part in pair) for pair in parts}) > 1:
        raise MorphtokError(
            "The outputs hold different text. Use --weight, not --token-budget or --share."
        )
    if not parts[0][1].documents:
        raise MorphtokError("No document was held out. Raise --val-fraction, with a new --out.")


@dataclass(frozen=True)
class _Comparison:
    tokenizers: Sequence[str]
    seeds: Sequence[int]
    out: Path
    recipe_file: str
    compose: bool

    @property
    def models(self) -> list[str]:
        ends = ["", _COMPOSED] if self.compose else [""]
        return [tokenizer + end for tokenizer in self.tokenizers for end in ends]

    def folder(self, model: str) -> Path:
        return self.out / "-".join(re.findall(r"\w+", model.removesuffix(_COMPOSED)))

    def run(self, model: str, seed: int) -> Path:
        name = "composed" if model.endswith(_COMPOSED) else "run"
        return self.folder(model) / (f"{name}-{seed}" if seed else name)

    def checked_recipe(self) -> Recipe:
        if len({self.run(name, 0) for name in self.models}) < max(2, len(self.models)):
            raise MorphtokError("Give --tokenizer twice or more, differing in letters or digits.")
        recipe = load_settings(Recipe, self.recipe_file, {"data": "unused", "out": "unused"})
        if recipe.tokens or not recipe.validation_bytes:
            raise MorphtokError(
                f"{self.recipe_file}: remove `tokens`, so that each model reads the same text "
                "once, and leave `validation_bytes` above 0."
            )
        return recipe

    def run_flags(self, tokenizer: str, config: str | None) -> list[str]:
        first, *flags = shlex.split(tokenizer)
        if first == "unigram":  # SentencePiece's, which only a settings file can ask for.
            settings = f'bpe_model = "unigram"\n{read_text(config) if config else ""}'
            first, config = "bpe", storage.join(self.folder(tokenizer), "settings.toml")
            storage.write_bytes(config, settings.encode())
        flags += ["--config", config] if config else []
        return ["--kind" if first in _KINDS else "--tokenizer", first, *flags]

    def write_shards(self, config: str | None, run_options: Sequence[str]) -> dict[str, Manifest]:
        for name in self.tokenizers:
            flags = self.run_flags(name, config)
            _morphtok("run", *run_options, "--out", self.folder(name) / "data", *flags)
        manifests = {name: read_manifest(self.folder(name) / "data") for name in self.models}
        _check_same_text(manifests)
        return manifests

    def train(self, ranks: int, at_once: int) -> None:
        def pretrain(name: str, seed: int) -> None:
            places = ["--data", self.folder(name) / "data", "--out", self.run(name, seed)]
            places += ["--compose"] * name.endswith(_COMPOSED)
            _morphtok(
                "pretrain", "--config", self.recipe_file, "--seed", seed, *places, ranks=ranks
            )

        os.environ.update(_KEEP_MEMORY | dict(os.environ))
        if at_once > 1:
            os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // at_once)))
        # Seed by seed, so that a comparison that is cut short can be read with fewer --seeds.
        models = [(name, seed) for seed in self.seeds for name in self.models]
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda model: pretrain(*model), models))

    def score(self, questions: Sequence[str], trials: Trials) -> None:
        by_run = {
            str(self.run(name, seed)): trial
            for name in self.models
            for seed, trial in zip(self.seeds, trials[name], strict=True)
        }
        flags = [f"--model={run}" for run in by_run] + [f"--questions={q}" for q in questions]
        _morphtok("score", *flags, "--out", self.out)
        for result in json.loads((self.out / SCORES).read_bytes())["results"]:
            score = result["scores"]["acc_norm"]["value"]
            by_run[result["model"]].others[f"{result['task']} acc_norm"] = score


def _seeds(text: str) -> list[int]:
    return list(dict.fromkeys(map(int, text.split(","))))


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.option(
    "--tokenizer",
    "tokenizers",
    multiple=True,
    help='A kind with its flags, as "morph --portable"; unigram; or a name or path. Repeatable.',
)
@click.option("--kind", type=click.Choice(_KINDS[:2]), help="Short for KIND, KIND --compact, bpe.")
@click.option("--compose", is_flag=True, help="Also train each model with composed embeddings.")
@click.option("--seeds", type=_seeds, default="0", metavar="N,N", help="The models'. Default: 0.")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--config", help="A settings file for `run`.")
@click.option("--recipe", default=str(_TINY), help="For `pretrain`. Default: conf/train/tiny.toml.")
@click.option("--ranks", default=1, help="Processes that train each model: one for each GPU.")
@click.option("--at-once", type=click.IntRange(1), default=1, help="Models that share the CPU.")
@click.option("--questions", multiple=True, help="Also score the models on this file. Repeatable.")
@click.argument("run_options", nargs=-1, type=click.UNPROCESSED)
def main(
    tokenizers: tuple[str, ...],
    kind: str | None,
    compose: bool,
    seeds: list[int],
    out: Path,
    config: str | None,
    recipe: str,
    ranks: int,
    at_once: int,
    questions: list[str],
    run_options: list[str],
) -> None:
    names = [*([kind, f"{kind} --compact", "bpe"] if kind else []), *tokenizers]
    comparison = _Comparison(names, seeds, out, recipe, compose)
    try:
        shape = comparison.checked_recipe()
        manifests = comparison.write_shards(config, run_options)
        comparison.train(ranks, at_once)
        trials = {
            name: [Trial.read(comparison.run(name, seed), manifest, shape) for seed in seeds]
            for name, manifest in manifests.items()
        }
        if questions:
            comparison.score(questions, trials)
    except MorphtokError as error:
        raise click.ClickException(str(error)) from error
    tables = (
        format_table(rows(trials), markdown=True) for rows in (tokenizer_rows, difference_rows)
    )
    text = "\n\n".join(tables)
    (out / "comparison.md").write_text(text + "\n", encoding="utf-8")
    save_plot(draw_trials(trials), out / "comparison.png")
    click.echo(text)


if __name__ == "__main__":
    main()
