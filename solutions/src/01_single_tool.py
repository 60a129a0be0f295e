# %% [markdown] tags=["starter"]
# # Exercises 01 · A single tool
#
# These go with [lesson 01](../notebooks/01_single_tool.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 01 · A single tool
#
# Worked answers to the [exercises](../exercises/01_single_tool.ipynb) of
# [lesson 01](../notebooks/01_single_tool.ipynb). Yours may look different and be just as right.

# %%
import ast
import json
import operator
from typing import Literal

import labkit
from labkit import check, hint, tool
from labkit.models import CLAUDE

labkit.setup()

# %% [markdown]
# ## 1. Describe a tool
#
# *Warm-up, 5 minutes.* The warehouse has a function `check_stock(sku, warehouse="north")`. (A SKU is
# a product code, such as `TENT-2`.) Write its definition for Anthropic's API, as a dict.
#
# - The tool is named `check_stock`.
# - `sku` is a string, and must be given.
# - `warehouse` is the string `"north"` or `"south"`, and may be left out.
# - The tool and both parameters each have a description of at least three words.

# %%
# BEGIN SOLUTION
# STARTER: stock_tool = ...  # Replace the dots with your dict.
stock_tool = {
    "name": "check_stock",
    "description": "Check how many of a product are in stock.",
    "input_schema": {
        "type": "object",
        "properties": {
            "sku": {"type": "string", "description": "The product code, such as TENT-2."},
            "warehouse": {
                "type": "string",
                "enum": ["north", "south"],
                "description": "Where to look. The default is north.",
            },
        },
        "required": ["sku"],
    },
}
# END SOLUTION

# %%
check("stock_tool")

# %% [markdown] tags=["solution"]
# `required` belongs to the object, beside `properties`, and not to each property. With the `enum`, the model
# does not have to guess between "north", "North" and "N". Since it cannot see Python's default, the
# description says what leaving `warehouse` out will do.

# %% [markdown]
# ## 2. Put a result in a message
#
# *Warm-up, 5 minutes.* `call` is a `tool_use` block from Anthropic's SDK, and `value` is what the
# tool returned. Return the whole **message** that answers the call: a dict that is ready to append
# to the history.
#
# - If `value` is a string, send it as it is.
# - Send any other value as JSON text. That includes `0`, `None` and `[]`.


# %%
def result_message(call, value):
    # BEGIN SOLUTION
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    block = {"type": "tool_result", "tool_use_id": call.id, "content": text}
    return {"role": "user", "content": [block]}
    # END SOLUTION


# %%
check("result_message")

# %% [markdown] tags=["solution"]
# `str(value)` looks much the same, but writes Python (`None`, single quotes) where other code will
# expect JSON. `ensure_ascii=False` is optional and worth having: without it, `София` becomes thirty
# characters of escapes, which you pay for by the token.

# %% [markdown]
# ## 3. Answer an OpenAI call
#
# *Easy, 5 minutes.* `item` is a `function_call` item from the Responses API, and `function` is the
# Python function that it asks for. Call the function once with the item's arguments, and return the
# `function_call_output` item, as a dict. The function returns a dict, which you send as JSON text.
#
# The model may write the arguments in any order.


# %%
def answer_call(item, function):
    # BEGIN SOLUTION
    value = function(**json.loads(item.arguments))
    return {"type": "function_call_output", "call_id": item.call_id, "output": json.dumps(value)}
    # END SOLUTION


# %%
check("answer_call")

# %% [markdown] tags=["solution"]
# There are two conversions: `loads` on the way in, and `dumps` on the way out. `**` passes the arguments by
# name, so their order does not matter. This version trusts the text to be valid JSON with the right
# keys. Lesson 02 stops trusting it.

# %% [markdown]
# ## 4. A function that describes itself
#
# *Easy, 5 minutes.* Turn `shipping_cost` into a tool with `@tool`, and write its body.
#
# - `weight_kg` is a number that may have decimals, and must be given.
# - `speed` is `"standard"` or `"express"`, and is `"standard"` when left out.
# - The tool and both parameters each have a description of at least three words.
# - It returns the price as a number: a base price of 4, plus 2 for each kilogram. Express costs twice that total.
#   Do not round it.


# %%
# BEGIN SOLUTION
# STARTER: def shipping_cost(weight_kg, speed):
# STARTER:     raise NotImplementedError  # Change the line above too.
@tool
def shipping_cost(weight_kg: float, speed: Literal["standard", "express"] = "standard") -> float:
    """Work out the price, in euros, of shipping one parcel.

    Args:
        weight_kg: The parcel's weight in kilograms.
        speed: The delivery service. Express costs double.
    """
    price = 4 + 2 * weight_kg
    return price * 2 if speed == "express" else price


# END SOLUTION

# %%
check("shipping_cost")

# %% [markdown] tags=["solution"]
# The docstring is now part of your prompt. Units matter most: a model that is told "weight" may send
# grams, and a model that is handed `9.0` cannot know that it means euros.

# %% [markdown]
# ## 5. The whole round trip
#
# *Medium, 15 minutes.* Put it together. `client` is an Anthropic client, `question` a string,
# `definition` one tool's definition, and `function` the Python function behind it. Return the model's
# final answer as a string. Use `model=CLAUDE`, and a `max_tokens` such as 1000.
#
# - Offer the tool in every request.
# - If the model asks for the tool, run it and send back the dict that it returns, as JSON text. The
#   model makes one call at most.
# - If the model answers straight away, return that answer, with no second request.
# - Any reply may begin with thinking or text blocks. Send the model's turn back with all its blocks.
# - The answer is all the text blocks of the last reply, joined with nothing between them.
#
# To try it yourself, run `from labkit.clients import anthropic_client`, and pass `anthropic_client()` as the client.


# %%
def round_trip(client, question, definition, function):
    # BEGIN SOLUTION
    messages = [{"role": "user", "content": question}]

    def send():
        return client.messages.create(
            model=CLAUDE, max_tokens=1000, tools=[definition], messages=messages
        )

    reply = send()
    if reply.stop_reason == "tool_use":
        call = next(block for block in reply.content if block.type == "tool_use")
        text = json.dumps(function(**call.input))
        result = {"type": "tool_result", "tool_use_id": call.id, "content": text}
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": [result]})
        reply = send()
    return "".join(block.text for block in reply.content if block.type == "text")
    # END SOLUTION


# %%
check("round_trip")

# %% [markdown] tags=["solution"]
# Both paths end at the same last line, because either way the answer is the text of the latest reply.
# `reply.content` goes back untouched: thinking blocks are signed, and the model needs them to
# continue its work. Now imagine `while` in place of `if`. That is lesson 02.

# %% [markdown]
# ## 6. A calculator without `eval`
#
# *Stretch, 20 minutes.* `expression` is a string, such as `"2 * (3 + 4)"`. Return its value, as a number. Support whole
# and decimal numbers, `+ - * / **`, a minus sign in front, and round brackets, all as Python reads them.
#
# Start from the lesson's `add_up`. `ast.dump` shows you the name of any node that you have not met.
#
# Raise `ValueError`, and no other exception, for:
#
# - anything else, such as names, calls, strings, lists, `True`, Python's `...` and other operators (you may accept or refuse
#   a `+` in front);
# - text that does not parse, division by zero, and an answer that is not a real number, as in
#   `(-8) ** 0.5`, for which Python gives a `complex`;
# - an exponent (the right side of `**`) above 100 or below -100, *before* you work out the power;
# - any value above `1e15` (which is `10 ** 15`) or below `-1e15`, whether it is the answer or a step on the way. (A power of
#   floats can be so large that Python raises `OverflowError` first.)


# %%
def calculate(expression):
    # BEGIN SOLUTION
    operations = {
        ast.Add: operator.add,
        ast.Sub: operator.sub,
        ast.Mult: operator.mul,
        ast.Div: operator.truediv,
        ast.Pow: operator.pow,
    }

    def value_of(node):
        if isinstance(node, ast.Constant):
            value = node.value
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            value = -value_of(node.operand)
        elif isinstance(node, ast.BinOp) and type(node.op) in operations:
            left, right = value_of(node.left), value_of(node.right)
            if isinstance(node.op, ast.Pow) and abs(right) > 100:
                raise ValueError("The exponent is too large.")
            value = operations[type(node.op)](left, right)
        else:
            raise ValueError("Only numbers, brackets and + - * / ** are allowed.")
        if type(value) not in (int, float) or abs(value) > 1e15:
            raise ValueError("Every value must be a real number between -1e15 and 1e15.")
        return value

    try:
        return value_of(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"That cannot be worked out: {error}") from None
    # END SOLUTION


# %%
check("calculate")

# %% [markdown] tags=["solution"]
# Every value leaves `value_of` through one test, so strings, `...`, complex numbers and huge numbers
# are all caught in one place. It says `type(value)` because `isinstance(True, int)` is true.
#
# The exponent has a test of its own because the general one would come too late: by the time
# `9 ** 387420489` has a value to test, your server has been frozen for minutes. Safe code limits what
# an input may *cost*, as well as what it may *do*.

# %% [markdown]
# **Next:** [02 The agentic loop](../notebooks/02_agentic_loop.ipynb)
