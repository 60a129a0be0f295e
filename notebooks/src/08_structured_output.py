# %% [markdown]
# # 08 · Structured output
#
# Customers write to the shop all day, and each email has to become a **ticket**: a record of which order it is about, and on what topic. This time the model's
# answer is read by a program, and a program cannot use "roughly right". An answer in a shape that you choose in advance is
# called **structured output**.
#
# **You will be able to**
#
# - get a pydantic object back from Anthropic and OpenAI, with nested, optional and either-or fields;
# - handle the replies that have no such object in them;
# - choose among tools, structured output and Instructor, and combine the first two.
#
# **Time:** about 50 minutes, and 70 for the exercises. **Needs:** [lesson 03](03_strict_mode.ipynb).

# %%
import json
from typing import Literal

import anthropic
import openai
from pydantic import BaseModel, ValidationError

import labkit
from labkit.clients import anthropic_client, openai_client
from labkit.mock import Mock, Reply, call
from labkit.models import CLAUDE, GPT, GPT_CHAT
from labkit.widgets import pretty, shows_error

labkit.setup(replies="replies/08.json")

# %% [markdown]
# ## First try: ask nicely
#
# We ask for JSON in the prompt. Here is a real model's reply.

# %%
EMAIL = "Order 1042 arrived with damage: one tent pole is bent."
PROMPT = f"Give the order_id and topic of this email as JSON. {EMAIL}"

gpt, claude = openai_client(), anthropic_client()
response = gpt.responses.create(model=GPT, input=PROMPT)

print(response.output_text)
with shows_error(json.JSONDecodeError):
    json.loads(response.output_text)

# %% [markdown]
# The data is there, but the model wrapped it in a Markdown code block, so it is not JSON. It also wrote a topic in its own words, so a program cannot group the tickets by topic.
#
# ## Second try: JSON mode
#
# OpenAI has a switch, **JSON mode**, that makes the reply JSON and nothing else. (It insists that your prompt has the word "JSON" in it.)

# %% [markdown] tags=["quiz"]
# **Predict.** With JSON mode on, what can you count on in a finished reply?
#
# - [ ] It has the keys that the prompt names :: The prompt is still only a request.
# - [ ] Its values have the right types :: Nobody has told the provider what the right types are.
# - [x] `json.loads` can read it :: That is all that it promises. The reply may be any JSON object.

# %%
# A scripted reply. It is valid JSON, and still of no use.
inventive = Mock(['{"order": "#1042", "topic": "Bent pole"}'])
response = openai_client(inventive).responses.create(
    model=GPT, input=PROMPT, text={"format": {"type": "json_object"}}
)

ticket = json.loads(response.output_text)
print(ticket)
with shows_error(KeyError):
    ticket["order_id"]

# %% [markdown]
# ## Third try: send a schema
#
# Lesson 03 used constrained decoding to make a call's arguments match a schema. It can do the same for the *answer*, with the
# same rules about which schemas are allowed. Only the schema's place in the request is new.

# %%
SCHEMA = {
    "type": "object",
    "properties": {
        "order_id": {"type": "integer"},
        "topic": {"type": "string", "enum": ["delivery", "damage", "other"]},
    },
    "required": ["order_id", "topic"],
    "additionalProperties": False,
}
MESSAGES = [{"role": "user", "content": EMAIL}]

json_format = {"type": "json_schema", "name": "ticket", "schema": SCHEMA, "strict": True}
response = gpt.responses.create(model=GPT, input=MESSAGES, text={"format": json_format})
print("OpenAI:   ", response.output_text)

json_format = {"type": "json_schema", "schema": SCHEMA}
reply = claude.messages.create(
    model=CLAUDE, max_tokens=1000, messages=MESSAGES, output_config={"format": json_format}
)
print("Anthropic:", "".join(block.text for block in reply.content if block.type == "text"))

# %% [markdown]
# The JSON arrives as the reply's ordinary text. There is no call, and no result to send back.
#
# You may read that a low **temperature** does the same job. That setting only makes the choice of tokens less random. It does not
# guarantee a shape, and Anthropic's SDK has no such setting.
#
# ## Let the SDK do the routine work
#
# Write a schema, send it, parse the text, validate it. Each SDK has a `parse` method that does all four from a pydantic class.


# %%
class Ticket(BaseModel):
    order_id: int
    topic: Literal["delivery", "damage", "other"]


def parse_gpt(client, shape, text=EMAIL):
    return client.responses.parse(model=GPT, input=text, text_format=shape)


def parse_claude(client, shape, text=EMAIL):
    messages = [{"role": "user", "content": text}]
    return client.messages.parse(
        model=CLAUDE, max_tokens=1000, messages=messages, output_format=shape
    )


parse_gpt(gpt, Ticket).output_parsed, parse_claude(claude, Ticket).parsed_output

# %% [markdown]
# Note the spelling: `output_parsed` on one, and `parsed_output` on the other.
#
# ## A valid shape, and a wrong value
#
# Here is an email that names no order.

# %% [markdown] tags=["quiz"]
# **Predict.** We ask for a `Ticket` all the same. What is its `order_id`?
#
# - [x] An integer that the model makes up :: The schema allows nothing else, so something has to be written there.
# - [ ] `None` :: Our class says `int`, so the model cannot write `null`.
# - [ ] There is none: the model asks which order :: A question does not fit the schema either.

# %%
VAGUE = "My delivery is late."
parse_gpt(gpt, Ticket, VAGUE).output_parsed

# %% [markdown]
# The model made up order 12345. The schema demanded an integer, and it got one.
#
# If the schema has no way to say "I do not know", the model will make something up. Allow `None` for anything that the email may not say, as we allowed
# `"other"` among the topics.


# %%
class Ticket(BaseModel):
    order_id: int | None
    topic: Literal["delivery", "damage", "other"]


parse_gpt(gpt, Ticket, VAGUE).output_parsed

# %% [markdown]
# ## Nested and either-or fields
#
# A customer wants either their money back or a replacement, and each needs different details. With every detail optional, we could get a
# refund that has a delivery city and no amount. A **union**, written with `|`, says "one of these shapes". Give each shape a field with one fixed value,
# so that the two cannot be confused.


# %%
class MoneyBack(BaseModel):
    kind: Literal["refund"]
    euros: float


class Replacement(BaseModel):
    kind: Literal["replacement"]
    city: str


class Item(BaseModel):
    sku: str
    wish: MoneyBack | Replacement


class Claim(BaseModel):
    items: list[Item]


# %% [markdown]
# Here is an email with one wish of each kind.

# %%
TWO_THINGS = "Send a new TENT-2 to Oslo, and give me back the 9 euros for my MUG-7."

for item in parse_gpt(gpt, Claim, TWO_THINGS).output_parsed.items:
    print(item.sku, repr(item.wish))
pretty(Item.model_json_schema()["properties"]["wish"])

# %% [markdown]
# In the schema the union is an `anyOf`, and the wish came back as an object of one of our two classes. But compare it with the email: this small model merged two wishes into one, and wants to refund the tent. The shape is valid, and the content is wrong again.
#
# OpenAI wants an object at the top of a schema, so a list or a union
# goes inside a class, as `items` does here.
#
# One everyday type does not fit: a dict whose keys are not known in advance. Every object has to be closed
# (`"additionalProperties": false`), and a closed object with no listed keys is always empty.


# %%
class Basket(BaseModel):
    quantities: dict[str, int]


with shows_error(openai.BadRequestError):
    parse_gpt(gpt, Basket, "2 of MUG-7")

pretty(anthropic.transform_schema(Basket)["properties"]["quantities"])

# %% [markdown]
# OpenAI refuses. Anthropic's converter quietly closes the object, so `{}` is the only answer that the model can give. Use a list of objects, each
# with a `sku` and a `quantity`.
#
# ## When there is no object
#
# The guarantee covers a reply that the model finishes. It may decline instead.

# %%
declines = Reply("I cannot help with that.", stop="refusal")
response = parse_gpt(openai_client(Mock([declines])), Ticket)

print("output_parsed:", response.output_parsed)
pretty(response.output[-1].content)

# %% [markdown]
# Nothing was raised. Code that goes straight on to `output_parsed.topic` crashes later, far from the cause. Now let Claude decline, and then
# run out of tokens.

# %%
cut_off = Reply('{"order_id": 1042, "top', stop="length")

for turn in (declines, cut_off):
    try:
        parse_claude(anthropic_client(Mock([turn])), Ticket)
    except ValidationError as error:
        print("ValidationError:", error.errors()[0]["type"])

# %% [markdown]
# Two different problems give the same error, and it blames the JSON. `parse` failed before we could look at the stop reason. Yet the difference matters: a higher
# token limit fixes one, and is wasted on the other. OpenAI's `parse` raises the same error for a reply that is cut off.
#
# When you need to know, use `create` and **look at the stop reason before the text**. (On OpenAI, look at `response.status`.)

# %%
json_format = {"type": "json_schema", "schema": anthropic.transform_schema(Ticket)}

for turn in (declines, cut_off):
    reply = anthropic_client(Mock([turn])).messages.create(
        model=CLAUDE, max_tokens=1000, messages=MESSAGES, output_config={"format": json_format}
    )
    print(reply.stop_reason)

# %% [markdown]
# Never fix cut-off JSON by closing its brackets. `{"euros": 18` may be the start of `{"euros": 189}`.
#
# ## Instructor: validate, and ask again
#
# A schema cannot say "this order exists". For that, write a pydantic **field validator**: a function that checks one field. It needs the two decorators below, and
# gets the class as `cls`, which we do not use.

# %%
from pydantic import field_validator

from labkit.world import Shop

shop = Shop()


class KnownTicket(Ticket):
    @field_validator("order_id")
    @classmethod
    def must_exist(cls, order_id):
        if order_id is not None and not shop.sql("SELECT 1 FROM orders WHERE id = ?", order_id):
            raise ValueError(f"there is no order {order_id}")
        return order_id  # What you return becomes the value of the field.


# %% [markdown]
# With `parse`, a failed validator raises, and that is the end. [Instructor](https://python.useinstructor.com/) is a popular library that sends the
# complaint back to the model, as you did in lesson 03. It wraps a client, and `response_model` exists only on the wrapped one. By default it
# uses Chat Completions, OpenAI's older API. In this script the model swaps two digits.

# %%
import instructor

right, wrong = (call("KnownTicket", order_id=n, topic="damage") for n in (1042, 1024))
mock = Mock([wrong, right])

wrapped = instructor.from_openai(openai_client(mock))
wrapped.create(model=GPT_CHAT, messages=[*MESSAGES], response_model=KnownTicket, max_retries=2)

# %% [markdown]
# One line of ours made two requests. The mock's log shows what was in the second.

# %%
request = mock.requests[-1]
print("tool_choice:", request["tool_choice"])
print("strict:", request["tools"][0]["function"].get("strict"))
print(request["messages"][-1]["content"].partition(" [type")[0])

# %% [markdown]
# So there is no magic. Our class became a tool, the tool was forced, and the error went back as its result. Strict mode was not on: by default
# Instructor checks *afterwards*, and does not constrain the model. That suits servers that cannot constrain it, and rules that a schema cannot express.
#
# Each retry is a whole request, paid in full, and it may fail again.

# %%
import logging

from instructor.core import InstructorRetryException

logging.getLogger("instructor").setLevel(logging.CRITICAL)  # We report the failure ourselves.
never_right = instructor.from_openai(openai_client(Mock([wrong] * 10)))

try:
    never_right.create(
        model=GPT_CHAT, messages=[*MESSAGES], response_model=KnownTicket, max_retries=2
    )
except InstructorRetryException as error:
    print("Gave up after", error.n_attempts, "requests.")

# %% [markdown]
# Notice, too, what a retry asks for: an answer that *passes*, which need not be true. If the model had tried 1043 next, we would have
# a valid ticket for the wrong order.
#
# ## Tools, JSON, or both?
#
# ![With tools, a call brings a result, and the model answers in prose. With structured output, the JSON is the answer. With both, a call comes first and JSON last.](img/tools_or_json.svg)
#
# | The model needs | Its answer is read by | Use |
# |---|---|---|
# | To look something up, or to act | A person | Tools |
# | Only what is in the prompt | A program | Structured output |
# | To look something up, or to act | A program | Both |
#
# The shop's web page shows an order as a card, so it needs both. Send the tools and the format in the same request. The format applies only to the
# model's text, so the model can still make calls first. (`shop_tools` gives the shop's ready-made tools, for one customer.)

# %%
from labkit import Agent
from labkit.providers import Messages
from labkit.world import shop_tools


class Card(BaseModel):
    item: str
    status: Literal["packing", "shipped", "delivered", "cancelled"]
    city: str


json_format = {"type": "json_schema", "schema": anthropic.transform_schema(Card)}
model = Messages(claude, output_config={"format": json_format})  # Sent with every request.
run = Agent(model, [shop_tools(shop, customer_id=1)["get_order"]], max_steps=4).run(
    "Where is order 1042?"
)
run

# %% [markdown]
# `run.answer` is `None` unless the model finished, so testing it covers both a refusal and a reply that was cut off. The strings inside are still a model's words, and
# may repeat what an attacker wrote. **Escape** them, so that a browser shows them as text and never runs them.

# %%
from html import escape

from IPython.display import HTML, display

if run.answer is not None:
    card = Card.model_validate_json(run.answer)
    inside = f"<b>{escape(card.item)}</b><br>{escape(card.status)} · {escape(card.city)}"
    style = "display: inline-block; padding: 1em; border: 1px solid grey; border-radius: 8px"
    display(HTML(f'<div style="{style}">{inside}</div>'))

# %% [markdown]
# ## Recap
#
# - A prompt promises nothing, JSON mode promises JSON, and a schema promises a shape. None promises the truth.
# - `parse` takes a pydantic class and gives you an object.
# - Give the model a way to say "not known". Use unions for either-or, and lists in place of dicts with unknown keys.
# - A reply can be refused or cut off. Look at why it stopped before you read it.
# - Instructor validates and asks again, at the price of a request each time.
# - Tools fetch and act. Structured output is the answer. One request can have both.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. Tickets keep arriving with phone numbers that are not in the emails. The field is `phone: str`. What helps most?**
#
# - [ ] Switching to JSON mode :: That gives up the shape of every other field too.
# - [ ] A pattern that only real phone numbers match :: The made-up numbers will now look more real.
# - [x] Making it `phone: str | None` :: The model had to write some string. Now it can say that there is none.

# %% [markdown] tags=["quiz"]
# **2. `messages.parse` raises `ValidationError` for invalid JSON, although the schema was enforced. What is a likely cause?**
#
# - [ ] The model forgot a comma somewhere :: Constrained decoding does not let it.
# - [x] The reply ran out of tokens :: The start of valid JSON is not valid JSON. A refusal can look the same.
# - [ ] A validator failed :: Then the JSON was read, and the error would name the field.

# %% [markdown] tags=["quiz"]
# **3. You sort reviews into "happy" and "unhappy" for a chart. Each review is in the prompt. What do you use?**
#
# - [x] A schema with an enum :: Nothing has to be fetched or done, and a program reads the answer.
# - [ ] A `classify` tool and the loop :: There is no result to send back, so the second request is wasted.
# - [ ] A search for "happy" in a prose answer :: It finds "unhappy" as well.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/08_structured_output.ipynb) ·
# **Next:** [09 One agent, many providers](09_providers.ipynb)
