"""A lesson's replies from a real model. They are an ordinary recording, of our talk with its server."""

import os
from pathlib import Path

import httpx2

from labkit import settings
from labkit.local.catalog import OFFERS, offer_named
from labkit.local.chat import ChatModel
from labkit.local.choose import local_model
from labkit.mock.conversation import Prompt, Reply
from labkit.mock.recording import Recorder, Replayer
from labkit.mock.recording.file import keep_exchanges
from labkit.mock.recording.recorder import describe
from labkit.mock.recording.takes import question
from labkit.mock.rules.refusal import Refusal
from labkit.mock.simulator import simulate
from labkit.settings import SettingError

BUILDING = "LABKIT_BUILD"  # `labkit build` sets it to "record", or to "require".


def recorded_model(size: str = "large") -> "RecordedModel":
    """What this model replied when the lesson was built. It is the same in every mode."""
    if not (replies := settings.chosen.get("replies")):
        raise SettingError('There is no recording. Start with labkit.setup(replies="FILE.json").')
    return RecordedModel(Path(replies), size)


def drop_unused(path: Path) -> None:
    """After a run that recorded, forget the replies that it did not ask for."""
    used = _list_of_used(path)
    asked = set(used.read_text("ascii").split()) if used.exists() else set()
    if path.exists():
        keep_exchanges(path, lambda exchange: question(exchange).hex() in asked)
    used.unlink(missing_ok=True)


def _list_of_used(path: Path) -> Path:
    return path.with_name(f".{path.name}.used")


class _NotRecorded(Exception):
    pass


class _Replies(httpx2.BaseTransport):
    def __init__(self, path: Path, size: str) -> None:
        self._path, self._size = path, size

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        is_known = self._path.exists() and Replayer(self._path).knows(request)
        if os.environ.get(BUILDING) == "record":
            with _list_of_used(self._path).open("a", encoding="ascii") as used:
                print(question(describe(request)).hex(), file=used)
            if not is_known:
                Recorder(local_model(self._size).transport, self._path).handle_request(request)
        elif not is_known:
            raise _NotRecorded
        return Replayer(self._path).handle_request(request)


class RecordedModel:
    """A prompt that was not recorded goes to the model itself in local mode, or to the simulator."""

    def __init__(self, path: Path, size: str) -> None:
        if not (offer := offer_named(size)):
            raise ValueError(f"Replies are recorded from {' or '.join(OFFERS)}, not {size!r}.")
        self._path, self._size = path, size
        self._model = ChatModel(_Replies(path, size), offer.name, f"{offer.name}, recorded")

    def __call__(self, prompt: Prompt) -> Reply:
        try:
            return self._model(prompt)
        except _NotRecorded:
            if os.environ.get(BUILDING):
                reason = f"{self._path.name} lacks this request. Run: labkit build --record"
                raise Refusal("model-failed", reason=reason) from None
        if settings.mode() == "local":
            return local_model(self._size)(prompt)
        _say_who_answers()
        return simulate(prompt)


_told_in_cell: list[int] = []


def _say_who_answers() -> None:
    """Once in each cell, since an eval asks many questions."""
    from IPython.core.getipython import get_ipython
    from IPython.display import display

    from labkit._support.html import Note

    if (shell := get_ipython()) and _told_in_cell == [shell.execution_count]:
        return
    _told_in_cell[:] = [shell.execution_count] if shell else []
    how = (
        'For a real answer, run "labkit model" in a terminal, and start with labkit.setup("local").'
    )
    display(
        Note("No reply was recorded for this prompt, so the simulator answers.", how, "program")
    )
