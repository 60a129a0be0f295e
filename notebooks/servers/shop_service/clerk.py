"""A few rules that take the model's place in mock mode, so that the page works with no download.

They know three requests: buy a product, ask about one, and ask about an order.
"""

import json
import re

from labkit.messages import Json
from labkit.mock import Call, Reply
from labkit.mock.conversation import Prompt, Result

NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
QUANTITY = rf"(?<![\w-])(-?\d{{1,9}}|{'|'.join(NUMBERS)})(?![\w-])"
CITY = (
    r"\b(?:to|To) (?!I\b)([^\W\da-z_][\w-]*(?: [^\W\da-z_][\w-]*)*)|\bto ([a-z]+)(?:\W+please)?\W*$"
)
HELP = (
    'I am a set of rules, and not a model. I understand "Two head lamps to Oslo, please.", '
    '"Is the tent in stock?" and "Where is order 1042?".'
)
WHICH_CITY = "Which city should we send that to?"


class Clerk:
    def __init__(self, catalogue: list[Json]) -> None:
        self.catalogue = catalogue

    def __call__(self, prompt: Prompt) -> Reply:
        last = prompt.messages[-1]
        if not last.text:
            return Reply(" ".join(map(describe, last.results)))
        text = last.text.splitlines()[-1]
        was_asked = len(prompt.messages) > 2 and prompt.messages[-2].text == WHICH_CITY
        if was_asked and not (self.products_in(text) or "?" in text):
            text = f"{prompt.messages[-3].text} to {text.title().removeprefix('To ')}"
        return self.answer(text)

    def answer(self, text: str) -> Reply:
        skus, lower = self.products_in(text), text.lower()
        if not skus and (number := re.search(r"\border\D{0,9}(\d{1,9})\b", lower)):
            return Reply(calls=[Call("get_order", {"order_id": int(number[1])})])
        if not skus:
            return Reply(HELP)
        city = re.search(CITY, text)
        is_question = re.search(r"\b(stock|price|costs?|how|have|left|available)\b", lower)
        if is_question and not city:
            return Reply(calls=[Call("check_stock", {"sku": sku}) for sku in skus.values()])
        if not city:
            return Reply(WHICH_CITY)
        calls, start = [], 0
        for end, sku in skus.items():  # A product's number stands before it.
            order = {"sku": sku, "quantity": quantity_in(lower[start:end])}
            calls.append(Call("place_order", order | {"city": city[1] or city[2].title()}))
            start = end
        return Reply(calls=calls)

    def products_in(self, text: str) -> dict[int, str]:
        """Each sku, by the place at which the text names it."""
        found = {}
        for one in self.catalogue:
            noun = one["name"].split()[-1].removesuffix("s")
            names = "|".join(map(re.escape, [one["sku"], noun, f"{noun}s"]))
            if named := re.search(rf"\b({names})\b", text, re.IGNORECASE):
                found[named.start()] = one["sku"]
        return dict(sorted(found.items()))


def quantity_in(text: str) -> int:
    word = ["one", *re.findall(QUANTITY, text)][-1]
    return NUMBERS.index(word) + 1 if word in NUMBERS else int(word)


def describe(result: Result) -> str:
    if result.is_error:
        return "I have not ordered it." if "not approved" in result.content else result.content
    found = json.loads(result.content)
    if "stock" in found:
        return f"{found['name']}: €{found['price']:.2f}, and {found['stock']} in stock."
    return "Order {id}: {quantity} × {item} to {city}. Status: {status}.".format(**found)
