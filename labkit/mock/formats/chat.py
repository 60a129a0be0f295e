"""OpenAI's Chat Completions API."""

import re
from collections.abc import Iterator

from labkit.mock.conversation import Call, Json, Message, Prompt, Reply, Result
from labkit.mock.formats.base import CREATED, fragments, merged, read_call, text_of
from labkit.mock.formats.openai import OpenAIFormat, free_text
from labkit.mock.rules import chat as rules
from labkit.mock.tokens import Usage, argument_text
from labkit.mock.wire import HttpResponse

FINISH_REASONS = {"length": "length", "context_full": "length", "refusal": "content_filter"}


class ChatFormat(OpenAIFormat):
    paths = re.compile("/v1/chat/completions")
    sections = ("chat", "openai")
    event_name = None

    @property
    def max_tokens(self) -> int | None:
        return self.body.get("max_completion_tokens") or self.body.get("max_tokens")

    @property
    def thinks(self) -> bool:
        return False  # This format has no place for it.

    @property
    def shows_thinking(self) -> bool:
        return False

    @property
    def stop_sequences(self) -> list[str]:
        stop = self.body.get("stop", [])
        return [stop] if isinstance(stop, str) else list(stop)

    def check(self) -> None:
        rules.check(self.body)

    def read(self) -> Prompt:
        system, messages = [], []
        for message in self.body["messages"]:
            role, text = message["role"], text_of(message.get("content"))
            if role in ("system", "developer"):
                system.append(text)
            elif role == "tool":
                messages.append(Message("user", results=[Result(message["tool_call_id"], text)]))
            elif role == "assistant":
                calls = list(map(_read_call, message.get("tool_calls") or []))
                messages.append(Message("assistant", text, calls))
            else:
                messages.append(Message("user", text))
        prompt = Prompt(merged(messages), system="\n".join(system))
        return self.offer(prompt, rules.functions_of(self.body), self.body.get("response_format"))

    def write(self, reply: Reply, usage: Usage) -> Json:
        message: Json = {"role": "assistant", "content": None, "refusal": None, "annotations": []}
        if reply.text or not reply.calls:
            message["refusal" if reply.stop == "refusal" else "content"] = reply.text
        if reply.calls:
            tools = self.body.get("tools", [])
            custom = {tool["custom"]["name"] for tool in tools if tool["type"] == "custom"}
            message["tool_calls"] = [_written_call(one, one.name in custom) for one in reply.calls]
        finish = FINISH_REASONS.get(reply.stop, "tool_calls" if reply.calls else "stop")
        choice = {"message": message, "logprobs": None, "finish_reason": finish}
        return {
            "id": self.memory.new_id("chatcmpl-mock"),
            "object": "chat.completion",
            "created": CREATED,
            "model": self.model,
            "choices": [{"index": index, **choice} for index in range(self.body.get("n", 1))],
            "usage": {
                "prompt_tokens": usage.input,
                "completion_tokens": usage.output,
                "total_tokens": usage.input + usage.output,
                "prompt_tokens_details": {"cached_tokens": usage.cache_read, "audio_tokens": 0},
                "completion_tokens_details": {
                    "reasoning_tokens": usage.thinking,
                    "audio_tokens": 0,
                    "accepted_prediction_tokens": 0,
                    "rejected_prediction_tokens": 0,
                },
            },
            "service_tier": "default",
            "system_fingerprint": "fp_mock",
        }

    def events(self, response: Json, reply: Reply) -> Iterator[Json]:
        chunk = response | {"object": "chat.completion.chunk", "usage": None, "obfuscation": ""}
        for choice in response["choices"]:
            steps = [(delta, None) for delta in _deltas(choice["message"])]
            for delta, finish in [*steps, ({}, choice["finish_reason"])]:
                step = {"delta": delta, "logprobs": None, "finish_reason": finish}
                yield chunk | {"choices": [{"index": choice["index"], **step}]}
        if self.body.get("stream_options", {}).get("include_usage"):
            yield chunk | {"choices": [], "usage": response["usage"]}

    def frame(self, events: list[Json], finished: bool) -> HttpResponse:
        response = super().frame(events, finished)
        if finished:
            response.chunks.append(b"data: [DONE]\n\n")
        return response

    @staticmethod
    def is_fragment(event: Json) -> bool:
        return any(choice["delta"] for choice in event["choices"])


def _read_call(call: Json) -> Call:
    if call["type"] == "custom":
        return Call(call["custom"]["name"], {"input": call["custom"]["input"]}, call["id"])
    return read_call(call["function"]["name"], call["function"]["arguments"], call["id"])


def _written_call(call: Call, is_custom: bool) -> Json:
    if is_custom:
        return {
            "id": call.id,
            "type": "custom",
            "custom": {"name": call.name, "input": free_text(call)},
        }
    function = {"name": call.name, "arguments": argument_text(call)}
    return {"id": call.id, "type": "function", "function": function}


def _deltas(message: Json) -> Iterator[Json]:
    start = None if message["content"] is None else ""
    yield {"role": "assistant", "content": start, "refusal": None}
    for key in ("content", "refusal"):
        for part in fragments(message[key] or ""):
            yield {key: part}
    for index, call in enumerate(message.get("tool_calls", [])):
        function = call["function"]
        yield {"tool_calls": [{"index": index, **call, "function": function | {"arguments": ""}}]}
        for part in fragments(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": part}}]}
