"""What OpenAI's Chat Completions API refuses."""

from typing import Any

from labkit.mock.conversation import Json
from labkit.mock.rules import openai
from labkit.mock.rules.client_tools import as_function
from labkit.mock.rules.refusal import Place, Refusal
from labkit.mock.rules.shapes import (
    BOOLEAN,
    OBJECT,
    STRING,
    each,
    either,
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


def _image_url(image: Any, place: Place) -> None:
    url = image.get("url") if isinstance(image, dict) else None
    if isinstance(url, str) and not url.startswith(("data:", "http")):
        raise Refusal("image-url", (*place, "url"))


PARTS = {"text": fields({"text": STRING}), "image_url": fields({}, {"image_url": _image_url})}
CONTENT = {"content": text_or_list(tagged(PARTS | each("input_audio refusal audio file")))}
CALL_NAME = text(pattern=openai.NAME_PATTERN)
CALLS = {
    "function": fields({"function": fields({"name": CALL_NAME, "arguments": STRING})}),
    "custom": fields({"custom": fields({"name": CALL_NAME, "input": STRING})}),
}
CALL_HEAD = fields({"id": text(64), "type": one_of("function custom")})


def _call(call: Any, place: Place) -> None:
    CALL_HEAD(call, place)
    CALLS[call["type"]](call, place)


# Messages and tools may carry keys of their own: this API ignores them.
MESSAGE = tagged(
    {
        **each("system developer user function", fields({}, CONTENT)),
        "assistant": fields({}, CONTENT | {"tool_calls": list_of(_call, empty=False)}),
        "tool": fields({}, CONTENT | {"tool_call_id": STRING}),
    },
    key="role",
)
FUNCTION = fields({"name": text(64, openai.NAME_PATTERN)}, openai.FUNCTION_FIELDS)
TOOL = tagged(
    {
        "function": fields({"function": FUNCTION}),
        "custom": fields(
            {"custom": fields({"name": text(64, openai.NAME_PATTERN)}, {"description": STRING})}
        ),
    }
)
NAMED = {kind: fields({kind: fields({"name": STRING})}) for kind in CALLS}
ALLOWED = fields({"allowed_tools": fields({"mode": openai.MODE, "tools": list_of(tagged(NAMED))})})
SCHEMA = fields({"name": openai.NAME}, {"schema": OBJECT, "strict": BOOLEAN})
REQUEST = fields(
    {"model": STRING, "messages": list_of(MESSAGE, empty=False)},
    {
        **openai.SETTINGS,
        "tools": list_of(TOOL, longest=128),
        "tool_choice": either(
            {str: openai.CHOICE, dict: tagged(NAMED | {"allowed_tools": ALLOWED})}
        ),
        "response_format": tagged(
            {
                **each("text json_object", openai.PLAIN_FORMAT),
                "json_schema": fields({"json_schema": SCHEMA}),
            }
        ),
        "reasoning_effort": openai.EFFORT,
        "stop": text_or_list(STRING),
        "n": number(int, 1, 128),
        **each("max_tokens max_completion_tokens", number(int, 1)),
        **each("functions function_call", lacking("the deprecated `functions`; use `tools`")),
        "audio": lacking("audio"),
        "web_search_options": lacking("web search"),
    },
    only=f"{openai.SHARED_KEYS} logit_bias logprobs modalities prediction seed verbosity",
)


def check(body: Json) -> None:
    REQUEST(body, ())
    openai.check_model(body, body.get("reasoning_effort"), is_chat=True)
    traits = traits_of(body["model"])
    if "stream_options" in body and not body.get("stream"):
        raise Refusal("stream-options", ("stream_options",))
    if "max_tokens" in body and not traits.chat_max_tokens:
        raise Refusal("max-tokens", ("max_tokens",))
    asked = body.get("max_completion_tokens") or body.get("max_tokens") or 0
    if traits.max_output and asked > traits.max_output:
        raise Refusal("too-many-tokens", ("max_tokens",), asked=asked, limit=traits.max_output)
    if body.get("stop") and not traits.stop:
        raise Refusal("unsupported-parameter", ("stop",))
    _check_tools(body, traits)
    _check_messages(body, traits)
    _check_pairs(body["messages"])
    openai.check_output(body.get("response_format"), body["messages"], ("response_format",))


def functions_of(body: Json) -> list[Json]:
    return [as_function(one[one["type"]] | {"type": one["type"]}) for one in body.get("tools", [])]


def _check_tools(body: Json, traits: Traits) -> None:
    functions = functions_of(body)
    if body.get("stream") and any(one["type"] == "custom" for one in functions):
        raise Refusal("unsupported", ("stream",), feature="streamed custom tools on this API")
    if not functions:
        for key in ("tool_choice", "parallel_tool_calls"):
            if key in body:
                raise Refusal("needs-tools", (key,))
        return
    for index, function in enumerate(functions):
        openai.check_function(function, ("tools", index, "function"))
    for name in openai.allowed_names(body.get("tool_choice", "auto")) or []:
        if all(function["name"] != name for function in functions):
            raise Refusal("choice-not-offered", ("tool_choice",), name=name)
    effort = body.get("reasoning_effort")
    is_asked = effort not in (None, "none") and traits.chat_tools != "always"
    if is_asked or (traits.chat_tools == "without reasoning" and effort != "none"):
        raise Refusal("tools-with-reasoning", ("reasoning_effort",), model=body["model"])


def _check_messages(body: Json, traits: Traits) -> None:
    call_id = text(traits.longest_call_id)
    for index, message in enumerate(body["messages"]):
        role = message["role"]
        if role == "assistant":
            for position, call in enumerate(message.get("tool_calls") or []):
                call_id(call["id"], ("messages", index, "tool_calls", position, "id"))
        if role == "tool" and message.get("tool_call_id") is None:
            raise Refusal("no-call-id", ("messages", index, "tool_call_id"))
        instead = ("tool_calls", "function_call", "refusal", "audio") if role == "assistant" else ()
        if message.get("content") is None and not any(map(message.get, instead)):
            raise Refusal("null-content", ("messages", index, "content"))
        if role in ("system", "developer") and body["model"].startswith("o1-mini"):
            raise Refusal("role-on-model", ("messages", index, "role"), role=role)


def _check_pairs(messages: list[Json]) -> None:
    """Tool messages follow straight on the message that made the calls, and answer them all."""
    asked: dict[str, bool] = {}  # Whether each of the latest calls has its answer.
    for index, message in enumerate([*messages, {"role": "end"}]):
        if message["role"] == "tool":
            id = message["tool_call_id"]
            if id not in asked:
                name = "orphan-result" if all(asked.values()) else "wrong-call-id"
                raise Refusal(name, ("messages", index), id=id)
            asked[id] = True
            continue
        if waiting := [id for id in asked if not asked[id]]:
            raise Refusal("unanswered-call", ("messages",), ids=", ".join(waiting))
        calls = message.get("tool_calls") if message["role"] == "assistant" else None
        asked = {call["id"]: False for call in calls or []}
