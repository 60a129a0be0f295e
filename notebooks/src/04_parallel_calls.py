# %% [markdown]
# # 04 · Parallel calls
#
# Ask about three cities, and a model will often make three calls in one turn. That saves two round
# trips, and if you run the calls at the same time it saves most of the waiting too. It also allows
# a kind of bug that raises no error at all.
#
# **You will be able to**
#
# - answer a turn that holds several calls;
# - run them at once, with threads or `asyncio`, without mixing up or losing results;
# - tell which calls must not overlap.
#
# **Time:** about 50 minutes, and 70 for the exercises. **Needs:** [lesson 02](02_agentic_loop.ipynb). You need not have used threads or `async`.

# %%
import json
from concurrent.futures import ThreadPoolExecutor, as_completed

import anthropic

import labkit
from labkit import Agent, ToolError, tool
from labkit.clients import anthropic_client
from labkit.mock import Call, Mock, call
from labkit.models import CLAUDE
from labkit.providers import Messages
from labkit.widgets import Timeline, expect_calls, shows_error, transcript
from labkit.world import Shop

labkit.setup(replies="replies/04.json")

# %% [markdown]
# ## Three calls in one turn
#
# Our weather service is slow. `timeline.wait` imitates the network: it sleeps, and notes when it did.

# %%
shop = Shop()
timeline = Timeline()
DELAYS = {"Oslo": 0.9, "Lisbon": 0.3, "Nairobi": 0.6}


@tool
def get_weather(city: str) -> dict:
    """Get today's weather in a city."""
    timeline.wait(city, DELAYS.get(city, 0.3))
    forecast = shop.weather(city)
    return {"celsius": forecast["celsius"], "sky": forecast["sky"]}


def send(client, messages):
    definitions = [Messages.define(get_weather)]
    return client.messages.create(
        model=CLAUDE, max_tokens=1000, tools=definitions, messages=messages
    )


claude = anthropic_client()
question = {"role": "user", "content": "What is the weather in Oslo, Lisbon and Nairobi?"}
reply = send(claude, [question])
reply = expect_calls(
    reply, "get_weather", {"city": "Oslo"}, {"city": "Lisbon"}, {"city": "Nairobi"}
)

history = [question, {"role": "assistant", "content": reply.content}]
calls = [block for block in reply.content if block.type == "tool_use"]
transcript(history)

# %% [markdown] tags=["quiz"]
# **Predict.** We run the first call and send its result straight away, meaning to send the others later.
# What happens?
#
# - [ ] The model answers about Oslo, and waits for the rest :: A model cannot wait. Each request has to be
#   complete.
# - [x] The API refuses the request :: Every call in a turn needs its result in the very next message.
# - [ ] The model asks for the other two again :: The request does not get as far as the model.


# %%
def result_for(block, text, failed=False):
    return {"type": "tool_result", "tool_use_id": block.id, "content": text, "is_error": failed}


with shows_error(anthropic.BadRequestError):
    send(claude, [*history, {"role": "user", "content": [result_for(calls[0], "snow")]}])

# %% [markdown]
# Code that handles only the first call passes every test in which the model happens to make one, and then
# fails like this in front of a customer. **All the results go back together**, in one message. If you
# add text to that message, it has to come after them.


# %%
def run(block):
    return result_for(block, json.dumps(get_weather(**block.input)))


timeline = Timeline()
results = [run(block) for block in calls]
final = send(claude, [*history, {"role": "user", "content": results}])

print("".join(block.text for block in final.content if block.type == "text"))
timeline

# %% [markdown]
# Correct, and slow. The model only *asked* for the calls together. Running them together is up to us.
#
# ## Wait for all of them at once
#
# These calls spend their time waiting, and waits can overlap. A **thread** is a line of work that runs beside the rest of
# your program, and a **thread pool** keeps several ready. `pool.map(run, calls)` gives each call to `run` on a thread, and returns the
# values in order. `max_workers` is the most that may run at once. The `with` block ends when all of them have finished.

# %%
timeline = Timeline()

with ThreadPoolExecutor(max_workers=8) as pool:
    results = list(pool.map(run, calls))

timeline

# %% [markdown]
# The turn now takes as long as its slowest call. In a real program, set `max_workers`: the model decides how many calls there
# are, and the service behind your tool may not cope with fifty at once.
#
# ## The bug that raises no error
#
# `pool.submit` starts one call and returns a job, also called a *future*, whose `result()` waits for the value. Many examples collect
# their jobs with `as_completed`, which gives them in the order that they finish.

# %%
with ThreadPoolExecutor() as pool:
    jobs = [pool.submit(get_weather, **block.input) for block in calls]
    forecasts = [job.result() for job in as_completed(jobs)]

for block, forecast in zip(calls, forecasts, strict=True):
    print(f"The call for {block.input['city']} is told {forecast}")

# %% [markdown]
# Snow in Nairobi. Every call has a result, so the API would accept this, and the model would pass it on. Results
# are matched to calls **by id alone**, so attach the id where the call is run, as our `run` does.
# `pool.map` also keeps the calls' order, which makes a history easier to read and the same every time.
#
# ## One failure among many
#
# There is no forecast for Atlantis.

# %%
mixed = Mock([[call("get_weather", city=city) for city in ("Lisbon", "Atlantis", "Paris")]])
mixed_calls = send(anthropic_client(mixed), [question]).content

with shows_error(ToolError), ThreadPoolExecutor() as pool:
    results = list(pool.map(run, mixed_calls))

# %% [markdown]
# One exception, and we lost the two good results too. Catch errors **inside** the function that each
# thread runs, so that every call comes back with a result of its own.


# %%
def run_safely(block):
    try:
        return run(block)
    except ToolError as error:
        return result_for(block, str(error), failed=True)
    except Exception:
        return result_for(block, "The tool failed unexpectedly.", failed=True)


with ThreadPoolExecutor() as pool:
    results = list(pool.map(run_safely, mixed_calls))
transcript(results)

# %% [markdown]
# ## The same with `async`
#
# Python has a second way to overlap waits, and the MCP library of the next lesson uses only this one. So we take it slowly.
#
# A function that is written with `async def` can **pause**. Calling it does not run it. You get a **coroutine**: a piece of work that
# has not started yet.

# %%
import asyncio


async def ask_carrier(order_id, seconds=0.1):
    print("asking about", order_id)
    await asyncio.sleep(seconds)  # Pause here. Other work may run meanwhile.
    print("heard about", order_id)
    return f"{order_id} is on time"


work = ask_carrier(1042)
print("Nothing has run. We have a", type(work).__name__)
print(await work)

# %% [markdown]
# **`await`** means "run this, and give me its value when it has finished". If you forget it, you get the coroutine instead of the value.
#
# You may write `await` only inside an `async def`, or directly in a notebook's cell. Behind the cell is an **event loop**, a part of Python that
# switches to other work whenever a coroutine pauses. (A script starts that loop with `asyncio.run(main())`. In a notebook it is
# already running, so that call fails.)

# %% [markdown] tags=["quiz"]
# **Predict.** We write `await ask_carrier(1042)`, and on the next line `await ask_carrier(1043)`. Do the two waits overlap?
#
# - [ ] Yes, because both functions are `async` :: `async` makes overlap possible. Something still has to start both.
# - [x] No, they run one after the other :: The first `await` does not finish until it has its value.
# - [ ] Only on a computer with several cores :: Waiting needs no processor. All of this runs on one thread.

# %%
await ask_carrier(1042)
await ask_carrier(1043)

print("--- and with gather:")
await asyncio.gather(ask_carrier(1042, 0.2), ask_carrier(1043, 0.1))

# %% [markdown]
# `asyncio.gather` starts several coroutines, so both questions went out before either answer came. It returns their values in the order
# that you gave them, although 1043 finished first.
#
# `asyncio` also makes it easy to give up on a slow call. `wait_for` cancels it and raises `TimeoutError`.


# %%
async def ask_with_limit(order_id, seconds):
    try:
        return await asyncio.wait_for(ask_carrier(order_id, seconds), timeout=0.3)
    except TimeoutError:
        return "The carrier did not answer in time."


delays = {1042: 0, 1043: 5}
work = [ask_with_limit(order_id, seconds) for order_id, seconds in delays.items()]
await asyncio.gather(*work)  # The * passes each item of the list as an argument.

# %% [markdown]
# As with threads, the `try` goes around each call. Without it, `gather` raises the first exception, and you lose the
# rest. And never call `time.sleep`, or any slow plain function, inside an async one. It does not pause, so all the others must wait.
#
# A thread cannot be cancelled. You can only stop waiting for it, so a plain tool needs a
# timeout of its own, such as the one that every HTTP client has.
#
# ## Writes must take turns
#
# So far every call has only read. This one writes. It is careful, too: it checks the stock before it reserves.
# (A **SKU** is a product's code, such as `TENT-2`. And `(product,) = rows` takes the only item out of a list.)


# %%
@tool
def reserve(sku: str, quantity: int) -> str:
    """Reserve some of a product for the customer."""
    (product,) = shop.sql("SELECT stock FROM products WHERE sku = ?", sku)
    if product["stock"] < quantity:
        raise ToolError(f"Only {product['stock']} left.")
    timeline.wait(f"reserve {quantity}", 0.3)  # The warehouse confirms.
    shop.sql("UPDATE products SET stock = ? WHERE sku = ?", product["stock"] - quantity, sku)
    return f"Reserved {quantity}."


# %% [markdown] tags=["quiz"]
# **Predict.** Four tents are in stock. Two calls, run at the same time, each reserve three. What happens?
#
# - [x] Both succeed :: Both read "4" before either has written, so both checks pass.
# - [ ] One succeeds, and the other is told "Only 1 left" :: That is what happens when they take turns.
# - [ ] The database raises an error :: Each statement is valid by itself. The fault lies between them.

# %%
shop = Shop()
with ThreadPoolExecutor() as pool:
    print(list(pool.map(reserve, ["TENT-2", "TENT-2"], [3, 3])))

shop.sql("SELECT stock FROM products WHERE sku = 'TENT-2'")

# %% [markdown]
# We have promised six tents out of four, and the database says that one is left. This is a **race condition**. The rule
# that prevents it is simple: **reads may overlap, and a write runs alone**, in the order that the model asked.
# If you do not know what a tool does, treat it as a write. (That protects one turn. With many customers at
# once, the check and the update also have to be one indivisible step in the database, as in
# [lesson 18](18_capstone.ipynb).)
#
# Even reads need care when they share something. A `sqlite3` connection, for example, refuses to be used from any
# thread but the one that opened it. Open one for each call, or do as our `Shop` does and use a **lock**, which lets in one thread at a time.
#
# labkit follows the rule. Tools run one at a time unless you mark them `read_only`:

# %%
shop, timeline = Shop(), Timeline()
get_weather = tool(get_weather.function, read_only=True)

turn = [
    call("get_weather", city="Lisbon"),
    call("get_weather", city="Nairobi"),
    call("reserve", sku="TENT-2", quantity=3),
    call("reserve", sku="TENT-2", quantity=3),
    call("get_weather", city="Paris"),
]
model = Messages(anthropic_client(Mock([turn, "I could reserve only three tents."])))
trip = Agent(model, [get_weather, reserve]).run("Check the weather and reserve our tents.")

print([result.content for result in trip.results if result.name == "reserve"])
timeline

# %% [markdown]
# The first two reads overlapped. The second reservation waited its turn, saw the true stock, and failed before
# it reached the warehouse, so it has no bar.
#
# ## Calls that depend on each other
#
# The model writes all the calls of a turn before it has seen any of their results. So if one call needs
# another's result, they belong in separate turns, as the order and its weather were in lesson 02. A model that
# puts them in one turn has to guess a value. Here is the first turn of a real one. (`shop_tools` gives the shop's
# ready-made tools, for one customer.)

# %%
from labkit.world import shop_tools

ready_made = shop_tools(shop, customer_id=1)
definitions = [Messages.define(ready_made[name]) for name in ("get_order", "get_weather")]
asked = {"role": "user", "content": "Where is order 1042 going, and what is the weather there?"}

early = claude.messages.create(model=CLAUDE, max_tokens=1000, tools=definitions, messages=[asked])
transcript([asked, early])

# %% [markdown]
# The model could not know the city yet, so it wrote a description where the value should be. Nothing in the API stops that: `get_weather` just fails, or
# worse, works on a guess. You will see one fix at the end of this lesson.
#
# When *your program* knows the plan, it can run it in **waves**. The first wave runs every step that needs nothing. Each later
# wave runs every step whose inputs are now ready.
#
# | Wave | Runs together | Because |
# |---|---|---|
# | 1 | the order, the stock | they need nothing |
# | 2 | the weather, the carrier | both need the order's city |
# | 3 | the email | it needs all of the above |
#
# You will write that scheduler in the last exercise.
#
# ## The same id twice
#
# Ids are meant to be unique, but a bug in the software between you and the model can deliver one call twice.
# Here we answer both copies, and send the turn back.

# %%
twice = Call("get_weather", {"city": "Lisbon"}, id="toolu_77")
client = anthropic_client(Mock([[twice, twice]]))
blocks = send(client, [question]).content

doubled = [
    {"role": "assistant", "content": blocks},
    {"role": "user", "content": [result_for(block, "sun") for block in blocks]},
]
with shows_error(anthropic.BadRequestError):
    send(client, [question, *doubled])

# %% [markdown]
# `messages.1` is the model's own turn, so you must remove the repeat there as well as from the results. And a repeated `reserve`
# would have run twice before the error came. So look at the ids *before* you run anything. labkit's `Agent` stops
# at such a turn, and in the exercises you will pick out the calls to keep.
#
# ## Turning it off
#
# If the order of calls always matters in your application, ask for one call a turn. Here is the question about the order and its weather again.

# %%
one_at_a_time = {"type": "auto", "disable_parallel_tool_use": True}
careful = claude.messages.create(
    model=CLAUDE, max_tokens=1000, tools=definitions, messages=[asked], tool_choice=one_at_a_time
)
transcript([asked, careful])

# %% [markdown]
# Now it asks only for the order, and will have the city before its next turn. On both of OpenAI's APIs the switch is `parallel_tool_calls=False`. The cost is more round trips.
#
# ## Recap
#
# - A turn may hold many calls. Answer them all, together.
# - Attach each id where its call runs, and catch errors there too.
# - Put a limit on how many calls run at once, and on how long each may take.
# - Reads may overlap. Writes, and tools you are unsure of, take turns.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. Four reads take 1, 1, 2 and 5 seconds. How long is the turn with eight workers?**
#
# - [ ] About 2.25 seconds :: That is the average. The turn is not over until the last result is in.
# - [ ] About 9 seconds :: That is the sum, which is what you get one at a time.
# - [x] About 5 seconds :: The slowest call decides, which is why each needs a timeout.

# %% [markdown] tags=["quiz"]
# **2. A turn holds `get_order(1043)`, `cancel_order(1043)` and `get_order(1043)`. How should it run?**
#
# - [ ] Both reads together, and then the cancellation :: The second read would show the order as it was before.
# - [x] One after another, as given :: A write also separates the reads on either side of it.
# - [ ] All three together, since the model sent them together :: Then either read might see either state.

# %% [markdown] tags=["quiz"]
# **3. One of five calls raises. What goes back to the model?**
#
# - [x] Four results and one error result :: It can use what worked, and decide about the rest.
# - [ ] The four results that worked, and nothing for the fifth :: The API refuses a turn with an unanswered call.
# - [ ] One error for the whole turn :: That leaves four calls unanswered, and hides work that was done.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/04_parallel_calls.ipynb) ·
# **Next:** [05 MCP](05_mcp.ipynb)
