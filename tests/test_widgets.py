"""The views' behaviour, without a browser. tests/browser drives the real controls."""

import json
from itertools import repeat

import pytest

from labkit import Agent, tool
from labkit.clients import anthropic_client, openai_client
from labkit.mock import Mock, call
from labkit.providers import ChatCompletions, Messages
from labkit.widgets import (
    Approval,
    BeTheModel,
    Playground,
    Stepper,
    Timeline,
    TokenChart,
    transcript,
    world_diff,
)
from labkit.widgets.playground import FAULTS, PROVIDERS, STRICTNESS
from labkit.world import Shop, shop_tools

MARKUP = '<img src=x onerror="alert(1)">'


@tool
def echo(text: str) -> str:
    """Echo some text."""
    return text


def html(view):
    return view._repr_mimebundle_()["text/html"] if hasattr(view, "still") else view._repr_html_()


def test_markup_stays_text_in_every_view():
    mock = Mock([call("echo", text=MARKUP), call(MARKUP), MARKUP])
    agent = Agent(Messages(anthropic_client(mock)), [tool(echo.function, destructive=True)])
    run = agent.run(MARKUP)
    pages = [html(Approval(agent, run))]
    agent.resume(run, approve=run.pending)
    shop, timeline = Shop(), Timeline()
    before = shop.snapshot()
    shop.send_email("a@example.com", MARKUP)
    timeline.wait(MARKUP, 0)
    views = [run, transcript(mock.requests[-1]["messages"]), world_diff(shop, before), timeline]
    views += [Stepper(mock, at) for at in range(1, 7)]
    views += [BeTheModel(MARKUP, [echo]), Playground(echo, f"echo text={MARKUP}")]
    for page in pages + [html(view) for view in views]:
        assert "&lt;img" in page and "<img" not in page


def test_the_stepper_marks_only_what_a_request_added():
    mock = Mock([call("echo", text="ping"), "Done."])
    Agent(Messages(anthropic_client(mock)), [echo]).run("Go")
    stepper = Stepper(mock, at=3)
    assert [step.line.who for step in stepper.steps] == ["user", "model", "program", "model"]
    (added,) = (piece.text for piece in stepper.still().pieces if piece.new)
    assert '"tool_use"' in added and '"tool_result"' in added and '"Go"' not in added
    first = "".join(piece.text for piece in Stepper(mock, at=1).still().pieces)
    assert json.loads(first) == mock.requests[0]


def test_a_long_run_and_a_huge_result_are_folded():
    mock = Mock(repeat(call("echo", text="x")))
    model = ChatCompletions(openai_client(mock))
    run = Agent(model, [echo], max_steps=120, token_budget=10**9).run("y" * 100_000)
    assert "more lines</summary>" in html(run) and len(html(run)) < 400_000
    assert len(html(Stepper(mock, at=239))) < 60_000
    assert len(TokenChart(run, input_price=1, output_price=1).bars) <= 25


def test_the_learners_turns_go_through_the_real_loop():
    shop = Shop()
    view = BeTheModel("Cancel it", shop_tools(shop, customer_id=1))
    view.call("get_order", "{oops")
    view.call("get_order", '{"order_id": 1043}')
    view.call("cancel_order", '{"order_id": 1043}')
    assert [result.ran for result in view.run.results] == [False, True, False]
    view.say("Sorry.")
    assert view.run.answer == "Sorry." and not view.waiting


def test_each_pending_call_gets_its_own_decision():
    deleted = []

    @tool(destructive=True)
    def delete(name: str):
        """Delete."""
        deleted.append(name)

    script = [[call("delete", name="a"), call("delete", name="b")], "Done."]
    agent = Agent(Messages(anthropic_client(Mock(script))), [delete])
    view = Approval(agent, agent.run("Tidy up"))
    first, second = view.run.pending
    view.decide(first, True)
    view.decide(first, True)  # A double click.
    assert deleted == [] and view.asking == second
    view.decide(second, False)
    assert deleted == ["a"] and view.run.stop == "done"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_playground_works_with_every_provider_and_fault(provider):
    view = Playground(echo, 'Echo the text "hello"')
    view.form["Provider"] = provider
    assert '{"text": "hello"}' in repr(view) and "Why:" in repr(view)
    seen = set()
    for view.form["Fault"] in FAULTS:
        seen.add(repr(view))
    assert len(seen) >= len(FAULTS) - 1  # Broken JSON has no form where arguments are an object.


def test_the_playground_explains_a_bad_schema_in_place():
    view = Playground(echo, 'Echo the text "hello"')
    view.form["Schema"] = '{\n"type": }'
    assert "not valid JSON: line 2" in repr(view)
    view.form["Schema"] = '{"type": "object", "properties": {"guests": "integer"}}'
    view.form["Strict"] = STRICTNESS[1]
    assert "not a valid JSON Schema: at properties.guests" in repr(view)
    view.form["Schema"] = '{"type": "object", "properties": {"text": {"type": "string"}}}'
    assert "additionalProperties" in repr(view)
    view.form["Strict"] = STRICTNESS[2]
    assert "asks for" in repr(view)


def test_the_chart_adds_up_the_cost():
    run = Agent(Messages(anthropic_client(Mock([call("echo", text="x"), "Done."]))), [echo]).run(
        "Go"
    )
    chart = TokenChart(run, input_price=1e6, output_price=2e6)
    assert chart.total.cost == sum(t.input_tokens + 2 * t.output_tokens for t in run.turns) > 0
