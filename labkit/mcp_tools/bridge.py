"""An MCP server's tools as a Toolbox."""

import atexit
import re
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from functools import partial
from math import inf
from typing import Any, Self

import anyio
import httpx2
from mcp import MCPError, types
from mcp.client.session import ElicitationFnT

from labkit._support.names import provider_name as provider_name
from labkit._support.text import clip
from labkit._support.threads import finish
from labkit._support.validation import UnusableSchema, errors_in
from labkit.mcp_tools.connection import connected, list_all
from labkit.mcp_tools.pins import DefinitionChanged, fingerprint, require_unchanged
from labkit.mcp_tools.results import CHANGED_NOTHING, blocks_of
from labkit.messages import Json
from labkit.toolbox import Toolbox
from labkit.tools import Tool, ToolError, Unavailable, UnknownOutcome

# With these codes, JSON-RPC says that a request was not carried out.
REFUSALS = (types.PARSE_ERROR, types.INVALID_REQUEST, types.METHOD_NOT_FOUND, types.INVALID_PARAMS)
A_WEEK = 7 * 86_400


class MCPToolbox(Toolbox):
    """The tools of an MCP server. Use it in a `with` block, or call `close()` in any later cell.

    `server` is a Path to a Python file, a URL, `StdioServerParameters` or a server object.
    `only` names the tools to offer. Whatever a server says about its tools is only a claim, so
    every call waits for approval, unless `trust=True` lets the server's annotations decide.

    `prefix` keeps these names apart from another server's, and `originals` leads back from them.
    A call is rejected if its tool's definition has changed since we connected. To hold a
    server to an earlier connection's definitions, pass that toolbox's `pins`.

    `auth` is sent to a URL with each request. Other servers run with your own rights and need none.
    """

    def __init__(
        self,
        server: Any,
        *,
        only: Collection[str] | None = None,
        trust: bool = False,
        prefix: str = "",
        pins: Mapping[str, str] | None = None,
        timeout: float = 30,
        mode: str = "auto",
        auth: httpx2.Auth | None = None,
        elicitation_callback: ElicitationFnT | None = None,
        **options: Any,
    ) -> None:
        if not re.fullmatch(r"[a-zA-Z0-9-]{0,24}", prefix):
            # With no underscore in it, no server can choose a name that passes for another's.
            raise ValueError("A prefix has at most 24 letters, digits and hyphens.")
        if not isinstance(auth, httpx2.Auth | None):  # httpx2's own error would show the token.
            raise TypeError("auth must be an httpx2.Auth, such as BearerAuth(token).")
        self.timeout, self._trust = timeout, trust
        self._deadlines: set[anyio.CancelScope] = set()
        self._open = ExitStack()
        self._closed = False
        self._portal, self.client = self._open.enter_context(
            connected(
                server,
                auth,
                read_timeout_seconds=timeout,
                mode=mode,
                elicitation_callback=elicitation_callback
                and partial(self._ask, elicitation_callback),
            )
        )
        try:
            chosen = _choose(
                finish(self._portal.start_task_soon(list_all, self.client)), only, pins
            )
            tools = [self._bridge(one, prefix) for one in chosen]
            super().__init__(tools, **options)
        except BaseException:
            self.close()
            raise
        self.pins = {one.name: fingerprint(one) for one in chosen}
        self.originals = {ours.name: one.name for ours, one in zip(tools, chosen, strict=True)}
        atexit.register(self.close)

    def close(self) -> None:
        """Disconnect, and end the server's process if we started it."""
        self._closed = True
        atexit.unregister(self.close)
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _bridge(self, listed: types.Tool, prefix: str) -> Tool:
        hints = (
            listed.annotations if self._trust and listed.annotations else types.ToolAnnotations()
        )
        return Tool(
            name=provider_name(f"{prefix}__{listed.name}" if prefix else listed.name),
            description=listed.description or "",
            schema={"properties": {}} | listed.input_schema,
            function=partial(self._call, listed.name, fingerprint(listed)),
            validate=partial(_validate, listed.input_schema),
            read_only=bool(hints.read_only_hint),
            destructive=not hints.read_only_hint and hints.destructive_hint is not False,
        )

    def _call(self, name: str, pin: str, /, **arguments: Any) -> Any:
        if self._closed:
            raise ToolError("The connection to this tool's server is closed.")
        result = finish(self._portal.start_task_soon(self._send, name, pin, arguments))
        blocks = blocks_of(result)
        texts = [one for one in blocks if isinstance(one, str)]
        if result.is_error:
            harmless = self._trust and (result.meta or {}).get(CHANGED_NOTHING) is True
            raise (ToolError if harmless else UnknownOutcome)("\n".join(texts))
        return blocks if len(texts) < len(blocks) else "\n".join(texts) or "null"

    async def _send(self, name: str, pin: str, given: Json) -> types.CallToolResult:
        try:
            # We ask every time, because a server need not announce a change.
            require_unchanged({name: pin}, await list_all(self.client))
        except DefinitionChanged as error:
            raise ToolError(f"{error} The call was not sent.") from None
        except (MCPError, ValueError) as error:
            raise Unavailable(
                f"The tool's server gave no result: {error}. The call was not sent."
            ) from error
        with anyio.move_on_after(self.timeout) as deadline:
            self._deadlines.add(deadline)
            try:
                return await self.client.call_tool(name, given, read_timeout_seconds=A_WEEK)
            except MCPError as error:
                if error.code in REFUSALS:
                    raise ToolError(f"The tool's server refused the call: {error}") from None
                raise UnknownOutcome(f"The tool's server gave no result: {error}") from error
            finally:
                self._deadlines.discard(deadline)
        late = f"The call timed out after {self.timeout:g} s. It may still take effect."
        raise UnknownOutcome(late) from TimeoutError(late)

    async def _ask(self, person: ElicitationFnT, context: Any, params: Any) -> Any:
        """The time that a person takes to answer is not the server's."""
        waiting = list(self._deadlines)
        for deadline in waiting:
            deadline.deadline = inf
        try:
            return await person(context, params)
        finally:
            for deadline in waiting:
                deadline.deadline = anyio.current_time() + self.timeout


def _validate(schema: Json, arguments: Json) -> Json:
    """Here, since a server's error does not say whether the tool had started."""
    try:
        errors = errors_in(arguments, schema)
    except UnusableSchema:  # Then the server must judge.
        return arguments
    if errors:
        said = (
            f"{'.'.join(map(str, e.path))}: {clip(e.message, 200)}".removeprefix(": ")
            for e in errors
        )
        raise ValueError("; ".join(said))
    return arguments


def _choose(
    listed: list[types.Tool], only: Collection[str] | None, pins: Mapping[str, str] | None
) -> list[types.Tool]:
    if unknown := set(only or ()) - {one.name for one in listed}:
        raise ValueError(f"The server has no tool named {', '.join(sorted(unknown))}.")
    if pins is not None:
        if unpinned := set(only or ()) - set(pins):
            raise ValueError(f"There is no pin for {', '.join(sorted(unpinned))}.")
        only = pins if only is None else only
        require_unchanged({name: pins[name] for name in only}, listed)
    return [one for one in listed if only is None or one.name in only]
