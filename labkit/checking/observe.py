"""The half of a check that runs the learner's code. It reports what happened and judges nothing."""

import asyncio
import inspect
import io
import json
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import lru_cache, partial
from threading import Thread
from traceback import walk_stack
from typing import Any

from labkit._support.interrupt import interrupt
from labkit._support.nesting import nested_deeper_than
from labkit._support.tracebacks import describe_error
from labkit.checking.lesson import Exercise
from labkit.checking.returns import watched
from labkit.messages import Json
from labkit.settings import mock_only

CPU_SECONDS = 4.0
WAIT_SECONDS = 10.0
MAX_OBSERVATION_CHARS = 1_000_000
MAX_DEPTH = 100
STOPPED = "Your code did not finish, so it was stopped. Is there a loop with no way out?"


class Allowance:
    """The time that a learner's code may take, counted so that a crowded machine takes none of it.

    Processor time catches a busy loop. Code that waits for ever uses none, so time on the clock
    counts too, but only in proportion to the share of a core that was there to be had.
    """

    def __init__(self, cpu_clock: Callable[[], float], scale: float = 1) -> None:
        self._cpu_clock = cpu_clock
        self._cpu_end = cpu_clock() + CPU_SECONDS * scale
        self._wait_left = WAIT_SECONDS * scale
        self._counted_to = time.monotonic()

    def is_spent(self) -> bool:
        """Ask this several times a second. A longer gap is taken for a suspended machine."""
        now = time.monotonic()
        if now - self._counted_to >= 1:
            self._wait_left -= min(now - self._counted_to, 2) * _share_of_a_core(int(now))
            self._counted_to = now
        return self._wait_left <= 0 or self._cpu_clock() >= self._cpu_end


@lru_cache(maxsize=1)  # Measuring is work too, so all who ask within one second share it.
def _share_of_a_core(second: int) -> float:
    cpu, wall = time.thread_time(), time.monotonic()
    while (passed := time.monotonic() - wall) < 0.05:
        pass
    return min(1, max(0.01, (time.thread_time() - cpu) / passed))


def observe(exercise: Exercise, namespace: Json, inputs: Json, time_scale: float = 1) -> Json:
    """Run the exercise's observer on the answer in `namespace`.

    The result has `value` or `error`. It may also have `line` (the learner's), `returned`,
    `printed`, `note`, and `status` ("not started", "missing" or "stopped").
    """
    if exercise.name not in namespace:
        return {"status": "missing", "error": f"`{exercise.name}` is not defined."}
    if (answer := namespace[exercise.name]) is ...:
        return {"status": "not started", "error": f"`{exercise.name}` is still `...`."}
    seen: Json = {}
    answer, returned = watched(answer)

    def work() -> None:
        try:
            value = exercise.observer(answer, **json.loads(json.dumps(inputs)))
            value = asyncio.run(value) if inspect.iscoroutine(value) else value
            seen["value"] = _plain(value, lambda note: seen.setdefault("note", note))
        except BaseException as error:
            seen.update(describe_error(error, namespace))

    # A thread can be stopped from outside, and has no notebook event loop in its way.
    printed = _Printed()
    with mock_only(), redirect_stdout(printed), redirect_stderr(printed):
        finished = _run_in_time(Thread(target=work, daemon=True), time_scale, exercise.imports)
    if not finished:
        return {"status": "stopped", "error": STOPPED, "line": seen.get("line", "")}
    if len(set(returned)) == 1:  # Of several values, any one would mislead.
        seen["returned"] = returned[0]
    return seen | {"printed": printed.getvalue()}


def attempt(function: Callable[..., Any], *args: Any, refusal: type[Exception] = ValueError) -> Any:
    """For observers: what `function` returns, or "raises ValueError" when it refuses."""
    try:
        return function(*args)
    except NotImplementedError:  # A RuntimeError, but it means that there is no answer yet.
        raise
    except refusal:
        return f"raises {refusal.__name__}"


def _run_in_time(thread: Thread, scale: float, imports: Sequence[str]) -> bool:
    allow = partial(Allowance, lambda: time.process_time() - time.thread_time(), scale)
    allowance = allow()
    thread.start()
    try:
        while thread.is_alive() and not allowance.is_spent():
            thread.join(0.05)
            if thread.is_alive() and _is_importing(
                thread, imports
            ):  # That is not the answer's time.
                allowance = allow()
        return not thread.is_alive()
    finally:  # Also when the learner presses Stop.
        for _ in range(50):  # More than once, since a bare `except:` swallows it.
            if not thread.is_alive():
                break
            interrupt(thread.ident or 0)
            thread.join(0.01)


def _is_importing(thread: Thread, modules: Sequence[str]) -> bool:
    packages = {name.partition(".")[0] for name in modules}
    top = sys._current_frames().get(thread.ident or 0)
    return top is not None and any(
        frame.f_code.co_name == "<module>"
        and (spec := frame.f_globals.get("__spec__"))
        and spec.name.partition(".")[0] in packages
        for frame, _ in walk_stack(top)
    )


def _plain(value: Any, remark: Callable[[str], object]) -> Any:
    """`value` after a trip through JSON, so that no `__eq__` of the learner's reaches a judge."""

    def convert(thing: Any) -> Any:
        if hasattr(thing, "model_dump") and not isinstance(thing, type):
            return thing.model_dump(mode="json", exclude_none=True)
        kind = type(thing).__name__
        if inspect.isawaitable(thing):
            remark(
                "Your result holds something that is still to be awaited. Is an `await` missing?"
            )
        else:
            remark(f"Your result holds a {kind}, which is not plain data such as a list or a dict.")
        if inspect.iscoroutine(thing):
            thing.close()
        return f"<{kind} object>"

    text = json.dumps(value, default=convert)
    if len(text) > MAX_OBSERVATION_CHARS:
        raise ValueError(f"the result is longer than {MAX_OBSERVATION_CHARS:,} characters")
    if nested_deeper_than(MAX_DEPTH, [plain := json.loads(text)]):
        raise ValueError(f"the result is nested {MAX_DEPTH} levels deep or more")
    return plain


class _Printed(io.StringIO):
    """Keeps the start of what an answer prints, so that a flood costs no memory."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, 600 - self.tell())])
        return len(text)
