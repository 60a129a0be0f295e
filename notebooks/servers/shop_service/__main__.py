"""Start the service: `labkit shop`, or in the notebooks folder, `python -m servers.shop_service`."""

import hmac
import logging
import os
import secrets
import socket
import sqlite3
import sys
from pathlib import Path
from typing import Annotated

import typer
import uvicorn
from platformdirs import user_data_path

from labkit import settings
from labkit.clients import anthropic_client
from labkit.mock import Mock
from labkit.providers import Messages
from labkit.world import Shop

from . import store
from .api import create_app
from .clerk import Clerk
from .desk import Desk
from .records import AuditTable

DATA = user_data_path("tool-use-lab", appauthor=False) / "shop"
WHO_ANSWERS = {
    "mock": "a few rules answer. For a real model, run `labkit model` and set LABKIT_MODE=local",
    "local": "the model on this computer answers",
}


def main(
    port: Annotated[int, typer.Argument(min=0, max=65535, help="0 picks a free one.")] = 8000,
    data: Annotated[Path, typer.Option(help="The folder for the shop's database.")] = DATA,
) -> None:
    """Serve the pretend shop and its chat page on 127.0.0.1."""
    logging.basicConfig(level=logging.INFO)
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        key, shop = lasting_key(data / "key"), Shop(data / "shop.db")
        mode, clerk = settings.mode(), Clerk(store.catalogue(shop))
        mock = Mock(model=clerk, max_requests=None, keep_log=False) if mode == "mock" else None
        model = Messages(anthropic_client(mock, timeout=30, max_retries=1))
    except (OSError, sqlite3.Error) as error:
        sys.exit(f"Cannot keep the shop in {data}: {error}. Choose another folder with --data.")
    except settings.SettingError as error:
        sys.exit(str(error))
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        sys.exit(f"Port {port} is in use. Is the shop running already? Or try: labkit shop 0")

    print(f"Mode: {mode}, so {WHO_ANSWERS.get(mode, 'a provider answers')}.")
    print(f"The shop is kept in {data}. Delete that folder to start again.")
    print("Open a customer's link in your browser. Ctrl+C stops the service.")
    tokens = {}
    for customer in shop.sql("SELECT id, email FROM customers"):
        token = hmac.new(key, f"customer {customer['id']}".encode(), "sha256").hexdigest()[:32]
        tokens[token] = customer["id"]
        link = f"http://127.0.0.1:{listener.getsockname()[1]}/#token={token}"
        print(f"  {customer['email']:<18} {link}", flush=True)
    desk = Desk(shop, model, AuditTable(shop, hmac.digest(key, b"audit", "sha256")))
    uvicorn.Server(uvicorn.Config(create_app(desk, tokens), log_level="warning")).run([listener])


def lasting_key(path: Path) -> bytes:
    """Tokens are made from it, so a customer's link still works after a restart."""
    if not (path.exists() and path.stat().st_size):
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_bytes(32))
    return path.read_bytes()


if __name__ == "__main__":
    typer.run(main)
