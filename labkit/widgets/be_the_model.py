"""The learner takes the model's seat, and the real loop runs whatever they ask for."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from labkit._support.html import Note
from labkit._support.trace import Trace
from labkit.agent import Agent
from labkit.messages import Json, Request, ToolCall, Turn, as_text
from labkit.providers import Messages
from labkit.run import Run, lines_of
from labkit.tools import Tool
from labkit.widgets.stack import Listing, Stack
from labkit.widgets.view import View, button, field


class _YourTurn(Exception):
    """Interrupts the run when it needs a turn. A cell must never block on a button."""

    run: Run  # The agent sets this.


class BeTheModel(View):
    def __init__(self, prompt: str, tools: Iterable[Tool], **options: Any) -> None:
        self.prompt = prompt
        self.agent = Agent(self._model, tools, **options)
        self._turns: list[Turn] = []
        self.restart()

    def restart(self) -> None:
        try:
            self.agent.run(self.prompt)
        except _YourTurn as waiting:
            self.run = waiting.run

    def call(self, name: str, arguments: str) -> None:
        call = ToolCall(f"toolu_{len(self.run.calls) + 1:02}", name, arguments)
        self._take(Turn(calls=(call,), stop="tools"))

    def say(self, text: str) -> None:
        self._take(Turn(text))

    def _take(self, turn: Turn) -> None:
        self._turns = [turn]
        with suppress(_YourTurn):
            self.agent.resume(self.run)
            if self.run.pending:  # A model cannot approve its own call.
                self.agent.resume(self.run)

    def _model(self, request: Request) -> Turn:
        self._request = request
        if not self._turns:
            raise _YourTurn
        return self._turns.pop()

    @property
    def waiting(self) -> bool:
        return self.run.stop == "interrupted"

    def still(self) -> Stack:
        if not self.waiting:
            return Stack(self.run)
        request = Messages(None).encode(self._request)
        return Stack(
            # Always open: if it closed after a move, the controls would jump off the screen.
            Listing("The tools that you are offered", request.get("tools", []), open=True),
            Listing("The whole request", request),
            # Last, so that the result of a move appears right above the controls.
            Trace([line for entry in self.run.history for line in lines_of(entry)]),
            Note("Your turn.", "Ask for a tool, or give your final answer.", "model"),
        )

    def controls(self) -> Any:
        from ipywidgets import HTML, Dropdown, HBox, Text, VBox

        picture = HTML()
        name = field(Dropdown, "Tool", options=list(self.agent.toolbox.tools))
        arguments, text = field(Text, "Arguments"), field(Text, "Answer")

        def then_show(action: Callable[[], None]) -> None:
            action()
            picture.value = self.still()._repr_html_()
            ask.disabled = finish.disabled = not self.waiting

        def suggest_keys(_: Json | None = None) -> None:
            schema = self.agent.toolbox[name.value].schema if name.value else {}
            arguments.value = as_text(dict.fromkeys(schema.get("required", [])))

        ask = button(
            "Ask for the tool", lambda: then_show(lambda: self.call(name.value, arguments.value))
        )
        finish = button("Give the answer", lambda: then_show(lambda: self.say(text.value)))
        again = button("Start again", lambda: then_show(self.restart))
        name.observe(suggest_keys, "value")
        then_show(suggest_keys)
        return VBox([picture, name, arguments, text, HBox([ask, finish, again])])
