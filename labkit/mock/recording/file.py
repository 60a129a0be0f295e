"""The file of a recording: JSON, with one exchange on each line so that adding one is cheap.

    {"version": 1, "exchanges": [
    {"method": "POST", ...}
    ,{"method": "POST", ...}
    ], "date": "2027-01-02", "models": [...]}

Any other layout of the same JSON is read too.
"""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import SoftFileLock

from labkit._support.files import write_whole
from labkit.mock.conversation import Json

VERSION = 1
FIELDS = {
    "method": str,
    "path": str,
    "request": object,
    "status": int,
    "content_type": str,
    "response": str,
}

_FIRST_LINE = b'{"version": %d, "exchanges": [\n' % VERSION
_LAST_LINE = re.compile(rb'\n\], ("date": .*\})\n\Z')
_LONGEST_LAST_LINE = 65_536


def load(path: Path) -> Json:
    content = path.read_bytes()
    try:
        try:
            recording: Json = json.loads(content)
        except ValueError:
            if not content.startswith(_FIRST_LINE) or _LAST_LINE.search(content):
                raise
            recording = _salvaged(content, path)
        _require(recording, {"version": object}, "it")
        if recording["version"] != VERSION:
            raise ValueError(
                f"its version is {recording['version']!r}, and must be the number {VERSION}"
            )
        _require(recording, {"date": str, "models": list, "exchanges": list}, "it")
        for number, exchange in enumerate(recording["exchanges"], start=1):
            _require(exchange, FIELDS, f"exchange {number}")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a recording that labkit can read: {error}") from None
    return recording


def require_recording(path: Path) -> None:
    if path.exists() and not _ending(path):
        load(path)


def append(path: Path, exchange: Json) -> None:
    """Safe beside other threads and processes that do the same."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with SoftFileLock(path.with_name(f".{path.name}.lock"), timeout=60, poll_interval=0.01):
        if path.exists() and (ending := _ending(path)):
            at, models = ending
            with path.open("r+b") as file:
                file.truncate(at)  # First, so that a crash leaves nothing of the old ending.
                file.seek(at)
                file.write(b"," + _lines([exchange], models))
        else:
            earlier = load(path)["exchanges"] if path.exists() else []
            write_whole(path, _FIRST_LINE + _lines([*earlier, exchange], []))


def keep_exchanges(path: Path, is_wanted: Callable[[Json], bool]) -> None:
    exchanges = load(path)["exchanges"]
    if not (kept := list(filter(is_wanted, exchanges))):
        path.unlink()
    elif kept != exchanges:
        write_whole(path, _FIRST_LINE + _lines(kept, []))


def _lines(exchanges: list[Json], models: list[str]) -> bytes:
    date = datetime.now(UTC).date().isoformat()
    last = json.dumps({"date": date, "models": _models(exchanges, models)})
    return ("\n,".join(map(json.dumps, exchanges)) + f"\n], {last[1:]}\n").encode()


def _ending(path: Path) -> tuple[int, list[str]] | None:
    """Where the last line starts, and the models that it lists. None for another layout."""
    with path.open("rb") as file:
        first = file.read(len(_FIRST_LINE))
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_LAST_LINE))
        found = _LAST_LINE.search(file.read())
    if first == _FIRST_LINE and found and start + found.start() > len(first):
        with suppress(ValueError, KeyError):
            return start + found.start() + 1, json.loads(b"{" + found[1])["models"]
    return None


def _salvaged(content: bytes, path: Path) -> Json:
    """The whole lines of a file whose writer died, or is still writing."""
    lines = content.split(b"\n")[1:-1]
    exchanges = [json.loads(line.removeprefix(b",")) for line in lines]
    for number, exchange in enumerate(exchanges, start=1):
        _require(exchange, FIELDS, f"exchange {number}")
    date = datetime.fromtimestamp(path.stat().st_mtime, UTC).date().isoformat()
    return {
        "version": VERSION,
        "date": date,
        "models": _models(exchanges, []),
        "exchanges": exchanges,
    }


def _require(found: object, fields: dict[str, type], what: str) -> None:
    for name, kind in fields.items():
        if not isinstance(found, dict) or name not in found:
            raise ValueError(f"{what} lacks the field {name!r}")
        if not isinstance(found[name], kind):
            raise ValueError(f"{what} has a {name!r} that is not a {kind.__name__}")


def _models(exchanges: list[Json], earlier: list[str]) -> list[str]:
    answered = (exchange for exchange in exchanges if exchange["status"] < 400)
    return sorted({*earlier, *filter(None, map(_model, answered))})


def _model(exchange: Json) -> str:
    """The model that answered, which a setting or an alias can make differ from the one asked."""
    if answered := re.search(r'"model(?:Version)?": ?"([^"]+)"', exchange["response"]):
        return answered[1]
    if in_path := re.search("/models/([^/:]+):", exchange["path"]):
        return in_path[1]
    body = exchange["request"]
    return str(body.get("model", "")) if isinstance(body, dict) else ""
