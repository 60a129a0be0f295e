# %% [markdown] tags=["starter"]
# # Exercises 16 · Many tools
#
# These go with [lesson 16](../notebooks/16_many_tools.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 16 · Many tools
#
# Worked answers to the [exercises](../exercises/16_many_tools.ipynb) of
# [lesson 16](../notebooks/16_many_tools.ipynb). Yours may look different and be just as right.

# %%
import json
import re
import sqlite3
from itertools import count

import labkit
from labkit import ToolCall, check, hint

labkit.setup()

# %% [markdown]
# ## 1. Load by situation
#
# *Warm-up, 10 minutes.* `groups` is a dict from a group's name to a list of tool names. `wanted` names some groups, the most important first. Return a list of the tool names to offer, at most `limit` of them.
#
# - Take the wanted groups in order, and each group's tools in order. A tool that is in several groups is listed, and counted, once.
# - Load a group whole or not at all. If it would take you over the limit, skip it and try the next.
# - Ignore a wanted group that does not exist, and leave `groups` unchanged.


# %%
def load_groups(groups, wanted, limit):
    # BEGIN SOLUTION
    chosen = []
    for group in wanted:
        together = list(dict.fromkeys(chosen + groups.get(group, [])))
        if len(together) <= limit:
            chosen = together
    return chosen
    # END SOLUTION


# %%
check("load_groups")

# %% [markdown] tags=["solution"]
# Half a group can be worse than none: think of `cancel_order` without `get_order`. `dict.fromkeys` drops repeats and keeps the order. A set would shuffle the list from one process to the next, and spoil the prompt cache.

# %% [markdown]
# ## 2. Defer the rare tools
#
# *Easy, 10 minutes.* Build the `tools` list for Anthropic's hosted search. `definitions` is a list of tool definitions in that format. `usage` is a dict from a name to how often it was called last month, and leaves
# out tools that were never called.
#
# - The list starts with `SEARCH_TOOL`. All the definitions follow, in their given order.
# - The `keep` most used tools stay as they are. In a tie, the one that comes first in `definitions` wins. `keep` may be 0.
# - Every other tool gains `"defer_loading": True`.
# - `definitions` and its dicts are left unchanged.

# %%
SEARCH_TOOL = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}


# %%
def defer_rare_tools(definitions, usage, keep):
    # BEGIN SOLUTION
    popular = sorted(definitions, key=lambda one: -usage.get(one["name"], 0))[:keep]
    rest = [one if one in popular else one | {"defer_loading": True} for one in definitions]
    return [SEARCH_TOOL, *rest]
    # END SOLUTION


# %%
check("defer_rare_tools")

# %% [markdown] tags=["solution"]
# Common jobs now need no search, and rare tools cost no context. We rank the definitions and not `usage`, which may still name a tool that has been retired. Python's sort is stable, so ties keep their order.

# %% [markdown]
# ## 3. Grade a search
#
# *Medium, 10 minutes.* A job often needs several tools. `cases` is a list of pairs, each a query and the list of tool names that it needs. Neither list is empty. `search(query)` returns names, best first, and only the
# first `k` count. Return a dict:
#
# - `"recall"`: for each case, the share of its needed tools that were found; then the mean of those shares. Do not round it.
# - `"incomplete"`: a list of the queries, in order, for which any needed tool was not found.


# %%
def grade_search(search, cases, k):
    # BEGIN SOLUTION
    shares, incomplete = [], []
    for query, needed in cases:
        found = search(query)[:k]
        shares.append(sum(name in found for name in needed) / len(needed))
        if shares[-1] < 1:
            incomplete.append(query)
    return {"recall": sum(shares) / len(shares), "incomplete": incomplete}
    # END SOLUTION


# %%
check("grade_search")

# %% [markdown] tags=["solution"]
# Recall can look healthy while most jobs lack one tool, so keep the list as well. It tells you which descriptions to rewrite. A larger `k` never lowers recall, but each extra definition costs tokens.

# %% [markdown]
# ## 4. A better index
#
# *Medium, 20 minutes.* `definitions` is a list of dicts with `name`, `description` and `input_schema`. Index them with FTS5, and return a function `find(query, limit)` that gives a list of at most `limit` names, best first.
#
# - A tool matches if *any* word of the query is in its name, its description, or the name of one of its parameters. The rest of the schema does not count. "invoices" matches "invoice". A schema may have no `properties`.
# - Names may be in camelCase, which FTS5 takes for one word. `re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)` splits them. Do that to the names of tools and parameters, and to the query. An underscore also separates words, as in the lesson's `search`.
# - A word in the tool's name weighs ten times as much as one elsewhere. In place of `rank`, order by `bm25(tools, 10, 1)`: the table's name, then a weight for each column. The lowest score is the best.
# - No query may raise an error. One with no words finds nothing.


# %%
def build_finder(definitions):
    # BEGIN SOLUTION
    def apart(text):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)

    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE tools USING fts5(name, about, tokenize='porter')")
    for number, one in enumerate(definitions):
        parameters = " ".join(one["input_schema"].get("properties", {}))
        row = (number, apart(one["name"]), f"{one['description']} {apart(parameters)}")
        db.execute("INSERT INTO tools (rowid, name, about) VALUES (?, ?, ?)", row)

    def find(query, limit):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"[^\W_]+", apart(query)))
        if not match:
            return []
        best = "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 10, 1) LIMIT ?"
        return [definitions[number]["name"] for (number,) in db.execute(best, (match, limit))]

    return find
    # END SOLUTION


# %%
check("build_finder")

# %% [markdown] tags=["solution"]
# What you index is not what you return: `send Invoice` is good to search, but only `sendInvoice` can be called. The query is split in the same way, or a search for that very name would miss it. The row's number leads back to the definition. The index is built once, outside `find`, because it is
# searched many times.

# %% [markdown]
# ## 5. Tools for the sandbox
#
# *Stretch, 25 minutes.* Build the dict that Monty takes as `external_lookup`, from each tool's name to a function with keyword arguments. `tools` is a list of objects with `.name` and `.destructive`.
# `dispatch(call)` takes a `ToolCall`, and returns a result with `.content` and `.is_error`.
#
# - Leave destructive tools out.
# - A function sends `ToolCall(id, name, arguments)` through `dispatch`. The id is a string that differs for each call, and the arguments are JSON text. An argument may have any name, even `name`.
# - It returns the content, parsed if that is JSON, and otherwise as text. For an error result it raises `RuntimeError`, with the content in its message.
# - The functions share a budget of `max_calls`, and failed calls count. Once it is spent they raise `RuntimeError`, and dispatch nothing. Each dict that you build has a budget of its own.


# %%
def sandbox_functions(tools, dispatch, max_calls):
    # BEGIN SOLUTION
    numbers = count(1)

    def function_for(name):
        def function(**arguments):
            if (number := next(numbers)) > max_calls:
                raise RuntimeError(f"A program may make at most {max_calls} calls.")
            result = dispatch(ToolCall(f"code_{number}", name, json.dumps(arguments)))
            if result.is_error:
                raise RuntimeError(result.content)
            try:
                return json.loads(result.content)
            except ValueError:
                return result.content

        return function

    return {one.name: function_for(one.name) for one in tools if not one.destructive}
    # END SOLUTION


# %%
check("sandbox_functions")

# %% [markdown] tags=["solution"]
# `function_for` gives each function its own `name`. Define them straight in a loop, and they all call the last tool. The usual fix for that, `def function(name=name, **arguments)`, is a hole here: a program could pass
# `name="delete_invoice"`, and choose the tool itself. Errors are raised so that a program cannot add one to its total by mistake.

# %% [markdown]
# **Next:** [17 Testing and evals](../notebooks/17_testing_and_evals.ipynb)
