from tests.answers import Answers

ANSWERS = {
    "desk_or_person": Answers(
        """
        def desk_or_person(form, needs):
            try:
                fine = 1 >= form["confidence"] >= needs[form["desk"]]
            except (KeyError, TypeError):
                fine = False
            return form["desk"] if fine else "person"
        """,
        [
            ("sends_a_sure_form_on", "1 >=", "1 >"),
            ("keeps_to_each_bar", ">= needs", "> needs"),
            ("keeps_to_each_bar", 'needs[form["desk"]]', "min(needs.values())"),
            ("escalates_a_bad_form", "1 >= ", ""),
            (
                "escalates_a_bad_form",
                '1 >= form["confidence"] >= needs[form["desk"]]',
                'not (form["confidence"] > 1 or form["confidence"] < needs[form["desk"]])',
            ),
            ("keeps_to_each_bar", "if fine else", 'if fine and form["confidence"] else'),
            ("escalates_a_bad_form", ", TypeError", ""),
            ("escalates_a_bad_form", 'needs[form["desk"]]', 'needs[form["desk"].strip()]'),
            ("escalates_a_bad_form", 'form["confidence"]', 'form.get("confidence", 0)'),
        ],
    ),
    "filter_table": Answers(
        """
        def filter_table(tables, handle, column, value):
            if handle not in tables:
                raise ToolError(str(list(tables)))
            for row in tables[handle]:
                if column not in row:
                    raise ToolError(str(list(row)))
            kept = [row for row in tables[handle] if row.get(column) == value]
            name = max(tables, key=len) + "x"
            tables[name] = kept
            return dict(table=name, rows=len(kept), first=kept[:2])
        """,
        [
            ("stores_the_matches", "kept[:2]", "kept"),
            ("stores_the_matches", "row.get(column) == value", "str(value) in str(row[column])"),
            ("finds_a_free_handle", "max(tables, key=len)", "handle"),
            ("stores_the_matches", "tables[name] = kept", "pass"),
            ("finds_a_free_handle", 'max(tables, key=len) + "x"', 'f"table_{len(tables) + 1}"'),
            (
                "finds_a_free_handle",
                'max(tables, key=len) + "x"',
                """f"table_{len(tables) + 1 + (f'table_{len(tables) + 1}' in tables)}" """,
            ),
            (
                "allows_an_empty_table",
                "column not in row",
                "row is tables[handle][0] and row.get(column) is None",
            ),
            ("allows_an_empty_table", "handle not in tables", "not tables.get(handle)"),
            ("lists_what_there_is", "column not in row", "False"),
            ("lists_what_there_is", "str(list(tables))", '"No such table."'),
            ("finds_a_free_handle", 'max(tables, key=len) + "x"', 'f"t{len(tables) + 1}"'),
        ],
    ),
    "cheap_first": Answers(
        """
        def cheap_first(question, models, accept, budget):
            left, queue, found = budget, list(models), None
            queue.sort(key=lambda m: m[0])
            while queue and found is None and queue[0][0] <= left:
                price, ask = queue.pop(0)
                left -= price
                text = ask(question)
                found = text if text is not None and accept(text) else None
            return dict(spent=budget - left, answer=found)
        """,
        [
            ("climbs_until_accepted", "queue.sort(key=lambda m: m[0])", "pass"),
            ("climbs_until_accepted", " and found is None", ""),
            ("keeps_the_order_of_a_tie", "key=lambda m: m[0]", ""),
            ("passes_on_no_failure", "text is not None and ", ""),
            ("passes_on_no_failure", "text is not None and", "text and"),
            ("passes_on_no_failure", "accept(text)", "(accept(text) or not queue)"),
            ("stays_within_the_budget", "<= left", "< left"),
            ("stays_within_the_budget", "<= left", "<= budget"),
            ("stays_within_the_budget", "while queue and", "while queue and left and"),
        ],
    ),
    "search_shelves": Answers(
        """
        def search_shelves(db, query, shelves, limit):
            quoted = ['"%s"' % word for word in re.findall(r"\\w+", query)]
            if not quoted: return []
            sql = "select shelf, id from passages(?) order by bm25(passages)"
            rows = db.execute(sql, [" OR ".join(quoted)]).fetchall()
            return [name for shelf, name in rows if shelf in shelves][:limit]
        """,
        [
            ("ranks_the_matches", " order by bm25(passages)", ""),
            ("ranks_the_matches", '" OR "', '" "'),
            ("takes_any_query", "'\"%s\"' % word", "word"),
            ("takes_any_query", "\\w+", "[a-zA-Z]+"),
            ("takes_any_query", "\\w+", "\\w\\w+"),
            ("takes_any_query", '"%s"', '"%s"*'),
            ("takes_any_query", "\\w+", "[^\\W\\d]+"),
            ("takes_any_query", "if not quoted: return []", "pass"),
            ("keeps_to_the_shelves", ".fetchall()", ".fetchmany(limit)"),
            ("keeps_to_the_shelves", "[:limit]", "[:limit or None]"),
            ("keeps_to_the_shelves", "if shelf in shelves", "if shelf in shelves or not shelves"),
        ],
    ),
    "apply_steps": Answers(
        """
        def apply_steps(db, steps, verify):
            out = []
            db.execute("begin")
            with db:
                for n, step in enumerate(steps):
                    db.execute(f"savepoint s{n}")
                    try:
                        step(db)
                    except sqlite3.Error:
                        good = False
                    else:
                        good = verify(db) == []
                    if not good: db.execute(f"rollback to s{n}")
                    out.append(good)
            return out
        """,
        [
            ("commits_good_steps", "with db:", "if True:"),
            ("undoes_a_refused_step", "sqlite3.Error", "sqlite3.IntegrityError"),
            ("undoes_a_refused_step", "rollback to s{n}", "rollback to s0"),
            ("undoes_a_refused_step", "sqlite3.Error", "sqlite3.DatabaseError"),
            ("undoes_a_refused_step", "good = False", "out.append(False); continue"),
            ("undoes_a_step_that_fails_its_check", "verify(db) == []", "True"),
            ("undoes_everything_on_a_bug", "sqlite3.Error", "Exception"),
            ("undoes_everything_on_a_bug", "out.append(good)", "out.append(good); db.commit()"),
            (
                "undoes_a_refused_step",
                "out.append(good)",
                "out.append(good)\n            if out[-2:] == [False, False]: break",
            ),
        ],
    ),
}
