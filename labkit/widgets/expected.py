"""Let a lesson go on when a real model does not make the calls that its next cells work with."""

from typing import TYPE_CHECKING

from labkit._support.html import Note
from labkit.clients import anthropic_client
from labkit.messages import Json
from labkit.mock import Call, Mock
from labkit.models import CLAUDE
from labkit.widgets.stack import Stack
from labkit.widgets.wire import transcript

if TYPE_CHECKING:
    from anthropic.types import Message


def expect_calls(reply: "Message", name: str, *arguments: Json) -> "Message":
    """`reply`, if it calls `name` once with each dict of arguments. If not, a script that does."""
    from IPython.display import display

    made = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
    if reply.stop_reason == "tool_use" and made == [(name, one) for one in arguments]:
        return reply
    client = anthropic_client(Mock([[Call(name, one) for one in arguments]]))
    messages = [{"role": "user", "content": "Go on."}]
    scripted = client.messages.create(model=CLAUDE, max_tokens=1000, messages=messages)  # type: ignore[arg-type]
    said = Note("Your model replied in its own way.", "That is normal. This is what it sent:")
    instead = Note("The next cells need particular calls.", "So they use this scripted reply:")
    display(Stack(said, transcript([reply]), instead, transcript([scripted])))
    return scripted
