from fnmatch import fnmatch

import pytest

from morphtok_core.shards.writer import staged_path


@pytest.mark.parametrize("suffix", [".ds", ".ds.index", ".ds.metadata", ".bin", ".idx"])
def test_a_staged_file_matches_no_trainers_pattern(suffix):
    staged = staged_path("_work/terms", f"shards/train/000000{suffix}")
    assert not any(fnmatch(staged, pattern) for pattern in ("*.ds*", "*.bin*", "*.idx*", "*.index"))
