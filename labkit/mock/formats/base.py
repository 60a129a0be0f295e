"""What every wire format must do, and the parts that they do alike."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

from labkit.mock import tokens
from labkit.mock.conversation import Call, Json, Message, Prompt, Reply
from labkit.mock.faults import Cut
from labkit.mock.memory import Memory
from labkit.mock.rules.refusal import Refusal, Rule
from labkit.mock.rules.traits import Traits, traits_of
from labkit.mock.wire import EVENT_STREAM, HttpRequest, HttpResponse, encode

CREATED = 1_798_761_600  # 2027-01-01. Fixed, so that a notebook's output never changes.
FRAGMENT_LENGTH = 12


class Format(ABC):
    """One request in one wire format. `check` comes first; the rest may trust the body."""

    paths: ClassVar[re.Pattern[str]]
    sections: ClassVar[tuple[str, ...]]  # Where in the table of rules to look for its words.
    call_prefix: ClassVar[str] = "call"
    event_name: ClassVar[str | None] = "type"  # The key that is repeated on the `event:` line.

    def __init__(self, request: HttpRequest, body: Json, memory: Memory) -> None:
        self.request = request
        self.body = {key: value for key, value in body.items() if value is not None}
        self.memory = memory
        self.stopped_at: str | None = None

    @abstractmethod
    def check(self) -> None:
        """Raise `Refusal` if the real API would refuse this request."""

    @abstractmethod
    def read(self) -> Prompt: ...

    @abstractmethod
    def write(self, reply: Reply, usage: tokens.Usage) -> Json: ...

    @abstractmethod
    def events(self, response: Json, reply: Reply) -> Iterator[Json]: ...

    @staticmethod
    @abstractmethod
    def is_fragment(event: Json) -> bool:
        """Whether the event carries a part of the content."""

    @staticmethod
    @abstractmethod
    def error(rule: Rule, message: str, place: str | None) -> Json: ...

    @property
    @abstractmethod
    def max_tokens(self) -> int | None: ...

    @property
    @abstractmethod
    def thinks(self) -> bool:
        """Whether a real reply to this request would start with thinking."""

    @property
    @abstractmethod
    def shows_thinking(self) -> bool:
        """Whether that thinking would come with its text."""

    @abstractmethod
    def overload_event(self) -> Json:
        """The event that ends a stream when the provider is overloaded."""

    @property
    def traits(self) -> Traits:
        return traits_of(self.model)

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def streamed(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def stop_sequences(self) -> list[str]:
        return []

    @classmethod
    def refuse(cls, refusal: Refusal) -> tuple[int, Json]:
        rule, message, place = refusal.explain(cls.sections)
        return rule.status, cls.error(rule, message, place)

    def pieces(self, prompt: Prompt) -> list[tokens.Piece]:
        return tokens.automatic_pieces(prompt)

    def fit(self, reply: Reply) -> Reply:
        """Hold the reply to the request's limits, and give each call an id."""
        tokens.count_reply(reply)  # Fails here, with a clear error, if arguments are not JSON.
        reply, self.stopped_at = tokens.stop_early(reply, self.stop_sequences)
        reply = tokens.truncate(reply, self.max_tokens)
        calls = [
            Call(call.name, call.arguments, call.id or self.new_id(self.call_prefix))
            for call in reply.calls
        ]
        return replace(reply, calls=calls) if calls else reply

    def new_id(self, prefix: str) -> str:
        """An id that the request does not use: its history may have begun on another mock."""
        id = self.memory.new_id(prefix)
        if f'"{id}"'.encode() in self.request.content:
            taken = set(re.findall(rb'"(\w+_\d+)"', self.request.content))
            while id.encode() in taken:
                id = self.memory.new_id(prefix)
        return id

    def stream(self, response: Json, reply: Reply, cut: Cut | None) -> HttpResponse:
        events = list(self.events(response, reply))
        if cut:
            last = max((i for i, event in enumerate(events) if self.is_fragment(event)), default=1)
            events = events[:last] + [self.overload_event()] * (cut == "overloaded")
        return self.frame(events, finished=not cut)

    def frame(self, events: list[Json], finished: bool) -> HttpResponse:
        """Put the events on the wire as server-sent events."""
        chunks = []
        for event in events:
            name = f"event: {event[self.event_name]}\n" if self.event_name else ""
            chunks.append(name.encode() + b"data: " + encode(event) + b"\n\n")
        return HttpResponse(200, chunks, EVENT_STREAM)

    def store(self, key: str, value: Any) -> None:
        """Keep a conversation for a later request to continue. As bytes, its size is known."""
        content = encode(value)
        self.memory.keep(key, content, len(content))

    def stored(self, kind: str, id: str) -> Any:
        if (content := self.memory.recall(f"{kind} {id}")) is None:
            raise Refusal("unknown-previous", id=id)
        return json.loads(content)


def fragments(text: str) -> list[str]:
    return [text[at : at + FRAGMENT_LENGTH] for at in range(0, len(text), FRAGMENT_LENGTH)]


def as_object(arguments: Json | str) -> Json | None:
    """The arguments as an object, or None if they are text that does not hold one."""
    if isinstance(arguments, dict):
        return arguments
    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def read_call(name: str, arguments: str, id: str) -> Call:
    parsed = as_object(arguments)
    return Call(name, arguments if parsed is None else parsed, id)


def text_of(content: str | list[Json] | None) -> str:
    """The text in a string or a list of parts. The mock is blind to images and files."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or [] if isinstance(part.get("text"), str))


def merged(messages: list[Message]) -> list[Message]:
    """Join neighbours of one role, so that a turn is one message in every format."""
    turns: list[Message] = []
    for message in messages:
        if not turns or turns[-1].role != message.role:
            turns.append(message)
            continue
        turn = turns[-1]
        turn.text = "\n".join(filter(None, [turn.text, message.text]))
        turn.calls += message.calls
        turn.results += message.results
    return turns
