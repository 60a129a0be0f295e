"""The process in which a notebook runs when there is no kernel. It speaks one JSON line at a time.

{"hello": true}                          ->  {"pid": ...}
{"read": cells, "starter", "files"}      ->  {"steps": [...], "errors": {...}, "shapes": {...}}
{"run": step}                            ->  {}, or {"error": ..., "too_early": ...}
{"observe": name, "inputs", "time_scale"} -> the observation

A reply starts with its request's "tag". Code that hangs or ends the process is the runner's job.
"""

import ast
import asyncio
import codeop
import gc
import inspect
import json
import os
import random
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import psutil

import labkit
from labkit._support.files import write_whole
from labkit._support.text import clip
from labkit.checking.exercise import lessons
from labkit.checking.lesson import Lesson
from labkit.checking.observe import observe
from labkit.checking.saved.magics import Shell, nothing
from labkit.checking.saved.steps import Step, file_name, plan, shape
from labkit.messages import Json
from labkit.settings import mock_only

_QUICKER = {"jsonschema": "labkit._support.json_schema"}  # The same import, by a shorter way.


class _Notebook:
    def __init__(self, lesson: Lesson) -> None:
        self.exercises = {exercise.name: exercise for exercise in lesson.exercises}
        self.steps: list[Step] = []
        self.compile = codeop.Compile()  # It remembers `from __future__` lines.
        self.compile.flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.loop = asyncio.Runner()
        sys.modules["__main__"] = ModuleType("__main__")
        self.names = vars(sys.modules["__main__"])
        self.names.update(get_ipython=lambda: Shell(self.names), display=nothing)

    def answer(self, request: Json) -> Json:
        if "read" in request:
            return self.read(request["read"], request["starter"], request["files"])
        if "run" in request:
            return self.run(self.steps[request["run"]])
        if "observe" in request:
            return self.observe(request["observe"], request["inputs"], request["time_scale"])
        return {"pid": os.getpid()}  # On Windows, the process that was started is only a launcher.

    def read(self, cells: list[str], starter: list[str], files: dict[str, str]) -> Json:
        try:
            for name, text in files.items():
                write_whole(Path(name), text)
        except OSError as error:
            return {"error": str(error)}
        self.steps, errors = plan(cells, self.exercises, starter)
        steps = [
            [one.cell, one.node.lineno, one.is_import, one.binds, one.changes] for one in self.steps
        ]
        last = {name: step for step in self.steps for name in step.binds}
        shapes = {name: shape(last[name].node) for name in self.exercises if name in last}
        return {"steps": steps, "errors": errors, "shapes": shapes}

    def run(self, step: Step) -> Json:
        try:
            sys.path_importer_cache.pop(str(Path.cwd()), None)  # A step may have written a module.
            module: Any = ast.Module([step.node], type_ignores=[])
            code = self.compile(module, file_name(step.cell), "exec")
            if inspect.iscoroutine(started := eval(code, self.names)):
                self.loop.run(started)
        except BaseException as error:
            text = clip(f"{type(error).__name__}: {error}", 300)
            return {
                "error": text,
                "too_early": isinstance(error, NameError),
                "exhausted": _is_exhausted(),
            }
        return {}

    def observe(self, name: str, inputs: Json, time_scale: float) -> Json:
        threads = threading.active_count()
        seen = observe(self.exercises[name], self.names, inputs, time_scale)
        runs_on = seen.get("status") == "stopped" and threading.active_count() > threads
        return seen | {"exhausted": runs_on or ("error" in seen and _is_exhausted())}


def _is_exhausted() -> bool:
    """Whether failed code left too little memory, or too few files, for the other answers."""
    try:
        bytes(100_000_000)  # Only reserved, so it takes no time.
        for end in os.pipe():
            os.close(end)
    except (MemoryError, OSError):
        return True
    return False


def prepare(name: str, course: str) -> Lesson:
    """Find a lesson and load what it needs, so that none of this is on the learner's time."""
    lesson = next(one for one in lessons(Path(course) if course else None) if one.name == name)
    for module in lesson.imports:
        import_module(_QUICKER.get(module, module))
    return lesson


def serve(lesson: Lesson, requests: IO[bytes], replies: IO[bytes]) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):  # To the notebook, input is empty and output goes nowhere.
        os.dup2(nowhere, descriptor)
    for name in ("check", "hint", "progress", "setup"):  # Checking is the runner's job.
        setattr(labkit, name, nothing)
    if arena := sys.modules.get("labkit.arena"):  # Its scoreboard would play every scene again.
        vars(arena)["scoreboard"] = nothing
    sys.path.append(str(Path.cwd()))
    random.seed(0)  # So that a second run gives the same marks.
    notebook, me = _Notebook(lesson), os.getpid()
    with mock_only():
        for line in requests:
            request = json.loads(line)
            reply = notebook.answer(request)
            if os.getpid() != me:  # The notebook forked, and this is the copy.
                os._exit(0)
            replies.write(f"\n{request['tag']}{json.dumps(reply)}\n".encode())
            replies.flush()


def _end_with(runner: psutil.Process) -> None:
    while runner.is_running():
        time.sleep(1)
    os._exit(1)


def main() -> None:
    name, course, runner = sys.argv[1:]
    # A worker in an endless loop would not notice that its runner had been killed.
    threading.Thread(target=_end_with, args=[psutil.Process(int(runner))], daemon=True).start()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    gc.disable()  # Imports make much that lasts and little garbage, so collecting is wasted time.
    lesson = prepare(name, course)
    gc.freeze()
    gc.enable()
    serve(lesson, requests, replies)


if __name__ == "__main__":
    main()
