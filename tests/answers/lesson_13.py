from tests.answers import Answers

ANSWERS = {
    "trim_grants": Answers(
        """
        def trim_grants(grants, entries):
            kept = {}
            for role in grants:
                own = [e for e in entries if e["role"] == role]
                used = [e["tool"] for e in own if e["event"] == "answered"]
                kept[role] = list(filter(used.__contains__, grants[role]))
            return kept
        """,
        [
            ("keeps_what_was_used", "list(filter", "sorted(filter"),
            ("counts_own_answered_calls", ' if e["role"] == role', ""),
            ("counts_own_answered_calls", '== "answered"', '!= "refused"'),
            ("counts_own_answered_calls", '== "answered"', 'in ("answered", "failed")'),
            ("adds_nothing", "grants[role]))", "dict.fromkeys(grants[role] + used)))"),
            ("adds_nothing", "for role in grants:", "for role in filter(grants.get, grants):"),
            ("adds_nothing", "kept = {}", "kept = grants"),
            ("counts_own_answered_calls", "used.__contains__", "str(used).__contains__"),
        ],
    ),
    "refund_route": Answers(
        """
        def refund_route(role, euros, earlier, limits):
            if isinstance(euros, bool) or not isinstance(euros, (int, float)): return "refuse"
            if euros <= 0 or euros != euros: return "refuse"
            low, high = limits.get(role, (0, 0))
            total = euros + sum(earlier)
            return "refuse" if total > high else "ask" if total > low else "run"
        """,
        [
            ("routes_by_amount", "total > low", "total >= low"),
            ("routes_by_amount", "total > high", "total >= high"),
            ("counts_earlier_refunds", " + sum(earlier)", ""),
            ("counts_earlier_refunds", "sum(earlier)", "sum(set(earlier))"),
            ("refuses_an_unknown_role", "(0, 0)", 'limits["support"]'),
            ("refuses_an_odd_amount", " or euros != euros", ""),
            ("refuses_an_odd_amount", "isinstance(euros, bool) or ", ""),
            ("refuses_an_odd_amount", "isinstance(euros, bool)", "euros in (True, False)"),
        ],
    ),
    "audit_line": Answers(
        """
        def audit_line(user, call, names, key):
            mac = lambda v: hmac.digest(key, f"{v}".encode(), "sha256").hex()
            try:
                shown = call.parsed()
                for name in set(names) & set(shown):
                    shown[name] = mac(shown[name])
            except ValueError:
                shown = mac(call.arguments)
            return json.dumps(dict(arguments=shown, tool=call.name, user=user), ensure_ascii=False)
        """,
        [
            ("records_the_call", "arguments=shown", "arguments=call.arguments"),
            ("records_the_call", "ensure_ascii=False", "indent=2"),
            ("hashes_secrets", "digest(key", 'digest(b""'),
            ("hashes_secrets", 'f"{v}"', "v"),
            ("hashes_secrets", "= mac(shown[name])", "= shown[name] and mac(shown[name])"),
            ("hashes_broken_arguments", "mac(call.arguments)", "call.arguments"),
            ("stays_on_one_line", "False)", r'False).replace("\\n", "\n")'),
        ],
    ),
    "ApprovalDesk": Answers(
        """
        class ApprovalDesk:
            def __init__(self, seconds, clock):
                self.life, self.now, self.given = seconds, clock.now, []
            def approve(self, user, call):
                self.spend(user, call)
                self.given.append(([user, call.name, call.parsed()], self.now()))
            def spend(self, user, call):
                for entry in self.given:
                    if entry[0] == [user, call.name, call.parsed()]:
                        self.given.remove(entry)
                        return self.now() - entry[1] < self.life
                return False
        """,
        [
            ("needs_a_yes", "call.name", "call.id"),
            ("covers_only_that_call", "[user, ", "["),
            ("covers_only_that_call", ", call.parsed()", ""),
            ("covers_only_that_call", "[user, ", "[user.lower(), "),
            (
                "covers_only_that_call",
                "call.parsed()",
                'json.loads(call.arguments.replace(" ", ""))',
            ),
            ("ignores_layout", "call.parsed()", "call.arguments"),
            ("ignores_layout", "call.parsed()", "str(sorted(call.parsed().items()))"),
            ("spends_each_once", "self.given.remove(entry)", "pass"),
            ("spends_each_once", "self.spend(user, call)", "pass"),
            ("expires", "< self.life", "<= self.life"),
            (
                "expires",
                "self.spend(user, call)",
                "if any(e[0] == [user, call.name, call.parsed()] "
                "and self.now() - e[1] >= self.life for e in self.given): return\n"
                "        self.spend(user, call)",
            ),
        ],
    ),
    "refund_budget": Answers(
        """
        def refund_budget(euros, seconds, clock):
            held, lock = {}, Lock()
            def guard(call, proceed):
                cost = call.parsed()["euros"] if call.name == "refund_order" else 0
                ticket = object()
                with lock:
                    used = sum(n for end, n in held.values() if clock.now() < end)
                    if used + cost > euros: return call.error("No.")
                    held[ticket] = clock.now() + seconds, cost
                result = proceed(call)
                with lock:
                    if not result.ran: del held[ticket]
                return result
            return guard
        """,
        [
            ("keeps_to_the_budget", "cost > euros", "cost >= euros"),
            ("keeps_to_the_budget", "call.error", "call.result"),
            ("keeps_to_the_budget", '"No."', "None"),
            ("ignores_other_tools", 'call.name == "refund_order"', '"refund" in call.name'),
            (
                "ignores_other_tools",
                'call.parsed()["euros"] if call.name == "refund_order" else 0',
                'call.parsed()["euros"] * (call.name == "refund_order")',
            ),
            ("ignores_other_tools", 'call.name == "refund_order"', "True"),
            ("slides_the_window", "< end", "<= end"),
            ("slides_the_window", "now() + seconds", "now() // seconds * seconds + seconds"),
            ("gives_back_only_the_unspent", "not result.ran", "result.is_error"),
            ("gives_back_only_the_unspent", "del held[ticket]", "held.clear()"),
            ("gives_back_only_the_unspent", "del held[ticket]", "held.popitem()"),
            ("gives_back_only_the_unspent", "object()", "clock.now(), cost"),
            (
                "gives_back_only_the_unspent",
                "used = sum",
                "[held.pop(old) for old in list(held) if clock.now() >= held[old][0]]; used = sum",
            ),
            (
                "slides_the_window",
                "if not result.ran",
                "held[ticket] = clock.now() + seconds, cost\n            if not result.ran",
            ),
            (
                "reserves_first",
                "result = proceed(call)",
                "mine = held.pop(ticket); result = proceed(call); held[ticket] = mine",
            ),
        ],
    ),
}
