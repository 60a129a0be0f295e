"""Validate against somebody else's JSON Schema: nothing is fetched, and no schema can hang us."""

from collections.abc import Iterator
from contextvars import ContextVar
from itertools import count, islice
from typing import Any

from referencing import Registry

from labkit._support.json_schema import Draft202012Validator, ValidationError, validators
from labkit._support.patterns import breaks_pattern
from labkit._support.schema_walk import Json, rewrite

MAX_REFERENCES = 20_000  # Followed for one value. A few lines of them can branch for ever.
MAX_ERRORS = 20

_followed: ContextVar[Iterator[int]] = ContextVar("followed")


class UnusableSchema(Exception):
    """The schema cannot say whether the value fits."""


def errors_in(value: Any, schema: Json) -> list[ValidationError]:
    _followed.set(count())
    try:
        validator = _Validator(rewrite(schema, _bounded), registry=Registry())  # Empty: no fetch.
        return list(islice(validator.iter_errors(value), MAX_ERRORS))
    except Exception as error:  # A malformed schema fails in any way at all.
        raise UnusableSchema(
            "a $ref leads nowhere or without end, or a keyword is malformed"
        ) from error


def _bounded(node: Json) -> Json:
    """Without what would reach Python's own regular expressions. It then accepts more, not less."""
    unsafe = {"$schema", "unevaluatedProperties", "unevaluatedItems", "$dynamicRef"}
    if "patternProperties" in node:
        unsafe |= {"patternProperties", "additionalProperties"}
    return {key: value for key, value in node.items() if key not in unsafe}


def _pattern(validator: Any, pattern: str, value: Any, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, str) and breaks_pattern(value, pattern):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _reference(validator: Any, reference: str, value: Any, schema: Json) -> Any:
    if next(_followed.get()) > MAX_REFERENCES:
        raise UnusableSchema
    return Draft202012Validator.VALIDATORS["$ref"](validator, reference, value, schema)


def _never(*_: Any) -> None:
    """For a keyword that `_bounded` missed, since only a reference leads to its schema."""


_KEYWORDS: Json = {"pattern": _pattern, "$ref": _reference, "patternProperties": _never}
_Validator = validators.extend(Draft202012Validator, _KEYWORDS)  # type: ignore[no-untyped-call]
