"""Read a learner's notebook, and tell from its code which lesson it answers."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO, Any

from labkit._support.text import printable
from labkit.checking.course import given_notebook
from labkit.checking.exercise import lessons
from labkit.checking.lesson import Lesson

MAX_NOTEBOOK_BYTES = 200_000_000
MAX_CODE_CHARS = 500_000
MAX_HELPER_DEPTH = 5

_DEFINITION = re.compile(r"^(?:async def |def |class )(\w+)|^(\w+) *(?::.*)?=", re.MULTILINE)
_CHECK = re.compile(r"""\bcheck\(["'](\w+)["']\)""")
_TALLY = re.compile(
    r"(\w{1,99}): (?:0 of \d{1,3} points, though )?(\d{1,3}) of (\d{1,3}) (?:checks pass|points)"
)


class NotebookError(Exception):
    """The file cannot be checked. The message says why."""


@dataclass
class Saved:
    cells: list[str]  # Its code.
    texts: list[str] = field(default_factory=list)  # Its Markdown.
    shown: dict[str, tuple[int, int]] = field(
        default_factory=dict
    )  # Passes and checks, by exercise.


def code_cells(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            return read_saved(file, path.stat().st_size).cells
    except OSError as error:
        raise NotebookError(f"it cannot be opened: {error.strerror}") from None


@cache
def given_cells(part: str, lesson: str, course: Path | None = None) -> list[str]:
    """The code of one of the course's own notebooks. Empty if there is no such notebook."""
    path = given_notebook(part, lesson, course)
    return code_cells(path) if path else []


def read_saved(file: IO[bytes], size: int) -> Saved:
    """Only the code decides a mark, so metadata and outputs cannot make it wrong."""
    if size > MAX_NOTEBOOK_BYTES:
        raise NotebookError(f"it is larger than {MAX_NOTEBOOK_BYTES // 10**6} MB")
    try:
        whole = json.loads(file.read(size))["cells"]
        cells = [(cell["cell_type"] == "code", "".join(cell.get("source") or "")) for cell in whole]
    except (ValueError, RecursionError) as error:
        raise NotebookError(f"it is not valid JSON, and may be cut short ({error})") from None
    except (LookupError, TypeError, AttributeError):
        raise NotebookError("it is JSON, but not a Jupyter notebook") from None
    code = "\n".join(source for is_code, source in cells if is_code)
    # One stray key turns a cell into Markdown. If that took an answer with it, it still counts.
    lost = checked_names(code) - defined_names(code)
    kept = [
        source
        for is_code, source in cells
        if is_code or (lost and "```" not in source and lost & defined_names(source))
    ]
    return Saved(tidy(kept), [source for is_code, source in cells if not is_code], _shown(whole))


def tidy(cells: list[str]) -> list[str]:
    if sum(len(source) + 1 for source in cells) > MAX_CODE_CHARS:
        raise NotebookError(f"it holds more than {MAX_CODE_CHARS:,} characters of code")
    return [printable(source).rstrip() for source in cells]


def _shown(cells: list[Any]) -> dict[str, tuple[int, int]]:
    """What `check` last told the learner, if they saved its output."""
    shown = {}
    for cell in cells:
        for output in cell["outputs"] if isinstance(cell.get("outputs"), list) else []:
            match output:
                case {"data": {"text/plain": str(text) | [str(text), *_]}}:
                    if found := _TALLY.match(text):
                        shown[found[1]] = int(found[2]), int(found[3])
    return shown


def lessons_in(cells: list[str], among: Sequence[Lesson] = ()) -> list[Lesson]:
    """The lesson with the most exercises here, and then any others that were merged in."""
    code = "\n".join(cells)
    defined, checked = defined_names(code), checked_names(code)
    named = [(one, {each.name for each in one.exercises}) for one in among or lessons()]
    main, names = max(named, key=lambda pair: len(pair[1] & (defined | checked)))
    if not names & (defined | checked):
        raise NotebookError("it holds none of the course's exercises")
    return [main] + [
        one
        for one, names in named
        if one is not main and (names & defined & checked or 2 * len(names & defined) > len(names))
    ]


def answer_cells(cells: Sequence[str], name: str) -> list[str]:
    """The cells that define `name`, and those that define whatever they mention."""
    defines = [defined_names(cell) for cell in cells]
    found: set[int] = set()
    wanted = {name}
    for _ in range(MAX_HELPER_DEPTH):
        new = {at for at, names in enumerate(defines) if names & wanted} - found
        found |= new
        wanted = {word for at in new for word in words_in(cells[at])}
    return [cells[at] for at in sorted(found)]


def words_in(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))


def checked_names(code: str) -> set[str]:
    return set(_CHECK.findall(code))


def defined_names(code: str) -> set[str]:
    return {"".join(match) for match in _DEFINITION.findall(code)}
