"""Split a docstring into what describes the tool, and what describes each parameter."""

import re
from collections.abc import Mapping
from functools import lru_cache

import docstring_parser

# A section in Google's style: a heading, and the indented lines below it.
_SECTION = r"^(?:{}):[ \t]*\n((?:[ \t]*\n)*(?:[ \t]+\S.*\n|[ \t]*\n)+)"
_PARAMETERS = re.compile(
    _SECTION.format("(?:Keyword |Other )?(?:Args|Arguments|Parameters|Params)"), re.M | re.I
)
_FOR_PROGRAMMERS = re.compile(_SECTION.format("Returns|Yields|Raises|Examples?|Attributes"), re.M)


@lru_cache(maxsize=1024)  # A service makes the same tools again for every user.
def read_docstring(doc: str) -> tuple[str, Mapping[str, str]]:
    """Google's, NumPy's, Sphinx's and Epydoc's styles are all read."""
    doc += "\n"
    if sections := _PARAMETERS.findall(doc):
        # By itself, the parser drops keyword sections, and whatever is written below the last one.
        listed = [f".\n\nArgs:\n{section}" for section in sections]
        parsed = [docstring_parser.parse(one) for one in listed]
        description = re.sub(
            r"\n{3,}", "\n\n", _FOR_PROGRAMMERS.sub("\n", _PARAMETERS.sub("\n", doc))
        )
    else:
        parsed = [docstring_parser.parse(f"\n{doc}")]
        remarks = [one for one in parsed[0].meta if one.args[0] in ("notes", "warnings")]
        parts = [parsed[0].description, *(one.description for one in remarks)]
        description = "\n\n".join(part.strip() for part in parts if part)
    notes = {
        name.strip(): parameter.description
        for one in parsed
        for parameter in one.params
        for name in parameter.arg_name.split(",")  # NumPy's style has `x, y : float`.
        if parameter.description
    }
    return description.strip(), notes
