"""The commands and pages of a term, at a usual size and at ten times that."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import nbformat
from starlette.testclient import TestClient

from benchmarks.grading import write_class
from benchmarks.timing import medians, report
from labkit.checking.exercise import lessons
from labkit.classroom.review.app import review_app
from labkit.classroom.review.desk import Desk
from labkit.learner.refresh import given_copy
from labkit.local.catalog import chosen
from tests.capstone.service import started


def labkit(folder, *arguments):
    began = time.perf_counter()
    command = [sys.executable, "-m", "labkit", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def learner(folder, scale):
    """A finished course. The scale multiplies each notebook's cells, by adding notes."""
    labkit(folder, "init", ".")
    for path in folder.glob("solutions/*.ipynb"):
        notebook = nbformat.read(path, 4)
        for cell in notebook.cells:  # By their ids, `update` would take the answers for its own.
            cell.id += "-typed" * (cell.cell_type == "code")
        notes = range((scale - 1) * len(notebook.cells))
        notebook.cells += [nbformat.v4.new_code_cell(f"note_{n} = {n}") for n in notes]
        nbformat.write(notebook, folder / "exercises" / path.name)
        older = nbformat.read(given := given_copy(folder, f"exercises/{path.name}"), 4)
        older.cells[0].source = "An older title, so that `update` has something to merge."
        nbformat.write(older, given)
    for command in ("update", "check"):
        yield f"labkit {command}, the whole course", labkit(folder, command)


def instructor(folder, scale):
    write_class(lessons()[1], folder, 30 * scale, None)
    grade = partial(labkit, folder, "grade", "submitted", "--out", "out")
    yield "labkit grade, 30 students", grade()
    yield "the same, with nothing new", grade()
    web = TestClient(review_app(Desk(folder / "out"), "token"))
    pages = {"class": "", "student": "student?name=s0001"}
    for name, page in pages.items():
        yield (
            f"review, the {name} page",
            *medians(lambda p=page: web.get(f"/token/{p}").raise_for_status(), rounds=3),
        )


def customer(folder, scale):
    began = time.perf_counter()
    with started(folder) as link:
        yield "labkit shop, until it listens", time.perf_counter() - began
        base, token = link.split("/#token=")
        with httpx2.Client(base_url=base, headers={"Authorization": f"Bearer {token}"}) as web:
            say = partial(web.post, "/chat", json={"message": "Where is order 1042? " * scale})
            yield "a chat message", *medians(lambda: say().raise_for_status(), rounds=3)


def main():
    with TemporaryDirectory() as folder:
        labkit(folder, "model", chosen())  # A download's time is the network's.
        seconds = labkit(folder, "model", chosen())
        report("labkit model, once it is downloaded", seconds, seconds)
    for role in (learner, instructor, customer):
        with TemporaryDirectory() as one, TemporaryDirectory() as other:
            usual, large = dict(role(Path(one), 1)), dict(role(Path(other), 10))
        for name, seconds in usual.items():
            report(name, seconds, seconds)
            report("  ten times the size", large[name], seconds)
