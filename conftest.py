"""Rules for every test and notebook: stay offline, and close the gaps in nbval."""

import gc
import os
import runpy
from pathlib import Path

import pytest

OFFLINE = Path(__file__).parent / "tests" / "offline"


def pytest_addoption(parser):
    parser.addoption(
        "--require-browser", action="store_true", help="Fail, not skip, if there is no Chromium."
    )


def pytest_configure():
    for name in list(os.environ):
        ours = name.startswith("LABKIT_") and not name.startswith("LABKIT_TEST_")
        if ours or name.upper().endswith(("_API_KEY", "_AUTH_TOKEN", "_BASE_URL")):
            del os.environ[name]
    os.environ["LABKIT_MODE"] = "mock"  # The environment beats a .env file.
    os.environ["no_proxy"] = "*"  # A proxy on loopback would be a way out.
    runpy.run_path(str(OFFLINE / "sitecustomize.py"))
    os.environ["PYTHONPATH"] = str(OFFLINE)


def pytest_collection_finish():
    """All the SDKs are loaded by now, and the garbage collector need not go through them again."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """nbval passes a cell that was never run, and one that hangs but swallows the interrupt."""
    if item.path.suffix != ".ipynb":
        return (yield)
    is_starter = item.path.parent.name == "exercises"
    if item.cell.execution_count is None and item.cell.source.strip() and not is_starter:
        item.raise_cell_error("This cell was never run, so nothing is compared. Run: labkit build")
    timed_out_before = item.parent.timed_out
    outcome = yield
    if item.parent.timed_out and not timed_out_before:
        item.raise_cell_error("Timeout: this cell hung until it was interrupted.")
    return outcome
