"""`labkit mutate`, on an instructor's own exercise and on a sample of the course's."""

import pytest
from typer.testing import CliRunner

from labkit.classroom.mutation.mutants import mutants
from labkit.cli import app
from tests.course import ROOT

SOLUTION = """# %%
from labkit import check

# %%
def fits(size, limit=9):
    # BEGIN SOLUTION
    return size <= limit
    # END SOLUTION

# %%
check("fits")
"""
CHECKS = '''
from labkit.checking import Lesson, expect

lesson = Lesson("30_sizes")


@lesson.exercise(hints=[], takeaway="")
def fits(answer, size):
    return answer(size, 5)


@fits.essential
def compares(case):
    """It compares.

    That is its job.
    """
    for size in SIZES:
        expect(case.observe("", size=size), size <= 5)
'''
SURVIVOR = "return size <= limit -> return size < limit"


@pytest.fixture
def mutate(tmp_path, monkeypatch):
    def run(sizes, listed=None, solution=SOLUTION):
        files = {
            "solutions/src/30_sizes.py": solution,
            "checks/lesson_30.py": CHECKS.replace("SIZES", sizes),
        }
        if listed:
            files["solutions/src/equivalent/30_sizes.toml"] = listed
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8-sig")
        return CliRunner().invoke(app, ["mutate", "30"])

    monkeypatch.chdir(tmp_path)
    return run


def test_a_survivor_is_named_until_it_has_a_case_or_a_reason(mutate):
    loose = mutate("(1, 8)")
    assert loose.exit_code == 1 and f"survived, in fits: {SURVIVOR}" in loose.stdout
    assert mutate("(1, 5, 8)").exit_code == 0
    listed = f'[[fits]]\nwhy = "No size is exactly the limit."\nchanges = ["{SURVIVOR}"]'
    assert mutate("(1, 8)", listed).exit_code == 0
    assert "listed, but caught" in mutate("(1, 5, 8)", listed).stdout


def test_a_solution_that_fails_or_a_broken_list_is_an_error(mutate):
    assert "fails its check compares" in mutate("(1,)", solution=SOLUTION.replace("<=", ">")).stderr
    assert "30_sizes.toml" in mutate("(1,)", listed="[[fits]]\nchanges = ['a']").stderr


def test_only_a_learners_own_code_is_mutated():
    source = 'def f(n=1):\n    if n > 2:\n        print("Too many here")\n'
    changes = {one.new for one in mutants(source, {"def f(n=1):"})}
    assert changes == {"if n >= 2:", "if n > 3:", "if False:", "pass", "print(None)"}


def test_the_courses_checks_catch_a_sample_of_mutants(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = CliRunner().invoke(app, ["mutate", "--sample", "5", "--seed", "ci"])
    assert result.exit_code == 0, result.output
    assert result.stdout.count("0 survived") == len(list(ROOT.glob("solutions/src/*.py")))
