"""The chat template, and a user's own, in transformers and in plain Jinja."""

import json
import runpy
import shutil
from itertools import groupby
from pathlib import Path

import jinja2
import pytest
from transformers import AutoTokenizer

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.lm.export import export_tokenizer, warn_of_edits
from morphtok_core.tokenizer.chat import default_template, in_plain_jinja, read_template
from morphtok_core.tokenizer.portable.vocabulary import TAGS

ROOT = Path(__file__).parents[2]
EXAMPLES = runpy.run_path(str(ROOT / "scripts" / "experiments" / "serving_chats.py"))
CHATS = EXAMPLES["CHATS"]


@pytest.fixture(scope="module")
def stock(outputs):
    return AutoTokenizer.from_pretrained(outputs["portable"] / "tokenizer")


def turn(stock, role, **fields):
    text = stock.apply_chat_template([{"role": role, **fields}], tokenize=False)
    return text.removeprefix(f"<|im_start|>{role}\n").partition("<|im_end|>")[0]


@pytest.mark.parametrize("chat", CHATS)
def test_the_loss_covers_replies_reasoning_and_calls(stock, chat):
    encoded = stock.apply_chat_template(
        chat["messages"], chat.get("tools"), return_assistant_tokens_mask=True
    )
    marked = groupby(
        zip(encoded["assistant_masks"], encoded.input_ids, strict=True), lambda p: p[0]
    )
    learnt = [stock.decode([token for _, token in run]) for is_on, run in marked if is_on]
    assert learnt == EXAMPLES["learnt_stretches"](chat["messages"])
    assert ("Qué tiempo hace" in stock.decode(encoded.input_ids)) == ("tools" in chat)


def test_each_way_to_write_a_message_is_rendered(stock):
    parts = [{"type": "text", "text": "a"}, "b"]
    assert turn(stock, "user", content=parts) == "a\nb"
    assert (
        turn(stock, "assistant", content=parts, tool_calls=None, reasoning_content=None) == "a\nb"
    )
    for key in ("reasoning_content", "reasoning", "thinking"):
        assert turn(stock, "assistant", **{key: "hm"}) == "<think>hm</think>"
    for arguments, written in (({"n": 1}, '{"n": 1}'), ('{"n":1}', '{"n":1}'), (None, "{}")):
        flat = {"name": "f", "arguments": arguments}
        for call in (flat, {"type": "function", "function": flat}):
            expected = f'<tool_call>{{"name": "f", "arguments": {written}}}</tool_call>'
            assert turn(stock, "assistant", content=None, tool_calls=[call]) == expected
    for result in ({"text": "a", "n": 0}, [{"type": "text", "n": 0}], ["a", "b"], [], 0, False):
        assert json.loads(turn(stock, "tool", content=result)) == result
    assert turn(stock, "tool", content=parts) == "a\nb"
    thought = {"type": "reasoning", "text": "hm"}
    assert turn(stock, "assistant", content=[thought, "a"]) == "<think>hm</think>a"
    assert turn(stock, "assistant", content=None, refusal="No.") == "No."
    older = turn(stock, "assistant", function_call={"name": "f", "parameters": {"n": 1}})
    assert older == '<tool_call>{"name": "f", "arguments": {"n": 1}}</tool_call>'


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"content": [{"type": "image"}]}, "only text"),
        ({"value": "a"}, "no `content`"),
        ({"content": "", "tool_calls": "[]"}, "must be a list"),
    ],
)
def test_a_message_that_would_be_lost_is_an_error(stock, fields, problem):
    with pytest.raises(jinja2.TemplateError, match=problem):
        turn(stock, "assistant", **fields)


def test_a_client_sees_the_tags(stock):
    ids = stock.encode(text := "<think>a</think>b<tool_call>{}</tool_call>")
    assert set(stock.convert_ids_to_tokens(ids)) >= set(TAGS)
    assert stock.decode([*ids, stock.eos_token_id], skip_special_tokens=True) == text


@pytest.mark.parametrize("chat", CHATS)
def test_plain_jinja_renders_what_transformers_does(stock, chat):
    environment = jinja2.Environment()
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    rendered = environment.from_string(in_plain_jinja(default_template())).render(chat)
    assert rendered == stock.apply_chat_template(
        chat["messages"], chat.get("tools"), tokenize=False
    )


def test_the_template_of_an_earlier_release_is_renewed_but_an_edited_one_is_kept(tmp_path, caplog):
    folder = shutil.copytree(
        ROOT / "tests" / "released" / "0.2.0" / "portable" / "tokenizer", tmp_path / "a"
    )
    tokenizer, file = Tokenizer.load(folder), folder / "chat_template.jinja"
    assert file.read_text() != default_template()
    warn_of_edits(tokenizer, str(folder))
    assert not caplog.text
    export_tokenizer(tokenizer, folder)
    assert file.read_text() == default_template()
    file.write_text("{{ messages }}")
    export_tokenizer(tokenizer, folder)
    assert file.read_text() == "{{ messages }}"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("{{ messages }}\n{% if %}", "line 2: is not Jinja"),
        ("", "never uses `messages`"),
        ("{{ messages | nofilter }}", "No filter"),
        ('{"chat_template": "{{ messages }}"}', "is JSON"),
    ],
)
def test_a_file_that_is_no_template_is_refused(tmp_path, text, problem):
    (path := tmp_path / "own.jinja").write_text(text)
    with pytest.raises(MorphtokError, match=f"own.jinja.*{problem}"):
        read_template(str(path))
