"""Edit a tool and a prompt, and see what the model does. It never goes to a provider."""

import json
from collections.abc import Callable
from typing import Any

from labkit._support.html import Note
from labkit._support.text import message_of
from labkit._support.trace import Trace, TraceLine
from labkit.clients import anthropic_client, course_mock, gemini_client, openai_client
from labkit.messages import Definition, Json, Request, ToolCall
from labkit.mock import Mock, faults
from labkit.providers import ChatCompletions, GenerateContent, Interactions, Messages, Responses
from labkit.providers.adapter import Adapter
from labkit.run import lines_of
from labkit.widgets.stack import Listing, Stack
from labkit.widgets.view import View, button, field
from labkit.widgets.wire import layout

ONE_TRY: Json = {"retry_options": {"attempts": 1}}
PROVIDERS: dict[str, Callable[[Mock], Adapter]] = {
    "Anthropic Messages": lambda mock: Messages(anthropic_client(mock, max_retries=0)),
    "OpenAI Responses": lambda mock: Responses(openai_client(mock, max_retries=0)),
    "OpenAI Chat Completions": lambda mock: ChatCompletions(openai_client(mock, max_retries=0)),
    "Gemini Interactions": lambda mock: Interactions(gemini_client(mock, **ONE_TRY)),
    "Gemini generateContent": lambda mock: GenerateContent(gemini_client(mock, **ONE_TRY)),
}
STRICTNESS = ("off", "on, with the schema as written", "on, with the schema converted")
FAULTS = (
    "none",
    "wrong_types",
    "malformed_arguments",
    "truncated_arguments",
    "unknown_tool",
    "refusal",
    "rate_limit",
    "overloaded",
)


class Playground(View):
    def __init__(self, tool: Definition, prompt: str, *, fault: str = "none") -> None:
        self.form = {
            "Prompt": prompt,
            "Tool name": tool.name,
            "Description": tool.description,
            "Schema": layout(tool.schema),
            "Provider": next(iter(PROVIDERS)),
            "Strict": STRICTNESS[2 if tool.strict else 0],
            "Fault": fault,
        }

    def still(self) -> Stack:
        form = self.form
        try:
            schema = ToolCall("", "", form["Schema"]).parsed()
        except ValueError as error:
            where = (
                f"line {error.lineno}: {error.msg}"
                if isinstance(error, json.JSONDecodeError)
                else error
            )
            return Stack(Note("The schema is not valid JSON:", f"{where}.", "bad"))
        if problem := _not_a_schema(schema):
            return Stack(Note("That is not a valid JSON Schema:", problem, "bad"))
        fault = [] if form["Fault"] == "none" else [getattr(faults, form["Fault"])(times=None)]
        mock = Mock()
        try:
            mock = course_mock(faults=fault)
            outcome = self._ask(mock, schema)
        except Exception as error:
            outcome = Stack(Note(f"{type(error).__name__}:", message_of(error), "bad"))
        if not mock.exchanges:
            return outcome
        last = mock.exchanges[-1]
        why = Note("Why:", last.reply.why, "model") if last.reply and last.reply.why else None
        return Stack(
            outcome, why, Listing("The request", last.request), Listing("The reply", last.response)
        )

    def _ask(self, mock: Mock, schema: Json) -> Stack:
        form, remark = self.form, None
        model = PROVIDERS[form["Provider"]](mock)
        strictness = STRICTNESS.index(form["Strict"])
        tool = Definition(form["Tool name"], form["Description"], schema, strict=strictness == 2)
        if strictness and form["Provider"].startswith("Gemini"):
            remark = Note("Strict has no effect here.", "Gemini's tools have no such flag.")
        elif strictness == 1:
            wire = model.define(tool)
            wire.get("function", wire)["strict"] = True
            model.options["tools"] = [wire]
        turn = model(Request([form["Prompt"]], [tool]))
        lines = [*lines_of(form["Prompt"]), *lines_of(turn)]
        if turn.stop not in ("done", "tools"):
            lines.append(TraceLine("program", "sees", f"The turn did not end well: {turn.stop}."))
        return Stack(Trace(lines), remark)

    def controls(self) -> Any:
        from ipywidgets import HTML, Dropdown, HBox, Text, Textarea, VBox

        choices = {"Provider": PROVIDERS, "Strict": STRICTNESS, "Fault": FAULTS}
        inputs = []
        for label, value in self.form.items():
            if label in choices:
                inputs.append(field(Dropdown, label, value=value, options=list(choices[label])))
            elif label == "Schema":
                inputs.append(
                    field(Textarea, label, value=value, rows=min(14, value.count("\n") + 2))
                )
            else:
                inputs.append(field(Text, label, value=value))
        picture = HTML(self.still()._repr_html_())

        def send() -> None:
            if (form := {one.description: one.value for one in inputs}) != self.form:
                self.form = form
                picture.value = self.still()._repr_html_()

        for one in inputs:  # So that the picture never belongs to an earlier form.
            one.continuous_update = False
            one.observe(lambda _: send(), "value")
        return VBox([*inputs, HBox([button("Send", send)]), picture])


def _not_a_schema(schema: Json) -> str:
    from labkit._support.json_schema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        place = ".".join(map(str, error.path))
        return f'at {place}, {error.message}. A property is written like {{"type": "integer"}}.'
    return ""
