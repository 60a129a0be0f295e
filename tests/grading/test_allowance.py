"""Time limits, on clocks that the test moves."""

from types import SimpleNamespace

import pytest

from labkit._support.nesting import nested_deeper_than
from labkit.checking import observe


def seconds_until_spent(monkeypatch, share, busy, step=0.5):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(observe, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(observe, "_share_of_a_core", lambda second: share)
    allowance = observe.Allowance(lambda: clock.now * share * busy)
    while not allowance.is_spent():
        clock.now += step
    return clock.now


@pytest.mark.parametrize("busy", [True, False])
def test_a_crowded_machine_stretches_the_limit(monkeypatch, busy):
    limit = observe.CPU_SECONDS if busy else observe.WAIT_SECONDS
    assert seconds_until_spent(monkeypatch, 1, busy) == limit
    assert seconds_until_spent(monkeypatch, 1 / 16, busy) == 16 * limit


def test_an_hour_asleep_does_not_spend_it(monkeypatch):
    assert seconds_until_spent(monkeypatch, 1, busy=False, step=3600) > 3600


def test_nesting_is_measured_without_recursion():
    value = []
    for _ in range(observe.MAX_DEPTH - 1):
        value = [value]
    assert not nested_deeper_than(observe.MAX_DEPTH, value)
    assert nested_deeper_than(observe.MAX_DEPTH, {"one more": value})
