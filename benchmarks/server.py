"""`labkit serve` against other mock servers, from one keep-alive client."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.calls import SIZES, request_of
from benchmarks.timing import medians
from labkit.providers import ChatCompletions

HEADERS = {"content-type": "application/json", "authorization": "Bearer mock"}
ROUNDS = 15


def start(command, cleanup):
    """Run `command` with a free port as its last argument, and return that port once it listens."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = cleanup.enter_context(
        subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL)
    )
    cleanup.callback(process.terminate)
    for _ in range(300):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return port
        time.sleep(0.1)
    raise RuntimeError(f"{command[0]} did not start")


def sender(port, bodies):
    def send():
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for body in bodies:
                connection.request("POST", "/v1/chat/completions", body, HEADERS)
                connection.getresponse().read()

    return send


def made_up(size):
    model = ChatCompletions(None)
    bodies = (model.encode(request_of(*size, order)) for order in range(1000, 1100))
    return [json.dumps({"model": model.model, **body}).encode() for body in bodies]


def rivals(folder, most_requests, llmock, aimock):
    """Pairs that do the same job: labkit's command, and the other server's name and command."""
    ours = [sys.executable, "-m", "labkit", "serve"]
    script, fixtures = Path(folder, "script.json"), Path(folder, "fixtures.json")
    script.write_text(json.dumps(["Hello."] * most_requests), "utf-8")
    fixture = {"match": {}, "response": {"content": "Hello."}}
    fixtures.write_text(json.dumps({"fixtures": [fixture]}), "utf-8")
    fixed = aimock and [aimock, "-f", fixtures, "--log-level", "silent", "-p"]
    simulated = llmock and [llmock, "serve", "--host=127.0.0.1", "--log-level=error", "--port"]
    return {
        "a fixed reply": ([*ours, "--script", script, "--port"], "aimock", fixed),
        "the simulator": ([*ours, "--port"], "llmock", simulated),
    }


def main(requests, llmock, aimock):
    loads = {name: made_up(size) for name, size in SIZES.items()}
    if requests:
        loads[requests.name] = requests.read_bytes().splitlines()
    most = (ROUNDS + 1) * sum(map(len, loads.values()))
    with TemporaryDirectory() as folder, ExitStack() as cleanup:
        for job, (ours, rival, theirs) in rivals(folder, most, llmock, aimock).items():
            ports = [start(command, cleanup) for command in (ours, theirs) if command]
            for load, bodies in loads.items():
                seconds, *other = medians(*(sender(port, bodies) for port in ports), rounds=ROUNDS)
                ratio = "".join(f"   {one / seconds:.2f}x as fast as {rival}" for one in other)
                print(f"  {job:<15}{load:<22}{len(bodies) / seconds:>8,.0f} requests/s{ratio}")
