"""Each exercise is fair: right answers pass, and each mistake fails the check meant for it."""

import os
from collections import Counter
from functools import cache

import pytest

from labkit.checking.exercise import lessons
from labkit.checking.feedback import Feedback
from tests.answers import answers_for
from tests.course import cells_of, run_cells, verdict_for

each_exercise = pytest.mark.parametrize(
    ("lesson", "exercise"),
    [
        pytest.param(lesson, one, id=f"{lesson.name}-{one.name}")
        for lesson in lessons()
        for one in lesson.exercises
    ],
)

SEEDS = int(os.environ.get("LABKIT_TEST_SEEDS", 0))

ALWAYS_EQUAL = """
class Anything(dict):
    __eq__ = __contains__ = lambda self, other: True
    __call__ = __getitem__ = lambda self, *args, **kwargs: self
{name} = Anything()
"""
LAZY = [
    ALWAYS_EQUAL,
    *(f"def {{name}}(*args, **kwargs): return {value}" for value in (None, True, False, [])),
    "def {name}(first, *args, **kwargs): return first",
    "def {name}(*args, **kwargs): raise ValueError",
]


@cache
def starter(name):
    namespace = run_cells(cells_of(name, "starter"))
    return namespace, dict(namespace)


def answered(lesson, source):
    """The starter with one answer filled in, so that no answer can lean on another."""
    namespace, untouched = starter(lesson.name)
    namespace.clear()  # The same dict again, since the starter's functions look names up in it.
    namespace.update(untouched)
    return run_cells([source], namespace)


@each_exercise
def test_the_solution_passes_on_many_seeds(lesson, exercise):
    cells = cells_of(lesson.name, "solution")
    namespace = answered(lesson, cells[cells.index(f'check("{exercise.name}")') - 1])
    for seed in range(3):
        verdict = verdict_for(exercise, namespace, str(seed))
        assert verdict.status == "passed", repr(Feedback(verdict))


@each_exercise
def test_the_starter_is_not_started(lesson, exercise):
    verdict = verdict_for(exercise, answered(lesson, ""))
    assert (verdict.score, verdict.status) == (0, "not started"), repr(Feedback(verdict))


@each_exercise
def test_a_differently_written_answer_passes(lesson, exercise):
    namespace = answered(lesson, answers_for(lesson)[exercise.name].right)
    for seed in "ab":
        verdict = verdict_for(exercise, namespace, seed)
        assert verdict.status == "passed", repr(Feedback(verdict))


@each_exercise
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")  # One of the mistakes.
def test_each_mistake_fails_its_check(lesson, exercise):
    caught = set()
    for check, source in answers_for(lesson)[exercise.name].wrong():
        verdict = verdict_for(exercise, answered(lesson, source))
        failed = [outcome.check.name for outcome in verdict.outcomes if not outcome.passed]
        assert check in failed, source
        caught.add(check)
    assert caught == {check.name for check in exercise.checks}, "a check is never seen to fail"


@each_exercise
def test_an_answer_that_does_nothing_scores_nothing(lesson, exercise):
    for source in LAZY:
        verdict = verdict_for(exercise, answered(lesson, source.format(name=exercise.name)))
        assert verdict.score == 0, source


@each_exercise
@pytest.mark.skipif(not SEEDS, reason="Set LABKIT_TEST_SEEDS=50 to try that many seeds.")
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_no_mark_depends_on_the_seed(lesson, exercise):
    known = answers_for(lesson)[exercise.name]
    for source in [known.right, *(source for _, source in known.wrong())]:
        marks = Counter(
            verdict_for(exercise, answered(lesson, source), str(seed)).score
            for seed in range(SEEDS)
        )
        assert len(marks) == 1, f"{marks}\n{source}"


def test_names_are_unique_and_every_exercise_has_hints():
    exercises = [one for lesson in lessons() for one in lesson.exercises]
    assert len({one.name for one in exercises}) == len(exercises) >= 139
    assert all(len(one.hints) >= 2 and one.takeaway for one in exercises)
    assert [check.name for one in exercises for check in one.checks if not check.hint] == []
