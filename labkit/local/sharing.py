"""Reach the one running copy of a model, and start it if there is none."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

import httpx2
import psutil
from filelock import FileLock

from labkit._support.files import digest
from labkit.local.catalog import models_folder
from labkit.local.runtime import Address
from labkit.settings import SettingError

_START = "from labkit.local.runtime import main; main()"


class SharedRuntime(httpx2.BaseTransport):
    def __init__(self, file: Path) -> None:
        self._file, self._http = file, httpx2.HTTPTransport()
        version = digest(str(file), str(file.stat().st_mtime_ns))[:16]
        self.folder = models_folder() / "running" / version

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        with suppress(httpx2.NetworkError, httpx2.RemoteProtocolError):  # It may just have ended.
            return self._send(request)
        return self._send(request)

    def address(self) -> Address:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # The secret is in it.
        (self.folder / f"{os.getpid()}.user").touch()
        with FileLock(self.folder / "start.lock"):
            return self._running() or self._start()

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        address = self.address()
        request.url = httpx2.URL(address.url).copy_with(path=request.url.path)
        request.headers["authorization"] = f"Bearer {address.secret}"
        return self._http.handle_request(request)

    def _running(self) -> Address | None:
        with suppress(FileNotFoundError):
            if (found := Address.load(self.folder / "address.json")).is_alive:
                return found
        return None

    def _start(self) -> Address:
        if (free := psutil.virtual_memory().available) < (size := self._file.stat().st_size):
            raise SettingError(
                f"{self._file.stem} needs over {size / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
                "are free. Close other programs, or run: labkit model small"
            )
        # We are about to read this again and again, and Windows cannot replace an open file.
        (self.folder / "address.json").unlink(missing_ok=True)
        command = [sys.executable, "-P", "-c", _START, str(self._file), str(self.folder)]
        with (log := self.folder / "log.txt").open("wb") as output:
            # It must outlive this kernel, and not feel its Stop button.
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                start_new_session=True,
                creationflags=0x08000200 if os.name == "nt" else 0,  # No window, and a new group.
            )
        while not (found := self._running()):
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
                said = " ".join(log.read_text("utf-8", "replace").strip().splitlines()[-1:])
                raise SettingError(
                    f"{self._file} could not be loaded. {said} To fix it, run `labkit model` with its "
                    f"name. The whole log is {log}."
                )
        Thread(target=process.wait, daemon=True).start()
        return found
