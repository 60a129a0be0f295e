from tests.answers import Answers

ANSWERS = {
    "gemini_mode": Answers(
        """
        def gemini_mode(choice):
            match choice:
                case "auto" | "none": return dict(mode=choice.upper())
                case "required": return dict(mode="ANY")
                case {"name": name}: return dict(allowed_function_names=[name], mode="ANY")
            raise ValueError(choice)
        """,
        [
            ("translates_the_three_words", 'dict(mode="ANY")', 'dict(mode="REQUIRED")'),
            ("forces_a_named_tool", '[name], mode="ANY"', '[name], mode="VALIDATED"'),
            ("forces_a_named_tool", "[name]", "name"),
            ("refuses_other_choices", 'case "required"', 'case "required" | "any"'),
            ("refuses_other_choices", "raise ValueError(choice)", 'return {"mode": "AUTO"}'),
            (
                "refuses_other_choices",
                "match choice:",
                "match choice.strip() if isinstance(choice, str) else choice:",
            ),
            (
                "refuses_other_choices",
                '{"name": name}:',
                '_ if "name" in choice and (name := choice["name"]):',
            ),
        ],
    ),
    "answer_gemini": Answers(
        """
        def answer_gemini(parts, run_tool):
            def one(asked):
                out = dict(asked)
                arguments = out.pop("args", {})
                try:
                    out["response"] = dict(output=run_tool(out["name"], arguments))
                except ToolError as error:
                    out["response"] = dict(error=error.args[0])
                return dict(function_response=out)
            calls = [p["function_call"] for p in parts if "function_call" in p]
            return dict(parts=[one(c) for c in calls], role="user")
        """,
        [
            ("answers_each_part", "in calls]", "in calls[:1]]"),
            ("answers_each_part", 'if "function_call" in p', 'if "text" not in p'),
            ("answers_each_part", "[one(c) for", "[one(c) and one(c) for"),
            ("answers_each_part", ' if "function_call" in p', ""),
            ("copes_with_missing_keys", 'pop("args", {})', 'pop("args")'),
            ("copes_with_missing_keys", "dict(asked)", 'dict(asked, id=asked.get("id"))'),
            ("reports_a_tool_error", "dict(error=", "dict(output="),
            ("answers_each_part", 'if "function_call" in p', 'if list(p) == ["function_call"]'),
            (
                "copes_with_missing_keys",
                "for c in calls]",
                "for n, c in enumerate(calls) if c not in calls[:n]]",
            ),
            ("copes_with_missing_keys", 'role="user")', 'role="user") if calls else None'),
        ],
    ),
    "parse_tagged_calls": Answers(
        """
        def parse_tagged_calls(output):
            calls, text = [], output
            for whole, inside in re.findall("(?s)(<tool_call>(.*?)</tool_call>)", output):
                try:
                    one = json.loads(inside)
                    good = type(one["name"]) is str and type(one["arguments"]) is dict
                except (ValueError, TypeError, KeyError):
                    good = False
                if good:
                    calls.append(one)
                    text = text.replace(whole, "", 1)
            return dict(calls=calls, text=text.strip())
        """,
        [
            ("parts_text_from_a_call", "text.strip()", "output.strip()"),
            ("finds_several_calls", ".*?", ".*"),
            ("finds_several_calls", "(?s)", ""),
            ("finds_several_calls", "if good:", 'if good and one["arguments"]:'),
            ("leaves_what_is_no_call", "TypeError, ", ""),
            ("leaves_what_is_no_call", ' and type(one["arguments"]) is dict', ""),
            ("leaves_what_is_no_call", "</tool_call>)", "(?:</tool_call>|$))"),
            (
                "leaves_what_is_no_call",
                'type(one["name"])',
                'type(one.get("name", "") if type(one) is dict else 0)',
            ),
            ("finds_several_calls", "</tool_call>)", "</tool_call>\\n?)"),
        ],
    ),
    "tame_runner": Answers(
        """
        def tame_runner(client, question, look_up):
            import anthropic
            def safe(order_id: int):
                try:
                    return look_up(order_id)
                except Exception as error:
                    raise ToolError(type(error).__name__)
            tools = [anthropic.beta_tool(safe, name="get_order", description="Find an order.")]
            *_, last = client.beta.messages.tool_runner(
                model=CLAUDE, max_tokens=1000, tools=tools, thread=False, max_iterations=4,
                messages=[dict(role="user", content=question)])
            if last.stop_reason == "end_turn":
                return "".join(getattr(b, "text", "") for b in last.content)
        """,
        [
            ("runs_the_tool", "look_up(order_id)", "look_up(str(order_id))"),
            ("keeps_a_crash_private", "type(error).__name__", "str(error)"),
            ("keeps_a_crash_private", "raise ToolError", "return str"),
            ("keeps_a_crash_private", "except Exception", "except OSError"),
            ("ends_and_says_so", " max_iterations=4,", ""),
            ("ends_and_says_so", "in last.content)", "in last.content[-1:])"),
            ("ends_and_says_so", '== "end_turn"', '!= "tool_use"'),
            (
                "keeps_a_crash_private",
                "except Exception",
                "except ToolError:\n            raise\n        except Exception",
            ),
            ("ends_and_says_so", "in last.content)", "in last.content).strip()"),
            ("ends_and_says_so", "in last.content)", "in last.content) or None"),
            ("ends_and_says_so", '== "end_turn"', 'not in ("tool_use", "max_tokens", "refusal")'),
        ],
    ),
    "chat_to_messages": Answers(
        """
        def chat_to_messages(history):
            from itertools import groupby
            def safe(text):
                return re.sub(r"[^\\w-]", "_", text, flags=re.ASCII)
            def blocks(m):
                if m["role"] == "tool":
                    old = m["tool_call_id"]
                    yield dict(type="tool_result", tool_use_id=safe(old), content=m["content"])
                elif m["content"]:
                    yield dict(type="text", text=m["content"])
                for c in m.get("tool_calls") or ():
                    f = c["function"]
                    given = json.loads(f["arguments"] or "{}")
                    yield dict(type="tool_use", id=safe(c["id"]), name=f["name"], input=given)
            rest = [m for m in history if m["role"] != "system" if [*blocks(m)]]
            runs = groupby(rest, lambda m: m["role"].replace("tool", "user"))
            return dict(
                system="".join(m["content"] for m in history if m["role"] == "system"),
                messages=[dict(role=r, content=[b for m in ms for b in blocks(m)]) for r, ms in runs])
        """,
        [
            ("moves_a_round_trip", "input=given", 'input=f["arguments"]'),
            ("moves_a_round_trip", ' if m["role"] != "system"', ""),
            (
                "joins_neighbours",
                'groupby(rest, lambda m: m["role"].replace("tool", "user"))',
                '[(m["role"].replace("tool", "user"), [m]) for m in rest]',
            ),
            ("copes_with_emptiness", 'elif m["content"]:', 'elif m["content"] is not None:'),
            ("copes_with_emptiness", ' or "{}"', ""),
            ("cleans_the_ids", "safe(old)", "old"),
            (
                "joins_neighbours",
                'lambda m: m["role"].replace("tool", "user"))',
                'lambda m: (m["role"].replace("tool", "user"), "tool_calls" in m))\n'
                "    runs = ((key[0], ms) for key, ms in runs)",
            ),
            ("cleans_the_ids", ", flags=re.ASCII", ""),
            ("copes_with_emptiness", 'text=m["content"]', 'text=m["content"].strip()'),
        ],
    ),
}
