"""Anthropic's Messages API."""

import json
import re
from collections.abc import Iterator

from labkit.mock import tokens
from labkit.mock.conversation import Call, Json, Message, OfferedTool, Prompt, Reply, Result
from labkit.mock.formats.base import Format, as_object, fragments, merged, text_of
from labkit.mock.rules import anthropic_thinking, client_tools
from labkit.mock.rules import messages as rules
from labkit.mock.rules.anthropic_blocks import all_blocks, blocks_of
from labkit.mock.rules.refusal import Refusal, Rule

STOP_REASONS = {
    "end": "end_turn",
    "length": "max_tokens",
    "refusal": "refusal",
    "stop_sequence": "stop_sequence",
    "pause": "pause_turn",
    "context_full": "model_context_window_exceeded",
    "schema_failed": "schema_enforcement_failed",
}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
HOUR = 3600
HALF_A_PAIR = re.compile(rb"\\u[dD][89a-fA-F]")


class MessagesFormat(Format):
    paths = re.compile("/v1/messages")
    sections = ("anthropic",)
    call_prefix = "toolu"

    @property
    def max_tokens(self) -> int:
        return int(self.body["max_tokens"])

    @property
    def thinks(self) -> bool:
        usual = "adaptive" if self.traits.thinks else "disabled"
        is_forced = self.body.get("tool_choice", {}).get("type") in ("any", "tool")
        return (
            self.body.get("thinking", {}).get("type", usual) in ("enabled", "adaptive")
            and not is_forced
        )

    @property
    def shows_thinking(self) -> bool:
        usual = "omitted" if self.traits.hides_thinking else "summarized"
        return (self.body.get("thinking", {}).get("display") or usual) != "omitted"

    def overload_event(self) -> Json:
        return {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    @property
    def stop_sequences(self) -> list[str]:
        return list(self.body.get("stop_sequences", []))

    def check(self) -> None:
        if HALF_A_PAIR.search(self.request.content):  # Most often it has its other half.
            try:
                json.dumps(self.body, ensure_ascii=False).encode()
            except UnicodeError:
                raise Refusal("not-json", reason="no low surrogate in string") from None
        rules.check_shape(self.body)
        if previous := self.body.get("thread", {}).get("previous_message_id"):
            earlier = self.stored("thread", previous)
            history = earlier["messages"] + self.body["messages"]
            self.body = earlier | self.body | {"messages": history}
        rules.check(self.body, self.request.headers, self.memory)

    def read(self) -> Prompt:
        body = self.body
        choice = body.get("tool_choice", {"type": "auto"})
        tools = [
            OfferedTool(
                tool["name"],
                tool.get("description") or _defined(tool).get("description", ""),
                tool.get("input_schema") or _defined(tool).get("parameters", {}),
                bool(tool.get("strict")),
            )
            for tool in body.get("tools", [])
            if choice["type"] != "tool" or tool["name"] == choice["name"]
        ]
        system = [body.get("system")]
        system += [each["content"] for each in body["messages"] if each["role"] == "system"]
        output = rules.output_format(body)
        return Prompt(
            merged([_read_message(each) for each in body["messages"] if each["role"] != "system"]),
            tools,
            "\n".join(filter(None, map(text_of, system))),
            "required" if choice["type"] in ("any", "tool") else choice["type"],
            parallel=not choice.get("disable_parallel_tool_use"),
            output_schema=output["schema"] if output else None,
        )

    def pieces(self, prompt: Prompt) -> list[tokens.Piece]:
        """Anthropic caches only up to the places that `cache_control` marks."""
        blocks = all_blocks(self.body)
        pieces = [(_content(block), _cache_seconds(block)) for block in blocks]
        return [*pieces, (str(prompt.output_schema or ""), _cache_seconds(self.body))]

    def write(self, reply: Reply, usage: tokens.Usage) -> Json:
        content = self._blocks(reply)
        stop = "tool_use" if reply.calls and reply.stop == "end" else STOP_REASONS[reply.stop]
        refusal = {"type": "refusal", "category": None, "explanation": None}
        id = self.memory.new_id("msg_mock")
        if "thread" in self.body:
            kept = {key: self.body[key] for key in ("system", "tools") if key in self.body}
            history = [*self.body["messages"], {"role": "assistant", "content": content}]
            self.store(f"thread {id}", kept | {"messages": history})
        if reply.stop == "pause":
            self.memory.keep(rules.pause_key(content), True)
        return {
            "id": id,
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": stop,
            "stop_sequence": self.stopped_at,
            "stop_details": refusal if stop == "refusal" else None,
            "usage": self._usage(usage),
        }

    def _blocks(self, reply: Reply) -> list[Json]:
        blocks: list[Json] = []
        if reply.thinking:
            text = reply.shown_thinking
            signature = anthropic_thinking.signature(self.body, text, self.traits)
            blocks.append({"type": "thinking", "thinking": text, "signature": signature})
        if reply.text:
            blocks.append({"type": "text", "text": reply.text})
        for call in reply.calls:
            # `input` is always an object, so broken JSON shows only in a stream's fragments.
            block = {"id": call.id, "name": call.name, "input": as_object(call.arguments) or {}}
            blocks.append({"type": "tool_use", **block, "caller": {"type": "direct"}})
        return blocks

    def _usage(self, usage: tokens.Usage) -> Json:
        marks = [self.body, *all_blocks(self.body)] if usage.cache_written else []
        for_an_hour = usage.cache_written if HOUR in map(_cache_seconds, marks) else 0
        return {
            "input_tokens": usage.input - usage.cache_read - usage.cache_written,
            "cache_creation_input_tokens": usage.cache_written,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_written - for_an_hour,
                "ephemeral_1h_input_tokens": for_an_hour,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"thinking_tokens": usage.thinking},
            "service_tier": "standard",
            "inference_geo": "not_available",
        }

    def events(self, response: Json, reply: Reply) -> Iterator[Json]:
        ending = {key: response[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
        usage = response["usage"]
        start = {**dict.fromkeys(ending), "content": [], "usage": usage | {"output_tokens": 1}}
        yield {"type": "message_start", "message": response | start}
        yield {"type": "ping"}
        arguments = map(tokens.argument_text, reply.calls)
        for index, block in enumerate(response["content"]):
            empty, deltas = _split(block, arguments)
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        counts = {key: value for key, value in usage.items() if "_tokens" in key}
        yield {"type": "message_delta", "delta": ending, "usage": counts}
        yield {"type": "message_stop"}

    @staticmethod
    def is_fragment(event: Json) -> bool:
        return bool(event["type"] == "content_block_delta")

    @staticmethod
    def error(rule: Rule, message: str, place: str | None) -> Json:
        error: Json = {"type": ERROR_TYPES[rule.status], "message": message}
        if rule.code:
            error["details"] = {"error_code": rule.code}
        return {"type": "error", "error": error, "request_id": "req_mock"}


def _read_message(message: Json) -> Message:
    read = Message(message["role"], text_of(message["content"]))
    for block in blocks_of(message["content"]):
        if block["type"] == "tool_use":
            read.calls.append(Call(block["name"], block["input"], block["id"]))
        elif block["type"] == "tool_result":
            failed = bool(block.get("is_error")) or block.get("status") == "failed"
            read.results.append(Result(block["tool_use_id"], text_of(block.get("content")), failed))
    return read


def _content(block: Json) -> str:
    """What a tool or a block adds to the prompt."""
    if block.get("type") == "tool_result":
        return str(block["tool_use_id"]) + text_of(block.get("content"))
    if block.get("defer_loading"):
        return ""
    keys = ("text", "thinking", "name", "description", "input", "input_schema", "input_examples")
    return "".join([str(block[key]) for key in keys if block.get(key)])


def _cache_seconds(block: Json) -> int:
    if not (control := block.get("cache_control")):
        return 0
    return HOUR if control.get("ttl") == "1h" else tokens.CACHE_SECONDS


def _split(block: Json, arguments: Iterator[str]) -> tuple[Json, list[Json]]:
    """The fields that are empty when a block starts, and the deltas that fill them."""
    if block["type"] == "tool_use":
        parts = ["", *fragments(next(arguments))]
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in parts]
    key = block["type"]
    deltas = [{"type": f"{key}_delta", key: part} for part in fragments(block[key])]
    if key == "text":
        return {"text": ""}, deltas
    signed = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*deltas, signed]


def _defined(tool: Json) -> Json:
    """What Claude knows from its training about one of Anthropic's own tools."""
    return client_tools.ANTHROPIC.get(tool.get("type") or "", {})
