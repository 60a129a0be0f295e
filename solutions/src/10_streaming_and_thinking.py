# %% [markdown] tags=["starter"]
# # Exercises 10 · Streaming and thinking
#
# These go with [lesson 10](../notebooks/10_streaming_and_thinking.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 10 · Streaming and thinking
#
# Worked answers to the [exercises](../exercises/10_streaming_and_thinking.ipynb) of
# [lesson 10](../notebooks/10_streaming_and_thinking.ipynb). Yours may look different and be just as right.

# %%
import json

import labkit
from labkit import check, hint
from labkit.clients import anthropic_client
from labkit.mock import Mock, Reply, call, faults
from labkit.models import CLAUDE

labkit.setup()

# %% [markdown]
# ## 1. What the customer sees
#
# *Warm-up, 5 minutes.* `events` gives the events of an Anthropic stream, as plain dicts. These two
# matter, and there are others of other shapes:
#
# ```python
# {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "get_order"}}
# {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "Hel"}}
# ```
#
# Write a **generator**: a function that gives its values one at a time, each with `yield value`. After a
# `yield`, it pauses until the caller wants the next one.
#
# - For each `text_delta`, yield its text.
# - When a `tool_use` block starts, yield its name's entry in the dict `labels`, or `"Working"` if there
#   is none.
# - Yield nothing else: no thinking, and no arguments.
# - Yield each value before you take the next event.


# %%
def customer_feed(events, labels):
    # BEGIN SOLUTION
    for event in events:
        delta, block = event.get("delta", {}), event.get("content_block", {})
        if delta.get("type") == "text_delta":
            yield delta["text"]
        elif block.get("type") == "tool_use":
            yield labels.get(block["name"], "Working")
    # END SOLUTION


# %%
check("customer_feed")

# %% [markdown] tags=["solution"]
# The code names what may be shown, so a kind of event that is added next year stays hidden. A list would
# hold the same values as the generator, but the customer would get none of them until the stream had
# ended.

# %% [markdown]
# ## 2. A copy without the thinking
#
# *Easy, 10 minutes.* Customers can download their conversation, and the thinking must not be in it.
# `messages` is an Anthropic history of plain dicts. Each `content` is a string, or a list of blocks.
# Return a new list of messages.
#
# - Leave out blocks whose `type` is `"thinking"` or `"redacted_thinking"`. Keep all else as it is.
# - Leave out a message that then has no blocks.
# - Do not change `messages`, or anything in it. The conversation is still going on.


# %%
def without_thinking(messages):
    # BEGIN SOLUTION
    copy = []
    for message in messages:
        content = message["content"]
        if isinstance(content, list):
            content = [b for b in content if b["type"] not in ("thinking", "redacted_thinking")]
        if content != []:
            copy.append(message | {"content": content})
    return copy
    # END SOLUTION


# %%
check("without_thinking")

# %% [markdown] tags=["solution"]
# `messages.copy()` is not enough: the new list holds the same dicts, so setting a `content` there strips
# the live history too. That bug shows itself one request later, far from its cause. `message | {...}`
# makes a new dict.

# %% [markdown]
# ## 3. Join the chunks
#
# *Medium, 15 minutes.* `chunks` is a list of all the chunks of a Chat Completions stream, as plain dicts. Here is one chunk:
#
# ```python
# piece = {"index": 0, "id": "call_1", "function": {"name": "get_order", "arguments": '{"or'}}
# {"choices": [{"delta": {"tool_calls": [piece]}, "finish_reason": None}]}
# ```
#
# Return the calls that may run, in order of `index`. Each is a dict with `id`, `name` and `arguments`.
# Parse the arguments into a dict.
#
# - Calls may interleave and start in any order, and one chunk may hold several pieces. The chunk with the
#   `finish_reason` may hold pieces too.
# - Only a call's first piece has `id` and `name`. It may have no `arguments`. A `delta` may have no
#   `tool_calls`.
# - `choices` has one entry, or none: the chunk that reports tokens comes last, with an empty list.
# - A call's fragments add up to a JSON object, or to nothing at all, which means `{}`.
# - Unless some chunk has the `finish_reason` `"tool_calls"`, return `[]`. The JSON may then be unfinished.


# %%
def join_chunks(chunks):
    # BEGIN SOLUTION
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    if not any(choice["finish_reason"] == "tool_calls" for choice in choices):
        return []
    calls = {}
    for choice in choices:
        for piece in choice["delta"].get("tool_calls", []):
            function = piece["function"]
            start = {"id": piece.get("id"), "name": function.get("name"), "arguments": ""}
            calls.setdefault(piece["index"], start)["arguments"] += function.get("arguments", "")
    ordered = [calls[index] for index in sorted(calls)]
    return [one | {"arguments": json.loads(one["arguments"] or "{}")} for one in ordered]
    # END SOLUTION


# %%
check("join_chunks")

# %% [markdown] tags=["solution"]
# The finish reason is tested before anything is parsed, and it is looked for in every chunk, since the
# last one has no choices. "Does the JSON parse?" is no substitute: a stream that is cut between two calls
# leaves one perfect call, and half a plan.

# %% [markdown]
# ## 4. Ask until it is whole
#
# *Medium, 15 minutes.* Stream a reply to `messages` from an Anthropic `client`, with `model=CLAUDE`, and a
# `max_tokens` such as 1000. `screen` is the customer's window. It has `screen.add(text)` and `screen.clear()`.
#
# - Add each piece of text to the screen as it arrives.
# - If the stream ends with a stop reason, whichever it is, return the final message.
# - If it ends with none, or raises `anthropic.APIError`, clear the screen and ask again with the same
#   messages.
# - Let any other exception through.
# - Ask at most `attempts` times. If all fail, return `None`, with the screen clear.
#
# To try it yourself, use `anthropic_client(Mock(["Hello there, Ada."] * 2, faults=[faults.cut_stream()]))`.


# %%
def stream_whole(client, messages, screen, attempts):
    from anthropic import APIError

    # BEGIN SOLUTION
    for _ in range(attempts):
        try:
            with client.messages.stream(model=CLAUDE, max_tokens=1000, messages=messages) as stream:
                for text in stream.text_stream:
                    screen.add(text)
                reply = stream.get_final_message()
            if reply.stop_reason is not None:
                return reply
        except APIError:
            pass  # Treated like a stream that broke off.
        screen.clear()
    return None
    # END SOLUTION


# %%
check("stream_whole")

# %% [markdown] tags=["solution"]
# A reply that ends in `max_tokens` arrived whole, and asking again would only hit the same limit. That is
# for the caller to deal with. The screen is cleared because a second attempt may use different words. Not
# every `APIError` deserves another try, and [lesson 11](../notebooks/11_failures.ipynb) sorts them.

# %% [markdown]
# ## 5. Rebuild a signed turn
#
# *Stretch, 20 minutes.* Do the work of `get_final_message`, but safely. `events` is a list of Anthropic's
# events, as plain dicts. Return the turn's list of blocks, ready to go into the history.
#
# | Event's `type` | Holds | Do |
# |---|---|---|
# | `content_block_start` | `index`, and `content_block` | Start from this block. Keep every field, and kinds that you do not know |
# | `content_block_delta` | `index`, and a `delta` from the next table | Add to the block with that index |
# | `message_delta` | `delta`, with a `stop_reason` | Note the reason |
# | Any other | | Nothing |
#
# | Delta's `type` | Its piece is in | The joined pieces become the block's |
# |---|---|---|
# | `text_delta` | `text` | `text` |
# | `thinking_delta` | `thinking` | `thinking` |
# | `signature_delta` | `signature` | `signature` |
# | `input_json_delta` | `partial_json` | `input`, parsed. If they add up to nothing, it stays `{}` |
#
# - Blocks start in the order of their index, with those fields empty. Their deltas may interleave.
# - A thinking block may have a signature and no text. It is kept all the same.
# - Unless the stop reason is `"end_turn"` or `"tool_use"`, return `None`. The JSON may then be unfinished.


# %%
def rebuild_turn(events):
    # BEGIN SOLUTION
    blocks, stop_reason = [], None
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(dict(event["content_block"]))
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for key, piece in event["delta"].items():
                if key != "type":
                    block[key] = block.get(key, "") + piece
        elif event["type"] == "message_delta":
            stop_reason = event["delta"]["stop_reason"]
    if stop_reason not in ("end_turn", "tool_use"):
        return None
    for block in blocks:
        if text := block.pop("partial_json", ""):
            block["input"] = json.loads(text)
    return blocks
    # END SOLUTION


# %%
check("rebuild_turn")

# %% [markdown] tags=["solution"]
# Each block begins as a copy of what the provider sent, so a `redacted_thinking` block survives with no
# code of its own. Nothing is stripped or tidied: to a signature, a lost space is an edit. The fragments
# wait under a key that is removed at the end, since the API refuses a field that it does not know.

# %% [markdown]
# **Next:** [11 Failures](../notebooks/11_failures.ipynb)
