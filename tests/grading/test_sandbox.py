"""What a worker cannot do. Every target is a file, listener or process that the test made."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from labkit.checking.course import shipped
from labkit.checking.exercise import lessons
from labkit.checking.saved.process import GraderError
from labkit.checking.saved.runner import LoadedNotebook
from labkit.classroom.sandbox import paths
from labkit.classroom.sandbox.launcher import sandbox
from tests.grading.helpers import needs_sandbox, write

pytestmark = needs_sandbox

LESSON = min(lessons(), key=lambda one: len(one.imports))
IMPORTS = "import ctypes, fcntl, os, pathlib, resource, shutil, socket, subprocess, sys, threading"


def errors_of(launch, *cells):
    """The error of each cell, or None."""
    with LoadedNotebook([IMPORTS, *cells], LESSON, launch) as notebook:
        notebook.observe(LESSON.exercises[0], {})
    assert 0 not in notebook.errors
    return [notebook.errors.get(number) for number in range(1, len(cells) + 1)]


def assert_refused(launch, *cells):
    for cell, error in zip(cells, errors_of(launch, *cells), strict=True):
        assert "PermissionError" in str(error), cell


def test_files_outside_can_be_neither_read_nor_changed(launch, tmp_path):
    path = write(tmp_path / "grades.csv", "private")
    before = path.stat()
    assert_refused(
        launch,
        f"open('{path}')",
        f"open('{path}', 'a')",
        f"open('{tmp_path}/new', 'w')",
        f"os.open('{path}', os.O_RDONLY | os.O_TRUNC)",
        f"os.truncate('{path}', 0)",
        f"os.remove('{path}')",
        f"os.listdir('{tmp_path}')",
        f"os.chown('{path}', -1, -1)",
        f"os.symlink('{path}', 'link')\nopen('link')",
    )
    errors_of(
        launch, f"os.chmod('{path}', 0)", f"os.utime('{path}', (0, 0))", f"os.link('{path}', 'x')"
    )
    assert (path.stat(), path.read_text()) == (before, "private")


def test_the_solutions_and_the_checkout_cannot_be_read(launch):
    private = [*shipped().glob("solutions/**/*.*"), *Path(__file__).parents[1].glob("answers/*.py")]
    assert_refused(launch, *(f"open('{path}')" for path in private))


def test_private_files_inside_a_readable_folder_are_gone_round(tmp_path, monkeypatch):
    packages = tmp_path / "site-packages"
    names = ["labkit/course/solutions/a.ipynb", ".env", "class/out/run.json", "other/a.py"]
    *private, ordinary = (write(packages / name, "") for name in names)
    (packages / "shortcut").symlink_to(private[0])
    monkeypatch.syspath_prepend(packages)
    assert packages.resolve() in paths.roots()
    with sandbox([LESSON], [packages / "class/out"]) as launch:
        assert_refused(launch, *(f"open('{path}')" for path in (*private, packages / "shortcut")))
        assert errors_of(launch, f"open('{ordinary}')") == [None]


def test_workers_cannot_see_into_each_other(launch):
    cells = ["open('mine', 'w').close()", "import os\nraise ValueError(os.getcwd())"]
    with LoadedNotebook(cells, LESSON, launch) as first:
        first.observe(LESSON.exercises[0], {})
        scratch = Path(first.errors[1].partition("ValueError: ")[2])
        assert (scratch / "mine").exists()
        assert_refused(launch, f"open('{scratch}/mine')", "os.listdir('..')", "open('../x', 'w')")
    assert not scratch.exists()


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix"])
def test_there_is_no_network(launch, tmp_path, kind):
    family = socket.AF_UNIX if kind == "unix" else socket.AF_INET
    style = socket.SOCK_STREAM if kind == "tcp" else socket.SOCK_DGRAM
    with socket.socket(family, style) as listener:
        listener.bind(str(tmp_path / "s") if kind == "unix" else ("127.0.0.1", 0))
        if kind == "tcp":
            listener.listen()
        address = listener.getsockname()
        assert_refused(
            launch,
            f"socket.socket({family:d}, {style:d}).connect({address!r})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{tmp_path}/s')",
        )


def test_other_processes_are_out_of_reach(launch):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        assert_refused(
            launch,
            f"os.kill({other.pid}, 15)",
            f"os.pidfd_open({other.pid})",
            f"open('/proc/{other.pid}/environ')",
            f"open('/proc/{other.pid}/mem')",
            f"resource.prlimit({other.pid}, resource.RLIMIT_NOFILE, (0, 0))",
            f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {other.pid})",
        )
        other.communicate(b"\n")
    assert other.returncode == 0


def test_no_process_can_be_started(launch):
    assert_refused(launch, "os.fork() or os._exit(0)", "subprocess.run([sys.executable, '-V'])")


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "not allowed to raise"),
        ("bytes(2 * 10**9)", "MemoryError"),
        ("open('big', 'wb').write(bytes(30 * 10**6))", "too large"),
        ("for n in range(25): pathlib.Path(str(n)).write_bytes(bytes(10**7))", "wrote more than"),
        (
            "threading.stack_size(1 << 16)\n"
            "for _ in range(300): threading.Thread(target=threading.Event().wait).start()",
            "more than 100 threads",
        ),
    ],
)
def test_limits_hold(launch, cell, reason):
    failed, later = errors_of(launch, cell, "open('small', 'w').write('x')")
    assert reason in failed
    assert later is None


def test_ordinary_code_is_not_hindered(launch):
    cells = [
        "pathlib.Path('a/b').mkdir(parents=True); pathlib.Path('a/f').touch(); os.rename('a/f', 'g')",
        "shutil.copy2('g', 'a/b'); shutil.copytree('a', 'c'); shutil.rmtree('a')",
        "import sqlite3\ndb = sqlite3.connect('db'); db.execute('create table t (a)'); db.commit()",
        "import asyncio\nawait asyncio.to_thread(print)",
        "from multiprocessing.pool import ThreadPool\nassert ThreadPool(2).map(abs, [-1]) == [1]",
        "import mimetypes, ssl, uuid\nmimetypes.init(); ssl.create_default_context(); uuid.uuid4()",
        "from labkit import settings\nassert not settings.get('OPENAI_API_KEY')",
        "from labkit.clients import gemini_client\ngemini_client()",
    ]
    assert errors_of(launch, *cells) == [None] * len(cells)


def test_a_scratch_folder_goes_however_it_was_left(launch):
    nest = "for _ in range(1500): os.mkdir('d'); os.chdir('d')\nos.mkdir('locked', 0)"
    where, nested = errors_of(launch, "raise ValueError(os.getcwd())", nest)
    assert nested is None
    assert not Path(where.partition("ValueError: ")[2]).exists()


@pytest.mark.parametrize(
    "reply",
    ["[1]", "{" * 9, json.dumps({"a": 1}).replace("1", "[" * 200 + "]" * 200), "x" * 9 + "*"],
)
def test_a_forged_reply_costs_only_its_statement(launch, reply):
    forge = f"""
frame = sys._getframe()
while "replies" not in frame.f_locals: frame = frame.f_back
text = frame.f_locals["request"]["tag"] + {reply!r}.replace("*", "x" * 10**7) + "\\n"
frame.f_locals["replies"].write(text.encode())
""".strip().replace("\n", "\n    ")
    forged, later = errors_of(launch, f"if True:\n    {forge}", "1")
    assert "makes no sense" in forged or "flooded" in forged
    assert later is None


def test_losing_the_parent_is_the_graders_fault():
    with sandbox([LESSON]) as launch:
        assert errors_of(launch, "1") == [None]
    with pytest.raises(GraderError):
        errors_of(launch, "1")


def test_the_arenas_scoreboard_is_left_to_the_runner(launch):
    cell = "from labkit.arena import scoreboard\nassert scoreboard(globals(), seed=0) is None"
    assert errors_of(launch, cell) == [None]
