"""`--share`: each source's part of the training tokens."""

from collections import Counter

import pyarrow.parquet as pq
import pytest

from morphtok_core import Tokenizer
from morphtok_core.shards.manifest import read_manifest


@pytest.fixture
def sources(write_pages, tmp_path):
    return write_pages(tmp_path / "in", 2, 1000), write_pages(tmp_path / "more", 1, 1000, seed=1)


@pytest.fixture
def mix(shards, sources, decoded, english_tokenizer, tmp_path):
    """Return the outcome, the manifest, and how often each source's texts are written."""
    tokenizer = Tokenizer.load(english_tokenizer)

    def run(*flags):
        outcome = shards("--input", tmp_path / "more", "--val-fraction=0", *flags)
        written, manifest = Counter(decoded(tmp_path / "out")), read_manifest(tmp_path / "out")
        first = sum(written[text] * (len(tokenizer.encode(text)) + 1) for text in sources[0])
        assert manifest.shares[0].reached == first / manifest.train.tokens
        records = manifest.records
        assert records.read + records.repeated == records.written + sum(records.filtered.values())
        return outcome, manifest, [{written[text] for text in texts} for texts in sources]

    return run


@pytest.mark.parametrize("shuffle", ["global", "none"])
def test_without_a_budget_the_scarcest_source_is_written_once(mix, shuffle):
    outcome, manifest, copies = mix("--share=3", "--share=7", "--shuffle", shuffle)
    assert [share.asked for share in manifest.shares] == [0.3, 0.7]
    assert manifest.shares[0].reached == pytest.approx(0.3, abs=0.002)
    assert copies == [{0, 1}, {1}]
    assert "(70.0% asked for; written 1.00 times)" in outcome.stdout
    assert "Warning" not in outcome.stderr
    assert "already finished" in mix("--share=.3", "--share=.7", "--shuffle", shuffle)[0].stderr


@pytest.mark.parametrize(
    ("budget", "shuffle", "expected", "warns"),
    [
        (40_000, "global", [{0, 1}, {0, 1}], False),
        (150_000, "none", [{0, 1}, {2, 3}], False),
        (400_000, "split", [{1, 2}, {7, 8}], True),
    ],
)
def test_a_budget_repeats_a_source_evenly(mix, budget, shuffle, expected, warns):
    flags = ["--share=.3", "--share=.7", "--token-budget", budget, "--shuffle", shuffle]
    outcome, manifest, copies = mix(*flags)
    assert 0.995 * budget <= manifest.train.tokens <= budget
    assert manifest.shares[0].reached == pytest.approx(0.3, abs=0.003)
    # The budget may cut the last document short of a copy.
    assert [sorted(own)[-2:] for own in copies] == [sorted(own) for own in expected]
    assert ("Warning: source 2 is written" in outcome.stderr) == warns


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--share=1"], "1 share(s) for 2 input(s)"),
        (["--share=1", "--share=0"], "--share: must be greater than 0"),
        (["--share=1", "--share=1", "--weight=1", "--weight=1"], "--share and --weight"),
        (["--share=1", "--share=1", "--token-budget=100000000"], "the most is 100"),
        (["--share=1e-320", "--share=1e18"], "--share: must each be at least 1e-100 of their sum"),
        (["--share=1", "--share=1", f"--token-budget={10**400}"], "--token-budget: must be"),
    ],
)
def test_impossible_shares_are_refused(shards, sources, tmp_path, flags, message):
    assert message in shards("--input", tmp_path / "more", *flags, code=1).stderr


@pytest.mark.parametrize("flag", ["--share", "--weight"])
def test_a_source_that_gets_nothing_is_named(shards, sources, tmp_path, flag):
    log = shards("--input", tmp_path / "more", f"{flag}=1e-15", f"{flag}=1").stderr
    assert f"source 1 has no training document. Check its {flag}." in log


def test_a_share_too_small_to_count_with_is_refused(morphtok, sources, tmp_path):
    flags = ["--input", tmp_path / "in", "--input", tmp_path / "more", "--out", tmp_path / "out"]
    outcome = morphtok("count", *flags, "--kind=word", "--share=1e-15", "--share=1")
    assert outcome.code == 1 and "source 1 has too small a share (1e-15)" in outcome.stderr


def test_a_source_of_copies_cannot_have_a_share(shards, write_pages, tmp_path):
    for folder in ("in", "more"):
        write_pages(tmp_path / folder, 1, 50)
    flags = ["--input", tmp_path / "more", "--share=1", "--share=1", "--deduplicate"]
    assert "source 2 has no training documents" in shards(*flags, code=1).stderr


def test_the_vocabulary_is_learnt_on_the_mix(morphtok, tmp_path):
    (tmp_path / "large.txt").write_text("big cat\n\n" * 90)
    (tmp_path / "small.txt").write_text("wee cat\n\n" * 10)

    def count(*shares):
        flags = [f"--input={tmp_path}/{name}.txt" for name in ("large", "small")]
        flags += ["--out", tmp_path / "out", "--kind=word", "--val-fraction=0"]
        outcome = morphtok("count", *flags, *(f"--share={share}" for share in shares))
        words = pq.read_table(tmp_path / "out/counts/words").to_pydict()
        return outcome.stderr, dict(zip(words["word"], words["count"], strict=True))

    assert count()[1] == {"big": 90, "wee": 10, "cat": 100}
    log, words = count(0.25, 0.75)
    assert words == {"big": 90, "wee": 270, "cat": 360}
    assert "Reading 0 of 2 files" in log
