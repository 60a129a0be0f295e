"""Pay once, before any fork, for what the SDKs put off until their first use."""

import asyncio
import sys
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

import labkit
from labkit.clients import anthropic_client, openai_client
from labkit.mock import Call, Mock, Reply
from labkit.models import CLAUDE, GPT, GPT_CHAT

_SCHEMA = {"type": "object", "properties": {}}


class _Note(BaseModel):
    text: str


def warm_up() -> None:
    """Make a throw-away round trip on each SDK that the lessons have imported."""
    for name in labkit.__all__:
        getattr(labkit, name)
    if "anthropic" in sys.modules:
        _on_anthropic()
    if "openai" in sys.modules:
        _on_openai()
    if "instructor" in sys.modules:
        _on_instructor()
    if "fastapi" in sys.modules:
        _on_fastapi()
    if "mcp" in sys.modules:
        asyncio.run(_on_mcp())
    if arena := sys.modules.get("labkit.arena.levels"):  # A worker cannot read their files.
        arena.graded_levels()


def _mock() -> Mock:
    return Mock([Reply(thinking="Hm.", text="Wait.", calls=[Call("ping", {})]), "Done."])


def _on_anthropic() -> None:
    client = anthropic_client(_mock())
    tools: Any = [{"name": "ping", "input_schema": _SCHEMA}]
    history: Any = [{"role": "user", "content": "Hello"}]
    reply = client.messages.create(model=CLAUDE, max_tokens=99, tools=tools, messages=history)
    ids = [block.id for block in reply.content if block.type == "tool_use"]
    result = {"type": "tool_result", "tool_use_id": ids[0], "content": "pong"}
    history += [{"role": "assistant", "content": reply.content}]
    history += [{"role": "user", "content": [result]}]
    client.messages.create(model=CLAUDE, max_tokens=99, tools=tools, messages=history)
    with anthropic_client(_mock()).messages.stream(
        model=CLAUDE, max_tokens=99, tools=tools, messages=history[:1]
    ) as stream:
        stream.get_final_message()
    with suppress(Exception):  # A refusal, which loads the mock's table of rules.
        client.messages.create(model=CLAUDE, max_tokens=99, messages=[])


def _on_openai() -> None:
    client = openai_client(_mock())
    tools: Any = [{"type": "function", "name": "ping", "parameters": _SCHEMA}]
    history: Any = [{"role": "user", "content": "Hello"}]
    output = client.responses.create(model=GPT, tools=tools, input=history).output
    ids = [item.call_id for item in output if item.type == "function_call"]
    history += [*output, {"type": "function_call_output", "call_id": ids[0], "output": "pong"}]
    client.responses.create(model=GPT, tools=tools, input=history)
    client = openai_client(Mock(['{"text": ""}', "Done."]))
    client.responses.parse(model=GPT, input="Hello", text_format=_Note)
    client.chat.completions.create(model=GPT_CHAT, messages=history[:1])


def _on_instructor() -> None:
    import instructor

    client = instructor.from_openai(openai_client(Mock([Call("_Note", {"text": ""})])))
    client.create(
        model=GPT_CHAT, messages=[{"role": "user", "content": "Hi"}], response_model=_Note
    )


def _on_fastapi() -> None:
    from fastapi import FastAPI
    from fastapi.testclient import TestClient

    app = FastAPI()

    @app.post("/")
    async def echo(note: _Note) -> _Note:
        return note

    with TestClient(app) as client:  # Its thread ends with the block, as it must before a fork.
        client.post("/", json={"text": ""})


async def _on_mcp() -> None:
    from mcp import Client
    from mcp.server import MCPServer

    server = MCPServer("warm", log_level="WARNING")

    @server.tool()
    async def ping() -> int:  # Async, because a plain tool starts a thread, and we are to fork.
        return 1

    async with Client(server) as client:
        await client.call_tool("ping")
