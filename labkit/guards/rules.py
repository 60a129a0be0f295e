"""The simplest guard: a function looks at a call, and may object to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from labkit.guards.common import require_known
from labkit.messages import ToolCall, ToolResult
from labkit.toolbox import Guard, Proceed
from labkit.tools import Policy, Tool


def rule(objection: Callable[[ToolCall], str | None]) -> Guard:
    """Reject a call with what `objection` returns. Only None lets it pass.

    `objection` must change nothing, since it is also consulted before a person is asked.
    """
    return Rule(objection)


@dataclass(frozen=True)
class Rule(Policy):
    objection: Callable[[ToolCall], str | None]
    named: frozenset[str] = frozenset()  # The tools that it speaks of.

    def __call__(self, call: ToolCall, proceed: Proceed) -> ToolResult:
        reason = self.objection(call)
        return proceed(call) if reason is None else call.error(str(reason) or "Not allowed.")

    def intercepts(self, call: ToolCall) -> bool:
        return self.objection(call) is not None

    def check_tools(self, tools: Mapping[str, Tool]) -> None:
        require_known("A grant", self.named, tools)
