"""The process that holds a model. It listens on loopback, behind a secret, until nobody uses it."""

import os
import secrets
import sys
import time
from pathlib import Path

import psutil

from labkit._support.files import Stored
from labkit.local.catalog import is_damaged

CONTEXT = 8192  # Tokens. Each costs memory, whether it is used or not.
GRACE_SECONDS = 20  # So that restarting a kernel does not mean loading the model again.
IDLE_SECONDS = 30 * 60


class Address(Stored):
    url: str
    secret: str
    pid: int
    started: float

    @property
    def is_alive(self) -> bool:
        """If it is not, its port may be another program's by now."""
        try:
            process = psutil.Process(self.pid)
            return (
                process.create_time() == self.started and process.status() != psutil.STATUS_ZOMBIE
            )
        except psutil.Error:
            return False


def is_in_use(folder: Path) -> bool:
    """Each user touches a file that is named after its process, at every request."""
    for path in folder.glob("*.user"):
        idle = time.time() - path.stat().st_mtime
        if idle < (IDLE_SECONDS if psutil.pid_exists(int(path.stem)) else GRACE_SECONDS):
            return True
        path.unlink()
    return False


def main() -> None:
    import xllamacpp

    file, folder = map(Path, sys.argv[1:])
    if is_damaged(file):
        sys.exit("The file is damaged.")
    options, secret = xllamacpp.CommonParams(), secrets.token_hex(24)
    options.model.path, options.model_alias = str(file), {file.stem}
    options.hostnames, options.port, options.api_keys = ["127.0.0.1"], 0, [secret]
    options.ui = options.endpoint_slots = False
    options.n_ctx, options.n_parallel, options.use_jinja = CONTEXT, 1, True
    options.cache_ram_mib = 512  # For other notebooks' prompts. The default is 8 GB.
    options.verbosity = 1
    usable = (
        psutil.Process().cpu_affinity() if sys.platform == "linux" else range(os.cpu_count() or 1)
    )
    cores = max(psutil.cpu_count(logical=False) or 1, min(2, len(usable)))
    options.cpuparams.n_threads = options.cpuparams_batch.n_threads = min(cores, len(usable))
    server, me = xllamacpp.Server(options), psutil.Process()
    address = Address(
        url=server.listening_address, secret=secret, pid=me.pid, started=me.create_time()
    )
    address.save(folder / "address.json")
    for path in folder.glob("*.user"):  # Loading may have taken a while.
        path.touch()
    while is_in_use(folder):
        time.sleep(2)
    (folder / "address.json").unlink(missing_ok=True)
    me.kill()  # On Windows, even `os._exit` unloads llama.cpp, which can wait for ever on its threads.
