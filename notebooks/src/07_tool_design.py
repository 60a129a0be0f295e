# %% [markdown]
# # 07 · Tool design
#
# The shop's assistant has grown. Each developer added a tool, every tool passes its tests, and customers
# get wrong answers. The code is fine. The trouble is in the only part that the model can see: the definitions.
#
# **You will be able to**
#
# - write names, descriptions and schemas that leave a model little to guess;
# - divide work into tools that read, compute and act, and steer the choice among them;
# - keep definitions in a file, check them for mistakes, and change them without breaking old calls.
#
# **Time:** about 60 minutes, and 60 for the exercises. **Needs:** [lesson 03](03_strict_mode.ipynb).

# %%
from typing import Literal

import anthropic

import labkit
from labkit import Agent, Toolbox, ToolCall, ToolError, tool
from labkit.clients import anthropic_client
from labkit.mock import Mock, call
from labkit.models import CLAUDE
from labkit.providers import Messages
from labkit.widgets import Playground, pretty, shows_error
from labkit.world import Shop

labkit.setup(replies="replies/07.json")

# %% [markdown]
# ## The definition is a prompt
#
# Here are two tools that work perfectly. Ignore their bodies, since the model never sees those.
# Which one would you call to find a parcel?

# %%
shop = Shop()


@tool
def get_data(x: int) -> dict:
    """Gets data."""
    return shop.order(x)


@tool
def lookup(q: str) -> list:
    """Does a lookup."""
    return shop.sql("SELECT stock FROM products WHERE sku = ?", q)


# %% [markdown]
# We need a way to tell whether a change helps. So we send a few customers' questions to the model, and print what
# it asks for. No tool is run.

# %%
client = anthropic_client()
QUESTIONS = ["Where is order 1042?", "Track parcel 1044", "Is MUG-7 in stock?", "Any LAMP-1 left?"]


def ask(question, tools, model=CLAUDE, **options):
    definitions = [one if isinstance(one, dict) else Messages.define(one) for one in tools]
    messages = [{"role": "user", "content": question}]
    reply = client.messages.create(
        model=model, max_tokens=1000, tools=definitions, messages=messages, **options
    )
    calls = [f"{b.name} {b.input}" for b in reply.content if b.type == "tool_use"]
    print(f"{question:<30}", ", ".join(calls) or "(no call)")


for question in QUESTIONS:
    ask(question, [get_data, lookup])

# %% [markdown]
# It chose `lookup` every time, so both customers who asked about an order would hear that nothing was found. The definitions told the model nothing useful.
#
# Now the same two functions, described for a new colleague who cannot ask you anything. A name is an action and a
# thing. A description says **what** the tool does, **when** to use it and **what comes back**. Each parameter gets
# its meaning and its format. (`read_only=True` tells labkit that a tool changes nothing. The model does not see it.)


# %%
@tool(read_only=True)
def get_order(order_id: int) -> dict:
    """Look up one order. Use it to track a parcel. Returns the item, status and destination.

    Args:
        order_id: The four-digit number on the receipt.
    """
    return shop.order(order_id)


@tool(read_only=True)
def check_stock(sku: str) -> list:
    """Check whether a product is in stock. Returns the number in the warehouse now.

    Args:
        sku: The product's code, in capitals, such as TENT-2.
    """
    return shop.sql("SELECT stock FROM products WHERE sku = ?", sku)


for question in QUESTIONS:
    ask(question, [get_order, check_stock])

# %% [markdown]
# From two right out of four to all four, with the same model and the same code.
#
# A larger model guesses better, and four questions prove little. What you should keep is the method: have a list of questions, and run it after
# each change. [Lesson 17](17_testing_and_evals.ipynb) turns the list into a measurement.
#
# **Your turn.** `lookup` cannot find an order. Reword its definition until the model stops calling it for this question. (For a real model's answer to your wording, use `labkit.setup("local")`, as the start page explains.)

# %%
Playground(lookup, "Where is order 1042?")

# %% [markdown]
# ## Limit the choices
#
# Our database says `shipped`. A customer says "on its way". Suppose that the model makes a sensible guess at the word.
# We write its call by hand, and give it to a `Toolbox`.


# %%
@tool
def list_orders(status: str) -> list:
    """List the customer's orders that have a given status."""
    return shop.sql("SELECT id FROM orders WHERE customer_id = 1 AND status = ?", status)


guess = ToolCall("call_1", "list_orders", '{"status": "in transit"}')

# %% [markdown] tags=["quiz"]
# **Predict.** Ada has a tent on its way. What does the model get back?
#
# - [ ] An error about the unknown status :: The schema allows any string, and so does the query.
# - [x] An empty list, and no error :: It will tell Ada, and believe, that nothing is on its way.
# - [ ] The order for the tent :: SQL compares letters. It knows no synonyms.

# %%
Toolbox([list_orders]).run(guess)

# %% [markdown]
# A wrong answer that looks right is the worst kind. When there are only a few valid values, list them in an **enum**.
# In Python that is `Literal`. The model can now read the choices, and a guess becomes an error that it can repair.


# %%
@tool
def list_orders(status: Literal["packing", "shipped", "delivered"]) -> list:
    """List the customer's orders that have a given status."""
    return shop.sql("SELECT id FROM orders WHERE customer_id = 1 AND status = ?", status)


pretty(list_orders.schema["properties"])
print(Toolbox([list_orders]).run(guess).content)

# %% [markdown]
# ## Show an example
#
# Some things are easier to show than to describe: how a date is written, or which optional fields go together. Anthropic takes
# examples as part of the definition. A natural guess at the form is this:

# %%
stock = Messages.define(check_stock)
examples = [{"input": "Any head lamps left?", "tool_input": {"sku": "LAMP-1"}}]

with shows_error(anthropic.BadRequestError):
    ask("Is MUG-7 in stock?", [stock | {"examples": examples}])

# %% [markdown]
# The SDK did not check the key, and the API refused it. The field is `input_examples`. Each example is just a set
# of arguments, and should fit the schema.

# %%
ask("Is MUG-7 in stock?", [stock | {"input_examples": [{"sku": "LAMP-1"}, {"sku": "TENT-2"}]}])

# %% [markdown]
# This time the request is accepted. OpenAI and Gemini have no such field: there,
# put an example in the description. Either way it is sent with every request, so keep it short.
#
# ## One tool, one job
#
# It is tempting to write one tool that does everything. This **overloaded** tool can cancel an order, so we must
# mark it as destructive, which makes it wait for a person's approval.


# %%
@tool(destructive=True)
def manage_order(action: Literal["show", "cancel"], order_id: int) -> dict:
    """Show or cancel an order."""
    if action == "cancel":
        shop.sql("UPDATE orders SET status = 'cancelled' WHERE id = ?", order_id)
    return shop.order(order_id)


just_looking = Mock([call("manage_order", action="show", order_id=1042)])
Agent(Messages(anthropic_client(just_looking)), [manage_order]).run("Where is order 1042?")

# %% [markdown]
# Now somebody has to approve a call that only *reads*. Your program makes its decisions for a whole tool:
# who may use it, whether it can run in parallel, whether it can be retried. If two jobs need different answers, make two tools.
#
# ![A read tool looks at the world. A compute tool looks only at its arguments. An act tool changes the world.](img/read_compute_act.svg)
#
# Compute tools are easy to forget. If there is a formula, such as a price or a due date, put it in code, so that the model need not calculate.
# Here is one tool of each kind. Reading and computing now go straight through, and only the action waits.


# %%
@tool(read_only=True)
def shipping_price(kilos: float) -> float:
    """Work out what a parcel costs to send, in euros."""
    return 4 + 1.5 * kilos


@tool(destructive=True)
def cancel_order(order_id: int) -> dict:
    """Cancel an order. To see an order without changing it, use get_order."""
    return manage_order("cancel", order_id)


script = [
    call("get_order", order_id=1043),
    call("shipping_price", kilos=2),
    call("cancel_order", order_id=1043),
]
agent = Agent(Messages(anthropic_client(Mock(script))), [get_order, shipping_price, cancel_order])
agent.run("Order 1043 weighs 2 kilos. If sending it costs over 5 euros, cancel it.")

# %% [markdown]
# The opposite of an overloaded tool is a pair of **conflicting** tools, which claim the same job. Here an old one reads last night's export.


# %%
@tool
def stock_check(sku: str) -> list:
    """Check whether a product is in stock. Returns the number in the warehouse."""
    return [{"stock": 7}]  # As it was last night.


ask("Is STOVE-3 in stock?", [check_stock, stock_check])
ask("Is STOVE-3 in stock?", [stock_check, check_stock])

# %% [markdown]
# This model picked the right one, whichever came first in the list. That is luck: nothing in the definitions says which is right, so another wording or another model may pick the old one.
# Remove one of the two. If you need both, have each description say when to use the other.
#
# ## Read before you write
#
# Ten more tents arrive. The model reads the stock, which is 4, and a few seconds later it sets it to 14. In between, a
# customer buys one.


# %%
def sell_a_tent():
    shop.sql("UPDATE products SET stock = stock - 1 WHERE sku = 'TENT-2'")


def set_stock(sku, stock):
    shop.sql("UPDATE products SET stock = ? WHERE sku = ?", stock, sku)


shop = Shop()
seen = check_stock("TENT-2")[0]["stock"]
sell_a_tent()
set_stock("TENT-2", seen + 10)
check_stock("TENT-2")

# %% [markdown]
# The database says 14, and the shelf holds 13: the sale has vanished. Worse, a model could call `set_stock` without looking at all.
# "Always read first" in a description is only advice. To make it a rule, have the write say **what it expects to replace**. This is known as *optimistic locking*.


# %%
@tool
def set_stock(sku: str, stock: int, expected: int) -> str:
    """Set a product's stock. First call check_stock, and pass its number as `expected`."""
    # One statement both compares and writes, so no sale can come in between.
    query = "UPDATE products SET stock = ? WHERE sku = ? AND stock = ?"
    if shop.db.execute(query, (stock, sku, expected)).rowcount == 0:  # No row was changed.
        raise ToolError(f"The stock of {sku} is not {expected}. Call check_stock, then try again.")
    return "Saved."


shop = Shop()
seen = check_stock("TENT-2")[0]["stock"]
sell_a_tent()
with shows_error(ToolError):
    set_stock("TENT-2", seen + 10, expected=seen)

# %% [markdown]
# ## Take the choice away
#
# So far the model has decided whether to call anything. The request's `tool_choice` can decide for it.
#
# | The model | Anthropic | OpenAI Responses |
# |---|---|---|
# | Decides (the default) | `{"type": "auto"}` | `"auto"` |
# | Must call some tool | `{"type": "any"}` | `"required"` |
# | Must call this tool | `{"type": "tool", "name": ...}` | `{"type": "function", "name": ...}` |
# | Must not call any tool | `{"type": "none"}` | `"none"` |

# %%
tools = [get_order, check_stock]
ask("Where is order 1042?", tools, tool_choice={"type": "none"})
ask("Good morning!", tools, tool_choice={"type": "auto"})
ask("Good morning!", tools, tool_choice={"type": "tool", "name": "get_order"})

# %% [markdown]
# With `auto`, this small model even answered a greeting with two calls, and made up their values. Larger models rarely do.
#
# A forced model, however large, cannot ask which order you mean. It has to write *some* number. And if you force a call in every request
# of a loop, it can never give its answer:

# %%
forced = Messages(client, tool_choice={"type": "any"})
Agent(forced, [get_order], max_steps=3).run("Where is order 1042?")

# %% [markdown]
# So force one request at most. And do not depend on it: some newer Claude models refuse a forced call altogether.

# %%
with shows_error(anthropic.BadRequestError):
    ask("Where is order 1042?", tools, model="claude-sonnet-5-6", tool_choice={"type": "any"})

# %% [markdown]
# If a step must always happen, call the function yourself and put its result in the prompt. If you were forcing a call only to get
# JSON, [lesson 08](08_structured_output.ipynb) has the proper way.
#
# ## Definitions in a file
#
# Descriptions are prose, and people who write no Python may want to improve them. **YAML** suits that. It holds the same data as JSON, written with
# indentation. It also has a trap.

# %%
import yaml

TOOL_FILE = """
- name: shipping_price
  description: Work out what a parcel costs to send. Returns the price in euros.
  input_schema:
    type: object
    properties:
      country: {type: string, enum: [FR, NO, PT]}
      kilos: {type: number, description: The weight of the parcel.}
    required: [country, kilos]
  input_examples:
    - {country: FR, kilos: 2 kg}
"""
yaml.safe_load(TOOL_FILE)[0]["input_schema"]["properties"]["country"]

# %% [markdown]
# `NO`, the code for Norway, has become `False`, because the `yaml` package (PyYAML) reads it as the word "no". It also reads `15:00` as 900. Put such values in quotes, or use a reader that does not guess.
# labkit's reader is one. It reads definitions in any wire format, and an adapter can write them in
# another. Here ours becomes OpenAI's, with Norway intact.

# %%
from labkit.providers import Responses
from labkit.tool_files import read_definitions

path = shop.folder / "tools.yaml"
path.write_text(TOOL_FILE, "utf-8")
(shipping,) = read_definitions(path)
pretty(Responses.define(shipping))

# %% [markdown]
# The file holds no code. Pair each name with its function in a dict, as in lesson 02, and never import a function that a file names.
#
# ## Lint them
#
# Definitions are data, so a program can look for mistakes in them. Such a program is a **linter**, and a rule takes only a few lines.


# %%
def undescribed(definition):
    parameters = definition.schema["properties"]
    return [name for name, schema in parameters.items() if "description" not in schema]


undescribed(get_data), undescribed(get_order)

# %% [markdown]
# labkit's linter has a dozen more. Did you spot the mistake in the YAML file's example?

# %%
from labkit.lint import lint

for finding in lint([get_data, get_order, manage_order, check_stock, stock_check, shipping]):
    print(finding)

# %% [markdown]
# Put `assert lint(tools) == []` in your tests. It cannot tell whether a description is *true*, so keep your list of questions too.
#
# ## Change a tool without breaking it
#
# Old calls are still there after you change a definition. They wait for approval, and they sit in saved conversations, where a model may copy them. Here is a
# call from yesterday, when the tool had only `text` and gave up to five products, and two ways to change the tool today. (SQL's `instr` looks for one text in another.)

# %%
yesterday = ToolCall("call_1", "find_products", '{"text": "tent"}')


@tool
def find_products(text: str, limit: int = 5) -> list:  # A new parameter, with a default.
    """Find products by a word in their name."""
    return shop.sql("SELECT sku FROM products WHERE instr(name, ?) LIMIT ?", text, limit)


print(Toolbox([find_products]).run(yesterday).content)


@tool
def find_products(word: str) -> list:  # A better name for the parameter.
    """Find products by a word in their name."""
    return shop.sql("SELECT sku FROM products WHERE instr(name, ?)", word)


print(Toolbox([find_products]).run(yesterday).content)

# %% [markdown]
# A change is **compatible** if every old call is still valid and means the same. Adding an optional parameter is compatible, if its default does what the tool did before.
# Renaming, removing or requiring a parameter is not.
# Nor is a change from euros to cents, which raises no error at all.
#
# For such a change, make a new **version** under a new name, such as `find_products_v2`. Offer only the new one, or you have conflicting
# tools again. Keep the old one in the dispatcher until nobody calls it any more.
#
# ## A result can be a picture
#
# Some results are not text, such as this parcel's label.
#
# ![A label that reads: Juniper Outdoor. Order 1042, Oslo. This side up.](img/label.png)
#
# JSON cannot hold bytes, so the picture is written as letters, in a code called **base64**. Sent as a result's text, those letters would
# mean nothing to the model. They go in an `image` block, and the result's `content` becomes a list of blocks.

# %%
from base64 import b64encode
from pathlib import Path

data = b64encode(Path("img/label.png").read_bytes()).decode("ascii")
picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
caption = {"type": "text", "text": "The label of order 1042."}

asked = {"type": "tool_use", "id": "toolu_1", "name": "get_label", "input": {}}
result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": [caption, picture]}
messages = [
    {"role": "user", "content": "What warning is on my parcel's label?"},
    {"role": "assistant", "content": [asked]},
    {"role": "user", "content": [result]},
]
get_label = {"name": "get_label", "input_schema": {"type": "object"}}
reader = anthropic_client(Mock(["It says: This side up."]))
reply = reader.messages.create(model=CLAUDE, max_tokens=1000, tools=[get_label], messages=messages)
print("The request was accepted:", reply.stop_reason)

# %% [markdown]
# The course's models cannot see pictures, so that reply is scripted. With a provider's key, use `anthropic_client()` and print the reply, to have the label read. On OpenAI Responses,
# `output` becomes a list in the same way, and the block is `{"type": "input_image", "image_url": "data:image/png;base64,..."}`.
#
# ## Recap
#
# - The model sees only the definition. Say what, when and what comes back, and test it with questions.
# - Put fixed choices in an enum, and examples in `input_examples`.
# - Give each tool one job, and each job one tool. Keep reading apart from acting.
# - Make a write say what it expects to replace.
# - Force a call for one request at most.
# - Lint your definitions, and give a breaking change a new name.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. A model keeps calling `search_orders` when it should call `search_products`. What do you try first?**
#
# - [x] Say in each description when to use it :: That is the text by which it chooses. Then run your questions again.
# - [ ] Add a third tool that picks between the two :: Now three tools claim the job.
# - [ ] Set `tool_choice` to `any` :: That makes it call something. It does not say what.

# %% [markdown] tags=["quiz"]
# **2. Which change can keep the tool's name?**
#
# - [ ] `weight` is now in grams, where it was in kilos :: Old calls still pass, and are wrong by a factor of a thousand.
# - [ ] `note` is now required :: Every old call without a note fails.
# - [x] `status` allows one more value :: Each old call is still valid, and means what it meant.

# %% [markdown] tags=["quiz"]
# **3. A tool overwrites a note. What stops a model from wiping out an edit that it has not seen?**
#
# - [ ] A description that tells it to read the note first :: It may not obey, and the note may change after the read.
# - [x] The tool refuses if the note has changed :: The test is in code, and it is made at the moment of writing.
# - [ ] Strict mode :: A call that is out of date has a perfectly good shape.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/07_tool_design.ipynb) ·
# **Next:** [08 Structured output](08_structured_output.ipynb)
