"""Handing a course out, exercises of one's own, and Gradescope."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import pytest

from labkit.checking.exercise import lessons
from labkit.checking.loader import ChecksError
from tests.grading.helpers import (
    BEST_ISOLATION,
    CHECKS,
    HALF,
    HIDDEN,
    LESSON,
    RIGHT,
    labkit,
    needs_sandbox,
    read_csv,
    write,
)


def notebooks_in(folder):
    return sorted(f"{path.parent.name}/{path.name[:2]}" for path in folder.rglob("*.ipynb"))


def dangling_links(folder):
    return [
        target
        for path in folder.rglob("*.ipynb")
        for cell in json.loads(path.read_bytes())["cells"]
        if cell["cell_type"] == "markdown"
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", "".join(cell["source"]))
        if not (path.parent / target).exists()
    ]


def test_a_release_has_the_chosen_lessons_and_is_not_topped_up(tmp_path):
    assert labkit(tmp_path, "release", "class", "--lesson", "1").exit_code == 0
    assert labkit(tmp_path, "init", "class").exit_code == 0
    assert notebooks_in(tmp_path / "class") == ["exercises/01", "notebooks/00", "notebooks/01"]
    assert dangling_links(tmp_path / "class") == []


def test_a_later_release_changes_no_earlier_file_and_a_learners_copy_gets_its_links(tmp_path):
    labkit(tmp_path, "release", "class", "--lesson", "01")
    before = {path: path.read_bytes() for path in tmp_path.glob("class/[!.]*/**/*.*")}
    labkit(tmp_path, "update")
    labkit(tmp_path, "release", "class", "--lesson", "02")
    assert {path: path.read_bytes() for path in before} == before
    labkit(tmp_path, "update")
    assert "](02_agentic_loop" in next(tmp_path.glob("my-course/notebooks/01*")).read_text("utf-8")
    assert dangling_links(tmp_path / "my-course") == []


def test_no_saved_output_spoils_a_prediction(tmp_path):
    for command in (["init", "a"], ["update", "b"], ["release", "c", "--lesson", "01"]):
        labkit(tmp_path, *command)
        cells = json.loads(next(tmp_path.glob(f"{command[1]}/notebooks/01*")).read_bytes())["cells"]
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_a_release_keeps_a_file_that_it_cannot_merge(tmp_path):
    labkit(tmp_path, "release", "class", "--lesson", "01")
    (mine,) = tmp_path.glob("class/exercises/*.ipynb")
    write(mine, "edited")
    labkit(tmp_path, "release", "class", "--lesson", "02")
    assert mine.read_text("utf-8") == "edited"


def test_a_release_remembers_an_edited_course(tmp_path):
    labkit(tmp_path, "init", "mine")
    (path,) = tmp_path.glob("mine/exercises/02*")
    write(path, path.read_text("utf-8").replace("These go with", "Corrected. These go with"))
    labkit(tmp_path / "mine", "release", "../class", "--lesson", "02")
    labkit(tmp_path, "release", "class", "--lesson", "03")
    assert "Corrected." in (tmp_path / "class/exercises" / path.name).read_text("utf-8")


def test_a_release_never_lands_beside_solutions(room):
    assert "holds solutions" in labkit(room.root, "release", ".").output


def test_a_worked_starter_is_not_released(room):
    write(room.root / f"exercises/{LESSON}.ipynb", HALF)
    assert "already answers double" in labkit(room.root, "release", "class").output


def test_an_own_lesson_is_built_released_and_checked(room):
    source = """# %%
from labkit import check

# %%
def double(n):
    # BEGIN SOLUTION
    return 2 * n
    # END SOLUTION

# %%
check("double")
"""
    write(room.root / f"solutions/src/{LESSON}.py", source)
    write(room.root / "checks/hidden.py", HIDDEN)
    assert labkit(room.root, "build").exit_code == 0
    assert "2 of 2 points" in (room.root / f"solutions/{LESSON}.ipynb").read_text("utf-8")
    assert labkit(room.root, "release", "class", "--lesson", "90").exit_code == 0
    assert [path.name for path in room.root.glob("class/checks/*")] == ["lesson_90.py"]
    path = write(room.root / f"class/exercises/{LESSON}.ipynb", HALF)
    rows = json.loads(labkit(room.root.parent, "check", "--json", path).stdout)
    assert [(row["exercise"], row["score"]) for row in rows] == [("double", 2), ("shout", 0)]


def test_an_own_exercise_joins_a_shipped_lesson(room):
    first = lessons()[0]
    write(room.root / "checks/lesson_90.py", CHECKS.replace(LESSON, first.name))
    names = [one.name for one in first.exercises]
    assert [one.name for one in lessons(room.root)[0].exercises] == [*names, "double", "shout"]
    assert [one.name for one in lessons()[0].exercises] == names


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def (", "SyntaxError"),
        ("", "needs a line"),
        (CHECKS.replace("shout", "dispatch"), "already"),
    ],
    ids=range(3),
)
def test_a_broken_file_of_checks_is_named(room, text, words):
    write(room.root / "checks/lesson_90.py", text)
    with pytest.raises(ChecksError, match=f"lesson_90.py.*{words}"):
        lessons(room.root)


def unpacked_autograder(room, root):
    write(room.root / "hidden.py", HIDDEN)
    options = ["--gradescope", "--lesson", "90", "--checks", "hidden.py", *BEST_ISOLATION]
    assert labkit(room.root, "release", "a.zip", *options).exit_code == 0
    with ZipFile(room.root / "a.zip") as archive:
        assert not any("solutions" in name for name in archive.namelist())
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        archive.extractall(root / "source")
    return root


@pytest.mark.skipif(not shutil.which("bash") or os.name == "nt", reason="Gradescope runs Bash")
def test_the_gradescope_zip_writes_results(room):
    root = unpacked_autograder(room, room.root / "autograder")
    subprocess.run(["bash", "-n", root / "source/setup.sh"], check=True)

    def results_for(content):
        write(root / "submission/hw.ipynb", content)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = ["bash", "source/run_autograder"]
        subprocess.run(command, cwd=root, env=os.environ | {"PATH": path}, check=True)
        return json.loads((root / "results/results.json").read_bytes())

    results = results_for([*HALF, f"open({str(root / 'source/plan.json')!r})"])
    tests = [(one["score"], one["max_score"], one["status"]) for one in results["tests"]]
    assert (results["score"], tests) == (3, [(3, 3, "passed"), (0, 2, "failed")])
    assert results["output_format"] == "text" and "covert" not in json.dumps(results).lower()
    assert BEST_ISOLATION or "PermissionError" in results["output"]
    assert "cut short" in results_for("{")["output"]


SYSTEM_PYTHON = Path("/usr/bin/python{}.{}".format(*sys.version_info))  # Any user can read it.
WITHOUT_LANDLOCK = """
import runpy
from labkit.classroom.sandbox import launcher
launcher.why_unavailable = lambda: "no Landlock"
runpy.run_module("labkit.classroom.grading.gradescope", run_name="__main__")
"""


@needs_sandbox
def test_without_landlock_gradescope_runs_the_work_as_nobody(room):
    packages = Path(pytest.__file__).parents[1]
    is_open = all(folder.stat().st_mode & 0o001 for folder in packages.parents)
    if os.geteuid() or not (SYSTEM_PYTHON.exists() and is_open):
        pytest.skip("It needs root, and a Python and packages that other users can read.")
    with TemporaryDirectory() as name:
        (root := Path(name)).chmod(0o755)
        unpacked_autograder(room, root)
        tries = [f"open({str(root / 'source' / one)!r})" for one in ("hidden.py", "plan.json")]
        tries += [f"open({str(root / one)!r}, 'w')" for one in ("results/a", "source/labkit/a.py")]
        write(
            root / "submission/hw.ipynb",
            [*HALF, *tries, f"open({str(root / 'source/setup.sh')!r})"],
        )
        env = {"PYTHONPATH": f"{root / 'source'}:{packages}"}
        subprocess.run([SYSTEM_PYTHON, "-P", "-c", WITHOUT_LANDLOCK], cwd=root, env=env, check=True)
        results = json.loads((root / "results/results.json").read_bytes())
    assert results["score"] == 3
    assert len(re.findall(r"Code cell \d: line 1: PermissionError", results["output"])) == 4


def test_an_autograder_whose_checks_fail_the_solution_is_not_made(room):
    write(room.root / f"solutions/{LESSON}.ipynb", [RIGHT[0], HALF[1]])
    result = labkit(room.root, "release", "a.zip", "--gradescope", "--lesson", "90")
    assert "solution to shout fails" in result.output and not (room.root / "a.zip").exists()


def test_the_examples_in_the_guide_work(tmp_path):
    guide = (Path(__file__).parents[2] / "docs/checks.md").read_text("utf-8")
    for name, code in re.findall(r"```py\n# (\S+)\n(.*?)```", guide, re.DOTALL):
        write(tmp_path / name, code)
    assert labkit(tmp_path, "build").exit_code == 0
    shutil.copytree(tmp_path / "exercises", tmp_path / "in/blank")
    write(tmp_path / "in/near/a.ipynb", ["def shorten(t, n): return t[:n] + '...' * (len(t) >= n)"])
    labkit(tmp_path, "grade", "in", "--out", "out", "--checks", "hidden.py", *BEST_ISOLATION)
    scores = [(row["score"], row["max_score"]) for row in read_csv(tmp_path / "out/grades.csv")]
    assert scores == [("0", "3"), ("2", "3")]
