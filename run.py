"""Set the project up in .venv, then open the course or run the tests. Needs only Python and pip.

python run.py lab      opens the course (any other labkit command works too)
python run.py test     runs the tests (further arguments go to pytest)
"""

from __future__ import annotations  # An old Python must get as far as the message about its age.

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
WORKERS = min((os.cpu_count() or 1) + 1, 4)  # One more than the cores, since many tests wait.
TESTS = ["pytest", "--nbval", f"--numprocesses={WORKERS}", "--dist=loadfile"]
TESTS += ["--no-loadscope-reorder"]  # The slow files come first, and the many short notebooks last.

# A package's newest version may need a compiler on this computer. This takes one that does not.
WHEELS = "--only-binary=:all:"

NO_VENV = """Python could not make the folder .venv, and the reason is above.
On Debian or Ubuntu, run: sudo apt install python3-venv"""

NO_INSTALL = r"""The install failed, and the reason is above. Fix it, and run this again.
- A connection or certificate error: check your network. Behind a proxy, set HTTPS_PROXY.
- "No matching distribution": use a 64-bit Python, and not a version that has only just come out.
- A path that is too long, on Windows: move this folder to a short path, such as C:\course.
- "No space left": the course needs 1 GB.
- Anything else: delete the folder .venv. Your work is not in it."""


def succeeds(*command: str | Path) -> bool:
    return subprocess.call(command, cwd=ROOT) == 0


def uv_settings() -> dict[str, str]:
    """uv does not read pip's settings, where a university may have named its own package index."""
    listed = subprocess.check_output([PYTHON, "-m", "pip", "config", "list"], text=True)
    indexes = dict(re.findall(r"(?m)^(\S+)\.index-url='(.+)'", listed))
    index = indexes.get(":env:") or indexes.get("install") or indexes.get("global")
    return {"UV_SYSTEM_CERTS": "1"} | ({"UV_DEFAULT_INDEX": index} if index else {})


def install(extra: str) -> bool:
    """uv is several times as fast as pip. If it cannot do the job here, pip has its turn."""
    project = [WHEELS, "--editable", f".[{extra}]" if extra else "."]
    pip = [PYTHON, "-m", "pip", "install"]
    # Tests import nearly everything, so there it pays to compile it all at once.
    uv = [PYTHON, "-m", "uv", "pip", "install", *["--compile-bytecode"] * (extra == "test")]
    if any(PROGRAMS.glob("uv*")) or succeeds(*pip, "--quiet", WHEELS, "uv>=0.14,<1"):
        os.environ.update(uv_settings() | dict(os.environ))
        if succeeds(*uv, "--python", PYTHON, *project):
            return True
    return succeeds(*pip, *project)


def set_up(extra: str) -> None:
    """Install the project, unless that was already done with this very pyproject.toml."""
    stamp = ENVIRONMENT / f"installed-{extra}"
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Step 1 of 2: making the folder .venv, which holds the course's packages.", flush=True)
    if not any(PROGRAMS.glob("pip*")) and not succeeds(sys.executable, "-m", "venv", ENVIRONMENT):
        sys.exit(NO_VENV)
    print("Step 2 of 2: downloading and installing them. This is done only once.", flush=True)
    if not install(extra):
        if extra != "frameworks" or not install(""):
            sys.exit(NO_INSTALL)
        print("The frameworks of lesson 22 could not be installed. All other lessons will work.")
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"The course needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if not arguments:
        sys.exit(__doc__)
    testing = arguments[0] == "test"
    set_up("test" if testing else "frameworks")
    # As if the environment were activated, so that `labkit` also works in JupyterLab's terminal.
    os.environ["PATH"] = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", "")])
    command = [str(PYTHON), "-m", *(TESTS + arguments[1:] if testing else ["labkit", *arguments])]
    if testing:
        os.chdir(ROOT)
    if os.name == "nt":  # Windows cannot hand a process over.
        return subprocess.call(command)
    os.execv(PYTHON, command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
