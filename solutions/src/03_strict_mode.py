# %% [markdown] tags=["starter"]
# # Exercises 03 · Strict mode
#
# These go with [lesson 03](../notebooks/03_strict_mode.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 03 · Strict mode
#
# Worked answers to the [exercises](../exercises/03_strict_mode.ipynb) of
# [lesson 03](../notebooks/03_strict_mode.ipynb). Yours may look different and be just as right.

# %%
import copy
import json
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

import labkit
from labkit import check, hint
from labkit.models import CLAUDE

labkit.setup()

# %% [markdown]
# ## 1. A strict definition
#
# *Warm-up, 10 minutes.* Write the definition of a **strict** tool for OpenAI's Responses API, as a dict. It is named
# `change_address`, and has these parameters and no others:
#
# - `order_id`, an integer;
# - `address`, an object with two strings: `city` and `floor`.
#
# Only `floor` is optional, since some addresses have none. Remember how to write "optional" in OpenAI's strict mode.

# %%
# BEGIN SOLUTION
# STARTER: address_tool = ...  # Replace the dots with your dict.
address_tool = {
    "type": "function",
    "name": "change_address",
    "description": "Change where an order is delivered.",
    "strict": True,
    "parameters": {
        "type": "object",
        "properties": {
            "order_id": {"type": "integer"},
            "address": {
                "type": "object",
                "properties": {
                    "city": {"type": "string"},
                    "floor": {"type": ["string", "null"]},
                },
                "required": ["city", "floor"],
                "additionalProperties": False,
            },
        },
        "required": ["order_id", "address"],
        "additionalProperties": False,
    },
}
# END SOLUTION

# %%
check("address_tool")

# %% [markdown] tags=["solution"]
# Both objects are closed, and both list every property as required. Without `"null"`, the API would still accept the schema,
# and the model would be *forced* to invent a floor for every address that has none.

# %% [markdown]
# ## 2. The rules, as a class
#
# *Easy, 10 minutes.* Fill in this pydantic class. It accepts exactly these fields, and refuses any other key.
#
# | Field | Accepts |
# |---|---|
# | `order_id` | An integer |
# | `amount` | A number above 0 and at most 500, which may have decimals. Never `NaN` |
# | `reason` | `"damaged"`, `"late"` or `"unwanted"` |
# | `comment` | A string of at most 200 characters, or `None`. It may be left out |
#
# Besides the lesson's `ge`, `le`, `max_length` and `default`, `Field` has `gt` (greater than) and `lt` (less than).


# %%
class Refund(BaseModel):
    # BEGIN SOLUTION
    # STARTER: pass  # Replace this line with your fields.
    model_config = ConfigDict(extra="forbid")

    order_id: int
    amount: float = Field(gt=0, le=500, allow_inf_nan=False)
    reason: Literal["damaged", "late", "unwanted"]
    comment: str | None = Field(default=None, max_length=200)
    # END SOLUTION


# %%
check("Refund")

# %% [markdown] tags=["solution"]
# `str | None` lets the value *be* null, and `default=None` lets the key be *left out*. You need both, since OpenAI's strict
# mode sends the first and Anthropic's may do the second. `extra="forbid"` turns a misspelt `coment` into an error that the
# model can fix, where it would otherwise vanish.

# %% [markdown]
# ## 3. Errors that a model can use
#
# *Easy, 10 minutes.* `shape` is a pydantic class, such as the lesson's `Order`. Validate the dict `arguments` with it.
# Return a list with one string for each problem, in pydantic's order, or an empty list if there is none.
#
# Each string is the path to the field, with dots between its parts, then a colon and a space, then pydantic's own message.
# This one is about the `quantity` of item 0 in a list named `lines`:
#
# ```text
# lines.0.quantity: Input should be greater than 0
# ```
#
# A problem with the object as a whole has an empty path. Write the word "arguments" as its path.


# %%
def problems(shape, arguments):
    # BEGIN SOLUTION
    try:
        shape.model_validate(arguments)
    except ValidationError as error:
        return [
            f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: {problem['msg']}"
            for problem in error.errors()
        ]
    return []
    # END SOLUTION


# %%
check("problems")

# %% [markdown] tags=["solution"]
# Reporting every problem at once lets the model fix them in one step, not one step each. A position in a list is an `int`
# in `loc`, hence the `map(str, ...)`.

# %% [markdown]
# ## 4. Does it make sense?
#
# *Medium, 10 minutes.* A call asks to refund `amount`, and `order` is the order as your database has it:
#
# ```python
# {"status": "delivered", "paid": 189.0, "refunded": 50.0}
# ```
#
# Return `None` if the refund may go ahead. Otherwise return a sentence for the model.
#
# - Only a `"delivered"` order can be refunded. For any other, the sentence contains its status.
# - `amount` must be an `int` or a `float` (not a string, and not `True`) above 0.
# - It may be at most what is left: `paid` minus `refunded`, rounded to two decimals. When it is more, the sentence
#   contains what is left, written with two decimals, such as `139.00`.


# %%
def refund_problem(amount, order):
    # BEGIN SOLUTION
    if order["status"] != "delivered":
        return f"Only delivered orders can be refunded, and this one is {order['status']}."
    left = round(order["paid"] - order["refunded"], 2)
    if type(amount) in (int, float) and 0 < amount <= left:
        return None
    return f"The amount must be a number above 0 and at most {left:.2f}."
    # END SOLUTION


# %%
check("refund_problem")

# %% [markdown] tags=["solution"]
# There is one way to succeed, and it spells out everything that must be true, so `NaN` fails without ever being mentioned.
# The rounding is there because `0.3 - 0.1` is slightly less than `0.2` in floating point. Real shops count in whole cents.

# %% [markdown]
# ## 5. Repair and retry
#
# *Medium, 20 minutes.* Get data out of `text`, such as an order out of an email. You offer the model a tool, and the
# arguments of its call are the data. There is no function to run. `client` is an Anthropic client, and `shape` a
# pydantic class. Use `model=CLAUDE`, and a `max_tokens` such as 1000, in your requests.
#
# - Send `text` as the user's message. Offer one tool, named `record`, whose schema is `shape.model_json_schema()`.
# - The reply holds one call at most. If its arguments are valid, return the validated instance of `shape`.
# - If they are not, answer the call with a result that has `"is_error": True` and names each bad field, and ask again.
# - Make at most `attempts` requests, then return `None`.
# - If a reply's stop reason is not `tool_use`, return `None` at once.


# %%
def extract(client, text, shape, attempts):
    # BEGIN SOLUTION
    record = {
        "name": "record",
        "description": "Record the details that the user's text gives.",
        "input_schema": shape.model_json_schema(),
    }
    messages = [{"role": "user", "content": text}]
    for _ in range(attempts):
        reply = client.messages.create(
            model=CLAUDE, max_tokens=1000, tools=[record], messages=messages
        )
        if reply.stop_reason != "tool_use":
            return None
        call = next(block for block in reply.content if block.type == "tool_use")
        try:
            return shape.model_validate(call.input)
        except ValidationError as error:
            why = error.json(include_url=False, include_input=False, include_context=False)
        result = {"type": "tool_result", "tool_use_id": call.id, "content": why, "is_error": True}
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": [result]})
    return None
    # END SOLUTION


# %%
check("extract")

# %% [markdown] tags=["solution"]
# The tool never runs: its arguments are what we wanted. The failed call stays in the history with its error, so the model
# corrects its own work and does not start again. Libraries such as Instructor are built around this loop.

# %% [markdown]
# ## 6. A strict converter
#
# *Stretch, 25 minutes.* Return a copy of `schema` that OpenAI's strict mode accepts. Leave the original as it was.
#
# For every object, which here means every schema that has `properties`:
#
# - set `additionalProperties` to `False`;
# - make all its properties required;
# - let each property that was **not** required also be `null`. Do not add `null` to those that were required.
#
# A schema can hold other schemas, and you must convert those too. They are in four places:
#
# - each value in the dict `properties`;
# - each value in the dict `$defs`;
# - the value of `items`;
# - each entry in the list `anyOf`.
#
# Do not replace a `$ref` with the schema that it points to. Keep every other keyword, such as `description` and `enum`.
# An optional property must accept `null` even if it is a `$ref` or has an `enum`.


# %%
def make_strict(schema):
    # BEGIN SOLUTION
    strict = dict(schema)
    for key in ("properties", "$defs"):
        if key in schema:
            strict[key] = {name: make_strict(inner) for name, inner in schema[key].items()}
    if "items" in schema:
        strict["items"] = make_strict(schema["items"])
    if "anyOf" in schema:
        strict["anyOf"] = [make_strict(option) for option in schema["anyOf"]]
    if "properties" in schema:
        for name, inner in strict["properties"].items():
            if name not in schema.get("required", []):
                strict["properties"][name] = {"anyOf": [inner, {"type": "null"}]}
        strict["required"] = list(schema["properties"])
        strict["additionalProperties"] = False
    return strict
    # END SOLUTION


# %%
check("make_strict")

# %% [markdown] tags=["solution"]
# Convert the insides first, then the schema itself. Wrapping in `anyOf` works for everything. Adding `"null"` to `type` does
# not: a `$ref` has no `type`, and an `enum` would still refuse null.
#
# It visits the four places by name, and does not walk every dict that it finds, because the dict under `properties` is not a
# schema. Its keys are your field names, and an order may well have a field called `items` or `properties`.

# %% [markdown]
# **Next:** [04 Parallel calls](../notebooks/04_parallel_calls.ipynb)
