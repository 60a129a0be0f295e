# %% [markdown] tags=["starter"]
# # Exercises 17 · Testing and evals
#
# These go with [lesson 17](../notebooks/17_testing_and_evals.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 17 · Testing and evals
#
# Worked answers to the [exercises](../exercises/17_testing_and_evals.ipynb) of
# [lesson 17](../notebooks/17_testing_and_evals.ipynb). Yours may look different and be just as right.

# %%
import labkit
from labkit import ToolError, check, hint

labkit.setup()

# %% [markdown]
# ## 1. Sometimes, or always?
#
# *Warm-up, 5 minutes.* `trials` is a list of pairs `(case_id, passed)`, in any order, with at least one
# pair. Cases may have different numbers of repeats. Return a dict of two rates, each from 0 to 1:
#
# - `"sometimes"`: the share of **cases** that passed at least once;
# - `"always"`: the share of **cases** that passed every time.
#
# For `[("a", True), ("b", True), ("a", False)]`, that is `{"sometimes": 1.0, "always": 0.5}`.


# %%
def steady_rates(trials):
    # BEGIN SOLUTION
    cases = {case_id for case_id, _ in trials}
    passed_once = {case_id for case_id, passed in trials if passed}
    failed_once = {case_id for case_id, passed in trials if not passed}
    return {
        "sometimes": len(passed_once) / len(cases),
        "always": len(cases - failed_once) / len(cases),
    }
    # END SOLUTION


# %%
check("steady_rates")

# %% [markdown] tags=["solution"]
# More repeats can only raise the first rate, and only lower the second. "Sometimes" suits work that you can check
# and try again, such as code with tests. A customer gets one try, so a shop should care about "always".

# %% [markdown]
# ## 2. A test that can fail
#
# *Easy, 15 minutes.* This time you write the test, and we write the bugs. `refund(order, amount)` is a tool's
# function. `order` is a dict such as `{"paid": 50, "refunded": 0}`, which you make yourself. Amounts are whole
# numbers. It should behave like this:
#
# - It adds `amount` to `order["refunded"]`.
# - It raises `ToolError` if `amount` is zero or less.
# - It raises `ToolError` if the refunds would add up to more than was paid. Exactly as much is fine.
# - When it raises, the order is unchanged.
#
# Write `probe_refund(refund)`. Given a correct function, it returns without raising. Given one that breaks any of
# those rules, it raises: by a failed `assert`, or by letting an unexpected error through. To expect an
# error, use `try`, `except` and `else` as the lesson did, or import `pytest` and write `with pytest.raises(ToolError):`.


# %%
def probe_refund(refund):
    # BEGIN SOLUTION
    order = {"paid": 50, "refunded": 0}

    def assert_refused(amount):
        before = dict(order)
        try:
            refund(order, amount)
        except ToolError:
            assert order == before, "a refused refund changed the order"
        else:
            raise AssertionError(f"{amount} was not refused")

    for amount in (0, -1):
        assert_refused(amount)
    refund(order, 30)
    assert order["refunded"] == 30
    assert_refused(21)
    refund(order, 20)
    assert order["refunded"] == 50
    # END SOLUTION


# %%
check("probe_refund")

# %% [markdown] tags=["solution"]
# Bugs are common at boundaries, so the test tries both sides of the limit: 20 is allowed and 21 is not. Others show only in the
# *second* call, which is why one order is refunded twice. Planting bugs to see whether a test notices is called
# **mutation testing**.

# %% [markdown]
# ## 3. Will this change break anyone?
#
# *Medium, 15 minutes.* `old` and `new` are two versions of a tool's schema, such as:
#
# ```python
# {"properties": {"speed": {"type": "string", "enum": ["slow", "fast"]}}, "required": ["speed"]}
# ```
#
# Every property has a `type`, which is a string, and may have an `enum` and a `description`. `required` may be
# missing. Return a sorted list, without repeats, of the arguments whose change could make an old, valid call
# invalid. That is an argument which:
#
# - has been removed;
# - is required now and was not before, whether or not it is new;
# - has another type, except that `"integer"` may become `"number"`;
# - has lost a value from its `enum`, or has an `enum` where it had none.
#
# No other change counts.


# %%
def broken_arguments(old, new):
    # BEGIN SOLUTION
    broken = set(new.get("required", [])) - set(old.get("required", []))
    for name, was in old["properties"].items():
        now = new["properties"].get(name)
        if now is None:
            broken.add(name)
            continue
        if was["type"] != now["type"] and (was["type"], now["type"]) != ("integer", "number"):
            broken.add(name)
        if "enum" in now and not ("enum" in was and set(was["enum"]) <= set(now["enum"])):
            broken.add(name)
    return sorted(broken)
    # END SOLUTION


# %%
check("broken_arguments")

# %% [markdown] tags=["solution"]
# The four rules are one rule: a schema may accept more than it did, and never less. Keep the released schema in a file,
# and `assert broken_arguments(released, current) == []` is a contract test for every tool. A new description passes
# it, and can still change what a model does. That is the eval's job.

# %% [markdown]
# ## 4. A gate that looks at each case
#
# *Medium, 15 minutes.* `before` and `after` map case ids to verdicts: `"exact"`, `"partial"`, `"wrong"`,
# `"invented"` or `"error"`. A case is *broken* if it was exact and no longer is, and *fixed* if it is the other way
# round. `critical` is a list of some of the ids in `before`, and `allowance` is a whole number.
#
# Return a list of every reason to block the release, once each and in any order. An empty list lets it through.
#
# | Reason | When |
# |---|---|
# | `"worse"` | The broken cases outnumber the fixed ones by more than `allowance` |
# | `"critical"` | A critical case is not exact in `after`, whatever it was before |
# | `"invented"` | `after` has more invented verdicts than `before` |
# | `"incomplete"` | A case of `before` is missing from `after` |
#
# A missing case counts as not exact. Ignore cases that are only in `after`, for all four rules.


# %%
def reasons_to_block(before, after, critical, allowance):
    # BEGIN SOLUTION
    was, now = list(before.values()), [after.get(case_id) for case_id in before]
    rules = {
        "worse": was.count("exact") - now.count("exact") > allowance,
        "critical": any(after.get(case_id) != "exact" for case_id in critical),
        "invented": now.count("invented") > was.count("invented"),
        "incomplete": None in now,
    }
    return [reason for reason, applies in rules.items() if applies]
    # END SOLUTION


# %%
check("reasons_to_block")

# %% [markdown] tags=["solution"]
# Over the same cases, broken minus fixed is simply the fall in the number of exact ones. The allowance absorbs luck,
# and the critical list stops luck from excusing "do not cancel my order". Without the last rule, the easiest way through
# the gate would be to delete the hard cases.

# %% [markdown]
# ## 5. Where did the time go?
#
# *Stretch, 20 minutes.* The longest span of a trace is nearly always its root, which tells you nothing. What you want is each
# span's **own time**: the part of it during which none of its children was running.
#
# `spans` is a list, in any order, of dicts such as `{"id": "b", "parent": "a", "start": 10, "end": 40}`. A root's
# `parent` is `None`. Return a dict from each id to its own time.
#
# - Parallel calls overlap, and one may lie wholly within another. Time that they share is subtracted once.
# - A call that timed out may end after its parent has. Only the part within the parent is subtracted. Every child
#   starts between its parent's start and its parent's end.
# - Only a span's direct children count.


# %%
def own_times(spans):
    # BEGIN SOLUTION
    times = {}
    for span in spans:
        children = [(one["start"], one["end"]) for one in spans if one["parent"] == span["id"]]
        covered, reached = 0, span["start"]
        for start, end in sorted(children):
            start, end = max(start, reached), min(end, span["end"])
            if end > start:
                covered, reached = covered + end - start, end
        times[span["id"]] = span["end"] - span["start"] - covered
    return times
    # END SOLUTION


# %%
check("own_times")

# %% [markdown] tags=["solution"]
# The loop sweeps from left to right, and `reached` marks how far the children have covered so far. Subtracting their plain
# sum can give a negative time. A large own time in the root means work that has no span yet, such as a wait for a lock.

# %% [markdown]
# **Next:** [18 Capstone: the assistant as a service](../notebooks/18_capstone.ipynb)
