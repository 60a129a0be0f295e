"""The notebooks as a whole: fresh from their sources, linked up, and with fair questions."""

import json
import re
from collections import Counter

import jupytext
import nbformat
import pytest
from typer.testing import CliRunner

from labkit.checking.exercise import lessons
from labkit.classroom import quiz
from labkit.classroom.sources import targets
from labkit.cli import app
from tests.course import ROOT

each_notebook = pytest.mark.parametrize(
    "target", list(targets(ROOT)), ids=lambda target: f"{target.kind}-{target.source.stem}"
)


@each_notebook
def test_a_notebook_has_the_cells_of_its_source(target):
    """nbval compares the outputs."""
    built, fresh = nbformat.read(target.path, 4).cells, target.notebook().cells
    assert [(c.id, c.source) for c in built] == [(c.id, c.source) for c in fresh], (
        "run labkit build"
    )
    assert "labkit.setup(" in next(cell.source for cell in built if cell.cell_type == "code")
    outputs = json.dumps([cell.get("outputs") for cell in built])
    assert not re.search(
        r"No error this time|/tmp/|site-packages|labkit-shop-| at 0x|\"stderr\"", outputs
    )


def broken_links(path):
    text = path.read_text("utf-8")
    if path.suffix == ".ipynb":
        text = "\n".join(
            c.source for c in nbformat.reads(text, 4).cells if c.cell_type == "markdown"
        )
    links = re.findall(
        r"\]\((?!https?:)([^)#\s]+)", re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S)
    )
    return [link for link in links if not (path.parent / link).exists()]


@pytest.mark.parametrize(
    "path",
    [*(t.path for t in targets(ROOT)), ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))],
    ids=lambda path: path.relative_to(ROOT).as_posix(),
)
def test_links_lead_somewhere(path):
    assert broken_links(path) == []


def test_a_learners_copy_has_working_links_and_no_outputs(tmp_path):
    assert CliRunner().invoke(app, ["init", str(tmp_path)]).exit_code == 0
    assert [link for path in tmp_path.glob("*/*.ipynb") for link in broken_links(path)] == []
    lessons = [nbformat.read(path, 4) for path in tmp_path.glob("notebooks/*.ipynb")]
    assert lessons and not any(cell.get("outputs") for one in lessons for cell in one.cells)


def test_a_quiz_cannot_be_guessed_from_length_or_place():
    places, shortest = Counter(), 0
    for source in ROOT.glob("notebooks/src/*.py"):
        for cell in jupytext.read(source).cells:
            if "quiz" in cell.metadata.get("tags", []):
                question, options = quiz.parse(cell.source)
                assert not max(options, key=lambda option: len(option.text)).right, question
                places[[option.right for option in options].index(True)] += 1
                shortest += min(options, key=lambda option: len(option.text)).right
    assert max(*places.values(), shortest) < places.total() * 0.6


@pytest.mark.parametrize(
    ("folder", "status"), [("solutions", "passed"), ("exercises", "not started")]
)
def test_labkit_check_gives_solutions_full_marks_and_starters_none(folder, status):
    """An untouched starter is known by its text. tests/grading runs each one, to show that is right."""
    rows = json.loads(CliRunner().invoke(app, ["check", "--json", str(ROOT / folder)]).stdout)
    assert [row["exercise"] for row in rows] == [e.name for one in lessons() for e in one.exercises]
    for row in rows:
        assert (row["status"], row["score"]) == (status, row["max_score"] * (status == "passed")), (
            row
        )
