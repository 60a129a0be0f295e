# %% [markdown]
# # 11 · Failures
#
# It is the first morning of the winter sale. The model's provider is overloaded, the carrier's tracking service hangs, and Ada writes to ask
# why she has paid twice for her lamps. All of that worked yesterday. In this lesson we break each part on purpose, and decide what should happen.
#
# **You will be able to**
#
# - tell which failures are worth another try, and retry them in one place;
# - limit every wait, and leave a failing service alone until it recovers;
# - keep answering, honestly, when a tool or a model is down;
# - make a payment safe to repeat.
#
# **Time:** about 70 minutes, and 75 for the exercises. **Needs:** [lesson 02](02_agentic_loop.ipynb).
#
# Nothing here really waits. We use a pretend clock, `ManualClock`, whose `sleep` only moves its time forward.

# %%
import anthropic
import httpx2

import labkit
from labkit import Agent, Toolbox, ToolCall, guards, tool
from labkit.clients import anthropic_client, openai_client
from labkit.clock import ManualClock
from labkit.mock import Mock, call, faults
from labkit.models import CLAUDE
from labkit.providers import Messages, Responses
from labkit.widgets import shows_error
from labkit.world import Shop, shop_tools

labkit.setup(replies="replies/11.json")

# %% [markdown]
# ## Kinds of failure
#
# Start with the request to the model. Here are four ways for it to fail. Each is a *fault*, a named way for the mock to misbehave.
# The SDK's retries are turned off, so that we see every one.


# %%
def ask(client, **options):
    hello = [{"role": "user", "content": "Hello"}]
    return client.messages.create(model=CLAUDE, max_tokens=200, messages=hello, **options)


for fault in (faults.rate_limit(), faults.overloaded(), faults.no_answer(), faults.bad_key()):
    try:
        ask(anthropic_client(Mock(faults=[fault]), max_retries=0))
    except anthropic.APIError as error:
        print(f"{type(error).__name__:<20} status: {getattr(error, 'status_code', None)}")

# %% [markdown]
# The **status** is the HTTP code of the reply. Those in the 400s blame the request, and those in the 500s, written 5xx, blame the server. Status
# 429 is special: it usually means only "too many requests, slow down".
#
# The first three failures are **transient**: the same request may work in a moment. The last is **permanent**: it will fail until someone changes
# something. Tools fail in the same two ways, and in two more. For each, ask who can fix it.
#
# | Kind | Example | Who acts |
# |---|---|---|
# | Transient | Most 429s, 5xx, a dropped connection | Your program waits, and tries again |
# | Permanent | A bad key, no credit, a bug | You do. Log it, and do not retry |
# | A wrong call | There is no order 9999 | The model corrects the call, or asks the user |
# | Unknown outcome | A payment timed out | Nobody, until it is known whether it happened |
#
# The status alone can mislead you, in both directions. Here are two failures that are not what they seem.

# %%
with shows_error(anthropic.RateLimitError):
    ask(anthropic_client(Mock(faults=[faults.out_of_credit()]), max_retries=0))

mock = Mock(["Hello, Ada."], faults=[faults.overloaded_stream()])
with shows_error(anthropic.APIStatusError):
    list(ask(anthropic_client(mock), stream=True))
print("Statuses:", [exchange.status for exchange in mock.exchanges])

# %% [markdown]
# The first is a 429 that is permanent: the money has run out, and waiting will not bring it back. Only the body of the error tells you. Anthropic writes
# `enforced_spend_limit_reached` there, and OpenAI writes `insufficient_quota`, which is also what a new account with no credit gets.
#
# The second is a 200 that failed. A *streamed* reply, which arrives piece by piece ([lesson 10](10_streaming_and_thinking.ipynb)), sends its status first, so a later overload arrives as an event in the stream. The SDK does not retry
# that one. Throw away the part that came, and ask again.
#
# ## A result that says what happened
#
# The carrier, the company that delivers our parcels, is down. Our pretend one fails with the errors of `httpx2`, the HTTP library that the SDKs use too. The tool below catches the error, so that it does not crash.

# %%
clock = ManualClock()


class Carrier:
    """A pretend tracking service. While it is down, each request hangs for 10 s and then fails."""

    up = False

    def scans(self, order_id):
        if not self.up:
            clock.sleep(10)
            raise httpx2.ReadTimeout("no answer from the carrier")
        return ["Left the warehouse", "Arrived in Oslo"] if order_id == 1042 else []


carrier = Carrier()


def scans_or_nothing(order_id):
    try:
        return carrier.scans(order_id)
    except httpx2.TransportError:
        return []


scans_or_nothing(1042)

# %% [markdown]
# An empty list is also what a parcel that was never sent looks like. The model cannot tell the two apart, so it may tell Ada that her
# tent has not been sent. A **result object** has fixed fields that say whether it worked, what kind of failure it was, and what to do next.


# %%
def scans_or_reason(order_id):
    try:
        return {"ok": True, "scans": carrier.scans(order_id)}
    except httpx2.TransportError:
        advice = "Tracking is down. Say so, and do not guess where the parcel is."
        return {"ok": False, "kind": "unavailable", "retry": False, "advice": advice}


scans_or_reason(1042)

# %% [markdown]
# Your code can test `kind`, and the model can read `advice`. `retry` is false although the failure is transient: a model cannot wait, so its
# retry comes at once and costs a whole turn. Waiting is the program's job. When you send a failure, also set `is_error`, as in lesson 02.
#
# ## Retry in one place
#
# Waiting longer after each failure is called **backoff**. Here is a first try.


# %%
def ask_with_retries(client):
    for attempt in range(4):
        try:
            return ask(client)
        except anthropic.APIStatusError:
            clock.sleep(2**attempt)


# %% [markdown] tags=["quiz"]
# **Predict.** The provider stays overloaded, and the client has its default settings. How many requests are sent?
#
# - [ ] 4, one for each pass of the loop :: That would be so if `ask` sent only one request.
# - [x] 12 in all :: The SDK tries three times before it raises, and we call it four times.
# - [ ] 1, since the SDK remembers the failure :: It remembers nothing from one call to the next.

# %%
mock, started = Mock(faults=[faults.overloaded(times=None)]), clock.now()
reply = ask_with_retries(anthropic_client(mock))
print(f"{len(mock.requests)} requests, {clock.now() - started:g} s in our sleeps, reply: {reply}")

# %% [markdown]
# Layers of retries **multiply**, and they do it just when the provider is struggling. The loop has other bugs too. It sleeps 8 seconds after the last try,
# for nothing. It hides the error and returns `None`. It would retry a bad key. And it misses a timeout, which has no status:

# %%
silent = anthropic_client(Mock(faults=[faults.no_answer()]), max_retries=0)
with shows_error(anthropic.APITimeoutError):
    ask_with_retries(silent)

# %% [markdown]
# The fix is to delete the loop. Anthropic's and OpenAI's SDKs already retry timeouts, lost connections, 408, 409, 429 and 5xx. They back off, and if
# the reply has a `retry-after` header, they wait as long as it says. They also add **jitter**, a little randomness in each wait, so that a thousand clients do not all come back together.
# Set the number of retries with `max_retries`.

# %%
mock = Mock(["Hello!"], faults=[faults.overloaded(times=2), faults.rate_limit()])
ask(anthropic_client(mock, max_retries=4))
[exchange.status for exchange in mock.exchanges]

# %% [markdown]
# If you need a policy of your own, set `max_retries=0` first. Check what each SDK does: Google's makes just one attempt at `generate_content` unless you
# give it `retry_options`. And nobody retries a tool's own requests for you. You will write that loop, without the bugs, in the exercises.
#
# ## A timeout at every layer
#
# This looks as if it deals with a slow carrier.

# %%
with shows_error(httpx2.ReadTimeout):
    try:
        carrier.scans(1042)
    except TimeoutError:
        print("The carrier is slow.")

# %% [markdown]
# The HTTP library's timeouts are not Python's `TimeoutError`. Catch `httpx2.TimeoutException`, or its parent `TransportError` as we did above. More
# important, an `except` **sets no deadline**. Something has to be told how long to wait, and the defaults may surprise you:

# %%
print("by default:", anthropic.DEFAULT_TIMEOUT)
print("ours:      ", anthropic_client(Mock(), timeout=30, max_retries=1).timeout)

# %% [markdown]
# That is ten minutes of silence, on each attempt. An HTTP timeout also starts again whenever data arrives, so a very slow reply can take longer than the timeout.
# Start from how long Ada will wait, and give each layer less time than the one around it.
#
# | Layer | Set with | For example |
# |---|---|---|
# | The whole answer | A deadline in your loop, and `max_steps` | 90 s |
# | One request to the model | The client's `timeout`, times its attempts | 30 s, twice |
# | One tool call | A guard, below | 8 s |
# | One request inside a tool | `httpx2.Client(timeout=...)` | 3 s, twice |
#
# A **guard** is a function that stands between the model and the tools. It gets the call and `proceed`, which passes the call on. It can act before, act after,
# or answer by itself. Guards go in the `Toolbox`. Other libraries call them *middleware*, *hooks* or **guardrails**.
#
# Here is a guard of ours that only watches, around one of labkit's that gives up after 8 seconds.


# %%
@tool(read_only=True)
def track_parcel(order_id: int) -> list[str]:
    """Ask the carrier where an order's parcel has been scanned."""
    return carrier.scans(order_id)


def watch(call, proceed):
    print("before:", call.name)
    result = proceed(call)
    print("after: ", result.content)
    return result


TRACK = ToolCall("call_1", "track_parcel", '{"order_id": 1042}')
result = Toolbox([track_parcel], guards=[watch, guards.timeout(8, clock=clock)]).run(TRACK)

# %% [markdown]
# "It may still take effect." A timeout stops the *waiting*. Python cannot stop the thread that runs the tool, and nothing can take back a request
# that has been sent. Keep that in mind for Ada's payment.
#
# The outermost layer is a few lines. To the loop, a model is any function from a request to a turn, so we can put a function of ours in front of it. The scripted model
# here keeps asking the carrier, and each call takes 10 seconds.


# %%
def with_deadline(model, seconds):
    deadline = clock.now() + seconds

    def limited(request):
        if clock.now() >= deadline:
            raise TimeoutError(f"No answer within {seconds} s.")
        return model(request)

    return limited


stubborn = Messages(anthropic_client(Mock([call("track_parcel", order_id=1042)] * 10)))
with shows_error(TimeoutError):
    Agent(with_deadline(stubborn, 25), [track_parcel]).run("Where is my tent?")

# %% [markdown]
# `with_deadline` looks at the clock only between steps, so you still need the inner timeouts.
#
# ## Stop calling: the circuit breaker
#
# While the carrier is down, every customer waits for the same bad news, and our calls slow its recovery. A **circuit breaker** counts failures, and after
# a few it refuses at once. The words come from electricity: a *closed* circuit lets calls through, and an *open* one does not.
#
# Ours is a guard. `call.error` answers a call without running the tool. `result.ran` says whether the tool ran, and `result.exception` is set if it crashed. A method named
# `__call__` lets an object be called like a function, so this guard can remember things between calls.


# %%
class SimpleBreaker:
    failures = 0

    def __call__(self, call, proceed):
        if self.failures >= 3:
            return call.error("Tracking is unavailable.")
        result = proceed(call)
        self.failures = self.failures + 1 if result.exception else 0
        return result


# %%
def morning(breaker):
    """A call every 20 seconds. The carrier is back after 100."""
    toolbox, start = Toolbox([track_parcel], guards=[breaker]), clock.now()
    for second in range(0, 180, 20):
        clock.sleep(start + second - clock.now())
        carrier.up = second >= 100
        result = toolbox.run(TRACK)
        outcome = "refused at once" if not result.ran else "FAILED" if result.is_error else "ok"
        print(f"{second:>3} s  carrier {'up  ' if carrier.up else 'down'}  {outcome}")


# %% [markdown] tags=["quiz"]
# **Predict.** The carrier comes back at 100 seconds. When does tracking work again?
#
# - [ ] At 100 seconds, with the next call :: That call is refused before it can find out.
# - [ ] After three calls have succeeded in a row :: No call gets the chance to succeed.
# - [x] Not until we restart :: Only a success resets the count, and an open circuit allows none.

# %%
morning(SimpleBreaker())

# %% [markdown]
# We have turned a short outage into an endless one. A breaker needs a way back. After a **cool-down** it becomes **half-open**, and lets one call through
# as a **probe**.
#
# ![A closed circuit opens after three failures in a row. After the cool-down it is half-open, and one probe runs. If the probe succeeds the circuit closes, and if it fails the circuit opens again.](img/breaker.svg)


# %%
class Breaker:
    failures, open_until = 0, 0

    def __call__(self, call, proceed):
        if clock.now() < self.open_until:
            return call.error("Tracking is unavailable.")
        result = proceed(call)  # After a cool-down, this call is the probe.
        self.failures = self.failures + 1 if result.exception else 0
        if self.failures >= 3:
            self.open_until = clock.now() + 30
        return result


morning(Breaker())

# %% [markdown]
# The probe at 80 seconds failed, and began a new cool-down. That is why the call at 100 was refused, although the carrier was already up.
# The probe at 120 closed the circuit.
#
# labkit's version is `guards.CircuitBreaker(failures=3, cool_down=30)`. It also keeps a count for each tool, and lets only one probe through when many calls arrive together.
#
# Count only failures of the *service*. "There is no order 9999" comes from a healthy one, and if it counted, one customer's typing mistakes could turn off
# tracking for everyone.
#
# ## Offer less, and say so
#
# With the carrier down, we still know something: our own database says whether the order was shipped. To **degrade gracefully** is to give the best answer
# that is left, labelled as what it is. (`shop_tools` gives the shop's ready-made tools, for one customer.)

# %%
shop = Shop()
get_order = shop_tools(shop, customer_id=1)["get_order"]


@tool(read_only=True)
def locate_parcel(order_id: int) -> dict:
    """Find out where an order's parcel is."""
    status = get_order(order_id)["status"]
    try:
        return {"source": "carrier", "scans": carrier.scans(order_id)}
    except httpx2.TransportError:
        return {"source": "shop records", "status": status, "note": "Live tracking is down."}


for up in (True, False):
    carrier.up = up
    print(locate_parcel(1042))

# %% [markdown]
# Fall back to older data if you must, but never skip a safety check. If the fraud check is down, the payment waits.
#
# Does a real model pass the note on to Ada? Nothing forces it to.

# %%
Agent(Messages(anthropic_client()), [locate_parcel]).run("Where is the parcel for order 1042?")

# %% [markdown]
# The model passed the warning on: it says that tracking is unavailable. It could do so only because the result said where its data came from. It also added "in transit", which is a guess.
#
# ## A fallback model
#
# What if the model itself is down? When the SDK has used up its retries, send the same request to another. Here Claude makes a call, and is overloaded from then on.


# %%
def two_models():
    failing = Mock(
        [call("get_order", order_id=1042)], faults=[faults.overloaded(after=1, times=None)]
    )
    return Messages(anthropic_client(failing)), Responses(openai_client(Mock(["It has shipped."])))


def claude_or_gpt(request):
    try:
        return claude(request)
    except (anthropic.OverloadedError, anthropic.APIConnectionError):
        return gpt(request)


claude, gpt = two_models()
run = Agent(claude_or_gpt, [get_order]).run("Where is order 1042?")
print("turns from:", [turn.wire_format for turn in run.turns])
print("tools run: ", [result.name for result in run.results])

# %% [markdown]
# We repeated one **request**, and not the run. GPT was sent the history so far, in its own wire format, so the tool did not run again. labkit's `fallback`
# does this for any provider's outages. For a bad key or a bad request it raises the error, since a spare model would only hide your bug.

# %%
from labkit.fallback import fallback

model = fallback(*two_models(), on_switch=lambda error: print("switched:", type(error).__name__))
Agent(model, [get_order]).run("Where is order 1042?").answer

# %% [markdown]
# The spare is another model, with other habits, and perhaps another company that now sees Ada's data. Test it as you test the first, and log each switch.
#
# ## The double charge
#
# Now for Ada's lamps. This payment service takes the money, and then its first reply is lost on the way back.


# %%
class Payments:
    def __init__(self):
        self.charges, self.receipts = [], {}

    def charge(self, euros, key=None):
        if key in self.receipts:
            return self.receipts[key]
        self.charges.append(euros)
        receipt = f"receipt-{len(self.charges)}"
        if key:
            self.receipts[key] = receipt
        if len(self.charges) == 1:
            raise httpx2.ReadTimeout("the reply was lost")
        return receipt


# %%
@tool
def pay_order(order_id: int) -> str:
    """Charge the customer's card for an order."""
    return payments.charge(total_of(order_id))


def total_of(order_id):
    query = "SELECT total FROM orders WHERE id = ? AND customer_id = 1"
    return shop.sql(query, order_id)[0]["total"]


def pay_and_retry(tools):
    """The model is scripted to do the natural thing after an error."""
    script = [call("pay_order", order_id=1043), call("pay_order", order_id=1043), "Finished."]
    run = Agent(Messages(anthropic_client(Mock(script))), tools).run("Pay for order 1043")
    for result in run.results:
        print(f"{result.call_id}: {result.content}")
    print("charges:", payments.charges)


payments = Payments()
pay_and_retry([pay_order])

# %% [markdown]
# One receipt, and two charges. From our side, a request that never arrived and a reply that never came back look exactly alike.
#
# An operation is **idempotent** if doing it twice has the effect of doing it once. Reading an order is idempotent, and charging a card is not. So payment services take an
# **idempotency key**: a name for the operation. When they see a key again, they send the first receipt and charge nothing.

# %% [markdown] tags=["quiz"]
# **Predict.** Which key stops this double charge?
#
# - [x] The order's number :: It is the same on every try, and different for every other order.
# - [ ] The id of the model's call :: Look at the output above. The second try is a new call, with a new id.
# - [ ] A random id that the tool makes :: Each try would make another, and look like a new payment.


# %%
@tool
def pay_order(order_id: int) -> str:
    """Charge the customer's card for an order."""
    return payments.charge(total_of(order_id), key=f"pay-order-{order_id}")


payments = Payments()
pay_and_retry([pay_order])

# %% [markdown]
# The retry is now harmless, and it even finds out what happened. Your code makes the key. Do not ask the model for one: it may invent a new one each time.
#
# Some services take no key. Then the best that you can do is to keep a record yourself, written *before* the attempt. This guard does so. It answers a repeat of a
# success with the same result, using `call.result`. After an unknown outcome, it refuses. (`call.parsed()` gives the arguments as a dict.)


# %%
@tool
def pay_order(order_id: int) -> str:
    """Charge the customer's card for an order."""
    return payments.charge(total_of(order_id))  # No key.


def only_once(call, proceed):
    order_id = call.parsed()["order_id"]
    if order_id not in attempts:
        attempts[order_id] = None  # Written first. None means that we do not know the outcome.
        result = proceed(call)
        if not result.is_error:
            attempts[order_id] = result.content
        return result
    if attempts[order_id] is None:
        return call.error("This payment may have been made already. A person must check.")
    return call.result(attempts[order_id])


payments, attempts = Payments(), {}
pay_and_retry(Toolbox([pay_order], guards=[only_once]))

# %% [markdown]
# Ada pays once, and a person must look up whether the payment worked.
#
# labkit's version is `guards.Idempotency({"pay_order": ["order_id"]}).guard(user="ada")`, which also works with many users and threads. Both keep their record in memory, so a restart loses it. In the last exercise you keep one in a database.
#
# ## Recap
#
# - Retry only what is transient, in one layer. For the model, that layer is the SDK.
# - A failure must not look like an empty answer. Say what happened, and what to do next.
# - Give every layer a timeout. It ends the waiting, and not the work.
# - A breaker needs a cool-down and a probe, or it never closes.
# - Fall back one request at a time, and say when an answer is not the best one.
# - Before a write can be retried, it needs a key that names the operation.
#
# ## Test yourself

# %% [markdown] tags=["quiz"]
# **1. A job queue tries each job 3 times. The job's own loop tries 3 times, with a default Anthropic client. The provider is down. How many requests does one job send?**
#
# - [ ] 3, as the layers share a count :: No layer knows about the others.
# - [ ] 9 requests, three on each try :: That leaves out the SDK's own three attempts.
# - [x] 27 requests :: Three layers of three multiply.

# %% [markdown] tags=["quiz"]
# **2. `send_parcel` timed out. What do you know?**
#
# - [ ] The parcel was not booked, so it is safe to try again :: The booking may have been made, and only the reply lost.
# - [x] Only that no answer came in time :: Look it up, or retry with the same idempotency key.
# - [ ] The carrier is down :: One slow reply does not show that. A breaker waits for several.

# %% [markdown] tags=["quiz"]
# **3. Which of these should count towards opening a circuit?**
#
# - [x] The carrier answers 503 :: The service itself is in trouble, and the next caller will fail too.
# - [ ] The carrier says that there is no such parcel :: That is a healthy service giving a true answer.
# - [ ] The model sends bad JSON :: That call never reached the carrier.

# %% [markdown]
# **Practise:** [exercises for this lesson](../exercises/11_failures.ipynb) · **Next:** [12 Patterns](12_patterns.ipynb)
