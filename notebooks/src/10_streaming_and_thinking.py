# %% [markdown]
# # 10 · Streaming and thinking
#
# A customer asks for a refund, and then looks at an empty window. The model is thinking, calling tools
# and writing, but nothing shows until it has finished. So she asks again. **Streaming** sends a reply piece
# by piece, as it is written. That ends the silence, but it brings a new problem: a part of a reply can look
# like a whole one.
#
# **You will be able to**
#
# - put streamed calls together, and notice a stream that broke off;
# - show the customer what is happening, without acting too early;
# - send a model's thinking back in the way that each provider demands.
#
# **Time:** about 55 minutes, and 65 for the exercises. **Needs:** [lesson 09](09_providers.ipynb).

# %%
import json

import anthropic
import openai

import labkit
from labkit import Agent, Toolbox, tool
from labkit.clients import anthropic_client, gemini_client, openai_client
from labkit.mock import Mock, Reply, call, faults
from labkit.models import CLAUDE, CLAUDE_STRONG, GEMINI, GPT, GPT_CHAT
from labkit.providers import ChatCompletions, GenerateContent, Messages, Responses
from labkit.widgets import pretty, shows_error, transcript
from labkit.world import Shop

labkit.setup()

# %%
shop = Shop()


@tool
def get_order(order_id: int) -> dict:
    """Look up an order: what it holds, its status and where it is going."""
    return shop.order(order_id)


@tool
def get_weather(city: str) -> dict:
    """Get today's weather in a city."""
    return shop.weather(city)


@tool
def refund(order_id: int, amount_euros: int) -> str:
    """Pay money back for an order."""
    return f"Refunded €{amount_euros} for order {order_id}."


TOOLS = Toolbox([get_order, get_weather, refund])
ASK = [{"role": "user", "content": "Please refund my tent, order 1042."}]
REQUEST = {"model": CLAUDE, "max_tokens": 2000, "tools": [Messages.define(one) for one in TOOLS]}

# %% [markdown]
# ## A reply in pieces
#
# With `stream=True` the SDK returns a series of **events** in place of a reply. An event that adds a
# piece to the reply is called a **delta**. In this script the model says a few words, and then makes a
# call.

# %% [markdown] tags=["quiz"]
# **Predict.** The words will come a few at a time. How will the call's arguments come?
#
# - [ ] Whole, in the last event of the stream :: The model writes arguments as it
#   writes anything else, a little at a time.
# - [ ] As one event for each argument :: The stream knows nothing of where an argument ends.
# - [x] As pieces of JSON text :: They are cut anywhere, even inside a key or a number.

# %%
REFUND = Reply("Of course. One moment.", [call("refund", order_id=1042, amount_euros=189)])

client = anthropic_client(Mock([REFUND]))
events = list(client.messages.create(**REQUEST, messages=ASK, stream=True))

for event in events:
    piece = getattr(event, "delta", None) or getattr(event, "content_block", None)
    shown = piece.model_dump(exclude_none=True, exclude={"type", "caller"}) if piece else ""
    print(f"{event.type:<20} {getattr(event, 'index', ' ')}  {shown}".rstrip())

# %% [markdown]
# Each block starts, grows and stops, and its `index` says which block an event belongs to. The call's id
# and name come at its start, with an `input` that is still empty. The stop reason comes almost last.
#
# A piece of the arguments is called a **fragment**, and by itself it means nothing:

# %%
deltas = [event.delta for event in events if event.type == "content_block_delta"]
fragments = [delta.partial_json for delta in deltas if delta.type == "input_json_delta"]

with shows_error(json.JSONDecodeError):
    json.loads(fragments[1])

json.loads("".join(fragments))

# %% [markdown]
# **Join first, and parse once.**
#
# ## Two calls at once
#
# On Chat Completions the events are called *chunks*, and nothing marks where a call stops. A server is
# free to **interleave** two calls: a fragment of one, then a fragment of the other. The mock sends them
# one after the other, so we mix them ourselves.

# %%
both = Mock([[call("get_weather", city="Lisbon"), call("get_weather", city="Nairobi")]])
chunks = openai_client(both).chat.completions.create(
    model=GPT_CHAT, messages=ASK, tools=[ChatCompletions.define(get_weather)], stream=True
)
pieces = [piece for chunk in chunks for piece in chunk.choices[0].delta.tool_calls or []]
mixed = [pieces[n] for n in (0, 3, 1, 4, 2, 5)]

for piece in mixed:
    print(f"{piece.index}  {piece.id!s:<8} {piece.function.name!s:<12} {piece.function.arguments}")

# %% [markdown]
# Code that was tested on one call usually adds each fragment to the latest call that it has seen:

# %%
texts = []
for piece in mixed:
    if piece.id:
        texts.append("")
    texts[-1] += piece.function.arguments
texts

# %% [markdown]
# The first call got nothing, and the second got a mix of both. You cannot group the pieces by `id` either,
# since only a call's first piece has one. Group them by `index`, which every piece has.
#
# ![Four fragments arrive mixed. Those with index 0 join up as a call for Lisbon, and those with index 1 as a call for Nairobi.](img/fragments.svg)

# %%
calls = {}
for piece in mixed:
    if piece.index not in calls:
        calls[piece.index] = {"id": piece.id, "name": piece.function.name, "arguments": ""}
    calls[piece.index]["arguments"] += piece.function.arguments
calls

# %% [markdown]
# ## A stream that breaks off
#
# The SDKs can do the joining for you. With Anthropic's, `messages.stream` gives the text as it comes, and
# the whole message at the end.


# %%
def stream_reply(client):
    with client.messages.stream(**REQUEST, messages=ASK) as stream:
        for text in stream.text_stream:
            print(text, end="", flush=True)
        print()
        return stream.get_final_message()


reply = stream_reply(anthropic_client(Mock([REFUND])))
refund(**reply.content[-1].input)

# %% [markdown]
# Now something between you and the provider, such as a company's proxy server, ends the stream just before the last
# fragment.

# %% [markdown] tags=["quiz"]
# **Predict.** The same code runs on the cut stream. What happens?
#
# - [x] It refunds the wrong amount :: The SDK reads as much as it can of unfinished JSON, and `1`
#   is a valid number.
# - [ ] The SDK raises a connection error :: It would if the connection failed. This one was closed
#   normally, only too soon.
# - [ ] Parsing the arguments fails :: `json.loads` would fail. The SDK uses a more forgiving parser.

# %%
reply = stream_reply(anthropic_client(Mock([REFUND], faults=[faults.cut_stream()])))
print(refund(**reply.content[-1].input))
print("stop reason:", reply.stop_reason)

# %% [markdown]
# One euro, in place of 189. Nothing was raised, and those arguments would pass any schema. The only sign
# of trouble is that the stop reason never came. So lesson 02's rule matters even more: **run calls only
# when the reply says that it stopped in order to make them.** Responses and generateContent have no such
# stop reason, so there you wait for the reply to end normally.
#
# | Format | Arguments come as | Group them by | The stream is whole once you have |
# |---|---|---|---|
# | Messages | `input_json_delta` | `index` | a `stop_reason`, in `message_delta` |
# | Chat Completions | `delta.tool_calls` | `index` | a `finish_reason` |
# | Responses | `response.function_call_arguments.delta` | `output_index` | `response.completed` |
# | generateContent | whole calls | | a `finish_reason` |
# | Interactions | `arguments_delta` | `index` | `interaction.completed` |
#
# The fix is to throw the broken turn away and ask again. That is safe, because nothing has run. You
# must do it yourself: the SDK retries a request that fails to start, but not a stream that has begun.

# %%
client = anthropic_client(Mock([REFUND, REFUND], faults=[faults.cut_stream()]))

for _ in range(3):
    reply = stream_reply(client)
    if reply.stop_reason is not None:
        break
    print("(The stream broke off. Asking again.)")

if reply.stop_reason == "tool_use":
    print(refund(**reply.content[-1].input))

# %% [markdown]
# The customer saw the opening words twice. Text that you have shown is a draft until the turn ends, so
# give your interface a way to take it back.
#
# ## Progress for the customer
#
# Streamed text fills only some of the silence. While a tool runs, the model sends nothing at all, and
# then it is your program that knows what is going on. So progress has two sources.
#
# labkit's adapters stream when you give them `on_text`. For the tools, we give the `Toolbox` a
# *guard*: a function that sees each call first, and passes it on with `proceed`. [Lesson 11](11_failures.ipynb)
# has more on those.

# %%
LABELS = {"get_order": "Looking up your order", "get_weather": "Checking the weather"}


def show_text(text):
    print(text, end="", flush=True)


def show_progress(call, proceed):
    print(f"\n  [{LABELS.get(call.name, 'Working')}...", end="", flush=True)
    result = proceed(call)
    print(" failed]" if result.is_error else " done]")
    return result


script = [
    Reply("Let me find your parcel.", [call("get_order", order_id=1042)]),
    Reply("It is going to Oslo.", [call("get_weather", city="Oslo")]),
    "It is snowing there, so allow an extra day.",
]
model = Messages(anthropic_client(Mock(script)), on_text=show_text)
run = Agent(model, Toolbox(TOOLS, guards=[show_progress])).run("Will order 1042 be late?")

# %% [markdown]
# The labels are ours. A tool's name means little to a customer, and its arguments and errors may hold
# things that she should not see.
#
# Streaming does not make the model faster. It shortens the wait for the *first* word, and it lets the
# customer stop an answer that is going wrong. When she does, close the stream. Leaving the `with`
# block does that.
#
# ## Thinking between calls
#
# Lesson 01 mentioned thinking, the notes that a model writes before it acts. In an agent it can think after
# each result, to decide what it means and what to do next. The notes come as blocks of their own. The
# ones below are from a script. Here is the loop once more, with thinking turned on.


# %%
def think(client, messages, **changes):
    # Adaptive: the model decides when to think, and how much. Summarized: we may read some of it.
    thinking = {"type": "adaptive", "display": "summarized"}
    request = REQUEST | {"model": CLAUDE_STRONG, "thinking": thinking} | changes
    return client.messages.create(**request, messages=messages)


def thinking_loop(client, question):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        reply = think(client, messages)
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            break
        results = []
        for block in reply.content:
            if block.type == "tool_use":
                done = TOOLS.run(labkit.ToolCall(block.id, block.name, json.dumps(block.input)))
                result = {"tool_use_id": block.id, "content": done.content}
                results.append({"type": "tool_result", **result, "is_error": done.is_error})
        messages.append({"role": "user", "content": results})
    return messages


# %%
script = [
    Reply(thinking="First I need the city.", calls=[call("get_order", order_id=1042)]),
    Reply(thinking="Oslo. Weather could delay it.", calls=[call("get_weather", city="Oslo")]),
    Reply(thinking="Snow, so a warning is fair.", text="It has shipped, but snow may slow it."),
]
messages = thinking_loop(anthropic_client(Mock(script)), "Will order 1042 be late?")
transcript(messages)

# %% [markdown]
# As lesson 01 warned, the first block is not text:

# %%
blocks = messages[-1]["content"]

with shows_error(AttributeError):
    blocks[0].text

"".join(block.text for block in blocks if block.type == "text")

# %% [markdown]
# Pick blocks by their type, and never by their position. Some models think whether or not you ask them to.
#
# ## Thinking is signed
#
# The model remembers nothing between requests, not even its own plan. So your program has to send its
# thinking back in the history. To know that it came back unchanged, the provider adds a **signature**,
# a code that only it can make. (A real one also holds the full thinking, encrypted.)

# %%
pretty(messages[1]["content"][0])

# %% [markdown]
# Suppose that we shorten the thinking, to save tokens:

# %%
thought, first_call = messages[1]["content"]
shortened = thought.model_copy(update={"thinking": "Need city."})
edited = [messages[0], {"role": "assistant", "content": [shortened, first_call]}, messages[2]]

with shows_error(anthropic.BadRequestError):
    think(anthropic_client(Mock()), edited)

# %% [markdown]
# On this model the signature covers more than the block. It also covers what came before: the earlier turns,
# the system prompt and the tools. This time we leave the history alone, and only remove a tool that is
# no longer needed.

# %%
with shows_error(anthropic.BadRequestError):
    think(anthropic_client(Mock()), messages[:3], tools=REQUEST["tools"][:2])

transcript([think(anthropic_client(Mock(["Accepted."])), messages[:3])])

# %% [markdown]
# With all three tools, the same history is accepted. (Older Anthropic accounts may not get this error, so
# code that works for you can fail for others.) **Add to a history, and never edit it.** When it really must shrink,
# [lesson 15](15_context_and_cost.ipynb) shows how.
#
# ## The same rule everywhere
#
# You rarely edit thinking on purpose. You lose it by accident, when you rebuild a turn from the parts
# that you care about. On Responses, thinking is a `reasoning` item. Here we keep only the call:

# %%
gpt = openai_client(Mock([Reply(thinking="Look it up.", calls=[call("get_order", order_id=1042)])]))
options = {"model": GPT, "tools": [Responses.define(get_order)], "reasoning": {"effort": "low"}}

reasoning, asked = gpt.responses.create(**options, input=ASK).output
result = {"type": "function_call_output", "call_id": asked.call_id, "output": "shipped"}

with shows_error(openai.BadRequestError):
    gpt.responses.create(**options, input=[*ASK, asked, result])

# %% [markdown]
# Gemini's generateContent is the easiest to get wrong. There may be no thinking to see, and the signature
# sits on the part that holds the call. If you copy the call into a new part, you lose the signature.

# %%
from google.genai.errors import ClientError

gemini = gemini_client(Mock([call("get_order", order_id=1042), "Accepted."]))
config = {
    "tools": [{"function_declarations": [GenerateContent.define(get_order)]}],
    "automatic_function_calling": {"disable": True},
}
response = gemini.models.generate_content(model=GEMINI, contents="Order 1042?", config=config)
asked = response.function_calls[0]


def answer_after(turn):
    result = {"id": asked.id, "name": asked.name, "response": {"output": "shipped"}}
    contents = ["Order 1042?", turn, {"role": "user", "parts": [{"function_response": result}]}]
    return gemini.models.generate_content(model=GEMINI, contents=contents, config=config).text


with shows_error(ClientError):
    answer_after({"role": "model", "parts": [{"function_call": asked}]})

answer_after(response.candidates[0].content)

# %% [markdown]
# | Format | Ask for thinking with | What must go back |
# |---|---|---|
# | Messages | `thinking={"type": "adaptive"}` | `thinking` blocks with their `signature`, and `redacted_thinking` blocks, in order |
# | Responses | `reasoning={"effort": ...}` | `reasoning` items, with their `encrypted_content` |
# | generateContent | `thinking_config` | Each part's `thought_signature` |
# | Interactions | `thinking_level`, in `generation_config` | `thought` steps, with their `signature` |
# | Chat Completions | `reasoning_effort` | Nothing on OpenAI. On DeepSeek, `reasoning_content` |
#
# A `redacted_thinking` block is thinking that comes only in encrypted form.
#
# One habit covers them all: **append the turn that you received, and never a turn that you rebuilt.** It
# is why labkit's `Turn` keeps the provider's own blocks in `raw`.
#
# A stream is different: the turn has to be rebuilt from its pieces. `get_final_message` does that for you.
# If you do it yourself, take care. The signature comes as a delta of
# its own, at the end of its block, where code that collects only text will miss it.

# %%
client = anthropic_client(Mock(script))
events = think(client, ASK, stream=True)
[event.delta.type for event in events if event.type == "content_block_delta"]

# %% [markdown]
# ## What thinking costs
#
# Thinking is output. You pay for it and wait for it, even when it is hidden from you, and it counts towards
# `max_tokens`. A limit that was enough for a short answer can be spent before the answer begins.

# %%
long_thought = Reply(thinking="Let me weigh the refund policy. " * 40, text="Yes.")
reply = think(anthropic_client(Mock([long_thought])), ASK, max_tokens=200)

reply.stop_reason, [block.type for block in reply.content], reply.usage.output_tokens

# %% [markdown]
# What you can read is often a summary of the thinking, and it is no proof of why the model acted. Use it
# to debug, and keep it from the customer: it may quote your system prompt, or a tool's result.
#
# Whether thinking is worth its price depends on the model and the task, so measure it ([lesson 17](17_testing_and_evals.ipynb)). The course's
# models run with thinking turned off. With a provider's key, you can watch a real one think:
# `transcript(thinking_loop(anthropic_client(), "Will order 1042 be late?"))`.
#
# ## Recap
#
# - Arguments arrive as fragments. Group them by index, join them, and parse once.
# - A stream can end early with no error. Without a stop reason, run nothing and ask again.
# - Show text as it comes, and report on tools in your own words.
# - Send thinking and signatures back exactly as they came, and only append to a history.
# - Leave room for thinking in `max_tokens`.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. In mid-stream, the fragments of a call to `refund` now parse as valid JSON. When may it run?**
#
# - [ ] Now, since valid JSON cannot grow any further :: This call may be whole, but the turn is not. If
#   the stream breaks and you ask again, you refund twice.
# - [ ] When its block stops :: The turn can still be cut off or refused after that, with the money
#   already gone.
# - [x] When the stop reason asks for tools :: Only then do you know that the turn will go into the history.

# %% [markdown] tags=["quiz"]
# **2. You save each turn as its text and its calls. After you turn thinking on, resumed chats fail with a 400. Why?**
#
# - [x] The saved turns have lost their signed parts :: Save the provider's own blocks, whole, beside
#   whatever you show.
# - [ ] Thinking has made the history too long for the model :: You saved no thinking, so the history is
#   no longer than before.
# - [ ] The call ids have expired :: An id only pairs a call with its result, inside the history that you
#   send.

# %% [markdown] tags=["quiz"]
# **3. A thinking model sometimes returns no text, with the stop reason `max_tokens`. What is the best fix?**
#
# - [ ] Stream the reply :: You would watch the same tokens run out.
# - [x] Raise the limit, or ask for less thinking :: Thinking and answer share one limit.
# - [ ] Hide the thinking, so that it uses up no tokens :: Hidden thinking is still written, counted and
#   paid for.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/10_streaming_and_thinking.ipynb) ·
# **Next:** [11 Failures](11_failures.ipynb)
