"""Give each model's lead over a baseline, and the text that the baseline needs to catch up.

FOLDERS are the --out of compare_tokenizers.py on two or more amounts of one corpus. Every model is
measured again on the held-out text of the largest, since --weight samples that too.

\b
python scripts/experiments/measure_leads.py compare/fifth compare/all --baseline bpe
"""

from collections import defaultdict
from pathlib import Path
from statistics import mean

import click
import torch
from transformers import AutoModelForCausalLM

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.lm.checkpoints import FINAL, read_state
from morphtok_core.lm.comparison import text_to_reach
from morphtok_core.lm.heldout import HeldOutText
from morphtok_core.lm.ranks import Rank
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.textio.layout import format_table

_Bits = dict[tuple[int, str], list[float]]  # By bytes of text and model: a figure for each seed.


def _measure(folders: list[Path], held_out_bytes: int) -> _Bits:
    runs = [final.parent for folder in folders for final in sorted(folder.glob(f"*/*/{FINAL}"))]
    sizes = {run: read_manifest(run.parent / "data").train.text_bytes for run in runs}
    bits: _Bits = defaultdict(list)
    for run in runs:
        data = max(runs, key=sizes.__getitem__).parents[1] / run.parent.name / "data"
        held_out = HeldOutText(data, Tokenizer.load(run / FINAL), held_out_bytes)
        settings = read_state(run / FINAL).settings
        model = AutoModelForCausalLM.from_pretrained(run / FINAL)
        measured = held_out.measure(model, settings["context"], 2, Rank(0, 1, torch.device("cpu")))
        name = run.parent.name + ", composed" * ("compose" in settings)
        bits[sizes[run], name].append(measured["bits_per_byte"])
    return bits


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--baseline", required=True, help="A tokenizer's subfolder in each of FOLDERS.")
@click.option("--held-out-bytes", default=1_000_000)
def main(folders: list[Path], baseline: str, held_out_bytes: int) -> None:
    try:
        bits = _measure(folders, held_out_bytes)
    except MorphtokError as error:
        raise click.ClickException(str(error)) from error
    curve = {size: mean(seeds) for (size, name), seeds in bits.items() if name == baseline}
    if len(curve) < 2 or any(size not in curve for size, _ in bits):
        raise click.ClickException(f"Give two or more folders, each with a model of {baseline}.")
    rows = [
        {
            "text, MB": f"{size / 1e6:.1f}",
            "model": name,
            "bits per byte": ", ".join(f"{value:.4f}" for value in seeds),
            "lead": f"{1 - mean(seeds) / curve[size]:.2%}",
            "text to catch up, times": f"{text_to_reach(mean(seeds), curve) / size:.2f}",
        }
        for (size, name), seeds in sorted(bits.items())
    ]
    click.echo(format_table(rows, markdown=True))


if __name__ == "__main__":
    main()
