"""One request through the SDK to the mock, against the same SDK with a canned reply."""

from functools import partial
from itertools import count

import httpx2

from benchmarks.timing import medians, report
from labkit.messages import Definition, Request, ToolCall, Turn
from labkit.mock import Mock
from labkit.mock.simulator import simulate
from tests.mock.test_simulator_properties import HOSTILE_UNITS, hostile_prompt
from tests.test_providers import FORMATS

# Tools, earlier rounds, and characters in each result.
SIZES = {"usual": (3, 2, 200), "ten times": (30, 20, 2000)}


def request_of(tools, rounds, characters, order=1042):
    schema = {"type": "object", "properties": {"order_id": {"type": "integer"}}}
    schema["required"] = ["order_id"]
    offered = [
        Definition(f"report_{n}", f"Make report {n} of a sale.", schema) for n in range(tools)
    ]
    offered[0] = Definition("get_order", "Look up where an order is.", schema)
    history = []
    for n in range(rounds):
        call = ToolCall(f"call_{n}", "get_order", f'{{"order_id": {n}}}')
        result = call.result({"status": "shipped", "note": "word " * (characters // 5)})
        history += [f"Where is order {n}?", Turn(calls=(call,)), result, Turn("It has shipped.")]
    return Request([*history, f"Where is order {order}?"], offered)


def sender(adapter, transport, size):
    """Sends ten requests, each with a new question, so that no cache can answer it."""
    mock = Mock()
    mock.transport = transport
    model, orders = adapter(FORMATS[adapter][0](mock)), count(1000)
    usual = request_of(*size)

    def send():
        for _ in range(10):
            history = [*usual.history[:-1], f"Where is order {next(orders)}?"]
            assert model(Request(history, usual.tools)).calls

    return send


def main():
    for adapter in FORMATS:
        for name, size in SIZES.items():
            mock = Mock(max_requests=None)
            ours = sender(adapter, mock.transport, size)
            ours()
            reply = mock.exchanges[-1].response
            canned = httpx2.MockTransport(lambda _, reply=reply: httpx2.Response(200, json=reply))
            seconds, yardstick = medians(ours, sender(adapter, canned, size), rounds=7)
            report(f"{adapter.__name__}, {name}", seconds / 10, yardstick / 10)
    for times in (5_000, 50_000):
        jobs = [partial(simulate, hostile_prompt(unit, times)) for unit in HOSTILE_UNITS]
        seconds = max(medians(*jobs, rounds=3))
        report(f"the simulator, the worst of {times:,} repeats", seconds, seconds)
