"""Helpers for any author of checks. SDKs are imported late, to keep `check` quick."""

import json
from typing import Any

from labkit.checking import Case, expect, require
from labkit.messages import Json

CITIES = ["Oslo", "Lisbon", "Nairobi", "Paris", "Montréal", "София", "Lima", "Kraków", "Αθήνα"]


def scripted(turns: list[Json]) -> Any:
    """A Mock that plays `turns`, each the fields of a Reply with `calls` as [name, arguments].

    Its last turn repeats, so that a loop which fails to stop meets the mock's cap on requests.
    """
    from itertools import chain, repeat

    from labkit.mock import Call, Mock, Reply

    replies = [Reply(**turn) for turn in turns]
    for reply, turn in zip(replies, turns, strict=True):
        reply.calls = [Call(*fields) for fields in turn.get("calls", [])]
    return Mock(chain(replies, repeat(replies[-1])), max_requests=25)


def split_texts(client: Any) -> None:
    """Make each "| " in Claude's last text start a new block, as a cited source does."""
    create = client.messages.create

    def in_blocks(**request: Any) -> Any:
        reply = create(**request)
        if reply.content and (last := reply.content[-1]).type == "text":
            parts = last.text.split("| ")
            reply.content[-1:] = [last.model_copy(update={"text": part}) for part in parts]
        return reply

    client.messages.create = in_blocks


def tool_use(call_id: str, name: str = "lookup", arguments: Json | None = None) -> Any:
    """For observers: a call, as Anthropic's SDK gives it."""
    from anthropic.types import ToolUseBlock

    return ToolUseBlock(type="tool_use", id=call_id, name=name, input=arguments or {})


def results_sent(mock: Any) -> list[Json]:
    """The results in the last request that the mock accepted, in any wire format."""
    prompts = [exchange.prompt for exchange in mock.exchanges if exchange.prompt]
    return [vars(result) for p in prompts[-1:] for m in p.messages for result in m.results]


def expect_model(case: Case, request: Json, model: str) -> None:
    """Fails the check unless a request names the model that the exercise asks for."""
    case.because("The exercise says which model to ask.")
    expect(request.get("model"), model, "the model in your request")


def refusal(definition: Any, provider: str) -> str:
    """What the provider says to a tool definition: its error message, or "accepted"."""
    import httpx2

    from labkit.models import CLAUDE, GPT

    hello = [{"role": "user", "content": "Hello"}]
    requests: dict[str, tuple[str, Json]] = {
        "anthropic": ("messages", {"model": CLAUDE, "max_tokens": 100, "messages": hello}),
        "openai": ("responses", {"model": GPT, "input": hello}),
    }
    path, body = requests[provider]
    headers = {"authorization": "Bearer mock", "anthropic-version": "2026-10-21"}
    with httpx2.Client(transport=scripted([{"text": "Hi"}]).transport, headers=headers) as http:
        reply = http.post(f"http://mock/v1/{path}", json=body | {"tools": [definition]})
    return "accepted" if reply.is_success else str(reply.json()["error"]["message"])


def verdicts(schema: Any, samples: list[Any]) -> list[str]:
    """For observers: whether a schema accepts or refuses each sample."""
    from referencing import Registry

    from labkit._support.json_schema import Draft202012Validator

    validator = Draft202012Validator(schema, registry=Registry())  # Empty: no $ref is fetched.
    return ["accepts" if validator.is_valid(sample) else "refuses" for sample in samples]


def text_of(content: Any) -> Any:
    """A result's text, whether it was sent as a string or as a list of text blocks."""
    blocks, kinds = content if isinstance(content, list) else [], ("text", "input_text")
    if blocks and all(isinstance(block, dict) and block.get("type") in kinds for block in blocks):
        return "".join(block["text"] for block in blocks)
    return content


def from_json(content: Any) -> Any:
    """The value that a result's text holds. Fails the check unless it is JSON text."""
    text = text_of(content)
    require(isinstance(text, str), "a string that holds JSON", text)
    try:
        return json.loads(text)
    except ValueError:
        require(False, "valid JSON text", text)


def require_descriptions(description: Any, schema: Json, names: list[str]) -> None:
    """Fails the check unless the tool, and each of these parameters, is described."""
    texts = {"the tool": description}
    texts |= {f"`{name}`": schema["properties"][name].get("description") for name in names}
    for what, text in texts.items():
        enough = isinstance(text, str) and len(text.split()) >= 3
        require(enough, f"a description of {what}, of three words or more", text)


def connect(server: Any) -> Any:
    """For async observers: an MCP client for the answer's server, to use in `async with`."""
    from mcp import Client
    from mcp.server import MCPServer, Server

    if not isinstance(server, MCPServer | Server):  # Client would take a string for a URL.
        raise TypeError(f"expected an MCPServer, and got {type(server).__name__}")
    return Client(server, raise_exceptions=True)


def thinking_blocks(words: str) -> list[Json]:
    """One block of each kind, as a turn of Claude's may begin."""
    thought = {"type": "thinking", "thinking": words, "signature": "c2lnbmVk"}
    return [thought, {"type": "redacted_thinking", "data": "aGlkZGVu"}]


def without_thinking(message: Any) -> Any:
    if not isinstance(message, dict) or not isinstance(message.get("content"), list):
        return message
    kinds = ("thinking", "redacted_thinking")
    return message | {"content": [b for b in message["content"] if b.get("type") not in kinds]}
