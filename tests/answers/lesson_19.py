from tests.answers import Answers

ANSWERS = {
    "signature_tool": Answers(
        """
        def signature_tool(f):
            kinds = {str: "string", int: "integer", float: "number", bool: "boolean"}
            fields = {}
            for p in inspect.signature(f).parameters.values():
                one = {"type": kinds[p.annotation]}
                fields[p.name] = one if p.default is p.empty else {"anyOf": [one, {"type": "null"}]}
            schema = dict(type="object", properties=fields, required=[*fields])
            schema["additionalProperties"] = False
            return dict(type="function", name=f.__name__, parameters=schema, strict=True)
        """,
        [
            ("lets_defaults_be_null", "p.default is p.empty", "p.default in (p.empty, None)"),
            ("loosens_nothing_else", "p.default is p.empty", "False"),
            (
                "lets_defaults_be_null",
                "[one, {",
                '[{"type": "integer"} if p.annotation is float else one, {',
            ),
        ],
    ),
    "results_message": Answers(
        """
        def results_message(content, run):
            blocks = []
            for b in filter(lambda b: b.type == "tool_use", content):
                text = [{"type": "text", "text": run(b.name, b.input)}]
                blocks.append(dict(type="tool_result", tool_use_id=b.id, content=text))
            return dict(role="user", content=blocks)
        """,
        [
            ("gives_each_call_its_result", "content=blocks", "content=blocks[::-1]"),
            ("gives_each_call_its_result", 'type="tool_result", ', ""),
            ("runs_each_call_once", 'b.type == "tool_use"', 'b.type != "text"'),
            ("gives_each_call_its_result", '== "tool_use"', '== "tool_use" and b.input'),
            (
                "gives_each_call_its_result",
                'filter(lambda b: b.type == "tool_use", content)',
                '{(b.name, str(b.input)): b for b in content if b.type == "tool_use"}.values()',
            ),
            (
                "runs_each_call_once",
                "run(b.name, b.input)",
                "run(b.name, b.input) and run(b.name, b.input)",
            ),
        ],
    ),
    "budgeted_results": Answers(
        """
        def budgeted_results(message, run, budget):
            calls = message.tool_calls
            texts = [run(c.function.name, json.loads(c.function.arguments)) for c in calls[:budget]]
            texts += ["Not run."] * len(calls)
            return [dict(role="tool", tool_call_id=c.id, content=t) for c, t in zip(calls, texts)]
        """,
        [
            ("tells_the_truth_about_each_call", "Not run.", "Done."),
            ("keeps_the_budget", "calls[:budget]", "calls[: budget or None]"),
            (
                "keeps_the_budget",
                "in calls[:budget]",
                "in {str(c.function): c for c in calls[:budget]}.values()",
            ),
            ("tells_the_truth_about_each_call", "content=t)", 'content=t or "Not run.")'),
        ],
    ),
    "close_objects": Answers(
        """
        def close_objects(schema):
            top = json.loads(json.dumps(schema))
            waiting = [top]
            for one in waiting:
                if "object" in one.get("type", "") or "properties" in one:
                    one["additionalProperties"] = False
                waiting += [*one.get("properties", {}).values(), *one.get("anyOf", [])]
                waiting += [one["items"]] if "items" in one else []
            return top
        """,
        [
            ("closes_every_object", ' or "properties" in one', ""),
            ("closes_every_object", '"object" in one.get("type", "") or ', ""),
            (
                "closes_every_object",
                'one["additionalProperties"] = False',
                'one.setdefault("additionalProperties", False)',
            ),
            ("leaves_the_original", "json.loads(json.dumps(schema))", "schema"),
            ("closes_every_object", '"properties" in one', 'one.get("properties")'),
            ("closes_every_object", 'one.get("anyOf", [])', 'one.get("anyOf", [])[:1]'),
            ("closes_every_object", 'if "items" in one', 'if one.get("type") == "array"'),
        ],
    ),
    "recent_window": Answers(
        """
        def recent_window(messages, limit):
            window = None
            for n in range(1, len(messages) + 1):
                m = messages[-n]
                if m["role"] == "user" and "tool_use_id" not in json.dumps(m):
                    if window is None or n <= limit:
                        window = messages[-n:]
            def bare(m):
                if type(m["content"]) is str:
                    return m
                return {**m, "content": [b for b in m["content"] if not b["type"].endswith("thinking")]}
            return window if window == messages else list(map(bare, window))
        """,
        [
            ("drops_thinking_after_a_cut", "list(map(bare, window))", "window"),
            ("drops_thinking_after_a_cut", "endswith", "startswith"),
            ("drops_thinking_after_a_cut", "window == messages", "False"),
            ("opens_with_the_customer", "n <= limit", "n < limit"),
            ("opens_with_the_customer", "window is None or ", ""),
            (
                "knows_words_in_blocks",
                '"tool_use_id" not in json.dumps(m)',
                'type(m["content"]) is str',
            ),
            (
                "knows_words_in_blocks",
                '"tool_use_id" not in json.dumps(m)',
                '(type(m["content"]) is str or m["content"][0]["type"] == "text")',
            ),
            (
                "knows_words_in_blocks",
                '"tool_use_id" not in json.dumps(m)',
                '(type(m["content"]) is str or any("text" in b for b in m["content"]))',
            ),
            ("drops_thinking_after_a_cut", "window == messages", "len(messages) <= limit"),
        ],
    ),
    "gemini_contents": Answers(
        """
        from itertools import groupby
        def gemini_contents(log):
            return [
                {"role": "model" if who == "model" else "user", "parts": [e["part"] for e in run]}
                for who, run in groupby(log, lambda e: e["from"])
            ]
        """,
        [
            ("answers_a_turn_in_one_content", 'else "user"', "else who"),
            ("keeps_rounds_apart", "in run]", "in {str(e): e for e in run}.values()]"),
            (
                "keeps_rounds_apart",
                'who, run in groupby(log, lambda e: e["from"])',
                '(who, _), run in groupby(log, lambda e: (e["from"], "text" in e["part"]))',
            ),
            (
                "keeps_rounds_apart",
                "groupby(log",
                'groupby(sorted(log, key=lambda e: "umt".index(e["from"][0]))',
            ),
            ("keeps_rounds_apart", "in run]", 'in run if e["part"].get("text") != ""]'),
        ],
    ),
    "provider_names": Answers(
        """
        from hashlib import sha256
        def provider_names(names):
            def alias(name):
                clean = re.sub("[^A-Za-z0-9_-]", "_", name)[:64]
                return name if clean == name else clean[:55] + sha256(name.encode()).hexdigest()[:8]
            return list(map(alias, names))
        """,
        [
            ("gives_each_tool_its_own_alias", "clean[:55]", "clean"),
            ("gives_each_tool_its_own_alias", "clean[:55]", '"tool_"'),
            ("keeps_valid_names", "name if clean == name else ", ""),
            (
                "keeps_valid_names",
                "sha256(name.encode()).hexdigest()[:8]",
                'f"_{names.index(name)}"',
            ),
            ("keeps_valid_names", "clean == name", 're.match("[A-Za-z0-9_-]{1,64}$", name)'),
        ],
    ),
    "file_complaint": Answers(
        """
        def file_complaint(client, model, email):
            messages = [{"role": "user", "content": email}]
            tools = [{"name": "record", "input_schema": COMPLAINT}]
            for _ in range(3):
                reply = client.messages.create(model=model, max_tokens=999, messages=messages, tools=tools)
                if reply.content[-1].type == "tool_use":
                    return reply.content[-1].input
                messages += [reply.to_param(), {"role": "user", "content": "Call record."}]
        """,
        [
            ("gets_the_record_from_either_model", "range(3)", "range(1)"),
            (
                "gets_the_record_from_either_model",
                '"content": email',
                '"content": email.splitlines()[0]',
            ),
            ("reads_past_thinking", "content[-1]", "content[0]"),
            (
                "gets_the_record_from_either_model",
                "messages += [reply.to_param(), ",
                "messages = [",
            ),
        ],
    ),
    "tidy_turn": Answers(
        """
        def tidy_turn(blocks):
            return [dict(b) for b in blocks if not (b["type"] == "text" and not b["text"].strip())]
        """,
        [
            ("keeps_the_rest", 'b["type"] == "text"', '"text" in b'),
            ("keeps_the_rest", "in blocks if", 'in blocks if b.get("thinking", "other") and'),
            ("removes_blank_text", ".strip()", ""),
            ("removes_blank_text", ".strip()", '.strip(" \\n")'),
        ],
    ),
    "history_to_json": Answers(
        """
        def history_to_json(contents):
            return "[" + ",".join(c.model_dump_json(by_alias=True) for c in contents) + "]"
        """,
        [
            ("keeps_signatures", "by_alias=True", 'exclude={"parts": {0: {"thought_signature"}}}'),
            ("keeps_other_parts", "by_alias=True", 'exclude={"parts": {0: {"inline_data"}}}'),
            ("keeps_signatures", "in contents", "in {str(c): c for c in contents}.values()"),
            (
                "keeps_other_parts",
                "c.model_dump_json",
                'Content(role=c.role, parts=[p for p in c.parts if p.text != ""]).model_dump_json',
            ),
        ],
    ),
    "output_to_input": Answers(
        """
        def output_to_input(output):
            return [item.to_dict() for item in output]
        """,
        [
            ("replays_the_whole_turn", "in output", "in output[:2]"),
            (
                "replays_the_whole_turn",
                "item.to_dict()",
                'item.model_dump(exclude={"content": {1}}, exclude_none=True)',
            ),
            ("gives_plain_dicts", "item.to_dict()", "item"),
        ],
    ),
    "streamed_calls": Answers(
        """
        def streamed_calls(stream):
            pieces = [p for chunk in stream for p in chunk.choices[0].delta.tool_calls or ()]
            calls = []
            for first in sorted((p for p in pieces if p.id), key=lambda p: p.index):
                text = "".join(p.function.arguments or "" for p in pieces if p.index == first.index)
                calls.append(dict(id=first.id, name=first.function.name, arguments=json.loads(text)))
            return calls
        """,
        [
            ("keeps_calls_apart", "p.index == first.index", "p.index == 0"),
            (
                "keeps_calls_apart",
                "== first.index",
                "== first.index and str(p.function.arguments).strip()",
            ),
            ("keeps_calls_apart", "lambda p: p.index", "lambda p: 0"),
            ("copes_with_one_or_none", "return calls", "return calls or None"),
            ("copes_with_one_or_none", "lambda p: p.index", "lambda p: str(p.index)"),
            (
                "copes_with_one_or_none",
                "chunk.choices[0].delta.tool_calls or ()",
                "(chunk.choices[0].delta.tool_calls or ())[:1]",
            ),
        ],
    ),
    "serve_notes": Answers(
        """
        def serve_notes(stdin, stdout, save):
            for request in map(json.loads, io.TextIOWrapper(stdin.buffer, "utf-8")):
                print(json.dumps({"id": request["id"], "result": save(request["text"])}), file=stdout)
        """,
        [
            ("saves_what_was_sent", '"utf-8"', '"latin-1"'),
            ("replies_in_utf8", "}), file", "}, ensure_ascii=False), file"),
            ("replies_in_utf8", '"utf-8")', '"utf-8").read().splitlines()'),
        ],
    ),
    "stock_levels": Answers(
        """
        async def stock_levels(codes, count):
            jobs = {code: asyncio.create_task(count(code)) for code in codes}
            return {code: await job for code, job in jobs.items()}
        """,
        [
            ("counts_on_the_servers_loop", "await job", "job"),
            (
                "counts_on_the_servers_loop",
                "jobs.items()",
                "zip(codes, asyncio.as_completed(jobs.values()))",
            ),
            ("counts_at_once", "asyncio.create_task", ""),
            ("counts_on_the_servers_loop", "jobs.items()", "jobs.items() if await job"),
        ],
    ),
    "every_tool_name": Answers(
        """
        async def every_tool_name(connections):
            found = {}
            async def visit(at):
                async with connections[at] as session:
                    found[at] = await session.tool_names()
            async with anyio.create_task_group() as group:
                for at in range(len(connections)):
                    group.start_soon(visit, at)
            return [name for at in sorted(found) for name in found[at]]
        """,
        [
            ("lists_and_closes", "sorted(found)", "found"),
            ("connects_at_once", "group.start_soon(visit, at)", "await visit(at)"),
            (
                "lists_and_closes",
                "[name for at in sorted(found) for name in found[at]]",
                "list({name: 1 for at in sorted(found) for name in found[at]})",
            ),
        ],
    ),
    "ask_about_policy": Answers(
        """
        def ask_about_policy(client, policy, now, question):
            system = [dict(type="text", text=policy, cache_control={"type": "ephemeral"})]
            messages = [dict(role="user", content=f"[{now}] {question}")]
            return client.messages.create(model=CLAUDE, max_tokens=99, system=system, messages=messages)
        """,
        [
            ("reads_the_cache", "text=policy", "text=now + policy"),
            ("reads_the_cache", "{question}", "{question} {policy}"),
            ("tells_the_model_everything", "{now}", "{now[:2]}"),
        ],
    ),
    "draft_page": Answers(
        """
        def draft_page(client, request, save):
            messages, room = [{"role": "user", "content": request}], 500
            for _ in range(3):
                reply = client.messages.create(
                    model=CLAUDE, max_tokens=room, tools=[SAVE_PAGE], messages=messages
                )
                use = reply.content[-1]
                if reply.stop_reason == "max_tokens":
                    room *= 3
                elif use.type != "tool_use":
                    break
                elif "text" in use.input:
                    save(use.input["text"])
                    return True
                else:
                    result = dict(type="tool_result", tool_use_id=use.id, content="Give the text.")
                    messages += [reply.to_param(), dict(role="user", content=[result])]
            return False
        """,
        [
            ("saves_a_long_page", "room *= 3", "room *= 2"),
            ("gives_up_on_an_endless_page", "range(3)", "range(4)"),
            ("gives_up_on_an_endless_page", '"max_tokens":', '"max_tokens" and not use.input:'),
            ("still_reminds", "Give the text.", "Error."),
            ("still_reminds", "content[-1]", "content[0]"),
        ],
    ),
    "take_instalment": Answers(
        """
        def take_instalment(call_id, a, charge):
            key = json.dumps([a["order_id"], a["instalment"]])
            for _ in range(2):
                try:
                    return charge(a["order_id"], a["cents"], key=key)
                except TimeoutError:
                    pass
            return "No answer."
        """,
        [
            ("charges_once_after_a_timeout", "key=key", "key=key + call_id"),
            ("charges_each_instalment", '[a["order_id"], a["instalment"]]', 'a["instalment"]'),
            ("keeps_numbers_apart", "key=key", 'key=key.replace(", ", "")'),
            ("keeps_numbers_apart", "key=key", 'key=key + str(a["cents"])'),
            ("charges_once_after_a_timeout", "pass", "return None"),
            (
                "charges_once_after_a_timeout",
                "pass",
                'return charge(a["order_id"], a["cents"], key)',
            ),
        ],
    ),
}

# For each case, edits that only hide its symptom: (text of the broken program, its replacement).
COVER_UPS = {
    "signature_tool": [
        ('"strict": True', '"strict": False'),
        ("parameter.default is parameter.empty", "True"),
    ],
    "results_message": [
        (
            "for name, use in calls.items()",
            'for b in content if b.type == "tool_use" for name in [b.name] '
            'for use in [calls[name].model_copy(update={"id": b.id})]',
        )
    ],
    "budgeted_results": [
        ("break", "del message.tool_calls[budget:]; break"),
        ("break", "pass"),
    ],
    "close_objects": [
        (
            '== "object":',
            'in ("object", ["object", "null"], None):\n        closed["type"] = "object"',
        ),
        ('schema.get("type") == "object"', "True"),
    ],
    "recent_window": [
        ("fitting[0] if fitting else starts[-1]", "0"),
        ("fitting[0] if fitting else starts[-1]", "-1"),
    ],
    "gemini_contents": [
        ("in log:", 'in [e for at, e in enumerate(log) if e["from"] != log[at - 1]["from"]]:'),
    ],
    "provider_names": [
        ("return aliases", "return list(dict.fromkeys(aliases))"),
        ("return aliases", 'return [f"tool_{n}" for n in range(len(names))]'),
    ],
    "file_complaint": [
        ('{"type": "tool", "name": "record"}', '{"type": "auto"}'),
        ("model=model", 'model="claude-haiku-4-5"'),
    ],
    "tidy_turn": [
        ('== "tool_use"', 'in ("tool_use", "redacted_thinking")'),
        (" if has_content(block)", ""),
    ],
    "history_to_json": [
        (
            '"parts": parts',
            '"parts": [p | {"thought_signature": "c2lnbmVk"} for p in parts]',
        )
    ],
    "output_to_input": [("items.append(item.model_dump(exclude_none=True))", "pass")],
    "streamed_calls": [
        (
            'json.loads(calls[at]["arguments"])',
            'json.JSONDecoder().raw_decode(blank["arguments"])[0]',
        )
    ],
    "serve_notes": [
        (
            'save(request["text"])}',
            'save(request["text"].encode("cp1252", "surrogateescape").decode()) and request["text"]}',
        ),
        ('request["text"]', 'request["text"].encode("ascii", "ignore").decode()'),
    ],
    "stock_levels": [
        (
            "levels = asyncio.get_event_loop().run_until_complete(counting)",
            "levels = [await asyncio.to_thread(asyncio.run, count(c)) for c in codes]",
        )
    ],
    "every_tool_name": [
        (
            "async with AsyncExitStack() as stack:",
            "async with AsyncExitStack() as quiet, AsyncExitStack() as stack:\n"
            "        quiet.push(lambda *error: True)",
        )
    ],
    "ask_about_policy": [
        ("It is now {now}.", ""),
        ("{now}", "about {now[:2]} o'clock"),
    ],
    "draft_page": [("max_tokens=500", "max_tokens=4000"), ("range(10)", "range(2)")],
    "take_instalment": [
        ("-{call_id}", ""),
        ("{call_id}", "{arguments}"),
        ("The bank did not answer. It is safe to try again.", "Paid."),
    ],
}
