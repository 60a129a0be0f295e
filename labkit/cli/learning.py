"""A learner's commands."""

import json
from pathlib import Path
from typing import Annotated

import typer

from labkit.cli.errors import explained, fail, say

app = typer.Typer()


@app.command()
def lab(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Your work folder. Default: my-course")
    ] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8888, or the next free one.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the start page in your browser.")] = True,
) -> None:
    """Make your work folder, or bring it up to date, and open it in JupyterLab."""
    from labkit.learner.lab import launch

    folder = _update(folder, None, fetch=False)
    launch(folder, [*([f"--port={port}"] if port else []), *([] if browser else ["--no-browser"])])


@app.command()
def update(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Your work folder. Default: my-course")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help="A class release. It is remembered."),
    ] = None,
) -> None:
    """Bring in new and corrected lessons. Your answers and the cells that you added stay."""
    _update(folder, source, fetch=True)


def _update(folder: Path | None, source: Path | None, fetch: bool) -> Path:
    from labkit.learner.update import update
    from labkit.learner.work_folder import release_for, work_folder

    with explained():
        if folder is None:
            folder = work_folder(for_writing=True)
            source = source or release_for(folder)
        done = update(folder, source, fetch=fetch)
    if source:
        say(f"Following the class release in {source}.")
    say(f"The course is in {folder}: {len(done.added)} files added, {len(done.updated)} updated.")
    for line in done.lines():
        say(line)
    return folder


@app.command()
def init(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Default: my-course")
    ] = None,
) -> None:
    """Copy the course to DIR. Files that are already there stay as they are."""
    from labkit.learner.work_folder import WORK_FOLDER, copy_course

    folder = folder or WORK_FOLDER
    try:
        added, kept = copy_course(folder)
    except OSError as error:
        fail(f"cannot write the course to {folder}: {error.strerror}")
    typer.echo(f"The course is in {folder}: {added} files added, {kept} left as they were.")


@app.command()
def check(
    notebooks: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[NOTEBOOK...]", help="Numbers such as 01, files or folders. Default: all."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of scores.")] = False,
    feedback: Annotated[bool, typer.Option(help="Explain each failed check.")] = False,
) -> None:
    """Run your saved exercise notebooks and show how far you are."""
    from labkit.learner.progress import check_files, progress_text, score_rows
    from labkit.learner.work_folder import work_folder

    with explained():
        is_named = notebooks and all(one.exists() for one in notebooks)
        mine = Path() if is_named else work_folder() / "exercises"
    paths = [path for given in notebooks or [mine] for path in _notebooks(given, mine)]
    if not paths or not (notebooks or paths[0].exists()):
        fail("found no notebooks. Name some, or run this in your course folder.")
    checked, problems = check_files(paths)
    typer.echo(
        json.dumps(score_rows(checked), indent=2) if as_json else progress_text(checked, feedback)
    )
    if problems:
        fail("\nlabkit: ".join(problems))


def _notebooks(given: Path, mine: Path) -> list[Path]:
    from labkit._support.files import InputError
    from labkit.checking.course import lesson_named

    if given.is_dir():
        return sorted(given.glob("*.ipynb")) or sorted(given.glob("exercises/*.ipynb"))
    names = sorted(path.stem for path in mine.glob("*.ipynb"))
    if given.exists() or not names:
        return [given]
    try:
        return [mine / f"{lesson_named(str(given), names)}.ipynb"]
    except InputError as error:
        if given.suffix:  # A file that is not there. The rest are still checked.
            return [given]
        fail(str(error))


@app.command()
def doctor() -> None:
    """Check the install, kernel, keys, model ids and sandbox, and say how to fix each."""
    from labkit.cli.doctor import examine
    from labkit.learner.work_folder import notebook_settings

    with notebook_settings():
        findings = list(examine())
    for finding in findings:
        typer.echo(f"{'FIX' if finding.advice else 'ok':<4} {finding.topic:<10} {finding.text}")
        if finding.advice:
            typer.echo(f"{'':<15} {finding.advice}")
    raise typer.Exit(1 if any(finding.advice for finding in findings) else 0)
