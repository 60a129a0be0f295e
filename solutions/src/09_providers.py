# %% [markdown] tags=["starter"]
# # Exercises 09 · One agent, many providers
#
# These go with [lesson 09](../notebooks/09_providers.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 09 · One agent, many providers
#
# Worked answers to the [exercises](../exercises/09_providers.ipynb) of
# [lesson 09](../notebooks/09_providers.ipynb). Yours may look different and be just as right.

# %%
import json
import re

import labkit
from labkit import ToolError, check, hint
from labkit.clients import anthropic_client
from labkit.mock import Mock, call
from labkit.models import CLAUDE

labkit.setup()

# %% [markdown]
# ## 1. From `tool_choice` to a mode
#
# *Warm-up, 5 minutes.* You are moving a program from OpenAI's Responses API to Gemini. Translate its
# `tool_choice` into a `function_calling_config` that means the same.
#
# | `tool_choice` | Return |
# |---|---|
# | `"auto"`, `"required"` or `"none"` | `{"mode": ...}`, with the matching mode in capitals. `"auto"` is `"AUTO"` |
# | `{"type": "function", "name": ...}`, which forces a call to that tool | `{"mode": ..., "allowed_function_names": [...]}` |
# | Any other string | Raise `ValueError` |


# %%
def gemini_mode(tool_choice):
    # BEGIN SOLUTION
    if isinstance(tool_choice, dict):
        return {"mode": "ANY", "allowed_function_names": [tool_choice["name"]]}
    modes = {"auto": "AUTO", "required": "ANY", "none": "NONE"}
    if tool_choice not in modes:
        raise ValueError(f"No Gemini mode matches {tool_choice!r}.")
    return {"mode": modes[tool_choice]}
    # END SOLUTION


# %%
check("gemini_mode")

# %% [markdown] tags=["solution"]
# Gemini has no mode for "this tool". You say "some tool", and shorten the list to one. An unknown choice
# raises, because falling back to `AUTO` would turn a misspelt `"none"` into permission to call anything.

# %% [markdown]
# ## 2. Answer Gemini
#
# *Easy, 10 minutes.* `parts` is the list of parts in a reply from generateContent, as plain dicts:
#
# ```python
# [{"text": "Let me look."}, {"function_call": {"id": "c1", "name": "get_order", "args": {"order_id": 7}}}]
# ```
#
# Run each call with `run_tool(name, arguments)`. Return **one** content,
# `{"role": "user", "parts": [...]}`, with a `function_response` part for each call, in order. Parts of
# any other kind need no answer.
#
# - Each holds the call's `name`, and a `response` of `{"output": value}`.
# - It holds the call's `id` if the call has one, and no `id` key if not.
# - A call with no `args` key is run with `{}`.
# - If `run_tool` raises `ToolError`, the `response` is `{"error": its message}`, and later calls still run.


# %%
def answer_gemini(parts, run_tool):
    # BEGIN SOLUTION
    answers = []
    for part in parts:
        if asked := part.get("function_call"):
            try:
                response = {"output": run_tool(asked["name"], asked.get("args", {}))}
            except ToolError as error:
                response = {"error": str(error)}
            quoted = {key: asked[key] for key in ("id", "name") if key in asked}
            answers.append({"function_response": quoted | {"response": response}})
    return {"role": "user", "parts": answers}
    # END SOLUTION


# %%
check("answer_gemini")

# %% [markdown] tags=["solution"]
# With no ids, two calls to the same tool can be told apart only by their order. That is why the answers
# go in a list, and not in a dict keyed by name, where the second would overwrite the first.

# %% [markdown]
# ## 3. Be the server's parser
#
# *Medium, 15 minutes.* A local model writes its calls into its text, like this:
#
# ```text
# Let me look. <tool_call>{"name": "get_order", "arguments": {"order_id": 7}}</tool_call>
# ```
#
# Return `{"text": ..., "calls": [...]}`. Each call is a dict with `name` and `arguments`, in the order
# written.
#
# - There may be any number of calls, and the JSON may be spread over several lines.
# - A pair of tags is a call only if it holds a JSON object whose `name` is a string and whose `arguments`
#   is an object.
# - `text` is what remains when the calls and their tags are cut out, with `.strip()` applied. Anything
#   that is not a call stays in it, with its tags. That includes a last tag that was never closed.
#
# `re.sub(pattern, function, text, flags=re.DOTALL)` replaces each match with what `function(match)`
# returns. `match[0]` is the whole match, and `match[1]` is what the pattern's first `(...)` matched. In a
# pattern, `(.*?)` matches any text, but as little as possible.


# %%
def parse_tagged_calls(output):
    # BEGIN SOLUTION
    calls = []

    def take(tags):
        try:
            found = json.loads(tags[1])
        except ValueError:
            return tags[0]
        if isinstance(found, dict):
            name, arguments = found.get("name"), found.get("arguments")
            if isinstance(name, str) and isinstance(arguments, dict):
                calls.append({"name": name, "arguments": arguments})
                return ""
        return tags[0]

    text = re.sub(r"<tool_call>(.*?)</tool_call>", take, output, flags=re.DOTALL)
    return {"text": text.strip(), "calls": calls}
    # END SOLUTION


# %%
check("parse_tagged_calls")

# %% [markdown] tags=["solution"]
# `.*?` stops at the first closing tag, where `.*` would swallow two calls as one. A broken call stays in
# the text, so that someone can see what went wrong. Run such a parser only on what the *model* wrote: on
# a tool's result, it would let any web page make calls.

# %% [markdown]
# ## 4. Tame a tool runner
#
# *Medium, 15 minutes.* Answer `question` with Anthropic's tool runner,
# `client.beta.messages.tool_runner`. Use `model=CLAUDE`, and a `max_tokens` such as 1000. `look_up(order_id)` is the
# shop's back end. It returns text, and it may raise.
#
# - Offer one tool, named `get_order`, with one parameter, `order_id: int`. It returns what `look_up`
#   returns.
# - If `look_up` raises, the model gets a result marked as an error, **without** the exception's message.
#   The runner marks a result as an error when your tool raises, and it sends the text of whatever was raised.
# - Make at most 4 requests.
# - If the last reply's `stop_reason` is `"end_turn"`, return the text of all its text blocks, joined with
#   nothing between them. Otherwise return `None`.
#
# To try it yourself, `anthropic_client(Mock([call("get_order", order_id=7), "Done."]))` is a client with
# a script.


# %%
def tame_runner(client, question, look_up):
    from anthropic import beta_tool

    # BEGIN SOLUTION
    @beta_tool
    def get_order(order_id: int) -> str:
        """Look up an order."""
        try:
            return look_up(order_id)
        except Exception:
            raise RuntimeError("The order could not be looked up.") from None

    last = client.beta.messages.tool_runner(
        model=CLAUDE,
        max_tokens=1000,
        messages=[{"role": "user", "content": question}],
        tools=[get_order],
        max_iterations=4,
    ).until_done()
    if last.stop_reason != "end_turn":
        return None
    return "".join(block.text for block in last.content if block.type == "text")
    # END SOLUTION


# %%
check("tame_runner")

# %% [markdown] tags=["solution"]
# The runner sends on whatever the tool raises, so the tool swaps the real exception for one that is safe
# to read. And `until_done` returns the last reply even when the limit cut the run short. Only its stop
# reason tells "Let me look" from an answer.

# %% [markdown]
# ## 5. Move a conversation
#
# *Stretch, 25 minutes.* Translate a Chat Completions history, given as plain dicts, for Anthropic's
# Messages API. Return `{"system": ..., "messages": [...]}`. In your messages, `content` is always a list
# of blocks.
#
# | Chat Completions | Becomes |
# |---|---|
# | `{"role": "system", "content": text}`, at most one | The value of `system`. With none, that is `""` |
# | `{"role": "user", "content": text}`, never empty | A user's `{"type": "text", "text": text}` |
# | `{"role": "assistant", "content": text}` | An assistant's text block, unless the text is `None` or `""` |
# | Each `{"id": ..., "function": {"name": ..., "arguments": ...}}` in its `tool_calls`, if it has that key | After the text, `{"type": "tool_use", "id": ..., "name": ..., "input": a dict}` |
# | `{"role": "tool", "tool_call_id": ..., "content": text}` | A user's `{"type": "tool_result", "tool_use_id": ..., "content": text}` |
#
# - Blocks that follow one another with the same role go into **one** message.
# - `arguments` is a JSON object as text, or `""`, which means `{}`.
# - Some servers make ids such as `functions.get_order:0`, which Anthropic refuses. Replace each character
#   other than `a-z`, `A-Z`, `0-9`, `_` and `-` with `_`.


# %%
def chat_to_messages(history):
    # BEGIN SOLUTION
    system, messages = "", []

    def add(role, block):
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"].append(block)

    def clean(call_id):
        return re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)

    for message in history:
        role, text = message["role"], message["content"]
        if role == "system":
            system = text
        elif role == "tool":
            call_id = clean(message["tool_call_id"])
            add("user", {"type": "tool_result", "tool_use_id": call_id, "content": text})
        elif text:
            add(role, {"type": "text", "text": text})
        for one in message.get("tool_calls", []):
            name, arguments = one["function"]["name"], one["function"]["arguments"]
            block = {"id": clean(one["id"]), "name": name, "input": json.loads(arguments or "{}")}
            add("assistant", {"type": "tool_use", **block})
    return {"system": system, "messages": messages}
    # END SOLUTION


# %%
check("chat_to_messages")

# %% [markdown] tags=["solution"]
# Think in blocks, and let one small function decide when a new message starts. The results of a turn then
# end up together with no special case. The same `clean` is used for a call and for its result, so they
# still match.

# %% [markdown]
# **Next:** [10 Streaming and thinking](../notebooks/10_streaming_and_thinking.ipynb)
