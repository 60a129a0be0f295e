"""From a fresh clone to the first cell's answer, against a plain `pip install`. No cache is used."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import report
from tests.course import ROOT

PYTHON = Path(".venv", "Scripts/python.exe" if os.name == "nt" else "bin/python")
# JupyterLab's server is imported, and a kernel runs the start page as far as its first reply.
FIRST_ANSWER = """
import jupyterlab.labapp, nbclient, nbformat
page = nbformat.read("my-course/notebooks/00_start_here.ipynb", 4)
page.cells = [cell for cell in page.cells if cell.cell_type == "code"][:2]
nbclient.execute(page, cwd="my-course/notebooks")
"""


def seconds_for(*commands):
    with TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
        variables = os.environ | {"PIP_NO_CACHE_DIR": "1", "UV_CACHE_DIR": f"{folder}/.cache"}
        began = time.perf_counter()
        for program, *arguments in [*commands, [PYTHON, "-c", FIRST_ANSWER]]:
            command = [Path(folder, program), *arguments]
            subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
        return time.perf_counter() - began


def main():
    plain = seconds_for(
        [sys.executable, "-m", "venv", ".venv"],
        [PYTHON, "-m", "pip", "install", "."],
        [PYTHON, "-m", "labkit", "init"],
    )
    report("pip install, without the frameworks", plain, plain)
    report("run.py, with them", seconds_for([sys.executable, "run.py", "init"]), plain)
