"""The text of a course's notebook: its links, and which cells set each exercise."""

import json
import re
from functools import cache
from pathlib import Path

from labkit._support.files import digest
from labkit.checking.course import given_notebook
from labkit.checking.saved.notebook import checked_names
from labkit.messages import Json

SCORING = "scoring"  # The tag of the cell that says which checks can cost every point.
LINK = re.compile(r"(?<![!\w\]])\[([^\[\]]*)\]\(([^()\s]+)\)")


def source_of(cell: Json) -> str:
    return "".join(cell.get("source") or "")


def wording_of(text: str) -> str:
    """A digest that stays the same when a release turns a link into plain text."""
    return digest(" ".join(LINK.sub(r"\1", text).split()).encode(errors="replace"))[:12]


def sections(cells: list[Json]) -> dict[str, list[Json]]:
    """Each exercise's cells, from the last heading that follows another's `check` to its own."""
    found: dict[str, list[Json]] = {}
    section: list[Json] = []
    for cell in cells:
        is_code = cell["cell_type"] == "code"
        if not is_code and re.search(r"(?m)^## ", source_of(cell)):
            section = []
        section.append(cell)
        if is_code and (names := checked_names(source_of(cell))):
            found |= dict.fromkeys(names - found.keys(), section)
            section = []
    return found


@cache
def tasks_of(lesson: str, course: Path | None) -> dict[str, set[str]]:
    """The wording of the text that sets each exercise today."""
    path = given_notebook("exercises", lesson, course)
    found = sections(json.loads(path.read_bytes())["cells"] if path else [])
    return {
        name: {wording_of(source_of(cell)) for cell in cells if _sets_the_task(cell)}
        for name, cells in found.items()
    }


def _sets_the_task(cell: Json) -> bool:
    return cell["cell_type"] == "markdown" and SCORING not in cell["metadata"].get("tags", [])
