import functools
import gzip
import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from morphtok_core import Tokenizer
from morphtok_core.corpus import plan_corpus
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.shards.reader import ShardReader
from morphtok_jobs.shards import merge
from morphtok_jobs.tasks import corpus

SMALL = ("--shard-tokens", 4000)
NO_VAL = ("--val-fraction", 0)


@pytest.fixture
def pages(write_pages, tmp_path):
    return write_pages(tmp_path / "in", files=4, each=120)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def file_of(page):
    return int(page.split(".")[1])


@pytest.mark.parametrize("shuffle", ["global", "split", "none"])
def test_every_document_is_written_once_and_names_its_origin(pages, shards, decoded, out, shuffle):
    shards("--shuffle", shuffle, "--val-fraction", 0.1, *SMALL)
    train, val, manifest = decoded(out), decoded(out, "val"), read_manifest(out)
    assert sorted(train + val) == sorted(pages)
    assert 25 < len(val) < 75
    origins = np.concatenate([ShardReader(out, manifest, s).origins for s in manifest.shards])
    assert [pages[120 * file + record] for file, record in origins.tolist()] == train + val
    assert manifest.train.text_bytes == len("".join(train).encode())
    assert (train == [page for page in pages if page not in val]) == (shuffle == "none")
    assert (sorted(train, key=file_of) == train) == (shuffle != "global")
    assert sorted(path.name for path in out.iterdir()) == [
        ".morphtok", "hashes", "manifest.json", "shards", "tokenizer"
    ]  # fmt: skip


def test_the_order_follows_the_seed_alone(pages, shards, decoded, tmp_path):
    shards("--val-fraction", 0.1, out="whole")
    shards("--val-fraction", 0.1, *SMALL, out="cut")
    shards("--val-fraction", 0.1, "--seed", 1, out="other")
    assert decoded(tmp_path / "whole") == decoded(tmp_path / "cut") != decoded(tmp_path / "other")
    assert set(decoded(tmp_path / "whole", "val")) == set(decoded(tmp_path / "other", "val"))
    cut = read_manifest(tmp_path / "cut").train.shards
    assert len(cut) == 5
    assert all(2000 < shard.tokens < 4500 for shard in cut)
    assert {file_of(page) for page in decoded(tmp_path / "cut")[:30]} == {0, 1, 2, 3}


def test_byte_ranges_give_the_same_shards_as_whole_files(
    pages, shards, shard_bytes, tmp_path, monkeypatch
):
    shards(*SMALL, out="whole")
    monkeypatch.setattr(corpus, "plan_corpus", functools.partial(plan_corpus, split_bytes=10_000))
    assert "Numbering records" in shards(*SMALL, out="ranges").stderr
    assert shard_bytes(tmp_path / "ranges") == shard_bytes(tmp_path / "whole")


@pytest.mark.parametrize("budget", [(), ("--token-budget", 9000)])
def test_regrouping_spills_changes_nothing(
    pages, shards, shard_bytes, tmp_path, monkeypatch, budget
):
    shards(*SMALL, *budget, out="plain")
    monkeypatch.setattr(merge, "MAX_SLICES", 4)
    assert "Sorting" in shards(*SMALL, *budget, out="regrouped").stderr
    assert shard_bytes(tmp_path / "regrouped") == shard_bytes(tmp_path / "plain")


@pytest.mark.parametrize("shuffle", ["global", "split", "none"])
def test_many_small_files_make_one_shard(write_pages, shards, tmp_path, out, shuffle):
    write_pages(tmp_path / "in", files=60, each=3)
    shards("--shuffle", shuffle, "--val-fraction", 0.1)
    manifest = read_manifest(out)
    assert len(manifest.train.shards) == len(manifest.val.shards) == 1


@pytest.mark.parametrize("shuffle", ["global", "split", "none"])
def test_a_budget_keeps_the_longest_prefix_that_fits(pages, shards, decoded, tmp_path, shuffle):
    shards("--shuffle", shuffle, *SMALL, "--token-budget", 10**6, out="all")
    shards("--shuffle", shuffle, *SMALL, "--token-budget", 9000)
    whole, kept = decoded(tmp_path / "all"), decoded(tmp_path / "out")
    manifest = read_manifest(tmp_path / "out")
    assert kept == whole[: len(kept)]
    next_tokens = len(Tokenizer.load(tmp_path / "out").encode(whole[len(kept)])) + 1
    assert manifest.train.tokens <= 9000 < manifest.train.tokens + next_tokens
    assert manifest.records.filtered == {"token budget": len(whole) - len(kept)}
    assert decoded(tmp_path / "out", "val") == decoded(tmp_path / "all", "val")


def test_a_budget_beyond_the_corpus_is_reported(pages, shards):
    assert "of the 1,000,000 tokens budgeted" in shards("--token-budget", 10**6).stderr


def test_a_budget_that_a_long_document_cuts_short_is_reported(shards, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("the cat\n\n" * 20 + "a dog " * 2000 + "\n\nthe end\n")
    log = shards("--token-budget", 1000, "--shuffle", "none", *NO_VAL).stderr
    tokens = read_manifest(tmp_path / "out").train.tokens
    assert f"only {tokens} of the 1,000 tokens budgeted" in log
    assert f"the next has more than the {1000 - tokens} that are left" in log


def test_weights_sample_and_repeat_sources(pages, write_pages, shards, decoded, tmp_path, out):
    more = write_pages(tmp_path / "more", files=1, each=200, seed=1)
    summary = shards(
        "--input", tmp_path / "more", "--weight", 0.25, "--weight", 2.5, *NO_VAL
    ).stdout
    order = decoded(out)
    copies, manifest = Counter(order), read_manifest(out)
    assert 90 < sum(copies[page] for page in pages) < 150
    assert {copies[page] for page in pages} == {0, 1}
    assert {copies[page] for page in more} == {2, 3}
    assert sum(a == b for a, b in pairwise(order)) < 10
    records = manifest.records
    assert records.read + records.repeated == len(order) + records.filtered["weight"]
    tokenizer = Tokenizer.load(out)
    tokens = sum(copies[page] * (len(tokenizer.encode(page)) + 1) for page in more)
    assert sum(shard.source_tokens[1] for shard in manifest.shards) == tokens
    assert f"{tokens / manifest.train.tokens:.1%} of training tokens" in summary


def test_the_manifest_accounts_for_every_record(pages, shards, tmp_path, out):
    odd = tmp_path / "in" / "odd.jsonl"
    odd.write_text('{"text": "fine", "n": 1}\n{broken\n{"text": "", "n": 1}\n')
    (tmp_path / "in" / "README.md").write_text("About this corpus")
    outcome = shards("--filter", "n<100")
    records = read_manifest(out).records
    assert (records.read, records.written, records.filtered) == (483, 401, {"n<100": 80})
    assert records.skipped == {"empty text": 1, "invalid JSON": 1}
    assert [(r.file, r.line) for r in records.skipped_records] == [(str(odd), 2), (str(odd), 3)]
    assert list(records.passed_over) == [str(tmp_path / "in" / "README.md")]
    assert f"{odd}, line 2" in outcome.stderr
    assert "483 read, 401 written, 80 filtered" in outcome.stdout


def test_too_many_bad_records_fail_until_the_limit_is_raised(pages, shards, tmp_path, out):
    (tmp_path / "in" / "odd.jsonl").write_text('{"text": "fine"}\n' * 30 + "{broken\n" * 11)
    assert "11 of 521 records are bad" in shards(code=1).stderr
    assert not (out / "manifest.json").exists()
    assert "Resumed: 1 of 1" in shards("--max-bad-fraction", 0.05).stderr


def test_an_error_on_an_executor_is_a_plain_message(pages, shards, tmp_path):
    data = gzip.compress(b"".join(p.read_bytes() for p in (tmp_path / "in").iterdir()) * 40)
    (tmp_path / "in" / "cut.jsonl.gz").write_bytes(data[:-100])
    stderr = shards(code=1).stderr
    assert "Encoding" in stderr
    assert stderr.splitlines()[-1].startswith(f"morphtok: error: {tmp_path}/in/cut.jsonl.gz")
    assert "Traceback" not in stderr and "org.apache" not in stderr
    assert "1 damaged" in shards("--skip-damaged").stdout


def test_nothing_to_train_on_is_an_error(pages, shards):
    assert "n>1000: 480" in shards("--filter", "n>1000", code=1).stderr


def test_awkward_documents_come_back_exactly(shards, decoded, tmp_path, out):
    texts = ["a <|endoftext|> b", "nul\0\ttab\u00a0e\u0301\r\n", " ", "z" * 1_200_000, "İ ẞ 😀"]
    (tmp_path / "in").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    shards("--shuffle", "none", *NO_VAL)
    assert decoded(out) == texts
    ids = np.fromfile(out / read_manifest(out).train.shards[0].path, "<u2")
    assert np.count_nonzero(ids == Tokenizer.eos_id) == len(texts)
