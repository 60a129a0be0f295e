"""A small kit for learning how language models call tools.

To follow a prompt all the way to a tool result, read `messages`, `tools`, `toolbox`, `agent` and
one file in `providers`, in that order.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labkit.agent import Agent
    from labkit.checking.feedback import check, hint
    from labkit.learner.needs import needs
    from labkit.learner.progress_view import progress
    from labkit.learner.setup import setup
    from labkit.messages import ToolCall, ToolResult
    from labkit.toolbox import Toolbox
    from labkit.tools import ToolError, tool

__all__ = [
    "Agent",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "Toolbox",
    "check",
    "hint",
    "needs",
    "progress",
    "setup",
    "tool",
]

_HOMES = {
    "Agent": "agent",
    "ToolCall": "messages",
    "ToolError": "tools",
    "ToolResult": "messages",
    "Toolbox": "toolbox",
    "check": "checking.feedback",
    "hint": "checking.feedback",
    "needs": "learner.needs",
    "progress": "learner.progress_view",
    "setup": "learner.setup",
    "tool": "tools",
}


def __getattr__(name: str) -> Any:
    # Each name loads on first use, so that a program pays only for the parts it needs.
    if name not in _HOMES:
        raise AttributeError(f"module 'labkit' has no attribute {name!r}")
    return getattr(import_module(f"labkit.{_HOMES[name]}"), name)
