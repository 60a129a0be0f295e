"""The learner's own copy of the course."""

from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from labkit._support.files import InputError, digest
from labkit.checking.course import RELEASE_FILE, START_PAGE, course_files, course_folder, shipped
from labkit.learner.merge import handed_out
from labkit.learner.refresh import refresh, working_on
from labkit.learner.released import Release
from labkit.learner.update import origin_of
from labkit.settings import as_seen_from

WORK_FOLDER = Path("my-course")
_AROUND = (Path(), Path(".."))


def copy_course(folder: Path) -> tuple[int, int]:
    """Add the files that `folder` lacks. Returns how many were added and how many were kept."""
    with working_on(folder):
        if (folder / RELEASE_FILE).exists():  # An instructor chose what this class should have.
            return 0, len(list(course_files(folder)))
        names = [one.as_posix() for one in course_files()]
        lacking = [name for name in names if not (folder / name).exists()]
        refresh(folder, {name: handed_out(shipped() / name) for name in lacking})
    return len(lacking), len(names) - len(lacking)


def work_folder(*, for_writing: bool = False) -> Path:
    """The learner's course, seen from beside it, from in it, or from one of its parts."""
    for folder in _AROUND:
        if (folder / START_PAGE).exists() and not (folder / "notebooks" / "src").is_dir():
            return folder
    found = [one for one in _releases_here() if _has_work(one)]
    if (WORK_FOLDER / START_PAGE).exists():
        found = [WORK_FOLDER, *(one for one in found if one.resolve() != origin_of(WORK_FOLDER))]
    if len(found) > 1:
        raise InputError(f"your work could be in {' or '.join(map(str, found))}. Name the folder.")
    if not for_writing:  # A build would overwrite work that was done among the sources.
        found += [
            *_releases_here(),
            *(one for one in _AROUND if (one / START_PAGE).exists()),
            *(one for one in _AROUND if course_folder(one) == one.resolve()),  # An instructor's.
        ]
    return found[0] if found else WORK_FOLDER


def notebook_settings() -> AbstractContextManager[None]:
    """For a command that is run beside the work folder: use the `.env` that its notebooks use."""
    with suppress(InputError):
        if (folder := work_folder()) not in _AROUND and folder.is_dir():
            return as_seen_from(folder)
    return nullcontext()


def release_for(folder: Path) -> Path | None:
    """The class release beside a work folder, if the folder does not follow one yet."""
    found = [] if (folder / RELEASE_FILE).exists() or origin_of(folder) else _releases_here()
    if len(found) > 1 and not folder.exists():
        raise InputError(f"choose one of {', '.join(map(str, found))}: labkit update --from FOLDER")
    return found[0] if len(found) == 1 else None


def _releases_here() -> list[Path]:
    found = (one.parent for one in sorted(Path().glob(f"*/{RELEASE_FILE}")))
    return [one for one in found if one != WORK_FOLDER and (one / START_PAGE).exists()]


def _has_work(folder: Path) -> bool:
    digests = Release.load(folder / RELEASE_FILE).digests
    return any(
        digest(path.read_bytes().replace(b"\r\n", b"\n")) != digests.get(f"exercises/{path.name}")
        for path in folder.glob("exercises/*.ipynb")
    )
