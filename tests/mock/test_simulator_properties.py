"""What holds for any prompt, schema and result."""

import json
import os
import subprocess
import sys
from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from labkit.mock.conversation import Call, Message, OfferedTool, Prompt, Result
from labkit.mock.simulator import simulate

seeded = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

names = st.sampled_from(["city", "id", "text", "to", "count", "date", "expression", "a", "answer"])
PIECES = """ship ship parcel and then , . ? : it to in Oslo red 7 -2.5 1e99 two hundred 5% of + ( )
    times "x" [1,2] {"a":1} city= count= id= a@b.co a.txt AB-1 2030-01-02 погода 天气 saying"""
texts = st.lists(st.sampled_from(PIECES.split()) | st.text(max_size=4), max_size=12).map(" ".join)
KEYWORDS = """type properties required items enum const anyOf allOf $ref default description pattern
    minimum maximum exclusiveMinimum multipleOf minItems minLength format city"""
junk = st.recursive(
    st.sampled_from([None, True, False, "#", "object", "array", "integer", "string", "city", "("])
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner, max_size=4)
    ),
    max_leaves=10,
)


def closed(properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


sound = st.recursive(
    st.sampled_from(
        [
            {"type": "string"},
            {"type": "string", "minLength": 2, "maxLength": 4},
            {"type": "integer", "minimum": 3, "maximum": 9, "multipleOf": 2},
            {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
            {"type": ["boolean", "null"]},
            {"enum": ["red", 7]},
        ]
    ),
    lambda inner: (
        inner.map(lambda item: {"type": "array", "items": item, "minItems": 1})
        | inner.map(lambda branch: {"anyOf": [branch, {"type": "null"}]})
        | st.dictionaries(names, inner, max_size=3).map(closed)
    ),
    max_leaves=4,
)
contents = texts | junk.map(json.dumps)


def run(prompt, content):
    """Every reply of a loop in which each call returns `content`."""
    replies = [simulate(prompt)]
    while replies[-1].calls and prompt.choice != "required":
        assert len(replies) < 30, "the loop does not end"
        results = [Result("", content) for _ in replies[-1].calls]
        prompt.messages.append(Message("assistant", calls=replies[-1].calls))
        prompt.messages.append(Message("user", results=results))
        replies.append(simulate(prompt))
    return replies


@seeded
@given(texts, st.dictionaries(names, junk, max_size=3).map(closed) | junk, contents, st.booleans())
def test_junk_gets_a_reply_and_no_call_is_repeated(text, schema, content, parallel):
    tools = [OfferedTool("ship", "", schema), OfferedTool("get_parcel", "", closed({"id": {}}))]
    messages = [Message("user", f"ship {text}")]
    prompt = Prompt(messages, tools, parallel=parallel, output_schema=schema or {})
    replies = run(prompt, content)
    calls = [call for reply in replies for call in reply.calls]
    assert all(calls.count(call) == 1 for call in calls)
    json.loads(replies[-1].text, parse_constant=pytest.fail)


@seeded
@given(
    texts,
    st.dictionaries(names, sound, max_size=3).map(closed),
    sound,
    contents,
    st.sampled_from(["auto", "required"]),
)
def test_strict_calls_and_output_fit_their_schemas(text, schema, output, content, choice):
    tools = [OfferedTool("ship", "", schema, strict=True)]
    prompt = Prompt([Message("user", f"ship {text}")], tools, choice=choice, output_schema=output)
    for reply in run(prompt, content):
        for call in reply.calls:
            Draft202012Validator(schema).validate(call.arguments)
        if not reply.calls:
            Draft202012Validator(output).validate(json.loads(reply.text))
    before = deepcopy(prompt)
    assert simulate(prompt) == reply
    assert prompt == before


def test_a_recursive_schema_gets_a_finite_value():
    node = {"anyOf": [{"$ref": "#"}, {"type": "null"}]}
    schema = closed({"name": {"type": "string"}, "left": node, "right": node})
    reply = simulate(Prompt([Message("user", "a tree named Oak")], output_schema=schema))
    assert json.loads(reply.text) == {"name": "Oak", "left": None, "right": None}


HOSTILE_UNITS = ["a", "1", "(", "[", "'a ", "1+", "a/", "a-", "1, ", "ship and ", "天"]


def hostile_prompt(unit, times):
    """Text that makes a careless pattern backtrack. The `calls` benchmark times it."""
    schema = closed({"city": {"type": "string", "pattern": "^(a+)+b$"}, "n": {"type": "number"}})
    messages = [
        Message("user", "ship " + unit * times),
        Message("assistant", calls=[Call("find")]),
        Message("user", results=[Result("", unit * times)]),
    ]
    return Prompt(messages, [OfferedTool("ship", "", schema)])


@pytest.mark.parametrize("unit", HOSTILE_UNITS)
def test_only_the_start_of_a_hostile_text_is_read(unit):
    long, longer = (simulate(hostile_prompt(unit, times)) for times in (50_000, 500_000))
    assert long.text or long.calls
    assert (long.text, [call.arguments for call in long.calls]) == (
        longer.text,
        [call.arguments for call in longer.calls],
    )


def test_the_hash_seed_changes_nothing():
    program = """
from labkit.mock.conversation import *
from labkit.mock.simulator import simulate
schema = {"properties": {"start_city": {}, "end_city": {}}, "required": ["start_city", "end_city"]}
tools = [OfferedTool(name, "Plan a trip by road or rail.", schema) for name in ("trip", "road")]
print(simulate(Prompt([Message("user", "plan a road trip, Oslo and Rome")], tools)))
"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        )
        for seed in "123"
    }
    assert len(outputs) == 1
    assert "Oslo" in outputs.pop()
