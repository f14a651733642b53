"""Models that differ only in tokenizer and seed, side by side: two tables and a plot."""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure
from safetensors import safe_open

from morphtok_core.lm.checkpoints import FINAL
from morphtok_core.lm.plots import plain_label
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.scoreboard import Estimate
from morphtok_core.lm.training_log import bits_by_source, read_log
from morphtok_core.shards.manifest import Manifest


@dataclass(frozen=True)
class Trial:
    """One finished model."""

    vocabulary: int
    parameters: int
    text_bytes: int
    tokens: int
    flops: int
    cpu_seconds: float
    bits_per_byte: float
    others: dict[str, float] = field(default_factory=dict)  # Further columns, by heading.

    @classmethod
    def read(cls, run: Path, manifest: Manifest, recipe: Recipe) -> "Trial":
        log = read_log(run)
        with safe_open(run / FINAL / "model.safetensors", "numpy") as weights:
            parameters = sum(weights.get_tensor(key).size for key in weights.keys())  # noqa: SIM118
        # Forward and backward: six operations for each weight, and attention's over a whole window.
        flops_a_token = 6 * parameters + 12 * recipe.layers * recipe.width * recipe.context
        return cls(
            vocabulary=manifest.tokenizer.vocab_size,
            parameters=parameters,
            text_bytes=manifest.train.text_bytes,
            tokens=log[-1]["tokens"],
            flops=log[-1]["tokens"] * flops_a_token,
            cpu_seconds=sum(entry["cpu_seconds"] for entry in log),
            bits_per_byte=log[-1]["bits_per_byte"],
            others={f"on {source}": bits for source, bits in bits_by_source(log[-1]).items()},
        )


Trials = Mapping[str, Sequence[Trial]]  # By tokenizer, each with the same seeds in the same order.


def tokenizer_rows(trials: Trials) -> list[dict[str, str]]:
    """Each tokenizer's means, ± the standard deviation over seeds."""
    return [
        {
            "tokenizer": name,
            "vocabulary": f"{runs[0].vocabulary:,}",
            "parameters": f"{runs[0].parameters:,}",
            "text, MB": f"{runs[0].text_bytes / 1e6:.2f}",
            "tokens": f"{runs[0].tokens:,}",
            "TFLOP": f"{runs[0].flops / 1e12:,.1f}",
            "CPU s, rank 0": f"{statistics.mean(run.cpu_seconds for run in runs):,.0f}",
            "seeds": str(len(runs)),
            "bits per byte": _mean_and_spread([run.bits_per_byte for run in runs]),
            **{key: _mean_and_spread([run.others[key] for run in runs]) for key in runs[0].others},
        }
        for name, runs in trials.items()
    ]


def difference_rows(trials: Trials) -> list[dict[str, str]]:
    """Each tokenizer against each one before it, paired by seed, ± one standard error."""
    rows = []
    for base, name in itertools.combinations(trials, 2):
        pairs = zip(trials[name], trials[base], strict=True)
        gaps = [ours.bits_per_byte - theirs.bits_per_byte for ours, theirs in pairs]
        gap = Estimate.mean_of(gaps)
        error = f" ± {gap.stderr:.4f}" if len(gaps) > 1 else ""
        level = statistics.mean(run.bits_per_byte for run in trials[base])
        rows.append(
            {
                "tokenizer": name,
                "against": base,
                "difference in bits per byte": f"{gap.value:+.4f}{error}",
                "relative": f"{gap.value / level:+.1%}",
                "seeds where lower": f"{sum(value < 0 for value in gaps)} of {len(gaps)}",
                "compute, times": f"{trials[name][0].flops / trials[base][0].flops:.2f}",
            }
        )
    return rows


def text_to_reach(bits: float, curve: Mapping[int, float]) -> float:
    """The text at which a model reaches `bits`, given what it reaches with two or more amounts.

    Each doubling is taken to gain the same between two amounts, and beyond them as much as between
    the nearest two. Gains really dwindle, so a figure beyond the largest amount is too low.
    """
    pairs = list(itertools.pairwise(sorted(curve)))
    less, more = next((pair for pair in pairs if curve[pair[1]] <= bits), pairs[-1])
    return float(less * (more / less) ** ((curve[less] - bits) / (curve[less] - curve[more])))


def draw_trials(trials: Trials) -> Figure:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    by_name, by_compute = figure.subplots(1, 2, sharex=True)
    for place, runs in enumerate(trials.values()):
        bits, colour = [run.bits_per_byte for run in runs], f"C{place % 10}"
        by_name.plot(bits, [place] * len(runs), "o", color=colour, alpha=0.6)
        by_name.plot(statistics.mean(bits), place, "|", color=colour, markersize=22)
        by_compute.plot(bits, [run.flops / 1e12 for run in runs], "o", color=colour, alpha=0.6)
    by_name.set_yticks(range(len(trials)), list(map(plain_label, trials)))
    by_name.set(ylim=(len(trials) - 0.5, -0.5), title="a dot for each seed, and a bar at the mean")
    by_compute.set(ylabel="TFLOP", title="what each model cost to train")
    figure.supxlabel("held-out bits per byte (lower is better)")
    return figure


def _mean_and_spread(values: Sequence[float]) -> str:
    spread = f" ± {statistics.stdev(values):.4f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.4f}{spread}"
