# %% [markdown]
# # 09 · One agent, many providers
#
# The shop's assistant works, and now everyone wants it somewhere else. The owner would like a second
# provider. A partner allows only Azure, Microsoft's cloud. The warehouse has a spare computer and a poor connection. Your
# tools need not change for any of them, if you know where the differences are and keep them in one place.
#
# **You will be able to**
#
# - read a call and answer it in all five wire formats;
# - point the same agent at a compatible or a local server, and find out what that server really supports;
# - choose between your own loop and the one in an SDK.
#
# **Time:** about 60 minutes, and 70 for the exercises. **Needs:** [lesson 03](03_strict_mode.ipynb).
# Offline it needs no key.
# In live mode it needs one for each of the three providers.

# %%
import json

import anthropic
import openai

import labkit
from labkit import Agent, ToolCall, tool
from labkit.clients import anthropic_client, gemini_client, openai_client
from labkit.mock import Mock, call
from labkit.models import CLAUDE, GEMINI, GPT, GPT_CHAT
from labkit.widgets import pretty, shows_error
from labkit.world import Shop

labkit.setup(replies="replies/09.json")

# %%
shop = Shop()
QUESTION = "Where is order 1042?"


@tool
def get_order(order_id: int) -> dict:
    """Look up an order: what it holds, its status and where it is going."""
    return shop.order(order_id)


NAMED = {"name": get_order.name, "description": get_order.description}

# %% [markdown]
# ## A third provider
#
# You know Anthropic's wire format and OpenAI's two. Google has two more. The older one is
# **generateContent**. There a message is called a *content*, its blocks are *parts*, and a definition is a
# *declaration*.

# %% [markdown] tags=["quiz"]
# **Predict.** Gemini is about to ask for `get_order`. What will its finish reason be?
#
# - [ ] `TOOL_CALLS`, much as on Chat Completions :: A fair guess, and a common bug in code that is moved to Gemini.
#   There is no such reason.
# - [x] `STOP`, as for an answer :: The model stopped by itself. To learn whether it wants a tool,
#   look at the parts.
# - [ ] None, until it has the result :: Each request is complete in itself, and each reply has a reason.

# %%
gemini = gemini_client()
declaration = {**NAMED, "parameters_json_schema": get_order.schema}
config = {
    "tools": [{"function_declarations": [declaration]}],
    "automatic_function_calling": {"disable": True},  # The SDK has its own loop. We meet it below.
}

response = gemini.models.generate_content(model=GEMINI, contents=QUESTION, config=config)
print(response.candidates[0].finish_reason.value)
pretty(response.candidates[0].content)

# %% [markdown]
# A loop that takes `STOP` to mean "finished" would hand the customer an empty answer. (The wire says
# `functionCall`. In Python, the SDK spells it `function_call`.)
#
# The result goes back as a part too. It quotes the tool's **name** as well as the call's id, because some
# Gemini models send no id. Its `response` is a dict, with the key `output` or `error`, so this result
# needs no `json.dumps`. Send the model's own
# content back unchanged: [lesson 10](10_streaming_and_thinking.ipynb) explains the `thoughtSignature` in it.

# %%
results = []
for asked in response.function_calls or []:
    result = {"id": asked.id, "name": asked.name, "response": {"output": get_order(**asked.args)}}
    results.append({"function_response": result})

contents = [
    {"role": "user", "parts": [{"text": QUESTION}]},
    response.candidates[0].content,
    {"role": "user", "parts": results},
]
if results:
    print(gemini.models.generate_content(model=GEMINI, contents=contents, config=config).text)
else:
    print("The model made no call. It said:", response.text)

# %% [markdown]
# For new work Google recommends its other format, **Interactions**. A reply is a flat list of *steps*, and
# this time the status does say that the model wants a tool.

# %%
tools = [{"type": "function", **NAMED, "parameters": get_order.schema}]

interaction = gemini.interactions.create(model=GEMINI, input=QUESTION, tools=tools)
print(interaction.status)
pretty(interaction.steps)

# %% [markdown]
# We could send the whole history again. But Interactions can also keep it for us: give the id of the last reply,
# and send only what is new.

# %%
new = []
for step in interaction.steps:
    if step.type == "function_call":
        order = json.dumps(get_order(**step.arguments))
        new.append(
            {"type": "function_result", "call_id": step.id, "name": step.name, "result": order}
        )

final = interaction
if new:
    final = gemini.interactions.create(
        model=GEMINI, previous_interaction_id=interaction.id, input=new, tools=tools
    )
pretty(final.steps[-1])

# %% [markdown]
# Responses does the same with `previous_response_id`. Your requests get shorter, but the model still
# reads the whole history. And that history now lives with one provider, so you cannot take it to another.
#
# ## Five formats, side by side
#
# | Format | The schema goes in | A call is | Arguments |
# |---|---|---|---|
# | Messages | `input_schema` | a `tool_use` block | `input`, a dict |
# | Responses | `parameters` | a `function_call` item | `arguments`, text |
# | Chat Completions | `function.parameters` | in `tool_calls` | `arguments`, text |
# | generateContent | `parameters_json_schema` | a `function_call` part | `args`, a dict |
# | Interactions | `parameters` | a `function_call` step | `arguments`, a dict |
#
# And this is how you know that a result is wanted, and how you send it:
#
# | Format | It wants tools when | A result is |
# |---|---|---|
# | Messages | `stop_reason` is `tool_use` | a `tool_result` block |
# | Responses | it is `completed`, and holds a call | a `function_call_output` item |
# | Chat Completions | `finish_reason` is `tool_calls` | a `tool` message |
# | generateContent | it ends in `STOP`, and holds a call | a `function_response` part |
# | Interactions | `status` is `requires_action` | a `function_result` step |
#
# For OpenAI's own models, prefer Responses. On Chat Completions, its newer models cannot think and
# use tools in the same request:

# %%
chat_tools = [{"type": "function", "function": {**NAMED, "parameters": get_order.schema}}]
messages = [{"role": "user", "content": QUESTION}]

with shows_error(openai.BadRequestError):
    openai_client(Mock()).chat.completions.create(model=GPT, messages=messages, tools=chat_tools)

# %% [markdown]
# Providers also retire their models, often within two years. The SDK does not warn you about this old one:

# %%
with shows_error(anthropic.NotFoundError):
    anthropic_client(Mock()).messages.create(
        model="claude-3-5-sonnet-20241022", max_tokens=100, messages=messages
    )

# %% [markdown]
# OpenAI's `gpt-4o`, `gpt-4.1` and `o3` have shutdown dates too. Keep your model ids in one file, as this course
# does in `labkit/models.py`.
#
# ## Gemini's four modes
#
# OpenAI's `tool_choice` says whether the model may call a tool (`"auto"`), must (`"required"`) or must not
# (`"none"`), as in [lesson 07](07_tool_design.ipynb). For that, generateContent has a **mode**. We try each on a question that
# needs the tool, and on one that does not.

# %%
for mode in ("AUTO", "ANY", "NONE", "VALIDATED"):
    with_mode = config | {"tool_config": {"function_calling_config": {"mode": mode}}}
    print(f"{mode:<10}", end="")
    for text in (QUESTION, "Say hello in French."):
        reply = gemini.models.generate_content(model=GEMINI, contents=text, config=with_mode)
        print(f"  {text} -> {'call' if reply.function_calls else 'text'}", end="")
    print()

# %% [markdown]
# `ANY` forces a call even for a greeting, so a loop that always sends it can never end in an answer.
# `VALIDATED` leaves the choice to the model, as `AUTO` does, but any call must match its declaration. It is
# Gemini's nearest thing to strict mode. With `ANY` or
# `VALIDATED`, `allowed_function_names` lists the only
# tools that may be called. Interactions takes the same modes in lower case, as
# `generation_config={"tool_choice": "any"}`.
#
# ## One `ToolCall`
#
# In every format, a call is three things: an id, a name and arguments. So translate where a reply enters
# your program, and let everything else see one shape, the `ToolCall` of lesson 02. Here are two of the five translations.


# %%
def from_chat(completion):
    calls = completion.choices[0].message.tool_calls or []
    return [ToolCall(one.id, one.function.name, one.function.arguments) for one in calls]


def from_gemini(response):
    calls = response.function_calls or []
    return [ToolCall(one.id, one.name, json.dumps(one.args or {})) for one in calls]


gpt = openai_client()
completion = gpt.chat.completions.create(model=GPT_CHAT, messages=messages, tools=chat_tools)
print(from_chat(completion))
print(from_gemini(response))

# %% [markdown]
# The shared shape keeps arguments as text. Every dict can be written as text, but broken text cannot be
# made into a dict, and the dispatcher needs that text to tell the model what is wrong.
#
# An adapter does this, and also translates definitions, results and stop reasons. If Gemini sends no id,
# it makes one up. Each of labkit's adapters is about a hundred lines long.
#
# ![Your loop exchanges calls and results with an adapter. There are five adapters, one for each wire format.](img/adapters.svg)

# %%
from labkit.providers import ChatCompletions, GenerateContent, Interactions, Messages, Responses

claude = Messages(anthropic_client())
others = [Responses(gpt), ChatCompletions(gpt), GenerateContent(gemini), Interactions(gemini)]

for model in (claude, *others):
    run = Agent(model, [get_order]).run(QUESTION)
    print(f"{type(model).__name__:<16}", run.stop, [(one.name, one.arguments) for one in run.calls])

# %% [markdown]
# Because the history is ours, a conversation can even change provider half way. Claude takes the first
# question here, and Gemini the second.

# %%
begun = Agent(claude, [get_order]).run(QUESTION)
Agent(GenerateContent(gemini), [get_order]).run("And order 1043?", after=begun)

# %% [markdown]
# An adapter translates the format, and no more. One model's thinking cannot go to another provider,
# each provider has its own [subset of strict schemas](03_strict_mode.ipynb), and a different model makes
# different choices. After a move, run your tests of the model, called [evals](17_testing_and_evals.ipynb), again.
#
# ## Servers that speak OpenAI's format
#
# Most other services copy Chat Completions. To use one, you keep OpenAI's SDK and change three things:
# the key, the model id, and the **base URL**, which is the address that requests go to. To show it, we
# start the mock as a real server on this computer.

# %%
from labkit.clients import course_mock
from labkit.mock.server import served

direct = openai.DefaultHttpxClient(trust_env=False)  # Ignore any proxy: the server is right here.
with served(course_mock()) as address, direct:
    local = openai.OpenAI(base_url=f"{address}/v1", api_key="unused", http_client=direct)
    run = Agent(ChatCompletions(local, "warehouse-model"), [get_order]).run(QUESTION)
run.answer

# %% [markdown]
# Here are the settings for some real services. The last three are programs that run a model on your own
# computer. **The course has been tried only with llama.cpp and Ollama**, so compare the settings with your
# service's current documentation.
#
# | Service | Base URL | Model id, and what to watch for |
# |---|---|---|
# | Azure OpenAI | `https://RESOURCE.openai.azure.com/openai/v1/` | The id is the name that you gave your *deployment* |
# | DeepSeek | `https://api.deepseek.com/v1` | When it thinks, send its `reasoning_content` back with its calls |
# | YandexGPT | `https://ai.api.cloud.yandex.net/v1` | The id holds your cloud folder: `gpt://FOLDER/yandexgpt/latest` |
# | Ollama | `http://localhost:11434/v1` | Name a model that you have downloaded, and that supports tools |
# | vLLM | `http://localhost:8000/v1` | Start it with `--enable-auto-tool-choice` and a `--tool-call-parser` |
# | llama.cpp | `http://127.0.0.1:8080/v1` | Start it with `--jinja`. Its `--alias` sets the id |
#
# To send this course's OpenAI clients to one of them, put this in your `.env` file, with `OPENAI_API_KEY`
# if the service needs a key:
#
# ```text
# LABKIT_MODE=live
# OPENAI_BASE_URL=http://localhost:11434/v1
# LABKIT_OPENAI_MODEL=the-model-id
# ```
#
# ## "Compatible" is a claim to test
#
# A model only continues text. So a local server does two jobs for you. A **chat template** writes your
# definitions and history into one long prompt. Then a **parser** looks for calls in what the model wrote,
# in whatever form that model was trained to use, such as:
#
# ```text
# <tool_call>{"name": "get_order", "arguments": {"order_id": 1042}}</tool_call>
# ```
#
# Either job can fail with no error. If the template has no place for tools, the model never hears of
# them. If the parser does not fit the model, the call reaches you as ordinary text. So **probe** a new
# server before you trust it: send a few requests for which you know what should happen.


# %%
def probe(client, model=GPT_CHAT):
    def calls(text, choice):
        question = [{"role": "user", "content": text}]
        reply = client.chat.completions.create(
            model=model, messages=question, tools=chat_tools, tool_choice=choice
        )
        return from_chat(reply)

    return {
        "makes a call": bool(calls(QUESTION, "auto")),
        "obeys 'required'": bool(calls("Good morning!", "required")),
        "obeys 'none'": not calls(QUESTION, "none"),
    }


as_text = '<tool_call>{"name": "get_order", "arguments": {"order_id": 1042}}</tool_call>'
wrong_parser = Mock([as_text, "Good morning to you!", as_text])
print("scripted:", probe(openai_client(wrong_parser)))
print("real:    ", probe(openai_client()))  # In live mode, this probes your own server.

# %% [markdown]
# The first line comes from a script, but the problem is real. We tried a very small model, SmolLM2-360M, under
# llama.cpp. With the model's own template, the server answered normally and dropped the tools. With a
# template for tools it made calls, but `required` did not force one. It also accepted histories that a
# hosted API refuses, so code that works on your own machine may still fail when you move it.
#
# ## Constrained decoding
#
# Lesson 03 said that strict mode works by constrained decoding. On your own server you turn it
# on yourself, so let us see how it works. At each step a model scores the tokens that could come next, and the server
# picks one. Here is a toy model that writes an order's status. `SCORES` maps the text so far to made-up
# scores for the next token.

# %%
SCORES = {
    "": {"Sure! ": 0.6, '{"status": ': 0.4},
    "Sure! ": {"It is on its way.": 1.0},
    '{"status": ': {'"on its way"}': 0.5, '"packing"}': 0.3, '"shipped"}': 0.2},
}


def decode(allowed):
    text = ""
    while text in SCORES:
        scores = {token: score for token, score in SCORES[text].items() if allowed(text + token)}
        text += max(scores, key=scores.get)
    return text


decode(allowed=lambda text: True)

# %% [markdown]
# Now we cross out each token that could not lead to a valid output, before the pick
# is made. A real server turns your schema into a set of rules for this, called a *grammar*. Our schema allows so little that we
# can list it all.

# %%
VALID = [json.dumps({"status": status}) for status in ("packing", "shipped", "delivered")]

decode(allowed=lambda text: any(whole.startswith(text) for whole in VALID))

# %% [markdown]
# Unless it is cut off, the output cannot be malformed. That is how even a small model can be
# made to write perfect JSON. But look at the value: the toy meant "on its way", and was pushed into
# "packing". **A constraint guarantees the shape, and never the truth.**
#
# vLLM constrains a call when `tool_choice` is `required` or names a tool. When we tried it, llama.cpp enforced
# an output schema on Chat Completions, and silently ignored it on its Responses and Messages endpoints.
# Probe that too.
#
# ## The SDKs' own loops
#
# Each SDK has a **tool runner**: give it functions, and it runs the loop. We give all three the same
# function. Order 1043 is there to make it crash, and a made-up password is in the error.


# %%
def find_order(order_id: int) -> str:
    """Look up an order: what it holds, its status and where it is going."""
    if order_id == 1043:
        raise ConnectionError("login failed, password=pretend-4417")
    return json.dumps(shop.order(order_id))


def claude_runner(mock):
    runner = anthropic_client(mock).beta.messages.tool_runner(
        model=CLAUDE,
        max_tokens=1000,
        messages=[{"role": "user", "content": QUESTION}],
        tools=[anthropic.beta_tool(find_order)],
        max_iterations=5,
    )
    return "".join(block.text for block in runner.until_done().content if block.type == "text")


def gemini_runner(mock):
    client = gemini_client(mock)
    chat = client.chats.create(model=GEMINI, config={"tools": [find_order]})
    return chat.send_message(QUESTION).text


# %% [markdown]
# Those two make the definition from the function's type hints and docstring. Google's is the automatic function calling that we turned
# off above: it starts when `tools` holds a Python function. OpenAI's takes the arguments as a pydantic class.
# We try all three on one script.

# %%
from openai.lib.responses_tool_runner import RegisteredFunction, ResponsesToolRunner
from pydantic import BaseModel


class FindOrder(BaseModel):
    """Look up an order: what it holds, its status and where it is going."""

    order_id: int


def gpt_runner(mock):
    definition = openai.pydantic_responses_function_tool(FindOrder, name="find_order")
    function = RegisteredFunction.from_tool(definition, execute=lambda a: find_order(a.order_id))
    runner = ResponsesToolRunner(functions=[function])
    return runner.run(openai_client(mock), {"model": GPT, "input": QUESTION}).output_text


for runner in (claude_runner, gemini_runner, gpt_runner):
    print(runner(Mock([call("find_order", order_id=1042), "It has shipped."])))

# %% [markdown]
# That takes little code, but it hides decisions that you made with care in lesson 02. Here is one of them.
# What does the model get when the tool crashes?

# %%
import logging

from openai.lib.responses_tool_runner import ToolRunnerError

logging.getLogger("anthropic.lib.tools").setLevel("CRITICAL")  # It would log the traceback here.

for runner in (claude_runner, gemini_runner, gpt_runner):
    mock = Mock([call("find_order", order_id=1043), "Sorry, I cannot look that up."])
    try:
        runner(mock)
        print(runner.__name__, "sent the password:", "pretend-4417" in json.dumps(mock.requests))
    except ToolRunnerError as error:
        print(runner.__name__, "raised:", error)

# %% [markdown]
# Two of them passed the exception's text to the model, and the third ended the conversation.
#
# | Runner | Step limit | When a tool raises |
# |---|---|---|
# | Anthropic | None, unless you set `max_iterations` | The model gets the exception's text |
# | Google | 10, by default | The model gets the exception's text |
# | OpenAI | 20, unless you set `max_steps` | The run ends in `ToolRunnerError` |
#
# A runner is a fine choice if you know this. Set its limit, and catch errors inside your tools. Note too
# that Anthropic's runner keeps the history on the provider's side, unless you pass `thread=False`.
#
# ## What a framework adds
#
# Frameworks such as Pydantic AI, LangGraph and the OpenAI Agents SDK hold this same loop, with more
# around it. **None is run here**, as the course does not install them.
#
# | You need | Start with |
# |---|---|
# | One provider, and a few harmless tools | That SDK's runner |
# | To decide yourself what runs, and what the model is told | Your own loop |
# | Many providers, runs that survive a restart, agents that pass work to each other, ready-made records of each run | A framework |
#
# Whichever you pick, ask it the questions of this lesson. What is the step limit? What does the model see
# when a tool crashes? Where is the history kept? `labkit serve` starts the mock as a server, so any
# framework that takes a base URL can be tried on it.
#
# ## Recap
#
# - Five wire formats carry the same three things: a definition, a call and a result.
# - Two of them have no stop reason for calls. Look at what the reply holds.
# - Translate in one place, and keep the history yourself if you may want to move.
# - A compatible server needs a base URL, a key and a model id. Then probe it.
# - A tool runner makes choices for you. Find out which.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. Your local server replies with the text `<tool_call>{"name": ...}</tool_call>` and no `tool_calls`. What is the likely cause?**
#
# - [ ] The chat template dropped your definitions :: Then the model would not have known the tool's name.
# - [ ] The model is too small to know how to call a tool :: It wrote a call. The fault lies after that.
# - [x] The server's parser does not fit this model :: The model did its part, and nothing turned its text
#   into a call.

# %% [markdown] tags=["quiz"]
# **2. With constrained decoding, a small model's calls always match their schema. Which check can you now drop?**
#
# - [x] That a finished call is valid JSON :: That is shape, which the grammar guarantees. It cannot know whether a value is right.
# - [ ] That the order really exists :: An invented number matches the schema as well as a real one.
# - [ ] That the reply was not cut off by its limit :: A reply can still run out of tokens half way through.

# %% [markdown] tags=["quiz"]
# **3. You want to switch provider in mid-conversation when one is down. What prevents it?**
#
# - [ ] Arguments are text in one format and a dict in another :: That is only the format, and an adapter
#   translates it.
# - [x] Relying on `previous_response_id` for the history :: The history is then with the provider that is
#   down. Keep a copy of your own.
# - [ ] The call ids were made by another provider :: An id only has to be well formed, and to pair a call
#   with its result.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/09_providers.ipynb) ·
# **Next:** [10 Streaming and thinking](10_streaming_and_thinking.ipynb)
