from tests.answers import Answers

ANSWERS = {
    "tools_sent": Answers(
        """
        def tools_sent(request):
            flat = [t | t.get("function", {}) for t in request.get("tools") or ()]
            def optional(properties=(), required=(), **_):
                return sorted(p for p in properties if p not in required)
            return {
                t["name"]: dict(optional=optional(**t.get("parameters", {})), strict=t.get("strict"))
                for t in flat if t["type"] == "function"
            }
        """,
        [
            ("reads_both_forms", "sorted(p", "list(p"),
            (
                "copes_with_missing_parts",
                "p for p in properties if p not in required",
                "set(properties) ^ set(required)",
            ),
            ("copes_with_missing_parts", 't.get("strict")', 't.get("strict", False)'),
            ("skips_other_tools", 't["type"] == "function"', '"name" in t'),
        ],
    ),
    "with_safe_errors": Answers(
        """
        from contextlib import contextmanager
        def with_safe_errors(function, let_through):
            @contextmanager
            def caught(box):
                try: yield
                except let_through: raise
                except ToolError as e: box.append("Error: " + str(e))
                except Exception: box.append("Error: the tool failed.")
            if inspect.iscoroutinefunction(function):
                async def safe(*a, **k):
                    with caught(box := []): box.append(await function(*a, **k))
                    return box[0]
            else:
                def safe(*a, **k):
                    with caught(box := []): box.append(function(*a, **k))
                    return box[0]
            return functools.update_wrapper(safe, function)
        """,
        [
            ("returns_values_and_errors", "except ToolError as", "except Exception as"),
            ("looks_like_the_function", "functools.update_wrapper(safe, function)", "safe"),
            ("lets_a_pause_through", "except let_through", "except ()"),
            (
                "lets_a_pause_through",
                "except let_through: raise",
                "except let_through as e: raise type(e)",
            ),
            (
                "lets_a_pause_through",
                "except let_through",
                "except tuple(c for c in let_through if not issubclass(c, ToolError))",
            ),
            ("works_for_async", "inspect.iscoroutinefunction(function)", "False"),
        ],
    ),
    "run_graph": Answers(
        """
        import copy
        def run_graph(nodes, edges, start, state, limit):
            s, steps = copy.deepcopy(state), 0
            while start != "END":
                steps += 1
                if steps > limit: raise RuntimeError
                old = dict(s)
                for k, v in nodes[start](s).items():
                    if k == "messages": s[k] += v
                    else: s[k] = v
                start = edges[start] if isinstance(edges[start], str) else edges[start](s)
            return s
        """,
        [
            (
                "follows_the_edges",
                "else: s[k] = v",
                "else: s[k] = s.get(k, {}) | v if isinstance(v, dict) else v",
            ),
            ("follows_the_edges", 'k == "messages"', "isinstance(s.get(k), list)"),
            ("chooses_from_the_new_state", "edges[start](s)", "edges[start](old)"),
            ("stops_at_the_limit", "steps > limit", "steps > max(limit, 1)"),
            ("stops_at_the_limit", "steps > limit", "steps >= limit"),
            ("leaves_the_state_alone", "copy.deepcopy", "copy.copy"),
        ],
    ),
    "run_handoffs": Answers(
        """
        def run_handoffs(agents, first, question, ask, max_turns, past=()):
            if max_turns < 1: return None
            me = agents[first]
            names = list(me["tools"]) + ["transfer_to_" + h for h in me["handoffs"]]
            said = ask(me["instructions"], names, [question, *past])
            if "call" not in said: return (first, said["text"])
            c, result = said["call"], "unknown tool"
            if c in me["tools"]: result = me["tools"][c]()
            elif c in names: first, result = c.removeprefix("transfer_to_"), "ok"
            return run_handoffs(agents, first, question, ask, max_turns - 1, [*past, (c, result)])
        """,
        [
            ("hands_over", 'me["tools"][c]()', 'str(me["tools"][c]())'),
            ("hands_over", "[*past, (c, result)]", "[(c, result)]"),
            (
                "keeps_each_agent_to_its_own",
                "c in names",
                'c.removeprefix("transfer_to_") in agents',
            ),
            ("shares_one_limit", "max_turns - 1", 'max_turns - (result != "ok")'),
        ],
    ),
    "run_node": Answers(
        """
        class Wait(BaseException): pass
        def run_node(node, answers):
            asked = []
            def interrupt(q):
                asked.append(q)
                if len(asked) > len(answers): raise Wait
                return answers[len(asked) - 1]
            try: value = node(interrupt)
            except Wait: return dict(waiting=asked[-1])
            return dict(done=value)
        """,
        [
            ("waits_and_goes_on", "asked[-1]", "asked[0]"),
            ("takes_any_value", "done=value", "done=value or None"),
            ("takes_any_value", "len(asked) - 1", "asked.index(q)"),
            ("cannot_be_caught", "(BaseException)", "(Exception)"),
            ("lets_its_errors_through", "except Wait", "except BaseException"),
        ],
    ),
}
