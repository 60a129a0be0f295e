"""Part C of the clinic: async code on the wrong loop, or in the wrong task."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from types import SimpleNamespace
from typing import Any

from labkit.checking import Case, expect, require
from labkit.checking.pretend_time import PretendTimeLoop
from labkit.messages import Json

from . import Part

part = Part("The event loop", imports=["anyio"])

WAIT = 0.01  # Short, because an answer that starts a loop of its own waits in real time.


def on_pretend_time(work: Callable[[], Any]) -> Json:
    """Await `work()`, and add to its report how many waits it took from end to end."""
    with asyncio.Runner(loop_factory=PretendTimeLoop) as runner:
        began = runner.get_loop().time()
        try:
            report: Json = runner.run(work())
            return report | {"waits": round((runner.get_loop().time() - began) / WAIT)}
        finally:  # Let abandoned tasks finish. Cancelled, they would log errors at some later time.
            runner.run(asyncio.sleep(10 * WAIT))


@part.case(
    broken="2611b692",
    hints=[
        "Which line tries to run an event loop? What is running this function?",
        "Inside `async def`, there is a keyword for waiting.",
    ],
    takeaway="Start a loop once, at the top of a script. Everywhere else, await.",
)
def stock_levels(answer: Any, stock: dict[str, int]) -> Json:
    async def work() -> Json:
        loop, strays = asyncio.get_running_loop(), []

        async def count(code: str) -> int:
            if asyncio.get_running_loop() is not loop:
                strays.append(code)
            # The first count is a little slower, so that it is not the first to be ready.
            await asyncio.sleep(WAIT * (1.2 if code == next(iter(stock)) else 1))
            return stock[code]

        return {"levels": await answer(list(stock), count), "strays": strays}

    return on_pretend_time(work)


def try_stock(case: Case) -> Any:
    levels = [case.randint(50, 99), 0, case.randint(1, 49)]
    stock = {case.word(f"SKU-{n}"): level for n, level in zip((2, 3, 1), levels, strict=True)}
    seen = case.observe(f"the stock {stock}; the first count is the slowest", stock=stock)
    expect(seen["levels"], stock)
    return seen


@stock_levels.essential
def counts_on_the_servers_loop(case: Case) -> None:
    """It returns every level, counted on the loop that called it.

    A connection belongs to one loop, and a second loop cannot use it.

    Hint: Do not start a loop or a thread. Use `await`.
    """
    expect(try_stock(case)["strays"], [], "the codes that were counted on another loop")


@stock_levels.check
def counts_at_once(case: Case) -> None:
    """The counts are fetched at the same time.

    They do not depend on each other, so the customer should wait only once.

    Hint: Keep the `gather`, and await that.
    """
    waits = try_stock(case)["waits"]
    require(waits <= 1, "three counts to take as long as one", f"as long as {waits}")
    case.because("With no codes there is nothing to wait for, and the dict is empty.")
    expect(case.observe("no codes", stock={})["levels"], {})


@part.case(
    broken="df790293",
    hints=[
        "Print `asyncio.current_task().get_name()` before and after the `yield` in `connect`.",
        "`gather` gives each of its arguments a task. Which task does the closing?",
        "Write a coroutine that opens, lists and closes one connection, and gather those.",
    ],
    takeaway="The task that opens a connection is the one that must close it.",
)
def every_tool_name(answer: Any, servers: list[list[str]]) -> Json:
    from anyio import CancelScope

    closed = []

    @asynccontextmanager
    async def connect(names: list[str]) -> AsyncIterator[SimpleNamespace]:
        async def tool_names() -> list[str]:
            return list(names)

        # The first server is a little slower, so that it is not the first to be ready.
        await asyncio.sleep(WAIT * (1.2 if names is servers[0] else 1))
        with CancelScope():
            yield SimpleNamespace(tool_names=tool_names)
        closed.append(names)

    async def work() -> Json:
        names = await answer([connect(names) for names in servers])
        return {"names": names, "closed": len(closed)}

    return on_pretend_time(work)


def try_servers(case: Case) -> Any:
    search, book, refund = (case.word(start) for start in ("search_", "book_", "refund_"))
    servers = [[search, book], [], [refund, search]]  # Two servers may use one name.
    seen = case.observe(f"three servers, with the tools {servers}", servers=servers)
    expect(seen["names"], [name for names in servers for name in names])
    return seen


@every_tool_name.essential
def lists_and_closes(case: Case) -> None:
    """It returns the names in order, with every connection closed cleanly.

    An error that is only silenced still leaves the clean-up undone.

    Hint: Open and close each connection inside one coroutine, with `async with`.
    """
    expect(try_servers(case)["closed"], 3, "the number of connections that closed cleanly")


@every_tool_name.check
def connects_at_once(case: Case) -> None:
    """The connections are opened at the same time.

    One after another, every new server makes the start slower.

    Hint: Pass those coroutines to `asyncio.gather`.
    """
    waits = try_servers(case)["waits"]
    require(waits <= 1, "three connections to take as long as one", f"as long as {waits}")
