"""Repair a tool's schema, so that one odd tool, as from an MCP server, never fails the whole request.

An ordinary schema goes out as it is. The tool itself still validates against the original.
"""

import re
from typing import Any

from labkit._support.names import provider_name
from labkit._support.schema_walk import rewrite, with_root_inlined
from labkit.messages import Json
from labkit.schema import keep_only

_TYPES = {"string", "number", "integer", "boolean", "array", "object", "null"}
_NUMBERS = (
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength "
    "minItems maxItems minProperties maxProperties"
)
# Every keyword of JSON Schema 2020-12, with the kinds of value that it takes.
_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys(_NUMBERS.split(), (int, float)),
    **dict.fromkeys(["description", "title", "pattern", "format", "$ref"], (str,)),
    **dict.fromkeys(
        ["required", "enum", "examples", "anyOf", "oneOf", "allOf", "prefixItems"], (list,)
    ),
    **dict.fromkeys(
        ["properties", "$defs", "definitions", "patternProperties", "dependentSchemas"], (dict,)
    ),
    **dict.fromkeys(
        ["items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"],
        (dict, bool),
    ),
    "uniqueItems": (bool,),
}
_OTHERS = (
    "type const default deprecated readOnly writeOnly dependentRequired minContains maxContains"
    " contentEncoding contentMediaType contentSchema unevaluatedItems unevaluatedProperties $schema"
    " $id $comment $anchor $dynamicRef $dynamicAnchor $vocabulary discriminator"
)
_STANDARD = {*_KEYWORDS, *_OTHERS.split()}
_UNIONS = ("anyOf", "oneOf", "allOf")


def portable(schema: Json) -> Json:
    """What a provider would refuse moves into the description, where the model can still read it."""
    root = with_root_inlined(rewrite(schema, _valid))
    properties = dict(root.get("properties", {}))
    for branch in (one for key in _UNIONS for one in root.get(key, ()) if isinstance(one, dict)):
        properties |= {k: v for k, v in branch.get("properties", {}).items() if k not in properties}
    root = keep_only(root.keys() - {*_UNIONS, "enum", "not"}, root)
    return root | {"type": "object", "properties": properties}


def _valid(node: Json) -> Json:
    if "type" in node:
        given = node["type"] if isinstance(node["type"], list) else [node["type"]]
        kinds = [str(kind).lower() for kind in given] + ["null"] * (
            node.pop("nullable", None) is True
        )
        kinds = list(dict.fromkeys(kinds))
        if kinds and _TYPES.issuperset(kinds):
            node["type"] = (
                kinds[0] if len(kinds) == 1 and not isinstance(node["type"], list) else kinds
            )
        else:
            node["declared type"] = node.pop("type")
    if isinstance(node.get("items"), list):  # A tuple, as drafts before 2020 wrote it.
        node["prefixItems"] = [rewrite(one, _valid) for one in node.pop("items")]
    if isinstance(node.get("required"), list):
        node["required"] = list(dict.fromkeys(map(str, node["required"])))
    if isinstance(node.get("properties"), dict):
        node["properties"] = {
            k: v if isinstance(v, dict | bool) else {} for k, v in node["properties"].items()
        }
    if "json-schema.org/draft/2020-12" not in str(node.get("$schema")):
        node.pop("$schema", None)
    for key in [key for key in node if key.startswith("x-")]:  # These speak to programs.
        del node[key]
    fitting = {
        k for k in node.keys() & _STANDARD if k not in _KEYWORDS or type(node[k]) in _KEYWORDS[k]
    }
    node = keep_only(fitting, node)
    if "array" in node.get("type", ()):
        node.setdefault("items", {})
    return node


def with_plain_names(schema: Json) -> tuple[Json, dict[str, str]]:
    """For Anthropic, which refuses a parameter such as `$filter`. The dict leads back."""
    names = {
        key: key if re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) else provider_name(key)
        for key in schema.get("properties", {})
    }
    if not (originals := {new: old for old, new in names.items() if new != old}):
        return schema, {}
    properties = {names[key]: value for key, value in schema["properties"].items()}
    required = [names.get(key, key) for key in schema.get("required", [])]
    return schema | {"properties": properties, "required": required}, originals
