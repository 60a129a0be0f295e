# %% [markdown] tags=["starter"]
# # Exercises 02 · The agentic loop
#
# These go with [lesson 02](../notebooks/02_agentic_loop.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 02 · The agentic loop
#
# Worked answers to the [exercises](../exercises/02_agentic_loop.ipynb) of
# [lesson 02](../notebooks/02_agentic_loop.ipynb). Yours may look different and be just as right.

# %%
import inspect
import json

import labkit
from labkit import ToolError, check, hint
from labkit.clients import anthropic_client, openai_client
from labkit.mock import Mock, call
from labkit.models import CLAUDE, GPT

labkit.setup()

# %% [markdown]
# ## 1. What next?
#
# *Warm-up, 5 minutes.* Given the `stop_reason` of a reply from Anthropic's API, return what the loop
# should do, following the lesson's table:
#
# - `"run"` to run the calls;
# - `"answer"` to return the text as the final answer;
# - `"resend"` to append the turn and send again;
# - `"stop"` for everything else, including `None` and reasons that do not exist yet.


# %%
def next_move(stop_reason):
    # BEGIN SOLUTION
    moves = {
        "tool_use": "run",
        "end_turn": "answer",
        "stop_sequence": "answer",
        "pause_turn": "resend",
    }
    return moves.get(stop_reason, "stop")
    # END SOLUTION


# %%
check("next_move")

# %% [markdown] tags=["solution"]
# The table lists the good cases, and everything else falls through to "stop". Written the other way round,
# with a list of bad cases, the code would run tools on the first new reason that the provider invents.

# %% [markdown]
# ## 2. A tool with a small result
#
# *Easy, 10 minutes.* `db` is a `sqlite3` connection with a table `orders(id, customer_id, item, status)`.
# `db.execute` takes the SQL, and one tuple with a value for each `?`. You can loop over the rows that it returns:
#
# ```python
# for number, status in db.execute("SELECT id, status FROM orders WHERE item = ?", (item,)): ...
# ```
#
# Return `{"orders": [...], "more": ...}` for the orders that have exactly this `status`.
#
# - Each order is a dict with exactly the keys `id` and `item`.
# - `status` may be any text, even with a `'` in it. So pass it with a `?`, and not in an f-string.
# - The newest, which is the one with the highest id, comes first. In SQL, `ORDER BY id DESC` sorts that way.
# - There are at most `limit` of them, and never more than 10, whatever the model asks for. A `limit`
#   below 1 counts as 1.
# - `more` is `True` if any matching order was left out, and `False` if not.
#
# To try it yourself, run `from labkit.world import Shop` and `shop = Shop()`, then pass `shop.db`.


# %%
def recent_orders(db, status, limit):
    # BEGIN SOLUTION
    limit = max(1, min(limit, 10))
    query = "SELECT id, item FROM orders WHERE status = ? ORDER BY id DESC LIMIT ?"
    rows = db.execute(query, (status, limit + 1)).fetchall()
    orders = [{"id": number, "item": item} for number, item in rows[:limit]]
    return {"orders": orders, "more": len(rows) > limit}
    # END SOLUTION


# %%
check("recent_orders")

# %% [markdown] tags=["solution"]
# The extra row is never shown. It only answers the question "is there more?", which `len(rows) == limit`
# gets wrong when the last page is exactly full. The lower bound matters too: to SQLite, a negative `LIMIT`
# means no limit at all.

# %% [markdown]
# ## 3. A dispatcher that never raises
#
# *Medium, 15 minutes.* `tools` maps names to plain functions, and `arguments` is JSON **text**, as OpenAI
# sends it. Call the tool named `name`, and return a pair `(text, is_error)`. In the table, "an error" means a pair
# with your message and `True`.
#
# | When | Return |
# |---|---|
# | The tool succeeds | Its value as JSON text (a string may also go as it is), and `False` |
# | `arguments` is empty, or only spaces | The same, after calling the tool with no arguments |
# | `name` is not in `tools` | An error that lists the names of all the tools |
# | `arguments` is not a JSON object | An error that contains the word "JSON" |
# | An argument is missing or unexpected | An error that names that argument |
# | The tool raises `ToolError` | An error that contains its message |
# | The tool raises anything else, even `TypeError`, or returns a value that `json.dumps` refuses, such as a set | An error that does **not** contain the exception's message |


# %%
def dispatch(name, arguments, tools):
    # BEGIN SOLUTION
    if name not in tools:
        return f"There is no tool {name}. Use one of: {', '.join(tools)}.", True
    try:
        values = json.loads(arguments.strip() or "{}")
    except ValueError:
        values = None
    if not isinstance(values, dict):
        return "The arguments must be one JSON object.", True
    try:
        inspect.signature(tools[name]).bind(**values)
    except TypeError as error:
        return f"Bad arguments for {name}: {error}.", True
    try:
        return json.dumps(tools[name](**values)), False
    except ToolError as error:
        return str(error), True
    except Exception:
        return f"{name} failed unexpectedly.", True
    # END SOLUTION


# %%
check("dispatch")

# %% [markdown] tags=["solution"]
# Each `try` covers one step, so each error names the real cause. With a single `try` around everything,
# a `TypeError` from a bug *inside* the tool would look like bad arguments: its text would leak, and the model
# would keep rewriting a call that was right all along.

# %% [markdown]
# ## 4. The loop, on Anthropic
#
# *Medium, 15 minutes.* Write it without looking at the lesson, if you can. `question` is the user's text, and `definitions`
# is a list of tool definitions, ready to send. `run_tool(name, arguments)` runs one call. It takes the arguments as a dict,
# returns the result's text, and never raises. `max_steps` is at least 1.
# Use `model=CLAUDE`, and a `max_tokens` such as 1000.
#
# - Offer the tools and send the whole history in every request.
# - On `tool_use`, run every call in the reply, in order, and send all the results in one message.
# - On `end_turn` or `stop_sequence`, return the reply's text blocks, joined with nothing between them.
# - On `pause_turn`, append the turn and send again.
# - On any other stop reason, run nothing and return `None`.
# - Make at most `max_steps` requests. If the last reply is not an answer, return `None`. Unlike the lesson's `loop`,
#   do **not** run the calls of that last reply: the model would never see their results.
#
# To try it yourself, `anthropic_client(Mock([call("ping"), "Done."]))` is a client with a script.


# %%
def claude_loop(client, question, definitions, run_tool, max_steps):
    # BEGIN SOLUTION
    messages = [{"role": "user", "content": question}]
    for step in range(1, max_steps + 1):
        reply = client.messages.create(
            model=CLAUDE, max_tokens=1000, tools=definitions, messages=messages
        )
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason in ("end_turn", "stop_sequence"):
            return "".join(block.text for block in reply.content if block.type == "text")
        if reply.stop_reason == "pause_turn":
            continue
        if reply.stop_reason != "tool_use" or step == max_steps:
            break
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": run_tool(b.name, b.input)}
            for b in reply.content
            if b.type == "tool_use"
        ]
        messages.append({"role": "user", "content": results})
    return None
    # END SOLUTION


# %%
check("claude_loop")

# %% [markdown] tags=["solution"]
# A paused turn uses up a step like any other, so a model that pauses for ever is stopped too. Skipping the
# last calls matters once tools change things: otherwise an order is cancelled while the customer is told
# that something went wrong.

# %% [markdown]
# ## 5. The loop, on OpenAI
#
# *Medium, 15 minutes.* The same again, with `client.responses.create` and `model=GPT`. The parameters are as
# in exercise 4, so `run_tool` still wants a dict. The arguments here are always valid JSON.
#
# - Offer the tools in every request, and keep the history yourself, in `input`.
# - Send back **every** item of `response.output`. Some are `reasoning` items, OpenAI's name for thinking. The API needs
#   to see them again beside their calls.
# - If `response.status` is not `"completed"`, run nothing and return `None`.
# - Otherwise run every `function_call` item, in order. If there is none, return `response.output_text`.
# - Make at most `max_steps` requests. If the last response still has calls, do not run them, and return `None`.


# %%
def gpt_loop(client, question, definitions, run_tool, max_steps):
    # BEGIN SOLUTION
    history = [{"role": "user", "content": question}]
    for step in range(1, max_steps + 1):
        response = client.responses.create(model=GPT, tools=definitions, input=history)
        if response.status != "completed":
            break
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        if step == max_steps:
            break
        history += response.output
        for item in calls:
            text = run_tool(item.name, json.loads(item.arguments))
            history.append(
                {"type": "function_call_output", "call_id": item.call_id, "output": text}
            )
    return None
    # END SOLUTION


# %%
check("gpt_loop")

# %% [markdown] tags=["solution"]
# The shape is the same as before, and only the names of the fields differ, which is why labkit has one loop and
# several adapters. The order of the tests matters. Look at the status first, since an incomplete response
# can hold calls. Then look for calls before text, since a response can hold both.

# %% [markdown]
# ## 6. Notice that nothing is happening
#
# *Stretch, 20 minutes.* With a step limit of 40, a stuck model still costs you 40 steps. It is better to notice early.
# `steps` lists the calls so far, oldest first, each a dict with `name`, `arguments` (valid JSON text) and `result` (text).
#
# Return `True` if the list **ends** with the same sequence of steps three times in a row, and `False` if not.
# The sequence may be one step long (A A A), two (A B A B A B), or longer.
#
# Two steps are the same when they have the same name, the same result, and arguments that mean the same:
# the spacing and the order of keys make no difference.


# %%
def is_stuck(steps):
    # BEGIN SOLUTION
    seen = [(step["name"], json.loads(step["arguments"]), step["result"]) for step in steps]
    return any(seen[-3 * length :] == seen[-length:] * 3 for length in range(1, len(seen) // 3 + 1))
    # END SOLUTION


# %%
check("is_stuck")

# %% [markdown] tags=["solution"]
# The result is part of the comparison, because the same call with a changing result is *polling*, and that
# is progress. The arguments are parsed because a model rarely writes the same JSON twice in the same way.
# Keep the step limit as well: a model can also wander for ever without repeating itself.

# %% [markdown]
# **Next:** [03 Strict mode](../notebooks/03_strict_mode.ipynb)
