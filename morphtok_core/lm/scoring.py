"""Zero-shot multiple choice, scored as lm-evaluation-harness scores it."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from morphtok_core.errors import MorphtokError
from morphtok_core.lm.checkpoints import latest_checkpoint
from morphtok_core.lm.questions import Question
from morphtok_core.lm.tokenization_morphtok import MorphtokTokenizer
from morphtok_core.tokenizer.header import HEADER
from morphtok_core.tokenizer.marked.vocabulary import Role, byte_role

# Bounds the logits of one forward pass: 400 MB with 50,000 entries in the vocabulary.
_BATCH_TOKENS = 2048
_BYTE_TOKEN = re.compile(r"▁?<0x([0-9A-F]{2})>")


@dataclass(frozen=True)
class LanguageModel:
    network: Any
    encode: Callable[[str], list[int]]
    byte_ids: frozenset[int]  # Empty if the tokenizer has no byte fallback.


@dataclass(frozen=True)
class Answer:
    """What a model made of one question. Token counts take the prompt once, and every choice."""

    id: str
    log_likelihoods: list[float]
    acc: bool
    acc_norm: bool
    tokens: int
    byte_tokens: int | None


def check_model(name: str, trust_remote_code: bool = False) -> None:
    """Fail at once on a wrong name, and not after the models before it have been scored."""
    with _source(name) as source:
        AutoConfig.from_pretrained(source, trust_remote_code=trust_remote_code)


def load_model(name: str, trust_remote_code: bool = False) -> LanguageModel:
    """Load a checkpoint, a run's latest one, or any Hugging Face causal model."""
    cuda = torch.cuda.is_available()
    with _source(name) as source:
        network: Any = AutoModelForCausalLM.from_pretrained(
            source, dtype="auto" if cuda else torch.float32, trust_remote_code=trust_remote_code
        )
        # Our own tokenizer is read as data, so a checkpoint needs no trust.
        loader: Any = MorphtokTokenizer if Path(source, HEADER).is_file() else AutoTokenizer
        tokenizer = loader.from_pretrained(source, trust_remote_code=trust_remote_code)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise MorphtokError(f"{name}: has no tokenizer. Save the model's tokenizer there too.")
    matches = ((_BYTE_TOKEN.fullmatch(token), id_) for token, id_ in tokenizer.get_vocab().items())
    # A newline or a digit is one byte by nature, and not for want of a better token.
    byte_ids = frozenset(id_ for m, id_ in matches if m and byte_role(int(m[1], 16)) == Role.BYTE)
    return LanguageModel(network.to("cuda" if cuda else "cpu").eval(), tokenizer.encode, byte_ids)


@contextlib.contextmanager
def _source(name: str) -> Iterator[str]:
    """Yield the name that transformers should load, and explain its failure to."""
    try:
        yield str(latest_checkpoint(Path(name)) or name)
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise MorphtokError(
            f"{name}: cannot be loaded: {reason}\nGive a checkpoint's folder, or the name of a "
            "causal model on the hub. One that ships its own code needs --trust-remote-code."
        ) from error


def answer_questions(model: LanguageModel, questions: Sequence[Question]) -> list[Answer]:
    encoded = [_encode(model, question) for question in questions]
    pairs = [(prompt, choice) for prompt, choices in encoded for choice in choices]
    scores = iter(_log_likelihoods(model.network, pairs))
    answers = []
    for question, (prompt, choices) in zip(questions, encoded, strict=True):
        summed = list(itertools.islice(scores, len(choices)))
        per_character = np.divide(summed, [len(choice) for choice in question.choices])
        ids = list(itertools.chain(prompt, *choices))
        answers.append(
            Answer(
                id=question.id,
                log_likelihoods=summed,
                acc=int(np.argmax(summed)) == question.answer,
                acc_norm=int(np.argmax(per_character)) == question.answer,
                tokens=len(ids),
                byte_tokens=sum(id_ in model.byte_ids for id_ in ids) if model.byte_ids else None,
            )
        )
    return answers


def _encode(model: LanguageModel, question: Question) -> tuple[list[int], list[list[int]]]:
    text = f"Question: {question.stem}\nAnswer:"
    prompt = model.encode(text)
    # A choice is encoded after its prompt: alone, it would be taken for the start of a line.
    return prompt, [model.encode(f"{text} {choice}")[len(prompt) :] for choice in question.choices]


@torch.inference_mode()
def _log_likelihoods(network: Any, pairs: list[tuple[list[int], list[int]]]) -> list[float]:
    """Return the summed log-probability of each continuation, given its prompt."""
    context = getattr(network.config.get_text_config(), "max_position_embeddings", 2048)
    rows = [torch.tensor((prompt + choice)[-context - 1 :]) for prompt, choice in pairs]
    waiting = sorted(range(len(rows)), key=lambda number: len(rows[number]))
    scores = [0.0] * len(rows)
    with tqdm(total=len(rows), unit="choice", leave=False, disable=None) as progress:
        while waiting:
            size = max(1, _BATCH_TOKENS // len(rows[waiting[-1]]))
            waiting, batch = waiting[:-size], waiting[-size:]
            # Padding on the right needs no mask, since attention never looks ahead.
            inputs = pad_sequence([rows[number][:-1] for number in batch], batch_first=True)
            logits = network(inputs.to(network.device), use_cache=False).logits
            for number, row_logits in zip(batch, logits, strict=True):
                end = len(rows[number]) - 1
                start = max(0, end - len(pairs[number][1]))
                targets = rows[number][start + 1 :].to(network.device)
                scores[number] = -torch.nn.functional.cross_entropy(
                    row_logits[start:end].float(), targets, reduction="sum"
                ).item()
            progress.update(len(batch))
    return scores
