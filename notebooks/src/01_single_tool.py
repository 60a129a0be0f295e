# %% [markdown]
# # 01 · A single tool
#
# A customer asks our shop's assistant, "Where is order 1042?" The answer is in our database, which
# no model has ever seen. This lesson gets it from there to the customer. The way to do that is called
# **tool use**, **tool calling** or **function calling**: three names for one thing.
#
# **You will be able to**
#
# - describe a Python function so that a model can ask for it;
# - run that function and send its result back, on Anthropic's API and on OpenAI's;
# - recognise the errors that nearly everyone meets on the way.
#
# **Time:** about 50 minutes, and 55 for the exercises. **Needs:** Python, and the [start page](00_start_here.ipynb).

# %%
import json

import anthropic
import openai

import labkit
from labkit.clients import anthropic_client, openai_client
from labkit.models import CLAUDE, GPT, GPT_CHAT
from labkit.widgets import Playground, expect_calls, pretty, shows_error, transcript
from labkit.world import Shop

labkit.setup(replies="replies/01.json")

# %% [markdown]
# ## A question the model cannot answer
#
# A **client** is the SDK's object for sending requests. `anthropic_client()` returns the official one, connected to the
# mock (our pretend provider). A request has three main parts:
#
# - `model` is the model's name. `CLAUDE` is a string that holds one.
# - `max_tokens` limits the reply's length. A **token** is a word or a piece of a word.
# - `messages` is the conversation so far. Each message has a **role**: `"user"` for us, or `"assistant"` for the model.
#
# A request may also have a **system prompt**: general instructions, such as "Be brief". We do not need one yet.
#
# `pretty` prints the reply as **JSON**, the text format that APIs use. JSON looks like Python's lists and dicts, but it calls
# a dict an *object*, and writes `true`, `false` and `null` for `True`, `False` and `None`.

# %%
claude = anthropic_client()
question = {"role": "user", "content": "Where is order 1042?"}

reply = claude.messages.create(model=CLAUDE, max_tokens=1000, messages=[question])
pretty(reply.content)

# %% [markdown]
# The reply's `content` is a list of **blocks**, each with a `type`. Read the `text` block. It is a real reply,
# which we recorded from a small model that takes Claude's place. The model has never seen our shop, so it can only
# ask what we mean. That is the good case. In the bad case a model makes an
# answer up, which is called a **hallucination**.
#
# A **`thinking`** block stands for notes that the model writes for itself before it answers. Here the notes are hidden. You
# never need to read this block or its `signature`.
#
# Our own code can easily find the order. `Shop` is the course's pretend shop, with a small database.

# %%
shop = Shop()


def get_order(order_id):
    return shop.order(order_id)


get_order(1042)

# %% [markdown]
# ## Describe the tool
#
# We cannot send a function to a model, but we can send a description of one. This **tool definition**
# is all that the model will ever know about `get_order`.

# %%
GET_ORDER = {
    "name": "get_order",
    "description": "Look up an order: what it holds, its status and where it is going.",
    "input_schema": {
        "type": "object",
        "properties": {
            "order_id": {"type": "integer", "description": "The order number, such as 1041."},
        },
        "required": ["order_id"],
    },
}

# %% [markdown]
# The model reads the `description` to decide *when* to use the tool, so write it as you would for a
# new colleague. The `input_schema` says which arguments the tool takes. A **schema** is a description of the shape of
# some data, and this one is in a standard notation called **JSON Schema**. You need
# only a few of its words:
#
# | In Python | In JSON Schema |
# |---|---|
# | The parameters, together | `{"type": "object", "properties": {...}}` |
# | `str`, `int`, `float`, `bool` | `"type"`: `"string"`, `"integer"`, `"number"`, `"boolean"` |
# | `list[str]` | `{"type": "array", "items": {"type": "string"}}` |
# | One of a few values | `{"type": "string", "enum": ["small", "large"]}` |
# | A parameter with no default | Its name is in the object's `"required"` list |
#
# ## Who runs the tool?

# %% [markdown] tags=["quiz"]
# **Predict.** We ask again, and this time offer the tool. When `create` returns, how many times will
# the shop's database have been queried?
#
# - [x] Not at all :: The model has a description and no more. It can ask for a call, but it has no
#   way to make one.
# - [ ] Once, by the model :: The model runs on the provider's computers and has no way into yours.
# - [ ] Once, by the SDK, which acts for the model :: We never gave the SDK the function, only a dict
#   that describes it.

# %%
shop.queries.clear()

reply = claude.messages.create(
    model=CLAUDE, max_tokens=1000, tools=[GET_ORDER], messages=[question]
)
print("stop reason:", reply.stop_reason)
print("queries:", shop.queries)
pretty(reply.content)

# %% [markdown]
# This is the most important idea in the course: **the model only asks for a call, and your code runs it.**
#
# One reply of the model is called a **turn**, and its **stop reason** says why it ended. Here `tool_use`
# means "I have stopped because I need something from you". The `tool_use` block is the **tool call**. It has a `name`,
# the arguments as `input`, and an `id` that we will need in a moment. (`caller` is for an advanced
# feature. Ignore it.)
#
# ![Your program sends the question and the tool definitions. The model asks for a call. Your program runs the tool and sends the result. The model answers.](img/round_trip.svg)
#
# Those five steps are one **round trip**. We have done 1 and 2.
# Step 3 is plain Python. We find the call by its `type` and not by its position, because
# thinking or text often comes before it.
#
# Two pieces of Python: `next(x for x in items if ...)` gives the first item that passes the `if`.
# And `**` turns a dict into named arguments, so
# `get_order(**{"order_id": 1042})` means `get_order(order_id=1042)`.

# %%
# If you use your own model and it replied differently, this line gives you a scripted reply.
reply = expect_calls(reply, "get_order", {"order_id": 1042})

call = next(block for block in reply.content if block.type == "tool_use")
order = get_order(**call.input)
order

# %% [markdown]
# ## Send the result back
#
# Step 4 is easy to get wrong, so we will make three common mistakes on purpose.
#
# The tool's **result** goes in a `tool_result` block, inside a `user` message, since "user" here means "everyone but the model". It
# repeats the call's id, to say which call it answers. `json.dumps` turns our dict into JSON text.

# %%
result = {"type": "tool_result", "tool_use_id": call.id, "content": json.dumps(order)}
result_turn = {"role": "user", "content": [result]}


def send(messages):
    return claude.messages.create(
        model=CLAUDE, max_tokens=1000, tools=[GET_ORDER], messages=messages
    )


# %% [markdown] tags=["quiz"]
# **Predict.** The model made that call a moment ago. What happens if we send only the result?
#
# - [ ] It answers, since the id tells it which call is meant :: The id would have to point at
#   something, and the API has kept nothing for it to point at.
# - [ ] It asks for the tool again :: The request never reaches the model.
# - [x] The API refuses the request :: Each request stands alone. In this one, there is a result
#   for a call that nobody made.

# %%
# `shows_error` is from the course. It shows an error that we expect, and lets the notebook go on.
with shows_error(anthropic.BadRequestError):
    send([result_turn])

# %% [markdown]
# **HTTP 400** is the error code for "your request is wrong". `messages.0.content.0` says where: in the first block of the
# first message.
#
# **The model remembers nothing.** To hold a conversation, your program sends all the earlier messages again, every
# time. That list is the **history**. So the model's own turn has to go back too.
#
# Second attempt. We include that turn, and simply tell the model what we found:

# %%
model_turn = {"role": "assistant", "content": reply.content}

with shows_error(anthropic.BadRequestError):
    send([question, model_turn, {"role": "user", "content": "It has shipped."}])

# %% [markdown]
# This time there is a call with no result. **Every call needs a result, and every result needs
# a call.**
#
# The third mistake is to send the order as a dict, without `json.dumps`. (`a | b` makes a new dict from two. Where both
# have a key, the value from `b` is used.)

# %%
with shows_error(anthropic.BadRequestError):
    send([question, model_turn, {"role": "user", "content": [result | {"content": order}]}])

# %% [markdown]
# That message misleads a little. The API takes either text or a list of blocks, and mentions only the
# list. A model reads text, so send text: that is what `json.dumps` was for. Now we send all three parts,
# in order. (`transcript` shows a list of messages as a trace. `[*messages, final]` is a new list: all of `messages`, and then `final`.)

# %%
messages = [question, model_turn, result_turn]
final = send(messages)

print("stop reason:", final.stop_reason)
transcript([*messages, final])

# %% [markdown]
# `end_turn`: the model has finished. One question took two requests, and the second one repeated
# everything in the first.
#
# To get the answer as a string, join the text blocks. Many examples online use `final.content[0].text`.
# That crashes when the first block is thinking, as it is here.

# %%
"".join(block.text for block in final.content if block.type == "text")

# %% [markdown]
# ## The same trip on OpenAI
#
# The idea is the same at every provider, but the names of the fields differ. Let us send our definition to OpenAI's
# **Responses** API, where the messages go in `input`:

# %%
gpt = openai_client()

with shows_error(openai.BadRequestError):
    gpt.responses.create(model=GPT, tools=[GET_ORDER], input=[question])

# %% [markdown]
# OpenAI wants a `type`, and its key for the schema is `parameters`. The schema itself is unchanged.
# The reply is in `response.output`, a list of **items**, which are like Anthropic's blocks.

# %%
GET_ORDER_OPENAI = {
    "type": "function",
    "name": "get_order",
    "description": GET_ORDER["description"],
    "parameters": GET_ORDER["input_schema"],
}

response = gpt.responses.create(model=GPT, tools=[GET_ORDER_OPENAI], input=[question])
items = [item for item in response.output if item.type == "function_call"]
pretty(items)

# %% [markdown]
# Look closely, because there are two traps here. The first is `arguments`. Its value is in quotation marks, so it is a string.

# %%
with shows_error(TypeError):
    for item in items:
        get_order(item.arguments["order_id"])

# %% [markdown]
# Anthropic hands you the arguments as a dict. OpenAI hands you the JSON *text* that the model wrote,
# and you **parse** it (turn it into Python values) with `json.loads`.
#
# The second trap is that there are two ids. `id` names this item of the output. **`call_id`** is the
# one that your result must repeat.

# %%
history = [question, *response.output]
for item in items:
    text = json.dumps(get_order(**json.loads(item.arguments)))
    history.append({"type": "function_call_output", "call_id": item.call_id, "output": text})

gpt.responses.create(model=GPT, tools=[GET_ORDER_OPENAI], input=history).output_text

# %% [markdown]
# OpenAI also has an older API, **Chat Completions**, which many other providers have copied. You will
# see it in other people's code, so here is the same trip once more. Find the five steps in it.

# %%
function = {key: GET_ORDER_OPENAI[key] for key in ("name", "description", "parameters")}
tools = [{"type": "function", "function": function}]
chat = [question]

completion = gpt.chat.completions.create(model=GPT_CHAT, tools=tools, messages=chat)
chat.append(completion.choices[0].message)

for tool_call in chat[-1].tool_calls or []:  # It is None if the model made no call.
    order = get_order(**json.loads(tool_call.function.arguments))
    chat.append({"role": "tool", "tool_call_id": tool_call.id, "content": json.dumps(order)})

completion = gpt.chat.completions.create(model=GPT_CHAT, tools=tools, messages=chat)
transcript([*chat, completion.choices[0].message])

# %% [markdown]
# These three ways of writing the same thing are called **wire formats**, since they are what travels over the network ("the wire").
# Nobody memorises them; come back to this table.
#
# | | Anthropic Messages | OpenAI Responses | OpenAI Chat Completions |
# |---|---|---|---|
# | The schema goes in | `input_schema` | `parameters` | `function.parameters` |
# | A call is | a `tool_use` block | a `function_call` item | an entry of `tool_calls` |
# | Its arguments are | `input`, a dict | `arguments`, text | `function.arguments`, text |
# | A result is | a `tool_result` block | a `function_call_output` item | a message with role `tool` |
# | The result has the call's id in | `tool_use_id` | `call_id` | `tool_call_id` |
#
# ## Let the function describe itself
#
# When a function changes, it is easy to forget to update its tool definition. But the same facts are already in the function's name,
# its **type hints** (such as `city: str`) and its **docstring** (the text in triple quotes). labkit's `@tool` reads them.
# The `@` marks a **decorator**, which takes the function below it and returns something in its place, here a tool.
# The type hint `Literal[...]` means "one of these values". `Messages.define` writes a tool's definition for Anthropic's Messages API.

# %%
from typing import Literal

from labkit import tool
from labkit.providers import Messages


@tool
def delivery_days(city: str, speed: Literal["standard", "express"] = "standard") -> int:
    """Estimate how many days a delivery to a city takes.

    Args:
        city: The city that the parcel goes to.
        speed: The delivery service.
    """
    days = 2 if city == "Oslo" else 5
    return days if speed == "standard" else days // 2


pretty(Messages.define(delivery_days))

# %% [markdown]
# This is the same kind of dict as `GET_ORDER`. `Literal` became an `enum`,
# the default made `speed` optional, and the lines under `Args:` became descriptions.
# `"additionalProperties": false` means "no other arguments".
#
# **Your turn.** Run the next cell, change the prompt and press *Send*. (The simulator answers a changed prompt, unless you use a
# model of your own.)
#
# 1. Leave the city out of the prompt. What does the reply do about it?
# 2. Try "Tell me a joke". There is no call. A model does not have to use a tool, so your code must handle both kinds of reply.
# 3. Put a space in the tool's name, and read the error.

# %%
Playground(delivery_days, "How many days does express delivery to Lisbon take?")

# %% [markdown]
# ## With a real client
#
# The code that you wrote by hand also works without labkit. Only the client is made differently, and you write the
# model's name yourself. Install the SDKs with
# `pip install anthropic openai`, and write:
#
# ```python
# claude = anthropic.Anthropic()  # Reads the environment variable ANTHROPIC_API_KEY.
# gpt = openai.OpenAI()  # Reads OPENAI_API_KEY.
# ```
#
# An **API key** is a password for your account, and each request is charged to that account. You make one on
# the provider's website, after you sign up. Never write it in a notebook or put it in git. The providers' own
# guides are [Anthropic's](https://platform.claude.com/docs/en/agents-and-tools/tool-use/) and
# [OpenAI's](https://developers.openai.com/api/docs/guides/function-calling).
#
# ## Never trust the arguments
#
# Models are unreliable at arithmetic, so a calculator is many people's first tool, and it is often
# written like this. Python's `eval` runs any text as code. The model writes that text, and the user's prompt
# tells the model what to write. So a user can choose the code that runs.


# %%
def careless_calculator(expression):
    return eval(expression)


print(careless_calculator("2 * 24.5 + 9"))
print(careless_calculator("shop.sql('SELECT email FROM customers')"))

# %% [markdown]
# The second "calculation" read our customer list. `eval` is unsafe even if you allow only digits and operators.
# `9**9**9` has nothing else in it, and its answer has 370 million digits. Do not try it: the notebook would freeze.
#
# The safe way is to *read* the expression without running it. Python's `ast` module turns text into
# a tree of **nodes**. Below, a `BinOp` is an operation with a left and a right side, a `UnaryOp` has one side, and a `Constant` is a fixed value, such as a number.
# (`mode="eval"` means "expect one expression". It runs nothing.)

# %%
import ast

tree = ast.parse("2 * -24.5", mode="eval").body
print(ast.dump(tree, indent=2))

# %% [markdown]
# Then you work out the value yourself, for the kinds of node that you chose, and refuse all others.
# A list of what is permitted is called an **allow-list**. Here is a calculator that can only add. It calls itself for each side of a `+`.


# %%
def add_up(node):
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return node.value
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return add_up(node.left) + add_up(node.right)
    raise ValueError(f"{type(node).__name__} is not allowed")


print(add_up(ast.parse("189 + 24.5 + 9", mode="eval").body))
with shows_error(ValueError):
    add_up(ast.parse("shop.sql('SELECT email FROM customers')", mode="eval").body)

# %% [markdown]
# `Call` is the node for a function call. It is not on our list, so nothing ran. You will finish this calculator in the last exercise.
#
# ## Recap
#
# - The model asks for a call, and your code runs it. All that the model knows of a tool is its definition.
# - The API remembers nothing. Send the question, the model's turn and the result, every time.
# - A result is text, and it repeats its call's id.
# - Anthropic's arguments are a dict, and OpenAI's are JSON text.
# - Never trust arguments. Whoever writes the prompt can control them.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. You fix a bug in the body of `get_order`. What does the model see of the change?**
#
# - [ ] The new source code, with the next request :: Source code is never sent, only the definition.
# - [x] Only that the results are now different :: It sees definitions and results, and nothing in between.
# - [ ] Nothing, until you register the tool again :: There is no registering. Definitions go with
#   every request, and your code runs whatever the function is now.

# %% [markdown] tags=["quiz"]
# **2. The API says that a `tool_result` has an unexpected `tool_use_id`. What is the likely cause?**
#
# - [ ] The tool took so long that the call's id expired :: Ids do not expire. They are only matched
#   within one request.
# - [ ] The result was not valid JSON :: A result can be any text.
# - [x] The model's turn is missing from the history :: The result points at a call that is not in
#   the request.

# %% [markdown] tags=["quiz"]
# **3. You offer a tool, and the reply's stop reason is `end_turn`. What now?**
#
# - [x] Show the text of the reply to the user, as it is :: The model answered, or asked a question, without the tool. That
#   is a normal reply.
# - [ ] Send back an empty `tool_result`, to close the model's turn :: There is no call, so the result would be refused.
# - [ ] Retry, since the definition must be invalid :: An invalid definition gets an HTTP 400, not a reply.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/01_single_tool.ipynb) ·
# **Next:** [02 The agentic loop](02_agentic_loop.ipynb)
