# %% [markdown]
# # 22 · Frameworks
#
# At work you will probably not write the loop yourself. Someone will have chosen an **agent framework**, a library that contains it. This lesson builds
# the shop's assistant in three popular ones: [Pydantic AI](https://pydantic.dev/docs/ai/), the [OpenAI Agents SDK](https://openai.github.io/openai-agents-python/) and
# [LangGraph](https://docs.langchain.com/oss/python/langgraph/overview). You already know what a loop must do, so you can compare them point by point.
#
# **You will be able to**
#
# - run an agent in each framework, and see what it really sends;
# - find its step limit, how it handles errors, and how it asks for approval;
# - explain handoffs and graphs, and test a framework's agent on the mock;
# - decide when to use none.
#
# **Time:** about 55 minutes, and 80 for the exercises. **Needs:** lessons [04](04_parallel_calls.ipynb) and [06](06_security_attacks.ipynb). It also uses a few terms from lessons 11 and 12.

# %%
import json
import warnings
from itertools import repeat

import labkit
from labkit.clients import async_openai_client, openai_client
from labkit.mock import Mock, Runaway, call
from labkit.models import GPT, GPT_CHAT
from labkit.widgets import pretty, shows_error, world_diff
from labkit.world import Shop

labkit.setup(replies="replies/22.json")
labkit.needs("frameworks")

# %% [markdown]
# ## First, find out where your data goes
#
# Frameworks can send **traces**, records of each run with its prompts and results, to their makers' services. The Agents SDK does so by default. LangGraph does
# if an environment variable says so. Pydantic AI does only if you set it up. We switch all three off.

# %%
import agents
import langsmith
import pydantic_ai

agents.set_tracing_disabled(True)
langsmith.configure(enabled=False)
pydantic_ai.Agent.instrument_all(False)
pydantic_ai.BANNER_ENABLED = False  # Not about traces: this hides a welcome message.

# %% [markdown]
# Our tools are plain functions. Each framework makes a definition from the type hints and the docstring, as `@tool` does.

# %%
shop = Shop()
QUESTION = "Where is order 1042?"


def get_order(order_id: int) -> dict:
    """Look up an order: what it holds, its status and where it is going."""
    return shop.order(order_id)


def get_weather(city: str) -> dict:
    """Get today's weather in a city."""
    return shop.weather(city)


# %% [markdown]
# ## Pydantic AI
#
# Each framework accepts an OpenAI client of your own. That is how we connect it to the mock. With no `Mock`, you get a real model's recorded replies.
#
# For each framework we write one function that builds an agent, and one that asks it our question. `**options` collects any other keyword arguments, and passes them on.

# %%
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider


def pydantic_agent(tools, mock=None, **options):
    provider = OpenAIProvider(openai_client=async_openai_client(mock))
    return pydantic_ai.Agent(OpenAIResponsesModel(GPT, provider=provider), tools=tools, **options)


async def outcome(work):
    """Await a run. Return its answer, or the name of the exception that ended it."""
    try:
        return await work
    except Exception as error:
        return f"raises {type(error).__name__}"


async def ask_pydantic(tools, mock=None):
    return (await pydantic_agent(tools, mock).run(QUESTION)).output


await outcome(ask_pydantic([get_order, get_weather]))

# %% [markdown]
# ## The OpenAI Agents SDK
#
# Here an `Agent` only describes the model and its tools. The loop is in the `Runner`.


# %%
def openai_agent(tools, mock=None, name="assistant", **options):
    model = agents.OpenAIResponsesModel(GPT, async_openai_client(mock))
    return agents.Agent(name=name, model=model, tools=tools, **options)


async def ask_agents(tools, mock=None):
    agent = openai_agent([agents.function_tool(one) for one in tools], mock)
    return (await agents.Runner.run(agent, QUESTION)).final_output


await outcome(ask_agents([get_order, get_weather]))

# %% [markdown]
# ## LangGraph
#
# In LangGraph you build the loop yourself, as a **graph**. A **node** is a function that gets the **state**, here the list of messages, and returns what to add to it.
# An **edge** says which node runs next. `tools_condition` goes to the node `"tools"` if the last message has calls, and otherwise ends. The model comes from
# LangChain, a library by the same makers.

# %%
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def graph_agent(tools, mock=None, **options):
    client = openai_client(mock)
    chat = ChatOpenAI(
        model=GPT_CHAT, api_key="unused", client=client.chat.completions, root_client=client
    )
    model = chat.bind_tools(tools)

    def ask_model(state):
        return {"messages": [model.invoke(state["messages"])]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", ask_model)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(**options)


async def ask_graph(tools, mock=None):
    state = await graph_agent(tools, mock).ainvoke({"messages": [QUESTION]})
    return state["messages"][-1].content


await outcome(ask_graph([get_order, get_weather]))

# %% [markdown]
# The three edges are lesson 02's loop: ask, run the calls if there are any, and ask again.
#
# ## What do they send?
#
# The mock's log shows the real requests. We give all three the same tool, with one optional parameter.

# %%
FRAMEWORKS = {"Pydantic AI": ask_pydantic, "Agents SDK": ask_agents, "LangGraph": ask_graph}


def list_orders(status: str, limit: int = 5) -> list:
    """List the customer's orders that have a given status."""
    return []


for name, ask in FRAMEWORKS.items():
    mock = Mock(["Hello."])
    await ask([list_orders], mock)
    sent = mock.requests[0]["tools"][0]
    sent = sent.get("function", sent)  # Chat Completions nests the definition.
    strict, required = str(sent.get("strict")), sent["parameters"]["required"]
    print(f"{name:<12} {mock.exchanges[0].path:<21} strict={strict:<6} required={required}")

# %% [markdown]
# One function became three different definitions. `None` means that LangGraph did not send `strict` at all. The Agents SDK turns strict mode on, so the model must now fill in `limit` ([lesson 03](03_strict_mode.ipynb)).
#
# ## When does it stop?

# %% [markdown] tags=["quiz"]
# **Predict.** A stuck model asks for the same call for ever. With default settings, how many requests does each framework make?
#
# - [ ] About ten, in all three :: Only one of them stops so soon.
# - [x] From ten to thousands, depending on the framework :: Each has its own default, and you pay for every request.
# - [ ] Two, since they notice that the call is the same as before :: None of them compares calls.

# %%
# Pydantic AI warns when its limit is near. Here we want to reach the limit.
warnings.simplefilter("ignore", pydantic_ai.RequestLimitApproachingWarning)

for name, ask in FRAMEWORKS.items():
    mock = Mock(repeat(call("get_order", order_id=1042)), max_requests=60)
    try:
        ending = await outcome(ask([get_order], mock))
    except Runaway:  # The mock's own limit. It is not an `Exception`, so `outcome` lets it through.
        ending = "is stopped by our mock"
    print(f"{name:<12} {len(mock.requests)} requests, then it {ending}")

# %% [markdown]
# LangGraph's own limit is about 10,000 nodes, which here would be 5,000 requests. Always set the limit yourself. The table at the end says where.
#
# ## What if a call goes wrong?
#
# We try lesson 02's three bad calls. The last one reaches a tool that crashes, with a password in its error.


# %%
def cancel_order(order_id: int) -> str:
    """Cancel an order."""
    raise ConnectionError("login failed with password hunter2")


BAD_CALLS = {
    "An unknown tool": call("track_parcel", order_id=1042),
    "A wrong argument": call("cancel_order", number=1042),
    "A tool that crashes": call("cancel_order", order_id=1042),
}
for trouble, bad_call in BAD_CALLS.items():
    print(trouble)
    for name, ask in FRAMEWORKS.items():
        mock = Mock([bad_call, "Sorry."])
        ending = await outcome(ask([cancel_order], mock))
        if ending == "Sorry.":
            told = mock.exchanges[-1].prompt.messages[-1].results[0].content
            ending = f"tells the model: {' '.join(told.split())[:70]}"
        print(f"  {name:<12} {ending}")

# %% [markdown]
# Lesson 02's loop told the model about all three problems, and went on. By default, none of the frameworks does that.
#
# - Pydantic AI and LangGraph tell the model about its own mistakes, but a crash in your tool ends the whole run. Pydantic AI also ends the run if the model's second try is wrong too.
# - The Agents SDK survives the crash, but an unknown tool ends its run. And it does not say which argument was wrong, so the model can only guess.
#
# None of them sent the password to the model.
#
# ## Approval
#
# All three can pause before a risky call, as labkit's `Agent` does. The run stops, you show the call to a person, and you start it again with their answer.


# %%
def cancel_order(order_id: int) -> str:
    """Cancel an order."""
    shop.sql("UPDATE orders SET status = 'cancelled' WHERE id = ?", order_id)
    return "Cancelled."


def cancelling():
    """Reset order 1043. Return a model that cancels it, and a snapshot of the shop."""
    shop.sql("UPDATE orders SET status = 'packing' WHERE id = 1043")
    return Mock([call("cancel_order", order_id=1043), "It is cancelled."]), shop.snapshot()


# %% [markdown]
# In Pydantic AI, a paused run's output is not text but a `DeferredToolRequests`, which lists the waiting calls. *Deferred* means left for later.

# %%
mock, before = cancelling()
risky = pydantic_ai.Tool(cancel_order, requires_approval=True)
agent = pydantic_agent([risky], mock, output_type=[str, pydantic_ai.DeferredToolRequests])

paused = await agent.run("Cancel order 1043")
waiting = paused.output.approvals[0]
print("Waiting:", waiting.tool_name, waiting.args, "Changes:", shop.changes(before))

yes = pydantic_ai.DeferredToolResults(approvals={waiting.tool_call_id: True})
await agent.run(message_history=paused.all_messages(), deferred_tool_results=yes)
world_diff(shop, before)

# %% [markdown]
# The Agents SDK calls a waiting call an *interruption*.

# %%
mock, before = cancelling()
agent = openai_agent([agents.function_tool(cancel_order, needs_approval=True)], mock)

paused = await agents.Runner.run(agent, "Cancel order 1043")
waiting = paused.interruptions[0]
print("Waiting:", waiting.name, waiting.arguments, "Changes:", shop.changes(before))

state = paused.to_state()
state.approve(waiting)
await agents.Runner.run(agent, state)
world_diff(shop, before)

# %% [markdown]
# In LangGraph the tool itself calls `interrupt`. A **checkpointer** saves the state under a `thread_id`, which is the conversation's name.
# Later, `Command(resume=answer)` continues the run, and `interrupt` returns that answer.

# %% [markdown] tags=["quiz"]
# **Predict.** The tool in the next cell sends an email, and then calls `interrupt`. The person says yes. How many emails go out?
#
# - [ ] One, since the function goes on from the line where it stopped :: Python cannot save a half-finished function to a database.
# - [x] Two :: To resume, LangGraph runs the node again from its first line.
# - [ ] None :: The email is sent before the pause, and a pause undoes nothing.

# %%
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt


def cancel_with_care(order_id: int) -> str:
    """Cancel an order."""
    shop.send_email("ada@example.com", "We have your request.")
    if not interrupt(f"Cancel order {order_id}?"):
        return "The customer said no."
    return cancel_order(order_id)


_, before = cancelling()
mock = Mock([call("cancel_with_care", order_id=1043), "It is cancelled."])
graph = graph_agent([cancel_with_care], mock, checkpointer=InMemorySaver())
thread = {"configurable": {"thread_id": "ada"}}

paused = graph.invoke({"messages": ["Cancel order 1043"]}, thread)
print("Waiting:", paused["__interrupt__"][0].value)
graph.invoke(Command(resume=True), thread)
world_diff(shop, before)

# %% [markdown]
# Put everything that changes the world *after* the `interrupt`. Even that is not always enough: our `"tools"` node runs all the calls of a turn, so the turn's other calls
# run again too. Make those tools idempotent ([lesson 11](11_failures.ipynb)).
#
# ## Handoffs
#
# A **handoff** passes the conversation to another agent, which has its own instructions and tools. A sub-agent ([lesson 12](12_patterns.ipynb)) reports back to
# its caller, but this agent takes over and answers the user. To see how that works, we print the instructions and the tools of each request.

# %%
mock = Mock([call("transfer_to_orders"), call("get_order", order_id=1042), "It has shipped."])
orders = openai_agent(
    [agents.function_tool(get_order)], mock, "orders", instructions="Track orders."
)
front_desk = openai_agent(
    [], mock, "front_desk", instructions="Find the right desk.", handoffs=[orders]
)

result = await agents.Runner.run(front_desk, QUESTION)
print("Answered by:", result.last_agent.name)
pretty([[one["instructions"], [t["name"] for t in one["tools"]]] for one in mock.requests])

# %% [markdown]
# A handoff is a tool. When the model calls it, the loop goes on with another system prompt and another list of tools. The second agent gets the whole history, with
# any injected text that is in it.
#
# ## Test it on the mock
#
# Every cell above was nearly a test already. Give the framework a scripted model, and assert on what it sent and what it changed. The test below would fail if an update
# of the framework began to pass your tools' errors on to the model.


# %%
def leaky_tool(order_id: int) -> str:
    """Look up an order."""
    raise ConnectionError("login failed with password hunter2")


async def test_no_secret_reaches_the_model(ask):
    mock = Mock([call("leaky_tool", order_id=1042), "Sorry."])
    await outcome(ask([leaky_tool], mock))
    assert "hunter2" not in json.dumps(mock.requests), "The model was sent the password."


for ask in FRAMEWORKS.values():
    await test_no_secret_reaches_the_model(ask)
print("All three pass.")

# %% [markdown]
# A test is useful only if it can fail. So we try it on an agent that sends the model the text of every exception.


# %%
async def ask_carelessly(tools, mock):
    wrapped = [
        agents.function_tool(one, failure_error_function=lambda _, e: str(e)) for one in tools
    ]
    await agents.Runner.run(openai_agent(wrapped, mock), QUESTION)


with shows_error(AssertionError):
    await test_no_secret_reaches_the_model(ask_carelessly)

# %% [markdown]
# For a framework in another programming language, run `labkit serve`. It starts the mock as a local server, whose address you give to the framework.
#
# ## Which one, or none?
#
# | | Pydantic AI | Agents SDK | LangGraph |
# |---|---|---|---|
# | Built around | Types and validation | Agents and handoffs | A graph with saved state |
# | Step limit | `request_limit`, in `UsageLimits` | `max_turns=5` | `recursion_limit`, which counts nodes |
# | Errors for the model | `raise ModelRetry("...")` | `failure_error_function` | `handle_tool_errors`, on the `ToolNode` |
# | Approval | `requires_approval=True` | `needs_approval=True` | `interrupt(...)` |
#
# Use a framework when you need what it adds: runs that are saved and resumed, many providers, or a library that your team already knows. For one model and a few tools,
# the twenty lines of lesson 02 are easier to read, and no update changes them. In both cases, identity, permissions and idempotency are still your work.
#
# ## Recap
#
# - Every framework contains the loop that you wrote. Find out when it stops, what it does with errors, and how it asks for approval.
# - Defaults differ, and they change between versions. Set them yourself, and test them.
# - Check where traces go before you run it on real data.
# - A handoff is a tool that swaps the prompt and the tools.
# - When in doubt, look at the requests that it really sends.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. After a move to another framework, the model starts to fill in an optional argument with made-up values. Where do you look first?**
#
# - [x] At the definition that is sent :: The new framework may have made the schema strict, and every argument required.
# - [ ] At the model, which may have become worse overnight :: The same model was fine the day before. What changed is the request.
# - [ ] At the step limit :: That decides when a run ends, and not what a call holds.

# %% [markdown] tags=["quiz"]
# **2. A LangGraph tool charges a card, and then calls `interrupt` to ask about the delivery. What goes wrong?**
#
# - [ ] The charge is undone while the run waits :: LangGraph saves its own state. It cannot undo what your code did.
# - [ ] Nothing :: The lines before `interrupt` run again on resuming.
# - [x] The card is charged twice :: Ask first, or give the charge an idempotency key.

# %% [markdown] tags=["quiz"]
# **3. The front desk hands off to an agent that can issue refunds. Who can reach the refund tool?**
#
# - [ ] Only staff, because it belongs to a different agent :: The model decides about the handoff, and a customer can persuade it.
# - [x] Anyone who talks to the front desk :: A handoff is not a permission check. That belongs in the tool.
# - [ ] Nobody, without approval :: A handoff asks no person.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/22_frameworks.ipynb) · That is the end of the course. [Back to the map](00_start_here.ipynb)
