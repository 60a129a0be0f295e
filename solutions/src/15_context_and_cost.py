# %% [markdown] tags=["starter"]
# # Exercises 15 · Context and cost
#
# These go with [lesson 15](../notebooks/15_context_and_cost.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 15 · Context and cost
#
# Worked answers to the [exercises](../exercises/15_context_and_cost.ipynb) of
# [lesson 15](../notebooks/15_context_and_cost.ipynb). Yours may look different and be just as right.

# %%
import json

import labkit
from labkit import check, hint

labkit.setup()

# %% [markdown]
# ## 1. Read OpenAI's meter
#
# *Warm-up, 5 minutes.* `usages` has a dict for each request of a run on OpenAI Responses:
#
# ```python
# {"input_tokens": 2000, "input_tokens_details": {"cached_tokens": 1500},
#  "output_tokens": 300, "output_tokens_details": {"reasoning_tokens": 200}}
# ```
#
# Each detail is a **part of** the count before it: of these 2,000 tokens, 500 were not cached. `prices` has the keys `input`, `cached` and `output`, in
# dollars for a million tokens. Reasoning costs the same as other output, and writing the cache costs no extra here. Return the run's cost in dollars, unrounded.


# %%
def openai_bill(usages, prices):
    # BEGIN SOLUTION
    total = 0
    for usage in usages:
        cached = usage["input_tokens_details"]["cached_tokens"]
        total += (usage["input_tokens"] - cached) * prices["input"] + cached * prices["cached"]
        total += usage["output_tokens"] * prices["output"]
    return total / 1_000_000
    # END SOLUTION


# %%
check("openai_bill")

# %% [markdown] tags=["solution"]
# Anthropic's counts are separate and are added up. OpenAI's overlap. Use one provider's sum on the other's numbers, and you charge the cached tokens twice, or not at all.

# %% [markdown]
# ## 2. Fix a cache that never hits
#
# *Easy, 10 minutes.* This builds the arguments for Anthropic's `messages.create`, and no two customers ever share a cached token:
#
# ```python
# {"tools": tools, "system": f"It is {now}. {handbook}", "messages": [{"role": "user", "content": question}]}
# ```
#
# Return a better dict, with the same three keys.
#
# - The model still gets every tool, the handbook (in `system`), the time and the question.
# - A later request with another time and question reads the tools and the handbook from the cache. Nothing that varies is written to it.
# - That holds even though `tools`, a list of definitions, comes in a different order each time. Leave the caller's list as it is.


# %%
def cacheable_request(tools, handbook, now, question):
    # BEGIN SOLUTION
    return {
        "tools": sorted(tools, key=lambda tool: tool["name"]),
        "system": [{"type": "text", "text": handbook, "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": f"It is {now}. {question}"}],
    }
    # END SOLUTION


# %%
check("cacheable_request")

# %% [markdown] tags=["solution"]
# One mark is enough, since it covers all that comes before it, tools included. The time could also go in a second system block, after the mark. In the message
# it has one more merit: it becomes part of the history, and so never changes again.

# %% [markdown]
# ## 3. Fit a result to a budget
#
# *Medium, 15 minutes.* `rows` is a list of dicts. Return the JSON text of `{"rows": [...], "left_out": ...}`, at most `max_chars` long. `max_chars` is 40 or more.
#
# - Each row keeps only those of its keys that are in `fields`, and whose value is not `None`.
# - Keep as many whole rows as fit, from the start and without gaps. `left_out` is the number of the others.
# - Waste no characters: pass `separators=(",", ":")` and `ensure_ascii=False` to `json.dumps`. Without the second, `é` takes six characters.


# %%
def fit_rows(rows, fields, max_chars):
    # BEGIN SOLUTION
    slim = [{key: row[key] for key in fields if row.get(key) is not None} for row in rows]

    def text_of(count):
        result = {"rows": slim[:count], "left_out": len(rows) - count}
        return json.dumps(result, separators=(",", ":"), ensure_ascii=False)

    count = 0
    while count < len(rows) and len(text_of(count + 1)) <= max_chars:
        count += 1
    return text_of(count)
    # END SOLUTION


# %%
check("fit_rows")

# %% [markdown] tags=["solution"]
# Measure the finished text, wrapper and all, and there is nothing to miscount. Test for `None` with `is`: a stock of 0 is false too, and it may be the most
# important fact in the row.

# %% [markdown]
# ## 4. Trim to a budget
#
# *Medium, 15 minutes.* `messages` is a history for Anthropic that starts with a question. `size(message)` gives a message's tokens. Drop as few messages as you can from the
# front, and return the rest. What you return must start with a question, and its sizes must add up to `budget` or less.
#
# - A question is a `user` message with no `tool_result` block. `content` is either a string or a list of blocks, which are dicts.
# - If even the last question and what follows it are over the budget, return them anyway.
# - If you drop anything, the messages that you keep must lose their `thinking` and `redacted_thinking` blocks, and only those. Measure each message before you remove its thinking. No
#   message holds only thinking.
# - Leave `messages` as it is, and the messages in it too.


# %%
def trim_to_budget(messages, budget, size):
    # BEGIN SOLUTION
    def asks(message):
        blocks = [] if isinstance(message["content"], str) else message["content"]
        return message["role"] == "user" and all(b["type"] != "tool_result" for b in blocks)

    def without_thinking(message):
        if isinstance(message["content"], str):
            return message
        kept = [b for b in message["content"] if b["type"] not in ("thinking", "redacted_thinking")]
        return message | {"content": kept}

    starts = [index for index, message in enumerate(messages) if asks(message)]
    fitting = [start for start in starts if sum(map(size, messages[start:])) <= budget]
    start = fitting[0] if fitting else starts[-1]
    return [without_thinking(m) if start > 0 else m for m in messages[start:]]
    # END SOLUTION


# %%
check("trim_to_budget")

# %% [markdown] tags=["solution"]
# List the safe places first, and then choose among them. No choice can then make an orphan. When the last question alone is too big, trimming has nothing more to offer: the
# cure is a smaller result.
#
# Thinking is signed together with all that came before it, so it cannot outlive a cut.

# %% [markdown]
# ## 5. A cache that forgets just enough
#
# *Stretch, 25 minutes.* Emptying the whole cache at each write is safe, and wasteful. Return a function `cached(user, name, arguments)` that stands in for
# `run(user, name, arguments)`. `arguments` is a dict of JSON values, and `now()` gives the time in seconds.
#
# - `lifetimes` maps each tool that may be cached to a number of seconds. Every other tool runs every time.
# - A call with the same user, tool and arguments, in any order of keys, gets the stored result, even if that is `None` or empty.
# - A result is good while its age is **less than** its lifetime. A hit does not make it younger.
# - `spoils` maps a tool that writes to a list of the tools that it makes stale (out of date), as in `{"buy": ["stock"]}`. Running it drops those tools' results for **every** user.
#   Other tools' results stay.
# - If `run` raises, let the exception through and store nothing. A write that raises still spoils, since it may have got half way.


# %%
def selective_cache(run, lifetimes, spoils, now):
    # BEGIN SOLUTION
    shelves = {name: {} for name in lifetimes}

    def cached(user, name, arguments):
        if name not in shelves:
            try:
                return run(user, name, arguments)
            finally:
                for stale in spoils.get(name, []):
                    shelves.get(stale, {}).clear()
        shelf, key = shelves[name], (user, json.dumps(arguments, sort_keys=True))
        if key not in shelf or now() - shelf[key][0] >= lifetimes[name]:
            shelf[key] = (now(), run(user, name, arguments))
        return shelf[key][1]

    return cached
    # END SOLUTION


# %%
check("selective_cache")

# %% [markdown] tags=["solution"]
# With a shelf for each tool, invalidation is one `clear`, and `finally` runs it however the write ends. Reads are kept apart by user, but writes spoil across users: Ada's order changes the
# stock that Boris sees. The price is the `spoils` table, where one forgotten entry means stale answers. A real cache also needs a limit on its size, and a lock.

# %% [markdown]
# **Next:** [16 Many tools](../notebooks/16_many_tools.ipynb)
