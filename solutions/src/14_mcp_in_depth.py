# %% [markdown] tags=["starter"]
# # Exercises 14 · MCP in depth
#
# These go with [lesson 14](../notebooks/14_mcp_in_depth.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 14 · MCP in depth
#
# Worked answers to the [exercises](../exercises/14_mcp_in_depth.ipynb) of
# [lesson 14](../notebooks/14_mcp_in_depth.ipynb). Yours may look different and be just as right.

# %%
import json
from typing import Annotated

from mcp import MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver import Elicit, Resolve
from pydantic import BaseModel

import labkit
from labkit import check, hint

labkit.setup()

# %% [markdown]
# ## 1. Read the annotations
#
# *Warm-up, 5 minutes.* `annotations` is a tool's annotations as they come on the wire: a dict such as `{"readOnlyHint": True}`, or `None`. Return how the host should treat the tool:
#
# - `"read"` if `readOnlyHint` is true, whatever else is there;
# - otherwise `"write"` if `destructiveHint` is false, and `"destructive"` if it is true.
#
# A hint that is missing or `None` takes its default: false for `readOnlyHint`, and true for `destructiveHint`. If `trusted` is false, the answer is always `"destructive"`.


# %%
def risk_from_hints(annotations, trusted):
    # BEGIN SOLUTION
    hints = annotations if trusted and annotations else {}
    if hints.get("readOnlyHint"):
        return "read"
    return "write" if hints.get("destructiveHint") is False else "destructive"
    # END SOLUTION


# %%
check("risk_from_hints")

# %% [markdown] tags=["solution"]
# The trap is `if hints.get("destructiveHint")`, which treats a missing hint as false. `is False` accepts only a hint that is really there. An untrusted server is treated as one that said nothing.

# %% [markdown]
# ## 2. Spot the lookalikes
#
# *Easy, 10 minutes.* `ours` and `theirs` are lists of tool names. Find the names in `theirs` that look like one in `ours`. Return a dict from each such name to ours, as in
# `{"list_0rders": "list_orders"}`. Two names look alike if they are equal after these steps:
#
# 1. put them in lower case;
# 2. replace each character that is a key of `TWINS` with its value;
# 3. drop every `_`, `-` and `.`.
#
# An exact copy counts too. No two of our own names look alike.

# %%
# The last four are Cyrillic letters.
TWINS = {"0": "o", "1": "l", "i": "l", "а": "a", "е": "e", "о": "o", "с": "c"}


# %%
def find_lookalikes(ours, theirs):
    # BEGIN SOLUTION
    def looks(name):
        return "".join(TWINS.get(c, c) for c in name.lower() if c not in "_-.")

    known = {looks(name): name for name in ours}
    return {name: known[looks(name)] for name in theirs if looks(name) in known}
    # END SOLUTION


# %%
check("find_lookalikes")

# %% [markdown] tags=["solution"]
# Both sides go through the same function, so `list` becomes `llst` in our name as well as in theirs. Use this to warn a reviewer, and not as the defence: no table catches `list_orders_v2`. The allow-list does.

# %% [markdown]
# ## 3. What has changed?
#
# *Medium, 15 minutes.* A pin says only *that* something changed. The reviewer wants to know what. `approved` and `current` are two listings, each a list of dicts as on the wire, with a unique `"name"`. Return a
# dict from the name of each tool that differs to:
#
# - `"added"` or `"removed"`, if it is in one listing only;
# - otherwise a sorted list of the top-level keys whose values differ, such as `["description", "inputSchema"]`. A key that only one side has counts, even if its value is `None`, and so does a change deep inside a value.
#
# Ignore the top-level key `"_meta"`. The order of tools, and of keys, makes no difference.


# %%
def listing_changes(approved, current):
    # BEGIN SOLUTION
    before = {one["name"]: one for one in approved}
    after = {one["name"]: one for one in current}
    changes = {name: "removed" for name in before if name not in after}
    for name, new in after.items():
        if name not in before:
            changes[name] = "added"
            continue
        old = before[name]
        keys = (old.keys() | new.keys()) - {"_meta"}
        if differing := sorted(key for key in keys if old.get(key, ...) != new.get(key, ...)):
            changes[name] = differing
    return changes
    # END SOLUTION


# %%
check("listing_changes")

# %% [markdown] tags=["solution"]
# Compare every key but the one that you know to be harmless, and not just the keys that you expect. Poison fits as well in the description of a parameter, or in a `title` that was not there before. Python's `!=`
# already looks inside dicts and ignores their order. The `...` stands for "missing", since no JSON value equals it.

# %% [markdown]
# ## 4. A server that asks, but only when it must
#
# *Medium, 20 minutes.* `totals` is a dict from an order's number to its total. Return a new `MCPServer` that has one tool: `refund`. The model gives it one argument,
# `order_id: int`, which is always in `totals`.
#
# - For a total of 100 or less, it refunds at once, and asks nobody.
# - Above 100, it asks the user by elicitation. The message contains the order's number, and the form has one field, `confirmed: bool`.
# - To refund, append the order's number to the list `refunded`. If the user declines, or answers `confirmed=False`, leave that list alone.
# - The result is structured: `{"order_id": 7, "amount": 49}`. The amount is the total, or 0 after `confirmed=False`. (Declining gives an error, as in the lesson.)
#
# A function given to `Resolve` does not have to ask. If it returns a ready answer, such as `Confirm(confirmed=True)`, in place of an `Elicit`, the tool gets that.
# (`Confirm` would be your own class for the form.) To keep the server's log out of your notebook, you can pass `log_level="CRITICAL"`, as the lesson does.


# %%
def refund_server(totals, refunded):
    # BEGIN SOLUTION
    server = MCPServer("refunds", log_level="CRITICAL")

    class Confirm(BaseModel):
        confirmed: bool

    class Refund(BaseModel):
        order_id: int
        amount: float

    def ask_if_large(order_id: int):
        if totals[order_id] <= 100:
            return Confirm(confirmed=True)
        return Elicit(f"Refund {totals[order_id]} for order {order_id}?", Confirm)

    @server.tool()
    def refund(order_id: int, answer: Annotated[Confirm, Resolve(ask_if_large)]) -> Refund:
        """Refund an order in full."""
        if not answer.confirmed:
            return Refund(order_id=order_id, amount=0)
        refunded.append(order_id)
        return Refund(order_id=order_id, amount=totals[order_id])

    return server
    # END SOLUTION


# %%
check("refund_server")

# %% [markdown] tags=["solution"]
# There are two kinds of "no". Declining stops the call before the tool runs. But a form can be *accepted* with its box unticked, and only your code can notice that. The refund belongs in the tool, because on the
# current protocol the client sends the call again with the answer, and `ask_if_large` may run twice.

# %% [markdown]
# ## 5. A careful host
#
# *Stretch, 25 minutes.* Route one call to one of several servers, and return a pair: `(is_error, text)`.
#
# - `clients` is a dict from a prefix to a `Client` that is already open, so you need no `async with`.
# - `name` is a full name, such as `carrier__status`: a prefix, `__`, and the server's own name for the tool. A prefix has no underscore, but the tool's name may hold `__` too.
# - `approved` is a dict from such a full name to the tool as it was listed at the review. It is the allow-list: any other name is an error, and no call is sent.
# - Before the call, get a fresh listing with `await client.list_tools(cache_mode="refresh")`. It fits on one page. If the tool is gone, or is not `==` to the approved one, that is an error, and no call is sent.
#   Changes to other tools do not matter.
# - Otherwise make the call, and return the result's `is_error` and the text of its one block.
# - Either request may raise `MCPError`. That is an error too.
#
# For an error of your own, return `True` and a string. Its wording is up to you.


# %%
async def call_pinned(clients, approved, name, arguments):
    # BEGIN SOLUTION
    if name not in approved:
        return True, f"{name} is not an approved tool."
    prefix, _, original = name.partition("__")
    client = clients[prefix]
    try:
        listing = await client.list_tools(cache_mode="refresh")
        if [one for one in listing.tools if one.name == original] != [approved[name]]:
            return True, f"{name} has changed since it was approved, so it was not called."
        result = await client.call_tool(original, arguments)
    except MCPError as error:
        return True, f"The server gave no result: {error}"
    return result.is_error, result.content[0].text
    # END SOLUTION


# %%
check("call_pinned")

# %% [markdown] tags=["solution"]
# The allow-list comes first, so a name that the model made up never reaches `clients[prefix]`. `refresh` matters because a server may tell clients to cache its listing, and you would then compare the old one with
# itself. Comparing lists also catches a server that lists the name twice, once honestly and once not.

# %% [markdown]
# **Next:** [15 Context and cost](../notebooks/15_context_and_cost.ipynb)
