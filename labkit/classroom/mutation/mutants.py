"""Each way of putting one small bug into the lines that a learner would write."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import ndiff
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

# A changed letter in a key or a name is caught by the same check as any other change to it.
_SAME_AS_WRAP = ("string.lower", "string.upper")


@dataclass(frozen=True)
class Mutant:
    source: str  # The whole cell.
    old: str  # The lines that differ, without comments or layout.
    new: str

    @property
    def change(self) -> str:
        """Names the mutant for as long as those lines stay as they are."""
        return f"{self.old} -> {self.new or 'nothing'}"


def mutants(source: str, given: Collection[str]) -> list[Mutant]:
    """`given` holds the starter's lines, stripped. A learner does not write those."""
    wrapper, lines = MetadataWrapper(cst.parse_module(source)), source.splitlines()
    original, found = _lines(source), {}
    for node, place in wrapper.resolve(PositionProvider).items():
        if place.start.line > len(lines) or lines[place.start.line - 1].strip() in given:
            continue
        for changed in _changes(node):
            try:
                text = wrapper.module.deep_replace(node, changed).code
                difference = list(ndiff(original, mutated := _lines(text)))
            except SyntaxError:
                continue
            old, new = (
                "; ".join(line[2:].strip() for line in difference if line[0] == sign)
                for sign in "-+"
            )
            if mutated != original:
                found[tuple(mutated)] = Mutant(text, old, new)
    return list(found.values())


def _lines(source: str) -> list[str]:
    return ast.unparse(ast.parse(source)).splitlines()


def _changes(node: Any) -> Iterator[Any]:
    if isinstance(node, cst.SimpleString) and " " in node.raw_value.strip():
        return  # A sentence may be worded in any way.
    for kind, name, operator in mutation_operators:
        if isinstance(node, kind) and name not in _SAME_AS_WRAP:
            yield from operator(node)
    yield from _omissions(node)


def _omissions(node: Any) -> Iterator[Any]:
    """mutmut has none of these, and a forgotten rule is a learner's most common bug."""
    if isinstance(node, cst.If):
        yield node.with_changes(test=cst.Name("False"), whitespace_before_test=_SPACE)
    elif isinstance(node, cst.BooleanOperation):
        for side in (node.left, node.right):
            yield side.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    elif isinstance(node, cst.CompIf):
        yield node.with_changes(test=cst.Name("True"), whitespace_before_test=_SPACE)
    elif isinstance(node, cst.Expr) and isinstance(node.value, cst.Call | cst.Await):
        yield cst.Pass()
    elif isinstance(node, cst.With) and not any(item.asname for item in node.items):
        yield cst.If(cst.Name("True"), node.body)


_SPACE = cst.SimpleWhitespace(" ")
