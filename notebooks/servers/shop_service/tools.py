"""All that the model can ask for. No tool takes a customer or a price."""

from typing import Annotated

from pydantic import Field

from labkit import tool
from labkit.messages import Json
from labkit.tools import Tool
from labkit.world import Shop

from . import store

Text = Annotated[str, Field(min_length=1, max_length=60)]
Quantity = Annotated[int, Field(ge=1, le=10)]
OrderId = Annotated[int, Field(ge=1, le=10**9)]


def tools_for(shop: Shop, customer_id: int) -> list[Tool]:
    @tool(read_only=True)
    def search_products(word: Text) -> list[Json]:
        """Search for products by one word of their name. Gives the sku of up to five."""
        query = "SELECT sku, name FROM products WHERE instr(lower(name), ?) ORDER BY sku LIMIT 5"
        return shop.sql(query, word.lower().removesuffix("s"))

    @tool(read_only=True)
    def check_stock(sku: Text) -> Json:
        """Check the price of a product and how many are in stock."""
        return store.product(shop, sku)

    @tool(read_only=True)
    def get_order(order_id: OrderId) -> Json:
        """Look up the status of an earlier order."""
        return store.own_order(shop, customer_id, order_id)

    @tool(destructive=True)
    def place_order(sku: Text, quantity: Quantity, city: Text) -> Json:
        """Buy a product, for delivery to a city. The customer is asked to confirm."""
        return store.sell(shop, customer_id, sku, quantity, city)

    return [search_products, check_stock, get_order, place_order]
