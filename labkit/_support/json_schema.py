"""jsonschema's names, imported in a tenth of the usual time.

jsonschema imports rfc3987_syntax, which comes with JupyterLab, and that spends over a second on
grammars for the format "iri". We let that wait until somebody checks such a format.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

__all__ = ["Draft202012Validator", "SchemaError", "ValidationError", "validators"]

_SLOW = "rfc3987_syntax"
_stand_in: Any = SimpleNamespace(
    is_valid_syntax=lambda *arguments: import_module(_SLOW).is_valid_syntax(*arguments)
)

if _SLOW not in sys.modules and find_spec(_SLOW):
    sys.modules[_SLOW] = _stand_in
try:
    from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
finally:
    if sys.modules.get(_SLOW) is _stand_in:
        del sys.modules[_SLOW]
