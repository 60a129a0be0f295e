"""What OpenAI's two formats have in common."""

from labkit.mock.conversation import Call, Json, OfferedTool, Prompt
from labkit.mock.formats.base import Format
from labkit.mock.rules.openai import allowed_names, unwrap
from labkit.mock.rules.refusal import Rule


class OpenAIFormat(Format):
    def offer(self, prompt: Prompt, functions: list[Json], output: Json | None) -> Prompt:
        """Add the tools, the choice among them and the output format to a prompt."""
        choice = self.body.get("tool_choice", "auto")
        names = allowed_names(choice)
        prompt.tools = [
            OfferedTool(
                function["name"],
                function.get("description") or "",
                function.get("parameters") or {},
                bool(function.get("strict")),
            )
            for function in functions
            if names is None or function["name"] in names
        ]
        prompt.choice = choice if names is None else unwrap(choice).get("mode", "required")
        prompt.parallel = self.body.get("parallel_tool_calls", True)
        if output and output["type"] != "text":
            prompt.output_schema = unwrap(output).get("schema") or {}
        return prompt

    def overload_event(self) -> Json:
        message = "Our servers are currently overloaded. Please try again later."
        error = {"type": "service_unavailable_error", "code": "server_is_overloaded"}
        return {"type": "error", "error": error | {"message": message, "param": None}}

    @staticmethod
    def error(rule: Rule, message: str, place: str | None) -> Json:
        kind = {429: "requests", 503: "server_error", 504: "server_error"}.get(rule.status)
        kind = rule.code if rule.code == "insufficient_quota" else kind
        error = {"message": message, "type": kind or "invalid_request_error"}
        return {"error": {**error, "param": place, "code": rule.code}}


def free_text(call: Call) -> str:
    """What a custom tool is sent. A script gives it as `input`, or as the call's whole text."""
    return (
        call.arguments if isinstance(call.arguments, str) else str(call.arguments.get("input", ""))
    )
