# %% [markdown] tags=["starter"]
# # Exercises 19 · The bug clinic
#
# Eighteen broken programs, each based on a bug that developers reported in public. Use the method of
# [lesson 19](../notebooks/19_bug_clinic.ipynb): read the error, look at the wire, shrink the case.
#
# Run the first cell, then take the cases in any order. Each names the lessons that it builds on, so leave for later any
# that you are not ready for. In each one:
#
# 1. Run the cells as they are, and see the symptom.
# 2. Find the cause. It is always inside the function that the case names. Where there is a `mock`,
#    `pretty(mock.requests[-1])` shows what was sent, and `pretty(mock.exchanges[-1].response)` what came back.
# 3. Repair that function in place, keeping its name and parameters. Run its cell again to see that it works.
# 4. Run the `check`. It says "not started" until you have changed the function.
#
# A repair that only hides the symptom scores nothing.

# %% [markdown] tags=["solution"]
# # Solutions 19 · The bug clinic
#
# The [cases](../exercises/19_bug_clinic.ipynb) of [lesson 19](../notebooks/19_bug_clinic.ipynb), repaired. Each
# cell here shows the cure, and the text below it gives the cause and links a public report. The programs were
# written for this course: a report shows that the trouble is real, and its own code was different.

# %%
import asyncio
import inspect
import io
import json
import re
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from itertools import repeat

import labkit
from labkit import check, hint
from labkit.clients import anthropic_client, gemini_client, openai_client
from labkit.mock import Mock, Reply, call
from labkit.models import CLAUDE, GEMINI, GPT, GPT_CHAT
from labkit.widgets import pretty, shows_error, transcript

labkit.setup()


@contextmanager
def symptom():
    """Show the error, if there is one, and let the notebook go on."""
    try:
        yield
    except Exception:
        with shows_error(Exception):
            raise


def ask_claude(mock, messages, **options):
    client = anthropic_client(mock)
    return client.messages.create(model=CLAUDE, max_tokens=1000, messages=messages, **options)


def pretend_tool(name, arguments):
    return f"Order {arguments['order_id']} has shipped."


WHERE = {"role": "user", "content": "Where are my orders?"}
LOOKUPS = [call("get_order", order_id=number) for number in (1042, 1043, 1044)]

# %% [markdown]
# # Part A · The provider says no
#
# ## 1. The new parameter
#
# *Warm-up, 5 minutes. Builds on lesson 03.* `signature_tool` turns a Python function into a strict definition for
# OpenAI's Responses API. It worked for months. Then somebody gave the search tool a second parameter.
#
# - The definition is strict, and the provider accepts it.
# - It offers every parameter, with its type: `str`, `int`, `float` or `bool`.
# - The model may send `null`, meaning "use the default", for exactly those parameters that have a default.


# %%
def signature_tool(function):
    kinds = {str: "string", int: "integer", float: "number", bool: "boolean"}
    schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    for name, parameter in inspect.signature(function).parameters.items():
        schema["properties"][name] = {"type": kinds[parameter.annotation]}
        # BEGIN SOLUTION
        # STARTER: if parameter.default is parameter.empty:
        # STARTER:     schema["required"].append(name)
        schema["required"].append(name)
        if parameter.default is not parameter.empty:
            schema["properties"][name]["type"] = [kinds[parameter.annotation], "null"]
        # END SOLUTION
    return {"type": "function", "name": function.__name__, "parameters": schema, "strict": True}


def find_products(words: str, limit: int = 5): ...


mock = Mock(["We have three tents."])
with symptom():
    offered = [signature_tool(find_products)]
    print(
        openai_client(mock).responses.create(model=GPT, input="Tents?", tools=offered).output_text
    )

# %%
check("signature_tool")

# %% [markdown] tags=["solution"]
# **Cause.** A parameter with a default was left out of `required`. That is ordinary JSON Schema, but OpenAI's strict
# mode wants every property there, and spells "optional" as "may be null". The dispatcher must then drop the nulls.
#
# **Not a cure.** Requiring `limit` without allowing `null` makes the model invent a limit each time. Turning `strict`
# off is a fair choice if you mean it, as the report did, but here it gives up what the function promises.
#
# **Report:** [llm-agents-from-scratch 861](https://github.com/nerdai/llm-agents-from-scratch/pull/861).

# %% [markdown]
# ## 2. One order is fine, two are not
#
# *Warm-up, 5 minutes. Builds on lesson 04.* `results_message` answers a turn from Claude. It works for "my order and
# the weather". It fails for a customer who asks about two orders.
#
# - Each call is run once, with `run_tool(name, arguments)`.
# - The model gets each call's own result, in the order of the calls.


# %%
def results_message(content, run_tool):
    # BEGIN SOLUTION
    # STARTER: calls = {block.name: block for block in content if block.type == "tool_use"}
    # STARTER: results = [
    # STARTER:     {"type": "tool_result", "tool_use_id": use.id, "content": run_tool(name, use.input)}
    # STARTER:     for name, use in calls.items()
    # STARTER: ]
    results = [
        {"type": "tool_result", "tool_use_id": use.id, "content": run_tool(use.name, use.input)}
        for use in content
        if use.type == "tool_use"
    ]
    # END SOLUTION
    return {"role": "user", "content": results}


mock = Mock([LOOKUPS[:2], "Both have shipped."])
with symptom():
    turn = {"role": "assistant", "content": ask_claude(mock, [WHERE]).content}
    reply = ask_claude(mock, [WHERE, turn, results_message(turn["content"], pretend_tool)])
    print(reply.content[0].text)

# %%
check("results_message")

# %% [markdown] tags=["solution"]
# **Cause.** The calls went into a dict by the tool's name, so a second call to one tool replaced the first. Only the
# id tells calls apart.
#
# **Not a cure.** Giving both ids the one result satisfies the API, and tells the customer about the wrong order.
#
# **Report:** [anthropics/skills 1386](https://github.com/anthropics/skills/pull/1386), where a script ran only the
# first call of a turn, and the next request was refused.

# %% [markdown]
# ## 3. The budget
#
# *Easy, 5 minutes. Builds on lesson 04.* To protect the warehouse system, `budgeted_results` runs at most `budget`
# calls of a turn on Chat Completions. Since it was added, customers with many orders get an error.
#
# - The first `budget` calls run, and no others. A budget may be 0.
# - The conversation can go on, and `message` is left as it was.
# - The model can tell what became of each call. For one that was held back, use the words "not run".


# %%
def budgeted_results(message, run_tool, budget):
    results = []
    # BEGIN SOLUTION
    # STARTER: for one in message.tool_calls:
    # STARTER:     if len(results) == budget:
    # STARTER:         break
    # STARTER:     text = run_tool(one.function.name, json.loads(one.function.arguments))
    for one in message.tool_calls:
        if len(results) < budget:
            text = run_tool(one.function.name, json.loads(one.function.arguments))
        else:
            text = "This call was not run: too many in one turn. Ask for it again."
        # END SOLUTION
        results.append({"role": "tool", "tool_call_id": one.id, "content": text})
    return results


mock = Mock([LOOKUPS, "Two have shipped. I will look up the third."])
with symptom():
    chat = openai_client(mock).chat.completions
    message = chat.create(model=GPT_CHAT, messages=[WHERE]).choices[0].message
    history = [WHERE, message, *budgeted_results(message, pretend_tool, budget=2)]
    print(chat.create(model=GPT_CHAT, messages=history).choices[0].message.content)

# %%
check("budgeted_results")

# %% [markdown] tags=["solution"]
# **Cause.** `break` skipped the answering along with the running. You may decline to run a call, but never to answer
# it. Look for the same bug at every `break`, `continue` and `return` in a dispatcher.
#
# **Not a cure.** Deleting the extra calls from the model's turn also stops the error. The model then never learns that
# part of its work was not done.
#
# **Report:** [open_deep_research 164](https://github.com/langchain-ai/open_deep_research/issues/164) shows this
# error, which any path that skips a result will give.

# %% [markdown]
# ## 4. The gift address
#
# *Easy, 10 minutes. Builds on lesson 03.* `close_objects` prepares other people's schemas for Claude's strict mode. Its
# tests pass, nested objects included. The courier's schema is refused all the same.
#
# - Return a copy in which every schema that describes an object has `additionalProperties: false`, however JSON Schema lets
#   it be written.
# - Schemas nest under `properties`, `items` and `anyOf`. Change nothing else, and leave the original alone.

# %%
STREET = {"street": {"type": "string"}}
COURIER = {
    "type": "object",
    "properties": {
        "address": {"type": "object", "properties": STREET},
        "gift_address": {"type": ["object", "null"], "properties": STREET},
        "stops": {"type": "array", "items": {"properties": STREET}},
    },
}


# %%
def close_objects(schema):
    closed = dict(schema)
    # BEGIN SOLUTION
    # STARTER: if schema.get("type") == "object":
    kinds = schema.get("type", [])
    if "properties" in schema or "object" in (kinds if isinstance(kinds, list) else [kinds]):
        # END SOLUTION
        closed["additionalProperties"] = False
    if "properties" in schema:
        closed["properties"] = {k: close_objects(v) for k, v in schema["properties"].items()}
    if "items" in schema:
        closed["items"] = close_objects(schema["items"])
    if "anyOf" in schema:
        closed["anyOf"] = [close_objects(option) for option in schema["anyOf"]]
    return closed


mock = Mock(["The courier is booked."])
with symptom():
    booking = {"name": "book_courier", "input_schema": close_objects(COURIER), "strict": True}
    print(ask_claude(mock, [WHERE], tools=[booking]).content[0].text)

# %%
check("close_objects")

# %% [markdown] tags=["solution"]
# **Cause.** `type == "object"` knows one spelling of three. `type` may be a list, as for an object that can be null, and it
# may be left out beside `properties`. The error names no field, so shrinking the schema is the quick way in.
#
# **Not a cure.** Rewriting the type as `"object"` is accepted, and then every parcel needs a gift address.
#
# **Report:** [openai-agents-python 4114](https://github.com/openai/openai-agents-python/issues/4114).

# %% [markdown]
# ## 5. Long chats die
#
# *Medium, 10 minutes. Builds on lesson 15.* `recent_window` keeps a chat with Claude short. Its author knew that a history
# must open with something that the customer said. Some long chats still fail, and which ones depends on `limit`.
#
# - Return the **window**: the last messages, as many as possible but at most `limit`, starting with the customer's words.
# - If no such window fits, go over the limit: start at the customer's latest words.
# - Messages are dicts. The customer's words may be a string, or a list of blocks such as a photo and its caption.
# - The provider must accept the window, also when Claude's turns begin with `thinking` or `redacted_thinking` blocks
#   ([lesson 15](../notebooks/15_context_and_cost.ipynb)). Change only what you must for that, and only in copies.

# %%
LONG_CHAT = []
for number in (1042, 1043, 1044):
    use = {"type": "tool_use", "id": f"toolu_{number}", "name": "get_order", "input": {}}
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": "Shipped."}
    LONG_CHAT += [
        {"role": "user", "content": f"Where is order {number}?"},
        {"role": "assistant", "content": [use]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": "It has shipped."},
    ]
LONG_CHAT.append({"role": "user", "content": "Thank you!"})


# %%
def recent_window(messages, limit):
    def is_customer(message):
        # BEGIN SOLUTION
        # STARTER: return message["role"] == "user"
        blocks = message["content"] if isinstance(message["content"], list) else []
        return message["role"] == "user" and all(b["type"] != "tool_result" for b in blocks)
        # END SOLUTION

    starts = [at for at, message in enumerate(messages) if is_customer(message)]
    fitting = [at for at in starts if len(messages) - at <= limit]
    # BEGIN SOLUTION
    # STARTER: return messages[fitting[0] if fitting else starts[-1] :]
    window = [dict(message) for message in messages[fitting[0] if fitting else starts[-1] :]]
    for message in window:
        if len(window) < len(messages) and isinstance(message["content"], list):
            message["content"] = [b for b in message["content"] if "thinking" not in b["type"]]
    return window
    # END SOLUTION


mock = Mock(repeat("You are welcome."))
for limit in (6, 8):
    with symptom():
        print(f"limit={limit}:", ask_claude(mock, recent_window(LONG_CHAT, limit)).content[0].text)

# %%
check("recent_window")

# %% [markdown] tags=["solution"]
# **Cause.** On Anthropic's API, results travel in messages with the role `user`. The window could open on one, with its
# call cut away. The error's `messages.0` is the clue: it counts in what was sent, not in the full history. A second fault hides
# behind the first: thinking is signed together with all that came before it, so it is refused after any cut.
#
# **Not a cure.** Sending everything, or only the last message, never fails. One has no limit, and the other no memory.
#
# **Report:** [openclaw 13896](https://github.com/openclaw/openclaw/issues/13896).

# %% [markdown]
# ## 6. Gemini cannot count
#
# *Medium, 10 minutes. Builds on lesson 09.* The shop logs a chat as single parts, each from `"user"`, `"model"` or `"tool"`.
# `gemini_contents` turns the log into contents for generateContent. Gemini complains that the numbers of calls and results
# differ. In the log, they are equal.
#
# - Return a list of `{"role": ..., "parts": [...]}` that Gemini accepts, for any number of calls and rounds.
# - Every part is sent unchanged and in order, and each turn of the model stays one turn.

# %%
ASKED = [{"name": "get_order", "args": {"order_id": number}} for number in (1042, 1043)]
SHIPPED = {"name": "get_order", "response": {"output": "Shipped."}}
PART_LOG = [
    {"from": "user", "part": {"text": "Where are my orders?"}},
    {"from": "model", "part": {"function_call": ASKED[0], "thought_signature": "c2lnbmVk"}},
    {"from": "model", "part": {"function_call": ASKED[1]}},
    {"from": "tool", "part": {"function_response": SHIPPED}},
    {"from": "tool", "part": {"function_response": SHIPPED}},
]


# %%
def gemini_contents(log):
    roles = {"user": "user", "model": "model", "tool": "user"}
    contents = []
    for entry in log:
        # BEGIN SOLUTION
        # STARTER: if not contents or contents[-1]["role"] != entry["from"]:
        if not contents or contents[-1]["role"] != roles[entry["from"]]:
            # END SOLUTION
            contents.append({"role": roles[entry["from"]], "parts": []})
        contents[-1]["parts"].append(entry["part"])
    return contents


mock = Mock(["Both have shipped."])
gemini = gemini_client(mock)
with symptom():
    print(gemini.models.generate_content(model=GEMINI, contents=gemini_contents(PART_LOG)).text)

# %%
check("gemini_contents")

# %% [markdown] tags=["solution"]
# **Cause.** The test compared Gemini's word for a role with the log's. They agree for two senders of the three, so only
# results were never grouped. Gemini counts the results in the *one* content that follows the calls.
#
# **Not a cure.** Rewriting the history as call, result, call, result tells the model that it did something else. It also
# leaves the second call at the head of a turn with no signature.
#
# **Report:** [eino-ext 571](https://github.com/cloudwego/eino-ext/issues/571).

# %% [markdown]
# ## 7. One more server
#
# *Medium, 15 minutes. Builds on lessons 05 and 14.* MCP allows names that providers refuse, so `provider_names` gives
# each tool an alias. The names that go in are all different. Since the shop added a server, no request gets through.
#
# - Return one alias for each name, in order. All differ, and each has 1 to 64 characters from `a-z`, `A-Z`, `0-9`, `_` and `-`.
# - A name that is already valid keeps its spelling.
# - The model reads the alias, so it starts with the name's first 50 characters, with `_` for each one that is not allowed.


# %%
def provider_names(names):
    # BEGIN SOLUTION
    # STARTER: aliases = []
    # STARTER: for name in names:
    # STARTER:     alias = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    # STARTER:     if name in aliases:
    # STARTER:         alias += "_2"
    # STARTER:     aliases.append(alias[:64])
    aliases = []
    for name in names:
        alias = stem = re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64]
        number = 1
        while alias != name and (alias in aliases or alias in names):
            number += 1
            alias = f"{stem[:56]}_{number}"
        aliases.append(alias)
    # END SOLUTION
    return aliases


SERVED = ["stock.count", "orders_get", "mail/send", "orders.list", "orders.get", "stock.reserve"]
mock = Mock(["Let me look."])
with symptom():
    offered = [{"name": n, "input_schema": {"type": "object"}} for n in provider_names(SERVED)]
    print(ask_claude(mock, [WHERE], tools=offered).content[0].text)

# %%
check("provider_names")

# %% [markdown] tags=["solution"]
# **Cause.** Replacing and cutting both map different names to one alias, and the test for a clash looked at the name, not
# at the finished alias. Three more cases hide behind the first: a third tool that clashes, a suffix that the cut removes, and
# a valid name that comes later in the list. `dict(zip(aliases, names))` is the way back when a call arrives.
#
# **Not a cure.** Dropping the duplicate is accepted, and one tool can then never be called.
#
# **Report:** [copilot-cli 2581](https://github.com/github/copilot-cli/issues/2581) is the refusal of dotted names that
# makes aliases necessary. The clash is what the obvious repair leads to.

# %% [markdown]
# ## 8. The upgrade
#
# *Medium, 15 minutes. Builds on lesson 08.* `file_complaint` turns a customer's e-mail into a record. The only change
# in the release was a newer model.
#
# - Return the record, as a dict that fits `COMPLAINT`, from the `model` that was asked for. Use at most three requests.
# - A reply may start with a `thinking` block. The model may also reply in prose at first, if the request allows that.

# %%
COMPLAINT = {
    "type": "object",
    "properties": {"order_id": {"type": "integer"}, "problem": {"type": "string"}},
    "required": ["order_id", "problem"],
    "additionalProperties": False,
}


def clerk(prompt):
    """A scripted model that gives the record in whichever form it is asked for."""
    record = {"order_id": 1042, "problem": "torn tent"}
    return json.dumps(record) if prompt.output_schema else call("record", **record)


# %%
def file_complaint(client, model, email):
    reply = client.messages.create(
        model=model,
        max_tokens=1000,
        messages=[{"role": "user", "content": email}],
        # BEGIN SOLUTION
        # STARTER: tools=[{"name": "record", "input_schema": COMPLAINT}],
        # STARTER: tool_choice={"type": "tool", "name": "record"},
        output_config={"format": {"type": "json_schema", "schema": COMPLAINT}},
        # END SOLUTION
    )
    # BEGIN SOLUTION
    # STARTER: return reply.content[0].input
    return json.loads(next(block.text for block in reply.content if block.type == "text"))
    # END SOLUTION


mock = Mock(repeat(clerk))
for model in ("claude-haiku-4-5", "claude-sonnet-5-6"):
    with symptom():
        print(model, file_complaint(anthropic_client(mock), model, "My tent, order 1042, is torn."))

# %%
check("file_complaint")

# %% [markdown] tags=["solution"]
# **Cause.** Forcing a tool was an old way to get JSON, and some newer models refuse it. No tool was ever going to run here, so
# ask for what you want: output with a schema. `content[0]` was a second, hidden bug, since a reply can open with thinking.
#
# **Not a cure.** Deleting `tool_choice` passes a quick try, and crashes on the day the model answers in prose. With `auto`
# you must be ready for that, and ask again.
#
# **Report:** [browser-use 5009](https://github.com/browser-use/browser-use/pull/5009), which moved to `auto` with a fallback.

# %% [markdown]
# # Part B · Changed on the way
#
# ## 9. The tidy turn
#
# *Easy, 10 minutes. Builds on lesson 10.* Claude refuses a history that holds an empty text block, so `tidy_turn` removes those.
# Now and then, production logs this: `` `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified ``.
# The mock does not apply that rule, so the cell compares one such turn before and after.
#
# - Text blocks that are empty, or only white space, are removed.
# - The rest of the turn reaches the provider as the model wrote it, whatever the provider adds to its API next year.

# %%
LOGGED_TURN = [
    {"type": "thinking", "thinking": "I need the order.", "signature": "c2lnbmVk"},
    {"type": "redacted_thinking", "data": "c2VhbGVk"},
    {"type": "text", "text": ""},
    {"type": "tool_use", "id": "toolu_1", "name": "get_order", "input": {"order_id": 1042}},
]


# %%
def tidy_turn(blocks):
    def has_content(block):
        # BEGIN SOLUTION
        # STARTER: words = block.get("text") or block.get("thinking") or ""
        # STARTER: return block["type"] == "tool_use" or words.strip()
        return block["type"] != "text" or block["text"].strip()
        # END SOLUTION

    return [block for block in blocks if has_content(block)]


print(f"{len(LOGGED_TURN)} blocks, of which 1 is empty text. Kept: {len(tidy_turn(LOGGED_TURN))}.")

# %%
check("tidy_turn")

# %% [markdown] tags=["solution"]
# **Cause.** The filter listed what to keep, so it lost every kind of block that its author had not met. It also lost thinking
# that has a signature and no visible text. An allow-list is right for what you *run*. For what you *send back*, name the one
# thing to remove.
#
# **Not a cure.** Adding `redacted_thinking` to the list fixes today's turn, and keeps the bug for the next new block.
#
# **Report:** [bifrost 4942](https://github.com/maximhq/bifrost/issues/4942). Whether a missing block is refused depends on the model
# and its settings.

# %% [markdown]
# ## 10. Fine until the restart
#
# *Medium, 10 minutes. Builds on lessons 09 and 10.* While a refund waits for approval, `history_to_json` saves the Gemini
# history. A chat that stays in memory goes on without trouble. One that is loaded again is refused.
#
# - Return JSON text. Loading it as the cell does, with `Content.model_validate`, gives a history equal to the one that was saved.


# %%
def history_to_json(contents):
    # BEGIN SOLUTION
    # STARTER: fields = {"text", "function_call", "function_response"}
    # STARTER: saved = []
    # STARTER: for content in contents:
    # STARTER:     parts = [part.model_dump(include=fields, exclude_none=True) for part in content.parts]
    # STARTER:     saved.append({"role": content.role, "parts": parts})
    saved = [content.model_dump(mode="json", exclude_none=True) for content in contents]
    # END SOLUTION
    return json.dumps(saved)


from google.genai.types import Content, Part

mock = Mock([call("refund", order_id=1042), "Your refund is on its way."])
gemini = gemini_client(mock)
with symptom():
    history = [Content(role="user", parts=[Part(text="Please refund order 1042.")])]
    history += [
        gemini.models.generate_content(model=GEMINI, contents=history).candidates[0].content
    ]
    loaded = [Content.model_validate(one) for one in json.loads(history_to_json(history))]
    approved = Part.from_function_response(name="refund", response={"output": "Refunded."})
    loaded.append(Content(role="user", parts=[approved]))
    print(gemini.models.generate_content(model=GEMINI, contents=loaded).text)

# %%
check("history_to_json")

# %% [markdown] tags=["solution"]
# **Cause.** Only three fields of a part were saved, and the signature sits beside the call, not inside it. It is `bytes`, which
# `json.dumps` refuses, and that is how such lists of fields come to be written. `mode="json"` lets the SDK encode bytes in the way
# that it will decode them.
#
# **Not a cure.** A placeholder signature may get past the provider, but the model's reasoning is still gone. So is the customer's photo.
#
# **Report:** [rowboat 694](https://github.com/rowboatlabs/rowboat/issues/694).

# %% [markdown]
# ## 11. The item that is right there
#
# *Medium, 10 minutes. Builds on lesson 10.* `output_to_input` turns a reply from the Responses API into plain dicts, for the next
# request. With a reasoning model, the provider says that an item is missing. You can see it in the list.
#
# - Return plain dicts, one for each item, that the provider accepts as the model's own turn.
# - The model keeps its reasoning, its words and its calls.


# %%
def output_to_input(output):
    # BEGIN SOLUTION
    # STARTER: items = []
    # STARTER: for item in output:
    # STARTER:     if item.type == "message":
    # STARTER:         text = "".join(part.text for part in item.content)
    # STARTER:         items.append({"role": "assistant", "content": text})
    # STARTER:     elif item.type == "function_call":
    # STARTER:         items.append(item.model_dump(include={"type", "call_id", "name", "arguments"}))
    # STARTER:     else:
    # STARTER:         items.append(item.model_dump(exclude_none=True))
    # STARTER: return items
    return [item.model_dump(exclude_none=True) for item in output]
    # END SOLUTION


mock = Mock([Reply("Which orders?", thinking="No number was given."), "Let me look."])
with symptom():
    responses = openai_client(mock).responses
    output = responses.create(model=GPT, input=[WHERE]).output
    history = [WHERE, *output_to_input(output), {"role": "user", "content": "1042 and 1043."}]
    print(responses.create(model=GPT, input=history).output_text)

# %%
check("output_to_input")

# %% [markdown] tags=["solution"]
# **Cause.** The provider knows the item after a reasoning item by its `id`. Messages and calls were rebuilt without theirs, so to
# the provider they were other items. Comparing the first response with the second request shows it at once. The repair is less code.
#
# **Not a cure.** Drop the reasoning too, and there is nothing left to complain about. The model then starts its thinking again.
#
# **Report:** [vercel/ai 7099](https://github.com/vercel/ai/issues/7099), where a maintainer names missing ids as a likely cause.

# %% [markdown]
# ## 12. Extra data
#
# *Medium, 10 minutes. Builds on lesson 10.* `streamed_calls` gathers the calls in a Chat Completions stream. It sorts the fragments by
# `index`, as it should, and with one call it is perfect.
#
# - Return each call as a dict with `id`, `name` and parsed `arguments`, in order of `index`.
# - Fragments of different calls may take turns, and arguments may hold any text.


# %%
def streamed_calls(stream):
    blank = {"id": "", "name": "", "arguments": ""}
    calls = {}
    for chunk in stream:
        for piece in chunk.choices[0].delta.tool_calls or []:
            # BEGIN SOLUTION
            # STARTER: found = calls.setdefault(piece.index, blank)
            found = calls.setdefault(piece.index, dict(blank))
            # END SOLUTION
            found["id"] = piece.id or found["id"]
            found["name"] = piece.function.name or found["name"]
            found["arguments"] += piece.function.arguments or ""
    return [calls[at] | {"arguments": json.loads(calls[at]["arguments"])} for at in sorted(calls)]


mock = Mock([LOOKUPS[:1], LOOKUPS[:2]])
for _ in range(2):
    with symptom():
        chat = openai_client(mock).chat.completions
        pretty(streamed_calls(chat.create(model=GPT_CHAT, messages=[WHERE], stream=True)))

# %%
check("streamed_calls")

# %% [markdown] tags=["solution"]
# **Cause.** Every index got the *same* dict, `blank`, so all the fragments landed in one string. The wire was right, and that is worth
# knowing: it puts the bug on your side of the SDK.
#
# **Not a cure.** `JSONDecoder().raw_decode` reads the first object and ignores the rest, so one order is looked up twice. Splitting
# at `}{` fails when fragments take turns.
#
# **Report:** [adk-python 1038](https://github.com/google/adk-python/issues/1038), where the arguments of parallel calls were joined too.

# %% [markdown]
# ## 13. It works on my machine
#
# *Medium, 10 minutes. Builds on lesson 05.* `serve_notes` is the main loop of a small stdio server: a JSON request on each line in, and a
# reply on each line out. On the warehouse's Windows computer, some notes are saved as gibberish. The replies look fine. The cell makes
# `stdin` and `stdout` as Python does there. As in MCP, the client writes and reads UTF-8.
#
# - `save` gets exactly the text that the client sent, and the client can read whatever `save` returns.
# - That holds in any language, on a computer set up for any country.


# %%
def serve_notes(stdin, stdout, save):
    # BEGIN SOLUTION
    # STARTER: for line in stdin:
    stdin.reconfigure(encoding="utf-8")
    stdout.reconfigure(encoding="utf-8")
    for line in stdin:
        # END SOLUTION
        request = json.loads(line)
        reply = {"id": request["id"], "result": save(request["text"])}
        stdout.write(json.dumps(reply, ensure_ascii=False) + "\n")
        stdout.flush()


def windows_pipe(data=b""):
    return io.TextIOWrapper(io.BytesIO(data), encoding="cp1252", errors="surrogateescape")


notes, pipe_out = [], windows_pipe()
with symptom():
    pipe_in = windows_pipe('{"id": 1, "text": "Zoë, Kraków: две палатки"}\n'.encode())
    serve_notes(pipe_in, pipe_out, save=lambda text: notes.append(text) or text)
    print("The client reads:", pipe_out.buffer.getvalue().decode().strip())
    print("The shop saved:  ", notes)

# %%
check("serve_notes")

# %% [markdown] tags=["solution"]
# **Cause.** Nobody chose an encoding, so the pipes used the computer's own. UTF-8 bytes were read as other characters. Writing made the
# same mistake backwards, which is why an echo looked right. State the encoding at both ends.
#
# **Not a cure.** `text.encode("cp1252").decode()` undoes the damage on this one computer, and breaks the next.
#
# **Report:** [mempalace 1060](https://github.com/MemPalace/mempalace/pull/1060).

# %% [markdown]
# # Part C · The event loop
#
# ## 14. Fine in a script
#
# *Warm-up, 5 minutes. Builds on lesson 04.* `stock_levels` began life in a script, as a plain function. Somebody put `async` in front
# and moved it into the web server. The `portal` in the cell stands for that server: it runs the function on an
# **event loop**, the scheduler that lets `async` functions take turns.
#
# - Return a dict from each product code to `await count(code)`. The counts are fetched at the same time.
# - `count` uses the server's database connection, which works only on the server's own event loop.


# %%
async def stock_levels(codes, count):
    counting = asyncio.gather(*(count(code) for code in codes))
    # BEGIN SOLUTION
    # STARTER: levels = asyncio.get_event_loop().run_until_complete(counting)
    levels = await counting
    # END SOLUTION
    return dict(zip(codes, levels, strict=True))


from anyio.from_thread import start_blocking_portal


async def count_in_warehouse(code):
    return {"TENT-2": 4, "MUG-7": 31}[code]


with symptom(), start_blocking_portal() as portal:
    print(portal.call(stock_levels, ["TENT-2", "MUG-7"], count_in_warehouse))

# %%
check("stock_levels")

# %% [markdown] tags=["solution"]
# **Cause.** `run_until_complete` and `asyncio.run` *start* a loop. In a server or a notebook, one is running already, and the way to
# wait is `await`. In many libraries, `run_sync` hides the same line.
#
# **Not a cure.** A second loop on another thread stops the error. It blocks the server while it waits, and connections that belong to
# the first loop do not work on it.
#
# **Report:** [openai-agents-python 77](https://github.com/openai/openai-agents-python/issues/77).

# %% [markdown]
# ## 15. A crash on the way out
#
# *Stretch, 15 minutes. Builds on lessons 04 and 05.* Servers are slow to start, so `every_tool_name` connects to them all at once. It
# gets every listing, and then crashes. `connect` stands in for an MCP client.
#
# Three things here are new. A **task** is one job that the event loop runs beside others. A **cancel scope**, from the `anyio` library, is a
# `with` block whose work can be cancelled, and an MCP client keeps one open while it is connected. An `AsyncExitStack` enters any
# number of `async with` blocks, and leaves them all when it ends.
#
# - Return the names of all the tools, in the order of `connections`.
# - By then, every connection has been closed without an error.
# - The connections are opened at the same time.

# %%
from types import SimpleNamespace

import anyio
from anyio.from_thread import start_blocking_portal


@asynccontextmanager
async def connect(*names):
    async def tool_names():
        return list(names)

    with anyio.CancelScope():
        yield SimpleNamespace(tool_names=tool_names)


# %%
async def every_tool_name(connections):
    # BEGIN SOLUTION
    # STARTER: async with AsyncExitStack() as stack:
    # STARTER:     sessions = await asyncio.gather(*(stack.enter_async_context(c) for c in connections))
    # STARTER:     listings = [await session.tool_names() for session in sessions]
    async def visit(connection):
        async with connection as session:
            return await session.tool_names()

    listings = await asyncio.gather(*(visit(connection) for connection in connections))
    # END SOLUTION
    return [name for listing in listings for name in listing]


with symptom(), start_blocking_portal() as portal:
    print(portal.call(every_tool_name, [connect("get_order", "refund"), connect("book_courier")]))

# %%
check("every_tool_name")

# %% [markdown] tags=["solution"]
# **Cause.** `gather` runs each thing that it is given in a task of its own. So each connection was opened in a small task, and closed by
# the stack in the outer one. A cancel scope belongs to the task that entered it. Let one task open, use and close each connection.
#
# **Not a cure.** Catching the `RuntimeError`, or never closing, leaves the clean-up undone. Over stdio that can be a process left running.
#
# **Report:** [MCP python-sdk 79](https://github.com/modelcontextprotocol/python-sdk/issues/79).

# %% [markdown]
# # Part D · No error, only a bill
#
# ## 16. The cache that is never read
#
# *Medium, 10 minutes. Builds on lesson 15.* The shop's policy is long, so `ask_about_policy` marks it for caching. The bill went up.
#
# - From the second question on, the policy is read from the cache.
# - The model is still given the whole policy, the exact time `now`, and the question. Return the SDK's reply.


# %%
def ask_about_policy(client, policy, now, question):
    # BEGIN SOLUTION
    # STARTER: instructions = f"You answer for the shop.\n\n{policy}\n\nIt is now {now}."
    # STARTER: system = [{"type": "text", "text": instructions, "cache_control": {"type": "ephemeral"}}]
    instructions = f"You answer for the shop.\n\n{policy}"
    system = [
        {"type": "text", "text": instructions, "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": f"It is now {now}."},
    ]
    # END SOLUTION
    messages = [{"role": "user", "content": question}]
    return client.messages.create(model=CLAUDE, max_tokens=500, system=system, messages=messages)


POLICY = "\n".join(
    f"Rule {n}: goods of class {n} may be returned within 30 days." for n in range(99)
)
mock = Mock(repeat("Yes."))
with symptom():
    for now in ("09:00:05", "09:00:41", "09:01:17"):
        usage = ask_about_policy(anthropic_client(mock), POLICY, now, "May I return a mug?").usage
        print(
            f"written: {usage.cache_creation_input_tokens}, read: {usage.cache_read_input_tokens}"
        )

# %%
check("ask_about_policy")

# %% [markdown] tags=["solution"]
# **Cause.** The time was last in the text, but still inside the marked block. The cache matches everything up to the mark, so each request
# wrote a new entry, at the higher price, that no other would read. Put what changes *after* the mark.
#
# **Not a cure.** Without the time the cache works, and the model cannot say whether the shop is open.
#
# **Report:** [home-generative-agent 617](https://github.com/goruck/home-generative-agent/issues/617).

# %% [markdown]
# ## 17. The forgetful model
#
# *Stretch, 15 minutes. Builds on lessons 02 and 11.* `draft_page` has Claude write a product page. Short pages work. For long ones the
# model seems to forget the `text` argument, however often it is reminded, and every try is paid for.
#
# - A page of up to 2,000 tokens is saved whole, with `save(text)`. Then return `True`.
# - A model that really does leave out `text` is told so, and gets another try.
# - If the model keeps running out of room, save nothing and return `False`, after three requests at most.

# %%
SAVE_PAGE = {
    "name": "save_page",
    "input_schema": {"type": "object", "properties": {"text": {"type": "string"}}},
}


# %%
def draft_page(client, request, save):
    messages = [{"role": "user", "content": request}]
    # BEGIN SOLUTION
    # STARTER: for _ in range(10):
    # STARTER:     reply = client.messages.create(
    # STARTER:         model=CLAUDE, max_tokens=500, tools=[SAVE_PAGE], messages=messages
    # STARTER:     )
    for _ in range(3):
        reply = client.messages.create(
            model=CLAUDE, max_tokens=4000, tools=[SAVE_PAGE], messages=messages
        )
        # END SOLUTION
        use = next((block for block in reply.content if block.type == "tool_use"), None)
        # BEGIN SOLUTION
        # STARTER: if use is None:
        if reply.stop_reason != "tool_use":
            # END SOLUTION
            return False
        if "text" in use.input:
            save(use.input["text"])
            return True
        reminder = {"type": "tool_result", "tool_use_id": use.id, "content": "`text` is missing."}
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": [reminder | {"is_error": True}]})
    return False


mock, pages = Mock(repeat(call("save_page", text="A tent for all seasons. " * 150))), []
with symptom():
    saved = draft_page(anthropic_client(mock), "Write the page for the tent.", pages.append)
    written = sum(exchange.response["usage"]["output_tokens"] for exchange in mock.exchanges)
    print(f"Saved: {saved}. Requests: {len(mock.requests)}. Output tokens paid for: {written}.")

# %%
check("draft_page")

# %% [markdown] tags=["solution"]
# **Cause.** The model forgot nothing. Each reply hit `max_tokens` in the middle of the call, and arrived with empty arguments. The response
# said so in `stop_reason`, which nobody read. Our reminder blamed the wrong thing, so the model did the same again.
#
# **Not a cure.** A higher limit alone only moves the problem, and makes each failure more expensive. Fewer tries alone save money, but give you no page.
#
# **Report:** [lobehub 13817](https://github.com/lobehub/lobehub/pull/13817), where one such run used 487,000 tokens.

# %% [markdown]
# ## 18. Charged twice
#
# *Medium, 10 minutes. Builds on lesson 11.* Customers may pay for an order in numbered instalments. `take_instalment` sends an idempotency
# key, and the bank honours it: `charge` with a key that it has seen moves no money, and returns the first receipt. Yet after a timeout, a
# customer paid twice.
#
# - However often the model asks, each instalment of each order is charged exactly once. When it asks again, it may change the `note`, or even the amount.
# - A timeout may come before or after the money moves. Return a message for it, and do not raise.
# - Once the bank has answered, the result holds the receipt.


# %%
def take_instalment(call_id, arguments, charge):
    # BEGIN SOLUTION
    # STARTER: key = f"order-{arguments['order_id']}-{call_id}"
    key = f"order-{arguments['order_id']}-instalment-{arguments['instalment']}"
    # END SOLUTION
    try:
        receipt = charge(arguments["order_id"], arguments["cents"], key)
    except TimeoutError:
        return "The bank did not answer. It is safe to try again."
    return f"Paid. The receipt is {receipt}."


ledger = {}


def slow_bank(order_id, cents, key):
    is_first = not ledger
    ledger.setdefault(key, cents)
    if is_first:
        raise TimeoutError
    return f"R-{list(ledger).index(key) + 1}"


with symptom():
    for call_id, note in (("toolu_1", "First payment"), ("toolu_2", "First payment, again")):
        arguments = {"order_id": 1042, "instalment": 1, "cents": 6000, "note": note}
        print(take_instalment(call_id, arguments, slow_bank))
    print(f"Due: 6000 cents. Charged: {sum(ledger.values())} cents.")

# %%
check("take_instalment")

# %% [markdown] tags=["solution"]
# **Cause.** The key named the *call*. When the model tries again it makes a new call, with a new id, so the bank saw a new payment. A key must
# name the *operation*: this instalment of this order. The separator matters, or order 11, instalment 1 meets order 1, instalment 11.
#
# **Not a cure.** A key made from the order alone loses the second instalment. One made from all the arguments changes with the note. And to
# report a timeout as "paid" is to give the tent away whenever the bank never got the request.
#
# **Report:** [stripe/ai 402](https://github.com/stripe/ai/issues/402).

# %% [markdown]
# **Next:** [20 The arena](../notebooks/20_arena.ipynb)
