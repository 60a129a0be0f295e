"""One loader reads labkit's checks and an instructor's, and a grade follows every change to them."""

import json
import os
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

from labkit.checking.course import shipped
from labkit.checking.exercise import lessons
from tests.grading.helpers import BEST_ISOLATION, CHECKS, RIGHT, labkit, read_csv, write

SHARING = "from .shared.numbers import FACTOR\n" + CHECKS.replace("2 * n", "FACTOR * n")


def edit_unnoticed(path, old, new):
    """With the same size and time of change, which is all that Python's own cache looks at."""
    before = path.stat()
    write(path, path.read_text("utf-8").replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_grade_is_redone_when_a_shared_file_of_checks_changes(room):
    write(room.root / "checks/lesson_90.py", SHARING)
    numbers = write(room.root / "checks/shared/numbers.py", "FACTOR = 2")
    room.hand_in({"ada/a.ipynb": RIGHT})
    assert room.grade() == {"ada": "4"}
    edit_unnoticed(numbers, "2", "3")
    assert "solution to double fails" in room.run().output


def test_a_grade_is_redone_when_a_shipped_check_changes(tmp_path):
    for part in ("labkit", "checks", "exercises", "solutions"):
        shutil.copytree(shipped() / part, tmp_path / "clone" / part)
    write(tmp_path / "in/ada/a.ipynb", (shipped() / "solutions/11_failures.ipynb").read_bytes())

    def grade():
        command = [sys.executable, "-m", "labkit", "grade", "../in", "--out", "../out"]
        subprocess.run([*command, *BEST_ISOLATION], cwd=tmp_path / "clone", check=True)
        return int(read_csv(tmp_path / "out/grades.csv")[0]["score"])

    before, checks = grade(), tmp_path / "clone/checks/lesson_11.py"
    more = '\n@lesson.exercises[0].check\ndef more(case):\n    """More.\n\n    Why."""\n'
    write(checks, checks.read_text("utf-8") + more)
    assert grade() == before + 1


def test_a_release_has_the_checks_of_its_lessons_and_no_others(room):
    write(room.root / "checks/lesson_90.py", SHARING)
    for name in ("shared/numbers.py", "next_week.py", "secret/answers.py"):
        write(room.root / "checks" / name, "FACTOR = 2")
    labkit(room.root, "release", "class", "--lesson", "90", "--lesson", "19")
    released = {path.name for path in room.root.glob("class/checks/*")}
    assert released == {"lesson_19.py", "clinic", "lesson_90.py", "shared"}
    solution = shutil.copy(
        shipped() / "solutions/19_bug_clinic.ipynb", room.root / "class/exercises"
    )
    rows = json.loads(labkit(room.root / "class", "check", "--json", solution).stdout)
    assert {row["status"] for row in rows} == {"passed"}


def test_a_course_folder_can_correct_a_shipped_exercise(room):
    write(room.root / "checks/lesson_90.py", CHECKS.replace("90_own", "02_agentic_loop"))
    write(room.root / "checks/lesson_02.py", (shipped() / "checks/lesson_02.py").read_bytes())
    edit_unnoticed(room.root / "checks/lesson_02.py", 'takeaway="', 'takeaway="Corrected. ')
    ours, theirs = lessons(shipped())[1].exercises, lessons(room.root)[1].exercises
    assert [one.name for one in theirs] == [*(one.name for one in ours), "double", "shout"]
    assert theirs[0].takeaway == f"Corrected. {ours[0].takeaway}"


def test_an_autograder_has_the_shipped_checks_and_no_solution(tmp_path):
    labkit(tmp_path, "release", "a.zip", "--gradescope", "--lesson", "20", *BEST_ISOLATION)
    with ZipFile(tmp_path / "a.zip") as archive:
        assert not any("solutions" in name for name in archive.namelist())
        archive.extractall(tmp_path / "source")
    write(tmp_path / "submission/a.ipynb", (shipped() / "solutions/20_arena.ipynb").read_bytes())
    command = [sys.executable, "-P", "-m", "labkit.classroom.grading.gradescope"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "source")}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    assert results["score"] == sum(test["max_score"] for test in results["tests"]) > 0
    assert "Error" not in results["output"]


@pytest.mark.parametrize("part", ["checks", "notebooks", "solutions"])
def test_course_content_imports_nothing_private(part):
    """Learners and classes keep copies of it, which must still run after an upgrade."""
    sources = list((shipped() / part).rglob("*.py"))
    assert sources and [p for p in sources if "labkit._support" in p.read_text("utf-8")] == []


@pytest.mark.parametrize("place", [".", "exercises"])
@pytest.mark.parametrize("names", [[], ["90"]])
def test_check_finds_the_exercises_of_an_instructors_folder(room, place, names):
    assert "0 of 2 exercises passed" in labkit(room.root / place, "check", *names).output


def test_grading_from_elsewhere_says_how_to_name_the_course(room):
    elsewhere = room.root / "elsewhere"
    write(elsewhere / "in/ada/work.ipynb", RIGHT)
    grade = ["grade", "in", "--out", "out", *BEST_ISOLATION]
    assert "--course FOLDER" in labkit(elsewhere, *grade).output
    assert "1 graded" in labkit(elsewhere, *grade, "--course", room.root).output
