"""Try mutants on their exercise's checks, in the workers that grade a class."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from labkit._support.files import InputError
from labkit.checking.judge import run_check
from labkit.checking.lesson import Exercise, Lesson
from labkit.checking.saved.notebook import NotebookError, checked_names, defined_names
from labkit.checking.saved.process import Launch
from labkit.checking.saved.runner import LoadedNotebook
from labkit.classroom.mutation.mutants import Mutant, mutants
from labkit.classroom.sources import targets

TIME_SCALE = 0.4  # Many mutants loop for ever, and a solution needs far less than this.


@dataclass(frozen=True)
class Subject:
    """An exercise, with the code cells of its solution's notebook."""

    lesson: Lesson
    exercise: Exercise
    cells: list[str]
    at: int  # The cell that holds the answer.
    starter: str

    def mutants(self) -> list[Mutant]:
        return mutants(self.cells[self.at], {line.strip() for line in self.starter.splitlines()})

    def failed_check(self, source: str, launch: Launch, seed: str) -> str:
        """The first check that this answer fails, or "" if it gets full marks."""
        cells = [*self.cells[: self.at], source]
        with LoadedNotebook(cells, self.lesson, launch, time_scale=TIME_SCALE) as notebook:
            for check in self.exercise.checks:
                try:
                    if not run_check(check, self.exercise, notebook.observe, seed).passed:
                        return check.name
                except NotebookError:
                    return check.name
        return ""


def subjects(course: Path, lessons: Sequence[Lesson]) -> Iterator[Subject]:
    """An answer is the last cell above its `check` that defines its name."""
    code = {
        (one.source.stem, one.kind): [
            cell.source for cell in one.notebook().cells if cell.cell_type == "code"
        ]
        for one in targets(course)
        if one.kind != "lesson" and any(one.source.stem == lesson.name for lesson in lessons)
    }
    for lesson in lessons:
        cells, blank = (code.get((lesson.name, kind), []) for kind in ("solution", "starter"))
        places, starts = _answers_in(cells), _answers_in(blank)
        for one in lesson.exercises:
            if one.name in places:
                starter = blank[starts[one.name]] if one.name in starts else ""
                yield Subject(lesson, one, cells, places[one.name], starter)


def _answers_in(cells: list[str]) -> dict[str, int]:
    return {
        name: at
        for end, check in enumerate(cells)
        for name in checked_names(check)
        for at, cell in enumerate(cells[:end])
        if name in defined_names(cell)
    }


def equivalents(course: Path, lesson: str) -> dict[tuple[str, str], str]:
    """By exercise and change, why each listed mutant is as right as the solution."""
    path = course / "solutions" / "src" / "equivalent" / f"{lesson}.toml"
    try:
        listed = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        found = {
            (name, change): group["why"]
            for name, groups in listed.items()
            for group in groups
            for change in group["changes"]
        }
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: each entry is [[exercise]], with `why` and a list of `changes`. {error}"
        ) from None
    return found
