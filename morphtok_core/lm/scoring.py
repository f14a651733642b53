"""Zero-shot multiple choice, scored as lm-evaluation-harness scores it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from morphtok_core.lm.models import LanguageModel
from morphtok_core.lm.questions import Question

# Bounds the logits of one forward pass: 400 MB with 50,000 entries in the vocabulary.
_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Answer:
    """What a model made of one question. Token counts take the prompt once, and every choice."""

    id: str
    log_likelihoods: list[float]
    acc: bool
    acc_norm: bool
    tokens: int
    byte_tokens: int | None


def answer_questions(
    model: LanguageModel, questions: Sequence[Question], prompt_words: Sequence[str]
) -> list[Answer]:
    """`prompt_words` come before the question and before its answer, as `Question` and `Answer`."""
    encoded = [_encode(model, question, prompt_words) for question in questions]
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


def _encode(
    model: LanguageModel, question: Question, prompt_words: Sequence[str]
) -> tuple[list[int], list[list[int]]]:
    asking, answering = (word.removesuffix(":") for word in prompt_words)
    text = f"{asking}: {question.stem}\n{answering}:"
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
