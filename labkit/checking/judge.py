"""The half of a check that decides. It sees JSON only, and never runs the learner's code."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import isclose
from pprint import pformat
from random import Random
from string import ascii_lowercase, digits
from typing import Any

from labkit._support.text import clip
from labkit.checking.lesson import Check, Exercise
from labkit.messages import Json

Observe = Callable[[Exercise, Json], Json]


@dataclass(frozen=True)
class Outcome:
    """How one check went. `details` are labelled facts, such as Given, Expected and Got.

    `status` is "not started" or "missing"; "stopped" if time ran out; "misshapen" if the check
    itself tripped over the result; and otherwise empty.
    """

    check: Check
    passed: bool
    details: dict[str, str] = field(default_factory=dict)
    status: str = ""
    because: str = ""  # The reason for the case that failed, if it has one of its own.
    is_in_words: bool = False  # Expected is a sentence, and not a value.

    def is_prose(self, label: str) -> bool:
        """Whether a detail is our own sentence, in which backticks mark code."""
        is_ours = label in ("Looking at", "Note", "Not tried")
        return is_ours or (label == "Expected" and self.is_in_words)


@dataclass(frozen=True)
class Verdict:
    exercise: Exercise
    outcomes: list[Outcome]

    @property
    def passes(self) -> int:
        return sum(outcome.passed for outcome in self.outcomes)

    @property
    def max_score(self) -> int:
        return len(self.outcomes)

    @property
    def score(self) -> int:
        return self.passes if all(o.passed for o in self.outcomes if o.check.essential) else 0

    @property
    def status(self) -> str:
        """One of "passed", "failed", "not started" and "missing"."""
        if self.passes == self.max_score:
            return "passed"
        statuses = {outcome.status for outcome in self.outcomes}
        return statuses.pop() if statuses in ({"not started"}, {"missing"}) else "failed"


class _Failed(Exception):
    def __init__(self, details: dict[str, str], status: str = "", in_words: bool = True) -> None:
        self.details, self.status, self.in_words = details, status, in_words


class Case(Random):
    """What a check works with: seeded randomness, and a way to try the learner's answer."""

    def __init__(self, seed: str, observe: Callable[[Json], Json]) -> None:
        super().__init__(seed)
        self._observe = observe
        self.given = ""
        self.seen: Json = {}
        self.reason = ""

    def because(self, reason: str) -> None:
        """Why the cases from here on matter, if the check's docstring does not say."""
        self.reason = reason

    def observe(self, given: str, /, **inputs: Any) -> Any:
        """What the observer reports for these inputs. `given` describes them to the learner."""
        self.given, self.seen = given, {}
        self.seen = seen = self._observe(inputs)
        if "value" not in seen:
            details = {"Got": str(seen.get("error", "nothing")), "At": str(seen.get("line", ""))}
            status = seen.get("status")
            raise _Failed(
                details, status if status in ("not started", "missing", "stopped") else ""
            )
        return seen["value"]

    def word(self, prefix: str = "") -> str:
        """A made-up name or id, which no answer can know in advance."""
        return prefix + self.choice(ascii_lowercase) + "".join(self.choices(digits, k=4))


def expect(got: Any, expected: Any, what: str = "") -> None:
    """Fail the check unless the values are the same. `what` says what is being compared."""
    if not _same(got, expected):
        details = {"Looking at": what, "Expected": _show(expected), "Got": _show(got)}
        raise _Failed(details, in_words=False)


def require(condition: object, expected: str, got: Any) -> None:
    """Fail the check unless `condition` holds. `expected` says in words what would pass."""
    if not condition:
        raise _Failed({"Expected": expected, "Got": _show(got)})


def judge(exercise: Exercise, observe: Observe, seed: str = "practice") -> Verdict:
    outcomes: list[Outcome] = []
    for check in exercise.checks:
        if any(o.check.essential and o.status == "stopped" for o in outcomes):
            # The score is already zero, and each further check would wait just as long.
            outcomes.append(Outcome(check, False, {"Not tried": "Your code did not finish above."}))
        else:
            outcomes.append(run_check(check, exercise, observe, seed))
    return Verdict(exercise, outcomes)


def run_check(check: Check, exercise: Exercise, observe: Observe, seed: str) -> Outcome:
    case = Case(f"{seed}/{exercise.name}/{check.name}", lambda inputs: observe(exercise, inputs))
    try:
        check.function(case)
        return Outcome(check, passed=True)
    except _Failed as failure:
        failed = failure
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        if "value" not in case.seen:
            raise  # The answer played no part in this, so it must not cost the learner a mark.
        shape = "a result in the shape that the exercise describes"
        got = case.seen.get("returned") or _show(case.seen["value"])
        failed = _Failed({"Expected": shape, "Got": str(got)}, "misshapen")
    extras = {key.title(): str(case.seen.get(key, "")) for key in ("returned", "note", "printed")}
    if extras["Returned"].split() == failed.details.get("Got", "").split():
        del extras["Returned"]
    details = {"Given": case.given, **failed.details, **extras}
    shown = {label: clip(text.rstrip(), 900) for label, text in details.items() if text.strip()}
    return Outcome(check, False, shown, failed.status, case.reason, failed.in_words)


def _same(got: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        same_keys = isinstance(got, dict) and got.keys() == expected.keys()
        return same_keys and all(_same(got[key], expected[key]) for key in expected)
    if isinstance(expected, list | tuple):
        same_length = isinstance(got, list | tuple) and len(got) == len(expected)
        return same_length and all(map(_same, got, expected))
    if isinstance(expected, float) and type(got) in (int, float):
        return abs(got) < 1e300 and isclose(got, expected, rel_tol=1e-9)
    return bool(got == expected) and isinstance(got, bool) == isinstance(expected, bool)


def _show(value: Any) -> str:
    return pformat(value, width=84, depth=8, compact=True, sort_dicts=False)
