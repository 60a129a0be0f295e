"""For observers: a learner's function as a new process would have it.

A notebook cannot be restarted from inside. So we copy the names that the function uses, run their
definitions again where we have the source, and give `hash` of a text another value, as Python does.
"""

import ast
import inspect
import linecache
from contextlib import suppress
from copy import deepcopy
from types import CodeType, FunctionType
from typing import Any

from labkit.messages import Json


def restarted(answer: Any, name: str) -> Any:
    """Call this before `answer` runs, so that the copy holds nothing that it goes on to remember."""
    if not inspect.isfunction(function := inspect.unwrap(answer)):
        return answer
    old = function.__globals__
    new = old | {"hash": _salted} | ({"hash": old["hash"]} if "hash" in old else {})
    used = [name]
    for one in used:  # The list grows as we go.
        value = old.get(one)
        if inspect.isfunction(value) and value.__globals__ is old:
            used += sorted(_names_in(value.__code__) - set(used))
            new[one] = _moved(value, new)
        elif type(value) in (dict, list, set):
            with suppress(Exception):
                new[one] = deepcopy(value)
    _define_again(function.__code__.co_filename, set(used) | _names_in(function.__code__), new)
    return new.get(name, answer)


def _salted(value: Any) -> int:
    has_text = isinstance(value, str | bytes) or "'" in repr(value)
    return hash((value, "another process")) if has_text else hash(value)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(one) for one in code.co_consts if isinstance(one, CodeType))
    return set(code.co_names).union(*inner)


def _moved(function: FunctionType, names: Json) -> FunctionType:
    moved = FunctionType(
        function.__code__, names, None, function.__defaults__, function.__closure__
    )
    moved.__kwdefaults__, moved.__dict__ = function.__kwdefaults__, dict(vars(function))
    return moved


def _define_again(file: str, wanted: set[str], names: Json) -> None:
    with suppress(SyntaxError):  # A cell with Jupyter's own commands in it.
        for node in ast.parse("".join(linecache.getlines(file))).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                bound = {node.name}
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                bound = {
                    one.id for t in targets for one in ast.walk(t) if isinstance(one, ast.Name)
                }
            else:
                continue
            if bound & wanted:
                with suppress(Exception):
                    exec(compile(ast.Module([node], []), file, "exec"), names)
