"""Checks and hints for 11_failures."""

import sqlite3
from contextlib import ExitStack, closing
from functools import partial
from itertools import count, product
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.restart import restarted
from labkit.clock import ManualClock
from labkit.messages import Json

lesson = Lesson("11_failures", imports=["labkit.tools"])


@lesson.exercise(
    hints=[
        "Test for `None` before you compare `status` with a number.",
        "Doing it twice is harmless if the request only reads, or if it has a key.",
    ],
    takeaway="Retry when another try could work, and could do no harm.",
)
def safe_to_retry(answer: Any, status: int | None, writes: bool, has_key: bool) -> Any:
    return answer(status, writes, has_key)


def expect_retry(case: Case, statuses: list[Any], flags: list[Any], wanted: bool) -> None:
    for status, (writes, has_key) in product(statuses, flags):
        given = f"{status=}, {writes=}, {has_key=}"
        expect(case.observe(given, status=status, writes=writes, has_key=has_key), wanted)


ANY_REQUEST = list(product([False, True], repeat=2))


@safe_to_retry.essential
def tells_busy_from_wrong(case: Case) -> None:
    """A 429 is always retried, and a wrong request never.

    Waiting cures a busy service. It does not cure a mistake.

    Hint: Outside `None` and 500 to 599, only 429 gives `True`.
    """
    expect_retry(case, [429], ANY_REQUEST, True)
    expect_retry(case, [400, 408, 409, 499, 600], ANY_REQUEST, False)
    expect_retry(case, [302, 401, 403, 404, 422, 425, 428, 430], [(False, True)], False)


@safe_to_retry.check
def retries_what_is_harmless(case: Case) -> None:
    """After trouble, a read or a write with a key is retried.

    Neither can take effect twice.

    Hint: Test for `None` before you compare numbers. Harmless means `has_key or not writes`.
    """
    harmless = [(False, False), (False, True), (True, True)]
    expect_retry(case, [None, 500, 501, 502, 503, 504, 529, 599], harmless, True)


@safe_to_retry.check
def leaves_a_bare_write(case: Case) -> None:
    """After trouble, a write with no key is not retried.

    The first try may have worked.

    Hint: With `None` or 500 to 599, a request that writes needs a key.
    """
    expect_retry(case, [None, 500, 501, 502, 503, 504, 529, 599], [(True, False)], False)


@lesson.exercise(
    hints=[
        "Put `return work()` in a `try`, inside a loop over `range(attempts)`.",
        "In the `except`, a bare `raise` passes the error on. Do that if this was the last try.",
        "Counting tries from 0, the wait is `min(2**attempt, 8)`. Take the `max` of it and `retry_after`.",
    ],
    takeaway="A retry loop must know what to retry, how long to wait, and how to give up.",
)
def with_backoff(answer: Any, errors: list[list[Any]], attempts: int, value: Any) -> Json:
    clock, times = ManualClock(), []
    kinds = {kind.__name__: kind for kind in (ConnectionError, TimeoutError, KeyError, OSError)}
    kinds["ConnectionResetError"] = ConnectionResetError
    raised: list[Exception] = []

    def work() -> Any:
        times.append(clock.now())
        if len(times) > len(errors):
            return value
        kind, retry_after = errors[len(raised)]
        raised.append(kinds[kind]("the warehouse failed"))
        if retry_after:
            vars(raised[-1])["retry_after"] = retry_after
        raise raised[-1]

    try:
        outcome = {"returns": answer(work, attempts, clock)}
    except Exception as error:
        if error not in raised:
            raise
        outcome = {"raises the error of try": raised.index(error) + 1}
    return {"outcome": outcome, "times": times, "end": clock.now()}


def try_backoff(case: Case, errors: list[list[Any]], attempts: int, value: Any = "done") -> Any:
    steps = [f"raises {kind}" + f" (retry_after={wait})" * bool(wait) for kind, wait in errors]
    given = f"{attempts=}; work() " + ", then ".join([*steps, f"returns {value!r}"])
    return case.observe(given, errors=errors, attempts=attempts, value=value)


def transient(failures: int) -> list[list[Any]]:
    return [[("ConnectionError", "TimeoutError")[n % 2], 0] for n in range(failures)]


@with_backoff.essential
def retries_until_it_works(case: Case) -> None:
    """It tries until `work` returns, and gives that value.

    A transient failure should never reach the customer.

    Hint: Write `return work()` inside the `try`, so that any value ends the loop.
    """
    for failures, value in ((0, case.word()), (2, case.word()), (1, None), (0, 0)):
        seen = try_backoff(case, transient(failures), 3, value)
        expect(seen["outcome"], {"returns": value})
        expect(len(seen["times"]), failures + 1, "the number of tries")


@with_backoff.check
def doubles_the_wait(case: Case) -> None:
    """The waits are 1, 2, 4, 8, and 8 from then on.

    A service in trouble needs more room each time, but a wait must not grow for ever.

    Hint: After try number `n`, counted from 0, wait `min(2**n, 8)`.
    """
    times = try_backoff(case, transient(6), 9)["times"]
    expect(times, [0, 1, 3, 7, 15, 23, 31], "the time of each try")


@with_backoff.check
def heeds_retry_after(case: Case) -> None:
    """A longer `retry_after` replaces that one wait.

    The service has said when it will be ready.

    Hint: Take the `max` of your own wait and `retry_after`, and do not save that for the next
    round.
    """
    wait = case.randint(9, 30)
    errors: list[list[Any]] = [["ConnectionResetError", wait], *transient(1), ["TimeoutError", 3]]
    times = try_backoff(case, errors, 5)["times"]
    expect(times, [0, wait, wait + 2, wait + 6], "the time of each try")
    errors = [["TimeoutError", 2.5], ["ConnectionError", 600], *transient(1)]
    times = try_backoff(case, errors, 4)["times"]
    expect(times, [0, 2.5, 602.5, 606.5], "the time of each try")


@with_backoff.check
def gives_up_cleanly(case: Case) -> None:
    """After the last try it raises that error, without waiting.

    The caller must learn of the failure, and a last sleep only delays the news.

    Hint: On the last try, `raise` before you sleep.
    """
    for attempts in (1, 2, 4):
        seen = try_backoff(case, [*transient(attempts - 1), ["TimeoutError", 20]], attempts)
        expect(seen["outcome"], {"raises the error of try": attempts})
        expect(seen["end"] - seen["times"][-1], 0, "seconds waited after the last try")


@with_backoff.check
def lets_other_errors_through(case: Case) -> None:
    """Any other exception is raised at once.

    A permanent failure would only fail again.

    Hint: Catch exactly `(ConnectionError, TimeoutError)`. `OSError` is their parent, and covers too
    much.
    """
    for kind in ("KeyError", "OSError"):
        seen = try_backoff(case, [[kind, 0]], case.randint(2, 5))
        expect(seen["outcome"], {"raises the error of try": 1})
        expect(seen["end"], 0, "seconds waited")
    seen = try_backoff(case, [*transient(1), ["OSError", 20]], 4)
    expect(seen["outcome"], {"raises the error of try": 2})
    expect(seen["end"], 1, "seconds waited")


@lesson.exercise(
    hints=[
        "Work out `deadline = clock.now() + seconds` once, before the loop.",
        "Before each source, `deadline - clock.now()` is what is left. Stop if it is 0 or less.",
        "Keep a list of the names that failed. The answer is degraded if that list is not empty.",
    ],
    takeaway="Share one deadline among the tries, and label an answer that is second best.",
)
def best_available(answer: Any, sources: list[Json], seconds: float) -> Json:
    clock, timeouts = ManualClock(), []
    clock.sleep(1000)

    def ask(source: Json, timeout: float) -> Any:
        timeouts.append(timeout)
        if "value" in source:
            clock.sleep(source.get("takes", 0))
            return source["value"]
        clock.sleep(min(source["takes"], timeout) + source.get("late", 0))
        kind = [RuntimeError, KeyError, Exception][len(timeouts) % 3]
        raise (TimeoutError if source["takes"] > timeout else kind)("the source failed")

    pairs = [(source["name"], partial(ask, source)) for source in sources]
    return {"result": answer(pairs, seconds, clock), "timeouts": timeouts}


def try_sources(case: Case, failing: list[int], values: list[Any], seconds: float) -> Any:
    """What was seen, and the names of the sources. Those that fail come first."""
    sources: list[Json] = [{"takes": n} for n in failing] + [{"value": v} for v in values]
    steps = []
    for source, kind in zip(
        sources, ("live", "replica", "cache", "export", "backup"), strict=False
    ):
        source["name"] = case.word(f"{kind}_")
        fails = "hangs" if source.get("takes") == 99 else f"fails after {source.get('takes')} s"
        does = f"returns {source['value']!r}" if "value" in source else fails
        steps.append(f"{source['name']} {does}")
    given = f"{seconds=}, and the clock is at 1000; " + (", ".join(steps) or "no sources")
    return case.observe(given, sources=sources, seconds=seconds), [s["name"] for s in sources]


@best_available.essential
def takes_the_first_answer(case: Case) -> None:
    """It returns the first answer, labelled, and calls no more sources.

    The model must be able to say where an answer came from.

    Hint: Return from inside the loop. It is degraded if any source was tried before it.
    """
    for failed in (0, 1, 3):
        value = case.word()
        seen, names = try_sources(case, [1] * failed, [value, "later"], 60)
        wanted = {"ok": True, "value": value, "source": names[failed], "degraded": failed > 0}
        expect(seen["result"], wanted)
        expect(len(seen["timeouts"]), failed + 1, "the number of sources called")


@best_available.check
def takes_an_empty_answer(case: Case) -> None:
    """An empty value is an answer too.

    "None in stock" must not be replaced by yesterday's count.

    Hint: A source has answered if it did not raise. Do not test its value.
    """
    empty: list[Any] = [0, [], None, False, ""]
    for value in empty:
        seen, names = try_sources(case, [], [value, 7], 60)
        expect(seen["result"], {"ok": True, "value": value, "source": names[0], "degraded": False})


@best_available.check
def reports_failure(case: Case) -> None:
    """When no source answers, it says which were tried.

    A failure must not look like an empty answer.

    Hint: Catch `Exception`, and add a name to `tried` only when you really call that source.
    """
    for failing in ([1, 99, 2], []):
        seen, names = try_sources(case, failing, [], 60)
        expect(seen["result"], {"ok": False, "tried": names})


@best_available.check
def shares_the_deadline(case: Case) -> None:
    """Each timeout is 5 seconds or what is left, and nothing is called with no time left.

    The customer waits for the sum of them.

    Hint: Work out the deadline once. Before every source, the first too, ask the clock how much is
    left.
    """
    quick = case.randint(1, 4)
    for left in (case.randint(1, 4), 0.5):
        seen, names = try_sources(case, [quick, 99, 99], ["too late"], quick + 5 + left)
        expect(seen["timeouts"], [5, 5, left], "the timeouts that you gave")
        expect(seen["result"], {"ok": False, "tried": names[:3]})
    case.because("The deadline holds for the first source too.")
    for seconds in (2, 0):
        seen, names = try_sources(case, [99], ["too late"], seconds)
        expect(seen["timeouts"], [seconds] if seconds else [], "the timeouts that you gave")
        expect(seen["result"], {"ok": False, "tried": names[: bool(seconds)]})
    case.because("A source may overrun its timeout. Only the clock knows how much time is left.")
    for seconds, timeouts in ((9, [5, 1]), (7, [5])):
        sources = [{"name": "slow", "takes": 99, "late": 3}, {"name": "quick", "value": 1}]
        given = f"{seconds=}; the first source fails 3 s after its timeout, and the second answers"
        seen = case.observe(given, sources=sources, seconds=seconds)
        expect(seen["timeouts"], timeouts, "the timeouts that you gave")
    case.because("An answer that takes all of the time is still an answer.")
    sources = [{"name": "slow", "takes": 3, "value": 1}]
    seen = case.observe("seconds=3; slow returns 1 after 3 s", sources=sources, seconds=3)
    expect(seen["result"], {"ok": True, "value": 1, "source": "slow", "degraded": False})


@lesson.exercise(
    hints=[
        "Keep the count of failures in a row, and the time from which a probe may go (or `None`).",
        "Keep a flag too. `allow` sets it when it lets the probe through, and `record` clears it.",
        "Keep the current cool-down apart from the first one, so that a success can restore it.",
    ],
    takeaway="Closed, open, half-open: the probe is the way back.",
)
def PatientBreaker(answer: Any, failures: int, cool_down: int, steps: list[Any]) -> list[Any]:
    clock, allowed = ManualClock(), []
    breaker = answer(failures, cool_down, clock)
    for step in steps:
        if isinstance(step, int):
            clock.sleep(step)
        elif step.startswith("record"):
            breaker.record(step == "record(True)")
        else:
            allowed.append(breaker.allow())
    return allowed


# Steps are pairs: what the program does (a number is a wait), and what allow() should return.
Steps = list[tuple[Any, bool | None]]
YES: Steps = [("allow()", True)]
NO: Steps = [("allow()", False)]
FAIL: Steps = [*YES, ("record(False)", None)]
SUCCEED: Steps = [*YES, ("record(True)", None)]


def after(seconds: int) -> Steps:
    return [(seconds, None)]


def expect_allowed(case: Case, failures: int, cool_down: int, steps: Steps) -> None:
    actions = [action for action, _ in steps]
    numbers = count(1)
    numbered = [f"allow() #{next(numbers)}" if a == "allow()" else a for a in actions]
    told = ", ".join(f"{a} s pass" if isinstance(a, int) else a for a in numbered)
    given = f"{failures=}, {cool_down=}, and the clock is at 0; {told}"
    seen = case.observe(given, failures=failures, cool_down=cool_down, steps=actions)
    answers = [wanted for _, wanted in steps if wanted is not None]
    for number, (got, wanted) in enumerate(zip(seen, answers, strict=True), 1):
        expect(got, wanted, f"what allow() #{number} gave")


@PatientBreaker.essential
def opens_after_failures_in_a_row(case: Case) -> None:
    """It opens after enough failures in a row, and not before.

    A failure now and then is normal.

    Hint: Count failures, and set the count to 0 after any success.
    """
    for n in (1, 2, 4):
        expect_allowed(case, n, 30, FAIL * n + NO + NO)
        expect_allowed(case, n, 30, FAIL * (n - 1) + SUCCEED + FAIL * (n - 1) + YES + YES)


@PatientBreaker.check
def lets_one_probe_through(case: Case) -> None:
    """When the cool-down has passed, exactly one call is allowed.

    With none it never recovers, and with many it floods a weak service.

    Hint: Keep a flag for "a probe is out". Set it in `allow`, and clear it in `record`.
    """
    wait = case.randint(10, 60)
    opened = after(100) + FAIL
    expect_allowed(case, 1, wait, opened + after(wait - 1) + NO + after(1) + YES + NO)
    expect_allowed(case, 1, wait, opened + after(wait) + YES + after(wait * 5) + NO)
    case.because("The cool-down runs from the failure that opened the circuit.")
    opened = FAIL + after(wait * 3) + YES + after(5) + FAIL[1:]
    expect_allowed(case, 2, wait, opened + after(wait - 1) + NO + after(wait * 5) + YES + NO)


@PatientBreaker.check
def doubles_the_cool_down(case: Case) -> None:
    """Each failed probe doubles the cool-down, counted from when it is recorded.

    The longer an outage has lasted, the less use it is to ask often.

    Hint: In `record`, double the current wait, and count it from `clock.now()`.
    """
    wait = case.randint(10, 60)
    steps = FAIL * 2 + after(wait) + YES + after(5) + FAIL[1:]
    steps += after(2 * wait - 1) + NO + after(1) + FAIL + after(4 * wait - 1) + NO + after(1) + FAIL
    steps += after(8 * wait - 1) + NO + after(1) + YES + NO
    expect_allowed(case, 2, wait, steps)
    case.because("The cool-down has no upper limit.")
    steps = FAIL + [step for n in range(5) for step in after(600 * 2**n) + FAIL]
    expect_allowed(case, 1, 600, steps + after(600 * 32 - 1) + NO + after(1) + YES)


@PatientBreaker.check
def starts_afresh(case: Case) -> None:
    """A probe that succeeds resets the count and the cool-down.

    The next outage is a new one.

    Hint: Keep the first `cool_down` apart from the current one, so that a success can bring it
    back.
    """
    wait = case.randint(10, 60)
    recovered = FAIL * 2 + after(wait) + FAIL + after(2 * wait) + SUCCEED
    expect_allowed(case, 2, wait, recovered + YES + YES + FAIL * 2 + NO + after(wait) + YES + NO)
    again = FAIL * 2 + after(wait - 1) + NO + after(1) + FAIL
    expect_allowed(case, 2, wait, recovered + again + after(2 * wait - 1) + NO + after(1) + YES)


@lesson.exercise(
    hints=[
        "Read the row first. If there is none, insert it. Then compare the amount, then the receipt.",
        "Make the key from `order_id` alone, so that it is the same on every try.",
        "Catch only `ToolError`: delete the row, and `raise`. A timeout must leave the row as it is.",
    ],
    takeaway="Write down the intention first, name the operation, and forget only a certain failure.",
)
def pay_once(
    answer: Any, rows: list[list[Any]], tries: list[list[Any]], restart: bool = False
) -> list[Json]:
    from labkit.tools import ToolError

    taken: dict[str, int] = {}
    seen: list[Json] = []

    def table() -> list[Any]:
        return db.execute("SELECT * FROM payments ORDER BY order_id").fetchall()

    def service(fate: str, step: Json) -> Any:
        def charge(cents: int, key: str) -> str:
            if not isinstance(key, str):
                raise TypeError("call charge(cents, key) with a string as the key")
            step["tables"].append(table())
            if fate == "declines":
                raise ToolError("The card was declined.")
            taken.setdefault(key, cents)
            if fate == "times out":
                raise TimeoutError("The reply was lost.")
            return f"receipt-{list(taken).index(key) + 1}"

        return charge

    with ExitStack() as stack:
        db, reopened = (
            stack.enter_context(closing(sqlite3.connect(":memory:", isolation_level=None)))
            for _ in range(2)
        )
        after_restart = restarted(answer, "pay_once") if restart else answer
        db.execute("CREATE TABLE payments (order_id INTEGER PRIMARY KEY, cents, receipt)")
        db.executemany("INSERT INTO payments VALUES (?, ?, ?)", rows)
        for order_id, cents, fate in tries:
            step: Json = {"tables": []}
            try:
                step["outcome"] = answer(db, service(fate, step), order_id, cents)
            except (ToolError, TimeoutError, ValueError) as error:
                step["outcome"] = f"raises {type(error).__name__}"
            seen.append(step | {"table": table(), "taken": list(taken.values())})
            if restart and db is not reopened:
                db.backup(reopened)
                db, answer = reopened, after_restart
    return seen


def try_paying(case: Case, rows: list[list[Any]], *tries: list[Any], restart: bool = False) -> Any:
    told = [f"order {order} for {cents} cents (charge {fate})" for order, cents, fate in tries]
    given = (
        f"the table holds {rows or 'no rows'}; "
        + f", then {'a restart, then ' * restart}".join(told)
    )
    seen = case.observe(given, rows=rows, tries=tries, restart=restart)
    most = max(len(step["tables"]) for step in seen)
    require(most <= 1, "at most one call to charge each time", most)
    return seen


def an_order(case: Case) -> tuple[int, int]:
    return case.randint(1000, 9998), case.randint(100, 20_000)


@pay_once.essential
def pays_each_order(case: Case) -> None:
    """Each order is charged, and its receipt is saved and returned.

    Each order has its own payment and its own row, even if the amounts are the same.

    Hint: Make the key from `order_id`, and put `WHERE order_id = ?` on the `UPDATE`.
    """
    order, cents = an_order(case)
    unpaid = [order - 1, cents, None]
    seen = try_paying(case, [unpaid], [order, cents, "works"], [order + 1, cents, "works"])
    expect([step["outcome"] for step in seen], ["receipt-1", "receipt-2"], "what you returned")
    expect(seen[1]["taken"], [cents, cents], "the money taken")
    rows = [unpaid, [order, cents, "receipt-1"], [order + 1, cents, "receipt-2"]]
    expect(seen[1]["table"], rows, "the table")


@pay_once.check
def replays_a_receipt(case: Case) -> None:
    """An order with a receipt gets that receipt, and `charge` is not called.

    The table outlasts both your program and the service's memory of a key.

    Hint: Read the row first, and return its receipt if that is not `None`.
    """
    (order, cents), receipt = an_order(case), case.word("receipt-")
    (seen,) = try_paying(case, [[order, cents, receipt]], [order, cents, "works"])
    expect(seen["outcome"], receipt)
    expect(len(seen["tables"]), 0, "the number of calls to charge")


@pay_once.check
def writes_before_charging(case: Case) -> None:
    """The row is there when `charge` is called, and a timeout leaves it there.

    Otherwise money could be taken with no trace of it on your side.

    Hint: `INSERT` comes before `charge`. Do not catch `TimeoutError`.
    """
    order, cents = an_order(case)
    (seen,) = try_paying(case, [], [order, cents, "times out"])
    expect(seen["tables"], [[[order, cents, None]]], "the table during each call to charge")
    expect(seen["table"], [[order, cents, None]], "the table afterwards")


@pay_once.check
def survives_a_lost_reply(case: Case) -> None:
    """A try after a timeout gets the receipt, and the money is taken once.

    The service can recognise a repeat only by its key.

    Hint: The key must be the same in any process: no random part, no `hash()`, and no variable that
    remembers it.
    """
    order, cents = an_order(case)
    seen = try_paying(case, [], [order, cents, "times out"], [order, cents, "works"])
    expect(seen[1]["taken"], [cents], "the money taken")
    expect([step["outcome"] for step in seen], ["raises TimeoutError", "receipt-1"])
    expect(seen[1]["table"], [[order, cents, "receipt-1"]], "the table afterwards")
    case.because("Other orders may be paid between the two tries.")
    lost, retry = [order, cents, "times out"], [order, cents, "works"]
    seen = try_paying(case, [], lost, lost, [order + 1, cents + 1, "works"], retry)
    expect(seen[3]["taken"], [cents, cents + 1], "the money taken")
    expect(seen[3]["outcome"], "receipt-1")
    case.because("Two orders must never share a key, or the second is taken for a repeat.")
    seen = try_paying(case, [], [1, 2345, "times out"], [12, 345, "works"], [1001, 1345, "works"])
    expect(seen[2]["taken"], [2345, 345, 1345], "the money taken")
    case.because("A restart empties every variable, and changes what `hash` gives for a text.")
    seen = try_paying(
        case, [], [order + 1, cents, "times out"], [order + 1, cents, "works"], restart=True
    )
    expect(seen[1]["taken"], [cents], "the money taken")


@pay_once.check
def refuses_another_amount(case: Case) -> None:
    """A different amount for the same order raises ValueError, and `charge` is not called.

    The first receipt would pass for proof that the new amount was paid.

    Hint: Compare the amounts before you look at the receipt.
    """
    order, cents = an_order(case)
    for receipt, change in product(("receipt-9", None), (1, -1)):
        (seen,) = try_paying(case, [[order, cents, receipt]], [order, cents + change, "works"])
        expect(seen["outcome"], "raises ValueError")
        expect(len(seen["tables"]), 0, "the number of calls to charge")
        expect(seen["table"], [[order, cents, receipt]], "the table afterwards")


@pay_once.check
def forgets_a_decline(case: Case) -> None:
    """A declined card raises ToolError, and removes that order's row.

    Nothing was taken, so the customer may start again.

    Hint: Catch `ToolError`, delete this order's row, and `raise` it again.
    """
    order, cents = an_order(case)
    others: list[list[Any]] = [[order + 1, cents, "receipt-9"], [order + 2, cents, None]]
    for rows in (others, [[order, cents, None], *others]):
        (seen,) = try_paying(case, rows, [order, cents, "declines"])
        expect(seen["outcome"], "raises ToolError")
        expect(seen["table"], others, "the table afterwards")
    seen = try_paying(case, [], [order, cents, "declines"], [order, cents + 1, "works"])
    expect([step["outcome"] for step in seen], ["raises ToolError", "receipt-1"])
