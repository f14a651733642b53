"""Small tokenizers of every kind, over an index that a reader can check on paper."""

from dataclasses import replace
from itertools import islice, product
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pytest

from morphtok_core import Tokenizer
from morphtok_core.morphology.index import Entry, Index, Rule, cuts_of
from morphtok_core.morphology.tagger import Tagger, digest
from morphtok_core.tokenizer.counts import (
    ChunkCounter,
    derive_tables,
)
from morphtok_core.tokenizer.learners import (
    CountTables,
    VocabularySpec,
    build_tokenizer,
    train_sentencepiece,
)
from morphtok_core.tokenizer.marked.encoding import MarkedEncoding
from morphtok_core.tokenizer.marked.vocabulary import FIXED_TOKENS, Vocabulary, spelling_of
from morphtok_core.tokenizer.spec import VocabularyType

NOUN, VERB, OTHER = 1, 2, 4
WORDS = {
    NOUN: "casa guap-o poc-o luz camión rob-o des-carg-a carg-a papá papa zurrón",
    VERB: "compr-é explic-a-ndo carg-a-r",
    OTHER: "me en un-a la de que",
}
RULES = [
    Rule("number", "suffix", "-s", "", NOUN, then=1),
    Rule("number", "suffix", "c-es", "z", NOUN),
    Rule("number", "suffix", "-es", "", NOUN, any_accents=True),
    Rule("skip", "suffix", "", "", 0, then=1),
    Rule("clitic", "suffix", "-las", "", VERB, then=2, any_accents=True),
    Rule("gender", "suffix", "-a", "o", NOUN, state=1, then=1),
    Rule("prefix", "prefix", "requete-", "", NOUN, state=1, then=1),
    Rule("prefix", "prefix", "anti-r", "", NOUN, state=1),
    Rule("appreciative", "suffix", "-it-a", "a", NOUN, state=1, any_accents=True),
    Rule("appreciative", "suffix", "qu-it-o", "co", NOUN, state=1),
    Rule("appreciative", "suffix", "-cit-o", "", NOUN, state=1, any_accents=True),
    Rule("appreciative", "suffix", "-it-o", "o", NOUN, state=1, then=1),
    Rule("clitic", "suffix", "-se", "", VERB, state=2, any_accents=True),
]
TEXTS = [
    "Me compré una casita en 1999. La casa de Ana, que carga luces... ¿Qué casa?\n\n" * 3,
    "The cat's e-mail isn’t here. The dog (THE DOG) is there, and the iPhone is too.\n" * 2,
    "Descarga la carga, guapas. «Explicándoselas» — un poquito.\n\n    fin",
]


def count_tables(texts, index, verbatim=False):
    def ranked(batch, key):
        return pa.table(batch).sort_by([("count", "descending"), (key, "ascending")])

    counter = ChunkCounter(verbatim=verbatim)
    counter.add(texts)
    chunks = counter.drain()
    tables = dict(derive_tables(chunks, index))
    pieces, words = tables["morphemes"], tables.get("unknown_words", tables["words"])
    return CountTables(ranked(pieces, "piece"), ranked(words, "word"), ranked(chunks, "chunk"))


@pytest.fixture(scope="session")
def index():
    entries = [
        Entry(word.replace("-", ""), cuts_of(word.split("-")), classes)
        for classes, words in WORDS.items()
        for word in words.split()
    ]
    return Index.from_entries(entries, RULES, ["##o", "rob", "papa", "camión"], "Lexicon credits.")


@pytest.fixture(scope="session")
def tables(index):
    def tables(kind, texts=TEXTS, verbatim=False):
        return count_tables(texts, index if kind == "morph" else None, verbatim)

    return tables


@pytest.fixture(scope="session")
def build(index, tables):
    def build(kind, size=1000, texts=TEXTS, previous=None, **settings):
        forms = [settings.pop(form, False) for form in ("compact", "portable")]
        spec = VocabularySpec(VocabularyType.of(kind, *forms), size, **settings)
        if kind == "bpe":
            return train_sentencepiece(spec, texts)
        return build_tokenizer(
            spec, tables(kind, texts, spec.type.counts_verbatim), index, previous
        )

    return build


@pytest.fixture(scope="session")
def padded():
    """Grow a tokenizer to a size, with its own entries given the highest IDs."""

    def padded(tokenizer, size):
        model = tokenizer.encoding.model
        filler = (spelling_of("zz" + "".join(end)) for end in product(ascii_lowercase, repeat=4))
        entries = model.vocabulary.entries
        vocabulary = Vocabulary(
            [*islice(filler, size - FIXED_TOKENS - len(entries)), *entries[::-1]]
        )
        return Tokenizer(MarkedEncoding(replace(model, vocabulary=vocabulary)))

    return padded


@pytest.fixture(scope="session")
def tokenizers(build, padded, index):
    morph, word = build("morph"), build("word")
    weights = np.random.RandomState(0).randint(-99, 90, 256, np.int16)
    tagged = replace(index, tagger=Tagger(weights, np.array([digest(*b"cas") << 8 | 1])))
    return {
        "morph": morph,
        "word": word,
        "tagged": Tokenizer(MarkedEncoding(replace(morph.encoding.model, index=tagged))),
        "mixed": build("morph", word_share=0.2),
        "morph-compact": build("morph", 520, compact=True),
        "word-compact": build("word", 500, compact=True),
        "morph-65537": padded(morph, 65_537),
        "word-65537": padded(word, 65_537),
        "portable": build("morph", 450, portable=True),
        "bpe": build("bpe", 450),
        "unigram": build("bpe", 450, bpe_model="unigram"),
    }
