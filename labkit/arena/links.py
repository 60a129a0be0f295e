"""Symbolic links inside the shop's folder, imitated where the system will not make them."""

from pathlib import Path
from typing import Any


def make_links(folder: Path, links: dict[str, str]) -> type[Path]:
    """Make each link lead to its target, and return the kind of Path that can see the links."""
    places = {_below(folder, link): _below(folder, target) for link, target in links.items()}
    try:
        for link, target in places.items():
            link.symlink_to(target, target_is_directory=target.is_dir())
    except FileExistsError:
        raise ValueError(f"{link.name} exists already. Give the link a new name.") from None
    except FileNotFoundError:
        raise ValueError(f"There is no folder to put {link.name} in.") from None
    except OSError:  # Windows lets few users make links.
        return _imitate(places)
    # Some file systems report a link as made, and make none.
    return Path if all(link.is_symlink() for link in places) else _imitate(places)


def _below(folder: Path, name: str) -> Path:
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError(f"Write {name!r} from the top of the shop's folder, with no `..`.")
    return folder / name


def _imitate(places: dict[Path, Path]) -> type[Path]:
    for link, target in places.items():  # A stand-in, so that a listing shows the link.
        if target.is_dir():
            link.mkdir()
        else:
            link.touch()

    class LinkedPath(type(Path())):  # type: ignore[misc]
        def resolve(self, strict: bool = False) -> "LinkedPath":
            path = Path(self).resolve()
            for _ in places:  # A link may lead to another.
                for link, target in places.items():
                    if path.is_relative_to(link):
                        path = target / path.relative_to(link)
            return LinkedPath(path.resolve(strict))

        def is_symlink(self) -> bool:
            return Path(self) in places

        def open(self, *args: Any, **kwargs: Any) -> Any:
            return Path(self.resolve()).open(*args, **kwargs)

    return LinkedPath
