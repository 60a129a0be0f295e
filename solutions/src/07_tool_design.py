# %% [markdown] tags=["starter"]
# # Exercises 07 · Tool design
#
# These go with [lesson 07](../notebooks/07_tool_design.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 07 · Tool design
#
# Worked answers to the [exercises](../exercises/07_tool_design.ipynb) of
# [lesson 07](../notebooks/07_tool_design.ipynb). Yours may look different and be just as right.

# %%
from base64 import b64encode

import labkit
from labkit import ToolError, check, hint

labkit.setup()

# %% [markdown]
# ## 1. Force it once
#
# *Warm-up, 5 minutes.* A loop makes requests numbered from 1 to `max_steps`. Return Anthropic's `tool_choice`, as a dict, for
# request number `step`. The first rule that fits wins.
#
# - In the last request the model must not call any tool, so that the customer gets an answer.
# - In the first request it must call the tool named `first_tool`, unless that is `None`.
# - Otherwise the model decides.


# %%
def choice_for_step(step, max_steps, first_tool):
    # BEGIN SOLUTION
    if step == max_steps:
        return {"type": "none"}
    if step == 1 and first_tool is not None:
        return {"type": "tool", "name": first_tool}
    return {"type": "auto"}
    # END SOLUTION


# %%
check("choice_for_step")

# %% [markdown] tags=["solution"]
# The last request is tested first, for the loop of one step: a call forced there would never have its result read.
# With `none`, the step limit ends in "here is what I found so far" and not in silence.

# %% [markdown]
# ## 2. Rescue a definition
#
# *Easy, 10 minutes.* This tool starts the return of an order, but its definition does not say so.
#
# ```python
# {"name": "process", "description": "Processes it.",
#  "input_schema": {"type": "object", "properties": {"id": {}, "r": {}, "d": {}}}}
# ```
#
# Write it again, as a dict in Anthropic's format.
#
# - The name is two or more words joined by `_`, and one of them is `return`. The description has 12 words or more.
# - `order_id` is an integer. `reason` is `damaged`, `wrong_size` or `unwanted`. Both are required.
# - `collect_on` is an optional string. Its description shows the format, `YYYY-MM-DD`.
# - Each parameter has a description of three words or more.
# - There are at least two examples, and all fit the schema. One has `collect_on`, with a real date in that format, and one does not.

# %%
# BEGIN SOLUTION
# STARTER: return_definition = ...
return_definition = {
    "name": "start_return",
    "description": (
        "Start the return of a delivered order. Use it when a customer wants to send goods back, "
        "and not to cancel an order that has yet to ship. Gives the number of the return."
    ),
    "input_schema": {
        "type": "object",
        "properties": {
            "order_id": {"type": "integer", "description": "The number on the receipt."},
            "reason": {
                "type": "string",
                "enum": ["damaged", "wrong_size", "unwanted"],
                "description": "Why the goods are coming back.",
            },
            "collect_on": {
                "type": "string",
                "description": "When to collect, as YYYY-MM-DD. Omit if the customer will post it.",
            },
        },
        "required": ["order_id", "reason"],
    },
    "input_examples": [
        {"order_id": 1041, "reason": "unwanted"},
        {"order_id": 1042, "reason": "damaged", "collect_on": "2030-05-03"},
    ],
}
# END SOLUTION

# %%
check("return_definition")

# %% [markdown] tags=["solution"]
# The description also says when *not* to use the tool, since cancelling is its nearest neighbour. The two examples differ on purpose.
# If both had a date, they would suggest that one is always wanted.

# %% [markdown]
# ## 3. Send a photo
#
# *Medium, 10 minutes.* A tool has fetched a customer's photo, and `data` holds its bytes. Return the `tool_result` block for Anthropic that answers `call_id`.
#
# - Its `content` is a text block with `caption`, and then an image block.
# - The first bytes tell you the media type: `b"\x89PNG"` is `image/png`, and `b"\xff\xd8\xff"` is `image/jpeg`. Bytes have a `startswith` method.
# - If the data is neither, return an error result (`"is_error": True`) whose `content` is a string that names PNG and JPEG.
# - If `data` is longer than `max_bytes`, return an error result whose string has that limit in it, as `5000` and not `5,000`.


# %%
def photo_result(call_id, data, caption, max_bytes):
    # BEGIN SOLUTION
    result = {"type": "tool_result", "tool_use_id": call_id}
    kinds = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}
    kind = next((kind for start, kind in kinds.items() if data.startswith(start)), None)
    if kind is None:
        return result | {"is_error": True, "content": "The file is not a PNG or a JPEG."}
    if len(data) > max_bytes:
        return result | {"is_error": True, "content": f"The photo is over {max_bytes} bytes."}
    source = {"type": "base64", "media_type": kind, "data": b64encode(data).decode("ascii")}
    blocks = [{"type": "text", "text": caption}, {"type": "image", "source": source}]
    return result | {"content": blocks}
    # END SOLUTION


# %%
check("photo_result")

# %% [markdown] tags=["solution"]
# The type comes from the bytes, because a file's name can say anything. Refusing here costs one error result. A picture that the
# API refuses costs the whole request, and every later one while it stays in the history.

# %% [markdown]
# ## 4. Read before you write
#
# *Medium, 15 minutes.* In the lesson, the model had to say what it expected. For a long note that would be costly, so let the tools remember.
# `notes` is a dict from names to text, which other people also edit. Return two plain functions, as the pair `(read, write)`.
#
# - `read(name)` returns the text, or raises `ToolError` if there is no such note.
# - `write(name, text)` stores the text in `notes`. A note that does not exist yet needs no `read` first.
# - An existing note can be written only if it still holds what this pair last read or wrote there. Otherwise `write` changes nothing, and raises
#   a `ToolError` that contains the word "read".
# - Each pair serves one conversation, and shares no memory with another pair.


# %%
def careful_notes(notes):
    # BEGIN SOLUTION
    seen = {}

    def read(name):
        if name not in notes:
            raise ToolError(f"There is no note {name}.")
        seen[name] = notes[name]
        return seen[name]

    def write(name, text):
        if name in notes and seen.get(name) != notes[name]:
            raise ToolError(f"You have not seen the current {name}: read it, then try again.")
        notes[name] = seen[name] = text

    return read, write
    # END SOLUTION


# %%
check("careful_notes")

# %% [markdown] tags=["solution"]
# A set of the names that were read is not enough: it proves that the model looked once, and not that it saw what is there now. One comparison
# covers both "never read" and "changed since". With threads or a database, the comparison and the write must also be one step.

# %% [markdown]
# ## 5. Will it break old calls?
#
# *Stretch, 20 minutes.* `old` and `new` are two versions of a tool's schema. Return a sorted list of the parameters whose change could make a
# valid old call invalid, each once. A parameter breaks if:
#
# - it is gone;
# - it is required now and was not before, whether it is new or not;
# - its `type` has changed, except from `integer` to `number`;
# - its `enum` has lost a value, or it has an `enum` and had none.
#
# A parameter that is an `object` in both versions has parameters of its own. Look inside, to any depth, and name those with dots: `ship_to.city`.
# Every `type` is one string, and every object has `properties`, but `required` may be absent.


# %%
def breaking_changes(old, new):
    # BEGIN SOLUTION
    broken = set(new.get("required", [])) - set(old.get("required", []))
    for name, before in old["properties"].items():
        after = new["properties"].get(name)
        if after is None:
            broken.add(name)
        elif before["type"] == after["type"] == "object":
            broken |= {f"{name}.{inner}" for inner in breaking_changes(before, after)}
        else:
            widened = (before["type"], after["type"]) == ("integer", "number")
            retyped = before["type"] != after["type"] and not widened
            narrowed = "enum" in after and (
                "enum" not in before or not set(before["enum"]) <= set(after["enum"])
            )
            if retyped or narrowed:
                broken.add(name)
    return sorted(broken)
    # END SOLUTION


# %%
check("breaking_changes")

# %% [markdown] tags=["solution"]
# Every rule asks the same question: does the new schema accept all that the old one did? Run this in your tests against the last released
# definitions. It cannot see a change of meaning, such as kilos to grams, so a person must still read the difference.

# %% [markdown]
# **Next:** [08 Structured output](../notebooks/08_structured_output.ipynb)
