"""Each customer's conversation, limits and offers. Only the offers outlive this process."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import ceil
from threading import Lock

from fastapi import HTTPException

from labkit import Agent, Toolbox, ToolCall, ToolError, guards
from labkit.clock import Calendar, Clock
from labkit.messages import Json, Model, ToolResult
from labkit.run import Run
from labkit.world import Shop

from . import store
from .failures import as_http
from .records import Offer, Offers
from .tools import tools_for

SYSTEM = (
    "You are the assistant of Juniper Outdoor. We sell: {}. "
    "When a customer wants to buy something, call place_order."
)
SORRY = "Sorry, we cannot do that just now."
REQUESTS_A_MINUTE = 20
OFFER_SECONDS = 600
MAX_HISTORY = 60  # Entries. After that, a new conversation begins.

log = logging.getLogger(__name__)


@dataclass
class Session:
    customer_id: int
    agent: Agent
    so_far: Run | None = None
    minute_ends: float = float("-inf")
    requests: int = 0
    busy: Lock = field(default_factory=Lock)


class Desk:
    def __init__(
        self, shop: Shop, model: Model, audit: guards.Audit, clock: Clock | None = None
    ) -> None:
        self.shop, self.model, self.audit = shop, model, audit
        self.clock = clock or Calendar()
        self.offers = Offers(shop)
        self.switch = guards.KillSwitch()
        self.order_limit = guards.RateLimit(5, 3600, only=["place_order"], clock=self.clock)
        self.sessions: dict[int, Session] = {}
        self.lock = Lock()

    def agent_for(self, customer_id: int) -> Agent:
        user = str(customer_id)
        policy = guards.in_order(
            audit=self.audit.guard(user),
            kill_switch=self.switch,
            rules=[guards.rule(self.cannot_sell)],
            rate_limit=self.order_limit.guard(user),
        )
        toolbox = Toolbox(tools_for(self.shop, customer_id), guards=policy)
        sold = ", ".join(f"{one['name']} (sku {one['sku']})" for one in store.catalogue(self.shop))
        return Agent(
            self.model, toolbox, system=SYSTEM.format(sold), max_steps=6, token_budget=50_000
        )

    def cannot_sell(self, call: ToolCall) -> str | None:
        """Nobody is asked to confirm an order for something that we do not have."""
        try:
            if call.name == "place_order":
                wanted = call.parsed()
                found = store.product(self.shop, str(wanted.get("sku")))
                if found["stock"] < wanted.get("quantity"):
                    raise store.too_few(found)
        except ToolError as error:
            return str(error)
        except (ValueError, TypeError):
            pass  # The toolbox rejects broken arguments, and says more exactly why.
        return None

    @contextmanager
    def serving(self, customer_id: int) -> Iterator[Session]:
        """A customer's session, for one request at a time and so many a minute."""
        with self.lock:
            if customer_id not in self.sessions:
                self.sessions[customer_id] = Session(customer_id, self.agent_for(customer_id))
            session = self.sessions[customer_id]
        if not session.busy.acquire(blocking=False):  # To wait would tie up a thread.
            raise HTTPException(409, "Your last request is still running.", {"Retry-After": "1"})
        try:
            if (now := self.clock.now()) >= session.minute_ends:
                session.minute_ends, session.requests = now + 60, 0
            session.requests += 1
            if session.requests > REQUESTS_A_MINUTE:
                wait = str(ceil(session.minute_ends - now))
                raise HTTPException(429, "Too many requests.", {"Retry-After": wait})
            yield session
        finally:
            session.busy.release()

    def chat(self, session: Session, message: str) -> Json:
        """This never sells anything, so it is always safe to send again."""
        self.offers.withdraw(session.customer_id)  # A new message ends the offer before it.
        try:
            run = session.agent.run(message, after=session.so_far)
        except Exception as error:
            log.info("The model failed.", exc_info=True)
            raise as_http(error) from None
        if run.stop == "refused":
            return {"answer": "Sorry, I cannot help with that.", "offer": None}
        if run.stop not in ("done", "approval"):
            raise HTTPException(502, "The assistant could not finish.")
        return self.reply(session, run)

    def confirm(self, session: Session, offer_id: str, yes: bool) -> Json:
        """Act on an offer once. A repeat gets the first answer again."""
        with store.transaction(self.shop):  # The order and its receipt: both, or neither.
            if not (offer := self.offers.find(session.customer_id, offer_id)):
                raise HTTPException(404, "There is no such offer.")
            if offer.receipt and offer.said_yes != yes:
                raise HTTPException(422, "You have already answered this offer the other way.")
            if offer.receipt:
                return offer.receipt
            if self.clock.now() >= offer.expires or self.quotes(offer.run) != offer.items:
                raise HTTPException(410, "That offer has expired. Please ask again.")
            receipt = self.carry_out(session, offer, yes)
            self.offers.close(offer_id, yes, receipt)
        receipt |= self.closing_words(session, offer.run)  # Slow, so outside the transaction.
        self.offers.close(offer_id, yes, receipt)
        return receipt

    def carry_out(self, session: Session, offer: Offer, yes: bool) -> Json:
        """Run the calls of the paused turn, and write the receipt. No model is asked."""
        run, orders, problems = offer.run, [], []
        decision = run.decide(run.pending if yes else [], {}, "")
        for call in decision.calls:
            result = session.agent.toolbox.run(call, decision.approved)
            run.history.append(result)
            if call in decision.approved and result.is_error:
                problems.append(self.for_customer(call, result))
            elif call in decision.approved:
                orders.append(json.loads(result.content))
        run.interrupt()  # So that `resume` can go on from these results.
        told = {"confirmed": bool(orders), "orders": orders, "problems": problems}
        return told | {"answer": None, "offer": None}

    def closing_words(self, session: Session, run: Run) -> Json:
        try:
            session.agent.resume(run)
        except Exception:  # The order is placed by now, so this must not look like a failure.
            log.info("The model failed after a confirmation.", exc_info=True)
        return self.reply(session, run)

    def reply(self, session: Session, run: Run) -> Json:
        """Remember the conversation and, if the run is paused, make an offer of its calls."""
        history, answer, offer = list(run.history), run.answer, None
        if run.pending:
            items, expires = self.quotes(run), self.clock.now() + OFFER_SECONDS
            offer = {
                "id": self.offers.add(session.customer_id, run, items, expires),
                "items": items,
            }
            # The customer may talk on instead, and then each of these calls needs a result.
            history += [call.error("Not confirmed, so not run.") for call in run.turns[-1].calls]
        session.so_far = Run(history) if len(history) <= MAX_HISTORY else None
        for call, result in zip(run.calls, run.results, strict=False):
            if answer and result.is_error:  # A model may repeat an error word for word.
                answer = answer.replace(result.content, self.for_customer(call, result))
        return {"answer": answer, "offer": offer}

    def quotes(self, run: Run) -> list[Json]:
        return [store.quote(self.shop, **call.parsed()) for call in run.pending]

    def for_customer(self, call: ToolCall, failure: ToolResult) -> str:
        """The store's errors are fit to show. Those of guards and crashes are for the model."""
        if failure.ran and not failure.exception:
            return failure.content
        return self.cannot_sell(call) or SORRY
