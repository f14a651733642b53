import ast
import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.tokenizer.header import HEADER, seal


@pytest.fixture
def saved(tokenizers, tmp_path):
    tokenizers["morph"].save(tmp_path / "tokenizer")
    return tmp_path / "tokenizer"


def test_the_folder_has_a_listing_and_credits(saved):
    assert "\tcasa\tpiece\n" in (saved / "vocab.tsv").read_text()
    assert "Lexicon credits." in (saved / "NOTICE").read_text()


@pytest.mark.parametrize("name", ["morph", "word-compact", "bpe"])
def test_table_readers_get_every_token_and_no_formula(tokenizers, name, tmp_path):
    tokenizers[name].save(tmp_path)
    with (tmp_path / "vocab.tsv").open(encoding="utf-8", newline="") as file:
        cells = [row["token"] for row in csv.DictReader(file, delimiter="\t")]
    assert pd.read_csv(tmp_path / "vocab.tsv", sep="\t")["token"].tolist() == cells
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    for cell, token in zip(cells, tokenizers[name].token_names, strict=True):
        assert cell == token or ast.literal_eval(cell) == token


def test_load_finds_a_runs_tokenizer_a_url_and_a_stores_latest(tokenizers, saved, tmp_path):
    tokenizer = tokenizers["morph"]
    tokenizer.save("memory://saved")
    tokenizer.save(tmp_path / "store" / "versions" / tokenizer.hash)
    pointer = tmp_path / "store" / "latest"
    pointer.write_text(json.dumps({"format_version": 1, "version": tokenizer.hash}))
    for url in (saved.parent, "memory://saved", pointer.parent, pointer):
        assert Tokenizer.load(url).hash == tokenizer.hash


def test_a_folder_without_a_tokenizer_is_named(tmp_path):
    with pytest.raises(MorphtokError, match=f"{tmp_path}: no tokenizer"):
        Tokenizer.load(tmp_path)


@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
def test_damage_to_any_file_is_refused(tokenizers, saved, damage):
    for name, content in tokenizers["morph"].to_files().items():
        middle = len(content) // 2
        flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        (saved / name).write_bytes(flipped if damage == "flip" else content[:middle])
        if damage == "remove":
            (saved / name).unlink()
        with pytest.raises(MorphtokError, match=name):
            Tokenizer.load(saved)
        (saved / name).write_bytes(content)


def test_an_index_that_would_overrun_a_kernel_is_refused_despite_its_checksum(tokenizers):
    settings, files = tokenizers["morph"].encoding.model.to_files()
    offsets = np.load(io.BytesIO(files["index.offsets.npy"]))
    offsets[1] = 10**6
    np.save(buffer := io.BytesIO(), offsets)
    with pytest.raises(MorphtokError, match="damaged"):
        Tokenizer.from_files(seal(settings, files | {"index.offsets.npy": buffer.getvalue()}))


def test_a_newer_format_is_refused(saved):
    header = json.loads((saved / HEADER).read_text())
    (saved / HEADER).write_text(json.dumps(header | {"format_version": 5}))
    with pytest.raises(MorphtokError, match=r"version 5.*Upgrade"):
        Tokenizer.load(saved)


def test_a_copy_with_windows_line_ends_in_its_header_still_loads(tokenizers, saved):
    (saved / HEADER).write_bytes((saved / HEADER).read_bytes().replace(b"\n", b"\r\n"))
    assert Tokenizer.load(saved).hash == tokenizers["morph"].hash
