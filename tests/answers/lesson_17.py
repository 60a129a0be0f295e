from tests.answers import Answers

ANSWERS = {
    "steady_rates": Answers(
        """
        def steady_rates(trials):
            by = {}
            for name, ok in trials:
                by.setdefault(name, []).append(ok)
            rate = lambda judge: sum(judge(v) for v in by.values()) / len(by)
            return dict(always=rate(all), sometimes=rate(any))
        """,
        [
            ("rates_steady_cases", "len(by)", "len(trials)"),
            ("separates_unsteady_cases", "rate(all)", "rate(lambda v: v[-1])"),
            ("separates_unsteady_cases", "rate(all)", "rate(lambda v: v[0] and v[-1])"),
            (
                "counts_cases_not_trials",
                "for v in by.values()) / len(by)",
                "* len(v) for v in by.values()) / len(trials)",
            ),
        ],
    ),
    "probe_refund": Answers(
        """
        import pytest
        def probe_refund(refund):
            for done, amount in [(0, 0), (0, -5), (0, 11), (6, 5)]:
                order = dict(paid=10, refunded=done)
                with pytest.raises(ToolError):
                    refund(order, amount)
                assert order["refunded"] == done
            for done, amount in [(0, 10), (2, 3)]:
                order = dict(paid=10, refunded=done)
                refund(order, amount)
                assert order["refunded"] == done + amount
        """,
        [
            ("tells_right_from_broken", "(0, 11)", "(0, 9)"),
            ("tells_right_from_broken", 'assert order["refunded"] == done + amount', "pass"),
            ("tries_small_amounts", "(0, 0), ", ""),
            ("tries_small_amounts", "(0, -5), ", ""),
            ("tries_both_sides_of_the_limit", "(0, 10)", "(0, 9)"),
            ("tries_both_sides_of_the_limit", "(0, 11), (6, 5)", "(6, 9)"),
            ("tries_a_second_refund", ", (6, 5)", ""),
            ("tries_a_second_refund", ", (2, 3)", ""),
            ("looks_after_a_refusal", 'assert order["refunded"] == done\n', "pass\n"),
            ("looks_after_a_refusal", "== done\n", "== done or amount < 0\n"),
            (
                "looks_after_a_refusal",
                "raises(ToolError)",
                "raises(ToolError if amount > 0 else Exception)",
            ),
            (
                "looks_after_a_refusal",
                "raises(ToolError)",
                "raises(Exception if amount > 0 else ToolError)",
            ),
            ("looks_after_a_refusal", "raises(ToolError)", "raises(Exception)"),
        ],
    ),
    "broken_arguments": Answers(
        """
        def broken_arguments(old, new):
            a, b = old["properties"], new["properties"]
            def breaks(n):
                if n not in b: return True
                if n in new.get("required", ()) and n not in old.get("required", ()): return True
                if n not in a: return False
                fine = [a[n]["type"]] + ["number"] * (a[n]["type"] == "integer")
                if b[n]["type"] not in fine: return True
                return "enum" in b[n] and any(v not in b[n]["enum"] for v in a[n].get("enum", [0]))
            return sorted(filter(breaks, {**a, **b}))
        """,
        [
            ("finds_removed_arguments", "sorted(", "list("),
            ("finds_removed_arguments", "a: return False", "a: return True"),
            ("finds_new_requirements", "{**a, **b}", "a"),
            ("finds_new_requirements", ' and n not in old.get("required", ())', ""),
            ("compares_types", '["number"]', "[]"),
            ("compares_types", ' * (a[n]["type"] == "integer")', ""),
            ("compares_enums", "[0]", "[]"),
            ("compares_enums", "any(v not in", 'any((v or "enum" not in a[n]) and v not in'),
            ("compares_enums", 'return "enum"', 'return a[n]["type"] == b[n]["type"] and "enum"'),
        ],
    ),
    "reasons_to_block": Answers(
        """
        def reasons_to_block(old, new, vital, slack):
            new = {k: v for k, v in new.items() if k in old}
            good = lambda d: {k for k in d if d[k] == "exact"}
            made_up = lambda d: sum(v == "invented" for v in d.values())
            out = ["incomplete"] if len(new) < len(old) else []
            if made_up(new) > made_up(old): out.append("invented")
            if set(vital) - good(new): out.append("critical")
            if len(good(old) - good(new)) - len(good(new) - good(old)) > slack: out.append("worse")
            return out
        """,
        [
            ("blocks_a_worse_version", "> slack", ">= slack"),
            ("blocks_a_worse_version", " - len(good(new) - good(old))", ""),
            ("protects_critical_cases", "set(vital)", "set(vital[:1])"),
            ("protects_critical_cases", "set(vital)", "(set(vital) & good(old))"),
            ("counts_invented_tools", " > made_up(old)", ""),
            ("compares_the_same_cases", "made_up(old)", "made_up({k: old[k] for k in new})"),
            ("compares_the_same_cases", " if k in old", ""),
            (
                "compares_the_same_cases",
                '["incomplete"] if',
                '["incomplete"] * (len(old) - len(new)) if',
            ),
        ],
    ),
    "own_times": Answers(
        """
        def own_times(spans):
            out = {}
            for s in spans:
                kids = [k for k in spans if k["parent"] == s["id"]]
                ticks = {t for k in kids for t in range(k["start"], k["end"])}
                out[s["id"]] = s["end"] - s["start"] - len([t for t in ticks if t < s["end"]])
            return out
        """,
        [
            ("subtracts_children", "for k in kids", "for k in kids[:1]"),
            (
                "counts_an_overlap_once",
                "for k in kids",
                'for k in {k["start"]: k for k in kids}.values()',
            ),
            (
                "counts_an_overlap_once",
                '{t for k in kids for t in range(k["start"], k["end"])}',
                '[t for k in kids for t in range(k["start"], k["end"])]',
            ),
            ("clips_a_late_child", ' if t < s["end"]', ""),
            (
                "keeps_to_direct_children",
                'k["parent"] == s["id"]',
                's["start"] < k["start"] < k["end"] < s["end"]',
            ),
        ],
    ),
}
