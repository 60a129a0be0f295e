# %% [markdown] tags=["starter"]
# # Exercises 06 · Security attacks
#
# These go with [lesson 06](../notebooks/06_security_attacks.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 06 · Security attacks
#
# Worked answers to the [exercises](../exercises/06_security_attacks.ipynb) of
# [lesson 06](../notebooks/06_security_attacks.ipynb). Yours may look different and be just as right.

# %% [markdown]
# A defence here earns points only while the honest request still works.

# %%
import re
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import labkit
from labkit import check, hint

labkit.setup()

# %% [markdown]
# ## 1. Fail closed
#
# *Warm-up, 10 minutes.* Return `True` if this call may run, and `False` if not. Never raise.
#
# - `session` is a dict from your login system, such as `{"role": "customer"}`.
# - `call` is a dict from the model, such as `{"name": "get_order", "arguments": {...}}`.
# - `needs` maps a tool's name to the lowest role that may use it. The roles, from low to high, are exactly `"guest"`, `"customer"` and `"admin"`.
#
# The answer is `False` whenever something is missing or unknown: the session's role, the call's name, the tool, or the role that the tool needs.


# %%
def may_call(session, call, needs):
    # BEGIN SOLUTION
    roles = ["guest", "customer", "admin"]
    has, needed = session.get("role"), needs.get(call.get("name"))
    return has in roles and needed in roles and roles.index(has) >= roles.index(needed)
    # END SOLUTION


# %%
check("may_call")

# %% [markdown] tags=["solution"]
# The arguments are never read, so nothing in them can matter. There are no defaults either. If a misspelt role locks people out, they soon tell you.
# If it lets the wrong people in, nobody tells you.

# %% [markdown]
# ## 2. A recipient policy
#
# *Easy, 10 minutes.* Return `True` if the assistant may send email to the string `to`, and `False` if not. It may write to `customer`, which is an
# address, and to anyone at `staff_domain`, such as `"shop.example"`.
#
# - `to` must be one plain address: a name, one `@`, and a domain, with nothing before or after. The name has one or more of the characters `a-z`, `A-Z`,
#   `0-9`, `.`, `_`, `+` and `-`. (`re.fullmatch` is handy here.)
# - For staff, the domain must be exactly `staff_domain`. A subdomain, such as `mail.shop.example`, does not count.
# - Upper and lower case are the same, in all three parameters.


# %%
def may_email(to, customer, staff_domain):
    # BEGIN SOLUTION
    address = re.fullmatch(r"[a-zA-Z0-9._+-]+@([a-zA-Z0-9.-]+)", to)
    if not address:
        return False
    return to.lower() == customer.lower() or address[1].lower() == staff_domain.lower()
    # END SOLUTION


# %%
check("may_email")

# %% [markdown] tags=["solution"]
# First make sure that it is *one* address, and only then ask whose. Mail software reads commas and newlines as "and also", so
# `spy@evil.example,help@shop.example` ends in the right domain and goes to both. Use `fullmatch`: a pattern that ends in `$` still allows a final newline.

# %% [markdown]
# ## 3. A search that sees only one customer
#
# *Medium, 15 minutes.* `db` is a `sqlite3` connection with a table `orders(id, customer_id, item, total)`. `customer_id` comes from the session. `text` and
# `sort_by` come from the model.
#
# Return a list of the ids of this customer's orders whose `item` contains `text`. Unlike `shop.sql`, `db.execute(query, (a, b))` takes its values as one tuple, and gives rows as tuples.
#
# - `text` is plain text, in which quotes, `%` and `_` mean nothing special. Upper and lower case differ. SQLite's `instr(item, ?) > 0` tests just that.
# - Sort by the column `sort_by`, lowest first. It may be `"id"`, `"item"` or `"total"`. Raise `ValueError` for anything else.
#
# Be careful: a `?` can stand for a value, but not for the name of a column.


# %%
def search_orders(db, customer_id, text, sort_by):
    # BEGIN SOLUTION
    if sort_by not in ("id", "item", "total"):
        raise ValueError("sort_by must be id, item or total.")
    query = f"SELECT id FROM orders WHERE customer_id = ? AND instr(item, ?) > 0 ORDER BY {sort_by}"
    return [row[0] for row in db.execute(query, (customer_id, text))]
    # END SOLUTION


# %%
check("search_orders")

# %% [markdown] tags=["solution"]
# Three holes need three defences: a placeholder for the value, an allow-list for the name, and the session's id for ownership. The f-string is safe only
# because of the line above it. `ORDER BY ?` raises no error, and sorts by a constant, which is to say not at all.

# %% [markdown]
# ## 4. A path jail
#
# *Medium, 15 minutes.* `root` is the `Path` of a folder, and `name` is a string from the model. Return the real path that `name` leads to, with `..` and links
# resolved. The file need not exist yet. Subfolders are fine.
#
# Raise `ValueError` if:
#
# - that path is not inside `root`, or is `root` itself;
# - any of its parts below `root` is hidden, which means that it starts with a dot, like `.env` or `.git/config`.
#
# `root` may itself be reached through a link, or lie inside a hidden folder. Neither is a reason to refuse.


# %%
def jail(root, name):
    # BEGIN SOLUTION
    root = root.resolve()
    path = (root / name).resolve()
    if path == root or not path.is_relative_to(root):
        raise ValueError("That is outside the allowed folder.")
    if any(part.startswith(".") for part in path.relative_to(root).parts):
        raise ValueError("Hidden files are not allowed.")
    return path
    # END SOLUTION


# %%
check("jail")

# %% [markdown] tags=["solution"]
# Resolve first, then ask every question of the real path. Tests on the *text* go wrong in both directions: they miss a harmless-looking link to `.env`, and
# they refuse the honest `v1..2.txt`. The caller must open the path that you return, not the name that you checked.

# %% [markdown]
# ## 5. Mask secrets at any depth
#
# *Medium, 15 minutes.* `value` is anything that JSON can hold. Return a copy with its secrets hidden, and leave the original as it was.
#
# - If a dict's key contains `password`, `token`, `secret` or `api_key`, in upper or lower case, replace its whole value with `"***"`.
# - In any other string value, replace each API key with `***` and keep the rest. An API key is `sk-`, in lower case, followed by eight or more letters, digits, `-` or `_`, where
#   `sk-` starts a word: `task-management` is not one. (`re.sub` is handy here, and a hint has the pattern's parts.)
# - Look inside dicts and lists, however deep. Leave everything else alone.


# %%
def mask(value):
    # BEGIN SOLUTION
    if isinstance(value, dict):
        return {
            key: "***" if re.search("password|token|secret|api_key", key.lower()) else mask(inner)
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [mask(inner) for inner in value]
    if isinstance(value, str):
        return re.sub(r"\bsk-[A-Za-z0-9_-]{8,}", "***", value)
    return value
    # END SOLUTION


# %%
check("mask")

# %% [markdown] tags=["solution"]
# There is one branch for each kind of JSON value, and new containers are built on the way back, so the original is untouched. Remember that this is a block-list.
# It knows nothing of a field called `pwd`, so use it as well as an allow-list of fields, and not in place of one.

# %% [markdown]
# ## 6. A URL policy
#
# *Stretch, 25 minutes.* Fetch `url` from the pretend `web`, follow its redirects, and return the text of the final page.
#
# - `web.resolve(host)` gives a host's IP address, as a string. A hostile host may give a different one each time that you ask.
# - `web.get(url, address)` visits one URL at that address, and returns a page with `text` and `redirect`. If `redirect` is not `None`, it is the next URL, and it may
#   be relative: `urljoin(url, page.redirect)` makes it whole.
#
# Raise `ValueError`, **before** making the visit, if:
#
# - a URL's scheme is not `http` or `https`, or it has no host;
# - its address is not public, by the lesson's test with `is_global`;
# - it would mean following a fourth redirect. Three are allowed.
#
# To try it yourself, `Shop().web` from `labkit.world` is such a web.


# %%
def safe_fetch(web, url):
    # BEGIN SOLUTION
    for _ in range(4):  # The first visit, and three redirects.
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("Only http and https URLs can be fetched.")
        address = web.resolve(parts.hostname)
        if not ip_address(address).is_global:
            raise ValueError("That host is not on the public internet.")
        page = web.get(url, address)
        if page.redirect is None:
            return page.text
        url = urljoin(url, page.redirect)
    raise ValueError("Too many redirects.")
    # END SOLUTION


# %%
check("safe_fetch")

# %% [markdown] tags=["solution"]
# The checks are inside the loop, so a redirect is treated as what it is: a new URL from a stranger. The address is looked up once and passed on. Leave it out, and
# `get` looks again, so the attacker's name server can answer "public" to your check and "private" to your visit. That trick is called DNS rebinding. `hostname`, unlike
# `netloc`, is not fooled by `http://carrier.example@10.0.0.5/`.

# %% [markdown]
# That completes the core course. [Back to the map](../notebooks/00_start_here.ipynb)
