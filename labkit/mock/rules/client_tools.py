"""Tools that a provider has defined, or that take free text, and that the program runs.

Behind the wire each is an ordinary function, so a script or a real model can call it.
"""

import json

from labkit.mock.conversation import Json
from labkit.mock.rules.shapes import (
    STRING,
    each,
    fields,
    lacking,
    list_of,
    number,
    one_of,
    tagged,
    text,
)

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def _function(name: str, description: str, *required: str, **properties: Json) -> Json:
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": description, "parameters": schema}


def _editor(name: str) -> Json:
    return _function(
        name,
        "View, create or edit a text file.",
        "command",
        "path",
        command={"enum": ["view", "create", "str_replace", "insert"], **TEXT},
        **dict.fromkeys(["path", "file_text", "old_str", "new_str", "insert_text"], TEXT),
        insert_line=WHOLE,
        view_range={"type": "array", "items": WHOLE},
    )


BASH = _function("bash", "Run a shell command.", "command", command=TEXT)
ANTHROPIC = {
    "bash_20241022": BASH,
    "bash_20250124": BASH,
    "text_editor_20241022": _editor("str_replace_editor"),
    "text_editor_20250124": _editor("str_replace_editor"),
    "text_editor_20250429": _editor("str_replace_based_edit_tool"),
    "text_editor_20250728": _editor("str_replace_based_edit_tool"),
}
OPENAI = {
    "shell": _function(
        "shell", "Run shell commands.", "commands", commands={"type": "array", "items": TEXT}
    ),
    "apply_patch": _function(
        "apply_patch",
        "Create, change or delete a file, with a diff.",
        "type",
        "path",
        type={"enum": ["create_file", "update_file", "delete_file"], **TEXT},
        path=TEXT,
        diff=TEXT,
    ),
}

# On OpenAI's Responses API.
CALL_ID, ID = text(64), {"id": STRING}
PLACE = tagged(
    {"local": fields({}), **each("container_auto container_reference", lacking("containers"))}
)
GRAMMAR = {"definition": STRING, "syntax": one_of("lark regex")}
TOOLS = {
    "shell": fields({}, {"environment": PLACE}, only="type allowed_callers"),
    "apply_patch": fields({}, only="type allowed_callers"),
    "custom": fields(
        {"name": text(128, "^[a-zA-Z0-9_-]+$")},
        {"description": STRING, "format": tagged({"text": fields({}), "grammar": fields(GRAMMAR)})},
        only="type async allowed_callers defer_loading",
    ),
}
ACTION = fields({"commands": list_of(STRING)})
OPERATION = tagged(
    {
        **each("create_file update_file", fields({"path": STRING, "diff": STRING})),
        "delete_file": fields({"path": STRING}),
    }
)
OUTCOME = tagged({"timeout": fields({}), "exit": fields({"exit_code": number(int, -(2**31))})})
ITEMS = {
    "custom_tool_call": fields({"call_id": CALL_ID, "name": STRING, "input": STRING}, ID),
    "shell_call": fields({"call_id": CALL_ID, "action": ACTION}, ID),
    "shell_call_output": fields(
        {
            "call_id": CALL_ID,
            "output": list_of(fields({"stdout": STRING, "stderr": STRING, "outcome": OUTCOME})),
        },
        ID,
    ),
    "apply_patch_call": fields(
        {"call_id": CALL_ID, "operation": OPERATION, "status": one_of("in_progress completed")}, ID
    ),
    "apply_patch_call_output": fields(
        {"call_id": CALL_ID, "status": one_of("completed failed")}, {"output": STRING, **ID}
    ),
}


def as_function(tool: Json) -> Json:
    """One of OpenAI's tools, of any kind, in the flat form of the Responses API."""
    if tool["type"] == "custom":
        made = _function(tool["name"], tool.get("description") or "", "input", input=TEXT)
        return made | {"type": "custom"}
    return OPENAI.get(tool["type"], {}) | tool


def as_function_item(item: Json) -> Json:
    """A call or an output of any kind, as a function's. Any other item stays as it is."""

    def call(name: str, arguments: Json) -> Json:
        return item | {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}

    def output(content: str | list[Json]) -> Json:
        return item | {"type": "function_call_output", "output": content}

    match item.get("type"):
        case "custom_tool_call":
            return call(item["name"], {"input": item["input"]})
        case "shell_call":
            return call("shell", item["action"])
        case "apply_patch_call":
            return call("apply_patch", item["operation"])
        case "custom_tool_call_output":
            return output(item["output"])
        case "shell_call_output":
            return output(json.dumps(item["output"], ensure_ascii=False))
        case "apply_patch_call_output":
            return output(item.get("output") or item["status"])
    return item
