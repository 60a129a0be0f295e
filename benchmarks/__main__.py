"""Time every interface, each against its yardstick in the same run.

    python -m benchmarks [PART ...] [--llmock PROGRAM] [--aimock PROGRAM] [--requests FILE]

The parts are install, startup, commands, calls, server, checks, lessons and grading.
The default is all of them.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks import calls, checks, commands, install, lessons, server, startup

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("parts", nargs="*")
parser.add_argument("--llmock", help="llmock's program, to compare the server with")
parser.add_argument("--aimock", help="aimock's program (named llmock too), to compare with")
parser.add_argument("--nbgrader", help="nbgrader's program, to compare grading with")
parser.add_argument("--requests", type=Path, help="Chat Completions bodies, one on each line")
options = parser.parse_args()

peer = ["--nbgrader", options.nbgrader] if options.nbgrader else []
PARTS = {
    "install": install.main,
    "startup": startup.main,
    "commands": commands.main,
    "calls": calls.main,
    "server": lambda: server.main(options.requests, options.llmock, options.aimock),
    "checks": checks.main,
    "lessons": lessons.main,
    "grading": lambda: subprocess.run([sys.executable, "-m", "benchmarks.grading", *peer]),
}
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part named {', '.join(unknown)}")
for part in options.parts or PARTS:
    print(f"\n{part}", flush=True)
    PARTS[part]()
