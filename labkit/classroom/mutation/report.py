"""Run the mutants of some lessons, and count what the checks caught."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random

from labkit._support.files import InputError
from labkit.checking.lesson import Lesson
from labkit.checking.saved.process import Launch
from labkit.classroom.mutation.trials import Subject, equivalents, subjects
from labkit.classroom.sandbox.launcher import why_unavailable, workers


@dataclass
class Tally:
    lesson: str
    caught: int = 0
    equivalent: int = 0
    survivors: list[tuple[str, str]] = field(default_factory=list)  # Exercise and change.
    stale: list[tuple[str, str]] = field(default_factory=list)  # Listed, and no mutant any more.
    refused: list[tuple[str, str]] = field(default_factory=list)  # Listed as right, yet caught.

    @property
    def rate(self) -> float:
        return self.caught / ((self.caught + len(self.survivors)) or 1)

    @property
    def is_clean(self) -> bool:
        return not (self.survivors or self.stale or self.refused)


def mutate(
    course: Path, lessons: Sequence[Lesson], *, sample: int | None = None, seed: str = "practice"
) -> Iterator[Tally]:
    """With `sample`, only so many mutants of each lesson are tried. `seed` also seeds the checks."""
    found = list(subjects(course, lessons))
    with workers(not why_unavailable(), lessons) as launch:
        for lesson in lessons:
            if own := [one for one in found if one.lesson is lesson]:
                yield _tally(own, equivalents(course, lesson.name), launch, sample, seed)


def _tally(
    own: list[Subject],
    listed: dict[tuple[str, str], str],
    launch: Launch,
    sample: int | None,
    seed: str,
) -> Tally:
    tally = Tally(own[0].lesson.name)
    if sample is None:
        trials = [(one, mutant) for one in own for mutant in one.mutants()]
        tally.stale = sorted(listed.keys() - {(one.exercise.name, m.change) for one, m in trials})
    else:  # One exercise, since making mutants takes about as long as trying a few.
        random = Random(f"{seed}/{tally.lesson}")
        own = [random.choice(own)]
        every = [(own[0], mutant) for mutant in own[0].mutants()]
        trials = random.sample(every, min(sample, len(every)))
    for one in own:  # If not, every mutant would seem to be caught.
        if failed := one.failed_check(one.cells[one.at], launch, seed):
            raise InputError(f"the solution of {one.exercise.name} fails its check {failed}.")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [partial(one.failed_check, m.source, launch, seed) for one, m in trials]
        outcomes = list(pool.map(lambda job: job(), jobs))
    survived = set()
    for (one, mutant), failed in zip(trials, outcomes, strict=True):
        key = one.exercise.name, mutant.change
        survived |= set() if failed else {key}
        if failed:
            tally.caught += 1
        elif key in listed:
            tally.equivalent += 1
        else:
            tally.survivors.append(key)
    if sample is None:  # Two mutants can share a name, if one line stands in two places.
        tally.refused = sorted(listed.keys() - survived - set(tally.stale))
    return tally
