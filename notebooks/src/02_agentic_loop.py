# %% [markdown]
# # 02 · The agentic loop
#
# Most real questions take more than one tool call, and you cannot know beforehand how many. Put the
# round trip in a loop, let the model choose each next step, and you have an **agent**. The loop is a
# dozen lines. The rest of this lesson is about the three ways in which those lines go wrong.
#
# **You will be able to**
#
# - write the loop, and make sure that it ends;
# - act correctly on every reason a model has for stopping;
# - turn bad calls and failing tools into results that the model can recover from.
#
# **Time:** about 55 minutes, and 80 for the exercises. **Needs:** [lesson 01](01_single_tool.ipynb).

# %%
import json
from itertools import repeat

import labkit
from labkit import ToolError, tool
from labkit.clients import anthropic_client, openai_client
from labkit.mock import Call, Mock, Reply, Runaway, call
from labkit.models import CLAUDE
from labkit.providers import Messages
from labkit.widgets import BeTheModel, Stepper, TokenChart, shows_error, transcript
from labkit.world import Shop

labkit.setup(replies="replies/02.json")

# %% [markdown]
# ## One trip is not enough
#
# Here are three tools. One dict, `TOOLS`, holds them by name. We use it both to describe them to the model and to
# find them when they are called. So we can never offer a tool that we cannot run.

# %%
shop = Shop()


@tool
def get_order(order_id: int) -> dict:
    """Look up an order: what it holds, its status and where it is going."""
    return shop.order(order_id)


@tool
def get_weather(city: str) -> dict:
    """Get today's weather in a city."""
    return shop.weather(city)


@tool
def write_note(text: str) -> str:
    """Save a note for the warehouse staff."""
    shop.write_file(shop.notes / "staff.txt", text)
    return "Saved."


TOOLS = {one.name: one for one in (get_order, get_weather, write_note)}


def send(client, messages):
    definitions = [Messages.define(one) for one in TOOLS.values()]
    return client.messages.create(
        model=CLAUDE, max_tokens=1000, tools=definitions, messages=messages
    )


# %% [markdown]
# Before we write any loop, play the model yourself. Run the next cell and answer the customer. You can
# do what a model can, and no more: read the request, then ask for a tool or give your answer. Write arguments as JSON,
# such as `{"order_id": 1042}`.

# %%
QUESTION = "Where is order 1042 going, and what is the weather there?"
BeTheModel(QUESTION, [get_order, get_weather])

# %% [markdown]
# You could not ask for the weather until you knew the city, and you learned the city only from the first
# result. So this question takes two round trips, and another might take five.
#
# ![Ask the model, and look at why it stopped. If it wants tools, run them, append the results and ask again. If it has finished, return the answer. Otherwise stop.](img/loop.svg)
#
# This is the loop as it is usually first written. It works, and it has three bugs. We will use a real model after we fix them.
#
# Until then we give the mock a **script**: a list of the exact turns to reply with. In a script, `call(...)` is a turn that
# asks for a tool, and a string is a final answer. This script takes the steps that you just took.


# %%
def first_loop(client, question):
    messages = [{"role": "user", "content": question}]
    while True:
        reply = send(client, messages)
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason == "end_turn":
            return messages
        results = []
        for block in reply.content:
            if block.type == "tool_use":
                text = json.dumps(TOOLS[block.name](**block.input))
                results.append({"type": "tool_result", "tool_use_id": block.id, "content": text})
        messages.append({"role": "user", "content": results})


MOVES = [
    call("get_order", order_id=1042),
    call("get_weather", city="Oslo"),
    "It is going to Oslo, where it is snowing.",
]
transcript(first_loop(anthropic_client(Mock(MOVES)), QUESTION))

# %% [markdown]
# Nothing in our code says "first the order, then the weather". The model's turns decide that, one step at a time. You will also see this loop called **ReAct**, for "reason and act".
#
# ## The history only grows
#
# A `Mock` keeps a log, so we can see what was sent.

# %% [markdown] tags=["quiz"]
# **Predict.** That run took three requests. How many messages did each one hold?
#
# - [ ] 1, 1, 1 :: That would need a model which remembers. Each request has to stand alone.
# - [ ] 1, 3, 3 :: This is what a common bug gives: rebuilding the list from the question and the
#   latest round. The model then forgets the order, and asks for it again.
# - [x] 1, 3, 5 :: Each round appends the model's turn and our results.

# %%
mock = Mock(MOVES)
first_loop(anthropic_client(mock), QUESTION)

print([len(request["messages"]) for request in mock.requests])
Stepper(mock, at=3)

# %% [markdown]
# Move through the steps, and watch the right-hand side. Each request repeats the one before it, and adds two messages.
#
# Always append to the history, and never start it again. This has a cost. Providers charge for every token that you send, so
# you pay for the first result again in every later request. A long loop gets more expensive with each turn.
#
# ## Bug 1: it may never end
#
# Models do get stuck, asking for the same thing again and again. This script does so for ever, since `repeat(x)` gives `x` without end.

# %%
stuck = Mock(repeat(call("get_order", order_id=1042)), max_requests=50)

with shows_error(Runaway):
    first_loop(anthropic_client(stuck), "Where is order 1042?")

# %% [markdown]
# The mock stopped it. A real provider would have gone on answering, and charging you. One request with its calls is a **step**, and the fix is a
# **step limit**: `for step in range(max_steps)` where we wrote `while True`.
#
# ## Bug 2: "not finished" does not mean "wants tools"
#
# Our loop knows one stop reason, `end_turn`, and assumes that all others mean "run the calls". In this
# script the model reaches `max_tokens` while it is still writing a call. It meant to say "Refund order
# 1042 only if the tent comes back". (`Reply` scripts a turn in detail. `stop="length"` gives it the stop reason `max_tokens`.)

# %%
cut_off = Reply(calls=[call("write_note", text="Refund order 1042")], stop="length")

first_loop(anthropic_client(Mock([cut_off, "Done."])), "Tell the staff about the refund.")
shop.read_file(shop.notes / "staff.txt")

# %% [markdown]
# The staff got half of the instruction, and there was no error. **Run calls only when the stop reason is
# `tool_use`.** Anthropic's API has eight reasons:
#
# | `stop_reason` | What happened | What your loop does |
# |---|---|---|
# | `tool_use` | The model wants results | Run the calls, and ask again |
# | `end_turn` | It has finished | Return the answer |
# | `stop_sequence` | It wrote a text that you listed in `stop_sequences`, to mean "end here" | Return the answer |
# | `pause_turn` | The provider was running a tool of its own, such as a web search, and paused because that took long | Append the turn, and send again with nothing added |
# | `max_tokens` | The reply hit your length limit | Stop: its text and calls may be cut short |
# | `model_context_window_exceeded` | The conversation has filled the **context window**: the most text that the model can read | Stop |
# | `refusal` | The model declined | Stop |
# | `schema_enforcement_failed` | Its output did not fit a strict schema (lesson 03) | Stop, and run none of its calls |
#
# New reasons are added from time to time, so treat one that you do not know as "stop".
#
# OpenAI's Responses API has no stop reason for calls. There, first make sure that `response.status` is
# `"completed"`, and then look for `function_call` items in `response.output`. A reply that was cut off
# has the status `"incomplete"`.
#
# ## Bug 3: one bad call kills the conversation
#
# A model may name a tool that does not exist, misspell an argument, or make a perfectly good call that
# fails.

# %%
for bad_call in (
    call("track_parcel", order_id=1042),
    call("get_order", number=1042),
    call("get_order", order_id=9999),
):
    with shows_error(Exception):
        first_loop(anthropic_client(Mock([bad_call])), "Where is my order?")

# %% [markdown]
# Each time, the customer gets a crash. The model could have fixed its mistake, but it never sees an exception in our
# program. It sees only results, so **errors must become results**.
#
# That is the job of the **dispatcher**, the function that takes a call, runs the right tool and always returns a
# result. Ours returns a pair: the result's text, and `True` if it is an error.
#
# `.function` is the plain function inside a tool. `inspect.signature(function).bind(...)` raises a `TypeError` if an argument
# is missing or unexpected. It does not run the function.

# %%
import inspect


def run_call(name, arguments):
    if name not in TOOLS:
        return f"There is no tool {name}. Use one of: {', '.join(TOOLS)}.", True
    function = TOOLS[name].function
    try:
        inspect.signature(function).bind(**arguments)  # Matches them up, and runs nothing.
    except TypeError as error:
        return f"Bad arguments for {name}: {error}.", True
    try:
        return json.dumps(function(**arguments)), False
    except ToolError as error:
        return str(error), True
    except Exception:
        return f"{name} failed unexpectedly.", True


print(run_call("track_parcel", {"order_id": 1042}))
print(run_call("get_order", {"number": 1042}))
print(run_call("get_order", {"order_id": 9999}))

# %% [markdown]
# That code follows three rules.
#
# - **`TOOLS` is an allow-list.** Never look the name up among all your functions, as `globals()[name]` does.
#   The model could then call any of them.
# - **An error says what to try next.** The reader is a model, and it will act on what you write.
# - **Only errors written for the model reach it.** A tool raises labkit's `ToolError` for those. The text of any
#   other exception may hold a path, a query or a password, and the model may repeat it to the customer.
#   In a real service, write that text to your own log.
#
# On OpenAI there is one more step that can fail, because the arguments are text. The text may be broken JSON.
# It may be valid JSON that is not an object (a dict). And some servers send an empty string when a tool has no parameters.

# %%
for text in ('{"order_id": 10', "null", ""):
    with shows_error(Exception):
        get_order(json.loads(text)["order_id"])

# %% [markdown]
# You will handle those in the exercises.
#
# ## The loop, repaired
#
# This loop fixes all three bugs:
#
# 1. It takes at most `max_steps` steps.
# 2. It stops on any stop reason that it cannot handle. That turn stays out of the history, since its calls would have no results.
# 3. It runs calls through the dispatcher. `"is_error": True` tells the model that a result is an error message and not data.
#
# You now pass in the history, and the loop appends to it. It returns the reason why it stopped.


# %%
def loop(client, messages, max_steps=10):
    for _ in range(max_steps):
        reply = send(client, messages)
        if reply.stop_reason not in ("tool_use", "pause_turn", "end_turn", "stop_sequence"):
            return reply.stop_reason
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason == "pause_turn":
            continue
        if reply.stop_reason != "tool_use":
            return reply.stop_reason
        results = []
        for block in reply.content:
            if block.type == "tool_use":
                text, failed = run_call(block.name, block.input)
                result = {"tool_use_id": block.id, "content": text, "is_error": failed}
                results.append({"type": "tool_result", **result})
        messages.append({"role": "user", "content": results})
    return "step_limit"


clumsy = Mock(
    [
        call("track_parcel", order_id=1042),
        call("get_order", number=1042),
        call("get_order", order_id=1042),
        "Your tent is on its way to Oslo.",
    ]
)
messages = [{"role": "user", "content": "Where is order 1042?"}]
print(loop(anthropic_client(clumsy), messages))
transcript(messages)

# %% [markdown]
# That recovery was scripted. What does a real model do with our first question? When we give the client no script, it gets a real model's recorded replies.

# %%
messages = [{"role": "user", "content": QUESTION}]
print(loop(anthropic_client(), messages))
transcript(messages)

# %% [markdown]
# Read that run closely, because it shows two common mistakes. The model made two calls in one turn, so it asked for the weather
# before it knew the city. Our dispatcher did its job,
# and sent an error that says what to try. But this small model did not try again. It **made up a forecast**: in the shop's data, Oslo has snow at -3 °C.
#
# Larger models recover more often, but none does every time. `end_turn` means only that the model has stopped, and not that it is right. Lesson 04 prevents
# the early call, and lesson 17 measures how often a model is wrong.
#
# To continue the chat, keep the same history. Add what the user says next, and run the loop again:

# %%
chat = [*messages, {"role": "user", "content": "Thanks. Please look up order 1043 too."}]
print(loop(anthropic_client(), chat))
transcript(chat[len(messages) :])

# %% [markdown]
# It found the order, and then made the same two mistakes again. A model copies the patterns in its own history, the bad ones too.
#
# ## Keep results small
#
# Every result is sent again at every later step, so a tool that returns a whole table is expensive for
# the rest of the conversation. The shop's orders are in SQLite, a small database that comes with Python. `shop.sql` runs a
# command in the database language SQL, and puts our values where the `?` marks are. `SELECT` reads rows, `WHERE` says which rows,
# and `REPLACE` adds one.
#
# Let us add 500 orders, and try the obvious way to shorten a result:

# %%
for number in range(2000, 2500):
    shop.sql("REPLACE INTO orders VALUES (?, 1, 'Enamel mug', 1, 9.0, 'packing', 'Oslo')", number)

everything = json.dumps(shop.sql("SELECT id, item FROM orders WHERE status = ?", "packing"))
print(len(everything), "characters")
print(everything[:90])

# %% [markdown]
# Cutting the text leaves broken JSON, and no sign that anything is missing. Leave out whole rows instead, and
# tell the model that there are more.
#
# This tool returns three rows, but asks the database for four. If a fourth arrives, there are more. (`ORDER BY id` sorts the
# rows, and `LIMIT 4` keeps the first four.)


# %%
@tool
def orders_to_pack() -> dict:
    """List the oldest orders that are waiting to be packed."""
    rows = shop.sql("SELECT id, item FROM orders WHERE status = ? ORDER BY id LIMIT 4", "packing")
    return {"orders": rows[:3], "more": len(rows) > 3}


orders_to_pack()

# %% [markdown]
# ## The same loop, from labkit
#
# You have now written everything important in labkit's `Agent`, so from here on we use it. You give it an **adapter**,
# which translates to and from one wire format: `Messages` for Anthropic, or `Responses` for OpenAI. The loop is the same for all.
#
# The agent keeps its tools in a **`Toolbox`**, which is labkit's dispatcher. Each call reaches it as a
# **`ToolCall`**: an `id`, a `name`, and `arguments` as JSON text, which `parsed()` turns into a dict. Later
# lessons often write a call by hand, and try it with no model: `Toolbox(tools).run(call)`.

# %%
from labkit import Agent
from labkit.providers import Responses

agent = Agent(Responses(openai_client()), [get_order, orders_to_pack])
run = agent.run("Which orders are waiting to be packed?")
run

# %% [markdown]
# Compare the answer with the result above it: the model left out one order, and did not say that there are more. Always read the trace, and not only the answer.
#
# `run.stop` says why the run ended, and `run.answer` is `None` unless the model really finished.
#
# In the next script, the model first writes broken JSON, and then gets stuck. (`Call` is like `call`, but it can take the
# arguments as raw text. `chain` joins two scripts.)

# %%
from itertools import chain

script = chain([Call("get_order", '{"order_id": 10')], repeat(call("get_order", order_id=1042)))
agent = Agent(Responses(openai_client(Mock(script))), [get_order], max_steps=3)
agent.run("Where is order 1042?")

# %% [markdown]
# Look at the last call. No step was left in which the model could read its result, so it was not run. It
# still got an error result, because the API refuses a history in which a call has no result.
#
# What does a stuck model cost? You pay for **input tokens**, which the model reads, and for **output tokens**, which it writes.
# We give it twelve steps, at made-up prices of 3 and 15 dollars for a million tokens. The output is the same at each step,
# but the input grows.

# %%
stuck = Mock(repeat(call("get_order", order_id=1042)))
run = Agent(Responses(openai_client(stuck)), [get_order], max_steps=12).run("Where is order 1042?")
TokenChart(run, input_price=3, output_price=15)

# %% [markdown]
# ## Recap
#
# - An agent is a loop: ask, run the calls, append, ask again.
# - Give every loop a step limit.
# - Run calls only when the model stopped in order to make them.
# - Find tools in an allow-list, and give every call a result, errors included.
# - Results are paid for at every later step. Keep them small, and say what you left out.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. A reply holds a `tool_use` block that looks complete, and its stop reason is `max_tokens`. What do you do?**
#
# - [ ] Run it, as long as it has every required argument :: A value can be cut short, and an optional
#   argument such as `test_only=True` may never have been written.
# - [x] Stop the loop, and run none of its calls :: You cannot tell what is missing. Report it, or ask again with a higher limit.
# - [ ] Return the reply's text :: The model had not finished, so that is half an answer.

# %% [markdown] tags=["quiz"]
# **2. A tool raises `OperationalError: login failed for admin at db.internal`. What should the model get?**
#
# - [x] An error result that says only that the tool failed :: It can then apologise or try another way, and the
#   details stay in your log.
# - [ ] The whole message, so that it can explain the problem :: Whatever the model reads, it may repeat.
# - [ ] Nothing: leave the call out of the results :: The API refuses a history with an unanswered call.

# %% [markdown] tags=["quiz"]
# **3. Each step adds about the same amount of text. Roughly how do the input tokens of a long 40-step run compare with those of a 20-step run?**
#
# - [ ] The same, since old messages are already stored :: Nothing is stored. All of them are sent again.
# - [ ] Twice as many :: There are twice as many requests, but they are also twice as long on average.
# - [x] Four times as many :: Twice the requests, at twice the length. Cost grows with the square of the steps.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/02_agentic_loop.ipynb) ·
# **Next:** [03 Strict mode](03_strict_mode.ipynb)
