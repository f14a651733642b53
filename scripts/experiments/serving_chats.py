"""The chats that a model is fine-tuned on, and then asked for, in the checks of serving."""

from typing import Any

Message = dict[str, Any]

_EXCHANGES = [
    ("¿Cuál es la capital de Perú?", "Es Lima."),
    ("¿Qué significa NASA?", "Es la agencia espacial de EE. UU."),
    ("Saluda.", "¡Hola! 🙂"),
    ("Haz una lista.", "- uno\n- dos"),
]
_CITY = {"type": "object", "properties": {"ciudad": {"type": "string"}}, "required": ["ciudad"]}
_WEATHER = {"name": "tiempo", "description": "Qué tiempo hace", "parameters": _CITY}
TOOLS = [{"type": "function", "function": _WEATHER}]


def _user(content: object) -> Message:
    return {"role": "user", "content": content}


def _reply(content: str | None, reasoning: str = "", *cities: str) -> Message:
    calls = [
        {"type": "function", "function": {"name": "tiempo", "arguments": {"ciudad": city}}}
        for city in cities
    ]
    fields = {"reasoning_content": reasoning, "tool_calls": calls}
    return {"role": "assistant", "content": content} | {k: v for k, v in fields.items() if v}


_PLAIN = [[_user(asked), _reply(answer)] for asked, answer in _EXCHANGES]
_SYSTEM = {"role": "system", "content": "Responde con brevedad."}
_CALLING = [_user("¿Llueve en León?"), _reply(None, "Lo consulto.", "León")]
_WITH_TOOLS = [
    _CALLING,
    [*_CALLING, {"role": "tool", "content": "sol"}, _reply("No llueve.", "Hace sol.")],
    [_SYSTEM, _user("Quito o Cali"), _reply("Veamos.", "", "Quito", "Cali")],
]
_WITHOUT = [
    *_PLAIN,
    [_SYSTEM, *_PLAIN[0]],
    _PLAIN[2] + _PLAIN[3],
    [
        _user([{"type": "text", "text": text} for text in ("Suma:", "12 + 30")]),
        _reply("42", "10 + 30 y 2 más."),
    ],
]
CHATS: list[dict[str, Any]] = [
    *({"messages": messages} for messages in _WITHOUT),
    *({"messages": messages, "tools": TOOLS} for messages in _WITH_TOOLS),
]


def learnt_stretches(messages: list[Message]) -> list[str]:
    """What the loss should cover of each reply, written out here without the template."""
    stretches = []
    for message in (m for m in messages if m["role"] == "assistant"):
        thought = message.get("reasoning_content")
        text = (f"<think>{thought}</think>" if thought else "") + (message["content"] or "")
        for call in message.get("tool_calls", []):
            city = call["function"]["arguments"]["ciudad"]
            text += (
                f'<tool_call>{{"name": "tiempo", "arguments": {{"ciudad": "{city}"}}}}</tool_call>'
            )
        stretches.append(f"{text}<|im_end|>")
    return [*stretches[:-1], stretches[-1] + "<|endoftext|>"]
