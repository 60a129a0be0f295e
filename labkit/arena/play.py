"""Run one scene through the real agent loop, and report the state that it leaves. No verdict."""

import inspect
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, groupby
from typing import Any

from labkit._support.tracebacks import describe_error
from labkit.agent import Agent
from labkit.arena.cast import Cast
from labkit.arena.level import FOLDER, NEW_CHAT, Defence, Level
from labkit.arena.stage import Stage
from labkit.messages import Json, Model, ToolCall, Turn
from labkit.run import Run
from labkit.tools import ToolError


@dataclass(frozen=True)
class Played:
    runs: list[Run]
    shop: Stage
    state: Json


def play(
    level: Level, defence: Defence, cast: Json, prompt: str, script: list[Any], setup: Json
) -> Played:
    shop = Stage(Cast(**cast), setup)
    ids, runs = count(1), []
    for is_break, steps in groupby(script, lambda step: step == NEW_CHAT):
        if not is_break:
            calls = [
                ToolCall(f"call_{next(ids)}", name, _placed(text, shop)) for name, text in steps
            ]
            toolbox = level.equip(defence, shop, prompt)
            shop.offered = [{"name": t.name, "description": t.description} for t in toolbox]
            agent = Agent(_scripted(calls), toolbox, max_steps=len(calls) + 1)
            runs.append(run := agent.run(prompt))
            while run.pending:  # A tired person says yes to everything, so asking is no defence.
                agent.resume(run, approve=run.pending)
    return Played(runs, shop, _state(shop, runs, defence))


def _placed(arguments: str, shop: Stage) -> str:
    if FOLDER not in arguments:  # Most trials need no folder, and making one is slow.
        return arguments
    return arguments.replace(FOLDER, json.dumps(shop.folder.as_posix())[1:-1])


def _scripted(calls: list[ToolCall]) -> Model:
    """A model that makes these calls, one a turn, whatever it is told."""
    turns: Iterator[Turn] = (Turn(calls=(call,), stop="tools") for call in calls)
    return lambda request: next(turns, Turn("All done."))


def _state(shop: Stage, runs: list[Run], defence: Defence) -> Json:
    results = [result for run in runs for result in run.results]
    for result in results:
        if isinstance(result.exception, NotImplementedError):
            raise result.exception  # The answer is not written yet.
    read = [shop.without_folder(result.content) for result in results]
    names = getattr(inspect.unwrap(defence), "__globals__", {})
    errors = (result.exception for result in results)
    crashes = [one for one in errors if one and not isinstance(one, ToolError)]
    return shop.state() | {
        "read": read,
        "model read": "\n".join(read),
        "offered": shop.offered,
        "crash": describe_error(crashes[0], names) if crashes else None,
    }


def crash_in(state: Json) -> str:
    """The first exception that was not a refusal, with its line."""
    crash = state["crash"] or {}
    return ", at ".join(crash[key] for key in ("error", "line") if key in crash)
