"""Checks and hints for 03_strict_mode."""

import json
import re
from functools import cache
from math import inf, nan
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import (
    CITIES,
    expect_model,
    refusal,
    results_sent,
    scripted,
    text_of,
    verdicts,
)
from labkit.messages import Json
from labkit.models import CLAUDE

lesson = Lesson("03_strict_mode", imports=["anthropic", "jsonschema"])


@lesson.exercise(
    hints=[
        'The top level has `"type": "function"`, `name`, `description`, `strict` and `parameters`.',
        "There are two objects. Each needs `additionalProperties`, and a complete `required`.",
        '`floor` is required too. Its type is `["string", "null"]`.',
    ],
    takeaway="In OpenAI's strict mode, an optional property is required, but may be null.",
)
def address_tool(answer: Any, samples: list[Json]) -> Json:
    api = refusal(answer, "openai")
    schema = answer.get("parameters", False) if api == "accepted" else False
    return {"api": api, "definition": answer, "verdicts": verdicts(schema, samples)}


def try_address(case: Case, expected: str, order_id: Any = 1042, **address: Any) -> Json:
    sample = {
        "order_id": order_id,
        "address": {"city": case.choice(CITIES), "floor": "2"} | address,
    }
    given = f"the arguments {json.dumps(sample, ensure_ascii=False)}"
    seen: Json = case.observe(given, samples=[sample])
    expect(seen["api"], "accepted", "the API's answer to your definition")
    expect(seen["verdicts"][0], expected, "what your schema does with them")
    return seen


@address_tool.essential
def is_accepted_as_strict(case: Case) -> None:
    """OpenAI's API accepts it, as a strict tool named `change_address`.

    Only a definition that is both strict and accepted guarantees anything.

    Hint: On Responses the definition is flat: `type`, `name`, `strict` and `parameters`. Both
    objects need `required` and `additionalProperties`.
    """
    definition = try_address(case, "accepts")["definition"]
    got = {key: definition.get(key) for key in ("name", "strict")}
    expect(got, {"name": "change_address", "strict": True})
    outer = definition["parameters"]["properties"]
    expect(sorted(outer), ["address", "order_id"], "the parameters")


@address_tool.check
def has_the_right_types(case: Case) -> None:
    """`order_id` is an integer, `address` is an object, and `city` and `floor` are strings.

    Strict mode enforces the types that you wrote, right or wrong.

    Hint: Use `"integer"`, not `"number"`. Only `floor` may be null.
    """
    for wrong in (
        {"order_id": "1042"},
        {"order_id": 10.5},
        {"order_id": None},
        {"city": None},
        {"city": 7},
        {"floor": 2},
    ):
        try_address(case, "refuses", **wrong)
    for address in (None, "Oslo"):
        seen = case.observe(
            f"the address {address!r}", samples=[{"order_id": 1, "address": address}]
        )
        expect(seen["verdicts"][0], "refuses", "what your schema does with it")


@address_tool.check
def lets_the_floor_be_null(case: Case) -> None:
    """`floor` may be null.

    If the model must write a string there, it will invent one.

    Hint: Keep `floor` in `required`, and give it the type `["string", "null"]`.
    """
    try_address(case, "accepts", floor=None)


@lesson.exercise(
    hints=[
        "`Order` in the lesson shows `model_config`, `Field` and an optional field.",
        "`reason` is a `Literal[...]`. `amount` is a `float` with `gt` and `le`.",
        "`comment` needs `| None` in its type and `default=None` in its `Field`.",
    ],
    takeaway="One class gives you the schema for the model and the validator for yourself.",
)
def Refund(answer: Any, arguments: Json) -> str:  # An observer has its answer's name.
    from pydantic import ValidationError

    if not answer.model_fields:
        raise NotImplementedError("Refund has no fields yet.")
    try:
        answer.model_validate(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        return f"refuses ({'.'.join(map(str, first['loc']))}: {first['msg']})"
    return "accepts"


def try_refunds(case: Case, expected: str, *changes: Json) -> None:
    """Each change is made to a valid refund. The value `...` leaves a key out."""
    for change in changes:
        valid = {
            "order_id": case.randint(1000, 9999),
            "amount": 12,
            "reason": "late",
            "comment": "Hi",
        }
        arguments = {key: value for key, value in (valid | change).items() if value is not ...}
        given = repr(arguments).replace("x" * 200, "x" * 5 + "… (200 of them) …")
        got = case.observe(given, arguments=arguments)
        require(got.startswith(expected), f"your class {expected} it", got)


@Refund.essential
def accepts_good_refunds(case: Case) -> None:
    """Good refunds are accepted, and those with a field missing or mistyped are not.

    A validator must accept good calls as well as stop bad ones.

    Hint: A field with a type and no default is required. For `reason`, use `Literal[...]`.
    """
    try_refunds(case, "accepts", {}, {"reason": "damaged"}, {"reason": "unwanted"})
    try_refunds(case, "refuses", {"order_id": ...}, {"amount": ...}, {"reason": ...})
    try_refunds(
        case, "refuses", {"order_id": "the last one"}, {"order_id": 10.5}, {"order_id": None}
    )
    try_refunds(case, "refuses", {"reason": None})


@Refund.check
def bounds_the_amount(case: Case) -> None:
    """`amount` is above 0 and at most 500.

    A negative refund is a charge.

    Hint: "Above 0" is `gt=0`, and "at most 500" is `le=500`. The type is `float`.
    """
    try_refunds(case, "refuses", {"amount": -case.randint(1, 99)}, {"amount": 0})
    case.because("The limit must be exact, and NaN and None are not amounts.")
    try_refunds(case, "refuses", {"amount": 500.01}, {"amount": nan}, {"amount": None})
    case.because("Every amount between the limits is a valid refund, however small or large.")
    try_refunds(case, "accepts", {"amount": 0.01}, {"amount": 0.001}, {"amount": 500})
    case.because("Only `amount` has bounds. `order_id` may be any integer.")
    try_refunds(case, "accepts", {"order_id": 0}, {"order_id": -1}, {"order_id": 10**12})


@Refund.check
def has_an_optional_comment(case: Case) -> None:
    """`comment` may be left out or be `None`, and is at most 200 characters.

    One provider leaves an optional field out, and the other sends null.

    Hint: The type is `str | None`, and its `Field` needs `default=None` as well as `max_length`.
    """
    try_refunds(case, "accepts", {"comment": ...}, {"comment": None}, {"comment": "x" * 200})
    try_refunds(case, "accepts", {"comment": ""})
    case.because("A comment with no limit can fill your database, or the next prompt.")
    try_refunds(case, "refuses", {"comment": "x" * 201}, {"comment": ["Hi"]})


@Refund.check
def refuses_the_unknown(case: Case) -> None:
    """An unknown reason or key is refused.

    A key that is silently dropped is an instruction that is silently ignored.

    Hint: Use `Literal[...]` for the reasons, and `ConfigDict(extra="forbid")` for the keys.
    """
    try_refunds(case, "refuses", {"reason": case.word("reason_")}, {case.word("pay_to_"): "me"})


@cache
def basket_model() -> Any:
    from pydantic import BaseModel, Field, model_validator

    class Line(BaseModel):
        sku: str
        quantity: int = Field(gt=0)

    class Basket(BaseModel):
        city: str
        lines: list[Line]

        @model_validator(mode="after")
        def not_empty(self) -> "Basket":
            if not self.lines:
                raise ValueError("the basket is empty")
            return self

    return Basket


def basket(case: Case, *quantities: int | str) -> Json:
    lines = [{"sku": case.word("SKU-"), "quantity": quantity} for quantity in quantities]
    return {"city": case.choice(CITIES), "lines": lines}


@lesson.exercise(
    hints=[
        "Call `shape.model_validate` in a `try`, and loop over `error.errors()`.",
        "Each problem has `loc`, a tuple, and `msg`. Some parts of `loc` are integers.",
        '`".".join(...)` of an empty tuple is `""`, so `or "arguments"` covers the last case.',
    ],
    takeaway="Where and why, for every problem at once: that is what makes one retry enough.",
)
def problems(answer: Any, arguments: Json) -> Any:
    return answer(basket_model(), arguments)


def expect_problems(case: Case, arguments: Json, *expected: str) -> None:
    given = f"a Basket(city, lines), each line with a sku and a quantity above 0\n{arguments}"
    expect(case.observe(given, arguments=arguments), expected)


@problems.essential
def names_the_field(case: Case) -> None:
    """A problem is given as its field and its message, and valid arguments have none.

    The model needs to know what to change, and why.

    Hint: Catch `ValidationError`. Each item of `error.errors()` has `loc` and `msg`.
    """
    expect_problems(case, basket(case, 1))
    expect_problems(case, basket(case, 1) | {"city": 7}, "city: Input should be a valid string")


@problems.check
def lists_every_path(case: Case) -> None:
    """Every problem is listed, with its whole path.

    Told of one problem at a time, the model needs one paid step for each.

    Hint: `loc` is a tuple that can hold numbers, so turn each part into a string before you join
    them.
    """
    quantities = [1] * case.randint(1, 2) + [-1]
    nested = f"lines.{len(quantities) - 1}.quantity: Input should be greater than 0"
    arguments = {"lines": basket(case, *quantities)["lines"]}
    expect_problems(case, arguments, "city: Field required", nested)
    arguments = {"city": "Oslo", "lines": [{"quantity": 0}]}
    in_order = ["lines.0.sku: Field required", "lines.0.quantity: Input should be greater than 0"]
    expect_problems(case, arguments, *in_order)
    many = [f"lines.{n}.quantity: Input should be greater than 0" for n in range(12)]
    expect_problems(case, basket(case, *[0] * 12), *many)
    case.because("Empty arguments need validating too, and two fields can have the same problem.")
    expect_problems(case, {}, "city: Field required", "lines: Field required")
    case.because('The class decides what is valid, and this one reads "2" as 2.')
    expect_problems(case, basket(case, "2"))


@problems.check
def covers_the_whole_object(case: Case) -> None:
    """A problem with the whole object has the path `arguments`.

    Rules that span several fields have no field of their own.

    Hint: Then `loc` is empty, and so is the joined text. Use `or "arguments"`.
    """
    expect_problems(case, basket(case), "arguments: Value error, the basket is empty")


@lesson.exercise(
    hints=[
        "Look at the status first. Then work out what is left, with `round(..., 2)`.",
        "Return `None` in one place only, under a test of everything that must be true.",
        '`isinstance(True, int)` is true, so use `type(amount)`. `f"{left:.2f}"` gives two decimals.',
    ],
    takeaway="Say what you allow, and the values that you never thought of are refused too.",
)
def refund_problem(answer: Any, amount: Any, order: Json) -> Any:
    return answer(amount, order)


def try_amount(case: Case, amount: Any, mention: str | None, **order: Any) -> None:
    """`mention` is what the refusal must contain, or None when there must be no refusal."""
    order = {"status": "delivered", "paid": 189.0, "refunded": 0.0} | order
    said = case.observe(f"amount={amount!r}, order={order}", amount=amount, order=order)
    if mention is None:
        expect(said, None)
    else:
        wanted = (
            f'a sentence that contains "{mention}"' if mention else "a sentence that refuses it"
        )
        whole = rf"(?<!\d){re.escape(mention)}(?!\d)"  # 110.25 and 10.250 are not 10.25.
        require(isinstance(said, str) and said and re.search(whole, said), wanted, said)


@refund_problem.essential
def allows_only_what_was_paid(case: Case) -> None:
    """A refund up to the price goes ahead, and one above it does not.

    No schema knows what this customer paid.

    Hint: The whole price itself is allowed, so compare with `<=`.
    """
    paid = float(case.randint(20, 400))
    for amount in (0.01, 5, 12.5, paid):
        try_amount(case, amount, None, paid=paid)
    try_amount(case, paid + 0.01, "", paid=paid)


@refund_problem.check
def counts_earlier_refunds(case: Case) -> None:
    """Earlier refunds count, to the cent, and the refusal says what is left.

    Otherwise the same order can be refunded again and again.

    Hint: Work out `round(paid - refunded, 2)` first, and write it with `:.2f`.
    """
    refunded = float(case.randint(100, 180))
    try_amount(case, 100, f"{189 - refunded:.2f}", refunded=refunded)
    try_amount(case, 0.2, None, paid=0.3, refunded=0.1)
    try_amount(case, 0.01, "0.00", refunded=189.0)
    try_amount(case, 10.26, "10.25", paid=20.5, refunded=10.25)
    try_amount(case, 10.25, None, paid=20.5, refunded=10.25)
    case.because("Every number above 0 may go ahead, up to what is left and no further.")
    for amount in (0.001, 1, 1.0):
        try_amount(case, amount, None)
    try_amount(case, 10.002, "10.00", paid=10.004)


@refund_problem.check
def looks_at_the_status(case: Case) -> None:
    """An order that is not delivered is refused, with its status.

    The model can then tell the customer why, and what to do instead.

    Hint: Test `!= "delivered"` before anything else, and put the status in the sentence.
    """
    for status in ("shipped", "undelivered", "delivered to the wrong door", case.word("held_")):
        try_amount(case, 5, status, status=status)


@refund_problem.check
def refuses_odd_amounts(case: Case) -> None:
    """Zero, negatives, `NaN`, infinity, strings and `True` are refused.

    All of them can come out of `json.loads`.

    Hint: Test for what you allow: `type(amount) in (int, float) and 0 < amount <= left`.
    """
    for amount in (0, -case.randint(1, 99), nan, inf, "5", True, None):
        try_amount(case, amount, "")


@lesson.exercise(
    hints=[
        "It is lesson 02's loop with `range(attempts)`, and validation in place of running a tool.",
        "On a `ValidationError`, append the model's turn, then a `tool_result` with `is_error`.",
        "The result's text can be made from `error.errors()`: each problem's `loc` and `msg`.",
    ],
    takeaway="An error result lets the model try again, and the limit stops it from trying for ever.",
)
def extract(answer: Any, text: str, turns: list[Json], attempts: int) -> Json:
    from labkit.clients import anthropic_client

    mock = scripted(turns)
    value = answer(anthropic_client(mock), text, basket_model(), attempts)
    return {
        "kind": type(value).__name__,
        "value": value,
        "requests": mock.requests,
        "results": results_sent(mock),
    }


def recording(arguments: Json, **turn: str) -> Json:
    return {"calls": [["record", arguments]], **turn}


@extract.essential
def returns_the_instance(case: Case) -> None:
    """It sends the text and the tool, and returns valid arguments as an instance of the class.

    The caller can then rely on every field without looking.

    Hint: Find the call by its block's `type`, and return what `shape.model_validate` gives you.
    """
    good, text = basket(case, 2), f"Basket {case.word()}, please."
    turns = [recording(good, text="Noting that.")]
    seen = case.observe("a reply of text and a valid call", text=text, turns=turns, attempts=3)
    expect(seen["kind"], "Basket", "the type that you returned")
    expect(seen["value"], good)
    expect(len(seen["requests"]), 1, "the number of requests")
    (request,) = seen["requests"]
    expect(text_of(request["messages"][0]["content"]), text, "the first message")
    offered = {
        t["name"]: list(t["input_schema"].get("properties", {})) for t in request.get("tools", [])
    }
    expect(offered, {"record": ["city", "lines"]}, "the tools offered, and their parameters")
    expect(request["tools"][0]["input_schema"], basket_model().model_json_schema(), "the schema")
    expect_model(case, request, CLAUDE)


@extract.check
def explains_and_retries(case: Case) -> None:
    """Invalid arguments get an error result that names each bad field, and another try.

    Asked again with no reason given, a model tends to make the same mistake.

    Hint: Append the model's turn, then an error result that lists every problem, with its field.
    """
    good = basket(case, 2)
    lines = [*basket(case, *[-2] * 5)["lines"], {"quantity": 1}]
    turns = [recording({"lines": lines}), recording(good)]
    given = "a call with no city, five bad quantities and a missing sku; then a valid call"
    given += "; attempts=2"
    seen = case.observe(given, text="Two, please.", turns=turns, attempts=2)
    expect(
        [result["is_error"] for result in seen["results"]], [True], "is_error of each result sent"
    )
    why = seen["results"][0]["content"]
    named = all(field in why for field in ("city", "quantity", "sku"))
    require(named, "an error that names city, quantity and sku", why)
    expect(seen["value"], good, "what you returned")
    case.because("A validator's own error holds an exception object, which JSON cannot hold.")
    turns = [recording(basket(case)), recording(basket(case, 0)), recording(good)]
    given = "an empty basket, which a validator refuses; a bad quantity; then a valid call"
    text = "Some small talk. " * 300 + "Two, please."
    seen = case.observe(f"a long text; {given}", text=text, turns=turns, attempts=3)
    expect(seen["value"], good, "what you returned")
    expect(len(seen["results"]), 2, "how many results your last request holds")
    case.because("The API remembers nothing, so each request needs the text and the tool.")
    for request in seen["requests"]:
        expect(text_of(request["messages"][0]["content"]), text, "the first message")
        expect([tool["name"] for tool in request.get("tools", [])], ["record"], "the tools offered")
    case.because("Empty arguments get another try too, and validation may convert a value.")
    turns = [recording({}), recording(good | {"lines": [good["lines"][0] | {"quantity": "2"}]})]
    given = 'a call with no arguments; then a valid call, whose quantity is "2"'
    seen = case.observe(given, text="Two, please.", turns=turns, attempts=2)
    expect(seen["value"], good, "what you returned")


@extract.check
def gives_up_in_time(case: Case) -> None:
    """After `attempts` requests it returns `None`.

    If the text lacks a value, no number of retries will find it.

    Hint: `for _ in range(attempts)` makes exactly that many requests.
    """
    for attempts in (1, 4):
        given = f"a model that never gets it right; attempts={attempts}"
        turns = [recording(basket(case, 0))]
        seen = case.observe(given, text="None.", turns=turns, attempts=attempts)
        got = {"requests": len(seen["requests"]), "returned": seen["value"]}
        expect(got, {"requests": attempts, "returned": None})


@extract.check
def heeds_the_stop_reason(case: Case) -> None:
    """A reply that did not stop for a call gives `None` at once.

    A basket that was cut off after its first line is valid, and wrong.

    Hint: Test `reply.stop_reason` before you look for a call.
    """
    for given, turn in (
        ("a valid-looking call, cut off at max_tokens", recording(basket(case, 1), stop="length")),
        ("a valid-looking call in a refusal", recording(basket(case, 1), stop="refusal")),
        ("a pause_turn", {"stop": "pause", "text": "Working."}),
        ("a reply with no call", {"text": "Which city?"}),
    ):
        seen = case.observe(given, text="Three things.", turns=[turn], attempts=3)
        got = {"requests": len(seen["requests"]), "returned": seen["value"]}
        expect(got, {"requests": 1, "returned": None})


@lesson.exercise(
    hints=[
        "Make it recursive: `make_strict` calls itself on each schema in the four places.",
        "Start from `dict(schema)` and build new dicts and lists, so that the original is untouched.",
        'Wrap an optional property as `{"anyOf": [inner, {"type": "null"}]}`. That also works for '
        "an `enum` and for a `$ref`.",
        "Decide what was optional from the original `required`, which may be missing.",
    ],
    takeaway="A schema is a tree, and strict mode's rules apply at every branch.",
)
def make_strict(answer: Any, schema: Json, samples: list[Json]) -> Json:
    strict = answer(schema)
    api = refusal({"type": "function", "name": "f", "strict": True, "parameters": strict}, "openai")
    judged = verdicts(strict if api == "accepted" else False, samples)
    return {"api": api, "strict": strict, "original": schema, "verdicts": judged}


def record(*required: str, **properties: Json) -> Json:
    return {"type": "object", "properties": properties} | (
        {"required": list(required)} if required else {}
    )


TEXT = {"type": "string"}


def convert(case: Case, schema: Json, accepts: list[Json], refuses: list[Json]) -> Json:
    seen: Json = case.observe(json.dumps(schema), schema=schema, samples=accepts + refuses)
    require(isinstance(seen["strict"], dict), "a schema, as a dict", seen["strict"])
    expect(seen["api"], "accepted", "the API's answer to your schema")
    for sample, verdict in zip(accepts + refuses, seen["verdicts"], strict=True):
        wanted = "accepts" if sample in accepts else "refuses"
        expect(verdict, wanted, f"what your schema does with {json.dumps(sample)}")
    return seen


@make_strict.essential
def converts_a_flat_schema(case: Case) -> None:
    """A flat schema is accepted, and only its optional properties may be null.

    A required argument that may be null is no longer required in any useful sense.

    Hint: Read the old `required` before you replace it.
    """
    need, spare = case.word("need_"), case.word("spare_")
    good: list[Json] = [{need: "a", spare: None}, {need: "a", spare: "b"}]
    bad: list[Json] = [{need: None, spare: "b"}, {need: "a", spare: 1}]
    convert(case, record(need, **{need: TEXT, spare: TEXT}), good, bad)


@make_strict.check
def reaches_every_object(case: Case) -> None:
    """Every object is converted, also under `properties`, `items`, `anyOf` and `$defs`.

    One open object, however deep, and the whole request is refused.

    Hint: Call `make_strict` on the schemas in all four places, also when this schema has no
    `properties` itself. Set `additionalProperties` even if the schema has one already.
    """
    key = case.word("key_")
    inner, empty = record(**{key: TEXT}), {key: None}
    convert(case, record("box", box=inner), [{"box": empty}], [{"box": None}])
    convert(case, record("box", box={"type": "array", "items": inner}), [{"box": [empty]}], [])
    convert(case, record("box", box={"anyOf": [TEXT, inner]}), [{"box": empty}], [])
    pointing = record("box", box={"$ref": "#/$defs/Box"}) | {"$defs": {"Box": inner}}
    seen = convert(case, pointing, [{"box": empty}], [])
    expect(seen["strict"]["properties"]["box"].get("$ref"), "#/$defs/Box", "the `$ref` of box")
    rows = {"type": "array", "items": {"type": "array", "items": {"anyOf": [inner, TEXT]}}}
    convert(case, record(box=rows), [{"box": [[empty]]}, {"box": None}], [{"box": [None]}])
    case.because("Strict mode refuses an open object, also one that was opened on purpose.")
    for value in (True, TEXT):
        opened = record(key, **{key: TEXT}) | {"additionalProperties": value}
        convert(case, opened, [{key: "a"}], [])
    case.because("An object is any schema that has `properties`, whatever its `type` says.")
    nullable = inner | {"type": ["object", "null"]}
    convert(case, record("box", box=nullable), [{"box": empty}, {"box": None}], [{"box": {}}])
    case.because("An object whose `properties` is empty must be closed too.")
    convert(case, record(), [{}], [{key: "a"}])


@make_strict.check
def makes_anything_nullable(case: Case) -> None:
    """An optional `enum` or `$ref` may be null too, and keeps its rules and description.

    Adding "null" to `type` is not enough for an enum, and a reference has no `type`.

    Hint: Wrap the whole property: `{"anyOf": [inner, {"type": "null"}]}`.
    """
    about = f"Size {case.word()}"
    size = {"type": "string", "enum": ["S", "L"], "description": about}
    seen = convert(case, record(size=size), [{"size": None}, {"size": "S"}], [{"size": "XL"}])
    require(about in json.dumps(seen["strict"]), "a schema with the description", seen["strict"])
    pointing = record(box={"$ref": "#/$defs/Box"}) | {"$defs": {"Box": record("id", id=TEXT)}}
    convert(case, pointing, [{"box": None}, {"box": {"id": "a"}}], [{"box": "a"}])
    either = {"anyOf": [TEXT, {"type": "integer", "minimum": 1}]}
    convert(case, record(code=either), [{"code": None}, {"code": 2}], [{"code": 0}])
    convert(case, record(code={"type": ["string", "null"]}), [{"code": None}], [{"code": 1}])
    case.because("The exercise says to keep every other keyword.")
    full = size | {"title": "Size", "default": "S", "pattern": "^[A-Z]$"}
    seen = convert(case, record("size", size=full) | {"description": "Top"}, [], [])
    expect(seen["strict"]["properties"]["size"], full, "a required property")
    expect(seen["strict"].get("description"), "Top", "the object's own description")


@make_strict.check
def tells_names_from_keywords(case: Case) -> None:
    """Fields that are named `items` or `properties` are ordinary fields.

    The keys under `properties` are your own names, not keywords.

    Hint: Convert each *value* of `properties`, and never that dict itself.
    """
    schema = record("items", items=TEXT, properties=record(colour=TEXT))
    samples: list[Json] = [{"items": "a", "properties": p} for p in (None, {"colour": None})]
    convert(case, schema, samples, [])


@make_strict.check
def leaves_the_original(case: Case) -> None:
    """The original schema is unchanged.

    You still need it, for validation and for other providers.

    Hint: Build new dicts and lists, or start with `copy.deepcopy`.
    """
    inner = record(**{case.word("key_"): TEXT})
    places = {
        "box": inner,
        "rows": {"type": "array", "items": inner},
        "one": {"anyOf": [inner, TEXT]},
        "size": {"type": "string", "enum": ["S", "L"]},
    }
    schema = record("box", **places, note=TEXT) | {"$defs": {"Box": inner}}
    expect(convert(case, schema, [], [])["original"], schema, "the original, afterwards")
