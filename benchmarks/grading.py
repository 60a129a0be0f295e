"""Time `labkit grade`, and nbgrader on the same submissions of an exercise notebook.

    python -m benchmarks.grading --students 100 --nbgrader PATH/TO/bin/nbgrader
    python -m benchmarks.grading --students 100 1000
    python -m benchmarks.grading --lesson all --sample 2 --nbgrader PATH/TO/bin/nbgrader

Install nbgrader in an environment of its own, together with this project. Its test cells run the
same checks as labkit does, once each. Both tools run on their defaults, as commands, so start-up
is included; each has first graded one notebook, untimed, to fill Python's bytecode caches.
"""

import argparse
import csv
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from shutil import rmtree
from tempfile import TemporaryDirectory

import nbformat
import psutil

from labkit.checking.course import shipped
from labkit.checking.exercise import lessons
from labkit.checking.lesson import Lesson
from tests.answers import answers_for
from tests.course import cells_of

# nbgrader takes a number that a test cell ends with as partial credit.
TEST_CELL = """\
# Graded here: check("{name}")
### BEGIN HIDDEN TESTS
from labkit.checking.exercise import find_exercise
from labkit.checking.judge import judge
from labkit.checking.observe import observe
judge(find_exercise("{name}"), lambda one, inputs: observe(one, globals(), inputs)).score
### END HIDDEN TESTS"""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    largest_mb: float  # The peak resident size of any one process.
    load: float

    def __str__(self) -> str:
        return (
            f"{self.seconds:7.1f} s, {self.cpu_seconds:7.1f} s of CPU, "
            f"largest process {self.largest_mb:.0f} MB, load {self.load:.1f}"
        )


def measure(command: list[str], folder: Path) -> tuple[Cost, float]:
    """What the command cost, and the peak resident size of its first process, in MB."""
    path = f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"
    before, began, first, largest = os.times(), time.monotonic(), 0, 0
    with (folder / "log.txt").open("wb") as log:
        process = psutil.Popen(
            command, cwd=folder, env=os.environ | {"PATH": path}, stdout=log, stderr=log
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                first = max(first, process.memory_info().rss)
                others = [child.memory_info().rss for child in process.children(recursive=True)]
                largest = max(largest, first, *others)
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.5)
    seconds, after = time.monotonic() - began, os.times()
    if process.returncode:
        sys.exit((folder / "log.txt").read_text("utf-8")[-3000:])
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Cost(seconds, cpu, largest / 1e6, os.getloadavg()[0]), first / 1e6


def assignment(lesson: Lesson) -> nbformat.NotebookNode:
    """The starter, with nbgrader's marks on its answer cells, and a test cell for each check()."""
    notebook = nbformat.read(shipped() / "exercises" / f"{lesson.name}.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    sources = [cell.source for cell in code]
    for one in lesson.exercises:
        at = sources.index(f'check("{one.name}")')
        common = {"schema_version": 3, "task": False}
        answer = {"grade_id": one.name, "solution": True, "grade": False, "locked": False}
        test = {"grade_id": f"test_{one.name}", "solution": False, "grade": True, "locked": True}
        code[at - 1].metadata["nbgrader"] = common | answer
        code[at].metadata["nbgrader"] = common | test | {"points": len(one.checks)}
        code[at].source = TEST_CELL.format(name=one.name)
    return notebook


def answer_sets(lesson: Lesson, count: int) -> list[tuple[str, ...]]:
    """Different ones, in which each answer is right (3 in 5), has a known mistake, or is blank."""
    chance, found = Random(0), {}
    choices = []
    for one in lesson.exercises:
        known = answers_for(lesson)[one.name]
        solution, starter = (
            cells[cells.index(f'check("{one.name}")') - 1]
            for cells in (cells_of(lesson.name, kind) for kind in ("solution", "starter"))
        )
        choices.append([[solution, known.right], [text for _, text in known.wrong()], [starter]])
    while len(found) < count:
        found[tuple(chance.choice(chance.choices(one, [12, 7, 1])[0]) for one in choices)] = None
    return list(found)


def write_class(lesson: Lesson, folder: Path, count: int, nbgrader: str | None) -> None:
    notebook = assignment(lesson)
    if nbgrader:
        (folder / "source/ps").mkdir(parents=True)
        nbformat.write(notebook, folder / "source/ps" / f"{lesson.name}.ipynb")
        measure([nbgrader, "generate_assignment", "ps"], folder)
        notebook = nbformat.read(folder / "release/ps" / f"{lesson.name}.ipynb", as_version=4)
    graded = [cell for cell in notebook.cells if "nbgrader" in cell.metadata]
    for cell in graded[1::2]:
        cell.source = cell.source.partition("\n")[0]  # As students get it, with the tests hidden.
    for number, answers in enumerate(answer_sets(lesson, count)):
        for cell, answer in zip(graded[::2], answers, strict=True):
            cell.source = answer
        (folder / f"submitted/s{number:04}/ps").mkdir(parents=True)
        nbformat.write(notebook, folder / f"submitted/s{number:04}/ps" / f"{lesson.name}.ipynb")


def scores(path: Path, student: str) -> dict[str, float]:
    with path.open(encoding="utf-8", newline="") as file:
        return {row[student]: float(row["score"]) for row in csv.DictReader(file)}


def compare(lesson: Lesson, count: int, nbgrader: str | None, quiet: bool = False) -> None:
    say = (lambda text: None) if quiet else (lambda text: print(text, flush=True))
    with TemporaryDirectory() as name:
        folder, ours = Path(name), {}
        write_class(lesson, folder, count, nbgrader)
        say(f"{lesson.name}: {count} submissions, {os.cpu_count()} cores")
        runs = {"default": [], "one worker": ["--jobs", "1"]} if nbgrader else {"default": []}
        for label, options in runs.items():
            command = [sys.executable, "-m", "labkit", "grade", "submitted", "--out", label]
            ours[label], grader_mb = measure([*command, *options], folder)
            say(f"  labkit, {label:<11}{ours[label]}, grader {grader_mb:.0f} MB")
        if not nbgrader:
            return
        theirs, _ = measure([nbgrader, "autograde", "ps"], folder)
        say(f"  nbgrader           {theirs}")
        for label, cost in ours.items():
            say(f"  labkit, {label}: {theirs.seconds / cost.seconds:.1f} times as fast")
        measure([nbgrader, "export"], folder)
        expected = scores(folder / "grades.csv", "student_id")
        got = scores(folder / "default/grades.csv", "student")
        say(f"  the same score for {sum(got[s] == expected[s] for s in got)} of {count}")


def estimate(lesson: Lesson, count: int, nbgrader: str, sample: int) -> None:
    """nbgrader grades one at a time, so its time for a class follows from that for a few.

    labkit uses every core, so the ratio of processor time is given too.
    """
    with TemporaryDirectory() as name:
        write_class(lesson, folder := Path(name), count, nbgrader)
        ours, _ = measure(
            [sys.executable, "-m", "labkit", "grade", "submitted", "--out", "out"], folder
        )
        for student in sorted((folder / "submitted").iterdir())[sample:]:
            rmtree(student)
        few, _ = measure([nbgrader, "autograde", "ps"], folder)
        start_up, _ = measure([nbgrader, "autograde", "ps"], folder)  # Nothing is left to grade.

    def scaled(unit: str) -> float:
        fixed = getattr(start_up, unit)
        return fixed + (getattr(few, unit) - fixed) / sample * count

    print(
        f"{lesson.name:<28}labkit {ours.seconds:5.1f} s, nbgrader about {scaled('seconds'):4.0f} s: "
        f"{scaled('seconds') / ours.seconds:.0f} times as fast, "
        f"{scaled('cpu_seconds') / ours.cpu_seconds:.0f} by processor time",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--students", type=int, nargs="+", default=[100])
    parser.add_argument("--nbgrader", help="the nbgrader program; without it, only labkit runs")
    parser.add_argument("--lesson", default="02", help="its number, or all")
    parser.add_argument("--sample", type=int, help="give nbgrader only so many, and scale its time")
    arguments = parser.parse_args()
    chosen = [one for one in lessons() if arguments.lesson in ("all", one.name[:2])]
    compare(chosen[0], 1, arguments.nbgrader, quiet=True)
    for lesson in chosen:
        for students in arguments.students:
            if arguments.sample:
                estimate(lesson, students, arguments.nbgrader, arguments.sample)
            else:
                compare(lesson, students, arguments.nbgrader)
