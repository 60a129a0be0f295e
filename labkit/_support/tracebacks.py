"""An exception in a learner's code, in their own terms."""

import linecache
import re
import traceback
from typing import Any

from labkit._support.text import clip, message_of


def describe_error(error: BaseException, namespace: dict[str, Any]) -> dict[str, str]:
    """`error`, the last `line` of theirs that ran, and a `status` if the code is not written yet."""
    while isinstance(error, BaseExceptionGroup):  # Async code wraps the exception that matters.
        error = error.exceptions[0]
    mine = [(f, n) for f, n in traceback.walk_tb(error.__traceback__) if f.f_globals is namespace]
    what = re.sub(r" at 0x[0-9a-fA-F]+", "", f"{type(error).__name__}: {message_of(error)}")
    what = clip(what.removesuffix(": "), 600)
    seen = {"error": f"Your code raised {what}" if mine else f"Using your answer raised {what}"}
    if mine:
        frame, number = mine[-1]
        source = linecache.getline(frame.f_code.co_filename, number).strip()
        seen["line"] = f"line {number}, in {frame.f_code.co_name}: {clip(source, 200)}"
    if isinstance(error, NotImplementedError):
        seen["status"] = "not started"
    return seen
