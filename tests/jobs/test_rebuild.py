"""What a rebuild publishes, and what it does not."""

import json
import os

import pytest

from morphtok_core import Tokenizer, sample, storage
from morphtok_jobs.rebuild.store import Store

PROMOTED, UNCHANGED, REFUSED = 0, 3, 4


def write(path, texts):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def tree(url):
    return {name: storage.read_bytes(storage.join(url, name)) for name in storage.list_files(url)}


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "store"))


@pytest.fixture
def rebuild(morphtok, store, tmp_path):
    write(tmp_path / "in/en.jsonl", sample.documents("en"))

    def run(*flags, code=PROMOTED):
        places = ["--input", tmp_path / "in", "--out", store.url]
        outcome = morphtok("rebuild", *places, "--kind", "word", "--val-fraction", 0.2, *flags)
        assert outcome.code == code, outcome.stdout + outcome.stderr
        return outcome

    return run


@pytest.mark.parametrize(
    ("kind", "compact", "on_s3"), [("morph", [], False), ("word", ["--compact"], True)]
)
def test_a_rebuild_equals_a_build_from_nothing(
    morphtok, small_index, request, tmp_path, kind, compact, on_s3
):
    url = request.getfixturevalue("s3") if on_s3 else str(tmp_path / "store")
    folder, texts = tmp_path / "in", sample.documents("es")
    flags = ["--input", folder, "--kind", kind, "--val-fraction", 0.2, "--vocab-size", 1500]
    flags += compact or ["--index", small_index]
    for number, name in enumerate(("kept", "changed", "removed")):
        write(folder / f"{name}.jsonl", texts[number::4])
    assert morphtok("rebuild", *flags, "--out", url).code == PROMOTED
    first = Tokenizer.load(url)
    published = tree(f"{url}/versions/{first.hash}")

    write(folder / "added.jsonl", texts[3::4])
    write(folder / "changed.jsonl", texts[1::8])
    (folder / "removed.jsonl").unlink()
    assert morphtok("vocab", *flags, "--out", tmp_path / "fresh").code == 0

    # Other text behind the same size and time: reading this file again would change the result.
    kept = folder / "kept.jsonl"
    stat = kept.stat()
    kept.write_text(kept.read_text().replace("o", "z"))
    os.utime(kept, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    outcome = morphtok("rebuild", *flags, "--out", url, "--max-drift", 1)
    assert outcome.code == PROMOTED
    assert "Reading 2 of 3 files" in outcome.stderr

    second = Tokenizer.load(f"{url}/latest")
    assert second.hash != first.hash
    assert tree(f"{url}/versions/{second.hash}") == tree(tmp_path / "fresh/tokenizer")
    assert tree(f"{url}/versions/{first.hash}") == published
    assert len(storage.list_files(f"{url}/counts/splits")) == 3


def test_nothing_changed_publishes_nothing(rebuild, store, tmp_path):
    rebuild()
    published = tree(f"{store.url}/versions"), store.pointer()
    assert "Counting" not in rebuild(code=UNCHANGED).stderr
    os.utime(tmp_path / "in/en.jsonl", (1, 1))
    assert "Counting" in rebuild(code=UNCHANGED).stderr
    assert "Nothing to publish" in rebuild("--unchanged-ok", code=0).stdout
    assert (tree(f"{store.url}/versions"), store.pointer()) == published


def test_a_worse_version_is_refused_but_can_be_chosen(rebuild, store):
    rebuild()
    good = store.pointer().version
    assert "Refused" in rebuild("--vocab-size", 600, code=REFUSED).stdout
    assert Tokenizer.load(store.url).hash == good
    worse = store.records()[-1]
    assert (worse.previous, worse.drift.tokens_in) == (good, [])
    assert len(worse.drift.tokens_out) == store.load(good).vocab_size - 600
    assert rebuild("--list").stdout.splitlines()[-1].endswith("refused")

    rebuild("--roll-back", worse.version)
    assert Tokenizer.load(store.url).vocab_size == 600
    rebuild()
    assert Tokenizer.load(store.url).hash == good


def test_a_ruined_corpus_is_refused(rebuild, store, tmp_path):
    rebuild()
    write(tmp_path / "in/en.jsonl", [f"Page {n} was not found." for n in range(50)])
    rebuild(code=REFUSED)
    on_new_text, on_earlier_text = store.records()[-1].drift.comparisons
    assert on_new_text.loss <= 0 < on_earlier_text.loss


def test_kept_ids_and_a_roll_back_that_lasts(rebuild, store, tmp_path):
    rebuild("--vocab-size", 1200)
    first = Tokenizer.load(store.url)
    assert "no version before" in rebuild("--roll-back", code=1).stderr
    write(tmp_path / "in/es.jsonl", sample.documents("es"))
    flags = ["--vocab-size", 1200, "--keep-ids", "--max-drift", 1]
    rebuild(*flags)
    second = Tokenizer.load(store.url)
    survivors = set(first.token_names) & set(second.token_names)
    assert "the" in survivors and "que" in set(second.token_names) - survivors
    assert all(first.token_names.index(t) == second.token_names.index(t) for t in survivors)

    rebuild("--roll-back")
    assert "rolled back" in rebuild(*flags, code=UNCHANGED).stdout
    assert Tokenizer.load(store.url).hash == first.hash
    _, older, newer = rebuild("--list").stdout.splitlines()
    assert older.startswith(first.hash) and older.endswith("latest")
    assert newer.startswith(second.hash) and newer.endswith("rolled back")

    assert "no version 123" in rebuild("--roll-back", "123", code=1).stderr
    (tmp_path / f"store/versions/{second.hash}/morphtok.json").write_text("{")
    assert "damaged" in rebuild("--roll-back", second.hash, code=1).stderr
    assert store.pointer().version == first.hash


def test_bpe_is_rebuilt_and_compared(rebuild, store):
    rebuild("--kind", "bpe", "--vocab-size", 1200)
    rebuild("--kind", "bpe", "--vocab-size", 500, code=REFUSED)
    assert "SentencePiece" in rebuild("--kind", "bpe", "--keep-ids", code=1).stderr


def test_a_portable_store_keeps_ids_and_refuses_a_ruined_corpus(rebuild, store, tmp_path):
    flags = ["--portable", "--vocab-size", 1200, "--keep-ids"]
    rebuild(*flags)
    first = Tokenizer.load(store.url).token_names
    write(tmp_path / "in/es.jsonl", sample.documents("es"))
    assert '" que"' in rebuild(*flags, "--max-drift", 1).stdout
    second = Tokenizer.load(store.url).token_names
    assert " the" in first and " que" in set(second) - set(first)
    assert all(first.index(name) == second.index(name) for name in set(first) & set(second))
    for name in ("en", "es"):
        write(tmp_path / f"in/{name}.jsonl", [text[::-1] for text in sample.documents(name)])
    rebuild(*flags, code=REFUSED)
    assert Tokenizer.load(store.url).token_names == second


def test_a_store_and_a_run_do_not_share_a_folder(rebuild, morphtok, store, tmp_path):
    rebuild()
    places = ["--input", tmp_path / "in", "--kind", "word", "--out"]
    assert "rebuild store" in morphtok("vocab", *places, store.url).stderr
    assert morphtok("vocab", *places, tmp_path / "run").code == 0
    assert "output of a run" in morphtok("rebuild", *places, tmp_path / "run").stderr


def test_a_store_with_learnt_numbers_keeps_them_until_it_is_told(rebuild, store, tmp_path):
    flags, found = ["--portable", "--vocab-size", 700, "--keep-ids", "--max-drift", 1], []
    for year, asked in enumerate((["--numbers", "learnt"], [], ["--numbers", "digits"]), 2000):
        write(tmp_path / "in/years.jsonl", [f"{n}: " + f" {year}" * 40 for n in range(20)])
        rebuild(*flags, *asked)
        found.append(len(Tokenizer.load(store.url).encode(f" {year}")))
    assert found == [1, 1, 5]
