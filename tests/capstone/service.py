"""Load the capstone's service from its files, as they are or with some text replaced."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from types import SimpleNamespace

from labkit.clients import anthropic_client
from labkit.providers import Messages
from labkit.world import Shop
from tests.course import ROOT

CLERK = object()  # As a mock's model, it stands for the service's own.


def build(folder, monkeypatch, mock, customers, edits=()):
    """A service in which the token `token-N` is customer N's."""
    name = f"service_{len(sys.modules)}"  # Each copy is imported by itself.
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "notebooks/servers/shop_service", folder / name, ignore=ignored)
    for file, old, new in edits:
        text = (folder / name / file).read_text("utf-8")
        assert text.count(old) == 1, old
        (folder / name / file).write_text(text.replace(old, new), "utf-8")
    monkeypatch.syspath_prepend(folder)
    api, hosting = import_module(f"{name}.api"), import_module(f"{name}.hosting")
    shop = Shop(folder / "shop.db")
    audit = import_module(f"{name}.records").AuditTable(shop, b"k" * 32)
    if mock.model is CLERK:
        mock.model = import_module(f"{name}.clerk").Clerk(api.store.catalogue(shop))
    desk = api.Desk(shop, Messages(anthropic_client(mock, max_retries=0)), audit, mock.clock)
    app = api.create_app(desk, {f"token-{n}": n for n in customers})
    return SimpleNamespace(shop=shop, desk=desk, app=app, mock=mock, running=hosting.running)


def as_customer(number):
    return {"Authorization": f"Bearer token-{number}"}


@contextmanager
def started(folder, port=0):
    """`labkit shop`, from an empty folder. It gives Ada's link, and ends with a kill."""
    command = [sys.executable, "-m", "labkit", "shop", str(port), "--data", "data"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            said = ""
            for line in process.stdout:
                said += line
                if "chloe@" in line:
                    break
            link = re.search(r"http://127\S+", said)
            assert link, said
            yield link[0]
        finally:
            process.kill()
