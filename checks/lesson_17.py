"""Checks and hints for 17_testing_and_evals."""

from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.messages import Json

lesson = Lesson("17_testing_and_evals", imports=["labkit.tools", "pytest"])


@lesson.exercise(
    hints=[
        "First gather each case's outcomes: a dict from its id to a list.",
        "`any(outcomes)` and `all(outcomes)` judge one case. Divide by the number of cases.",
    ],
    takeaway="A customer gets one try, so the rate that they feel is nearer to `always`.",
)
def steady_rates(answer: Any, trials: list[list[Any]]) -> Any:
    return answer([tuple(trial) for trial in trials])


def expect_rates(case: Case, good: int, mixed: int, bad: int, *, even: bool = True) -> None:
    kinds = [[True, True]] * good + [[False, False]] * bad
    kinds += [[n % 2 == 0, n % 2 == 1] for n in range(mixed)]
    if not even:
        kinds = [outcomes * (n + 1) for n, outcomes in enumerate(kinds)]
    names = [case.word(f"{n}") for n in range(len(kinds))]
    trials = [(name, one) for name, kind in zip(names, kinds, strict=True) for one in kind]
    if not even:
        trials = trials[1::2] + trials[::2]
    wanted = {"sometimes": (good + mixed) / len(kinds), "always": good / len(kinds)}
    expect(case.observe(f"the trials {trials}", trials=trials), wanted)


@steady_rates.essential
def rates_steady_cases(case: Case) -> None:
    """When every case always passes or always fails, the two rates are the same.

    Each is then the share of the cases that pass.

    Hint: Group the trials by case, and divide by the number of cases.
    """
    expect_rates(case, case.choice([1, 4]), 0, case.choice([2, 5]))
    expect_rates(case, 0, 0, 1)


@steady_rates.check
def separates_unsteady_cases(case: Case) -> None:
    """A case with mixed outcomes counts for `sometimes` only.

    The gap between the two rates is the share of cases that depend on luck.

    Hint: For each case, use `any` for one rate and `all` for the other.
    """
    expect_rates(case, case.randint(1, 3), case.randint(2, 3), 1)
    trials = [(name, (n == 1) == (name == "a")) for name in "ab" for n in range(3)]
    expect(case.observe(f"the trials {trials}", trials=trials), {"sometimes": 1.0, "always": 0.0})


@steady_rates.check
def counts_cases_not_trials(case: Case) -> None:
    """Each case counts once, however often and in whatever order it was tried.

    Otherwise, repeating an easy case would raise the score.

    Hint: Collect the outcomes in a dict by case id. The trials of one case may be far apart.
    """
    expect_rates(case, 2, 1, 1, even=False)


@lesson.exercise(
    hints=[
        "Take the rules one at a time. For each, think of the smallest mistake that would break it.",
        "Try 0, a negative amount, exactly what is left and one more. Refund one order twice.",
        "A refusal needs two assertions: that it raised, and that the order is as it was.",
    ],
    takeaway="A test is worth as much as the bugs that would make it fail.",
)
def probe_refund(answer: Any, bug: str) -> Json:
    import pytest

    from labkit.tools import ToolError

    calls = []

    def refund(order: Json, amount: int) -> None:
        calls.append(f"refund({order}, {amount})")
        total = order["refunded"] + amount
        lowest = 0 if bug == "allows an amount of 0" else 1
        too_small = amount == 0 if bug == "allows a negative amount" else amount < lowest
        too_large = {
            "refuses to refund exactly what is left": total >= order["paid"],
            "allows 1 more than was paid": total > order["paid"] + 1,
            "forgets earlier refunds when it checks the limit": amount > order["paid"],
        }.get(bug, total > order["paid"])
        if bug == "changes the order before it refuses too large an amount" and too_large:
            order["refunded"] = total
        if bug == "changes the order before it refuses a negative amount" and too_small:
            order["refunded"] = total
        if bug == "ignores too large an amount, and raises nothing" and too_large:
            return
        if too_small or too_large:
            size = "small" if too_small else "large"
            kind = (
                ValueError if bug == f"refuses too {size} an amount with ValueError" else ToolError
            )
            raise kind("That amount cannot be refunded.")
        if bug != "records nothing":
            order["refunded"] = amount if bug == "overwrites the earlier refunds" else total

    try:
        answer(refund)
    except (AssertionError, ToolError, ValueError, pytest.fail.Exception) as error:
        return {"raised": f"{type(error).__name__}: {error}", "calls": calls[-12:]}
    return {"raised": "", "calls": calls[-12:]}


def expect_caught(case: Case, *bugs: str) -> None:
    for bug in bugs:
        seen = case.observe(f"a `refund` that {bug}", bug=bug)
        require(seen["raised"], "your test to raise", {"it passed, after": seen["calls"]})


@probe_refund.essential
def tells_right_from_broken(case: Case) -> None:
    """It passes a correct function, and fails one that records nothing.

    A test that always passes is of no use, and neither is one that always fails.

    Hint: After a good refund, `assert` what `order["refunded"]` is.
    """
    seen = case.observe("a correct `refund`", bug="")
    require(not seen["raised"], "your test to pass", seen)
    expect_caught(case, "records nothing")


@probe_refund.check
def tries_small_amounts(case: Case) -> None:
    """It notices when zero or a negative amount gets through.

    A model can send any number, and a negative refund is a charge.

    Hint: Try 0 and -1, and fail in the `else` of the `try` if no `ToolError` comes.
    """
    expect_caught(case, "allows an amount of 0", "allows a negative amount")


@probe_refund.check
def tries_both_sides_of_the_limit(case: Case) -> None:
    """It notices a limit that is out by one, either way.

    Only amounts right at the limit can tell `>` from `>=`.

    Hint: Refund exactly what is left, and also try 1 more than that.
    """
    expect_caught(case, "refuses to refund exactly what is left", "allows 1 more than was paid")


@probe_refund.check
def tries_a_second_refund(case: Case) -> None:
    """It notices when earlier refunds are forgotten.

    These bugs cannot show on an order that has had no refund yet.

    Hint: Make two refunds on one order. Check their sum, and try a second one that is too large.
    """
    expect_caught(case, "forgets earlier refunds when it checks the limit")
    expect_caught(case, "overwrites the earlier refunds")


@probe_refund.check
def looks_after_a_refusal(case: Case) -> None:
    """It notices when a refusal changes the order, or is not a `ToolError`.

    A refusal must tell the model what was wrong, and leave it safe to try again.

    Hint: Catch only `ToolError`, and compare the order with a copy after each kind of refusal.
    """
    expect_caught(case, "refuses too small an amount with ValueError")
    expect_caught(case, "refuses too large an amount with ValueError")
    expect_caught(case, "ignores too large an amount, and raises nothing")
    expect_caught(case, "changes the order before it refuses a negative amount")
    expect_caught(case, "changes the order before it refuses too large an amount")


@lesson.exercise(
    hints=[
        "Collect names in a set. The newly required ones are a difference of two sets.",
        'Then go through `old["properties"]`, and compare each with its new version, if it has one.',
        "A new `enum` is safe only if there was an old one, and all its values are still there.",
    ],
    takeaway="A schema may come to accept more than it did, and never less.",
)
def broken_arguments(answer: Any, old: Json, new: Json) -> Any:
    return answer(old, new)


def expect_broken(case: Case, was: Json | None, now: Json | None, breaks: bool) -> None:
    """One argument changes from `was` to `now`. None is absent, and `needed` makes it required."""
    name, other = case.word("arg_"), case.word("same_")

    def schema(field: Json | None) -> Json:
        made: Json = {"properties": {other: {"type": "boolean"}}}
        if field:
            made["properties"][name] = {k: v for k, v in field.items() if k != "needed"}
        return made | ({"required": [name]} if field and field.get("needed") else {})

    old, new = schema(was), schema(now)
    expect(case.observe(f"old = {old}\nnew = {new}", old=old, new=new), [name] * breaks)


TEXT, NEEDED = {"type": "string"}, {"type": "string", "needed": True}


@broken_arguments.essential
def finds_removed_arguments(case: Case) -> None:
    """Removed arguments are listed in order, and those that are only added or reworded are not.

    An old call may send any old argument, and sends no new one.

    Hint: Go through the old properties, collect names in a set, and return `sorted` of it.
    """
    expect_broken(case, None, TEXT, False)
    expect_broken(case, TEXT, TEXT | {"description": "New words."}, False)
    names = [case.word(letter) for letter in "abcdefg"]
    old, new = {"properties": dict.fromkeys(names[::-1], TEXT)}, {"properties": dict[str, Json]()}
    expect(case.observe(f"old = {old}\nnew = {new}", old=old, new=new), names)


@broken_arguments.check
def finds_new_requirements(case: Case) -> None:
    """An argument is listed, once, if it has become required.

    Old calls may leave out whatever was not required before.

    Hint: Subtract the old set of required names from the new one.
    """
    expect_broken(case, TEXT, NEEDED, True)
    expect_broken(case, None, NEEDED, True)
    expect_broken(case, {"type": "integer"}, NEEDED, True)
    expect_broken(case, NEEDED, NEEDED, False)
    expect_broken(case, NEEDED, TEXT, False)
    expect_broken(case, NEEDED, None, True)
    case.because("The whole list is sorted, whichever rule each argument breaks.")
    old = {"properties": dict.fromkeys("dcba", TEXT), "required": ["d"]}
    new = {"properties": {"e": TEXT, "c": TEXT, "a": {"type": "integer"}}, "required": ["e", "c"]}
    expect(case.observe(f"old = {old}\nnew = {new}", old=old, new=new), list("abcde"))


@broken_arguments.check
def compares_types(case: Case) -> None:
    """A new type is listed, unless an integer became a number.

    Every integer is a number. No other type here holds all the values of another.

    Hint: Only the pair `("integer", "number")`, in that direction, is harmless.
    """
    for was, now in (("number", "integer"), ("integer", "string"), ("string", "number")):
        expect_broken(case, {"type": was}, {"type": now}, True)
    expect_broken(case, {"type": "integer"}, {"type": "number"}, False)


@broken_arguments.check
def compares_enums(case: Case) -> None:
    """An `enum` is listed exactly when it shuts out a value that was allowed.

    With no `enum`, every value of the type is allowed.

    Hint: With an `enum` now, the old one must exist and be a subset of it.
    """
    a, b, c = (case.word(letter) for letter in "abc")
    two = TEXT | {"enum": [a, b]}
    expect_broken(case, two, TEXT | {"enum": [a, c]}, True)
    expect_broken(case, TEXT, two, True)
    expect_broken(case, two, TEXT | {"enum": [c, b, a]}, False)
    expect_broken(case, two, TEXT, False)
    expect_broken(case, two, TEXT | {"enum": [a]}, True)
    expect_broken(case, two, TEXT | {"enum": [b, a]}, False)
    expect_broken(case, two, {"type": "integer"}, True)
    expect_broken(case, {"type": "integer"}, {"type": "number", "enum": [1, 2]}, True)
    expect_broken(case, {"type": "integer", "enum": [0, 1]}, {"type": "integer", "enum": [1]}, True)
    expect_broken(case, two, {"type": "boolean", "enum": [True]}, True)
    expect_broken(case, None, two, False)
    whole = {"type": "integer", "enum": [0, 1]}
    expect_broken(case, whole, {"type": "number", "enum": [0, 0.5, 1]}, False)
    expect_broken(case, whole, {"type": "number", "enum": [0, 0.5]}, True)


@lesson.exercise(
    hints=[
        "Go through the ids of `before` only, and read the new verdict with `after.get(id)`.",
        "Give each rule an `if` of its own, with no `elif`: several may apply.",
    ],
    takeaway="A gate compares the same cases, allows for luck, and allows none where it matters.",
)
def reasons_to_block(answer: Any, **inputs: Any) -> Any:
    return answer(*(inputs[name] for name in ("before", "after", "critical", "allowance")))


def expect_reasons(case: Case, changes: list[str], allowance: int, *reasons: str) -> None:
    """Each change reads "old>new". A side may be empty, and a "!" marks the case as critical."""
    before, after, critical = dict[str, str](), dict[str, str](), list[str]()
    for number, change in enumerate(changes):
        name, (was, now) = case.word(f"{number}"), change.rstrip("!").split(">")
        before |= {name: was} if was else {}
        after |= {name: now} if now else {}
        critical += [name] * change.endswith("!")
    inputs = {"before": before, "after": after, "critical": critical, "allowance": allowance}
    got = case.observe("\n".join(f"{k} = {v}" for k, v in inputs.items()), **inputs)
    require(isinstance(got, list), "a list of reasons", got)
    expect(sorted(got), sorted(reasons))


@reasons_to_block.essential
def blocks_a_worse_version(case: Case) -> None:
    """It is `worse` exactly when broken minus fixed is above the allowance.

    If luck alone can block a release, people will soon ignore the gate.

    Hint: Count the broken and the fixed cases, and test `broken - fixed > allowance`.
    """
    for n in (1, 3):
        changes = ["exact>exact", "wrong>partial", "error>exact", *["exact>partial"] * (n + 1)]
        expect_reasons(case, changes, n)
        expect_reasons(case, changes, n - 1, "worse")
    expect_reasons(case, ["exact>error", "partial>wrong"], 0, "worse")
    expect_reasons(case, ["wrong>exact", "partial>exact"], 0)


@reasons_to_block.check
def protects_critical_cases(case: Case) -> None:
    """It is `critical` exactly when a critical case is not exact now.

    No gain elsewhere makes up for such a case.

    Hint: Look only at `after.get(case_id)` for each critical case.
    """
    expect_reasons(case, ["exact>partial!", "wrong>exact"], 1, "critical")
    expect_reasons(case, ["exact>exact!", "wrong>wrong!", "exact>exact!"], 1, "critical")
    expect_reasons(case, ["wrong>exact!", "wrong>wrong"], 0)
    expect_reasons(case, ["exact>wrong!", "error>error!"], 5, "critical")


@reasons_to_block.check
def counts_invented_tools(case: Case) -> None:
    """It is `invented` exactly when that count has risen.

    A miss can turn into a worse kind of miss while the score stays the same.

    Hint: Compare two counts, over the cases of `before`.
    """
    expect_reasons(case, ["wrong>invented", "exact>exact"], 0, "invented")
    expect_reasons(case, ["wrong>invented", "invented>wrong"], 0)
    expect_reasons(case, ["invented>invented", "invented>exact"], 0)
    expect_reasons(case, ["invented>invented", "wrong>invented"], 5, "invented")


@reasons_to_block.check
def compares_the_same_cases(case: Case) -> None:
    """A missing case is `incomplete` and not exact, and a new case is ignored.

    Two scores can be compared only on the same cases.

    Hint: Loop over `before`, and read `after` with `.get`.
    """
    expect_reasons(case, ["wrong>", "exact>exact", ">invented"], 0, "incomplete")
    expect_reasons(case, ["exact>!", ">exact"], 0, "incomplete", "critical", "worse")
    expect_reasons(case, ["invented>", "wrong>invented"], 0, "incomplete")
    expect_reasons(case, ["exact>exact", ">invented", ">wrong"], 0)
    expect_reasons(
        case, ["exact>invented!", "error>"], 0, "incomplete", "critical", "worse", "invented"
    )
    case.because("A reason is listed once, however many cases give it.")
    expect_reasons(case, ["wrong>", "partial>", "exact>exact"], 0, "incomplete")


@lesson.exercise(
    hints=[
        "For each span, list its children's `(start, end)` pairs and sort them.",
        "Go through them, and remember the latest moment that is covered so far.",
        "A child adds the time from `max(start, that moment)` to `min(end, the parent's end)`, if any.",
    ],
    takeaway="Look for the span with the most time of its own, and not for the longest.",
)
def own_times(answer: Any, spans: list[Json]) -> Any:
    return answer(spans)


def expect_own_times(case: Case, *shapes: tuple[str, str | None, int, int]) -> None:
    scale, shift = case.randint(2, 9), case.randint(1, 50)
    spans: list[Json] = [
        {"id": name, "parent": parent, "start": start * scale + shift, "end": end * scale + shift}
        for name, parent, start, end in shapes
    ]
    wanted = {
        name: scale
        * sum(not any(p == name and s <= t < e for _, p, s, e in shapes) for t in range(start, end))
        for name, _, start, end in shapes
    }
    expect(case.observe("\n".join(map(str, spans)), spans=spans), wanted)


@own_times.essential
def subtracts_children(case: Case) -> None:
    """Children that run one after another are subtracted from their parent.

    While a child runs, its parent is only waiting.

    Hint: Start from `end - start`, and subtract the time that the children cover.
    """
    expect_own_times(case, ("run", None, 0, 12), ("chat", "run", 1, 4), ("tool", "run", 6, 11))


@own_times.check
def counts_an_overlap_once(case: Case) -> None:
    """Time that children share is subtracted once, in whatever order they are listed.

    Three parallel calls of a second each keep their parent waiting for one second.

    Hint: Sort the children by start, and remember the latest end that you have reached.
    """
    calls = [("c", "run", 6, 11), ("a", "run", 1, 8), ("b", "run", 2, 4)]
    expect_own_times(case, *calls, ("run", None, 0, 12))
    twins = [("a", "run", 1, 3), ("b", "run", 1, 3), ("c", "run", 5, 7), ("d", "run", 6, 8)]
    expect_own_times(case, ("run", None, 0, 9), *twins, ("e", "run", 4, 4))
    together = [("a", "run", 0, 2), ("b", "run", 0, 6), ("c", "run", 0, 4)]
    expect_own_times(case, ("run", None, 0, 9), *together)


@own_times.check
def clips_a_late_child(case: Case) -> None:
    """Only the part of a child that lies within its parent is subtracted.

    A timeout stops the waiting, and the tool runs on.

    Hint: Cut each child's end with `min(child_end, parent_end)`.
    """
    expect_own_times(case, ("run", None, 0, 8), ("slow", "run", 3, 20))
    expect_own_times(
        case, ("run", None, 0, 8), ("a", "run", 0, 9), ("b", "run", 8, 12), ("c", "run", 5, 10)
    )


@own_times.check
def keeps_to_direct_children(case: Case) -> None:
    """A span loses time only to its own children.

    Another branch, or another customer's run, may be going on at the same moment.

    Hint: Choose the children by `one["parent"] == span["id"]`, and not by their times.
    """
    family = [("run", None, 0, 12), ("tool", "run", 2, 9), ("sql", "tool", 3, 5)]
    expect_own_times(case, *family, ("other", None, 1, 11))
    expect_own_times(case, ("run", None, 0, 12), ("tool", "run", 2, 4), ("sql", "tool", 3, 9))
