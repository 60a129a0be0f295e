# %% [markdown] tags=["starter"]
# # Exercises 18 · Capstone: a task tracker
#
# These go with [lesson 18](../notebooks/18_capstone.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 18 · Capstone: a task tracker
#
# Worked answers to the [exercises](../exercises/18_capstone.ipynb) of
# [lesson 18](../notebooks/18_capstone.ipynb). Yours may look different and be just as right.

# %% [markdown]
# The shop's staff want an assistant for their to-do lists. You will build it in five parts: login, tools, limits,
# safe repeats, and the agent with approval. Each part is given what it needs, so each stands alone.
#
# Four of them are functions that make a new FastAPI app and return it. This shows all the FastAPI that you need:
#
# ```python
# def example_app():
#     app = FastAPI()
#
#     class Note(BaseModel):  # The request's JSON. If it does not fit, FastAPI answers 422.
#         text: str = Field(max_length=50)
#
#     # For a GET, write @app.get and leave out `body`. The status is 200 unless you say otherwise.
#     @app.post("/notes/{folder}", status_code=201)
#     def add(folder: str, body: Note, x_user: str = Header()):
#         # `folder` is from the path. With the hint `int`, it would arrive as a number.
#         # `x_user` is from the header X-User. A missing header is a 422, unless it has a
#         # default: Header(""). The value of a header that you send must be a string.
#         if folder != "inbox":
#             raise HTTPException(404, "No such folder.", headers={"X-Hint": "Try inbox"})
#         return {"saved": body.text}
#
#     return app
#
#
# from fastapi.testclient import TestClient
#
# TestClient(example_app()).post("/notes/inbox", json={"text": "Hi"}, headers={"X-User": "ada"})
# ```
#
# From exercise 3 on, take the user's name from the header `X-User`. That replaces the login of exercise 1, to keep
# the answers short. A public service must never trust such a header.

# %%
import math
import secrets
import threading

from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel, Field

import labkit
from labkit import Agent, ToolError, check, hint, tool

labkit.setup()

# %% [markdown]
# ## 1. Whose tasks?
#
# *Warm-up, 10 minutes.* `tokens` maps tokens, which have no spaces, to users' names. `tasks` maps ids, which are integers, to dicts such as
# `{"owner": "ada", "title": "Count the mugs", "done": False}`. Return an app with one route, `GET /tasks/{task_id}`.
#
# - The header `Authorization` holds `Bearer`, a space and a token. If it is missing, has another form or holds an unknown
#   token, answer 401, whether or not the task exists.
# - For the user's own task, answer 200 with exactly its `title` and `done`.
# - For a task that does not exist or is someone else's, answer 404. The two replies must be the same.


# %%
def tracker_login_app(tokens, tasks):
    # BEGIN SOLUTION
    app = FastAPI()

    @app.get("/tasks/{task_id}")
    def read(task_id: int, authorization: str = Header("")):
        scheme, _, token = authorization.partition(" ")
        if scheme != "Bearer" or token not in tokens:
            raise HTTPException(401, "Please log in.", headers={"WWW-Authenticate": "Bearer"})
        task = tasks.get(task_id)
        if task is None or task["owner"] != tokens[token]:
            raise HTTPException(404, "There is no such task.")
        return {"title": task["title"], "done": task["done"]}

    return app
    # END SOLUTION


# %%
check("tracker_login_app")

# %% [markdown] tags=["solution"]
# The token is checked before the task is looked up, so a stranger learns nothing. One `raise` serves both kinds of 404,
# so the two replies cannot drift apart. With more routes, move the first three lines into a function and use `Depends`.

# %% [markdown]
# ## 2. The tracker's tools
#
# *Easy, 15 minutes.* `tasks` is as in exercise 1, and may be empty. Return a list of three tools, made with `@tool`, that
# act for `user`. They have exactly these names and parameters:
#
# | Tool | Does | Marked |
# |---|---|---|
# | `list_tasks()` | Returns the user's tasks, in any order, each as a dict with exactly `id`, `title` and `done` | `read_only=True` |
# | `add_task(title: str)` | Adds a task that is not done, under an integer id that is not in use, and returns that id | Neither |
# | `delete_task(task_id: int)` | Removes the task from `tasks` | `destructive=True` |
#
# - `add_task` raises `ToolError` for a title that is empty, only spaces, or longer than 80 characters.
# - `delete_task` raises `ToolError` for a task that is missing or someone else's, in the same words for both.


# %%
def tracker_tools(tasks, user):
    # BEGIN SOLUTION
    def mine():
        return {number: task for number, task in tasks.items() if task["owner"] == user}

    @tool(read_only=True)
    def list_tasks() -> list[dict]:
        """List the user's tasks, with the id of each."""
        return [{"id": n, "title": t["title"], "done": t["done"]} for n, t in mine().items()]

    @tool
    def add_task(title: str) -> int:
        """Add a task to the user's list, and give its id."""
        if not title.strip() or len(title) > 80:
            raise ToolError("Give a title of 1 to 80 characters.")
        number = max(tasks, default=0) + 1
        tasks[number] = {"owner": user, "title": title, "done": False}
        return number

    @tool(destructive=True)
    def delete_task(task_id: int) -> str:
        """Delete one of the user's tasks for good."""
        if task_id not in mine():
            raise ToolError(f"There is no task {task_id}. List the tasks to find its id.")
        del tasks[task_id]
        return "Deleted."

    return [list_tasks, add_task, delete_task]
    # END SOLUTION


# %%
check("tracker_tools")

# %% [markdown] tags=["solution"]
# `user` is in no schema, so a model cannot choose it. `len(tasks) + 1` looks like a new id until something has been
# deleted, and then it overwrites a task. In a real tracker, let the database give out ids, since it also copes with two users
# who add at once.

# %% [markdown]
# ## 3. Limits and failures
#
# *Medium, 20 minutes.* `ask(user, message)` runs an agent and returns its answer. Return an app with the route `POST /chat`,
# which takes `{"message": ...}` and answers `{"answer": ...}`.
#
# - A message has 1 to 500 characters. Otherwise answer 422.
# - A user may cause 3 calls of `ask` in any 60 seconds, counting those that fail. A call stops counting when it is exactly
#   60 seconds old. `clock.now()` gives the time in seconds.
# - Beyond that, answer 429. Its header `Retry-After` holds the whole seconds until a call is allowed, rounded up.
# - A 422 or a 429 does not call `ask`, and does not count.
# - If `ask` raises `TimeoutError`, answer 504; for `ConnectionError`, 503; for anything else, 500. No reply holds the
#   exception's text.
#
# Here, requests come one at a time.


# %%
def tracker_chat_app(ask, clock):
    # BEGIN SOLUTION
    app, started, lock = FastAPI(), {}, threading.Lock()

    class Chat(BaseModel):
        message: str = Field(min_length=1, max_length=500)

    @app.post("/chat")
    def chat(body: Chat, x_user: str = Header()):
        with lock:
            now = clock.now()
            recent = [time for time in started.get(x_user, []) if now - time < 60]
            if len(recent) >= 3:
                wait = str(math.ceil(recent[0] + 60 - now))
                raise HTTPException(429, "Too many requests.", headers={"Retry-After": wait})
            started[x_user] = [*recent, now]
        try:
            return {"answer": ask(x_user, body.message)}
        except TimeoutError:
            raise HTTPException(504, "The assistant took too long.") from None
        except ConnectionError:
            raise HTTPException(503, "The assistant is busy.") from None
        except Exception:
            raise HTTPException(500, "The assistant is out of order.") from None

    return app
    # END SOLUTION


# %%
check("tracker_chat_app")

# %% [markdown] tags=["solution"]
# The slot is taken before `ask` runs, since a failed run costs tokens too. The lock is for a real server, where requests overlap. It covers only the counting. Held during
# `ask`, it would make every user wait for the slowest. This window slides, while the lesson's starts again each minute and
# so allows a double burst across the boundary.

# %% [markdown]
# ## 4. Add it once
#
# *Medium, 20 minutes.* A request to add a task has no offer whose id could serve as a key. So the client makes up a key, sends it
# in the header `Idempotency-Key`, and uses the same one when it tries again.
#
# `create(user, title)` adds a task and returns its id. Return an app with the route `POST /tasks`, which takes `{"title": ...}`
# and answers 201 with `{"id": ...}`.
#
# - With no key, answer 422.
# - The same user, key and title again get the same 201, and `create` is not called. Another user's keys are separate.
# - The same user and key with another title get 422.
# - A repeat that comes while `create` is still running gets 409 at once, and requests with other keys are served
#   as usual. Write the route with a plain `def`: FastAPI then runs each request on a thread of its own.
# - If `create` raises `ConnectionError`, nothing was added. Answer 503, and let the same key be tried again.


# %%
def tracker_add_app(create):
    # BEGIN SOLUTION
    app, attempts, lock = FastAPI(), {}, threading.Lock()

    class NewTask(BaseModel):
        title: str

    @app.post("/tasks", status_code=201)
    def add(body: NewTask, x_user: str = Header(), idempotency_key: str = Header()):
        key, ours = (x_user, idempotency_key), {"title": body.title, "reply": None}
        with lock:
            attempt = attempts.setdefault(key, ours)
        if attempt is ours:
            try:
                ours["reply"] = {"id": create(x_user, body.title)}
            except ConnectionError:
                del attempts[key]
                raise HTTPException(503, "Nothing was added. Try again.") from None
        if attempt["title"] != body.title:
            raise HTTPException(422, "That key was used for another task.")
        if attempt["reply"] is None:
            raise HTTPException(409, "That request is still running.")
        return attempt["reply"]

    return app
    # END SOLUTION


# %%
check("tracker_add_app")

# %% [markdown] tags=["solution"]
# The key is claimed *before* the work starts. Most repeats come because the first request is slow, so a record written
# afterwards misses the very case that it is for. The claim is given up only for the error that promises that nothing happened.
# A real service also lets old keys expire.

# %% [markdown]
# ## 5. The tracker agent
#
# *Stretch, 30 minutes.* `tools_of(user)` gives a user's tools, such as those of exercise 2, and `model` is ready for
# `Agent(model, tools, max_steps=4)`. Each message starts a new conversation. Return an app with two routes.
#
# `POST /chat` takes `{"message": ...}` and runs the agent. `POST /approvals/{approval_id}` takes `{"approve": true}` or `false`.
# For `true`, it calls `agent.resume(run, approve=shown)`, where `shown` is the calls that were shown with this id. For `false`, it passes `approve=[]`.
# Both routes answer according to `run.stop`:
#
# | `run.stop` | Status | Body |
# |---|---|---|
# | `"done"` | 200 | `{"answer": run.answer}` |
# | `"approval"` | 200 | `{"approval": a new id, "calls": [{"tool": call.name, "arguments": call.parsed()}, ...]}` for `run.pending` |
# | Anything else | 502 | |
#
# - An id is a string that fits in a URL, such as `secrets.token_hex()`. A user may have several approvals open.
# - An id that is unknown or another user's gets 404, and stays open for its owner.
# - A resumed run may pause again. That needs a new id, and a new yes.
# - Once an id has been answered with a 200, it gives that same reply for ever, to a yes or a no, and runs nothing.
# - If the model raises during `/chat`, answer 503.
# - `resume` runs the approved calls first, so it must never look like a failure. If it raises, or the table says 502, answer
#   200 with `{"answer": None}` instead.
#
# Here, requests come one at a time.


# %%
def tracker_agent_app(model, tools_of):
    # BEGIN SOLUTION
    app, paused, replies = FastAPI(), {}, {}

    class Chat(BaseModel):
        message: str

    class Decision(BaseModel):
        approve: bool

    def reply_for(user, agent, run):
        if run.stop == "done":
            return {"answer": run.answer}
        if run.stop != "approval":
            raise HTTPException(502, "The assistant could not finish.")
        approval_id = secrets.token_hex()
        paused[user, approval_id] = agent, run, run.pending
        calls = [{"tool": call.name, "arguments": call.parsed()} for call in run.pending]
        return {"approval": approval_id, "calls": calls}

    @app.post("/chat")
    def chat(body: Chat, x_user: str = Header()):
        agent = Agent(model, tools_of(x_user), max_steps=4)
        try:
            run = agent.run(body.message)
        except Exception:
            raise HTTPException(503, "The assistant is busy.") from None
        return reply_for(x_user, agent, run)

    @app.post("/approvals/{approval_id}")
    def decide(approval_id: str, body: Decision, x_user: str = Header()):
        key = (x_user, approval_id)
        if key in paused:
            agent, run, shown = paused.pop(key)
            try:
                agent.resume(run, approve=shown if body.approve else [])
                replies[key] = reply_for(x_user, agent, run)
            except Exception:  # The model's own error, or the 502 of `reply_for`.
                replies[key] = {"answer": None}
        if key not in replies:
            raise HTTPException(404, "There is no such approval.")
        return replies[key]

    return app
    # END SOLUTION


# %%
check("tracker_agent_app")

# %% [markdown] tags=["solution"]
# The user is a part of every key, so there is no owner check to forget. `pop` spends an approval before anything runs. That
# matters most when the run pauses again: were the old id still open, a double click would approve a call that nobody had seen.

# %% [markdown]
# ## Put it together
#
# This part has no check. Give exercise 5 your tools from exercise 2 and `Messages(anthropic_client())`. Replace `X-User` with
# your login, and add your limits. Serve it with `running`, as the lesson did, and go through the production checklist. Which
# rows can you not tick yet?
#
# **Next:** [19 The bug clinic](../notebooks/19_bug_clinic.ipynb)
