"""Checks and hints for 12_patterns."""

import sqlite3
from contextlib import closing
from functools import partial
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import CITIES
from labkit.messages import Json

lesson = Lesson("12_patterns", imports=["labkit.tools"])


@lesson.exercise(
    hints=[
        "Read both values with `.get`, so that a missing key gives `None`.",
        "Test the desk, then the type with `isinstance`, then `needs[desk] <= confidence <= 1`.",
    ],
    takeaway="Choose a desk only when every test passes. A person is the default.",
)
def desk_or_person(answer: Any, form: Json, needs: Json) -> Any:
    return answer(form, needs)


def some_desks(case: Case) -> tuple[str, str, Json]:
    low, high = case.word("products_"), case.word("refunds_")
    return low, high, {low: case.randint(30, 50) / 100, high: case.randint(80, 95) / 100}


def expect_desk(case: Case, needs: Json, wanted: str, /, **form: Any) -> None:
    expect(case.observe(f"form={form}, needs={needs}", form=form, needs=needs), wanted)


@desk_or_person.essential
def sends_a_sure_form_on(case: Case) -> None:
    """A known desk with enough confidence is chosen.

    If everything goes to a person, the router saves nobody any work.

    Hint: Look the desk up in `needs`, and accept both `int` and `float`.
    """
    low, high, needs = some_desks(case)
    expect_desk(case, needs, low, desk=low, confidence=0.7)
    expect_desk(case, needs, high, desk=high, confidence=1)


@desk_or_person.check
def keeps_to_each_bar(case: Case) -> None:
    """A desk's own figure is enough, and anything less is not.

    A wrong refund costs more than a wrong word about a lamp, so the thresholds differ.

    Hint: Write `needs[desk] <= confidence <= 1`. A confidence of 0 can be enough.
    """
    *_, needs = some_desks(case)
    for desk, least in needs.items():
        expect_desk(case, needs, desk, desk=desk, confidence=least)
        expect_desk(case, needs, "person", desk=desk, confidence=round(least - 0.0001, 4))
    expect_desk(case, {"chat": 0}, "chat", desk="chat", confidence=0)
    expect_desk(case, {"VIP desk": 1}, "VIP desk", desk="VIP desk", confidence=1.0)


@desk_or_person.check
def escalates_a_bad_form(case: Case) -> None:
    """A form with a missing or senseless value goes to a person.

    The customer still needs an answer when the model fills the form in badly.

    Hint: Use `form.get`, test the type first, and return the desk only when every test passes.
    """
    low, _, needs = some_desks(case)
    for desk in ("legal", "", low.upper(), f" {low} ", low[:-1], f"{low}s"):
        expect_desk(case, needs, "person", desk=desk, confidence=1)
    expect_desk(case, needs, "person", desk=low)
    expect_desk(case, needs, "person", confidence=1)
    expect_desk(case, {"chat": 0}, "person", desk="chat")
    for confidence in ("0.99", 85, 1.01, float("nan"), None, -1, [1]):
        expect_desk(case, needs, "person", desk=low, confidence=confidence)


@lesson.exercise(
    hints=[
        "Raise both errors before you store anything. The columns are the keys of the first row.",
        "For the new handle, count upwards until you reach a name that is not in `tables`.",
    ],
    takeaway="The model gets a name, a count and a sample. The data stays with you.",
)
def filter_table(answer: Any, tables: Json, handle: str, column: str, value: Any) -> Json:
    from labkit.tools import ToolError

    try:
        return {"returned": answer(tables, handle, column, value), "tables": tables}
    except ToolError as error:
        return {"returned": f"ToolError: {error}", "tables": tables}


def sales(case: Case, cities: list[str]) -> list[Json]:
    return [{"city": city, "total": case.randint(10, 999)} for city in cities]


def expect_filtered(case: Case, tables: Json, handle: str, column: str, value: Any) -> Json:
    given = f"handle={handle!r}, column={column!r}, value={value!r}, tables={tables}"
    seen = case.observe(given, tables=tables, handle=handle, column=column, value=value)
    returned, kept = seen["returned"], [row for row in tables[handle] if row[column] == value]
    shaped = isinstance(returned, dict) and isinstance(returned.get("table"), str)
    require(shaped, 'a dict with the keys "table" (a string), "rows" and "first"', returned)
    name = returned["table"]
    require(name not in tables, "a handle that was not in use", name)
    expect(returned, {"table": name, "rows": len(kept), "first": kept[:2]}, "what you returned")
    expect(seen["tables"], tables | {name: kept}, "`tables`, afterwards")
    return tables | {name: kept}


@filter_table.essential
def stores_the_matches(case: Case) -> None:
    """The matching rows are stored, and only a summary is returned.

    The next step needs all the rows, and the model needs almost none.

    Hint: Compare with `==`. Store the whole list, and return only `kept[:2]`.
    """
    city, other = case.sample(CITIES, 2)
    rows = sales(case, [other, city, city, f"New {city}", city])
    expect_filtered(case, {"table_1": rows}, "table_1", "city", city)
    expect_filtered(case, {"table_1": rows}, "table_1", "total", rows[0]["total"])
    rows = [{"total": total} for total in (0, "0", 10, None)]
    expect_filtered(case, {"table_1": rows * 2}, "table_1", "total", 0)
    expect_filtered(case, {"table_1": sales(case, ["Oslo", "oslo"])}, "table_1", "city", "Oslo")


@filter_table.check
def finds_a_free_handle(case: Case) -> None:
    """The new handle is free, even after a deletion, or when a table is filtered twice.

    If a handle is used again, the model's next call works on the wrong data with no error.

    Hint: `len(tables)` can give a name that is taken. Count up until the name is not in `tables`.
    """
    for numbers in ((2,), (1, 3), (0, 2), (2, 3), (3, 4)):
        tables = {f"table_{n}": sales(case, ["Oslo"]) for n in numbers}
        for _ in range(2):
            tables = expect_filtered(case, tables, f"table_{numbers[0]}", "city", "Oslo")
    tables = {name: sales(case, ["Oslo"]) for name in ("sales", "old")}
    tables = expect_filtered(case, tables, "sales", "city", "Oslo")
    del tables["old"]  # The count is as it was, and the answer's own kind of name is now taken.
    expect_filtered(case, tables, "sales", "city", "Oslo")


@filter_table.check
def allows_an_empty_table(case: Case) -> None:
    """No matches, or no rows at all, gives an empty table.

    "There were none" is an answer, and not a mistake for the model to fix.

    Hint: Look for the column only if the table has rows.
    """
    for rows in (sales(case, ["Oslo"]), []):
        expect_filtered(case, {"table_1": rows}, "table_1", "city", "Lima")
    case.because("A column is there even if it holds `None`, and `None` can be the value to match.")
    notes: list[Json] = [{"note": note} for note in (None, "", "gift", None)]
    for value in ("urgent", None):
        expect_filtered(case, {"table_1": notes}, "table_1", "note", value)


@filter_table.check
def lists_what_there_is(case: Case) -> None:
    """An unknown handle or column raises a ToolError that lists the real ones.

    The model cannot see your tables, so it has no other way to correct itself.

    Hint: Raise before you store anything, and put `", ".join(...)` of the real names in the
    message.
    """
    tables = {case.word("table_"): sales(case, ["Oslo"]), case.word("sales_"): []}
    for handle, column, names in (
        ("missing", "city", list(tables)),
        (next(iter(tables)), "town", ["city", "total"]),
        (next(iter(tables)), "City", ["city", "total"]),
    ):
        given = f"handle={handle!r}, column={column!r}, tables={tables}"
        seen = case.observe(given, tables=tables, handle=handle, column=column, value="Oslo")
        text = str(seen["returned"])
        listed = text.startswith("ToolError") and all(name in text for name in names)
        require(listed, f"a raised ToolError that names {' and '.join(names)}", seen["returned"])
        expect(seen["tables"], tables, "`tables`, afterwards")


@lesson.exercise(
    hints=[
        "Sort with `key=lambda pair: pair[0]`. Without a key, a tie makes Python compare functions.",
        "In the loop: test the budget, add the price, ask, and only then look at the answer.",
    ],
    takeaway="Pay for the strong model only when a check shows that you need it.",
)
def cheap_first(answer: Any, models: list[list[Any]], budget: int) -> Json:
    asked = []

    def ask(position: int, question: str) -> Any:
        asked.append(position if question == "Can I return a tent?" else f"asked {question!r}")
        return models[position][1]

    def accept(text: str) -> int:
        if text is None:
            raise TypeError("accept was given None")
        return 1 if text == " Yes.\n" else text != "bad"  # Any true value counts.

    pairs = [(price, partial(ask, position)) for position, (price, _) in enumerate(models)]
    return {"returned": answer("Can I return a tent?", pairs, accept, budget), "asked": asked}


def expect_climb(
    case: Case, models: list[list[Any]], budget: int, asked: list[int], answer: str | None
) -> None:
    given = f"prices and answers {models}; budget={budget}; any answer but 'bad' is accepted"
    seen = case.observe(given, models=models, budget=budget)
    expect(seen["asked"], asked, "the positions of the models that you asked")
    expect(seen["returned"], {"answer": answer, "spent": sum(models[n][0] for n in asked)})


@cheap_first.essential
def climbs_until_accepted(case: Case) -> None:
    """It moves up from the cheapest, and stops at the first accepted answer.

    A rejected answer is paid for too, and a model that is never asked costs nothing.

    Hint: Sort by price, and add each price to the total before you look at the answer.
    """
    low, good = case.randint(1, 5), case.word("good ")
    expect_climb(case, [[low, good], [20, "good too"]], 99, [0], good)
    expect_climb(case, [[30, "good too"], [low, "bad"], [10, good]], 99, [1, 2], good)


@cheap_first.check
def keeps_the_order_of_a_tie(case: Case) -> None:
    """Models with the same price are asked in the order given.

    The caller may have put the one that it trusts more first.

    Hint: Sort with `key=lambda pair: pair[0]`. Python's sort keeps ties in their order.
    """
    price, good = case.randint(1, 9), case.word("good ")
    expect_climb(case, [[price, "bad"], [price, good]], 99, [0, 1], good)
    expect_climb(case, [[price, good], [0, "bad"], [price, "also good"]], 99, [1, 0], good)


@cheap_first.check
def passes_on_no_failure(case: Case) -> None:
    """Only `None` counts as unfinished, and with nothing accepted the answer is `None`.

    It is for `accept` to judge each text, and a rejected one must not go out for being the last.

    Hint: Test `answer is not None and accept(answer)`, and return `None` after the loop.
    """
    expect_climb(case, [[case.randint(1, 5), None], [9, "bad"]], 99, [0, 1], None)
    expect_climb(case, [], 99, [], None)
    expect_climb(case, [[1, ""], [9, "good"]], 99, [0], "")
    expect_climb(case, [[1, None], [2, " Yes.\n"], [9, "good"]], 99, [0, 1], " Yes.\n")


@cheap_first.check
def stays_within_the_budget(case: Case) -> None:
    """It may spend the whole budget, and no more.

    The test has to come before the request, since money cannot be unspent.

    Hint: Before each request, stop if `spent + price > budget`.
    """
    low, high, good = case.randint(2, 5), case.randint(10, 20), case.word("good ")
    models: list[list[Any]] = [[low, "bad"], [high, good]]
    expect_climb(case, models, low + high, [0, 1], good)
    expect_climb(case, models, low + high - 1, [0], None)
    expect_climb(case, models, low - 1, [], None)
    expect_climb(case, [[2, None], [3, "bad"], [4, good]], 8, [0, 1], None)
    case.because("A model that costs nothing fits even a budget of 0.")
    expect_climb(case, [[0, "bad"], [0, good]], 0, [0, 1], good)


@lesson.exercise(
    hints=[
        "Put each word in double quotes and join them with ` OR `, as the lesson's `any_word` does.",
        '`", ".join("?" for _ in shelves)` makes one mark for each shelf.',
        "Put the shelves in the WHERE clause, so that `ORDER BY rank LIMIT ?` comes after them.",
    ],
    takeaway="Who may read a passage is part of the search, and not a filter on its results.",
)
def search_shelves(
    answer: Any, passages: list[list[str]], query: str, shelves: list[str], limit: int
) -> Any:
    with closing(sqlite3.connect(":memory:")) as db:
        columns = "shelf UNINDEXED, id UNINDEXED, text, tokenize=porter"
        db.execute(f"CREATE VIRTUAL TABLE passages USING fts5({columns})")
        db.executemany("INSERT INTO passages VALUES (?, ?, ?)", passages)
        return answer(db, query, shelves, limit)


PASSAGES = {
    "mention": ("policies", "Ask at the desk in the shop about a refund or an exchange of goods."),
    "refunds": ("policies", "Refund rules: one refund each."),
    "haggling": ("staff", "Refund, refund, refund."),
    "seams": ("owner's manuals", "Seal a leaking seam."),
    "палатка": ("policies", "Палатка сохнет час."),
    "post": ("policies", "Parcels leave daily."),
    "lamp": ("owner's manuals", "Three batteries."),
    "boots": ("owner's manuals", "Wax them every 30 days."),
}


def expect_found(case: Case, query: str, shelves: list[str], limit: int, *found: str) -> None:
    ids = {name: case.word(f"{name}-") for name in PASSAGES}
    passages = [[shelf, ids[name], text] for name, (shelf, text) in PASSAGES.items()]
    given = f"query={query!r}, shelves={shelves}, limit={limit}\nThe passages are {passages}"
    seen = case.observe(given, passages=passages, query=query, shelves=shelves, limit=limit)
    expect(seen, [ids[name] for name in found])


@search_shelves.essential
def ranks_the_matches(case: Case) -> None:
    """Passages with any of the words are found, best first, up to the limit.

    A question has many words that its answer lacks, and the model reads only the top few passages.

    Hint: Join the words with `OR`, and end the query with `ORDER BY rank LIMIT ?`.
    """
    expect_found(case, "refund", ["policies"], 5, "refunds", "mention")
    expect_found(case, "quick refund", ["policies", "staff"], 2, "haggling", "refunds")


@search_shelves.check
def takes_any_query(case: Case) -> None:
    """Any text can be a query: punctuation, operators, another alphabet, or no words at all.

    The model writes what it likes, and MATCH reads some of that as its own syntax.

    Hint: Take the words with `re.findall(r"\\w+", query)`, and put each in double quotation marks.
    """
    for query in ('"parcels, when?', "NOT parcels", "text:parcels-AND"):
        expect_found(case, query, ["policies"], 5, "post")
    expect_found(case, "палатка?", ["policies"], 5, "палатка")
    expect_found(case, "?!", ["policies"], 5)
    expect_found(case, "", ["policies"], 5)
    expect_found(case, "batteries/quickly", ["owner's manuals"], 5, "lamp")
    expect_found(case, "OR", ["policies"], 5, "mention")
    expect_found(case, "30?", ["owner's manuals"], 5, "boots")
    expect_found(case, "so " * 20 + "parcels", ["policies"], 5, "post")
    case.because("One letter is a word too, and the start of a word is not that word.")
    expect_found(case, "a", ["owner's manuals"], 5, "seams")
    expect_found(case, "bat", ["owner's manuals"], 5)


@search_shelves.check
def keeps_to_the_shelves(case: Case) -> None:
    """Exactly the given shelves are searched, and the limit counts only their passages.

    A private passage must neither be returned nor take the place of a public one.

    Hint: Filter in the SQL, with one `?` for each shelf, so that `LIMIT` comes after the filter.
    """
    expect_found(case, "refund", ["policies"], 1, "refunds")
    expect_found(case, "leak", ["policies", "owner's manuals"], 5, "seams")
    expect_found(case, "refund", [], 5)
    expect_found(case, "refund", ["Policies", "staf", "%"], 5)
    expect_found(case, "refund", ["policies", "staff"], 1, "haggling")
    expect_found(case, "refund", ["policies", "policies"], 5, "refunds", "mention")
    expect_found(case, "refund", ["policies"], 0)


@lesson.exercise(
    hints=[
        "Use two levels: BEGIN and COMMIT around the batch, and a savepoint around each step.",
        "Catch `sqlite3.Error` around `step(db)` alone. Call `verify` only if the step got through.",
        "Around the whole loop, catch any exception, ROLLBACK, and `raise` it again.",
    ],
    takeaway="The model proposes, the database tries it out, and a rule decides what stays.",
)
def apply_steps(answer: Any, moves: list[list[Any]]) -> Json:
    def step(kind: str, amount: int, db: sqlite3.Connection) -> None:
        db.execute("INSERT INTO writes VALUES (?, ?)", (amount, kind))
        if kind == "crashes":
            raise ZeroDivisionError
        if kind == "raises ValueError":
            raise ValueError
        if kind == "raises sqlite3.Error":
            raise sqlite3.Error("a plain one")
        if kind == "names a missing table":
            db.execute("INSERT INTO missing VALUES (1)")
        db.execute(
            "INSERT INTO writes VALUES (?, ?)", (None if kind == "is refused" else -amount, kind)
        )

    def verify(db: sqlite3.Connection) -> list[str]:
        kinds = [kind for (kind,) in db.execute("SELECT kind FROM writes")]
        if "makes verify raise" in kinds:
            raise sqlite3.OperationalError("a bug in verify")
        return [kind for kind in kinds if kind == "leaves a problem"]

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.execute("CREATE TABLE writes (amount INTEGER NOT NULL, kind TEXT)")
        try:
            outcome = answer(db, [partial(step, *move) for move in moves], verify)
        except (ZeroDivisionError, ValueError, sqlite3.Error) as error:
            outcome = f"raises {type(error).__name__}: {error}".removesuffix(": ")
        writes = [amount for (amount,) in db.execute("SELECT amount FROM writes")]
        return {"outcome": outcome, "writes kept": writes, "transaction open": db.in_transaction}


def expect_batch(case: Case, *kinds: str, raises: str = "") -> None:
    moves = list(zip(kinds, case.sample(range(1, 99), len(kinds)), strict=True))
    steps = "; ".join(f"one that writes {n} and {-n}, and {kind}" for kind, n in moves)
    kept = [] if raises else [x for kind, n in moves if kind == "is fine" for x in (n, -n)]
    outcome = f"raises {raises}" if raises else [kind == "is fine" for kind in kinds]
    wanted = {"outcome": outcome, "writes kept": kept, "transaction open": False}
    expect(case.observe(f"these steps: {steps}", moves=moves), wanted)


@apply_steps.essential
def commits_good_steps(case: Case) -> None:
    """Good steps are all kept, and committed.

    Until the commit, nobody else sees the changes, and other writers have to wait.

    Hint: `BEGIN` once before the loop, and `COMMIT` once after it.
    """
    expect_batch(case, "is fine", "is fine")
    expect_batch(case)


@apply_steps.check
def undoes_a_refused_step(case: Case) -> None:
    """When a step's second write is refused, its first is undone, and other steps stay.

    SQLite undoes only the statement that failed, which leaves half a change.

    Hint: Set a savepoint before each step, and roll back to it after any `sqlite3.Error`.
    """
    expect_batch(case, "is fine", "is refused", "is fine")
    expect_batch(case, "names a missing table", "is fine", "is refused")
    expect_batch(case, "raises sqlite3.Error", "is refused")
    expect_batch(case, "is refused", "is refused", "is refused", "is fine")


@apply_steps.check
def undoes_a_step_that_fails_its_check(case: Case) -> None:
    """A step that leaves a problem is undone, and other steps stay.

    Writes can succeed and still be wrong. Left in place, they would fail every later step too.

    Hint: Call `verify` after every step, and roll back to the savepoint if its list is not empty.
    """
    expect_batch(case, "leaves a problem", "is fine", "leaves a problem", "is fine")
    expect_batch(
        case, "is fine", "leaves a problem", "leaves a problem", "is fine", "leaves a problem"
    )


@apply_steps.check
def undoes_everything_on_a_bug(case: Case) -> None:
    """Any other exception, or any from `verify`, undoes the whole batch and gets through.

    The caller gets no list of what was kept, so nothing may be kept.

    Hint: Keep `verify` outside the `try` that catches `sqlite3.Error`. An outer `try` rolls back
    and raises again.
    """
    expect_batch(case, "is fine", "crashes", "is fine", raises="ZeroDivisionError")
    expect_batch(case, "is fine", "is refused", "is fine", "raises ValueError", raises="ValueError")
    expect_batch(case, "is fine", "makes verify raise", raises="OperationalError: a bug in verify")
