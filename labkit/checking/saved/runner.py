"""Judge a notebook from outside: its code runs in a worker, which is replaced if it dies.

`labkit check` and `labkit grade` both come through here. They differ only in how a worker starts.
"""

import errno
import re
import time
from collections.abc import Mapping
from shutil import disk_usage
from tempfile import gettempdir
from typing import NamedTuple, Self

from labkit._support.text import clip
from labkit.checking.lesson import Exercise, Lesson
from labkit.checking.observe import STOPPED, Allowance
from labkit.checking.saved.notebook import NotebookError, given_cells
from labkit.checking.saved.process import (
    GraderError,
    Launch,
    Worker,
    WorkerHung,
    WorkerLost,
    launch_plain,
)
from labkit.messages import Json

# Times are multiples of the allowance for one try of an answer.
AFTER_A_HANG = 0.25  # What hung once tends to hang again, so later tries get less.
FOR_AN_IMPORT = 5
FOR_A_NOTEBOOK = 12
# After this much trouble, statements that only try things out are no longer run.
PATIENCE_STEPS = 4
PATIENCE_SECONDS = 30
MAX_LOST_STEPS = 20
MIN_FREE_BYTES = 1_000_000

_NO_ROOM = re.compile(rf"\[Errno ({errno.ENOSPC}|{errno.EDQUOT})\]")


class StepOutline(NamedTuple):
    cell: int
    line: int
    is_import: bool
    binds: list[str]
    changes: list[str]


class LoadedNotebook:
    """A notebook's code, ready to be observed. It raises NotebookError if it cannot be run."""

    def __init__(
        self,
        cells: list[str],
        lesson: Lesson,
        launch: Launch = launch_plain,
        files: Mapping[str, str] = {},
        time_scale: float = 1,
    ) -> None:
        self._time_scale = time_scale  # For each try of an answer.
        self.cells, self.lesson, self._launch, self._files = cells, lesson, launch, dict(files)
        self.steps: list[StepOutline] = []
        self.errors: dict[int, str] = {}  # The first thing that went wrong in each cell.
        self.shapes: dict[str, list[int]] = {}
        self._worker: Worker | None = None
        self._lost_steps: dict[int, WorkerLost] = {}
        self._seconds_in_steps = 0.0
        self._hung: set[str] = set()
        self._crashed: set[str | int] = set()
        self._allowance = Allowance(lambda: 0, FOR_A_NOTEBOOK)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._drop_worker()

    def observe(self, exercise: Exercise, inputs: Json) -> Json:
        name = exercise.name
        scale = AFTER_A_HANG if name in self._hung else self._time_scale
        worker = self._worker or self._load()
        try:
            # The worker gets the first chance to stop the answer, since it can name the line.
            request = {"observe": name, "inputs": inputs, "time_scale": scale}
            seen = self._ask(worker, request, scale * 1.25 + 0.25)
        except WorkerHung:
            seen = {"status": "stopped", "error": STOPPED, "exhausted": True}
        except WorkerLost as lost:
            seen = {"error": f"Your code {lost}.", "exhausted": True}
            if self._may_retry(name):
                self._drop_worker()
                return self.observe(exercise, inputs)
        if seen.get("exhausted"):
            self._drop_worker()
        if seen.get("status") == "stopped":
            self._hung.add(name)
        if seen.get("status") in ("missing", "not started"):
            return self._failed_definition(name) or seen
        return seen

    def _may_retry(self, suspect: str | int) -> bool:
        """True once for each answer or step: earlier code, or a full machine, may be to blame."""
        is_first = suspect not in self._crashed
        self._crashed.add(suspect)
        return is_first

    def _failed_definition(self, name: str) -> Json | None:
        definition = re.compile(rf"(def|class) +{name}\b|^{name} *[:=]", re.MULTILINE)
        for cell, error in self.errors.items():
            if definition.search(self.cells[cell]):
                return {"error": f"The cell that holds `{name}` failed: {error}"}
        return None

    def _load(self) -> Worker:
        while len(self._lost_steps) < MAX_LOST_STEPS:
            self._worker = worker = Worker(self._launch(self.lesson))
            try:
                starter = given_cells("exercises", self.lesson.name, self.lesson.course)
                # In a checkout, the notebook can be the very file that the starter is read from.
                starter = [] if starter == self.cells else starter
                request = {"read": self.cells, "starter": starter, "files": self._files}
                read = self._ask(worker, request, FOR_AN_IMPORT)
            except WorkerLost:
                raise NotebookError("its code is too long or too deeply nested to read") from None
            # None of the notebook has run yet, so this one reply can be believed.
            if "error" in read:
                raise NotebookError(f"the files beside it cannot be set up ({read['error']})")
            self.errors = {int(cell): error for cell, error in read["errors"].items()}
            self.shapes = read["shapes"]
            self.steps = [StepOutline(*fields) for fields in read["steps"]]
            if self._run_steps(worker, self.steps):
                return worker
            self._drop_worker()
        raise NotebookError(f"{MAX_LOST_STEPS} of its statements hang or end the process")

    def _run_steps(self, worker: Worker, steps: list[StepOutline]) -> bool:
        """Run from top to bottom, then retry what stood above a name that it needs."""
        bound_at: dict[str, int] = {}
        failed: dict[int, str] = {}
        waiting = list(range(len(steps)))
        while waiting:
            too_early = []
            for number in waiting:
                step = steps[number]
                failed.pop(number, None)
                if number in self._lost_steps:
                    failed[number] = f"line {step.line} {self._lost_steps[number]}"
                    continue
                if any(bound_at.get(name, 0) > number for name in step.binds):
                    continue  # A draft must not replace the version that follows it.
                try:
                    reply = self._run_step(worker, number, step)
                except WorkerLost as lost:
                    matters = (step.binds or step.is_import) and not isinstance(lost, WorkerHung)
                    if not (matters and self._may_retry(number)):
                        self._lost_steps[number] = lost
                    return False
                if "error" not in reply:
                    bound_at |= dict.fromkeys(step.binds, number)
                    continue
                failed[number] = f"line {step.line}: {clip(str(reply['error']), 400)}"
                too_early += [number] if reply.get("too_early") else []
            waiting = too_early if len(too_early) < len(waiting) else []
        for number in sorted(failed):
            self.errors.setdefault(steps[number].cell, failed[number])
        return True

    def _run_step(self, worker: Worker, number: int, step: StepOutline) -> Json:
        if step.is_import:
            return self._ask(worker, {"run": number}, FOR_AN_IMPORT)
        lost = self._lost_steps.values()
        out_of_patience = len(lost) >= PATIENCE_STEPS or self._seconds_in_steps > PATIENCE_SECONDS
        if out_of_patience and not step.binds:
            return {"error": "not run, since earlier statements hung or were slow"}
        hung = any(isinstance(one, WorkerHung) for one in lost)
        began = time.monotonic()
        reply = self._ask(worker, {"run": number}, AFTER_A_HANG if hung else 1)
        self._seconds_in_steps += time.monotonic() - began
        if reply.get("exhausted"):
            raise WorkerLost("used up the memory, or opened too many files")
        return reply

    def _ask(self, worker: Worker, request: Json, time_scale: float) -> Json:
        reply = worker.ask(request, time_scale, self._keep_time)
        # An answer may catch the error or meet it in other words, so we look at the disk as well.
        if (
            _NO_ROOM.search(str(reply.get("error")))
            or disk_usage(gettempdir()).free < MIN_FREE_BYTES
        ):
            raise GraderError(f"the disk that holds {gettempdir()} is full")
        return reply

    def _keep_time(self) -> None:
        if self._allowance.is_spent():
            raise NotebookError("it takes minutes to run")

    def _drop_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()
