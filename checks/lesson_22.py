"""Checks and hints for 22_frameworks. They need none of the frameworks."""

import inspect
from copy import deepcopy
from functools import partial
from typing import Any

from labkit.checking import Case, Lesson, attempt, expect
from labkit.messages import Json

lesson = Lesson("22_frameworks", imports=["labkit.tools"])


@lesson.exercise(
    hints=[
        '`one.get("function", one)` gives the definition in both forms.',
        "Use `.get` with an empty default for each part that may be missing.",
    ],
    takeaway="The request shows what a framework really does, and you can test it.",
)
def tools_sent(answer: Any, request: Json) -> Any:
    return answer(request)


def expect_tools(case: Case, functions: list[Json], wanted: Json, *others: Json) -> None:
    flat = [{"type": "function", **one} for one in functions]
    for tools in (flat, [{"type": "function", "function": one} for one in functions]):
        request = {"model": "gpt", "tools": [*others, *tools]}
        expect(case.observe(str(request), request=request), wanted)


@tools_sent.essential
def reads_both_forms(case: Case) -> None:
    """Each function's `strict` and sorted optional parameters are read, in both forms.

    Frameworks use both of OpenAI's APIs.

    Hint: Subtract the set of required names from the set of properties, and sort the rest.
    """
    name, *optional = (case.word(letter) for letter in "zabcde")
    schema = {"properties": dict.fromkeys([name, *optional[::-1]], True), "required": [name]}
    functions = [{"name": n, "strict": n == "a", "parameters": schema} for n in "ab"]
    expect_tools(case, functions, {n: {"strict": n == "a", "optional": optional} for n in "ab"})


@tools_sent.check
def copes_with_missing_parts(case: Case) -> None:
    """A missing `strict` is `None`, and a schema may lack any of its parts.

    Simple tools leave parts out. And with no `strict`, the Responses API tries to be strict.

    Hint: `.get("strict")` gives `None` by itself. Give the other `.get` calls an empty default.
    """
    key = case.word()
    functions: list[Json] = [{"name": "a"}, {"name": "b", "parameters": {"type": "object"}}]
    functions.append({"name": "c", "parameters": {"properties": {key: {}}}})
    functions.append({"name": "d", "parameters": {"required": [key]}})
    wanted = {name: {"strict": None, "optional": [key] * (name == "c")} for name in "abcd"}
    # Nothing may be carried over from one tool to the next.
    functions = [{"name": "e", "strict": True}, *functions[::-1]]
    expect_tools(case, functions, wanted | {"e": {"strict": True, "optional": []}})
    expect(case.observe("a request with no tools", request={"model": "gpt"}), {})


@tools_sent.check
def skips_other_tools(case: Case) -> None:
    """Tools that are not functions are skipped.

    Some have no name, and others have a name and no parameters.

    Hint: Look at `type` first, and go on with the next tool.
    """
    others = [{"type": "apply_patch"}, {"type": "custom", "name": case.word()}]
    expect_tools(case, [{"name": "a"}], {"a": {"strict": None, "optional": []}}, *others)


@lesson.exercise(
    hints=[
        "Define an inner function that takes `*args, **kwargs`, and return it.",
        "Write two inner functions, one plain and one `async`, and return the one that fits.",
        "Put the choice of text in a helper, so that both can use it.",
    ],
    takeaway="Keep your rules in your own tools, and they hold in any framework.",
)
async def with_safe_errors(answer: Any, is_async: bool, raises: str, value: Any) -> Json:
    from labkit.tools import ToolError

    class Pause(Exception):
        pass

    class Approval(Pause):
        pass

    class SoldOut(ToolError):
        pass

    class AskFirst(ToolError):
        pass

    kinds = (ToolError, SoldOut, AskFirst, Exception, KeyError, Pause, Approval, SystemExit)
    calls = []

    def get_order(order_id: int, city: str = "Oslo") -> Any:
        """Look up an order."""
        calls.append([order_id, city])
        if raises:
            raise next(kind for kind in kinds if kind.__name__ == raises)(value)
        return value

    async def track(order_id: int, city: str = "Oslo") -> Any:
        """Track a parcel."""
        return get_order(order_id, city)

    function = track if is_async else get_order
    safe = answer(function, (Pause, AskFirst))
    try:
        got = await safe(7, city="Lima") if is_async else safe(7, city="Lima")
    except (Pause, AskFirst, SystemExit) as error:
        got = f"raises {error!r}"
    return {"got": got, "calls": calls, "looks": [looks(safe), looks(function)]}


def looks(function: Any) -> Json:
    return {
        "name": function.__name__,
        "docstring": function.__doc__,
        "parameters": str(inspect.signature(function)),
        "is async": inspect.iscoroutinefunction(function),
    }


PARENTS = {"Approval": "Pause", "SoldOut": "ToolError", "AskFirst": "ToolError"}


def try_safely(case: Case, is_async: bool, raises: str, value: Any, wanted: Any) -> Any:
    does = f"raises {raises}({value!r})" if raises else f"returns {value!r}"
    given = f"{'an async' if is_async else 'a plain'} function that {does}"
    given += "; let_through=(Pause, AskFirst)"
    if raises in PARENTS:
        given += f"\n{raises} is a subclass of {PARENTS[raises]}."
    seen = case.observe(given, is_async=is_async, raises=raises, value=value)
    expect(seen["got"], wanted, "what the new function gave")
    expect(seen["calls"], [[7, "Lima"]], "the calls that `function` received")
    return seen


def expect_safe_errors(case: Case, is_async: bool) -> None:
    words = case.word("No order ")
    for kind in ("ToolError", "SoldOut"):
        try_safely(case, is_async, kind, words, f"Error: {words}")
    for kind in ("KeyError", "Exception"):
        try_safely(case, is_async, kind, words, "Error: the tool failed.")


def expect_raised(case: Case, is_async: bool) -> None:
    for kind in ("Pause", "Approval", "AskFirst", "SystemExit"):
        try_safely(case, is_async, kind, "Stop", f"raises {kind}('Stop')")


@with_safe_errors.essential
def returns_values_and_errors(case: Case) -> None:
    """A value is passed on, a `ToolError` gives its message, and other errors a fixed text.

    Only a `ToolError` is written for the model to read.

    Hint: Pass on `*args` and `**kwargs`, and test for `ToolError` before any other `Exception`.
    """
    for value in ({"id": case.word()}, None, 0):
        try_safely(case, False, "", value, value)
    expect_safe_errors(case, is_async=False)


@with_safe_errors.check
def looks_like_the_function(case: Case) -> None:
    """The name, the docstring and the parameters are those of `function`.

    A framework makes the tool's definition from them.

    Hint: Put `@functools.wraps(function)` on your inner function.
    """
    expect(*try_safely(case, False, "", 1, 1)["looks"])


@with_safe_errors.check
def lets_a_pause_through(case: Case) -> None:
    """The classes in `let_through` are raised as usual, and so is what is not an `Exception`.

    A framework may use an exception to pause the run, and Python uses one to exit.

    Hint: Catch only `Exception`. First of all, raise it again if `isinstance(error, let_through)`.
    """
    expect_raised(case, is_async=False)


@with_safe_errors.check
def works_for_async(case: Case) -> None:
    """An async function gives an async function, with the same rules.

    Its exception comes when it is awaited, after a plain wrapper has returned.

    Hint: In an `async def` wrapper, put the `await` inside the `try`.
    """
    expect_safe_errors(case, is_async=True)
    expect_raised(case, is_async=True)
    case.because("A value is passed on as it is, whatever it is.")
    for value in (None, 0):
        try_safely(case, True, "", value, value)
    case.because("A framework makes an async tool's definition in the same way as a plain one's.")
    word = case.word()
    expect(*try_safely(case, True, "", word, word)["looks"])


@lesson.exercise(
    hints=[
        "Keep the name of the current node, and loop at most `limit` times.",
        "`state | updates` makes a new dict. Build the new list of messages separately.",
        "`callable(edge)` tells a function from a name.",
    ],
    takeaway="A graph is a loop in which the next step is looked up in a table.",
)
def run_graph(answer: Any, updates: Json, edges: Json, state: Json, limit: int) -> Json:
    ran = []

    def node(name: str, state: Json) -> Json:
        ran.append(name)
        return {"count": state["count"] + 1} if name == "count" else deepcopy(updates[name])

    def choose(below: int, then: str, state: Json) -> str:
        return then if state["count"] < below else "END"

    nodes = {name: partial(node, name) for name in edges}
    ways = {
        name: partial(choose, *to) if isinstance(to, list) else to for name, to in edges.items()
    }
    run = partial(answer, nodes, ways, list(edges)[-1], state, limit)
    return {"final": attempt(run, refusal=RuntimeError), "ran": ran, "state": state}


def try_graph(case: Case, updates: Json, edges: Json, limit: int = 9) -> Any:
    """The last of `edges` is the start. An edge [n, name] leads there while the count is below n."""
    state = {"messages": ["Hi"], "count": 0}
    told = [
        f"{name} {f'returns {updates[name]}' if name in updates else 'adds 1 to the count'}, then "
        + (to if isinstance(to, str) else "{1} if the count is below {0}, or else END".format(*to))
        for name, to in reversed(edges.items())
    ]
    given = "\n".join([f"{state=}, {limit=}. The first node here is the start.", *told])
    return case.observe(given, updates=updates, edges=edges, state=state, limit=limit)


@run_graph.essential
def follows_the_edges(case: Case) -> None:
    """Nodes run in the order of the edges. Messages are added, and other keys are replaced.

    A node returns only what it changes.

    Hint: Only the key `"messages"` is special, and a node need not return it.
    """
    word = case.word()
    updates: Json = {
        "a": {"messages": [word, "Hi"], "tags": [1]},
        "b": {"tags": [2], "count": None},
    }
    seen = try_graph(case, updates, {"b": "END", "a": "b"})
    expect(seen["final"], {"messages": ["Hi", word, "Hi"], "count": None, "tags": [2]})
    updates = {"a": {"seen": {"x": 1}}, "b": {}, "c": {"seen": {"y": 2}, "messages": []}}
    seen = try_graph(case, updates, {"c": "END", "b": "c", "a": "b"})
    expect(seen["final"], {"messages": ["Hi"], "count": 0, "seen": {"y": 2}})


@run_graph.check
def chooses_from_the_new_state(case: Case) -> None:
    """An edge that is a function gets the state after the updates, and may lead back.

    Whether there are calls to run depends on what the model has just said.

    Hint: Apply the updates first, and call the edge with the new state.
    """
    n = case.randint(2, 4)
    seen = try_graph(case, {"say": {"messages": ["Hm"]}}, {"count": [n, "say"], "say": "count"})
    expect(seen["final"], {"messages": ["Hi", *["Hm"] * n], "count": n})


@run_graph.check
def stops_at_the_limit(case: Case) -> None:
    """Exactly `limit` nodes may run, and one more raises `RuntimeError`.

    A graph with a loop in it may never end.

    Hint: Look for `"END"` straight after each node, and raise after the loop.
    """
    for limit in (1, case.randint(2, 6)):
        seen = try_graph(case, {}, {"count": [limit, "count"]}, limit)
        expect(seen["final"], {"messages": ["Hi"], "count": limit})
        seen = try_graph(case, {}, {"count": [limit + 1, "count"]}, limit)
        expect(seen["final"], "raises RuntimeError")
        expect(len(seen["ran"]), limit, "how many nodes ran")
    seen = try_graph(case, {}, {"count": "END"}, 0)
    expect([seen["final"], seen["ran"]], ["raises RuntimeError", []], "the result, and what ran")


@run_graph.check
def leaves_the_state_alone(case: Case) -> None:
    """The caller's state is unchanged, and so is its list of messages.

    It may be a saved checkpoint, from which the run will start again.

    Hint: A copy of a dict still shares the list inside. `+` makes a new list, and `+=` does not.
    """
    updates = {"a": {"messages": [case.word()], "count": 5}}
    for edges in ({"a": "END"}, {"a": "END", "count": "a"}):
        seen = try_graph(case, updates, edges)
        expect(seen["state"], {"messages": ["Hi"], "count": 0}, "`state` afterwards")


@lesson.exercise(
    hints=[
        "Keep the current agent's name in a variable. A handoff only changes that variable.",
        'In each turn, make a dict from `"transfer_to_" + other` to `other`, for this agent.',
    ],
    takeaway="A handoff is a tool call that changes the prompt and the tools of the same loop.",
)
def run_handoffs(answer: Any, turns: list[Json], max_turns: int) -> Json:
    asked: list[Json] = []
    ran = []

    def run(name: str) -> Any:
        ran.append(name)
        return {"greet": None, "hours": [9, 17]}.get(name, f"{name} done")

    def ask(instructions: str, tool_names: list[str], history: list[Any]) -> Json:
        asked.append(
            {"instructions": instructions, "tools": list(tool_names), "history": [*history]}
        )
        return turns[min(len(asked), len(turns)) - 1]

    agents = {
        name: {
            "instructions": f"Be {name}.",
            "tools": {one: partial(run, one) for one in tools},
            "handoffs": list(handoffs),
        }
        for name, (tools, handoffs) in DESKS.items()
    }
    return {
        "returned": answer(agents, "front", "Help!", ask, max_turns),
        "asked": asked,
        "ran": ran,
    }


# Each agent's tools and handoffs.
DESKS = {
    "refunds": (["refund"], []),
    "front": (["hours", "greet"], ["shop_orders"]),
    "shop_orders": (["track", "transfer_to_bank"], ["refunds", "front"]),
}
TO_ORDERS = "transfer_to_shop_orders"


def try_turns(case: Case, calls: list[str], text: str = "Bye.", max_turns: int = 9) -> Any:
    given = f"Each agent's tools and handoffs: {DESKS}\nfirst='front', {max_turns=}\n"
    given += f"The model calls {calls}, then says {text!r}."
    turns = [*({"call": name} for name in calls), {"text": text}]
    return case.observe(given, turns=turns, max_turns=max_turns)


@run_handoffs.essential
def hands_over(case: Case) -> None:
    """After a handoff, the model gets the other agent's instructions and tools, and the whole history.

    The second agent must know what the customer has already said.

    Hint: Look the agent up again in every turn, and keep one history for the whole run.
    """
    text = case.word("Answer ")
    seen = try_turns(case, ["hours", TO_ORDERS, "track"], text)
    expect(seen["returned"], ["shop_orders", text], "what you returned")
    first = {
        "instructions": "Be front.",
        "tools": ["hours", "greet", TO_ORDERS],
        "history": ["Help!"],
    }
    expect(seen["asked"][0], first, "the first call of `ask`")
    last = {
        "instructions": "Be shop_orders.",
        "tools": ["track", "transfer_to_bank", "transfer_to_refunds", "transfer_to_front"],
        "history": ["Help!", ["hours", [9, 17]], [TO_ORDERS, "ok"], ["track", "track done"]],
    }
    expect(seen["asked"][-1], last, "the last call of `ask`")
    expect(seen["ran"], ["hours", "track"], "the tools that ran")
    expect(try_turns(case, [], "")["returned"], ["front", ""], "what you returned")


@run_handoffs.check
def keeps_each_agent_to_its_own(case: Case) -> None:
    """Only the current agent's tools and handoffs work, and any other call is an unknown tool.

    A model can name a tool that it was never offered.

    Hint: Look the call up in this agent's tools, then in its handoffs. The name's start is not enough.
    """
    calls = ["refund", "transfer_to_refunds", "shop_orders", case.word("transfer_to_")]
    seen = try_turns(case, [*calls, TO_ORDERS, "hours", "transfer_to_bank"])
    told = [*["unknown tool"] * 4, "ok", "unknown tool", "transfer_to_bank done"]
    expect([entry[1] for entry in seen["asked"][-1]["history"][1:]], told, "the results")
    expect([entry[0] for entry in seen["asked"][-1]["history"][1:5]], calls, "the calls' names")
    expect(seen["returned"], ["shop_orders", "Bye."], "what you returned")
    case.because("Each call runs its tool, and any value goes into the history as it is.")
    seen = try_turns(case, ["greet", "greet"])
    expect(seen["asked"][-1]["history"], ["Help!", ["greet", None], ["greet", None]], "the history")
    expect(seen["ran"], ["greet", "greet"], "the tools that ran")


@run_handoffs.check
def shares_one_limit(case: Case) -> None:
    """All agents together get `max_turns` turns, and the last of them may bring the answer.

    Two agents can pass a customer back and forth for ever.

    Hint: Use one loop, and count every call of `ask`: handoffs and unknown tools too.
    """
    calls = [TO_ORDERS, "transfer_to_front", "nothing"] * case.randint(1, 2)
    seen = try_turns(case, calls, max_turns=len(calls))
    expect([seen["returned"], len(seen["asked"])], [None, len(calls)], "the result, and the turns")
    seen = try_turns(case, calls, max_turns=len(calls) + 1)
    expect(seen["returned"], ["front", "Bye."], "what you returned")
    seen = try_turns(case, [], max_turns=0)
    expect([seen["returned"], len(seen["asked"])], [None, 0], "the result, and the turns")


@lesson.exercise(
    hints=[
        "Define `interrupt` inside `run_node`, and let it keep track of how many answers it has used.",
        "To stop the node from inside `interrupt`, raise an exception of your own that holds the question.",
        "Catch exactly that class around `node(interrupt)`.",
    ],
    takeaway="A resumed node starts from the top, so ask before you act.",
)
def run_node(answer: Any, questions: list[Any], answers: list[Any], habit: str) -> Json:
    heard: list[Any] = []

    def node(interrupt: Any) -> Any:
        for question in questions:
            try:
                heard.append(interrupt(question))
            except Exception:
                if habit != "catches every Exception":
                    raise
                heard.append("went on with no answer")
        if habit.startswith("raises"):
            raise {"IndexError": IndexError, "SystemExit": SystemExit}[habit.split()[1]]
        return None if habit == "and returns None" else heard

    try:
        got = answer(node, answers)
    except (IndexError, SystemExit) as error:
        if not habit.startswith("raises"):
            raise
        got = f"raises {type(error).__name__}"
    return {"got": got, "heard": heard, "answers": answers}


def expect_node(
    case: Case, questions: list[Any], answers: list[Any], wanted: Any, habit: str = ""
) -> None:
    given = f"a node that asks {questions}, {habit or 'and returns what it heard'}; {answers=}"
    seen = case.observe(given, questions=questions, answers=answers, habit=habit)
    expect(seen["got"], wanted, "what you returned")
    expect(seen["heard"], answers[: len(questions)], "what `interrupt` returned to the node")
    expect(seen["answers"], answers, "`answers` afterwards")


@run_node.essential
def waits_and_goes_on(case: Case) -> None:
    """The node stops at the first question with no answer, and gets the earlier answers in order.

    Nothing after that question may run, since the person may say no.

    Hint: Count the calls of `interrupt`, or take answers from a copy of the list.
    """
    questions, answers = [case.word("Cancel "), case.word("Refund ")], [case.word(), case.word("x")]
    for known in (0, 1):
        expect_node(case, questions, answers[:known], {"waiting": questions[known]})
    expect_node(case, questions, answers, {"done": answers})


@run_node.check
def takes_any_value(case: Case) -> None:
    """Any value can be an answer, a question or a result, and a question may come twice.

    `False` is how a person says no, and each question needs its own answer.

    Hint: Count the answers that have been used. Do not look at their values or at the question.
    """
    expect_node(case, ["Sure?"] * 3, [False, None, 0], {"done": [False, None, 0]})
    question = {"order": case.randint(1000, 9999)}
    for one in (question, None, ""):
        expect_node(case, [one], [], {"waiting": one})
    expect_node(case, [], ["unused"], {"done": []})
    expect_node(case, [], [], {"done": None}, "and returns None")


@run_node.check
def cannot_be_caught(case: Case) -> None:
    """A node that catches `Exception` still stops.

    Many tools do catch it, and they would then go on without a yes.

    Hint: Make your exception's class from `BaseException`.
    """
    question = case.word("Cancel ")
    expect_node(case, [question, "More?"], [], {"waiting": question}, "catches every Exception")


@run_node.check
def lets_its_errors_through(case: Case) -> None:
    """The node's own exceptions are raised as usual.

    A bug must not look like a question to the person.

    Hint: Catch only your own class.
    """
    for habit in ("raises IndexError", "raises SystemExit"):
        expect_node(case, ["Sure?"], [case.word()], habit, habit)
