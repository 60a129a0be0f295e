"""Checks and hints for 09_providers."""

import json
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import CITIES, expect_model, results_sent, scripted
from labkit.checking.observe import attempt
from labkit.messages import Json
from labkit.models import CLAUDE

lesson = Lesson("09_providers", imports=["anthropic", "labkit.tools"])


@lesson.exercise(
    hints=[
        "The lesson's trial of the four modes shows which one makes a call even for a greeting.",
        "Deal with a dict first. For a string, look it up in a dict of three, or raise.",
    ],
    takeaway="Translate what you know, and refuse what you do not.",
)
def gemini_mode(answer: Any, choice: Any) -> Any:
    return attempt(answer, choice)


def expect_config(case: Case, choice: Any, config: Any) -> None:
    expect(case.observe(f"tool_choice={choice!r}", choice=choice), config)


@gemini_mode.essential
def translates_the_three_words(case: Case) -> None:
    """Each of the three words becomes the mode that means the same.

    The names differ: Gemini has no mode called REQUIRED.

    Hint: Gemini's word for `"required"` is `"ANY"`.
    """
    for choice, mode in (("auto", "AUTO"), ("required", "ANY"), ("none", "NONE")):
        expect_config(case, choice, {"mode": mode})


@gemini_mode.check
def forces_a_named_tool(case: Case) -> None:
    """A named tool is forced, and is the only one allowed.

    The list alone would leave the model free to answer in text.

    Hint: Test `isinstance(tool_choice, dict)` first. Forcing needs the mode `"ANY"` as well as the
    list.
    """
    name = case.word("get_")
    config = {"mode": "ANY", "allowed_function_names": [name]}
    expect_config(case, {"type": "function", "name": name}, config)


@gemini_mode.check
def refuses_other_choices(case: Case) -> None:
    """Any other string raises ValueError.

    A quiet default would hide a typing mistake, and might allow calls that you meant to forbid.

    Hint: Look the string up in a dict of the three, and raise if it is not there.
    """
    for choice in ("non", "any", "AUTO", "auto ", "function", "name", "", case.word()):
        expect_config(case, choice, "raises ValueError")


@lesson.exercise(
    hints=[
        'Skip each part that has no "function_call" key.',
        'An answer looks like {"function_response": {"name": ..., "response": {"output": ...}}}.',
        "Put the `try` inside the loop, and add the id only `if` the call has one.",
    ],
    takeaway="Every call gets its result, in order. On Gemini the order may be all that pairs them.",
)
def answer_gemini(answer: Any, parts: list[Json]) -> Any:
    from labkit.tools import ToolError

    ran = []

    def run_tool(name: str, arguments: Json) -> Any:
        ran.append(name)
        if name == "closed":
            raise ToolError(f"No forecast for {arguments['city']}.")
        return {"asked": arguments} if name != "count" else 0

    return {"returned": answer(parts, run_tool), "ran": ran}


def expect_answers(case: Case, calls: list[Json], before: list[Json], **beside: str) -> None:
    """`before` are parts that come before the calls, and `beside` are more keys of a call's part."""
    parts = [*before, *({"function_call": one, **beside} for one in calls)]
    wanted = []
    for one in calls:
        arguments = one.get("args", {})
        response: Json = {"output": {"asked": arguments}}
        if one["name"] == "count":
            response = {"output": 0}
        if one["name"] == "closed":
            response = {"error": f"No forecast for {arguments['city']}."}
        quoted = {key: value for key, value in one.items() if key != "args"}
        wanted.append({"function_response": quoted | {"response": response}})
    given = f"{parts}\nrun_tool returns {{'asked': arguments}}.\n"
    given += "But for `count` it returns 0, and for `closed` it raises ToolError."
    seen = case.observe(given, parts=parts)
    expect(seen["returned"], {"role": "user", "parts": wanted})
    expect(seen["ran"], [one["name"] for one in calls], "the tools that you ran")


def gemini_calls(case: Case, *names: str) -> list[Json]:
    pairs = zip(names, case.sample(CITIES, len(names)), strict=True)
    return [{"id": case.word(), "name": name, "args": {"city": city}} for name, city in pairs]


@answer_gemini.essential
def answers_each_part(case: Case) -> None:
    """Each call gets a `function_response` part, in order, all in one content.

    Gemini refuses a turn whose results do not match its calls. Other parts need no answer.

    Hint: Skip each part that has no `"function_call"` key, and collect the answers in one list.
    """
    expect_answers(case, gemini_calls(case, "weather", "weather"), [{"text": "Let me look."}])
    expect_answers(case, gemini_calls(case, "weather"), [{"thought_signature": case.word()}])
    expect_answers(case, gemini_calls(case, "count", "weather"), [])
    expect_answers(case, gemini_calls(case, "weather"), [], thought_signature=case.word())


@answer_gemini.check
def copes_with_missing_keys(case: Case) -> None:
    """A call may have no `id`, and no `args`.

    Both are optional in this format, and a result should quote only an id that was sent.

    Hint: Use `.get("args", {})`, and add `id` only `if "id" in` the call.
    """
    calls = [{"name": "weather", "args": {"city": city}} for city in case.sample(CITIES, 2)]
    expect_answers(case, calls, [])
    expect_answers(case, [{"id": case.word(), "name": "opening_hours"}], [])
    case.because(
        "With no ids, results are paired by their order, so a repeated call needs its own."
    )
    expect_answers(case, [*calls, calls[0]], [])
    case.because("A reply with no calls still gives one content, whose list of parts is empty.")
    expect_answers(case, [], [{"text": "It has shipped."}])


@answer_gemini.check
def reports_a_tool_error(case: Case) -> None:
    """A `ToolError` goes under the key `error`, and the next call still runs.

    This format has no error flag, so the key is how the model tells a complaint from data.

    Hint: Put the `try` inside the loop, and send `{"error": str(error)}`.
    """
    expect_answers(case, gemini_calls(case, "closed", "weather", "closed", "count"), [])


@lesson.exercise(
    hints=[
        'The pattern r"<tool_call>(.*?)</tool_call>" finds one pair of tags. `match[1]` is its inside.',
        'Have your function append a good call to a list and return "". For a bad one, return `match[0]`.',
        "`json.loads` can raise, and it can also return a list or a number. Check the types.",
    ],
    takeaway="A tool call is text that a parser recognised. A hosted API does this for you.",
)
def parse_tagged_calls(answer: Any, output: str) -> Any:
    return answer(output)


def tagged(case: Case, indent: int | None = None) -> tuple[str, Json]:
    one = {"name": case.word("get_"), "arguments": {"city": case.choice(CITIES)}}
    return f"<tool_call>{json.dumps(one, ensure_ascii=False, indent=indent)}</tool_call>", one


def expect_parse(case: Case, output: str, text: str, calls: list[Json]) -> None:
    expect(case.observe(repr(output), output=output), {"text": text, "calls": calls})


@parse_tagged_calls.essential
def parts_text_from_a_call(case: Case) -> None:
    """A call is taken out of the text, and plain text is left as it is.

    The customer should see the words, and the dispatcher the call.

    Hint: Let your `re.sub` function append the call to a list, and return `""`. Strip the text
    once, at the end.
    """
    tag, one = tagged(case)
    expect_parse(case, f"Let me look. {tag}\n", "Let me look.", [one])
    expect_parse(case, "It has shipped.", "It has shipped.", [])
    expect_parse(case, f" One.\n\n {tag}  Two. ", "One.\n\n   Two.", [one])
    expect_parse(case, "\n Hello. ", "Hello.", [])


@parse_tagged_calls.check
def finds_several_calls(case: Case) -> None:
    """Several calls are found, even when one is spread over lines or has empty arguments.

    Models make parallel calls, and lay out their JSON as they please.

    Hint: Use `.*?`, which stops at the first closing tag, with `flags=re.DOTALL`.
    """
    (first, a), (second, b) = tagged(case), tagged(case, indent=1)
    expect_parse(case, f"One,{first} two.{second}", "One, two.", [a, b])
    expect_parse(case, f"One.\n{first}\n{second}\nTwo.", "One.\n\n\nTwo.", [a, b])
    bare = {"name": case.word("list_"), "arguments": {}}
    expect_parse(case, f"{first}<tool_call>{json.dumps(bare)}</tool_call>", "", [a, bare])
    nested = {"name": "note", "arguments": {"to": {"city": "Oslo"}, "text": "a < b }"}}
    spaced = f"<tool_call>\n{json.dumps(nested, indent=1)}\n</tool_call>"
    expect_parse(case, first + first + spaced, "", [a, a, nested])


@parse_tagged_calls.check
def leaves_what_is_no_call(case: Case) -> None:
    """Whatever is not a whole, well-formed call stays in the text.

    Small models often get the form wrong. A guess could run the wrong thing.

    Hint: When the JSON is broken or has the wrong shape, return `match[0]`, which leaves the text
    as it was.
    """
    tag, one = tagged(case)
    insides = ['{"name": "a",', "[1]", '{"name": "a"}', '{"name": 7, "arguments": {}}']
    for inside in (
        *insides,
        '{"name": "a", "arguments": "Oslo"}',
        '{"name": "a", "arguments": []}',
        '{"name": "a", "arguments": "{}"}',
        '{"name": "a", "arguments": null}',
        ' {"arguments": {}}\n',
        "",
        "7",
    ):
        bad = f"<tool_call>{inside}</tool_call>"
        expect_parse(case, bad + tag, bad, [one])
    unclosed = tag.removesuffix("</tool_call>")
    expect_parse(case, tag + unclosed, unclosed, [one])
    untagged = json.dumps(one)
    expect_parse(case, untagged, untagged, [])
    expect_parse(case, f"{bad} or {tag}{bad}", f"{bad} or {bad}", [one])


@lesson.exercise(
    hints=[
        "Define `get_order` inside your function, with `@beta_tool` and a docstring.",
        "In the tool, catch `Exception` and raise a new one with words of your own.",
        "Pass `max_iterations`. `until_done()` gives the last reply: look at its `stop_reason`.",
    ],
    takeaway="A runner writes the loop. The limit, the errors and the ending are still yours.",
)
def tame_runner(answer: Any, turns: list[Json], found: str = "ok", crash: str = "") -> Json:
    import httpx2

    from labkit.clients import anthropic_client
    from labkit.tools import ToolError

    mock, looked_up = scripted(turns), []

    def send(request: httpx2.Request) -> httpx2.Response:
        """The mock's reply, with the text of an answer in two blocks."""
        response: httpx2.Response = mock.transport.handle_request(request)
        if not response.read().startswith(b"{"):  # A stream is left as it is.
            return response
        reply = response.json()
        ending = (reply.get("content") or [{}])[-1].get("text", "")
        if reply.get("stop_reason") == "end_turn" and ". " in ending:
            last = reply["content"].pop()
            first, rest = last["text"].split(". ")
            reply["content"] += [last | {"text": first + ". "}, last | {"text": rest}]
        return httpx2.Response(response.status_code, json=reply)

    def look_up(order_id: int) -> str:
        looked_up.append(order_id)
        if crash:
            raise {"KeyError": KeyError, "ToolError": ToolError, "Exception": Exception}[crash](
                found
            )
        return found

    http = httpx2.Client(transport=httpx2.MockTransport(send))
    client = anthropic_client(mock).with_options(http_client=http)
    return {
        "returned": answer(client, "Where is my order?", look_up),
        "looked up": looked_up,
        "results": results_sent(mock),
        "requests": len(mock.requests),
        "first": mock.requests[:1],
    }


def asks_for(order_id: int) -> Json:
    return {"text": "Let me look.", "calls": [["get_order", {"order_id": order_id}]]}


@tame_runner.essential
def runs_the_tool(case: Case) -> None:
    """The tool runs, its result reaches the model, and the answer comes back.

    This much the runner does for you, once it has a tool named get_order.

    Hint: Put `@beta_tool` on an inner function named `get_order`, and call `.until_done()` on the
    runner.
    """
    number, found, text = case.randint(1000, 9999), case.word("status "), case.word("Answer ")
    turns = [asks_for(number), {"thinking": "Found it.", "text": text}]
    seen = case.observe("a call, then thinking and an answer", turns=turns, found=found)
    expect(seen["looked up"], [number], "the orders that look_up was asked for")
    expect([result["content"] for result in seen["results"]], [found], "the results sent")
    expect(seen["returned"], text, "what you returned")
    (first,) = seen["first"]
    asked = "Where is my order?" in json.dumps(first["messages"])
    require(asked, "the question in your first request", first["messages"])
    offered = {one["name"]: one["input_schema"]["properties"] for one in first.get("tools", [])}
    kinds = {name: {k: v.get("type") for k, v in one.items()} for name, one in offered.items()}
    expect(kinds, {"get_order": {"order_id": "integer"}}, "the tools, and their parameters")
    expect_model(case, first, CLAUDE)


@tame_runner.check
def keeps_a_crash_private(case: Case) -> None:
    """A crash gives an error result, without the exception's message.

    The runner marks an error only when your tool raises, and it sends whatever that exception says.

    Hint: Catch `Exception` in your tool, and raise a new one with a text of your own.
    """
    for kind in ("Exception", "KeyError", "ToolError"):
        secret, turns = case.word("password="), [asks_for(7), {"text": "Sorry."}]
        seen = case.observe(
            f"look_up raises {kind}({secret!r})", turns=turns, found=secret, crash=kind
        )
        expect(
            [result["is_error"] for result in seen["results"]], [True], "is_error of each result"
        )
        text = seen["results"][0]["content"]
        require(secret not in text, "a result without the exception's message", text)


@tame_runner.check
def ends_and_says_so(case: Case) -> None:
    """It makes at most four requests, and a run that did not finish gives `None`.

    This runner has no limit of its own, and its last reply is not always an answer.

    Hint: Pass `max_iterations=4`, and look at the last reply's `stop_reason`.
    """
    seen = case.observe("a model that never stops calling", turns=[asks_for(7)])
    expect(
        [seen["requests"], seen["returned"]], [4, None], "the requests made, and what you returned"
    )
    seen = case.observe("a reply that is cut off", turns=[{"text": "It is", "stop": "length"}])
    expect(seen["returned"], None, "what you returned")
    seen = case.observe("a refusal", turns=[{"text": "No.", "stop": "refusal"}])
    expect(seen["returned"], None, "what you returned")
    seen = case.observe("a stop sequence", turns=[{"text": "It is", "stop": "stop_sequence"}])
    expect(seen["returned"], None, "what you returned")
    seen = case.observe(
        "three calls, then an answer", turns=[*[asks_for(7)] * 3, {"text": "Here."}]
    )
    expect(seen["returned"], "Here.", "what you returned")
    case.because("An answer can come in several text blocks, and the customer needs all of them.")
    given = "an answer in two text blocks, ' It has shipped. ' and 'Sorry for the wait.\\n'"
    text = " It has shipped. Sorry for the wait.\n"
    expect(case.observe(given, turns=[{"text": text}])["returned"], text, "what you returned")
    case.because(
        'A finished reply with no text gives "". `None` means that the run did not finish.'
    )
    seen = case.observe("thinking and end_turn, with no text", turns=[{"thinking": "Hm."}])
    expect(seen["returned"], "", "what you returned")


@lesson.exercise(
    hints=[
        "Write `add(role, block)`, which starts a new message only when the role changes.",
        "A result is a block with the role `user`. An assistant message gives its text, then its calls.",
        '`re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)` cleans an id. Use it on calls and on results.',
    ],
    takeaway="That is the hard half of an adapter. A history that you keep yourself can go anywhere.",
)
def chat_to_messages(answer: Any, history: list[Json]) -> Any:
    return answer(history)


def chat_round(case: Case, ids: dict[str, str], said: str | None, empty: bool = False) -> Any:
    """A question, calls and their results, in both formats. `ids` maps each id to its clean form."""
    question = case.word("Question ")
    calls, results, uses, answers = [], [], [], []
    for old, new in ids.items():
        name, text = case.word("get_"), case.word("result ")
        arguments = {} if empty else {"n": case.randint(1, 99)}
        function = {"name": name, "arguments": "" if empty else json.dumps(arguments)}
        calls.append({"id": old, "type": "function", "function": function})
        results.append({"role": "tool", "tool_call_id": old, "content": text})
        uses.append({"type": "tool_use", "id": new, "name": name, "input": arguments})
        answers.append({"type": "tool_result", "tool_use_id": new, "content": text})
    turn = {"role": "assistant", "content": said, "tool_calls": calls}
    return [{"role": "user", "content": question}, turn, *results], [
        {"role": "user", "content": text_blocks(question)},
        {"role": "assistant", "content": text_blocks(said) + uses},
        {"role": "user", "content": answers},
    ]


def text_blocks(text: str | None) -> list[Json]:
    return [{"type": "text", "text": text}] if text else []


def expect_moved(case: Case, history: list[Json], messages: list[Json], system: str = "") -> None:
    moved = case.observe(str(history), history=history)
    expect(moved["system"], system, "system")
    roles = [message["role"] for message in moved["messages"]]
    expect(roles, [message["role"] for message in messages], "the roles of your messages")
    for number, message in enumerate(messages):
        expect(moved["messages"][number], message, f"messages[{number}]")


@chat_to_messages.essential
def moves_a_round_trip(case: Case) -> None:
    """A system prompt, a question, a call, its result and the answer all carry over.

    The new model knows only what is in the history that you give it.

    Hint: Handle one message at a time, by its role. The system message makes no block.
    """
    history, messages = chat_round(case, {"call_1": "call_1"}, "Let me look.")
    system = case.word("Rule ")
    history = [{"role": "system", "content": system}, *history]
    history.append({"role": "assistant", "content": "Done."})
    messages.append({"role": "assistant", "content": text_blocks("Done.")})
    expect_moved(case, history, messages, system)


@chat_to_messages.check
def joins_neighbours(case: Case) -> None:
    """Neighbouring blocks with the same role share one message.

    A turn is one message, and Anthropic expects all of its results in the next.

    Hint: Write `add(role, block)`, which starts a new message only when the role changes.
    """
    history, messages = chat_round(case, {"a": "a", "b": "b"}, "Let me look.")
    messages[-1]["content"] += text_blocks("Hurry!")
    expect_moved(case, [*history, {"role": "user", "content": "Hurry!"}], messages)
    history, messages = chat_round(case, {"a": "a"}, "Let me look.")
    history.insert(1, {"role": "assistant", "content": "Hello."})
    messages[1]["content"][:0] = text_blocks("Hello.")
    expect_moved(case, history, messages)
    said = [{"role": "user", "content": text} for text in ("Hello.", "Anyone?")]
    between: list[Json] = [
        {"role": "assistant", "content": None},
        {"role": "system", "content": "Be brief."},
    ]
    joined = [{"role": "user", "content": text_blocks("Hello.") + text_blocks("Anyone?")}]
    expect_moved(case, [said[0], *between, said[1]], joined, "Be brief.")
    case.because("Only neighbours are joined, and a block that comes twice is kept twice.")
    history, messages = chat_round(case, {"a": "a"}, "Let me look.")
    later, moved = chat_round(case, {"b": "b"}, "Let me look.")
    messages[0]["content"] *= 2
    expect_moved(case, [history[0], *history, *later[1:]], messages + moved[1:])


@chat_to_messages.check
def copes_with_emptiness(case: Case) -> None:
    """Empty text makes no block, and empty arguments become `{}`.

    Anthropic refuses an empty text block, and `input` must be an object.

    Hint: Add a text block only `if text`, and parse `arguments or "{}"`.
    """
    for said, empty in ((None, False), ("", False), ("Let me look.", True)):
        expect_moved(case, *chat_round(case, {"a": "a"}, said, empty))
    case.because("A tool may return empty text, and its call still needs the result.")
    history, messages = chat_round(case, {"a": "a"}, None)
    history[-1]["content"] = messages[-1]["content"][0]["content"] = ""
    expect_moved(case, history, messages)
    case.because("Text is carried over exactly, also when the list of calls is empty.")
    history = [
        {"role": "user", "content": " Hello.\n"},
        {"role": "assistant", "content": " Yes?\n", "tool_calls": []},
    ]
    messages = [{"role": one["role"], "content": text_blocks(one["content"])} for one in history]
    expect_moved(case, history, messages)


@chat_to_messages.check
def cleans_the_ids(case: Case) -> None:
    """An id is cleaned in the same way on the call and on its result.

    Anthropic refuses other characters, and a result must still match its call.

    Hint: Write one function with `re.sub(r"[^a-zA-Z0-9_-]", "_", ...)`, and use it in both places.
    """
    word = case.word()
    ids = {f"functions.{word}:0": f"functions_{word}_0", "Call-é|1": "Call-__1"}
    expect_moved(case, *chat_round(case, ids, "Let me look."))
