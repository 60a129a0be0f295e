"""Settings: from `labkit.setup(...)`, else the environment, else the course's `.env` file.

The file is read, not loaded into the environment, so no subprocess inherits a key from it.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

MODES = ("mock", "local", "live", "record", "replay")
CODE, ENVIRONMENT = "your code", "the environment"  # The places other than a file.
KEY_REMOVED = "[key removed]"

chosen: dict[str, str] = {}  # What this program set with a call.
_mock_only: list[None] = []  # One entry for each `mock_only` block that is open.
_seen_from: list[Path] = []  # The same, for `as_seen_from`.


class SettingError(Exception):
    """A setting is missing or wrong. The message says how to fix it."""


def env_file() -> Path | None:
    """The nearest `.env`, but none above a course folder and none of another user's."""
    here = _seen_from[-1] if _seen_from else Path.cwd()
    for folder in (here, *here.parents):
        if (path := folder / ".env").is_file() and _is_ours(path):
            return path
        came_from = here.relative_to(folder).parts[:1]
        if set(came_from) & {"notebooks", "exercises", "solutions"} or _is_course(folder):
            break
    return None


@contextmanager
def as_seen_from(folder: Path) -> Iterator[None]:
    """Within this block, the search for `.env` starts in `folder`, and not in the current one."""
    _seen_from.append(folder.resolve())
    try:
        yield
    finally:
        _seen_from.pop()


def places(file: Path | None) -> Iterator[tuple[str, Mapping[str, str]]]:
    """The values in each place, under its name. The first place that has a setting decides."""
    yield CODE, chosen
    yield ENVIRONMENT, os.environ
    if file and file.is_file():
        yield str(file), _read(file)


def find(name: str, file: Path | None) -> tuple[str, str]:
    """A setting and the place that it comes from. Both are empty if it is not set."""
    for place, values in places(file):
        if value := values.get(name, "").strip():
            return value, place
    return "", ""


def get(name: str, default: str = "") -> str:
    return find(name, env_file())[0] or default


def number(name: str, default: int) -> int:
    if not (text := get(name, str(default)).replace("_", "")).isdecimal():
        raise SettingError(f"{name} must be a whole number, such as {default}.")
    return int(text)


def mode() -> str:
    """Mock unless LABKIT_MODE says otherwise. Having a key is not a request to spend money."""
    return mode_under(env_file())


def mode_under(file: Path | None) -> str:
    value = "mock" if _mock_only else find("LABKIT_MODE", file)[0].lower() or "mock"
    if value not in MODES:
        raise SettingError(f"LABKIT_MODE must be one of {', '.join(MODES)}.")
    return value


def is_mock_only() -> bool:
    return bool(_mock_only)


@contextmanager
def mock_only() -> Iterator[None]:
    """Within this block nothing goes live, on any thread, whatever the settings say."""
    _mock_only.append(None)
    try:
        yield
    finally:
        _mock_only.pop()


def keys() -> list[str]:
    """Every key and token that is configured, for any service."""
    found = {name: os.environ[name] for name in os.environ if _is_key_name(name)}
    in_file: Mapping[str, str] = {}
    with suppress(SettingError, OSError):  # Then nothing can use the file's keys either.
        in_file = _read(file, strict=False) if (file := env_file()) else {}
    pairs = (*found.items(), *in_file.items())
    return [value.strip() for name, value in pairs if _is_key_name(name)]


def without_keys(text: str, others: Iterable[str] = ()) -> str:
    for key in sorted({*keys(), *others}, key=len, reverse=True):
        # A stand-in such as "not-needed" may be ordinary words, and is no secret.
        if len(key) >= 16 or (len(key) >= 8 and re.search(r"\d", key)):
            text = text.replace(key, KEY_REMOVED)
    return text


@lru_cache(maxsize=1024)  # Every result of a tool makes us go through the whole environment.
def _is_key_name(name: str) -> bool:
    return name.upper().endswith(
        ("API_KEY", "ADMIN_KEY", "ACCESS_KEY", "SECRET_KEY", "_TOKEN", "_SECRET")
    )


def _is_course(folder: Path) -> bool:
    return (folder / "notebooks").is_dir() and (folder / "exercises").is_dir()


def _is_ours(path: Path) -> bool:
    # Anyone can put a file in /tmp. One of root's is the administrator's, on a shared server.
    return (
        path.parent == Path.cwd()
        or not hasattr(os, "getuid")
        or path.stat().st_uid in (0, os.getuid())
    )


def _read(path: Path, strict: bool = True) -> Mapping[str, str]:
    try:
        values = _parse(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise SettingError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    for name, value in values.items() if strict else ():
        # Filled in, it would let whoever wrote the file send your secrets to their server.
        if "${" in value and name.startswith(
            ("LABKIT_", "ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_GEMINI_")
        ):
            raise SettingError(f"{name} in {path} names another variable. Write the value itself.")
    return values


@lru_cache(maxsize=4)
def _parse(text: str) -> dict[str, str]:
    from io import StringIO

    from dotenv import dotenv_values

    values = dotenv_values(stream=StringIO(text), interpolate=False)
    return {name.upper(): value or "" for name, value in values.items()}
