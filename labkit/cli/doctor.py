"""Look for what would stop the course from running, and say how to fix it. Nothing is sent."""

import re
import shutil
import sys
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from labkit import models, settings
from labkit.checking.course import START_PAGE, shipped

REINSTALL = "In the project's folder, run: python -m pip install ."


@dataclass(frozen=True)
class Diagnosis:
    topic: str
    text: str
    advice: str = ""  # Empty when all is well.


def examine() -> Iterator[Diagnosis]:
    for examination in (packages, course, kernel, mock, keys, model_ids, sandbox):
        try:
            yield examination()
        except Exception as error:  # A broken install is exactly what this command is for.
            topic = examination.__name__.replace("_", " ")
            yield Diagnosis(topic, f"{type(error).__name__}: {error}", REINSTALL)


def packages() -> Diagnosis:
    from packaging.requirements import Requirement

    wrong = []
    for need in map(Requirement, metadata.requires("tool-use-lab") or []):
        if need.marker and not need.marker.evaluate({"extra": ""}):
            continue
        found = next((one.version for one in metadata.distributions(name=need.name)), None)
        if not found or not need.specifier.contains(found, prereleases=True):
            wrong.append(f"{need.name} is {found or 'missing'}, and must be {need.specifier}")
    if wrong:
        return Diagnosis("packages", "; ".join(wrong), REINSTALL)
    sdks = ", ".join(f"{name} {metadata.version(name)}" for name in ("anthropic", "openai", "mcp"))
    return Diagnosis("packages", f"Python {sys.version.split()[0]}, {sdks}")


def course() -> Diagnosis:
    if not (shipped() / START_PAGE).exists():
        return Diagnosis("course", "The lessons are missing from the install.", REINSTALL)
    return Diagnosis("course", f"{len(list(shipped().glob('notebooks/*.ipynb')))} lessons")


def kernel() -> Diagnosis:
    from jupyter_client.kernelspec import get_kernel_spec

    program = get_kernel_spec("python3").argv[0]
    ours = re.fullmatch(r"python[\d.]*", program)  # Jupyter reads a bare name as its own Python.
    if ours or Path(shutil.which(program) or program).parent == Path(sys.executable).parent:
        return Diagnosis("kernel", "Notebooks run on this Python.")
    advice = f'Run: "{sys.executable}" -m ipykernel install --sys-prefix'
    return Diagnosis("kernel", f"Notebooks run on {program}, which may not have labkit.", advice)


def mock() -> Diagnosis:
    from labkit.clients import anthropic_client, openai_client
    from labkit.messages import Request
    from labkit.mock import Mock
    from labkit.providers import Messages, Responses

    for model in (Messages(anthropic_client(Mock(["ok"]))), Responses(openai_client(Mock(["ok"])))):
        if model(Request(["Hello"])).text != "ok":
            return Diagnosis("mock", "An SDK misread the mock's reply.", REINSTALL)
    return Diagnosis("mock", "The SDKs get replies from the mock.")


def keys() -> Diagnosis:
    from labkit.clients.access import PROVIDERS, access, configured, destinations

    try:
        mode, where = settings.mode(), ""
        found = [f"{name}_API_KEY" for name in PROVIDERS if settings.get(f"{name}_API_KEY")]
        if mode in ("live", "record"):
            if not configured():
                access("ANTHROPIC")  # Its error says where to put a key.
            where = f" {destinations()}"
        elif mode == "local":
            from labkit.local import local_model

            where = f" Replies come from {local_model().author}."
    except settings.SettingError as error:
        return Diagnosis("keys", "A setting is missing or wrong.", str(error))
    file = settings.env_file() or "none in this course folder"
    return Diagnosis(
        "keys",
        f"Mode: {mode}. Keys found: {', '.join(found) or 'none'}. Settings file: {file}.{where}",
    )


def model_ids() -> Diagnosis:
    from anthropic.types import Model
    from openai.types import ChatModel

    def listed(kind: object) -> set[object]:
        return {kind} if isinstance(kind, str) else set().union(*map(listed, typing.get_args(kind)))

    ours = (models.CLAUDE, models.GPT, models.GPT_CHAT)
    if gone := [name for name in ours if name not in listed(Model) | listed(ChatModel)]:
        advice = "For live mode, set LABKIT_ANTHROPIC_MODEL or LABKIT_OPENAI_MODEL to a current id."
        return Diagnosis("model ids", f"The SDKs no longer list {', '.join(gone)}.", advice)
    return Diagnosis("model ids", f"The SDKs list {', '.join(ours)}.")


def sandbox() -> Diagnosis:
    from labkit.checking.exercise import lessons
    from labkit.checking.saved.process import GraderError, Worker
    from labkit.classroom.sandbox import launcher

    if reason := launcher.why_unavailable():  # A learner has no need of it, so it is no fault.
        return Diagnosis("sandbox", f"None here: {reason}. Only `labkit grade` needs one.")
    lesson = min(lessons(), key=lambda one: len(one.imports))
    try:
        with launcher.sandbox([lesson]) as launch:
            Worker(launch(lesson)).close()
    except GraderError as error:
        advice = "Only `labkit grade` needs it. Grade on another Linux machine or container."
        return Diagnosis("sandbox", f"It does not start: {error}", advice)
    return Diagnosis("sandbox", f"Submissions are graded under {launcher.ISOLATED}.")
