"""Part D of the clinic: bugs that raise nothing and cost money."""

from typing import Any

from labkit.checking import Case, expect, require
from labkit.checking.helpers import results_sent, scripted
from labkit.messages import Json

from . import Part

part = Part("No error, only a bill", imports=["anthropic"])


@part.case(
    broken="fb1acbd6",
    hints=[
        "Compare `mock.requests[0]` with `mock.requests[1]`. Where do they first differ?",
        "Everything up to the end of the marked block must be the same. `system` can hold two blocks.",
    ],
    takeaway="Put what stays the same before the cache mark, and what changes after it.",
)
def ask_about_policy(answer: Any, policy: str, asked: list[list[str]]) -> list[Json]:
    from labkit.clients import anthropic_client

    mock, seen = scripted([{"text": "Yes."}]), []
    for now, question in asked:
        usage = answer(anthropic_client(mock), policy, now, question).usage
        prompt = mock.exchanges[-1].prompt
        told = "\n".join([prompt.system, *(message.text for message in prompt.messages)])
        facts = {"the policy": policy, "the time": now, "the question": question}
        missing = [what for what, text in facts.items() if text not in told]
        unread = usage.input_tokens + (usage.cache_creation_input_tokens or 0)
        read = usage.cache_read_input_tokens or 0
        seen.append({"read": read, "unread": unread, "missing": missing})
    return seen


def try_policy(case: Case) -> Any:
    policy = "\n".join(f"Rule {n}: {case.word()} may be returned in 30 days." for n in range(150))
    times = [f"{hour}:{case.randint(10, 59)}:{case.randint(10, 59)}" for hour in (10, 11, 12)]
    asked = [[now, case.word("May I return ")] for now in times]
    return case.observe(
        f"one policy, and the times and questions {asked}", policy=policy, asked=asked
    )


@ask_about_policy.essential
def reads_the_cache(case: Case) -> None:
    """From the second question on, the policy is read from the cache.

    Otherwise the whole policy is paid for with every question.

    Hint: Nothing that changes may stand in the marked block, or before it.
    """
    seen = try_policy(case)
    read, unread = ([one[key] for one in seen] for key in ("read", "unread"))
    require(min(read[1:]) > 1400, "over 1,400 cached tokens read by requests 2 and 3", read)
    case.because("A second copy of the policy, outside the cache, is paid for in full.")
    require(max(unread[1:]) < 1400, "under 1,400 other input tokens in requests 2 and 3", unread)


@ask_about_policy.essential
def tells_the_model_everything(case: Case) -> None:
    """The model is given the policy, the time and the question.

    A cheaper request is no gain if the model cannot answer it.

    Hint: Move the time to a second block, after the marked one. Do not drop it.
    """
    for one in try_policy(case):
        expect(one["missing"], [], "what the request left out")


@part.case(
    broken="077a95cf",
    hints=[
        "Read a whole response, `mock.exchanges[0].response`, and not only its `content`.",
        "Two things need repair: the room that a reply has, and what happens when it runs out.",
        "Act on a call only when `stop_reason` is `tool_use`. The call needs some room beyond the page.",
    ],
    takeaway="Before you blame the model's arguments, ask why it stopped.",
)
def draft_page(answer: Any, turns: list[Json]) -> Json:
    from labkit.clients import anthropic_client

    mock = scripted(turns)
    pages: list[str] = []
    returned = answer(anthropic_client(mock), "Write the page for the tent.", pages.append)
    told = [result["content"] for result in results_sent(mock)]
    return {"returned": returned, "pages": pages, "requests": len(mock.requests), "told": told}


def saving(arguments: Json | str, stop: str = "end") -> Json:
    return {"calls": [["save_page", arguments]], "stop": stop}


@draft_page.essential
def saves_a_long_page(case: Case) -> None:
    """A page of 2,000 tokens is saved whole.

    Giving up sooner is cheaper, but the shop wanted a page.

    Hint: `max_tokens` must cover the page and the call around it.
    """
    page = f"{case.word('Tent no')}. " * 571
    seen = case.observe("a model that writes 2,000 tokens", turns=[saving({"text": page})])
    expect([len(one) for one in seen["pages"]], [len(page)], "the length of each page saved")
    require(seen["pages"] == [page], "the page as the model wrote it", "a changed page")
    expect(seen["returned"], True, "what was returned")


@draft_page.essential
def gives_up_on_an_endless_page(case: Case) -> None:
    """A page that the model cannot finish is not saved, and costs three requests at most.

    Any limit can be reached, and the same request then fails in the same way.

    Hint: Test `reply.stop_reason` before you look at the call's arguments.
    """
    half = case.word("This tent is not ")
    for arguments in (f'{{"text": "{half}', {"text": half}):
        given = f"a model that always runs out of room, having written {arguments}"
        seen = case.observe(given, turns=[saving(arguments, stop="length")])
        expect(seen["pages"], [], "the pages saved")
        require(seen["requests"] <= 3, "at most 3 requests", seen["requests"])
        expect(seen["returned"], False, "what was returned")


@draft_page.check
def still_reminds(case: Case) -> None:
    """A model that really leaves out `text` is told so, and gets another try.

    That mistake is one which the model can fix.

    Hint: Keep the reminder for a call that finished, with the stop reason `tool_use`.
    """
    page = case.word("A tent for ")
    turns = [saving({}), saving({"text": page}) | {"text": "Sorry, here it is."}]
    given = "a finished call with no `text`, then a few words and a good call"
    seen = case.observe(given, turns=turns)
    expect(seen["pages"], [page], "the pages saved")
    expect(seen["returned"], True, "what was returned")
    require("text" in "".join(seen["told"]), "a result that mentions `text`", seen["told"])


@part.case(
    broken="4b2479b3",
    hints=[
        "Print `ledger`. Why did the bank take these for two payments?",
        "Build the key from what is the same in every try, and different for every real payment.",
    ],
    takeaway="An idempotency key names the operation, not the attempt.",
)
def take_instalment(answer: Any, calls: list[list[Any]], timeout: str) -> Json:
    receipts: dict[str, str] = {}
    charges, timeouts = [], [timeout] * 2

    def charge(order_id: int, cents: int, key: str) -> str:
        fails = timeouts.pop() if timeouts else ""
        if fails != "before" and key not in receipts:
            charges.append([order_id, cents])
            receipts[key] = f"R-{order_id}-{len(charges)}"
        if fails:
            raise TimeoutError
        return receipts[key]

    results = [answer(call_id, arguments, charge) for call_id, arguments in calls]
    return {"charges": charges, "first": results[0], "last": results[-1]}


def expect_charges(case: Case, asked: list[tuple[int, int]], timeout: str = "") -> None:
    """Ask for each (order, instalment) in turn, all of one amount, and expect each to be paid once."""
    cents = case.randint(10, 99) * 100 + 95
    calls = [
        [case.word("toolu_"), {"order_id": o, "instalment": i, "cents": cents, "note": case.word()}]
        for o, i in asked
    ]
    given = f"calls for the (order, instalment) pairs {asked}, each with a new id and note"
    given += f"; the bank times out twice, {timeout} the money moves" if timeout else ""
    seen = case.observe(given, calls=calls, timeout=timeout)
    due = [[order, cents] for order, _ in dict.fromkeys(asked)]
    expect(seen["charges"], due, "the order and amount of each charge")
    require(seen["first"], "a message as the first result", seen["first"])
    receipt = f"R-{asked[-1][0]}-{len(due)}"
    require(receipt in seen["last"], f"a last result that holds {receipt}", seen["last"])


@take_instalment.essential
def charges_once_after_a_timeout(case: Case) -> None:
    """An instalment that is tried again is charged exactly once.

    A timeout does not say whether the money moved. Only the bank knows.

    Hint: The call's id and its note change with each try, so keep them out of the key.
    """
    for timeout in ("after", "before", ""):
        expect_charges(case, [(case.randint(1000, 9999), 1)] * 3, timeout)


@take_instalment.essential
def charges_each_instalment(case: Case) -> None:
    """Other instalments and other orders are charged, even for the same amount.

    A key that is too wide makes a real payment look like a repeat.

    Hint: The key needs both the order and the instalment.
    """
    order = case.randint(1000, 9999)
    expect_charges(case, [(order, 1), (order, 2), (order + 1, 2), (order + 1, 1)])


@take_instalment.check
def keeps_numbers_apart(case: Case) -> None:
    """Payments are told apart by their order and instalment, even if the digits are the same.

    Joined with nothing between them, 11 and 1 read the same as 1 and 11.

    Hint: Put a separator between the two numbers.
    """
    order = case.randint(100, 999)
    expect_charges(case, [(order * 10 + 1, 1), (order, 11)])
    case.because("The model writes the amount too, and may write another one when it tries again.")
    first = {"order_id": order, "instalment": 1, "cents": 6000, "note": "First payment"}
    calls = [[case.word("toolu_"), one] for one in (first, first | {"cents": 6001})]
    given = f"the calls {calls}; the bank times out after the money moves"
    seen = case.observe(given, calls=calls, timeout="after")
    expect(seen["charges"], [[order, 6000]], "the order and amount of each charge")
