"""Time as something you pass in, so that a test of waiting does not have to wait."""

import time
from threading import Lock


class Clock:
    """Real time, in seconds."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class Calendar(Clock):
    """Real time since 1970. Unlike `Clock`'s, it means the same after a restart."""

    def now(self) -> float:
        return time.time()


class ManualClock(Clock):
    """Time that starts at zero and moves only when someone sleeps."""

    def __init__(self) -> None:
        self._now = 0.0
        self._lock = Lock()

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        with self._lock:
            self._now += seconds
