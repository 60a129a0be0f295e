"""A real `labkit lab`, in a real Chromium."""

import re
import shutil
import socket
import subprocess
import sys
from os import environ

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Chromium is not Python, so the guard in tests/offline cannot see it.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@pytest.fixture(scope="module")
def browser(request):
    if not CHROMIUM:
        give_up = pytest.fail if request.config.getoption("--require-browser") else pytest.skip
        give_up("These tests drive JupyterLab in a browser, and there is no chromium on the PATH.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The URL that `labkit lab` prints. The user's own config tries to turn the token off."""
    home = tmp_path_factory.mktemp("home")
    config = "c.IdentityProvider.token = ''\nc.ServerApp.token = ''\n"
    (home / "jupyter_server_config.py").write_text(config, "utf-8")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "labkit", "lab", "--no-browser", f"--port={port}"]
    env = environ | {"JUPYTER_CONFIG_DIR": str(home), "JUPYTER_RUNTIME_DIR": str(home)}
    log = home / "log.txt"
    with log.open("wb") as output:
        server = subprocess.Popen(command, cwd=home, env=env, stdout=output, stderr=output)
    try:
        for _ in range(600):
            if found := re.search(r"http://127\S+token=\w+", log.read_text("utf-8")):
                break
            with pytest.raises(subprocess.TimeoutExpired):  # It must not have ended.
                server.wait(0.2)
        assert found, log.read_text("utf-8")
        yield found[0]
    finally:
        server.terminate()
        server.wait()


class Notebook:
    def __init__(self, page):
        self.page = page

    def cell(self, text):
        """The code cell whose source contains `text`."""
        source = self.page.locator(".jp-InputArea", has_text=text)
        return self.page.locator(".jp-CodeCell").filter(has=source).first

    def run(self, text, source=None):
        """Run one cell, after replacing its source if one is given, and return its output."""
        self.cell(text).locator(".cm-content").click()
        if source:
            self.page.keyboard.press("ControlOrMeta+a")
            self.page.keyboard.insert_text(source)
        self.page.keyboard.press("ControlOrMeta+Enter")
        return self.cell(text).locator(".jp-OutputArea")

    def run_all(self):
        self.command("Run", "runmenu:run-all")
        self.wait()

    def command(self, menu, name):
        self.page.get_by_role("menuitem", name=menu, exact=True).click()
        self.page.locator(f".lm-Menu [data-command='{name}']").click()

    def save(self):
        with self.page.expect_response(lambda r: r.request.method == "PUT" and ".ipynb" in r.url):
            self.page.keyboard.press("ControlOrMeta+s")

    def wait(self):
        expect(self.page.locator(".jp-InputPrompt", has_text="[*]")).to_have_count(0)
        expect(
            self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        ).to_have_count(0)


@pytest.fixture
def open_notebook(browser, lab, request):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(60_000)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    base, token = lab.split("/lab")[0], lab.split("token=")[1]
    settings = f"{base}/lab/api/settings/@jupyterlab/notebook-extension:tracker?token={token}"
    # Draw every cell, not only those in view, so that a test can find them.
    assert page.request.put(settings, data={"raw": '{"windowingMode": "none"}'}).ok

    def open_it(path=None):
        workspace = f"{base}/lab/workspaces/{request.node.name}/tree/{path}?reset&token={token}"
        page.goto(workspace if path else lab)
        expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()
        return Notebook(page)

    yield open_it
    page.close()
    assert [url for url in requested if url.startswith("http") and not url.startswith(base)] == []
