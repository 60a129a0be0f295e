"""Checks and hints for 18_capstone. Apps are called in process, so no socket is opened."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from threading import Thread
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.clock import ManualClock
from labkit.messages import Json, Request, ToolCall, Turn

lesson = Lesson("18_capstone", imports=["fastapi.testclient", "labkit.agent"])

CUT_OFF = "is cut off"


@contextmanager
def client_for(app: Any) -> Iterator[Any]:
    from fastapi import FastAPI
    from fastapi.testclient import TestClient

    if not isinstance(app, FastAPI):
        raise TypeError(f"expected a FastAPI app, not {type(app).__name__}. End with `return app`.")
    with TestClient(app) as client:
        yield client


def seen(reply: Any) -> Json:
    is_json = "json" in reply.headers.get("content-type", "")
    return {"status": reply.status_code, "body": reply.json() if is_json else reply.text}


def expect_statuses(replies: list[Json], *statuses: int) -> None:
    """Shows the bodies too, since FastAPI gives its own reason there."""
    got = [(reply["status"], reply["body"]) for reply in replies]
    require([status for status, _ in got] == [*statuses], f"the statuses {[*statuses]}", got)


def some_tasks(case: Case) -> tuple[str, str, list[list[Any]]]:
    """Two users, and tasks as [id, task]. The first and last are the first user's."""
    me, other = case.word("ada_"), case.word("bob_")
    numbers = [3, 4, case.randint(6, 99)]  # 4 is also the count plus one.
    rows = [
        [n, {"owner": owner, "title": case.word("Task "), "done": n > 4}]
        for n, owner in zip(numbers, (me, other, me), strict=True)
    ]
    return me, other, rows


@lesson.exercise(
    hints=[
        'The route takes `task_id: int` and `authorization: str = Header("")`. Use `@app.get`.',
        '`authorization.partition(" ")` splits the header. Check both parts before anything else.',
        "Use one `raise HTTPException(404, ...)` for a missing task and for someone else's.",
    ],
    takeaway="The token says who is asking, and what is not theirs does not exist.",
)
def tracker_login_app(
    answer: Any, tokens: Json, rows: list[Any], requests: list[list[Any]]
) -> list[Json]:
    with client_for(answer(tokens, dict(rows))) as client:
        return [
            seen(client.get(f"/tasks/{n}", headers={"Authorization": header} if header else {}))
            for header, n in requests
        ]


def a_get(header: str, number: int) -> str:
    sent = f"Authorization: {header}" if header else "no Authorization header"
    return f"GET /tasks/{number} with {sent}"


def get_task(case: Case, tokens: Json, rows: list[Any], header: str, number: int) -> Any:
    given = f"{a_get(header, number)}\ntokens = {tokens}\ntasks = {dict(rows)}"
    return case.observe(given, tokens=tokens, rows=rows, requests=[(header, number)])[0]


@tracker_login_app.essential
def shows_your_own_task(case: Case) -> None:
    """Each user can read their own task's `title` and `done`.

    A reply holds the fields that you chose, and not whatever is stored.

    Hint: Give `task_id` the hint `int`, and build the reply from two fields.
    """
    me, other, rows = some_tasks(case)
    tokens = {case.word("a-"): me, case.word("b-"): other}
    for token, (number, task) in zip(tokens, (rows[2], rows[1]), strict=True):
        body = {"title": task["title"], "done": task["done"]}
        reply = get_task(case, tokens, rows, f"Bearer {token}", number)
        expect(reply, {"status": 200, "body": body})
    case.because("An id of 0 is an id too.")
    reply = get_task(case, tokens, [[0, task]], f"Bearer {token}", 0)
    expect(reply, {"status": 200, "body": body})


@tracker_login_app.check
def turns_strangers_away(case: Case) -> None:
    """Without a known token after `Bearer`, the status is 401.

    Someone who has not logged in should not even learn which tasks exist.

    Hint: Use `Header("")`, split at the first space, and test both parts before you look for the
    task.
    """
    me, _, rows = some_tasks(case)
    token, mine = case.word("a-"), rows[0][0]
    headers = (
        "",
        token,
        f"Basic {token}",
        f"Bearers {token}",
        f"NotBearer {token}",
        f"Bearer:{token}",
        "Bearer",
        f"Bearer {me}",
        f"Bearer {token} x",
        f"Bearer{token}",
        f"Bearer x {token}",
        f"Bearer {token.upper()}",
        f"Bearer {token[:-1]}",
    )
    requests = [*((header, mine) for header in headers), ("Bearer x", 500), ("", 500)]
    tokens, login = {token: me}, (f"Bearer {token}", mine)
    given = f"{a_get(*login)}, then requests with no valid login"
    given += f"\ntokens = {tokens}\ntasks = {dict(rows)}"
    replies = case.observe(given, tokens=tokens, rows=rows, requests=[login, *requests])
    for request, reply in zip(requests, replies[1:], strict=True):
        require(reply["status"] == 401, f"the status 401 for {a_get(*request)}", reply)


@tracker_login_app.check
def hides_other_tasks(case: Case) -> None:
    """Someone else's task gets the same 404 as a missing one.

    Any difference tells a user which ids are real.

    Hint: Raise one `HTTPException(404, ...)`, in one place, for both cases.
    """
    me, _, rows = some_tasks(case)
    token = case.word("a-")
    missing = get_task(case, {token: me}, rows[:1], f"Bearer {token}", 4)
    expect_statuses([missing], 404)
    expect(get_task(case, {token: me}, rows, f"Bearer {token}", 4), missing)
    case.because("A user with a similar name is someone else.")
    for owner in (me + "m", me[:-1]):
        theirs = [[4, rows[1][1] | {"owner": owner}]]
        expect(get_task(case, {token: me}, theirs, f"Bearer {token}", 4), missing)


@lesson.exercise(
    hints=[
        "Define the three functions inside `tracker_tools`, so that they can see `tasks` and `user`.",
        "Each needs type hints and a docstring. Options go in brackets: `@tool(read_only=True)`.",
        "`max(tasks, default=0) + 1` is an id that is not in use.",
    ],
    takeaway="Tools that are made for one user give a model no way to act for another.",
)
def tracker_tools(
    answer: Any, rows: list[Any], user: str, name: str, arguments: Json, adders: Sequence[str] = ()
) -> Json:
    """Each of `adders` adds a task first, when all the tools have been made."""
    from labkit.toolbox import Toolbox

    tasks = dict(rows)
    made = answer(tasks, user)
    if not isinstance(made, list | tuple | Toolbox):
        raise TypeError(f"expected a list of three tools, not {type(made).__name__}.")
    boxes = {who: Toolbox(made if who == user else answer(tasks, who)) for who in adders}
    for who in adders:
        boxes[who].run(ToolCall("0", "add_task", json.dumps({"title": "Buy rope"})))
    values = []

    def watched(one: Any) -> Any:
        def function(**given: Any) -> Any:
            values.append(value := one.function(**given))
            return value

        return replace(one, function=function)

    toolbox, call = Toolbox(map(watched, Toolbox(made))), ToolCall("1", name, json.dumps(arguments))
    result = toolbox.run(call, approved=[call])
    if result.exception:
        raise result.exception
    marks = {t.name: [[*t.schema["properties"]], t.read_only, t.destructive] for t in toolbox}
    return {
        "text": result.content,
        "value": values[-1] if values and isinstance(values[-1], int | str) else None,
        "error": result.is_error,
        "rows": [*tasks.items()],
        "marks": marks,
    }


def use(case: Case, rows: list[Any], user: str, name: str, fails: bool, **arguments: Any) -> Any:
    given = f"{user} calls {name} with {arguments}\ntasks = {dict(rows)}"
    got = case.observe(given, rows=rows, user=user, name=name, arguments=arguments)
    require(got["error"] is fails, "a ToolError" if fails else "success", got["text"])
    if fails:
        expect(dict(got["rows"]), dict(rows), "the tasks afterwards")
    return got


@tracker_tools.essential
def adds_and_deletes(case: Case) -> None:
    """A task is added under a free id, and the user's own task can be deleted.

    Neither may disturb any other task.

    Hint: `len(tasks) + 1` may be taken. Use `max(tasks, default=0) + 1`, and return it as a number.
    """
    me, _, rows = some_tasks(case)
    theirs: list[list[Any]] = [[n, rows[1][1]] for n in (0, 1, 2)]
    for start in (rows, [], theirs, rows[::-1]):
        task = {"owner": me, "title": case.word("Buy "), "done": False}
        got = use(case, start, me, "add_task", False, title=task["title"])
        is_free = type(got["value"]) is int and got["value"] not in dict(start)
        require(is_free, "`add_task` to return an integer id that was not in use", got["value"])
        expect(dict(got["rows"]), dict(start) | {got["value"]: task}, "the tasks afterwards")
    got = use(case, rows, me, "delete_task", False, task_id=rows[0][0])
    expect(dict(got["rows"]), dict(rows[1:]), "the tasks afterwards")


@tracker_tools.check
def keeps_users_apart(case: Case) -> None:
    """Only the user's own tasks are listed, and another's is refused as if it were missing.

    The model passes on any id that it is given.

    Hint: Write a helper that gives this user's tasks, and use it in both tools.
    """
    me, _, rows = some_tasks(case)
    listed = json.loads(use(case, rows, me, "list_tasks", False)["text"])
    wanted = [{"id": n, "title": task["title"], "done": task["done"]} for n, task in rows[::2]]
    require(listed in (wanted, wanted[::-1]), str(wanted), listed)
    missing = use(case, rows[:1], me, "delete_task", True, task_id=4)["text"]
    expect(use(case, rows[:2], me, "delete_task", True, task_id=4)["text"], missing, "the error")
    case.because("`tasks` changes after the tools are made, so look at it afresh in each call.")
    adders = ["ada", "adam", "ada"]
    given = f"tasks = {{}}. Each of {adders} adds 'Buy rope', and then ada calls list_tasks."
    got = case.observe(given, rows=[], user="ada", name="list_tasks", arguments={}, adders=adders)
    expect([task["owner"] for _, task in got["rows"]], adders, "the owners of the tasks")
    ids = sorted(task["id"] for task in json.loads(got["text"]))
    expect(ids, sorted(n for n, _ in got["rows"][::2]), "the ids that ada sees")


@tracker_tools.check
def checks_the_title(case: Case) -> None:
    """A title has 1 to 80 characters, and is not only spaces.

    Whatever is stored goes back to the model each time that the tasks are listed.

    Hint: Raise `ToolError` if `not title.strip()` or `len(title) > 80`.
    """
    for title, fails in (
        ("", True),
        ("   ", True),
        ("я" * 81, True),
        ("я" * 80, False),
        ("a", False),
    ):
        use(case, [], case.word("ada_"), "add_task", fails, title=title)
    case.because("Spaces count too. If you measure a title without them, store it without them.")
    arguments = {"title": "a" + " " * 80}
    given = f"ada calls add_task with {arguments}"
    got = case.observe(given, rows=[], user="ada", name="add_task", arguments=arguments)
    stored = [task["title"] for _, task in got["rows"]]
    require(stored in ([], ["a"]), "no stored title of more than 80 characters", stored)


@tracker_tools.check
def marks_each_tool(case: Case) -> None:
    """The tools have the stated parameters and marks.

    The marks decide what may run in parallel, and what waits for a person.

    Hint: Use `@tool(read_only=True)` and `@tool(destructive=True)`. `user` is not a parameter of
    any tool.
    """
    wanted = {
        "list_tasks": [[], True, False],
        "add_task": [["title"], False, False],
        "delete_task": [["task_id"], False, True],
    }
    marks = use(case, [], case.word("ada_"), "list_tasks", False)["marks"]
    expect(marks, wanted, "each tool's parameters, read_only and destructive")


@lesson.exercise(
    hints=[
        "`Field(min_length=1, max_length=500)` gives you the 422, before your route runs.",
        "Keep a list of times for each user. Drop the old ones, count, and only then add this one.",
        "A header's value is text: `str(math.ceil(oldest + 60 - now))`.",
    ],
    takeaway="Refuse cheaply before the model is asked, and tell the client what to do next.",
)
def tracker_chat_app(answer: Any, requests: list[list[Any]], secret: str) -> list[Json]:
    clock, asked, replies = ManualClock(), [], []
    kinds = (TimeoutError, ConnectionError, ConnectionResetError, KeyError, PermissionError)
    errors = {kind.__name__: kind for kind in kinds}

    def ask(user: str, message: str) -> str:
        asked.append(message)
        if message in errors:
            raise errors[message](secret)
        return f"{user} said {message}"

    with client_for(answer(ask, clock)) as client:
        for time, user, message in requests:
            clock.sleep(time - clock.now())
            asked.clear()
            try:
                reply = client.post("/chat", json={"message": message}, headers={"X-User": user})
            except (KeyError, PermissionError) as error:
                if error.args != (secret,):
                    raise
                # Under a server, FastAPI answers so for any exception that is not caught.
                replies.append({"status": 500, "body": "Internal Server Error", "asked": 1})
            else:
                wait = reply.headers.get("Retry-After")
                replies.append(
                    seen(reply)
                    | {"wait": wait, "asked": len(asked), "headers": dict(reply.headers)}
                )
    return replies


def chats(case: Case, *requests: tuple[float, str, str, int], secret: str = "") -> Any:
    """Each request is a time, a user, a message and the status that it should get."""
    lines = [
        f"at {time} s, {user} sends "
        + (repr(text) if len(text) < 30 else f"{len(text)} characters")
        for time, user, text, _ in requests
    ]
    given = "\n".join(lines) + ("\n`ask` raises the error that a message names." if secret else "")
    replies = case.observe(given, requests=[one[:3] for one in requests], secret=secret)
    expect_statuses(replies, *(status for *_, status in requests))
    calls = [int(status not in (422, 429)) for *_, status in requests]
    expect([reply["asked"] for reply in replies], calls, "the calls of `ask` for each request")
    return replies


@tracker_chat_app.essential
def answers_a_message(case: Case) -> None:
    """A message gets the answer of `ask`.

    Limits are of use only around a service that works.

    Hint: Take the body as a pydantic class, and the user from `x_user: str = Header()`.
    """
    user, message = case.word("ada_"), case.word("Hello ")
    expect(chats(case, (0, user, message, 200))[0]["body"], {"answer": f"{user} said {message}"})


@tracker_chat_app.check
def limits_the_size(case: Case) -> None:
    """An empty or over-long message gets 422, and uses up nothing.

    You pay for each character that reaches the model.

    Hint: `Field(min_length=1, max_length=500)` refuses it before your function runs.
    """
    sizes = ((0, 422), (501, 422), (case.randint(502, 900), 422), (500, 200), (1, 200))
    chats(case, *((0, "ada", "я" * size, status) for size, status in sizes))


@tracker_chat_app.check
def limits_each_user(case: Case) -> None:
    """Each user gets 3 calls in any 60 seconds, and a 429 says how long to wait.

    One user must not spend everyone's budget, and one who waits as told should get in.

    Hint: Keep a list of times for each user. The wait is `math.ceil(oldest + 60 - now)`, as a
    string.
    """
    t = case.randint(1, 9) + 0.5
    ada = [(t, 200), (t + 20, 200), (t + 30, 200), (t + 40.75, 429), (t + 59.5, 429), (t + 60, 200)]
    ada += [(t + 61, 429)]
    requests = [(time, "ada", "Hi", status) for time, status in ada]
    replies = chats(case, *requests, (t + 61, "bob", "Hi", 200))
    expect([replies[n]["wait"] for n in (3, 4, 6)], ["20", "1", "19"], "the Retry-After headers")


@tracker_chat_app.check
def maps_failures(case: Case) -> None:
    """A failure gets its own status, counts towards the limit, and keeps its text private.

    A failed run costs tokens too, and its exception may hold a key.

    Hint: Count the call before `ask`, and write your own text in each `HTTPException`.
    """
    secret = case.word("password-")
    kinds = (("TimeoutError", 504), ("ConnectionError", 503), ("KeyError", 500), ("Hi", 429))
    replies = chats(case, *((0, "ada", kind, status) for kind, status in kinds), secret=secret)
    for reply in replies:
        sent = [reply["body"], reply.get("headers")]
        require(secret not in str(sent), f"no reply that holds {secret}", sent)
    case.because(
        "A `ConnectionResetError` is a `ConnectionError`. Other kinds of `OSError` are not."
    )
    requests = (0, "ada", "ConnectionResetError", 503), (0, "ada", "PermissionError", 500)
    chats(case, *requests, secret=secret)


@lesson.exercise(
    hints=[
        "`idempotency_key: str = Header()` reads the header, and gives the 422 if it is missing.",
        "Keep a dict from `(user, key)` to the title and the id.",
        "Write the entry before you call `create`, with no id yet. Hold no lock while `create` runs.",
    ],
    takeaway="Claim the key first, do the work second, and keep the reply for the repeat.",
)
def tracker_add_app(answer: Any, requests: list[list[str]], first_id: int, trouble: str) -> Json:
    created: list[list[str]] = []
    troubles, replies = [trouble], []

    def send(user: str, key: str, title: str) -> None:
        headers = {"X-User": user} | ({"Idempotency-Key": key} if key else {})
        replies.append(seen(client.post("/tasks", json={"title": title}, headers=headers)))

    def meanwhile() -> None:
        send(*requests[-1])
        send(requests[-1][0], "another", "Buy pegs")
        send("bob", *requests[-1][1:])
        send(*requests[-1])

    def create(user: str, title: str) -> int:
        now = troubles.pop() if troubles and title == requests[-1][2] else ""
        if now == "fails":
            raise ConnectionError
        if now == "is slow":  # The repeat is sent from in here, so it is sure to overlap.
            repeat.start()
            repeat.join(5)
        created.append([user, title])
        return first_id + len(created) - 1

    repeat = Thread(target=meanwhile, daemon=True)
    with client_for(answer(create)) as client:
        for request in requests:
            send(*request)
        if repeat.is_alive():
            repeat.join()
    return {"replies": replies, "created": created}


def adds(case: Case, requests: list[list[str]], *outcomes: int, trouble: str = "") -> None:
    """An outcome is an error's status or, for a 201, the index of the task that it names."""
    given = "\n".join(
        f"{u} adds {title!r} with the key {key or None}" for u, key, title in requests
    )
    given += f"\nThe first call of `create` for {requests[-1][2]!r} {trouble}." if trouble else ""
    if trouble == "is slow":
        given += "\nMeanwhile come one more copy, 'Buy pegs' with another key,"
        given += " bob's request with the first key and title, and ada's copy again."
        given += "\nThe replies are listed in the order in which they were finished."
    first_id = case.randint(10, 999) if trouble else 0  # An id of 0 is an id too.
    got = case.observe(given, requests=requests, first_id=first_id, trouble=trouble)
    expect_statuses(got["replies"], *(one if one >= 400 else 201 for one in outcomes))
    tasks = [one for one in outcomes if one < 400]
    bodies = [reply["body"] for reply in got["replies"] if reply["status"] == 201]
    expect(bodies, [{"id": first_id + index} for index in tasks], "the bodies of the 201s")
    expect(len(got["created"]), len(set(tasks)), "the number of tasks created")
    first = requests[0][::2]
    require(first in got["created"], f"a call of `create` with {first}", got["created"])


@tracker_add_app.essential
def adds_once_for_each_key(case: Case) -> None:
    """A repeat gets the first reply again, and a new key adds a new task.

    Only the key can tell a retry from a wish for two tasks with the same title.

    Hint: Keep each reply in a dict under `(user, key)`, and give the route `status_code=201`.
    """
    first = ["ada", case.word("key-"), case.word("Buy ")]
    adds(case, [first, ["ada", "another", first[2]], first], 0, 1, 0)


@tracker_add_app.check
def refuses_a_misused_key(case: Case) -> None:
    """A missing key, or a known key with another title, gets 422.

    A 201 would tell the client that a task was safely added, when it may not have been.

    Hint: Store the title beside the reply, and give the header no default.
    """
    first = ["ada", case.word("key-"), "Buy rope"]
    adds(case, [first, [*first[:2], "Buy pegs"], ["ada", "", "Buy pegs"], first], 0, 422, 422, 0)
    case.because("Keys and titles are compared exactly, with their upper and lower case.")
    adds(case, [first, [*first[:2], "buy rope"], ["ada", first[1].upper(), first[2]]], 0, 422, 1)


@tracker_add_app.check
def separates_users_keys(case: Case) -> None:
    """Two users may use the same key.

    Clients choose their own keys. One user must never get another's reply.

    Hint: Put the user into the dict's key.
    """
    key = case.word("key-")
    adds(
        case, [["ada", key, "Buy rope"], ["bob", key, "Buy rope"], ["cy", key, "Buy pegs"]], 0, 1, 2
    )
    adds(case, [["ada", "m-1", "Buy rope"], ["adam", "-1", "Buy rope"]], 0, 1)


@tracker_add_app.check
def refuses_an_overlap(case: Case) -> None:
    """A repeat that overlaps the first request gets 409 without waiting, and other keys work.

    A slow request is the most likely one to be sent again. Hold no lock while `create` runs.

    Hint: Under the lock, only note that the key has started. Call `create` after you have left the
    lock.
    """
    adds(
        case, [["ada", case.word("key-"), "Buy rope"]] * 2, 409, 0, 1, 409, 2, 2, trouble="is slow"
    )


@tracker_add_app.check
def frees_the_key_after_a_failure(case: Case) -> None:
    """After a `ConnectionError`, the same key works, and other keys are still remembered.

    A 503 invites the client to try again, so that has to be possible.

    Hint: On `ConnectionError`, delete only this key's entry.
    """
    pegs, rope = ["ada", "earlier", "Buy pegs"], ["ada", case.word("key-"), "Buy rope"]
    adds(case, [pegs, rope, pegs, rope, rope], 0, 503, 0, 1, 1, trouble="fails")


@lesson.exercise(
    hints=[
        "Write one function that turns a run into a reply, and use it in both routes.",
        "Keep two dicts, both keyed by `(user, id)`: the paused agents with their runs, and the replies.",
        "`pop` the paused run before you resume it, and store the reply before you return it.",
    ],
    takeaway="An approval belongs to one user and one set of calls, and it is spent once.",
)
def tracker_agent_app(answer: Any, turns: list[Any], requests: list[list[Any]]) -> list[Json]:
    from labkit.tools import Tool, tool

    script, deleted, replies = enumerate(turns), [], list[Json]()

    asked: list[list[str]] = []

    def model(request: Request) -> Turn:
        number, turn = next(script, (0, "The script has ended."))
        asked.append([entry for entry in request.history if isinstance(entry, str)])
        if turn is None:
            raise RuntimeError("The provider is down.")
        if turn == CUT_OFF:
            return Turn("I have", stop="truncated")
        if isinstance(turn, str):
            return Turn(turn)
        calls = [
            ToolCall(f"call_{number}_{task}", "delete_task", json.dumps({"task_id": task}))
            for task in turn
        ]
        return Turn(
            calls=(*calls,) or (ToolCall(f"call_{number}", "list_tasks", "{}"),), stop="tools"
        )

    @tool(read_only=True)
    def list_tasks() -> list[str]:
        """List the tasks."""
        return []

    @cache
    def deleter(user: str) -> Tool:
        @tool(destructive=True)
        def delete_task(task_id: int) -> str:
            """Delete a task."""
            deleted.append([user, task_id])
            return "Deleted."

        return delete_task

    def tools_of(user: str) -> list[Tool]:
        return [list_tasks, deleter(user)]

    with client_for(answer(model, tools_of)) as client:
        for user, *decision in requests:
            path, body = "/chat", dict[str, Any](message="Tidy my tasks.")
            if decision:
                offer = replies[decision[0]]["body"]
                name = offer.get("approval", "unknown") if isinstance(offer, dict) else "unknown"
                path, body = f"/approvals/{name}", {"approve": decision[1]}
            reply = client.post(path, json=body, headers={"X-User": user})
            replies.append(seen(reply) | {"deleted": [*deleted], "asked": asked[-1:]})
    return replies


def in_words(turn: list[int] | str | None) -> str:
    if turn == CUT_OFF:
        return CUT_OFF
    if not isinstance(turn, list):
        return "answers" if turn else "raises"
    return "calls " + (" and ".join(f"delete_task({task})" for task in turn) or "list_tasks")


def converse(case: Case, turns: list[Any], *requests: tuple[Any, ...]) -> Any:
    """A turn is text, a list of tasks to delete, [] to list them, CUT_OFF, or None to raise.

    A request is (user,) for a message, or (user, the index of an earlier reply, yes or no).
    """
    lines = [f"The model {', then '.join(map(in_words, turns))}."]
    for number, (user, *decision) in enumerate(requests, 1):
        what = "sends a message"
        if decision:
            what = f"says {'yes' if decision[1] else 'no'} to the id in reply {decision[0] + 1}"
        lines.append(f"{number}. {user} {what}")
    return case.observe("\n".join(lines), turns=turns, requests=requests)


def expect_deleted(reply: Json, *deleted: tuple[str, int]) -> None:
    expect(reply["deleted"], deleted, "the tasks deleted so far, and for whom")


@tracker_agent_app.essential
def asks_before_deleting(case: Case) -> None:
    """Every deletion is shown first, and runs only after a yes.

    The person decides on the exact call, and their answer is what counts.

    Hint: Keep the agent, the run and `run.pending` under a new id, and resume in the second route.
    """
    tasks, user, text = case.sample(range(1, 99), 2), case.word("ada_"), case.word("Done ")
    calls = [{"tool": "delete_task", "arguments": {"task_id": task}} for task in tasks]
    requests = [(user,), (user, 0, False), (user,), (user, 2, True)]
    replies = converse(case, [[], tasks, "Kept.", tasks, text], *requests)
    expect_statuses(replies, 200, 200, 200, 200)
    expect(replies[0]["body"]["calls"], calls, "the calls in reply 1")
    expect(replies[2]["deleted"], [], "the tasks deleted before any yes")
    expect(
        replies[2]["asked"], [["Tidy my tasks."]], "the user's messages in the second conversation"
    )
    expect(replies[1]["body"], {"answer": "Kept."}, "reply 2")
    expect(replies[3]["body"], {"answer": text}, "reply 4")
    expect_deleted(replies[3], *((user, task) for task in tasks))


@tracker_agent_app.check
def binds_an_approval_to_its_user(case: Case) -> None:
    """An id works only for its own user and its own calls. Any other gets 404.

    Ids turn up in logs and links, and several may be open at once.

    Hint: Store each paused run under `(user, id)`.
    """
    one, two = case.sample(range(1, 99), 2)
    requests = [("ada",), ("ada",), ("bob", 0, True), ("bob", 0, False), ("ada", 2, True)]
    replies = converse(case, [[one], [two], "Done."], *requests, ("ada", 0, True), ("bob", 0, True))
    expect_statuses(replies, 200, 200, 404, 404, 404, 200, 404)
    expect_deleted(replies[-1], ("ada", one))
    case.because("Each open approval keeps its own run and its own user's tools.")
    requests = [("ada",), ("bob",), ("ada",), ("ada", 2, True), ("bob", 1, True), ("ada", 0, True)]
    replies = converse(case, [[one], [two], [100], *["Done."] * 3], *requests)
    expect_statuses(replies, *[200] * 6)
    expect_deleted(replies[-1], ("ada", 100), ("bob", two), ("ada", one))


@tracker_agent_app.check
def spends_an_approval_once(case: Case) -> None:
    """A repeat gets the same reply and runs nothing, even if the run has paused again.

    Otherwise a double click could approve a call that nobody has seen.

    Hint: Take the paused run out of its dict, and store the reply under the same key.
    """
    one, two = case.sample(range(1, 99), 2)
    requests = [("ada",), ("ada", 0, True), ("ada", 0, True), ("ada", 1, True)]
    replies = converse(case, [[one], [two], "Done."], *requests)
    expect_statuses(replies, 200, 200, 200, 200)
    expect_deleted(replies[2], ("ada", one))
    require(replies[1] == replies[2], "reply 3 to be the same as reply 2", replies[2]["body"])
    expect_deleted(replies[3], ("ada", one), ("ada", two))
    case.because("The first answer is final, whatever a later request says.")
    replies = converse(case, [[one], "Kept."], ("ada",), ("ada", 0, False), ("ada", 0, True))
    expect(replies[2]["body"], {"answer": "Kept."}, "reply 3")
    expect_deleted(replies[2])


@tracker_agent_app.check
def reports_failures_truthfully(case: Case) -> None:
    """A stuck model is a 502 and an outage a 503, but after a yes, either is a 200.

    The status must tell the client whether what it asked for was done.

    Hint: Put one `try` around both `resume` and the making of its reply, and store the fallback
    too.
    """
    task, stuck = case.randint(1, 99), [list[int]()] * 4
    requests = [("ada",), ("ada",), ("ada", 1, True), ("ada", 1, True)]
    for trouble, status in ((stuck, 502), ([CUT_OFF], 502), ([None], 503)):
        replies = converse(case, [*trouble, [task], *trouble], *requests)
        expect_statuses(replies, status, 200, 200, 200)
        expect([reply["body"] for reply in replies[2:]], [{"answer": None}] * 2, "replies 3 and 4")
        expect_deleted(replies[3], ("ada", task))
    case.because('`{"answer": None}` is a 200 too, so a repeat gets it again and runs nothing.')
    replies = converse(case, [[task], None, "Done."], ("ada",), ("ada", 0, True), ("ada", 0, False))
    expect([reply["body"] for reply in replies[1:]], [{"answer": None}] * 2, "replies 2 and 3")
    case.because("With `max_steps=4`, the fourth request may still bring the answer.")
    requests = [("ada",), ("ada",), ("ada", 1, False)]
    replies = converse(case, [[], [], [], "Done.", [task], None], *requests)
    expect(replies[0]["body"], {"answer": "Done."}, "reply 1")
    case.because("If `resume` raises after a no, the reply is the same as after a yes.")
    expect([replies[2]["status"], replies[2]["body"]], [200, {"answer": None}], "reply 3")
