from tests.answers import Answers

ANSWERS = {
    "next_move": Answers(
        """
        def next_move(why):
            if why == "tool_use": return "run"
            if why in {"end_turn", "stop_sequence"}: return "answer"
            return "resend" if why == "pause_turn" else "stop"
        """,
        [
            ("runs_or_answers", ', "stop_sequence"', ""),
            ("resends_a_pause", '"resend"', '"stop"'),
            ("stops_on_trouble", '"stop_sequence"', '"stop_sequence", "max_tokens"'),
            ("stops_on_the_unknown", '== "pause_turn"', 'in ("pause_turn", None)'),
            ("stops_on_the_unknown", 'why == "pause_turn"', '"pause" in str(why)'),
        ],
    ),
    "recent_orders": Answers(
        """
        def recent_orders(db, status, limit):
            rows = db.execute("select id, item from orders where status = :s", {"s": status})
            found = sorted((dict(id=r[0], item=r[1]) for r in rows), key=lambda o: -o["id"])
            n = sorted([1, limit, 10])[1]
            return dict(more=bool(found[n:]), orders=found[:n])
        """,
        [
            ("lists_the_newest_first", '-o["id"]', 'o["id"]'),
            ("lists_the_newest_first", "status = :s", ":s is not null"),
            ("keeps_to_the_limit", "sorted([1, limit, 10])[1]", "min(limit, 10)"),
            ("keeps_to_the_limit", "sorted([1, limit, 10])[1]", "max(limit, 1)"),
            ("says_when_there_is_more", "bool(found[n:])", "len(found) >= n"),
            ("says_when_there_is_more", "bool(found[n:])", "len(found) > limit"),
            ("lists_the_newest_first", '"s": status', '"s": status.lower()'),
            ("lists_the_newest_first", '"s": status', '"s": status.strip()'),
        ],
    ),
    "dispatch": Answers(
        """
        def dispatch(name, arguments, tools):
            try:
                function = tools.get(name)
                if function is None:
                    raise ToolError("Pick from " + str(list(tools)))
                try:
                    given = {**json.loads(arguments)} if arguments.strip() else {}
                except (ValueError, TypeError):
                    raise ToolError("not a json object")
                wanted = inspect.signature(function).parameters
                odd = [k for k in given if k not in wanted]
                odd += [k for k, p in wanted.items() if p.default is p.empty and k not in given]
                if odd:
                    raise ToolError(f"Look again at {odd}")
                return [json.dumps(function(**given)), False]
            except ToolError as error:
                return [f"Error: {error}", True]
            except Exception as error:
                return [type(error).__name__, True]
        """,
        [
            ("runs_a_good_call", "json.dumps(function", "str(function"),
            ("takes_empty_arguments", "if arguments.strip()", "if arguments"),
            ("lists_the_real_tools", "str(list(tools))", '"the others"'),
            ("explains_bad_arguments", "(ValueError, TypeError)", "ValueError"),
            ("explains_bad_arguments", "if odd:", "if False:"),
            ("passes_on_only_tool_errors", "type(error).__name__", "repr(error)"),
            ("passes_on_only_tool_errors", "except Exception as", "except OSError as"),
            ("runs_a_good_call", "loads(arguments)", 'loads(arguments.replace(" ", ""))'),
            ("lists_the_real_tools", "get(name)", "get(name.lower())"),
        ],
    ),
    "claude_loop": Answers(
        """
        def claude_loop(client, question, definitions, run_tool, left, past=()):
            past = list(past) or [{"role": "user", "content": question}]
            r = client.messages.create(model=CLAUDE, max_tokens=99, tools=definitions, messages=past)
            if r.stop_reason in ["end_turn", "stop_sequence"]:
                return "".join(b.text for b in r.content if b.type == "text")
            if left == 1 or r.stop_reason not in ["tool_use", "pause_turn"]:
                return
            calls = [b for b in r.content if b.type == "tool_use"]
            new = [r.to_param()]
            if calls:
                new.append({"role": "user", "content": [
                    dict(type="tool_result", tool_use_id=b.id, content=run_tool(b.name, b.input))
                    for b in calls]})
            return claude_loop(client, question, definitions, run_tool, left - 1, past + new)
        """,
        [
            ("takes_several_steps", "past + new", "past[:1] + new"),
            ("handles_a_busy_turn", "for b in calls]", "for b in calls[:1]]"),
            ("handles_a_busy_turn", "r.to_param()", '{"role": "assistant", "content": calls}'),
            ("keeps_to_the_step_limit", "left == 1", "left == 0"),
            ("keeps_to_the_step_limit", "left - 1", "left"),
            ("gives_up_when_cut_off", '["tool_use", ', '["tool_use", "max_tokens", '),
            ("gives_up_when_cut_off", '["end_turn", ', '["end_turn", "max_tokens", '),
            ("knows_the_other_reasons", ', "pause_turn"]', "]"),
            ("knows_the_other_reasons", '"".join', '" ".join'),
            ("takes_several_steps", "tools=definitions", "tools=definitions[:1]"),
            ("handles_a_busy_turn", '== "text")', '== "text") or None'),
            ("handles_a_busy_turn", '== "text")', '== "text").strip()'),
            ("takes_several_steps", "past + new", "past[:1] + (past[1:] + new)[-10:]"),
            ("handles_a_busy_turn", "b.input)", "b.input).strip()"),
        ],
    ),
    "gpt_loop": Answers(
        """
        def gpt_loop(client, question, definitions, run_tool, max_steps):
            items, waiting = [{"role": "user", "content": question}], []
            for _ in range(max_steps):
                for c in waiting:
                    out = run_tool(c.name, json.loads(c.arguments))
                    items.append(dict(type="function_call_output", call_id=c.call_id, output=out))
                r = client.responses.create(model=GPT, input=items, tools=definitions)
                if r.status != "completed":
                    return None
                waiting = [c for c in r.output if c.type == "function_call"]
                items.extend(item.model_dump(exclude_none=True) for item in r.output)
                if not waiting:
                    return r.output_text
        """,
        [
            ("takes_several_steps", "json.loads(c.arguments)", "c.arguments"),
            ("takes_several_steps", "c.call_id", "c.id"),
            ("handles_a_busy_turn", "for item in r.output", "for item in waiting"),
            ("handles_a_busy_turn", "if not waiting", "if r.output_text"),
            ("keeps_to_the_step_limit", "for _ in range(max_steps)", "while True"),
            ("gives_up_when_cut_off", '!= "completed"', '== "failed"'),
            ("gives_up_on_a_failure", '!= "completed"', '== "incomplete"'),
            ("takes_several_steps", "json.loads(c.arguments)", "eval(c.arguments)"),
            ("handles_a_busy_turn", "r.output_text", "r.output_text or None"),
            ("handles_a_busy_turn", "c.name", 'definitions[0]["name"]'),
        ],
    ),
    "is_stuck": Answers(
        """
        def is_stuck(steps):
            def key(s):
                return s["name"], s["result"], json.dumps(json.loads(s["arguments"]), sort_keys=True)
            back = [key(s) for s in reversed(steps)]
            n = 1
            while 3 * n <= len(back):
                if back[:n] == back[n:2 * n] == back[2 * n:3 * n]:
                    return True
                n += 1
            return False
        """,
        [
            ("sees_a_repeat", "3 * n <= len", "3 * n < len"),
            ("sees_a_repeat", " == back[2 * n:3 * n]", ""),
            ("sees_a_cycle", "n += 1", "break"),
            ("looks_only_at_the_end", "reversed(steps)", "steps"),
            ("compares_meaning", ", sort_keys=True", ""),
            ("compares_meaning", 's["result"], ', ""),
            ("compares_meaning", 's["result"]', 's["result"].lower()'),
            ("compares_meaning", 's["result"]', 's["result"].strip()'),
            (
                "sees_a_cycle",
                "back[:n] == back[n:2 * n] ==",
                "sorted(back[:n]) == sorted(back[n:2 * n]) and back[:n] ==",
            ),
        ],
    ),
}
