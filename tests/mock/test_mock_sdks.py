"""The official SDKs against the mock: their types, their streams and their own tool loops."""

import asyncio
import inspect
import json
import threading
import time
from typing import get_args

import anthropic
import httpx2
import openai
import pytest
from google import genai
from google.genai import interactions, types
from mock_samples import APIS, ASK, BODIES, body_of, events_of, send
from openai.lib.responses_tool_runner import RegisteredFunction, ResponsesToolRunner
from pydantic import BaseModel, TypeAdapter

from labkit import models
from labkit.mock import Call, Mock, Reply, Runaway, call, faults
from labkit.mock.conversation import Stop

CALLS = [call("get_order", order_id=1042, note="é" * 30), call("get_order", order_id=7)]
FULL = Reply("I will look up both orders.", CALLS, thinking="Two orders, so two calls.")
REPLIES = [
    FULL,
    Reply(),
    Reply(calls=[Call("get_order", '{"order_')], stop="length"),
    *[Reply("Some text.", stop=stop) for stop in get_args(Stop)],
]
TYPES = {
    "messages": (anthropic.types.Message, anthropic.types.RawMessageStreamEvent),
    "chat": (openai.types.chat.ChatCompletion, openai.types.chat.ChatCompletionChunk),
    "responses": (openai.types.responses.Response, openai.types.responses.ResponseStreamEvent),
    "gemini": (types.GenerateContentResponse, types.GenerateContentResponse),
    "interactions": (interactions.Interaction, interactions.InteractionSSEEvent),
}


def client_for(api, mock, is_async=False):
    http = (httpx2.AsyncClient if is_async else httpx2.Client)(transport=mock.transport)
    options = {"api_key": "mock", "http_client": http, "_strict_response_validation": True}
    if api == "messages":
        kind = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
        return kind(base_url="http://mock.invalid", **options)
    if api in ("chat", "responses"):
        kind = openai.AsyncOpenAI if is_async else openai.OpenAI
        return kind(base_url="http://mock.invalid/v1", **options)
    clients = {
        "httpx_client": httpx2.Client(transport=mock.transport),
        "httpx_async_client": httpx2.AsyncClient(transport=mock.transport),
    }
    return genai.Client(api_key="mock", vertexai=False, http_options=clients)


def create(api, client, stream=False, is_async=False):
    body = body_of(api)
    if is_async and api in ("gemini", "interactions"):
        client = client.aio
    if api == "gemini":
        method = client.models.generate_content_stream if stream else client.models.generate_content
        return method(model=models.GEMINI, contents=ASK, config={"tools": body["tools"]})
    resource = client.chat.completions if api == "chat" else getattr(client, api)
    return resource.create(**body, stream=stream)


async def gather(result, stream):
    result = await result if inspect.isawaitable(result) else result
    if not stream:
        return [result]
    return [each async for each in result] if hasattr(result, "__aiter__") else list(result)


@pytest.mark.parametrize("api", APIS)
def test_replies_and_events_fit_the_sdks_types(api):
    whole, event = map(TypeAdapter, TYPES[api])
    for reply in REPLIES:
        mock = Mock([reply])
        events = [e for e in events_of(send(mock, api, stream=True)) if e != {"type": "ping"}]
        parsed = [event.validate_json(json.dumps(each)) for each in events]
        parsed.append(whole.validate_json(json.dumps(mock.exchanges[0].response)))
        # Google's types turn what they cannot read into an `Unknown...` or `Unrecognized...`.
        assert len(parsed) > 1
        assert "Unknown" not in repr(parsed)
        assert "Unrecognized" not in repr(parsed)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_sync_and_async_clients_read_the_same_calls(api, stream):
    seen = []
    for is_async in (False, True):
        client = client_for(api, Mock([FULL]), is_async)
        objects = asyncio.run(gather(create(api, client, stream, is_async), stream))
        seen.append([each.model_dump(exclude={"sdk_http_response"}) for each in objects])
    assert seen[0] == seen[1]
    assert "get_order" in str(seen[0])


def test_anthropics_stream_helper_rebuilds_the_reply():
    mock = Mock([FULL])
    with client_for("messages", mock).messages.stream(**body_of("messages")) as stream:
        message = stream.get_final_message()
    assert [block.model_dump(exclude_none=True) for block in message.content] == mock.exchanges[
        0
    ].response["content"]
    assert message.stop_reason == "tool_use"


def test_openais_stream_helpers_rebuild_the_calls():
    client = client_for("chat", Mock([FULL, FULL]))
    with client.chat.completions.stream(
        model=models.GPT_CHAT, messages=BODIES["chat"]["messages"]
    ) as s:
        made = [each.function for each in s.get_final_completion().choices[0].message.tool_calls]
    with client.responses.stream(**body_of("responses")) as stream:
        made += stream.get_final_response().output[2:]
    assert [json.loads(each.arguments) for each in made] == [c.arguments for c in CALLS] * 2


def get_order(order_id: int) -> str:
    """Look up an order."""
    return f"Order {order_id} has shipped."


class GetOrder(BaseModel):
    order_id: int


def run_anthropic(mock):
    client = client_for("messages", mock)
    client.beta.messages.tool_runner(
        model=models.CLAUDE,
        max_tokens=500,
        tools=[anthropic.beta_tool(get_order)],
        messages=[{"role": "user", "content": ASK}],
    ).until_done()
    assert "tools" not in mock.requests[1]  # It relied on the thread.


def run_openai(mock):
    tool = openai.pydantic_responses_function_tool(GetOrder, name="get_order")
    function = RegisteredFunction.from_tool(tool, execute=lambda given: get_order(given.order_id))
    runner = ResponsesToolRunner(functions=[function])
    runner.run(client_for("responses", mock), {"model": models.GPT, "input": ASK})


def run_google(mock):
    client = client_for("gemini", mock)
    client.chats.create(model=models.GEMINI, config={"tools": [get_order]}).send_message(ASK)


@pytest.mark.parametrize("run", [run_anthropic, run_openai, run_google])
def test_an_sdks_own_loop_runs_at_its_defaults(run):
    first = Reply(calls=[call("get_order", order_id=1042)], thinking="Look it up.")
    mock = Mock([first, call("get_order", order_id=7), "Both have shipped."])
    run(mock)
    assert [exchange.status for exchange in mock.exchanges] == [200] * 3
    prompt = mock.exchanges[-1].prompt
    assert [tool.name for tool in prompt.tools] == ["get_order"]
    assert prompt.messages[0].text == ASK
    assert "Order 1042 has shipped." in prompt.messages[2].results[0].content


def test_the_simulator_fills_each_sdks_structured_output():
    mock, user = Mock(), [{"role": "user", "content": "order_id=1042"}]
    claude, gpt, gemini = (client_for(api, mock) for api in ("messages", "chat", "gemini"))
    parsed = [
        claude.messages.parse(
            model=models.CLAUDE, max_tokens=99, messages=user, output_format=GetOrder
        ).parsed_output,
        gpt.responses.parse(model=models.GPT, input=user, text_format=GetOrder).output_parsed,
        gpt.chat.completions.parse(model=models.GPT, messages=user, response_format=GetOrder)
        .choices[0]
        .message.parsed,
        gemini.models.generate_content(
            model=models.GEMINI,
            contents="order_id=1042",
            config={"response_mime_type": "application/json", "response_schema": GetOrder},
        ).parsed,
        GetOrder.model_validate_json(
            gemini.interactions.create(
                model=models.GEMINI,
                input="order_id=1042",
                response_format={"type": "text", "schema": GetOrder.model_json_schema()},
            ).output_text
        ),
    ]
    assert parsed == [GetOrder(order_id=1042)] * 5


@pytest.mark.parametrize("fault", [faults.rate_limit, faults.overloaded, faults.timeout])
@pytest.mark.parametrize("api", ["messages", "chat", "interactions"])
def test_an_sdk_retries_without_waiting(api, fault, monkeypatch):
    waits, me, sleep = [], threading.get_ident(), time.sleep

    def note(seconds):  # A thread that an earlier test left must go on sleeping.
        (waits.append if threading.get_ident() == me else sleep)(seconds)

    monkeypatch.setattr("time.sleep", note)
    mock = Mock(["Fine."], faults=[fault(times=2)])
    client = client_for(api, mock)
    create(api, client)
    assert [exchange.status == 200 for exchange in mock.exchanges] == [False, False, True]
    assert sum(waits) < 0.01


def test_the_wait_that_an_sdk_skips_goes_on_the_clock():
    mock = Mock(["Fine."], faults=[faults.rate_limit(retry_after=20, times=2)])
    create("messages", client_for("messages", mock))
    assert mock.clock.now() == 40


def test_silence_is_the_sdks_own_timeout():
    mock = Mock(faults=[faults.no_answer(seconds=30)])
    with pytest.raises(openai.APITimeoutError):
        create("chat", client_for("chat", mock).with_options(max_retries=0))
    assert mock.clock.now() == 30


@pytest.mark.parametrize("api", APIS)
def test_a_script_that_runs_out_is_not_retried(api):
    mock = Mock([])
    client = client_for(api, mock)
    with pytest.raises(Exception, match="This is the mock speaking"):
        create(api, client)
    assert len(mock.requests) == 1


@pytest.mark.parametrize("api", APIS)
def test_no_sdk_swallows_a_runaway(api):
    client = client_for(api, Mock(max_requests=0))
    with pytest.raises(Runaway, match="does not seem to end"):
        create(api, client)
