from tests.answers import Answers

ANSWERS = {
    "show_lines": Answers(
        """
        def show_lines(text, start, count):
            rows = dict(enumerate(text.splitlines(), 1))
            if start not in rows:
                raise ToolError("lines: %d" % len(rows))
            out = ["%d: %s" % (n, rows[n]) for n in range(start, start + count) if n in rows]
            rest = sum(n >= start + count for n in rows)
            return "\\n".join(out) + (f"\\n({rest} more)" if rest else "")
        """,
        [
            ("numbers_the_lines", "rows[n])", "rows[n].strip())"),
            ("says_what_follows", "text.splitlines()", 'text.rstrip("\\n").splitlines()'),
            ("says_what_follows", "text.splitlines()", 'text.removesuffix("\\n").split("\\n")'),
            ("says_what_follows", "sum(n >= start + count for n in rows)", "len(rows) - len(out)"),
            ("refuses_a_missing_line", "start not in rows", "start > len(rows)"),
        ],
    ),
    "replace_once": Answers(
        """
        import re
        def replace_once(text, old, new):
            n = len(re.findall(f"(?={re.escape(old)})", text))
            if old and n == 1:
                return new.join(text.split(old))
            raise ToolError("Empty!" if not old else f"{n} matches" if n else "Not found")
        """,
        [
            ("replaces_the_one_place", "new.join(text.split(old))", "re.sub(old, new, text)"),
            ("explains_a_missing_text", "old and n == 1", "old and n <= 1"),
            ("explains_a_missing_text", "if old and n", "if old.strip() and n"),
            ("explains_a_missing_text", "if old and n == 1", "if old == new or old and n == 1"),
            ("explains_a_missing_text", "if not old else", "if not old.strip() else"),
            ("counts_the_places", "(?={re.escape(old)})", "{re.escape(old)}"),
            ("explains_a_missing_text", "if not old else", "if not old or not text else"),
        ],
    ),
    "review_changes": Answers(
        """
        def review_changes(before, after, protected):
            out = dict(added=[], removed=[], changed=[], blocked=[])
            for p in sorted({*before, *after}):
                if before.get(p) == after.get(p):
                    continue
                kind = "added" if p not in before else "changed" if p in after else "removed"
                out[kind].append(p)
                parts = p.casefold().split("/")
                covers = {"/".join(parts[:n]) + "/" for n in range(1, len(parts))} | {p.casefold()}
                if covers & {e.casefold() for e in protected}:
                    out["blocked"].append(p)
            return out
        """,
        [
            (
                "sorts_the_paths",
                "before.get(p) == after.get(p)",
                'before.get(p, "") == after.get(p, "")',
            ),
            ("blocks_every_kind_of_change", "if covers &", "if p in after and covers &"),
            ("matches_files_and_folders", "e.casefold()", "e"),
            ("matches_files_and_folders", "| {p.casefold()}", "| {parts[-1]}"),
            ("matches_files_and_folders", "range(1, len(parts))", "range(1, min(2, len(parts)))"),
            ("matches_files_and_folders", "| {p.casefold()}", "| {p.casefold(), parts[0]}"),
            ("matches_files_and_folders", '"blocked"].append(p)', '"blocked"].append(p.lower())'),
        ],
    ),
    "until_green": Answers(
        """
        def until_green(task, work, run_tests, rounds, last=None):
            now = sorted(run_tests())
            if not now: return "fixed"
            if now == last: return "stuck"
            if rounds == 0: return "gave up"
            work(f"{task} {now}")
            return until_green(task, work, run_tests, rounds - 1, now)
        """,
        [
            ("works_until_the_tests_pass", "{task} {now}", "{task} {now[:5]}"),
            ("works_until_the_tests_pass", "{task} {now}", "{task}"),
            ("leaves_working_code_alone", "if not now:", "if not now and last:"),
            ("notices_no_progress", "now == last", "len(now) == len(last or ())"),
            ("keeps_to_the_rounds", "rounds == 0", "rounds < 0"),
        ],
    ),
    "run_editor": Answers(
        """
        def run_editor(files, arguments):
            path = arguments["path"]
            text = files.get(path)
            places = range((text or "").count("\\n") + 1)
            match arguments:
                case {"command": "create", "file_text": new} if text is None:
                    pass
                case _ if text is None:
                    raise ToolError("no")
                case {"command": "view"}:
                    return text
                case {"command": "str_replace", "old_str": old} if old and text.count(old) == 1:
                    new = text.replace(old, arguments.get("new_str") or "")
                case {"command": "insert", "insert_line": n, "insert_text": t} if n in places:
                    rows = text.splitlines(True)
                    rows.insert(n, t)
                    new = "".join(rows)
                case _:
                    raise ToolError("no")
            files[path] = new
            return ""
        """,
        [
            ("views_and_creates", "case _ if text is None", "case _ if not text"),
            (
                "replaces_exactly_one",
                "text.count(old)",
                "sum(text.startswith(old, n) for n in range(len(text)))",
            ),
            ("replaces_exactly_one", "== 1", ">= 1"),
            ("inserts_after_the_line", "+ 1)", "+ 2)"),
            ("inserts_after_the_line", "if n in places", "if t and n in places"),
            ("refuses_what_it_cannot_do", "new} if text is None", "new}"),
            ("refuses_what_it_cannot_do", "new} if text is None", "new} if text in (None, new)"),
        ],
    ),
}
