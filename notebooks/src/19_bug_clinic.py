# %% [markdown]
# # 19 · The bug clinic
#
# It is Monday, and there are three **tickets**, or reports of a problem, about the shop's assistant. One chat crashed. One customer was told
# about a stranger's order. One long chat fails every time, and the error does not say where.
#
# It is tempting to blame the model and reword the prompt. But a model sees only the request, and your program
# wrote that. So look at your program first. This lesson gives you a method.
#
# **You will be able to**
#
# - read a provider's error for who refused, what, and where;
# - see exactly what was sent and received, and tell whose side a bug is on;
# - shrink a big failing case to a tiny one;
# - tell a real fix from one that only hides the problem.
#
# **Time:** about 55 minutes, and 180 for the exercises. **Needs:** [lesson 02](02_agentic_loop.ipynb). Each case in the exercises names its own needs.
#
# ![From a symptom: read the error, look at the wire, shrink the case, then repair the cause and keep the small case as a test. With no error, start at the wire.](img/clinic.svg)

# %%
import json

import anthropic
import httpx2

import labkit
from labkit.clients import anthropic_client
from labkit.mock import Mock, Reply, call
from labkit.models import CLAUDE
from labkit.widgets import pretty, shows_error, transcript

labkit.setup()

# %% [markdown]
# ## 1. Read the error
#
# > **Ticket 1.** A customer asked about two parcels, and the chat crashed.
#
# Here is the assistant. It catches a tool's exception and makes it a result, so a failing tool should be no trouble.

# %%
TRACK = {
    "name": "track_parcel",
    "description": "Say where the parcel for an order is.",
    "input_schema": {"type": "object", "properties": {"order_id": {"type": "integer"}}},
}


def track_parcel(order_id):
    if order_id == 1043:
        raise TimeoutError  # The carrier's system is having a bad day.
    return f"Order {order_id} is at 12 Storgata, Oslo."


def result_of(use):
    try:
        text, failed = track_parcel(**use.input), False
    except TimeoutError as error:
        text, failed = str(error), True
    return {"type": "tool_result", "tool_use_id": use.id, "content": text, "is_error": failed}


# %%
def converse(client, messages):
    for _ in range(5):
        reply = client.messages.create(
            model=CLAUDE, max_tokens=500, tools=[TRACK], messages=messages
        )
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            return "".join(block.text for block in reply.content if block.type == "text")
        uses = [block for block in reply.content if block.type == "tool_use"]
        messages.append({"role": "user", "content": [result_of(use) for use in uses]})


# %% [markdown]
# First, **make it happen again**. A real model may take another path each time, so copy its turns from the log into a script.
# Now the bug happens whenever you like, at no cost.


# %%
def ticket_one():
    both = [call("track_parcel", order_id=1042), call("track_parcel", order_id=1043)]
    client = anthropic_client(Mock([both, "One is in Oslo. I could not trace the other."]))
    return converse(client, [{"role": "user", "content": "Where are orders 1042 and 1043?"}])


with shows_error(anthropic.APIError):
    ticket_one()

# %% [markdown]
# An error answers up to three questions. The first is **who** is complaining.
#
# | You see | Who | So |
# |---|---|---|
# | `KeyError`, `TypeError`, `JSONDecodeError` | Python, in your process | In the traceback, find the last line that is in your own code |
# | 400 | The provider, about the request's body | The same request will fail again. Find what is wrong with it |
# | 401, 403, 404 | The provider, about the key, address or model id | Check your settings |
# | 429, 500 and above, a timeout | The provider or the network, about itself | The request may be fine. See [lesson 11](11_failures.ipynb) |
#
# Ours is a 400. The sentence says **what** rule was broken. The part before the colon says **where**: it is a path into the request.

# %% [markdown] tags=["quiz"]
# **Predict.** What is at `messages.2.content.1`?
#
# - [ ] The first call in the model's turn :: That would be so if paths counted from 1. They count from 0, as Python does.
# - [x] The result for order 1043 :: Message 2 is the third one, which holds our results, and block 1 is the second of them.
# - [ ] The customer's question :: That is `messages.0`.

# %% [markdown]
# Do not count by eye. The exception carries the request that caused it, so follow the path.

# %%
try:
    ticket_one()
except anthropic.BadRequestError as error:
    sent = json.loads(error.request.content)

pretty(sent["messages"][2]["content"][1])

# %% [markdown]
# The content is empty, as the error said. That is still the **symptom**, the thing you can see. The **cause** is the line that made it so.
# Ask where this one value came from: `str(error)`.

# %%
str(TimeoutError())

# %% [markdown]
# The text of an exception raised with no message is empty. The repair is the rule from lesson 02: write the message
# ourselves, for the model to read.


# %%
def result_of(use):
    try:
        text, failed = track_parcel(**use.input), False
    except TimeoutError:
        text, failed = "The carrier did not answer. Try again in a minute.", True
    return {"type": "tool_result", "tool_use_id": use.id, "content": text, "is_error": failed}


ticket_one()

# %% [markdown]
# ## 2. Look at the wire
#
# > **Ticket 2.** Boris asked where his parcel was, and was given somebody else's address.
#
# This time there is no error to read. The web page calls `new_chat` for each visitor. Read it, and see whether you can spot anything.

# %%
OPENING = [
    {"role": "user", "content": "Hello."},
    {"role": "assistant", "content": "Welcome to the shop. How can I help?"},
]


def new_chat(client, question):
    messages = OPENING
    messages += [{"role": "user", "content": question}]
    return converse(client, messages)


# %% [markdown]
# Reading code shows you what you *meant* to send. The **wire** is what really passed between your program and the provider.
# The mock keeps a log of it, but a real provider does not hand you one. So we give the SDK's HTTP client a **hook**: a function of ours that it calls with every
# response. Leave out `transport` and `api_key`, and the same hook works with a real provider.


# %%
def logging_client(mock, wire):
    def keep(response):
        response.read()  # Wait for the whole body. This hook is not for streamed replies.
        wire.append({"sent": json.loads(response.request.content), "received": response.json()})

    http = httpx2.Client(transport=mock.transport, event_hooks={"response": [keep]})
    return anthropic.Anthropic(api_key="mock", http_client=http)


# %% [markdown]
# The hook keeps bodies and no headers, because the key is in a header. Bodies hold what customers wrote, so guard this log as you would the database.
#
# We need a model that acts on what it is sent. A turn in a script may be a function, which the mock calls with the request.
# This one repeats the latest result that it can see, and otherwise asks.


# %%
def reads_the_history(prompt):
    results = [result for message in prompt.messages for result in message.results]
    return results[-1].content if results else "What is your order number?"


def ticket_two(wire):
    script = [call("track_parcel", order_id=1042), reads_the_history, reads_the_history]
    client = logging_client(Mock(script), wire)
    print("To Ada:  ", new_chat(client, "Where is order 1042?"))
    print("To Boris:", new_chat(client, "Where is my parcel?"))


wire = []
del OPENING[2:]  # As when the service has just started.
ticket_two(wire)

# %% [markdown]
# There it is. Boris started a new chat, so we expect his request to hold three messages: the opening two, and his question. Always say what you expect
# *before* you look. Otherwise whatever you see will seem reasonable.

# %%
transcript(wire[-1]["sent"]["messages"])

# %% [markdown]
# The model made nothing up. We sent it Ada's whole chat. No change to the prompt would have fixed that.
#
# Now we know what to look for: something that is kept from one chat to the next. `messages = OPENING` makes no copy, and `+=` adds to that same list. So `OPENING` grew with every chat.

# %%
del OPENING[2:]


def new_chat(client, question):
    return converse(client, [*OPENING, {"role": "user", "content": question}])


ticket_two([])

# %% [markdown]
# ### The wire has two directions
#
# Here a customer gets a blank reply. This time the request is just as we expect, so read the response, and read *all* of it.

# %%
wire = []
answer = new_chat(logging_client(Mock([Reply(stop="refusal")]), wire), "How do I pick a lock?")

print("Shown:   ", repr(answer))
print("Sent:    ", wire[-1]["sent"]["messages"][-1])
print("Received:", {key: wire[-1]["received"][key] for key in ("content", "stop_reason")})

# %% [markdown]
# The provider told us why, and `converse` threw it away: it treats every stop reason except `tool_use` as a finished answer. [Lesson 02](02_agentic_loop.ipynb)
# has the repair. One look at the wire tells you which of three places to search:
#
# | The request | The response | The bug is in |
# |---|---|---|
# | Is not what you expected | Does not matter yet | The code that builds requests |
# | Is right | Holds something that your program lost or misread | The code that reads responses and runs tools |
# | Is right | Is complete, and a poor choice | The prompt, the definitions or the model. Measure it, as in [lesson 17](17_testing_and_evals.ipynb) |
#
# Only the last row is about the model's judgement. Check the other two first.
#
# ## 3. Shrink the case
#
# > **Ticket 3.** A regular customer's chat fails every time, whatever she types.
#
# Her history was copied over from the shop's old chat system last week. She has asked about many parcels, and sometimes
# sends a photo.

# %%
PHOTO = {"type": "image", "source": {"type": "url", "url": "https://shop.example/uploads/tent.png"}}


def customer_message(words, photos):
    return {"role": "user", "content": [*photos, {"type": "text", "text": words}]}


history = []
for day in range(15):
    words = "" if day == 9 else f"Where is order {2000 + day}?"
    use = {"type": "tool_use", "id": f"toolu_{day}", "name": "track_parcel", "input": {}}
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": "In Oslo."}
    history += [
        customer_message(words, [PHOTO] if day % 3 == 0 else []),
        {"role": "assistant", "content": [use]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": "It is in Oslo."},
    ]
history.append(customer_message("Hello? Is anyone there?", []))

# %% [markdown]
# You have seen that history being made, but pretend that it came from the database. To experiment, we want a function that takes a case and
# says how it fails.

# %%
from itertools import repeat

mock = Mock(repeat("Fine."))
client = anthropic_client(mock)


def complaint(messages):
    try:
        client.messages.create(model=CLAUDE, max_tokens=500, messages=messages)
    except anthropic.BadRequestError as error:
        return error.body["error"]["message"]
    return None


print("Messages:", len(history))
print("Error:   ", complaint(history))

# %% [markdown]
# This time the path stops at `messages`, and the wire is pages long. So **shrink** the case: take something away, and if it still fails, leave it out.
# Try big pieces first, then smaller ones. That is dull work, which a dozen lines can do for any list: of messages, of tools, of a schema's fields.


# %%
def shrink(items, still_fails):
    size = len(items) // 2
    while size > 0:
        at = 0
        while at < len(items):
            fewer = items[:at] + items[at + size :]
            if still_fails(fewer):
                items = fewer
            else:
                at += size
        size //= 2
    return items


# %% [markdown] tags=["quiz"]
# **Predict.** We let "still fails" mean "the provider gives any error". What is left of the 61 messages?
#
# - [ ] The one message that is at fault :: That is the hope. But there are many ways to make a request fail, and this test takes any of them.
# - [ ] All 61 :: Plenty can go while the request still fails.
# - [x] Nothing at all :: An empty history is refused too, for a reason that has nothing to do with the ticket.

# %%
smallest = shrink(history, lambda messages: complaint(messages) is not None)
print(smallest, complaint(smallest))

# %% [markdown]
# Shrinking led us to a different bug. That also happens when you do it by hand: you cut a history, split a call from its result, and spend an hour on an error
# that you made yourself. **It must still fail in the same way.**

# %%
original = complaint(history)
before = len(mock.requests)
smallest = shrink(history, lambda messages: complaint(messages) == original)

print(len(mock.requests) - before, "requests")
pretty(smallest)

# %% [markdown]
# One message is left, and it shows the cause: a photo with no caption. `customer_message` adds a text block even when there are no words. The message was
# stored when her history was copied, and has been sent with every request since.
#
# If the mock gives the same error as the provider, use the mock for shrinking. On a real provider, each try that succeeds is paid for. And if an error holds a path, compare
# only the sentence, since the numbers change as the list gets shorter.
#
# ## 4. Fixed, or only hidden?
#
# Some changes remove the symptom and leave the harm. Here are three repairs for ticket 3.


# %%
def drop_the_photo(words, photos):
    return customer_message(words, photos) if words else {"role": "user", "content": "(nothing)"}


def invent_a_caption(words, photos):
    return customer_message(words or "This arrived damaged.", photos)


def leave_out_the_text(words, photos):
    text = [{"type": "text", "text": words}] if words.strip() else []
    return {"role": "user", "content": [*photos, *text]}


REPAIRS = [drop_the_photo, invent_a_caption, leave_out_the_text]
for repair in REPAIRS:
    print(f"{repair.__name__:<20} error: {complaint([repair('', [PHOTO])])}")

# %% [markdown]
# All three make the error go away, so "no error" is too weak a test. Write down what *should* happen: the provider accepts the message, and the model
# gets what the customer sent, no less and no more. The shrunk case is the test's input.


# %%
def verdict_on(build):
    message = build("", [PHOTO])
    if complaint([message]):
        return "refused"
    return "fixed" if message["content"] == [PHOTO] else "accepted, but not what she sent"


for build in (customer_message, *REPAIRS):
    print(f"{build.__name__:<20} {verdict_on(build)}")

# %% [markdown]
# We ran it on the broken function too. A test that you have never seen fail proves nothing. Keep this one, and the bug cannot come back unnoticed.
#
# Two jobs remain after any repair. **Look for similar cases:** what about a message with no words and no photo? **Look for what it left behind:** her
# stored history still holds the empty block, and fails until that is removed.
#
# Be suspicious of a repair that does one of these:
#
# | The repair | What it may hide |
# |---|---|
# | Catches the exception, and goes on | The work was not done |
# | Drops the data that was refused | The model no longer knows it |
# | Makes up a value | The model believes it |
# | Raises a limit, or tries again | The same failure, later and more expensive |
# | Turns a feature off | You turned it on for a reason |
#
# ## Recap
#
# - Make the bug happen on demand, with a script.
# - Read the error: who, what, where. Follow the path into the request that was really sent.
# - Say what you expect, then look at the wire, in both directions.
# - Shrink the case, for as long as it fails in the same way.
# - Repair the cause, and keep a test of what should happen.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. Your program trims its history before each request. An error points at `messages.4`. Where do you look?**
#
# - [x] At index 4 of the body that was sent :: The provider never saw your full history. Its paths count in what it received.
# - [ ] At index 4 of the history in your database :: Trimming moved everything, so that is some other message.
# - [ ] At the fourth reply :: A path counts all messages, whoever wrote them, and starts from 0.

# %% [markdown] tags=["quiz"]
# **2. The model keeps asking for an order number that the customer has already given. What do you do first?**
#
# - [ ] Tell it in the system prompt not to ask twice :: If the number is not in the request, no instruction can bring it back.
# - [ ] Try a larger model :: It would get the same request, at a higher price.
# - [x] Look for the number in the last request :: If it is missing, the bug is in your history. Only if it is there is this about the model.

# %% [markdown] tags=["quiz"]
# **3. While shrinking a history by hand, you remove a message and get a different error. What now?**
#
# - [ ] Keep going, since the request still fails :: You would be shrinking towards the new error, and may lose the one in the ticket.
# - [x] Put it back, and remove another :: The new error probably comes from your cut, such as a result without its call.
# - [ ] Stop: that message was the cause of the bug :: The first error may only be hidden behind the new one. A provider often reports just one.

# %% [markdown]
# **Practise:** [eighteen broken programs](../exercises/19_bug_clinic.ipynb) ·
# **Next:** [20 The arena](20_arena.ipynb)
