"""Describe the shape of a request, and refuse a value that does not have it.

A shape is a function of a value and its place. The functions here build such functions.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

from labkit.mock.conversation import Json
from labkit.mock.rules.refusal import Place, Refusal, Tag

Shape = Callable[[Any, Place], None]

# Each JSON type as OpenAI names it, and as Anthropic does.
TYPE_NAMES: dict[type, tuple[str, str]] = {
    str: ("a string", "string"),
    int: ("an integer", "integer"),
    float: ("a decimal", "number"),
    bool: ("a boolean", "boolean"),
    list: ("an array", "list"),
    dict: ("an object", "dictionary"),
    type(None): ("null", "null"),
}


def wrong_type(value: Any, place: Place, *wanted: type) -> Refusal:
    expected = " or ".join(TYPE_NAMES[kind][0] for kind in wanted)
    return Refusal(
        "wrong-type",
        place,
        expected=f"one of {expected}" if len(wanted) > 1 else expected,
        valid=TYPE_NAMES[wanted[-1]][1],
        got=TYPE_NAMES[type(value)][0],
    )


def anything(value: Any, place: Place) -> None:
    pass


def typed(kind: type) -> Shape:
    def check(value: Any, place: Place) -> None:
        if type(value) is not kind:  # `isinstance` would take True for an integer.
            raise wrong_type(value, place, kind)

    return check


STRING, BOOLEAN, OBJECT = typed(str), typed(bool), typed(dict)


def lacking(feature: str) -> Shape:
    """Valid for the real API, but beyond the mock, unless it is switched off."""

    def check(value: Any, place: Place) -> None:
        if value:
            raise Refusal("unsupported", place, feature=feature)

    return check


@cache
def text(longest: int | None = None, pattern: str = "") -> Shape:
    """A string that is not empty."""
    matches = re.compile(pattern or "(?s).*").fullmatch

    def check(value: Any, place: Place) -> None:
        STRING(value, place)
        if not value:
            raise Refusal("empty-string", place)
        if longest and len(value) > longest:
            raise Refusal("long-string", place, limit=longest, length=len(value))
        if not matches(value):
            raise Refusal("pattern", place, pattern=pattern)

    return check


def number(kind: type, low: float, high: float = float("inf")) -> Shape:
    def check(value: Any, place: Place) -> None:
        if type(value) not in (int, kind):
            raise wrong_type(value, place, kind)
        word = "integer" if kind is int else "decimal"
        if value < low:
            raise Refusal("too-small", place, kind=word, limit=low, value=value)
        if value > high:
            raise Refusal("too-big", place, kind=word, limit=high, value=value)

    return check


def quoted(words: Iterable[str]) -> str:
    return ", ".join(f"'{word}'" for word in words)


def one_of(words: str) -> Shape:
    allowed = words.split()

    def check(value: Any, place: Place) -> None:
        STRING(value, place)
        if value not in allowed:
            raise Refusal("wrong-value", place, value=value, allowed=quoted(allowed))

    return check


def list_of(item: Shape, *, empty: bool = True, longest: int | None = None) -> Shape:
    def check(value: Any, place: Place) -> None:
        if type(value) is not list:
            raise wrong_type(value, place, list)
        if not value and not empty:
            raise Refusal("empty-list", place)
        if longest and len(value) > longest:
            raise Refusal("long-list", place, limit=longest, length=len(value))
        for index, child in enumerate(value):
            item(child, (*place, index))

    return check


def either(shapes: Mapping[type, Shape]) -> Shape:
    """One shape for each JSON type that is allowed."""

    def check(value: Any, place: Place) -> None:
        if type(value) not in shapes:
            raise wrong_type(value, place, *shapes)
        shapes[type(value)](value, place)

    return check


def text_or_list(item: Shape) -> Shape:
    return either({str: anything, list: list_of(item)})


def fields(
    required: Mapping[str, Shape],
    optional: Mapping[str, Shape] | None = None,
    *,
    only: str | None = None,
) -> Shape:
    """An object. Other keys may be there, unless `only` lists the ones that may."""
    extras = optional or {}
    known = None if only is None else {*required, *extras, *only.split()}

    def check(value: Any, place: Place) -> None:
        if type(value) is not dict:
            raise wrong_type(value, place, dict)
        for key, shape in required.items():
            if key not in value:
                raise Refusal("missing", (*place, key), key=key)
            shape(value[key], (*place, key))
        for key, child in value.items():
            if key in extras:
                if child is not None:
                    extras[key](child, (*place, key))
            elif known is not None and key not in known:
                raise Refusal("unknown-key", (*place, key), key=key)

    return check


def tagged(variants: Mapping[str, Shape], key: str = "type", default: str | None = None) -> Shape:
    """An object whose `key` says which shape it has."""
    steps = {tag: Tag(tag) for tag in variants}

    def check(value: Json, place: Place) -> None:
        if type(value) is not dict:
            raise wrong_type(value, place, dict)
        tag = value.get(key)
        if tag is None and (tag := default) is None:
            raise Refusal("missing", (*place, key), key=key)
        if type(tag) is not str:
            raise wrong_type(tag, (*place, key), str)
        if tag not in variants:
            raise Refusal("wrong-tag", place, key=key, value=tag, allowed=quoted(variants))
        variants[tag](value, (*place, steps[tag]))

    return check


def each(names: str, shape: Shape = anything) -> dict[str, Shape]:
    """The same shape for several keys or variants."""
    return dict.fromkeys(names.split(), shape)
