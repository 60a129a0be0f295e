"""Write down who called what, and how it ended. A call that cannot be written down does not run."""

import hmac
import json
import os
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock

from labkit.clock import Calendar, Clock
from labkit.guards.common import require_user
from labkit.guards.redaction import Secrets
from labkit.messages import Json, ToolCall, ToolResult, as_text
from labkit.settings import without_keys
from labkit.toolbox import Guard, Proceed, shorten

MAX_FIELD_CHARS = 2_000


class Audit(ABC):
    """What to record. A subclass says where, with `add` and `entries`.

    Secrets are hashed with `key`: with a plain hash, a short one could be found by guessing.
    """

    def __init__(
        self, *, key: bytes, secrets: Secrets | None = None, clock: Clock | None = None
    ) -> None:
        if not isinstance(key, bytes) or len(key) < 16:
            raise ValueError("The key must be 16 bytes or more. Use secrets.token_bytes(32).")
        self._key, self._secrets = key, secrets or Secrets()
        self.clock = clock or Calendar()

    @abstractmethod
    def add(self, line: str) -> None:
        """Keep one line of JSON, or raise."""

    @abstractmethod
    def entries(self) -> list[Json]:
        """All that was kept, oldest first."""

    def guard(self, user: str) -> Guard:
        require_user(user)
        return _UserAudit(self, user)

    def _record(self, user: str, call: ToolCall, proceed: Proceed) -> ToolResult:
        about = {"user": user, "call": self._safe(call.id), "tool": self._safe(call.name)}
        try:
            self._write(about | {"event": "requested", "arguments": self._arguments(call)})
        except Exception:
            return call.error("This call could not be recorded, so it did not run.")
        ending: Json = {"event": "crashed"}
        try:
            result = proceed(call)
            ending = self._ending(result)
            return result
        finally:
            with suppress(Exception):  # To report a failure now would invite a second payment.
                self._write(about | ending)

    def digest(self, secret: str) -> str:
        """What the log shows in place of `secret`. Search for it to find that secret's calls."""
        data = secret.encode("utf-8", "surrogatepass")
        return "hmac:" + hmac.new(self._key, data, "sha256").hexdigest()[:16]

    def _arguments(self, call: ToolCall) -> str:
        try:
            return self._safe(call.parsed())
        except (ValueError, RecursionError):  # There is no telling which part is secret.
            return self.digest(call.arguments)

    def _ending(self, result: ToolResult) -> Json:
        if result.is_error and result.exception:
            return {"event": "crashed", "reason": type(result.exception).__name__}
        if result.is_error:
            event = "failed" if result.ran else "refused"
            return {"event": event, "reason": self._safe(result.content)}
        return {"event": "answered"}

    def _safe(self, value: Json | str) -> str:
        return shorten(
            without_keys(as_text(self._secrets.hide(value, self.digest))), MAX_FIELD_CHARS
        )

    def _write(self, entry: Json) -> None:
        when = datetime.fromtimestamp(self.clock.now(), UTC).isoformat(timespec="seconds")
        self.add(json.dumps({"time": when} | entry))  # JSON escapes forged line breaks.


class AuditLog(Audit):
    """A JSON Lines file at `path`, outside the `workspace` that the tools can write to."""

    def __init__(
        self,
        path: Path | str,
        *,
        key: bytes,
        workspace: Path | str,
        secrets: Secrets | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.path = Path(path).resolve()
        if self.path.is_relative_to(Path(workspace).resolve()):
            raise ValueError("Keep the audit log outside the workspace, where no tool can edit it.")
        super().__init__(key=key, secrets=secrets, clock=clock)
        self._lock = Lock()
        self._append("")  # A path that cannot be written should fail now, not at the first call.

    def add(self, line: str) -> None:
        self._append(f"{line}\n")

    def entries(self) -> list[Json]:
        with self._lock, self.path.open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    def _append(self, text: str) -> None:
        with self._lock, open(self.path, "a", encoding="utf-8", opener=_for_owner_only) as file:
            file.write(text)


@dataclass(frozen=True)
class _UserAudit:
    log: Audit
    user: str

    def __call__(self, call: ToolCall, proceed: Proceed) -> ToolResult:
        return self.log._record(self.user, call, proceed)


def _for_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
