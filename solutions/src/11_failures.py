# %% [markdown] tags=["starter"]
# # Exercises 11 · Failures
#
# These go with [lesson 11](../notebooks/11_failures.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 11 · Failures
#
# Worked answers to the [exercises](../exercises/11_failures.ipynb) of
# [lesson 11](../notebooks/11_failures.ipynb). Yours may look different and be just as right.

# %%
import labkit
from labkit import ToolError, check, hint
from labkit.clock import ManualClock

labkit.setup()

# %% [markdown]
# ## 1. Is it safe to try again?
#
# *Warm-up, 5 minutes.* A tool's request to the warehouse failed. `status` is the HTTP status, or `None` if
# no answer came. `writes` says whether the request changes anything, and `has_key` whether it carried an
# idempotency key. Return `True` to send it again, or `False`.
#
# | `status` | At this warehouse it means | Send again? |
# |---|---|---|
# | 429 | Too busy, and nothing was done | Yes |
# | `None`, or 500 to 599 | Trouble, and the work may have been done | Only if doing it twice is harmless |
# | Anything else | The request itself is wrong | No |


# %%
def safe_to_retry(status, writes, has_key):
    # BEGIN SOLUTION
    if status is None or 500 <= status <= 599:
        return has_key or not writes
    return status == 429
    # END SOLUTION


# %%
check("safe_to_retry")

# %% [markdown] tags=["solution"]
# There are two questions here: could another try work, and could it do harm? A key answers only the second.
# It does not make a wrong request worth repeating.

# %% [markdown]
# ## 2. Back off
#
# *Easy, 10 minutes.* Call `work()`, at most `attempts` times (1 or more), and return its value as soon as it
# gives one, whatever that value is.
#
# - Try again only after a `ConnectionError` or a `TimeoutError`. Let any other exception through at once.
# - Between tries, wait with `clock.sleep(seconds)`: 1 second, then 2, 4, 8, and 8 from then on. Add no jitter.
# - Some errors have a `retry_after` attribute, in seconds. `getattr(error, "retry_after", 0)` reads it. If it is
#   longer than the planned wait, wait `retry_after` seconds instead. This does not change the later waits.
# - When the last try fails, raise its error, without waiting first.


# %%
def with_backoff(work, attempts, clock):
    # BEGIN SOLUTION
    for attempt in range(attempts - 1):
        try:
            return work()
        except (ConnectionError, TimeoutError) as error:
            clock.sleep(max(min(2**attempt, 8), getattr(error, "retry_after", 0)))
    return work()
    # END SOLUTION


# %%
check("with_backoff")

# %% [markdown] tags=["solution"]
# The last try stands outside the loop, with no `try` around it. So its error is raised and nothing sleeps after
# it, with no special case. In production, add jitter, and give up if `retry_after` is longer than your deadline.

# %% [markdown]
# ## 3. The best answer in the time
#
# *Medium, 15 minutes.* `sources` is a list of `(name, function)` pairs, best first. Call one as
# `function(timeout)`, where `timeout` is the number of seconds that it may take. It returns a value, or fails with an exception of any kind.
#
# Try them in order, and stop at the first that returns. Any value is an answer, even `0` or `[]`. Return:
#
# ```python
# {"ok": True, "value": ..., "source": name, "degraded": ...}  # degraded: True unless it was the first
# {"ok": False, "tried": [...]}  # If none answered: the names of those that you called, in order
# ```
#
# You have `seconds` in all, from when your function is called. `clock.now()` gives the time. Each source
# gets a timeout of 5 seconds, or the time that is left if that is less. With no time left, call no more.


# %%
def best_available(sources, seconds, clock):
    # BEGIN SOLUTION
    deadline, tried = clock.now() + seconds, []
    for name, function in sources:
        left = deadline - clock.now()
        if left <= 0:
            break
        try:
            value = function(min(5, left))
        except Exception:
            tried.append(name)
        else:
            return {"ok": True, "value": value, "source": name, "degraded": bool(tried)}
    return {"ok": False, "tried": tried}
    # END SOLUTION


# %%
check("best_available")

# %% [markdown] tags=["solution"]
# One deadline is fixed at the start, and each timeout is worked out from it. With a fixed timeout for each,
# every source that you add would make the worst wait longer. A real version would also log each exception.

# %% [markdown]
# ## 4. A breaker that learns patience
#
# *Medium, 20 minutes.* Write a circuit breaker whose cool-down grows. Before each call, the program asks
# `allow()`. Once an allowed call has ended, it reports `record(True)` for success or `record(False)` for failure.
#
# - It starts closed, and `allow()` returns `True`. It opens when the number of failures **in a row** reaches `failures`.
# - While it is open, `allow()` returns `False`. Once `cool_down` seconds or more have passed since it opened, by
#   `clock.now()`, `allow()` returns `True` **once**, for the probe. Then it is `False` until the probe is recorded.
# - If the probe fails, the circuit opens again from that moment, for **twice as long** as the last time.
# - If the probe succeeds, everything is as it was at the start.
#
# Assume that only one thread uses it, and that once it has opened, the next `record` is the probe's.


# %%
class PatientBreaker:
    def __init__(self, failures, cool_down, clock):
        # BEGIN SOLUTION
        self.failures, self.cool_down, self.clock = failures, cool_down, clock
        self.in_a_row, self.probe_at, self.probing = 0, None, False
        # END SOLUTION

    def allow(self):
        # BEGIN SOLUTION
        if self.probe_at is None:
            return True
        if self.probing or self.clock.now() < self.probe_at:
            return False
        self.probing = True
        return True
        # END SOLUTION

    def record(self, success):
        # BEGIN SOLUTION
        self.in_a_row = 0 if success else self.in_a_row + 1
        self.probe_at, self.probing = None, False
        failed_probes = self.in_a_row - self.failures
        if failed_probes >= 0:
            self.probe_at = self.clock.now() + self.cool_down * 2**failed_probes
        # END SOLUTION


# %%
check("PatientBreaker")

# %% [markdown] tags=["solution"]
# Half-open is not stored. It is what an open circuit becomes when the clock passes `probe_at`, so no timer is
# needed. Without `probing`, every waiting customer would be let through together, onto a service that has barely
# recovered. In production, put a ceiling on the cool-down.

# %% [markdown]
# ## 5. Pay once, even after a restart
#
# *Stretch, 25 minutes.* Charge for an order and return the receipt. Remember things only in `db`, a `sqlite3`
# connection that saves each statement at once. It has a table `payments(order_id PRIMARY KEY, cents, receipt)`.
#
# ```python
# row = db.execute("SELECT cents, receipt FROM payments WHERE order_id = ?", (7,)).fetchone()  # Or None
# db.execute("INSERT INTO payments VALUES (?, ?, NULL)", (7, 4900))  # NULL is read back as None
# db.execute("UPDATE payments SET receipt = ? WHERE order_id = ?", ("r-1", 7))
# db.execute("DELETE FROM payments WHERE order_id = ?", (7,))
# ```
#
# `charge(cents, key)` returns a receipt. It takes money only once for each `key`, which is a string. It may raise
# `TimeoutError` (the money may have been taken) or `ToolError` (the card was declined, and nothing was taken).
# Call it at most once each time, and let both errors through.
#
# - The order's row is in the table **before** you call `charge`. Its `receipt` is filled in after a success.
# - If the order has a receipt, return that, and do not call `charge`.
# - If it has a row but no receipt, call `charge` again, in a way that cannot take the money twice.
# - If it has a row with a different amount, with or without a receipt, raise `ValueError` and do not call `charge`.
# - After a declined card the order has no row, so that it can be paid again.


# %%
def pay_once(db, charge, order_id, cents):
    # BEGIN SOLUTION
    db.execute("INSERT OR IGNORE INTO payments VALUES (?, ?, NULL)", (order_id, cents))
    query = "SELECT cents, receipt FROM payments WHERE order_id = ?"
    recorded, receipt = db.execute(query, (order_id,)).fetchone()
    if recorded != cents:
        raise ValueError(f"Order {order_id} is on record with a different amount.")
    if receipt is None:
        try:
            receipt = charge(cents, f"pay-order-{order_id}")
        except ToolError:
            db.execute("DELETE FROM payments WHERE order_id = ?", (order_id,))
            raise
        db.execute("UPDATE payments SET receipt = ? WHERE order_id = ?", (receipt, order_id))
    return receipt
    # END SOLUTION


# %%
check("pay_once")

# %% [markdown] tags=["solution"]
# The program can die between any two lines, and the next try still does the right thing. A row with no receipt
# means "we do not know", and gives you a list of payments to look into. The two errors are treated differently
# because only a decline is *known* to have changed nothing. The receipt is kept since a real service forgets its
# keys after a while. Some services also remember a decline under its key. With those, a fresh try needs a fresh key.

# %% [markdown]
# **Next:** [12 Patterns](../notebooks/12_patterns.ipynb)
