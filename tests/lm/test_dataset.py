import shutil
from collections import Counter

import pytest
import torch
from datatrove.utils.dataset import DatatroveFolderDataset
from fsspec.implementations.memory import MemoryFileSystem
from torch.utils.data import DataLoader

from morphtok_core import MorphtokError, Tokenizer, storage
from morphtok_core.lm.dataset import TokenWindows, WindowSampler
from morphtok_core.shards.manifest import read_manifest


def as_lists(windows):
    return [window.tolist() for window in windows]


def test_windows_are_those_that_datatrove_reads(outputs):
    assert len(read_manifest(outputs["word"]).train.shards) > 1
    theirs = DatatroveFolderDataset(str(outputs["word"] / "shards" / "train"), seq_len=50)
    expected = [theirs[index]["input_ids"].tolist() for index in range(len(theirs))]
    assert as_lists(TokenWindows(outputs["word"], 50)) == expected


@pytest.mark.parametrize("world_size", [1, 2, 3, 7])
def test_ranks_share_each_step_and_read_each_window_once_an_epoch(world_size):
    whole = list(WindowSampler(30, 7, range(9), seed=3))
    ranks = [
        WindowSampler(30, 7, range(9), seed=3, rank=rank, world_size=world_size)
        for rank in range(world_size)
    ]
    for batch, *shares in zip(whole, *ranks, strict=True):
        assert all(shares)
        assert Counter(batch) == Counter(window for share in shares for window in share)
    order = [window for batch in whole for window in batch]
    assert sorted(order[:30]) == sorted(order[30:60]) == list(range(30))
    assert order[:30] != order[30:60]


def test_the_order_is_pinned_by_the_seed_and_resumes_at_any_step():
    order = list(WindowSampler(10, 4, range(5), seed=1))
    assert order == [[2, 9, 8, 3], [6, 7, 1, 4], [0, 5, 0, 6], [2, 7, 9, 8], [3, 1, 4, 5]]
    assert list(WindowSampler(10, 4, range(3, 5), seed=1)) == order[3:]
    assert list(WindowSampler(10, 4, range(5), seed=2)) != order


def test_loader_workers_change_nothing(outputs):
    windows = TokenWindows(outputs["word"], 50)
    sampler = WindowSampler(len(windows), 4, range(10))
    alone, helped = (DataLoader(windows, batch_sampler=sampler, num_workers=n) for n in (0, 2))
    assert torch.equal(torch.cat(list(alone)), torch.cat(list(helped)))


def test_more_ranks_than_windows_in_a_batch_is_refused():
    with pytest.raises(MorphtokError, match="batch_size is 2, too few windows for 3 ranks"):
        WindowSampler(10, 2, range(1), world_size=3)


def test_an_unfinished_or_truncated_output_is_refused(outputs, tmp_path):
    out = shutil.copytree(outputs["word"], tmp_path / "out")
    shard = out / read_manifest(out).train.shards[0].path
    shard.write_bytes(shard.read_bytes()[:-2])
    with pytest.raises(MorphtokError, match=f"{shard.name}: is missing or has the wrong size"):
        TokenWindows(out, 50)
    (out / "manifest.json").unlink()
    with pytest.raises(MorphtokError, match="not a finished output"):
        TokenWindows(out, 50)


def test_another_tokenizer_is_refused(outputs, tmp_path):
    other = Tokenizer.load(outputs["bpe"])
    with pytest.raises(MorphtokError, match=f"not with {other.name}"):
        TokenWindows(outputs["word"], 50, other)
    out = shutil.copytree(outputs["word"], tmp_path / "out")
    other.save(out / "tokenizer")
    with pytest.raises(MorphtokError, match=f"not with {other.name}"):
        TokenWindows(out, 50)


def test_shards_shorter_than_a_window_are_refused(outputs):
    with pytest.raises(MorphtokError, match="Lower `context`"):
        TokenWindows(outputs["word"], 100_000)


def test_remote_shards_are_checked_and_fetched_once(outputs, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    local, remote = outputs["word"], f"memory://{tmp_path.name}"
    MemoryFileSystem().put(str(local), remote, recursive=True)
    path = read_manifest(local).train.shards[0].path
    intact = (local / path).read_bytes()

    storage.write_bytes(f"{remote}/{path}", intact[::-1])
    with pytest.raises(MorphtokError, match=f"{path}: is damaged"):
        TokenWindows(remote, 50)
    storage.write_bytes(f"{remote}/{path}", intact)
    TokenWindows(remote, 50)
    storage.remove(f"{remote}/shards")
    assert as_lists(TokenWindows(remote, 50)) == as_lists(TokenWindows(local, 50))


def test_several_outputs_follow_one_another(outputs, later):
    apart = [as_lists(TokenWindows(out, 50)) for out in (outputs["word"], later)]
    assert as_lists(TokenWindows([outputs["word"], later], 50)) == apart[0] + apart[1]
