"""Check `morphtok score` against lm-evaluation-harness, question by question.

\b
python scripts/experiments/compare_scores.py --lm-eval HARNESS_VENV/bin/lm_eval \\
    --questions ARC_EASY.jsonl
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

_LARGEST_GAP = 1e-3
# The harness's own arc_easy task, reading a local file instead of the hub.
_TASK = {
    "task": "local_arc",
    "dataset_path": "json",
    "output_type": "multiple_choice",
    "test_split": "test",
    "doc_to_text": "Question: {{question}}\nAnswer:",
    "doc_to_target": "{{choices.label.index(answerKey)}}",
    "doc_to_choice": "{{choices.text}}",
    "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
}


def _harness(lm_eval: str, model: str, questions: Path, limit: int, work: Path) -> list[Any]:
    task = _TASK | {"dataset_kwargs": {"data_files": {"test": str(questions.resolve())}}}
    (work / "task.yaml").write_text(json.dumps(task))
    command = [lm_eval, "--model", "hf", "--model_args", f"pretrained={model},dtype=float32"]
    command += ["--include_path", str(work), "--tasks", "local_arc", "--limit", str(limit)]
    command += ["--device", "cpu", "--batch_size", "16", "--log_samples", "-o", str(work)]
    subprocess.run(command, check=True, stdout=sys.stderr)
    (samples,) = work.rglob("samples_*.jsonl")
    return [json.loads(line) for line in samples.read_bytes().splitlines()]


def _ours(model: str, questions: Path, limit: int, work: Path) -> list[Any]:
    command = [sys.executable, "-m", "morphtok_jobs", "score", "--model", model]
    command += ["--questions", str(questions), "--limit", str(limit), "--out", str(work)]
    subprocess.run(command, check=True, stdout=sys.stderr)
    (result,) = json.loads((work / "scores.json").read_bytes())["results"]
    return list(result["answers"])


@click.command(help=__doc__)
@click.option("--lm-eval", required=True, help="The harness's command, in its own environment.")
@click.option(
    "--questions",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="JSON Lines in the hub's layout.",
)
@click.option("--model", default="HuggingFaceTB/SmolLM-135M", show_default=True)
@click.option("--limit", default=200, show_default=True)
def main(lm_eval: str, questions: Path, model: str, limit: int) -> None:
    with tempfile.TemporaryDirectory() as work:
        samples = _harness(lm_eval, model, questions, limit, Path(work))
        answers = _ours(model, questions, limit, Path(work))
    by_id = {sample["doc"]["id"]: sample for sample in samples}
    pairs = [(answer, by_id[answer["id"]]) for answer in answers]
    agreed = sum(all(ours[m] == theirs[m] for m in ("acc", "acc_norm")) for ours, theirs in pairs)
    gap = max(
        abs(score - float(response[0]))
        for ours, theirs in pairs
        for score, response in zip(ours["log_likelihoods"], theirs["filtered_resps"], strict=True)
    )
    print(f"{agreed} of {len(samples)} questions agree on both acc and acc_norm.")
    print(f"The largest difference in a choice's log-likelihood is {gap:.1e}.")
    sys.exit(agreed != len(samples) or gap > _LARGEST_GAP)


if __name__ == "__main__":
    main()
