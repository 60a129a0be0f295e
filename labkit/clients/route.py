"""Decide where a client's requests go, and with what key."""

from pathlib import Path
from typing import Any

import httpx2

from labkit import settings
from labkit.clients.access import PROVIDERS, access
from labkit.clients.live import Live
from labkit.clients.threaded import Threaded
from labkit.mock import Mock
from labkit.mock.recording import Recorder, Replayer
from labkit.mock.runaway import PerConversation
from labkit.settings import SettingError


def route(
    provider: str, mock: Mock | None, options: dict[str, Any]
) -> tuple[httpx2.BaseTransport, dict[str, Any]]:
    """The transport for a new client, and `options` with the SDK's `api_key` and `base_url`."""
    if mock is not None and not isinstance(mock, Mock):
        raise TypeError("Wrap the script in a Mock, as in anthropic_client(Mock([...])).")
    url_setting, usual_url = PROVIDERS[provider]
    offline = {"api_key": "mock", "base_url": usual_url}
    mode = "mock" if mock is not None else settings.mode()
    if mode in ("mock", "local"):
        mock = mock or course_mock(max_requests=PerConversation(300), keep_log=False)
        return mock.transport, offline | options
    if mode == "replay":
        return replayer(), offline | {"base_url": settings.get(url_setting, usual_url)} | options
    found = access(provider, str(options.get("base_url") or ""), options.get("api_key") or "")
    live = Live(found, model=settings.get(f"LABKIT_{provider}_MODEL"))
    transport = Recorder(live, recording_path()) if mode == "record" else live
    return transport, options | {"api_key": found.key, "base_url": found.url}


def course_mock(**options: Any) -> Mock:
    """A mock behind which stands the local model in local mode, or else the lesson's recording."""
    if settings.mode() == "local":
        from labkit.local import local_model

        return Mock(model=local_model(), **options)
    if settings.chosen.get("replies") and not settings.is_mock_only():
        from labkit.local import recorded_model

        return Mock(model=recorded_model(), **options)
    return Mock(**options)


def recording_path() -> Path:
    """Relative to the `.env` file, so that notebooks in different folders share one recording."""
    folder = env.parent if (env := settings.env_file()) else Path()
    return folder / settings.get("LABKIT_RECORDING", "recording.json")


def replayer() -> Replayer:
    if not (path := recording_path()).is_file():
        raise SettingError(
            f"Replay mode needs a recording, and {path} is none. Set LABKIT_RECORDING."
        )
    return Replayer(path)


def sync_http(transport: httpx2.BaseTransport) -> httpx2.Client:
    return httpx2.Client(transport=transport)


def async_http(transport: httpx2.BaseTransport) -> httpx2.AsyncClient:
    if isinstance(transport, httpx2.AsyncBaseTransport):
        return httpx2.AsyncClient(transport=transport)
    return httpx2.AsyncClient(transport=Threaded(transport))
