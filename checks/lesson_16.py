"""Checks and hints for 16_many_tools. No sandbox is started: the checks play the program."""

import json
from types import SimpleNamespace
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import from_json
from labkit.messages import Json, ToolCall, ToolResult

lesson = Lesson("16_many_tools")


def some_names(case: Case, count: int) -> list[str]:
    """In falling order, so that sorting cannot pass for keeping the order."""
    return [f"tool_{n}" for n in sorted(case.sample(range(10, 100), count), reverse=True)]


@lesson.exercise(
    hints=[
        "For each wanted group, work out what the list would be with it. Keep that if it fits.",
        "`list(dict.fromkeys(names))` drops repeats, and keeps the order.",
    ],
    takeaway="What your program already knows is the cheapest way to choose tools.",
)
def load_groups(answer: Any, groups: Json, wanted: list[str], limit: int) -> Json:
    return {"returned": answer(groups, wanted, limit), "groups": groups}


def expect_loaded(case: Case, groups: Json, wanted: str, limit: int, names: list[str]) -> None:
    given = f"groups={groups}, wanted={wanted.split()}, limit={limit}"
    seen = case.observe(given, groups=groups, wanted=wanted.split(), limit=limit)
    expect(seen["returned"], names)
    expect(seen["groups"], groups, "`groups` afterwards")


@load_groups.essential
def loads_in_order(case: Case) -> None:
    """The wanted groups that exist are loaded in order, and `groups` is unchanged.

    The same situation should give the same list every time, or the prompt cache is lost.

    Hint: Use `groups.get(name, [])`, and build a new list. A set has no order.
    """
    a, b, c, d = some_names(case, 4)
    groups = {"sales": [a], "people": [b], "finance": [c, d], "legal": []}
    expect_loaded(case, groups, "finance garden legal sales", 9, [c, d, a])


@load_groups.check
def counts_a_shared_tool_once(case: Case) -> None:
    """A tool that is in two groups is listed and counted once.

    A provider refuses two tools with one name, and a repeat takes no room.

    Hint: `list(dict.fromkeys(names))` removes repeats and keeps the order. Count after that.
    """
    a, b, c = some_names(case, 3)
    expect_loaded(case, {"sales": [a, b], "finance": [c, a]}, "sales finance sales", 3, [a, b, c])


@load_groups.check
def skips_what_does_not_fit(case: Case) -> None:
    """A group that does not fit is skipped whole, and a later one may still fit.

    Half a group may hold an action without the lookup that it needs.

    Hint: Work out the list with the group added, keep it only if it fits, and do not `break`.
    """
    a, b, c, d, e = some_names(case, 5)
    groups = {"sales": [a, b], "finance": [c, d], "people": [e]}
    expect_loaded(case, groups, "sales finance people", 3, [a, b, e])
    expect_loaded(case, groups, "sales", 1, [])
    expect_loaded(case, groups, "people", 0, [])
    case.because("Only the wanted groups are loaded, even if none is wanted.")
    expect_loaded(case, groups, "", 9, [])
    case.because(
        "The tools of a skipped group have not been loaded, so a later group may bring them."
    )
    expect_loaded(case, {"sales": [a, b, c], "people": [b]}, "sales people", 2, [b])


@lesson.exercise(
    hints=[
        "First find which tools to keep. Then go through `definitions` in their own order.",
        "`sorted` keeps ties in order. `usage.get(name, 0)` allows for a tool that was never called.",
        '`one | {"defer_loading": True}` is a new dict, and leaves `one` alone.',
    ],
    takeaway="Keep the common tools in view, and let the model search for the rest.",
)
def defer_rare_tools(answer: Any, definitions: list[Json], usage: Json, keep: int) -> Json:
    return {"returned": answer(definitions, usage, keep), "definitions": definitions}


def defined(name: str, description: str = "Do it.", *parameters: str) -> Json:
    field = {"type": "string", "description": "Plain text."}
    properties = {"properties": dict.fromkeys(parameters, field)} if parameters else {}
    schema = {"type": "object", **properties}
    return {"name": name, "description": description, "input_schema": schema}


def strict(name: str) -> Json:
    return defined(name) | {"strict": True}


def deferred(case: Case, names: list[str], usage: Json, keep: int) -> Any:
    given = f"definitions of {names}, usage={usage}, keep={keep}"
    return case.observe(given, definitions=list(map(strict, names)), usage=usage, keep=keep)


def expect_kept(case: Case, names: list[str], usage: Json, kept: list[str]) -> None:
    tools = deferred(case, names, usage, len(kept))["returned"]
    expect([one["name"] for one in tools], ["tool_search_tool_bm25", *names], "the names, in order")
    expect(tools[0].get("type"), "tool_search_tool_bm25_20251119", "the type of the first tool")
    for name, one in zip(names, tools[1:], strict=True):
        expect(one, strict(name) | ({} if name in kept else {"defer_loading": True}), name)


@defer_rare_tools.essential
def defers_the_rest(case: Case) -> None:
    """The search tool comes first, and all but the most used tools are deferred.

    Every definition is still sent, so that the provider has something to search.

    Hint: Use the sorted list only to choose. Build the result in the given order.
    """
    a, b, c, d = names = some_names(case, 4)
    expect_kept(case, names, {a: 1, b: 40, c: 7, d: 90}, [b, d])


@defer_rare_tools.check
def ranks_the_definitions(case: Case) -> None:
    """Ties, unused tools, names that are only in `usage`, and `keep=0` are handled.

    Last month's figures never match this month's tools exactly.

    Hint: Sort the definitions, not `usage`, by `-usage.get(name, 0)`. Python's sort keeps ties in
    order.
    """
    a, b, c = names = some_names(case, 3)
    expect_kept(case, names, {"retired": 99, c: 5, b: 5}, [b])
    expect_kept(case, names, {c: 5}, [a, c])
    expect_kept(case, names, {a: 5}, [])
    expect_kept(case, names, {c: 1}, [c])
    expect_kept(case, names, {c: 0}, [a])
    expect_kept(case, names, {}, names)
    case.because("A tie is decided by the order of `definitions`, and not by the names.")
    expect_kept(case, [b, c, a], {a: 5, c: 5, b: 5}, [b])


@defer_rare_tools.check
def leaves_the_definitions_alone(case: Case) -> None:
    """`definitions` is unchanged.

    Another request may use the same dicts, with no search tool to find them.

    Hint: `one | {"defer_loading": True}` makes a new dict.
    """
    names = some_names(case, 3)
    seen = deferred(case, names, dict(zip(names, [1, 2, 3], strict=True)), 1)
    expect(seen["definitions"], list(map(strict, names)), "`definitions` afterwards")


@lesson.exercise(
    hints=[
        "For each case, take `search(query)[:k]`, and count the needed names that are in it.",
        "Divide by the number needed in that case. Take the mean of those shares at the end.",
    ],
    takeaway="A search is part of your agent, and you can test it without a model.",
)
def grade_search(answer: Any, results: Json, cases: list[list[Any]], k: int) -> Any:
    return answer(lambda query: list(results[query]), [tuple(one) for one in cases], k)


def expect_grade(
    case: Case, rows: list[tuple[list[str], list[str]]], k: int, recall: float, missed: list[int]
) -> None:
    numbers = sorted(case.sample(range(10, 100), len(rows)), reverse=True)  # So sorting shows.
    queries = [f"query {number}" for number in numbers]
    results = {query: found for query, (_, found) in zip(queries, rows, strict=True)}
    cases = [(query, needed) for query, (needed, _) in zip(queries, rows, strict=True)]
    got = case.observe(
        f"cases={cases}, k={k}; search gives {results}", results=results, cases=cases, k=k
    )
    expect(got, {"recall": recall, "incomplete": [queries[n] for n in missed]})


@grade_search.essential
def counts_hits(case: Case) -> None:
    """With one needed tool in each case, recall is the share of cases that found it.

    Two searches can be compared only by exact figures, with their misses in the order of the cases.

    Hint: Work out one share for each case, and divide their sum by the number of cases.
    """
    a, b, c = some_names(case, 3)
    expect_grade(case, [([a], [b]), ([b], [c, b]), ([c], [])], 5, 1 / 3, [0, 2])


@grade_search.check
def looks_at_the_first_k(case: Case) -> None:
    """Only the first `k` results count.

    The model never sees the others.

    Hint: Cut the results with `[:k]` before you look in them.
    """
    found = some_names(case, 5)
    for k in (1, 3):
        expect_grade(case, [([found[k - 1]], found), ([found[k]], found)], k, 0.5, [1])


@grade_search.check
def gives_part_marks(case: Case) -> None:
    """Each case has its own share and the same weight, and one missing tool makes it incomplete.

    A job that needs four tools and gets three cannot be finished.

    Hint: A case's share is found divided by needed. Below 1, it is incomplete.
    """
    a, b, c, d = some_names(case, 4)
    expect_grade(case, [([a, b, c, d], [d, a, b]), ([a], [a])], 5, 0.875, [0])
    case.because("The share is of all the needed tools, even if there are more than `k`.")
    expect_grade(case, [([a, b, c, d], [d, a, b])], 2, 0.5, [0])
    case.because("A tool is found only under its whole name.")
    expect_grade(case, [([a, b], [f"{a}_old", b, b[:-1]])], 5, 0.5, [0])
    case.because("Two cases may have the same query, and each of them counts.")
    results, cases = {"refund": [a]}, [("refund", [b]), ("refund", [a])]
    given = f"cases={cases}, k=5; search gives {results}"
    got = case.observe(given, results=results, cases=cases, k=5)
    expect(got, {"recall": 0.5, "incomplete": ["refund"]})


@lesson.exercise(
    hints=[
        "Start from the lesson's table and its `search`. Define `find` inside your function.",
        "Put the parameters' names into the second column, after the description.",
        "Return real names, not split ones. A dict or the `rowid` can lead back to them.",
    ],
    takeaway="A search finds only what you indexed, so index the words that people will use.",
)
def build_finder(answer: Any, definitions: list[Json], query: str, limit: int) -> Any:
    find = answer(definitions)
    answer([defined("spare")])  # Neither another index nor an earlier search may disturb it.
    find("something", 1)
    return find(query, limit)


def expect_found(case: Case, query: str, expected: list[str], limit: int = 5) -> None:
    end = case.word("_")
    definitions = [
        defined(f"help{end}", "Parcel questions.", "parcel"),
        defined(f"track_parcel{end}", "See where it is now, and on which day it should arrive."),
        defined(f"sendInvoice{end}", "Post a bill, or form 1099.", "postalCode", "currency"),
        defined(f"weather{end}", "Get the forecast for Zürich", "city_name"),
    ]
    shown = [
        (d["name"], d["description"], *d["input_schema"].get("properties", ())) for d in definitions
    ]
    # BM25 can rank by a word only when most tools lack it.
    definitions += [defined(f"other{n}", "Do something else.") for n in range(6)]
    given = f"find({query!r}, {limit}), over {shown} and six others"
    got = case.observe(given, definitions=definitions, query=query, limit=limit)
    expect(got, [name + end for name in expected])


@build_finder.essential
def finds_by_any_word(case: Case) -> None:
    """Any word of the query can match, whatever its ending.

    People write whole sentences, and most of their words are in no definition.

    Hint: Make the table with `tokenize='porter'`, and join the query's words with `OR`.
    """
    expect_found(case, "forecasts please", ["weather"])
    expect_found(case, "tracking", ["track_parcel"])
    expect_found(case, "kayak", [])


@build_finder.check
def reads_names_and_parameters(case: Case) -> None:
    """The words in the names of tools and parameters are found, and the real name is returned.

    Often the word that matters is only there, and a model can call only the real name.

    Hint: Split camelCase in names, in parameters and in the query. Keep the real name apart, to
    return it.
    """
    expect_found(case, "invoice", ["sendInvoice"])
    expect_found(case, "code", ["sendInvoice"])
    expect_found(case, "sendInvoice", ["sendInvoice"])
    expect_found(case, "kayakForecast", ["weather"])
    expect_found(case, "currency", ["sendInvoice"])
    case.because("Keep a space between the description and the parameters, or two words join.")
    expect_found(case, "city", ["weather"])
    case.because("A model may guess a name. Each word between its underscores can match alone.")
    expect_found(case, "track_package", ["track_parcel"])
    case.because("A word may hold digits, and letters beyond A to Z.")
    expect_found(case, "1099", ["sendInvoice"])
    expect_found(case, "Zürich", ["weather"])


@build_finder.check
def skips_the_rest_of_the_schema(case: Case) -> None:
    """Of a schema, only the names of the parameters are searched.

    Nearly every schema says "type" and "string", so those words would match nearly every tool.

    Hint: Index only the keys of `properties`.
    """
    expect_found(case, "string type object properties", [])
    case.because("Each parameter here is described as 'Plain text.', which must not be searched.")
    expect_found(case, "plain text", [])


@build_finder.check
def ranks_names_first(case: Case) -> None:
    """A word in the tool's name outweighs one elsewhere, and `limit` is kept.

    A name says what a tool is for. A description may only mention the word.

    Hint: Give the name a column of its own, and use `ORDER BY bm25(tools, 10, 1) LIMIT ?`.
    """
    expect_found(case, "parcel", ["track_parcel", "help"])
    expect_found(case, "parcel", ["track_parcel"], limit=1)
    expect_found(case, "parcel", [], limit=0)
    case.because("Only `limit` decides how many of the matching tools are returned.")
    names = some_names(case, 12)
    given = f"find('parcel', 11), over {names}, all described as 'Parcel questions.'"
    definitions = [defined(name, "Parcel questions.") for name in names]
    got = case.observe(given, definitions=definitions, query="parcel", limit=11)
    require(len(got) == len(set(got) & set(names)) == 11, "11 of those names", got)


@build_finder.check
def takes_any_query(case: Case) -> None:
    """Punctuation, FTS5's own keywords and an empty query raise no error.

    The query is a model's text, and FTS5 would read it as its own language.

    Hint: Take only the words from the query, quote each, and return `[]` if there are none.
    """
    expect_found(case, "NOT Ada's \"bill* (", ["sendInvoice"])
    expect_found(case, "?!", [])
    expect_found(case, "", [])
    expect_found(case, "_", [])
    expect_found(case, "weather:kayak-NEAR", ["weather"])


@lesson.exercise(
    hints=[
        "Write an inner function that takes one tool's name, and returns the function for it.",
        "Keep one counter outside them all. `next(numbers)`, on `count(1)`, can give the id too.",
        "Give the function `**arguments` and no other parameter, not even one with a default.",
    ],
    takeaway="A sandbox is as safe as the functions that you hand it.",
)
def sandbox_functions(answer: Any, replies: Json, steps: list[list[Any]], max_calls: int) -> Json:
    """Each step is a name and its arguments. Two dicts are built, and each gets all the steps."""
    tools = [SimpleNamespace(name=n, destructive=n.startswith("delete")) for n in replies]
    calls: list[Json] = []

    def dispatch(call: ToolCall) -> ToolResult:
        calls.append(vars(call))
        content = replies[call.name]
        is_error = content.startswith("No ") or content == "4040"
        return ToolResult(call.id, call.name, content, is_error=is_error)

    def outcome(function: Any, arguments: Json) -> Json:
        try:
            return {"returns": function(**arguments)}
        except RuntimeError as error:
            return {"raises RuntimeError": str(error)}

    rounds = []
    for functions in [answer(tools, dispatch, max_calls) for _ in range(2)]:
        outcomes = [outcome(functions[name], arguments) for name, arguments in steps]
        rounds.append({"names": sorted(functions), "outcomes": outcomes, "calls": calls[:]})
        calls.clear()
    return rounds[0] | {"calls on a second dict": len(rounds[1]["calls"])}


def play(case: Case, replies: Json, steps: list[tuple[str, Json]], max_calls: int = 9) -> Any:
    program = ", ".join(f"{name}(**{arguments})" for name, arguments in steps) or "nothing"
    given = f"tools that answer {replies}; max_calls={max_calls}; a program calls {program}"
    return case.observe(given, replies=replies, steps=steps, max_calls=max_calls)


def expect_sent(seen: Json, steps: list[tuple[str, Json]]) -> None:
    sent = [[call["name"], from_json(call["arguments"])] for call in seen["calls"]]
    expect(sent, steps, "the calls that reached `dispatch`")


@sandbox_functions.essential
def dispatches_each_call(case: Case) -> None:
    """Each function dispatches a call to its own tool, and returns parsed JSON or plain text.

    The dispatcher does the checking, and a program needs values that it can compute with.

    Hint: Make each function inside a helper, so that it remembers its own name. Try `json.loads`,
    and fall back to the text.
    """
    a, b, c = some_names(case, 3)
    total, text = case.randint(1, 999), case.word("Saved ")
    steps: list[tuple[str, Json]] = [
        (a, {"number": case.randint(1, 99), "all": True, "note": None, "skip": 0, "to": ["Zoë"]}),
        (b, {}),
        (c, {}),
    ]
    seen = play(case, {a: json.dumps({"total": total}), b: text, c: str(total)}, steps)
    expect_sent(seen, steps)
    returns = [{"returns": value} for value in ({"total": total}, text, total)]
    expect(seen["outcomes"], returns, "what the functions did")


@sandbox_functions.check
def gives_each_call_an_id(case: Case) -> None:
    """Each call has a string id of its own.

    An audit log matches a result to its call by the id.

    Hint: Put a counter into the id, and share that counter between the functions.
    """
    a, b = some_names(case, 2)
    ids = [c["id"] for c in play(case, {a: "1", b: "2"}, [(a, {}), (a, {}), (b, {})])["calls"]]
    require(len({one for one in ids if isinstance(one, str)}) == 3, "three different strings", ids)


@sandbox_functions.check
def keeps_destructive_tools_out(case: Case) -> None:
    """A destructive tool has no function, and no argument can redirect a call to it.

    A program cannot wait for approval, and it chooses the names of its arguments.

    Hint: Let each function take only `**arguments`. A parameter such as `name=name` can be
    overridden by the program.
    """
    safe, risky = case.word("read_"), case.word("delete_")
    arguments = dict.fromkeys(["name", "tool", "tool_name", "_name", "self", "n", "t"], risky)
    seen = play(case, {safe: "1", risky: "2"}, [(safe, arguments)])
    expect(seen["names"], [safe], f"the keys of your dict, when {risky} is destructive")
    expect_sent(seen, [(safe, arguments)])


@sandbox_functions.check
def raises_an_error_result(case: Case) -> None:
    """Only an error result raises `RuntimeError`, with its content in the message.

    If it were returned, the program would carry on with the error as its data.

    Hint: Look at `result.is_error` before you parse the content.
    """
    name = case.word("read_")
    for message in (case.word("No invoice "), "4040"):  # The second is JSON as well.
        (outcome,) = play(case, {name: message}, [(name, {})])["outcomes"]
        told = message in outcome.get("raises RuntimeError", "")
        require(told, f"a RuntimeError that contains {message!r}, since `is_error` is set", outcome)
    case.because("A result that is empty or zero is no error. Parse it and return it as usual.")
    for content, value in (("[]", list[int]()), ("0", 0), ("null", None), ("", "")):
        expect(play(case, {name: content}, [(name, {})])["outcomes"], [{"returns": value}])
    case.because("Text that is not JSON is returned exactly as it is, however it starts.")
    for text in (" Error rates are low.\n", "[draft] Hello"):
        expect(play(case, {name: text}, [(name, {})])["outcomes"], [{"returns": text}])


@sandbox_functions.check
def shares_one_budget(case: Case) -> None:
    """One dict's functions dispatch `max_calls` calls in all, failed ones included, then raise.

    To the loop a whole program is one step, so nothing else limits its calls.

    Hint: Make the counter inside `sandbox_functions`, and count a call before you dispatch it.
    """
    good, bad = some_names(case, 2)
    budget = case.randint(2, 4)
    steps: list[tuple[str, Json]] = [(bad, {}), *[(good, {})] * (budget + 1)]
    seen = play(case, {good: "1", bad: "No luck."}, steps, budget)
    expect_sent(seen, steps[:budget])
    for outcome in seen["outcomes"][budget:]:
        expect(list(outcome), ["raises RuntimeError"], "a call beyond the budget")
    expect_sent(play(case, {good: "1"}, [(good, {})], 0), [])
    case.because("Two dicts may be in use at once, so their counter cannot be a global variable.")
    expect(seen["calls on a second dict"], budget, "calls dispatched by a second dict")
