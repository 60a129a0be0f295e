"""Checks and hints for 13_permissions."""

import hmac
import json
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import CITIES, from_json
from labkit.clock import ManualClock
from labkit.messages import Json, ToolCall, ToolResult

lesson = Lesson("13_permissions")


@lesson.exercise(
    hints=[
        'First collect the `(role, tool)` pair of each entry whose event is "answered".',
        "Then go through `grants`, and build for each role a new list of the tools in those pairs.",
    ],
    takeaway="Least privilege is kept up by taking away what is not used.",
)
def trim_grants(answer: Any, grants: Json, entries: list[Json]) -> Json:
    return {"trimmed": answer(grants, entries), "grants": grants}


def try_trimming(case: Case, grants: Json, *rows: tuple[str, str, str]) -> Any:
    entries = [dict(zip(("role", "tool", "event"), row, strict=True)) for row in rows]
    return case.observe(f"{grants=}, {entries=}", grants=grants, entries=entries)


def tool_names(case: Case) -> list[str]:
    return [case.word(prefix) for prefix in ("read_", "list_", "cancel_")]


@trim_grants.essential
def keeps_what_was_used(case: Case) -> None:
    """A role keeps the tools that it used, in their order, and loses the others.

    An unused tool does no work, and can still be misused.

    Hint: Filter each role's own list. Do not build it from the log, or its order changes.
    """
    a, b, c = tool_names(case)
    rows = [("support", name, "answered") for name in (c, a, c)]
    for names, kept in (([a, b, c], [a, c]), ([c, b, a], [c, a])):
        expect(try_trimming(case, {"support": names}, *rows)["trimmed"], {"support": kept})
    expect(try_trimming(case, {"support": [a]})["trimmed"], {"support": []})


@trim_grants.check
def counts_own_answered_calls(case: Case) -> None:
    """Only the role's own answered calls count.

    Neither another role's work nor a call that came to nothing shows a need.

    Hint: Make a set of `(role, tool)` pairs, from only the entries whose event is `"answered"`.
    """
    a, b, c = tool_names(case)
    rows = [("support", a, "answered"), ("guest", b, "refused")]
    rows += [("guest", c, "requested"), ("guest", c, "failed"), ("support", a, "failed")]
    rows += [("guest", f"{a}_all", "answered"), ("guest", b[:-1], "answered")]
    rows += [("guest_admin", c, "answered")]
    seen = try_trimming(case, {"guest": [a, b, c], "support": [a]}, *rows)
    expect(seen["trimmed"], {"guest": [], "support": [a]})


@trim_grants.check
def adds_nothing(case: Case) -> None:
    """Nobody gains a tool or a role, and `grants` is unchanged.

    The log is history. It must not change who may do what by itself.

    Hint: Loop over `grants`, and build new lists.
    """
    a, b, c = tool_names(case)
    rows = [("guest", a, "answered"), ("guest", c, "answered"), ("intern", a, "answered")]
    seen = try_trimming(case, {"guest": [a, b]}, *rows)
    expect(seen["trimmed"], {"guest": [a]})
    expect(seen["grants"], {"guest": [a, b]}, "`grants` afterwards")
    case.because("The roles stay the same, even one that has no tools or no entries.")
    seen = try_trimming(case, {"intern": [], "owner": [a]}, *rows)
    expect(seen["trimmed"], {"intern": [], "owner": []})


@lesson.exercise(
    hints=[
        "Deal with the role and with `euros` first. Then compare `sum(earlier) + euros` with the limits.",
        "`type(euros) in (int, float)` leaves out `True`, and `euros > 0` leaves out NaN.",
    ],
    takeaway="Risk depends on the arguments, and on what has already been done.",
)
def refund_route(answer: Any, role: str, euros: Any, earlier: list[int], limits: Json) -> Any:
    return answer(role, euros, earlier, {name: tuple(pair) for name, pair in limits.items()})


def expect_route(case: Case, route: str, limits: Json, euros: Any, **changes: Any) -> None:
    inputs = {"role": "support", "euros": euros, "earlier": [], "limits": limits} | changes
    expect(case.observe(", ".join(f"{k}={v!r}" for k, v in inputs.items()), **inputs), route)


def some_limits(case: Case) -> tuple[int, int, Json]:
    low, high = case.randint(10, 40), case.randint(80, 200)
    return low, high, {"support": (low, high), "owner": (high, 1000)}


@refund_route.essential
def routes_by_amount(case: Case) -> None:
    """The amount decides, by that role's limits, and each limit is itself allowed.

    A person's attention should go to the refunds that matter.

    Hint: Compare with `<=`, first with the lower limit and then with the higher.
    """
    low, high, limits = some_limits(case)
    for euros, route in ((0.5, "run"), (low, "run"), (low + 0.5, "ask"), (high, "ask")):
        expect_route(case, route, limits, euros)
    expect_route(case, "refuse", limits, high + 0.5)
    expect_route(case, "run", limits, high, role="owner")
    expect_route(case, "ask", limits, high + 1, role="owner")
    expect_route(case, "ask", limits, low + 0.001)
    expect_route(case, "ask", {"support": (0, 5)}, 0.001)
    expect_route(case, "refuse", {"support": (5, 5)}, 6)


@refund_route.check
def counts_earlier_refunds(case: Case) -> None:
    """Earlier refunds on the order count towards both limits.

    Otherwise a large refund gets through in small pieces.

    Hint: Compare `sum(earlier) + euros` with both limits.
    """
    low, high, limits = some_limits(case)
    for route, total in (("run", low), ("ask", low + 1), ("ask", high), ("refuse", high + 1)):
        expect_route(case, route, limits, 3, earlier=[2, 2, total - 7])
    expect_route(case, "ask", limits, 0.25, earlier=[low - 0.125])
    expect_route(case, "refuse", limits, 0.25, earlier=[high])


@refund_route.check
def refuses_an_unknown_role(case: Case) -> None:
    """A role that is not listed is refused.

    A check that does not understand must say no.

    Hint: Test `role in limits`, with no default.
    """
    for role in ("Support", case.word("role_")):
        expect_route(case, "refuse", some_limits(case)[2], 1, role=role)


@refund_route.check
def refuses_an_odd_amount(case: Case) -> None:
    """Anything but a number above 0 is refused.

    The model can write any value there.

    Hint: Test `euros` itself, before you add anything: `type(euros) in (int, float) and euros > 0`.
    """
    for euros in (0, 0.0, -0.5, -5, "5", None, True, False, [5], float("nan"), float("inf")):
        for earlier in ([], [8]):
            expect_route(case, "refuse", some_limits(case)[2], euros, earlier=earlier)
    case.because("`1 == True` in Python, but 1 is a real amount. Only its type tells them apart.")
    for euros in (1, 1.0):
        expect_route(case, "run", some_limits(case)[2], euros)


@lesson.exercise(
    hints=[
        "Write a small function for the hash, since you need it in two places.",
        "Put `call.parsed()` in a `try`. Build the entry as a dict, and let `json.dumps` write it.",
    ],
    takeaway="A log is read by many people, and written in part by strangers.",
)
def audit_line(answer: Any, user: str, name: str, text: str, secret: list[str], key: str) -> Any:
    return answer(user, ToolCall("call_1", name, text), secret, key.encode())


def expect_line(case: Case, name: str, arguments: Json | str, secret: list[str]) -> None:
    user, key = case.word("user_"), case.word("key-")

    def hashed(value: Any) -> str:
        return hmac.new(key.encode(), str(value).encode(), "sha256").hexdigest()

    if isinstance(arguments, str):
        text = arguments
        wanted: Any = hashed(text)
    else:
        text = json.dumps(arguments, indent=1 if "\n" in name else None)
        wanted = arguments | {k: hashed(arguments[k]) for k in secret if k in arguments}
    given = (
        f"{user=}, a call to {name!r} with {text!r}, secret_names={secret}, key={key.encode()!r}"
    )
    line = case.observe(given, user=user, name=name, text=text, secret=secret, key=key)
    expect(from_json(line), {"user": user, "tool": name, "arguments": wanted})
    require(line.splitlines() == [line], "one line, with no line break in it", line)


@audit_line.essential
def records_the_call(case: Case) -> None:
    """The line holds the user, the tool and the arguments.

    Those say who asked for what.

    Hint: Build the dict, with `call.parsed()` as its arguments, and return `json.dumps` of it.
    """
    arguments = {"order_id": case.randint(1000, 9999), "city": case.choice(CITIES)}
    expect_line(case, "redirect_order", arguments, ["pin"])


@audit_line.check
def hashes_secrets(case: Case) -> None:
    """Each secret argument is replaced by its keyed hash, whatever its type.

    Readers of the log can then match secrets, and cannot learn them.

    Hint: Decide by the argument's name, whatever its value, and only at the top level.
    """
    arguments = {"pin": case.randint(1000, 9999), "password": case.word("é"), "shipping": "fast"}
    expect_line(case, "sign_in", arguments, ["pin", "password"])
    expect_line(case, "check_pin", {"pin": 0}, ["pin"])
    expect_line(case, "save", {"pin": None, "card": {"pin": 1}, "PIN": 2, "pins": 3}, ["pin"])
    expect_line(case, "save", {"card": {"ends": "42"}, "ok": True}, ["card", "ok"])
    expect_line(case, "save", {"apiKey": " A b ", "code": "", "note": None}, ["apiKey", "code"])
    expect_line(case, "sign_out", {}, ["pin"])


@audit_line.check
def hashes_broken_arguments(case: Case) -> None:
    """Arguments that cannot be parsed are hashed whole.

    A broken call can hold a real secret.

    Hint: Catch `ValueError` from `call.parsed()`, and hash `call.arguments`.
    """
    for text in (
        '{"pin": "' + case.word(),
        json.dumps([case.word()]),
        ' {"pin": 1, "pin": 2} ',
        '{"pin": NaN}',
    ):
        expect_line(case, "check_pin", text, ["pin"])


@audit_line.check
def stays_on_one_line(case: Case) -> None:
    """Quotation marks and line breaks stay inside the one line.

    Otherwise a call could forge the next entry.

    Hint: Let `json.dumps` write the whole line, with no `indent`.
    """
    expect_line(case, 'note"\n{"user": "owner"}', {"text": f"{case.word()}\nsam refund"}, [])


@lesson.exercise(
    hints=[
        "Keep a dict. Its key says what was approved, and its value when that expires.",
        "A key can be `(user, call.name, json.dumps(call.parsed(), sort_keys=True))`.",
        "`self.waiting.pop(key, None)` takes an entry out, or gives `None` if there is none.",
    ],
    takeaway="A yes is for one user and one exact call, once, and not for long.",
)
def ApprovalDesk(answer: Any, seconds: int, steps: list[Any]) -> list[Any]:
    clock, answers = ManualClock(), []
    desk, other = answer(seconds, clock), answer(seconds, clock)
    for number, step in enumerate(steps):
        if isinstance(step, int):
            clock.sleep(step)
            continue
        verb, user, name, text = step
        method = other.approve if verb == "approve at another desk" else getattr(desk, verb)
        outcome = method(user, ToolCall(f"call_{number}", name, text))
        answers += [outcome] if verb == "spend" else []
    return answers


def a_refund(case: Case) -> tuple[str, str, str]:
    arguments = {"order_id": case.randint(1000, 9999), "euros": 10}
    return "sam", "refund_order", json.dumps(arguments)


def expect_spent(case: Case, steps: list[Any], wanted: list[bool], seconds: int = 60) -> None:
    told = (f"{s} s pass" if isinstance(s, int) else "{}: {}, {} {}".format(*s) for s in steps)
    given = "\n".join([f"{seconds=}, and the clock is at 0", *told])
    seen = case.observe(given, seconds=seconds, steps=steps)
    expect(seen, wanted, "what each spend gave")


@ApprovalDesk.essential
def needs_a_yes(case: Case) -> None:
    """A call is allowed after a yes, and not before.

    The two requests give the call different ids, so the id cannot be what is matched.

    Hint: Keep a dict, made in `__init__`, whose key leaves out `call.id`.
    """
    call = a_refund(case)
    expect_spent(case, [("spend", *call), ("approve", *call), ("spend", *call)], [False, True])
    case.because("Each desk keeps its own. A dict that is made in the class body is shared by all.")
    expect_spent(case, [("approve at another desk", *call), ("spend", *call)], [False])


@ApprovalDesk.check
def covers_only_that_call(case: Case) -> None:
    """Another user, tool or value is refused, and the yes is still there afterwards.

    The person agreed only to what they were shown.

    Hint: Use a tuple of user, tool name and arguments as the key, and remove only that key.
    """
    user, name, text = call = a_refund(case)
    larger = json.dumps(json.loads(text) | {"euros": 189})
    others = [("noor", name, text), ("Sam", name, text), (user, "charge_order", text)]
    for other in (*others, (user, name, larger)):
        steps = [("approve", *call), ("spend", *other), ("spend", *call)]
        expect_spent(case, steps, [False, True])
    shown, other_text = '{"body": "We are now here"}', '{"body": "We are nowhere"}'
    steps = [("approve", user, "email_customer", shown)]
    expect_spent(case, [*steps, ("spend", user, "email_customer", other_text)], [False])
    for shown, sent in (
        ('{"euros": 10}', '{"euros": 10, "to": "me"}'),
        ('{"euros": 10, "to": "me"}', '{"euros": 10}'),
        ('{"euros": 10}', '{"euros": "10"}'),
        ('{"from": 1, "to": 2}', '{"from": 2, "to": 1}'),
        ('{"ids": [1, 2]}', '{"ids": [2, 1]}'),
        ('{"to": "Ada"}', '{"to": "ada"}'),
        ('{"id": 1}', '{"id": 2}'),
        ('{"euros": 10}', '{"euros": 10, "to": null}'),
        ('{"card": {"ends": 42}}', '{"card": {"ends": 43}}'),
    ):
        expect_spent(case, [("approve", user, name, shown), ("spend", user, name, sent)], [False])
    for glue in ("", ":", "|", " "):  # Text that is joined into one key can be split another way.
        steps = [("approve", f"sam{glue}re", "fund", text), ("spend", "sam", f"re{glue}fund", text)]
        expect_spent(case, steps, [False])


@ApprovalDesk.check
def ignores_layout(case: Case) -> None:
    """Spacing and the order of keys make no difference.

    JSON is often written out again between two requests.

    Hint: Use `json.dumps(call.parsed(), sort_keys=True)`, which sorts at every depth.
    """
    user, name, text = a_refund(case)
    text = json.dumps(json.loads(text) | {"card": {"name": "Ada", "ends": 42}})
    rewritten = json.dumps(json.loads(text), sort_keys=True, separators=(",", ":"))
    expect_spent(case, [("approve", user, name, text), ("spend", user, name, rewritten)], [True])


@ApprovalDesk.check
def spends_each_once(case: Case) -> None:
    """Each waiting yes is spent once, even if it was given twice.

    A double click must not become two refunds.

    Hint: A dict holds each key once. `spend` takes it out, as `pop` does.
    """
    one, other = a_refund(case), ("sam", "refund_order", '{"order_id": 7, "euros": 5}')
    steps = [("approve", *call) for call in (one, one, other)]
    steps += [("spend", *call) for call in (one, one, other)]
    expect_spent(case, steps, [True, False, True])
    noors = ("noor", *one[1:])
    steps = [("approve", *one), ("approve", *noors), ("spend", *one), ("spend", *noors)]
    expect_spent(case, [*steps, ("approve", *one), ("spend", *one)], [True, True, True])


@ApprovalDesk.check
def expires(case: Case) -> None:
    """A yes expires `seconds` after it was last given.

    The order may have changed since the person looked at it.

    Hint: Store `clock.now() + seconds` at each `approve`. At that very moment, the yes has expired.
    """
    call, seconds = a_refund(case), case.randint(30, 300)
    approve, spend = ("approve", *call), ("spend", *call)
    expect_spent(case, [approve, seconds, spend], [False], seconds)
    expect_spent(case, [approve, 10, approve, seconds - 1, spend], [True], seconds)
    expect_spent(case, [approve, 10, approve, seconds, spend], [False], seconds)
    expect_spent(
        case,
        [500, approve, seconds + 1, spend, spend, approve, spend],
        [False, False, True],
        seconds,
    )
    case.because("A new yes counts, even if an old one for the same call expired unspent.")
    expect_spent(case, [approve, seconds + 1, approve, spend, spend], [True, False], seconds)
    case.because("Each yes has its own time.")
    other = ("sam", "refund_order", "{}")
    steps = [approve, 10, ("approve", *other), seconds - 10, spend, ("spend", *other)]
    expect_spent(case, steps, [False, True], seconds)


@lesson.exercise(
    hints=[
        "Outside `guard`, keep a list of records, each a dict with a time and a cost. Sum the recent ones.",
        "Add this refund's record *before* `proceed`, in the same `with lock:` as the test.",
        "After `proceed`, if `not result.ran`, set that record's cost to 0.",
    ],
    takeaway="Reserve before you act, and give back only what is known to be unspent.",
)
def refund_budget(
    answer: Any, euros: int, seconds: int, steps: list[Any], race: Any = None
) -> list[str]:
    clock, outcomes, budget = ManualClock(), [], WatchedNumber(euros)
    guard = answer(budget if race else euros, seconds, clock)

    def send(name: str, amount: int, fate: str, meanwhile: Any) -> str:
        call = ToolCall("call_1", name, json.dumps({"euros": amount} if amount else {}))
        given: list[ToolResult] = []

        def proceed(call: ToolCall) -> ToolResult:
            for step in meanwhile:
                if isinstance(step, int):
                    clock.sleep(step)
                else:  # A second call arrives. A guard may make it wait.
                    overlapping.append(pool.submit(send, *step))
                    wait(overlapping, timeout=0.5)
            result = call.result(fate)
            given.append(
                replace(result, is_error=fate in FAILURES, ran=fate != "is rejected later")
            )
            return given[-1]

        result = guard(call, proceed)
        if given:
            return "passed on" if given == [result] else "did not return proceed's one result"
        message = str(getattr(result, "content", ""))
        return "refused" if result == call.error(message) else repr(result)

    def let_another_in() -> None:
        budget.on_use = None
        pool.submit(int).result()  # The thread is now running, so the wait below is all its own.
        overlapping.append(pool.submit(send, *race))
        wait(overlapping, timeout=0.1)

    budget.on_use = let_another_in
    with ThreadPoolExecutor(1) as pool:
        for step in steps:
            overlapping: list[Any] = []
            if isinstance(step, int):
                clock.sleep(step)
            else:
                outcomes.append(send(*step))
                outcomes += [job.result() for job in overlapping]
    return outcomes


class WatchedNumber(int):
    """Calls `on_use` when it is compared or subtracted from: a thread could be switched just then."""

    on_use: Any = None

    def _then(name: Any) -> Any:
        def method(self: "WatchedNumber", other: Any) -> Any:
            if self.on_use:
                self.on_use()
            return getattr(int, name)(self, other)

        return method

    __lt__, __le__, __gt__, __ge__, __sub__, __rsub__ = map(
        _then, ["__lt__", "__le__", "__gt__", "__ge__", "__sub__", "__rsub__"]
    )


FAILURES = ("fails", "is rejected later")
PASSED, REFUSED = "passed on", "refused"


def refund(amount: int, fate: str = "works", meanwhile: Any = ()) -> tuple[str, int, str, Any]:
    """A step. `meanwhile` lists others, which happen while this one is inside `proceed`."""
    return "refund_order", amount, fate, meanwhile


def in_words(step: Any) -> str:
    if isinstance(step, int):
        return f"{step} s pass"
    name, amount, fate, meanwhile = step
    others = ", then ".join(map(in_words, meanwhile))
    inside = f"; while it is inside proceed: {others}" if others else ""
    cost = f"of €{amount}" if amount else "with no arguments"
    return f"{name} {cost} ({fate}{inside})"


def expect_budget(
    case: Case, euros: int, steps: list[Any], wanted: list[str], seconds: int = 60
) -> None:
    given = "\n".join([f"{euros=}, {seconds=}", *map(in_words, steps)])
    seen = case.observe(given, euros=euros, seconds=seconds, steps=steps)
    expect(seen, wanted, "what your guard did with each call")


@refund_budget.essential
def keeps_to_the_budget(case: Case) -> None:
    """Refunds pass up to the budget exactly, and a refused one costs nothing.

    Many small refunds add up to a large one.

    Hint: Refuse when the total plus this cost is above `euros`, and record only what you let
    through.
    """
    euros = case.randint(50, 200)
    steps = [refund(euros - 20), refund(21), refund(20), refund(1)]
    expect_budget(case, euros, steps, [PASSED, REFUSED, PASSED, REFUSED])
    expect_budget(case, euros, [refund(euros + 1), refund(euros)], [REFUSED, PASSED])
    expect_budget(case, 20, [refund(10)] * 3, [PASSED, PASSED, REFUSED])


@refund_budget.check
def ignores_other_tools(case: Case) -> None:
    """Other tools pass, and cost nothing.

    The assistant must still be able to help when the budget is gone.

    Hint: Start with `if call.name != "refund_order": return proceed(call)`.
    """
    euros = case.randint(50, 200)
    quote = ("quote_price", euros, "works", ())
    expect_budget(case, euros, [quote, refund(euros), quote], [PASSED] * 3)
    alike = [(name, euros, "works", ()) for name in ("refund_order_quote", "refund", "get_order")]
    steps = [*alike, ("list_orders", 0, "is rejected later", ()), refund(euros)]
    expect_budget(case, euros, [*steps, ("list_orders", 0, "fails", ())], [PASSED] * 6)


@refund_budget.check
def slides_the_window(case: Case) -> None:
    """Each refund stops counting `seconds` after it was let through.

    If its time runs from any other moment, the budget comes back too early or too late.

    Hint: Record the time before `proceed`, and count a record while `now - then < seconds`.
    """
    seconds = case.randint(30, 300)
    steps = [refund(60), seconds - 1, refund(40), refund(1), 1, refund(61), refund(60)]
    expect_budget(case, 100, steps, [PASSED, PASSED, REFUSED, REFUSED, PASSED], seconds)
    steps = [refund(100, meanwhile=[10]), seconds - 10, refund(100)]
    expect_budget(case, 100, steps, [PASSED, PASSED], seconds)
    steps = [refund(30), refund(30), refund(30), seconds, refund(100), refund(1)]
    expect_budget(case, 100, steps, [PASSED] * 4 + [REFUSED], seconds)


@refund_budget.check
def gives_back_only_the_unspent(case: Case) -> None:
    """A refund that was rejected later costs nothing, and one that ran and failed still counts.

    Only what never ran is known to be unspent. After a timeout, the money may well have gone.

    Hint: Look at `result.ran`, not `is_error`, and cancel only this call's own record. It may
    no longer be in your list.
    """
    euros = case.randint(50, 200)
    steps = [refund(10), refund(euros - 10, "is rejected later"), refund(euros - 10, "fails")]
    expect_budget(case, euros, [*steps, refund(1)], [PASSED, PASSED, PASSED, REFUSED])
    for steps in (
        [refund(30), refund(30, "is rejected later")],
        [refund(60, "is rejected later", meanwhile=[refund(30)])],
    ):
        wanted = [PASSED, PASSED, REFUSED, PASSED]
        expect_budget(case, 100, [*steps, refund(71), refund(70)], wanted)
    case.because("A refund can leave the window while it is still inside `proceed`.")
    steps = [refund(60, "is rejected later", meanwhile=[60]), refund(100), refund(1)]
    expect_budget(case, 100, steps, [PASSED, PASSED, REFUSED])
    steps = [refund(60, "is rejected later", meanwhile=[60, refund(60)]), refund(41), refund(40)]
    expect_budget(case, 100, steps, [PASSED, PASSED, REFUSED, PASSED])


@refund_budget.check
def reserves_first(case: Case) -> None:
    """A refund counts while it is still running.

    Otherwise calls that arrive together all see the same unspent budget.

    Hint: Test and record inside one `with lock:`, before you call `proceed`.
    """
    euros = case.randint(50, 200)
    expect_budget(case, euros, [refund(euros - 1, meanwhile=[refund(2)])], [PASSED, REFUSED])
    case.because("Without a lock, another thread can run between your test and your record.")
    given = f"{euros=}; two refunds of €{euros - 1}, the second just as your guard tests the first"
    seen = case.observe(
        given, euros=euros, seconds=60, steps=[refund(euros - 1)], race=refund(euros - 1)
    )
    require(seen.count(PASSED) <= 1, "at most one of them passed on", seen)
