import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from labkit.checking.saved.notebook import code_cells
from labkit.cli import app
from tests.course import ROOT
from tests.grading.helpers import BEST_ISOLATION, read_csv, write

SOURCE = """# %% [markdown] tags=["solution"]
# The explanation.

# %%
def double(n):
    # BEGIN SOLUTION
    return 2 * n
    # END SOLUTION

# %%
double(21)
"""


@pytest.fixture
def labkit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments)


def test_a_second_init_keeps_edits_and_restores_what_is_missing(labkit):
    assert labkit("init", "мой курс").exit_code == 0
    edited, deleted = sorted(Path("мой курс/exercises").iterdir())[:2]
    edited.write_text("mine", "utf-8")
    deleted.unlink()
    assert "1 files added" in labkit("init", "мой курс").output
    assert edited.read_text("utf-8") == "mine" and deleted.exists()


def test_init_copies_every_file_that_a_lesson_runs(labkit):
    labkit("init", "copy")
    servers = [path.relative_to(ROOT) for path in ROOT.glob("notebooks/servers/**/*.py")]
    assert servers and [path for path in servers if not ("copy" / path).exists()] == []


def test_check_names_a_bad_file_and_still_checks_the_rest(labkit):
    starter = (ROOT / "exercises" / "06_security_attacks.ipynb").read_bytes()
    Path("renamed (1).ipynb").write_bytes(b"\xef\xbb\xbf" + starter)
    Path("cut.ipynb").write_bytes(starter[:500])
    result = labkit("check", "--json", "cut.ipynb", "renamed (1).ipynb", "absent.ipynb")
    assert result.exit_code == 1 and len(json.loads(result.stdout)) == 6
    assert "cut.ipynb" in result.stderr and "absent.ipynb" in result.stderr


def test_check_finds_a_notebook_by_its_number_and_is_brief_about_an_untouched_one(labkit):
    labkit("init")
    first, total = labkit("check", "2").stdout.splitlines()
    assert first.startswith(str(Path("my-course/exercises/02_agentic_loop.ipynb")))
    assert total.startswith("In all: 0 of 6")


def test_check_with_no_course_in_sight_says_what_to_do(labkit):
    assert "course folder" in labkit("check").stderr


def test_build_is_repeatable_and_notices_a_stale_output(labkit):
    source = Path("solutions/src/90_double.py")
    source.parent.mkdir(parents=True)
    source.write_text(SOURCE, "utf-8")
    assert labkit("build").exit_code == labkit("build", "--check").exit_code == 0
    starter = Path("exercises/90_double.ipynb").read_text("utf-8")
    assert (
        "NotImplementedError" in starter and "2 * n" not in starter and "explanation" not in starter
    )
    solution = Path("solutions/90_double.ipynb")
    solution.write_text(solution.read_text("utf-8").replace('"42"', '"43"'), "utf-8")
    assert "90_double.ipynb is stale" in labkit("build", "--check").stderr
    source.write_text(SOURCE.replace("    # END SOLUTION\n", ""), "utf-8")
    assert "do not pair up" in labkit("build").stderr


def test_doctor_reports_a_missing_key_and_never_prints_one(labkit, monkeypatch):
    monkeypatch.setenv("LABKIT_MODE", "live")
    result = labkit("doctor")
    assert result.exit_code == 1 and "ANTHROPIC_API_KEY=<your key>" in result.output
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    result = labkit("doctor")
    assert "OPENAI_API_KEY" in result.output and "sk-private" not in result.output
    assert "FIX  keys" not in result.output and "ok   mock" in result.output


def test_doctor_beside_the_course_folder_reads_what_its_notebooks_read(labkit, monkeypatch):
    monkeypatch.delenv("LABKIT_MODE", raising=False)
    labkit("init")
    write(Path("my-course/.env"), "OPENAI_API_KEY=sk-private")
    write(Path(".env"), "ANTHROPIC_API_KEY=sk-private")
    assert "Keys found: OPENAI_API_KEY." in labkit("doctor").output


def test_the_wheel_carries_a_course_that_runs(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "/src/" in name or name.endswith(".env")]
        wheel.extractall(tmp_path / "site")
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), os.environ["PYTHONPATH"]])
    }

    def python(*arguments):
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=tmp_path, env=env, text=True
        )

    assert str(tmp_path) in python("-c", "import labkit; print(labkit.__file__)")
    python("-m", "labkit", "init", "course")
    solution = "course/solutions/20_arena.ipynb"
    assert "15 of 15 exercises passed" in python("-m", "labkit", "check", solution)
    spy = f"open({str(tmp_path / 'site/labkit' / solution)!r})"
    write(tmp_path / "in/ada/a.ipynb", [*code_cells(tmp_path / solution), spy])
    python("-m", "labkit", "grade", "in", "--out", "out", *BEST_ISOLATION)
    (row,) = read_csv(tmp_path / "out/grades.csv")
    assert row["score"] == row["max_score"]
    work = json.loads((tmp_path / "out/students/ada.json").read_bytes())["work"]["20_arena"]
    errors = work[0]["result"]["cell_errors"]
    assert BEST_ISOLATION or (len(errors) == 1 and "PermissionError" in errors[0])
    assert "passed" in python(
        "-m", "pytest", "--nbval", "--nbval-current-env", "course/notebooks/05_mcp.ipynb"
    )


@pytest.mark.parametrize("name", ["2", "02", "02_double", "02_DOUBLE.ipynb"])
def test_build_and_check_mean_the_same_lesson(labkit, name):
    for stem in ("02_double", "20_double", "21_double"):
        Path("solutions/src").mkdir(parents=True, exist_ok=True)
        Path(f"solutions/src/{stem}.py").write_text(SOURCE, "utf-8")
    assert labkit("build", name).exit_code == 0
    assert [path.name for path in Path("exercises").iterdir()] == ["02_double.ipynb"]
    labkit("init")
    checked = labkit("check", name.lower().replace("double", "agentic_loop")).stdout
    assert "02_agentic_loop.ipynb" in checked and "In all: 0 of 6" in checked
    for command in ("build", "check"):
        assert "does not name one lesson" in labkit(command, "77").stderr


def test_feedback_can_go_to_a_windows_pipe(tmp_path):
    path = write(tmp_path / "02_agentic_loop.ipynb", ["def next_move(reason): return 'София'"])
    command = [sys.executable, "-m", "labkit", "check", "--feedback", path]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert rb"'\u0421" in done.stdout and not done.stderr
