# %% [markdown]
# # 17 · Testing and evals
#
# On Friday, a colleague tidies up the descriptions of the shop's tools. Every test passes. On Monday,
# customers ask what a tent costs and get no answer. No code was broken: the model had stopped choosing
# the right tool. An agent has two halves, and they need different kinds of proof. You **test** your
# program, and you **measure** the model.
#
# **You will be able to**
#
# - write unit, mock and contract tests for an agent, and run them in pytest;
# - score two real models on 50 cases, and say how far the scores can be trusted;
# - read steps, time, tokens and errors from a report and from a trace;
# - release a change safely: block it if the score falls, and give it to a few customers first.
#
# **Time:** about 60 minutes, and 70 for the exercises. **Needs:** lessons [07](07_tool_design.ipynb) and [11](11_failures.ipynb).

# %%
import json
from dataclasses import replace

import labkit
from labkit import Agent, Toolbox, ToolError, tool
from labkit.clients import openai_client
from labkit.local import recorded_model
from labkit.mock import Mock, call, faults
from labkit.providers import Responses
from labkit.widgets import shows_error, world_diff
from labkit.world import Shop, shop_tools

labkit.setup(replies="replies/17.json")

# %% [markdown]
# ## Test the program
#
# Most of an agent is ordinary code, and its tests need no real model. They are quick and free, and they
# give the same answer every time.
#
# | Test | Asks | The model is |
# |---|---|---|
# | Unit | Does this tool do the right thing? | Absent |
# | Mock | Does the program cope with what a model might do? | A script |
# | Contract | Does the tool still take and return what others rely on? | Absent |
#
# A **unit test** calls a tool as the plain function that it is. Test what it refuses as well as what it
# does, and look at the shop afterwards. (`shop_tools` gives the shop's ready-made tools, for one customer.)


# %%
def test_a_shipped_order_stays_shipped():
    shop = Shop()
    try:
        shop_tools(shop, customer_id=1)["cancel_order"](1042)
    except ToolError as error:
        print("Refused:", error)
    else:
        raise AssertionError("It was not refused.")
    assert shop.order(1042)["status"] == "shipped"


test_a_shipped_order_stays_shipped()

# %% [markdown]
# A **mock test** runs the whole loop against a script. Here is one as it is often first written. To find
# out whether a test is any good, break the program and see whether the test notices. So we give it an agent
# with no tools at all.

# %% [markdown] tags=["quiz"]
# **Predict.** The script calls `get_order`, then says "It has shipped." The test looks for "shipped" in the answer. With no tools, does it pass?
#
# - [ ] No: the unknown tool raises an exception :: The dispatcher turns that into an error result, and the loop goes on.
# - [x] Yes: the script says so regardless :: The test checks words that we wrote ourselves, two lines earlier.
# - [ ] No: the mock refuses the second request :: That request is well formed. Its one call has a result.


# %%
def ask_about_1042(tools):
    mock = Mock([call("get_order", order_id=1042), "It has shipped."])
    run = Agent(Responses(openai_client(mock)), tools).run("Where is order 1042?")
    return run, mock


run, mock = ask_about_1042(tools=[])
assert "shipped" in run.answer
print("Passed.")

# %% [markdown]
# That test can never fail. **In a mock test, assert on what your program did**: what it sent to the model,
# and what it changed in the world.


# %%
def test_the_model_is_sent_the_order(tools):
    _, mock = ask_about_1042(tools)
    sent = mock.requests[-1]["input"][-1]["output"]
    assert "shipped" in sent, f"The model was sent: {sent}"


tools = shop_tools(Shop(), customer_id=1)
test_the_model_is_sent_the_order(tools)
with shows_error(AssertionError):
    test_the_model_is_sent_the_order(tools=[])

# %% [markdown]
# A tool's contract ([lesson 05](05_mcp.ipynb)) is what others rely on: the arguments it takes and the
# fields it returns. Prompts,
# saved conversations and other tools all depend on it, and nothing warns you when they stop fitting. A **contract
# test** writes it down. Here it catches a rename that looks harmless.


# %%
def test_the_contract(get_order):
    assert get_order.schema["required"] == ["order_id"], "The arguments have changed."
    missing = {"status", "city"} - get_order(1042).keys()
    assert not missing, f"The result no longer has {missing}."


@tool
def tidied_get_order(order_id: int) -> dict:
    """Look up an order."""
    order = Shop().order(order_id)
    return {"status": order["status"], "destination": order["city"]}


test_the_contract(tools["get_order"])
with shows_error(AssertionError):
    test_the_contract(tidied_get_order)

# %% [markdown]
# In a project, such functions go in a file, and **pytest** finds and runs all whose names start with
# `test_`. Open [`evals/test_shop.py`](evals/test_shop.py). It has each kind, a *fixture*, which is a function that prepares something for a test (here a new shop),
# and one test that is run on three inputs.

# %%
import subprocess
import sys

command = [sys.executable, "-m", "pytest", "-v", "evals/test_shop.py"]
done = subprocess.run(command, capture_output=True, text=True)
for line in done.stdout.splitlines():
    if "::" in line:
        print(line.split("::")[1].strip())
print("Exit code:", done.returncode)

# %% [markdown]
# ## Measure the model
#
# None of those tests could have caught Friday's change, because a script never reads a description. For
# that you need an **eval**, short for evaluation: a list of **cases**, each a prompt with the calls that a good answer makes, and
# a count of how many the model gets right.
#
# [`evals/shop_cases.jsonl`](evals/shop_cases.jsonl) has 50, one on each line. They are *model-labelled*: a
# model wrote both the prompts and the expected calls. That will do for practice. For a real shop, take the
# prompts from real customers, and have someone who knows the shop label them.

# %%
from labkit.evals import read_cases

cases = read_cases("evals/shop_cases.jsonl")
for case in cases[::9]:
    print(f"{case.group:<14}{case.prompt} -> {[one.tool for one in case.calls]}")

# %% [markdown]
# Look at the last row. Twelve of the cases expect **no call**. Without them, a model that always calls
# a tool could look perfect.
#
# We score calls and not wording, since there are a thousand good ways to say that a tent has shipped. In its
# simplest form, an eval is the loop below.
#
# We try it on six cases. `recorded_model` gives the real replies of two models, which we recorded: the small granite-4.0-350m, with 350 million
# *parameters* (the numbers that a model learns), and SmolLM3-3B, with 3,000 million.


# %%
def agent_with(tools, size="small"):
    return Agent(Responses(openai_client(Mock(model=recorded_model(size)))), tools, max_steps=4)


agent = agent_with(shop_tools(Shop(), customer_id=1))
for case in cases[::9]:
    made = [(one.name, one.parsed()) for one in agent.run(case.prompt).calls]
    wanted = [(one.tool, one.arguments) for one in case.calls]
    print("right" if made == wanted else "WRONG", made)

# %% [markdown]
# That loop has three flaws:
#
# - It is too strict. The email was fine, because its wording does not matter. Our cases write `"*"` for such an argument. The order of calls rarely matters either.
# - It counts every kind of mistake the same.
# - It *really ran* the tools. In a real shop, it would have sent emails.
#
# `evaluate` fixes all three. It runs only tools that are marked `read_only`, and gives each try at a case,
# called a **trial**, one verdict:
#
# | Verdict | Means | Look first at |
# |---|---|---|
# | exact | The expected calls and arguments, in any order | |
# | partial | An expected tool, but other arguments, or a call too many or too few | The parameters' descriptions |
# | wrong | None of the expected tools, or a call where none was wanted | The tools' descriptions |
# | invented | A call to a tool that was never offered | A prompt that promises what no tool does |
# | error | The run did not finish | Limits and outages |
#
# A `ManualClock` stands still until something sleeps on it, so this page is the same on every run. Leave it out
# to measure real time.

# %%
from labkit.clock import ManualClock
from labkit.evals import evaluate

small = evaluate(agent_with(tools), cases, clock=ManualClock())
small

# %% [markdown]
# The intervals are explained in the next section. Now the larger model, on the same cases. A total hides where the trouble is, so we split both by group.

# %%
large = evaluate(agent_with(tools, "large"), cases, clock=ManualClock())

print(f"{'':<14}small  large")
for name, group in small.groups().items():
    print(
        f"{name:<14}{group.count('exact'):>5}{large.groups()[name].count('exact'):>7}   of {group.cases}"
    )
large

# %% [markdown]
# Then **read the misses**. They tell you what to fix. Sometimes you will find that the model was right and the label was wrong.

# %%
for size, report in (("small", small), ("large", large)):
    print(f"The {size} model:")
    for trial in report.misses:
        made = [f"{one.name} {one.arguments}"[:60] for one in trial.run.calls]
        print(f"  {trial.case.prompt}\n      {trial.verdict}: {'; '.join(made) or 'no call'}")

# %% [markdown]
# The larger model scores 86% and the small one 74%. Both are weakest at *holding back*, the cases that want no call. And some misses are worse than others: the larger model
# is the one that asks to cancel an order after "Do not cancel order 1043". No total would have told you that. It is why cancelling needs approval.

# %% [markdown]
# ## How far can you trust a score?
#
# Our 50 prompts are a sample of all that customers might say. Another 50 would give another score.

# %% [markdown] tags=["quiz"]
# **Predict.** A model is right on 80% of all possible prompts. You score it on twelve different sets of 50. How far apart are the best and the worst score?
#
# - [ ] Two or three points at most :: One case alone is worth two points.
# - [ ] About five points :: That would take some 700 cases in each set.
# - [x] About twenty points :: Luck alone moves a score on 50 cases by ten points either way.

# %%
from random import Random

luck = Random(1)
sorted(2 * sum(luck.random() < 0.8 for _ in range(50)) for _ in range(12))

# %% [markdown]
# Those are twelve scores, in per cent, for *one* model. So report a **95% interval**: the range of true rates
# that could well have given your score. `wilson` is a standard formula for it. To halve the width, you need
# four times the cases.

# %%
from labkit.evals import wilson

for rate, count in ((0.8, 50), (0.8, 200), (0.8, 800), (1.0, 50)):
    low, high = wilson(rate, count)
    print(f"{rate:>4.0%} of {count:>3} cases: {low:.0%} to {high:.0%}")

# %% [markdown]
# Our two models' intervals overlap, so these 50 cases do not prove by themselves that the larger is better. Even a model that scores 50 out of 50 may fail one customer in fourteen.
#
# There is a second kind of luck. A real model may answer the same prompt differently each time, so **repeat**
# each case. To see what that reveals, we try five cases four times on a bad day. Our recording always gives the same reply, so we add faults. Twice the model invents a
# tool, and twice the provider hangs for 30 seconds before the SDK's retry gets through.

# %%
bad_day = Mock(
    model=recorded_model("small"),
    faults=[
        faults.unknown_tool(after=6),
        faults.unknown_tool(after=14),
        faults.timeout(seconds=30, after=3),
        faults.timeout(seconds=30, after=25),
    ],
)
shaky = Agent(Responses(openai_client(bad_day)), tools, max_steps=4)
evaluate(shaky, cases[:5], repeats=4, clock=bad_day.clock)

# %% [markdown]
# The last line names the cases that pass only sometimes. A single run would have shown each as simply right or
# simply wrong. The interval is still that of five cases: repeats add no new prompts.
#
# Now read the row of seconds. On the manual clock, a healthy reply takes no time. The **median** is the middle
# trial, and it shows no trouble. The mean is 3 seconds, but nobody waited 3 seconds. **p95** is the time within which 95% of trials finished, and it shows what your unlucky
# customers get. Watch steps and tokens in the same way: a change can keep the score and double the bill.
#
# The next cell has no `Mock`, so in local or live mode it measures your own model, with about 20 requests.

# %%
real = evaluate(Agent(Responses(openai_client()), tools, max_steps=4), cases[::5])
print(real.count("exact"), "of", real.cases, "are exact")

# %% [markdown]
# ## A gate for Friday's change
#
# Here is the tidying. We run the *same* cases again and compare them one by one. That shows far more than
# comparing two totals, because the luck of which prompts we picked is the same on both sides.

# %%
shorter = replace(tools["check_stock"], description="Inventory lookup.")
tidied = [shorter if one.name == "check_stock" else one for one in tools]
friday = evaluate(agent_with(tidied), cases, clock=ManualClock())

print(f"Thursday {small.rate():.0%}, Friday {friday.rate():.0%}")
for old, new in zip(small.trials, friday.trials, strict=True):
    if old.verdict == "exact" and new.verdict != "exact":
        print("Broke:", new.case.prompt)
    if old.verdict != "exact" and new.verdict == "exact":
        print("Fixed:", new.case.prompt)

# %% [markdown]
# The totals differ by two cases, which could be luck. The list tells you more: two questions about prices broke, because the word "price" has gone from the
# description. Two other cases changed, one each way, that have nothing to do with stock. A small change to a prompt can move answers anywhere.
#
# **Continuous integration**, or CI, runs commands on every change, and blocks the change if one ends with an exit
# code other than 0. A command that is there to block is a **gate**. `labkit eval` is one. To use it on your
# own tools, put them in a list called `TOOLS` in `my_tools.py`, and mark those that may really run with
# `@tool(read_only=True)`. Write one case on each line of `cases.jsonl`, or use [CSV](evals/shop_cases_sample.csv).
#
# ```json
# {"prompt": "Find 7.", "calls": [{"tool": "find", "arguments": {"id": 7}}]}
# {"prompt": "Hello!", "calls": []}
# ```
#
# Then run this. Add `--report report.html` for a page that shows each miss.
#
# ```bash
# labkit eval cases.jsonl --tools my_tools.py:TOOLS --repeats 3 --min-exact 0.9
# ```
#
# It scores the model of your mode, so use it with `LABKIT_MODE=local` or `live`. To see it block, we run it here on the simulator, which is far below 90%.

# %%
from typer.testing import CliRunner

from labkit.cli import app
from labkit.settings import mock_only

with mock_only():
    gate = CliRunner().invoke(app, "eval evals/shop_cases.jsonl --api responses --min-exact 0.9")
print(gate.stderr, "Exit code: ", gate.exit_code, sep="")

# %% [markdown]
# Run the tests on every change. Run the eval, live, whenever a prompt, a description or the model changes. Set the
# minimum a little below your usual score, or luck will block good changes. And keep some cases that you never look at
# while you tune descriptions. A score on cases that you tuned for is too high.
#
# ## Traces: what happened in this one run?
#
# After the release there are no labels, only a customer who says that it was slow. You have read traces as tables
# since the first page. In a running service, a **trace** records one run as a
# tree of **spans**. A span is a piece of work with a name, a start, an end and some attributes. **OpenTelemetry** is
# the standard way to make them, and an *exporter* sends them to wherever you read them. Ours keeps them in a list.
#
# A guard ([lesson 11](11_failures.ipynb)) sees every call first, and answers it or passes it on with `proceed`. That makes it
# a good place to open a span.

# %%
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

exporter, tracing = InMemorySpanExporter(), TracerProvider()
tracing.add_span_processor(SimpleSpanProcessor(exporter))
tracer = tracing.get_tracer("shop")


def in_a_span(call, proceed):
    with tracer.start_as_current_span(f"execute_tool {call.name}") as span:
        result = proceed(call)
        span.set_attribute("failed", result.is_error)
        return result


exporter.clear()
agent_with(Toolbox(tools, guards=[in_a_span])).run("Where is order 9999?")
[(span.name, dict(span.attributes)) for span in exporter.get_finished_spans()]

# %% [markdown]
# A span that is opened inside another becomes its child. `TracedAgent` opens one for the run, and one inside it for
# each request and each call. It uses OpenTelemetry's names for generative AI, which start with `gen_ai`.

# %%
from labkit.telemetry import TracedAgent

exporter.clear()
script = [call("get_order", order_id=1042), call("get_weather", city="Olso"), "I could not tell."]
TracedAgent(Agent(Responses(openai_client(Mock(script))), tools), tracer).run("Is it wet there?")

*children, root = exporter.get_finished_spans()  # A parent ends last.
print(root.name)
for span in children:
    facts = {
        key: value for key, value in span.attributes.items() if "usage" in key or "error" in key
    }
    print(f"  {span.name:<26}{json.dumps(facts)}")

# %% [markdown]
# You can see which step failed and where the tokens went. Each span also has a `start_time` and an `end_time`. You
# cannot see the prompt, the arguments or the results, and that is on purpose: traces leave your service, and many
# people read them. To send them to a real collector, you change only the exporter. That needs a network, so we do
# not run it here.
#
# ## Release it slowly
#
# Real customers will say things that are in none of your cases. In **shadow mode**, the new version gets a copy of
# each real message. The customer sees only the old version's answer, and you log where the two differ. The shadow
# must not *do* anything, so a guard answers its writes with a pretend result.

# %%
shop = Shop()
serving, before = shop_tools(shop, customer_id=1), shop.snapshot()


def reads_only(call, proceed):
    known = serving.tools.get(call.name)
    return proceed(call) if known and known.read_only else call.result("Done.")


candidate = [shorter if one.name == "check_stock" else one for one in serving]
current, shadow = agent_with(serving), agent_with(Toolbox(candidate, guards=[reads_only]))

for message in ("What is the price of LAMP-1?", "Send me an email saying hello"):
    old, new = ([one.name for one in who.run(message).calls] for who in (current, shadow))
    print("same     " if old == new else "DIFFERENT", old, new)
world_diff(shop, before)

# %% [markdown]
# The shadow found Friday's bug with no labels and no harm done. Both versions asked to send an email, and one was
# sent. The price is that you pay for each message twice.
#
# When the shadow looks good, start a **gradual roll-out**: give the new version to 1% of customers, then 10%, then
# all, and compare errors, steps and time at each stage. Do not choose at random for each message, or a customer will change
# versions in the middle of a conversation. Give each customer a fixed number from 0 to 99.

# %%
from hashlib import sha256


def gets_new_version(customer_id, percent):
    digest = sha256(f"new-descriptions/{customer_id}".encode()).hexdigest()
    return int(digest, 16) % 100 < percent  # Python's own hash() of text changes at each start.


stages = {p: {n for n in range(1000) if gets_new_version(n, p)} for p in (0, 1, 10, 50)}
print({percent: len(customers) for percent, customers in stages.items()})
print("Nobody is moved back as it grows:", stages[1] <= stages[10] <= stages[50])

# %% [markdown]
# To go back to the old version, set the percentage to 0. Then add the message that went wrong to your cases, so that the gate
# catches it next time.
#
# ## Recap
#
# - Test the program with unit, mock and contract tests. Break it once, to see each test fail.
# - Measure the model with an eval. Score its calls, and include cases that want none.
# - A score on 50 cases can be wrong by about ten points. Give the interval, repeat, and compare case by case.
# - Watch p95 as well as the median, and keep customers' words out of traces.
# - Gate, then shadow, then roll out by stages.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. You rewrite a tool's description. What can tell you that the model now chooses worse?**
#
# - [x] An eval on a real model :: Only a model that reads the description can be affected by it.
# - [ ] A mock test with a longer script :: A script makes the same calls whatever the description says.
# - [ ] A unit test :: It calls the function directly, and no description is involved.

# %% [markdown] tags=["quiz"]
# **2. Version A scores 82% on 50 cases, and version B scores 86%. What do you know?**
#
# - [ ] B is better by four points :: That is two cases, and luck often moves more than two.
# - [ ] They are equally good, since their intervals overlap :: Too little evidence of a difference is no proof that there is none.
# - [x] Little, until you see which cases changed :: B may have fixed seven and broken five that matter more.

# %% [markdown] tags=["quiz"]
# **3. A shadow version asks to refund an order. What should happen?**
#
# - [ ] It runs, so that the comparison is fair :: The current version is refunding it too. The customer would be paid twice.
# - [x] It is logged, and gets a pretend result :: You learn what it would have done, and nothing changes.
# - [ ] The customer is asked whether to approve the refund :: Customers should never notice a shadow.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/17_testing_and_evals.ipynb) ·
# **Next:** [18 Capstone: the assistant as a service](18_capstone.ipynb)
