"""nbval can fail. Each notebook here starts as the lessons do, and has one thing wrong with it."""

import shutil
import subprocess
import sys
from xml.etree import ElementTree

import nbformat
import pytest
from nbformat import v4

from tests.course import ROOT

IN_MCP = """
from mcp import Client
from mcp.server import MCPServer

async with Client(MCPServer("test", log_level="WARNING")):
    {}
"""
SWALLOWS = "import time\ntry:\n    time.sleep(600)\nexcept KeyboardInterrupt:\n    pass"


def cell(source, prints=None, run=True):
    outputs = [v4.new_output("stream", name="stdout", text=prints)] if prints else []
    return v4.new_code_cell(source, outputs=outputs, execution_count=1 if run else None)


def run_nbval(folder, cells, timeout):
    """Test one notebook for each named cell. Gives that cell's failure text, or None if it passed."""
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "tests" / "offline", folder / "tests" / "offline")
    banner = nbformat.read(ROOT / "notebooks" / "19_bug_clinic.ipynb", 4).cells[1].outputs
    start = v4.new_code_cell("import labkit\nlabkit.setup()", outputs=banner, execution_count=1)
    for name, one in cells.items():
        (folder / name).parent.mkdir(exist_ok=True)
        nbformat.write(v4.new_notebook(cells=[start, one]), folder / f"{name}.ipynb")
    options = ["--nbval", f"--nbval-cell-timeout={timeout}", "--junitxml=report.xml"]
    paths = [f"{name}.ipynb" for name in cells]
    subprocess.run([sys.executable, "-m", "pytest", *options, *paths], cwd=folder, timeout=300)
    cases = list(ElementTree.parse(folder / "report.xml").iter("testcase"))
    assert not any(len(case) for case in cases[::2]), "the first cell of each must pass"
    return {name: case.findtext("failure") for name, case in zip(cells, cases[1::2], strict=True)}


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    cells = {
        "notebooks/sound": cell(IN_MCP.format("print(1)"), prints="1\n"),
        "notebooks/changed": cell("print(2)", prints="1\n"),
        "notebooks/unexecuted": cell("print(2)", run=False),
        "solutions/false_in_mcp": cell(IN_MCP.format("assert False")),
    }
    return run_nbval(tmp_path_factory.mktemp("nbval"), cells, timeout=100)


def test_a_sound_notebook_passes(failures):
    assert failures["notebooks/sound"] is None


def test_a_changed_output_fails(failures):
    assert "Cell outputs differ" in failures["notebooks/changed"]


def test_an_unexecuted_cell_fails(failures):
    assert "never run" in failures["notebooks/unexecuted"]


def test_a_false_assertion_inside_an_mcp_client_fails(failures):
    assert "caused an exception" in failures["solutions/false_in_mcp"]
    assert "AssertionError" in failures["solutions/false_in_mcp"]


def test_a_cell_that_hangs_fails_even_if_it_swallows_the_interrupt(tmp_path):
    cells = {"notebooks/hangs": cell("while True: pass"), "solutions/swallows": cell(SWALLOWS)}
    for failure in run_nbval(tmp_path, cells, timeout=6).values():
        assert "Timeout" in failure
