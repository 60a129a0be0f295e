"""An instructor's commands."""

import math
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from labkit.cli.errors import explained, fail, plain, say
from labkit.cli.options import Checks, Course, Lessons, NoIsolation, named_course

if TYPE_CHECKING:
    from labkit.classroom.grading.publish import Results
    from labkit.classroom.grading.store import Store

app = typer.Typer()

T = TypeVar("T")


@app.command()
def grade(
    hand_in: Annotated[
        Path, typer.Argument(metavar="HAND_IN", help="A folder per student, or an LMS's zip.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the results. One per assignment.")],
    lessons: Lessons = None,
    checks: Checks = None,
    course: Course = None,
    late_penalty: Annotated[
        float | None, typer.Option(min=0, max=100, help="Percent taken off late work.")
    ] = None,
    canvas: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A gradebook to fill in.")
    ] = None,
    moodle: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A worksheet to fill in.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The column of that file to fill.")] = None,
    late: Annotated[bool | None, typer.Option(help="All new work in HAND_IN is late.")] = None,
    same: Annotated[
        list[str] | None, typer.Option(metavar="A=B", help="These two names are one person.")
    ] = None,
    apart: Annotated[
        list[str] | None, typer.Option(metavar="A=B", help="These two names are two people.")
    ] = None,
    regrade: Annotated[
        list[str] | None, typer.Option(metavar="STUDENT", help='Run their work again, or "all".')
    ] = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="OPTION", help="Drop an option, such as checks.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Students at once.")] = None,
    no_isolation: NoIsolation = False,
) -> None:
    """Grade a class. DIR remembers the options, and running this again does only what is left.

    To read and mark the work, run: labkit review DIR
    """
    from labkit.classroom.grading.run import grade_class
    from labkit.classroom.grading.store import GRADER_ERROR, Options, opened
    from labkit.classroom.sandbox.launcher import why_unavailable

    if not no_isolation and (reason := why_unavailable()):
        fail(
            f"cannot isolate students' code here: {reason}. You can:\n"
            "  - grade on Linux 5.13 or later, with Landlock on and libseccomp installed\n"
            "    (a virtual machine or a container will do, if its kernel has Landlock);\n"
            "  - grade on Gradescope: labkit release autograder.zip --gradescope --lesson NAME;\n"
            "  - add --no-isolation, if you trust this work to run with your files and network."
        )
    if math.isnan(late_penalty or 0):
        fail("--late-penalty must be a number from 0 to 100.")
    with explained(), opened(out) as store:
        remembered = store.run.options.model_dump()
        for name in forget or []:
            key = {"lesson": "lessons"}.get(name, name.replace("-", "_"))
            if remembered.pop(key, ...) is ...:
                fail(f"cannot forget {name!r}. Give an option's name, such as: --forget checks")
        paths = {"checks": checks, "canvas": canvas, "moodle": moodle}
        paths["course"] = named_course(course or remembered.get("course"))
        given: dict[str, object] = {
            "lessons": lessons,
            "late_penalty": late_penalty,
            "column": column,
        }
        given |= {name: path.resolve() for name, path in paths.items() if path}
        options = Options.model_validate(
            remembered | {k: v for k, v in given.items() if v is not None}
        )
        for name in paths:
            if (path := getattr(options, name)) and not path.exists():
                fail(f"{path} is gone. Give --{name} again, or drop it with --forget {name}.")
        store.run.options = options
        grade_class(
            hand_in,
            store,
            isolated=not no_isolation,
            # A worker often waits. In the sandbox, workers share memory, so spare ones cost little.
            jobs=jobs or _cores() * (1 if no_isolation else 3),
            late=late,
            regrade=regrade or [],
            track=_track,
        )
        done = _publish(store, dict.fromkeys(same or [], True) | dict.fromkeys(apart or [], False))
    rows = done.all_rows
    statuses = Counter(row.status for row in rows)
    typer.echo(f"Notebooks: {', '.join(f'{n} {status}' for status, n in statuses.most_common())}.")
    if statuses["unknown notebook"] and not options.course:
        say("If the unknown ones are on a lesson of your own, run this again with --course FOLDER.")
    typer.echo(f"Isolation: {store.run.isolation}.")
    for one, other in done.book.people.questions:
        pair = f'"{one.who.name}={other.who.name}"'
        say(f"Is {one.name} the same person as {other.name}? Add --same {pair} or --apart {pair}.")
    for line in [*(f"Changed: {one}" for one in done.changes), *done.notices]:
        say(line)
    if flagged := len({row.person for row in rows if row.needs_attention}) + len(done.absent):
        typer.echo(f"Students who need your attention: {flagged}.")
    say(
        f"The grades are in {out / 'grades.csv'}. Open {out / 'report.html'}, or run: labkit review {out}"
    )
    if faults := [row.note for row in rows if row.status == GRADER_ERROR]:
        fail(f"{len(faults)} got no score, through no fault of the student's. {faults[0]}")
    if done.which_lessons and done.book.sheets:
        fail("the LMS's file is not filled in until you say which lessons count, with --lesson.")


def _publish(store: "Store", answers: dict[str, bool]) -> "Results":
    from labkit.classroom.grading.gradebook import Gradebook, settle
    from labkit.classroom.grading.publish import Results

    for pair, is_same in answers.items():
        if pair.count("=") != 1:
            fail(f"write two names with = between them, not {pair!r}.")
        first, second = map(str.strip, pair.split("="))
        settle(store, first, second, is_same)
    book = Gradebook(store)
    while sys.stdin.isatty() and book.people.questions:
        one, other = book.people.questions[0]
        is_same = typer.confirm(plain(f"Is {one.name} the same person as {other.name}?"), None)
        settle(store, one.who.name, other.who.name, is_same)
        book = Gradebook(store)
    results = Results(book)
    results.publish()
    return results


@app.command()
def review(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The results folder that `labkit grade` wrote.")
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Read, compare and mark the work in your browser. Marks are saved in DIR/marks.csv."""
    from labkit.classroom.review.app import serve

    with explained():
        serve(folder, port, browser, lambda url: typer.echo(f"Open {url}\nPress Ctrl-C to stop."))


@app.command()
def sample(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    lesson: Annotated[str, typer.Option(metavar="NAME", help="The lesson they hand in.")] = "02",
) -> None:
    """Write a small made-up class, to try `labkit grade` on."""
    from labkit.checking.course import lesson_named
    from labkit.checking.exercise import lessons
    from labkit.classroom.grading.sample import make_sample

    with explained():
        known = {one.name: one for one in lessons()}
        size = make_sample(folder, known[lesson_named(lesson, known)])
    typer.echo(f"Wrote {size} made-up students. Their notebooks hold solutions. Now try:")
    typer.echo(f"labkit grade {folder / 'submissions.zip'} --out {folder / 'results'}")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _track(items: Iterable[T], count: int) -> Iterator[T]:
    from rich.console import Console
    from rich.progress import track

    if sys.stderr.isatty():
        yield from track(items, "Grading", count, console=Console(stderr=True))
        return
    for number, item in enumerate(items, start=1):  # A log gets a line for each tenth.
        yield item
        if number * 10 // count > (number - 1) * 10 // count:
            typer.echo(f"Graded {number} of the {count} students with work to run.", err=True)
