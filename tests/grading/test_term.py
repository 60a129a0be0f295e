"""Three weeks of a class, and a learner's folder through its updates."""

import json
import random
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest

from labkit.checking.course import shipped
from labkit.learner import lab
from labkit.learner.merge import cell_id, merged
from tests.grading.helpers import CHECKS, DOUBLE, LESSON, SHOUT, labkit, write

FORMAT_1 = Path(__file__).with_name("format_1")
EXERCISE = f"exercises/{LESSON}.ipynb"


def built(*texts):
    """A notebook as `labkit build` makes it. Text that starts with # is Markdown."""
    kinds = {True: nbformat.v4.new_markdown_cell, False: nbformat.v4.new_code_cell}
    return nbformat.v4.new_notebook(cells=[kinds[t[0] == "#"](t, id=cell_id(t)) for t in texts])


def starter(task="## Shout", parameter="x"):
    blank = "def {}({}):\n    raise NotImplementedError"
    first = ["## Double", blank.format("double", "x"), 'check("double")']
    return json.dumps(built(*first, task, blank.format("shout", parameter), 'check("shout")'))


def answer(path, name, source, note="mine = 1"):
    """Edit a cell and add one below it, as Jupyter would."""
    notebook = nbformat.read(path, 4)
    at = next(n for n, cell in enumerate(notebook.cells) if cell.source.startswith(f"def {name}("))
    notebook.cells[at].source = source
    notebook.cells.insert(at + 1, nbformat.v4.new_code_cell(note))
    nbformat.write(notebook, path)


def sources(path):
    nbformat.validate(notebook := nbformat.read(path, 4))
    return [cell.source for cell in notebook.cells]


def git(folder, *words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *who, *map(str, words)], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("route", ["copy", "git pull", "work in the clone"])
def test_three_weeks_lose_no_answer_and_no_point(room, route):
    if route != "copy" and not shutil.which("git"):
        pytest.skip("It needs git.")
    repo, home = room.root / "class-repo", room.root / "home"
    folder = "class-repo" if route == "work in the clone" else "my-course"
    mine = home / folder / EXERCISE
    home.mkdir()

    def release(lesson):
        assert labkit(room.root, "release", repo, "--lesson", lesson).exit_code == 0
        if route == "copy":
            shutil.copytree(repo, home / "class-repo", dirs_exist_ok=True)
        else:
            for command in (["init"], ["add", "-A"], ["commit", "-m", "Release"]):
                git(repo, *command)
            if not (home / "class-repo").exists():
                git(home, "clone", repo)
            elif route == "git pull":
                git(home / "class-repo", "pull")
        done = labkit(home, "update", *[folder] * (route == "work in the clone"))
        assert done.exit_code == 0, done.output
        return done.output

    def hand_in(*options):
        shutil.copytree(mine.parent, room.root / "in/ada", dirs_exist_ok=True)
        return room.grade("--lesson", 90, "--late-penalty", 25, *options)["ada"]

    write(room.root / EXERCISE, starter())
    release(90)
    answer(mine, "double", DOUBLE)
    answer(mine, "shout", "def shout(x):\n    return x.upper() or None")
    assert hand_in() == "3"

    write(room.root / EXERCISE, starter("## Shout, and leave empty text empty", "text"))
    write(room.root / "checks/lesson_90.py", CHECKS.replace("Forms have", "Many forms have"))
    assert "these exercises have changed: shout." in release("01")
    cells = sources(mine)
    assert cells[:5] == [
        "## Double",
        DOUBLE,
        "mine = 1",
        'check("double")',
        "## Shout, and leave empty text empty",
    ]
    assert "or None" in cells[5] and "def shout(text)" in cells[6] and cells[7] == "mine = 1"
    assert "Many forms" in (home / folder / "checks/lesson_90.py").read_text("utf-8")
    assert len(list(home.glob(f"{folder}/.labkit/backups/*/{EXERCISE}"))) == 1
    assert json.loads(labkit(home, "check", "90", "--json").stdout)[1]["score"] == 1

    write(room.out / "marks.csv", "student,exercise,score\nada,shout,1.5\n")
    answer(mine, "shout", SHOUT)
    assert hand_in("--late") == "3.5"  # Better than 4, less a quarter.
    before = mine.read_bytes()
    assert "changed" not in release("02") and mine.read_bytes() == before
    assert hand_in("--regrade", "all") == "3.5"
    write(room.out / "marks.csv", "student,exercise,score,late\nada,shout,1.5,\nada,,,no\n")
    assert hand_in() == "4"


def test_the_notice_of_a_changed_cell_outlasts_the_next_update():
    versions = [
        json.loads(starter(*how)) for how in ([], ["## Shout", "text"], ["## Louder", "text"])
    ]
    mine = json.loads(starter().replace("def shout(x):", "def shout(x):  # Mine"))
    for given, new in pairwise(versions):
        mine, _ = merged(mine, given, new)
    assert sum("def shout(text)" in "".join(cell["source"]) for cell in mine["cells"]) == 1


def test_a_release_into_a_folder_with_work_brings_the_correction(room):
    write(room.root / EXERCISE, starter())
    labkit(room.root, "release", "class", "--lesson", 90)
    answer(room.root / "class" / EXERCISE, "double", DOUBLE)
    write(room.root / EXERCISE, starter("## Corrected"))
    labkit(room.root.parent, "release", room.root / "class", "--lesson", "01")
    assert {DOUBLE, "## Corrected"} <= set(sources(room.root / "class" / EXERCISE))


def test_lab_restores_a_deleted_notebook_of_a_release(tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "launch", lambda *arguments: None)
    labkit(tmp_path, "release", "class", "--lesson", "01")
    shutil.rmtree(tmp_path / "class/.labkit")  # Git does not carry it.
    (path,) = tmp_path.glob("class/exercises/*")
    before = path.read_bytes()
    for _ in range(2):
        path.unlink()
        labkit(tmp_path, "lab", "class")
        assert path.read_bytes() == before
    assert "class/exercises/01" in labkit(tmp_path, "check").output


def test_an_update_leaves_a_notebook_that_an_author_builds_there(tmp_path):
    write(tmp_path / "solutions/src/02_agentic_loop.py", "# %%")
    path = write(tmp_path / "exercises/02_agentic_loop.ipynb", starter())
    labkit(tmp_path, "update", ".")
    assert path.read_text("utf-8") == starter()


def test_a_folder_that_was_made_before_the_release_follows_it(room):
    home = room.root / "home"
    home.mkdir()
    labkit(home, "init")
    path = next(home.glob("my-course/exercises/02*"))
    answer(path, "next_move", mine := "def next_move(r): return 1")
    labkit(room.root, "release", home / "class-repo", "--lesson", "90")
    assert "Following the class release in class-repo" in labkit(home, "update").output
    assert (home / "my-course" / EXERCISE).exists() and mine in sources(path)
    assert "0 files added, 0 updated" in labkit(home, "update").output


def test_work_in_two_folders_is_a_question(tmp_path):
    labkit(tmp_path, "init")
    labkit(tmp_path, "release", "class", "--lesson", "02")
    answer(next(tmp_path.glob("class/exercises/*")), "next_move", "def next_move(r): return 1")
    assert "my-course or class" in labkit(tmp_path, "check").output


@pytest.mark.parametrize("kind", ["learner", "release"])
def test_lab_updates_a_folder_of_format_1_and_keeps_its_work(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(lab, "launch", lambda *arguments: None)
    shutil.copytree(FORMAT_1 / kind, tmp_path / "old")
    (path,) = tmp_path.glob("old/exercises/*")
    answer(path, "fit_rows", mine := "def fit_rows(rows, fields, most): return 'mine'")
    said = labkit(tmp_path, "lab", "old").output
    assert "trim_to_budget" in said.partition("these exercises have changed: ")[2].splitlines()[0]
    cells, today = sources(path), sources(shipped() / "exercises" / path.name)
    assert [one for one in cells if one not in today and "Next:" not in one] == [mine, "mine = 1"]
    assert len(cells) == len(today) + 1
    assert (tmp_path / "old/solutions").exists() == (kind == "learner")
    assert "0 files added, 0 updated" in labkit(tmp_path, "lab", "old").output


@pytest.mark.parametrize("seed", range(40))
def test_no_merge_loses_or_repeats_what_a_learner_wrote(seed):
    dice = random.Random(seed)
    texts = [dice.choice(["# Text {}", "def f{}(): pass", "x{} = 1"]).format(n) for n in range(9)]
    given, mine = built(*texts), built(*dice.sample(texts, 7))
    new = built(*(text + " " * 2 + "# New" if dice.random() < 0.4 else text for text in texts[1:]))
    for cell in dice.sample(mine.cells, 3):
        cell.source += f"\n# Mine {dice.random()}"
    mine.cells.insert(dice.randrange(7), nbformat.v4.new_code_cell(f"{texts[3]}\n# Mine too"))
    result, _ = merged(mine, dice.choice([given, None]), new)
    nbformat.validate(result)
    written = [
        sorted(c["source"] for c in one["cells"] if "Mine" in c["source"]) for one in (mine, result)
    ]
    assert written[0] == written[1]
    assert not ({c["source"] for c in result["cells"]} & set(texts)) - {c.source for c in new.cells}
