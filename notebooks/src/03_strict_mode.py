# %% [markdown]
# # 03 · Strict mode
#
# So far we have hoped that a model's arguments would match our schema. By default, nothing forces them to:
# the schema is only advice. This lesson turns it into a guarantee, and then shows what that guarantee
# does not cover.
#
# **You will be able to**
#
# - turn strict mode on, and write schemas that each provider accepts;
# - validate arguments with pydantic, and explain a failure so that a model can repair it;
# - say which mistakes no schema can catch.
#
# **Time:** about 45 minutes, and 85 for the exercises. **Needs:** [lesson 02](02_agentic_loop.ipynb). You need not know pydantic.

# %%
import json

import anthropic
import openai

import labkit
from labkit.clients import anthropic_client, openai_client
from labkit.mock import Mock, call, faults
from labkit.models import CLAUDE, GPT
from labkit.widgets import Playground, pretty, shows_error

labkit.setup(replies="replies/03.json")

# %% [markdown]
# ## A schema is only advice
#
# A customer wants two mugs, at 9 euros each. The shop knows each product by its code, which is called a **SKU**. The mug's is `MUG-7`.
#
# Sometimes a model gets a type wrong. To show that, we script a good call, and give the mock a **fault**: a mistake that it makes
# on purpose. The fault `wrong_types` changes the types of the arguments.
# (`{**ABOUT, ...}` copies the keys of `ABOUT` into a new dict, and `**options` collects any extra named arguments.)

# %%
SCHEMA = {
    "type": "object",
    "properties": {
        "sku": {"type": "string"},
        "quantity": {"type": "integer"},
        "note": {"type": "string", "description": "A message for the packers."},
    },
    "required": ["sku", "quantity"],
}
ABOUT = {"name": "place_order", "description": "Order a product from the shop."}
WANT_MUGS = [{"role": "user", "content": "Place an order for MUG-7, quantity 2"}]
TWO_MUGS = call("place_order", sku="MUG-7", quantity=2)


def ask_claude(schema, **options):
    """The arguments that a careless model writes for our tool."""
    client = anthropic_client(Mock([TWO_MUGS], faults=[faults.wrong_types()]))
    tools = [{**ABOUT, "input_schema": schema, **options}]
    reply = client.messages.create(model=CLAUDE, max_tokens=1000, tools=tools, messages=WANT_MUGS)
    return next(block.input for block in reply.content if block.type == "tool_use")


arguments = ask_claude(SCHEMA)
arguments

# %% [markdown] tags=["quiz"]
# **Predict.** Both types are wrong, and `quantity` is a string. What does `9 * arguments["quantity"]` give?
#
# - [ ] 18, since Python converts it :: Python does not turn text into numbers by itself.
# - [ ] A `TypeError` :: An error would at least warn us. But Python lets you multiply a string.
# - [x] `'222222222'` :: The string is repeated nine times, and nothing raises an error.

# %%
print(f"That will be {9 * arguments['quantity']} euros.")

# %% [markdown]
# ## Turn it on
#
# A model writes one token at a time, choosing each from a list of candidates. In **strict mode** the provider
# removes every candidate that would break your schema. After `"quantity":`, a quotation mark is simply not
# on the list. This is called *constrained decoding*.
#
# You ask for it with `"strict": True` in the tool's definition. Our first try is refused:

# %%
with shows_error(anthropic.BadRequestError):
    ask_claude(SCHEMA, strict=True)

# %% [markdown]
# In JSON Schema, an object is **open** by default: it may have keys that you never listed. `"additionalProperties": False`
# forbids them, and makes the object **closed**. In strict mode **every** object must be closed, including objects inside others.

# %%
CLOSED = SCHEMA | {"additionalProperties": False}
ask_claude(CLOSED, strict=True)

# %% [markdown]
# The mock has the same fault as before, but now the types cannot be wrong.
#
# ## A real model, with and without it
#
# We caused that fault ourselves. What does a real model get wrong? We try two customers. One does not say which product or how many.
# The other wants a quantity that is not an integer.

# %% [markdown] tags=["quiz"]
# **Predict.** A customer says only "Please order some mugs for me". The schema requires a `sku` and a `quantity`. Does strict mode stop the model from making them up?
#
# - [ ] Yes, since values must come from the conversation :: Strict mode sees only the schema. It does not know where a value came from.
# - [x] No, any string and any integer will do :: A made-up value has the right type, and that is all that is checked.
# - [ ] Yes, it makes the model ask first :: A model may choose to ask, with or without strict mode. Nothing makes it.

# %%
claude = anthropic_client()

for text in ("Please order some mugs for me.", "Order two and a half metres of ROPE-9."):
    print(text)
    for strict in (False, True):
        tools = [{**ABOUT, "input_schema": CLOSED, "strict": strict}]
        asked = [{"role": "user", "content": text}]
        reply = claude.messages.create(model=CLAUDE, max_tokens=1000, tools=tools, messages=asked)
        calls = [block.input for block in reply.content if block.type == "tool_use"]
        print(f"  strict={strict}:", calls or "no call")

# %% [markdown]
# For the first customer, the model invented a product, a quantity and a note. For the second, it turned two and a half metres
# into two, and copied our description as the note. It did exactly the same in strict mode, because every one of those
# calls fits the schema. **Strict mode guarantees the shape of the arguments (their names and types), and not that they are true.**
# We come back to that below.
#
# ## Each provider has its own rules
#
# In strict mode a provider accepts only a part of JSON Schema. Let us take the same schema to OpenAI.


# %%
def ask_gpt(schema):
    tools = [{"type": "function", **ABOUT, "parameters": schema, "strict": True}]
    response = openai_client().responses.create(model=GPT, tools=tools, input=WANT_MUGS)
    return [item.arguments for item in response.output if item.type == "function_call"]


with shows_error(openai.BadRequestError):
    ask_gpt(CLOSED)

# %% [markdown]
# In OpenAI's strict mode, every property is required. To make one optional, let it be `null` (JSON's `None`), which the model
# then sends to mean "nothing". You can write that as `"type": ["string", "null"]`, or with `anyOf`, which works
# for any schema and means "fits at least one of these schemas".

# %%
optional_note = {"anyOf": [{"type": "string"}, {"type": "null"}]}
FOR_OPENAI = CLOSED | {
    "properties": CLOSED["properties"] | {"note": optional_note},
    "required": ["sku", "quantity", "note"],
}
ask_gpt(FOR_OPENAI)

# %% [markdown]
# Anthropic also refuses some things that OpenAI accepts. OpenAI enforces **bounds** on a number, a `minimum` and a `maximum`.
# Anthropic refuses a strict schema that has them.

# %%
one_to_twenty = {"type": "integer", "minimum": 1, "maximum": 20}
BOUNDED = FOR_OPENAI | {"properties": FOR_OPENAI["properties"] | {"quantity": one_to_twenty}}

print("OpenAI:", ask_gpt(BOUNDED))
with shows_error(anthropic.BadRequestError):
    ask_claude(BOUNDED, strict=True)

# %% [markdown]
# | In strict mode | Anthropic | OpenAI |
# |---|---|---|
# | `additionalProperties: false` on every object | Required | Required |
# | Optional properties | Allowed | No: require them, and allow `null` |
# | `minimum`, `maximum`, `maxItems` (a list's greatest length) | Refused | Enforced |
# | A schema that contains itself, such as a folder of folders | Refused | Allowed |
# | `oneOf` (exactly one of these) | Refused: use `anyOf` | Refused: use `anyOf` |
# | Size limit | 20 strict tools in a request | Objects inside objects, 10 levels deep |
#
# **If you leave `strict` out,** the APIs differ. Anthropic and Chat Completions are then not strict. OpenAI's Responses API
# [tries to make your schema strict](https://developers.openai.com/api/docs/guides/function-calling#strict-mode), so an optional
# `note` becomes required, and the model has to fill it in. Always write `"strict": True` or `"strict": False`.
#
# **Your turn.** Here is the first schema again, with the careless model. Set *Strict* to "on, with the schema
# as written", and edit the schema until both Anthropic and OpenAI accept it.

# %%
from labkit.messages import Definition

Playground(Definition(**ABOUT, schema=SCHEMA), WANT_MUGS[0]["content"], fault="wrong_types")

# %% [markdown]
# ## Write the rules once, with pydantic
#
# Nobody wants to keep two versions of each schema by hand. With the library **pydantic** you describe your data as a class.
# You get both a schema and a **validator**, code that checks data against your rules.
#
# - Each **field** of the class is a name with a type hint. `str | None` means "a string, or `None`".
# - `Field(...)` adds limits or a default. A field with no default is required.
# - A field's type can be another such class.
#
# (pydantic calls such a class a *model*, so many of its names start with `model_`. They have nothing to do with language models.)

# %%
from pydantic import BaseModel, ConfigDict, Field, ValidationError


class Address(BaseModel):
    model_config = ConfigDict(extra="forbid")  # Otherwise an unknown key is silently dropped.

    city: str
    postcode: str = Field(pattern=r"^[0-9]{4}$")  # A regular expression: exactly four digits.


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sku: str = Field(min_length=1)
    quantity: int = Field(ge=1, le=20)  # ge means >=, and le means <=.
    ship_to: Address
    note: str | None = Field(default=None, max_length=200)


pretty(Order.model_json_schema())

# %% [markdown]
# The schema of `Address` is under `$defs` ("definitions"), and `$ref` ("reference") points to it. This is a correct schema, but it is not yet a strict
# one for either provider: Anthropic refuses its bounds, and OpenAI its optional field.
# Each SDK has a converter. Watch what Anthropic's does
# with the bounds.

# %%
for_claude = anthropic.transform_schema(Order)
for_gpt = openai.pydantic_function_tool(Order)["function"]["parameters"]

print("Anthropic:", for_claude["properties"]["quantity"])
print("OpenAI:   ", for_gpt["properties"]["quantity"])
print("OpenAI requires:", for_gpt["required"])

# %% [markdown]
# The bounds have moved into the description. The model can read them there, but nothing forces it to obey them.
#
# ## A valid shape is not a valid value
#
# So a quantity of -2 can pass Anthropic's strict mode. **Always validate on your side as
# well.** `model_validate` returns an `Order`, or raises an error that lists every problem.

# %%
arguments = {"sku": "MUG-7", "quantity": -2, "ship_to": {"city": "Oslo", "postcode": "0150"}}

try:
    Order.model_validate(arguments)
except ValidationError as error:
    pretty(error.errors(include_url=False))

# %% [markdown]
# `loc` is the path to the bad field, and `msg` says what is wrong with it. Those two are what a model needs. Leave the
# rest out: `input` repeats what may be long or private, and `ctx` can hold an exception object, on which `json.dumps`
# would crash.
#
# By default pydantic is forgiving, and turns `"2"` into `2`. So use the object that it returns, and not
# the dict that you gave it. (`model_validate(arguments, strict=True)` refuses `"2"` instead, and so do labkit's tools. That option
# is pydantic's own, and is not the provider's strict mode.)
#
# Strict mode checks the *shape*, and pydantic checks the *values*. Neither checks that a call makes *sense*. A refund for two
# tents passes both, but it is wrong if the customer bought only one. Only code that looks at the order can know.
#
# ![Arguments pass three checks: shape, by strict mode; value, by pydantic; and sense, by your own code.](img/three_gates.svg)
#
# Your own checks can have bugs too. This one looks safe:


# %%
def check_amount(amount, paid):
    if amount <= 0 or amount > paid:
        return "refused"
    return "allowed"


for text in ("50", "-5", "5000", "NaN"):
    print(text, "is", check_amount(json.loads(text), paid=189))

# %% [markdown]
# Python's JSON reader accepts `NaN`, "not a number", and both `NaN <= 0` and `NaN > paid` are false. So test for what you
# **allow**, as in `0 < amount <= paid`. Then any value that you did not think of is refused. In pydantic, write
# `Field(allow_inf_nan=False)`.
#
# ## Repair and retry
#
# When arguments fail, send the reason back as an error result and let the model try again. Your loop from
# lesson 02 already does that.
#
# labkit's `@tool` makes a pydantic validator from your type hints. `@tool(strict=True)` also turns on strict mode, and the adapter
# converts the schema for its provider. `Annotated[int, Field(...)]` is a type hint with extra rules attached.

# %%
from typing import Annotated

from labkit import Agent, tool
from labkit.providers import Messages


@tool(strict=True)
def place_order(sku: str, quantity: Annotated[int, Field(ge=1, le=20)], ship_to: Address) -> str:
    """Order a product from the shop."""
    return f"{quantity} of {sku} will go to {ship_to.city}."


oslo = {"city": "Oslo", "postcode": "0150"}
script = [
    call("place_order", sku="MUG-7", quantity=24, ship_to=oslo),
    call("place_order", sku="MUG-7", quantity=20, ship_to=oslo),
    "I can order at most 20 at a time, so 20 mugs are on their way.",
]
Agent(Messages(anthropic_client(Mock(script))), [place_order]).run("Two dozen mugs, please.")

# %% [markdown]
# The first call never reached our function. Always limit the retries. Here the agent's step limit does that.
# And notice that the "repair" changed what the customer asked for.
# For anything that matters, tell the model to ask the customer first.
#
# ## What strict mode does not promise
#
# The guarantee covers only a call that the model *finishes*. This fault cuts a call off in the middle:

# %%
cut_short = Mock([TWO_MUGS], faults=[faults.truncated_arguments()])
tools = [{"type": "function", **ABOUT, "parameters": FOR_OPENAI, "strict": True}]
response = openai_client(cut_short).responses.create(model=GPT, tools=tools, input=WANT_MUGS)

print("status:", response.status)
print("arguments:", response.output[-1].arguments)

# %% [markdown]
# A reply can still be cut off, or be a refusal, or on Anthropic end in `schema_enforcement_failed`. So the rule from
# lesson 02 still applies: look at the stop reason first.
#
# Strict mode also limits the size and features of your schemas. If you have many tools, use it for those where a wrong argument
# costs most.
#
# ## Recap
#
# - Without strict mode, a schema is only advice. With it, the shape of a finished call is guaranteed. Its values may still be made up.
# - Close every object. On OpenAI, require every property and use `null` for "nothing".
# - Write the rules once in pydantic, convert them for the provider, and validate against the original.
# - Check sense in your own code, by testing for what you allow.
# - Tell the model which field was wrong and why, and limit its retries.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. A strict schema has `additionalProperties: false` at the top, and the API still complains about it. Why?**
#
# - [ ] It has to be the string `"false"` :: It is a JSON boolean, which is `False` in Python.
# - [x] An object further down is still open :: It is not inherited. Every object needs its own, in lists and `$defs` too.
# - [ ] Strict schemas must leave that keyword out altogether :: Leaving it out *allows* extra keys.

# %% [markdown] tags=["quiz"]
# **2. With strict mode on, which of these can still reach your code?**
#
# - [x] An order number that the model made up :: It is an integer like any other. Only a look in the database can tell.
# - [ ] A finished call with a required argument missing :: That is shape, which strict mode guarantees.
# - [ ] A value that is not in the `enum` :: That is shape too.

# %% [markdown] tags=["quiz"]
# **3. Validation fails. Which error result is the most useful?**
#
# - [ ] `Invalid input` :: The model has to guess what to change, and often sends the same again.
# - [ ] The whole traceback, so that nothing is left out :: It is long, it shows your code's insides, and it buries
#   the one line that matters.
# - [x] `quantity: must be at most 20` :: It names the field and the rule, which is all that a repair takes.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/03_strict_mode.ipynb) ·
# **Next:** [04 Parallel calls](04_parallel_calls.ipynb)
