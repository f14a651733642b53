"""llama-server on this machine, set against morphtok and transformers.

As a command, it compares the IDs of MODEL, a GGUF file, with those of the held-out shards of DATA.
"""

import contextlib
import json
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import click
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from morphtok_core import Tokenizer
from morphtok_core.lm.heldout import validation_documents
from morphtok_core.shards.manifest import read_manifest

Server = Callable[..., Any]  # Takes a route, and the request's fields by name.
UNEXPLAINED = "unexplained"
INSTALLED = Path(__file__).parents[2] / ".venv/llama.cpp/bin/llama-server"  # By scripts/setup dev.
_NEW_TOKENS, _REPLY_TOKENS = 24, 100
_SECONDS_TO_START = 120


@contextlib.contextmanager
def serving(program: Path, model: Path) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(route: str, **fields: Any) -> Any:
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/{route}",
            json.dumps(fields).encode(),
            {"Content-Type": "application/json"},
        )
        with opener.open(request, timeout=300) as reply:
            return json.load(reply)

    # Its defaults keep attention in 16 bits, which can turn a close choice of token.
    exact = ["-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    command = [str(program), "-m", str(model), "--host", "127.0.0.1", "--port", str(port), *exact]
    log = model.with_suffix(".log")
    with (
        log.open("w") as file,
        subprocess.Popen([*command, "-t", "1", "-np", "1"], stdout=file, stderr=file) as process,
    ):
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _is_ready(ask):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise click.ClickException(f"llama-server did not start. See {log}")
                time.sleep(0.2)
            yield ask
        finally:
            process.kill()


def _is_ready(server: Server) -> bool:
    with contextlib.suppress(OSError):
        return bool(server("tokenize", content="a"))
    return False


def explain_difference(
    ours: list[int], theirs: list[int], tokenizer: Tokenizer, scores: Sequence[float]
) -> Iterator[tuple[str, str]]:
    """For each stretch that the two encodings cut differently, yield the cause and both cuts."""
    if (text := tokenizer.decode(ours)) != (returned := tokenizer.decode(theirs)):
        cause = "llama.cpp drops a leading U+FEFF" if text == "\ufeff" + returned else UNEXPLAINED
        yield cause, f"{text[:30]!r} became {returned[:30]!r}"
        return
    our_cuts, their_cuts = (_cuts(ids, tokenizer) for ids in (ours, theirs))
    for start, end in pairwise(sorted(our_cuts.keys() & their_cuts.keys())):
        pair = ours[our_cuts[start] : our_cuts[end]], theirs[their_cuts[start] : their_cuts[end]]
        if pair[0] != pair[1]:
            is_tie = len({sum(scores[token] for token in ids) for ids in pair}) == 1
            first, second = ([tokenizer.decode([token]) for token in ids] for ids in pair)
            yield "equal scores" if is_tie else UNEXPLAINED, f"{first} became {second}"


def _cuts(ids: list[int], tokenizer: Tokenizer) -> dict[int, int]:
    """For each offset in bytes at which a token starts or ends, how many tokens come before it."""
    offsets = accumulate((len(tokenizer.decode_bytes([token])) for token in ids), initial=0)
    return {offset: count for count, offset in enumerate(offsets)}


def _fields(message: dict[str, Any]) -> tuple[object, ...]:
    """A reply's text, reasoning and calls. A server gives the arguments as JSON text."""
    functions = [call["function"] for call in message.get("tool_calls", [])]
    calls = [
        (f["name"], json.loads(given) if isinstance(given := f["arguments"], str) else given)
        for f in functions
    ]
    return message["content"] or "", message.get("reasoning_content"), calls


class Reference:
    """The same model in transformers."""

    def __init__(self, folder: Path) -> None:
        self._model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)

    def continues_alike(self, server: Server, prompt: str) -> tuple[bool, float]:
        """Whether the greedy texts are equal, and the largest gap in a token's log-probability."""
        text, log_probabilities = self._greedy(self._tokenizer(prompt, return_tensors="pt"))
        reply = server("completion", prompt=prompt, n_predict=_NEW_TOKENS, temperature=0, n_probs=1)
        theirs = (token["logprob"] for token in reply.get("completion_probabilities", []))
        gaps = (abs(a - b) for a, b in zip(log_probabilities, theirs, strict=False))
        return reply["content"] == text, max(gaps, default=0)

    def replies_alike(self, server: Server, chat: dict[str, Any]) -> bool:
        """Whether both build the same prompt, and the server then gives the chat's last message.

        `chat` has `messages`, and may have `tools`.
        """
        *asked, learnt = chat["messages"]
        prompt = self._tokenizer.apply_chat_template(
            asked, chat.get("tools"), add_generation_prompt=True, return_dict=False
        )
        request = chat | {"messages": asked}
        reply = server("v1/chat/completions", **request, max_tokens=_REPLY_TOKENS, temperature=0)
        (choice,) = reply["choices"]
        return bool(
            server("apply-template", **request)["prompt"] == self._tokenizer.decode(prompt)
            and reply["usage"]["prompt_tokens"] == len(prompt)
            and _fields(choice["message"]) == _fields(learnt)
            and choice["finish_reason"] == ("tool_calls" if "tool_calls" in learnt else "stop")
        )

    def _greedy(self, prompt: Any) -> tuple[str, list[float]]:
        result = self._model.generate(
            **prompt,
            max_new_tokens=_NEW_TOKENS,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        ids = result.sequences[0, prompt.input_ids.shape[1] :]
        best = [logits.log_softmax(-1).max().item() for logits in result.logits]
        return self._tokenizer.decode(ids, skip_special_tokens=True), best


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.argument("data", type=click.Path(exists=True))
@click.option("--server", "program", default=INSTALLED, type=click.Path(exists=True))
def main(model: Path, data: str, program: str) -> None:
    tokenizer, same = Tokenizer.load(data), []
    with serving(Path(program), model) as server:
        for _, ids in validation_documents(data, read_manifest(data), lambda source: True):
            reply = server("tokenize", content=tokenizer.decode(ids[:-1]), parse_special=False)
            same.append(reply["tokens"] == ids[:-1].tolist())
    click.echo(f"The same IDs on {sum(same):,} of {len(same):,} held-out documents")
    sys.exit(not all(same))


if __name__ == "__main__":
    main()
