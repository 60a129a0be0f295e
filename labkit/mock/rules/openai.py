"""What both of OpenAI's APIs refuse: bad schemas, and settings that a model does not take."""

import marshal
import re

from labkit.mock.conversation import Json
from labkit.mock.rules import model_ids, schemas
from labkit.mock.rules.refusal import Place, Refusal
from labkit.mock.rules.schemas import Node
from labkit.mock.rules.shapes import BOOLEAN, OBJECT, STRING, fields, number, one_of, quoted, text
from labkit.mock.rules.traits import Traits, traits_of

NAME_PATTERN = "^[a-zA-Z0-9_-]+$"
NAME = text(128, NAME_PATTERN)
FUNCTION_FIELDS = {"description": STRING, "parameters": OBJECT, "strict": BOOLEAN}
EFFORT = one_of("none minimal low medium high xhigh max")
CHOICE = one_of("none auto required")
MODE = one_of("auto required")
SETTINGS = {
    "temperature": number(float, 0, 2),
    "top_p": number(float, 0, 1),
    "parallel_tool_calls": BOOLEAN,
    "stream": BOOLEAN,
    "stream_options": OBJECT,
    "store": BOOLEAN,
    "metadata": OBJECT,
}
SHARED_KEYS = (
    "frequency_penalty presence_penalty moderation prompt_cache_key prompt_cache_options"
    " prompt_cache_retention safety_identifier service_tier top_logprobs user"
)
PLAIN_FORMAT = fields({}, only="type")

NOT_STRICT = (
    "oneOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
    "dependentRequired",
    "dependentSchemas",
)
FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
LIMITS = {"parameters": 5000, "levels of nesting": 10, "enum values": 1000, "characters": 120_000}

# A client sends the same tools with every request, so a schema that has passed is remembered.
_accepted: set[tuple[bytes, bool]] = set()


def unwrap(value: Json) -> Json:
    """Chat nests an object's fields under the name of its type. Responses keeps them flat."""
    inner = value.get(value["type"])
    return inner if isinstance(inner, dict) else value


def allowed_names(choice: Json | str) -> list[str] | None:
    """The tools that a tool choice leaves to the model. None means all."""
    if isinstance(choice, str):
        return None
    named = unwrap(choice)["tools"] if choice["type"] == "allowed_tools" else [choice]
    return [unwrap(tool).get("name", tool["type"]) for tool in named]


def check_model(body: Json, effort: str | None, is_chat: bool) -> None:
    model_ids.check(model := body["model"], "gpt")
    traits = traits_of(model)
    if effort and traits.efforts is not None:
        levels = [level for level in traits.efforts if not (is_chat and level == "max")]
        if effort not in levels:
            raise Refusal("effort", effort=effort, model=model, levels=quoted(levels))
    if traits.sampling == "default" and is_reasoning(traits, effort):
        for key in ("temperature", "top_p"):
            if body.get(key, 1) != 1:
                name = "sampling" if is_chat and key == "temperature" else "unsupported-parameter"
                raise Refusal(name, (key,), value=body[key])
    if body.get("prompt_cache_retention") == "in_memory" and not traits.cache_in_memory:
        raise Refusal("cache-in-memory", ("prompt_cache_retention",))


def is_reasoning(traits: Traits, effort: str | None) -> bool:
    return effort != "none" if effort else traits.thinks


def check_function(function: Json, place: Place) -> None:
    if not (schema := function.get("parameters")):
        return
    strict = bool(function.get("strict"))
    if (key := (marshal.dumps(schema, 2), strict)) not in _accepted:
        _check_schema(schema, strict, (*place, "parameters"), f"function '{function['name']}'")
        if len(_accepted) > 1000:
            _accepted.clear()
        if len(key[0]) < 20_000:
            _accepted.add(key)


def check_output(output: Json | None, conversation: object, place: Place) -> None:
    if output and output["type"] == "json_object" and not re.search("(?i)json", str(conversation)):
        raise Refusal("json-word")
    if output and output["type"] == "json_schema" and (schema := unwrap(output).get("schema")):
        subject = f"response_format '{unwrap(output)['name']}'"
        strict = bool(unwrap(output).get("strict"))
        _check_schema(schema, strict, place, subject, is_output=True)


def _check_schema(
    schema: Json, strict: bool, place: Place, subject: str, is_output: bool = False
) -> None:
    nodes = list(schemas.walk(schema))
    try:
        if flaw := schemas.flaw(nodes):
            raise Refusal("invalid-schema", flaw=flaw)
        if strict or not is_output:
            _check_root(schema, strict)
            _check_arrays(nodes)
        if strict:
            _check_strict(nodes)
    except Refusal as refusal:
        raise Refusal(refusal.name, place, subject=subject, **refusal.details) from None


def _check_root(schema: Json, strict: bool) -> None:
    if schema.get("type") != "object" and "$ref" not in schema:
        raise Refusal("root-type", type=schema.get("type"))
    if schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
        raise Refusal("root-union")
    if not schema.keys() & {"properties", "additionalProperties", "$ref"} and not strict:
        raise Refusal("no-properties")


def _check_arrays(nodes: list[Node]) -> None:
    for context, node in nodes:
        if "items" not in node and "array" in schemas.types_of(node):
            raise Refusal("no-items", context=context)


def _check_strict(nodes: list[Node]) -> None:
    for context, node in nodes:
        for keyword in NOT_STRICT:
            if keyword in node:
                raise Refusal("strict-keyword", context=context, keyword=keyword)
        _check_strict_values(context, node)
        if node.get("format", "date") not in FORMATS and "string" in schemas.types_of(node):
            raise Refusal("strict-format", context=context, format=node["format"])
        if schemas.is_object(node) and node.get("additionalProperties") is not False:
            raise Refusal("strict-open-object", context=context)
    for context, node in nodes:
        properties, required = node.get("properties", {}), node.get("required", [])
        if optional := properties.keys() - required:
            first = next(name for name in properties if name in optional)
            raise Refusal("strict-optional", context=context, name=first)
        if "properties" in node and (extra := set(required) - properties.keys()):
            raise Refusal("strict-extra-required", context=context, name=min(extra))
        if not node.keys() & {"type", "anyOf", "$ref", "enum", "const"}:
            raise Refusal("strict-no-type", context=context)
        if context and "$ref" in node and len(node) > 1:
            keywords = "{" + quoted(key for key in node if key != "$ref") + "}"
            raise Refusal("strict-beside-reference", context=context, keywords=keywords)
    for context, node in schemas.broken_references(nodes):
        raise Refusal("strict-reference", context=context, reference=node["$ref"])
    _check_size(nodes)


def _check_strict_values(context: tuple[str, ...], node: Json) -> None:
    for keyword, rule in (
        ("uniqueItems", "strict-unique"),
        ("propertyNames", "strict-property-names"),
    ):
        if keyword in node:
            raise Refusal(rule, context=context)
    if "lookaround" in schemas.regex_features(node.get("pattern", "")):
        raise Refusal("strict-lookaround", path=".".join(("$", *context, "pattern")))
    for character, shown in (("\n", "\\n"), ('"', '"')):
        if any(isinstance(value, str) and character in value for value in node.get("enum", [])):
            raise Refusal("strict-literal", context=context, character=shown)


def _check_size(nodes: list[Node]) -> None:
    names = [name for _, node in nodes for name in node.get("properties", {})]
    values = [value for _, node in nodes for value in node.get("enum", [])]
    sizes = {
        "parameters": len(names),
        "levels of nesting": max(context.count("properties") for context, _ in nodes),
        "enum values": len(values),
        "characters": sum(len(str(word)) for word in names + values),
    }
    for what, size in sizes.items():
        if size > LIMITS[what]:
            raise Refusal("strict-size", count=size, what=what, limit=LIMITS[what])
