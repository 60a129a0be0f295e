"""How a lesson declares its exercises, and an exercise its checks."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Function = Callable[..., Any]


@dataclass(frozen=True)
class Check:
    """One behaviour, worth one point. If an essential check fails, the exercise scores zero."""

    function: Function
    title: str
    why: str
    essential: bool
    hint: str = ""  # The first hint for a learner whose answer fails here.

    @property
    def name(self) -> str:
        return self.function.__name__


@dataclass
class Exercise:
    """`name` is what the learner's notebook calls the answer."""

    name: str
    observer: Function
    hints: Sequence[str]
    takeaway: str  # Shown once every check passes.
    imports: Sequence[str]
    checks: list[Check] = field(default_factory=list)

    def check(self, function: Function, *, essential: bool = False) -> Function:
        """Add a check. Its docstring names the behaviour, then says why that matters.

        A last paragraph that starts with "Hint:" is for those who fail this check.
        """
        text, _, hint = (inspect.getdoc(function) or "").partition("\n\nHint:")
        title, _, why = text.partition("\n\n")
        if not why:
            raise ValueError(f"{function.__name__} needs a docstring: what it tests, then why.")
        self.checks.append(Check(function, title, _one_line(why), essential, _one_line(hint)))
        return function

    def essential(self, function: Function) -> Function:
        """Add the check that the basic job gets done, so that doing nothing earns nothing."""
        return self.check(function, essential=True)


@dataclass
class Lesson:
    """The exercises of one notebook. The time to load `imports` does not count against an answer."""

    name: str
    imports: Sequence[str] = ()
    exercises: list[Exercise] = field(default_factory=list)
    course: Path | None = None  # The instructor's folder that added to it, if one did.

    def exercise(self, *, hints: Sequence[str], takeaway: str) -> Callable[[Function], Exercise]:
        """Declare an exercise by its observer, a function with the same name as the answer.

        The observer, plain or async, takes the answer and JSON inputs, and returns JSON.
        """

        def declare(observer: Function) -> Exercise:
            exercise = Exercise(observer.__name__, observer, hints, takeaway, self.imports)
            self.exercises.append(exercise)
            return exercise

        return declare


def _one_line(text: str) -> str:
    return " ".join(text.split())
