"""Write any value as text that a model can read: a string as it is, and all else as valid JSON."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from io import IOBase
from itertools import islice
from math import isfinite
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

from pydantic_core import to_jsonable_python

from labkit._support.text import whole_characters

MAX_ITEMS = 100_000  # Of a generator or a cursor, which may have no end.
MAX_DEPTH = 100
_STRICT = json.JSONEncoder(ensure_ascii=False, allow_nan=False)

Substitute = Callable[[Any], str | None]  # Text to stand in a value's place, or None.


def as_text(value: Any, substitute: Substitute | None = None) -> str:
    if not substitute and not isinstance(value, str):
        with suppress(TypeError, ValueError, RecursionError):  # Most values are JSON already.
            return whole_characters(_STRICT.encode(value))
    if not isinstance(value, str):
        value = json.dumps(_plain(value, substitute or (lambda _: None), ()), ensure_ascii=False)
    return whole_characters(value)


def first_items(values: Iterable[Any]) -> list[Any]:
    items = list(islice(values, MAX_ITEMS + 1))
    return items if len(items) <= MAX_ITEMS else [*items[:MAX_ITEMS], "[more items left out]"]


def _plain(value: Any, substitute: Substitute, around: tuple[int, ...]) -> Any:
    """`around` holds the ids of the containers that `value` is in."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if isfinite(value) else json.dumps(value)  # "NaN" or "Infinity", as text.
    if text := substitute(value):
        return text
    if id(value) in around:
        return "[a repeat of what holds it]"
    if len(around) > MAX_DEPTH:
        return "[nested too deeply]"
    around = (*around, id(value))
    if isinstance(value, Mapping):
        pairs = ((_plain(k, substitute, around), v) for k, v in value.items())
        return {as_text(key): _plain(part, substitute, around) for key, part in pairs}
    if isinstance(value, list | tuple):
        return [_plain(part, substitute, around) for part in value]
    return _plain(_simpler(value), substitute, around)


def _simpler(value: Any) -> Any:
    """One step towards JSON. Libraries are known by their methods, so that none is imported."""
    if isinstance(value, bytes | bytearray | memoryview):
        try:
            return bytes(value).decode()
        except UnicodeDecodeError:
            return {"base64": b64encode(value).decode()}
    if isinstance(value, type | IOBase):
        return f"<{getattr(value, '__name__', type(value).__name__)}>"
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if is_dataclass(value):
        return {one.name: getattr(value, one.name) for one in fields(value)}
    if hasattr(value, "model_dump"):
        try:
            return value.model_dump(mode="json", by_alias=True)
        except ValueError:  # It holds something that pydantic cannot write, and we can.
            return value.model_dump(by_alias=True)
    if hasattr(value, "iterrows"):  # A pandas table. An index that has a name holds data.
        return (value.reset_index() if any(value.index.names) else value).to_dict("records")
    if hasattr(value, "to_dicts"):  # A Polars table.
        return value.to_dicts()
    if hasattr(value, "_asdict"):  # SQLAlchemy's rows.
        return value._asdict()
    if hasattr(value, "keys") and hasattr(value, "__getitem__"):  # sqlite3's rows.
        return {key: value[key] for key in value.keys()}  # noqa: SIM118
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays. Its times would become integers.
        is_time = getattr(getattr(value, "dtype", None), "kind", "") in ("M", "m")
        return (value.astype(str) if is_time else value).tolist()
    # A network or a URL may be iterable too, but says more as text.
    has_text = any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])
    if isinstance(value, Iterable) and not has_text:
        return first_items(value)
    # A plain object's attributes were not written for a model, and may be private.
    fallback = str if has_text else lambda _: f"<{type(value).__name__} object>"
    return to_jsonable_python(value, fallback=fallback)


def shorten(content: str, limit: int) -> str:
    """`content` if it fits, or else valid JSON that holds its beginning and says so."""
    if len(content) <= limit:
        return content
    room = limit - 80  # The wrapper needs some too.
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(content), list):
            kept, used = 0, 0
            while kept < len(items) and (used := used + len(as_text([items[kept]]))) <= room:
                kept += 1
            if kept:
                return as_text({"items": items[:kept], "items_left_out": len(items) - kept})
    start = content[:room]
    while len(as_text([start])) > room:  # Escapes such as \" take extra room.
        start = start[: len(start) * 9 // 10]
    return as_text({"beginning": start, "characters_left_out": len(content) - len(start)})
