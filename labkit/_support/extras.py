"""Install one of the project's optional parts, when a command first needs it."""

import subprocess
import sys
from collections.abc import Callable
from importlib import invalidate_caches, metadata

from packaging.requirements import Requirement

from labkit._support.files import InputError


def lacking(extra: str) -> list[str]:
    """The packages of an extra that are not installed in a version that fits."""
    found = []
    for need in map(Requirement, metadata.requires("tool-use-lab") or []):
        marker = need.marker
        if marker and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
            versions = (one.version for one in metadata.distributions(name=need.name))
            if not any(one in need.specifier for one in versions):
                need.marker = None
                found.append(str(need))
    return found


def install_extra(extra: str, say: Callable[[str], object], advice: str = "") -> None:
    if not (packages := lacking(extra)):
        return
    say(f"Installing {', '.join(packages)}.")
    pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:"]
    if subprocess.call([*pip, *packages]):
        raise InputError(f"that could not be installed, and the reason is above. {advice}".strip())
    invalidate_caches()
