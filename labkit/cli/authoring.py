"""The commands for people who write lessons."""

import os
from pathlib import Path
from typing import Annotated

import typer

from labkit.cli.errors import explained, fail, say

app = typer.Typer()


@app.command()
def build(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME...]", help="Such as 01. Default: all.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; fail if stale.")] = False,
    record: Annotated[
        bool, typer.Option("--record", help="First record the replies that lessons lack.")
    ] = False,
) -> None:
    """Run the sources in notebooks/src and solutions/src, and write their notebooks."""
    from concurrent.futures import ThreadPoolExecutor

    from labkit._support.files import InputError
    from labkit.checking.course import lesson_named
    from labkit.classroom.build import build
    from labkit.classroom.build import record as record_replies
    from labkit.classroom.sources import SourceError, targets

    if not (found := list(targets(Path()))):
        fail("found nothing to build in notebooks/src or solutions/src of this folder.")
    known = sorted({target.source.stem for target in found})
    try:
        wanted = [lesson_named(name, known) for name in names or known]
    except InputError as error:
        fail(str(error))
    chosen = [target for target in found if target.source.stem in wanted]
    try:
        for target in (
            chosen if record and not check else []
        ):  # One at a time: the model needs every core.
            record_replies(target)
    except SourceError as error:
        fail(str(error))
    problems = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for target, job in [(t, pool.submit(build, t, write=not check)) for t in chosen]:
            try:
                stale = job.result()
            except SourceError as error:
                problems.append(str(error))
                continue
            if stale and check:
                problems.append(f"{target.path} is stale. Run: labkit build")
            elif stale:
                typer.echo(f"wrote {target.path}")
    if problems:
        fail("\nlabkit: ".join(problems))
    typer.echo(f"{len(chosen)} notebooks are up to date.")


@app.command()
def mutate(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME...]", help="Such as 01. Default: all.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Try only so many, of one exercise in each lesson.")
    ] = None,
    seed: Annotated[str, typer.Option(help="For the sample, and for the checks.")] = "practice",
) -> None:
    """Put small bugs into the solutions in solutions/src, and list those that no check notices."""
    from labkit._support.extras import install_extra
    from labkit.checking.course import lesson_named
    from labkit.checking.exercise import lessons

    written = {path.stem for path in Path().glob("solutions/src/*.py")}
    with explained():
        if not (known := {one.name: one for one in lessons(Path()) if one.name in written}):
            fail(
                "found no exercises that have checks and a source in solutions/src of this folder."
            )
        chosen = [known[lesson_named(name, known)] for name in names or known]
        install_extra("mutate", say)
        from labkit.classroom.mutation.report import mutate

        is_clean = True
        for tally in mutate(Path(), chosen, sample=sample, seed=seed):
            say(
                f"{tally.lesson}: {tally.caught} caught, {len(tally.survivors)} survived "
                f"({tally.rate:.1%} caught). {tally.equivalent} more are listed as equivalent."
            )
            for label, found in (
                ("survived", tally.survivors),
                ("listed, but caught", tally.refused),
                ("listed, but gone", tally.stale),
            ):
                for exercise, change in found:
                    say(f"  {label}, in {exercise}: {change}")
            is_clean &= tally.is_clean
    if not is_clean:
        fail(
            "give each survivor a case in checks/, or list it with a reason in "
            "solutions/src/equivalent/LESSON.toml. Take out entries that no longer apply."
        )
