"""`--baseline bpe`: a byte-level BPE, learnt from the counts that a tokenizer was learnt from."""

import io
import json

import pyarrow as pa
import sentencepiece
import tokenizers
from tokenizers import decoders, models, pre_tokenizers

from morphtok_core.tokenizer.header import MODEL
from morphtok_core.tokenizer.huggingface.encoding import CONFIG, HuggingFaceEncoding
from morphtok_core.tokenizer.portable.examples import bounded_rows
from morphtok_core.tokenizer.portable.vocabulary import EOS
from morphtok_core.tokenizer.tokenizer import Tokenizer

# The chunks, so that it cuts a text as the counts were cut. It is much like GPT-4's pattern.
_CHUNKS = r"[ '’]?[\p{L}\p{M}]+|NUMBER| ?[^\s\p{L}\p{M}0-9]+[\r\n]*|\s+(?!\S)|\s+"
_LONGEST_PIECE = 48  # Bytes, as in a portable vocabulary.


def learn_bpe(chunks: pa.Table, like: Tokenizer) -> Tokenizer:
    """Return a BPE with as many tokens as `like`, which learns numbers only if that one has any."""
    pattern = _CHUNKS.replace("NUMBER", " ?[0-9]+" if like.encoding.has_numbers else "[0-9]")
    cutter = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    texts, counts = bounded_rows(chunks)
    rows = [
        f"{part}\t{round(count)}"
        for text, count in zip(texts.to_pylist(), counts.tolist(), strict=True)
        for part, _ in cutter.pre_tokenize_str(text)
    ]
    names = [EOS, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    names += _merged_pieces(rows, like.vocab_size)[: like.vocab_size - len(names)]
    ids = {name: number for number, name in enumerate(names)}
    # Of two neighbours that spell a piece, those of the earliest piece merge first.
    halves = ((name[:cut], name[cut:]) for name in names[1:] for cut in range(1, len(name)))
    merges = [pair for pair in halves if pair[0] in ids and pair[1] in ids]
    model = tokenizers.Tokenizer(models.BPE(ids, merges))
    model.pre_tokenizer, model.decoder = cutter, decoders.ByteLevel()
    files = {MODEL: model.to_str(), CONFIG: json.dumps({"eos_token": EOS})}
    return Tokenizer(HuggingFaceEncoding({name: text.encode() for name, text in files.items()}))


def _merged_pieces(rows: list[str], size: int) -> list[str]:
    """SentencePiece learns them, in order, since the trainer of `tokenizers` takes no counts."""
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(rows),
        input_format="tsv",
        model_writer=proto,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        split_by_unicode_script=False,
        split_by_number=False,
        max_sentencepiece_length=_LONGEST_PIECE,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    learnt = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    pieces = map(learnt.id_to_piece, range(1, learnt.get_piece_size()))  # 0 is its unknown token.
    return [piece for piece in pieces if len(piece) > 1]
