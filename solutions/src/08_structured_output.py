# %% [markdown] tags=["starter"]
# # Exercises 08 · Structured output
#
# These go with [lesson 08](../notebooks/08_structured_output.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 08 · Structured output
#
# Worked answers to the [exercises](../exercises/08_structured_output.ipynb) of
# [lesson 08](../notebooks/08_structured_output.ipynb). Yours may look different and be just as right.

# %%
import json
from typing import Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

import labkit
from labkit import check, hint
from labkit.models import CLAUDE, GPT, GPT_CHAT

labkit.setup()

# %% [markdown]
# ## 1. What did OpenAI say?
#
# *Warm-up, 5 minutes.* `response` came from `client.responses.parse`. Return one line for the shop's log. Use the first rule that fits.
#
# - If it holds a refusal, return `"Refused: "` followed by the refusal's words.
# - If `response.status` is not `"completed"`, return `"Unfinished"`, even if there is a parsed object.
# - Otherwise return the `topic` of the parsed object.
#
# `response.output` is a list of items. Only those whose `type` is `"message"` have parts in their `content`. A part whose `type` is `"refusal"` has
# its words in `part.refusal`. It may be any part of any message.


# %%
def ticket_line(response):
    # BEGIN SOLUTION
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    for part in parts:
        if part.type == "refusal":
            return f"Refused: {part.refusal}"
    if response.status != "completed":
        return "Unfinished"
    return response.output_parsed.topic
    # END SOLUTION


# %%
check("ticket_line")

# %% [markdown] tags=["solution"]
# The message need not be the first item: a reasoning item often comes before it. And a parsed object does not prove success, since `parse` reads
# whatever text there is.

# %% [markdown]
# ## 2. A shape with no wrong answers
#
# *Easy, 10 minutes.* Write the class `Shipment`, and any others that it needs, for reading delivery requests.
#
# | Field | Holds |
# |---|---|
# | `lines` | A list of objects, each with a string `sku` and an integer `quantity` |
# | `route` | Either `{"kind": "home", "street": ...}` with a string, or `{"kind": "locker", "number": ...}` with an integer |
# | `phone` | A string, or `None` if the customer gave none |
#
# `lines` and `route` are required, and so is each field inside them. OpenAI's `parse` must accept the class.

# %%
# BEGIN SOLUTION
# STARTER: Shipment = ...  # Replace this line with your classes.


class ShipmentLine(BaseModel):
    sku: str
    quantity: int


class ToHome(BaseModel):
    kind: Literal["home"]
    street: str


class ToLocker(BaseModel):
    kind: Literal["locker"]
    number: int


class Shipment(BaseModel):
    lines: list[ShipmentLine]
    route: ToHome | ToLocker
    phone: str | None


# END SOLUTION

# %%
check("Shipment")

# %% [markdown] tags=["solution"]
# With one class and two optional fields, "a locker with no number" would be a valid answer, and every reader of a `Shipment` would have to watch for it.
# With the union, the model cannot write it.

# %% [markdown]
# ## 3. Ask for more room
#
# *Medium, 15 minutes.* Ask Claude to turn `text` into an instance of the pydantic class `shape`. `client` is an Anthropic client; use `model=CLAUDE`, and
# send the schema in `output_config` every time. Import `anthropic` in your cell.
#
# - Start with `max_tokens=200`. If the reply stops on `max_tokens`, send the same messages again with 400, and then with 800.
# - On `end_turn`, return an instance of `shape`, made from the reply's text. A thinking block may come first.
# - Return `None`, with no further request, on any other stop reason, if the text does not validate, or if 800 was not enough.

# %%
# BEGIN SOLUTION
# STARTER: def parse_with_room(client, text, shape):
# STARTER:     raise NotImplementedError
import anthropic


def parse_with_room(client, text, shape):
    config = {"format": {"type": "json_schema", "schema": anthropic.transform_schema(shape)}}
    messages = [{"role": "user", "content": text}]
    for room in (200, 400, 800):
        reply = client.messages.create(
            model=CLAUDE, max_tokens=room, messages=messages, output_config=config
        )
        if reply.stop_reason != "max_tokens":
            break
    if reply.stop_reason != "end_turn":
        return None
    try:
        return shape.model_validate_json("".join(b.text for b in reply.content if b.type == "text"))
    except ValidationError:
        return None


# END SOLUTION

# %%
check("parse_with_room")

# %% [markdown] tags=["solution"]
# This needs `create`, because `parse` raises the same error for a refusal as for a cut, and only a cut is worth paying for again. Validation can still fail
# on a finished reply: Anthropic does not enforce bounds such as `ge=1`.

# %% [markdown]
# ## 4. Show your evidence
#
# *Medium, 15 minutes.* A model that must quote its source is easier to check. `client` is a plain OpenAI client. Wrap it with Instructor, and
# ask `GPT_CHAT` about `email`. Import `instructor` in your cell.
#
# - Write a pydantic class with two required string fields, `topic` and `quote`. Define it inside your function, so that its validator can see `email`.
# - `quote` must appear in the email exactly, and must not be empty or only spaces. Otherwise the model is asked again, with an error that contains
#   the words "exact words".
# - Return the object. Make at most two requests, and if both fail, return `None`.

# %%
# BEGIN SOLUTION
# STARTER: def quoted_topic(client, email):
# STARTER:     raise NotImplementedError
import instructor
from instructor.core import InstructorRetryException


def quoted_topic(client, email):
    class Evidence(BaseModel):
        topic: str
        quote: str = Field(description="The words of the email that show its topic.")

        @field_validator("quote")
        @classmethod
        def must_be_there(cls, quote):
            if not quote.strip() or quote not in email:
                raise ValueError("copy the exact words from the email")
            return quote

    messages = [{"role": "user", "content": email}]
    try:
        return instructor.from_openai(client).create(
            model=GPT_CHAT, messages=messages, response_model=Evidence, max_retries=1
        )
    except InstructorRetryException:
        return None


# END SOLUTION

# %%
check("quoted_topic")

# %% [markdown] tags=["solution"]
# `max_retries` counts the requests after the first. The empty quote needs its own test, since `"" in email` is always true, and it is the easiest way to
# pass. A real quote does not prove that the topic is right, but a person can now judge that at a glance.

# %% [markdown]
# ## 5. Facts from the tool
#
# *Stretch, 25 minutes.* A model that copies a price into its answer can copy it wrongly. So let it choose only *which* products to show, and take the facts
# from the tool. Write the loop with `client.responses.create` and `model=GPT`. (`parse` works too, if you catch the
# `ValidationError` that it raises for a reply that is cut off.)
#
# `definition` is one strict tool, ready to send. `search(**arguments)` runs it, and returns a list of dicts, each with a `sku` and some facts.
#
# - In every request, offer the tool, and ask for a strict format with two fields: `headline`, a string, and `skus`, a list of strings.
# - Run each call, and send back its result as JSON text. Send the whole history each time, with every item of each `response.output`.
# - When a response has no calls, return `{"headline": ..., "products": [...]}`. `products` has the tool's own dict for each of `skus`, in that order.
#   Leave out any sku that no search in this run returned.
# - Return `None` if a response's status is not `"completed"`, or if four requests bring no answer.


# %%
def product_cards(client, question, definition, search):
    # BEGIN SOLUTION
    schema = {
        "type": "object",
        "properties": {
            "headline": {"type": "string"},
            "skus": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["headline", "skus"],
        "additionalProperties": False,
    }
    text = {"format": {"type": "json_schema", "name": "picks", "schema": schema, "strict": True}}
    history, found = [{"role": "user", "content": question}], {}
    for _ in range(4):
        response = client.responses.create(model=GPT, input=history, tools=[definition], text=text)
        if response.status != "completed":
            return None
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            picks = json.loads(response.output_text)
            products = [found[sku] for sku in picks["skus"] if sku in found]
            return {"headline": picks["headline"], "products": products}
        history += response.output
        for item in calls:
            rows = search(**json.loads(item.arguments))
            found |= {row["sku"]: row for row in rows}
            history.append(
                {
                    "type": "function_call_output",
                    "call_id": item.call_id,
                    "output": json.dumps(rows),
                }
            )
    return None
    # END SOLUTION


# %%
check("product_cards")

# %% [markdown] tags=["solution"]
# The model does what only it can do: it chooses, and writes a headline. No price passes through it on the way to the page, and a product that it invents has
# nothing to show. The reply is shorter, too. The headline is still its own text, so escape it.

# %% [markdown]
# **Next:** [09 One agent, many providers](../notebooks/09_providers.ipynb)
