import json
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.lm.heldout import HeldOutText
from morphtok_core.lm.pretraining import pretrain
from morphtok_core.lm.ranks import Rank
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.trainer import build_model
from morphtok_core.lm.training_log import draw_log, read_log
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.shards.reader import read_documents
from morphtok_jobs.cli.config import load_settings

ROOT = Path(__file__).parents[2]
ALONE = Rank(0, 1, torch.device("cpu"))

# Dies with the second checkpoint written but not yet named, and steps 5 to 8 in the log.
KILLED = """
import os, pathlib, signal
from morphtok_jobs import cli
rename = pathlib.Path.rename
pathlib.Path.rename = lambda path, name: (
    os.kill(os.getpid(), signal.SIGKILL) if name.name == "step-000008" else rename(path, name)
)
cli.main()
"""


def curve(run):
    keys = ("step", "loss", "gradient_norm", "bits_per_byte")
    return [entry.get(key, 0) for entry in read_log(run) for key in keys]


def weights(run):
    tensors = load_file(run / "final" / "model.safetensors")
    return torch.cat([tensors[name].flatten() for name in sorted(tensors)])


@pytest.fixture
def config(tmp_path, recipe, write_toml):
    return lambda **changes: write_toml(
        tmp_path / "recipe.toml", recipe(tmp_path / "run", **changes).model_dump()
    )


@pytest.fixture
def interrupted(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns("final"))


def test_a_run_learns_and_leaves_checkpoints_a_log_and_a_plot(trained):
    log = read_log(trained)
    assert [entry["step"] for entry in log] == list(range(1, 13))
    assert log[-1]["loss"] < log[0]["loss"] - 0.3
    assert log[11]["bits_per_byte"] < log[7]["bits_per_byte"] < log[3]["bits_per_byte"]
    folders = sorted(path.name for path in trained.iterdir() if path.is_dir())
    assert folders == ["final", "step-000004", "step-000008"]
    assert (trained / "training.png").read_bytes().startswith(b"\x89PNG")


def test_a_new_run_goes_on_from_a_checkpoint_on_several_outputs(
    command, trained, outputs, later, config, tmp_path
):
    start, run = shutil.copytree(trained / "final", tmp_path / "start"), tmp_path / "run"
    flags = ["--data", outputs["word"], "--data", later, "--start-from", start]
    assert command("pretrain", "--config", config(), *flags)[0] == 0
    assert command("pretrain", "--config", config(), *flags[:4], "--out", tmp_path / "cold")[0] == 0
    log, cold = read_log(run), read_log(tmp_path / "cold")
    assert log[0]["loss"] < cold[0]["loss"] - 0.1
    assert len(log[-1]["source_bits_per_byte"]) == 2

    finished = weights(run)
    shutil.rmtree(start)  # A resumed run has no more need of it.
    shutil.rmtree(run / "final")
    assert "start_from was" in command("pretrain", "--config", config(), *flags[:4])[2]
    assert "Resuming from" in command("pretrain", "--config", config(), *flags)[2]
    assert torch.equal(weights(run), finished)
    cold_again = ["--out", tmp_path / "cold", *flags[:4], "--start-from", trained]
    assert "start_from was None" in command("pretrain", "--config", config(), *cold_again)[2]


def test_what_a_run_cannot_start_from(trained, outputs, recipe, tmp_path):
    word, other = str(outputs["word"]), str(outputs["bpe"])
    for changes, message in [
        ({"width": 64}, "another shape. Set width = 32"),
        ({"data": other}, "was trained with morphtok-"),
        ({"data": (word, other)}, "was encoded with morphtok-"),
        ({"data": (word, word)}, "Give each output once"),
        ({"start_from": word}, "is not a checkpoint"),
    ]:
        with pytest.raises(MorphtokError, match=message):
            pretrain(recipe(tmp_path, **{"start_from": str(trained)} | changes))


@pytest.mark.parametrize("compose", [False, True])
def test_two_nodes_under_the_slurm_script_match_one_rank(recipe, config, tmp_path, compose):
    trained = pretrain(recipe(tmp_path / "alone", compose=compose)).parent
    # Only Slurm is a stand-in: two torchruns meet on loopback, with 3 and 2 windows a step.
    stand_ins = {
        "scontrol": "echo 127.0.0.1; echo 127.0.0.1",
        "srun": 'while [[ $1 == --* ]]; do shift; done; "$@" & "$@" && wait $!',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    with socket.socket() as probe:
        job = next(n for n in range(10_000) if probe.connect_ex(("127.0.0.1", 20_000 + n)))
    environment = os.environ | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "MORPHTOK_PYTHON": sys.executable,
        "RANKS_PER_NODE": "1",
        "SLURM_JOB_ID": str(job),
        "SLURM_JOB_NODELIST": "two",
        "SLURM_CPUS_PER_TASK": "1",
        "PET_LOCAL_ADDR": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }
    script = ROOT / "infra" / "slurm" / "pretrain.sbatch"
    command = ["bash", script, "--config", config(micro_batch_size=2, compose=compose)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "on 2 × cpu" in done.stderr
    assert done.stdout == f"{tmp_path / 'run' / 'final'}\n"
    assert curve(tmp_path / "run") == pytest.approx(curve(trained), rel=1e-4)
    assert torch.allclose(weights(tmp_path / "run"), weights(trained), atol=1e-4)


def test_a_killed_and_resumed_run_matches_an_unbroken_one(trained, config, command, tmp_path):
    arguments, run = ["pretrain", "--config", config()], tmp_path / "run"
    killed = subprocess.run([sys.executable, "-c", KILLED, *arguments], capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert [path.name for path in run.glob("step-*")] == ["step-000004"]
    with (run / "log.jsonl").open("a") as log:
        log.write('{"step": 9, "lo')

    code, stdout, stderr = command(*arguments)
    assert (code, stdout) == (0, f"{run / 'final'}\n")
    assert f"Resuming from {run / 'step-000004'}" in stderr
    assert curve(run) == curve(trained)
    assert torch.equal(weights(run), weights(trained))
    assert command(*arguments) == (0, stdout, f"{run} is already finished.\n")


def test_resuming_allows_other_hardware_but_not_another_run(interrupted, trained, recipe, outputs):
    with pytest.raises(MorphtokError, match=r"learning_rate was 0\.003, now 0\.001"):
        pretrain(recipe(interrupted, learning_rate=0.001))
    with pytest.raises(MorphtokError, match=r"tokenizer was morphtok-.*; shards was"):
        pretrain(recipe(interrupted, data=str(outputs["bpe"])))
    pretrain(recipe(interrupted, micro_batch_size=1, precision="bf16"))
    assert curve(interrupted) == pytest.approx(curve(trained), rel=0.02)
    assert curve(interrupted) != pytest.approx(curve(trained), rel=1e-6)


def test_a_resumed_run_keeps_the_spread_that_it_started_with(interrupted, trained, config, command):
    code, _, stderr = command("pretrain", "--config", config(init_std=0.0416))
    assert code == 0
    assert "started with init_std 0.02, so 0.0416 has no effect" in stderr
    assert torch.equal(weights(interrupted), weights(trained))
    for name in ("final/config.json", "final/training.json"):
        assert (interrupted / name).read_bytes() == (trained / name).read_bytes()


def test_nothing_that_is_read_is_replaced(config, command, outputs, tmp_path):
    data = shutil.copytree(outputs["word"], tmp_path / "run" / ".partial")
    assert "would replace" in command("pretrain", "--config", config(data=str(data)))[2]
    assert (data / "manifest.json").exists()
    recipe = config().rename(tmp_path / "run" / "training.png")
    assert "would replace" in command("pretrain", "--config", recipe)[2]


@pytest.mark.parametrize(
    "name", ["training.json", "config.json", "model.safetensors", "optimizer.safetensors"]
)
def test_a_damaged_checkpoint_is_named(interrupted, recipe, name):
    path = interrupted / "step-000008" / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(MorphtokError, match="step-000008: is damaged"):
        pretrain(recipe(interrupted))


def test_a_newer_checkpoint_is_refused(interrupted, recipe):
    (interrupted / "step-000008" / "training.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(MorphtokError, match=r"format version 2.*Upgrade morphtok"):
        pretrain(recipe(interrupted))


def test_a_log_that_is_not_ours_is_left_alone(tmp_path, recipe):
    (tmp_path / "log.jsonl").write_text('{"epoch": 1}\n')
    with pytest.raises(MorphtokError, match=r"log\.jsonl: is damaged"):
        pretrain(recipe(tmp_path))
    assert (tmp_path / "log.jsonl").read_text() == '{"epoch": 1}\n'


def test_a_second_run_in_the_same_folder_is_refused(tmp_path, recipe):
    with FileLock(tmp_path / ".lock"), pytest.raises(MorphtokError, match="another run"):
        pretrain(recipe(tmp_path))


def test_a_diverged_run_stops_before_it_saves(tmp_path, recipe):
    with pytest.raises(MorphtokError, match="diverged"):
        pretrain(recipe(tmp_path, learning_rate=1e30))
    assert not list(tmp_path.glob("step-*"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("layer = 2", "Did you mean layers?"),
        ("width = 100", "multiple of 2 × heads"),
        ("kv_heads = 2", "multiple of kv_heads"),
        ("batch_size = 0", "batch_size: must be greater than 0"),
        ("warmup_fraction = 0.9", "add up to 1 or less"),
    ],
)
def test_a_bad_recipe_is_explained(command, tmp_path, line, message):
    path = tmp_path / "recipe.toml"
    path.write_text(line)
    code, _, stderr = command("pretrain", "--config", path, "--data", "a", "--out", "b")
    assert code == 1
    assert message in stderr


def test_the_schedule_warms_up_holds_and_decays_by_a_square_root():
    recipe = Recipe(data="a", out="b", learning_rate=1, warmup_fraction=1 / 12)
    rates = [recipe.rate_at(step, 24) for step in range(24)]
    assert rates == pytest.approx([0.5, *[1] * 20, 0.5, 1 - 0.5**0.5, 1 - 0.75**0.5])


@pytest.mark.parametrize("path", sorted((ROOT / "conf" / "train").glob("*.toml")), ids=str)
def test_every_recipe_but_the_tiny_one_is_smollm_135m(path, outputs):
    recipe = load_settings(Recipe, str(path), {"data": "a", "out": "b"})
    tokenizer = Tokenizer.load(outputs["word"])
    with torch.device("meta"):
        parameters = build_model(recipe, tokenizer).num_parameters()
    if path.stem == "tiny":
        assert parameters < 1_000_000
    else:
        assert parameters == 106_203_456 + 576 * tokenizer.vocab_size
        tokens = None if path.stem == "compare-135m" else 2_700_000_000
        assert recipe == Recipe(data="a", out="b", tokens=tokens, init_std=0.0416)


@pytest.mark.parametrize("name", ["word", "bpe"])
def test_bits_per_byte_counts_every_token_over_the_source_bytes(outputs, name):
    tokenizer, part = Tokenizer.load(outputs[name]), read_manifest(outputs[name]).val

    def uniform(ids, **_):
        return SimpleNamespace(logits=torch.zeros(*ids.shape, tokenizer.vocab_size))

    measured = HeldOutText(outputs[name], tokenizer, 10**9).measure(uniform, 37, 3, ALONE)
    assert measured["bits_per_byte"] == pytest.approx(
        part.tokens * math.log2(tokenizer.vocab_size) / part.text_bytes
    )


def test_a_limit_picks_the_same_validation_text_for_every_tokenizer(outputs):
    folders = [outputs[name] for name in ("word", "word-compact", "bpe")]
    (size,) = {HeldOutText(out, Tokenizer.load(out), 300).text_bytes for out in folders}
    assert 300 <= size < read_manifest(outputs["word"]).val.text_bytes


def test_each_source_has_its_own_bits_per_byte(outputs):
    out = outputs["mixed"]
    tokenizer, manifest = Tokenizer.load(out), read_manifest(out)

    def uniform(ids, **_):
        return SimpleNamespace(logits=torch.zeros(*ids.shape, tokenizer.vocab_size))

    expected = {}
    for number, source in enumerate(manifest.sources):
        size = sum(
            len(document.text.encode())
            for document in read_documents(out / "shards" / "val", 0, 10**6)
            if document.file.startswith(source)
        )
        tokens = sum(shard.source_tokens[number] for shard in manifest.val.shards)
        expected[source] = tokens * math.log2(tokenizer.vocab_size) / size
    whole = HeldOutText(out, tokenizer, 10**9).measure(uniform, 37, 3, ALONE)
    assert whole["source_bits_per_byte"] == pytest.approx(expected)

    # The limit is reached before the second source begins. It is measured all the same.
    first = HeldOutText(out, tokenizer, 10).measure(uniform, 37, 3, ALONE)
    english, spanish = first["source_bits_per_byte"].values()
    assert first["bits_per_byte"] == pytest.approx(english) != spanish


def test_sources_are_logged_and_plotted_after_entries_that_lack_them(outputs, config, command):
    path = config(data=str(outputs["mixed"]), tokens=1)
    stderr, sources = (
        command("pretrain", "--config", path)[2],
        read_manifest(outputs["mixed"]).sources,
    )
    (entry,) = read_log(path.parent / "run")
    older = read_log(ROOT / "tests" / "released" / "0.1.0" / "training")
    figure = draw_log([*older, entry])
    assert [text.get_text() for text in figure.legends[0].texts] == ["all sources", *sources]
    for line, source in zip(figure.axes[1].lines[1:], sources, strict=True):
        bits = entry["source_bits_per_byte"][source]
        assert list(line.get_ydata()) == [bits]
        assert f"{bits:.4f} bits per byte on {source}" in stderr
