from tests.answers import Answers

ANSWERS = {
    "policy_server": Answers(
        """
        def policy_server(policies):
            app = MCPServer("p", log_level="WARNING")
            def reader(text):
                return lambda: text
            for topic, text in policies.items():
                app.resource("shop://policies/" + topic, name=topic)(reader(text))
            @app.prompt(name="apology")
            async def sorry(name: str, order_id: str):
                return [{"role": "user", "content": f"{order_id}: sorry, {name}"}]
            return app
        """,
        [
            ("serves_each_policy", "(reader(text))", "(lambda: text)"),
            ("serves_each_policy", "shop://policies/", "shop://policy/"),
            ("serves_each_policy", "return app", "return 'http://localhost'"),
            ("fills_in_the_prompt", 'f"{order_id}', '"{order_id}'),
            ("fills_in_the_prompt", 'name="apology"', ""),
            ("fills_in_the_prompt", "order_id: str", "order_id: int"),
            ("serves_each_policy", "reader(text))", "reader(text.strip()))"),
            ("serves_each_policy", "+ topic,", "+ topic.lower(),"),
        ],
    ),
    "task_server": Answers(
        """
        def task_server(tasks):
            app = MCPServer("t", log_level="WARNING")
            def look(action, number):
                try:
                    return action(number)
                except KeyError:
                    raise ToolError(f"#{number}?")
            async def get_task(number: int) -> str:
                return look(tasks.__getitem__, number)
            async def delete_task(number: int) -> str:
                return look(tasks.pop, number)
            app.add_tool(get_task, description="Read", annotations=ToolAnnotations(read_only_hint=True))
            hints = ToolAnnotations(read_only_hint=False, destructive_hint=True)
            app.add_tool(delete_task, description="Delete", annotations=hints)
            return app
        """,
        [
            ("gets_and_deletes", "tasks.pop", "dict(tasks).pop"),
            ("lists_them_honestly", "read_only_hint=False", "read_only_hint=True"),
            ("lists_them_honestly", 'description="Read", ', ""),
            ("reports_a_missing_task", 'raise ToolError(f"#{number}?")', "raise"),
            ("reports_a_missing_task", "raise ToolError", "return str"),
            ("reports_a_missing_task", "return action(number)", "return action(number) or {}[0]"),
            ("reports_a_missing_task", "action(number)", "action(number or None)"),
            (
                "reports_a_missing_task",
                "async def get_task(number: int) -> str:",
                "old = dict(tasks)\n    async def get_task(number: int) -> str:\n        tasks = old",
            ),
        ],
    ),
    "outcomes": Answers(
        """
        def outcomes(lines):
            def how(m):
                match m:
                    case {"result": {"isError": True}}: return "tool failed"
                    case {"error": _}: return "request failed"
                return "ok"
            return {m["id"]: how(m) for m in [json.loads(x) for x in lines] if "id" in m}
        """,
        [
            ("sorts_results", '"isError"', '"is_error"'),
            ("sorts_results", '{m["id"]:', '{str(m["id"]):'),
            ("sees_a_failed_request", '"request failed"', '"tool failed"'),
            ("skips_notifications", '"id" in m', 'm.get("id")'),
            ("skips_notifications", '"id" in m', "\"'id'\" in str(m)"),
            ("sees_a_failed_request", '{"error": _}', '{"error": _} | {"result": {"content": []}}'),
        ],
    ),
    "bridge_tools": Answers(
        """
        async def bridge_tools(client):
            async def pages(cursor=None):
                page = await client.list_tools(cursor=cursor)
                return page.tools + (await pages(page.next_cursor) if page.next_cursor != None else [])
            def safe(name):
                return "".join(c if c.isascii() and c.isalnum() or c == "-" else "_" for c in name)
            tools = await pages()
            back = {safe(t.name): t.name for t in tools}
            if len(back) < len(tools):
                raise ValueError("clash")
            return [[dict(name=safe(t.name), input_schema=t.input_schema,
                          description=t.description or "") for t in tools], back]
        """,
        [
            ("translates_the_listing", ' or "")', ")"),
            ("reads_every_page", "if page.next_cursor", "if not cursor and page.next_cursor"),
            ("renames_and_remembers", "c.isascii() and ", ""),
            ("renames_and_remembers", "safe(t.name): t.name", "t.name: safe(t.name)"),
            ("refuses_a_name_clash", 'raise ValueError("clash")', "pass"),
            ("refuses_a_name_clash", "< len(tools)", "< len({t.name for t in tools})"),
        ],
    ),
    "bridge_call": Answers(
        """
        async def bridge_call(client, block):
            out = dict(type="tool_result", tool_use_id=block.id)
            try:
                r = await client.call_tool(name=block.name, arguments=block.input)
            except MCPError as error:
                return dict(out, is_error=True, content=error.message)
            if r.is_error:
                out["is_error"] = True
            def said(p):
                d = p.model_dump(mode="json")
                return d.get("resource", d).get("text", d.get("uri") or f"[{p.type}]")
            return dict(out, content="\\n".join(said(p) for p in r.content))
        """,
        [
            ("forwards_the_call", "await ", ""),
            ("forwards_the_call", "arguments=block.input", "arguments={}"),
            ("keeps_every_block", "in r.content", "in r.content[:1]"),
            ("keeps_every_block", "in r.content)", "in r.content).strip()"),
            ("keeps_files_and_links", 'd.get("resource", d)', "d"),
            ("keeps_files_and_links", 'd.get("uri") or ', ""),
            ("passes_on_a_tool_failure", "if r.is_error", "if False"),
            ("survives_a_failed_request", "except MCPError", "except ToolError"),
            (
                "keeps_every_block",
                "join(said(p) for p in r.content)",
                "join({said(p): 1 for p in r.content})",
            ),
            ("passes_on_a_tool_failure", "if r.is_error", "if r.is_error and r.content"),
            (
                "forwards_the_call",
                "=block.input",
                "={k: v for k, v in block.input.items() if v is not None}",
            ),
        ],
    ),
    "broken_tools": Answers(
        """
        async def broken_tools(old, new):
            async with Client(old) as a, Client(new) as b:
                was, now = (await a.list_tools()).tools, {t.name: t for t in (await b.list_tools()).tools}
            def reads(t):
                return getattr(t.annotations, "read_only_hint", False)
            bad = set()
            for t in was:
                if t.name not in now:
                    bad.add(t.name)
                    continue
                s, z = t.input_schema, now[t.name].input_schema
                if any(z["properties"].get(k, {"type": "gone"}).get("type") != v.get("type")
                       for k, v in s["properties"].items()):
                    bad.add(t.name)
                if set(z.get("required", [])) - set(s.get("required", [])):
                    bad.add(t.name)
                if reads(t) and not reads(now[t.name]):
                    bad.add(t.name)
            return sorted(bad)
        """,
        [
            ("notices_missing_tools", "sorted(bad)", "[t.name for t in was if t.name in bad]"),
            (
                "notices_changed_parameters",
                ' - set(s.get("required", []))',
                ' - set(s["properties"])',
            ),
            ("notices_changed_parameters", '{"type": "gone"}', "v"),
            ("notices_a_read_that_now_writes", "reads(t) and", "False and"),
            ("allows_harmless_changes", ") - set(s", ") ^ set(s"),
            (
                "allows_harmless_changes",
                '.get("type") != v.get("type")',
                ' | {"default": 0} != v | {"default": 0}',
            ),
            (
                "notices_a_read_that_now_writes",
                "not reads(now[t.name])",
                "reads(now[t.name]) is False",
            ),
        ],
    ),
}
