# %% [markdown] tags=["starter"]
# # Exercises 22 · Frameworks
#
# These go with [lesson 22](../notebooks/22_frameworks.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.
#
# You will build small versions of what the frameworks do. None of them needs to be installed.

# %% [markdown] tags=["solution"]
# # Solutions 22 · Frameworks
#
# Worked answers to the [exercises](../exercises/22_frameworks.ipynb) of
# [lesson 22](../notebooks/22_frameworks.ipynb). Yours may look different and be just as right.

# %%
import functools
import inspect

import labkit
from labkit import ToolError, check, hint

labkit.setup()

# %% [markdown]
# ## 1. What did it send?
#
# *Warm-up, 10 minutes.* `request` is a request to OpenAI, as in `mock.requests[0]`. It may have a list of `tools`, in either of two forms:
#
# ```python
# {"type": "function", "name": "find", "strict": True, "parameters": {...}}               # Responses
# {"type": "function", "function": {"name": "find", "strict": True, "parameters": {...}}}  # Chat Completions
# ```
#
# Return a dict from each function's name to `{"strict": ..., "optional": [...]}`.
#
# - `strict` is the value that was sent, or `None` if there was none. (`None` and `False` are not the same to OpenAI.)
# - `optional` is a sorted list of the names under `properties` that are not in `required`. Any of `parameters`, `properties` and `required` may be missing.
# - Skip tools whose `type` is not `"function"`.


# %%
def tools_sent(request):
    # BEGIN SOLUTION
    found = {}
    for one in request.get("tools", []):
        if one["type"] == "function":
            function = one.get("function", one)
            schema = function.get("parameters", {})
            optional = set(schema.get("properties", {})) - set(schema.get("required", []))
            found[function["name"]] = {
                "strict": function.get("strict"),
                "optional": sorted(optional),
            }
    return found
    # END SOLUTION


# %%
check("tools_sent")

# %% [markdown] tags=["solution"]
# Put this in a test, beside the dict that you expect. It then fails on the day when an update of the framework changes what your model is told.

# %% [markdown]
# ## 2. The same errors in every framework
#
# *Easy, 15 minutes.* Frameworks differ in what they do when a tool raises. So let your tools return their errors as text. Return a **wrapper**: a new function that is used in place of `function`.
#
# - It calls `function` once, with all its own arguments, and returns the value. `def wrapper(*args, **kwargs)` collects any arguments, and `function(*args, **kwargs)` passes them on.
# - If `function` raises a `ToolError`, it returns `"Error: "` followed by the message.
# - For any other `Exception`, it returns exactly `"Error: the tool failed."`.
# - One rule comes before those two: an exception of a class in the tuple `let_through`, or of a subclass, is raised as usual. (LangGraph's `interrupt` works by raising one.)
# - A framework must still see the name, the docstring and the parameters of `function`. Put `@functools.wraps(function)` above the wrapper to copy those.
# - If `function` is async, which `inspect.iscoroutinefunction` tells you, the wrapper is async too, and the same rules hold.


# %%
def with_safe_errors(function, let_through):
    # BEGIN SOLUTION
    def told(error):
        if isinstance(error, let_through):
            raise error
        return f"Error: {error}" if isinstance(error, ToolError) else "Error: the tool failed."

    @functools.wraps(function)
    def plain(*args, **kwargs):
        try:
            return function(*args, **kwargs)
        except Exception as error:
            return told(error)

    @functools.wraps(function)
    async def awaited(*args, **kwargs):
        try:
            return await function(*args, **kwargs)
        except Exception as error:
            return told(error)

    return awaited if inspect.iscoroutinefunction(function) else plain
    # END SOLUTION


# %%
check("with_safe_errors")

# %% [markdown] tags=["solution"]
# An async function raises when it is awaited, and not when it is called, so a plain wrapper would catch nothing. Without `let_through`, this helper would turn a request for approval into an error.

# %% [markdown]
# ## 3. A graph in ten lines
#
# *Medium, 15 minutes.* `nodes` maps names to functions. Each gets the state, a dict, and returns a dict of updates. Start at the node `start`, and return the final state.
#
# - After a node has run, apply its updates. The items of a list under the key `"messages"` are added to the end of the state's list. Any other key gets the new value.
# - Then look in `edges` under the node's name. You find the name of the next node, or a function that takes the updated state and returns that name.
# - The name `"END"` ends the run.
# - At most `limit` nodes may run. If one more would have to, raise `RuntimeError` instead of running it.
# - `state` always has a list under `"messages"`. Do not change the caller's dict, or that list.


# %%
def run_graph(nodes, edges, start, state, limit):
    # BEGIN SOLUTION
    name = start
    for _ in range(limit):
        updates = nodes[name](state)
        messages = state["messages"] + updates.get("messages", [])
        state = state | updates | {"messages": messages}
        name = edges[name](state) if callable(edges[name]) else edges[name]
        if name == "END":
            return state
    raise RuntimeError(f"The graph did not end within {limit} steps.")
    # END SOLUTION


# %%
check("run_graph")

# %% [markdown] tags=["solution"]
# Each step makes a new state and leaves the old one whole. That is what lets a checkpointer save a run after any node, and go on from there.

# %% [markdown]
# ## 4. Handoffs
#
# *Medium, 20 minutes.* `agents` maps each agent's name to a dict with `instructions`, `tools` (a dict from names to functions without arguments) and `handoffs`
# (a list of other agents' names). Start with the agent `first`, and the history `[question]`.
#
# `ask(instructions, tool_names, history)` is the model. Give it the current agent's instructions, and a list of that agent's tool names followed by `transfer_to_NAME` for
# each of its handoffs. It returns `{"text": ...}` or `{"call": a name}`.
#
# | It returns | You |
# |---|---|
# | Text | Return the pair `(the current agent's name, the text)` |
# | A call to one of this agent's tools | Run it, and append `(the call's name, its value)` to the history |
# | A call to one of this agent's handoffs | Append `(the call's name, "ok")`, and go on as that agent, with the same history |
# | Any other call | Append `(the call's name, "unknown tool")`, and go on as the same agent |
#
# Call `ask` at most `max_turns` times, for all agents together. If there is no text by then, return `None`.


# %%
def run_handoffs(agents, first, question, ask, max_turns):
    # BEGIN SOLUTION
    name, history = first, [question]
    for _ in range(max_turns):
        agent = agents[name]
        transfers = {f"transfer_to_{other}": other for other in agent["handoffs"]}
        turn = ask(agent["instructions"], [*agent["tools"], *transfers], history)
        if "text" in turn:
            return name, turn["text"]
        called = turn["call"]
        if called in agent["tools"]:
            history.append((called, agent["tools"][called]()))
        elif called in transfers:
            history.append((called, "ok"))
            name = transfers[called]
        else:
            history.append((called, "unknown tool"))
    return None
    # END SOLUTION


# %%
check("run_handoffs")

# %% [markdown] tags=["solution"]
# The handoffs are an allow-list, like the tools. If you only cut `transfer_to_` off the name, a model could reach any agent by guessing. And two agents can hand a customer back and forth for ever, so they share one limit.

# %% [markdown]
# ## 5. How `interrupt` works
#
# *Stretch, 20 minutes.* A paused function cannot be saved, so LangGraph runs it again from the top, and gives it the answers so far. Write a function that does the same.
#
# Call `node(interrupt)` once, with an `interrupt(question)` function of your own. `answers` lists what the person has said so far.
#
# - The first call of `interrupt` returns `answers[0]`, the second `answers[1]`, and so on. An answer may be any value, even `None` or `False`.
# - When there is no answer left, the node must stop at that very call. Return `{"waiting": question}`.
# - If the node finishes, return `{"done": its value}`.
# - The node must stop even if it has `try: ... except Exception:` around its call of `interrupt`. (That does not catch a class like `class Pause(BaseException)`.)
# - Let the node's own exceptions through, and leave `answers` as it is.


# %%
def run_node(node, answers):
    # BEGIN SOLUTION
    class Pause(BaseException):
        pass

    left = list(answers)

    def interrupt(question):
        if not left:
            raise Pause(question)
        return left.pop(0)

    try:
        return {"done": node(interrupt)}
    except Pause as pause:
        return {"waiting": pause.args[0]}
    # END SOLUTION


# %%
check("run_node")

# %% [markdown] tags=["solution"]
# Answers are matched by position, so a node must ask the same questions in the same order each time. And every line above an `interrupt` runs once more for each answer, which is why the lesson's email went out twice.
#
# LangGraph's own pause is an ordinary `Exception`. So in a real node, never put `interrupt` inside `try: ... except Exception:`.

# %% [markdown]
# That is the end of the course. [Back to the map](../notebooks/00_start_here.ipynb)
