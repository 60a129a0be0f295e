"""Run notebooks and write them so that the same source always gives the same bytes."""

import os
import re

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from labkit._support.stills import keep_only_stills
from labkit.classroom.sources import SourceError, Target
from labkit.local.recorded import BUILDING, drop_unused

CELL_SECONDS = 120


def built_text(target: Target, record: bool = False) -> str:
    """What the target's file should hold. A starter is left unexecuted."""
    notebook = target.notebook()
    if target.kind != "starter":
        metadata = nbformat.from_dict(notebook.metadata)
        client = NotebookClient(
            notebook,
            timeout=None if record else CELL_SECONDS,
            record_timing=False,
            coalesce_streams=True,
            extra_arguments=["--log-level=ERROR"],
        )
        try:
            mode = {"LABKIT_MODE": "mock", BUILDING: "record" if record else "require"}
            client.execute(cwd=target.path.parent, env=os.environ | mode)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise SourceError(f"{target.source} failed to run:\n{error}") from None
        notebook.metadata = metadata  # Running it adds versions and widget ids.
        keep_only_stills(notebook)
        for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
            if output.output_type == "error":  # A traceback holds paths.
                output.traceback = [f"{output.ename}: {output.evalue}"]
    return f"{nbformat.writes(notebook)}\n"


def record(target: Target) -> None:
    """Record the replies that a notebook lacks, if it names a file for them."""
    named = re.search(r'\breplies="([^"]+)"', target.source.read_text("utf-8-sig"))
    if named and target.kind != "starter":
        path = target.path.parent / named[1]
        path.parent.mkdir(exist_ok=True)
        built_text(target, record=True)
        drop_unused(path)


def build(target: Target, *, write: bool = True) -> bool:
    """Bring one file up to date, and return whether it was stale."""
    text = built_text(target)
    stale = not target.path.exists() or target.path.read_text("utf-8") != text
    if stale and write:
        target.path.parent.mkdir(exist_ok=True)
        target.path.write_text(text, "utf-8", newline="\n")
    return stale
