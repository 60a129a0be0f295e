"""Run a lesson's cells in a real kernel, in any order and as often as a test likes."""

import os
import re
from contextlib import contextmanager

import pytest
from nbclient import NotebookClient
from nbformat import v4

from labkit.classroom.sources import targets
from tests.course import ROOT

LESSONS = [target for target in targets(ROOT) if target.kind == "lesson"]
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda one: one.source.stem)


def code_cells(lesson):
    return [cell for cell in lesson.notebook().cells if cell.cell_type == "code"]


@contextmanager
def kernel(seconds=120, **settings):
    """A function that runs a cell and returns the text of its outputs. An error fails the test."""
    client = NotebookClient(v4.new_notebook(), timeout=seconds, coalesce_streams=True)

    def run(source):
        client.nb.cells = [cell := v4.new_code_cell(source)]
        client.execute_cell(cell, 0)
        texts = (one.get("text") or one["data"].get("text/plain", "") for one in cell.outputs)
        return "\n".join(texts)

    with client.setup_kernel(cwd=ROOT / "notebooks", env=os.environ | settings):
        run(f"import sys; sys.path.append({str(ROOT)!r})")
        yield run


def without_ids(text):
    """A mock that lives on numbers its calls and replies further."""
    return re.sub(r"\b(toolu|call|msg|resp|fc|rs|chatcmpl|req)([_-])\w+", r"\1\2", text)
