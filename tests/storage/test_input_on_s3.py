"""Input on a real S3 server: the planned object is the one that is read."""

import pytest

from morphtok_core import MorphtokError, storage
from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split

OPTIONS = ReadOptions()
OLD = b"una fila del molino\n" * 100_000


@pytest.mark.parametrize("batches_before", [0, 1, 3])
def test_an_object_replaced_by_one_of_its_size_is_never_read(s3, batches_before):
    storage.write_bytes(f"{s3}/a.txt", OLD)
    (split,) = plan_corpus([s3], OPTIONS).splits
    batches = read_split(split, OPTIONS, Tally())
    seen = [next(batches) for _ in range(batches_before)]
    storage.write_bytes(f"{s3}/a.txt", OLD.upper())
    with pytest.raises(MorphtokError, match=r"a\.txt.*(changed|replaced)"):
        seen.extend(batches)
    assert all(text.islower() for batch in seen for text in batch.texts.to_pylist())


@pytest.mark.parametrize("source", ["", "/k=1", "/*/*.jsonl"])
def test_a_table_s_log_is_found_from_any_part_of_it(s3, source):
    for name in ("old", "new"):
        storage.write_bytes(f"{s3}/k=1/{name}.jsonl", b'{"text": "hola"}')
    storage.write_bytes(f"{s3}/_delta_log/{0:020}.json", b'{"add": {"path": "k=1/new.jsonl"}}')
    assert [file.url for file in plan_corpus([s3 + source], OPTIONS).files] == [
        f"{s3}/k=1/new.jsonl"
    ]
