"""Fine-tune a checkpoint with TRL, for check_serving.py, and count what it trained on.

    python scripts/experiments/serving_finetune.py CHECKPOINT FOLDER

It runs in TRL's own environment. FOLDER holds examples.json, and receives the models `plain` and
`chat`, and counts.json.
"""

import json
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from serving_chats import CHATS, learnt_stretches
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

_NO_LOSS = -100


def _train(checkpoint: str, rows: list[dict[str, Any]], out: Path, **settings: Any) -> Any:
    config = SFTConfig(
        output_dir=str(out),
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        shuffle_dataset=False,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **settings,
    )
    trainer = SFTTrainer(
        AutoModelForCausalLM.from_pretrained(checkpoint),
        config,
        train_dataset=Dataset.from_list(rows, on_mixed_types="use_json"),
        processing_class=AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False),
    )
    trainer.train()
    return trainer


def _labels(trainer: Any) -> list[list[int]]:
    """What the loss sees of each example, without the padding of a batch."""
    return [trainer.data_collator([row])["labels"][0].tolist() for row in trainer.train_dataset]


def _learnt_stretches(labels: list[int], tokenizer: Any) -> list[str]:
    stretches = groupby(labels, lambda label: label != _NO_LOSS)
    return [tokenizer.decode(list(ids)) for learnt, ids in stretches if learnt]


def main(checkpoint: str, folder: Path) -> None:
    sys.modules["morphtok_core"] = None  # type: ignore[assignment]  # Any import of it now fails.
    examples = json.loads((folder / "examples.json").read_bytes())

    rows = [{"text": text} for text in examples["texts"]]
    plain = _train(checkpoint, rows, folder / "plain", max_steps=4)
    plain.save_model()
    ending = sum(
        ours == theirs for ours, theirs in zip(examples["ids"], _labels(plain), strict=True)
    )

    # Long enough to learn the replies by heart, and so to stop after them.
    rows = [{"tools": None} | row for row in CHATS]
    settings = {"assistant_only_loss": True, "max_steps": 150, "learning_rate": 5e-3}
    chat = _train(checkpoint, rows, folder / "chat", **settings)
    chat.model.to(torch.bfloat16).save_pretrained(folder / "chat", max_shard_size="100KB")
    chat.processing_class.save_pretrained(folder / "chat")
    masked = sum(
        _learnt_stretches(labels, chat.processing_class) == learnt_stretches(row["messages"])
        and labels[-1] == examples["ids"][0][-1]
        for row, labels in zip(CHATS, _labels(chat), strict=True)
    )
    counts = {"fast": chat.processing_class.is_fast, "ending": ending, "masked": masked}
    (folder / "counts.json").write_text(json.dumps(counts))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
