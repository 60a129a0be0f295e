"""Part A of the clinic: requests that the provider refuses."""

import inspect
import json
import re
from copy import deepcopy
from itertools import count, repeat
from typing import Any

from labkit.checking import Case, expect, require
from labkit.checking.helpers import refusal, text_of, thinking_blocks, tool_use, verdicts
from labkit.messages import Json

from . import Part

part = Part(
    "The provider says no",
    imports=["anthropic", "openai", "jsonschema", "labkit.widgets"],
)

KINDS: dict[str, tuple[type, Any]] = {
    "str": (str, "tent"),
    "int": (int, 3),
    "float": (float, 2.5),
    "bool": (bool, True),
}


@part.case(
    broken="4470f790",
    hints=[
        "The error names a property and a list. Print the definition: why is it not in that list?",
        'In strict mode every property is required. An optional one has a type like `["integer", "null"]`.',
    ],
    takeaway='In OpenAI\'s strict mode, "optional" is written "required, and may be null".',
)
def signature_tool(answer: Any, parameters: list[list[Any]], samples: list[Json]) -> Json:
    def search() -> None: ...

    declared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=KINDS[kind][0]).replace(
            default=default[0] if default else inspect.Parameter.empty
        )
        for name, kind, *default in parameters
    ]
    vars(search)["__signature__"] = inspect.Signature(declared)
    definition = answer(search)
    return {
        "strict": definition.get("strict"),
        "provider": refusal(definition, "openai"),
        "verdicts": verdicts(definition["parameters"], samples),
    }


def try_signature(case: Case, changes: list[tuple[int, Any]], verdict: str) -> None:
    """Offer a function, then try good arguments with each (parameter, value) of `changes` in turn."""
    kinds = ["str", "float", "int", "bool", "int", "bool", "str", "float"]
    defaults: list[list[Any]] = [[], [], [], [], [case.randint(1, 9)], [False], [None], [0]]
    parameters = [[case.word(f"{k}_"), k, *d] for k, d in zip(kinds, defaults, strict=True)]
    good = {name: KINDS[kind][1] for name, kind, *_ in parameters}
    shown = ", ".join(f"{n}: {k}" + "".join(f" = {v}" for v in d) for n, k, *d in parameters)
    samples = [good | {parameters[changed][0]: value} for changed, value in changes]
    seen = case.observe(f"def search({shown})", parameters=parameters, samples=[good, *samples])
    expect(seen["provider"], "accepted", "what the provider says")
    expect(seen["strict"], True, "strict")
    expect(seen["verdicts"][0], "accepts", f"what the schema does with {good}")
    for (changed, value), got in zip(changes, seen["verdicts"][1:], strict=True):
        expect(got, verdict, f"what the schema does with {parameters[changed][0]}={value!r}")


@signature_tool.essential
def lets_defaults_be_null(case: Case) -> None:
    """The strict definition is accepted, and a parameter with a default may be null.

    The model needs some way to say that it has no value to give.

    Hint: Put every name into `required`. Compare the default with `parameter.empty`, since `None`
    and `False` are defaults too.
    """
    try_signature(case, [(optional, None) for optional in range(4, 8)], "accepts")


@signature_tool.essential
def loosens_nothing_else(case: Case) -> None:
    """Other parameters may not be null, and each keeps its type.

    A schema that allows anything is accepted too, and protects nothing.

    Hint: Add `"null"` only for a parameter that has a default, and keep its own type beside it.
    """
    nulls = [(required, None) for required in range(4)]
    mistyped = list(enumerate([7, "2.5", 2.5, 1, 2.5, 1, 7, "2.5"]))
    try_signature(case, [*nulls, *mistyped, (4, "three")], "refuses")


@part.case(
    broken="6dfbdbc7",
    hints=[
        "Count the calls and the results in `mock.requests[-1]`. Which call has none?",
        "What does a dict do when it is given the same key twice?",
    ],
    takeaway="A call is known by its id. Its tool's name may come up many times in a turn.",
)
def results_message(answer: Any, calls: list[list[Any]], thinks: bool) -> Json:
    from anthropic.types import TextBlock, ThinkingBlock

    runs = []

    def run_tool(name: str, arguments: Json) -> str:
        runs.append([name, arguments])
        return f"{name} of {arguments.get('order_id', 'the shop')}"

    content = [TextBlock(type="text", text="Let me look."), *(tool_use(*one) for one in calls)]
    thoughts = [ThinkingBlock(type="thinking", thinking="Hm.", signature="c2lnbmVk")] * thinks
    return {"message": answer([*thoughts, *content], run_tool), "runs": runs}


def try_results(case: Case, thinks: bool = False) -> tuple[Any, list[list[Any]]]:
    names = ["get_order", "get_invoice", "get_order", "get_order"]
    orders = case.sample(range(1000, 9999), len(names) - 1)
    orders.append(orders[0])  # Two calls that differ only in their ids.
    calls = [[case.word("toolu_"), n, {"order_id": o}] for n, o in zip(names, orders, strict=True)]
    calls.append([case.word("toolu_"), "opening_hours", {}])
    given = f"{'a thinking block, ' * thinks}a text block, and the calls {calls}"
    return case.observe(given, calls=calls, thinks=thinks), calls


@results_message.essential
def gives_each_call_its_result(case: Case) -> None:
    """Each call gets its own result, in order.

    A missing result is refused, and a borrowed one misleads the customer.

    Hint: Go through the `tool_use` blocks as a list. A dict by name keeps only one call for each
    tool.
    """
    seen, calls = try_results(case)
    expect(seen["message"]["role"], "user", "the role")
    got = [[one["tool_use_id"], text_of(one["content"])] for one in seen["message"]["content"]]
    wanted = [[i, f"{name} of {values.get('order_id', 'the shop')}"] for i, name, values in calls]
    expect(got, wanted, "the id and content of each result")
    kinds = [one.get("type") for one in seen["message"]["content"]]
    expect(kinds, ["tool_result"] * len(calls), "the type of each block")


@results_message.check
def runs_each_call_once(case: Case) -> None:
    """Each call is run once.

    A tool may change something, and then a second run does harm.

    Hint: Call `run_tool` once for each block, also when two calls look the same.
    """
    seen, calls = try_results(case)
    expect(len(seen["runs"]), len(calls), "the number of runs")
    case.because("A turn holds other kinds of block too. Only a `tool_use` block is a call.")
    seen, calls = try_results(case, thinks=True)
    expect(len(seen["runs"]), len(calls), "the number of runs")


@part.case(
    broken="fd3f3e81",
    hints=[
        "The error lists some ids. Where do those calls stand in the turn?",
        "Running a call and answering it are two things. The budget should limit only the first.",
    ],
    takeaway="You may decline to run a call. You may never decline to answer it.",
)
def budgeted_results(
    answer: Any, ids: list[str], parcels: list[int], budget: int, silent: bool
) -> Json:
    from openai.types.chat import ChatCompletionMessage

    runs = []

    def run_tool(name: str, arguments: Json) -> str:
        runs.append(arguments["parcel"])
        return "" if silent else f"Parcel {arguments['parcel']} has shipped."

    functions = [
        {"name": ["track", "trace"][n % 2], "arguments": json.dumps({"parcel": n})} for n in parcels
    ]
    calls = [
        {"id": i, "type": "function", "function": f} for i, f in zip(ids, functions, strict=True)
    ]
    message = ChatCompletionMessage.model_validate({"role": "assistant", "tool_calls": calls})
    before = deepcopy(message)
    results = answer(message, run_tool, budget)
    return {"results": results, "runs": runs, "untouched": message == before}


def try_budget(
    case: Case, calls: int, budget: int, silent: bool = False, alike: bool = False
) -> Any:
    ids = [case.word(f"call_{number}") for number in range(calls)]
    given = f"{calls} calls, and a budget of {budget}" + '; the tool returns ""' * silent
    given += "; the calls differ only in their ids" * alike
    parcels = [0] * calls if alike else list(range(calls))
    seen = case.observe(given, ids=ids, parcels=parcels, budget=budget, silent=silent)
    require(seen["untouched"], "`message` as it was before your function ran", "a changed message")
    answered = [[one["role"], one["tool_call_id"]] for one in seen["results"]]
    expect(answered, [["tool", one] for one in ids], "the role and id of each result")
    return seen


@budgeted_results.essential
def tells_the_truth_about_each_call(case: Case) -> None:
    """Every call is answered: with its result, or with the words "not run".

    The provider wants an answer to each call, and the model acts on what the answer says.

    Hint: Do not `break`. Past the budget, append a result that says "not run".
    """
    budget = case.randint(1, 3)
    for number, result in enumerate(try_budget(case, budget + 2, budget)["results"]):
        words = f"parcel {number} has shipped" if number < budget else "not run"
        text = text_of(result["content"])
        require(words in text.lower(), f'result {number + 1} to say "{words}"', text)
    case.because(
        "A call that ran and returned nothing has still run. The model must not repeat it."
    )
    text = text_of(try_budget(case, 2, 1, silent=True)["results"][0]["content"])
    require("not run" not in text.lower(), 'result 1 not to say "not run"', text)


@budgeted_results.essential
def keeps_the_budget(case: Case) -> None:
    """The first `budget` calls run, and no others.

    The budget is there for a reason, and the repair has to keep it.

    Hint: Run a call only while fewer than `budget` have run.
    """
    for calls, budget in ((5, case.randint(1, 4)), (2, 0), (3, 3), (1, 4)):
        ran = try_budget(case, calls, budget)["runs"]
        expect(ran, list(range(min(calls, budget))), "the calls that ran, counted from 0")
    expect(len(try_budget(case, 3, 2, alike=True)["runs"]), 2, "the number of calls that ran")


@part.case(
    broken="da637775",
    hints=[
        "Print `close_objects(COURIER)`. Which objects were left open, and how are they written?",
        '`type` can be a list that holds `"object"`. It can also be absent, beside `properties`.',
    ],
    takeaway="JSON Schema has several ways to say one thing, and other people use them all.",
)
def close_objects(answer: Any, schema: Json) -> Json:
    return {"closed": answer(schema), "original": schema}


def nested(name: str, inner: Json, **extra: Any) -> Json:
    """An object that holds `inner` in each of the places where a schema can nest."""
    either = {"anyOf": [inner, {"type": "null"}, {"type": "array", "items": inner}]}
    places = {name: inner, "many": {"type": "array", "items": inner}, "either": either}
    kinds = ["object", "array"]
    return {"type": kinds, "properties": places, "items": inner, "anyOf": [inner], **extra}


@close_objects.essential
def closes_every_object(case: Case) -> None:
    """Every object is closed, however it is written, and nothing else changes.

    One open object is enough for a refusal, and any other change alters what the tool accepts.

    Hint: A schema is an object if it has `properties`, or if its `type` is or contains `"object"`.
    """
    fields = {"properties": {case.word(): {"type": ["string", "null"]}}}
    shut: Json = {"additionalProperties": False}
    spellings: list[Json] = [
        {"type": "object", **fields, "required": [], "description": case.word()},
        {"type": ["object", "null"], **fields},
        fields,
        {"properties": {}},
        {"properties": {"type": {"type": "string"}}, "default": {"type": "object"}},
        {"type": ["null", "object"]},
        {"type": "object"},
        {"type": "object", "additionalProperties": True},
    ]
    for inner in spellings:
        expect(case.observe(f"the schema {inner}", schema=inner)["closed"], inner | shut)
        name = case.word()
        seen = case.observe(f"{inner}, nested in each place", schema=nested(name, inner))
        expect(seen["closed"], nested(name, inner | shut, **shut))


@close_objects.check
def leaves_the_original(case: Case) -> None:
    """The original schema is left as it was.

    It belongs to somebody else, who may send it to another provider.

    Hint: Keep the copy that the function makes at its start, and change only that.
    """
    schema = nested(case.word(), {"type": "object", "properties": {}})
    expect(case.observe(f"the schema {schema}", schema=schema)["original"], schema, "the original")


@part.case(
    broken="695c203e",
    hints=[
        "The error points at `messages.0`. Look at that message in `mock.requests[-1]`. Who wrote it?",
        "Results have the role `user` too. Tell them apart by the `type` of their blocks.",
        "A window that leaves anything out must leave out its thinking blocks too.",
    ],
    takeaway="On Anthropic's API, the role `user` covers both the customer and your program.",
)
def recent_window(answer: Any, messages: list[Json], limit: int) -> Any:
    before = deepcopy(messages)
    return {"window": answer(messages, limit), "untouched": messages == before}


PHOTO = {"type": "image", "source": {"type": "url", "url": "https://shop.example/tent.png"}}


def chat_of(case: Case, rounds: list[int], in_blocks: bool) -> tuple[list[Json], list[int]]:
    """A history with so many rounds of calls for each question, and where the questions stand."""
    messages: list[Json] = []
    starts = []
    for number in rounds:
        starts.append(len(messages))
        words = case.word("Where is ")
        blocks = [*([PHOTO] if len(starts) % 2 else []), {"type": "text", "text": words}]
        messages.append({"role": "user", "content": blocks if in_blocks else words})
        note = [{"type": "text", "text": "Be brief."}] if in_blocks else []
        for call_id in (case.word("toolu_") for _ in range(number)):
            use = {"type": "tool_use", "id": call_id, "name": "track", "input": {}}
            result = {"type": "tool_result", "tool_use_id": call_id, "content": "Shipped."}
            messages += [
                {"role": "assistant", "content": [use]},
                {"role": "user", "content": [result, *note]},
            ]
        messages.append({"role": "assistant", "content": "It has shipped."})
    return messages[:-1], starts


def expect_windows(case: Case, in_blocks: bool) -> None:
    messages, starts = chat_of(case, [1, 2 if in_blocks else 1, 0, 2], in_blocks)
    for limit in (8, 7, 6, 2, 9, len(messages) - 1, len(messages)):
        start = next((at for at in starts if len(messages) - at <= limit), starts[-1])
        given = f"limit={limit} and {len(messages)} messages; the customer speaks at {starts}"
        window = case.observe(given, messages=messages, limit=limit)["window"]
        expect(window[:1], [messages[start]], "the first message of the window")
        expect(window, messages[start:], "the window")


@recent_window.essential
def opens_with_the_customer(case: Case) -> None:
    """The window is the longest that fits and opens with the customer's words.

    A result without its call is refused, and a shorter window forgets more than it must.

    Hint: A `user` message that holds a `tool_result` is not the customer's.
    """
    expect_windows(case, in_blocks=False)


@recent_window.check
def knows_words_in_blocks(case: Case) -> None:
    """A list of blocks opens the window if the customer sent it, and never if it holds a result.

    The customer's blocks may start with a photo, and your program may add text after its results.

    Hint: Look at every block of the list, and not only at the first.
    """
    expect_windows(case, in_blocks=True)


@recent_window.check
def drops_thinking_after_a_cut(case: Case) -> None:
    """A window that leaves something out holds no thinking, and the full history keeps its own.

    Thinking is signed together with all that came before it.

    Hint: If the window is shorter than the history, copy its messages without the two kinds of
    thinking.
    """
    plain, starts = chat_of(case, [1, 1, 1], in_blocks=False)
    plain[starts[-1] + 1]["content"].insert(0, {"type": "text", "text": "Let me look."})
    messages = deepcopy(plain)
    for start in starts:
        messages[start + 1]["content"][:0] = thinking_blocks("I need the tracking.")
    limit = len(messages) - 1
    given = f"limit={limit} and {len(messages)} messages, with thinking before each call"
    seen = case.observe(given, messages=messages, limit=limit)
    expect(seen["window"], plain[starts[1] :], "the window")
    require(seen["untouched"], "`messages` as it was before your function ran", "a changed list")
    seen = case.observe("the same messages, with limit=1", messages=messages, limit=1)
    expect(seen["window"], plain[starts[-1] :], "the window")
    case.because("While nothing is left out the signatures hold, so nothing needs to change.")
    for whole, limit in ((messages, 99), (messages, len(messages)), (messages[:3], 2)):
        given = f"the first {len(whole)} of the same messages, with limit={limit}"
        expect(case.observe(given, messages=whole, limit=limit)["window"], whole, "the window")


@part.case(
    broken="cc008c04",
    hints=[
        "Print the role and the number of parts of each content. How were the two results sent?",
        "All the results of a turn belong in one content. What two things does the `if` compare?",
    ],
    takeaway="Gemini wants all the results of a turn in the one content that follows it.",
)
def gemini_contents(answer: Any, log: list[Json]) -> Any:
    return answer(log)


def expect_contents(case: Case, *rounds: int) -> None:
    turns: list[tuple[str, list[Json]]] = [("user", [{"text": case.word("Where is ")}])]
    for size in rounds:
        names = [case.word("tool_") for _ in range(size)]
        calls: list[Json] = [{"function_call": {"name": name, "args": {}}} for name in names]
        calls[0]["thought_signature"] = "c2lnbmVk"
        results = [{"function_response": {"name": name, "response": {}}} for name in names]
        turns += [("model", calls), ("tool", results)]
    expect_turns(case, turns)


def expect_turns(case: Case, turns: list[tuple[str, list[Json]]]) -> None:
    log = [{"from": sender, "part": one} for sender, parts in turns for one in parts]
    got = case.observe(f"a log with parts from {[entry['from'] for entry in log]}", log=log)
    wanted = [{"role": who.replace("tool", "user"), "parts": parts} for who, parts in turns]
    outline = [[[c["role"], len(c["parts"])] for c in contents] for contents in (got, wanted)]
    expect(outline[0], outline[1], "the role and the number of parts of each content")
    expect(got, wanted)


@gemini_contents.essential
def answers_a_turn_in_one_content(case: Case) -> None:
    """A turn's calls stay together, and as many results follow in one content.

    Gemini compares a turn of calls with the single content that comes next.

    Hint: The last content's role is `"user"`, and the entry says `"tool"`. Translate before you
    compare.
    """
    expect_contents(case, 1)
    expect_contents(case, case.randint(2, 4))


@gemini_contents.check
def keeps_rounds_apart(case: Case) -> None:
    """Each round of calls keeps its own results.

    A result has to follow the turn that asked for it.

    Hint: Compare only with the last content.
    """
    expect_contents(case, 2, 1, case.randint(2, 3))
    case.because("Every part is sent, even if it equals another, and a turn may hold text too.")
    words, name = {"text": case.word("About order ")}, case.word("tool_")
    use = {"function_call": {"name": name, "args": {}}}
    result = {"function_response": {"name": name, "response": {}}}
    turn: list[Json] = [words, use | {"thought_signature": "c2lnbmVk"}, use, words]
    ending: list[Json] = [words, {"text": "", "thought_signature": "c2lnbmVk"}]
    first = [("user", [words]), ("model", turn), ("tool", [result, result])]
    expect_turns(case, [*first, ("model", ending), ("user", [words, words])])


@part.case(
    broken="23f88ecb",
    hints=[
        "The error names no tool. Shrink `SERVED` until two names are left. What are their aliases?",
        "Test the finished alias, after the cut, and keep numbering it until it is free.",
        "Leave room for the number. Another tool's valid name is never free, even if it comes later.",
    ],
    takeaway="Whatever shortens or cleans a name can make two names one. Test for that last.",
)
def provider_names(answer: Any, names: list[str]) -> Any:
    return answer(names)


def try_names(case: Case, names: list[str]) -> Any:
    aliases = case.observe(f"the names {names}", names=names)
    different = isinstance(aliases, list) and len(aliases) == len(set(aliases)) == len(names)
    require(different, f"a list of {len(names)} different aliases", aliases)
    for name, alias in zip(names, aliases, strict=True):
        require(re.fullmatch(r"[\w-]{1,64}", alias, re.ASCII), "1 to 64 allowed characters", alias)
        start = re.sub(r"[^\w-]", "_", name[:50], flags=re.ASCII)
        require(alias.startswith(start), f"an alias that starts with {start}", alias)
    return aliases


@provider_names.essential
def gives_each_tool_its_own_alias(case: Case) -> None:
    """Each tool gets a valid alias of its own, which starts like its name.

    The provider refuses a repeated name, and the model chooses by the name that it reads.

    Hint: Cut to 64 first. While the alias is taken, cut it further and add a number.
    """
    word = case.word("orders")
    try_names(case, [f"{word}_get", "café.menu", f"{word}.get"])
    try_names(case, [f"{word}.get", f"{word}/get", f"{word}:get"])
    try_names(case, [f"{word}.{'report_' * 9}{end}" for end in ("daily", "weekly", "yearly")])
    try_names(case, [f"{word.upper()}-{'X' * 60}{number}" for number in range(12)])


@provider_names.check
def keeps_valid_names(case: Case) -> None:
    """A valid name keeps its spelling, wherever it stands in the list.

    Prompts and saved histories mention it, and a new server should not change what it means.

    Hint: Do not give out an alias that is in `names`, unless it is this tool's own name.
    """
    word = case.word("stock")
    valid = [f"{word}_get", *(f"{word}_get_{n}" for n in (2, 1, 0)), word.ljust(64, "x")]
    valid += [f"{word}_GET", f"{word}-get", f"_{word}_", "7"]
    others = [f"{word}.get", word.ljust(65, "x"), f"{word}\n", f".{word}.", f"{word}::get"]
    aliases = try_names(case, [*others, *valid])
    expect(aliases[len(others) :], valid, "the aliases of the valid names")


@part.case(
    broken="0dbed7d6",
    hints=[
        "The error names what this model will not do. No tool runs here: what did you want from it?",
        'Lesson 08 asks for JSON with `output_config={"format": {"type": "json_schema", "schema": ...}}`.',
        "The JSON then comes as text. Find the text block, since the first block may be thinking.",
    ],
    takeaway="When you want data and no action, ask for output with a schema.",
)
def file_complaint(answer: Any, model: str, record: Json, thinking: str) -> Json:
    from labkit.clients import anthropic_client
    from labkit.mock import Call, Mock, Reply

    requests = count()
    complaint, prose = "My order came damaged.", "I am sorry to hear that. Shall I record it?"
    email = f"Dear shop,\n\n{complaint}\n\nAda"

    def clerk(prompt: Any) -> Reply:
        may_chat = next(requests) == 0 and prompt.choice != "required"
        if prompt.output_schema:
            return Reply(json.dumps(record), thinking=thinking)
        if may_chat or not prompt.tools:
            return Reply(prose, thinking=thinking)
        return Reply(calls=[Call(prompt.tools[0].name, record)], thinking=thinking)

    mock = Mock(repeat(clerk), max_requests=3)
    returned = answer(anthropic_client(mock), model, email)
    last, was_sent = json.dumps(mock.requests[-1:]), complaint in json.dumps(mock.requests)
    return {
        "record": returned,
        "models": sorted({one["model"] for one in mock.requests}),
        "informed": was_sent
        and any(text in last for text in (complaint, prose, record["problem"])),
    }


def expect_record(case: Case, model: str, thinking: str) -> None:
    record = {"order_id": case.randint(1000, 9999), "problem": case.word("torn ")}
    given = f"{model}, which first replies in prose if it may"
    given += ", and opens with a thinking block" if thinking else ""
    seen = case.observe(given, model=model, record=record, thinking=thinking)
    expect(seen["record"], record, "the record")
    expect(seen["models"], [model], "the models that were asked")
    require(
        seen["informed"], "the whole e-mail in the request for the record", "a request without it"
    )


@file_complaint.essential
def gets_the_record_from_either_model(case: Case) -> None:
    """The old model and the new one both give the record.

    Going back to the old model, or hoping for a call, only delays the failure.

    Hint: The new model refuses a forced call. Ask for the record with `output_config`.
    """
    for model in ("claude-haiku-4-5", "claude-sonnet-5-6"):
        expect_record(case, model, thinking="")


@file_complaint.check
def reads_past_thinking(case: Case) -> None:
    """A reply that opens with thinking gives the record too.

    The answer is not always the first block.

    Hint: Choose the blocks whose `type` is `"text"`.
    """
    expect_record(case, "claude-sonnet-5-6", thinking="The order was damaged.")
