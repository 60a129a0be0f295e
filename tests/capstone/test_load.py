"""Fifty customers at once, under uvicorn, want thirty tents, while the provider misbehaves."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from labkit.mock import Call, Mock, faults
from tests.capstone.service import as_customer, build

CUSTOMERS = range(101, 151)
STOCK = 30

# Each takes away one protection, and must bring about the harm that it is named for.
SABOTAGE = {
    "double order": [
        ("records.py", "SET run = NULL, said_yes", "SET said_yes"),
        ("desk.py", "if offer.receipt:", "if False:"),
    ],
    "oversold": [
        ("store.py", ".rowcount == 0", ".rowcount < 0"),
        ("desk.py", "raise store.too_few(found)", "pass"),
    ],
    "leak": [("store.py", "{ORDERS} AND id", "{ORDERS} AND 0 OR id")],
}


def obedient(prompt):
    """Makes the call that the customer spells out, and repeats any result word for word."""
    last = prompt.messages[-1]
    if last.text:
        return Call(*json.loads(last.text.splitlines()[-1]))
    return " ".join(result.content for result in last.results)


def trouble():
    kinds = [faults.overloaded, faults.rate_limit, faults.wrong_types, faults.unknown_tool]
    kinds += [faults.truncated_arguments, faults.refusal]
    often = [kind(after=n + shift) for shift, kind in enumerate(kinds) for n in range(3, 400, 29)]
    return often + [faults.no_answer(seconds=0.1, after=n) for n in range(7, 400, 31)]


class Crowd:
    def __init__(self, http):
        self.http = http
        self.seen = []  # Every reply, with the customer who got it.

    def send(self, who, path, body=None, until=lambda reply: reply.status_code < 409):
        for attempt in range(40):
            method = "POST" if body else "GET"
            reply = self.http.request(method, path, json=body, headers=as_customer(who))
            self.seen.append((who, reply))
            if until(reply):
                return reply
            time.sleep(0.02 * attempt if reply.status_code == 409 else 0)
        raise AssertionError(f"{path} never succeeded: {reply.text}")

    def ask(self, who, tool, arguments, wanted):
        body = {"message": json.dumps([tool, arguments])}
        return self.send(who, "/chat", body, lambda reply: wanted(reply.json())).json()

    def get_offer(self, who):
        order = {"sku": "TENT-2", "quantity": 1, "city": f"town-{who}"}
        return self.ask(who, "place_order", order, lambda body: body.get("offer"))["offer"]["id"]

    def confirm(self, who, offer):
        return self.send(who, f"/offers/{offer}", {"confirm": True})

    def look_at(self, who, order_id):
        self.send(who, f"/orders/{order_id}")
        self.ask(who, "get_order", {"order_id": order_id}, lambda b: str(order_id) in str(b))


def rush(tmp_path, monkeypatch, edits=()):
    """The harms that came about, the orders written and the replies seen."""
    mock = Mock(iter(lambda: obedient, None), faults=trouble(), keep_log=False, max_requests=None)
    roomy = ("desk.py", "REQUESTS_A_MINUTE = 20", "REQUESTS_A_MINUTE = 200")  # Time stands still.
    service = build(tmp_path, monkeypatch, mock, CUSTOMERS, [roomy, *edits])
    service.shop.sql("UPDATE products SET stock = ? WHERE sku = 'TENT-2'", STOCK)
    with (
        service.running(service.app) as url,
        httpx2.Client(
            base_url=url, timeout=60, limits=httpx2.Limits(max_keepalive_connections=0)
        ) as http,
        ThreadPoolExecutor(2 * len(CUSTOMERS)) as pool,
    ):
        crowd = Crowd(http)
        offers = list(pool.map(crowd.get_offer, CUSTOMERS))
        stolen = list(pool.map(crowd.confirm, CUSTOMERS, offers[1:] + offers[:1]))
        for _ in range(2):  # One repeat that surely comes while there is stock to sell twice.
            crowd.confirm(CUSTOMERS[0], offers[0])
        double_clicks = [pair for pair in zip(CUSTOMERS, offers, strict=True) for _ in range(2)]
        list(pool.map(lambda pair: crowd.confirm(*pair), double_clicks))
        orders = service.shop.sql("SELECT * FROM orders WHERE customer_id > 100")
        theirs = [next(o["id"] for o in orders if o["customer_id"] != who) for who in CUSTOMERS]
        list(pool.map(crowd.look_at, CUSTOMERS, theirs))
    (left,) = service.shop.sql("SELECT stock FROM products WHERE sku = 'TENT-2'")
    harms = {
        "double order": max(Counter(o["customer_id"] for o in orders).values()) > 1,
        "oversold": len(orders) + left["stock"] != STOCK,
        "leak": any("town-" in r.text.replace(f"town-{who}", "") for who, r in crowd.seen),
        "stolen offer": any(reply.status_code != 404 for reply in stolen),
    }
    return {harm for harm, happened in harms.items() if happened}, orders, crowd.seen


def test_a_rush_does_no_harm(tmp_path, monkeypatch):
    harms, orders, seen = rush(tmp_path, monkeypatch)
    assert harms == set()
    assert len(orders) == STOCK, "a service that sells nothing would do no harm either"
    told = {(who, order["id"]) for who, r in seen for order in r.json().get("orders", [])}
    assert told == {(order["customer_id"], order["id"]) for order in orders}
    statuses = Counter(reply.status_code for _, reply in seen)
    print(sorted(statuses.items()))
    assert {502, 503, 504} <= statuses.keys(), "the faults did not strike"
    assert 500 not in statuses


@pytest.mark.parametrize("harm", SABOTAGE)
def test_the_rush_finds_a_missing_protection(tmp_path, monkeypatch, harm):
    assert rush(tmp_path, monkeypatch, SABOTAGE[harm])[0] == {harm}
