"""The BPE that `--baseline bpe` learns from counts."""

import pytest
import tokenizers

import morphtok
from morphtok_core import sample
from morphtok_core.evaluation.coverage import count_chunks
from morphtok_core.tokenizer.baseline import learn_bpe

TEXTS = [*sample.documents("en")[::2], "In 1999, " * 30]


@pytest.mark.parametrize("numbers", ["digits", "learnt"])
def test_it_does_as_well_as_the_stock_trainer_on_the_text_itself(numbers):
    ours = morphtok.learn(TEXTS, 900, "none", numbers=numbers)
    fair = learn_bpe(count_chunks(TEXTS, verbatim=True), ours)
    assert (fair.vocab_size, len(fair.encode(" 1999"))) == (900, 5 if numbers == "digits" else 1)

    stock = tokenizers.Tokenizer.from_buffer(fair.to_files()["tokenizer.json"])
    stock.model = tokenizers.models.BPE()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=900, initial_alphabet=alphabet)
    stock.train_from_iterator(TEXTS, trainer)
    held_out = "\n".join([*sample.documents("en")[1::2], "<|endoftext|> 北京\t\0"])
    assert len(ids := fair.encode(held_out)) == pytest.approx(len(stock.encode(held_out)), rel=0.01)
    assert fair.decode(ids) == held_out
