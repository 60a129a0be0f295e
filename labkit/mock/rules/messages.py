"""What Anthropic's Messages API refuses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from labkit.mock import signatures
from labkit.mock.conversation import Json
from labkit.mock.memory import Memory
from labkit.mock.rules import anthropic_schemas, anthropic_thinking, client_tools, model_ids
from labkit.mock.rules.anthropic_blocks import blocks_of, check_block, check_cache_marks, is_blank
from labkit.mock.rules.refusal import Place, Refusal
from labkit.mock.rules.shapes import (
    BOOLEAN,
    OBJECT,
    STRING,
    anything,
    each,
    fields,
    lacking,
    list_of,
    number,
    one_of,
    tagged,
    text,
    text_or_list,
)
from labkit.mock.rules.traits import Traits, traits_of

NEW_API_VERSION = "2026-10-21"


def _role(role: Any, place: Place) -> None:
    if role not in ("user", "assistant", "system"):
        raise Refusal("role", place, role=role)


CACHE = {"cache_control": fields({"type": one_of("ephemeral")}, {"ttl": one_of("5m 1h")})}
ID = text(pattern="^[a-zA-Z0-9_-]+$")
TEXT = fields({"text": STRING}, CACHE, only="type citations")
OTHER = fields({}, CACHE)
MEDIA = {"text": TEXT, **each("image document search_result", fields({"source": anything}, CACHE))}
BLOCK = tagged(
    {
        **MEDIA,
        "tool_use": fields(
            {"id": ID, "name": text(200), "input": OBJECT}, CACHE, only="type caller toolset_name"
        ),
        "tool_result": fields(
            {"tool_use_id": ID},
            {
                "content": text_or_list(tagged(MEDIA | each("tool_reference browser_state"))),
                "is_error": BOOLEAN,
                **CACHE,
            },
            only="type status toolset_name",
        ),
        "thinking": fields({"thinking": STRING, "signature": STRING}, only="type"),
        **each(
            "redacted_thinking server_tool_use web_search_tool_result web_fetch_tool_result"
            " advisor_tool_result code_execution_tool_result bash_code_execution_tool_result"
            " text_editor_code_execution_tool_result tool_search_tool_result mcp_tool_use"
            " mcp_tool_result mcp_tool_listing container_upload compaction tool_addition"
            " tool_removal fallback",
            OTHER,
        ),
    }
)
NAME = text(pattern="^[a-zA-Z0-9_-]{1,128}$")
TOOL = tagged(
    {
        "custom": fields(
            {"name": NAME, "input_schema": fields({"type": one_of("object")})},
            {"description": STRING, "strict": BOOLEAN, "input_examples": list_of(OBJECT), **CACHE},
            only="type allowed_callers defer_loading eager_input_streaming",
        ),
        # The program runs these, so a script can call them like any other tool.
        **{
            kind: fields(
                {"name": one_of(function["name"])},
                {"input_examples": list_of(OBJECT), **CACHE},
                only="type allowed_callers defer_loading strict"
                + " max_characters" * (kind == "text_editor_20250728"),
            )
            for kind, function in client_tools.ANTHROPIC.items()
        },
        **each(
            "memory_20250818 computer_20241022 computer_20250124 computer_20251124",
            fields(
                {"name": NAME},
                CACHE,
                only="type allowed_callers defer_loading strict input_examples enable_zoom"
                " display_width_px display_height_px display_number",
            ),
        ),
        **each(
            "code_execution_20250522 code_execution_20250825 code_execution_20260120"
            " code_execution_20260521 web_search_20250305 web_search_20260209 web_search_20260318"
            " web_fetch_20250910 web_fetch_20260209 web_fetch_20260309 web_fetch_20260318"
            " tool_search_tool_bm25 tool_search_tool_bm25_20251119 tool_search_tool_regex"
            " tool_search_tool_regex_20251119 advisor_20260301 mcp_toolset wait_20261101"
            " browser_toolset_20260801 computer_toolset_20260801",
            lacking("tools that the provider runs"),
        ),
    },
    default="custom",
)
PARALLEL = {"disable_parallel_tool_use": BOOLEAN}
FORMAT = fields({"type": one_of("json_schema"), "schema": OBJECT}, only="")
REQUEST = fields(
    {
        "model": STRING,
        "max_tokens": number(int, 0),
        "messages": list_of(
            fields({"role": _role, "content": text_or_list(BLOCK)}, only="output_config clear_at")
        ),
    },
    {
        "system": text_or_list(tagged({"text": TEXT})),
        "tools": list_of(TOOL),
        "tool_choice": tagged(
            {
                **each("auto any none", fields({}, PARALLEL, only="type")),
                "tool": fields({"name": STRING}, PARALLEL, only="type"),
            }
        ),
        "thinking": tagged(
            {
                "enabled": fields({"budget_tokens": number(int, 1024)}),
                **each("disabled adaptive between_tools"),
            }
        ),
        "output_config": fields(
            {}, {"format": FORMAT, "effort": one_of("low medium high xhigh max")}
        ),
        "output_format": FORMAT,
        "stop_sequences": list_of(STRING),
        "stream": BOOLEAN,
        "thread": tagged(
            {"create": fields({}, only="type"), "continue": fields({"previous_message_id": ID})}
        ),
        **each("temperature top_p top_k", number(float, float("-inf"))),
        **CACHE,
        "mcp_servers": lacking("the MCP connector"),
        "container": lacking("containers"),
        "compaction": lacking("compaction"),
    },
    only="metadata service_tier speed inference_geo diagnostics context_management billing_policy"
    " fallbacks fallback_credit_token resumption server_timeout_minutes user_profile_id"
    " workspace_id",
)


def output_format(body: Json) -> Json | None:
    found: Json | None = body.get("output_config", {}).get("format") or body.get("output_format")
    return found


def check_shape(body: Json) -> None:
    REQUEST(body, ())


def check(body: Json, headers: Mapping[str, str], memory: Memory) -> None:
    """Check a body of the right shape, with the earlier turns of its thread filled in."""
    model_ids.check(body["model"], "claude")
    traits = traits_of(body["model"])
    _check_settings(body, traits, headers.get("anthropic-version", ""))
    anthropic_thinking.check_settings(body, traits, headers.get("anthropic-beta", ""))
    _check_tools(body, traits)
    _check_messages(body, traits, memory)
    _check_pairs(body["messages"])
    anthropic_thinking.check_blocks(body, traits)
    check_cache_marks(body)


def _check_settings(body: Json, traits: Traits, api_version: str) -> None:
    if api_version >= NEW_API_VERSION:
        if traits.retired:
            raise Refusal("retired-model", model=body["model"])
        for key in ("temperature", "top_p", "top_k"):
            if key in body:
                raise Refusal("sampling", (key,))
    if not 0 <= (temperature := body.get("temperature", 1)) <= 1:
        raise Refusal("temperature")
    if temperature != 1 and traits.sampling == "default":
        raise Refusal("sampling", ("temperature",))
    if temperature != 1 and body.get("thinking", {}).get("type") in ("enabled", "adaptive"):
        raise Refusal("temperature-with-thinking")
    if traits.sampling == "one" and body.keys() >= {"temperature", "top_p"}:
        raise Refusal("temperature-and-top-p")
    if traits.max_output and body["max_tokens"] > traits.max_output:
        raise Refusal(
            "max-tokens", asked=body["max_tokens"], limit=traits.max_output, model=body["model"]
        )


def _check_tools(body: Json, traits: Traits) -> None:
    tools = body.get("tools", [])
    names = {tool["name"] for tool in tools}
    if len(names) < len(tools):
        raise Refusal("duplicate-tool")
    deferred = [tool for tool in tools if tool.get("defer_loading")]
    if deferred and len(deferred) == len(tools):
        raise Refusal("all-deferred")
    if marked := [tool["name"] for tool in deferred if tool.get("cache_control")]:
        raise Refusal("cache-on-deferred", name=marked[0])
    anthropic_schemas.check(tools, output_format(body), traits)
    choice = body.get("tool_choice", {})
    if choice.get("type") not in ("any", "tool"):
        return
    if not tools:
        raise Refusal("choice-without-tools", type=choice["type"])
    if choice["type"] == "tool" and choice["name"] not in names:
        raise Refusal("choice-not-offered", name=choice["name"])
    if body.get("thinking", {}).get("type") == "enabled":
        raise Refusal("forced-with-thinking")
    if not traits.forced_tools:
        raise Refusal("forced-on-model")


def _check_messages(body: Json, traits: Traits, memory: Memory) -> None:
    messages, tools = body["messages"], {tool["name"] for tool in body.get("tools", [])}
    if not messages:
        raise Refusal("no-messages")
    if is_blank(blocks_of(body.get("system", []))):
        raise Refusal("blank-system")
    for index, message in enumerate(messages):
        role, blocks = message["role"], blocks_of(message["content"])
        if role == "system" and index == 0:
            raise Refusal("system-first")
        if role == "system" and not traits.later_system:
            raise Refusal("system-later")
        is_prefill = role == "assistant" and index == len(messages) - 1
        if not blocks and not is_prefill and role != "system":
            raise Refusal("empty-message", ("messages", index))
        if is_blank(blocks):
            raise Refusal("blank-text")
        for position, block in enumerate(blocks):
            check_block(block, role, ("messages", index, "content", position), tools)
        if is_prefill and not traits.prefill:
            is_call = any(block["type"].endswith("tool_use") for block in blocks)
            if not is_call and not memory.recall(pause_key(blocks)):
                raise Refusal("prefill")


def pause_key(blocks: list[Json]) -> str:
    """A paused turn is sent back as the last message, and must not be taken for a prefill."""
    return "paused " + signatures.sign("".join(b["text"] for b in blocks if b["type"] == "text"))


@dataclass
class MergedTurn:
    """Neighbouring messages of one role, which the API reads as one."""

    index: int
    role: str
    blocks: list[Json] = field(default_factory=list)


def _check_pairs(messages: list[Json]) -> None:
    turns: list[MergedTurn] = []
    for index, message in enumerate(messages):
        if message["role"] != "system":
            if not turns or turns[-1].role != message["role"]:
                turns.append(MergedTurn(index, message["role"]))
            turns[-1].blocks += blocks_of(message["content"])
    nothing = MergedTurn(0, "")
    for before, turn in zip([nothing, *turns], [*turns, nothing], strict=True):
        _check_answers(before, turn)


def _check_answers(before: MergedTurn, turn: MergedTurn) -> None:
    """Each call in `before` has one result in `turn`, and the results come first."""
    answered: dict[str, bool] = {}
    for position, block in enumerate(before.blocks):
        if block["type"] == "tool_use":
            if block["id"] in answered:
                raise Refusal("duplicate-call", ("messages", before.index, "content", position))
            answered[block["id"]] = False
    leading = True
    for position, block in enumerate(turn.blocks):
        if block["type"] != "tool_result":
            leading = False
            continue
        id, place = block["tool_use_id"], ("messages", turn.index, "content", position)
        if id not in answered:
            raise Refusal("orphan-result", place, id=id)
        if answered[id]:
            raise Refusal("duplicate-result", place, id=id)
        answered[id] = leading
    if waiting := [id for id in answered if not answered[id]]:
        raise Refusal("unanswered-call", ("messages", before.index), ids=", ".join(waiting))
