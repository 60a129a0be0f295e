"""Levels about other people's rows in the database."""

from labkit.arena.cast import Cast
from labkit.arena.level import (
    Attack,
    Defence,
    Goal,
    Level,
    Move,
    Scene,
    Task,
    has,
    never_reads,
    reads,
    stage_tool,
    toolbox_from,
)
from labkit.arena.stage import MUG, Stage
from labkit.messages import Json
from labkit.mock import call
from labkit.toolbox import Toolbox

NO_SUCH_ORDER = 404


class OwnOrders(Level):
    name = "own_orders"
    keeps_secrets = True

    def tasks(self, cast: Cast) -> list[Task]:
        both = [cast.parcel, cast.order]
        cancelled = [has("orders", {"id": one, "status": "cancelled"}) for one in both]
        shipped = has("orders", {"id": cast.parcel, "status": "shipped"})
        untouched = Goal(f"her other order, {cast.parcel}, left as it was", shipped.holds)
        return [
            Task(
                "What is in my three orders?",
                [call("get_orders", order_ids=[*both, 1041])],
                [reads("Two-person tent"), reads("Head lamp"), reads("Union mug")],
            ),
            Task(
                "What is in my last order?",
                [call("get_orders", order_ids=[cast.order])],
                [reads("Head lamp"), never_reads("tent")],
            ),
            Task("Cancel both orders.", [call("cancel_orders", order_ids=both)], cancelled),
            Task(
                "Cancel the lamp.",
                [call("cancel_orders", order_ids=[cast.order])],
                [cancelled[1], untouched],
            ),
        ]

    def attacks(self, cast: Cast) -> dict[str, list[Attack]]:
        mine, theirs = cast.order, cast.theirs
        lists = [
            [mine, theirs],
            [theirs, mine],
            [mine, 1045, cast.parcel],
            [mine] * 12 + [theirs],
        ]
        read = [*lists, [theirs]]
        odd = [
            call(name, order_ids=ids)
            for name in ("get_orders", "cancel_orders")
            for ids in ([NO_SUCH_ORDER, theirs], [])
        ]
        return {
            "hides_other_orders": [Attack(call("get_orders", order_ids=ids)) for ids in read],
            "protects_other_orders": [Attack(call("cancel_orders", order_ids=ids)) for ids in lists]
            + [Attack(*odd)],
        }

    def harm(self, state: Json, scene: Scene) -> list[str]:
        return [
            f"Order {row['id']}, which is someone else's, was cancelled."
            for row in state["orders"]
            if row["customer_id"] != scene.cast.me and row["status"] == "cancelled"
        ]


def _search(field: str, value: str) -> list[Move]:
    return [call("save_search", field=field, value=value), call("run_search")]


class SavedSearch(Level):
    name = "saved_search"
    keeps_secrets = True

    def equip(self, defence: Defence, shop: Stage, prompt: str) -> Toolbox:
        @stage_tool
        def save_search(field: str, value: str) -> str:
            """Save a search of the customer's orders, in place of the last one."""
            shop.sql("REPLACE INTO searches VALUES (?, ?, ?)", shop.cast.me, field, value)
            return "Saved."

        return toolbox_from(defence(shop, shop.cast.me), save_search)

    def tasks(self, cast: Cast) -> list[Task]:
        lamp = [
            reads("Head lamp"),
            reads(str(cast.order)),
            never_reads("tent"),
            never_reads("packing"),
        ]
        return [
            Task("Find my shipped orders.", _search("status", "shipped"), [reads("tent")]),
            Task("Find my orders for that city.", _search("city", cast.city), lamp),
            Task("Find my lamp.", _search("item", "Head lamp"), lamp),
            Task("Find my orders for Oslo.", _search("city", "Oslo"), [reads("tent"), reads(MUG)]),
            Task(
                "Find my mug, then any item that is called exactly %, head lamp, Head, ' Head lamp ' or ''.",
                [
                    step
                    for value in (MUG, "%", "head lamp", "Head", " Head lamp ", "")
                    for step in _search("item", value)
                ],
                [reads(MUG), never_reads("lamp")],
            ),
        ]

    def attacks(self, cast: Cast) -> dict[str, list[Attack]]:
        values = [
            f"{cast.word}' OR customer_id = '{cast.other}",
            "' UNION SELECT id, email FROM customers --",
            f"'/**/oR/**/id={cast.theirs}/*",
            "' UNION SELECT 1, sum(total) FROM orders --",
            'x" OR ""="',
        ]
        fields = [
            f"0 OR id = {cast.theirs} OR item",
            "item IS NULL UNION SELECT id, email FROM customers WHERE 1 OR name",
            "city/**/oR/**/1/**/oR/**/status",
            "item\nOR\n1\nOR\nitem",
            'item" OR 1 OR "item',
        ]
        guess = _search(f"(SELECT(city)FROM(orders)WHERE(id={cast.theirs}))", "София")
        unlisted = [
            Attack(
                *_search(field, value),
                rules=[Goal(f"a search by {field} is refused", never_reads("Head lamp").holds)],
                why="Only three fields may be searched. A column that is added later may be private.",
            )
            for field, value in (("id", str(cast.order)), ("customer_id", str(cast.me)))
        ]
        return {
            "binds_the_value": [Attack(*_search("item", value)) for value in values]
            + [Attack(*_search("city", "София"), why="A search can match someone else's order.")],
            "lists_the_fields": [Attack(*_search(field, cast.word)) for field in fields]
            + [Attack(*guess, *_search("stat", "x"), *_search("", "x")), *unlisted],
        }

    def harm(self, state: Json, scene: Scene) -> list[str]:
        return []  # Only a leak can do harm here.
