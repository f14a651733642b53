"""A command that finished under an earlier release still repeats with exit code 0."""

import dataclasses
import json
import os
import shutil
from pathlib import Path

import pytest

from morphtok_core import MorphtokError
from morphtok_core.corpus import plan_corpus
from morphtok_core.sample import write_sample
from morphtok_core.shards.manifest import read_manifest, write_manifest
from morphtok_jobs.keys import ReadSettings, ShardSettings, VocabularySettings
from morphtok_jobs.pipeline import finished

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
FLAGS = ("--vocab-size", 700, "--val-fraction", 0.15)


@pytest.fixture
def corpus(tmp_path):
    return write_sample(tmp_path / "sample")["es"]


@pytest.fixture
def repeat(command, corpus, tmp_path):
    """The released `morph` output, as if it had been made here with the built-in index."""
    out = shutil.copytree(RELEASED / "morph", tmp_path / "out")
    manifest = read_manifest(out)
    manifest.settings |= {"index": None, "vocabulary_files": ""}
    manifest.sources = [str(corpus.parent)]
    for entry in manifest.inputs:
        path = corpus.parent / entry.path
        entry.url, entry.size = str(path), path.stat().st_size
        entry.stamp = str(path.stat().st_mtime_ns)
    write_manifest(out, manifest)

    def repeat(*flags):
        code, _, stderr = command("run", "--input", corpus.parent, "--out", out, *FLAGS, *flags)
        return code, stderr

    return repeat


def touch_later(path):
    path.touch()
    later = path.stat().st_mtime + 60
    os.utime(path, (later, later))


def test_new_keys_count_as_their_defaults(repeat):
    code, stderr = repeat("--language", "es")
    assert code == 0 and "already finished" in stderr and "Warning" not in stderr
    assert 'language (was "es", now "en")' in repeat("--language", "en")[1]


def test_unused_new_keys_are_not_stored():
    """So manifests keep their bytes, and counts and rebuild stores their fingerprints."""
    released = json.loads((RELEASED / "morph" / "manifest.json").read_bytes())["settings"]
    groups = (ReadSettings, ShardSettings, VocabularySettings)
    assert [key for group in groups for key in group().stored()] == list(released)[:-1]


def test_a_file_that_is_now_passed_over_only_warns(repeat, corpus, monkeypatch):
    def fewer(*arguments, **options):
        plan = plan_corpus(*arguments, **options)
        return dataclasses.replace(plan, files=plan.files[:1], splits=plan.splits[:1])

    monkeypatch.setattr("morphtok_jobs.tasks.corpus.plan_corpus", fewer)
    code, stderr = repeat()
    assert code == 0 and "Warning: this release" in stderr and "part_2" in stderr
    touch_later(corpus / "es_meta_part_2.jsonl.zst")
    assert repeat()[0] == 1


def test_a_file_that_is_read_only_now_only_warns(repeat, corpus, tmp_path):
    more = corpus / "more.jsonl"
    more.write_text('{"text": "Otra página."}\n')
    os.utime(more, (1, 1))
    assert repeat()[0] == 1
    manifest = read_manifest(tmp_path / "out")
    manifest.records.passed_over[str(more)] = "metadata"
    write_manifest(tmp_path / "out", manifest)
    assert repeat()[0] == 0
    touch_later(more)
    assert repeat()[0] == 1


def test_a_layout_that_is_now_refused_only_warns(repeat, corpus, monkeypatch):
    def refuse(*_, **__):
        raise MorphtokError("It is a Delta table.")

    monkeypatch.setattr("morphtok_jobs.tasks.corpus.plan_corpus", refuse)
    code, stderr = repeat()
    assert code == 0 and "Delta" in stderr
    assert repeat("--seed", 1)[0] == 1
    touch_later(corpus / "new.jsonl")
    assert repeat()[0] == 1


def test_a_word_list_that_is_read_otherwise_only_warns(repeat, tmp_path, monkeypatch):
    seeds = tmp_path / "seeds.txt"
    seeds.write_text("word")
    manifest = read_manifest(tmp_path / "out")
    manifest.settings |= {"seed_words": str(seeds)}
    write_manifest(tmp_path / "out", manifest)
    monkeypatch.setattr(finished, "digest_files", lambda _: "other words")
    assert repeat("--seed-words", seeds)[0] == 0
    os.utime(tmp_path / "out" / "manifest.json", (1, 1))
    assert "the content of --seed-words" in repeat("--seed-words", seeds)[1]
