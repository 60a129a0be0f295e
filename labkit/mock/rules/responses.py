"""What OpenAI's Responses API refuses."""

from labkit.mock import signatures
from labkit.mock.conversation import Json
from labkit.mock.memory import Memory
from labkit.mock.rules import client_tools, openai
from labkit.mock.rules.refusal import Refusal
from labkit.mock.rules.shapes import (
    BOOLEAN,
    OBJECT,
    STRING,
    Shape,
    each,
    either,
    fields,
    lacking,
    list_of,
    number,
    tagged,
    text,
    text_or_list,
)

# Parameters of Chat Completions, and where they are here.
MOVED = {
    "messages": "input",
    "response_format": "text.format",
    "reasoning_effort": "reasoning.effort",
    "max_completion_tokens": "max_output_tokens",
}
ID_PREFIXES = {"function_call": "fc", "reasoning": "rs", "message": "msg"}

HOSTED = each(
    "file_search computer computer_use_preview web_search web_search_2025_08_26 web_search_preview"
    " web_search_preview_2025_03_11 mcp code_interpreter clock programmatic_tool_calling"
    " local_shell image_generation namespace tool_search video_read",
    lacking("this kind of tool"),
)
FUNCTION = fields(
    {"name": openai.NAME},
    openai.FUNCTION_FIELDS,
    only="type async allowed_callers defer_loading output_schema",
)
TOOLS = list_of(tagged({"function": FUNCTION, **client_tools.TOOLS, **HOSTED}))
TEXT = fields({"text": STRING})
INPUT = text_or_list(tagged({"input_text": TEXT, **each("input_image input_file input_audio")}))
OUTPUT = text_or_list(tagged({"output_text": TEXT, **each("refusal")}))
ID = {"id": STRING}
CALL_ID = text(64)


def _message(content: Shape) -> Shape:
    return fields({"content": content}, ID, only="type role status phase")


ITEM = tagged(
    {
        "message": tagged(
            {"assistant": _message(OUTPUT), **each("system developer user", _message(INPUT))},
            key="role",
        ),
        "function_call": fields(
            {"call_id": CALL_ID, "name": text(pattern=openai.NAME_PATTERN), "arguments": STRING},
            ID,
            only="type async caller namespace status",
        ),
        "function_call_output": fields(
            {"call_id": CALL_ID, "output": INPUT}, ID, only="type caller name namespace status"
        ),
        **client_tools.ITEMS,
        "custom_tool_call_output": fields({"call_id": CALL_ID, "output": INPUT}, ID),
        "reasoning": fields({"summary": list_of(TEXT)}, {**ID, "encrypted_content": STRING}),
        "additional_tools": fields({"tools": TOOLS}, ID),
        "item_reference": lacking("item references"),
        **each(
            "file_search_call computer_call computer_call_output web_search_call tool_search_call"
            " tool_search_output configuration_update compaction image_generation_call"
            " code_interpreter_call local_shell_call local_shell_call_output mcp_list_tools mcp_call"
            " mcp_approval_request mcp_approval_response program program_output",
            fields({}, ID),
        ),
    },
    default="message",
)
NAMED = {
    **each("function custom", fields({"name": STRING}, only="type")),
    **each("shell apply_patch", fields({})),
    **HOSTED,
}
ALLOWED = fields({"mode": openai.MODE, "tools": list_of(tagged(NAMED))}, only="type")
FORMAT = tagged(
    {
        **each("text json_object", openai.PLAIN_FORMAT),
        "json_schema": fields(
            {"name": openai.NAME, "schema": OBJECT}, {"strict": BOOLEAN}, only="type description"
        ),
    }
)
REQUEST = fields(
    {"model": STRING},
    {
        **openai.SETTINGS,
        "input": text_or_list(ITEM),
        "instructions": STRING,
        "previous_response_id": STRING,
        "tools": TOOLS,
        "tool_choice": either(
            {str: openai.CHOICE, dict: tagged(NAMED | {"allowed_tools": ALLOWED})}
        ),
        "text": fields({}, {"format": FORMAT}, only="verbosity"),
        "reasoning": fields({}, {"effort": openai.EFFORT}),
        "max_output_tokens": number(int, 16),
        "include": list_of(STRING),
        "background": lacking("background responses"),
        "conversation": lacking("conversations; use `previous_response_id`"),
        "prompt": lacking("stored prompts"),
    },
    only=f"{openai.SHARED_KEYS} access_programs background_options context_management image"
    " max_tool_calls storage_routing truncation",
)


def items_of(body: Json) -> list[Json]:
    given: str | list[Json] = body.get("input", [])
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def functions_of(body: Json, items: list[Json]) -> list[Json]:
    added = [item["tools"] for item in items if item.get("type") == "additional_tools"]
    offered = (tool for tools in [body.get("tools", []), *added] for tool in tools)
    return list(map(client_tools.as_function, offered))


def check_shape(body: Json) -> None:
    for old, new in MOVED.items():
        if old in body:
            raise Refusal("moved", (old,), new=new)
    REQUEST(body, ())
    if not body.get("input") and "previous_response_id" not in body:
        raise Refusal("no-input")


def check(body: Json, items: list[Json], memory: Memory) -> None:
    """`items` is the whole history: that of the previous response, then this body's input."""
    openai.check_model(body, body.get("reasoning", {}).get("effort"), is_chat=False)
    if (length := len(str(body.get("prompt_cache_key", "")))) > 64:
        raise Refusal("long-cache-key", ("prompt_cache_key",), length=length)
    if any(tool.get("defer_loading") for tool in body.get("tools", [])):  # The mock has no search.
        raise Refusal("deferred-without-search", ("tools", "defer_loading"))
    for item in [] if body.get("store", True) else items_of(body):
        if item.get("type") == "reasoning" and item.get("id") and not item.get("encrypted_content"):
            raise Refusal("not-stored", ("input",), id=item["id"])
    _check_tools(functions_of(body, items), body.get("tool_choice", "auto"))
    _check_ids(items)
    _check_pairs(items)
    _check_reasoning(items, memory)
    said = [item.get("content") for item in items]
    openai.check_output(body.get("text", {}).get("format"), said, ("text", "format", "schema"))


def _check_tools(functions: list[Json], choice: Json | str) -> None:
    for index, function in enumerate(functions):
        openai.check_function(function, ("tools", index))
    if choice == "required" and not functions:
        raise Refusal("needs-tools", ("tool_choice",))
    for name in openai.allowed_names(choice) or []:
        if all(function["name"] != name for function in functions):
            raise Refusal("choice-not-offered", ("tool_choice",), name=name)


def _check_ids(items: list[Json]) -> None:
    seen = set()
    for index, item in enumerate(items):
        if not (id := item.get("id")):
            continue
        prefix = ID_PREFIXES.get(item.get("type") or "message", "")
        if not id.startswith(prefix):
            raise Refusal("item-id", ("input", index, "id"), id=id, prefix=prefix)
        if id in seen:
            raise Refusal("duplicate-item", ("input",), id=id)
        seen.add(id)


def _check_pairs(items: list[Json]) -> None:
    answered: dict[str, bool] = {}
    for item in map(client_tools.as_function_item, items):
        if item.get("type") == "function_call":
            answered.setdefault(item["call_id"], False)
        elif item.get("type") == "function_call_output":
            if item["call_id"] not in answered:
                raise Refusal("orphan-result", ("input",), id=item["call_id"])
            answered[item["call_id"]] = True
    for id in answered:
        if not answered[id]:
            raise Refusal("unanswered-call", ("input",), id=id)


def remember_reasoning(output: list[Json], memory: Memory) -> None:
    """A stored reasoning item and the item after it must come back together or not at all."""
    if len(output) > 1 and output[0]["type"] == "reasoning":
        reasoning, follower = output[0]["id"], output[1]["id"]
        memory.keep(f"after {reasoning}", follower)
        memory.keep(f"before {follower}", reasoning)


def _check_reasoning(items: list[Json], memory: Memory) -> None:
    ids = {item.get("id") for item in items}
    for item in items:
        if not (id := item.get("id")):
            continue
        kind = item.get("type") or "message"
        if kind == "reasoning" and signatures.is_altered(item.get("encrypted_content") or "", id):
            raise Refusal("signature", id=id)
        if (follower := memory.recall(f"after {id}")) and follower not in ids:
            raise Refusal("reasoning-alone", ("input",), id=id)
        if (reasoning := memory.recall(f"before {id}")) and reasoning not in ids:
            raise Refusal("reasoning-dropped", ("input",), id=id, type=kind, reasoning=reasoning)
