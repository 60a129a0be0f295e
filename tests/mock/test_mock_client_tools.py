"""Editors, shells, patches and free text, held to the SDKs' own types."""

import re
from typing import get_type_hints

import anthropic
import openai
import pytest
from anthropic import types as claude_types
from openai.types.chat import ChatCompletion
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from labkit.clients import anthropic_client, openai_client
from labkit.mock import Mock, call
from labkit.models import CLAUDE, GPT, GPT_CHAT

ASK = [{"role": "user", "content": "Fix it."}]
DONE = {"type": "exit", "exit_code": 0}
# The tool, a scripted call, what its item holds, and the output that answers it.
KINDS = {
    "shell": (
        {"type": "shell", "environment": {"type": "local"}},
        call("shell", commands=["ls", "cat a.py"]),
        {"type": "shell_call", "action": {"commands": ["ls", "cat a.py"]}},
        {"output": [{"stdout": "It worked", "stderr": "", "outcome": DONE}]},
    ),
    "patch": (
        {"type": "apply_patch"},
        call("apply_patch", type="update_file", path="a.py", diff="-a\n+b"),
        {
            "type": "apply_patch_call",
            "operation": {"type": "update_file", "path": "a.py", "diff": "-a\n+b"},
        },
        {"status": "completed", "output": "It worked"},
    ),
    "custom": (
        {"type": "custom", "name": "python", "format": {"type": "text"}},
        call("python", input='print("a")'),
        {"type": "custom_tool_call", "name": "python", "input": 'print("a")'},
        {"output": "It worked"},
    ),
}
each_kind = pytest.mark.parametrize(("tool", "made", "item", "output"), KINDS.values(), ids=KINDS)


@each_kind
def test_a_round_trip_on_responses(tool, made, item, output):
    mock = Mock([made, "Fixed."])
    responses = openai_client(mock).responses
    choice = {key: tool[key] for key in ("type", "name") if key in tool}
    first = responses.create(model=GPT, tools=[tool], input=ASK, tool_choice=choice)
    Response.model_validate(mock.exchanges[0].response)
    asked = first.output[-1].model_dump(exclude_none=True)
    assert asked | item == asked
    history = [*ASK, *first.output]
    answer = {"type": f"{item['type']}_output", "call_id": asked["call_id"]}
    for wrong in ([], [answer], [answer | output | {"call_id": "other"}]):
        with pytest.raises(openai.BadRequestError):
            responses.create(model=GPT, tools=[tool], input=history + wrong)
    last = responses.create(model=GPT, tools=[tool], input=[*history, answer | output])
    seen = mock.exchanges[-1].prompt
    assert last.output_text == "Fixed." and "It worked" in seen.messages[-1].results[0].content
    assert seen.messages[1].calls[0].arguments == made.arguments
    assert made.arguments.keys() <= seen.tools[0].schema["properties"].keys()


@each_kind
def test_every_event_of_a_stream_has_the_sdks_type(tool, made, item, output):
    stream = openai_client(Mock([made])).responses.create(
        model=GPT, tools=[tool], input=ASK, stream=True
    )
    events = [TypeAdapter(ResponseStreamEvent).validate_python(e.to_dict()) for e in stream]
    assert events[-1].response.output[-1].type == item["type"]


def test_a_shell_that_the_provider_would_run_is_not_pretended():
    hosted = {"type": "shell", "environment": {"type": "container_auto"}}
    with pytest.raises(openai.BadRequestError, match="containers"):
        openai_client(Mock()).responses.create(model=GPT, tools=[hosted], input=ASK)


def test_free_text_on_chat_completions():
    mock, tools = (
        Mock([KINDS["custom"][1], "Fixed."]),
        [{"type": "custom", "custom": {"name": "python"}}],
    )
    chat = openai_client(mock).chat.completions
    message = chat.create(model=GPT_CHAT, tools=tools, messages=ASK).choices[0].message
    ChatCompletion.model_validate(mock.exchanges[0].response)
    (made,) = message.tool_calls
    result = {"role": "tool", "tool_call_id": made.id, "content": "a"}
    assert made.custom.input == 'print("a")'
    assert chat.create(model=GPT_CHAT, tools=tools, messages=[*ASK, message, result]).choices


@pytest.mark.parametrize(
    "name", ["Bash20250124", *(f"TextEditor2025{v}" for v in ("0124", "0429", "0728"))]
)
def test_anthropics_own_tools_have_their_fixed_names(name):
    hints = get_type_hints(getattr(claude_types, f"Tool{name}Param"))
    tool = {key: re.findall("'(.+)'", str(hints[key]))[0] for key in ("type", "name")}
    mock = Mock([call(tool["name"], command="view")])

    def send(**changes):
        tools = [tool | changes]
        return anthropic_client(mock).messages.create(
            model=CLAUDE, max_tokens=99, tools=tools, messages=ASK
        )

    for wrong in ({"name": "editor"}, {"input_schema": {"type": "object"}}):
        with pytest.raises(anthropic.BadRequestError):
            send(**wrong)
    assert send(input_examples=[{"command": "view"}]).content[-1].name == tool["name"]
    assert "command" in mock.exchanges[-1].prompt.tools[0].schema["properties"]
