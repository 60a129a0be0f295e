"""Find the tool definitions in a document, whichever provider's shape they have."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from labkit._support.json_schema import Draft202012Validator, SchemaError
from labkit._support.schema_walk import rewrite, subschemas
from labkit.messages import Definition, Json
from labkit.tool_files.document import ToolFileError, read_document

_LISTS = ("tools", "functions", "function_declarations", "functionDeclarations")
_SCHEMAS = (
    "input_schema",
    "inputSchema",
    "parameters",
    "parameters_json_schema",
    "parametersJsonSchema",
)
_KINDS = {"name": str, "description": str, "strict": bool, "input_examples": list}
_KINDS |= dict.fromkeys(_SCHEMAS, dict)
_KIND_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "a mapping"}
# Real keys that are no part of a Definition. Any other key is taken for a mistake.
_SKIPPED = {"type", "cache_control", "defer_loading", "allowed_callers", "eager_input_streaming"}
_SKIPPED |= {"title", "annotations", "icons", "execution", "_meta", "outputSchema", "output_schema"}
_SKIPPED |= {"behavior", "response", "response_json_schema", "responseJsonSchema"}


@dataclass(frozen=True)
class FileDefinition(Definition):
    """A definition with its `input_examples`, which labkit's adapters do not send."""

    examples: list[Json] = field(default_factory=list)


def read_definitions(path: str | Path) -> list[FileDefinition]:
    """The definitions in a file, in order. Raises ToolFileError, which names the place."""
    path = Path(path)
    try:
        found = [_definition(*entry) for entry in _entries(read_document(path), "")]
        if not found:
            raise ToolFileError("it holds no tools")
    except ToolFileError as error:
        raise ToolFileError(f"{path.name}: {error}.") from None
    return found


def _entries(value: Any, place: str) -> Iterator[tuple[Json, str]]:
    """Each tool with its place, from inside whatever lists and wrappers hold it."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _entries(item, f"{place}[{index}]")
    elif not isinstance(value, dict):
        raise ToolFileError(f"{place or 'the top level'}: expected a tool, or a list of tools")
    elif lists := [key for key in _LISTS if key in value]:
        for key in lists:
            yield from _entries(value[key], f"{place}.{key}".lstrip("."))
    elif isinstance(inner := value.get("function"), dict):
        if strays := value.keys() - {"type", "function"}:
            raise ToolFileError(f"{place or 'the tool'}: `{min(strays)}` belongs inside `function`")
        yield inner, place
    else:
        yield value, place


def _definition(entry: Json, place: str) -> FileDefinition:
    entry = {key: value for key, value in entry.items() if value is not None or key in _SCHEMAS}
    place = place or "the tool"
    if isinstance(name := entry.get("name"), str):
        place += f" ({name})"
    try:
        _check_keys(entry)
        schemas = [key for key in _SCHEMAS if entry.get(key) is not None]
        if len(schemas) > 1:
            raise ToolFileError(f"it has both `{schemas[0]}` and `{schemas[1]}`. Keep one")
        schema = _schema(entry[schemas[0]] if schemas else {}, "".join(schemas))
    except ToolFileError as error:
        raise ToolFileError(f"{place}: {error}") from None
    description, strict = entry.get("description", "").strip(), entry.get("strict", False)
    return FileDefinition(
        entry["name"], description, schema, strict, entry.get("input_examples", [])
    )


def _check_keys(entry: Json) -> None:
    if entry.get("type", "function") not in ("function", "custom"):
        raise ToolFileError(f"only function tools can be read, and its type is {entry['type']!r}")
    for key, value in entry.items():
        if key in _KINDS:
            if value is not None and not isinstance(value, _KINDS[key]):
                raise ToolFileError(f"`{key}` must be {_KIND_NAMES[_KINDS[key]]}")
        elif key not in _SKIPPED:
            near = get_close_matches(key, _KINDS, n=1)
            advice = f"Write `{near[0]}`" if near else "A tool has name, description and parameters"
            raise ToolFileError(f"unknown key `{key}`. {advice}")
    if not entry.get("name"):
        raise ToolFileError("it has no `name`")
    if not all(isinstance(example, dict) for example in entry.get("input_examples", [])):
        raise ToolFileError("each of `input_examples` must be a mapping of arguments")


def _schema(written: Json, key: str) -> Json:
    if not written:
        return {"type": "object", "properties": {}}
    schema = _with_small_types(written)
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        reason = error.context[0] if error.context else error  # The first lists the valid types.
        raise ToolFileError(f"{key}{error.json_path[1:]}: {reason.message}") from None
    if schema.get("type") != "object":
        raise ToolFileError(f"`{key}` needs `type: object`, with the parameters under `properties`")
    for place, node in subschemas(schema):
        _check_values(node, f"{key}.{place}")
    converted: Json = rewrite(schema, _without_nullable)
    return converted


def _with_small_types(schema: Json) -> Json:
    """Gemini's own schemas spell their types in capitals. Changes `schema`, and returns it."""
    for _, node in subschemas(schema):
        if isinstance(node.get("type"), str):
            node["type"] = node["type"].lower()
    return schema


def _without_nullable(node: Json) -> Json:
    """Gemini's `nullable: true`, as JSON Schema says it."""
    if node.get("nullable") is not True:
        return node
    del node["nullable"]
    about: Json = {key: node.pop(key) for key in ("description", "default") if key in node}
    return {"anyOf": [node, {"type": "null"}], **about}


def _check_values(node: Json, place: str) -> None:
    """Catch `enum: [1.10]` for a string, and `default: no` for a boolean."""
    if "type" in node:
        fits = Draft202012Validator({"type": node["type"]}).is_valid
        for value in [*node.get("enum", []), node.get("const"), node.get("default")]:
            if value is not None and not fits(value):
                advice = "Put text in quotes, and write a boolean as true or false"
                raise ToolFileError(f"{place}: {value!r} is not of type {node['type']}. {advice}")
