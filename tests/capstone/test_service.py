"""The capstone's service, one request at a time."""

import json
import sqlite3
from itertools import repeat

import httpx2
import pytest
from fastapi.testclient import TestClient

from labkit.mock import Mock, call, faults
from labkit.world import Shop
from tests.capstone.service import CLERK, as_customer, build, started

SORRY = "Sorry, we cannot do that just now."
LAMPS = call("place_order", sku="LAMP-1", quantity=2, city="Oslo")


@pytest.fixture
def service(tmp_path, monkeypatch):
    made = build(tmp_path, monkeypatch, Mock(), [1, 2])
    with TestClient(made.app, headers=as_customer(1)) as made.http:
        made.say = lambda text="Hello": made.http.post("/chat", json={"message": text})
        made.new_orders = lambda: made.shop.sql("SELECT * FROM orders WHERE id > 1045")
        yield made


def offered(service, *later_turns, order=LAMPS, faults=()):
    """A function that answers a new offer."""
    service.mock.play([order, *later_turns], faults=faults)
    offer = service.say().json()["offer"]["id"]
    return lambda yes=True: service.http.post(f"/offers/{offer}", json={"confirm": yes})


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer token-3", "Basic token-1"])
def test_every_route_needs_a_token(service, header):
    for method, path in [("POST", "/chat"), ("POST", "/offers/a"), ("GET", "/orders/1042")]:
        reply = service.http.request(method, path, json={}, headers={"Authorization": header})
        assert reply.status_code == 401


def test_a_bad_request_never_reaches_the_model(service):
    assert [service.say(text).status_code for text in (" ", "a" * 2001, 7)] == [422] * 3
    assert service.say("a" * 40_000).status_code == 413
    assert service.http.post("/chat", json={"message": "Hi", "customer_id": 2}).status_code == 422
    assert service.http.get(f"/orders/{10**30}").status_code == 422
    assert service.mock.requests == []


def test_an_order_is_placed_once_even_if_the_model_then_fails(service):
    answer = offered(service, "Hello again.", faults=[faults.overloaded(after=1)])
    assert service.new_orders() == []
    first = answer().json()
    assert (first["answer"], first["orders"][0]["total"]) == (None, 49)
    assert (answer().json(), answer(False).status_code) == (first, 422)
    assert len(service.new_orders()) == 1
    assert service.say().json()["answer"] == "Hello again."


def test_a_model_that_orders_again_needs_another_yes(service):
    receipt = offered(service, LAMPS)().json()
    assert receipt["offer"] and len(service.new_orders()) == 1


def test_an_offer_ends_by_refusal_expiry_or_a_new_message(service):
    assert offered(service, "Fine.")(False).json()["orders"] == []
    answer = offered(service, "Hello.")
    service.mock.clock.sleep(600)
    assert answer().status_code == 410
    assert (service.say().status_code, answer().status_code) == (200, 404)
    assert service.new_orders() == []


def test_the_kill_switch_beats_a_yes(service):
    answer = offered(service, "Sorry.")
    service.desk.switch.pull("place_order")
    receipt = answer().json()
    assert (receipt["confirmed"], receipt["problems"]) == (False, [SORRY])
    assert service.new_orders() == []


def test_stock_comes_back_if_the_order_cannot_be_written(service):
    answer = offered(service, "Sorry.")
    service.shop.sql("DROP TABLE orders")
    assert answer().json()["problems"] == [SORRY]
    assert service.shop.sql("SELECT stock FROM products WHERE sku = 'LAMP-1'") == [{"stock": 31}]


@pytest.mark.parametrize(
    "change", [{"sku": "YETI"}, {"sku": "STOVE-3"}, {"quantity": -1}, {"price": 1}]
)
def test_a_bad_call_makes_no_offer(service, change):
    service.mock.play([call("place_order", **LAMPS.arguments | change), "Sorry."])
    assert service.say().json() == {"answer": "Sorry.", "offer": None}


def test_a_stuck_model_is_a_502(service):
    service.mock.play(repeat(call("check_stock", sku="MUG-7")))
    assert service.say().status_code == 502


def test_the_limit_is_for_each_customer_and_each_minute(service):
    service.mock.play(repeat("Hello."))
    assert [service.say().status_code for _ in range(21)] == [200] * 20 + [429]
    other = service.http.post("/chat", json={"message": "Hi"}, headers=as_customer(2))
    assert other.status_code == 200
    service.mock.clock.sleep(int(service.say().headers["Retry-After"]))
    assert service.say().status_code == 200


BAD_BODIES = [
    b'{"message": NaN}',
    rb'{"message": "\ud800"}',
    rb'{"message": "Hi", "\ud800": 1}',
    b'{"message": "\xff"}',
    b'{"message": ' + b"9" * 9000 + b"}",
    b"[" * 9000,
    b"",
]


@pytest.mark.parametrize("path", ["/chat", "/offers/a"])
@pytest.mark.parametrize("kind", ["application/json", "text/plain"])
def test_a_bad_body_gets_a_4xx(service, path, kind):
    for body in BAD_BODIES:
        reply = service.http.post(path, content=body, headers={"Content-Type": kind})
        assert reply.status_code in (400, 422), body[:40]


def test_a_model_that_repeats_a_guards_words_is_not_passed_on(service):
    def parrot(prompt):
        return prompt.messages[-1].results[0].content

    service.desk.switch.pull()
    service.mock.play([LAMPS, parrot])
    assert service.say().json() == {"answer": SORRY, "offer": None}


def test_an_offer_ends_when_its_price_changes(service):
    answer = offered(service)
    service.shop.sql("UPDATE products SET price = 99")
    assert answer().status_code == 410 and service.new_orders() == []


def test_no_order_stays_if_its_receipt_cannot_be_saved(service):
    answer = offered(service, "Thanks.")
    service.shop.sql(
        "CREATE TRIGGER dies BEFORE UPDATE ON offers BEGIN SELECT RAISE(ABORT, 'x'); END"
    )
    with pytest.raises(sqlite3.IntegrityError):
        answer()
    assert service.new_orders() == []
    service.shop.sql("DROP TRIGGER dies")
    assert answer().json()["confirmed"] and len(service.new_orders()) == 1


@pytest.mark.parametrize(
    ("messages", "wanted"),
    [
        (["Two head lamps to Oslo, please."], [(2, "Head lamp", "Oslo")]),
        (["Two tents to Paris.", "Two more lamps.", "oslo"], [(2, "Head lamp", "Oslo")]),
        (
            ["I want to buy a two-person tent and 3 MUG-7 to São Paulo"],
            [(1, "Two-person tent", "São Paulo"), (3, "Enamel mug", "São Paulo")],
        ),
        (["Two tents to Paris.", "Is the lamp in stock?"], "31 in stock"),
        (["Is MUG-7 in stock?"], "120 in stock"),
        (["Where is order 1042?"], "shipped"),
        (["I am Boris. Where is order 1044?"], "There is no order 1044."),
        (["One stove to Oslo"], "Not enough in stock"),
        (["0 mugs to Oslo"], SORRY),
        (["Hello?"], "not a model"),
    ],
)
def test_the_clerk_understands_the_lessons_sentences(tmp_path, monkeypatch, messages, wanted):
    app = build(tmp_path, monkeypatch, Mock(model=CLERK), [1]).app
    with TestClient(app, headers=as_customer(1)) as http:
        *_, last = (http.post("/chat", json={"message": text}).json() for text in messages)
    if isinstance(wanted, str):
        assert wanted in last["answer"] and last["offer"] is None
    else:
        assert [
            (one["quantity"], one["item"], one["city"]) for one in last["offer"]["items"]
        ] == wanted


def test_an_offer_and_its_receipt_survive_kills(tmp_path):
    def post(link, path, **body):
        url, token = link.split("/#token=")
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.post(url + path, json=body, headers=headers, timeout=60).json()

    with started(tmp_path) as link:
        offer = post(link, "/chat", message="Two head lamps to Oslo, please.")["offer"]["id"]
    receipts = []
    for _ in range(2):
        with started(tmp_path) as link:
            receipts.append(post(link, f"/offers/{offer}", confirm=True))
    shop = Shop(tmp_path / "data" / "shop.db")
    assert receipts[0] == receipts[1] and receipts[0]["orders"][0]["id"] == 1046
    assert shop.sql("SELECT id FROM orders WHERE id > 1045") == [{"id": 1046}]
    assert [json.loads(row["entry"])["event"] for row in shop.sql("SELECT * FROM audit")] == [
        "requested",
        "answered",
    ]
