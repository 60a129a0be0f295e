from tests.answers import Answers

ANSWERS = {
    "load_groups": Answers(
        """
        def load_groups(groups, wanted, limit):
            names = []
            for group in filter(groups.__contains__, wanted):
                new = [name for name in groups[group] if name not in names]
                if len(names) + len(new) > limit:
                    continue
                names += new
            return names
        """,
        [
            ("loads_in_order", "groups.__contains__, wanted", "wanted.__contains__, groups"),
            (
                "loads_in_order",
                "        new = [",
                "        if not groups[group]: break\n        new = [",
            ),
            ("loads_in_order", "filter(groups.__contains__, wanted)", "wanted"),
            ("counts_a_shared_tool_once", "len(new)", "len(groups[group])"),
            ("skips_what_does_not_fit", "continue", "break"),
            ("skips_what_does_not_fit", "> limit", "> (limit or 99)"),
            ("skips_what_does_not_fit", "> limit", ">= limit"),
        ],
    ),
    "defer_rare_tools": Answers(
        """
        def defer_rare_tools(definitions, usage, keep):
            from collections import Counter
            calls = Counter({d["name"]: usage.get(d["name"], 0) for d in definitions})
            kept = dict(calls.most_common(keep))
            tools = [dict(d) for d in definitions]
            for d in tools:
                if d["name"] not in kept:
                    d["defer_loading"] = True
            return [SEARCH_TOOL] + tools
        """,
        [
            ("defers_the_rest", "not in kept", "in kept"),
            (
                "defers_the_rest",
                "dict(d) for",
                '{k: d[k] for k in ("name", "description", "input_schema")} for',
            ),
            ("defers_the_rest", "[SEARCH_TOOL] + tools", "tools"),
            ("ranks_the_definitions", "calls.most_common", "Counter(usage).most_common"),
            ("ranks_the_definitions", "most_common(keep)", "most_common(keep or None)"),
            ("leaves_the_definitions_alone", "dict(d) for", "d for"),
            (
                "ranks_the_definitions",
                "calls.most_common(keep)",
                "sorted(calls.items(), key=lambda p: p[::-1], reverse=True)[:keep]",
            ),
        ],
    ),
    "grade_search": Answers(
        """
        def grade_search(search, cases, k):
            from statistics import mean
            lost = [(q, set(need) - set(search(q)[:k]), need) for q, need in cases]
            return dict(
                recall=1 - mean(len(gone) / len(need) for _, gone, need in lost),
                incomplete=[q for q, gone, need in lost if gone],
            )
        """,
        [
            ("counts_hits", "recall=1 - ", "recall="),
            ("counts_hits", "need in lost if gone", "need in sorted(lost) if gone"),
            ("looks_at_the_first_k", "[:k]", ""),
            ("looks_at_the_first_k", "[:k]", "[: k + 1]"),
            ("gives_part_marks", "len(gone) / len(need)", "float(bool(gone))"),
            ("gives_part_marks", "in cases]", "in dict(cases).items()]"),
            (
                "gives_part_marks",
                "len(gone) / len(need)",
                "1 - (len(need) - len(gone)) / min(k, len(need))",
            ),
            (
                "gives_part_marks",
                "set(need) - set(search(q)[:k])",
                "{n for n in need if n not in str(search(q)[:k])}",
            ),
            ("gives_part_marks", "if gone]", "if gone == set(need)]"),
        ],
    ),
    "build_finder": Answers(
        r"""
        def build_finder(definitions):
            def split(text):
                return re.sub("([a-z])([A-Z])", r"\1 \2", text)
            db = sqlite3.connect(":memory:")
            db.execute("create virtual table t using fts5(id unindexed, a, b, c, tokenize=porter)")
            for d in definitions:
                keys = " ".join(d["input_schema"].get("properties", []))
                row = d["name"], split(d["name"]), d["description"], split(keys)
                db.execute("insert into t values (?, ?, ?, ?)", row)
            def find(query, limit):
                words = re.findall(r"[^\W_]+", split(query).lower())
                sql = "select id from t(?) order by bm25(t, 0, 10, 1, 1)"
                return [r[0] for r in db.execute(sql, [" OR ".join(words)])][:limit] if words else []
            return find
        """,
        [
            ("finds_by_any_word", '" OR "', '" "'),
            ("finds_by_any_word", ", tokenize=porter", ""),
            ("reads_names_and_parameters", "split(keys)", "keys"),
            ("reads_names_and_parameters", 'split(d["name"])', 'd["name"]'),
            ("reads_names_and_parameters", "split(query)", "query"),
            ("reads_names_and_parameters", "[^\\W_]+", "[a-z]+"),
            ("reads_names_and_parameters", r"[^\W_]+", r"\w+"),
            ("skips_the_rest_of_the_schema", "split(keys)", 'split(str(d["input_schema"]))'),
            ("ranks_names_first", "bm25(t, 0, 10, 1, 1)", "rank"),
            ("ranks_names_first", "[:limit]", "[: limit or None]"),
            ("ranks_names_first", "1, 1)", "1, 1) limit 5"),
            ("ranks_names_first", "[:limit]", ""),
            ("takes_any_query", ".lower()", ""),
            ("takes_any_query", " if words else []", ""),
            (
                "reads_names_and_parameters",
                'd["description"], split(keys)',
                'd["description"] + split(keys), ""',
            ),
            ("ranks_names_first", "10, 1, 1", "10, 1, 10"),
        ],
    ),
    "sandbox_functions": Answers(
        """
        def sandbox_functions(tools, dispatch, max_calls):
            from functools import partial
            sent = []
            def send(name, /, **arguments):
                if len(sent) == max_calls:
                    raise RuntimeError("Enough.")
                sent.append(name)
                result = dispatch(ToolCall(str(len(sent)), name, json.dumps(arguments)))
                if result.is_error:
                    raise RuntimeError("Failed: " + result.content)
                try:
                    return json.loads(result.content)
                except json.JSONDecodeError:
                    return result.content
            return {t.name: partial(send, t.name) for t in tools if not t.destructive}
        """,
        [
            ("dispatches_each_call", "partial(send, t.name)", "lambda **a: send(t.name, **a)"),
            ("dispatches_each_call", "json.dumps(arguments)", "arguments"),
            (
                "dispatches_each_call",
                "dumps(arguments)",
                "dumps({k: v for k, v in arguments.items() if v is not None})",
            ),
            (
                "dispatches_each_call",
                "json.loads(result.content)",
                "json.loads(result.content) if result.content[0] in '[{' else result.content",
            ),
            ("gives_each_call_an_id", "str(len(sent))", "name"),
            ("keeps_destructive_tools_out", " if not t.destructive", ""),
            (
                "keeps_destructive_tools_out",
                "partial(send, t.name)",
                "lambda name=t.name, **a: send(name, **a)",
            ),
            ("raises_an_error_result", 'raise RuntimeError("Failed', 'return str("Failed'),
            (
                "raises_an_error_result",
                "loads(result.content)",
                "loads(result.content) or result.content",
            ),
            ("raises_an_error_result", "return result.content", "return result.content.strip()"),
            ("raises_an_error_result", "result.is_error", "result.is_error or not result.content"),
            ("shares_one_budget", "len(sent) == max_calls", "sent.count(name) == max_calls"),
            ("shares_one_budget", "== max_calls", "> max_calls"),
            ("shares_one_budget", "sent = []", "sent = globals().setdefault('SENT', [])"),
            ("shares_one_budget", "sent = []", "global sent; sent = []"),
            (
                "raises_an_error_result",
                "result.is_error",
                "result.is_error and not result.content.isdigit()",
            ),
        ],
    ),
}
