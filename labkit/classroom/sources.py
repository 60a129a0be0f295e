"""Turn a jupytext source into unexecuted notebooks: a lesson, or a solution and its starter.

In a solution's source:

- a cell tagged `solution` or `starter` goes into that notebook only;
- lines between `# BEGIN SOLUTION` and `# END SOLUTION` are left out of the starter. In their
  place go the region's `# STARTER: ...` lines or, if it has none, `raise NotImplementedError`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
from nbformat import NotebookNode, v4

from labkit.checking.exercise import lessons
from labkit.checking.saved.notebook import checked_names
from labkit.checking.saved.wording import SCORING
from labkit.classroom.quiz import quiz_markdown
from labkit.learner.merge import cell_id

_REGION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)^ *# END SOLUTION$\n?", re.MULTILINE | re.DOTALL)
_STARTER = re.compile(r"^( *)# STARTER: ?(.*\n)", re.MULTILINE)
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


class SourceError(Exception):
    """A source cannot be built. The message says where and why."""


@dataclass(frozen=True)
class Target:
    source: Path
    path: Path
    kind: str  # "lesson", "solution" or "starter"

    def notebook(self) -> NotebookNode:
        source = jupytext.reads(self.source.read_text("utf-8-sig"), fmt="py:percent")
        left_out = {"solution": "starter", "starter": "solution"}.get(self.kind)
        seen: Counter[str] = Counter()
        try:
            cells = [
                self._cell(cell, seen)
                for written in source.cells
                if left_out not in written.metadata.get("tags", [])
                for cell in [*self._scoring(written), written]
            ]
        except ValueError as error:
            raise SourceError(f"{self.source}: {error}") from None
        return v4.new_notebook(cells=cells, metadata=_METADATA)  # type: ignore[no-any-return]

    def _scoring(self, cell: NotebookNode) -> Iterator[NotebookNode]:
        """What stands above a `check` in a starter: the checks that can cost every point."""
        is_code = self.kind == "starter" and cell.cell_type == "code"
        if is_code and (names := checked_names(cell.source)):
            course = self.source.resolve().parents[2]
            for one in (one for lesson in lessons(course) for one in lesson.exercises):
                needed = [check.title for check in one.checks if check.essential]
                if needed and one.name in names:
                    text = f"*{len(one.checks)} points. You get none until this is true:* {' '.join(needed)}"
                    yield v4.new_markdown_cell(text, metadata={"tags": [SCORING]})

    def _cell(self, cell: NotebookNode, seen: Counter[str]) -> Any:
        tags = cell.metadata.get("tags", [])
        text = _REGION.sub(_blanked if self.kind == "starter" else _solved, cell.source).rstrip()
        if re.search("(BEGIN|END) SOLUTION", text):
            raise ValueError(f"BEGIN SOLUTION and END SOLUTION do not pair up in:\n{cell.source}")
        if "quiz" in tags:
            text = quiz_markdown(text)
        kept = [tag for tag in tags if tag not in ("solution", "starter", "quiz")]
        seen[text] += 1
        new: Any = v4.new_code_cell if cell.cell_type == "code" else v4.new_markdown_cell
        return new(text, id=cell_id(text, seen[text]), metadata={"tags": kept} if kept else {})


def targets(root: Path) -> Iterator[Target]:
    for source in sorted(root.glob("notebooks/src/*.py")):
        yield Target(source, root / "notebooks" / f"{source.stem}.ipynb", "lesson")
    for source in sorted(root.glob("solutions/src/*.py")):
        yield Target(source, root / "solutions" / f"{source.stem}.ipynb", "solution")
        yield Target(source, root / "exercises" / f"{source.stem}.ipynb", "starter")


def _solved(region: re.Match[str]) -> str:
    return _STARTER.sub("", region[2])


def _blanked(region: re.Match[str]) -> str:
    given = "".join(indent + line for indent, line in _STARTER.findall(region[2]))
    return given or f"{region[1]}raise NotImplementedError  # Replace this line with your code.\n"
