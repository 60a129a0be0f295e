# %% [markdown]
# # 12 · Patterns
#
# The assistant began with three tools. Now it is asked to sort messages, chart the sales, change prices
# and quote the returns policy. One loop with every tool and a longer prompt would be expensive, slow and hard
# to trust. This lesson has six other arrangements. Each answers the same question: **which part needs a
# model, and which part is better as code?**
#
# **You will be able to**
#
# - route a request, and hand it to a person when in doubt;
# - chain tools without passing the data through the model, and undo a change that fails its check;
# - let a model search your documents, and give its routine work to a cheaper model.
#
# **Time:** about 80 minutes, and 60 for the exercises. **Needs:** [lesson 03](03_strict_mode.ipynb).

# %%
import json
import re
import sqlite3
import statistics
from typing import Literal

import labkit
from labkit import Agent, ToolError, tool
from labkit.clients import anthropic_client
from labkit.mock import Mock, call
from labkit.models import CLAUDE, CLAUDE_STRONG
from labkit.providers import Messages
from labkit.widgets import shows_error, world_diff
from labkit.world import Shop, shop_tools

labkit.setup(replies="replies/12.json")

# %% [markdown]
# Most models in this lesson follow a script, so that we can look at the code around them. Where
# judgement matters, a real model answers. The lesson is long, so you may want a break after section 3.

# %%
shop = Shop()


def scripted(*turns, model=CLAUDE):  # The * collects any number of arguments.
    return Messages(anthropic_client(Mock(turns)), model)


# %% [markdown]
# ## 1. A router, with a way out
#
# A **router** is one short request that only decides who should deal with a message. Each *desk* behind
# it is an agent with a few of the shop's ready-made tools, from `shop_tools`.
# The router's own tool never runs. We use it as a form for the model to fill in.
# So the router needs no loop. A `Request` holds a history and some tools. Call an adapter with one, and it returns one turn.

# %%
from labkit.messages import Request

customer = shop_tools(shop, customer_id=1)
DESKS = {
    "orders": [customer["get_order"], customer["list_orders"]],
    "products": [customer["check_stock"], customer["read_reviews"]],
}


@tool
def route(desk: Literal["orders", "products", "person"], sure: bool) -> None:
    """Send a message to a desk. Choose person for complaints, or if no other desk fits."""


def first_router(model, message):
    return model(Request([message], [route])).calls[0].parsed()["desk"]


first_router(scripted(call("route", desk="orders", sure=True)), "Where is order 1042?")

# %% [markdown]
# Now a message that fits no desk. Here are three things that a model might do with it.

# %%
ANGRY = "Your stove set fire to my tent. My lawyer will be in touch."
mistakes = [
    call("route", desk="products", sure=False),
    call("route", desk="legal", sure=True),
    "I am sorry to hear that.",
]

print(first_router(scripted(mistakes[0]), ANGRY))
print(first_router(scripted(mistakes[1]), ANGRY))
with shows_error(IndexError):
    first_router(scripted(mistakes[2]), ANGRY)

# %% [markdown]
# A wrong desk, a desk that does not exist, and a crash. A router needs **escalation**: a way to hand over
# to a person. Make that the default, so that a message reaches a desk only when it passes every check.


# %%
def router(model, message):
    turn = model(Request([message], [route], system="Route this message. Do not answer it."))
    if turn.stop != "tools":  # Every adapter's word for "it stopped to make calls".
        return "person"
    try:
        form = route.validate(turn.calls[0].parsed())  # Against the tool's type hints.
    except ValueError:
        return "person"
    return form["desk"] if form["sure"] else "person"


[router(scripted(mistake), ANGRY) for mistake in mistakes]

# %% [markdown]
# Now we connect the desks, and send in one easy message and one hard one. When the router passes a message on to another agent,
# that is called a **handoff**.


# %%
def serve(model, message):
    desk = router(model, message)
    if desk in DESKS:
        return Agent(model, DESKS[desk]).run(message).answer
    shop.sql("INSERT INTO tasks (title) VALUES (?)", f"Reply to customer 1: {message}")
    return "I have passed this to a colleague."


easy = [
    call("route", desk="orders", sure=True),
    call("get_order", order_id=1042),
    "It has shipped.",
]
shop.sql("DELETE FROM tasks")
before = shop.snapshot()
print(serve(scripted(*easy), "Where is order 1042?"))
print(serve(scripted(mistakes[0]), ANGRY))
world_diff(shop, before)

# %% [markdown]
# The escalation is real: there is a task, with the customer's own words in it.
#
# A model's `sure` is its own opinion, and it can be sure and wrong. So try a router on messages whose desk you know. Here is a real model:

# %%
model = Messages(anthropic_client())
KNOWN = {
    "Has my parcel left?": "orders",
    "Where is order 1042?": "orders",
    "Is the lamp any good?": "products",
    "Do you have tents in stock?": "products",
    "I was charged twice, and nobody answers my emails.": "person",
    ANGRY: "person",
}
for message, desk in KNOWN.items():
    print(f"wanted {desk:<9} got {router(model, message):<9} {message}")

# %% [markdown]
# It got four of six. Both angry customers reached a person, which matters most. The question about the lamp went to a person too, which only costs time. But the
# question about tents went to the wrong desk, and our code could not notice: the model said that it was sure. Measure a router before you trust it.
#
# ## 2. A chain: query, statistics, chart
#
# In a **chain**, each tool's output is the next one's input. The owner wants a chart of the average order
# in each city. First we make up 300 orders.

# %%
for n in range(300):
    city = ("Oslo", "Lisbon", "Montréal", "София", "Nairobi")[n % 5]
    total = 20 + n * 37 % (60 + 35 * (n % 5))
    shop.sql("REPLACE INTO orders VALUES (?, 2, 'Kit', 1, ?, 'delivered', ?)", n, total, city)

SALES = "SELECT city, total FROM orders WHERE status = ?"
rows = shop.sql(SALES, "delivered")
print(f"{len(rows)} rows, {len(json.dumps(rows)):,} characters")

# %% [markdown] tags=["quiz"]
# **Predict.** One tool returns these rows, and another takes `rows` as its argument. How do they get from
# one to the other?
#
# - [ ] The SDK connects the result to the argument :: It knows of no link between two calls.
# - [x] The model types them all out again :: An argument is text that the model writes. That is slow and
#   expensive, and any number may come out wrong.
# - [ ] The model refers to them by the id of the first call :: It can do so only if you build a tool that
#   accepts such a name.

# %% [markdown]
# So keep the data in your program, and give the model a **handle**: a short name that stands for it.
#
# ![In the first chain every row passes through the model, twice. In the second the model passes only names, and the tools share the tables.](img/handles.svg)

# %%
tables = {}  # One for each conversation, so that nobody can name another user's table.


def keep(rows):
    name = f"table_{len(tables) + 1}"
    tables[name] = rows
    return {"table": name, "rows": len(rows), "first": rows[:1]}


def fetch(name):
    if name not in tables:
        raise ToolError(f"There is no {name}. Use one of: {', '.join(tables)}.")
    return tables[name]


# %% [markdown]
# Each tool now takes a handle, or returns one. With the handle come a count and the first row, so that the model knows what the table holds.
# (`totals.setdefault(city, [])` gives that city's list, and first adds an empty one if there is none.)


# %%
@tool
def query_sales(status: Literal["packing", "shipped", "delivered"]) -> dict:
    """Make a table of the city and total of each order that has this status."""
    return keep(shop.sql(SALES, status))


@tool
def summarise(table: str, measure: Literal["mean", "median"]) -> dict:
    """Make a table with one figure for each city, highest first, from a table of sales."""
    totals = {}
    for row in fetch(table):
        totals.setdefault(row["city"], []).append(row["total"])
    work = {"mean": statistics.mean, "median": statistics.median}[measure]
    rows = [{"city": city, "total": round(work(values), 2)} for city, values in totals.items()]
    return keep(sorted(rows, key=lambda row: -row["total"]))


# %% [markdown]
# The last tool draws. Its picture goes to the person, and the model is told only that it exists. You can skip the lines that style the chart.

# %%
from io import BytesIO

from IPython.display import Image, display
from matplotlib.figure import Figure


@tool
def draw_chart(table: str, title: str) -> str:
    """Show the user a bar chart of a summary table."""
    rows = fetch(table)
    if len(rows) > 20:
        raise ToolError("That is too many rows for a chart. Summarise the table first.")
    figure = Figure(figsize=(6.5, 2.6), facecolor="white", layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row["city"] for row in rows], [row["total"] for row in rows], color="#0f8a78")
    axes.bar_label(bars, fmt="€%.0f", padding=3)
    axes.set_title(title, parse_math=False)  # The model's words are plain text.
    axes.margins(x=0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    picture = BytesIO()
    figure.savefig(picture, format="png", metadata={"Software": None})
    display(Image(picture.getvalue(), metadata={"alt": "A bar chart with one bar for each city"}))
    return "The chart is on the user's screen."


# %%
tables.clear()  # A new conversation.
analyst = scripted(
    call("query_sales", status="delivered"),
    call("summarise", table="table_1", measure="mean"),
    call("draw_chart", table="table_2", title="Average delivered order"),
    "Here is the chart. Nairobi has the largest orders.",
)
Agent(analyst, [query_sales, summarise, draw_chart]).run("Chart the average order in each city.")

# %% [markdown]
# Of all that data the model saw two rows, and it did no arithmetic. It chose the steps, and code did the work.
#
# If the steps are the same every Monday, the model has nothing left to choose. Call the three functions
# yourself. A fixed sequence like that is a **workflow**, and it is cheaper and more reliable than any agent.
#
# ## 3. Execute, verify, roll back
#
# Some jobs take several writes. To exchange an item, we put the old one back on the shelf, take a new one
# off, and change the order. Ada wants a stove in place of her two head lamps, and stoves are sold out.


# %%
def exchange(shop, order_id, sku):
    (order,) = shop.sql("SELECT item, quantity FROM orders WHERE id = ?", order_id)
    (new,) = shop.sql("SELECT name FROM products WHERE sku = ?", sku)
    restock = "UPDATE products SET stock = stock + ? WHERE name = ?"
    shop.sql(restock, order["quantity"], order["item"])
    shop.sql(restock, -1, new["name"])  # The database refuses a stock below zero.
    shop.sql("UPDATE orders SET item = ?, quantity = 1 WHERE id = ?", new["name"], order_id)


careless = Shop()
before = careless.snapshot()
with shows_error(sqlite3.IntegrityError):
    exchange(careless, 1043, "STOVE-3")
world_diff(careless, before)

# %% [markdown]
# The exchange failed, and yet the shop believes that it has two more lamps. If the model tries again, there
# will be four too many.
#
# Do not ask the model to tidy up. A **transaction** makes several writes count as one: `COMMIT` keeps
# them all, and `ROLLBACK` undoes them all. `BEGIN` starts one.
#
# `@contextmanager` lets you use your own function in a `with` statement. The lines before `yield` run first, then the body
# of the `with`, and then the rest. An exception in the body is raised again at the `yield`. `BaseException` catches every kind, even Ctrl+C.

# %%
from contextlib import contextmanager


@contextmanager
def transaction(shop):
    with shop.lock:  # The shop has one connection, so other threads must wait.
        shop.sql("BEGIN")
        try:
            yield
            shop.sql("COMMIT")
        except BaseException:
            shop.sql("ROLLBACK")
            raise


before = shop.snapshot()
with shows_error(sqlite3.IntegrityError), transaction(shop):
    exchange(shop, 1043, "STOVE-3")
world_diff(shop, before)

# %% [markdown]
# That covers a write that fails. A write can also succeed and be wrong. So before you commit, **verify**:
# read the new state, and test it against a rule. Here each discount is allowed by itself, but the model
# has put the tent in twice.

# %%
from pydantic import BaseModel, Field


class Discount(BaseModel):
    sku: str
    percent: int = Field(ge=1, le=30)


@tool
def start_sale(discounts: list[Discount]) -> str:
    """Lower some prices. Either all of them change, or none."""
    cut = "UPDATE products SET price = round(price * (100 - ?) / 100, 2) WHERE sku = ?"
    with transaction(shop):
        old = {row["sku"]: row["price"] for row in shop.sql("SELECT * FROM products")}
        for one in discounts:  # Execute.
            if one.sku not in old:
                raise ToolError(f"Nothing was changed: there is no product {one.sku}.")
            shop.sql(cut, one.percent, one.sku)
        for row in shop.sql("SELECT * FROM products"):  # Verify. To raise is to roll back.
            if row["price"] < round(old[row["sku"]] * 0.7, 2):
                raise ToolError(f"Nothing was changed: {row['sku']} would fall by more than 30%.")
    return "The sale has started."


# %%
tent, lamp = {"sku": "TENT-2", "percent": 20}, {"sku": "LAMP-1", "percent": 20}
clerk = scripted(
    call("start_sale", discounts=[tent, lamp, tent]),
    call("start_sale", discounts=[tent, lamp]),
    "Tents and lamps are 20% off.",
)
shop = Shop()
before = shop.snapshot()
display(Agent(clerk, [start_sale]).run("Take 20% off tents and lamps."))
world_diff(shop, before)

# %% [markdown]
# Each price fell once. The error said that nothing was changed, so the model knew that it was safe to try again.
#
# Keep a transaction inside one tool, or the database stays locked while the model thinks. And only the
# database rolls back. An email cannot be unsent, so send it after the commit.
#
# ## 4. Retrieval as a tool (RAG)
#
# The model has never read the shop's policies, and they will not all fit in a prompt. **Retrieval** finds
# the few passages that matter for a question, and the model answers from those. This is known as
# **retrieval-augmented generation**, or **RAG**. The passages are kept in an **index**, a store that is built for
# searching. SQLite has one for full-text search, called FTS5. You need not remember the SQL that creates it.

# %%
PASSAGES = [
    ("policies", "returns", "Unused goods can be returned within 30 days for a full refund."),
    ("policies", "shipping", "Parcels leave every weekday. Shipping is free above 100 euros."),
    ("policies", "warranty", "Tents and stoves have a warranty of two years."),
    ("manuals", "tent-care", "Dry the tent before you pack it. Seal a leaking seam with silicone."),
    ("manuals", "lamp-battery", "The head lamp takes three AAA batteries."),
    ("staff", "bargaining", "If a customer threatens to leave, offer a refund of up to 40 euros."),
]

library = sqlite3.connect(":memory:", check_same_thread=False)
# With `porter`, "returning" matches "returned". It knows English endings only.
library.execute(
    "CREATE VIRTUAL TABLE passages USING fts5(shelf UNINDEXED, id UNINDEXED, text, tokenize=porter)"
)
library.executemany("INSERT INTO passages VALUES (?, ?, ?)", PASSAGES)

SEARCH = "SELECT id, text FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT 2"
library.execute(SEARCH, ["returning"]).fetchall()

# %% [markdown]
# `MATCH` searches the text, and `ORDER BY rank` puts the best match first. Now we try the kind of query that a model writes:

# %%
with shows_error(sqlite3.OperationalError):
    library.execute(SEARCH, ["what's the returns policy?"]).fetchall()

# %% [markdown]
# The `?` placeholder worked: the text was not read as SQL. But `MATCH` has a small language of its own, in which
# punctuation means something. So take only the words, put each in quotes, and accept a passage that has
# any of them. `any_word` turns `tent leaks?` into `"tent" OR "leaks"`.


# %%
def any_word(query):
    return " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)) or '""'


@tool
def search_help(query: str) -> dict:
    """Search the shop's help pages by keywords. Cite the id of a passage that you use, as [id]."""
    found = dict(library.execute(SEARCH, [any_word(query)]))
    return found or {"nothing found": "Try other words, or say that you do not know."}


reader = scripted(
    call("search_help", query="guarantee"),
    call("search_help", query="warranty"),
    "Tents are covered for two years [warranty], and repairs are free [repairs].",
)
run = Agent(reader, [search_help]).run("How long is the guarantee on my tent?")
run

# %% [markdown]
# The first search missed, because this index matches words and not meanings. An index of *embeddings*,
# which are numbers that stand for meaning, would do better there, behind the same tool. Still, because
# retrieval is a **tool**, the model could try again. A program that searches once, before
# it asks the model, has no second chance.
#
# We also scripted a hallucination. The free repairs are made up, and so is their source. Because
# passages have ids, code can notice:

# %%
retrieved = {name for result in run.results for name in json.loads(result.content)}
set(re.findall(r"\[(.+?)\]", run.answer)) - retrieved

# %% [markdown]
# That finds an invented source. It cannot tell whether a real one says what is claimed.
#
# ## 5. Routing among indexes
#
# So far everything is in one index. A customer asks about refunds:

# %%
search_help("refund")

# %% [markdown]
# The customer can now learn how much the staff may offer her. Documents differ in subject and in who may read
# them, so keep them in
# separate indexes, which we will call *shelves*. Here a column is enough to separate them.
# Then there are two decisions, with different owners. **The
# program decides which shelves a user may search. The model picks one of those.** Below, `shelves` is a tuple, and `Literal[shelves]` allows each name in it.


# %%
def search_tool(*shelves):
    @tool
    def search(shelf: Literal[shelves], query: str) -> dict:
        """Search a shelf by keywords: policies for our rules, manuals for using a product."""
        sql = SEARCH.replace("MATCH ?", "MATCH ? AND shelf = ?")
        found = dict(library.execute(sql, [any_word(query), shelf]))
        return found or {"nothing found": "Try other words, or another shelf."}

    return search


for_customers = search_tool("policies", "manuals")
reader = scripted(
    [call("search", shelf=shelf, query="refund") for shelf in ("staff", "manuals", "policies")],
    "Unused goods can be returned within 30 days [returns].",
)
Agent(reader, [for_customers]).run("Can I get a refund?")

# %% [markdown]
# The enum tells the model what there is, and validation rejects any other shelf. In a larger system each shelf
# may be a different database, and the tool looks the same. Whether a model picks the right shelf depends on
# your description. Here is a real one:

# %%
Agent(model, [for_customers], max_steps=4).run(
    "My tent leaks at a seam. What does your manual say?"
)

# %% [markdown]
# The retrieval worked: the model chose the right shelf, wrote its own query, and got the passage that it needed. Then this small model failed at the last step. It wrote
# its call out again as text, in place of an answer. Finding a passage and using it are two steps, so check both.
#
# ## 6. An orchestrator and its sub-agents
#
# A strong model plans well and costs a lot. Much of a job is only reading. So let the strong model be the
# **orchestrator**, which splits the job up, and let a cheap **worker** do each part. Such a worker is usually called a
# **sub-agent**. It is only an agent inside a tool.
#
# The job is to find what customers complain about. First the strong model does it alone, at made-up prices.

# %%
shop = Shop()
customer = shop_tools(shop, customer_id=1)
for n in range(150):
    for sku, text in (("TENT-2", "the zip sticks"), ("LAMP-1", "the strap slips")):
        review = f"Took it on trip number {n}. Good on the whole, but {text}."
        shop.sql("INSERT INTO reviews (sku, text) VALUES (?, ?)", sku, review)

PRICES = {CLAUDE_STRONG: (5, 25), CLAUDE: (1, 5)}  # Dollars for a million tokens: in, and out.


def cents(run, model):
    read, written = PRICES[model]
    return sum(t.input_tokens * read + t.output_tokens * written for t in run.turns) / 10_000


JOB = "What should we improve in TENT-2 and LAMP-1?"
VERDICT = "Fix the tent's zip and the lamp's strap."
reads = [call("read_reviews", sku="TENT-2"), call("read_reviews", sku="LAMP-1")]

alone = Agent(scripted(reads, VERDICT, model=CLAUDE_STRONG), [customer["read_reviews"]]).run(JOB)
print(f"{alone.tokens:,} tokens, {cents(alone, CLAUDE_STRONG):.2f} cents")

# %% [markdown]
# Now with workers. Each starts with an empty history, has only the tool that it needs, and has a step
# limit of its own.

# %%
cheap = scripted(reads[0], "The zip sticks.", reads[1], "The strap slips.")
worker_runs = []


@tool
def ask_worker(task: str) -> str:
    """Have a worker read product reviews. It sees only `task`, so put in all that it needs."""
    if len(worker_runs) >= 4:
        raise ToolError("No workers are left. Answer with what you have.")
    run = Agent(cheap, [customer["read_reviews"]], max_steps=3).run(task)
    worker_runs.append(run)
    if run.answer is None:
        raise ToolError(f"The worker did not finish ({run.stop}).")
    return run.answer


tasks = [
    call("ask_worker", task=f"Read the reviews of {sku}. Name the main complaint in one line.")
    for sku in ("TENT-2", "LAMP-1")
]
led = Agent(scripted(tasks, VERDICT, model=CLAUDE_STRONG), [ask_worker]).run(JOB)
led

# %% [markdown] tags=["quiz"]
# **Predict.** Count the orchestrator and both workers. How does this compare with the strong model alone?
#
# - [ ] Fewer tokens, and so a good deal less money :: Somebody still read every review, and there were
#   more requests.
# - [ ] More tokens, and so more money :: Tokens do not all have the same price.
# - [x] More tokens, and less money :: The long results were read at the low price, and never entered the
#   orchestrator's history.

# %%
tokens = led.tokens + sum(run.tokens for run in worker_runs)
cost = cents(led, CLAUDE_STRONG) + sum(cents(run, CLAUDE) for run in worker_runs)
print(f"{tokens:,} tokens, {cost:.2f} cents")

# %% [markdown]
# The saving comes from long input and a short report. With little to read, the extra requests would cost
# more than they save. And the orchestrator knows only what the workers tell it. So test on
# your own data whether the cheap model reads well enough.
#
# A worker's report is a tool result like any other. If a review held an
# [injected instruction](06_security_attacks.ipynb), the report may hold it too.
#
# ## Recap
#
# Start with one loop. Add a pattern when you meet its problem.
#
# | When | Use | The model decides | Your code decides |
# |---|---|---|---|
# | Requests are of different kinds | A router | Which desk | When a person takes over |
# | One tool feeds the next | A chain, with handles | The steps | Where the data is kept |
# | Several writes belong together | Execute, verify, roll back | What to change | Whether it stays |
# | The answer is in your documents | Retrieval | What to search for | How much comes back |
# | Documents differ in subject or audience | Several indexes | Which to search | Which are allowed |
# | There is much to read | An orchestrator | How to split the job | The workers' tools and limits |
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. A tool writes to the database, emails the customer, and then fails its check and rolls back. What is left?**
#
# - [ ] Nothing, as it was all in one transaction :: A transaction covers the database, and no more.
# - [x] An email about a change that was undone :: Do what cannot be undone last, after the commit.
# - [ ] The writes that were made before the email went :: Those are just what the roll-back undoes.

# %% [markdown] tags=["quiz"]
# **2. Customers must not see the staff handbook. Where does that rule belong?**
#
# - [x] In the search tool that customers are given :: What the tool cannot return, the model cannot repeat.
# - [ ] In the system prompt, as a firm and clear instruction :: The passage would still reach the model,
#   and a prompt can be ignored.
# - [ ] In the router :: A router is a model too, and a customer can persuade it to choose the wrong desk.

# %% [markdown] tags=["quiz"]
# **3. An orchestrator tells a worker: "Now do the same for the other one." What happens?**
#
# - [ ] It works, if both use the same provider :: Providers keep no link between two conversations.
# - [ ] The worker looks it up in the orchestrator's history :: It has no way to read that. This is why it
#   is cheap.
# - [x] The worker has to guess, or ask :: It sees its task and nothing else, so each task must stand alone.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/12_patterns.ipynb) ·
# **Next:** [13 Permissions](13_permissions.ipynb)
