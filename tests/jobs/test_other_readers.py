"""Our output, read by the libraries that trainers use."""

import json
from itertools import islice, product
from string import ascii_lowercase

import numpy as np
import pytest

from morphtok_core import Tokenizer, sample
from morphtok_core.shards.manifest import read_manifest

pytestmark = [
    pytest.mark.torch,
    pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning"),
]


def datatrove_ids(folder, window, token_bytes):
    from datatrove.utils.dataset import DatatroveFolderDataset

    dataset = DatatroveFolderDataset(str(folder), window - 1, token_size=token_bytes)
    return [dataset[n]["input_ids"].tolist() for n in range(len(dataset))]


def megatron_ids(out):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    prefixes = [str(out / s.path).removesuffix(".bin") for s in read_manifest(out).train.shards]
    datasets = [IndexedDataset(prefix) for prefix in prefixes]
    assert all(d.document_indices.tolist() == list(range(len(d) + 1)) for d in datasets)
    return [dataset[n].tolist() for dataset in datasets for n in range(len(dataset))]


@pytest.mark.parametrize(("language", "kind"), [("es", "morph"), ("en", "word")])
def test_run_on_the_sample_is_read_by_datatrove(morphtok, decoded, tmp_path, language, kind):
    corpus, out = sample.write_sample(tmp_path / "in")[language], tmp_path / "out"
    command = ["run", "--input", corpus, "--out", out, "--kind", kind, "--val-fraction", 0.1]
    outcome = morphtok(*command)
    assert outcome.code == 0, outcome.stderr
    assert "Coverage" in outcome.stdout and (out / "report.html").exists()
    assert sorted(decoded(out) + decoded(out, "val")) == sorted(sample.documents(language))

    tokenizer = Tokenizer.load(out / "tokenizer")
    documents = [[*tokenizer.encode(text), tokenizer.eos_id] for text in decoded(out)]
    ids = [token for document in documents for token in document]
    windows = [ids[start : start + 65] for start in range(0, len(ids) - 64, 65)]
    assert datatrove_ids(out / "shards" / "train", 65, 2) == windows
    shard = out / "shards" / "train" / "000000.ds"
    ends = np.cumsum([len(document) for document in documents])
    assert np.fromfile(f"{shard}.index", "<u8").tolist() == ends.tolist()
    name, count, _ = shard.with_suffix(".ds.metadata").read_text().split("\n")
    assert (name, count) == (f"morphtok-{tokenizer.hash}|2", str(len(ids)))

    assert "already finished" in morphtok(*command).stderr
    assert "vocab_size (was 31000, now 900)" in morphtok(*command, "--vocab-size", 900).stderr
    assert morphtok("verify", out).code == 0


def test_megatron_reads_every_shard(write_pages, shards, decoded, morphtok, tmp_path):
    pages, out = write_pages(tmp_path / "in", files=2, each=100), tmp_path / "out"
    shards("--shard-format", "megatron", "--shard-tokens", 3000, "--val-fraction", 0)
    tokenizer = Tokenizer.load(out)
    assert sorted(decoded(out)) == sorted(pages)
    assert megatron_ids(out) == [[*tokenizer.encode(t), tokenizer.eos_id] for t in decoded(out)]
    assert morphtok("verify", out).code == 0


@pytest.mark.parametrize(("size", "width"), [(65_536, 2), (65_537, 4)])
def test_the_last_id_does_not_wrap(save_word_tokenizer, morphtok, tmp_path, size, width):
    words = map("".join, islice(product(ascii_lowercase, repeat=4), size))
    folder = save_word_tokenizer(words, size)
    tokenizer = Tokenizer.load(folder)
    # Here first, so that the kernels for this width are not compiled by each executor.
    assert tokenizer.encode(tokenizer.token_names[-1]) == [size - 1]
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": tokenizer.token_names[-1]}))
    for name in ("datatrove", "megatron"):
        places = ["--input", tmp_path / "in.jsonl", "--tokenizer", folder, "--out", tmp_path / name]
        assert morphtok("shards", *places, "--shard-format", name, "--val-fraction", 0).code == 0
        assert read_manifest(tmp_path / name).token_bytes == width
    expected = [[size - 1, tokenizer.eos_id]]
    assert datatrove_ids(tmp_path / "datatrove" / "shards" / "train", 2, width) == expected
    assert megatron_ids(tmp_path / "megatron") == expected
