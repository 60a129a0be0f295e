"""Note what a learner's function returns, so that feedback can show it beside the observer's report."""

import inspect
import reprlib
from functools import wraps
from typing import Any

_PLAIN = (type(None), bool, int, float, str, list, tuple, dict, set)


class _Brief(reprlib.Repr):
    """Quick however large the value, and it runs none of the learner's code."""

    def __init__(self) -> None:
        super().__init__()
        self.maxstring, self.maxlevel = 200, 5
        self.maxdict = self.maxlist = self.maxtuple = self.maxset = 8

    def repr1(self, value: Any, level: int) -> str:
        if type(value) not in _PLAIN or (type(value) is int and value.bit_length() > 999):
            return f"<{type(value).__name__}>"
        if type(value) is dict and level > 0:  # reprlib would sort its keys.
            pairs = zip(range(self.maxdict), list(value.items()), strict=False)
            shown = [
                f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for _, (k, v) in pairs
            ]
            return "{" + ", ".join(shown + ["..."] * (len(value) > self.maxdict)) + "}"
        return super().repr1(value, level)


def watched(answer: Any) -> tuple[Any, list[str]]:
    """`answer`, and a list that will hold each value that it returns, as text."""
    returned: list[str] = []
    if not inspect.isfunction(answer):
        return answer, returned

    def noted(value: Any) -> Any:
        returned.append(_Brief().repr(value) if type(value) in _PLAIN else "")
        return value

    @wraps(answer)
    def plain(*args: Any, **kwargs: Any) -> Any:
        return noted(answer(*args, **kwargs))

    @wraps(answer)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return noted(await answer(*args, **kwargs))

    return awaited if inspect.iscoroutinefunction(answer) else plain, returned
