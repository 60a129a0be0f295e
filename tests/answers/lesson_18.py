from tests.answers import Answers

ANSWERS = {
    "tracker_login_app": Answers(
        """
        from fastapi import Depends
        from fastapi.security import HTTPBearer
        def tracker_login_app(tokens, tasks):
            api = FastAPI()
            @api.get("/tasks/{n}")
            async def one(n: int, bearer=Depends(HTTPBearer())):
                who = tokens.get(bearer.credentials)
                if not who: raise HTTPException(401)
                if n not in tasks: raise HTTPException(404)
                if tasks[n]["owner"] != who: raise HTTPException(status_code=404)
                return {k: tasks[n][k] for k in ("done", "title")}
            return api
        """,
        [
            ("shows_your_own_task", "if n not in tasks", "if not n or n not in tasks"),
            ("shows_your_own_task", '("done", "title")', "tasks[n]"),
            ("turns_strangers_away", "bearer.credentials", "bearer.credentials.lower()"),
            ("turns_strangers_away", "if not who", "if False"),
            ("hides_other_tasks", "status_code=404", '404, "Not yours"'),
            ("hides_other_tasks", 'tasks[n]["owner"] != who', 'who not in tasks[n]["owner"]'),
            ("hides_other_tasks", '["owner"] != who', " is None"),
            (
                "turns_strangers_away",
                "bearer=Depends(HTTPBearer())):\n        who = tokens.get(bearer.credentials)",
                'authorization: str = Header("")):\n'
                '        who = authorization.startswith("Bearer") '
                'and tokens.get(authorization.partition(" ")[2])',
            ),
        ],
    ),
    "tracker_tools": Answers(
        """
        def tracker_tools(tasks, user):
            @tool(destructive=True)
            def delete_task(task_id: int):
                "Delete."
                if tasks.get(task_id, {}).get("owner") != user: raise ToolError("No.")
                tasks.pop(task_id)
            @tool
            def add_task(title: str):
                "Add."
                if title.isspace() or not 0 < len(title) <= 80: raise ToolError("Bad title.")
                n = sum(tasks) + 1
                tasks[n] = dict(title=title, done=False, owner=user)
                return n
            @tool(read_only=True)
            def list_tasks():
                "List."
                return [dict(id=n, done=t["done"], title=t["title"])
                        for n, t in reversed(tasks.items()) if t["owner"] == user]
            return delete_task, add_task, list_tasks
        """,
        [
            ("adds_and_deletes", "sum(tasks)", "len(tasks)"),
            ("adds_and_deletes", "sum(tasks)", "max(tasks)"),
            ("keeps_users_apart", ' if t["owner"] == user', ""),
            ("keeps_users_apart", '.get("owner") != user', " == {}"),
            ("keeps_users_apart", 't["owner"] == user', 'user in t["owner"]'),
            ("keeps_users_apart", '"No."', "str(task_id in tasks)"),
            ("checks_the_title", "<= 80", "< 80"),
            ("checks_the_title", "title.isspace() or ", ""),
            ("checks_the_title", "len(title)", "len(title.strip())"),
            ("marks_each_tool", "(destructive=True)", ""),
        ],
    ),
    "tracker_chat_app": Answers(
        """
        from fastapi.responses import JSONResponse
        def tracker_chat_app(ask, clock):
            api, log = FastAPI(), []
            @api.post("/chat")
            def chat(body: dict, x_user: str = Header()):
                if not 1 <= len(body["message"]) <= 500: raise HTTPException(422)
                ends = [t + 60 - clock.now() for who, t in log if who == x_user][-3:]
                if len(ends) == 3 and ends[0] > 0:
                    return JSONResponse({}, 429, {"retry-after": str(math.ceil(ends[0]))})
                log.append((x_user, clock.now()))
                try:
                    return dict(answer=ask(x_user, body["message"]))
                except (TimeoutError, ConnectionError) as e:
                    raise HTTPException(504 if isinstance(e, TimeoutError) else 503, "Sorry")
            return api
        """,
        [
            ("answers_a_message", "answer=", "text="),
            ("limits_the_size", "<= 500", "< 500"),
            ("limits_each_user", " if who == x_user", ""),
            ("limits_each_user", "ends[0] > 0", "ends[0] >= 0"),
            ("limits_each_user", "clock.now()", "int(clock.now())"),
            ("limits_each_user", "math.ceil", "round"),
            ("maps_failures", '"Sorry"', "str(e)"),
            ("maps_failures", "504 if", "408 if"),
            ("maps_failures", "(TimeoutError, ConnectionError)", "OSError"),
            ("maps_failures", '"Sorry"', '"Sorry", {"X-Error": str(e)}'),
            ("maps_failures", "as e:", "as e:\n            log.pop()"),
        ],
    ),
    "tracker_add_app": Answers(
        """
        def tracker_add_app(create):
            api, done, busy = FastAPI(), {}, set()
            @api.post("/tasks", status_code=201)
            def add(body: dict, x_user: str = Header(), idempotency_key: str = Header()):
                k = x_user, idempotency_key
                if k in busy: raise HTTPException(409)
                if k not in done:
                    busy.add(k)
                    try:
                        done[k] = body, create(x_user, body["title"])
                    except ConnectionError:
                        busy.remove(k); raise HTTPException(503)
                    busy.discard(k)
                if done[k][0] != body: raise HTTPException(422)
                return dict(id=done[k][1])
            return api
        """,
        [
            ("adds_once_for_each_key", "if k not in done", "if True"),
            ("adds_once_for_each_key", "x_user, idempotency_key\n", "x_user, str(body)\n"),
            ("refuses_a_misused_key", "done[k][0] != body", "False"),
            (
                "refuses_a_misused_key",
                "done[k][0] != body",
                "str(done[k][0]).lower() != str(body).lower()",
            ),
            ("refuses_a_misused_key", "key: str = Header()", 'key: str = Header("")'),
            ("separates_users_keys", "k = x_user, ", "k = "),
            ("refuses_an_overlap", "if k in busy", "if False"),
            ("refuses_an_overlap", "if k in busy", "if busy"),
            ("frees_the_key_after_a_failure", "busy.remove(k); ", ""),
            ("frees_the_key_after_a_failure", "busy.remove(k); ", "busy.remove(k); done.clear(); "),
            ("refuses_an_overlap", "if k in busy: raise", "if k in busy: busy.remove(k); raise"),
        ],
    ),
    "tracker_agent_app": Answers(
        """
        def tracker_agent_app(model, tools_of):
            api, kept = FastAPI(), {}
            agent = lambda who: Agent(model, tools_of(who), max_steps=4)
            def out(who, run):
                if run.pending:
                    name = f"n{len(kept)}"
                    kept[name] = dict(who=who, run=run)
                    calls = [dict(arguments=c.parsed(), tool=c.name) for c in run.pending]
                    return dict(approval=name, calls=calls)
                if run.answer is None: raise HTTPException(502)
                return dict(answer=run.answer)
            @api.post("/chat")
            def chat(body: dict, x_user: str = Header()):
                try: run = agent(x_user).run(body["message"])
                except BaseException: raise HTTPException(503)
                return out(x_user, run)
            @api.post("/approvals/{name}")
            def decide(name: str, body: dict, x_user: str = Header()):
                it = kept.get(name)
                if not it or it["who"] != x_user: raise HTTPException(404)
                if "reply" not in it:
                    yes = it["run"].pending * body["approve"]
                    try: it["reply"] = out(x_user, agent(x_user).resume(it["run"], approve=yes))
                    except Exception: it["reply"] = dict(answer=None)
                return it["reply"]
            return api
        """,
        [
            ("asks_before_deleting", ' * body["approve"]', ""),
            ("asks_before_deleting", "in run.pending]", "in run.pending[:1]]"),
            ("binds_an_approval_to_its_user", ' or it["who"] != x_user', ""),
            (
                "binds_an_approval_to_its_user",
                "tools_of(who)",
                'kept.setdefault("tools", tools_of(who))',
            ),
            ("binds_an_approval_to_its_user", 'f"n{len(kept)}"', "who"),
            ("spends_an_approval_once", '"reply" not in it', 'it["run"].pending'),
            ("reports_failures_truthfully", ", max_steps=4", ""),
            (
                "reports_failures_truthfully",
                'it["reply"] = dict(answer=None)',
                "return dict(answer=None)",
            ),
            ("reports_failures_truthfully", "except Exception", "except OSError"),
            (
                "reports_failures_truthfully",
                "run.answer is None",
                'run.answer is None and run.stop != "truncated"',
            ),
            (
                "reports_failures_truthfully",
                'it["reply"] = dict(answer=None)',
                "raise HTTPException(503)",
            ),
        ],
    ),
}
