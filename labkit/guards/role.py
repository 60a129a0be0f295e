"""Let each role use only the tools that are granted to it. An unknown role gets nothing."""

from collections.abc import Collection, Iterable, Mapping

from labkit.guards.common import names
from labkit.guards.rules import Rule
from labkit.toolbox import Guard, Toolbox
from labkit.tools import Selection, Tool

Grants = Mapping[str, Collection[str]]  # For each role, the names of its tools.


def roles(grants: Grants, role: str) -> Guard:
    """Reject calls to tools that `role` lacks. The application says what the role is."""
    granted = _granted(grants, role)
    return Rule(
        lambda call: None if call.name in granted else f"You may not use {call.name}.", granted
    )


def offered(tools: Iterable[Tool], grants: Grants, role: str) -> list[Tool]:
    """The tools worth showing to the model on behalf of `role`."""
    granted = _granted(grants, role)
    toolbox = Toolbox.of(tools)
    return Selection([tool for tool in toolbox if tool.name in granted], toolbox.among)


def _granted(grants: Grants, role: str) -> frozenset[str]:
    return names(grants.get(role, ()))
