from tests.answers import Answers

ANSWERS = {
    "openai_bill": Answers(
        """
        def openai_bill(usages, p):
            full = sum(u["input_tokens"] * p["input"] + u["output_tokens"] * p["output"] for u in usages)
            cached = sum(u["input_tokens_details"]["cached_tokens"] for u in usages)
            return (full - cached * (p["input"] - p["cached"])) * 1e-6
        """,
        [
            ("adds_up_the_requests", "1e-6", "1e-3"),
            ("counts_cached_tokens_once", 'p["cached"]', '(p["cached"] or p["input"])'),
            (
                "counts_cached_tokens_once",
                "    full = ",
                "    usages = {str(u): u for u in usages}.values()\n    full = ",
            ),
            ("counts_cached_tokens_once", '(p["input"] - p["cached"])', '-p["cached"]'),
            (
                "counts_reasoning_once",
                'u["output_tokens"]',
                '(u["output_tokens"] + u["output_tokens_details"]["reasoning_tokens"])',
            ),
        ],
    ),
    "cacheable_request": Answers(
        """
        def cacheable_request(tools, handbook, now, question):
            stable = dict(type="text", text=handbook, cache_control=dict(type="ephemeral", ttl="1h"))
            clock = dict(type="text", text=now)
            return dict(tools=sorted(tools, key=str), system=[stable, clock],
                        messages=[dict(role="user", content=question)])
        """,
        [
            ("loses_nothing", "[stable, clock]", "[stable]"),
            ("shares_the_prefix", "[stable, clock]", "[clock, stable]"),
            ("shares_the_prefix", "text=now", 'text=now, cache_control=dict(type="ephemeral")'),
            ("survives_a_shuffle", "sorted(tools, key=str)", "tools"),
            ("survives_a_shuffle", "sorted(tools, key=str)", "tools.sort(key=str) or tools"),
        ],
    ),
    "fit_rows": Answers(
        """
        def fit_rows(rows, fields, most):
            kept = [{k: v for k, v in r.items() if k in fields and v is not None} for r in rows]
            while True:
                text = json.dumps(dict(left_out=len(rows) - len(kept), rows=kept),
                                  ensure_ascii=False, separators=(",", ":"))
                if len(text) <= most:
                    return text
                kept.pop()
        """,
        [
            ("keeps_the_wanted_fields", "k in fields", "k in (fields or r)"),
            ("keeps_the_wanted_fields", "v is not None", "v"),
            ("fills_the_budget", "<= most", "< most"),
            ("fills_the_budget", '(",", ":")', "None"),
            ("leaves_no_gaps", "kept.pop()", "kept.remove(max(kept, key=lambda r: len(str(r))))"),
            ("spells_letters_as_they_are", "ensure_ascii=False", "ensure_ascii=True"),
            ("keeps_the_wanted_fields", "k in fields", "k in str(fields)"),
        ],
    ),
    "trim_to_budget": Answers(
        """
        def trim_to_budget(messages, budget, size):
            rest, taken, best = list(messages), [], None
            while rest:
                taken.insert(0, m := rest.pop())
                budget -= size(m)
                if m["role"] == "user" and "'tool_result'" not in repr(m):
                    if best is None or budget >= 0:
                        best = taken[:]
            if len(best) == len(messages):
                return best
            best = __import__("copy").deepcopy(best)
            for m in best:
                if isinstance(m["content"], list):
                    m["content"] = [b for b in m["content"] if "thinking" not in b["type"]]
            return best
        """,
        [
            ("keeps_all_that_fits", "best = taken[:]", "best = messages[messages.index(m):]"),
            ("keeps_all_that_fits", ">= 0", "> 0"),
            ("makes_no_orphans", """ and "'tool_result'" not in repr(m)""", ""),
            ("makes_no_orphans", """"'tool_result'" not in repr(m)""", 'type(m["content"]) is str'),
            ("makes_no_orphans", "'tool_result'", "tool_result"),
            ("keeps_the_last_question", "best is None or ", ""),
            ("drops_thinking_after_a_cut", "len(best) == len(messages)", "True"),
            ("drops_thinking_after_a_cut", '"thinking" not in b["type"]', '"thinking" not in b'),
            ("drops_thinking_after_a_cut", "== len(messages)", ">= len(messages) - 1"),
            (
                "drops_thinking_after_a_cut",
                '"thinking" not in b["type"]',
                'b["type"] in ("text", "tool_use", "tool_result")',
            ),
            (
                "drops_thinking_after_a_cut",
                'isinstance(m["content"], list)',
                'm["role"] == "assistant"',
            ),
            ("leaves_the_history_alone", "list(messages)", "messages"),
            ("leaves_the_history_alone", "deepcopy", "copy"),
            ("drops_thinking_after_a_cut", 'not in b["type"]', "not in str(b)"),
        ],
    ),
    "selective_cache": Answers(
        """
        def selective_cache(run, lifetimes, spoils, now):
            entries = []
            def cached(user, name, arguments):
                entries[:] = [e for e in entries if e[0] not in spoils.get(name, ())]
                for tool, who, what, until, value in entries:
                    if tool == name and who == user and what == arguments and now() < until:
                        return value
                value = run(user, name, arguments)
                entries.append((name, user, arguments, now() + lifetimes.get(name, 0), value))
                return value
            return cached
        """,
        [
            ("answers_a_repeat", "get(name, 0)", "get(name, 60)"),
            (
                "answers_a_repeat",
                "what == arguments",
                "json.dumps(what, sort_keys=True).lower() == json.dumps(arguments, sort_keys=True).lower()",
            ),
            ("answers_a_repeat", "tool == name and ", ""),
            ("keeps_users_apart", " and who == user", ""),
            ("knows_a_repeat", "what == arguments", "str(what) == str(arguments)"),
            ("knows_a_repeat", "< until:", "< until and value:"),
            ("expires_on_time", "now() < until", "now() <= until and tool in lifetimes"),
            ("spoils_just_enough", "if e[0] not in", "if e[1] != user or e[0] not in"),
            (
                "spoils_just_enough",
                "spoils.get(name, ())",
                "(sum(spoils.values(), []) if name in spoils else ())",
            ),
            ("spoils_just_enough", "e[0] not in spoils.get(name, ())", "name not in spoils"),
            (
                "copes_with_failure",
                "value = run(user, name, arguments)",
                "try: value = run(user, name, arguments)\n        except OSError: value = 'raises'",
            ),
            ("spoils_just_enough", "value = run(", "spoils.pop(name, None); value = run("),
            (
                "spoils_just_enough",
                "e[0] not in spoils.get(name, ())",
                "not any(s in str(e) for s in spoils.get(name, ()))",
            ),
        ],
    ),
}
