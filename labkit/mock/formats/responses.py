"""OpenAI's Responses API."""

import re
from collections.abc import Callable, Iterator

from labkit.mock.conversation import Call, Json, Message, Prompt, Reply, Result
from labkit.mock.formats.base import CREATED, as_object, fragments, merged, read_call, text_of
from labkit.mock.formats.openai import OpenAIFormat, free_text
from labkit.mock.rules import responses as rules
from labkit.mock.rules.client_tools import as_function_item
from labkit.mock.rules.openai import is_reasoning
from labkit.mock.signatures import sign
from labkit.mock.tokens import Usage, argument_text

INCOMPLETE = {
    "length": "max_output_tokens",
    "context_full": "max_output_tokens",
    "refusal": "content_filter",
}
# A response repeats these settings of its request. Here are their defaults.
SETTINGS: Json = {
    "background": False,
    "frequency_penalty": 0.0,
    "instructions": None,
    "max_output_tokens": None,
    "max_tool_calls": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "presence_penalty": 0.0,
    "previous_response_id": None,
    "prompt_cache_key": None,
    "prompt_cache_retention": "in_memory",
    "safety_identifier": None,
    "store": True,
    "temperature": 1.0,
    "tool_choice": "auto",
    "top_logprobs": 0,
    "top_p": 1.0,
    "truncation": "disabled",
    "user": None,
}
NO_HOSTED_TOOLS = {
    "image_gen": {
        **dict.fromkeys(["input_tokens", "output_tokens", "total_tokens"], 0),
        "input_tokens_details": {"image_tokens": 0, "text_tokens": 0},
        "output_tokens_details": {"image_tokens": 0, "text_tokens": 0},
    },
    "web_search": {"num_requests": 0},
}
CALL_TYPES = {
    "fc": "function_call",
    "ctc": "custom_tool_call",
    "sh": "shell_call",
    "apc": "apply_patch_call",
}
REASONING: Json = {"context": None, "effort": None, "mode": "standard", "summary": None}


class ResponsesFormat(OpenAIFormat):
    paths = re.compile("/v1/responses")
    sections = ("responses", "openai")

    @property
    def max_tokens(self) -> int | None:
        return self.body.get("max_output_tokens")

    @property
    def thinks(self) -> bool:
        return is_reasoning(self.traits, self.body.get("reasoning", {}).get("effort"))

    @property
    def shows_thinking(self) -> bool:
        return bool(self.body.get("reasoning", {}).get("summary"))

    def check(self) -> None:
        rules.check_shape(self.body)
        previous = self.body.get("previous_response_id")
        earlier: list[Json] = self.stored("response", previous) if previous else []
        self.items = earlier + rules.items_of(self.body)
        rules.check(self.body, self.items, self.memory)

    def read(self) -> Prompt:
        system, messages = [self.body.get("instructions", "")], []
        for item in map(as_function_item, self.items):
            kind = item.get("type") or "message"
            if kind == "function_call":
                call = read_call(item["name"], item["arguments"], item["call_id"])
                messages.append(Message("assistant", calls=[call]))
            elif kind == "function_call_output":
                result = Result(item["call_id"], text_of(item["output"]))
                messages.append(Message("user", results=[result]))
            elif kind == "message" and item["role"] in ("system", "developer"):
                system.append(text_of(item["content"]))
            elif kind == "message":
                messages.append(Message(item["role"], text_of(item["content"])))
        prompt = Prompt(merged(messages), system="\n".join(filter(None, system)))
        output = self.body.get("text", {}).get("format")
        return self.offer(prompt, rules.functions_of(self.body, self.items), output)

    def write(self, reply: Reply, usage: Usage) -> Json:
        body, output = self.body, self._output(reply)
        id = self.memory.new_id("resp_mock")
        if body.get("store", True):
            self.store(f"response {id}", self.items + output)
            rules.remember_reasoning(output, self.memory)
        reason = INCOMPLETE.get(reply.stop)
        failed = reply.stop == "schema_failed"
        output_format = body.get("text", {}).get("format") or {"type": "text"}
        if output_format["type"] == "json_schema":
            output_format = {"description": None} | output_format
        blank_tool = dict.fromkeys(["description", "parameters", "strict", "output_schema"])
        return {
            "id": id,
            "object": "response",
            "created_at": CREATED,
            "completed_at": None if reason else CREATED,
            "status": "failed" if failed else "incomplete" if reason else "completed",
            "incomplete_details": {"reason": reason} if reason else None,
            "error": {"code": "server_error", "message": "Simulated failure."} if failed else None,
            "model": self.model,
            "output": output,
            "usage": {
                "input_tokens": usage.input,
                "input_tokens_details": {
                    "cached_tokens": usage.cache_read,
                    "cache_write_tokens": usage.cache_written,
                },
                "output_tokens": usage.output,
                "output_tokens_details": {"reasoning_tokens": usage.thinking},
                "total_tokens": usage.input + usage.output,
            },
            **{key: body.get(key, default) for key, default in SETTINGS.items()},
            "reasoning": REASONING | body.get("reasoning", {}),
            "text": {"verbosity": "medium", **body.get("text", {}), "format": output_format},
            "tool_usage": NO_HOSTED_TOOLS,
            "tools": [
                blank_tool | tool if tool["type"] == "function" else tool
                for tool in body.get("tools", [])
            ],
            "billing": {"payer": "developer"},
            "moderation": None,
            "service_tier": "default",
        }

    def _output(self, reply: Reply) -> list[Json]:
        items: list[Json] = []
        if reply.thinking:
            id = self.new_id("rs")
            summary = [{"type": "summary_text", "text": reply.thinking}] * bool(
                reply.shown_thinking
            )
            item = {"summary": summary, "content": [], "encrypted_content": sign(id)}
            items.append({"id": id, "type": "reasoning", **item})
        if reply.text or (not reply.calls and reply.stop != "length"):
            part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
            refusal = {"type": "refusal", "refusal": reply.text}
            items.append(
                {
                    "id": self.new_id("msg"),
                    "type": "message",
                    "status": "completed",
                    "role": "assistant",
                    "phase": "commentary" if reply.calls else "final_answer",
                    "content": [refusal if reply.stop == "refusal" else part],
                }
            )
        tools = rules.functions_of(self.body, self.items) if reply.calls else []
        kinds = {tool["name"]: tool["type"] for tool in tools}
        items += [self._call(call, kinds.get(call.name)) for call in reply.calls]
        if reply.stop in INCOMPLETE and items and "status" in items[-1]:
            is_patch = items[-1]["type"] == "apply_patch_call"  # It has no other unfinished status.
            items[-1]["status"] = "in_progress" if is_patch else "incomplete"
        return items

    def _call(self, call: Call, kind: str | None) -> Json:
        given: Json
        if kind == "custom":
            prefix, given = "ctc", {"name": call.name, "input": free_text(call)}
        elif kind == "shell":
            prefix, given = "sh", {"action": {"commands": []} | (as_object(call.arguments) or {})}
        elif kind == "apply_patch":
            prefix, given = "apc", {"operation": as_object(call.arguments) or {}}
        else:
            prefix, given = "fc", {"name": call.name, "arguments": argument_text(call)}
        head = {"id": self.new_id(prefix), "type": CALL_TYPES[prefix], "status": "completed"}
        return head | {"call_id": call.id} | given

    def events(self, response: Json, reply: Reply) -> Iterator[Json]:
        for number, (name, fields) in enumerate(_response_events(response)):
            yield {"type": f"response.{name}", **fields, "sequence_number": number}

    @staticmethod
    def is_fragment(event: Json) -> bool:
        return "delta" in event


Events = Iterator[tuple[str, Json]]


def _response_events(response: Json) -> Events:
    unknown = dict.fromkeys(["usage", "completed_at", "incomplete_details", "error"])
    started = response | unknown | {"status": "in_progress", "output": []}
    yield "created", {"response": started}
    yield "in_progress", {"response": started}
    for index, item in enumerate(response["output"]):
        empty, fill = ITEM_STREAMS[item["type"]]
        yield "output_item.added", {"output_index": index, "item": item | empty}
        for name, fields in fill(item):
            yield name, {"item_id": item["id"], "output_index": index, **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _grow(name: str, key: str, text: str, fields: Json) -> Events:
    for part in fragments(text):
        yield f"{name}.delta", {**fields, "delta": part, "obfuscation": ""}
    yield f"{name}.done", {**fields, key: text}


def _call_events(item: Json) -> Events:
    return _grow("function_call_arguments", "arguments", item["arguments"], {})


def _free_text_events(item: Json) -> Events:
    return _grow("custom_tool_call_input", "input", item["input"], {})


def _shell_events(item: Json) -> Events:
    for index, command in enumerate(item["action"].get("commands", [])):
        yield "shell_call_command.added", {"command_index": index, "command": ""}
        yield from _grow("shell_call_command", "command", command, {"command_index": index})


def _message_events(item: Json) -> Events:
    [part], at = item["content"], {"content_index": 0}
    key = "refusal" if part["type"] == "refusal" else "text"
    yield "content_part.added", {**at, "part": part | {key: ""}}
    yield from _grow(part["type"], key, part[key], {**at, "logprobs": []})
    yield "content_part.done", {**at, "part": part}


def _reasoning_events(item: Json) -> Events:
    for index, part in enumerate(item["summary"]):
        at = {"summary_index": index}
        yield "reasoning_summary_part.added", {**at, "part": part | {"text": ""}}
        yield from _grow("reasoning_summary_text", "text", part["text"], at)
        yield "reasoning_summary_part.done", {**at, "part": part}


# For each kind of item: how it looks when it starts, and the events that fill it.
ITEM_STREAMS: dict[str, tuple[Json, Callable[[Json], Events]]] = {
    "function_call": (Json(status="in_progress", arguments=""), _call_events),
    "custom_tool_call": (Json(input=""), _free_text_events),
    "shell_call": (Json(status="in_progress", action={"commands": []}), _shell_events),
    "apply_patch_call": (Json(status="in_progress"), lambda item: iter(())),
    "message": (Json(status="in_progress", content=[]), _message_events),
    "reasoning": (Json(summary=[]), _reasoning_events),
}
