"""Checks and hints for 02_agentic_loop."""

import json
import sqlite3
from contextlib import closing
from operator import itemgetter
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import (
    CITIES,
    expect_model,
    from_json,
    results_sent,
    scripted,
    split_texts,
    text_of,
)
from labkit.messages import Json
from labkit.models import CLAUDE, GPT

lesson = Lesson("02_agentic_loop", imports=["anthropic", "openai", "labkit.tools"])


@lesson.exercise(
    hints=[
        "Only four of the eight reasons in the lesson's table let the loop go on or succeed.",
        'Put those four in a dict, and give `.get` the default `"stop"`.',
    ],
    takeaway="List what may go ahead, and let everything else stop.",
)
def next_move(answer: Any, reason: str | None) -> Any:
    return answer(reason)


def expect_move(case: Case, move: str, *reasons: str | None) -> None:
    for reason in reasons:
        expect(case.observe(f"the stop reason {reason!r}", reason=reason), move)


@next_move.essential
def runs_or_answers(case: Case) -> None:
    """A request for tools runs them, and a finished reply is the answer.

    These are the two ordinary ways for a turn to end.

    Hint: Two reasons mean that the model has finished: `end_turn` and `stop_sequence`.
    """
    expect_move(case, "run", "tool_use")
    expect_move(case, "answer", "end_turn", "stop_sequence")


@next_move.check
def resends_a_pause(case: Case) -> None:
    """A paused turn is sent again.

    The model has not finished, and it is waiting for nothing from you.

    Hint: `pause_turn` needs its own case.
    """
    expect_move(case, "resend", "pause_turn")


@next_move.check
def stops_on_trouble(case: Case) -> None:
    """A reply that was cut off, refused or malformed stops the loop.

    Its text is not an answer, and its calls may be half written.

    Hint: List only the reasons that may go on. `max_tokens` is not one of them.
    """
    expect_move(case, "stop", "max_tokens", "model_context_window_exceeded")
    expect_move(case, "stop", "refusal", "schema_enforcement_failed")


@next_move.check
def stops_on_the_unknown(case: Case) -> None:
    """A reason that you do not know stops the loop.

    Providers add reasons, and a stream that breaks off has none at all.

    Hint: Make `"stop"` the answer for everything that you did not list, as `dict.get` can.
    """
    expect_move(case, "stop", case.word("reason_"), None)
    expect_move(case, "stop", "", "tool_use_failed", "end_turn_early", "pause", "pause_turn_failed")


@lesson.exercise(
    hints=[
        "Start by forcing `limit` between 1 and 10, with `min` and `max`.",
        "The query ends `WHERE status = ? ORDER BY id DESC LIMIT ?`.",
        "Fetch `limit + 1` rows, and return the first `limit`. If the extra one came, there is more.",
    ],
    takeaway="The tool decides how much a result may hold, and it tells the model what was left out.",
)
def recent_orders(answer: Any, rows: list[list[Any]], status: str, limit: int) -> Any:
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        db.execute("CREATE TABLE orders (id INTEGER, customer_id INTEGER, item TEXT, status TEXT)")
        db.executemany("INSERT INTO orders VALUES (?, 1, ?, ?)", rows)
        return answer(db, status, limit)


def try_orders(case: Case, matching: int, limit: int) -> tuple[Any, list[Json]]:
    """The learner's result, and all the matching orders, newest first."""
    status, other = case.sample(["packing", "shipped", "delivered"], 2)
    status = status if matching else "at the neighbour's"
    ids = case.sample(range(1000, 9999), matching + 3)
    rows = [[n, case.word("item "), status if n in ids[3:] else other] for n in ids]
    given = f"{matching} orders that are {status} and 3 that are not; limit={limit}"
    wanted = [{"id": n, "item": item} for n, item, s in sorted(rows, reverse=True) if s == status]
    return case.observe(given, rows=rows, status=status, limit=limit), wanted


@recent_orders.essential
def lists_the_newest_first(case: Case) -> None:
    """It lists the matching orders, newest first, each with its id and item.

    The model needs these two fields, and would pay for any others at each later step.

    Hint: Use `WHERE status = ?` (not `LIKE`) and `ORDER BY id DESC`, and make a dict from each row.
    """
    for matching in (5, 0):
        result, wanted = try_orders(case, matching, limit=8)
        expect(result["orders"], wanted, "the orders")
    case.because("A status is a value to compare exactly, and not a pattern or a piece of SQL.")
    rows = [[1, "mug", "packing"], [2, "tent", "Packing"], [3, "lamp", "packing Al's"]]
    matches = {"packing": [1], "Packing": [2], "packing Al's": [3]}
    for status in (*matches, "packing ", "", "pack%", "packin_", "' OR ''='"):
        given = f"status={status!r}, and these rows of id, item and status: {rows}"
        result = case.observe(given, rows=rows, status=status, limit=5)
        expect([order["id"] for order in result["orders"]], matches.get(status, []), "the ids")


@recent_orders.check
def keeps_to_the_limit(case: Case) -> None:
    """It keeps to `limit`, which counts as at least 1 and at most 10.

    The model chooses `limit`, so the tool needs bounds of its own.

    Hint: `max(1, min(limit, 10))` keeps a number between 1 and 10.
    """
    for limit, count in (
        (3, 3),
        (1, 1),
        (10, 10),
        (11, 10),
        (case.randint(12, 500), 10),
        (0, 1),
        (-5, 1),
    ):
        result, wanted = try_orders(case, 14, limit)
        expect(
            [order["id"] for order in result["orders"]], [o["id"] for o in wanted[:count]], "ids"
        )


@recent_orders.check
def says_when_there_is_more(case: Case) -> None:
    """`more` is true exactly when an order was left out.

    Without it, the model tells the customer that a partial list is complete.

    Hint: Fetch one row more than you return, and compare with the limit *after* you have bounded
    it.
    """
    n = case.randint(2, 8)
    usual = [(n + 1, n, True), (n, n, False), (1, n, False), (0, n, False)]
    at_the_bounds = [(11, 50, True), (10, 50, False), (1, 0, False), (2, 0, True), (1, -5, False)]
    for matching, limit, more in usual + at_the_bounds:
        expect(try_orders(case, matching, limit)[0]["more"], more, "more")


@lesson.exercise(
    hints=[
        "Start from `run_call` in the lesson, and add one step before the others: parsing.",
        '`arguments.strip() or "{}"` deals with empty text. After parsing, check for a dict.',
        "Give parsing, `inspect.signature(...).bind(...)` and the call itself a `try` each.",
    ],
    takeaway="Whatever the model sends and whatever the tool does, there is a result to send back.",
)
def dispatch(answer: Any, name: str, arguments: str, message: str = "") -> Json:
    from labkit.tools import ToolError

    def price(sku: str, quantity: int = 1) -> Json:
        return {"sku": sku, "total": 9 * quantity, "in_stock": True}

    def opening_hours() -> list[int]:
        return [9, 17]

    def cancel(problem: str) -> set[int]:
        if problem == "returns a set":
            return {1}
        if problem == "JSONDecodeError":
            raise json.JSONDecodeError(message, "", 0)
        kinds = (ToolError, TypeError, ValueError, KeyError, OSError, Exception)
        raise next(kind for kind in kinds if kind.__name__ == problem)(message)

    def echo(value: Any) -> Any:
        return value

    tools = {"price": price, "opening_hours": opening_hours, "cancel": cancel, "echo": echo}
    return {"pair": answer(name, arguments, tools)}


def try_dispatch(case: Case, name: str, arguments: str, fails: bool, message: str = "") -> str:
    given = f"a call to {name} with {arguments!r}"
    given += f"; the tool raises that, saying {message!r}" if message else ""
    given += (
        "\nThe tools are price(sku, quantity=1), opening_hours(), cancel(problem) and echo(value)."
    )
    pair = case.observe(given, name=name, arguments=arguments, message=message)["pair"]
    is_pair = isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str)
    require(is_pair, "a pair: some text, then True or False", pair)
    require(pair[1] is fails, f"a pair whose second part is {fails}", tuple(pair))
    return str(pair[0])


@dispatch.essential
def runs_a_good_call(case: Case) -> None:
    """A good call gives the tool's value as JSON text.

    The model reads text, and it should not be told that a success was an error.

    Hint: Return `json.dumps(value), False`, also when the value is `None` or `0`.
    """
    sku, quantity = case.word("SKU-"), case.randint(2, 9)
    text = try_dispatch(case, "price", json.dumps({"quantity": quantity, "sku": sku}), False)
    expect(from_json(text), {"sku": sku, "total": 9 * quantity, "in_stock": True})
    text = try_dispatch(case, "price", json.dumps({"sku": sku}), False)
    expect(from_json(text), {"sku": sku, "total": 9, "in_stock": True})
    values: list[Any] = [None, 0, False, [], [" Al's  Mug "]]
    for value in values:
        text = try_dispatch(case, "echo", json.dumps({"value": value}), False)
        expect(from_json(text), value, "the text, read back as JSON")


@dispatch.check
def takes_empty_arguments(case: Case) -> None:
    """Empty text means no arguments.

    Some servers send that for a tool with no parameters.

    Hint: `json.loads("")` raises. Strip the text, and use `"{}"` if nothing is left.
    """
    for empty in ("{}", "", "  "):
        expect(from_json(try_dispatch(case, "opening_hours", empty, False)), [9, 17])


@dispatch.check
def lists_the_real_tools(case: Case) -> None:
    """An unknown tool gives an error that lists the real ones.

    With the list in front of it, the model can correct itself in one step.

    Hint: Test `name not in tools` first. `", ".join(tools)` lists their names.
    """
    for name in (case.word("track_"), "print", "", "PRICE", "pri"):
        text = try_dispatch(case, name, "{}", True)
        listed = all(real in text for real in ("price", "opening_hours", "cancel", "echo"))
        require(listed, "an error that names price, opening_hours, cancel and echo", text)


@dispatch.check
def explains_bad_arguments(case: Case) -> None:
    """Broken, missing and unexpected arguments give an error that says what is wrong.

    A model that is told only "error" tends to send the same call again.

    Hint: After parsing, test for a dict. The `TypeError` of `inspect.signature(f).bind(...)` names
    the argument.
    """
    for broken in ('{"sku": "MU', "null", '["MUG-7"]', "[]", "0", '""'):
        text = try_dispatch(case, "price" if "MU" in broken else "opening_hours", broken, True)
        require("json" in text.lower(), 'an error that contains "JSON"', text)
    extra = case.word("colour_")
    for arguments, name in (({"quantity": 2}, "sku"), ({"sku": "MUG-7", extra: 1}, extra)):
        text = try_dispatch(case, "price", json.dumps(arguments), True)
        require(name in text, f"an error that names {name}", text)


@dispatch.check
def passes_on_only_tool_errors(case: Case) -> None:
    """The message of a `ToolError` reaches the model, and that of any other exception does not.

    Unexpected errors hold paths and passwords, and the model may repeat what it reads.

    Hint: Give the call and `json.dumps` a `try` of their own. Catch `ToolError` first, then
    `Exception`.
    """
    message = f"Order {case.randint(1000, 9999)} has already shipped."
    text = try_dispatch(case, "cancel", '{"problem": "ToolError"}', True, message)
    require(message in text, "an error that contains the message", text)
    for kind in ("OSError", "TypeError", "ValueError", "KeyError", "JSONDecodeError", "Exception"):
        secret = case.word("password=")
        text = try_dispatch(case, "cancel", json.dumps({"problem": kind}), True, secret)
        require(secret not in text, "an error without the exception's message", text)
    text = try_dispatch(case, "cancel", '{"problem": "returns a set"}', True)
    require("serializable" not in text, "an error without the exception's message", text)


def watch_loop(answer: Any, provider: str, turns: list[Json], max_steps: int, ending: str) -> Json:
    from labkit.clients import anthropic_client, openai_client

    mock, runs = scripted(turns), []

    def run_tool(name: str, arguments: Json) -> str:
        runs.append([name, arguments])
        return f"Result {len(runs)}{ending}"

    named: list[Json] = [
        {"name": f"get_{what}", "description": f"Get the {what} in a city."}
        for what in ("weather", "time")
    ]
    properties = {"city": {"type": "string"}, "exact": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties}
    client, definitions = (
        (anthropic_client(mock), [one | {"input_schema": schema} for one in named])
        if provider == "anthropic"
        else (
            openai_client(mock),
            [{"type": "function", **one, "parameters": schema} for one in named],
        )
    )
    if provider == "anthropic":
        split_texts(client)
    return {
        "returned": answer(client, "Where is it warm?", definitions, run_tool, max_steps),
        "runs": runs,
        "requests": len(mock.requests),
        "offers": sum(len(request.get("tools") or []) == len(named) for request in mock.requests),
        "results": [result["content"] for result in results_sent(mock)],
        "answers": [
            one["content"] for one in sorted(results_sent(mock), key=itemgetter("call_id"))
        ],
        "last": mock.requests[-1] if mock.requests else {},
    }


@lesson.exercise(
    hints=[
        "Count the steps with `for step in range(1, max_steps + 1)`. Each step is one request.",
        "Append the model's turn at once. Then deal with the finished, paused and bad reasons.",
        "What is left is `tool_use`. If `step == max_steps`, leave the loop before running anything.",
    ],
    takeaway="This loop always ends, and it never acts on a turn that the model did not finish.",
)
def claude_loop(answer: Any, turns: list[Json], max_steps: int = 8, ending: str = "") -> Json:
    return watch_loop(answer, "anthropic", turns, max_steps, ending)


@lesson.exercise(
    hints=[
        "Lesson 01 shows one trip on Responses. The history is a flat list of items.",
        "`history += response.output` keeps every item. Then append one output for each call.",
        "Test in this order: the status, whether there are calls, whether this is the last step.",
    ],
    takeaway="The loop is the same on every provider. Only the names of the fields differ.",
)
def gpt_loop(answer: Any, turns: list[Json], max_steps: int = 8, ending: str = "") -> Json:
    return watch_loop(answer, "openai", turns, max_steps, ending)


def weather_calls(case: Case, count: int) -> list[list[Any]]:
    return [["get_weather", {"city": city, "exact": False}] for city in case.sample(CITIES, count)]


@claude_loop.essential
@gpt_loop.essential
def takes_several_steps(case: Case) -> None:
    """It loops until the model answers, and sends the whole history each time.

    A model that loses an earlier result asks for it again, or makes it up.

    Hint: Make the history once, before the loop, and only append to it.
    """
    calls, text = weather_calls(case, 6), f"Answer {case.word()}."
    turns = [*({"calls": [one]} for one in calls), {"text": text}]
    seen = case.observe("a model that makes six calls, one a turn, then answers", turns=turns)
    expect(seen["runs"], calls, "the calls that run_tool received")
    results = [f"Result {number}" for number in range(1, 7)]
    expect(seen["results"], results, "the results in your last request")
    expect(seen["offers"], 7, "how many of your requests offered all the tools")
    expect(seen["returned"], text, "what you returned")
    history = seen["last"].get("messages") or seen["last"]["input"]
    expect(text_of(history[0]["content"]), "Where is it warm?", "the first message")
    expect_model(case, seen["last"], CLAUDE if "messages" in seen["last"] else GPT)


@claude_loop.check
@gpt_loop.check
def handles_a_busy_turn(case: Case) -> None:
    """A turn with thinking, text and two calls goes back whole, with both results.

    The API refuses an unanswered call, and the model needs its own thinking to carry on.

    Hint: Keep everything that the model sent, and make one result for each call, with that call's
    id.
    """
    calls = [*weather_calls(case, 1), ["get_time", {}]]
    text = f" Answer {case.word()}.\n"
    first = {"thinking": "Two things to find.", "text": "Let me look.", "calls": calls}
    turns = [first, {"thinking": "That settles it.", "text": text}]
    given = "a turn of thinking, text and two calls; then an answer"
    seen = case.observe(given, turns=turns, ending="\n")
    expect(seen["runs"], calls, "the calls that run_tool received")
    expect(seen["answers"], ["Result 1\n", "Result 2\n"], "the result of each call, in call order")
    sent = json.dumps(seen["last"].get("messages") or seen["last"].get("input"))
    whole = "Let me look." in sent and ('"thinking"' in sent or '"reasoning"' in sent)
    require(whole, "a history that holds the model's thinking and text", json.loads(sent))
    expect(seen["returned"], text, "what you returned")
    case.because("Every call runs, even if it looks like an earlier one.")
    turns = [{"calls": calls[:1] * 2}, {"thinking": "There is nothing to add."}]
    seen = case.observe(
        "two calls that look alike; then a finished reply with no text", turns=turns
    )
    expect(seen["runs"], calls[:1] * 2, "the calls that run_tool received")
    case.because(
        'A finished reply with no text gives "". `None` says that the model did not finish.'
    )
    expect(seen["returned"], "", "what you returned")


@claude_loop.check
@gpt_loop.check
def keeps_to_the_step_limit(case: Case) -> None:
    """It makes at most `max_steps` requests, and does not run the calls of the last.

    A stuck model would spend your money for ever, and a result that it never sees is wasted.

    Hint: Count requests. On the last step, look for an answer first, and leave before you run any
    call.
    """
    steps, asks = case.randint(3, 5), {"calls": weather_calls(case, 1)}
    given = f"a model that never stops calling; max_steps={steps}"
    seen = case.observe(given, turns=[asks], max_steps=steps)
    got = {
        "requests": seen["requests"],
        "tool runs": len(seen["runs"]),
        "returned": seen["returned"],
    }
    expect(got, {"requests": steps, "tool runs": steps - 1, "returned": None})
    given = "a model that answers in its second turn; max_steps=2"
    seen = case.observe(given, turns=[asks, {"text": "Just in time."}], max_steps=2)
    expect(seen["returned"], "Just in time.", "what you returned")
    seen = case.observe("a model that calls a tool; max_steps=1", turns=[asks], max_steps=1)
    expect([seen["requests"], len(seen["runs"])], [1, 0], "the numbers of requests and tool runs")


def expect_to_give_up(case: Case, given: str, turn: Json) -> None:
    seen = case.observe(given, turns=[turn, {"text": "This turn should never be asked for."}])
    got = {
        "requests": seen["requests"],
        "tool runs": len(seen["runs"]),
        "returned": seen["returned"],
    }
    expect(got, {"requests": 1, "tool runs": 0, "returned": None})


@claude_loop.check
@gpt_loop.check
def gives_up_when_cut_off(case: Case) -> None:
    """A reply that was cut off runs nothing, and gives `None`.

    Half a call can do the wrong thing, and half an answer can say it.

    Hint: Look at why the reply ended before you look at its calls or its text.
    """
    cut_call = {"stop": "length", "calls": weather_calls(case, 1)}
    expect_to_give_up(case, "a reply that ran out of tokens during a call", cut_call)
    cut_text = {"stop": "length", "text": "It is safe to"}
    expect_to_give_up(case, "a reply that ran out of tokens during its text", cut_text)


@claude_loop.check
def knows_the_other_reasons(case: Case) -> None:
    """A pause is resent, a stop sequence is an answer, and the rest give `None`.

    A real program meets all eight stop reasons in time.

    Hint: After a pause, append the turn and `continue`. That request counts as a step too.
    """
    text = f"Answer {case.word()}."
    turns = [{"stop": "pause", "text": "Working."}, {"stop": "stop_sequence", "text": text}]
    seen = case.observe("a pause_turn, then a stop_sequence", turns=turns)
    roles = [message["role"] for message in seen["last"]["messages"]]
    expect(roles, ["user", "assistant"], "the roles in your last request")
    expect(seen["returned"], text, "what you returned")
    expect_to_give_up(case, "a refusal", {"stop": "refusal", "text": "No."})
    malformed = {"stop": "schema_failed", "calls": weather_calls(case, 1)}
    expect_to_give_up(case, "a call that ends in schema_enforcement_failed", malformed)
    expect_to_give_up(case, "a full context window", {"stop": "context_full", "text": "So"})
    case.because("A pause must count as a step, or a model could pause for ever.")
    given = "a model that pauses every time; max_steps=3"
    seen = case.observe(given, turns=[{"stop": "pause", "text": "Working."}], max_steps=3)
    expect([seen["requests"], seen["returned"]], [3, None], "the requests, and what you returned")
    case.because("The answer is all the text blocks, joined with nothing between them.")
    seen = case.observe("an answer in two text blocks", turns=[{"text": "It is | warm."}])
    expect(seen["returned"], "It is warm.", "what you returned")


@gpt_loop.check
def gives_up_on_a_failure(case: Case) -> None:
    """A response whose status is "failed" gives `None`.

    There are several statuses, and only "completed" is safe to act on.

    Hint: Test `status != "completed"`, and not for one bad status.
    """
    failed = {"stop": "schema_failed", "calls": weather_calls(case, 1)}
    expect_to_give_up(case, 'a response with a call, and the status "failed"', failed)


@lesson.exercise(
    hints=[
        "First turn each step into something that `==` compares properly: parse its arguments.",
        "For a sequence of length `n`, compare the last `3 * n` steps with the last `n`, three times over.",
        "Try every `n` from 1 to `len(steps) // 3`. Python can multiply a list: `run * 3`.",
    ],
    takeaway="Stuck means the same question and the same answer. A changing answer is progress.",
)
def is_stuck(answer: Any, steps: list[Json]) -> Any:
    return answer(steps)


def expect_stuck(case: Case, stuck: bool, *patterns: str) -> None:
    known = {
        letter: {"name": "find", "arguments": json.dumps({"id": case.word(letter)}), "result": "no"}
        for letter in "ABCDE"
    }
    for pattern in patterns:
        given = f"the steps [{', '.join(pattern)}], where each letter is a different call"
        expect(case.observe(given, steps=[known[letter] for letter in pattern]), stuck)


@is_stuck.essential
def sees_a_repeat(case: Case) -> None:
    """Three of the same step in a row is stuck, and fewer is not.

    Trying once more is reasonable. A third time is stuck.

    Hint: Compare the last three steps. With fewer than three, the answer is `False`.
    """
    expect_stuck(case, True, "AAA", "BCAAAA")
    expect_stuck(case, False, "", "A", "AA", "ABC", "BAA")


@is_stuck.check
def sees_a_cycle(case: Case) -> None:
    """A longer sequence counts once it has come three times.

    A stuck model often switches between two or three tools.

    Hint: Try every length `n` up to `len(steps) // 3`, that length included.
    """
    expect_stuck(
        case, True, "ABABAB", "DABCABCABC", "AABAABAAB", "ABCDE" * 3, "ABCDEABCDEEDCBA" * 3
    )
    expect_stuck(case, False, "CBABAB", "ABCBAB", "ABABCB", "ABCABCAB")
    expect_stuck(case, False, "ABAB", "ABABA", "ABACADA", "ABBAAB", "ABCCBAABC")


@is_stuck.check
def looks_only_at_the_end(case: Case) -> None:
    """A repetition that has already ended does not count.

    Stopping it then would throw away a recovery.

    Hint: Slice from the end of the list, as in `steps[-n:]`.
    """
    expect_stuck(case, False, "AAAB", "ABABABC")


@is_stuck.check
def compares_meaning(case: Case) -> None:
    """Spacing and key order make no difference, but a new result or name does.

    A model writes the same JSON in different ways. And if the result changes, that is progress.

    Hint: Compare `(name, json.loads(arguments), result)`.
    """
    n = case.randint(1000, 9999)
    spellings = [
        f'{{"id": {n}, "all": true}}',
        f'{{"all":true,"id":{n}}}',
        f'{{ "id":{n},"all":true }}',
    ]
    step = {"name": "find", "arguments": spellings[0], "result": "no"}
    for key, values, stuck in (
        ("arguments", spellings, True),
        ("arguments", [f'{{"id": {n + more}}}' for more in range(3)], False),
        ("arguments", ['{"q": "a b"}', '{"q": "ab"}', '{"q": "ab"}'], False),
        ("arguments", ['{"ids": [1, 2]}', '{"ids": [2, 1]}', '{"ids": [2, 1]}'], False),
        ("arguments", ['{"a": {"x": 1, "y": 2}}', *['{"a": {"y": 2, "x": 1}}'] * 2], True),
        ("result", ["10%", "60%", "90%"], False),
        ("result", ["No", "no", "no"], False),
        ("result", ["no", "no", "no "], False),
        ("arguments", ['{"q": "a"}', '{"q": "A"}', '{"q": "a"}'], False),
        ("arguments", ['{"from": 1}', '{"to": 1}', '{"to": 1}'], False),
        ("name", ["find", "track", "locate"], False),
    ):
        given = f"three steps that differ only in their {key}: {values}"
        expect(case.observe(given, steps=[step | {key: value} for value in values]), stuck)
