"""The way from request to response: check, read, answer, write."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from labkit._support import authors
from labkit.clock import Clock, ManualClock
from labkit.mock import formats, tokens
from labkit.mock.conversation import Json, Prompt, Reply
from labkit.mock.faults import Fault, NoAnswer, Outage, Schedule
from labkit.mock.formats.base import Format
from labkit.mock.memory import Memory
from labkit.mock.rules.refusal import Refusal
from labkit.mock.runaway import PerConversation, RequestCounter
from labkit.mock.script import Script, ScriptedTurn
from labkit.mock.wire import HttpRequest, HttpResponse, encode, parse

if TYPE_CHECKING:
    from labkit.mock.transport import Transport

SIMULATED_THINKING = "A real model would reason here."
NO_THINKING = "(This model wrote no thinking.)"
USUAL_CAP = PerConversation(1000)


@dataclass
class Exchange:
    """One request and what came of it. `prompt` and `reply` are None if it was refused."""

    path: str
    request: Json  # Empty if the body was not a JSON object.
    status: int  # 0 until there is an answer.
    response: Json  # The whole reply, also when it went out as a stream.
    prompt: Prompt | None = None
    reply: Reply | None = None


class Mock:
    """A provider that answers from `script`. If there is none, `model` answers, or the simulator."""

    def __init__(
        self,
        script: Iterable[ScriptedTurn] | None = None,
        *,
        faults: Iterable[Fault] = (),
        clock: Clock | None = None,
        max_requests: int | PerConversation | None = USUAL_CAP,
        keep_log: bool = True,
        model: Callable[[Prompt], Reply] | None = None,
    ) -> None:
        self.model = model
        self.play(script, faults=faults)
        self.clock = clock or ManualClock()
        self.max_requests = max_requests
        self.exchanges: list[Exchange] = []
        self._keep_log = keep_log
        self._last_answered = Exchange("", {}, 0, {})
        self._counter = RequestCounter()
        self._retry_after = 0.0
        self._memory = Memory()
        self._lock = Lock()

    @property
    def requests(self) -> list[Json]:
        """The bodies received, in order, refused ones too."""
        return [exchange.request for exchange in self.exchanges]

    @cached_property
    def transport(self) -> "Transport":
        """For `httpx2.Client(transport=...)` and `httpx2.AsyncClient(transport=...)`."""
        from labkit.mock.transport import Transport

        return Transport(self.handle, is_slow=self.model is not None)

    def play(
        self, script: Iterable[ScriptedTurn] | None = None, *, faults: Iterable[Fault] = ()
    ) -> None:
        """Answer from this script, with these faults, from now on."""
        self._script = None if script is None else Script(script)
        self._faults = Schedule(faults)

    def assert_script_used(self) -> None:
        """For tests: fail unless the script had a turn for each request, and none is left over."""
        if self._script is None:
            raise AssertionError("This mock has no script. Give it one with play([...]).")
        self._script.assert_used()

    def handle(self, request: HttpRequest) -> HttpResponse:
        exchange = self._admit(request)
        kind = formats.choose(request.path)
        try:
            exchange.request = parse(request.content) if request.method == "POST" else {}
            if request.method != "POST" or not kind.paths.fullmatch(request.path):
                raise Refusal("unknown-path", method=request.method, url=request.path)
            if outage := self._faults.strike("request"):
                self._suffer(outage)
            return self._respond(kind(request, exchange.request, self._memory), exchange)
        except Refusal as refusal:
            exchange.status, exchange.response = kind.refuse(refusal)
            return HttpResponse(
                exchange.status, [encode(exchange.response)], extra_headers=refusal.headers
            )
        finally:
            with self._lock:
                self._counter.note(exchange.prompt, exchange.reply)

    def _admit(self, request: HttpRequest) -> Exchange:
        exchange = Exchange(request.path, {}, 0, {})
        with self._lock:
            self._counter.admit(self.max_requests)
            if self._keep_log:
                self.exchanges.append(exchange)
            owed, self._retry_after = self._retry_after, 0
        # An SDK's own retry is let through at once, so the wait that it skipped goes on the clock.
        if owed and request.headers.get("x-stainless-retry-count", "0") != "0":
            self.clock.sleep(owed)
        return exchange

    def _suffer(self, outage: Outage) -> None:
        self.clock.sleep(outage.delay)
        if outage.rule is None:
            raise NoAnswer(f"The mock sent nothing for {outage.delay:g} seconds.")
        refusal = Refusal(outage.rule)
        refusal.headers["retry-after-ms"] = "1"  # The SDKs read this header before the next one.
        if outage.retry_after:
            refusal.headers["retry-after"] = f"{outage.retry_after:g}"
            self._retry_after = outage.retry_after
        raise refusal

    def _respond(self, api: Format, exchange: Exchange) -> HttpResponse:
        api.check()
        prompt = api.read()
        pieces = api.pieces(prompt)
        usage = tokens.Usage(sum(tokens.count(text) for text, _ in pieces))
        if usage.input > (window := api.traits.context):
            raise Refusal("context-full", tokens=usage.input, limit=window)

        reply = self._answer(prompt, api)
        usage.output, usage.thinking = tokens.count_reply(reply), tokens.count(reply.thinking)
        if usage.input >= tokens.SMALLEST_CACHED_PREFIX:
            usage.cache_read, usage.cache_written = tokens.use_cache(
                pieces, api.model, self._memory, self.clock.now()
            )

        body = api.write(reply, usage)
        if not reply.author.startswith((authors.SCRIPT, authors.SIMULATOR)):  # It is not Claude's.
            body |= {key: reply.author for key in ("model", "modelVersion") if key in body}
        authors.note(reply.author, reply.text, [(call.id, call.name) for call in reply.calls])
        exchange.status, exchange.response = 200, body
        exchange.prompt, exchange.reply = prompt, reply
        if self._keep_log:
            _share_history(self._last_answered, exchange)
            self._last_answered = exchange
        if api.streamed:
            response = api.stream(body, reply, cut=self._faults.strike("stream"))
        else:
            response = HttpResponse(200, [encode(body)])
        response.extra_headers["x-labkit-author"] = quote(reply.author, " ,")
        return response

    def _answer(self, prompt: Prompt, api: Format) -> Reply:
        try:
            reply = self._faults.strike("turn", prompt) or self._take_turn(prompt, api)
            author = reply.author or authors.SCRIPT
            if spoiled := self._faults.strike("reply", prompt, reply):
                reply, author = (
                    spoiled,
                    authors.SCRIPT if self._script else f"{author}, with a fault",
                )
            return api.fit(replace(reply, author=author))
        except Refusal:
            raise
        except Exception as error:
            # Left to rise, an SDK would retry this and then report a lost connection.
            raise Refusal("no-reply", error=f"{type(error).__name__}: {error}") from error

    def _take_turn(self, prompt: Prompt, api: Format) -> Reply:
        if self._script:
            return self._script.answer(prompt)
        from labkit.mock.simulator import simulate

        reply = (
            self.model(replace(prompt, max_tokens=api.max_tokens))
            if self.model
            else simulate(prompt)
        )
        stand_in = SIMULATED_THINKING if reply.author == authors.SIMULATOR else NO_THINKING
        thinking = (reply.thinking or stand_in) if api.thinks else ""
        return replace(
            reply, thinking=thinking, hide_thinking=api.thinks and not api.shows_thinking
        )


def _share_history(earlier: Exchange, later: Exchange) -> None:
    """Log a repeated history once. A loop that never ends would otherwise fill gigabytes."""
    pairs: list[tuple[Any, Any]] = [(earlier.request.get(k), v) for k, v in later.request.items()]
    if earlier.prompt and later.prompt:
        pairs.append((earlier.prompt.messages, later.prompt.messages))
    for old, new in pairs:
        if isinstance(old, list) and isinstance(new, list) and new[: len(old)] == old:
            new[: len(old)] = old
