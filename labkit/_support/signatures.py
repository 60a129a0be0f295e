"""From a function to a name, a description, a JSON Schema and a validator that enforces it."""

import inspect
import json
import sys
import typing
from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from operator import or_
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import typing_extensions
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from labkit._support.arguments import PREFIX, validate
from labkit._support.docstrings import read_docstring
from labkit._support.schema_walk import Json, rewrite


class Described(NamedTuple):
    name: str
    description: str
    schema: Json
    validate: Callable[[Json], Json]


def describe(function: Callable[..., Any], name: str, description: str) -> Described:
    """`name` and `description`, unless they are empty, replace the function's own."""
    if not callable(function):
        raise TypeError(
            f'@tool takes a function. To name the tool, write @tool(name="{function}").'
        )
    core, open_parameters = _unwrapped(function)
    name = name or str(
        getattr(function, "__name__", getattr(core, "__name__", type(core).__name__))
    )
    if inspect.isasyncgenfunction(core):
        raise TypeError(f"{name}: a tool gives one result. Return a list instead of yielding.")
    # A decorator may have edited the docstring. A partial has one about partials, unless wrapped.
    has_own = inspect.isroutine(function) or hasattr(function, "__wrapped__")
    text, notes = read_docstring(inspect.getdoc(function if has_own else core) or "")
    if not (description := description or text):
        raise ValueError(f"Give {name} a docstring: the model chooses tools by it.")
    parameters = tuple(_parameter(name, core, one, notes) for one in open_parameters)
    try:
        try:
            model, schema = _compile(parameters, repr(parameters))
        except TypeError:  # A default such as [] cannot be a key of the cache.
            model, schema = _compile.__wrapped__(parameters, "")
    except (PydanticUserError, RecursionError) as error:
        raise TypeError(
            f"{name}: a model cannot write one of its parameters as JSON. If the program supplies "
            f"that one, bind it with functools.partial. {str(error).splitlines()[0]}"
        ) from None
    return Described(
        name, description, json.loads(schema), partial(validate, model, json.loads(schema))
    )


def _unwrapped(function: Any) -> tuple[Any, list[inspect.Parameter]]:
    """The function inside any partials and decorators, and its parameters that are not bound."""
    if isinstance(function, partial):
        core, parameters = _unwrapped(function.func)
        left = parameters[len(function.args) :]
        return core, [one for one in left if one.name not in function.keywords]
    if inspect.ismethod(function):
        core, parameters = _unwrapped(function.__func__)
        return core, parameters[1:]
    if hasattr(function, "__wrapped__") and not hasattr(function, "__signature__"):
        return _unwrapped(function.__wrapped__)
    return function, list(inspect.signature(function).parameters.values())


def _parameter(
    tool: str, core: Any, parameter: inspect.Parameter, notes: Mapping[str, str]
) -> tuple[Any, ...]:
    """Its name, type hint, default and description."""
    name = parameter.name
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"{tool}: a model names each argument, so no {parameter}.")
    if parameter.annotation is parameter.empty:
        if name == "self":
            raise TypeError(f"{tool} is a method. Make its object first: tool(thing.{tool}).")
        raise TypeError(f"{tool}: give `{name}` a type hint, as in `{name}: str`.")
    module = sys.modules.get(getattr(core, "__module__", ""))
    names = getattr(inspect.unwrap(core), "__globals__", None) or getattr(module, "__dict__", {})
    try:
        # One at a time, since the hint of a bound parameter or of the result need not resolve.
        holder = SimpleNamespace(__annotations__={name: parameter.annotation})
        hint = get_type_hints(holder, names, include_extras=True)[name]
    except NameError as error:
        raise TypeError(
            f"{tool}: the type hint of `{name}` cannot be read, since {error}. Define or import "
            "that type at the top of the file."
        ) from None
    default = ... if parameter.default is parameter.empty else parameter.default
    return name, hint, default, notes.get(name)


@lru_cache(maxsize=1024)  # A service makes the same tools again for every user, and this is slow.
def _compile(parameters: tuple[Any, ...], spelling: str) -> tuple[type[BaseModel], str]:
    """A validator and a schema. `spelling` keeps apart defaults that are equal, like 1 and True."""
    fields: Json = {}
    typed_dicts: dict[Any, Any] = {}
    for name, hint, default, note in parameters:
        # An alias lets a parameter have a name that pydantic uses itself, such as `json`.
        field = Field(alias=name, description=note) if note else Field(alias=name)
        fields[PREFIX + name] = (Annotated[_for_pydantic(hint, typed_dicts), field], default)
    model = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
    return model, json.dumps(rewrite(model.model_json_schema(), _tidy), allow_nan=False)


def _for_pydantic(hint: Any, made: dict[Any, Any]) -> Any:
    """Before Python 3.12, pydantic takes only typing_extensions' TypedDict. So we copy into that."""
    if sys.version_info >= (3, 12):
        return hint
    if typing.is_typeddict(hint):
        if hint not in made:
            hints = get_type_hints(hint, include_extras=True)
            make: Any = typing_extensions.TypedDict
            made[hint] = copy = make(hint.__name__, {}, total=hint.__total__)  # It may hold itself.
            copy.__doc__ = hint.__doc__
            copy.__annotations__ = {key: _for_pydantic(one, made) for key, one in hints.items()}
            copy.__required_keys__, copy.__optional_keys__ = (
                hint.__required_keys__,
                hint.__optional_keys__,
            )
        return made[hint]
    parts = tuple(_for_pydantic(one, made) for one in get_args(hint))
    if all(new is old for new, old in zip(parts, get_args(hint), strict=True)):
        return hint
    origin = get_origin(hint)
    return (
        reduce(or_, parts) if origin is UnionType else origin[parts if len(parts) > 1 else parts[0]]
    )


def _tidy(schema: Json) -> Json:
    """Drop pydantic's titles, which cost tokens and repeat the names, and put `type` first."""
    if "prefixItems" in schema:  # A tuple. OpenAI refuses any array that has no `items`.
        kinds = list({json.dumps(one): one for one in schema["prefixItems"]}.values())
        schema.setdefault("items", kinds[0] if len(kinds) == 1 else {"anyOf": kinds})
    try:
        json.dumps(schema.get("default"), allow_nan=False)
    except ValueError:  # JSON has no infinity. The default still applies.
        del schema["default"]
    first = {key: schema[key] for key in ("type", "description", "properties") if key in schema}
    return first | {key: value for key, value in schema.items() if key != "title"}
