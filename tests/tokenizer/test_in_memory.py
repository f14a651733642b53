"""`morphtok.learn`, and the languages that it finds."""

import weakref

import pandas as pd
import pyarrow as pa
import pytest

import morphtok
from morphtok_core.sample import documents
from morphtok_core.tokenizer import in_memory
from morphtok_core.tokenizer.counts import ChunkCounter

SPANISH, ENGLISH = documents("es"), documents("en")
PORTUGUESE = [
    "O moinho fica perto do rio, e a água que o move vem da serra. Não se sabe quem o fez, mas "
    "os velhos da aldeia dizem que foi um homem de fora, por gosto e para dar pão a todos, como "
    "me contou a minha avó no verão."
]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("水車小屋は川のそばにあり、水は山から流れてきます。", "ja 100% (not chosen"),
        ("تقع الطاحونة بالقرب من النهر، ويأتي الماء من الجبال.", "Arabic (ar) 100% (not chosen"),
        ("1 + 1", "none"),
    ],
    ids=["not built in", "not automatic", "no language"],
)
def test_text_in_no_chosen_language_is_learnt_without_morphemes(text, said, caplog):
    with caplog.at_level("INFO", "morphtok_core"):
        tokenizer = morphtok.learn([text] * 3, 450)
    assert f"Found the languages: {said}" in caplog.text
    assert tokenizer.encoding.type == "portable word"
    assert tokenizer.decode(tokenizer.encode(text)) == text


@pytest.mark.slow
def test_spanish_is_cut_at_its_morphemes_unasked(tmp_path):
    tokenizer = morphtok.learn(iter(SPANISH), 1500)
    assert (tokenizer.encoding.type, tokenizer.vocab_size) == ("portable morph", 1500)
    assert tokenizer.hash == morphtok.learn(SPANISH, 1500, "es").hash
    tokenizer.save(tmp_path)
    ids = morphtok.Tokenizer.load(tmp_path).encode(ENGLISH[0])
    assert tokenizer.decode(ids) == ENGLISH[0]


def test_any_iterable_of_the_same_texts_gives_the_same_tokenizer(monkeypatch):
    expected = morphtok.learn(PORTUGUESE * 3, 450, "none")
    assert expected.encoding.type == "portable word"
    monkeypatch.setattr(in_memory, "_BATCH_CHARACTERS", 1)
    for holder in (tuple, pa.array, pd.Series):
        assert morphtok.learn(holder(PORTUGUESE * 3), 450, "none").hash == expected.hash


def test_no_text_is_kept(monkeypatch):
    class Text(str):
        pass

    def texts():
        for _ in range(200):
            alive.append(weakref.ref(text := Text(PORTUGUESE[0])))
            assert sum(held() is not None for held in alive) < 20
            yield text

    alive = []
    monkeypatch.setattr(in_memory, "_BATCH_CHARACTERS", 1000)
    morphtok.learn(texts(), 450, "none")
    assert len(alive) == 200


def test_only_the_commonest_chunks_are_kept(monkeypatch):
    monkeypatch.setattr(in_memory, "TOP_CHUNKS", 50)
    monkeypatch.setattr(in_memory, "ChunkCounter", lambda **how: ChunkCounter(1 << 13, **how))
    pages = ([" casa" + "".join(f" {n}{m:03}" for m in range(500))] for n in range(1, 41))
    chunks = in_memory._count(pages, verbatim=True)
    assert (len(chunks), chunks.to_pylist()[0]) == (50, {"chunk": " casa", "count": 40})


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["one text"], "iterable of strings, not str"),
        ([pd.DataFrame({"text": ["a"]})], "not DataFrame"),
        ([7], "not int"),
        ([["a", {"text": "b"}]], "item 1 is dict"),
        ([["", ""]], "no text"),
        ([["a"], 10], "vocab_size must be a whole number from 399"),
        ([["a"], "many"], "whole number"),
        ([["a"], 1000, "xx"], "language must be a code .* or auto"),
    ],
)
def test_a_mistake_is_named(arguments, problem):
    with pytest.raises(morphtok.MorphtokError, match=problem):
        morphtok.learn(*arguments)
