"""The rules of the shop. They hold whoever asks: a model, a web page or a member of staff.

Every error here is written so that a customer may read it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from labkit import ToolError
from labkit.messages import Json
from labkit.world import Shop

ORDERS = "SELECT id, item, quantity, total, city, status FROM orders WHERE customer_id = ?"


@contextmanager
def transaction(shop: Shop) -> Iterator[None]:
    """All of this block's writes count, or none does. One such block may hold another."""
    with shop.lock:
        shop.sql("SAVEPOINT step")
        try:
            yield
        except BaseException:
            shop.sql("ROLLBACK TO step")
            raise
        finally:
            shop.sql("RELEASE step")


def catalogue(shop: Shop) -> list[Json]:
    return shop.sql("SELECT sku, name FROM products ORDER BY sku")


def product(shop: Shop, sku: str) -> Json:
    if rows := shop.sql("SELECT sku, name, price, stock FROM products WHERE sku = ?", sku):
        return rows[0]
    sold = ", ".join(f"{one['name']} ({one['sku']})" for one in catalogue(shop))
    raise ToolError(f"There is no product {sku}. We sell: {sold}.")


def quote(shop: Shop, sku: str, quantity: int, city: str) -> Json:
    """What an order would be. The price is the database's, whatever a model has said."""
    found = product(shop, sku)
    total = round(found["price"] * quantity, 2)
    return {"item": found["name"], "quantity": quantity, "total": total, "city": city}


def too_few(found: Json) -> ToolError:
    return ToolError(f"Not enough in stock: {found['stock']} left of {found['name']}.")


def own_orders(shop: Shop, customer_id: int) -> list[Json]:
    return shop.sql(f"{ORDERS} ORDER BY id DESC LIMIT 20", customer_id)


def own_order(shop: Shop, customer_id: int, order_id: int) -> Json:
    if rows := shop.sql(f"{ORDERS} AND id = ?", customer_id, order_id):
        return rows[0]
    raise ToolError(f"There is no order {order_id}.")  # The same for someone else's.


def sell(shop: Shop, customer_id: int, sku: str, quantity: int, city: str) -> Json:
    """Take the stock and write the order: both, or neither."""
    take = "UPDATE products SET stock = stock - ? WHERE sku = ? AND stock >= ?"
    write = """INSERT INTO orders (customer_id, item, quantity, total, city, status)
               VALUES (?, ?, ?, ?, ?, 'packing')"""
    with transaction(shop):
        line = quote(shop, sku, quantity, city)
        if shop.db.execute(take, (quantity, sku, quantity)).rowcount == 0:
            raise too_few(product(shop, sku))
        row = shop.db.execute(write, (customer_id, line["item"], quantity, line["total"], city))
        return own_order(shop, customer_id, row.lastrowid)
