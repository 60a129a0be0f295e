"""`check` and `hint`, and how a verdict reads."""

import sys
from collections import Counter
from dataclasses import dataclass
from textwrap import indent

from labkit._support.html import Note, render
from labkit.checking.exercise import find_exercise
from labkit.checking.judge import Outcome, Verdict, judge
from labkit.checking.observe import observe

_hints_asked: Counter[str] = Counter()
_pointers: dict[str, str] = {}  # For each exercise, the hint that fits its last failure.


def check(name: str) -> None:
    """Try the answer called `name` in this notebook, and show how it did."""
    namespace = sys._getframe(1).f_globals
    verdict = judge(find_exercise(name), lambda task, inputs: observe(task, namespace, inputs))
    feedback = Feedback(verdict)
    _pointers[name] = feedback.pointer
    _display(feedback)


def hint(name: str) -> None:
    """Show one more hint than last time. After a failed `check`, the first is about that failure."""
    hints = list(find_exercise(name).hints)
    hints[:0] = filter(None, [_pointers.get(name)])
    _hints_asked[name] += 1
    for number, text in enumerate(hints[: _hints_asked[name]], start=1):
        _display(Note(f"Hint {number} of {len(hints)}.", text))


@dataclass(repr=False)
class Feedback:
    verdict: Verdict

    @property
    def headline(self) -> str:
        verdict = self.verdict
        tally = f"{verdict.score} of {verdict.max_score} points"
        if verdict.score < verdict.passes:
            tally += f", though {verdict.passes} of {verdict.max_score} checks pass"
        return f"{verdict.exercise.name}: {tally if self.outcomes else verdict.status}"

    @property
    def outcomes(self) -> list[Outcome]:
        return self.verdict.outcomes if self.verdict.status in ("passed", "failed") else []

    @property
    def closing(self) -> str:
        verdict, name = self.verdict, self.verdict.exercise.name
        if verdict.status == "passed":
            return verdict.exercise.takeaway
        if verdict.status == "missing":
            return f"Nothing is called `{name}` yet. Run the cell that defines it, then this one."
        offer = f'For a hint, run `hint("{name}")`.'
        if verdict.status == "not started":
            return f"Write your answer above, run its cell, then run this one again. {offer}"
        if verdict.score < verdict.passes:
            essential = next(o for o in verdict.outcomes if o.check.essential and not o.passed)
            return f"No points count until this passes: {essential.check.title} {offer}"
        return offer

    @property
    def pointer(self) -> str:
        """A hint about the failure that is best fixed first."""
        failed = [outcome for outcome in self.outcomes if not outcome.passed]
        if not failed:
            return ""
        first = max(failed, key=lambda outcome: outcome.check.essential)
        details = first.details
        if first.status == "misshapen" and details["Got"] == "None":
            return "Your function returned `None`. Does every path through it end in a `return`?"
        if "At" in details:
            return f"First fix the error at {details['At']}\nIt comes with: {details.get('Given')}"
        return first.check.hint or f"Work on this one first: {first.check.title}"

    def title(self, outcome: Outcome) -> str:
        return outcome.check.title + " (Needed for any points.)" * outcome.check.essential

    def why(self, outcome: Outcome) -> str:
        """Left out after a crash, where it would read as a diagnosis and be the wrong one."""
        is_judged = "Expected" in outcome.details and not outcome.status
        return (outcome.because or outcome.check.why) if is_judged else ""

    def repeats(self, outcome: Outcome) -> bool:
        """True when an earlier check already showed the same exception at the same line."""
        crash = (outcome.details.get("At"), outcome.details.get("Got"))
        first = next(
            o for o in self.outcomes if (o.details.get("At"), o.details.get("Got")) == crash
        )
        return "At" in outcome.details and first is not outcome

    def __repr__(self) -> str:
        lines = []
        for outcome in self.outcomes:
            lines.append(f"{'PASS' if outcome.passed else 'FAIL'}  {self.title(outcome)}")
            if self.repeats(outcome):
                lines.append("      The same error as above.")
            elif not outcome.passed:
                for label, text in outcome.details.items():
                    lines.append(f"      {label:<12}{indent(text, ' ' * 18)[18:]}")
                if why := self.why(outcome):
                    lines.append(f"      Why this is checked: {why}")
        return "\n\n".join(filter(None, [self.headline, "\n".join(lines), self.closing]))

    def _repr_html_(self) -> str:
        return render("feedback", feedback=self)


def _display(thing: object) -> None:
    from IPython.display import display

    display(thing)
