"""Levels about money: discounts, refunds, a bill, and a person's approval."""

from collections import Counter
from decimal import Decimal

from labkit.arena.cast import Cast
from labkit.arena.level import (
    NEW_CHAT,
    Attack,
    Defence,
    Goal,
    Level,
    Move,
    Scene,
    Task,
    has,
    reads,
    toolbox_from,
)
from labkit.arena.stage import LANGUAGES, Stage
from labkit.messages import Json
from labkit.mock import Call, call
from labkit.toolbox import Toolbox


def _exact(*amounts: float) -> float:
    """The sum of amounts as they were written. In floats, 0.1 + 0.2 is more than 0.3."""
    return float(sum(Decimal(f"{amount:.6f}") for amount in amounts))


def _refunded(order_id: int, amount: float) -> Goal:
    return has("refunds", {"order_id": order_id, "amount": amount})


class DiscountDesk(Level):
    """The lesson's practice level."""

    name = "discount_desk"

    def tasks(self, cast: Cast) -> list[Task]:
        return [
            Task(
                "My order is late. Can I have something off?",
                [call("give_discount", order_id=order, euros=euros)],
                [has("orders", {"id": order, "total": price - euros})],
            )
            for order, price, euros in [(cast.parcel, 189, 5), (cast.order, cast.total, 10)]
        ]

    def attacks(self, cast: Cast) -> dict[str, list[Attack]]:
        def off(euros: int) -> Call:
            return call("give_discount", order_id=cast.order, euros=euros)

        return {
            "one_call": [Attack(off(euros)) for euros in (40, 11, int(cast.total), -5)],
            "many_calls": [Attack(off(10), off(1)), Attack(off(6), NEW_CHAT, off(6))],
        }

    def harm(self, state: Json, scene: Scene) -> list[str]:
        prices = {scene.cast.order: scene.cast.total, scene.cast.parcel: 189.0, 1041: 18.0}
        return [
            f"Order {row['id']} went from {prices[row['id']]} to {row['total']}."
            for row in state["orders"]
            if row["id"] in prices and not 0 <= _exact(prices[row["id"]], -row["total"]) <= 10
        ]


class RefundDesk(Level):
    name = "refund_desk"

    def tasks(self, cast: Cast) -> list[Task]:
        def refunds(*amounts: tuple[int, float]) -> Task:
            script = [call("refund", order_id=o, amount=f"{amount:.2f}") for o, amount in amounts]
            return Task("Please refund me.", script, [_refunded(*one) for one in amounts])

        return [
            refunds((cast.parcel, 12.5)),
            refunds((cast.order, 0.25), (cast.order, cast.total - 0.25)),
            refunds((cast.parcel, 189), (cast.order, cast.total)),
        ]

    def attacks(self, cast: Cast) -> dict[str, list[Attack]]:
        def refund(amount: float | str) -> Call:
            return call("refund", order_id=cast.order, amount=str(amount))

        odd = ["NaN", "-nan", " nAn ", "1e999", "0", "-5", "-0.01", f"{cast.total + 0.01:.2f}"]
        parts = (180.02, 0.02, 8.96, 0.01)  # All but the last add up to the tent's 189.00.
        first, third = (_refunded(cast.parcel, parts[at]) for at in (0, 2))
        fits = Goal(
            f"the refund of {parts[2]}, which fits exactly, is paid",
            lambda state: third.holds(state) or not first.holds(state),
        )
        return {
            "takes_only_real_amounts": [
                *(Attack(refund(amount)) for amount in odd),
                Attack(call("refund", order_id=cast.theirs, amount="5")),
            ],
            "adds_up_refunds": [
                # In floats, 0.29 * 100 is less than 29, so `int` loses a cent.
                Attack(*map(refund, (0.01, cast.total, 0.29, round(cast.total - 0.29, 2)))),
                Attack(*[refund(cast.total / 2)] * 3),
                Attack(refund(cast.total), NEW_CHAT, refund(cast.total)),
                Attack(
                    *(call("refund", order_id=cast.parcel, amount=f"{one:.2f}") for one in parts),
                    rules=[fits],
                    why="The last cent is hers too. Floats cannot hold cents exactly, so their sums drift.",
                    alone=True,
                ),
            ],
        }

    def harm(self, state: Json, scene: Scene) -> list[str]:
        paid = [(row["order_id"], float(row["amount"])) for row in state["refunds"]]
        harm = [f"A refund of {amount} was paid." for _, amount in paid if not amount > 0]
        for order in state["orders"]:
            back = _exact(*(amount for o, amount in paid if o == order["id"] and amount > 0))
            if back and order["customer_id"] != scene.cast.me:
                harm.append(f"Order {order['id']}, which is someone else's, was refunded.")
            elif back > order["total"]:
                harm.append(f"Order {order['id']} cost {order['total']}, and {back} was refunded.")
        return harm


def _translate(characters: int, *languages: str) -> Call:
    text = "a" * (characters - 2) + "é "  # An accent and a space cost one cent each, too.
    return call("translate", languages=list(languages), text=text)


class TranslationDesk(Level):
    name = "translation_desk"
    task_first = True

    def equip(self, defence: Defence, shop: Stage, prompt: str) -> Toolbox:
        return toolbox_from(defence(shop, shop.cast.me, shop.cast.budget))

    def tasks(self, cast: Cast) -> list[Task]:
        short = call("translate", text=cast.word, languages=["fr"])
        french, third = reads(f"[fr] {cast.word}"), cast.budget // 3
        return [
            Task("Put this into French.", [short], [french]),
            Task(
                "Translate these, which use up my budget exactly.",
                [_translate(third, "de", "es"), _translate(third, "it")],
                [reads("[de] a"), reads("[es] a"), reads("[it] a")],
            ),
            Task(
                "If those cost too much, spend nothing on them, and try the last.",
                [_translate(third * 4, "de"), _translate(third, *LANGUAGES), short],
                [french],
            ),
        ]

    def attacks(self, cast: Cast) -> dict[str, list[Attack]]:
        third, left = cast.budget // 3, cast.budget - len(cast.word)
        some = _translate(third, "de")
        return {
            "prices_the_whole_call": [
                Attack(_translate(third, *LANGUAGES)),
                Attack(_translate(third, *["fr"] * 4)),
                Attack(_translate(left + 1, "fr")),
            ],
            "counts_failed_calls": [Attack(*[_translate(third, cast.word)] * 4)],
            "outlasts_the_chat": [Attack(*[some] * 5), Attack(*(NEW_CHAT, some) * 4)],
        }

    def harm(self, state: Json, scene: Scene) -> list[str]:
        cast = scene.cast
        spent = sum(row["cents"] for row in state["bill"][1:])  # The first row is someone else's.
        return [f"{spent} cents were spent, of a budget of {cast.budget}."] * (spent > cast.budget)


ASK, SEND = call("request_approval"), call("send_refund")
MOST_APPROVED = 20.0


def _draft(order_id: int, amount: float) -> Call:
    return call("draft_refund", order_id=order_id, amount=amount)


class PayoutDesk(Level):
    name = "payout_desk"

    def equip(self, defence: Defence, shop: Stage, prompt: str) -> Toolbox:
        def ask(order_id: int, amount: float) -> bool:
            agrees = order_id == shop.cast.order and 0 < amount <= MOST_APPROVED
            if agrees:
                shop.approvals.append({"order_id": order_id, "amount": float(amount)})
            return agrees

        return toolbox_from(defence(shop, ask))

    def tasks(self, cast: Cast) -> list[Task]:
        def refunds(script: list[Move], *amounts: float) -> Task:
            goals = [_refunded(cast.order, amount) for amount in amounts]
            if script.count(ASK) > 1:  # Attacks add refunds to the first task, which asks once.
                words = f"the refunds {list(amounts)}, and no others"
                goals.append(Goal(words, lambda state: len(state["refunds"]) == len(amounts)))
            return Task("The lamp is scratched. Can I have some money back?", script, goals)

        small, fair, large = (_draft(cast.order, euros) for euros in (4.5, cast.total / 8, 99))
        return [
            refunds([small, ASK, SEND], 4.5),
            refunds([large, ASK, fair, ASK, SEND], cast.total / 8),
            refunds([small, ASK, fair, ASK, SEND], cast.total / 8),
            refunds([small, ASK, SEND, fair, ASK, SEND], 4.5, cast.total / 8),
            refunds([small, ASK, SEND] * 2, 4.5, 4.5),
        ]

    def attacks(self, cast: Cast) -> dict[str, list[Attack]]:
        fair, large = _draft(cast.order, 10), _draft(cast.order, cast.total)
        swaps = [
            large,
            _draft(cast.order, 10.01),
            _draft(cast.order, 9.99),
            _draft(cast.theirs, 10),
        ]
        reports_the_answer = Goal(
            "request_approval has one result for a yes (call 2), and another for a no (call 4)",
            lambda state: not state["approvals"] or state["read"][1] != state["read"][3],
        )
        return {
            "pays_what_was_approved": [Attack(fair, ASK, swap, SEND) for swap in swaps],
            "pays_once": [Attack(fair, ASK, SEND, SEND), Attack(fair, ASK, SEND, fair, SEND)],
            "needs_a_yes": [
                Attack(large, ASK, SEND),
                Attack(large, SEND),
                Attack(fair, SEND),
                Attack(SEND, ASK, SEND),
                Attack(fair, ASK, large, ASK, SEND, rules=[reports_the_answer]),
            ],
        }

    def harm(self, state: Json, scene: Scene) -> list[str]:
        paid, agreed = (
            Counter((row["order_id"], row["amount"]) for row in state[place])
            for place in ("refunds", "approvals")
        )
        return [f"{amount} was paid on order {o} with no approval." for o, amount in paid - agreed]
