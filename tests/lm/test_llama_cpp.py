"""Exported models in the real llama.cpp, which `scripts/setup dev` installs."""

import ast
import os
import random
import re
import runpy
import sysconfig
from pathlib import Path

import pyarrow as pa
import pytest
import tokenizers
import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from morphtok_core import Tokenizer
from morphtok_core.lm.export import export_tokenizer
from morphtok_core.lm.pretraining import pretrain
from morphtok_core.sample import documents
from morphtok_core.tokenizer.counts import ChunkCounter
from morphtok_core.tokenizer.learners import CountTables, VocabularySpec, build_tokenizer
from morphtok_core.tokenizer.portable.vocabulary import FIRST_ENTRY_ID
from morphtok_core.tokenizer.spec import VocabularyType

ROOT = Path(__file__).parents[2]
TOOLS = runpy.run_path(str(ROOT / "scripts" / "experiments" / "serving_llama.py"))
CHATS = runpy.run_path(str(ROOT / "scripts" / "experiments" / "serving_chats.py"))["CHATS"]
NAMES = ("[INST]", "SEP", "import", "【件】", "a<")
SERVER = TOOLS["INSTALLED"]
UNITS = [*" \t\n-=#.0a", "ja", "ha", "la", "no", "-=", "bla", "mua", "tri", "abc"]
TAGGED = ["a<think>b</think>", " <tool_call>\n</tool_call>>", "<<think", "<|im_end|>", *NAMES]
REPEATS = [
    lead + unit * times + end
    for unit in UNITS
    for times in (*range(2, 14), 47, 48, 49, 79, 200)
    for lead, end in [("", ""), ("if a:\n", "lock"), ("x ", "\n")]
]


@pytest.fixture(scope="module")
def texts():
    """Those to learn from, and those that are held out."""
    library = Path(sysconfig.get_path("stdlib"))
    paths = sorted([*library.glob("*.py"), *library.glob("*/*.py")])
    paths = [path for path in paths if path.parent.name not in ("test", "site-packages")]
    code = [path.read_text("utf-8") for path in random.Random(0).sample(paths, 230)]
    prose = documents("es") + documents("en")
    return code[200:] + prose[::2] + REPEATS[::5], code[:200] + prose[1::2]


@pytest.fixture(scope="module")
def learnt(texts):
    counter = ChunkCounter(verbatim=True)
    counter.add(texts[0])
    chunks = pa.table(counter.drain()).sort_by([("count", "descending"), ("chunk", "ascending")])
    spec = VocabularySpec(VocabularyType.PORTABLE_WORD, 3000, special_tokens=NAMES)
    return build_tokenizer(spec, CountTables(chunks, chunks, chunks), None)


@pytest.fixture(autouse=True)
def installed():
    if not SERVER.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("llama.cpp is not installed. Run `scripts/setup dev`.")


@pytest.fixture
def serve(command, tmp_path):
    """Export a random model. Return its server, to be entered, and what the export warned of."""

    def serve(tokenizer, **settings):
        shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
        shape |= {"num_attention_heads": 2, "vocab_size": tokenizer.vocab_size, "eos_token_id": 0}
        shape |= {"max_position_embeddings": 256, "initializer_range": 0.3}
        torch.manual_seed(0)
        model = LlamaForCausalLM(LlamaConfig(**shape | settings))
        model.lm_head.weight.data[:FIRST_ENTRY_ID] = 0  # The server fails on a stray byte.
        model.save_pretrained(tmp_path)
        export_tokenizer(tokenizer, tmp_path)
        code, _, stderr = command("export", "--model", tmp_path, "--out", tmp_path / "a.gguf")
        assert code == 0, stderr
        return TOOLS["serving"](SERVER, tmp_path / "a.gguf"), stderr

    return serve


def encode(server, text):
    return server("tokenize", content=text, parse_special=False, add_special=True)["tokens"]


def test_a_new_vocabulary_gives_our_ids_on_code_prose_and_repetitions(serve, learnt, texts):
    library = tokenizers.Tokenizer.from_buffer(learnt.to_files()["tokenizer.json"])
    serving, warnings = serve(learnt)
    assert "scores tie" not in warnings
    with serving as server:
        for text in texts[1] + REPEATS + TAGGED:
            assert encode(server, text) == learnt.encode(text), text[:200]
    assert [library.encode(text).ids for text in REPEATS] == list(map(learnt.encode, REPEATS))


def test_the_export_says_how_llama_cpp_cuts_an_older_vocabulary_otherwise(serve):
    old = Tokenizer.load(ROOT / "tests" / "released" / "0.2.0" / "portable")
    serving, warnings = serve(old)
    examples = re.findall(r": (\[.*\]) becomes (\[.*\])", warnings)
    assert examples
    with serving as server:
        for ours, theirs in (map(ast.literal_eval, example) for example in examples):
            assert old.tokenize(text := "".join(ours)) == ours != theirs
            assert [old.token_names[token] for token in encode(server, text)] == theirs


ORIGINAL = {"factor": 4.0, "original_max_position_embeddings": 64}
FACTORS = {"short_factor": [1.5] * 8, "long_factor": [1.0, 2.0, 3.0, 4.0] * 2}


@pytest.mark.parametrize(
    "rope",
    [
        {"rope_type": "linear", "factor": 4.0},
        {"rope_type": "dynamic", "factor": 4.0},
        {"rope_type": "yarn", **ORIGINAL},
        {"rope_type": "yarn", **ORIGINAL, "beta_fast": 4.0, "attention_factor": 1.3},
        {"rope_type": "llama3", **ORIGINAL, "low_freq_factor": 1.0, "high_freq_factor": 4.0},
        {"rope_type": "longrope", **ORIGINAL, **FACTORS},
    ],
    ids=lambda rope: rope["rope_type"],
)
def test_a_model_with_rope_scaling_continues_as_in_transformers(serve, learnt, tmp_path, rope):
    serving, _ = serve(learnt, rope_parameters=dict(rope))
    prompt = learnt.decode(learnt.encode(" ".join(documents("en")))[:100])
    with serving as server:
        _, gap = TOOLS["Reference"](tmp_path).continues_alike(server, prompt)
    assert 0 < gap < 1e-3


def test_a_composed_checkpoint_continues_as_in_transformers(command, recipe, outputs, tmp_path):
    final = pretrain(recipe(tmp_path / "run", data=str(outputs["portable"]), compose=True))
    assert command("export", "--model", final, "--out", tmp_path / "a.gguf")[0] == 0
    with TOOLS["serving"](SERVER, tmp_path / "a.gguf") as server:
        alike, gap = TOOLS["Reference"](final).continues_alike(server, "The water in the river")
    assert alike and 0 < gap < 1e-3


def test_the_server_gives_reasoning_and_tool_calls_their_own_fields(command, learnt, tmp_path):
    export_tokenizer(learnt, tmp_path)
    stock, chats = AutoTokenizer.from_pretrained(tmp_path), CHATS[-4:]
    examples = [
        stock.apply_chat_template(
            c["messages"], c.get("tools"), return_assistant_tokens_mask=True, return_tensors="pt"
        )
        for c in chats
    ]
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2}
    model = LlamaForCausalLM(
        LlamaConfig(vocab_size=3000, num_attention_heads=2, eos_token_id=0, **shape)
    )
    optimizer = torch.optim.AdamW(model.parameters(), 5e-3, betas=(0.9, 0.95))
    for _ in range(80):  # Enough to learn them by heart.
        for example in examples:
            learnt_at = example["assistant_masks"][0].nonzero()[:, 0]
            logits = model(example.input_ids, logits_to_keep=learnt_at - 1).logits[0]
            torch.nn.functional.cross_entropy(logits, example.input_ids[0, learnt_at]).backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(tmp_path)
    assert command("export", "--model", tmp_path, "--out", tmp_path / "a.gguf")[0] == 0
    with TOOLS["serving"](SERVER, tmp_path / "a.gguf") as server:
        reference = TOOLS["Reference"](tmp_path)
        assert [reference.replies_alike(server, chat) for chat in chats] == [True] * 4
