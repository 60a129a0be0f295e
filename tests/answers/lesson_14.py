from tests.answers import Answers

ANSWERS = {
    "risk_from_hints": Answers(
        """
        def risk_from_hints(annotations, trusted):
            match trusted, annotations:
                case False, _: return "destructive"
                case _, {"readOnlyHint": True}: return "read"
                case _, {"destructiveHint": False}: return "write"
                case _, {"destructiveHint": True}: return "destructive"
                case _: return "destructive"
        """,
        [
            ("follows_the_hints", '{"readOnlyHint": True}', '{"readOnlyHint": _}'),
            ("takes_silence_for_danger", 'case _: return "destructive"', 'case _: return "write"'),
            (
                "takes_silence_for_danger",
                'case _, {"destructiveHint": False}:',
                'case _, {"destructiveHint": False} | {"idempotentHint": True}:',
            ),
            ("takes_silence_for_danger", 'Hint": False}', 'Hint": False | None}'),
            ("doubts_a_stranger", "case False, _", "case False, None"),
        ],
    ),
    "find_lookalikes": Answers(
        """
        def find_lookalikes(ours, theirs):
            table = str.maketrans(TWINS | dict.fromkeys("_-."))
            def plain(name):
                return name.lower().translate(table)
            return {t: o for t in theirs for o in ours if plain(t) == plain(o)}
        """,
        [
            ("finds_a_copy", "if plain(t)", "if t != o and plain(t)"),
            ("finds_a_copy", "{t: o", "{o: t + '?'"),
            ("finds_a_copy", "plain(t) == plain(o)", "plain(o) in plain(t)"),
            ("finds_a_copy", '"_-."', '"_-.23456789"'),
            ("sees_through_case_and_separators", '"_-."', '"_-"'),
            ("sees_through_case_and_separators", "in ours if", "in ours[:1] if"),
            ("sees_through_case_and_separators", ".lower()", ""),
            ("sees_through_twins", "TWINS | ", ""),
            ("sees_through_twins", "lower().translate(table)", "translate(table).lower()"),
            ("finds_a_copy", "name.lower()", "name.strip().lower()"),
        ],
    ),
    "listing_changes": Answers(
        """
        def listing_changes(approved, current):
            def flat(listing):
                return {
                    (t["name"], key, json.dumps(value, sort_keys=True))
                    for t in listing for key, value in t.items() if key != "_meta"
                }
            found = {}
            for name, key, _ in flat(approved) ^ flat(current):
                found[name] = sorted({key, *found.get(name, [])})
            old = [t["name"] for t in approved]
            for name, keys in found.items():
                if "name" in keys:
                    found[name] = "removed" if name in old else "added"
            return found
        """,
        [
            ("reports_each_kind", "if name in old", "if name not in old"),
            ("reports_each_kind", "found = {}", "found = {}\n    if not current: return found"),
            ("reports_each_kind", "flat(current)", "flat(current[:2])"),
            (
                "looks_at_every_key",
                'key != "_meta"',
                'key in ("name", "description", "inputSchema")',
            ),
            ("looks_at_every_key", 'key != "_meta"', 'key != "_meta" and value is not None'),
            ("looks_at_every_key", "sort_keys=True)", 'sort_keys=True).replace(" ", "")'),
            ("looks_at_every_key", ") ^ flat", ") - flat"),
            ("ignores_order_and_meta", ", sort_keys=True", ""),
            ("ignores_order_and_meta", ' if key != "_meta"', ""),
        ],
    ),
    "refund_server": Answers(
        """
        class Form(BaseModel):
            confirmed: bool
        class Paid(BaseModel):
            order_id: int
            amount: int
        def refund_server(totals, refunded):
            async def ask(order_id: int) -> Form | Elicit[Form]:
                return Elicit(f"#{order_id}?", Form) if totals[order_id] > 100 else Form(confirmed=True)
            async def refund(order_id: int, form: Annotated[Form, Resolve(ask)]) -> Paid:
                refunded.extend([order_id] * form.confirmed)
                return Paid(order_id=order_id, amount=totals[order_id] * form.confirmed)
            app = MCPServer("r", log_level="CRITICAL")
            app.add_tool(refund)
            return app
        """,
        [
            ("refunds_a_small_order", "> 100", ">= 100"),
            ("refunds_a_small_order", " -> Paid", ""),
            (
                "refunds_a_small_order",
                "Annotated[Form, Resolve(ask)]",
                "Form = Form(confirmed=True)",
            ),
            ("asks_about_a_large_order", "> 100", "> 101"),
            ("asks_about_a_large_order", 'f"#{order_id}?"', '"Sure?"'),
            (
                "takes_no_for_an_answer",
                "[order_id] * form.confirmed)\n        return",
                "[order_id])\n        return",
            ),
            ("takes_no_for_an_answer", "totals[order_id] > 100", "totals[order_id] >= 101"),
        ],
    ),
    "call_pinned": Answers(
        """
        async def call_pinned(clients, approved, name, arguments):
            if approved.get(name) is None:
                return [True, "Unknown."]
            prefix, own = name.split("__", 1)
            try:
                now = (await clients[prefix].list_tools(cache_mode="refresh")).tools
            except MCPError as down:
                return [True, str(down)]
            if approved[name] not in now:
                return [True, "Changed."]
            try:
                result = await clients[prefix].call_tool(own, arguments)
            except MCPError as error:
                return [True, str(error)]
            return [result.is_error, result.content[0].text]
        """,
        [
            ("routes_by_prefix", "call_tool(own", "call_tool(name"),
            (
                "routes_by_prefix",
                "own, arguments)",
                "own, {k: v for k, v in arguments.items() if v})",
            ),
            ("routes_by_prefix", "[0].text", "[0].text.strip()"),
            ("routes_by_prefix", "[result.is_error", "[False"),
            ("splits_once", 'split("__", 1)', 'split("__")'),
            ("keeps_to_the_allow_list", "approved.get(name) is None", "False"),
            ("catches_a_rug_pull", 'cache_mode="refresh"', ""),
            ("catches_a_rug_pull", "approved[name] not in now", "own not in [t.name for t in now]"),
            (
                "catches_a_rug_pull",
                "approved[name] not in now",
                "not any(t in now for t in approved.values())",
            ),
            (
                "catches_a_rug_pull",
                "approved[name] not in now",
                "(own, approved[name].description, approved[name].input_schema) not in "
                "[(t.name, t.description, t.input_schema) for t in now]",
            ),
            ("survives_a_failed_request", "str(error)", "error"),
            ("survives_a_failed_request", "MCPError as down", "OSError as down"),
            ("survives_a_failed_request", "MCPError as error", "OSError as error"),
        ],
    ),
}
