"""A folder that a tool wrote gives the documents that the tool would give, or a refusal."""

import gzip
import json
from urllib.parse import quote

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core.errors import MorphtokError

PRINT, OTHER_PRINT = "0123456789abcdef", "fedcba9876543210"


def parquet(table):
    pq.write_table(table, buffer := pa.BufferOutputStream())
    return buffer.getvalue().to_pybytes()


def document(name):
    """A file of the kind that its name says, whose one document is its name."""
    table = pa.table({"text": [name]})
    if name.endswith(".parquet"):
        return parquet(table)
    if name.endswith(".arrow"):
        with pa.ipc.new_stream(buffer := pa.BufferOutputStream(), table.schema) as stream:
            stream.write_table(table)
        return buffer.getvalue().to_pybytes()
    data = (json.dumps({"text": name}) if ".json" in name else name).encode()
    return gzip.compress(data) if name.endswith(".gz") else data


@pytest.fixture(params=["disk", "remote"])
def folder(request, tmp_path):
    """Write documents, and other files with their content, and return the folder."""
    root = str(tmp_path) if request.param == "disk" else f"memory://{tmp_path.name}"

    def make(names, others=()):
        for name, content in ({name: document(name) for name in names} | dict(others)).items():
            content = json.dumps(content) if isinstance(content, dict | list) else content
            with fsspec.open(f"{root}/{name}", "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        return root

    return make


@pytest.fixture
def check(read, folder):
    def check(kept, passed, reason, others=(), source=""):
        root = folder([*kept, *passed], others)
        reading = read(f"{root}/{source}".rstrip("/"))
        assert reading.texts == sorted(kept)
        for name in passed:
            (why,) = (why for url, why in reading.plan.passed_over if url.endswith(f"/{name}"))
            assert reason in why

    return check


def state(*names):
    return {"_data_files": [{"filename": name} for name in names]}


@pytest.mark.parametrize("source", ["", "*.arrow"])
def test_a_saved_data_set(check, source):
    kept = ["data-00000-of-00002.arrow", "data-00001-of-00002.arrow"]
    passed = [f"cache-{PRINT}.arrow", "data-00000-of-00001.arrow"]
    info = {"features": {"text": "string"}}
    check(
        kept, passed, "state.json", {"state.json": state(*kept), "dataset_info.json": info}, source
    )


def test_saved_splits(check):
    splits = ["train", "unsupervised", "test_of_time"]
    others = {f"{split}/state.json": state("a.arrow") for split in [*splits, "old"]}
    others["dataset_dict.json"] = {"splits": splits}
    kept = ["train/a.arrow", "unsupervised/a.arrow"]
    check(kept, ["test_of_time/a.arrow", "old/a.arrow"], "split", others)


def test_the_cache_of_load_dataset(check):
    build = f"dev_blogs/es/0.0.0/{PRINT}"
    info = {"config_name": "es", "splits": {"train": {}, "validation": {}}}
    kept = [f"{build}/dev_blogs-train-00000-of-00001.arrow"]
    passed = [f"{build}/dev_blogs-validation.arrow", f"{build}/cache-{PRINT}_00001_of_00002.arrow"]
    passed += [f"downloads/{PRINT * 4}", f"{build}.incomplete/dev_blogs-train.arrow"]
    check(kept, passed, "", {f"{build}/dataset_info.json": info})


@pytest.mark.parametrize("source", ["repo/snapshots", "repo/snapshots/*/*.jsonl", "repo", ""])
def test_the_hub_cache_gives_its_main_revision_once(check, source):
    passed = ["repo/snapshots/old/a.jsonl", *[f"repo/blobs/{PRINT}"] * ("snap" not in source)]
    check(["repo/snapshots/new/a.jsonl"], passed, "hub cache", {"repo/refs/main": "new"}, source)


def test_a_revision_that_is_named_is_read(read, folder):
    root = folder(["snapshots/new/a.jsonl", "snapshots/old/a.jsonl"], {"refs/main": "new"})
    assert read(f"{root}/snapshots/old").texts == ["snapshots/old/a.jsonl"]


def test_a_card_names_the_default_configuration_and_its_splits(check):
    card = """---
configs:
- config_name: default
  data_files:
  - {split: train, path: data/*/*}
  - {split: test, path: [aside.jsonl]}
- {config_name: sample, data_files: sample/**}
---
"""
    passed = ["aside.jsonl", "sample/10/a.jsonl"]
    check(["data/x/a.jsonl"], passed, "if --input names it", {"README.md": card})


def commit(version, *actions):
    return {f"_delta_log/{version:020}.json": "\n".join(map(json.dumps, actions))}


def add(name, **more):
    return {"add": {"path": quote(name, "/="), **more}}


@pytest.mark.parametrize("source", ["", "**/*.parquet", "k=a%20b"])
def test_a_delta_table_gives_its_live_files(check, source):
    old, new, failed = (f"k=a%20b/{name}.parquet" for name in ("old", "new", "failed"))
    log = commit(0, add(old)) | commit(1, add(new), {"remove": add(old)["add"]})
    check([new], [old, failed], "Delta", log, source)


def test_a_delta_table_whose_first_commits_are_in_a_checkpoint(check):
    rows = pa.table({"add": [{"path": "a.parquet"}, {"path": "b.parquet"}, None]})
    log = {f"_delta_log/{10:020}.checkpoint.parquet": parquet(rows)}
    log |= commit(10, add("b.parquet")) | commit(11, {"remove": {"path": "b.parquet"}})
    check(["a.parquet"], ["b.parquet", "c.parquet"], "Delta", log)


def iceberg(version, files, deletes=0):
    summary = {"total-data-files": str(files), "total-delete-files": str(deletes)}
    table = {"current-snapshot-id": 7, "snapshots": [{"snapshot-id": 7, "summary": summary}]}
    return {f"metadata/v{version}.metadata.json": table}


def test_iceberg_and_hudi_tables_that_were_only_added_to_are_read(check):
    others = iceberg(9, 1) | iceberg(10, 2) | {"h/.hoodie/1.commit": "", "h/.hoodie/1.inflight": ""}
    kept = ["data/a.parquet", "data/b.parquet", "h/x-0_0-1-0_1.parquet"]
    check(kept, ["metadata/version-hint.text"], "Iceberg", others)


def test_a_spark_stream(check):
    def log(*names):
        return "\n".join(["v1", *(json.dumps({"path": f"file:///was/{n}"}) for n in names)])

    others = {
        "out/_spark_metadata/9.compact": log("a.json"),
        "out/_spark_metadata/10": log("b.json"),
    }
    passed = ["out/failed.json", "saved/metadata", "saved/offsets/0", "saved/commits/0"]
    check(["out/a.json", "out/b.json"], passed, "Spark stream", others)


@pytest.mark.parametrize(
    ("kept", "passed", "reason"),
    [
        ("output/0.jsonl.gz", "logs/executor.json logs/stats/0.json logs/logs/0.txt", "datatrove"),
        ("output/0.jsonl.gz", "removed/url/0.jsonl.gz", "filters removed"),
        ("spa/train/0.parquet", "spa_removed/train/0.parquet", "filters removed"),
        ("documents/cc/a.json.gz", "attributes/q/cc/a.json.gz minhash/a.parquet", "annotations"),
        ("_key=1/a.jsonl logs/a.txt stats/b.txt attributes/c.txt", "_temporary/d.txt", "hidden"),
    ],
)
def test_side_folders(check, kept, passed, reason):
    check(kept.split(), passed.split(), reason)


@pytest.mark.parametrize(
    ("kept", "passed"),
    [
        ("es/train/0.parquet", "es/test/0.parquet gl/test/0.parquet"),
        ("train/00.jsonl", "val.jsonl Test.jsonl dev-clean/a.txt test2.txt held_out.txt"),
        ("data/train-00000-of-00002.parquet", f"data/test_x-00000-of-00001-{PRINT}.parquet"),
        ("wiki.train.txt", "wiki.valid.txt wiki.test.txt"),
        ("c4-es.tfrecord-0-of-9.json.gz", "c4-es-validation.tfrecord-0-of-2.json.gz"),
        ("split=train/a.parquet", "split=validation/a.parquet"),
        ("TrainingSet/a.txt trainset.txt", "testset.txt validation_mismatched.jsonl"),
        ("corpus.jsonl", "test.jsonl"),
        ("train.txt contest.txt latest.txt testimonios.txt valencia/a.txt devices/a.txt", ""),
        ("night_train.txt blood_test.txt test-drive.txt train-station.txt dev_blog/a.txt", ""),
        ("software.txt software_testing.txt development/a.txt env=dev/a.txt", ""),
        ("test.jsonl", ""),
        ("test1.parquet test2.parquet", ""),
    ],
)
def test_evaluation_splits_and_their_namesakes(check, kept, passed):
    check(kept.split(), passed.split(), "an evaluation split")


@pytest.mark.parametrize("source", ["es/test", "*/test/*", "es/test/a.txt"])
def test_an_evaluation_split_that_is_named_is_read(read, folder, source):
    root = folder(["es/train/a.txt", "es/test/a.txt"])
    assert read(f"{root}/{source}").texts == ["es/test/a.txt"]


def test_a_split_is_mentioned_among_many_other_files(read, folder):
    root = folder(["train.txt", "validation.txt"], {f".{n}.crc": "" for n in range(20)})
    assert "Passing over 1 file: an evaluation split" in "\n".join(read(root).plan.notes)


BUILDS = [f"es/0.0.0/{PRINT}", f"es/0.0.0/{OTHER_PRINT}"]
MAPPING = {"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}


@pytest.mark.parametrize(
    ("names", "others", "message"),
    [
        ("a.arrow", {"state.json": state("a.arrow", "b.arrow")}, "lacks b.arrow"),
        ("snapshots/a/a.txt snapshots/b/a.txt blobs/c", {}, "hub cache with 2 revisions"),
        (
            " ".join(f"{build}/x-train.arrow" for build in BUILDS),
            {f"{build}/dataset_info.json": {"config_name": "es"} for build in BUILDS},
            "2 versions",
        ),
        ("test-00000-of-00001.parquet", {}, "no documents.*\n.*evaluation split"),
        ("test.jsonl validation.jsonl", {}, "no documents.*\n.*evaluation split"),
        ("a.parquet", commit(0, add("a.parquet", deletionVector={"n": 1})), "Delta.*vectors"),
        ("a.parquet", commit(0, add("a.parquet"), MAPPING), "Delta.*column mapping"),
        ("a.parquet", commit(1, add("a.parquet")), "Delta.*lacks some versions"),
        ("a.parquet", commit(0, add("a.parquet"), add("b.parquet")), "Delta.*b.parquet is not"),
        ("a.parquet", commit(0, {"add": 1}), "Delta.*damaged"),
        ("data/a.parquet data/b.parquet", iceberg(1, 1), "Iceberg.*Export"),
        ("data/a.parquet", iceberg(1, 1, deletes=1), "Iceberg.*Export"),
        ("x_0-1-0_1.parquet x_0-1-0_2.parquet", {".hoodie/1.commit": ""}, "Hudi.*Export"),
        ("x_0-1-0_1.parquet", {".hoodie/1.inflight": ""}, "Hudi"),
        ("x_0-1-0_1.parquet", {".hoodie/timeline/2_3.deltacommit": ""}, "Hudi"),
        ("bucket-0/a.parquet snapshot/LATEST manifest/a schema/schema-0", {}, "Paimon"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_by_name(read, folder, names, others, message):
    with pytest.raises(MorphtokError, match=message):
        read(folder(names.split(), others))
