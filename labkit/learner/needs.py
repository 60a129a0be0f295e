"""Stop a lesson at its first cell, with advice, if this computer lacks a part that it needs."""

from importlib.util import find_spec

from labkit._support.extras import lacking


class NotInstalled(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would hide the advice."""
        return [str(self)]


def needs(part: str) -> None:
    """`part` is "sandbox", or the name of an extra such as "frameworks"."""
    if part == "sandbox" and not find_spec("pydantic_monty"):
        raise NotInstalled(
            "These cells need the code sandbox, pydantic-monty, which is not built for this kind of "
            "computer. You can still read them, and do the lesson's exercises."
        )
    if missing := lacking(part):
        raise NotInstalled(
            f"This lesson needs {', '.join(missing)}.\nIn a terminal, run: labkit install {part}\n"
            "Then restart the kernel. The lesson's exercises work without them."
        )
