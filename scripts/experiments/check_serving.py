"""Take a portable vocabulary through the real tools, and check what each one makes of it.

It writes shards, pretrains a tiny model, fine-tunes it with TRL, scores it with lm-eval, exports
it as GGUF and serves it with llama-server on 127.0.0.1. The tools are installed under --work, and
llama.cpp needs micromamba, mamba or conda. Options that are not listed here go to `morphtok run`.

\b
python scripts/experiments/check_serving.py --work /tmp/serving --questions ARC_EASY.jsonl \\
    --input CORPUS_ES
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
from serving_chats import CHATS
from serving_llama import UNEXPLAINED, Reference, explain_difference, serving

from morphtok_core import Tokenizer
from morphtok_core.lm.heldout import validation_documents
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.textio.layout import format_table

_SCRIPTS = Path(__file__).parent
_PEERS = {"trl": "trl==1.20.0", "lm-eval": "lm_eval[hf]==0.4.13"}
_RECIPE = {"layers": 2, "width": 64, "mlp_width": 128, "heads": 4, "kv_heads": 2, "context": 256}
_TRAINING = {"batch_size": 2, "tokens": 20_000, "validation_bytes": 20_000, "init_std": 0.1}
_LARGEST_GAP = 1e-3


class Finding(NamedTuple):
    check: str
    result: str
    passed: bool


def _count(check: str, good: int, total: int) -> Finding:
    return Finding(check, f"{good} of {total}", 0 < good == total)


def _run(*command: object) -> None:
    words = list(map(str, command))
    if subprocess.run(words, stdout=sys.stderr).returncode:
        raise click.ClickException(f"This failed: {' '.join(words)}")


def _morphtok(*arguments: object) -> None:
    _run(sys.executable, "-m", "morphtok_jobs", *arguments)


def _install(tools: Path) -> None:
    for name, requirement in _PEERS.items():
        if not (ready := tools / name / "ready").exists():
            venv.create(tools / name, symlinks=True)
            # It sees this environment's packages behind its own, so that PyTorch is not fetched.
            (packages,) = (tools / name).glob("lib/python*/site-packages")
            (packages / "outer.pth").write_text(sysconfig.get_path("purelib"))
            _run(tools / name / "bin/python", "-m", "pip", "install", "--no-compile", requirement)
            ready.touch()
    if not (tools / "llama/bin/llama-server").exists():
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if not conda:
            raise click.ClickException("Installing llama.cpp needs micromamba, mamba or conda.")
        channel = ["--override-channels", "-c", "conda-forge"]
        _run(conda, "create", "--yes", "--prefix", tools / "llama", *channel, "llama.cpp=*=cpu*")


def _check_trl(work: Path, tokenizer: Tokenizer, texts: list[str]) -> Iterator[Finding]:
    ids = [[*tokenizer.encode(text), tokenizer.eos_id] for text in texts]
    folder = work / "tuned"
    folder.mkdir(exist_ok=True)
    (folder / "examples.json").write_text(json.dumps({"texts": texts, "ids": ids}))
    _run(
        work / "tools/trl/bin/python", _SCRIPTS / "serving_finetune.py", work / "run/final", folder
    )
    counts = json.loads((folder / "counts.json").read_bytes())
    yield _count("TRL: a fast tokenizer, without remote code", int(counts["fast"]), 1)
    yield _count("TRL: a text's labels are our IDs, then end-of-text", counts["ending"], len(texts))
    yield _count(
        "TRL: a chat's labels are its replies, reasoning and calls", counts["masked"], len(CHATS)
    )


def _check_lm_eval(work: Path, questions: Path) -> Iterator[Finding]:
    command = [sys.executable, _SCRIPTS / "compare_scores.py", "--model", work / "run/final"]
    command += ["--lm-eval", work / "tools/lm-eval/bin/lm_eval", "--questions", questions]
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    yield Finding(
        "lm-eval against `score`", " ".join(done.stdout.splitlines()), not done.returncode
    )


def _check_llama(work: Path, tokenizer: Tokenizer, held_out: list[list[int]]) -> Iterator[Finding]:
    program, texts = work / "tools/llama/bin/llama-server", list(map(tokenizer.decode, held_out))
    models = {"pretrained": work / "run/final", "chat": work / "tuned/chat"}
    for name, folder in models.items():
        _morphtok("export", "--model", folder, "--out", work / f"{name}.gguf")
    with serving(program, work / "pretrained.gguf") as server:
        encoded = [server("tokenize", content=text, parse_special=False) for text in texts]
        reference = Reference(models["pretrained"])
        prompts = [" ".join(text.split()[:12]) for text in texts[:20]]
        alike, gaps = zip(*(reference.continues_alike(server, p) for p in prompts), strict=True)
    yield from _compare_ids(work, tokenizer, held_out, [reply["tokens"] for reply in encoded])
    yield _count("llama.cpp: transformers' greedy text", sum(alike), len(prompts))
    gap = max(gaps)
    yield Finding("llama.cpp: largest gap in log-probability", f"{gap:.1e}", gap < _LARGEST_GAP)

    with serving(program, work / "chat.gguf") as server:
        reference = Reference(models["chat"])
        replies = sum(reference.replies_alike(server, chat) for chat in CHATS)
    yield _count(
        "llama.cpp: the chat model gives its reply, reasoning and calls", replies, len(CHATS)
    )


def _compare_ids(
    work: Path, tokenizer: Tokenizer, ours: list[list[int]], theirs: list[list[int]]
) -> Iterator[Finding]:
    layout = json.loads((work / "run/final/tokenizer.json").read_bytes())
    scores = [score for _, score in layout["model"]["vocab"]]
    differing = {
        n: pair for n, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0] != pair[1]
    }
    yield _count("llama.cpp: our IDs, on held-out documents", len(ours) - len(differing), len(ours))
    for number, pair in differing.items():
        for cause, cuts in dict.fromkeys(explain_difference(*pair, tokenizer, scores)):
            yield Finding(f"llama.cpp: document {number}, {cause}", cuts, cause != UNEXPLAINED)


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.option("--work", required=True, type=click.Path(resolve_path=True, path_type=Path))
@click.option(
    "--questions",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="For lm-eval: JSON Lines in the hub's layout.",
)
@click.argument("run_options", nargs=-1, type=click.UNPROCESSED)
def main(work: Path, questions: Path, run_options: list[str]) -> None:
    _install(work / "tools")
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(work / "datasets")}
    data, recipe = work / "data", work / "recipe.toml"
    defaults = ["--vocab-size", 31_000, "--val-fraction", 0.05]
    _morphtok("run", *defaults, *run_options, "--portable", "--out", data)
    recipe.write_text("".join(f"{key} = {n}\n" for key, n in (_RECIPE | _TRAINING).items()))
    _morphtok("pretrain", "--config", recipe, "--data", data, "--out", work / "run")

    tokenizer = Tokenizer.load(data)
    documents = validation_documents(data, read_manifest(data), lambda source: True)
    held_out = [ids[:-1].tolist() for _, ids in documents]
    findings = [
        *_check_trl(work, tokenizer, [tokenizer.decode(ids)[:300] for ids in held_out[:100]]),
        *_check_lm_eval(work, questions),
        *_check_llama(work, tokenizer, held_out),
    ]
    rows = [{"check": c, "passed": "yes" if ok else "NO", "result": r} for c, r, ok in findings]
    click.echo(format_table(rows, markdown=True))
    sys.exit(not all(finding.passed for finding in findings))


if __name__ == "__main__":
    main()
