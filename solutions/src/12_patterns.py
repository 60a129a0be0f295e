# %% [markdown] tags=["starter"]
# # Exercises 12 · Patterns
#
# These go with [lesson 12](../notebooks/12_patterns.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 12 · Patterns
#
# Worked answers to the [exercises](../exercises/12_patterns.ipynb) of
# [lesson 12](../notebooks/12_patterns.ipynb). Yours may look different and be just as right.

# %%
import re
import sqlite3

import labkit
from labkit import ToolError, check, hint

labkit.setup()

# %% [markdown]
# ## 1. A desk, or a person?
#
# *Warm-up, 5 minutes.* This router's form has a number in it: `{"desk": "orders", "confidence": 0.9}`.
# `needs` gives the least confidence that each desk accepts, as in `{"products": 0.5, "refunds": 0.9}`.
# Nobody has validated the form.
#
# Return the form's desk if both of these are true:
#
# - The desk is a key of `needs`.
# - The confidence is an `int` or a `float`, at least `needs[desk]` and at most 1.
#
# In every other case return `"person"`. Either key may be missing, the desk may be any string, and the
# confidence may be text, `85` or NaN.


# %%
def desk_or_person(form, needs):
    # BEGIN SOLUTION
    desk, confidence = form.get("desk"), form.get("confidence")
    if desk in needs and isinstance(confidence, int | float) and needs[desk] <= confidence <= 1:
        return desk
    return "person"
    # END SOLUTION


# %%
check("desk_or_person")

# %% [markdown] tags=["solution"]
# There is one way to a desk, and all else falls through to a person. The threshold differs by desk because
# mistakes differ in cost. Without the upper bound, a model that answers in per cent would pass every threshold
# with a confidence of 5.

# %% [markdown]
# ## 2. A link in a chain
#
# *Easy, 10 minutes.* `tables` maps handles to lists of rows, and the rows of a table are dicts with the
# same keys. Write a step that keeps the rows of `tables[handle]` whose `column` equals `value`.
#
# - Store them in `tables` under a new handle: any string that is not yet a key. No existing table may
#   change.
# - Return `{"table": the new handle, "rows": how many, "first": a list of the first two at most}`.
# - If no row matches, or the table has none, store an empty table.
# - For an unknown handle, raise `ToolError` with a message that lists the handles. For an unknown column
#   in a table that has rows, raise one that lists the columns. Store nothing in either case.


# %%
def filter_table(tables, handle, column, value):
    # BEGIN SOLUTION
    if handle not in tables:
        raise ToolError(f"There is no table {handle}. Use one of: {', '.join(tables)}.")
    rows = tables[handle]
    if rows and column not in rows[0]:
        raise ToolError(f"There is no column {column}. Use one of: {', '.join(rows[0])}.")
    number = 1
    while (name := f"table_{number}") in tables:
        number += 1
    tables[name] = kept = [row for row in rows if row[column] == value]
    return {"table": name, "rows": len(kept), "first": kept[:2]}
    # END SOLUTION


# %%
check("filter_table")

# %% [markdown] tags=["solution"]
# The model cannot see the tables, so only the errors can tell it what there is. With `row.get(column)`, a misspelt
# column would give an empty table, and the owner would be told that there were no sales. The lesson's
# `len(tables) + 1` is safe only while no table is ever deleted.

# %% [markdown]
# ## 3. Cheap first
#
# *Medium, 10 minutes.* Here is another way to share work between models: try the cheapest, and move up
# only if its answer fails a check. `models` is a list of `(price, ask)` pairs, in no particular order.
# `ask(question)` returns text, or `None` if its run did not finish.
#
# - Ask the models from the cheapest up. Of two with the same price, ask the earlier in the list first.
# - Stop at the first answer for which `accept(answer)` is true. Never pass `None` to `accept`.
# - Each model that you ask costs its price, even if its answer is no use. Do not ask one that would take the
#   total above `budget`.
# - Return `{"answer": ..., "spent": ...}`. If no answer was accepted, `answer` is `None`.


# %%
def cheap_first(question, models, accept, budget):
    # BEGIN SOLUTION
    spent = 0
    for price, ask in sorted(models, key=lambda pair: pair[0]):
        if spent + price > budget:
            break
        spent += price
        answer = ask(question)
        if answer is not None and accept(answer):
            return {"answer": answer, "spent": spent}
    return {"answer": None, "spent": spent}
    # END SOLUTION


# %%
check("cheap_first")

# %% [markdown] tags=["solution"]
# A hard question now costs more than it would have on the strong model alone, so this pays only if most
# questions are easy. It also needs a check that code can make, such as "every cited source was
# retrieved". When nothing passes, `None` lets the caller escalate to a person.

# %% [markdown]
# ## 4. Search several shelves
#
# *Medium, 15 minutes.* `db` is a `sqlite3` connection with the lesson's FTS5 table,
# `passages(shelf, id, text)`. Return a list of the ids of the passages that match `query`, best first by
# `rank`.
#
# - A passage matches if it has **any** word of the query. A word is a match of `\w+`, in any alphabet.
# - The query may hold any punctuation, and words such as `NOT`, which count as ordinary words. With no
#   words, return `[]`.
# - Search only the shelves in the list `shelves`, which may be empty. A shelf's name may hold an
#   apostrophe.
# - Return the best `limit` passages from those shelves, even when other shelves hold better ones.
#
# In SQL, `shelf IN (?, ?)` tests for one of two values.


# %%
def search_shelves(db, query, shelves, limit):
    # BEGIN SOLUTION
    words = re.findall(r"\w+", query)
    if not words:
        return []
    match = " OR ".join(f'"{word}"' for word in words)
    marks = ", ".join("?" for _ in shelves)
    where = f"passages MATCH ? AND shelf IN ({marks})"
    sql = f"SELECT id FROM passages WHERE {where} ORDER BY rank LIMIT ?"
    return [name for (name,) in db.execute(sql, [match, *shelves, limit])]
    # END SOLUTION


# %%
check("search_shelves")

# %% [markdown] tags=["solution"]
# Only question marks are formatted into the SQL, and the values still travel apart. The shelves are
# filtered **before** the limit. Done the other way round, private passages use up the places, and the
# customer is told that nothing was found. No shelves means no results, and never "no filter".

# %% [markdown]
# ## 5. Keep the steps that pass
#
# *Stretch, 20 minutes.* A model has proposed a batch of changes, and one bad change should not stop the
# rest. `db` is a `sqlite3` connection that begins no transaction by itself. Each of `steps` is a
# function, and `step(db)` makes several writes. `verify(db)` returns a list of problems, which is empty
# if all is well.
#
# - Run the steps in order, and verify after each.
# - If a step raises `sqlite3.Error`, or leaves a problem, undo all of **that step's** writes and go on.
# - If a step raises any other `Exception`, or `verify` raises one, undo **the whole batch** and let the
#   exception through.
# - Otherwise commit, and return a list with `True` for each step that was kept and `False` for each that
#   was undone.
# - Either way, leave no transaction open.
#
# A **savepoint** is a mark inside a transaction. `db.execute("SAVEPOINT step")` sets one,
# `"ROLLBACK TO step"` undoes all that came after it, and `"RELEASE step"` forgets it. `"BEGIN"`,
# `"COMMIT"` and `"ROLLBACK"` work as in the lesson.


# %%
def apply_steps(db, steps, verify):
    # BEGIN SOLUTION
    def passes(step):
        try:
            step(db)
        except sqlite3.Error:
            return False
        return not verify(db)

    kept = []
    db.execute("BEGIN")
    try:
        for step in steps:
            db.execute("SAVEPOINT step")
            kept.append(passes(step))
            if not kept[-1]:
                db.execute("ROLLBACK TO step")
            db.execute("RELEASE step")
        db.execute("COMMIT")
    except BaseException:
        db.execute("ROLLBACK")
        raise
    return kept
    # END SOLUTION


# %%
check("apply_steps")

# %% [markdown] tags=["solution"]
# There are two kinds of failure, and a level of undo for each. A refused write is expected, and costs one
# step. Any other exception is a bug, so nothing that the batch did can be trusted. The list matters as
# much as the roll-back: the model must be told which changes were made.

# %% [markdown]
# **Next:** [13 Permissions](../notebooks/13_permissions.ipynb)
