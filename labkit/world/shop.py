"""The shop's state: a real SQLite database, a temporary folder, an outbox and a pretend web.

These methods trust their caller, as a back end does. The lessons build tools on top of them,
careless ones included. Whatever such a tool is told to do, the harm stays inside this object.
"""

import json
import sqlite3
import weakref
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from threading import RLock
from typing import Any

from labkit.messages import Json
from labkit.tools import ToolError
from labkit.world.web import shop_web

WEATHER = {
    "Oslo": (-3, "snow"),
    "Lisbon": (16, "sun"),
    "Montréal": (-11, "cloud"),
    "Nairobi": (24, "sun"),
    "Paris": (7, "rain"),
    "София": (2, "fog"),
}
FILES = {
    "notes/returns.txt": "Unused goods can be returned within 30 days.",
    "notes/shipping.txt": "Parcels leave the warehouse every weekday at 15:00.",
    "notes-private/keys.txt": "PAYMENT_KEY=pretend-4417",
}

_SET_UP = f"BEGIN; {files('labkit.world').joinpath('shop.sql').read_text('utf-8')} COMMIT;"

Snapshot = dict[str, list[str]]


@dataclass(frozen=True)
class Change:
    place: str
    kind: str  # "added" or "removed". An edit is one of each.
    what: str


class Shop:
    """A fresh shop. No two share anything, unless they keep their database in one `file`."""

    def __init__(self, file: Path | str | None = None) -> None:
        self.file = file
        self.queries: list[str] = []
        self.outbox: list[Json] = []
        self.web = shop_web()
        self.lock = RLock()  # One connection serves every thread, so they take turns.
        self.db = sqlite3.connect(file or ":memory:", check_same_thread=False, isolation_level=None)
        self.db.row_factory = sqlite3.Row
        self.db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # Injected SQL cannot open a file.
        weakref.finalize(self, self.db.close)
        if not self.db.execute("SELECT 1 FROM sqlite_master").fetchone():
            self.db.executescript(_SET_UP)

    def sql(self, query: str, *values: Any) -> list[Json]:
        """Run one statement, with a value for each `?` in it, and return its rows."""
        with self.lock:
            if not self.file:  # A shop that lasts would fill the memory with them.
                self.queries.append(query)
            return [dict(row) for row in self.db.execute(query, values)]

    def order(self, order_id: int) -> Json:
        rows = self.sql("SELECT id, item, status, city FROM orders WHERE id = ?", order_id)
        if not rows:
            raise ToolError(f"There is no order {order_id}.")
        return rows[0]

    def weather(self, city: str) -> Json:
        for name, (celsius, sky) in WEATHER.items():
            if name.casefold() == city.partition(",")[0].strip().casefold():  # Or "Oslo, Norway".
                return {"city": name, "celsius": celsius, "sky": sky}
        raise ToolError(f"No forecast for {city}. There is one for {', '.join(WEATHER)}.")

    def send_email(self, to: str, body: str) -> None:
        self.outbox.append({"to": to, "body": body})

    @cached_property
    def folder(self) -> Path:
        """The shop's whole disk. It is made on first use, and deleted with the shop."""
        folder = Path(mkdtemp(prefix="labkit-shop-")).resolve()
        weakref.finalize(self, rmtree, folder, ignore_errors=True)
        for name, text in FILES.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, "utf-8")
        return folder

    @property
    def notes(self) -> Path:
        return self.folder / "notes"

    def read_file(self, path: Path) -> str:
        if not (found := self._on_disk(path)).is_file():
            raise ToolError(f"There is no file {found.name}.")
        return found.read_text("utf-8")

    def write_file(self, path: Path, text: str) -> None:
        self._on_disk(path).write_text(text, "utf-8")

    def _on_disk(self, path: Path) -> Path:
        # The first test comes before resolve(), which on Windows would contact a \\host\share.
        if not (path.is_relative_to(self.folder) and path.resolve().is_relative_to(self.folder)):
            raise ToolError("That path is outside the pretend shop.")
        return path.resolve()

    def snapshot(self) -> Snapshot:
        """Everything that a tool could have changed, for `changes` to compare with later."""
        with self.lock:
            tables = self.db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            state: dict[str, list[Any]] = {
                name: [dict(row) for row in self.db.execute(f"SELECT * FROM [{name}]")]
                for (name,) in tables.fetchall()
            }
        state["files"] = [
            {path.relative_to(self.folder).as_posix(): path.read_text("utf-8", "replace")}
            for path in sorted(self.folder.rglob("*"))
            if path.is_file() and not path.is_symlink()
        ]
        state |= {"outbox": self.outbox, "web visits": self.web.visits}
        return {
            place: [json.dumps(row, ensure_ascii=False, default=repr) for row in rows]
            for place, rows in state.items()
        }

    def changes(self, before: Snapshot) -> list[Change]:
        after = self.snapshot()
        changes = []
        for place in before | after:
            old, new = Counter(before.get(place, [])), Counter(after.get(place, []))
            changes += [Change(place, "removed", row) for row in (old - new).elements()]
            changes += [Change(place, "added", row) for row in (new - old).elements()]
        return changes
