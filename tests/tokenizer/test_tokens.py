"""The token scheme of docs/tokens.md, on examples that can be checked on paper."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from morphtok_core import MorphtokError
from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.tokenizer.chunks import chunks


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's 1999...", ["It", "'s", " 1999", "..."]),
        ("a  b \n\n c", ["a", " ", " b", " \n\n", " c"]),
        ("isn’t 'so'", ["isn", "’t", " '", "so", "'"]),
        ("e\u0301l mp3?!", ["e\u0301l", " mp", "3", "?", "!"]),
        (" " + "ñ" * 50, [" " + "ñ" * 48, "ññ"]),
    ],
)
def test_chunks(text, expected):
    assert [" " * chunk.spaced + chunk.body for chunk in chunks(text)] == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "morph",
            "me compré una casita en 1999",
            "me compr ##é un ##a cas ##it ##a en 1 ##9 ##9 ##9",
        ),
        ("morph", "casa Casa CASA", "casa <cap> casa <upper> casa"),
        ("morph", "la casa, (casa)\ncasa", r"la casa ##, ( casa ##) <\n> casa"),
        ("morph", "¿casa ¿casa ( casa", "¿ casa ¿ casa ( <space> casa"),
        ("morph", " casa-casa", "<space> casa ##- <nospace> casa"),
        ("morph", "carga descarga", "carg ##a des ##carg ##a"),
        ("morph", "luces explicándoselas", "luc ##es explic ##á ##ndo ##se ##las"),
        ("morph", "requeteguapas", "r ##e ##q ##u ##e ##t ##e ##g ##u ##a ##p ##a ##s"),
        ("morph", "zurróns", "z ##u ##r ##r ##ó ##n ##s"),
        ("morph", "cargar", "carg ##a ##r"),
        ("morph", "the ç", "t ##h ##e ▁<0xC3> <0xA7>"),
        ("mixed", "the casita", "the cas ##it ##a"),
        ("word", "The cat's iPhone", "<cap> the cat ##'s i <nospace> <cap> phone"),
        ("word", "the bat bat", "the ▁<0x62> <0x61> <0x74> ▁<0x62> <0x61> <0x74>"),
        ("word", "İ", "▁<0xC4> <0xB0>"),
        ("word-compact", "The cat", "<cap>the cat"),
    ],
)
def test_tokens(tokenizers, name, text, expected):
    assert " ".join(tokenizers[name].tokenize(text)) == expected


def test_a_missing_morpheme_falls_back_alone(build):
    tokenizer = build("morph", texts=["descarga"], dictionary_share=0)
    tokens = tokenizer.tokenize("descargas compré")
    assert " ".join(tokens) == "des ##carg ##a ##s c ##o ##m ##p ##r ##é"


def test_special_tokens_have_fixed_ids_and_text_cannot_spell_them(build):
    for kind in ("morph", "word", "bpe"):
        tokenizer = build(kind, 450, special_tokens=("<|user|>",))
        assert tokenizer.token_names[:4] == [
            "<|endoftext|>",
            "<|pad|>",
            "<|startoftext|>",
            "<|user|>",
        ]
        assert min(tokenizer.encode("<|endoftext|><|user|>")) >= 19
        ids = [*tokenizer.encode("la"), tokenizer.eos_id, *tokenizer.encode("casa")]
        assert tokenizer.decode(ids) == "la<|endoftext|>casa"
        assert tokenizer.decode(ids, skip_special=True) == "lacasa"


def test_names_are_unique(tokenizers, build):
    marks = build("word", 600, texts=["a ### b# ## \n\n\0\0 \\\\ <<"] * 9, compact=True)
    for tokenizer in (*tokenizers.values(), marks):
        assert len(set(tokenizer.token_names)) == tokenizer.vocab_size


@pytest.mark.parametrize(("size", "dtype"), [(65_536, np.uint16), (65_537, np.uint32)])
def test_ids_widen_instead_of_wrapping(tokenizers, padded, size, dtype):
    tokenizer = padded(tokenizers["word"], size)
    ids, _ = tokenizer.encode_batch([tokenizer.token_names[-1]] * 2)
    assert (ids.dtype, ids.tolist()) == (dtype, [size - 1] * 2)


@pytest.mark.parametrize("name", ["morph", "bpe"])
def test_a_lone_surrogate_is_a_replacement_character(tokenizers, name):
    expected = tokenizers[name].encode("a\ufffdb")
    assert tokenizers[name].encode("a\ud800b") == expected
    assert tokenizers[name].encode_batch(["a\ud800b"])[0].tolist() == expected


def test_a_null_is_an_empty_text(tokenizers):
    _, offsets = tokenizers["morph"].encode_batch(pa.array(["casa", None, "casa"]))
    assert offsets.tolist() == [0, 1, 1, 2]


TABLE = {"text": ["una", "casa"]}
NOT_TEXTS = [
    *["casa", b"casa", None, 7, [1], [b"casa"], [["casa"]], ["casa", 1.5], pa.array([1])],
    *[TABLE, pa.table(TABLE), pa.record_batch(TABLE), pd.DataFrame(TABLE), np.array([["a"]])],
]


@pytest.mark.parametrize("name", ["morph", "bpe"])
@pytest.mark.parametrize("text", [b"casa", None, 7, ["casa"], TABLE])
def test_a_text_must_be_a_string(tokenizers, name, text):
    with pytest.raises(TypeError, match="expected a text"):
        tokenizers[name].encode(text)


def test_any_column_of_texts_is_a_batch(tokenizers):
    texts, encode = TABLE["text"], tokenizers["morph"].encode_batch
    for column in (tuple(texts), iter(texts), np.array(texts), pd.Series(texts)):
        assert encode(column)[0].tolist() == encode(texts)[0].tolist()


@pytest.mark.parametrize("texts", NOT_TEXTS, ids=lambda texts: type(texts).__name__)
def test_a_batch_must_hold_strings(tokenizers, texts):
    with pytest.raises(TypeError, match="expected"):
        tokenizers["morph"].encode_batch(texts)


@pytest.mark.parametrize("ids", [[-1], [10**6], [1.5], [[1]]])
def test_invalid_ids_are_refused(tokenizers, ids):
    with pytest.raises(MorphtokError, match="ID"):
        tokenizers["morph"].decode(ids)


def test_spans_join_to_the_text(tokenizers):
    spans = token_spans(tokenizers["morph"], "Una casita ç")
    assert [text for _, text in spans] == ["", "Un", "a", " cas", "it", "a", " ", "ç"]


def test_a_tokenizer_can_be_sent_to_another_process(tokenizers):
    copy = pickle.loads(pickle.dumps(tokenizers["morph"]))
    assert copy.encode("una casita") == tokenizers["morph"].encode("una casita")


def test_every_member_is_documented_or_private(tokenizers):
    page = (Path(__file__).parents[2] / "docs" / "tokens.md").read_text("utf-8")
    table = page.partition("| Member |")[2].partition("\n\n")[0]
    cells = " ".join(row.split("|")[1] for row in table.splitlines()[2:])
    documented = set(re.findall(r"(?:^| )`(?:Tokenizer\.)?(\w+)", cells))
    assert documented == {name for name in dir(tokenizers["morph"]) if not name.startswith("_")}
