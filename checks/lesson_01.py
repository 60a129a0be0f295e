"""Checks and hints for 01_single_tool."""

import json
from itertools import product
from typing import Any

from labkit.checking import Case, Lesson, attempt, expect, require
from labkit.checking.helpers import (
    CITIES,
    expect_model,
    from_json,
    refusal,
    require_descriptions,
    results_sent,
    scripted,
    split_texts,
    text_of,
    tool_use,
    verdicts,
)
from labkit.messages import Json
from labkit.models import CLAUDE

lesson = Lesson("01_single_tool", imports=["anthropic", "openai", "jsonschema"])


@lesson.exercise(
    hints=[
        "Start from `GET_ORDER` in the lesson: `name`, `description` and `input_schema`.",
        'A fixed set of values is written `{"type": "string", "enum": [...]}`.',
        "`required` is a list of names. It stands beside `properties`, and holds only `sku`.",
    ],
    takeaway="The definition is all that the model knows of your tool, so it has to say everything.",
)
def stock_tool(answer: Any, samples: list[Json]) -> Json:
    api = refusal(answer, "anthropic")
    schema = answer["input_schema"] if api == "accepted" else False
    return {"api": api, "definition": answer, "verdicts": verdicts(schema, samples)}


def try_arguments(case: Case, expected: str, *samples: Json) -> None:
    for sample in samples:
        seen = case.observe(f"the arguments {json.dumps(sample)}", samples=[sample])
        expect(seen.get("api", "accepted"), "accepted", "the API's answer to your definition")
        expect(seen["verdicts"][0], expected, "what your schema does with them")


@stock_tool.essential
def is_accepted(case: Case) -> None:
    """Anthropic's API accepts it, as a tool named `check_stock` that takes a `sku`.

    One bad definition makes the API refuse the whole request.

    Hint: The dict has three keys: `name`, `description` and `input_schema`. The schema has `"type":
    "object"` and `properties`.
    """
    try_arguments(case, "accepts", {"sku": case.word("SKU-"), "warehouse": "north"})
    definition = case.observe("your definition", samples=[])["definition"]
    expect(definition["name"], "check_stock", "the name")
    expect(sorted(definition["input_schema"]["properties"]), ["sku", "warehouse"], "the properties")


@stock_tool.check
def needs_a_sku(case: Case) -> None:
    """`sku` is a string, and must be given.

    A model may leave out whatever the schema does not require.

    Hint: `"required": ["sku"]` stands beside `properties`. The type of `sku` is `"string"`.
    """
    try_arguments(
        case, "refuses", {"warehouse": "north"}, {"sku": case.randint(1, 99)}, {"sku": None}
    )


@stock_tool.check
def limits_the_warehouse(case: Case) -> None:
    """`warehouse` is north or south, or left out.

    Without a list of values, a model has to guess how yours are spelled.

    Hint: List the two values under `"enum"`, and keep `warehouse` out of `required`.
    """
    sku = {"sku": case.word("SKU-")}
    try_arguments(case, "accepts", sku | {"warehouse": "south"})
    others = ("east", "west", "North", "north-east", "", None, case.word())
    try_arguments(case, "refuses", *(sku | {"warehouse": other} for other in others))
    case.because("If it is required, the model must ask for a warehouse, or make one up.")
    try_arguments(case, "accepts", sku)


@stock_tool.check
def describes_everything(case: Case) -> None:
    """The tool and its parameters are described.

    Descriptions are how a model decides when to call a tool, and with what.

    Hint: Each property can have its own `"description"`, beside its `"type"`.
    """
    definition = case.observe("your definition", samples=[])["definition"]
    names = ["sku", "warehouse"]
    require_descriptions(definition.get("description"), definition["input_schema"], names)


@lesson.exercise(
    hints=[
        "There are two dicts, one inside the other: a message, whose `content` is a list of blocks.",
        "The block has `type`, `tool_use_id` and `content`. The id is `call.id`.",
        "`json.dumps` would put quotes around a string, so test `isinstance(value, str)` first.",
    ],
    takeaway="The id is the only thing that ties a result to its call.",
)
def result_message(answer: Any, call_id: str, value: Any) -> Any:
    return answer(tool_use(call_id), value)


def content_for(case: Case, value: Any) -> Any:
    message = case.observe(f"the value {value!r}", call_id=case.word("toolu_"), value=value)
    return message["content"][0]["content"]


@result_message.essential
def answers_the_call(case: Case) -> None:
    """It is a user message with one `tool_result` block, which repeats the call's id.

    The API refuses a history in which a call has no such result.

    Hint: Return `{"role": "user", "content": [block]}`. The block's `tool_use_id` is `call.id`.
    """
    call_id = case.word("toolu_")
    message = case.observe(f"a call with the id {call_id}", call_id=call_id, value="Done.")
    is_message = isinstance(message, dict) and isinstance(message.get("content"), list)
    require(is_message, "a dict with a `role`, and a list of blocks as its `content`", message)
    expect(message.get("role"), "user", "the role")
    blocks = [{key: b.get(key) for key in ("type", "tool_use_id")} for b in message["content"]]
    expect(blocks, [{"type": "tool_result", "tool_use_id": call_id}], "the blocks")


@result_message.check
def leaves_text_alone(case: Case) -> None:
    """A string is sent as it is.

    Encoding text as JSON only adds quotes and escapes for the model to read through.

    Hint: `json.dumps` puts quotation marks around a string. Test `isinstance(value, str)` first.
    """
    quoted = f'The "big" parcel is in {case.choice(CITIES)}.'
    for text in (quoted, " Two\nlines ", '{"a":1}', "", "A long report. " * 400):
        expect(text_of(content_for(case, text)), text, "the block's content")


@result_message.check
def sends_json(case: Case) -> None:
    """Any other value is sent as JSON text.

    The API refuses a dict or a number as content, and Python's `str` does not write JSON.

    Hint: Use `json.dumps` for everything that is not a string. `if value:` is false for `0`, `None`
    and `[]`.
    """
    order = {"id": case.randint(1000, 9999), "city": case.choice(CITIES), "paid": True}
    notes = [case.word(), "None of Al's", 'a 9" pan']
    for value in (order, notes, 0, 2.5, True, False, None, [], {}):
        expect(from_json(content_for(case, value)), value, "the content, read back as JSON")


@lesson.exercise(
    hints=[
        "`item.arguments` is a string. Parse it, then pass the dict on with `**`.",
        "The item that you return has three keys: `type`, `call_id` and `output`.",
        "Use `item.call_id`, not `item.id`, and make `output` with `json.dumps`.",
    ],
    takeaway="On OpenAI, both the arguments and the output travel as text.",
)
def answer_call(answer: Any, call_id: str, arguments: Json, value: Json) -> Json:
    from openai.types.responses import ResponseFunctionToolCall

    runs = []

    def forecast(city: Any = "left out", days: Any = "left out", hourly: Any = "left out") -> Json:
        runs.append({"city": city, "days": days, "hourly": hourly})
        return value

    item = ResponseFunctionToolCall(
        type="function_call",
        id="fc_01",
        call_id=call_id,
        name="forecast",
        arguments=json.dumps(arguments),
    )
    return {"item": answer(item, forecast), "runs": runs}


def try_forecast(case: Case, **changes: Json) -> tuple[Json, Json]:
    inputs: Json = {
        "call_id": case.word("call_"),
        "arguments": {"days": case.randint(2, 9), "hourly": True, "city": case.choice(CITIES)},
        "value": {"celsius": case.randint(-9, 30), "windy": False, "warning": None},
        **changes,
    }
    given = "call {call_id} to forecast(city, days, hourly), with the arguments {arguments}"
    return inputs, case.observe(given.format(**inputs), **inputs)


@answer_call.essential
def runs_the_function(case: Case) -> None:
    """The function runs once, with the arguments matched by name.

    The keys of a JSON object come in whatever order the model wrote them.

    Hint: `json.loads(item.arguments)` gives a dict, and `**` passes it by name.
    """
    inputs, seen = try_forecast(case)
    expect(seen["runs"], [inputs["arguments"]], "the calls that the function received")
    case.because('Values such as `0`, `false` and `""` are arguments too.')
    inputs, seen = try_forecast(case, arguments={"hourly": False, "city": "", "days": 0})
    expect(seen["runs"], [inputs["arguments"]], "the calls that the function received")


@answer_call.check
def quotes_the_call_id(case: Case) -> None:
    """It returns a `function_call_output` that repeats the `call_id`.

    The item's own `id` looks similar, but the API finds no call by it.

    Hint: The item has two ids. The one that you need is `item.call_id`.
    """
    inputs, seen = try_forecast(case)
    got = {key: seen["item"].get(key) for key in ("type", "call_id")}
    expect(got, {"type": "function_call_output", "call_id": inputs["call_id"]})


@answer_call.check
def outputs_json(case: Case) -> None:
    """The `output` is the function's result, as JSON text.

    The API takes only text there, and only `json.dumps` writes JSON.

    Hint: `str(value)` writes Python, with single quotes and `False`. Use `json.dumps`.
    """
    inputs, seen = try_forecast(case)
    expect(from_json(seen["item"].get("output")), inputs["value"], "the output, read back as JSON")
    case.because("An empty dict is a result too, and its JSON text is `{}`.")
    _, seen = try_forecast(case, value={})
    expect(from_json(seen["item"].get("output")), {}, "the output, read back as JSON")
    case.because("The function gets just what the model sent, even if that is `null` or nothing.")
    for arguments in ({"city": None}, dict[str, None]()):
        _, seen = try_forecast(case, arguments=arguments)
        received = dict.fromkeys(("city", "days", "hourly"), "left out") | arguments
        expect(seen["runs"], [received], "the calls that the function received")


@lesson.exercise(
    hints=[
        "`delivery_days` in the lesson has every part that you need.",
        'The types are `float` and `Literal["standard", "express"]`. Give `speed` a default.',
        "In the docstring, leave a blank line, write `Args:`, then indent `name: description` lines.",
    ],
    takeaway="With one source for the function and its definition, the two always agree.",
)
def shipping_cost(answer: Any, samples: list[Json], price_of: Json | None = None) -> Any:
    from labkit.tools import Tool

    if not isinstance(answer, Tool):
        answer(1.0, "standard")  # An untouched starter says so by raising.
        return {"kind": "a plain function"}
    return {
        "kind": "a tool",
        "description": answer.description,
        "schema": answer.schema,
        "verdicts": verdicts(answer.schema, samples),
        "price": price_of and answer(**price_of),
    }


def require_a_tool(case: Case) -> Json:
    seen: Json = case.observe("your `shipping_cost`", samples=[])
    expect(seen["kind"], "a tool")
    return seen


def expect_prices(case: Case, *weights: float) -> None:
    for weight, (speed, factor) in product(weights, (("standard", 1), ("express", 2))):
        parcel: Json = {"weight_kg": weight, "speed": speed}
        seen = case.observe(f"the arguments {parcel}", samples=[], price_of=parcel)
        expect(seen["price"], (4.0 + 2 * weight) * factor)


@shipping_cost.essential
def gives_the_price(case: Case) -> None:
    """It is a tool, and gives the right price.

    The model repeats whatever a tool returns, right or wrong.

    Hint: Put `@tool` above the function. Work out `4 + 2 * weight_kg` first, then double all of it
    for express.
    """
    require_a_tool(case)
    expect_prices(case, case.randint(1, 20) + 0.5, case.randint(21, 40))


@shipping_cost.check
def types_its_parameters(case: Case) -> None:
    """It needs a weight, which may have any decimals, and takes only the two speeds.

    Type hints are all that `@tool` has to build the schema from.

    Hint: Use `float` for the weight, with no default and no rounding. Use `Literal[...]` with the
    two speeds.
    """
    require_a_tool(case)
    try_arguments(
        case, "accepts", *({"weight_kg": 2.5, "speed": s} for s in ("standard", "express"))
    )
    try_arguments(case, "refuses", {"weight_kg": "2", "speed": "express"}, {"speed": "express"})
    try_arguments(case, "refuses", {"weight_kg": 2, "speed": "overnight"})
    case.because("The exercise says not to round. Round only when you show a price.")
    expect_prices(case, case.randint(1, 40) + 0.123456789, 0.001)


@shipping_cost.check
def defaults_to_standard(case: Case) -> None:
    """`speed` may be left out, and is then standard.

    A required parameter makes the model ask, or guess, when the customer did not say.

    Hint: A parameter with a default, `speed=...`, is optional in the schema too.
    """
    require_a_tool(case)
    parcel = {"weight_kg": case.randint(1, 40)}
    try_arguments(case, "accepts", parcel)
    seen = case.observe(f"the arguments {parcel}", samples=[], price_of=parcel)
    expect(seen["price"], 4.0 + 2 * parcel["weight_kg"])
    case.because("The model reads the default in the schema, and may send it as an argument.")
    default = seen["schema"]["properties"]["speed"].get("default")
    expect(default or "standard", "standard", "the default of `speed`")


@shipping_cost.check
def documents_its_parameters(case: Case) -> None:
    """The tool and its parameters are described.

    The docstring is the only place where the model can learn the units.

    Hint: Under `Args:` in the docstring, give each parameter an indented line, `name: description`.
    """
    seen = require_a_tool(case)
    require_descriptions(seen["description"], seen["schema"], ["weight_kg", "speed"])


@lesson.exercise(
    hints=[
        "Keep a `messages` list. Send it, then look at `reply.stop_reason`.",
        'On `"tool_use"`, append two messages: the assistant\'s `reply.content`, then your result.',
        'Find blocks by `block.type`, never by position: `"tool_use"` for the call, `"text"` for '
        "the answer.",
    ],
    takeaway="Ask, run, send everything back: an agent is this, repeated.",
)
def round_trip(answer: Any, question: str, turns: list[Json], value: Json) -> Json:
    from labkit.clients import anthropic_client

    mock, runs = scripted(turns), []

    def get_weather(city: str = "here", hourly: bool = True) -> Json:
        runs.append({"city": city, "hourly": hourly})
        return value

    client = anthropic_client(mock)
    split_texts(client)
    properties = {"city": {"type": "string"}, "hourly": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties}
    definition = {"name": "get_weather", "description": "Get the weather.", "input_schema": schema}
    return {
        "answer": answer(client, question, definition, get_weather),
        "runs": runs,
        "requests": mock.requests,
        "results": results_sent(mock),
    }


def try_a_call(case: Case, given: str, first: Json, last: Json) -> tuple[Json, Json]:
    city = case.choice(CITIES)
    inputs: Json = {
        "question": f"Weather in {city}?",
        "value": {"celsius": case.randint(-9, 30), "windy": True},
    }
    arguments = {"hourly": False, "city": city}
    turns = [first | {"calls": [["get_weather", arguments]]}, last]
    given += f"\nThe call is to get_weather(city, hourly), with the arguments {arguments}."
    seen = case.observe(given, turns=turns, **inputs)
    expect(seen["runs"], [arguments], "the calls that the function received")
    return inputs, seen


@round_trip.essential
def completes_the_trip(case: Case) -> None:
    """The tool runs, its result goes back, and the answer is returned.

    The model knows only what your second request tells it.

    Hint: After the call, append the model's turn and then your result to `messages`, and send that
    list.
    """
    text = f"Forecast {case.word()}: mild."
    inputs, seen = try_a_call(case, "a model that calls the tool, then answers", {}, {"text": text})
    sent = [from_json(result["content"]) for result in seen["results"]]
    expect(sent, [inputs["value"]], "the results in your last request")
    expect(seen["answer"], text, "what you returned")


@round_trip.check
def resends_everything(case: Case) -> None:
    """Both requests hold the question and offer the tool.

    The API remembers nothing from one request to the next.

    Hint: Write one small function that sends a request, and use it both times.
    """
    inputs, seen = try_a_call(case, "a model that calls the tool", {}, {"text": "Mild."})
    for number, request in enumerate(seen["requests"], start=1):
        first = text_of(request["messages"][0]["content"])
        expect(first, inputs["question"], f"the first message of request {number}")
        offered = [tool["name"] for tool in request.get("tools", [])]
        expect(offered, ["get_weather"], f"the tools in request {number}")
    for request in seen["requests"]:
        expect_model(case, request, CLAUDE)


@round_trip.check
def allows_a_direct_answer(case: Case) -> None:
    """A reply without a call is returned at once.

    A model does not have to use a tool that you offer.

    Hint: Look at `reply.stop_reason` before you look for a call.
    """
    text = f" Hello, {case.word('guest ')}!\n"
    given = "a model that answers without the tool"
    turn = {"thinking": "A greeting.", "text": text.replace(", ", ", | ")}
    seen = case.observe(f"{given}, in two text blocks", question="Hello", turns=[turn], value={})
    got = {"returned": seen["answer"], "requests": len(seen["requests"]), "runs": len(seen["runs"])}
    expect(got, {"returned": text, "requests": 1, "runs": 0})
    case.because("A call with no arguments is still a call, and an empty dict is still a result.")
    turns = [{"calls": [["get_weather", {}]]}, {"text": text}]
    given = "a call with no arguments, for which the function returns {}; then an answer"
    seen = case.observe(given, question="Weather?", turns=turns, value={})
    sent = [from_json(result["content"]) for result in seen["results"]]
    expect(sent, [{}], "the results in your last request")
    expect(seen["answer"], text, "what you returned")


@round_trip.check
def reads_blocks_by_type(case: Case) -> None:
    """Thinking and text before the call go back, and all the final text is returned.

    Real replies hold several blocks, and the one that you want is often not the first.

    Hint: Append `reply.content` as it is. Choose blocks by `block.type`, and join the texts with
    `""`.
    """
    word = case.word()
    first = {"thinking": "I need the forecast.", "text": "Let me look."}
    last = {"thinking": "That settles it.", "text": f"Forecast {word}: | very | very | mild.\n"}
    given = "a reply of thinking, text and a call; then one of thinking and four text blocks"
    _, seen = try_a_call(case, given, first, last)
    kinds = [block["type"] for block in seen["requests"][-1]["messages"][-2]["content"]]
    expect(kinds, ["thinking", "text", "tool_use"], "the blocks that you sent back")
    expect(seen["answer"], f"Forecast {word}: very very mild.\n", "what you returned")


@lesson.exercise(
    hints=[
        "Extend `add_up` from the lesson. A dict from `ast.Add`, `ast.Sub`, `ast.Mult`, `ast.Div` and "
        "`ast.Pow` to the functions in `operator` keeps it short.",
        "A minus in front is an `ast.UnaryOp` whose `op` is `ast.USub`. Its value is in `operand`.",
        "Have every branch set `value`, then test its type and size once, just before `return`.",
        "Parse and calculate inside one `try`. Turn `SyntaxError` and `ArithmeticError` (which "
        "covers zero division and overflow) into `ValueError`.",
    ],
    takeaway="An allow-list limits what input can do. Size limits control what it can cost.",
)
def calculate(answer: Any, expression: str) -> Any:
    return attempt(answer, expression)


def expect_values(case: Case, values: dict[str, Any]) -> None:
    for expression, value in values.items():
        got = case.observe(f"calculate({expression!r})", expression=expression)
        expect(got, value if isinstance(value, str) else float(value))


def expect_refusals(case: Case, *expressions: str) -> None:
    expect_values(case, dict.fromkeys(expressions, "raises ValueError"))


@calculate.essential
def does_arithmetic(case: Case) -> None:
    """It adds, subtracts, multiplies and divides, with brackets.

    A calculator that refuses ordinary arithmetic is safe, but useless.

    Hint: For an `ast.BinOp`, work out `left` and `right` with the same function, then apply `op`.
    Do not round.
    """
    a, b, c = (case.randint(2, 99) for _ in range(3))
    sums = {f"{a} + {b} * {c}": a + b * c, f"({a} - {b}.5) / {c}": (a - b - 0.5) / c, f"{a}": a}
    expect_values(case, sums | {f"{a} - {b} - {c}": a - b - c, f"0 / {a}": 0})
    case.because("The value must be Python's own. If you round it, a small one becomes 0.")
    expect_values(case, {f"{a} / 3e14": a / 3e14, "1 / 3": 1 / 3})


@calculate.check
def does_powers_and_signs(case: Case) -> None:
    """It handles `**` and a minus sign in front.

    They are ordinary arithmetic too, up to and including the limits.

    Hint: `-2` is an `ast.UnaryOp`. The limits themselves, 100 and `1e15`, are allowed.
    """
    a, b = case.randint(2, 9), case.randint(2, 5)
    expect_values(case, {f"{a} ** {b}": a**b, f"-{a} * -({b} + 1)": a * (b + 1), "2 ** -2": 0.25})
    expect_values(case, {"1 ** 100": 1, "1 ** -100": 1, "10 ** 15": 1e15, "-1e15": -1e15})
    expect_values(case, {"-2 ** 2": -4, "2 ** 3 ** 2": 512, "9 ** 0.5": 3, "(-2) ** 3": -8})
    expect_values(case, {f"--{a}": a, "200 * 300": 60000, "200 ** 2": 40000, "(-2) ** 2.0": 4})


@calculate.check
def refuses_code(case: Case) -> None:
    """Anything but arithmetic is refused.

    The expression comes from the model, and so from anyone who can talk to it.

    Hint: Name the kinds of node that you accept, and raise for all others. `isinstance(True, int)`
    is true, so use `type`.
    """
    word = case.word()
    expect_refusals(case, f"len('{word}')", word, "(1).real", "'ab' * 3", "[1, 2][0]")
    expect_refusals(case, "True + 1", "...", "1 << 4", "~5", "7 % 2", "7 // 2", "1 < 2")
    expect_refusals(case, "True", "None", "'5'", "not 0", "1 and 2", "1, 2", "2j", "1; 2")
    expect_refusals(case, "-True", "2 * False", "2 ^ 3", "1 if 1 else 2", "abs(-1)")


@calculate.check
def refuses_broken_sums(case: Case) -> None:
    """An expression that has no answer raises `ValueError`.

    The caller can then catch one kind of exception, and tell the model what went wrong.

    Hint: Catch `SyntaxError` and `ZeroDivisionError`. A power can also give a `complex` number,
    with no error.
    """
    a = case.randint(2, 99)
    expect_refusals(case, f"{a} +", "", f"{a} / (3 - 3)", f"(-{a}) ** 0.5", "0 ** -1")
    expect_refusals(case, "1.5 / 0", "((-1) ** 0.5) * 0")


@calculate.check
def refuses_huge_numbers(case: Case) -> None:
    """Large exponents and large values are refused, even on the way.

    Seven characters, 9**9**9, are enough to freeze a server.

    Hint: Test `abs` of the exponent before the power, and `abs` of every value that a step returns.
    """
    big = case.randint(101, 999)
    expect_refusals(case, f"1 ** {big}", f"1 ** -{big}", "9 ** 9999", "-(10 ** 8) * 10 ** 8")
    expect_refusals(case, "10 ** 20 / 10 ** 19", "1e999", "1e15 ** 99", "1e16 * 0")
    expect_refusals(case, "1 ** 101", "1 ** -101", "1 ** 100.5", "1 ** (50 + 51)")
    expect_refusals(case, "10 ** 15 + 1", "0 - 10 ** 15 - 1", "(0 - 9e14 - 9e14) / 9")
