"""Scores of several models side by side: the word-level paper's Table 2 and Figure 2."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from morphtok_core import storage
from morphtok_core.lm.plots import plain_label, save_plot
from morphtok_core.lm.questions import Question
from morphtok_core.lm.scoring import Answer

FORMAT_VERSION = 1
SCORES, PLOT = "scores.json", "scores.png"
_METRICS = ("acc", "acc_norm")


@dataclass(frozen=True)
class Estimate:
    value: float
    stderr: float

    @classmethod
    def mean_of(cls, sample: ArrayLike) -> "Estimate":
        values = np.asarray(sample, dtype=float)
        spread = values.std(ddof=1) if len(values) > 1 else 0.0
        return cls(float(values.mean()), float(spread / np.sqrt(len(values))))


@dataclass(frozen=True)
class Result:
    task: str
    model: str
    baseline: str | None
    chance: float
    scores: dict[str, Estimate]
    differences: dict[str, Estimate]
    fallback_right: float | None
    fallback_wrong: float | None
    answers: Sequence[Answer]


def summarise(
    task: str,
    questions: Sequence[Question],
    answers: Mapping[str, Sequence[Answer]],
    baselines: Mapping[str, str],
) -> list[Result]:
    """Return one result for each model in `answers`. `baselines` maps a model to its baseline."""

    def marks(model: str, metric: str) -> np.ndarray:
        return np.array([getattr(answer, metric) for answer in answers[model]], dtype=float)

    return [
        Result(
            task=task,
            model=model,
            baseline=(baseline := baselines.get(model)),
            chance=float(np.mean([1 / len(question.choices) for question in questions])),
            scores={metric: Estimate.mean_of(marks(model, metric)) for metric in _METRICS},
            # Paired by question, since models tend to find the same questions hard.
            differences={
                metric: Estimate.mean_of(marks(model, metric) - marks(baseline, metric))
                for metric in _METRICS
                if baseline
            },
            fallback_right=_fallback_rate([answer for answer in given if answer.acc]),
            fallback_wrong=_fallback_rate([answer for answer in given if not answer.acc]),
            answers=given,
        )
        for model, given in answers.items()
    ]


def _fallback_rate(answers: Sequence[Answer]) -> float | None:
    counts = [answer.byte_tokens for answer in answers if answer.byte_tokens is not None]
    return sum(counts) / sum(answer.tokens for answer in answers) if counts else None


def score_rows(results: Sequence[Result]) -> list[dict[str, str]]:
    rows = []
    for result in results:
        row = {"task": result.task, "model": result.model, "questions": str(len(result.answers))}
        row["chance"] = f"{result.chance:.3f}"
        row |= {m: f"{e.value:.4f} ± {e.stderr:.4f}" for m, e in result.scores.items()}
        row |= {
            f"{m} gain": f"{e.value:+.4f} ± {e.stderr:.4f}" for m, e in result.differences.items()
        }
        rates = {"fallback, right": result.fallback_right, "fallback, wrong": result.fallback_wrong}
        rows.append(row | {name: f"{rate:.4f}" for name, rate in rates.items() if rate is not None})
    return rows


def write_scores(results: Sequence[Result], prompt_words: Sequence[str], out: str) -> None:
    document = {
        "format_version": FORMAT_VERSION,
        "prompt_words": prompt_words,
        "results": [asdict(result) for result in results],
    }
    storage.write_bytes(storage.join(out, SCORES), json.dumps(document).encode())
    save_plot(_plot(results), storage.join(out, PLOT))


def _plot(results: Sequence[Result]) -> Figure:
    """Plot each model's gain against its baseline's score or, without baselines, its own score."""
    compared = [result for result in results if result.baseline]
    tasks = list(dict.fromkeys(result.task for result in results))
    models = list(dict.fromkeys(result.model for result in compared or results))
    figure = Figure(figsize=(11, 5), layout="constrained")
    for axes, metric in zip(figure.subplots(1, len(_METRICS)), _METRICS, strict=True):
        for result in compared or results:
            task, model = tasks.index(result.task), models.index(result.model)
            y = (result.differences or result.scores)[metric]
            x = result.scores[metric].value - y.value if compared else model
            label = plain_label(f"{result.model} on {result.task}")
            style = f"C{model % 10}{'os^Dv'[task % 5]}"
            axes.errorbar(x, y.value, y.stderr, fmt=style, capsize=3, label=label)
        if compared:
            axes.axhline(0, color="grey", linewidth=1)
            axes.set(xlabel=f"the baseline's {metric}", ylabel="difference from the baseline")
        else:
            axes.set(xticks=[], xlim=(-1, len(models)))
        axes.set_title(f"{metric}, ± one standard error")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
