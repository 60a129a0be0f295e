"""Checks and hints for 04_parallel_calls."""

import asyncio
import builtins
import json
from threading import Condition, active_count, get_ident
from typing import Any

from labkit.checking import Case, Lesson, attempt, expect, require
from labkit.checking.helpers import text_of, tool_use
from labkit.checking.pretend_time import PretendTimeLoop
from labkit.messages import Json, ToolCall, ToolResult

lesson = Lesson("04_parallel_calls", imports=["anthropic"])

ODD_TEXTS = ["Error 7 means that it failed or timed out.", "", " Two\nlines\n"]


@lesson.exercise(
    hints=[
        'Loop over `content`, and act only on blocks whose `type` is `"tool_use"`.',
        "Is your `try` inside the loop, or around it?",
        'Return `{"role": "user", "content": results}` once, after the loop.',
    ],
    takeaway="One message, one result for each call, whatever happened to the others.",
)
def answer_all(
    answer: Any,
    ids: list[str],
    failing: str = "",
    chatty: bool = False,
    kind: str = "OSError",
    texts: dict[str, str] | None = None,
) -> Any:
    from anthropic.types import ServerToolUseBlock, TextBlock, ThinkingBlock

    def run_tool(name: str, arguments: Json) -> str:
        if arguments["key"] == failing:
            raise getattr(builtins, kind)("password=hunter2")
        return (texts or {}).get(arguments["key"], f"{name} for {arguments['key']}")

    content = [tool_use(call_id, "lookup", {"key": call_id}) for call_id in ids]
    if chatty:
        content.insert(1, TextBlock(type="text", text="And also:"))
        content.insert(0, ThinkingBlock(type="thinking", thinking="Hmm.", signature="c2ln"))
        search = ServerToolUseBlock(
            type="server_tool_use", id="srvtoolu_1", name="web_search", input={}
        )
        content.append(search)
    return answer(content, run_tool)


def some_ids(case: Case, count: int) -> list[str]:
    """Never in sorted order, so that sorting cannot pass for keeping the order."""
    numbers = sorted(case.sample(range(100, 1000), count))
    return [f"call_{n}" for n in numbers[1:] + numbers[:1]]


def expect_answers(message: Json, ids: list[str]) -> None:
    require(isinstance(message, dict), '{"role": "user", "content": [...]}', message)
    expect(message["role"], "user", "the role")
    got = [[b["type"], b["tool_use_id"], text_of(b["content"])] for b in message["content"]]
    expect(got, [["tool_result", i, f"lookup for {i}"] for i in ids], "each type, id and content")
    expect([b for b in message["content"] if b.get("is_error")], [], "the results marked as errors")


@answer_all.essential
def answers_each_call(case: Case) -> None:
    """One user message holds a result for each call, in order.

    The API refuses a turn that leaves a call unanswered.

    Hint: Collect the blocks in one list, and return `{"role": "user", "content": results}`.
    """
    ids = some_ids(case, 3)
    expect_answers(case.observe(f"three calls: {', '.join(ids)}", ids=ids), ids)


@answer_all.check
def skips_other_blocks(case: Case) -> None:
    """Thinking, text and other blocks get no result.

    Models often say something before their calls, or between them.

    Hint: Skip a block unless `block.type == "tool_use"`.
    """
    ids = some_ids(case, 2)
    given = "thinking, a call, text, a call, and a server_tool_use block, which the provider runs"
    expect_answers(case.observe(given, ids=ids, chatty=True), ids)


@answer_all.check
def carries_on_after_a_failure(case: Case) -> None:
    """A failing call gets an error result, without the exception's text, and the rest still run.

    The model can work with two results out of three, as long as it knows which one failed.

    Hint: Put the `try` inside the loop, catch `Exception`, and write your own short text.
    """
    ids = some_ids(case, 3)
    for kind in ("OSError", "Exception"):
        given = f"three calls; the second raises {kind}('password=hunter2')"
        blocks = case.observe(given, ids=ids, failing=ids[1], kind=kind)["content"]
        got = [[block["tool_use_id"], bool(block.get("is_error"))] for block in blocks]
        expect(got, [[i, i == ids[1]] for i in ids], "each id, and whether it is an error")
        expect(blocks[1].get("type"), "tool_result", "the type of the failed call's block")
        text = text_of(blocks[1].get("content"))
        is_safe = isinstance(text, str) and text and "hunter2" not in text
        require(is_safe, "some text of your own, without the exception's message", text)
    case.because("A call has failed only if it raised. A search may well find nothing.")
    texts = dict(zip(ids, ODD_TEXTS, strict=True))
    blocks = case.observe(f"three calls that return {ODD_TEXTS}", ids=ids, texts=texts)["content"]
    expect([bool(block.get("is_error")) for block in blocks], [False] * 3, "which are errors")
    case.because("A result holds the text that the tool returned.")
    expect([text_of(b["content"]) for b in blocks[::2]], ODD_TEXTS[::2], "the first and last texts")


def described(values: Any) -> Any:
    """Calls and results as JSON, in lists of any depth. Other things stay, to be seen as wrong."""
    if isinstance(values, ToolCall):
        return values.id
    if isinstance(values, ToolResult):
        return {"id": values.call_id, "text": values.content, "is_error": values.is_error}
    return [described(value) for value in values] if isinstance(values, list | tuple) else values


@lesson.exercise(
    hints=[
        "Keep a dict from each id to the first call that had it.",
        "When an id is already there, compare `name` and `parsed()`, not the text of the arguments.",
    ],
    takeaway="The id says whether two calls are the same call. How alike they look does not.",
)
def without_repeats(answer: Any, calls: list[list[str]]) -> Any:
    given = [ToolCall(*fields) for fields in calls]
    firsts = {call.id: call for call in reversed(given)}
    kept = attempt(answer, given)
    if isinstance(kept, list | tuple) and all(isinstance(call, ToolCall) for call in kept):
        return [c.id if c == firsts.get(c.id) else f"a later {c.id}" for c in kept]
    return kept


def expect_kept(case: Case, calls: list[list[str]], kept: Any) -> None:
    given = "\n".join(f"{call_id}: {name} {arguments}" for call_id, name, arguments in calls)
    expect(case.observe(given, calls=calls), kept, "the ids of the calls that you return")


@without_repeats.essential
def drops_a_repeat(case: Case) -> None:
    """A call that came twice is kept once, in its first place.

    Run twice, it would reserve twice, and the API would then refuse its two results.

    Hint: Keep a dict from each id to the first call that had it.
    """
    ids = some_ids(case, 3)
    a, b, c = ([i, "reserve", json.dumps({"sku": case.word("SKU-")})] for i in ids)
    expect_kept(case, [a, b, c], ids)
    expect_kept(case, [a, b, a, c, a], ids)
    expect_kept(case, [], [])


@without_repeats.check
def reads_the_arguments(case: Case) -> None:
    """A repeat is a repeat, however its JSON is spaced or ordered.

    A proxy that repeats a call may also have rewritten its text.

    Hint: Compare `call.parsed()`, and not the text in `call.arguments`.
    """
    (i,) = some_ids(case, 1)
    expect_kept(case, [[i, "add", '{"a": 1, "b": 2}'], [i, "add", '{"b":2,"a":1}']], [i])
    expect_kept(
        case, [[i, "add", '{"a": {"x": 1, "y": [2]}}'], [i, "add", '{"a":{"y":[2],"x":1}}']], [i]
    )


@without_repeats.check
def keeps_look_alikes(case: Case) -> None:
    """Calls with different ids all stay.

    Each id needs its result, and the customer may really want two mugs.

    Hint: Only the id decides whether two calls can be repeats.
    """
    ids = [*some_ids(case, 2), "call_a", "call_A"]
    expect_kept(case, [[i, "add_to_basket", '{"sku": "MUG-7"}'] for i in ids], ids)


@without_repeats.check
def refuses_a_clash(case: Case) -> None:
    """Different calls with one id raise `ValueError`.

    Quietly dropping one would give the model the other's result in its place.

    Hint: When an id comes again, compare both the name and the arguments with those of the first.
    """
    (i,) = some_ids(case, 1)
    first = [i, "get_order", '{"order_id": 1}']
    expect_kept(case, [first, [i, "get_order", '{"order_id": 2}']], "raises ValueError")
    expect_kept(case, [first, [i, "cancel_order", first[2]]], "raises ValueError")
    for one, other in (
        (first[2], "{}"),
        ('{"sku": "a b"}', '{"sku": "ab"}'),
        ('{"sku": "a"}', '{"sku": "A"}'),
        ('{"ids": [1, 2]}', '{"ids": [2, 1]}'),
    ):
        expect_kept(case, [[i, "find", one], [i, "find", other]], "raises ValueError")
    between = ["call_1", "ping", "{}"]
    expect_kept(
        case,
        [first, between, [i, "get_order", '{"order_id": 1, "all": true}']],
        "raises ValueError",
    )


@lesson.exercise(
    hints=[
        "Write an inner function that takes one call and returns its result. It must never raise.",
        "Hand that function and the calls to `pool.map`, which keeps their order.",
        "Pass `max_workers` to `ThreadPoolExecutor`, and turn the outcome into a `list`.",
    ],
    takeaway="Make one call safe first. Running many of them is then the pool's job.",
)
def run_parallel(
    answer: Any,
    ids: list[str],
    workers: int,
    failing: str = "",
    reverse: bool = False,
    texts: dict[str, str] | None = None,
) -> Json:
    turn = Condition()
    running: set[str] = set()
    finished: list[str] = []
    peak, gave_up = 0, bool(failing or texts)  # Those cases need no call to wait for another.
    at_first = get_ident(), active_count()

    def run(call: ToolCall) -> str:
        nonlocal peak, gave_up
        with turn:
            running.add(call.id)
            peak = max(peak, len(running))
            turn.notify_all()
            gave_up |= (get_ident(), active_count()) == at_first  # No thread could join this one.
            # A barrier: no call returns until enough are under way together.
            gave_up |= not turn.wait_for(lambda: gave_up or peak >= min(workers, len(ids)), 2)
            if len(ids) > workers and not finished:  # Leave a moment for one too many to start.
                turn.wait_for(lambda: peak > workers, 0.02)
            if reverse and not gave_up:
                turn.wait_for(lambda: set(ids[ids.index(call.id) + 1 :]) <= set(finished), 2)
            running.remove(call.id)
            finished.append(call.id)
            turn.notify_all()
        if call.id == failing:
            raise Exception("password=hunter2")
        return (texts or {}).get(call.id, f"answer to {call.id}")

    results = answer([ToolCall(call_id, "lookup") for call_id in ids], run, workers)
    return {"results": described(results), "peak": peak, "runs": len(finished)}


def successes(ids: list[str]) -> list[Json]:
    return [{"id": i, "text": f"answer to {i}", "is_error": False} for i in ids]


def expect_one_failure(results: Any, ids: list[str]) -> None:
    got = [[result["id"], result["is_error"]] for result in results]
    expect(got, [[i, i == ids[1]] for i in ids], "each id, and whether it is an error")
    expect(results[::2], successes(ids[::2]), "the other two results")
    text = results[1]["text"]
    require(
        text and "hunter2" not in text,
        "an error with some text, but without the exception's message",
        text,
    )


def expect_odd_texts(case: Case, ids: list[str], /, **inputs: Any) -> None:
    case.because("A call has failed only if it raised. A search may well find nothing.")
    texts = dict(zip(ids, ODD_TEXTS, strict=True))
    results = case.observe(f"three calls that return {ODD_TEXTS}", texts=texts, **inputs)["results"]
    expect([one["is_error"] for one in results], [False] * 3, "which are errors")
    case.because("A result holds the text that the call returned.")
    expect([one["text"] for one in results[::2]], ODD_TEXTS[::2], "the first and last texts")


@run_parallel.essential
def overlaps_the_calls(case: Case) -> None:
    """The calls are under way at the same time, and each runs once.

    One after another, a turn takes the sum of its calls instead of the longest.

    Hint: Hand all the calls to the pool before you wait for any result. `pool.map` does that.
    """
    seen = case.observe("three calls; max_workers=4", ids=some_ids(case, 3), workers=4)
    got = {"most at once": seen["peak"], "runs": seen["runs"], "results": len(seen["results"])}
    expect(got, {"most at once": 3, "runs": 3, "results": 3})


@run_parallel.check
def keeps_the_order(case: Case) -> None:
    """Results are in call order, each with its own id, whichever finishes first.

    A result under the wrong id raises no error. The model simply believes it.

    Hint: `pool.map` keeps the order, and `as_completed` does not. A pool needs at least one worker.
    """
    ids = some_ids(case, 4)
    seen = case.observe("four calls that finish last to first", ids=ids, workers=4, reverse=True)
    expect(seen["results"], successes(ids))
    case.because("A reply may hold no calls.")
    expect(case.observe("no calls", ids=[], workers=4)["results"], [])


@run_parallel.check
def contains_a_failure(case: Case) -> None:
    """A call that raises gets an error result, and the others keep theirs.

    An exception that leaves the pool takes every result with it.

    Hint: Put the `try` inside the function that the pool runs.
    """
    ids = some_ids(case, 3)
    seen = case.observe("three calls; the second raises", ids=ids, workers=3, failing=ids[1])
    expect_one_failure(seen["results"], ids)
    case.because("Each call runs once. One that raised may already have done part of its work.")
    expect(seen["runs"], 3, "the number of runs")
    case.because("A call that raises gets an error result, even if it is the only call.")
    seen = case.observe("one call, which raises", ids=ids[:1], workers=3, failing=ids[0])
    expect([one["is_error"] for one in seen["results"]], [True], "which are errors")
    expect_odd_texts(case, ids, ids=ids, workers=3)


@run_parallel.check
def respects_max_workers(case: Case) -> None:
    """No more than `max_workers` calls run at once.

    The model decides how many calls there are, so you must decide how many overlap.

    Hint: Pass `max_workers` to `ThreadPoolExecutor`.
    """
    for workers, count in ((1, 7), (3, 7), (11, 12)):
        ids = some_ids(case, count)
        seen = case.observe(f"{count} calls; max_workers={workers}", ids=ids, workers=workers)
        got = {"most at once": seen["peak"], "runs": seen["runs"]}
        expect(got, {"most at once": workers, "runs": count})


@lesson.exercise(
    hints=[
        "Write an inner `async def` for one call, like `ask_with_limit` in the lesson.",
        "Put `await asyncio.wait_for(run(call), timeout)` in a `try`. Catch `TimeoutError` first.",
        "`asyncio.gather` takes its coroutines as separate arguments, so use `*`. Await it.",
    ],
    takeaway="With a timeout on each call, the slowest service no longer decides how long you wait.",
)
def run_with_timeout(
    answer: Any,
    delays: dict[str, float],
    timeout: float,
    failing: str = "",
    kind: str = "Exception",
    texts: dict[str, str] | None = None,
) -> Json:
    finished = []

    async def run(call: ToolCall) -> str:
        await asyncio.sleep(delays[call.id])
        finished.append(call.id)
        if call.id == failing:
            raise getattr(builtins, kind)("password=hunter2")
        return (texts or {}).get(call.id, f"answer to {call.id}")

    async def watch() -> Json:
        results = await answer([ToolCall(call_id, "lookup") for call_id in delays], run, timeout)
        seconds = round(asyncio.get_running_loop().time())
        await asyncio.sleep(
            max(delays.values(), default=0)
        )  # A call that was not cancelled finishes now.
        return {"results": described(results), "seconds": seconds, "finished": finished}

    with asyncio.Runner(loop_factory=PretendTimeLoop) as runner:
        return runner.run(watch())


def try_delays(case: Case, seconds: list[int], raises: str = "") -> tuple[list[str], Json]:
    ids = some_ids(case, 3)
    given = f"calls that take {seconds} seconds; timeout=30"
    given += f"; the second raises {raises}" if raises else ""
    delays = dict(zip(ids, seconds, strict=True))
    failing = ids[1] if raises else ""
    return ids, case.observe(given, delays=delays, timeout=30, failing=failing, kind=raises)


@run_with_timeout.essential
def awaits_them_together(case: Case) -> None:
    """The calls overlap, and their results come back in order.

    Awaited one by one, the calls take the sum of their times instead of the longest.

    Hint: `await asyncio.gather(*work)` starts them all. An `await` inside a `for` loop does not.
    """
    seconds = sorted(case.sample(range(5, 29), 3), reverse=True)
    ids, seen = try_delays(case, seconds)
    expect(seen["results"], successes(ids))
    expect(seen["seconds"], seconds[0], "the seconds that it took")


@run_with_timeout.check
def gives_up_on_a_slow_call(case: Case) -> None:
    """A slow call is cancelled at the timeout, and its error says "timed out".

    Otherwise one hung service holds up the whole conversation.

    Hint: Wrap each call in its own `asyncio.wait_for`, and catch `TimeoutError`.
    """
    ids, seen = try_delays(case, [5, case.randint(100, 900), 20])
    expect_one_failure(seen["results"], ids)
    text = seen["results"][1]["text"]
    require("timed out" in text.lower(), 'an error that contains "timed out"', text)
    expect(seen["seconds"], 30, "the seconds that it took")
    expect(seen["finished"], ids[::2], "the calls that ran to their end")
    case.because(
        "Each call's time counts from the start, and not from when you begin to wait for it."
    )
    ids, seen = try_delays(case, [25, 40, 500])
    expect([one["is_error"] for one in seen["results"]], [False, True, True], "which are errors")
    expect(seen["seconds"], 30, "the seconds that it took")
    case.because("All the calls start at once, and each has exactly `timeout` seconds.")
    delays = dict(zip(some_ids(case, 12), [2.75] + [2.25] * 11, strict=True))
    given = "a call that takes 2.75 seconds, and 11 that take 2.25; timeout=2.5"
    seen = case.observe(given, delays=delays, timeout=2.5)
    expect([one["is_error"] for one in seen["results"]], [True] + [False] * 11, "which are errors")
    require(seen["seconds"] <= 3, "about 2.5 seconds in all", seen["seconds"])


@run_with_timeout.check
def tells_failure_from_delay(case: Case) -> None:
    """A call that raises gets an error that does not say "timed out".

    The model should know whether trying again later could help.

    Hint: Use two `except` branches: `TimeoutError` first, then `Exception`.
    """
    for kind in ("Exception", "ConnectionError"):
        ids, seen = try_delays(case, [10, 1, 20], raises=kind)
        expect_one_failure(seen["results"], ids)
        text = seen["results"][1]["text"]
        require("timed out" not in text.lower(), 'an error without "timed out"', text)
    expect_odd_texts(case, ids, delays=dict.fromkeys(ids, 1), timeout=30)


@lesson.exercise(
    hints=[
        "Go through the calls once. Each either joins the last batch or starts a new one.",
        "It may join only if it is a read, there is a last batch, and that batch holds reads.",
    ],
    takeaway="Name the tools that are safe to overlap, and let every other one take its turn.",
)
def batches(answer: Any, names: list[str], read_only: list[str]) -> Any:
    calls = [ToolCall(f"{name}#{n}", name) for n, name in enumerate(names, start=1)]
    return described(answer(calls, set(read_only)))


def expect_batches(case: Case, *plans: str) -> None:
    """A plan such as "ab x a" lists the batches. The tools a and b read; x and y do not."""
    a, b = (f"tool_{n}" for n in case.sample(range(10, 100), 2))
    names = {"a": a, "b": f"{b}_preview", "x": f"{a}_save", "y": b}  # Only a whole name may match.
    reads = [names["a"], names["b"]]
    for plan in plans:
        called = [names[letter] for letter in plan.replace(" ", "")]
        numbered = (f"{name}#{n}" for n, name in enumerate(called, start=1))
        got = case.observe(f"calls to {called}\nread_only={reads}", names=called, read_only=reads)
        expect(got, [[next(numbered) for _ in batch] for batch in plan.split()], "the calls' ids")


@batches.essential
def groups_the_reads(case: Case) -> None:
    """Neighbouring reads share a batch, and a write does not join them.

    That is where the time is saved.

    Hint: Add a read to the last batch only if that batch holds reads too.
    """
    expect_batches(case, "aba", "ab x")


@batches.check
def separates_the_writes(case: Case) -> None:
    """Each write has a batch to itself, and no batch is empty.

    Two writes that overlap can both pass the same stock check.

    Hint: Start a new batch only when you have a call to put in it.
    """
    expect_batches(case, "x y", "x x ab")
    case.because("A reply may hold just one call, or none.")
    expect_batches(case, "", "x", "a")
    case.because("If no tool is named as read-only, every call must take its turn.")
    got = case.observe("two calls to find\nread_only is empty", names=["find"] * 2, read_only=[])
    expect(got, [["find#1"], ["find#2"]], "the calls' ids")
    case.because("Names that differ in their capitals belong to different tools.")
    names = ["Find", "Find", "find"]
    got = case.observe(f"calls to {names}\nread_only=['Find']", names=names, read_only=["Find"])
    expect(got, [["Find#1", "Find#2"], ["find#3"]], "the calls' ids")


@batches.check
def keeps_reads_on_their_side(case: Case) -> None:
    """A read stays on its own side of a write.

    A read after a write is usually there to see what the write did.

    Hint: Go through the calls once, and look only at the last batch.
    """
    expect_batches(case, "a x a", "ba y ab x b")


@lesson.exercise(
    hints=[
        "Keep a set of the steps that are done. A step is ready when all that it needs is in the set.",
        "Work out a whole wave first, and only then add its steps to the set.",
        "If steps remain and none is ready, they never will be. That covers both errors.",
    ],
    takeaway="A plan takes as many waves as its longest chain, however many steps it has.",
)
def waves(answer: Any, needs: dict[str, list[str]]) -> Json:
    return {"plan": attempt(answer, needs), "needs": needs}


def expect_waves(case: Case, letters: dict[str, str], expected: str) -> None:
    names = {letter: case.word(f"{letter}_") for letter in "abcdefghijklz"}
    needs = {names[step]: [names[one] for one in needed] for step, needed in letters.items()}
    seen = case.observe(f"needs = {needs}", needs=needs)
    if expected == "raises ValueError" or not isinstance(seen["plan"], list):
        expect(seen["plan"], expected if "raises" in expected else "a list of waves")
    else:
        wanted = [[names[letter] for letter in wave] for wave in expected.split()]
        expect([sorted(wave) for wave in seen["plan"]], wanted, "the waves, each one sorted")
    expect(seen["needs"], needs, "`needs` afterwards")


@waves.essential
def waits_for_what_is_needed(case: Case) -> None:
    """A step comes after everything that it needs, and `needs` is left as it was.

    A step that starts too early has to run without its input.

    Hint: Keep a set of finished steps. Add a wave to it only after you have chosen the whole wave.
    """
    expect_waves(case, {"a": "", "b": "a", "c": "b"}, "a b c")
    expect_waves(case, {"c": "ab", "b": "a", "a": ""}, "a b c")


@waves.check
def starts_as_early_as_it_can(case: Case) -> None:
    """Steps that are ready together share a wave.

    Every extra wave is another wait.

    Hint: In each round, take *every* waiting step whose needs are all finished.
    """
    expect_waves(case, {"e": "cd", "c": "a", "a": "", "d": "a", "b": ""}, "ab cd e")
    expect_waves(case, {"a": "", "b": "aa", "c": "b", "d": "", "e": "dc"}, "ad b c e")
    expect_waves(case, {}, "")
    case.because("A plan has as many waves as its longest chain has steps.")
    chain = "abcdefghijkl"
    expect_waves(case, dict(zip(chain, ["", *chain[:-1]], strict=True)), " ".join(chain))


@waves.check
def refuses_an_impossible_plan(case: Case) -> None:
    """A circle, or a step that is not in the plan, raises `ValueError`.

    Otherwise the scheduler spins for ever, or quietly leaves steps out.

    Hint: If steps are waiting and none of them is ready, none ever will be.
    """
    for impossible in ({"a": "", "b": "c", "c": "b"}, {"a": "a"}, {"a": "", "b": "z"}, {"a": "z"}):
        expect_waves(case, impossible, "raises ValueError")
