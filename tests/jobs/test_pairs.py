"""Every pair of options, through the real commands, with bounds checks on.

A new option joins `OPTIONS`, and `expected_times` says what it does to the documents.
"""

import json
import math
import os
import subprocess
import sys
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from allpairspy import AllPairs

from morphtok_core import sample
from morphtok_core.shards.manifest import read_manifest

BUDGET = 6000
OPTIONS = {
    "type": {
        "morph": ["--kind", "morph"],
        "morph-compact": ["--kind", "morph", "--compact"],
        "morph-portable": ["--kind", "morph", "--portable"],
        "word": ["--kind", "word"],
        "word-compact": ["--kind", "word", "--compact"],
        "word-portable": ["--kind", "word", "--portable"],
        "bpe": ["--kind", "bpe"],
    },
    "language": {
        code: ["--language", code] for code in ("es", "en", "es,en", "none", "auto", "hi")
    },
    "command": {"run": [], "steps": [], "rebuild": []},
    "shuffle": {f"shuffle-{name}": ["--shuffle", name] for name in ("global", "split", "none")},
    "mix": {
        "even": [],
        "shares": ["--share", "0.3", "--share", "0.7"],
        "weights": ["--weight", "2", "--weight", "0.5"],
    },
    "format": {name: ["--shard-format", name] for name in ("datatrove", "megatron")},
    "lexicon": {"builtin": [], "lexicon": ["--lexicon", "lexicon.tsv"]},
    "budget": {"whole": [], "budget": ["--token-budget", str(BUDGET)]},
    "copies": {"copies": [], "deduplicated": ["--deduplicate"], "near": ["--near-duplicates"]},
    "sites": {"all-sites": [], "excluded": ["--exclude", "sites.txt"]},
    "quotations": {"quoting": [], "decontaminated": ["--decontaminate", "questions.txt"]},
    "crawl": {"first": [], "next": []},
    "numbers": {"usual-numbers": [], "other-numbers": []},
    "chat": {"usual-chat": [], "own-chat": ["--config", "chat.toml"]},
}
LEXICON = "word\tsegmentation\nmolinos\tmolin-o-s\nbeekeepers\tbee-keep-er-s\n"
AWKWARD = "The dogs' iPhone’s ¿QUÉ?\r\n\tif a:\n            lock = '<|endoftext|>' ==== 𝔘 字 İ\0 "
AWKWARD += "<think>[INST]LOCK 1999 1999"
TEMPLATE = "{{ messages[0].content }}"
QUESTION = "Which of these birds can fly backwards while it feeds on the nectar of flowers?"
QUOTING, TAKEN_DOWN, NEARLY = f"Quiz: {QUESTION}", "A page that is taken down.", AWKWARD.upper()


def is_possible(row):
    chosen = dict(zip(OPTIONS, row, strict=False))
    return (chosen.get("language"), chosen.get("lexicon")) != ("none", "builtin")


ROWS = list(AllPairs([list(choices) for choices in OPTIONS.values()], is_possible))
# Nearly every row has a lexicon, and so short word lists. These have the real ones, and all else
# as by default.
ROWS += [[*row, *ROWS[0][2:]] for row in (["morph", "en"], ["morph", "es,en"])]


def test_the_rows_hold_every_possible_pair():
    """allpairspy stops early, and in silence, if its filter leaves it no way on."""
    wanted = {pair for two in combinations(OPTIONS.values(), 2) for pair in product(*two)}
    assert wanted - {pair for row in ROWS for pair in combinations(row, 2)} == {("none", "builtin")}


@pytest.fixture(scope="module")
def sources():
    """Each source's documents. Both hold copies of their own, and they share a few texts."""
    texts = [sample.documents(language) for language in ("es", "en")]
    return [[*own, AWKWARD, *own[:3], NEARLY, QUOTING, TAKEN_DOWN] for own in texts]


def url_of(text):
    return "https://www.gone.org/a" if text == TAKEN_DOWN else "https://kept.org"


def written_earlier(sources):
    return [text for texts in sources for text in texts[2:5]]


@pytest.fixture(scope="module")
def place(tmp_path_factory, sources):
    folder = tmp_path_factory.mktemp("pairs")
    spanish, english = sources
    with pa.output_stream(folder / "es.jsonl.zst") as stream:
        for text in spanish:
            record = {"content": text, "warc_headers": {"warc-target-uri": url_of(text)}}
            stream.write(json.dumps(record).encode() + b"\n")
    table = pa.table({"text": english, "url": list(map(url_of, english))})
    pq.write_table(table, folder / "en.parquet", row_group_size=10)
    earlier = [{"text": text, "url": url_of(text)} for text in written_earlier(sources)]
    (folder / "earlier.jsonl").write_text("\n".join(map(json.dumps, earlier)))
    (folder / "sites.txt").write_text("gone.org")
    (folder / "questions.txt").write_text(QUESTION)
    (folder / "lexicon.tsv").write_text(LEXICON)
    (folder / "chat.toml").write_text('special_tokens = ["[INST]", "LOCK"]')
    (folder / "chat.jinja").write_text(TEMPLATE)
    return folder


@pytest.fixture(scope="module")
def checked(place):
    command = [sys.executable, Path(__file__).with_name("checked_commands.py")]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=place, env=environment, **pipes) as process:

        def run(*arguments):
            print(json.dumps(list(map(str, arguments))), file=process.stdin, flush=True)
            code, said = json.loads(process.stdout.readline())
            assert code == 0, f"{said}{code}"

        yield run


def write_shards(checked, chosen, out):
    def flags(*names):
        return [flag for name in names for flag in OPTIONS[name][chosen[name]]]

    reading = ["--input", "es.jsonl.zst", "--input", "en.parquet", "--val-fraction", "0.1"]
    screening = flags("copies", "sites", "quotations")
    reading += screening + (flags("mix") if chosen["mix"] == "shares" else [])
    learning = flags("type", "language", "lexicon", "chat")
    is_portable = chosen["type"].endswith("portable")
    if chosen["numbers"] == "other-numbers" and (is_portable or chosen["type"] == "bpe"):
        learning += ["--numbers", "learnt" if is_portable else "digits"]
    if chosen["chat"] == "own-chat" and is_portable:
        learning += ["--chat-template", "chat.jinja"]
    writing = ["--shard-tokens", "2000", *flags("shuffle", "format", "budget")]
    writing += flags("mix") if chosen["mix"] == "weights" else []
    last, out = out, out.with_name("first") if chosen["crawl"] == "next" else out
    match chosen["command"]:
        case "run":
            checked("run", *reading, *learning, *writing, "--baseline", "bpe", "--out", out)
        case "steps":
            checked("count", *reading, *learning, "--out", out)
            checked("vocab", *reading, *learning, "--out", out)
            checked("shards", *reading, *writing, "--out", out)
        case "rebuild":
            store = out.with_name("store")
            checked("rebuild", *reading, *learning, "--out", store)
            checked("shards", *reading, *writing, "--tokenizer", store, "--out", out)
    if chosen["crawl"] == "next":
        earlier = ["--input", "earlier.jsonl", "--out", out.with_name("earlier"), *screening]
        checked("shards", *earlier, *flags("shuffle", "format"), "--tokenizer", out / "tokenizer")
        command = "run" if chosen["command"] == "run" else "shards"
        checked(command, *reading, *writing, "--after", out.with_name("earlier"), "--out", last)
    checked("verify", last)


def expected_times(chosen, sources, manifest):
    """Return the fewest and the most times that each text is written, if it is trained on."""
    rates = {"even": [1, 1], "weights": [2, 0.5]}.get(chosen["mix"])
    rates = rates or [share.epochs for share in manifest.shares]
    fewest, most, seen = Counter(), Counter(), set()
    gone = {
        "near": [NEARLY],
        "excluded": [TAKEN_DOWN],
        "decontaminated": [QUOTING],
        "next": written_earlier(sources),
    }
    left_out = {text for choice in chosen.values() for text in gone.get(choice, [])}
    for texts, rate in zip(sources, rates, strict=True):
        for text in (text for text in texts if text not in left_out):
            if chosen["copies"] == "copies" or text not in seen:
                fewest[text] += math.floor(rate)
                most[text] += math.ceil(rate)
            seen.add(text)
    is_cut_short = chosen["budget"] == "budget"
    return Counter() if is_cut_short else fewest, most


@pytest.mark.spark
@pytest.mark.parametrize("row", ROWS, ids="-".join)
def test_every_document_comes_back(row, checked, sources, decoded, tmp_path):
    chosen, out = dict(zip(OPTIONS, row, strict=True)), tmp_path / "out"
    write_shards(checked, chosen, out)
    manifest = read_manifest(out)
    train, val = Counter(decoded(out)), Counter(decoded(out, "val"))
    fewest, most = expected_times(chosen, sources, manifest)
    assert train and not train.keys() & val.keys()
    assert train + val <= most
    assert all(train[text] >= times or text in val for text, times in fewest.items())

    if chosen["type"].endswith("portable"):
        template = (out / "tokenizer" / "chat_template.jinja").read_text()
        assert (template == TEMPLATE) == (chosen["chat"] == "own-chat")

    records = manifest.records
    assert (records.read, records.skipped) == (sum(map(len, sources)), {})
    assert records.written == train.total() + val.total()
    assert records.read + records.repeated == records.written + sum(records.filtered.values())
    if chosen["budget"] == "budget":
        assert 0.7 * BUDGET < manifest.train.tokens <= BUDGET
    if chosen["mix"] == "shares":
        assert manifest.shares[0].reached == pytest.approx(0.3, abs=0.12)
    if (chosen["mix"], chosen["budget"]) == ("even", "whole"):
        assert val and train + val == most
        if chosen["shuffle"] == "shuffle-none":
            in_order = [text for texts in sources for text in texts if text in train]
            assert list(train) == list(dict.fromkeys(in_order))
