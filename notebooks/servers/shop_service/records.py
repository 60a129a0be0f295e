"""What the service must still know after a restart. It is kept in the shop's own database."""

import json
import secrets
from dataclasses import dataclass

from labkit import guards
from labkit.messages import Json
from labkit.run import Run
from labkit.world import Shop


@dataclass
class Offer:
    """A run that is paused until the customer says yes or no. Its id is the idempotency key."""

    id: str
    run: Run | None  # None once it is answered.
    items: list[Json]
    expires: float
    said_yes: bool
    receipt: Json | None


class Offers:
    def __init__(self, shop: Shop) -> None:
        self.shop = shop
        shop.sql("""CREATE TABLE IF NOT EXISTS offers (
            id TEXT PRIMARY KEY, customer_id INTEGER NOT NULL, run TEXT, items TEXT NOT NULL,
            expires REAL NOT NULL, said_yes INTEGER, receipt TEXT)""")
        shop.sql("CREATE INDEX IF NOT EXISTS open ON offers (customer_id) WHERE receipt IS NULL")

    def add(self, customer_id: int, run: Run, items: list[Json], expires: float) -> str:
        offer_id = secrets.token_urlsafe(16)
        values = (offer_id, customer_id, run.to_json(), json.dumps(items), expires)
        self.shop.sql("INSERT INTO offers VALUES (?, ?, ?, ?, ?, NULL, NULL)", *values)
        return offer_id

    def find(self, customer_id: int, offer_id: str) -> Offer | None:
        query = "SELECT * FROM offers WHERE id = ? AND customer_id = ?"
        for row in self.shop.sql(query, offer_id, customer_id):
            run = Run.from_json(row["run"]) if row["run"] else None
            items, receipt = json.loads(row["items"]), json.loads(row["receipt"] or "null")
            return Offer(offer_id, run, items, row["expires"], bool(row["said_yes"]), receipt)
        return None

    def open_for(self, customer_id: int, now: float) -> Json | None:
        query = "SELECT * FROM offers WHERE customer_id = ? AND receipt IS NULL AND expires > ?"
        for row in self.shop.sql(query, customer_id, now):
            return {"id": row["id"], "items": json.loads(row["items"])}
        return None

    def close(self, offer_id: str, said_yes: bool, receipt: Json) -> None:
        query = "UPDATE offers SET run = NULL, said_yes = ?, receipt = ? WHERE id = ?"
        self.shop.sql(query, said_yes, json.dumps(receipt), offer_id)

    def withdraw(self, customer_id: int) -> None:
        self.shop.sql("DELETE FROM offers WHERE customer_id = ? AND receipt IS NULL", customer_id)


class AuditTable(guards.Audit):
    """Lesson 13's audit log, as a table. No tool takes SQL, so none can reach it."""

    def __init__(self, shop: Shop, key: bytes) -> None:
        super().__init__(key=key)
        self.shop = shop
        shop.sql("CREATE TABLE IF NOT EXISTS audit (id INTEGER PRIMARY KEY, entry TEXT NOT NULL)")

    def add(self, line: str) -> None:
        self.shop.sql("INSERT INTO audit (entry) VALUES (?)", line)

    def entries(self) -> list[Json]:
        rows = self.shop.sql("SELECT entry FROM audit ORDER BY id")
        return [json.loads(row["entry"]) for row in rows]
