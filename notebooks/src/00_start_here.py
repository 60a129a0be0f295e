# %% [markdown]
# # Start here
#
# A language model can only read and write text. Yet AI assistants look up orders, send email and edit
# files. This course shows how that works, how it fails, and how to make it reliable.
#
# You need about a year of Python: functions, dicts, classes, exceptions and list comprehensions. We explain the rest.
# You need no account, and you need not have used a model from code before. This page takes twenty minutes.
#
# ## Your first tool call
#
# A **tool** is a function that a model may ask us to run. Click the first code cell below and press **Shift+Enter** to run it.
# It loads `labkit`, this course's own Python package. Then run the second cell. It offers a model one tool, and sends it a
# **prompt**: the text that the model should respond to. You need not understand the code yet.

# %%
import labkit
from labkit import Agent, tool
from labkit.clients import anthropic_client
from labkit.providers import Messages

labkit.setup(replies="replies/00.json")


# %%
@tool
def count_letter(word: str, letter: str) -> int:
    """Count how many times a letter appears in a word."""
    return word.lower().count(letter.lower())


agent = Agent(Messages(anthropic_client()), [count_letter])
agent.run('Count the letter "s" in the word "Mississippi"')

# %% [markdown]
# That output is a **trace**: a list of what happened, step by step. (`toolu_01` is an id for the model's request.)
# The left column says who acted:
#
# | Who | Does |
# |---|---|
# | **user** | Asks for something. |
# | **model** | Writes text. Some of that text is a request to use a tool. |
# | **program** | Your code. It decides whether the request is carried out. |
# | **tool** | An ordinary function, which does the work. |
#
# A real language model wrote those replies, and we recorded them. A program that lets a model use tools in this way is
# called an **agent**. By the end of lesson 02 you will have written one yourself.
#
# ## The map
#
# You are building the assistant of Juniper Outdoor, a small made-up shop for hikers. Ada and Boris
# are two of its customers. Take the six core lessons in order. They take about five hours, and all their exercises about eight more.
# After that, pick what you need. The "Needs" column says which lessons to take first. Those may have needs of their own.
#
# **The core**
#
# | Lesson | You learn to | Then practise |
# |---|---|---|
# | [01 A single tool](01_single_tool.ipynb) | Let a model use one tool, on Anthropic and on OpenAI | [Exercises](../exercises/01_single_tool.ipynb) |
# | [02 The agentic loop](02_agentic_loop.ipynb) | Let a model take several steps, and stop it | [Exercises](../exercises/02_agentic_loop.ipynb) |
# | [03 Strict mode](03_strict_mode.ipynb) | Get arguments you can rely on | [Exercises](../exercises/03_strict_mode.ipynb) |
# | [04 Parallel calls](04_parallel_calls.ipynb) | Run several calls at once, safely | [Exercises](../exercises/04_parallel_calls.ipynb) |
# | [05 MCP](05_mcp.ipynb) | Share tools between programs | [Exercises](../exercises/05_mcp.ipynb) |
# | [06 Security attacks](06_security_attacks.ipynb) | Break an agent, then defend it | [Exercises](../exercises/06_security_attacks.ipynb) |
#
# **Building real agents**
#
# | Lesson | You learn to | Needs | Then practise |
# |---|---|---|---|
# | [07 Tool design](07_tool_design.ipynb) | Write tools that a model chooses and uses well | 03 | [Exercises](../exercises/07_tool_design.ipynb) |
# | [08 Structured output](08_structured_output.ipynb) | Get data instead of sentences, and know when not to trust it | 03 | [Exercises](../exercises/08_structured_output.ipynb) |
# | [09 One agent, many providers](09_providers.ipynb) | Run one agent on Anthropic, OpenAI, Google and your own computer | 03 | [Exercises](../exercises/09_providers.ipynb) |
# | [10 Streaming and thinking](10_streaming_and_thinking.ipynb) | Assemble a reply from pieces, and send thinking back | 09 | [Exercises](../exercises/10_streaming_and_thinking.ipynb) |
# | [11 Failures](11_failures.ipynb) | Retry, time out and fall back without charging twice | 02 | [Exercises](../exercises/11_failures.ipynb) |
# | [12 Patterns](12_patterns.ipynb) | Use routers, chains, retrieval (RAG) and sub-agents | 03 | [Exercises](../exercises/12_patterns.ipynb) |
#
# **Production**
#
# | Lesson | You learn to | Needs | Then practise |
# |---|---|---|---|
# | [13 Permissions](13_permissions.ipynb) | Limit who may do what, and keep a record | 04, 06, 11 | [Exercises](../exercises/13_permissions.ipynb) |
# | [14 MCP in depth](14_mcp_in_depth.ipynb) | Use several servers, over HTTP, when one may lie | 03, 05, 06 | [Exercises](../exercises/14_mcp_in_depth.ipynb) |
# | [15 Context and cost](15_context_and_cost.ipynb) | See where tokens go, and spend fewer | 03 | [Exercises](../exercises/15_context_and_cost.ipynb) |
# | [16 Many tools](16_many_tools.ipynb) | Search 500 tools, and run a model's program safely | 12, 13, 15 | [Exercises](../exercises/16_many_tools.ipynb) |
# | [17 Testing and evals](17_testing_and_evals.ipynb) | Test your program, and measure the model | 07, 11 | [Exercises](../exercises/17_testing_and_evals.ipynb) |
# | [18 Capstone](18_capstone.ipynb) | Turn the assistant into a web service with a chat page | 03, 11, 13 | [Exercises](../exercises/18_capstone.ipynb) |
#
# **Practice**
#
# | Lesson | You learn to | Needs | Then practise |
# |---|---|---|---|
# | [19 The bug clinic](19_bug_clinic.ipynb) | Find and repair bugs that developers really hit | 02; each case names its own | [Exercises](../exercises/19_bug_clinic.ipynb) |
# | [20 The arena](20_arena.ipynb) | Break weak agents, and defend them for a score | 13 | [Exercises](../exercises/20_arena.ipynb) |
#
# **Beyond the shop**
#
# | Lesson | You learn to | Needs | Then practise |
# |---|---|---|---|
# | [21 A coding agent](21_coding_agent.ipynb) | Build an agent that finds and fixes a bug | 07, 16 | [Exercises](../exercises/21_coding_agent.ipynb) |
# | [22 Frameworks](22_frameworks.ipynb) | Use Pydantic AI, the OpenAI Agents SDK and LangGraph | 04, 06 | [Exercises](../exercises/22_frameworks.ipynb) |
#
# ## How to work
#
# **Predict before you run.** Lessons stop to ask what you think will happen. Decide, then click
# your choice. A wrong guess is the best way to remember the right one. Try it:

# %% [markdown] tags=["quiz"]
# **In the trace above, who counted the letters?**
#
# - [ ] The model, which is good with words :: The model only chose the tool and its arguments.
#   Look at who `returns` the number.
# - [x] The Python function we wrote :: The program called `count_letter`, and the model was told the result.
# - [ ] The provider's servers :: They never saw the function's code, only its name, its
#   description and its parameters.

# %% [markdown]
# **Expect red boxes.** Lessons make mistakes on purpose, so that you meet each error here first.
#
# **Do the exercises.** Under each one, `check("name")` tries your code and shows your points, what it expected
# and what it got. `hint("name")` gives a hint about that failure, and one more each time you run it. Checks look at what your
# code does, so any correct answer passes. Explained answers are in the `solutions` folder. In a class, your
# instructor decides when you get those.
#
# ## Who is answering?
#
# A **provider** is a company that runs models, such as Anthropic (Claude), OpenAI (GPT) or Google (Gemini). Your program sends
# requests over the internet to the provider's **API**, a service made for programs. The provider's **SDK** is a Python package that
# sends those requests for you.
#
# The cell that counted letters uses Anthropic's official SDK, unchanged. But its requests go to a **mock**: a pretend provider inside this
# notebook. The mock **refuses the requests that the real APIs refuse**, with the same errors. It answers valid requests in one of three
# ways. Each trace says which.
#
# - A **recording** holds what a real model replied to exactly this request. That model is SmolLM3-3B, which anyone can download. It
#   is far smaller than Claude or GPT and makes more mistakes, so you will see typical mistakes early.
# - A **script** is a list of replies that we wrote. Lessons use one to show an exact failure.
# - The **simulator** answers when you change a prompt, since there is no recording of your words. It is a set of rules and not a
#   model, so keep prompts simple. Try it: change "Mississippi" to another word, and run that cell again.
#
# ## Optional: ask a real model yourself
#
# You can skip this section. The lessons and exercises work without it.
#
# **For free, on your computer.** Open a terminal (**File → New → Terminal**) and run `labkit model`. It downloads a small open model (0.7 GB)
# that runs on your own computer. Then, in the first cell of any notebook, change the `labkit.setup(...)` line to
# `labkit.setup("local")`. That model now answers your prompts. It is even smaller than SmolLM3-3B, and its replies will differ from
# those that the lessons describe. `labkit model large` downloads SmolLM3-3B itself (6 GB).
#
# **With a paid account.** The provider gives you an **API key**, which is a password for programs. Put these lines, with your keys,
# in a file named `.env` in your course folder, beside `notebooks`. Then restart the notebook's Python (**Kernel → Restart Kernel**).
#
# ```text
# LABKIT_MODE=live
# ANTHROPIC_API_KEY=...
# OPENAI_API_KEY=...
# ```
#
# The same cells then call real models, which costs money. labkit limits how much a notebook may use, and the first cell shows
# that limit. Without the line `LABKIT_MODE=live`, your keys are not used. Scripted cells and checks always use the mock.
#
# **Next:** [01 A single tool](01_single_tool.ipynb)
#
# ## Your progress
#
# Save your exercise notebooks, then come back and run this cell. In a terminal, `labkit check` does
# the same.

# %%
import labkit

labkit.progress()
