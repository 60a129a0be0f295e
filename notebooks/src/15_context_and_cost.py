# %% [markdown]
# # 15 · Context and cost
#
# The assistant's first monthly bill has come, and it is far more than anyone guessed. The answers were a sentence or two each. So what did the
# shop pay for?
#
# **You will be able to**
#
# - find out where a run's tokens go, and what they cost;
# - cut that cost with smaller results and prompt caching;
# - shorten a long history without breaking it, and carry facts from one conversation to the next;
# - cache a tool's results without giving out old ones.
#
# **Time:** about 60 minutes, and 70 for the exercises. **Needs:** [lesson 03](03_strict_mode.ipynb).
#
# Every price here is made up, and the mock estimates a token at four characters. Trust the proportions, and measure your own numbers.

# %%
import json

import anthropic

import labkit
from labkit import Agent, Toolbox, ToolCall, tool
from labkit.clients import anthropic_client
from labkit.clock import ManualClock
from labkit.mock import Mock, Reply, call
from labkit.models import CLAUDE
from labkit.providers import Messages
from labkit.widgets import TokenChart, shows_error, transcript
from labkit.world import Shop, shop_tools

labkit.setup(replies="replies/15.json")

# %% [markdown]
# ## Where the tokens go
#
# All that a model is sent in one request is its **context**: the definitions, the system prompt and the history. Choosing what goes into it is called
# **context engineering**. Our assistant's context is typical. The system prompt
# is a long handbook, and the tool passes on whatever the carrier's service returns.

# %%
shop = Shop()
HANDBOOK = "Be brief and kind. Never promise a date that the carrier has not given.\n" * 70


def carrier_record(order_id):
    scans = [
        {"day": day, "depot": f"Depot {day}", "scanner": f"SC-{order_id}-{day}", "signed": None}
        for day in range(1, 31)
    ]
    return {"id": order_id, "status": "in transit", "scans": scans}


@tool
def track(order_id: int) -> dict:
    """Track the parcel of an order."""
    return carrier_record(order_id)


# %% [markdown]
# A member of staff asks about five parcels, one after another. We script the model, so that each experiment has the very same conversation. Like the
# real Claude, it thinks before it calls a tool. `after=run` continues the conversation of the run before.


# %%
def converse(tools, system=HANDBOOK, **options):
    mock, run = Mock(), None
    agent = Agent(Messages(anthropic_client(mock), **options), tools, system=system)
    for number in range(1041, 1046):
        look = Reply(calls=[call("track", order_id=number)], thinking="I need the latest scan.")
        mock.play([look, "It is at depot 30."])
        run = agent.run(f"Where is order {number}?", after=run)
    return mock, run


first, run = converse([track])
TokenChart(run, input_price=3, output_price=15)

# %% [markdown]
# Five questions took ten requests. Each token of output costs five times as much as one of input, and still the output is a tiny part of the bill.

# %% [markdown] tags=["quiz"]
# **Predict.** What takes up most of the last request?
#
# - [ ] The handbook in the system prompt :: It is the largest part at first, but it does not grow.
# - [ ] The questions and answers :: They are a few words each.
# - [x] The results of earlier calls :: Each was needed once, and has been sent again ever since.


# %%
def parts_of(request):
    blocks = [block for message in request["messages"] for block in message["content"]]
    texts = {
        "definitions": json.dumps(request["tools"]),
        "system prompt": request["system"],
        "results": "".join(b["content"] for b in blocks if b["type"] == "tool_result"),
        "talk": "".join(b["text"] for b in blocks if b["type"] == "text"),
    }
    return {part: len(text) // 4 for part, text in texts.items()}


parts_of(first.requests[-1])

# %%
import matplotlib.pyplot as plt

sizes = [parts_of(request) for request in first.requests]
requests, below = range(1, len(sizes) + 1), [0] * len(sizes)

figure, axes = plt.subplots(figsize=(7, 3), facecolor="white")
for part in sizes[0]:
    heights = [size[part] for size in sizes]
    axes.bar(requests, heights, bottom=below, label=part)
    below = [base + height for base, height in zip(below, heights, strict=True)]
axes.set(xlabel="Request", ylabel="Input tokens", xticks=requests)
axes.legend(loc="upper left", reverse=True)
plt.show()

# %% [markdown]
# Each bar is one request, and you pay for all of it. There is also a limit, the **context window**: a request with more tokens than that is refused.
#
# ## What a run costs
#
# For money, do not estimate. Every reply says what it used.

# %%
usage = first.exchanges[-1].response["usage"]  # With the SDK, this is `reply.usage`.
{kind: count for kind, count in usage.items() if kind.endswith("_tokens")}

# %% [markdown]
# There are four kinds, each with its own price. The two that are zero will matter soon.

# %%
PRICES = {  # Dollars for a million tokens.
    "input_tokens": 3.00,
    "cache_creation_input_tokens": 3.75,
    "cache_read_input_tokens": 0.30,
    "output_tokens": 15.00,
}


def show_cost(mock):
    usages = [exchange.response["usage"] for exchange in mock.exchanges]
    dollars = sum(usage[kind] * price for usage in usages for kind, price in PRICES.items()) / 1e6
    print(f"${dollars:.4f} for one conversation, and ${dollars * 30_000:,.0f} for 30,000")


show_cost(first)

# %% [markdown]
# ## Shrink the results
#
# Start with the biggest part. To say where a parcel is, the model needs the latest scan, and not thirty with their scanners' serial numbers. Pick the
# fields that it needs, and say what you left out.


# %%
@tool
def track(order_id: int) -> dict:
    """Track the parcel of an order. Gives only the latest scan."""
    record = carrier_record(order_id)
    *earlier, latest = record["scans"]  # All but the last, and the last.
    return {"status": record["status"], "at": latest["depot"], "earlier_scans": len(earlier)}


print(track(1042))
show_cost(converse([track])[0])

# %% [markdown]
# If the details are sometimes wanted, offer a second tool that fetches them a page at a time. Never shorten JSON by slicing its text: as lesson 02
# showed, that leaves it broken.
#
# ## Prompt caching
#
# What remains is mostly the handbook, the same in every request. A provider can keep the work that it did on the start of a request, the **prefix**, and
# reuse it when another starts the same way. This is **prompt caching**. On Anthropic you ask for it with `cache_control`.

# %%
CACHE = {"type": "ephemeral"}
cached, _ = converse([track], cache_control=CACHE)


def show_usage(usage):
    print(
        f"written {usage['cache_creation_input_tokens']:>5}",
        f"read {usage['cache_read_input_tokens']:>5}",
        f"uncached {usage['input_tokens']:>5}",
        sep="   ",
    )


for exchange in cached.exchanges[:3]:
    show_usage(exchange.response["usage"])
show_cost(cached)

# %% [markdown]
# The first request writes the cache, at a little over the usual price. Each later one reads it at a fraction of that, and writes only what is new. You still
# send everything, and it all still fills the window.
#
# `cache_control` is a **mark** that says "cache everything up to here". Set on the request, as above, it marks the end of the history. You can also put it on
# a block, to end a part that many conversations share. For that, `system` becomes a list of blocks.

# %%
from itertools import repeat

mock = Mock(repeat("Hello!"))


def greet(question, system):
    block = {"type": "text", "text": system, "cache_control": CACHE}
    messages = [{"role": "user", "content": question}]
    reply = anthropic_client(mock).messages.create(
        model=CLAUDE, max_tokens=1000, system=[block], messages=messages
    )
    show_usage(reply.usage.model_dump())


greet("Hello, this is Ada.", HANDBOOK)
greet("Bonjour, c'est Chloé.", HANDBOOK)

# %% [markdown] tags=["quiz"]
# **Predict.** Somebody adds the time of day as the handbook's first line. What happens to the cost?
#
# - [ ] It barely changes, since only one line is new :: The match runs from the first character, and ends at the first difference.
# - [x] It is higher than with no caching :: Nothing is ever read, and every request pays extra to write.
# - [ ] It is the same as with no caching :: We are still asking for each prefix to be stored.

# %%
mock = Mock(repeat("Hello!"))
greet("Hello.", f"It is 09:00.\n{HANDBOOK}")
greet("Hello.", f"It is 09:01.\n{HANDBOOK}")

# %% [markdown]
# ![A request is read in the order tools, system prompt, history. Appending keeps the cached prefix. After one changed character in the system prompt, all the rest is new.](img/prompt_cache.svg)
#
# **Put what never changes first.** The order is tools, system prompt, history, so if the tools come in a new order, nothing is read from the cache. And an entry does not last: by default
# it expires after five minutes without use.

# %%
mock = Mock(repeat("Hello!"))
greet("Hello.", HANDBOOK)
mock.clock.sleep(6 * 60)  # Six minutes pass for the mock, and none for you.
greet("Hello again.", HANDBOOK)

# %% [markdown]
# A request that finds its prefix in the cache is a **hit**, and one that does not is a **miss**. No error tells you of a miss, so watch the usage.
# A short prefix is not cached at all: the minimum is 1,024 tokens in the mock, and depends on the model in real life.
# Anthropic's [guide](https://platform.claude.com/docs/en/build-with-claude/prompt-caching) has the details.
#
# OpenAI caches without being asked, and counts differently. Its `input_tokens` *includes* the cached ones, which are in `input_tokens_details.cached_tokens`.
#
# ## Trim the history
#
# A long enough conversation outgrows any window. The obvious fix is to keep only the last few messages.

# %%
history = cached.requests[-1]["messages"]
TOOLS = [Messages.define(track)]
accepting = anthropic_client(Mock(repeat("Yes.")))  # We care only whether a request is accepted.


def send(client, messages):
    return client.messages.create(
        model=CLAUDE, max_tokens=1000, system=HANDBOOK, tools=TOOLS, messages=messages
    )


with shows_error(anthropic.BadRequestError):
    send(accepting, history[-5:])

# %% [markdown]
# The cut fell between a call and its result. A result without its call is an **orphan**, and the API refuses it. With a number other than 5 it might have worked, which is how
# this bug gets past tests.
#
# Cut only where a person speaks. The role will not tell you where that is, since results travel in `user` messages too.


# %%
def is_question(message):
    blocks = [] if isinstance(message["content"], str) else message["content"]
    return message["role"] == "user" and all(block["type"] != "tool_result" for block in blocks)


questions = [index for index, message in enumerate(history) if is_question(message)]
older, recent = history[: questions[-2]], history[questions[-2] :]

with shows_error(anthropic.BadRequestError):
    send(accepting, recent)

# %% [markdown]
# There is no orphan now, and it is still refused. Each thinking block has a **signature**, with which the provider checks that nobody changed it. On Claude Haiku 5.5 and
# other recent models, the signature also covers all that came before the block: the tools, the system prompt and every earlier message. Cut or change any of those, and the
# thinking no longer fits.
#
# So when you cut, leave out the thinking too. The model keeps what it said and did, and loses only its notes. (A `redacted_thinking` block is thinking in encrypted form.)


# %%
def without_thinking(message):
    if isinstance(message["content"], str):
        return message
    kept = [b for b in message["content"] if b["type"] not in ("thinking", "redacted_thinking")]
    return message | {"content": kept}  # A copy, so the full history stays as it was.


recent = [without_thinking(message) for message in recent]
print(send(accepting, recent).stop_reason)
transcript(recent)

# %% [markdown]
# ## Summarise what you drop
#
# That is valid, but the first three orders are forgotten. So ask a model for a **summary** of the part that goes, and say what it must keep. This is often called **compaction**. Here a real model writes it.

# %%
ASK = "Summarise our talk so far. Keep every order number, decision and open question."
to_summarise = [*map(without_thinking, older), {"role": "user", "content": ASK}]
reply = anthropic_client().messages.create(
    model=CLAUDE, max_tokens=1000, tools=TOOLS, tool_choice={"type": "none"}, messages=to_summarise
)
summary = "".join(block.text for block in reply.content if block.type == "text")
print(summary, end="\n\n")

shorter = [{"role": "user", "content": f"Summary of the earlier talk: {summary}"}, *recent]
print(len(history), "messages became", len(shorter))
print(send(accepting, shorter).stop_reason)

# %% [markdown]
# That summary is a real model's. It kept the three orders and where they are. It also listed our request for a summary, and spoke of open questions although there were none.
#
# In real code, check the summary's stop reason before you throw anything away. A summary costs a request and can be wrong. Like a trim, it also changes the prefix, so the history has to be cached
# again. So shorten rarely, and remove a lot each time.
#
# The simplest rule, which works on every model, is to **append, or start again**: never edit a history. When it gets too long, open a new conversation that holds the summary and the next question, and no old turns.

# %%
fresh = [{"role": "user", "content": f"Summary of the earlier talk: {summary}\n\nThank you."}]
send(accepting, fresh).stop_reason

# %% [markdown]
# Anthropic and OpenAI can also shorten a history on their side, through a `context_management` setting (in beta on Anthropic). The mock does not do that, so it is not run here.
#
# ## Memory
#
# Tomorrow's conversation starts empty. What products call **memory** is a tool that writes to your own store, and a program that reads the store back into the context.
# (The weather tool here is from `shop_tools`, the shop's ready-made tools for one customer.)

# %%
from typing import Annotated, Literal

from pydantic import Field

memories = {}  # A real one would be a table in the database.


def chat(customer_id, text):
    mine = memories.setdefault(customer_id, {})

    @tool
    def remember(
        topic: Literal["city", "size"], value: Annotated[str, Field(max_length=40)]
    ) -> str:
        """Save a lasting fact about the customer. It replaces the old one on that topic."""
        mine[topic] = value
        return "Saved."

    notes = "".join(f"\nSaved note: {topic}={value}" for topic, value in mine.items())
    tools = [remember, shop_tools(shop, customer_id)["get_weather"]]
    return Agent(Messages(anthropic_client()), tools, max_steps=4).run(text + notes)


chat(1, "Please remember that my city is Lisbon.")

# %% [markdown]
# The next day, Ada starts a new conversation. Our program adds the saved note to her message.

# %%
chat(1, "What is the weather in my city?")

# %% [markdown]
# Boris, another customer, has a memory of his own, which is empty:

# %%
chat(2, "What is the weather in my city?")

# %% [markdown]
# Ada's city was saved in one conversation and used in the next. Boris has no note, so he learns nothing of hers. (The model should have asked him for his city.
# It tried "your city" first.)
#
# The limits on `remember` are deliberate. Fixed topics keep the memory small, and let a new fact replace an old one. They also leave little room for an injected instruction
# ([lesson 06](06_security_attacks.ipynb)), which would otherwise come back in every later conversation. For the same reason, notes stay out of the system prompt.
#
# ## Cache the results
#
# A different cache saves a different thing. When the same call comes again, a **result cache** answers without running the tool. That saves time and the tool's own fees. It saves no tokens.
# An entry **expires** after a while, because the real data changes.

# %%
clock, kept = ManualClock(), {}  # This clock moves only when we call `sleep`.
ada = shop_tools(shop, customer_id=1)


def cached_call(name, **arguments):
    key = (name, json.dumps(arguments, sort_keys=True))  # The order of keys must not matter.
    if key in kept and clock.now() < kept[key]["until"]:
        return "hit", kept[key]["value"]["status"]
    kept[key] = {"value": ada[name](**arguments), "until": clock.now() + 60}
    return "miss", kept[key]["value"]["status"]


for wait in (0, 30, 31):
    clock.sleep(wait)
    print(f"at {clock.now():.0f} s:", *cached_call("get_order", order_id=1043))

# %% [markdown]
# Now Ada cancels that order, and asks whether it worked.

# %%
ada = shop_tools(Shop(), customer_id=1)  # A new shop, in case this cell has run before.
print("the shop says:", ada["cancel_order"](1043)["status"])
print("the cache says:", *cached_call("get_order", order_id=1043))

# %% [markdown]
# Expiry is not enough. A write must **invalidate** the cache: throw out what it may have made untrue. The simple, safe way is to throw out everything.

# %%
kept.clear()
cached_call("get_order", order_id=1043)

# %% [markdown]
# Our cache has a second flaw: its key does not say who asked. If customers share `kept`, Boris can get Ada's order, because the tool's ownership check never runs.
#
# labkit's `ResultCache` fixes both. It is a guard ([lesson 11](11_failures.ipynb)), a function that sees each call before the tool does.
# Each customer gets a `Toolbox`, and the two share a cache that keeps orders for 60 seconds.

# %%
from labkit.guards import ResultCache

shop, cache = Shop(), ResultCache({"get_order": 60}, clock=clock)


def toolbox_for(customer_id):
    tools = shop_tools(shop, customer_id)
    return Toolbox(tools, guards=[cache.guard(str(customer_id), tools)])


ada, boris = toolbox_for(1), toolbox_for(2)
look = ToolCall("call_1", "get_order", '{"order_id": 1043}')
cancel = ToolCall("call_2", "cancel_order", '{"order_id": 1043}')

steps = [
    ("Ada", ada, look),
    ("Ada", ada, look),
    ("Boris", boris, look),
    ("Ada", ada, cancel),
    ("Ada", ada, look),
]
for who, toolbox, one in steps:
    result = toolbox.run(one, approved=[cancel])
    print(f"{who:<6}{one.name:<13}hits: {cache.hits}  {result.content}")

# %% [markdown]
# Only Ada's second look was a hit. Boris's went to the tool, which refused him, and after the cancellation Ada got the truth.
#
# ## Recap
#
# - You pay for the whole context at every request. Measure before you cut.
# - Return the fields that the model needs, and no others.
# - Prompt caching needs an identical prefix. Put what is stable first, and only append.
# - Cut a history where a person speaks and leave out its thinking, or start again from a summary.
# - Memory is your own store. Keep it small, and apart for each user.
# - A result cache needs expiry, invalidation, and the user in its key.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. A conversation no longer fits the context window. What helps?**
#
# - [ ] Prompt caching with a longer life :: Cached tokens are cheaper, and take up just as much room.
# - [ ] A result cache :: The tool runs less often, and its result is as long as ever.
# - [x] A summary of the older turns :: Of the three, only this takes tokens out of the context.

# %% [markdown] tags=["quiz"]
# **2. Where should the customer's name go, if many customers are to share a cached handbook?**
#
# - [x] After the handbook and its mark :: Everything up to the mark is then the same for all of them.
# - [ ] In the first line of the system prompt :: The requests would differ before the handbook begins.
# - [ ] In a tool's description :: Tools come first of all.

# %% [markdown] tags=["quiz"]
# **3. Which tool's results can you keep longest?**
#
# - [ ] `check_stock`, which reads the warehouse's database :: Every sale changes it, and most sales do not pass through your cache.
# - [x] `to_grams`, which converts a weight :: It depends only on its arguments, so its answer never gets out of date.
# - [ ] `send_email` :: A hit would say "Sent", and send nothing.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/15_context_and_cost.ipynb) ·
# **Next:** [16 Many tools](16_many_tools.ipynb)
