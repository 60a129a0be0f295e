from tests.answers import Answers

ANSWERS = {
    "customer_feed": Answers(
        """
        def customer_feed(events, labels):
            def shown(e):
                block = e.get("content_block", {})
                if block.get("type") == "tool_use":
                    return labels.get(block["name"], "Working")
                return e.get("delta", {}).get("text")
            return filter(None, map(shown, events))
        """,
        [
            (
                "yields_only_the_text",
                '.get("text")',
                '.get("text", e.get("delta", {}).get("thinking"))',
            ),
            ("labels_each_call", '"Working"', 'block["name"]'),
            ("labels_each_call", 'block.get("type") == "tool_use"', '"name" in block'),
            ("does_not_wait", "shown, events", "shown, list(events)"),
            ("does_not_wait", "filter(None,", "filter(lambda text: text and text.strip(),"),
            (
                "labels_each_call",
                'labels.get(block["name"], "Working")',
                'labels.get(block["name"]) or "Working"',
            ),
            ("labels_each_call", "labels.get(", "labels.pop("),
        ],
    ),
    "without_thinking": Answers(
        """
        def without_thinking(messages):
            copy = json.loads(json.dumps(messages))
            for m in copy:
                if not isinstance(m["content"], str):
                    m["content"] = [b for b in m["content"] if not b["type"].endswith("thinking")]
            return [m for m in copy if m["content"]]
        """,
        [
            ("drops_both_kinds", "endswith", "startswith"),
            (
                "drops_both_kinds",
                'not b["type"].endswith("thinking")',
                'b["type"] in ("text", "tool_use")',
            ),
            (
                "drops_both_kinds",
                "[m for m in copy",
                '[dict(role=m["role"], content=m["content"]) for m in copy',
            ),
            ("drops_both_kinds", 'not isinstance(m["content"], str)', "True"),
            ("drops_an_emptied_message", ' if m["content"]]', "]"),
            ("leaves_the_history_alone", "json.loads(json.dumps(messages))", "messages.copy()"),
            (
                "drops_an_emptied_message",
                '[m for m in copy if m["content"]]',
                '[m for n, m in enumerate(copy) if m["content"] and m not in copy[:n]]',
            ),
            (
                "drops_an_emptied_message",
                'not b["type"].endswith("thinking")',
                '"thinking" not in str(b)',
            ),
            (
                "leaves_the_history_alone",
                "    copy = json",
                '    if "thinking" not in str(messages): return messages\n    copy = json',
            ),
        ],
    ),
    "join_chunks": Answers(
        """
        def join_chunks(chunks):
            pieces, reason = [], None
            for chunk in chunks:
                if not chunk["choices"]: continue
                pieces += chunk["choices"][0]["delta"].get("tool_calls", ())
                reason = chunk["choices"][0]["finish_reason"] or reason
            if reason != "tool_calls": return []
            calls = []
            for index in sorted(dict.fromkeys(p["index"] for p in pieces)):
                own = [p for p in pieces if p["index"] == index]
                text = "".join(p["function"].get("arguments", "") for p in own)
                name = own[0]["function"]["name"]
                calls.append(dict(id=own[0]["id"], name=name, arguments=json.loads(text or "{}")))
            return calls
        """,
        [
            ("joins_one_call", "for p in own)", "for p in own[1:])"),
            ("sorts_mixed_calls", "sorted(", "list("),
            ("sorts_mixed_calls", "return calls", 'return sorted(calls, key=lambda c: c["id"])'),
            ("wants_the_finish_reason", 'reason != "tool_calls"', 'reason in (None, "length")'),
            ("sorts_mixed_calls", '"tool_calls", ())', '"tool_calls", ())[:1]'),
            ("copes_with_empty_parts", 'if not chunk["choices"]: continue', "pass"),
            ("copes_with_empty_parts", ' or "{}"', ""),
            ("copes_with_empty_parts", '"arguments", "")', '"arguments", "").strip()'),
            (
                "wants_the_finish_reason",
                "pieces += chunk",
                'if not chunk["choices"][0]["finish_reason"]: pieces += chunk',
            ),
            ("wants_the_finish_reason", 'reason != "tool_calls"', "not reason"),
            ("wants_the_finish_reason", 'reason != "tool_calls"', 'reason == "length"'),
            (
                "copes_with_empty_parts",
                '[p for p in pieces if p["index"] == index]',
                '[p for n, p in enumerate(pieces) if p["index"] == index and p not in pieces[:n]]',
            ),
            ("wants_the_finish_reason", " or reason", ""),
            (
                "copes_with_empty_parts",
                'if not chunk["choices"]:',
                'if not chunk["choices"] or chunk["choices"][0]["delta"].get("content"):',
            ),
        ],
    ),
    "stream_whole": Answers(
        """
        def stream_whole(client, messages, screen, left):
            import anthropic
            if left == 0: return
            try:
                with client.messages.stream(model=CLAUDE, max_tokens=1000, messages=messages) as s:
                    for event in s:
                        if event.type == "text": screen.add(event.text)
                    reply = s.get_final_message()
            except anthropic.APIError:
                reply = None
            if reply and reply.stop_reason: return reply
            screen.clear()
            return stream_whole(client, messages, screen, left - 1)
        """,
        [
            ("shows_a_good_stream", "event.text", "event.snapshot"),
            ("starts_afresh", "screen.clear()", "pass"),
            ("starts_afresh", "anthropic.APIError", "Exception"),
            ("shows_a_good_stream", "in s:", "in list(s):"),
            ("starts_afresh", "anthropic.APIError", "OSError"),
            ("starts_afresh", "anthropic.APIError", "anthropic.APIStatusError"),
            ("accepts_any_stop_reason", "stop_reason:", 'stop_reason not in (None, "refusal"):'),
            ("starts_afresh", " and reply.stop_reason", ""),
            ("gives_up_in_time", "left == 0", "left < 0"),
            ("gives_up_in_time", "screen.clear()", "if left > 1: screen.clear()"),
            ("accepts_any_stop_reason", "reply.stop_reason:", 'reply.stop_reason == "end_turn":'),
            ("accepts_any_stop_reason", '== "text":', '== "text" and event.text.strip():'),
            (
                "accepts_any_stop_reason",
                "reply.stop_reason:",
                'reply.stop_reason and reply.content[-1].type == "text":',
            ),
            (
                "accepts_any_stop_reason",
                "reply.stop_reason:",
                "reply.stop_reason and reply.content:",
            ),
            ("shows_a_good_stream", "messages=messages", "messages=messages[-1:]"),
        ],
    ),
    "rebuild_turn": Answers(
        """
        def rebuild_turn(events):
            reasons = [e["delta"]["stop_reason"] for e in events if e["type"] == "message_delta"]
            if reasons not in (["end_turn"], ["tool_use"]): return None
            blocks = [e["content_block"] for e in events if "content_block" in e]
            for n, block in enumerate(blocks):
                own = [e["delta"] for e in events if "delta" in e and e.get("index") == n]
                joined = lambda key: "".join(d.get(key, "") for d in own)
                for key in block.keys() & {"text", "thinking", "signature"}:
                    block[key] = joined(key)
                if "input" in block:
                    block["input"] = json.loads(joined("partial_json") or "{}")
            return blocks
        """,
        [
            ("rebuilds_text_and_a_call", "json.loads", "str"),
            ("keeps_all_thinking", ', "signature"', ""),
            ("keeps_all_thinking", "= joined(key)", "= joined(key).lstrip()"),
            (
                "keeps_all_thinking",
                "return blocks",
                'return [b for b in blocks if "data" not in b]',
            ),
            ("keeps_calls_apart", ' or "{}"', ""),
            (
                "keeps_all_thinking",
                "= joined(key)",
                '= own[-1][key] if key == "signature" else joined(key)',
            ),
            (
                "keeps_calls_apart",
                'e.get("index") == n',
                '(e.get("index") == n or "text" in e["delta"])',
            ),
            ("keeps_calls_apart", ' and e.get("index") == n', ""),
            (
                "refuses_an_unfinished_turn",
                'reasons not in (["end_turn"], ["tool_use"])',
                "not reasons",
            ),
            ("keeps_all_thinking", '"input" in block', 'block["type"] == "tool_use"'),
            (
                "keeps_calls_apart",
                'd.get(key, "") for d in own',
                'd[key] for d in own if d.get(key, "").strip()',
            ),
            ("refuses_an_unfinished_turn", "return blocks", "return blocks or None"),
        ],
    ),
}
