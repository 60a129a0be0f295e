# %% [markdown]
# # 05 · MCP
#
# The warehouse team has a stock lookup. Our assistant wants it, and so do their editor and the support desk's chat app.
# Must each of them wrap it again? The **Model Context Protocol**, or MCP, is a standard for this: offer your tools once, as a server,
# and any program that speaks MCP can find and call them.
#
# **You will be able to**
#
# - write an MCP server, and run it in memory and as a separate process;
# - read the messages that pass between client and server;
# - put a server's tools into your loop, and say when MCP is not worth it.
#
# **Time:** about 40 minutes, and 85 for the exercises. **Needs:** [lesson 04](04_parallel_calls.ipynb), for `async` and `await`.

# %%
import json
import subprocess
import sys
from pathlib import Path

import labkit
from labkit import Agent
from labkit.clients import anthropic_client
from labkit.models import CLAUDE
from labkit.providers import Messages
from labkit.widgets import Approval, pretty, transcript

labkit.setup(replies="replies/05.json")

# %% [markdown]
# ## Three parts
#
# ![The model talks only to the host. Inside the host, one client connects to each server, over stdio or HTTP.](img/mcp.svg)
#
# - A **server** offers tools. It contains no model.
# - A **client** is the connection to one server. It has nothing to do with the SDK client that reaches the model.
# - The **host** is the program that has the loop, and owns the clients. Today that is this notebook.
#
# In the picture, the model talks only to the host. It still gets definitions and asks for calls, exactly as in lesson 01. MCP changes only where your
# program *gets* the definitions and *sends* the calls.
#
# ## A server
#
# This uses the official `mcp` package, which you install with `pip install mcp`. Its decorator works like labkit's, from type hints and a docstring.
# (If you find `FastMCP` on the web, that is an earlier name of `MCPServer`.) The protocol's own guide is at [modelcontextprotocol.io](https://modelcontextprotocol.io/).

# %%
from mcp import Client
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("warehouse", log_level="CRITICAL")  # Quiet, since we will crash it on purpose.
stock = {"TENT-2": 4, "LAMP-1": 31, "STOVE-3": 0}


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def check_stock(sku: str) -> int:
    """Check how many of a product are in stock."""
    if sku not in stock:
        raise ToolError(f"There is no product {sku}.")
    return stock[sku]


# %% [markdown]
# Given a server object, a `Client` connects to it in memory, which is ideal for tests. The client is async, so each request needs an `await`.
# You know how `with open(...)` closes a file at the end of its block. `async with` does the same for things that may pause while they open and close, such as this connection.

# %%
async with Client(server) as client:
    listing = await client.list_tools()

pretty(listing.tools)

# %% [markdown]
# There is a name, a description and a JSON Schema, as in any definition. The **annotations** tell a host what kind of tool this is: here, one that only reads. The
# protocol's own messages spell keys like `inputSchema`, while in Python the attributes are `input_schema`. Now a call:

# %%
async with Client(server) as client:
    result = await client.call_tool("check_stock", {"sku": "TENT-2"})

print("for a model:", result.content[0].text)
print("for code:   ", result.structured_content)

# %% [markdown]
# `content` is a list of blocks. It is often a single text block, but there may be several, or none, or an image.
#
# In a test, compare `result.structured_content["result"]` with the value that you expect. `call_tool(...) == 4` is never true: without `await`
# the call has not run, and with it you have a whole result.
#
# ## When a tool fails


# %%
@server.tool()
def shelf_of(sku: str) -> str:
    """Find the shelf that a product is kept on."""
    raise ConnectionError("login failed for admin:hunter2")


# %% [markdown] tags=["quiz"]
# **Predict.** We call `shelf_of`, and it raises on the server. What happens in the client?
#
# - [ ] The same `ConnectionError` is raised :: The server may be another process, in another language. Python exceptions do
#   not cross over.
# - [ ] The connection closes, as the server has crashed :: The server catches the exception and carries on.
# - [x] It gets an ordinary result :: The result has `is_error` set. Forget to look, and you will treat an error as an answer.

# %%
async with Client(server) as client:
    for name in ("check_stock", "shelf_of", "no_such_tool"):
        result = await client.call_tool(name, {"sku": "KAYAK-9"})
        print(f"is_error={result.is_error}  {result.content[0].text}")

# %% [markdown]
# The server has a dispatcher like that of lesson 02. The text of a `ToolError` gets through, and the password does not. Note that
# this is the `mcp` package's own `ToolError`, not labkit's.
#
# ## Resources and prompts
#
# A server can offer two more things. The difference between the three is **who decides** to use them. It is not whether they change
# anything: `check_stock` is a tool, and only reads.
#
# | | Chosen by | For example |
# |---|---|---|
# | A **tool** | the model | Check the stock, in the middle of an answer |
# | A **resource** | the host | A policy document, put into the request. It has an address, called a URI |
# | A **prompt** | the user | A ready-made request, picked from a menu |
#
# In the URI below, `{day}` stands for any value. The function receives that value in its parameter of the same name.


# %%
@server.resource("warehouse://hours/{day}")
def opening_hours(day: str) -> str:
    return "closed" if day == "sunday" else "08:00-16:00"


@server.prompt()
def stock_report(sku: str) -> str:
    return f"Check the stock of {sku}, and say whether we should reorder."


async with Client(server) as client:
    resource = await client.read_resource("warehouse://hours/sunday")
    prompt = await client.get_prompt("stock_report", {"sku": "STOVE-3"})

print(resource.contents[0].text)
print(prompt.messages[0].content.text)

# %% [markdown]
# ## A real process, and what is on the wire
#
# [`servers/warehouse.py`](servers/warehouse.py) is a server like ours, in a file that ends with `server.run()`. A host starts
# such a file as a **subprocess**: a second program, which runs beside it.
#
# Every program has a *standard input*, which `input()` reads, and a *standard output*, which `print()` writes to. A host connects both to
# itself, through **pipes**. What the host writes, the server reads, and the other way round. That is the **stdio transport**. The other
# transport, for servers on a network, is **Streamable HTTP**.
#
# What really passes between the two is said to be **on the wire**. To see it, we will be the client ourselves, with no MCP library.
# Each message is one line of JSON, in a format called **JSON-RPC**. A request names a `method`, gives it `params`, and has an `id`
# for the reply to repeat.

# %%
WHO_WE_ARE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(number, method, **params):
    params["_meta"] = WHO_WE_ARE
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


requests = [
    request(1, "tools/call", name="check_stock", arguments={"sku": "LAMP-1"}),
    request(2, "tools/call", name="check_stock", arguments={"sku": "KAYAK-9"}),
    request(3, "tools/juggle"),  # There is no such method.
]
pretty(requests[0])

# %% [markdown]
# Now we start the server. `Popen` starts a subprocess, and `sys.executable` is the Python that runs this notebook. For each request, we write
# one line to the server's input, and read one line from its output.

# %%
SERVER_FILE = Path("servers/warehouse.py")
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}

with subprocess.Popen([sys.executable, SERVER_FILE], encoding="utf-8", **pipes) as process:
    for one in requests:
        print(json.dumps(one), file=process.stdin, flush=True)  # With flush, it is sent at once.
        reply = json.loads(process.stdout.readline())
        reply.get("result", {}).pop("_meta", None)  # Hide the server's name, for a shorter output.
        pretty(reply)

# %% [markdown]
# Three requests, and three kinds of reply:
#
# 1. A `result`. The tool worked.
# 2. A `result` with `isError`. The tool failed, and the model should hear why.
# 3. An `error` in place of a result. The *request* failed. `Client` raises this kind, as an `MCPError`. Catch it inside the
#    `async with`, because an exception that leaves that block is wrapped in another one, an `ExceptionGroup`.
#
# A reply quotes its request's `id`, because replies may come in any order. A message with no `id` is a **notification**, such as a
# progress report, and answers nothing.
#
# We sent no opening message. In this version of the protocol each request carries what the server needs to know, in `_meta`. Earlier versions
# began with a *handshake*, an opening request named `initialize`, and `Client` still falls back to that for older servers.
#
# Remember that **standard output belongs to the protocol.** In a stdio server, a plain `print` would be read as a message. Write
# `print(..., file=sys.stderr)` instead: *standard error* is a second output, for logs.
#
# ## The bridge to the loop
#
# A host makes two small translations: MCP's listing into definitions, and the model's call into `call_tool`. Here they are, with the real
# subprocess behind them. (`errlog` is where the server's standard error goes. We discard it, because the default does not work in every notebook.)

# %%
from mcp import StdioServerParameters, stdio_client

launch = StdioServerParameters(command=sys.executable, args=[str(SERVER_FILE)])
claude = anthropic_client()
messages = [{"role": "user", "content": "How many LAMP-1 are in stock?"}]

async with Client(stdio_client(launch, errlog=subprocess.DEVNULL)) as client:
    tools = [
        {"name": one.name, "description": one.description, "input_schema": one.input_schema}
        for one in (await client.list_tools()).tools
    ]
    reply = claude.messages.create(model=CLAUDE, max_tokens=1000, tools=tools, messages=messages)
    results = []
    for block in reply.content:
        if block.type == "tool_use":
            result = await client.call_tool(block.name, block.input)
            answer = {"content": result.content[0].text, "is_error": result.is_error}
            results.append({"type": "tool_result", "tool_use_id": block.id, **answer})

if results:
    messages.append({"role": "assistant", "content": reply.content})
    messages.append({"role": "user", "content": results})
    reply = claude.messages.create(model=CLAUDE, max_tokens=1000, tools=tools, messages=messages)
transcript([*messages, reply])

# %% [markdown]
# Nothing in that cell knows what the warehouse's tools are. Add one to the server, and the model has it.
#
# It leaves out three things, which you will add in the exercises: a long listing comes in pages, MCP allows names such as `stock.check` that
# providers refuse, and a result is not always one block of text.
#
# labkit's `MCPToolbox` is the finished bridge. It also stays open from one cell to the next, which an `async with` cannot.

# %%
from labkit.mcp_tools import MCPToolbox

if "warehouse" in globals():  # You are running this cell again, so end the earlier server first.
    globals()["warehouse"].close()
warehouse = MCPToolbox(SERVER_FILE, trust=True)
agent = Agent(Messages(claude), warehouse)
agent.run("How many TENT-2 are in stock?")

# %% [markdown]
# Why `trust=True`? Annotations are only what a server *says* about itself. We wrote this one, so we believe it, and its reads run freely.
# Without that setting, every call waits for a person. A tool that is marked **destructive**, because it deletes something, always waits.
# (To *write off* goods is to remove them from the stock.)

# %%
Approval(agent, agent.run("Write off LAMP-1 as damaged"))

# %% [markdown]
# You decide what happens to the lamps. The server's process runs until you call `warehouse.close()`, or until this notebook's kernel stops.
#
# ## Use it from your editor
#
# An editor with an AI assistant is just another host, and needs the same two facts as `StdioServerParameters`: a command and its arguments. Use full paths, since
# the editor does not start the server in your folder or in your virtual environment. `sys.executable` and `SERVER_FILE.resolve()` give you both.
#
# ```json
# {
#   "mcpServers": {
#     "warehouse": {"command": "/full/path/to/python", "args": ["/full/path/to/warehouse.py"]}
#   }
# }
# ```
#
# Cursor reads that from `.cursor/mcp.json`. VS Code has `.vscode/mcp.json`, where the top key is `servers`. Such an entry runs a program with
# all your permissions, so add only servers that you would be willing to install.
#
# Once other people's hosts use your server, its names and schemas are a **contract**. Rename a parameter, and their saved prompts and code break,
# and nothing warns you. In the last exercise you write a test that warns you.
#
# ## When not to use MCP
#
# | Your situation | Use |
# |---|---|
# | One Python program, with tools of its own | Plain functions. A server would add a process, delay and new ways to fail |
# | The same tools in several programs or editors | An MCP server |
# | Someone has already written a server for that service | Theirs, once you have read what it can do |
# | Your code always makes the same call at the same point | No tool at all. Just call the function |
#
# ## Recap
#
# - MCP joins a host to servers. The model sees ordinary tools.
# - The model chooses tools, the host chooses resources, and the user chooses prompts.
# - On the wire it is JSON-RPC, over stdio or HTTP.
# - A failing tool gives a result with `is_error`. A failing request raises.
# - What a server says about itself is a claim.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. When the agent checked the stock, who sent `tools/call` to the server?**
#
# - [x] The host, through its client :: The model asked the host, as in lesson 01, and the host passed it on.
# - [ ] The model, which connects to the server directly :: The model only writes text. It never learned that MCP was involved.
# - [ ] The provider's API :: It has no way into a subprocess on your machine.

# %% [markdown] tags=["quiz"]
# **2. A server that you found online marks `sync_files` with `read_only_hint=True`. What do you know?**
#
# - [ ] That the protocol will block any write it attempts :: The protocol carries messages. It has no control over what a server does.
# - [ ] That it is safe to run without asking :: Even a true read can leak what it reads.
# - [x] That its author says so, and nothing more :: It is a hint, and worth as much as your trust in the author.

# %% [markdown] tags=["quiz"]
# **3. Your one program has three small tools that nobody else needs. What should you build?**
#
# - [ ] One MCP server for each tool, so that they fail separately :: Three processes to start and watch, for no gain.
# - [x] Three plain functions, passed straight to the loop :: MCP is useful when tools are shared. You can wrap them later.
# - [ ] One MCP server, since tool calling needs it :: Lessons 01 to 04 used tools without MCP.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/05_mcp.ipynb) ·
# **Next:** [06 Security attacks](06_security_attacks.ipynb)
