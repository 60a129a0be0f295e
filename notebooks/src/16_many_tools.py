# %% [markdown]
# # 16 · Many tools
#
# The shop has connected the assistant to the software that runs its whole business, and ten tools have become more than five hundred. Now "hello" costs twenty thousand tokens. And when the
# accountant asks one question about sixty invoices, every line of all sixty passes through the model.
#
# These are two different problems, and each has its own fix.
#
# ![With tool search the model reads only the definitions that it finds. With programmatic calling it reads only what its program prints.](img/many_tools.svg)
#
# **You will be able to**
#
# - offer a model only the tools that it needs, by situation or by search;
# - let it write a program that calls your tools, and run that in a sandbox;
# - measure what each saves, and ask a provider for its hosted form.
#
# **Time:** about 65 minutes, and 75 for the exercises. **Needs:** lessons [12](12_patterns.ipynb), [13](13_permissions.ipynb) and [15](15_context_and_cost.ipynb).

# %%
import json

import anthropic

import labkit
from labkit import Agent, Toolbox, ToolCall, tool
from labkit.clients import anthropic_client
from labkit.mock import Mock, call
from labkit.models import CLAUDE
from labkit.providers import Messages
from labkit.widgets import Comparison, pretty

labkit.setup(replies="replies/16.json")

# %% [markdown]
# ## Five hundred tools
#
# A big set of tools, or *catalogue*, is usually generated, with the same few actions for every kind of record. So is ours. The tools are fakes: each one only says what it was asked to do.
# (`replace` copies a tool, with the new name and description that we give it.)

# %%
RECORDS = {
    "sales": "order quote basket coupon voucher subscription bundle preorder",
    "finance": "invoice refund payment payout expense budget receipt chargeback",
    "warehouse": "shelf pallet parcel delivery stocktake transfer batch label",
    "support": "ticket complaint warranty repair survey callback chat article",
    "people": "employee shift holiday payslip vacancy applicant course contract",
    "marketing": "campaign newsletter banner review event sponsor audience photo",
}
ACTIONS = {
    "get": "Look up one {} and its current status.",
    "history": "List the past changes to one {}.",
    "export": "Export one {} as a PDF file.",
    "copy": "Make a new draft from an existing {}.",
    "submit": "Submit one {} to a manager for a decision.",
    "flag": "Flag one {} as urgent.",
    "lock": "Lock one {} against further edits.",
    "unlock": "Allow edits to one {} again.",
    "archive": "Move one {} to the archive.",
    "restore": "Bring one {} back from the archive.",
    "delete": "Delete one {} for good.",
}

# %%
from dataclasses import replace


def make_tool(action, record):
    @tool(read_only=action in ("get", "history"), destructive=action == "delete")
    def pretend(number: int) -> str:
        """Act on one record."""
        return f"Done: {action} {record} {number}."

    return replace(pretend, name=f"{action}_{record}", description=ACTIONS[action].format(record))


departments = {
    department: [make_tool(action, record) for record in records.split() for action in ACTIONS]
    for department, records in RECORDS.items()
}
catalogue = Toolbox(one for tools in departments.values() for one in tools)
len(catalogue.tools), catalogue["export_invoice"].description

# %% [markdown] tags=["quiz"]
# **Predict.** We offer them all, and ask for a job that takes one call. How often do we pay for the 528 definitions?
#
# - [ ] Never, since only the tool that is called counts :: The model has to read them all in order to choose one.
# - [ ] Once, at the start :: The model remembers nothing between requests.
# - [x] Twice, once in each request :: One request gets the call and one gets the answer, and each carries the whole list.

# %% [markdown]
# We use scripts for the measurements, so that every run does the same job and only our design differs. We count tokens and requests. The charts call
# the requests "round trips".


# %%
def run_with(tools, script, prompt):
    model = Messages(anthropic_client(Mock(script)))
    return Agent(model, tools, max_steps=100, token_budget=1_000_000).run(prompt)


JOB = "Export invoice 7 as a PDF."
direct = [call("export_invoice", number=7), "Invoice 7 is exported."]

everything = run_with(catalogue, direct, JOB)
[turn.input_tokens for turn in everything.turns]

# %% [markdown]
# And these definitions are tiny. Real ones are often several times as long. Caching would lower the price, but they would still fill the context, and the model would still have to choose among hundreds of
# very similar tools.
#
# ## Load by situation
#
# The cheapest fix is simple. Your program often knows where the user is. Someone on the finance page gets the finance tools.

# %%
by_situation = run_with(departments["finance"], direct, JOB)
Comparison({"All 528 tools": everything, "The 88 of one department": by_situation})

# %% [markdown]
# Choose when the conversation starts, and then leave the list alone. As lesson 15 showed, a change to the tools spoils the prompt cache, and a model that signs its thinking may refuse
# the history.
#
# But what if the accountant then asks about a parcel?
#
# ## Search for tools
#
# Treat the definitions as documents, and search them. We use FTS5, the search engine in SQLite, as [lesson 12](12_patterns.ipynb) did for help pages. Its `rank` is **BM25**, a score in which a rare word counts for more than a common one. `porter` makes
# "invoices" match "invoice".

# %%
import sqlite3

db = sqlite3.connect(":memory:")
db.execute("CREATE VIRTUAL TABLE tools USING fts5(name, description, tokenize='porter')")
db.executemany("INSERT INTO tools VALUES (?, ?)", [(t.name, t.description) for t in catalogue])

BEST = "SELECT name FROM tools WHERE tools MATCH ? ORDER BY rank, rowid LIMIT 5"
db.execute(BEST, ["exporting invoices"]).fetchall()

# %% [markdown]
# Real questions have more words than that. FTS5 wants *every* word to match, and no tool says "please". It also reads punctuation as its own query language, so "Where's" is a syntax error. The fix is that of lesson 12: pick out the words, put each in
# quotes, and join them with `OR`.

# %%
import re


def search(text):
    query = " OR ".join(f'"{word}"' for word in re.findall(r"[^\W_]+", text))
    return [name for (name,) in db.execute(BEST, [query])] if query else []


search("please export my invoice")

# %% [markdown]
# ### Does it find the right one?
#
# A tool that the search misses cannot be used. So measure the **recall**: how often the tool that is needed is among those found. These six cases are model-labelled: a model wrote them and their answers. Take yours from real users.

# %%
CASES = {
    "please export my invoice": "export_invoice",
    "What is the status of parcel 12?": "get_parcel",
    "this complaint is urgent": "flag_complaint",
    "past changes to my contract": "history_contract",
    "download the bill": "export_invoice",
    "where is my package": "get_parcel",
}
found = {text: needed in search(text) for text, needed in CASES.items()}
for text, hit in found.items():
    print("found " if hit else "MISSED", text)
print(f"recall: {sum(found.values()) / len(found):.0%}")

# %% [markdown]
# It matches words, and does not know that a bill is an invoice. You can put your users' words into the descriptions, or search *embeddings*, numbers that stand for meaning. Or let the *model* do the searching: it can try other
# words when the first ones fail.
#
# ### Let the model search
#
# A model that looks up its own tools is doing **tool search**. `SearchToolbox` puts an index like ours behind two tools. `find_tools` returns a few definitions as its *result*, and `use_tool` calls one of them. The list of tools in the request never
# changes.

# %%
from labkit.tool_search import SearchToolbox

searchable = SearchToolbox(catalogue, limit=3)
script = [
    call("find_tools", query="export invoice"),
    call("use_tool", name="export_invoice", arguments={"number": 7}),
    "Invoice 7 is exported.",
]
by_search = run_with(searchable, script, JOB)
by_search

# %%
Comparison({"All 528 tools": everything, "One department": by_situation, "Tool search": by_search})

# %% [markdown]
# Far fewer tokens, for one *more* round trip, and another for each search that misses. With only a dozen tools, the saving is too small to pay for that. Offer the few tools that every conversation needs directly.
#
# Lesson 06 warned against a tool that can do anything, and `use_tool` looks like one. It is safe only because the inner call goes through the catalogue's own dispatcher, with its validation, guards and approval:

# %%
script = [call("use_tool", name="delete_invoice", arguments={"number": 7})]
run_with(searchable, script, "Delete invoice 7.").stop

# %% [markdown]
# Those runs were scripted. Can a real model search, and then use what it found?

# %%
claude = anthropic_client()
Agent(Messages(claude), searchable, max_steps=4).run(JOB)

# %% [markdown]
# It went badly. The model first guessed a tool's name, and our error told it to search. It searched for "PDF exporter", without the word "invoice", so it got tools that export
# other things. Then it gave up. Tool search adds a step that can fail: the tool is found only if the model writes a good query.
#
# ## Too many results
#
# Now the second problem. The accountant asks: "How much is overdue, in all?" Two tools are enough for that, so tool search would not help.

# %%
INVOICES = {
    number: {
        "customer": f"Hiking club {number}",
        "overdue": number % 7 == 0,
        "lines": [
            {"item": item, "quantity": 1 + number % 4, "price": price}
            for item, price in [("Two-person tent", 189), ("Head lamp", 24), ("Enamel mug", 9)]
        ],
    }
    for number in range(1, 61)
}


@tool(read_only=True)
def list_invoices() -> list[int]:
    """List the numbers of all invoices."""
    return list(INVOICES)


@tool(read_only=True)
def read_invoice(number: int) -> dict:
    """Read an invoice: {customer, overdue: bool, lines: [{item, quantity, price}]}."""
    return INVOICES[number]


# %% [markdown]
# The model has to read every invoice. It might ask for them one at a time or, at best, all in one turn.

# %%
QUESTION = "How much is overdue, in all?"
books = [list_invoices, read_invoice]
reads = [call("read_invoice", number=number) for number in INVOICES]

one_by_one = run_with(books, [call("list_invoices"), *reads, "(The total.)"], QUESTION)
in_parallel = run_with(books, [call("list_invoices"), reads, "(The total.)"], QUESTION)
Comparison({"One call a turn": one_by_one, "Parallel calls": in_parallel})

# %% [markdown]
# Even at best, sixty invoices enter the history, and the model has to add them up without a calculator. You would not do it that way. You would write a loop.
#
# ## Let the model write the loop
#
# In **programmatic tool calling** the model writes a short program of its own, in which your tools are functions. The results go to that program, and the model reads only what it prints. Here is one that a model might write:

# %%
PROGRAM = """
total = 0
for number in list_invoices():
    invoice = read_invoice(number=number)
    if invoice["overdue"]:
        total += sum(line["quantity"] * line["price"] for line in invoice["lines"])
print(total)
"""

# %% [markdown]
# Never hand that to `exec`. Whoever can inject text into the model could then run any code on your computer. Taking away the built-in functions does not help, since every object leads back to the rest of Python:

# %%
reachable = eval("().__class__.__base__.__subclasses__()", {"__builtins__": {}})
any(kind.__name__ == "Popen" for kind in reachable)  # The class that starts other programs.

# %% [markdown]
# We need a **sandbox**: a place where code can reach only what we hand it. Monty, from the makers of pydantic, is a separate interpreter for a subset of Python. It runs in its own process, and has no files and no
# network. When the code calls a name in `external_lookup`, Monty pauses and asks us.

# %%
labkit.needs("sandbox")

from pydantic_monty import CollectString, Monty

functions = {"list_invoices": list_invoices.function, "read_invoice": read_invoice.function}
printed = CollectString()
with Monty() as pool, pool.checkout(limits={"max_feed_duration_secs": 2}) as session:
    session.feed_run(PROGRAM, external_lookup=functions, print_callback=printed)

print(printed.output, end="")

# %% [markdown] tags=["quiz"]
# **Predict.** `delete_invoice` is marked destructive. We add its function to that dict, and a program calls it. What happens?
#
# - [x] It runs, with nobody asked :: We handed over the bare function. Validation, guards and approval are all applied by the dispatcher, which we have skipped.
# - [ ] The sandbox blocks it, as a change to the outside world :: The sandbox confines the program. Our functions run outside it, with all our rights.
# - [ ] It waits for approval :: Only a toolbox looks at `destructive=True`, and there is none here.

# %%
functions["delete_invoice"] = catalogue["delete_invoice"].function
with Monty() as pool, pool.checkout() as session:
    print(session.feed_run("delete_invoice(number=7)", external_lookup=functions))

# %% [markdown]
# A sandbox is only as safe as the functions that we hand it. Each must make a `ToolCall` and send it through the toolbox. `code_tool` does that, and wraps it all as one ordinary tool, `run_code`. A guard that counts will show that no call avoids the toolbox.
# The script's last turn is a function, which repeats the result that it is sent.

# %%
from labkit.programs import Limits, code_tool

passed = []


def count(call, proceed):
    passed.append(call.name)
    return proceed(call)


guarded = Toolbox([*books, catalogue["delete_invoice"]], guards=[count])
run_code = code_tool(guarded)

script = [call("run_code", code=PROGRAM), lambda prompt: prompt.messages[-1].results[0].content]
by_program = run_with([run_code], script, QUESTION)
print(f"The answer is {by_program.answer}. The guard saw {len(passed)} calls.")

# %%
Comparison({"One call a turn": one_by_one, "Parallel calls": in_parallel, "A program": by_program})

# %% [markdown]
# The tools did the same work each time. What fell is how much the model read, and how often we waited for it. The sum is exact, too.
#
# The model writes its program *before* it has seen any result. It knows only the description of `run_code`. That is why the docstring of `read_invoice` gives the shape of what it returns.

# %%
from textwrap import fill

for line in run_code.description.splitlines():
    print(fill(line, width=96))

# %% [markdown]
# If each step needs judgement, such as reading a complaint, plain calls are better. Here is what a real model writes:

# %%
Agent(Messages(claude), [run_code], max_steps=2).run(QUESTION)

# %% [markdown]
# The small model has the right idea, but its program has bugs. The sandbox reported the first one, and the model's second try has a new one. (It also adds up `overdue`, and not the amounts.)
# Writing programs needs a stronger model than calling tools does.
#
# ### Break it
#
# Programs will be wrong, and some will be hostile. Each of these ends as an error result that a model can read.


# %%
def try_program(code, **limits):
    sandbox = Toolbox([code_tool(guarded, Limits(**limits))])
    result = sandbox.run(ToolCall("1", "run_code", json.dumps({"code": code})))
    print(f"{code}\n    {result.content.splitlines()[0]}")


for code in [
    "open('notes.txt').read()",
    "import socket",
    "().__class__.__base__.__subclasses__()",
    "read_invoice(number='seven')",
    "delete_invoice(number=7)",
]:
    try_program(code)

# %% [markdown]
# Look at the last error. A program cannot stop and wait for a person, so `code_tool` leaves destructive tools out. Offer those beside `run_code`: the program finds which invoices to delete, and the model asks for each in
# the usual way.
#
# A sandbox also needs limits. To the loop a whole program is one step, so `max_steps` would notice none of these.

# %%
try_program("while True: pass", seconds=0.05)
try_program("'x' * 10**10", memory_bytes=50_000_000)
try_program("while True: read_invoice(number=7)", calls=10)

# %% [markdown]
# ## The providers' hosted forms
#
# Providers can do both jobs on their side. **These cannot run offline.** We build the requests, and the mock says that it cannot run them. In live mode the next two cells send them for real.
#
# For tool search you still send every definition. `defer_loading` keeps one out of the model's context until a search finds it.

# %%


def send(tools, prompt):
    messages = [{"role": "user", "content": prompt}]
    try:
        reply = claude.messages.create(
            model=CLAUDE, max_tokens=2000, tools=tools, messages=messages
        )
        pretty(reply.content)
    except anthropic.BadRequestError as error:
        print("Not run:", error.body["error"]["message"])


hosted_search = [
    {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"},
    *(Messages.define(one) | {"defer_loading": True} for one in catalogue),
]
pretty(hosted_search[:2])
send(hosted_search, JOB)

# %% [markdown]
# For programmatic calling, `allowed_callers` says which tools a program may call. The program runs in the provider's sandbox, but your tools still run with you. Each call arrives as a `tool_use` block whose `caller` names
# the program. You answer it as usual, and pass the reply's `container` id back with the result.

# %%
SANDBOX = "code_execution_20260521"
hosted_code = [
    {"type": SANDBOX, "name": "code_execution"},
    *(Messages.define(one) | {"allowed_callers": [SANDBOX]} for one in books),
]
send(hosted_code, QUESTION)

# %% [markdown]
# The two are often confused. `allowed_callers` loads nothing on demand, and `defer_loading` runs no code. OpenAI's Responses API has both as well:
#
# | | Add to `tools` | Add to each of your own tools |
# |---|---|---|
# | Tool search | `{"type": "tool_search"}` | `"defer_loading": True` |
# | Programs, in JavaScript | `{"type": "programmatic_tool_calling"}` | `"allowed_callers": ["programmatic"]` |
#
# ### Built-in tools
#
# A **built-in tool** is one that the provider defines. You name it in `tools`, and write no schema. These cannot run offline either.
#
# | | Anthropic `type` | OpenAI Responses `type` | Gemini generateContent | Who runs it |
# |---|---|---|---|---|
# | Search the web | `web_search_20260318` | `web_search` | `google_search` | The provider |
# | Run code | `code_execution_20260521` | `code_interpreter` | `code_execution` | The provider |
# | Edit files | `text_editor_20250728` | `apply_patch` | | **You** |
#
# Always ask who runs it. A call that the provider runs never reaches your dispatcher, so your guards and your audit log do not see it. What it fetches is as untrusted as any other result.
#
# ## Recap
#
# | The trouble | The fix | Its price |
# |---|---|---|
# | Many definitions, and you know which matter | Load by situation | The others are out of reach |
# | Many definitions, and you do not | Tool search | More round trips, and searches that miss |
# | Many or large results | Programmatic calling | A sandbox, with limits |
#
# Whichever way a call arrives, it goes through the same dispatcher.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. An agent has four tools. It reads 200 orders to count the late ones, and costs too much. What helps most?**
#
# - [ ] Tool search, so that it loads only the order tool :: Four definitions cost almost nothing. The tokens are in the results.
# - [ ] Parallel calls :: They save round trips, but all 200 orders still enter the history.
# - [x] A program that does the counting :: The model then reads one number. If the question is common, a tool that counts is simpler still.

# %% [markdown] tags=["quiz"]
# **2. A guest must not use `get_payslip`. You leave it out of the search index, and do nothing else. Is that enough?**
#
# - [ ] Yes, because a model can call only what it has found :: A model can write any name, and this one is easy to guess.
# - [x] No, the dispatcher has to refuse it :: Search decides what a model reads. Only the dispatcher decides what runs.
# - [ ] Yes, if the prompt forbids it too :: A prompt is a request, and injected text can outweigh it.

# %% [markdown] tags=["quiz"]
# **3. A program sends three emails through a tool, and then hits its time limit. What about the emails?**
#
# - [x] They have been sent :: So tell the model what ran, or it will fix the program and send them again.
# - [ ] They are undone when the sandbox is thrown away :: Only the program's variables go. The tool ran outside the sandbox.
# - [ ] They wait until a program ends well :: Each call runs when it is made, because the program needs its result.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/16_many_tools.ipynb) ·
# **Next:** [17 Testing and evals](17_testing_and_evals.ipynb)
