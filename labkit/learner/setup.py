"""The first cell of every notebook."""

import traceback
from pathlib import Path
from typing import Any

from labkit import settings
from labkit._support.html import Note


def setup(mode: str | None = None, *, replies: str = "") -> None:
    """Prepare this kernel and say who will answer. `mode` overrides the LABKIT_MODE setting.

    `replies` names the file in which a real model's replies to this lesson are recorded.
    """
    from IPython.core.getipython import get_ipython
    from IPython.display import display

    settings.chosen["LABKIT_MODE"] = mode or ""
    settings.chosen["replies"] = replies and str(Path(replies).resolve())
    if shell := get_ipython():
        shell.set_custom_exc((BaseExceptionGroup,), _report_group)
    display(_banner())


def _banner() -> Note:
    mode = settings.mode()
    if mode == "mock" and (replies := settings.chosen["replies"]) and Path(replies).exists():
        from labkit.mock.recording import Replayer

        models = " and ".join(Replayer(replies).models)
        said = f"Whichever model a request names, its reply is from a script, or was recorded from {models}."
        return Note("Mock mode.", f"{said} Token counts are estimated.", "program")
    if mode == "mock":
        return Note(
            "Mock mode.",
            "Replies are scripted or simulated, and token counts estimated.",
            "program",
        )
    if mode == "local":
        from labkit.local import local_model

        said = f"Replies come from {local_model().author}, whichever model a request names."
        return Note("Local mode.", f"{said} Scripted cells and checks do not use it.", "program")
    if mode == "replay":
        from labkit.clients.route import replayer

        recording = replayer()
        source = f"{', '.join(recording.models)}, as recorded on {recording.date}"
        return Note("Replay mode.", f"Nothing is sent. Replies are from {source}.", "program")
    from labkit.clients.access import destinations
    from labkit.clients.spending import caps

    limits = "{requests:,} requests or {tokens:,} tokens".format(**caps())
    return Note(
        "Live mode." if mode == "live" else "Live mode, recording.",
        f"{destinations()} That may cost money. This kernel stops at {limits}. Scripted cells "
        "and checks still use the mock.",
    )


def _report_group(shell: Any, kind: type, group: BaseException, *_: Any, **__: Any) -> None:
    # Any exception that leaves `async with mcp.Client(...)` is wrapped in a group. IPython prints
    # a group without reporting an error, so a test runner would take the cell for a success.
    shell._showtraceback(kind, group, traceback.format_exception(group))
