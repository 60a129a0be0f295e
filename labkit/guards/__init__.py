"""Policies for `Toolbox(guards=...)`, one to a file. Each is called as `guard(call, proceed)`.

What must be remembered lives in an object that the whole application shares. Where it is kept per
user, that object's `guard(user)` makes the guard for one user's toolbox.
"""

from labkit.guards.audit import Audit, AuditLog
from labkit.guards.breaker import CircuitBreaker
from labkit.guards.cache import ResultCache
from labkit.guards.idempotency import Idempotency
from labkit.guards.kill_switch import KillSwitch
from labkit.guards.order import in_order
from labkit.guards.rate_limit import RateLimit
from labkit.guards.redaction import Secrets, redact
from labkit.guards.role import offered, roles
from labkit.guards.rules import rule
from labkit.guards.time_limit import timeout

__all__ = [
    "Audit",
    "AuditLog",
    "CircuitBreaker",
    "Idempotency",
    "KillSwitch",
    "RateLimit",
    "ResultCache",
    "Secrets",
    "in_order",
    "offered",
    "redact",
    "roles",
    "rule",
    "timeout",
]
