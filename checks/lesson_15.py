"""Checks and hints for 15_context_and_cost."""

import json
from copy import deepcopy
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import from_json, scripted, thinking_blocks, without_thinking
from labkit.messages import Json
from labkit.models import CLAUDE

lesson = Lesson("15_context_and_cost", imports=["anthropic"])


@lesson.exercise(
    hints=[
        "Each request has three amounts to price: uncached input, cached input and output.",
        "Uncached is `input_tokens` minus `cached_tokens`. Divide the total by a million.",
    ],
    takeaway="Before you add up token counts, find out which of them include each other.",
)
def openai_bill(answer: Any, usages: list[Json], prices: Json) -> Any:
    return answer(usages, prices)


def expect_bill(case: Case, requests: int, cached: int = 0, reasoning: int = 0) -> None:
    prices = {"input": case.randint(2, 5), "cached": 0.3125, "output": case.randint(10, 20)}
    counts = [(case.randint(100, 900), case.randint(100, 900)) for _ in range(requests)]
    usages = [
        {
            "input_tokens": fresh + cached,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": written + reasoning,
            "output_tokens_details": {"reasoning_tokens": reasoning},
        }
        for fresh, written in counts
    ]
    total = requests * (cached * prices["cached"] + reasoning * prices["output"])
    total += sum(fresh * prices["input"] + written * prices["output"] for fresh, written in counts)
    given = f"usages={usages}\nprices={prices}"
    expect(case.observe(given, usages=usages, prices=prices), total / 1e6)


@openai_bill.essential
def adds_up_the_requests(case: Case) -> None:
    """Input and output are priced for every request.

    A run costs the sum of its requests, at prices for a million tokens.

    Hint: Add up all the requests, and divide by a million once. Do not round.
    """
    for requests in (1, 3, 0):
        expect_bill(case, requests)


@openai_bill.check
def counts_cached_tokens_once(case: Case) -> None:
    """Cached tokens are charged at their own price only.

    They are already among `input_tokens`.

    Hint: Subtract the cached tokens from `input_tokens` before you price the rest.
    """
    expect_bill(case, 2, cached=case.randint(1100, 5000))
    case.because("Each request has its own counts, two may be alike, and a price may be 0.")
    usages = [
        {
            "input_tokens": 2000,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": 100,
            "output_tokens_details": {"reasoning_tokens": 100},
        }
        for cached in (0, 1500, 1500, 2000)
    ]
    prices = {"input": 2, "cached": 0, "output": 10}
    expect(case.observe(f"{usages=}\n{prices=}", usages=usages, prices=prices), 0.01)


@openai_bill.check
def counts_reasoning_once(case: Case) -> None:
    """Reasoning is charged once, as output.

    It is already among `output_tokens`.

    Hint: You do not need `reasoning_tokens` at all.
    """
    expect_bill(case, 2, reasoning=case.randint(100, 900))


@lesson.exercise(
    hints=[
        "Make `system` a list with one text block, and put `cache_control` on that block.",
        "Move the time to somewhere after the mark, such as the user's message.",
        "`sorted(tools, key=...)` gives a new list, in the same order every time.",
    ],
    takeaway="Stable first, then the mark, then whatever varies.",
)
def cacheable_request(answer: Any, rule: str, visits: list[Json]) -> list[Json]:
    from labkit.clients import anthropic_client

    mock, handbook, seen = scripted([{"text": "Hello."}]), rule * 200, []
    client = anthropic_client(mock)
    for visit in visits:
        tools = [{"name": name, "input_schema": {"type": "object"}} for name in visit["tools"]]
        before = deepcopy(tools)
        request = answer(tools, handbook, visit["now"], visit["question"])
        usage = client.messages.create(model=CLAUDE, max_tokens=100, **request).usage
        prompt = mock.exchanges[-1].prompt
        text = prompt.system + "".join(message.text for message in prompt.messages)
        has = {
            "every tool": sorted(tool.name for tool in prompt.tools) == sorted(visit["tools"]),
            "the handbook, in system": handbook.strip() in prompt.system,
            "the time": visit["now"] in text,
            "the question": visit["question"] in text,
            "only the three keys": sorted(request) == ["messages", "system", "tools"],
        }
        read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
        seen.append({"has": has, "read": read, "written": written, "untouched": tools == before})
    return seen


def try_visits(case: Case, shuffled: bool) -> Any:
    names = [case.word(letter) for letter in "bca"]
    orders = [names, names[::-1] if shuffled else names]
    visits = [
        {"tools": order, "now": f"{hour}:{case.randint(10, 59)}", "question": case.word("Is ")}
        for hour, order in enumerate(orders, 10)
    ]
    rule = f"Rule {case.word()} is to be brief and kind.\n"
    return case.observe(f"a long handbook, and two requests: {visits}", rule=rule, visits=visits)


def expect_hit(second: Json) -> None:
    usage = {"read": second["read"], "written": second["written"]}
    wanted = "a second request that reads over 1,024 tokens from the cache, and writes none"
    require(usage["read"] > 1024 and not usage["written"], wanted, usage)


@cacheable_request.essential
def loses_nothing(case: Case) -> None:
    """The model is still sent everything.

    A cheaper request is no use if it asks something else.

    Hint: Move the time into the user's message. Do not drop it.
    """
    for visit in try_visits(case, shuffled=False):
        expect(visit["has"], dict.fromkeys(visit["has"], True), "what your request holds")


@cacheable_request.essential
def shares_the_prefix(case: Case) -> None:
    """Another time and question still hit the cache.

    Only an identical prefix is read, and only up to a `cache_control` mark.

    Hint: Make `system` a list with one text block, which holds the handbook and has
    `cache_control`.
    """
    expect_hit(try_visits(case, shuffled=False)[1])


@cacheable_request.check
def survives_a_shuffle(case: Case) -> None:
    """The order of the tools makes no difference, and the caller's list is left alone.

    Tools come first in the prefix, and other code may be using that list.

    Hint: `sorted(tools, key=...)` makes a new list, and `tools.sort()` changes the caller's.
    """
    first, second = try_visits(case, shuffled=True)
    expect_hit(second)
    require(first["untouched"], "`tools` as it was before your function ran", "a changed list")


@lesson.exercise(
    hints=[
        "First slim every row. Then write a helper that gives the whole text for the first `n` rows.",
        "Start `n` at 0, and add one for as long as there is another row and the text still fits.",
    ],
    takeaway="Drop fields, then whole rows, and always say how many.",
)
def fit_rows(answer: Any, rows: list[Json], fields: list[str], most: int) -> Any:
    return answer(rows, fields, most)


def expect_fit(case: Case, rows: list[Json], fields: list[str], most: int, wanted: Json) -> None:
    given = f"fields={fields}, max_chars={most}, rows={rows}"
    text = case.observe(given, rows=rows, fields=fields, most=most)
    expect(from_json(text), wanted, "the value in your text")
    require(len(text) <= most, f"at most {most} characters", len(text))
    needed = len(json.dumps(wanted, separators=(",", ":"), ensure_ascii=False))
    require(len(text) == needed, f"{needed} characters, with no spaces or escapes added", text)


def expect_boundaries(case: Case, names: list[str], *counts: int) -> None:
    """With exactly enough room for each count of rows, and with one character less."""
    rows = [{"name": name} for name in names]
    for count in counts:
        fits, fewer = ({"rows": rows[:n], "left_out": len(rows) - n} for n in (count, count - 1))
        room = len(json.dumps(fits, separators=(",", ":"), ensure_ascii=False))
        expect_fit(case, rows, ["name"], room, fits)
        expect_fit(case, rows, ["name"], room - 1, fewer)


@fit_rows.essential
def keeps_the_wanted_fields(case: Case) -> None:
    """Rows keep the wanted fields that they have, and lose only `None`.

    Zero and `False` are facts too.

    Hint: Keep a key when `row.get(key) is not None`. `if value` also drops 0 and `""`.
    """
    a, b = case.word("A-"), case.word("B-")
    rows: list[Json] = [{"sku": a, "stock": 0, "shelf": 4}, {"sku": b, "stock": None}, {"sku": ""}]
    rows += [{"stock": False}, {"shelf": 1, "sku_old": a, "SKU": b, "to": "Oslo"}]
    slim = [{"sku": a, "stock": 0}, {"sku": b}, {"sku": ""}, {"stock": False}, {}]
    expect_fit(case, rows, ["sku", "stock"], 500, {"rows": slim, "left_out": 0})
    expect_fit(case, [], ["sku"], 40, {"rows": [], "left_out": 0})
    expect_fit(case, [{"sku": a}], [], 40, {"rows": [{}], "left_out": 0})
    rows = [{"tags": [], "box": {"size": None, "depth": 2}, "note": "a, b: c"}] * 2
    expect_fit(case, rows, ["tags", "box", "note"], 500, {"rows": rows, "left_out": 0})


@fit_rows.check
def fills_the_budget(case: Case) -> None:
    """As many rows as fit are kept, and the rest are counted.

    The budget is for the whole text, with its wrapper.

    Hint: Measure the whole text for each number of rows, with its `left_out`. Exactly `max_chars`
    fits.
    """
    expect_boundaries(case, [case.word("a long item ") for _ in range(12)], 1, 2, 3, 12)


@fit_rows.check
def leaves_no_gaps(case: Case) -> None:
    """It stops at the first row that does not fit.

    The model takes the rows for the top of the list.

    Hint: Take `rows[:count]`, and stop when one more row would not fit.
    """
    rows = [{"name": case.word() * 12}, {"name": "a"}]
    expect_fit(case, rows, ["name"], 60, {"rows": [], "left_out": 2})
    expect_fit(case, [rows[1], *rows], ["name"], 60, {"rows": [rows[1]], "left_out": 2})


@fit_rows.check
def spells_letters_as_they_are(case: Case) -> None:
    """Letters outside ASCII take one character each.

    Written as escapes, they would crowd out rows that fit.

    Hint: Pass `ensure_ascii=False` wherever you measure or return the text.
    """
    expect_boundaries(case, [case.word(city) for city in ("София ", "Montréal ", "Αθήνα ")], 2)


@lesson.exercise(
    hints=[
        "First list the indexes of the questions. A string has no blocks, so test for that first.",
        "Try those indexes from the earliest on, and return the first ending that fits.",
        'After a cut, copy each message with `message | {"content": ...}`, less its thinking.',
    ],
    takeaway="Cut only at a question, and a call can never lose its result.",
)
def trim_to_budget(answer: Any, messages: list[Json], sizes: list[int], budget: int) -> Json:
    before = deepcopy(messages)
    plain = list(map(without_thinking, before))

    def size(message: Json) -> int:
        at = plain.index(without_thinking(message))
        return sizes[at] if message == before[at] else 1  # It is smaller without its thinking.

    kept = answer(messages, budget, size)
    return {"kept": kept, "untouched": messages == before}


def message_for(letter: str, index: int) -> Json:
    text = {"type": "text", "text": f"Message {index}"}
    call = {"type": "tool_use", "id": f"toolu_{index}", "name": "track", "input": {}}
    result = {"type": "tool_result", "tool_use_id": f"toolu_{index - 1}", "content": "Done."}
    contents = {
        "Q": text["text"],
        "B": [text],
        "T": f"What is a tool_result? ({index})",
        "I": [
            {"type": "image", "source": {"type": "url", "url": "https://shop.example/a.png"}},
            {"type": "document", "source": {"type": "url", "url": "https://shop.example/a.pdf"}},
            text,
        ],
        "A": [text],
        "P": text["text"],
        "S": [
            *thinking_blocks("That settles it."),
            {"type": "text", "text": f"I was thinking of {index}."},
        ],
        "C": [call],
        "W": [text, *thinking_blocks("I should look it up."), call],
        "R": [result],
        "M": [result, text],
    }
    return {"role": "assistant" if letter in "ACPSW" else "user", "content": contents[letter]}


KINDS = {"Q": "question", "B": "question (in a block)", "A": "answer", "C": "call", "R": "result"}
KINDS |= {"M": "result with text", "T": "question that mentions tool_result"}
KINDS |= {
    "S": "answer with thinking",
    "P": "answer (a string)",
    "I": "question with an image and a document",
}
KINDS |= {"W": "text, thinking and a call"}


def expect_trim(case: Case, letters: str, fits_from: int, start: int, spare: int = 0) -> Any:
    """The budget is what the messages from `fits_from` need, and `spare` more."""
    messages = [message_for(letter, index) for index, letter in enumerate(letters)]
    sizes = [case.randint(5, 60) for _ in letters]
    budget = sum(sizes[fits_from:]) + spare
    told = (f"{n}: {KINDS[letter]}, size {sizes[n]}" for n, letter in enumerate(letters))
    given = f"budget={budget}, and the messages {'; '.join(told)}"
    seen = case.observe(given, messages=messages, sizes=sizes, budget=budget)
    kept, plain = seen["kept"], list(map(without_thinking, messages))
    is_history = isinstance(kept, list) and all(without_thinking(one) in plain for one in kept)
    require(is_history, "a list of messages from the history, changed only in their thinking", kept)
    numbers = [plain.index(without_thinking(message)) for message in kept]
    expect(numbers, list(range(start, len(letters))), "the numbers of the messages that you kept")
    return seen


@trim_to_budget.essential
def keeps_all_that_fits(case: Case) -> None:
    """It keeps the longest ending that fits.

    The model forgets whatever is dropped.

    Hint: List where each question is, and take the first whose ending is within the budget.
    """
    expect_trim(case, "QAQAQ", 0, 0, spare=50)
    expect_trim(case, "QAQAQ", 2, 2)
    expect_trim(case, "QAQAQ", 2, 4, spare=-1)
    expect_trim(case, "QAQSQ", 2, 4, spare=-1)
    case.because("A user may ask the same thing twice. Go by position, and not by `index`.")
    question = message_for("Q", 0)
    messages = [question, message_for("A", 1), question, message_for("A", 3), question]
    given = "budget=30, and five messages of size 10, whose three questions are the same"
    seen = case.observe(given, messages=messages, sizes=[10] * 5, budget=30)
    expect(seen["kept"], messages[2:], "the messages that you kept")


@trim_to_budget.check
def makes_no_orphans(case: Case) -> None:
    """It starts at a question, whether that is a string or a block.

    The API refuses a result whose call is gone, and only the type of a block shows a result.

    Hint: A question has the role `user`, and none of its blocks has the type `"tool_result"`.
    """
    for letters in ("QCRAQAQ", "QCRABAQ", "QCMAQAQ", "QCRATAQ"):
        for fits_from in (1, 2):
            expect_trim(case, letters, fits_from, 4)


@trim_to_budget.check
def keeps_the_last_question(case: Case) -> None:
    """The last question and what follows it stay, whatever the budget.

    Without them, there is nothing for the model to answer.

    Hint: If no ending fits, start at the last question.
    """
    expect_trim(case, "QAQCRCR", 5, 2)
    expect_trim(case, "QAQ", 3, 2)


@trim_to_budget.check
def drops_thinking_after_a_cut(case: Case) -> None:
    """Thinking is removed after a cut, and only then. Every other block stays.

    A thinking block's signature covers the messages that you dropped, so the API would refuse it.

    Hint: Choose the start first. Only if it is above 0, filter both kinds of thinking out of each
    list of blocks.
    """
    for letters, start in (("QSQSQSQ", 2), ("QQSQ", 1), ("QAQWRS", 2)):
        kept = expect_trim(case, letters, start, start)["kept"]
        expect(kept, list(map(without_thinking, kept)), "the messages that you kept")
    kept = expect_trim(case, "QAQWR", 5, 2)["kept"]
    expect(kept, list(map(without_thinking, kept)), "the messages that you kept")
    case.because("Only thinking has to go. The model still needs the rest of each message.")
    expect_trim(case, "QSIPQ", 2, 2)
    case.because("While nothing is dropped the signatures hold, and the model needs its thinking.")
    for letters, fits_from in (("QSQ", 0), ("QS", 2)):
        kept = expect_trim(case, letters, fits_from, 0)["kept"]
        expect(kept[1], message_for("S", 1), "the answer that you kept")


@trim_to_budget.check
def leaves_the_history_alone(case: Case) -> None:
    """The list that was passed in is not changed.

    The full history is still wanted, for a summary or a log.

    Hint: Slice the list, and make a new dict for each message that you change.
    """
    untouched = expect_trim(case, "QSQSQ", 2, 2)["untouched"]
    require(untouched, "`messages` as it was before your function ran", "a changed list")


@lesson.exercise(
    hints=[
        "Define `cached` inside `selective_cache`, beside a dict of entries, and return it.",
        "A key needs the user, the tool and `json.dumps(arguments, sort_keys=True)`. Store the time too.",
        "Run an uncached tool in a `try`, and drop what it spoils in the `finally`.",
    ],
    takeaway="Keep reads apart by user, and let writes spoil them for everyone.",
)
def selective_cache(answer: Any, lifetime: int, steps: list[Json], empty: bool) -> list[Json]:
    runs: list[list[Any]] = []
    step: Json = {"at": 0}

    def run(user: str, name: str, arguments: Json) -> str | None:
        runs.append([user, name, arguments])
        if step["fails"]:
            raise ConnectionError("The shop is not answering.")
        return None if empty else f"result {len(runs)}"

    lifetimes = {"stock": lifetime, "price": lifetime, "weather": 2 * lifetime}
    spoils = {"buy": ["stock", "basket", "price"], "reprice": ["price"]}
    cached, seen = answer(run, lifetimes, spoils, lambda: step["at"]), []
    for one in steps:
        step.update(one)
        before = len(runs)
        try:
            got = cached(*deepcopy(step["call"]))
        except ConnectionError:
            got = "raises"
        seen.append({"got": got, "runs": runs[before:]})
    return seen


def use(name: str, user: str = "ada", at: int = 0, fails: bool = False, **arguments: Any) -> Json:
    return {"call": [user, name, arguments], "at": at, "fails": fails}


def expect_results(
    case: Case, *pairs: tuple[Json, int], lifetime: int = 60, empty: bool = False
) -> None:
    """Each pair is a step, and the number of the run whose result it should get."""
    steps = [step for step, _ in pairs]
    given = f"stock and price last {lifetime} s, and weather twice that; buy spoils stock, basket and price"
    given += "; reprice spoils price"
    given += "; `run` returns None" if empty else "; `run` numbers its results"
    for number, step in enumerate(steps, 1):
        given += f"\n{number}. at {step['at']} s: cached{tuple(step['call'])}"
        given += ", and `run` raises" if step["fails"] else ""
    seen, latest = case.observe(given, lifetime=lifetime, steps=steps, empty=empty), 0
    for number, ((step, run), one) in enumerate(zip(pairs, seen, strict=True), 1):
        runs, latest = [step["call"]] if run > latest else [], max(run, latest)
        expect(one["runs"], runs, f"the calls to `run` in step {number}")
        got = "raises" if step["fails"] else None if empty else f"result {run}"
        expect(one["got"], got, f"the outcome of step {number}")


@selective_cache.essential
def answers_a_repeat(case: Case) -> None:
    """A repeated read is answered from the cache, and any other call runs.

    A hit is right only for the same tool and arguments, and never for a write.

    Hint: Store results under the user, the name and the arguments, and only for names in
    `lifetimes`.
    """
    stock, other = use("stock", sku=case.word("A-")), use("stock", sku=case.word("B-"))
    price = use("price", **stock["call"][2])
    expect_results(case, (stock, 1), (other, 2), (price, 3), (stock, 1))
    alike = [use("stock", n=1), use("stock", n="1"), use("stock", m=1), use("stock", n=[1, 2])]
    alike += [use("stock", n=n) for n in ([2, 1], "ab", "AB", "a b", 0, None)] + [use("stock")]
    expect_results(case, *((step, run) for run, step in enumerate(alike, 1)))
    expect_results(case, (use("buy"), 1), (use("buy"), 2), (use("email"), 3), (use("email"), 4))


@selective_cache.essential
def keeps_users_apart(case: Case) -> None:
    """One user never gets another's result.

    A hit skips the tool, and with it the check of who may see what.

    Hint: Put `user` into the key.
    """
    mine, theirs = use("stock"), use("stock", case.word("user-"))
    expect_results(case, (mine, 1), (theirs, 2), (mine, 1), (theirs, 2), (use("stock", "Ada"), 3))


@selective_cache.check
def knows_a_repeat(case: Case) -> None:
    """Keys in another order still hit, and so does a result of `None`.

    Either miss would run the tool for nothing.

    Hint: Use `json.dumps(arguments, sort_keys=True)` in the key, and test `key in store`, not the
    value.
    """
    skus = [case.word()]
    first = use("stock", skus=skus, where={"row": 1, "bay": 2})
    expect_results(case, (first, 1), (use("stock", where={"bay": 2, "row": 1}, skus=skus), 1))
    expect_results(case, (first, 1), (first, 1), empty=True)


@selective_cache.check
def expires_on_time(case: Case) -> None:
    """A result lasts for its tool's lifetime, counted from when it was fetched.

    If hits renewed it, a popular answer would stay stale for ever.

    Hint: Store the time with the result, and change it only when you call `run`.
    """
    life = case.randint(10, 90)
    times = [(0, 1), (life - 1, 1), (life, 2), (2 * life - 1, 2), (2 * life, 3)]
    expect_results(case, *((use("stock", at=at), run) for at, run in times), lifetime=life)
    times = [(0, 1), (life + 1, 1), (2 * life, 2)]
    expect_results(case, *((use("weather", at=at), run) for at, run in times), lifetime=life)
    case.because("Each result has its own age.")
    first, second = use("stock", at=5, sku=1), use("stock", at=9, sku=2)
    later = {"at": life + 5}
    expect_results(
        case, (first, 1), (second, 2), (first | later, 3), (second | later, 2), lifetime=life
    )


@selective_cache.check
def spoils_just_enough(case: Case) -> None:
    """A write drops the results that it spoils, for every user, and no others.

    One customer's purchase changes everybody's stock, and nobody's weather.

    Hint: For each name in `spoils.get(name, [])`, drop that tool's results, whoever they belong to.
    """
    stock, price, weather = use("stock"), use("price"), use("weather")
    before = ((stock, 1), (price, 2), (weather, 3), (use("email"), 4), (stock, 1))
    one, two = use("stock", sku=1), use("stock", "boris", sku=2)
    expect_results(case, (one, 1), (two, 2), (use("buy", sku=1), 3), (one, 4), (two, 5), (one, 4))
    buy = use("buy", case.word("user-"))
    expect_results(case, *before, (buy, 5), (stock, 6), (price, 7), (weather, 3))
    expect_results(case, (stock, 1), (price, 2), (use("reprice"), 3), (stock, 1), (price, 4))
    case.because("A write spoils each time that it runs.")
    expect_results(case, (buy, 1), (stock, 2), (buy, 3), (stock, 4), (buy, 5), (stock, 6))
    case.because("Only the tool's name decides what is dropped, not the user or the arguments.")
    other = use("weather", "stock", city="stockholm")
    expect_results(case, (other, 1), (buy, 2), (other, 1))


@selective_cache.check
def copes_with_failure(case: Case) -> None:
    """An exception gets through and is not stored, and a failed write still spoils.

    After a failure, the cache cannot know what is true.

    Hint: Spoil in a `finally`, and store a result only after `run` has returned.
    """
    stock = use("stock", sku=case.word())
    expect_results(case, (stock | {"fails": True}, 1), (stock, 2))
    expect_results(case, (stock, 1), (use("buy", fails=True), 2), (stock, 3))
    late = stock | {"at": 60}
    expect_results(case, (stock, 1), (late | {"fails": True}, 2), (late, 3))
    case.because("A failure drops nothing that a success would have kept.")
    weather, price, buy = use("weather"), use("price", fails=True), use("buy", fails=True)
    expect_results(case, (weather, 1), (price, 2), (buy, 3), (weather, 1))
