# %% [markdown] tags=["starter"]
# # Exercises 04 · Parallel calls
#
# These go with [lesson 04](../notebooks/04_parallel_calls.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 04 · Parallel calls
#
# Worked answers to the [exercises](../exercises/04_parallel_calls.ipynb) of
# [lesson 04](../notebooks/04_parallel_calls.ipynb). Yours may look different and be just as right.

# %%
import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import labkit
from labkit import ToolCall, check, hint

labkit.setup()

# %% [markdown]
# ## 1. Answer every call
#
# *Warm-up, 10 minutes.* `content` is the list of blocks in a reply from Anthropic's SDK. Return the one
# message that answers it. No threads are needed yet.
#
# - Give one `tool_result` for each `tool_use` block, in order. Skip blocks of other types.
# - `run_tool(name, arguments)` takes a dict and returns the result's text.
# - If it raises, that call's result has `"is_error": True` and a short text of your own, without the
#   exception's message. The other calls still run, and are not marked as errors.
#
# No tool in these exercises raises a `ToolError`, so no exception's message is meant for the model.
#
# An `except` also catches your own mistakes. If every result is an error, `print` the exception: the check shows what you print.


# %%
def answer_all(content, run_tool):
    # BEGIN SOLUTION
    results = []
    for block in content:
        if block.type != "tool_use":
            continue
        result = {"type": "tool_result", "tool_use_id": block.id}
        try:
            result["content"] = run_tool(block.name, block.input)
        except Exception:
            result |= {"content": f"{block.name} failed.", "is_error": True}
        results.append(result)
    return {"role": "user", "content": results}
    # END SOLUTION


# %%
check("answer_all")

# %% [markdown] tags=["solution"]
# The `try` is inside the loop, so a failure costs one result and no more. The id is attached before the tool
# runs, so no path through the code can leave a call unanswered.

# %% [markdown]
# ## 2. One id, twice
#
# *Easy, 10 minutes.* From here on, calls are labkit's `ToolCall`: the same for every provider, with an `id`,
# a `name`, and `arguments` as JSON text. `call.parsed()` gives the arguments as a dict. You can make one with
# `ToolCall("call_1", "get_order", '{"order_id": 1042}')`.
#
# Return a list of the calls that should run, in their order.
#
# - If a call has the same id, name and parsed arguments as an earlier one, it was delivered twice. Keep the first.
# - If it has an earlier call's id but another name or other arguments, nobody can tell which of the two a result
#   belongs to. Raise `ValueError`.
# - Calls with different ids are different calls, however alike they look.


# %%
def without_repeats(calls):
    # BEGIN SOLUTION
    first_with = {}
    for call in calls:
        first = first_with.setdefault(call.id, call)
        if (first.name, first.parsed()) != (call.name, call.parsed()):
            raise ValueError(f"Two different calls have the id {call.id}.")
    return list(first_with.values())
    # END SOLUTION


# %%
check("without_repeats")

# %% [markdown] tags=["solution"]
# A dict remembers the order of its keys, and `setdefault` keeps the first value, so one structure does both jobs.
# It is tempting to drop look-alikes too, but "add a mug" twice, under two ids, may be a customer who wants two.
# In a real loop, take the repeat out of the model's turn as well before you send the history back.

# %% [markdown]
# ## 3. Run them at once
#
# *Medium, 10 minutes.* `run(call)` is slow. It returns text, or raises. Return a list with one result for each
# call, in the calls' order. Make a result with `call.result(text)` or, if `run` raised, with `call.error("...")`.
#
# - Up to `max_workers` calls run at the same time, and never more.
# - One failure does not affect the others, and its error leaves out the exception's message.
# - With no calls, return an empty list.


# %%
def run_parallel(calls, run, max_workers):
    # BEGIN SOLUTION
    def run_one(call):
        try:
            return call.result(run(call))
        except Exception:
            return call.error(f"{call.name} failed.")

    with ThreadPoolExecutor(max_workers) as pool:
        return list(pool.map(run_one, calls))
    # END SOLUTION


# %%
check("run_parallel")

# %% [markdown] tags=["solution"]
# `run_one` cannot raise, and it ties each result to its call at once, so the pool has nothing left to get
# wrong. Beware of `[pool.submit(...).result() for ...]`: it looks parallel, but waits for each call before it
# starts the next.

# %% [markdown]
# ## 4. Do not wait for ever
#
# *Medium, 15 minutes.* The same with `asyncio`. `run(call)` is now an async function. Start all the calls at
# once, and return their results in order, made with `call.result` and `call.error` as before.
#
# - A call that takes longer than `timeout` seconds is cancelled. Its error contains the words "timed out".
# - A call that raises any other exception gets an error without those words, and without the exception's message.
# - Neither affects the other calls. There is at least one call.
#
# The check runs your code on a pretend clock, so its waits of many seconds take no time.


# %%
async def run_with_timeout(calls, run, timeout):
    # BEGIN SOLUTION
    async def run_one(call):
        try:
            return call.result(await asyncio.wait_for(run(call), timeout))
        except TimeoutError:
            return call.error(f"{call.name} timed out after {timeout} seconds.")
        except Exception:
            return call.error(f"{call.name} failed.")

    return await asyncio.gather(*map(run_one, calls))
    # END SOLUTION


# %%
check("run_with_timeout")

# %% [markdown] tags=["solution"]
# The timeout goes around each call. Around the whole `gather`, it would throw away the results that came in time.
# The model is told which kind of failure it was, because they mean different things: a write that timed out may
# have happened anyway.

# %% [markdown]
# ## 5. Let writes take turns
#
# *Medium, 10 minutes.* `read_only` is the set of the names of the tools that only read. Split `calls` into batches. The batches will run one
# after another, and the calls within a batch at the same time. Return a list of lists of calls.
#
# - Calls to those tools share a batch if they are next to each other in `calls`.
# - Any other call has a batch to itself.
# - The calls stay in their order, and no batch is empty.


# %%
def batches(calls, read_only):
    # BEGIN SOLUTION
    groups = []
    for call in calls:
        if call.name in read_only and groups and groups[-1][-1].name in read_only:
            groups[-1].append(call)
        else:
            groups.append([call])
    return groups
    # END SOLUTION


# %%
check("batches")

# %% [markdown] tags=["solution"]
# The function is given the names of the *reads*, so a tool that nobody has classified runs alone. That is
# slower, but safe. Gathering all the reads into one batch would be faster, and would move a read to the wrong
# side of the write that it was meant to confirm.

# %% [markdown]
# ## 6. Plan the waves
#
# *Stretch, 15 minutes.* `needs` maps the name of each step to a list of the steps whose results it needs:
#
# ```python
# {"email": ["weather", "stock"], "weather": ["order"], "order": [], "stock": []}
# ```
#
# Return the waves as a list of lists, here `[["order", "stock"], ["weather"], ["email"]]`.
#
# - Each step is in the earliest wave that comes after everything it needs. The order within a wave is free.
# - Raise `ValueError` if steps need each other in a circle, or if one needs a step that is not in the plan.
# - Do not change `needs`.


# %%
def waves(needs):
    # BEGIN SOLUTION
    done, plan = set(), []
    while waiting := [step for step in needs if step not in done]:
        ready = [step for step in waiting if done.issuperset(needs[step])]
        if not ready:
            raise ValueError(f"These steps can never start: {', '.join(waiting)}.")
        plan.append(ready)
        done.update(ready)
    return plan
    # END SOLUTION


# %%
check("waves")

# %% [markdown] tags=["solution"]
# `done` grows only between waves. Add to it while you are still choosing, and a step lands in the same wave as the
# one that it needs. A circle and a missing step have the same symptom, that steps remain and none is ready, so one
# test catches both. The standard library's `graphlib.TopologicalSorter` does this for large plans.

# %% [markdown]
# **Next:** [05 MCP](../notebooks/05_mcp.ipynb)
