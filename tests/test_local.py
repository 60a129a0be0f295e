"""Local mode against a made-up Chat Completions server. tests/test_real_model.py has a real one."""

import json
from pathlib import Path

import anthropic
import httpx2
import pytest
from pydantic import BaseModel
from typer.testing import CliRunner

from labkit import Agent, clients, settings, tool
from labkit._support import extras
from labkit.cli import app
from labkit.local import install, local_model, recorded
from labkit.local.catalog import checksum_path, file_for, is_damaged
from labkit.local.chat import ChatModel
from labkit.messages import Request
from labkit.mock import Mock, faults
from labkit.mock.server import served
from labkit.models import CLAUDE
from labkit.providers import Messages
from labkit.widgets import transcript
from tests.test_providers import each_format, model_for, weather

OSLO = {"tool_calls": [{"function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}]}
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def clean(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABKIT_MODEL_FOLDER", str(tmp_path / "models"))
    monkeypatch.setattr(settings, "chosen", {})


def stand_in(*replies):
    """A model whose server gives these replies in turn, and the bodies that it got."""
    waiting, sent = iter(replies), []

    def respond(request):
        sent.append(json.loads(request.content))
        if isinstance(reply := next(waiting), httpx2.Response):
            return reply
        message = {"content": reply} if isinstance(reply, str) else reply
        return httpx2.Response(200, json={"model": "tiny", "choices": [{"message": message}]})

    return ChatModel(httpx2.MockTransport(respond), "tiny", "tiny, live"), sent


@each_format
@pytest.mark.parametrize(("is_async", "on_text"), [(False, None), (True, str)])
def test_every_format_asks_the_same_and_says_who_answered(adapter, is_async, on_text):
    real, sent = stand_in(OSLO, "Foggy.")
    model = model_for(adapter, Mock(model=real), is_async, on_text=on_text)
    run = Agent(model, [weather], system="Be brief.").run("Weather?")
    assert run.answer == "Foggy." and "(Replies by tiny, live.)" in repr(run)
    assert [one["role"] for one in sent[1]["messages"]] == ["system", "user", "assistant", "tool"]
    assert (
        sent[1]["messages"][3]["tool_call_id"] == "call00001"
        and "Oslo" in sent[1]["messages"][3]["content"]
    )


def test_the_rules_and_faults_stand_in_front_and_a_script_goes_first():
    real, sent = stand_in("One two three four five six seven.")
    mock = Mock(model=real, faults=[faults.rate_limit()])
    claude = clients.anthropic_client(mock)
    with pytest.raises(anthropic.BadRequestError, match="at least one message"):
        claude.messages.create(model=CLAUDE, max_tokens=9, messages=[])
    reply = claude.messages.create(model="claude-haiku-4-5", max_tokens=3, messages=HELLO)
    assert (reply.stop_reason, reply.model, len(sent)) == ("max_tokens", "tiny, live", 1)
    mock.play(["Scripted."])
    assert "by a script" in repr(
        transcript([claude.messages.create(model=CLAUDE, max_tokens=9, messages=HELLO)])
    )


@tool(strict=True)
def pack(count: int) -> str:
    """Pack so many boxes."""
    return "Packed."


def test_demands_that_the_server_ignores_are_enforced():
    def calls(replies, tools, **options):
        model = Messages(clients.anthropic_client(Mock(model=stand_in(*replies)[0])), **options)
        return [(one.name, one.parsed()) for one in model(Request(["Go"], tools)).calls]

    two, packs = {"tool_calls": OSLO["tool_calls"] * 2}, [("pack", {"count": 2})]
    loose = {"tool_calls": [{"function": {"name": "pack", "arguments": '{"count": "two"}'}}]}
    assert calls([loose, '{"count": 2}'], [pack]) == packs
    assert calls([loose, '{"count": "two"}'], [pack]) == []
    assert (
        calls([OSLO, '{"count": 2}'], [weather, pack], tool_choice={"type": "tool", "name": "pack"})
        == packs
    )
    assert (
        calls(
            ["No.", '{"tool": "pack"}', '{"count": 2}'],
            [weather, pack],
            tool_choice={"type": "any"},
        )
        == packs
    )
    assert (
        len(
            calls([two], [weather], tool_choice={"type": "auto", "disable_parallel_tool_use": True})
        )
        == 1
    )
    assert calls([OSLO], [weather], tool_choice={"type": "none"}) == []


def test_structured_output_is_asked_for_by_its_schema():
    class Sky(BaseModel):
        foggy: bool

    real, sent = stand_in('{"foggy": true}')
    response = clients.openai_client(Mock(model=real)).responses.parse(
        model="gpt-6-luna", input="Sky?", text_format=Sky
    )
    assert (
        response.output_parsed.foggy
        and "foggy" in sent[0]["response_format"]["json_schema"]["schema"]["properties"]
    )


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (httpx2.Response(400, text="exceeds the available context size"), "Shorten the history"),
        (httpx2.Response(200, text="<html>"), "said 200: <html>"),
    ],
)
def test_a_failure_is_explained_and_the_simulator_stays_out(response, words):
    with pytest.raises(anthropic.BadRequestError, match=words):
        Agent(Messages(clients.anthropic_client(Mock(model=stand_in(response)[0])))).run("Hi")


def test_a_server_of_ones_own_gets_only_the_key_from_the_same_place(monkeypatch):
    monkeypatch.setenv("LABKIT_MODE", "local")
    monkeypatch.setenv("LABKIT_LOCAL_API_KEY", "made-up-key-12345678")
    with served(server := Mock(["Hi there."])) as url:
        Path(".env").write_text(f"LABKIT_LOCAL_URL={url}\nLABKIT_LOCAL_MODEL=tiny:1b\n", "utf-8")
        agent = Agent(Messages(clients.anthropic_client()))
        assert "tiny:1b, live at 127.0.0.1" in repr(agent.run("My key is made-up-key-12345678"))
    assert "made-up" not in str(server.requests) + str(
        local_model()._http.headers.get("authorization")
    )
    with pytest.raises(anthropic.BadRequestError, match="did not answer"):
        agent.run("Hi")


def test_with_no_model_it_says_what_to_run_and_checks_still_work(monkeypatch):
    monkeypatch.setenv("LABKIT_MODE", "local")
    with pytest.raises(settings.SettingError, match="labkit model small"):
        clients.anthropic_client()
    with settings.mock_only():
        assert "by the simulator" in repr(Agent(Messages(clients.anthropic_client())).run("Hi"))
    assert "is not a model" in CliRunner().invoke(app, ["model", "../huge"]).output


def test_a_platform_with_no_runtime_is_sent_to_ollama(monkeypatch):
    monkeypatch.setattr(extras, "lacking", lambda extra: ["xllamacpp"])
    monkeypatch.setattr(extras.subprocess, "call", lambda command: 1)
    assert "Ollama" in CliRunner().invoke(app, ["model"]).output


def test_damage_to_a_model_is_noticed():
    (file := file_for("small")).parent.mkdir()
    file.write_bytes(b"GGUF")
    checksum_path(file).write_text(install.checksum(file), "ascii")
    assert not is_damaged(file)
    file.write_bytes(b"GGUG")
    assert is_damaged(file)


def test_a_lessons_replies_are_recorded_replayed_and_required(monkeypatch, capsys):
    def ask(words, mock=None):
        return repr(Agent(Messages(clients.anthropic_client(mock)), [weather]).run(words))

    settings.chosen["replies"] = "replies.json"
    monkeypatch.setattr(recorded, "local_model", lambda name: stand_in(OSLO, "Foggy.")[0])
    monkeypatch.setenv(recorded.BUILDING, "record")
    first = ask("Weather?")
    monkeypatch.setenv(recorded.BUILDING, "require")
    assert ask("Weather?") == first and "by SmolLM3-3B, recorded" in first
    with pytest.raises(anthropic.BadRequestError, match="labkit build --record"):
        ask("Weather in Lima?")
    monkeypatch.delenv(recorded.BUILDING)
    assert "by the simulator" in ask("Weather in Lima?")
    assert capsys.readouterr().out.count("labkit model") == 2  # For each request of the run.
    assert "by the simulator" in ask("Weather?", Mock())
