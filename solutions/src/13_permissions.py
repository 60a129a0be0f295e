# %% [markdown] tags=["starter"]
# # Exercises 13 · Permissions
#
# These go with [lesson 13](../notebooks/13_permissions.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 13 · Permissions
#
# Worked answers to the [exercises](../exercises/13_permissions.ipynb) of
# [lesson 13](../notebooks/13_permissions.ipynb). Yours may look different and be just as right.

# %%
import hmac
import json
from threading import Lock

import labkit
from labkit import ToolCall, check, hint
from labkit.clock import ManualClock

labkit.setup()

# %% [markdown]
# ## 1. Take back what nobody uses
#
# *Warm-up, 5 minutes.* Grants tend to grow, and the audit log shows which are needed. `grants` maps each role to
# a list of tool names. `entries` is a list of dicts such as `{"role": "guest", "tool": "check_stock", "event": "answered"}`.
#
# Return a new dict with the same roles. Each keeps, in the same order, only those of its tools for which **that role**
# has an `"answered"` entry. Nobody gains a tool or a role, whatever the log says. Leave `grants` unchanged.


# %%
def trim_grants(grants, entries):
    # BEGIN SOLUTION
    used = {(entry["role"], entry["tool"]) for entry in entries if entry["event"] == "answered"}
    return {role: [t for t in names if (role, t) in used] for role, names in grants.items()}
    # END SOLUTION


# %%
check("trim_grants")

# %% [markdown] tags=["solution"]
# It starts from the grants and filters them, so it can only take away. Built from the log instead, it would bring back
# a right that was withdrawn last week. Have a person read the outcome: some tools are needed only once a year.

# %% [markdown]
# ## 2. Run, ask or refuse?
#
# *Easy, 10 minutes.* Return `"run"`, `"ask"` or `"refuse"` for a refund. `limits` maps roles to pairs, such as
# `{"support": (20, 100)}`. That role may refund up to and including €20 without asking, and up to and including €100 with approval.
# Anything more is refused.
#
# - The limits are for the **order as a whole**. `earlier` lists the amounts already refunded on it.
# - A role that is not in `limits` is refused.
# - `euros` comes from the model. Refuse it unless it is an `int` or a `float` above 0. Watch out for `True`, which Python
#   counts as an `int`, and `float("nan")`, for which `<`, `>` and `==` are all false.


# %%
def refund_route(role, euros, earlier, limits):
    # BEGIN SOLUTION
    if role in limits and type(euros) in (int, float) and euros > 0:
        unasked, with_approval = limits[role]
        total = sum(earlier) + euros
        if total <= unasked:
            return "run"
        if total <= with_approval:
            return "ask"
    return "refuse"
    # END SOLUTION


# %%
check("refund_route")

# %% [markdown] tags=["solution"]
# Each test says what may go ahead, and everything else falls to the last line. That is how NaN is refused without being
# mentioned. Because the total is judged, cutting a large refund into small ones gains nothing.

# %% [markdown]
# ## 3. A line for the audit log
#
# *Medium, 15 minutes.* `call` is a `ToolCall`. Return **one line** of JSON text, with no line break in it, that holds exactly:
#
# ```python
# {"user": user, "tool": call.name, "arguments": ...}
# ```
#
# - `arguments` is the dict that `call.parsed()` gives, except that the value of each argument named in `secret_names` is
#   replaced by its hash. Look at the top level only.
# - The hash of a value is `hmac.new(key, str(value).encode(), "sha256").hexdigest()`.
# - If `call.parsed()` raises `ValueError`, you cannot tell which part is secret. Then `arguments` is the hash of the
#   whole text, `call.arguments`.
# - The model writes the tool's name and the arguments, so they may hold quotation marks and line breaks.


# %%
def audit_line(user, call, secret_names, key):
    # BEGIN SOLUTION
    def hashed(value):
        return hmac.new(key, str(value).encode(), "sha256").hexdigest()

    try:
        arguments = {k: hashed(v) if k in secret_names else v for k, v in call.parsed().items()}
    except ValueError:
        arguments = hashed(call.arguments)
    return json.dumps({"user": user, "tool": call.name, "arguments": arguments})
    # END SOLUTION


# %%
check("audit_line")

# %% [markdown] tags=["solution"]
# `json.dumps` writes a line break as `\n`, so no argument can start a line of its own and pass for another user's entry.
# The lesson's `first_log` had that hole. A broken call is still logged, because an attempt is worth knowing about.

# %% [markdown]
# ## 4. An approval desk
#
# *Medium, 20 minutes.* In a web service, the yes arrives in one request and the call runs in another. Write a class that keeps the yes until then.
#
# `approve(user, call)` records a yes. `spend(user, call)` returns `True` if it has a yes for that call, and otherwise `False`.
#
# - A yes is for one user, one tool (`call.name`) and the same arguments. The call's id does not matter, nor do the spacing and
#   the order of keys in its JSON. The arguments are always a valid JSON object.
# - A yes can be spent **once**. Approving the same call again before it is spent only restarts its time.
# - A yes has expired once `seconds` or more have passed, by `clock.now()`.
# - Several can be waiting at once, and a `spend` that does not match leaves them all in place.
#
# You need no lock. `json.dumps(value, sort_keys=True)` gives the same text whatever the order of keys.


# %%
class ApprovalDesk:
    def __init__(self, seconds, clock):
        # BEGIN SOLUTION
        self.seconds, self.clock = seconds, clock
        self.expiries = {}
        # END SOLUTION

    def approve(self, user, call):
        # BEGIN SOLUTION
        self.expiries[self._key(user, call)] = self.clock.now() + self.seconds
        # END SOLUTION

    def spend(self, user, call):
        # BEGIN SOLUTION
        expiry = self.expiries.pop(self._key(user, call), None)
        return expiry is not None and self.clock.now() < expiry

    def _key(self, user, call):
        return user, call.name, json.dumps(call.parsed(), sort_keys=True)
        # END SOLUTION


# %%
check("ApprovalDesk")

# %% [markdown] tags=["solution"]
# All that the person agreed to is in the key, so a change to any of it finds nothing. `pop` looks up and spends in one step.
# A yes expires because it was given about the shop as it was then. A real desk would also sweep out those that are never spent.

# %% [markdown]
# ## 5. A limit on money
#
# *Stretch, 25 minutes.* A rate limit counts calls, and the owner cares about euros. Return a guard, `guard(call, proceed)`, that
# lets through at most `euros` in refunds in any window of `seconds`.
#
# - A call to any tool but `refund_order` is passed on, and costs nothing.
# - A refund costs `call.parsed()["euros"]`, which is always a whole number above 0. It stops counting once `seconds` or more have
#   passed since it was let through, by `clock.now()`.
# - If a refund would take the total above `euros`, return `call.error(...)` without calling `proceed`. That costs nothing.
#   Otherwise return what `proceed(call)` gives.
# - If that result's `ran` is `False`, a later guard rejected the call, so it costs nothing. Any other error still counts: the
#   money may have gone.
# - A second call may arrive, on another thread, while the first is inside `proceed`. Together they must not overspend.
#
# After `lock = Lock()`, only one thread at a time can be inside `with lock:`. Use it around the test and the record together.


# %%
def refund_budget(euros, seconds, clock):
    # BEGIN SOLUTION
    spent, lock = [], Lock()

    def guard(call, proceed):
        if call.name != "refund_order":
            return proceed(call)
        with lock:
            mine = {"at": clock.now(), "cost": call.parsed()["euros"]}
            spent[:] = [one for one in spent if mine["at"] - one["at"] < seconds]
            if sum(one["cost"] for one in spent) + mine["cost"] > euros:
                return call.error("The refund budget is used up. Ask the owner.")
            spent.append(mine)
        result = proceed(call)
        if not result.ran:
            mine["cost"] = 0
        return result

    return guard
    # END SOLUTION


# %%
check("refund_budget")

# %% [markdown] tags=["solution"]
# Reserve, act, and give back only what is known to be unspent. Setting the cost to 0 changes only this call's own record. It needs no lock, and
# works even if that record has already left the window.
#
# The lock is not held during `proceed`, or one slow refund would
# hold up all the others. In real use, check the amount here too: a guard sees arguments before they are validated, and a
# negative refund would *add* to the budget while it was in flight.

# %% [markdown]
# **Next:** [14 MCP in depth](../notebooks/14_mcp_in_depth.ipynb)
