"""The count job, against counts made in plain Python."""

import json
import random
import re
import shutil
from collections import Counter
from itertools import accumulate, groupby

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core.shards.sampling import is_validation
from morphtok_core.tokenizer import ranking
from morphtok_jobs.count import frequencies, shuffling, tables
from morphtok_jobs.count.counts import Counts
from morphtok_jobs.tasks import task


@pytest.fixture
def pages(write_pages, tmp_path):
    return write_pages(tmp_path / "in", files=3, each=100)


@pytest.fixture
def count(morphtok, tmp_path):
    def run(*flags, out="out", code=0):
        places = ["--input", tmp_path / "in", "--out", tmp_path / out]
        outcome = morphtok("count", *places, "--kind", "word", "--val-fraction", 0.2, *flags)
        assert outcome.code == code, outcome.stderr
        return outcome

    return run


def read_table(folder):
    texts, counts = pq.read_table(folder).columns[:2]
    assert len(set(texts.to_pylist())) == len(texts)
    return dict(zip(texts.to_pylist(), counts.to_pylist(), strict=True))


def words_of(texts):
    return Counter(word for text in texts for word in re.findall(r"[^\W\d_]+", text))


def test_tables_keep_training_and_validation_apart(count, pages, tmp_path, monkeypatch):
    monkeypatch.setattr(frequencies, "PARTITION_BYTES", 50_000)
    monkeypatch.setattr(tables, "_ROWS_PER_GROUP", 16)
    count()
    folder, held = tmp_path / "out/counts", is_validation(pa.array(pages), 0.2)
    train, val = (words_of(pa.array(pages).filter(mask).to_pylist()) for mask in (~held, held))
    assert read_table(folder / "words") == train
    held_out = read_table(folder / "held_out")
    assert {chunk[1:]: n for chunk, n in held_out.items() if chunk[1:].isalpha()} == val

    summed = Counts.model_validate_json((folder / "counts.json").read_bytes()).tables
    assert len(summed.files("words")) > 2
    ranked = sorted(train, key=lambda word: (-train[word], word))
    for limit in (1, 40, len(ranked) + 1):
        assert summed.top(str(folder), "words", limit)["word"].to_pylist() == ranked[:limit]


def test_a_partition_of_chunks_spreads_its_words_over_the_others(count, tmp_path, monkeypatch):
    monkeypatch.setattr(frequencies, "PARTITION_BYTES", 20_000)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("。".join(chr(0x4E00 + n) * 2 for n in range(2000)), "utf-8")
    count("--val-fraction", 0)
    folder = tmp_path / "out/counts"
    chunks = read_table(folder / "chunks/part-00000.parquet").keys()
    shared = [len(chunks & read_table(part).keys()) for part in (folder / "words").iterdir()]
    assert len(shared) > 2
    assert 0 < max(shared) < len(chunks) / 2


def test_a_table_is_ranked_by_count_and_then_by_its_whole_text():
    chance = random.Random(0)
    words = {"".join(chance.choices("aaaé\0", k=chance.randrange(12))) for _ in range(500)}
    rows = [{"word": word, "count": chance.randrange(3)} for word in sorted(words)]
    chance.shuffle(rows)
    found = ranking.ranked(pa.Table.from_pylist(rows)[5:]).to_pylist()
    assert found == sorted(rows[5:], key=lambda row: (-row["count"], row["word"]))


@pytest.mark.parametrize("crowded", [0, 7])
def test_the_top_of_a_table_is_found_even_if_one_file_has_all_of_it(tmp_path, monkeypatch, crowded):
    monkeypatch.setattr(tables, "_ROWS_PER_GROUP", 4)
    words, rows = [f"{n:03}" for n in range(800)], {f"words/{n}": 100 for n in range(8)}
    for number, path in enumerate(rows):
        own = words[(number - crowded) % 8 * 100 :][:100]
        tables.write_table(str(tmp_path / path), pa.table({"word": own, "count": [1] * 100}))
    top = tables.Tables(rows=rows).top(str(tmp_path), "words", 90)
    assert top["word"].to_pylist() == words[:90]


@pytest.mark.parametrize("seed", range(5))
def test_the_top_of_a_table_stops_at_a_size_however_it_is_partitioned(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(tables, "TOP_BYTES", 300)
    monkeypatch.setattr(tables, "_ROWS_PER_GROUP", 4)
    chance = random.Random(seed)
    counts = {f"{n}{'é' * chance.choice([0, 1, 40])}": chance.randrange(1, 5) for n in range(400)}
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    rows = {}
    for number in range(20):
        words, path = [w for w in ranked if int(w.strip("é")) % 20 == number], f"words/{number}"
        table = pa.table({"word": words, "count": [counts[word] for word in words]})
        tables.write_table(str(tmp_path / path), table)
        rows[path] = len(words)
    sizes = accumulate(len(word.encode()) for word in ranked)
    fitting = [word for word, size in zip(ranked, sizes, strict=True) if size <= 300]
    assert tables.Tables(rows=rows).top(str(tmp_path), "words", 1000)["word"].to_pylist() == fitting


def test_morphemes_are_counted_with_the_index(morphtok, small_index, tmp_path):
    (tmp_path / "in.txt").write_text("Compré y compró.\n\nCompré en Smith")
    out = tmp_path / "out"
    flags = ["--index", small_index, "--val-fraction", 0]
    assert morphtok("count", "--input", tmp_path / "in.txt", "--out", out, *flags).code == 0
    morphemes = read_table(out / "counts/morphemes")
    assert [morphemes[name] for name in ("compr", "##é", "##ó", "en")] == [3, 2, 1, 1]
    assert read_table(out / "counts/unknown_words") == {"smith": 1}
    assert read_table(out / "counts/chunks")[" Compré"] == 2


def test_damaged_and_missing_counts_are_made_again(count, pages, tmp_path):
    count()
    folder = tmp_path / "out/counts"
    words = read_table(folder / "words")
    kept, cut, lost = sorted((folder / "splits").iterdir())
    stamp = kept.stat().st_mtime_ns
    cut.write_bytes(cut.read_bytes()[:100])
    lost.unlink()
    shutil.rmtree(folder / "words")
    count()
    assert read_table(folder / "words") == words
    assert kept.stat().st_mtime_ns == stamp

    count("--val-fraction", 0)  # other documents are counted, so nothing can be kept
    assert read_table(folder / "words") == words_of(pages)
    assert not kept.exists()


def test_small_files_share_their_counts_and_a_new_one_disturbs_few(
    count, write_pages, tmp_path, monkeypatch
):
    monkeypatch.setattr(task, "_FILES_A_TASK", 8)
    pages = write_pages(tmp_path / "in", files=80, each=2)
    count("--val-fraction", 0)
    assert 2 < len(list((tmp_path / "out/counts/splits").iterdir())) < 20
    (tmp_path / "in/part-40b.txt").write_text("one more")
    read = re.search(r"Reading (\d+) of 81 files", count("--val-fraction", 0).stderr)
    assert int(read[1]) < 30
    assert read_table(tmp_path / "out/counts/words") == words_of([*pages, "one more"])


@pytest.mark.parametrize("partitions", [1, 7, 3000])
def test_parcels_bring_equal_rows_together(partitions):
    chance = random.Random(partitions)
    words = [f"{n}{'é' * chance.randrange(60)}" for n in range(500)]
    expected, batches = Counter(), []
    for table in ["words", "held_out"] * 10:
        rows = [(chance.choice(words), chance.randrange(1, 2**40), n % 2) for n in range(300)]
        columns = list(zip(*rows, strict=True))[: len(tables.SCHEMAS[table])]
        batches.append((table, pa.record_batch(columns, schema=tables.SCHEMAS[table])[1:]))
        for text, number, source in rows[1:]:
            expected[table, text, *[source] * (table == "held_out")] += number
    parcels = sorted(shuffling.scatter(batches, partitions))
    summed = [
        ((table, text, *source), number)
        for _, own in groupby(parcels, lambda parcel: parcel[0])
        for table, rows in shuffling.gather(own)
        for text, number, *source in zip(*rows.to_pydict().values(), strict=True)
    ]
    assert sorted(summed) == sorted(expected.items())


def test_bad_records_are_named_and_limited(count, pages, tmp_path):
    (tmp_path / "in/bad.jsonl").write_text('{"text": "fine"}\n' * 50 + "{oops\n" * 11)
    assert "bad.jsonl, line 51" in count(code=1).stderr
    assert "Skipped 11 records (invalid JSON)" in count("--max-bad-fraction", 0.1).stderr
    assert "11 of 361 records are bad" in count(code=1).stderr  # also once they are counted


def test_a_corpus_with_no_training_documents_is_an_error(count, pages):
    assert "300 were filtered out" in count("--filter", "n<0", code=1).stderr


def test_counts_of_a_later_release_are_refused(count, pages, tmp_path):
    (tmp_path / "out/counts").mkdir(parents=True)
    (tmp_path / "out/counts/counts.json").write_text(json.dumps({"format_version": 2}))
    assert "Upgrade morphtok" in count("--overwrite", code=1).stderr
