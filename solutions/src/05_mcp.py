# %% [markdown] tags=["starter"]
# # Exercises 05 · MCP
#
# These go with [lesson 05](../notebooks/05_mcp.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 05 · MCP
#
# Worked answers to the [exercises](../exercises/05_mcp.ipynb) of
# [lesson 05](../notebooks/05_mcp.ipynb). Yours may look different and be just as right.

# %%
import json
import re

from mcp import Client, MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

import labkit
from labkit import check, hint

labkit.setup()

# %% [markdown]
# ## 1. A resource and a prompt
#
# *Warm-up, 10 minutes.* `policies` is a dict from a topic, such as `"returns"`, to its text. Build and return a new
# `MCPServer` (do not run it) that offers no tools, and:
#
# - each policy as a resource, at `shop://policies/<topic>`;
# - a prompt named `apology`, with the arguments `name` and `order_id`, both strings. Its wording is up to you, but it
#   contains both values.
#
# A tip for this exercise and the next: `log_level="WARNING"` stops a server from filling your notebook with log lines.


# %%
def policy_server(policies):
    # BEGIN SOLUTION
    server = MCPServer("policies", log_level="WARNING")

    @server.resource("shop://policies/{topic}")
    def policy(topic: str) -> str:
        return policies[topic]

    @server.prompt()
    def apology(name: str, order_id: str) -> str:
        return f"Write a short apology to {name} for the delay of order {order_id}."

    return server
    # END SOLUTION


# %%
check("policy_server")

# %% [markdown] tags=["solution"]
# `{topic}` makes the URI a template, and the function's parameter must have the same name. Building the server inside a
# function gives each test a fresh one with its own data.

# %% [markdown]
# ## 2. A server with tools
#
# *Easy, 15 minutes.* `tasks` is a dict from a task's number to its title, such as `{1: "Reorder stoves"}`. Return a new
# `MCPServer` with exactly these two tools, each with a description:
#
# | Tool | Does | Annotation |
# |---|---|---|
# | `get_task(number: int) -> str` | Returns the title | `read_only_hint=True` |
# | `delete_task(number: int) -> str` | Removes the task from `tasks` itself, and returns any text | `destructive_hint=True` |
#
# For a number that is not in `tasks`, both give an error result whose text contains that number.


# %%
def task_server(tasks):
    # BEGIN SOLUTION
    server = MCPServer("tasks", log_level="WARNING")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def get_task(number: int) -> str:
        """Get the title of a task."""
        if number not in tasks:
            raise ToolError(f"There is no task {number}.")
        return tasks[number]

    @server.tool(annotations=ToolAnnotations(destructive_hint=True))
    def delete_task(number: int) -> str:
        """Delete a task for good."""
        title = get_task(number)
        del tasks[number]
        return f"Deleted: {title}"

    return server
    # END SOLUTION


# %%
check("task_server")

# %% [markdown] tags=["solution"]
# There are two tempting ways to get the error wrong. A bare `KeyError` is an error result with its text withheld, so the model
# learns nothing. *Returning* "not found" is a success, so a host takes it for the task's title.

# %% [markdown]
# ## 3. Read the wire
#
# *Medium, 10 minutes.* `lines` is what a server wrote to its standard output: a list of strings, each one JSON-RPC message. All
# the requests were `tools/call`. Return a dict from each request's id to how it went:
#
# - `"ok"` for a result;
# - `"tool failed"` for a result whose `isError` is true (it may be left out, which means false);
# - `"request failed"` for an error.
#
# Skip notifications. An id may be a string or a number, and numbers may start at 0.


# %%
def outcomes(lines):
    # BEGIN SOLUTION
    found = {}
    for message in map(json.loads, lines):
        if "error" in message:
            found[message["id"]] = "request failed"
        elif "result" in message:
            found[message["id"]] = "tool failed" if message["result"].get("isError") else "ok"
    return found
    # END SOLUTION


# %%
check("outcomes")

# %% [markdown] tags=["solution"]
# The two failures have different readers. "Tool failed" is for the model, which may try something else. "Request failed" is mostly for
# you, since no rewording by the model will teach a server a new method.

# %% [markdown]
# ## 4. The bridge: definitions
#
# *Medium, 15 minutes.* `client` is a connected MCP `Client`. Return a pair, `(definitions, originals)`.
#
# - `definitions` lists every tool, in order, in Anthropic's format: `name`, `description` and `input_schema`. A tool whose description is
#   `None` gets `""`.
# - A listing may come in pages. While `page.next_cursor` is not `None`, ask again with `client.list_tools(cursor=page.next_cursor)`.
# - In a name, replace every character other than `a-z`, `A-Z`, `0-9`, `_` and `-` with `_`, as `re.sub` can. If two tools then have the same name, raise
#   `ValueError`.
# - `originals` is a dict from each tool's new name to the name that the server knows, whether it changed or not.


# %%
async def bridge_tools(client):
    # BEGIN SOLUTION
    page = await client.list_tools()
    listed = list(page.tools)
    while page.next_cursor is not None:
        page = await client.list_tools(cursor=page.next_cursor)
        listed += page.tools

    definitions, originals = [], {}
    for one in listed:
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", one.name)
        if name in originals:
            raise ValueError(f"{one.name} and {originals[name]} would both be called {name}.")
        originals[name] = one.name
        definitions.append(
            {"name": name, "description": one.description or "", "input_schema": one.input_schema}
        )
    return definitions, originals
    # END SOLUTION


# %%
check("bridge_tools")

# %% [markdown] tags=["solution"]
# The renaming cannot be undone by rule, as `_` might always have been `_`, so the way back is a dict. That dict is also your allow-list. A
# clash must be an error: otherwise the model reads one tool's description, and its call goes to another.

# %% [markdown]
# ## 5. The bridge: calls
#
# *Medium, 15 minutes.* `block` is a `tool_use` block, whose name needs no translating. Make the call through `client`, and return the
# `tool_result` block, as a dict.
#
# - The server's result has a list of blocks. Your `content` is their texts, unchanged, joined by newlines. With no blocks, it is `""`.
# - A block of the `type` `"text"` has its text in `.text`. A `"resource"` is a file: its text is in `.resource.text`, unless the file is binary
#   and has no such attribute. For a `"resource_link"`, the text is its `.uri`.
# - For a binary file, or a block of any other type, write the block's type in square brackets: `[resource]`, `[image]`.
# - Copy `is_error` from the server's result.
# - If the request itself fails with an `MCPError`, return an error result that contains the error's message.


# %%
async def bridge_call(client, block):
    # BEGIN SOLUTION
    def text_of(part):
        if part.type == "resource_link":
            return str(part.uri)
        holder = part.resource if part.type == "resource" else part
        return getattr(holder, "text", f"[{part.type}]")

    try:
        result = await client.call_tool(block.name, block.input)
    except MCPError as error:
        text, failed = f"The server refused the call: {error}", True
    else:
        text, failed = "\n".join(map(text_of, result.content)), result.is_error
    return {"type": "tool_result", "tool_use_id": block.id, "content": text, "is_error": failed}
    # END SOLUTION


# %%
check("bridge_call")

# %% [markdown] tags=["solution"]
# A tool that returns a list gets one block for each item, and none for an empty list, so `content[0].text` would show the model one order out of
# five, or crash. A server that reads files often puts its whole answer in a `resource` block. Both kinds of failure end as a result, because the model's call needs one whatever happened.

# %% [markdown]
# ## 6. A contract test
#
# *Stretch, 20 minutes.* You are about to release a new version of a server. `old` and `new` are two `MCPServer` objects. Connect to each, and return
# a sorted list of the names of the tools that **break** for someone who calls them as before. A tool breaks if:
#
# - it is gone;
# - one of its parameters is gone, or has another `type` in its schema;
# - a parameter is required that was not before, whether it is new or used to be optional;
# - it was marked read-only, and no longer is.
#
# New tools, new optional parameters, new descriptions, and parameters that become optional break nothing. Each listing fits on one page. Note that
# `annotations` may be `None`, and that a schema may have no `required`.


# %%
async def broken_tools(old, new):
    # BEGIN SOLUTION
    async def contract(server):
        async with Client(server) as client:
            listing = await client.list_tools()
        return {
            one.name: (
                {name: p.get("type") for name, p in one.input_schema["properties"].items()},
                set(one.input_schema.get("required", [])),
                bool(one.annotations and one.annotations.read_only_hint),
            )
            for one in listing.tools
        }

    def still_holds(before, after):
        (types, required, reads), (new_types, new_required, new_reads) = before, after
        return (
            types.items() <= new_types.items() and new_required <= required and new_reads >= reads
        )

    promised, offered = await contract(old), await contract(new)
    return sorted(
        name
        for name in promised
        if name not in offered or not still_holds(promised[name], offered[name])
    )
    # END SOLUTION


# %%
check("broken_tools")

# %% [markdown] tags=["solution"]
# A new version may accept more and demand less, but never the reverse, which is why each test is a "subset of" and not an "equal to". It goes through
# a client, so it tests what hosts really see. In a project, save the old listing in a file, and run this before every release.

# %% [markdown]
# **Next:** [06 Security attacks](../notebooks/06_security_attacks.ipynb)
