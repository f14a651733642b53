"""Damaged files fail by name, and no file or record is held whole."""

import bz2
import gzip
import json
import lzma
import random
import tracemalloc

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from morphtok_core import storage
from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.corpus.streams import zstd
from morphtok_core.errors import MorphtokError

_RNG = random.Random(0)
TEXTS = [_RNG.randbytes(60).hex() for _ in range(5000)]
LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS).encode()
CHECKED_ZSTD = {zstd.CompressionParameter.checksum_flag: 1}
PACKED = {
    "gz": gzip.compress(LINES, 1),
    "zst": zstd.compress(LINES, options=CHECKED_ZSTD),
    "bz2": bz2.compress(LINES, 1),
    "xz": lzma.compress(LINES, preset=0),
}
DAMAGE = {
    "cut in half": lambda data: data[: len(data) // 2],
    "last byte lost": lambda data: data[:-1],
    "a flipped byte": lambda data: data[:-999] + bytes([data[-999] ^ 16]) + data[-998:],
    "a broken second frame": lambda data: data + b"?" + data[1:],
    "nothing": lambda data: b"",
    "no header": lambda data: data[100:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", PACKED)
def test_a_damaged_file_fails_by_name_or_is_skipped_whole(read, write, tmp_path, suffix, damage):
    write("good.jsonl", '{"text": "hola"}')
    write(f"bad.jsonl.{suffix}", DAMAGE[damage](PACKED[suffix]))
    with pytest.raises(MorphtokError, match=rf"bad.jsonl.{suffix}: is damaged.*--skip-damaged"):
        read(tmp_path)
    reading = read(tmp_path, skip_damaged=True)
    assert (reading.texts, reading.tally.read) == (["hola"], 1)
    (named,) = [*reading.tally.damaged, *dict(reading.plan.passed_over)]
    assert named.endswith(f"bad.jsonl.{suffix}")


def test_other_formats_cut_short(read, write, tmp_path):
    data = pa.table({"text": TEXTS})
    pq.write_table(data, tmp_path / "a.parquet")
    pyarrow.feather.write_feather(data, tmp_path / "a.arrow", chunksize=500)
    write("a.json", json.dumps(data.to_pylist()))
    write("a.csv", 'text\n"' + "\n".join(TEXTS) + '"\n')
    write("a.txt", "\n".join(TEXTS).encode("utf-16") + b"\n\0\n\0")
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 | 1])
        with pytest.raises(MorphtokError, match=f"{path.name}: is damaged"):
            read(path)
    with pytest.raises(MorphtokError, match="cut short"):
        read(write("b.json", '[{"text": "a"}, {"text": "b"},'))


def test_a_damaged_row_group_costs_only_its_split(read, tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": TEXTS}), path, row_group_size=2500, write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[5000] ^= 1
    path.write_bytes(data)
    with pytest.raises(MorphtokError, match=r"a\.parquet: is damaged"):
        read(path)
    reading = read(path, skip_damaged=True, split_bytes=1)
    assert (reading.texts, reading.records[0]) == (TEXTS[2500:], 2500)
    assert "row groups 0 to 0" in reading.tally.warnings()[0]


def test_a_storage_failure_is_not_taken_for_damage(tmp_path, monkeypatch):
    pq.write_table(pa.table({"text": TEXTS}), tmp_path / "a.parquet")
    options = ReadOptions(skip_damaged=True)
    (split,) = plan_corpus([str(tmp_path)], options).splits

    def fail(*arguments):
        raise storage.NotFoundError("gone")

    monkeypatch.setattr(storage, "read_bytes", fail)
    with pytest.raises(storage.NotFoundError):
        list(read_split(split, options, Tally()))


def test_zstd_with_a_2_gb_window_after_a_skippable_frame(read, write):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    data = packer.compress(LINES) + packer.flush()
    with pytest.raises(zstd.ZstdError, match="memory"):
        zstd.decompress(data)
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0note"
    assert read(write("a.jsonl.zst", skippable + data)).texts == TEXTS


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.txt", "a.parquet", "a.arrow"])
def test_documents_of_a_million_characters_come_in_bounded_batches(read, write, tmp_path, name):
    texts = ["corto"] * 300 + ["a" * 1_000_000] * 16
    data = pa.table({"text": texts})
    if name == "a.parquet":
        pq.write_table(data, tmp_path / name)
    elif name == "a.arrow":
        pyarrow.feather.write_feather(data, tmp_path / name)
    elif name == "a.json":
        write(name, json.dumps(data.to_pylist()))
    elif name == "a.jsonl":
        write(name, "\n".join(map(json.dumps, data.to_pylist())))
    else:
        write(name, "\n".join(["text"] * (name == "a.csv") + texts))
    reading = read(tmp_path / name)
    assert reading.texts == texts
    assert max(reading.batch_bytes) < 6_000_000
    with pytest.raises(MorphtokError, match=rf"{name}, line \d+: .*999,999.*--max-record-bytes"):
        read(tmp_path / name, max_record_bytes=999_999)


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.jsonl", b'{"text": "a"}\n{"text": "'), ("a.json", b'[{"text": "'), ("a.txt", b"a\n")],
)
def test_a_record_of_a_gigabyte_is_refused_without_being_loaded(read, write, name, start):
    path = write(f"{name}.zst", zstd.compress(start) + zstd.compress(b"a" * 2**20) * 1024)
    tracemalloc.start()
    try:
        with pytest.raises(MorphtokError, match="larger than the limit"):
            read(path, max_record_bytes=4 << 20)
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


def test_planning_holds_only_a_few_large_records(write):
    path = write("a.jsonl.zst", zstd.compress(b'{"text": "%s"}\n' % (b"a" * 2**21)) * 200)
    tracemalloc.start()
    try:
        plan_corpus([str(path)], ReadOptions())
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


def test_an_oversized_parquet_record_is_refused_from_the_footer(tmp_path):
    pq.write_table(pa.table({"text": ["a", "b" * 100_000]}), tmp_path / "a.parquet")
    with pytest.raises(MorphtokError, match="larger than the limit"):
        plan_corpus([str(tmp_path)], ReadOptions(max_record_bytes=10_000))
